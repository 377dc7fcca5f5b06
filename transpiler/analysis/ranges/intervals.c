// Finds the constant range of an integer expression, by interval arithmetic.
//
//     for i in range(len(x)):       i is in 0 ... NDT_LONGEST_AXIS - 1
//         k = i % 8 + 1             k is in 1 ... 8
//
// A variable has one interval for its whole function, which covers every value that is assigned to it. A result that
// may wrap has the whole range of its type.
#include "analysis/ranges/ranges.h"

#define FAR ((BigInt)1 << 100)

static BigInt smaller(BigInt a, BigInt b) {
    return a < b ? a : b;
}

static BigInt larger(BigInt a, BigInt b) {
    return a > b ? a : b;
}

static Interval hull(Interval a, Interval b) {
    return (Interval){smaller(a.low, b.low), larger(a.high, b.high)};
}

static Interval whole_range(const Type *type) {
    return is_integer(type) ? (Interval){type_lowest(type), type_highest(type)} : (Interval){-FAR, FAR};
}

static bool fits(Interval interval, const Type *type) {
    return type_holds(type, interval.low) && type_holds(type, interval.high);
}

// Returns the product as an interval of one value, saturated at FAR.
static Interval product(BigInt a, BigInt b) {
    double size = (double)a * (double)b;
    if (size > (double)FAR) return (Interval){FAR, FAR};
    if (size < -(double)FAR) return (Interval){-FAR, -FAR};
    BigInt value = a * b;
    return (Interval){value, value};
}

static BigInt all_ones(const Type *type) {
    return is_signed(type) ? -1 : type_highest(type);
}

static Interval inverted(Interval a, const Type *type) {
    return (Interval){all_ones(type) - a.high, all_ones(type) - a.low};
}

static Interval binary_interval(const Expr *expr, Interval a, Interval b) {
    switch (expr->op) {
    case OP_ADD: return (Interval){a.low + b.low, a.high + b.high};
    case OP_SUB: return (Interval){a.low - b.high, a.high - b.low};
    case OP_MUL:
        return hull(hull(product(a.low, b.low), product(a.low, b.high)),
                    hull(product(a.high, b.low), product(a.high, b.high)));
    case OP_FLOORDIV:
        if (b.low >= 0) return (Interval){smaller(a.low, 0), larger(a.high, 0) / larger(b.low, 1)};
        break;
    case OP_MOD:
        if (b.low >= 0) return (Interval){0, larger(b.high - 1, 0)};
        break;
    case OP_SHR: return (Interval){smaller(a.low, 0), larger(a.high, 0) >> (int)smaller(larger(b.low, 0), 64)};
    case OP_SHL:
        if (a.low >= 0 && b.low >= 0 && b.high < type_bits(expr->type))
            return (Interval){0, product(a.high, (BigInt)1 << (int)b.high).high};
        return (Interval){-FAR, FAR};
    case OP_BIT_AND:
        if (a.low >= 0 && b.low >= 0) return (Interval){0, smaller(a.high, b.high)};
        if (a.low >= 0) return (Interval){0, a.high};
        if (b.low >= 0) return (Interval){0, b.high};
        break;
    case OP_BIT_OR:
    case OP_BIT_XOR:
        if (expr->op == OP_BIT_XOR && a.low == a.high && a.low == all_ones(expr->type)) return inverted(b, expr->type);
        if (expr->op == OP_BIT_XOR && b.low == b.high && b.low == all_ones(expr->type)) return inverted(a, expr->type);
        if (a.low >= 0 && b.low >= 0) return (Interval){0, smaller(a.high + b.high, type_highest(expr->type))};
        break;
    default: break;
    }
    return whole_range(expr->type);
}

static Interval intrinsic_interval(const Expr *expr) {
    Meaning meaning = expr->intrinsic->meaning;
    if (meaning == MEANS_SLICE_FIRST || meaning == MEANS_SLICE_COUNT || meaning == MEANS_BROADCAST)
        return (Interval){0, NDT_LONGEST_AXIS};
    if (meaning == MEANS_QUOTIENT || meaning == MEANS_REMAINDER) {
        const Expr division = {.type = expr->type, .op = meaning == MEANS_QUOTIENT ? OP_FLOORDIV : OP_MOD};
        return binary_interval(&division, interval_of(ARG(expr, 1)), interval_of(ARG(expr, 2)));
    }
    if (!ir_is_extreme(expr) && meaning != MEANS_POSITION && meaning != MEANS_RANGE_COUNT)
        return whole_range(expr->type);
    Interval a = interval_of(ARG(expr, 0)), b = interval_of(ARG(expr, 1));
    if (meaning == MEANS_POSITION) return a.low >= 0 ? a : whole_range(expr->type);
    if (meaning == MEANS_RANGE_COUNT)
        return (Interval){0, smaller(hull(a, b).high - hull(a, b).low, type_highest(T_I64))};
    BigInt (*pick)(BigInt, BigInt) = meaning == MEANS_MIN ? smaller : larger;
    return (Interval){pick(a.low, b.low), pick(a.high, b.high)};
}

static Interval field_interval(const Expr *expr) {
    enum { MOST_BLOCK_THREADS = 1024 };
    if (ir_is_shape(expr)) return (Interval){0, NDT_LONGEST_AXIS};
    if (!ir_is_launch_extent(expr)) return whole_range(expr->type);
    LaunchValue which = ARG(expr, 0)->launch_value;
    return (Interval){is_size(which), is_of_block(which) ? MOST_BLOCK_THREADS : type_highest(T_I32)};
}

