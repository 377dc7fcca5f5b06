// Finds the least and the most that an index can be in one loop, as expressions that can be computed before the loop.
//
//     for i in range(a, b):       The index runs from a + k to b - 1 + k, and rises with i. So x[i + k] needs no
//         y[i] = x[i + k]         check and no wrap from i = -k on, if b - 1 + k < len(x).
#include "analysis/ranges/ranges.h"

enum { LARGEST_CHECKED_FACTOR = 1 << 16, FACTOR_BITS = 40, COUNTER_BITS = 52 };

typedef struct {
    Context *cx;
    Stmt *loop;
    bool per_thread;
    bool check;      // the index being proved is checked, so its bounds must be shown and not assumed
    Map changing;    // how often the loop assigns each variable
    Map definitions; // what the variables that are set once hold, from here to the end of their block
    Map counters;    // the loops whose bounds are known before this one starts
    Exprs conditions, lowest;
    Exprs exact_conditions; // those whose arithmetic cannot wrap, so that one may stand for another
} Prover;

// Returns a loop-invariant upper or lower bound on `index`, or NULL. If `own` is given, it replaces the loop's counter.
static Expr *extreme(const Prover *p, Expr *index, bool high, Expr *own) {
    Context *cx = p->cx;
    if (ir_has_check(index)) return NULL; // its check must not run before the iteration that makes it
    if (is_invariant(index, &p->changing)) return index;
    if (index->type != T_I64) return NULL;
    if (index->kind == EXPR_VAR) {
        Expr *definition = map_get_at(&p->definitions, index->var);
        const Stmt *loop = map_get_at(&p->counters, index->var);
        if (!loop) return definition ? extreme(p, definition, high, own) : NULL;
        if (own && loop == p->loop) return own;
        bool rises = interval_of(LOOP_STEP(loop)).low > 0;
        if (high != rises) return LOOP_START(loop);
        return ir_binary(cx, rises ? OP_SUB : OP_ADD, LOOP_STOP(loop), ir_i64(cx, 1));
    }

    if (index->kind == EXPR_UNARY && index->op == OP_NEG) {
        Expr *operand = extreme(p, ARG(index, 0), !high, own);
        return operand ? ir_unary(cx, OP_NEG, operand) : NULL;
    }
    if (ir_means(index, MEANS_POSITION) && index->in_range) return extreme(p, ARG(index, 0), high, own);
    if (index->kind != EXPR_BINARY) return NULL;
    if (index->op == OP_ADD || index->op == OP_SUB) {
        Expr *left = extreme(p, ARG(index, 0), high, own),
             *right = extreme(p, ARG(index, 1), high == (index->op == OP_ADD), own);
        return left && right ? ir_binary(cx, index->op, left, right) : NULL;
    }

    int fixed = is_invariant(ARG(index, 1), &p->changing);
    Expr *factor = ARG(index, fixed);
    Interval size = interval_of(factor);
    if (index->op != OP_MUL || !is_invariant(factor, &p->changing)) return NULL;
    if (p->check && (size.low < -LARGEST_CHECKED_FACTOR || size.high > LARGEST_CHECKED_FACTOR)) return NULL;
    Expr *same = extreme(p, ARG(index, !fixed), high, own),
         *opposite = size.low < 0 ? extreme(p, ARG(index, !fixed), !high, own) : same;
    if (!same || !opposite) return NULL;
    Expr *chosen = same; // a negative factor exchanges the other operand's highest value and its lowest
    if (size.low < 0)
        chosen = size.high < 0 ? opposite : ir_select(cx, ir_binary(cx, OP_GE, factor, ir_i64(cx, 0)), same, opposite);
    return ir_binary(cx, OP_MUL, chosen, factor);
}

// Returns how far the index moves when the counter moves by 1. If that is not plain to see, the result is neither 0 nor
// 1.
static int slope(const Prover *p, const Expr *index) {
    enum { UNCLEAR = 1000 };
    if (index->kind == EXPR_VAR) {
        const Expr *definition = map_get_at(&p->definitions, index->var);
        return definition ? slope(p, definition) : index->var == p->loop->loop.counter;
    }
    if (ir_means(index, MEANS_POSITION) && index->in_range) return slope(p, ARG(index, 0));
    bool adds = index->kind == EXPR_BINARY && index->op == OP_ADD;
    int total = 0;
    EACH(arg, index->args) {
        int moved = slope(p, arg);
        bool is_minuend = !arg_index && index->kind == EXPR_BINARY && index->op == OP_SUB;
        total += adds || is_minuend || !moved ? moved : UNCLEAR;
    }
    return total < UNCLEAR ? total : UNCLEAR;
}

static void add_once(Context *cx, Exprs *list, Expr *expr) {
    EACH(earlier, *list)
        if (ir_same(earlier, expr)) return;
    PUSH(&cx->arena, *list, expr);
}

