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
