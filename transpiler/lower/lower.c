// Runs the passes on each function as a call first needs it, then works out which side of a CUDA module runs what.
#include "lower/passes.h"

static Function *lower_variant(Lowerer *l, Function *checked, Place place, bool offloads) {
    Context *cx = l->cx;
    guard_stack(cx, checked->span);
    Function *function = prepared_copy(l, checked);
    Function *lowered = lowered_signature(cx, function, checked->effects | (offloads ? EFFECT_HOST | EFFECT_FAILS : 0));
    if (!offloads || checked->effects & EFFECT_PARALLEL) map_set_at(&cx->arena, &l->variants[place], checked, lowered);
    if (offloads)
        place = offload(l, function, place);
    else if (place != PLACE_INNER && checked->effects & EFFECT_PARALLEL && !checked->is_cold)
        share_among_threads(l, function);
    shape_loops(l, function);
    if (!offloads && !function->is_cold) function->body = compensate_sums(cx, function->body, false);
    if (!function->is_global) protect_squares(cx, function);
    insert_checks(cx, function);
    if (is_cuda(l) && !offloads) {
        limit_unrolling(function);
        guard_loop_exits(cx, function);
    }
    lower_expressions(l, function);
    drop_dead_variables(cx, function);
    apply_convention(l, function, lowered, place);
    if (!is_cuda(l)) {
        add_polls(cx, lowered);
        find_large_arrays(cx, lowered);
    }
    place_declarations(cx, lowered);
    ir_verify(cx, lowered, STAGE_LOWERED);
    tidy(cx, lowered);
    PUSH(&cx->arena, l->lowered, lowered);
    return lowered;
}

Function *lower_function(Lowerer *l, Function *checked, Place place) {
    if (!(checked->effects & EFFECT_PARALLEL) || checked->is_global || checked->is_outlined) place = PLACE_INNER;
    Function *lowered = map_get_at(&l->variants[place], checked);
    return lowered ? lowered : lower_variant(l, checked, place, is_cuda(l) && place != PLACE_INNER);
}

typedef struct {
    Lowerer *l;
    Side side;
} SideWalk;

static void run_on(Lowerer *l, Function *function, Side side);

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
    if (expr->kind == EXPR_CALL || (expr->kind == EXPR_FUNCTION && !expr->function->is_global))
        run_on(walk->l, expr->function, walk->side);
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
    if (stmt->kind == STMT_LAUNCH) {
        refuse_wrong_side(walk, stmt->span, "a launch", EFFECT_HOST);
        run_on(walk->l, stmt->kernel, SIDE_DEVICE);
    }
    return true;
}

static void run_on(Lowerer *l, Function *function, Side side) {
    if (function->sides & side) return;
    guard_stack(l->cx, function->span);
    function->sides |= side;
    SideWalk walk = {l, side};
    if (function->is_global) refuse_wrong_side(&walk, function->span, "a __global__ function", EFFECT_DEVICE);
    ir_visit_stmts(function->body, follow_stmt, &walk);
    ir_visit_exprs(function->body, follow_expr, &walk);
}

static Function *lower_export(Lowerer *l, Function *function) {
    bool is_one_thread = is_cuda(l) && function->is_kernel && !(function->effects & EFFECT_PARALLEL);
    Function *lowered =
        is_one_thread ? lower_variant(l, function, PLACE_TOP, true) : lower_function(l, function, PLACE_TOP);
    run_on(l, lowered, SIDE_HOST);
    return lowered;
}

// What an export's entry calls. All but the first may be NULL.
typedef struct {
    Function *function, *guard, *fallback, *overlaps;
} Forms;

static Forms lower_forms(Lowerer *l, const Export *export) {
    Forms forms = {lower_export(l, export->function)};
    if (export->overlaps) forms.overlaps = lower_export(l, export->overlaps);
    if (!export->guard) return forms;
    forms.guard = lower_export(l, export->guard);
    forms.fallback = lower_export(l, export->fallback);
    return forms;
}

void lower_program(Context *cx, Program *program) {
    Lowerer l = {cx, program};
    Functions roots = {0};
    Forms *forms = NEW_ARRAY(&cx->arena, Forms, program->exports.count);
    EACH(export, program->exports) forms[export_index] = lower_forms(&l, &export);
    // A compiled function that nothing calls is still emitted, for the side that it was written for.
    EACH(function, program->functions) {
        bool on_device = function->is_global || function->sides & SIDE_DEVICE || function->effects & EFFECT_DEVICE;
        PUSH(&cx->arena, roots, lower_function(&l, function, on_device ? PLACE_INNER : PLACE_TOP));
        if (on_device) run_on(&l, LAST(roots), SIDE_DEVICE);
    }
    EACH(root, roots)
        if (!root->sides) run_on(&l, root, SIDE_HOST);
    program->functions = l.lowered;
    program->stage = STAGE_LOWERED;
    for (int i = 0; i < program->exports.count; i++) {
        Export *export = &program->exports.items[i];
        export->entry = make_entry(&l, export, forms[i].function, false);
        if (forms[i].guard)
            divert_entry(cx, export->entry, forms[i].guard, make_entry(&l, export, forms[i].fallback, true));
        if (forms[i].overlaps) fail_entry_if(cx, export->entry, forms[i].overlaps);
    }
}