static void require(Prover *p, Operator op, Expr *left, Expr *right) {
    add_once(p->cx, &p->conditions, ir_binary(p->cx, op, left, right));
}

// Gives what is left of a bound without the constant that it adds, or NULL if nothing is. Sets `offset` to that.
static const Expr *split_offset(const Expr *bound, BigInt *offset) {
    bool adds = bound->kind == EXPR_BINARY && (bound->op == OP_ADD || bound->op == OP_SUB);
    const Expr *last = adds ? ARG(bound, 1) : bound;
    *offset = 0;
    if (last->kind != EXPR_CONST) return bound;
    *offset = adds && bound->op == OP_SUB ? -last->integer : last->integer;
    return adds ? ARG(bound, 0) : NULL;
}

// Works as `require` does, for OP_LT or OP_GE and a `bound` that cannot wrap. Of conditions that differ only in a
// constant, as those of a filter's taps do, it keeps the strictest.
static void require_exactly(Prover *p, Operator op, Expr *bound, Expr *limit) {
    BigInt offset = 0, earlier_offset = 0;
    const Expr *base = split_offset(bound, &offset);
    Expr *condition = ir_binary(p->cx, op, bound, limit);
    if (condition->kind == EXPR_CONST) {
        add_once(p->cx, &p->conditions, condition);
        return;
    }
    EACH(earlier, p->exact_conditions) {
        const Expr *earlier_base = split_offset(ARG(earlier, 0), &earlier_offset);
        bool has_same_base = base && earlier_base ? ir_same(base, earlier_base) : base == earlier_base;
        if (earlier->op != op || !has_same_base || !ir_same(ARG(earlier, 1), limit)) continue;
        if (op == OP_LT ? offset > earlier_offset : offset < earlier_offset) ARG(earlier, 0) = bound;
        return;
    }
    PUSH(&p->cx->arena, p->exact_conditions, condition);
    PUSH(&p->cx->arena, p->conditions, condition);
}

// Notes that the counter must be at least `lowest`. Only the largest of the constants matters.
static void add_lowest(Prover *p, Expr *lowest) {
    EACH(earlier, lowest->kind == EXPR_CONST ? p->lowest : NO_EXPRS) {
        if (earlier->kind != EXPR_CONST) continue;
        if (lowest->integer > earlier->integer) p->lowest.items[earlier_index] = lowest;
        return;
    }
    add_once(p->cx, &p->lowest, lowest);
}

// Requires each subexpression that changes in the loop to stay within 2^bits of zero. Checked code may rely on an
// index's extremes only if it cannot wrap all the way round 64 bits between them.
static void require_modest(Prover *p, Expr *subexpr, int bits) {
    Context *cx = p->cx;
    Interval known = interval_of(subexpr);
    int64_t limit = (int64_t)1 << bits;
    if (is_invariant(subexpr, &p->changing) || (known.low >= -limit && known.high <= limit)) return;
    if (ir_means(subexpr, MEANS_POSITION)) return; // it has been shown to be in range
    Expr *definition = subexpr->kind == EXPR_VAR && !map_get_at(&p->counters, subexpr->var)
                           ? map_get_at(&p->definitions, subexpr->var)
                           : NULL;
    if (definition) require_modest(p, definition, bits);
    bool multiplies = subexpr->kind == EXPR_BINARY && subexpr->op == OP_MUL;
    EACH(arg, subexpr->args) require_modest(p, arg, multiplies ? FACTOR_BITS : COUNTER_BITS);
    if (bits == COUNTER_BITS && (definition || subexpr->kind != EXPR_VAR)) return;
    for (int high = 0; high < 2; high++) {
        Expr *bound = extreme(p, subexpr, high, NULL);
        require(p, OP_GE, bound, ir_i64(cx, -limit));
        require(p, OP_LE, bound, ir_i64(cx, limit));
    }
}

