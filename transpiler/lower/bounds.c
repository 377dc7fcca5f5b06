// Bounds the length of an array that a loop makes, by an expression that can be computed before the loop.
//
//     for i in prange(n):
//         row = a[i]
//         t = allocate(len(row[:i]))        is at most a.shape[1]
//
// A variable is bounded by the largest of the values that it is given. One that is given its own value again, as the
// length of `x` is by `x = x + v`, gains nothing from that.
#include "lower/holders.h"

enum { MOST_STEPS = 4096, IS_NUMBER = -1 };

// A Question is about an integer variable, or about one axis of an array variable.
typedef struct Question {
    const Var *var;
    int axis;
    int sums; // how many sums and products were open when it was asked
    const struct Question *outer;
} Question;

typedef struct {
    Context *cx;
    Block block;
    Map changing;
    const Question *open;
    int sums, steps;
} Bounder;

static Expr *bound(Bounder *b, const Expr *expr, int axis);

static Expr *larger(Bounder *b, Expr *one, Expr *other) {
    if (!one || !other) return NULL;
    if (ir_is_int(one, 0) || ir_same(one, other)) return other;
    return ir_is_int(other, 0) ? one : extreme_bound(b->cx, MEANS_MAX, one, other);
}

// Every bound is at least 0, so that bounds can be added and multiplied.
static Expr *as_bound(Bounder *b, const Expr *fixed) {
    Expr *copy = ir_copy_expr(b->cx, fixed, NULL);
    return interval_of(fixed).low >= 0 ? copy : extreme_bound(b->cx, MEANS_MAX, copy, ir_i64(b->cx, 0));
}

typedef struct {
    Bounder *b;
    Expr *result;
} Answer;

static bool bound_assignment(Stmt *stmt, void *data) {
    Answer *a = data;
    const Question *q = a->b->open;
    if (!a->result) return false;
    if (stmt->kind == STMT_FOR && stmt->loop.counter == q->var) {
        Interval step = interval_of(LOOP_STEP(stmt));
        if (step.low < 0) a->result = larger(a->b, a->result, bound(a->b, LOOP_START(stmt), IS_NUMBER));
        if (step.high > 0) a->result = larger(a->b, a->result, bound(a->b, LOOP_STOP(stmt), IS_NUMBER));
    }
    if (stmt->kind == STMT_ASSIGN && ir_place_var(stmt->exprs.items[0]) == q->var)
        a->result = stmt->exprs.items[0]->kind == EXPR_VAR
                        ? larger(a->b, a->result, bound(a->b, LAST(stmt->exprs), q->axis))
                        : NULL;
    return true;
}

static Expr *bound_variable(Bounder *b, const Var *var, int axis) {
    for (const Question *q = b->open; q; q = q->outer)
        if (q->var == var && q->axis == axis) return q->sums == b->sums ? ir_i64(b->cx, 0) : NULL;
    if (ir_lives_in_memory(var)) return NULL;
    Question question = {var, axis, b->sums, b->open};
    Answer answer = {b, ir_i64(b->cx, 0)};
    b->open = &question;
    ir_visit_stmts(b->block, bound_assignment, &answer);
    b->open = question.outer;
    return answer.result;
}

typedef struct {
    const Bounder *b;
    Map loaded; // the variables that depend on the data
} Loads;

static bool find_load(Stmt *stmt, void *data) {
    Loads *loads = data;
    Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
    if (var && is_number(var->type) &&
        (ir_expr_effects(LAST(stmt->exprs)) & EFFECT_READS || mentions_any(LAST(stmt->exprs), &loads->loaded)))
        map_set_at(&loads->b->cx->arena, &loads->loaded, var, var);
    return true;
}

// A slice whose ends come from the data, such as a sparse row, is far shorter than its array.
static bool depends_on_data(const Bounder *b, const Expr *expr) {
    Loads loads = {b};
    ir_visit_stmts(b->block, find_load, &loads);
    return ir_expr_effects(expr) & EFFECT_READS || mentions_any(expr, &loads.loaded);
}