// Returns the interval of the result before it wraps. `operand` gives the intervals of its operands.
static Interval unwrapped(const Expr *expr, Interval (*operand)(const Expr *)) {
    if (!is_integer(expr->type) || expr->type == T_BOOL) return whole_range(expr->type);
    switch (expr->kind) {
    case EXPR_CONST: return (Interval){expr->integer, expr->integer};
    case EXPR_VAR: return expr->var->bounded ? expr->var->bounds : whole_range(expr->type);
    case EXPR_BINARY: return binary_interval(expr, operand(ARG(expr, 0)), operand(ARG(expr, 1)));
    case EXPR_UNARY: {
        Interval a = operand(ARG(expr, 0));
        return expr->op == OP_INVERT ? inverted(a, expr->type) : (Interval){-a.high, -a.low};
    }
    case EXPR_SELECT: return hull(operand(ARG(expr, 1)), operand(ARG(expr, 2)));
    case EXPR_CAST: return operand(ARG(expr, 0));
    case EXPR_FIELD: return field_interval(expr);
    case EXPR_INTRINSIC: return intrinsic_interval(expr);
    default: return whole_range(expr->type);
    }
}

Interval interval_of(const Expr *expr) {
    Interval interval = unwrapped(expr, interval_of);
    return is_integer(expr->type) && fits(interval, expr->type) ? interval : whole_range(expr->type);
}

Interval ideal_interval(const Expr *expr) {
    bool is_ring = expr->kind == EXPR_BINARY && expr->type == T_I64 &&
                   (expr->op == OP_ADD || expr->op == OP_SUB || expr->op == OP_MUL);
    return is_ring ? unwrapped(expr, ideal_interval) : interval_of(expr);
}

Expr *bounded_let(Context *cx, Block *out, Span span, const char *name, Expr *value) {
    Expr *var = ir_let(cx, out, span, name, value);
    var->var->bounded = true;
    var->var->bounds = interval_of(value);
    return var;
}

bool may_overflow(const Expr *expr) {
    return !fits(unwrapped(expr, interval_of), expr->type);
}

typedef struct {
    Context *cx;
    Map sources; // for each variable, a Block of the statements that set it
    Map visited;
} Bounder;

static bool note_source(Stmt *stmt, void *data) {
    Bounder *b = data;
    Var *var = NULL;
    if (stmt->kind == STMT_FOR) var = stmt->loop.counter;
    if (stmt->kind == STMT_ASSIGN) var = ir_place_var(stmt->exprs.items[0]);
    if (!var || !is_integer(var->type) || var->addressed) return true;
    Block *sources = map_get_at(&b->sources, var);
    if (!sources) map_set_at(&b->cx->arena, &b->sources, var, sources = NEW(&b->cx->arena, Block));
    PUSH(&b->cx->arena, *sources, stmt);
    return true;
}

static Interval counter_interval(const Stmt *loop) {
    Interval start = interval_of(LOOP_START(loop)), stop = interval_of(LOOP_STOP(loop)),
             step = interval_of(LOOP_STEP(loop));
    Interval up = {start.low, larger(stop.high - 1, start.low)}, down = {smaller(stop.low + 1, start.high), start.high};
    if (step.low >= 0) return up;
    return step.high <= 0 ? down : hull(up, down);
}

// Returns the constant that `n = n + 1` or the like adds to the variable, and 0 for any other value.
static BigInt small_increment(const Var *var, const Expr *value) {
    if (var->type != T_I64 || value->kind != EXPR_BINARY || (value->op != OP_ADD && value->op != OP_SUB)) return 0;
    const Expr *left = ARG(value, 0), *right = ARG(value, 1);
    if (left->kind != EXPR_VAR || left->var != var || right->kind != EXPR_CONST || right->integer < -4 ||
        right->integer > 4)
        return 0;
    return value->op == OP_ADD ? right->integer : -right->integer;
}

static bool bound_var(Expr *expr, void *data);

static void find_var_bounds(Bounder *b, Var *var) {
    const Block *sources = map_get_at(&b->sources, var);
    if (!sources || map_get_at(&b->visited, var)) return;
    map_set_at(&b->cx->arena, &b->visited, var, var);
    guard_stack(b->cx, sources->items[0]->span);

    Interval bounds = {FAR, -FAR}, drift = {0, 0};
    EACH(stmt, *sources) {
        EACH(expr, stmt->exprs) ir_visit_expr(expr, bound_var, b);
        BigInt increment = stmt->kind == STMT_ASSIGN ? small_increment(var, LAST(stmt->exprs)) : 0;
        // A count by small steps would need decades to travel this far.
        if (increment)
            drift = hull(drift, product(increment > 0 ? 1 : -1, (BigInt)1 << 62));
        else
            bounds = hull(bounds, stmt->kind == STMT_FOR ? counter_interval(stmt) : interval_of(LAST(stmt->exprs)));
    }

    var->bounds = (Interval){bounds.low + drift.low, bounds.high + drift.high};
    var->bounded = bounds.low <= bounds.high && fits(var->bounds, var->type);
}

static bool bound_var(Expr *expr, void *data) {
    if (expr->kind == EXPR_VAR) find_var_bounds(data, expr->var);
    return true;
}

void find_bounds(Context *cx, const Function *function) {
    Bounder b = {cx};
    ir_visit_stmts(function->body, note_source, &b);
    EACH(param, function->params) map_set_at(&cx->arena, &b.visited, param, param);
    EACH(entry, b.sources.entries) find_var_bounds(&b, (Var *)entry.key);
}