// Adds the conditions under which the index needs no wrap and no check. Returns false if there are none, or if nothing
// would be gained.
static bool stays_in_range(Prover *p, Expr *length, Expr *index) {
    Context *cx = p->cx;
    Interval known = p->check ? interval_of(index) : ideal_interval(index);
    // The C compiler moves the wrap of an index that does not change out of the loop.
    if (known.high < 0 || (!p->check && (known.low >= 0 || (!p->per_thread && is_invariant(index, &p->changing)))))
        return false;

    Expr *low = extreme(p, index, false, NULL), *high = p->check ? extreme(p, index, true, NULL) : low;
    if (!low || !high) return false;
    bool splits = known.low < 0 && !p->per_thread && ir_is_int(LOOP_STEP(p->loop), 1) && slope(p, index) == 1;
    Expr *lowest = splits ? ir_unary(cx, OP_NEG, extreme(p, index, false, ir_i64(cx, 0))) : NULL;
    bool is_exact = known.low >= -((BigInt)1 << 62) && known.high <= (BigInt)1 << 62;
    if (splits) add_lowest(p, lowest);
    if (!splits && known.low < 0) (is_exact ? require_exactly : require)(p, OP_GE, low, ir_i64(cx, 0));
    if (!p->check) return true;
    (is_exact ? require_exactly : require)(p, OP_LT, high, length);

    bool is_counter = index->kind == EXPR_VAR && map_get_at(&p->counters, index->var);
    if (is_counter || ir_same(low, high) || is_exact) return true;
    require(p, OP_LE, low, high);
    require_modest(p, index, COUNTER_BITS);
    if (splits) require(p, OP_GE, low, ir_unary(cx, OP_NEG, length)); // or `lowest` could have wrapped
    return true;
}

// Tries to mark one index of `access` as in range. `bit` is that index's bit in `checks`.
static void prove_index(Prover *p, Expr *access, int bit, Expr *length, Expr *index) {
    p->check = access->checks >> bit & 1;
    if (!(access->in_range >> bit & 1) && stays_in_range(p, length, index)) access->in_range |= (uint8_t)(1 << bit);
    p->check = false;
}

// Requires a unit stride of a vector's load or store, which takes the array's last stride as an argument.
static void prove_vector_access(Prover *p, Expr *call) {
    EACH(arg, call->args) {
        if (!ir_is_field(arg, FIELD_STRIDE) || !is_invariant(arg, &p->changing)) continue;
        require(p, OP_EQ, arg, ir_i64(p->cx, 1));
        ARG(call, arg_index) = ir_i64(p->cx, 1);
    }
}

static bool prove_access(Expr *expr, void *data) {
    Prover *p = data;
    if (expr->kind == EXPR_CALL && expr->function->is_builtin) prove_vector_access(p, expr);
    if (ir_means(expr, MEANS_POSITION) && (!expr->checks || is_invariant(ARG(expr, 1), &p->changing)))
        prove_index(p, expr, 0, ARG(expr, 1), ARG(expr, 0));
    if (expr->kind != EXPR_ELEMENT || !is_invariant(ARG(expr, 0), &p->changing) || ir_has_check(ARG(expr, 0)))
        return true;

    Expr *array = ARG(expr, 0), *last = LAST(expr->args);
    int rank = (int)array->type->length;
    for (int axis = 0; axis + 1 < expr->args.count; axis++)
        prove_index(p, expr, axis, ir_shape(p->cx, array, axis), ARG(expr, axis + 1));
    // Walking down a column gains nothing from a unit stride, and should not lose the fast version for want of one.
    bool gains = p->per_thread || !is_invariant(last, &p->changing) || (rank > 1 && last->kind == EXPR_CONST);
    if (ir_is_element(expr) && !expr->unit_stride && gains) {
        require(p, OP_EQ, ir_stride(p->cx, array, rank - 1), ir_i64(p->cx, 1));
        expr->unit_stride = true;
    }
    return true;
}

static void prove_block(Prover *p, Block block) {
    Vars defined = {0};
    EACH(stmt, block) {
        EACH(expr, stmt->exprs) ir_visit_expr(expr, prove_access, p);
        if (stmt->kind == STMT_FOR && is_invariant(LOOP_START(stmt), &p->changing) &&
            is_invariant(LOOP_STOP(stmt), &p->changing))
            map_set_at(&p->cx->arena, &p->counters, stmt->loop.counter, stmt);
        prove_block(p, stmt->body);
        prove_block(p, stmt->orelse);
        Var *var =
            stmt->kind == STMT_ASSIGN && stmt->exprs.items[0]->kind == EXPR_VAR ? stmt->exprs.items[0]->var : NULL;
        // A long chain of definitions could double in size at each link.
        if (!var || var->addressed || count_of(&p->changing, var) != 1 || defined.count == 12 ||
            !extreme(p, LAST(stmt->exprs), false, NULL))
            continue;
        map_set_at(&p->cx->arena, &p->definitions, var, LAST(stmt->exprs));
        PUSH(&p->cx->arena, defined, var);
    }
    EACH(var, defined) map_set_at(&p->cx->arena, &p->definitions, var, NULL);
}

Guards assume_fast_accesses(Context *cx, Stmt *loop, bool per_thread) {
    Prover p = {cx, loop, per_thread, .changing = count_assignments(cx, ir_block_of(&loop))};
    prove_block(&p, ir_block_of(&loop));
    Guards guards = {.lowest = p.lowest};
    EACH(condition, p.conditions) guards.condition = ir_and(cx, guards.condition, ir_copy_expr(cx, condition, NULL));
    return guards;
}