static Expr *bound_arithmetic(Bounder *b, const Expr *expr) {
    const Expr *left = ARG(expr, 0), *right = ARG(expr, 1);
    bool are_natural = interval_of(left).low >= 0 && interval_of(right).low >= 0;
    if (may_overflow(expr) && expr->op == OP_SUB) return NULL;
    if (expr->op == OP_SUB && interval_of(right).low >= 0) return bound(b, left, IS_NUMBER);
    if ((expr->op == OP_FLOORDIV || expr->op == OP_SHR) && interval_of(right).low >= 0)
        return bound(b, left, IS_NUMBER);
    if (expr->op == OP_MOD) return bound(b, right, IS_NUMBER);
    if ((expr->op != OP_ADD || may_overflow(expr)) && (expr->op != OP_MUL || !are_natural)) return NULL;
    b->sums++;
    Expr *one = bound(b, left, IS_NUMBER), *other = one ? bound(b, right, IS_NUMBER) : NULL;
    b->sums--;
    if (!other) return NULL;
    // A result that would overflow becomes one that is too large to allocate.
    Expr *real = ir_binary(b->cx, expr->op, ir_cast(b->cx, T_F64, one), ir_cast(b->cx, T_F64, other));
    return ir_cast(b->cx, T_I64, real);
}

static Expr *bound_number(Bounder *b, const Expr *expr) {
    if (ir_is_shape(expr)) return bound(b, ARG(expr, 0), expr->field.index);
    if (expr->kind == EXPR_BINARY) return bound_arithmetic(b, expr);
    if (ir_means(expr, MEANS_MAX) || ir_means(expr, MEANS_BROADCAST))
        return larger(b, bound(b, ARG(expr, 0), IS_NUMBER), bound(b, ARG(expr, 1), IS_NUMBER));
    if (ir_means(expr, MEANS_MIN)) {
        Expr *one = bound(b, ARG(expr, 0), IS_NUMBER), *other = bound(b, ARG(expr, 1), IS_NUMBER);
        if (one && other && !b->open) return extreme_bound(b->cx, MEANS_MIN, one, other);
        return other && (!one || other->kind == EXPR_CONST) ? other : one;
    }
    if (ir_means(expr, MEANS_SLICE_COUNT) && !depends_on_data(b, expr)) return bound(b, ARG(expr, 3), IS_NUMBER);
    if (ir_means(expr, MEANS_RANGE_COUNT) && interval_of(ARG(expr, 0)).low >= 0 && interval_of(ARG(expr, 2)).low > 0)
        return bound(b, ARG(expr, 1), IS_NUMBER);
    return NULL;
}

static Expr *bound_axis(Bounder *b, const Expr *array, int axis) {
    if (array->kind == EXPR_ELEMENT) return bound(b, ARG(array, 0), axis + array->args.count - 1);
    if (array->kind == EXPR_VIEW) return bound(b, VIEW_COUNT(array, ir_view_source(array, axis)), IS_NUMBER);
    if (array->kind == EXPR_MAKE) return bound(b, ARG(ARG(array, 1), axis), IS_NUMBER);
    if (array->kind == EXPR_CONST) return ir_i64(b->cx, 0);
    if (ir_means(array, MEANS_ALLOCATE)) return bound(b, ARG(array, axis), IS_NUMBER);
    return ir_means(array, MEANS_RESHAPE) ? bound(b, ARG(array, 1 + axis), IS_NUMBER) : NULL;
}

// A divisor or a step may be zero until a test in the loop has ruled that out.
static bool may_divide(const Expr *expr) {
    bool has_step =
        ir_means(expr, MEANS_RANGE_COUNT) || ir_means(expr, MEANS_SLICE_COUNT) || ir_means(expr, MEANS_SLICE_FIRST);
    if (has_step && ARG(expr, 2)->kind != EXPR_CONST) return true;
    EACH(arg, expr->args)
        if (may_divide(arg)) return true;
    return ir_has_check(expr);
}

// Bounds a number, or the length of an array's axis.
static Expr *bound(Bounder *b, const Expr *expr, int axis) {
    enum { SMALL = 256 };
    if (b->steps++ > MOST_STEPS || (axis == IS_NUMBER && expr->type != T_I64)) return NULL;
    if (is_invariant(expr, &b->changing) && !may_divide(expr) && !(ir_expr_effects(expr) & EFFECT_SCALAR))
        return as_bound(b, axis == IS_NUMBER ? expr : ir_shape(b->cx, (Expr *)expr, axis));
    if (axis == IS_NUMBER && interval_of(expr).high <= SMALL)
        return ir_int(b->cx, T_I64, interval_of(expr).high < 0 ? 0 : interval_of(expr).high);
    if (expr->kind == EXPR_VAR) return bound_variable(b, expr->var, axis);
    if (expr->kind == EXPR_SELECT) return larger(b, bound(b, ARG(expr, 1), axis), bound(b, ARG(expr, 2), axis));
    return axis == IS_NUMBER ? bound_number(b, expr) : bound_axis(b, expr, axis);
}

Expr *bound_of_length(Context *cx, Block block, const Expr *length) {
    return bound(&(Bounder){cx, block, ir_assigned_vars(cx, block)}, length, IS_NUMBER);
}
