// Runs the steps of arrays.h on each function that works on whole arrays, after inlining the helpers that do.
//
//     y = double(x) + 1      to      t = 2 * x; y = t + 1      to      for i in prange(len(x)): y[i] = 2 * x[i] + 1
#include "transform/arrays/arrays.h"
#include "transform/inline.h"
#include "transform/passes.h"

enum { MOST_INLINED_CALLS = 400 };

static bool works_on_arrays(const Function *function) {
    return function->effects & EFFECT_ARRAYS;
}

// A short helper that is given arrays is inlined too, so that a small one need not be in memory.
static bool is_worth_inlining(const Function *callee) {
    enum { SHORT_HELPER = 40 };
    if (callee->effects & EFFECT_RECURSES || callee->attributes.count) return false;
    bool takes_array = type_refers(callee->result);
    EACH(param, callee->params) takes_array |= param->type->kind == TYPE_ARRAY;
    return works_on_arrays(callee) || (takes_array && !ir_is_library(callee) && callee->effects & EFFECTS_ORDERED &&
                                       ir_cost(callee->body) < SHORT_HELPER);
}

static Block inline_helpers(Context *cx, Block block, int *budget) {
    Block out = {0};
    EACH(stmt, block) {
        const Expr *call = ir_called(stmt);
        guard_stack(cx, stmt->span);
        if (call && is_worth_inlining(call->function) && (*budget)-- > 0) {
            Block body = {0};
            Expr *result = inline_call(cx, &body, stmt->span, call, ir_private_copy(cx, call->function), NULL);
            ir_extend(cx, &out, inline_helpers(cx, body, budget));
            if (stmt->kind == STMT_EVAL) continue;
            LAST(stmt->exprs) = result;
        }
        stmt->body = inline_helpers(cx, stmt->body, budget);
        stmt->orelse = inline_helpers(cx, stmt->orelse, budget);
        PUSH(&cx->arena, out, stmt);
    }
    return out;
}

static bool is_shape(const Type *type) {
    EACH(field, type->fields)
        if (field.type != T_I64) return false;
    return !type->record;
}

// Gives the members of tuples that hold arrays, and of shapes, variables of their own.
static void split_tuples(Context *cx, Function *function) {
    Map done = {0};
    EACH(param, function->params) map_set_at(&cx->arena, &done, param, param);
    for (int depth = 0; depth < 4; depth++) {
        Map assignments = count_assignments(cx, function->body);
        Vars tuples = {0};
        EACH(entry, assignments.entries) {
            Var *var = (Var *)entry.key;
            if (var->type->kind != TYPE_TUPLE || var->addressed || map_get_at(&done, var)) continue;
            if (type_refers(var->type) || (is_shape(var->type) && count_of(&assignments, var) == 1))
                PUSH(&cx->arena, tuples, var);
        }
        if (!tuples.count) return;
        split_variables(cx, function, tuples);
    }
}

// An array parameter that is assigned to becomes a local, so that the argument itself keeps a name.
static void fix_params(Context *cx, Function *function) {
    Map assigned = ir_assigned_vars(cx, function->body);
    Vars params = {0};
    Block body = {0};
    EACH(param, function->params) {
        bool is_rebound = param->type->kind == TYPE_ARRAY && map_get_at(&assigned, param);
        PUSH(&cx->arena, params, is_rebound ? ir_rename(cx, &(Map){0}, param) : param);
        if (is_rebound) ir_assign(cx, &body, function->span, ir_var(cx, param), ir_var(cx, LAST(params)));
    }
    ir_extend(cx, &body, function->body);
    function->params = params;
    function->body = body;
}

