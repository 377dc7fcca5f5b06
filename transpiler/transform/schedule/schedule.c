// Schedules a kernel's loops: finds the parallelism that was not spelt, and puts each nest in the form that lowering
// runs best. Every element still gets its operations in the order written.
//
//     for i in prange(n):                                  for i in prange(n):
//         for k in range(d):                                   for j in prange(m):
//             for j in range(m):              becomes              c_ij = c[i, j]
//                 c[i, j] += a[i, k] * b[k, j]                     for k in range(d): c_ij += a[i, k] * b[k, j]
//                                                                  c[i, j] = c_ij
//
// That is right only if `c` is apart from `a` and `b`. The export's guard tests such assumptions, and a call that
// breaks one runs the loops as they were written.
#include "transform/passes.h"
#include "transform/schedule/scheduler.h"

enum { MOST_TRACES = 48 };

void mark_changed(Scheduler *s, Function *function) {
    map_set_at(&s->cx->arena, &s->changed, function, function);
}

static void summarize(Scheduler *s) {
    EACH(function, s->functions) {
        function->effects &= ~(unsigned)EFFECT_PARALLEL;
        ir_summarize(s->cx, function);
    }
}

Pranges trace_kernel(Scheduler *s) {
    if (s->traces_left-- <= 0) return (Pranges){0};
    summarize(s);
    s->algebra.may_miss_aliases = false;
    return find_accesses(&s->algebra, s->kernel);
}

bool is_independent(Scheduler *s, Pranges trace, const Stmt *loop, Assumptions *assumed, Dependence *found) {
    Assumptions more = *assumed;
    Dependence unused;
    bool is_reached = false;
    if (!found) found = &unused;
    *found = (Dependence){.is_unknown = true};
    EACH(prange, trace) {
        if (prange->stmt != loop) continue;
        if (!prove_independent(&s->algebra, prange, &more, found)) return false;
        is_reached = true;
    }
    if (is_reached) *assumed = more;
    return is_reached;
}

void splice_block(Context *cx, Block *block, int position, int removed, Block added) {
    if (!removed && !added.count) return;
    Block out = {0};
    ir_extend(cx, &out, (Block){block->items, position, 0});
    ir_extend(cx, &out, added);
    ir_extend(cx, &out, (Block){block->items + position + removed, block->count - position - removed, 0});
    *block = out;
}

bool can_raise(Block block) {
    return ir_block_effects(block) & EFFECT_FAILS || ir_block_has_check(block);
}

static bool find_outside_effect(Expr *expr, void *found) {
    bool is_effect = expr->kind == EXPR_INTRINSIC && expr->intrinsic->effects & EFFECT_WRITES;
    bool is_special =
        expr->kind == EXPR_VAR && expr->var->storage.qualifiers && !(expr->var->storage.qualifiers & QUALIFIER_CONST);
    *(bool *)found |= is_effect || is_special || ir_is_external(expr);
    return true;
}

bool has_outside_effects(Context *cx, Block block) {
    if (ir_block_effects(block) & (EFFECT_HOST | EFFECT_DEVICE | EFFECT_STREAMS | EFFECT_RECURSES)) return true;
    Function *holder = &(Function){.body = block};
    bool found = false;
    EACH(function, ir_reachable(cx, (Functions){&holder, 1})) {
        found |= ir_has(function->body, STMT_ASM);
        ir_visit_exprs(function->body, find_outside_effect, &found);
    }
    return found;
}

static void use_counterpart(Function **callee, void *counterparts) {
    Function *other = map_get_at(counterparts, *callee);
    if (other) *callee = other;
}

// Copies the functions that scheduling may change, and returns a map from each copy to its original.
static Map copy_functions(Scheduler *s, Function *kernel) {
    Context *cx = s->cx;
    Map copies = {0}, originals = {0};
    EACH(function, ir_reachable(cx, (Functions){&kernel, 1})) {
        bool is_fixed = ir_is_library(function) || function->is_builtin || function->is_global ||
                        function->effects & (EFFECT_RECURSES | EFFECT_DEVICE);
        if (is_fixed || !(function->effects & EFFECT_LOOPS)) continue;
        Function *copy = ir_copy_function(cx, function);
        ir_visit_callees(copy->body, use_counterpart, &copies);
        map_set_at(&cx->arena, &copies, function, copy);
        map_set_at(&cx->arena, &originals, copy, function);
        PUSH(&cx->arena, s->functions, copy);
    }
    s->kernel = map_get_at(&copies, kernel);
    return originals;
}

typedef struct {
    const Map *changed;
    bool found;
} Search;

static void find_changed_callee(Function **callee, void *data) {
    Search *search = data;
    search->found |= map_get_at(search->changed, *callee) != NULL;
}

// Goes back to the original of each function that is unchanged, so that exports go on sharing it.
static void restore_unchanged(Scheduler *s, Map *originals) {
    EACH(function, s->functions) {
        Search search = {&s->changed};
        ir_visit_callees(function->body, find_changed_callee, &search);
        if (search.found) mark_changed(s, function);
        if (map_get_at(&s->changed, function)) map_set_at(&s->cx->arena, originals, function, NULL);
        ir_visit_callees(function->body, use_counterpart, originals);
    }
}

// Returns the scheduled form of the kernel, which may be the kernel itself, and adds to `assumed`.
static Function *schedule_kernel(Context *cx, Program *program, Function *kernel, Assumptions *assumed) {
    Scheduler s = {cx, program, .algebra = {cx}, .assumed = *assumed, .traces_left = MOST_TRACES};
    Map originals = copy_functions(&s, kernel);
    if (!s.kernel) return kernel;

    EACH(function, s.functions) give_loops_own_variables(cx, function);
    promote_outer_loops(&s);
    summarize(&s);
    EACH(function, s.functions) {
        inline_into_pranges(&s, function);
        find_privates(&s, function);
    }
    promote_inner_loops(&s);
    EACH(function, s.functions) {
        interchange_loops(&s, function);
        keep_in_registers(&s, function);
        perfect_nests(&s, function);
        if (mark_edges(&s, function)) unroll_taps(&s, function);
        (is_for_gpu(&s) ? find_own_elements : spare_small_nests)(&s, function);
    }
    summarize(&s);

    restore_unchanged(&s, &originals);
    *assumed = s.assumed;
    return map_get_at(&s.changed, s.kernel) ? s.kernel : kernel;
}

void schedule_export(Context *cx, Program *program, Export *export, Assumptions assumed) {
    if (!export->function->is_kernel || export->loop || program->options.is_prebuilt) return;
    Function *original = export->fallback ? export->fallback : export->function;
    export->function = schedule_kernel(cx, program, export->function, &assumed);

    // Where the guard is loose, sound calls run the form with every check, so that is scheduled too.
    program->is_quiet = true;
    if (export->fallback && !original->is_cold) export->fallback = schedule_kernel(cx, program, original, &assumed);
    program->is_quiet = false;
    Block test = test_assumptions(cx, original, &assumed);
    if (test.count) guard_schedule(cx, export, export->as_written ? export->as_written : original, test);
}
