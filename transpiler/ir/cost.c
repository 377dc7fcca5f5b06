// Estimates the number of operations in some code, for deciding what is worth a thread. An addition costs 1.
#include "ir/ir.h"

#include <math.h>

enum { UNKNOWN_TRIPS = 64 };
enum { CHEAP_INTRINSIC_COST = 3, DIVISION_COST = 6, INLINE_MATH_COST = 16, CALL_COST = 60 };

static double fixed_cost(Block block, int depth);

static double expr_cost(const Expr *expr, int depth) {
    double cost =
        expr->kind == EXPR_BINARY || expr->kind == EXPR_SELECT || expr->kind == EXPR_ELEMENT || expr->kind == EXPR_AT;
    if (expr->kind == EXPR_ELEMENT || expr->kind == EXPR_AT) return cost;
    if (expr->kind == EXPR_BINARY &&
        (expr->op == OP_DIV || expr->op == OP_FLOORDIV || expr->op == OP_MOD || expr->op == OP_POW))
        cost = DIVISION_COST;
    if (expr->kind == EXPR_INTRINSIC) {
        const Intrinsic *intrinsic = expr->intrinsic;
        cost = intrinsic->form == FORM_INLINE ? INLINE_MATH_COST : CHEAP_INTRINSIC_COST;
        if (intrinsic->is_costly || intrinsic->effects & EFFECT_SCALAR) cost = CALL_COST;
    }
    if (expr->kind == EXPR_C_CALL || expr->kind == EXPR_CALL)
        cost = expr->kind == EXPR_CALL && depth < 3 ? fixed_cost(expr->function->body, depth + 1) : CALL_COST;
    EACH(arg, expr->args) cost += expr_cost(arg, depth);
    return cost;
}

static double fixed_cost(Block block, int depth) {
    double cost = 0;
    EACH(stmt, block) {
        bool loops = stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE;
        EACH(expr, stmt->exprs) cost += expr_cost(expr, depth);
        cost += (loops ? UNKNOWN_TRIPS : 1) * fixed_cost(stmt->body, depth) + fixed_cost(stmt->orelse, depth);
    }
    return cost;
}

double ir_cost(Block block) {
    return fixed_cost(block, 0);
}

Expr *estimate_cost(Context *cx, Block block, const Map *changing) {
    Expr *varying = NULL;
    double fixed = 0;
    EACH(stmt, block) {
        if (stmt->kind != STMT_FOR || !ir_is_int(LOOP_STEP(stmt), 1) || !is_invariant(LOOP_START(stmt), changing) ||
            !is_invariant(LOOP_STOP(stmt), changing)) {
            fixed += ir_cost(ir_block_of(&stmt));
            continue;
        }
        Expr *trips = ir_cast(cx, T_F64, ir_binary(cx, OP_SUB, LOOP_STOP(stmt), LOOP_START(stmt))),
             *each = estimate_cost(cx, stmt->body, changing);
        if (trips->kind == EXPR_CONST && each->kind == EXPR_CONST)
            fixed += trips->real * each->real;
        else
            varying = varying ? ir_binary(cx, OP_ADD, varying, ir_binary(cx, OP_MUL, trips, each))
                              : ir_binary(cx, OP_MUL, trips, each);
    }
    Expr *cost = ir_real(cx, T_F64, fmax(fixed, 1));
    return varying ? ir_copy_expr(cx, ir_binary(cx, OP_ADD, cost, varying), NULL) : cost;
}

typedef struct {
    Context *cx;
    Map assignments;
    Map values; // what stands for each variable that has a typical value
    bool is_hidden;
} Sampler;

// Gives the typical value of an integer, or NULL if it needs memory or a variable that has none.
static Expr *sampled(const Sampler *s, const Expr *expr) {
    enum { LARGEST_SAMPLE = 48 };
    Expr *value = ir_has_check(expr) ? NULL : ir_copy_expr(s->cx, expr, &s->values);
    return value && is_invariant(value, &s->assignments) && ir_size(value) <= LARGEST_SAMPLE ? value : NULL;
}

// Gives the loop's typical trip count, or NULL, and puts its counter at the middle of its range.
static Expr *sample_loop(Sampler *s, const Stmt *loop) {
    Context *cx = s->cx;
    if (loop->kind != STMT_FOR) return NULL;
    Expr *start = sampled(s, LOOP_START(loop)), *stop = sampled(s, LOOP_STOP(loop)),
         *step = sampled(s, LOOP_STEP(loop));
    if (!start || !stop || !step) return NULL;
    map_set_at(&cx->arena, &s->values, loop->loop.counter,
               ir_binary(cx, OP_SHR, ir_binary(cx, OP_ADD, start, stop), ir_i64(cx, 1)));
    if (constant_trips(loop) >= 0) return ir_real(cx, T_F64, (double)constant_trips(loop));
    return ir_cast(cx, T_F64, ir_apply(cx, MEANS_RANGE_COUNT, T_I64, EXPRS(cx, start, stop, step)));
}

static bool find_looping_call(Expr *expr, void *found) {
    *(bool *)found |= expr->kind == EXPR_CALL && expr->function->effects & (EFFECT_LOOPS | EFFECT_RECURSES) &&
                      !expr->function->is_builtin;
    return true;
}

// Adds the block's costs that are constant to `fixed`, and returns the sum of the others or NULL.
static Expr *sample_block(Sampler *s, Block block, double *fixed) {
    Context *cx = s->cx;
    Expr *varying = NULL;
    EACH(stmt, block) {
        EACH(expr, stmt->exprs) {
            *fixed += expr_cost(expr, 0);
            ir_visit_expr(expr, find_looping_call, &s->is_hidden);
        }
        const Var *var = is_plain_assignment(stmt) ? stmt->exprs.items[0]->var : NULL;
        if (var && is_integer(var->type) && count_of(&s->assignments, var) == 1)
            map_set_at(&cx->arena, &s->values, var, sampled(s, LAST(stmt->exprs)));

        Expr *terms[2] = {0};
        if (stmt->kind == STMT_IF) {
            terms[0] = sample_block(s, stmt->body, fixed);
            terms[1] = sample_block(s, stmt->orelse, fixed);
        } else if (stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE) {
            Expr *trips = sample_loop(s, stmt);
            s->is_hidden |= !trips;
            if (!trips) trips = ir_real(cx, T_F64, UNKNOWN_TRIPS);
            double each = 1;
            Expr *inner = sample_block(s, stmt->body, &each), *all = ir_real(cx, T_F64, each);
            if (!inner && trips->kind == EXPR_CONST)
                *fixed += trips->real * each;
            else
                terms[0] = ir_binary(cx, OP_MUL, trips, inner ? ir_binary(cx, OP_ADD, all, inner) : all);
        }
        for (int i = 0; i < COUNT_OF(terms); i++)
            if (terms[i]) varying = varying ? ir_binary(cx, OP_ADD, varying, terms[i]) : terms[i];
    }
    return varying;
}

Expr *typical_cost(Context *cx, Block around, Block block, bool *is_hidden) {
    Sampler s = {cx, count_assignments(cx, block)};
    EACH(loop, around) map_set_at(&cx->arena, &s.assignments, loop->loop.counter, loop);
    EACH(loop, around) sample_loop(&s, loop);
    double fixed = 0;
    Expr *varying = sample_block(&s, block, &fixed), *cost = ir_real(cx, T_F64, fmax(fixed, 1));
    *is_hidden = s.is_hidden;
    return varying ? ir_copy_expr(cx, ir_binary(cx, OP_ADD, cost, varying), NULL) : cost;
}
