// Chooses which products are fused with sums, for a program whose options leave that choice to ndtc.
//
//     c - a * b      becomes      ndt_fused_f32(-a, b, c)
//
// Only a product that is written as an operand of the sum is fused. So a function rounds in the same way whichever loop
// calls it, and whatever the C compiler inlines.
#include "lower/passes.h"

static bool is_product(const Expr *expr) {
    return expr->kind == EXPR_BINARY && expr->op == OP_MUL;
}

bool is_fused_sum(const Lowerer *l, const Expr *expr) {
    if (!l->program->options.fixes_fusion || is_cuda(l) || expr->kind != EXPR_BINARY) return false;
    const Type *type = lane_type(expr->type);
    return (expr->op == OP_ADD || expr->op == OP_SUB) && (type == T_F32 || type == T_F64) &&
           (is_product(ARG(expr, 0)) || is_product(ARG(expr, 1)));
}

Exprs fused_operands(Context *cx, const Expr *sum) {
    int side = !is_product(ARG(sum, 0));
    const Expr *product = ARG(sum, side);
    Exprs operands = EXPRS(cx, ARG(product, 0), ARG(product, 1), ARG(sum, !side));
    Expr **subtracted = &operands.items[side ? 0 : 2];
    if (sum->op == OP_SUB) *subtracted = ir_unary(cx, OP_NEG, *subtracted);
    return operands;
}
