// Lets f16 numbers enter and leave an op as f32. A C compiler does not find the CPU's vector instructions for
// converting f16 in a loop, so the op's loop converts whole vectors itself, and calls a form of the op that converts
// nothing:
//
//     def twice(x: f16) -> f16:         to    def twice(x: f32) -> f32:
//         return f16(f32(x) * 2)                  return x * 2
#include "check/checker.h"

#define T_F16 (&NUMBER_TYPES[NDT_F16])

// Drops a cast to f16 that another cast undoes, where the value is a carrier: an f32 parameter that holds an f16.
static bool skip_round_trip(Expr *expr, void *carriers) {
    const Expr *narrowed = expr->kind == EXPR_CAST ? ARG(expr, 0) : NULL;
    if (!narrowed || narrowed->kind != EXPR_CAST || narrowed->type != T_F16) return true;
    Expr *carrier = ARG(narrowed, 0);
    if (carrier->kind != EXPR_VAR || !map_get_at(carriers, carrier->var)) return true;
    if (expr->type == T_F32)
        *expr = *carrier;
    else
        ARG(expr, 0) = carrier;
    return false;
}

static void carry_params(Context *cx, Function *function, unsigned carried) {
    Map assigned = ir_assigned_vars(cx, function->body), narrowed = {0}, carriers = {0};
    Block body = {0};
    EACH(param, function->params) {
        if (!(carried >> param_index & 1)) continue;
        Var *carrier = function->params.items[param_index] = ir_new_var(cx, param->name, T_F32);
        Expr *value = ir_cast(cx, T_F16, ir_var(cx, carrier));
        map_set_at(&cx->arena, &carriers, carrier, carrier);
        if (param->addressed || map_get_at(&assigned, param))
            ir_assign(cx, &body, function->span, ir_var(cx, param), value);
        else
            map_set_at(&cx->arena, &narrowed, param, value);
    }

    ir_extend(cx, &body, function->body);
    function->body = ir_copy_block(cx, body, &narrowed);
    function->body = ir_copy_block(cx, function->body, NULL); // so that no node is shared
    ir_visit_exprs(function->body, skip_round_trip, &carriers);
}

// Returns an f16 result as an f32, without its last rounding if possible. The loop rounds it when it stores it.
static Expr *unrounded(Context *cx, Expr *half) {
    if (half->kind == EXPR_SELECT)
        return ir_select(cx, ARG(half, 0), unrounded(cx, ARG(half, 1)), unrounded(cx, ARG(half, 2)));
    return half->kind == EXPR_CAST && ARG(half, 0)->type == T_F32 ? ARG(half, 0) : ir_cast(cx, T_F32, half);
}

static bool carry_result(Stmt *stmt, void *cx) {
    if (stmt->kind == STMT_RETURN) stmt->exprs.items[0] = unrounded(cx, stmt->exprs.items[0]);
    return true;
}

void carry_halves(Context *cx, Function *function, unsigned carried) {
    carry_params(cx, function, carried);
    if (!(carried >> function->params.count & 1)) return;
    ir_visit_stmts(function->body, carry_result, cx);
    function->result = T_F32;
}