// Writes what is left of broadcasting as plain arithmetic. A stretched index is a clamp, which lowering peels off.
static bool spell_out(Expr *expr, void *cx) {
    Meaning meaning = expr->kind == EXPR_INTRINSIC ? expr->intrinsic->meaning : MEANS_OTHER;
    if (meaning != MEANS_STRETCH && meaning != MEANS_CLASH && meaning != MEANS_MISFIT) return true;
    Expr *a = ARG(expr, 0), *b = ARG(expr, 1), *one = ir_i64(cx, 1);
    EACH(arg, expr->args) ir_visit_expr(arg, spell_out, cx);
    Expr *misfits = ir_and(cx, ir_binary(cx, OP_NE, a, b), ir_binary(cx, OP_NE, b, one));
    if (meaning == MEANS_STRETCH) {
        *expr = *ir_apply(cx, MEANS_MIN, T_I64, EXPRS(cx, a, ir_binary(cx, OP_SUB, b, one)));
        expr->interior = INTERIOR_RIGHT_LARGER;
    } else {
        *expr = *ir_copy_expr(cx, meaning == MEANS_MISFIT ? misfits : ir_and(cx, misfits, ir_binary(cx, OP_NE, a, one)),
                              NULL);
    }
    return false;
}

static void fuse_function(Context *cx, const Program *program, Function *function, Assumptions *assumed, bool is_cold) {
    Fuser f = {cx, program->options.target, function, assumed, is_cold, assumed != NULL};
    function->body = ir_copy_block(cx, inline_helpers(cx, function->body, &(int){MOST_INLINED_CALLS}), NULL);
    split_tuples(cx, function);
    fix_params(cx, function);

    simplify_shapes(&f, LEARN_SHAPES);
    guard_read_only_arrays(&f);
    simplify_shapes(&f, FIX_SHAPES);
    fuse_producers(&f);
    simplify_shapes(&f, FIX_SHAPES);
    separate_stores(&f);
    if (!is_cold) join_rows(&f);
    simplify_shapes(&f, UNROLL_SMALL);
    scalarize_small_arrays(&f);

    function->body = ir_copy_block(cx, drop_dead_assignments(cx, function->body), NULL);
    ir_visit_exprs(function->body, spell_out, cx);
}

static bool assumes_anything(const Assumptions *assumed) {
    bool assumes = assumed->unless;
    for (int param = 0; param < MOST_ASSUMED_PARAMS; param++) assumes |= assumed->apart[param] != 0;
    return assumes;
}

void fuse_arrays(Context *cx, Program *program, Assumptions *assumed) {
    Map fused = {0};
    for (int i = 0; i < program->exports.count; i++) {
        Export *export = &program->exports.items[i];
        const Function *original = export->function;
        if (!works_on_arrays(original) || original->effects & EFFECT_RECURSES) continue;
        export->function = ir_private_copy(cx, original);
        fuse_function(cx, program, export->function, original->is_kernel && !export->loop ? &assumed[i] : NULL, false);
        map_set_at(&cx->arena, &fused, export->function, export);
        if (!assumes_anything(&assumed[i])) continue;
        export->as_written = ir_private_copy(cx, original);
        fuse_function(cx, program, export->as_written, NULL, true);
        map_set_at(&cx->arena, &fused, export->as_written, export);
    }

    // What is still called, as a recursive function is, knows nothing of its arguments.
    Functions changed = {0};
    EACH(function, ir_reachable(cx, ir_roots(cx, program)))
        if (works_on_arrays(function)) PUSH(&cx->arena, changed, function);
    for (int i = changed.count - 1; i >= 0; i--)
        if (!map_get_at(&fused, changed.items[i])) fuse_function(cx, program, changed.items[i], NULL, false);
    EACH(function, changed) {
        bool is_root = map_get_at(&fused, function);
        function->effects &=
            is_root ? EFFECT_DEVICE : ~(unsigned)(EFFECT_ARRAYS | EFFECT_PARALLEL | EFFECT_ALLOCATES | EFFECT_HOST);
        drop_impossible_failures(cx, function);
    }
    ir_summarize_all(cx, changed);
}
