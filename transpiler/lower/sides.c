// Works out which side of a CUDA module runs each function, and refuses code that is on the wrong one.
//
//     def norm(v): ...           called by the host and by a kernel      __host__ __device__ float norm(...)
//     def lane(): threadIdx.x    called by the host                      error: threadIdx is for device code, ...
#include "lower/passes.h"

typedef struct {
    Lowerer *l;
    Side side;
} SideWalk;

static void refuse_wrong_side(const SideWalk *walk, Span span, const char *name, unsigned effects) {
    Context *cx = walk->l->cx;
    if (effects & (EFFECT_HOST | EFFECT_DEVICE) && !is_cuda(walk->l))
        fail_with_help(cx, span, "use --target cuda", "%s needs CUDA, and the target is the CPU", name);
    if (effects & EFFECT_DEVICE && walk->side == SIDE_HOST)
        fail_with_help(cx, span, "a kernel has c_attrs=[\"__global__\"]",
                       "%s is for device code, and this runs on the host", name);
    if (effects & EFFECT_HOST && walk->side == SIDE_DEVICE)
        fail_at(cx, span, "%s is for host code, and this runs on the device", name);
}

static bool follow_expr(Expr *expr, void *data) {
    const SideWalk *walk = data;
    if (expr->kind == EXPR_CALL && expr->function->is_builtin)
        refuse_wrong_side(walk, expr->span, expr->function->name, expr->function->effects);
    if (expr->kind == EXPR_CALL || expr->kind == EXPR_FUNCTION) run_on(walk->l, expr->function, walk->side);
    if (expr->kind == EXPR_LAUNCH) {
        refuse_wrong_side(walk, expr->span, "a launch", EFFECT_HOST);
        run_on(walk->l, expr->function, SIDE_DEVICE);
    }

    if (!expr->span.source) return true; // lowering puts its own code on the right side
    if (expr->kind == EXPR_SHARED_MEMORY) refuse_wrong_side(walk, expr->span, "shared memory", EFFECT_DEVICE);
    if (expr->kind == EXPR_LAUNCH_VALUE)
        refuse_wrong_side(walk, expr->span, LAUNCH_VALUE_NAMES[expr->launch_value], EFFECT_DEVICE);
    if (expr->kind == EXPR_C_CALL) {
        bool is_missing = ir_calls(expr, CALL_NEEDS_HOST) && walk->side == SIDE_DEVICE;
        refuse_wrong_side(walk, expr->span, expr->c.name, is_missing ? EFFECT_HOST : expr->c.effects);
    }
    return true;
}

static bool follow_stmt(Stmt *stmt, void *data) {
    const SideWalk *walk = data;
    if (stmt->kind == STMT_DECLARE && ir_is_shared(stmt->exprs.items[0]->var))
        refuse_wrong_side(walk, stmt->span, "shared memory", EFFECT_DEVICE);
    return true;
}

void run_on(Lowerer *l, Function *function, Side side) {
    if (function->sides & side) return;
    guard_stack(l->cx, function->span);
    function->sides |= side;
    SideWalk walk = {l, side};
    if (function->is_global) refuse_wrong_side(&walk, function->span, "a __global__ function", EFFECT_DEVICE);
    ir_visit_stmts(function->body, follow_stmt, &walk);
    ir_visit_exprs(function->body, follow_expr, &walk);
}
