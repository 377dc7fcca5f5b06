// Replaces checks with one test of an export's arguments, wherever the operands' ranges follow from those.
//
//     def add(x, y):                       if len(x) <= len(y):  the same loop with no checks
//         for i in prange(len(x)):   to    else:                 the loop as it was, which raises the error
//             x[i] += y[i]
//
// A check that the test cannot stand for, such as that of an index read from an array, stays in both forms.
#include "analysis/ranges/ranges.h"
#include "transform/passes.h"

// A Copier copies the functions that an export reaches, less the checks that have been proved.
typedef struct {
    Context *cx;
    const CallProof *proof;
    bool is_cold;
    Map *shared; // the copies made for any export, by what each has dropped and what it calls
    Map made;    // from each original to its copy
    Text key;    // the key in `shared` of the function being copied
} Copier;

static void strip_expr(Copier *c, const Expr *original, Expr *copy) {
    copy->checks &= (uint8_t)~proved_checks(c->proof, original);
    if (original->checks) text_add_char(&c->key, (char)('0' + copy->checks));
    EACH(arg, original->args) strip_expr(c, arg, ARG(copy, arg_index));
}

static Block strip_block(Copier *c, Block original, Block copy) {
    Block kept = {0};
    EACH(stmt, original) {
        Stmt *twin = copy.items[stmt_index];
        if (ir_vector_failure(stmt)) text_add_char(&c->key, (char)('0' + proved_checks(c->proof, stmt)));
        if (proved_checks(c->proof, stmt)) continue;
        EACH(expr, stmt->exprs) strip_expr(c, expr, twin->exprs.items[expr_index]);
        twin->body = strip_block(c, stmt->body, twin->body);
        twin->orelse = strip_block(c, stmt->orelse, twin->orelse);
        PUSH(&c->cx->arena, kept, twin);
    }
    return kept;
}

static void use_copy(Function **callee, void *data) {
    Copier *c = data;
    Function *copy = map_get_at(&c->made, *callee);
    if (copy) *callee = copy;
    text_format(&c->key, " %p", (void *)*callee);
}

static Function *copy_export(Copier *c, Function *export) {
    Arena *arena = &c->cx->arena;
    Functions failing = {0};
    EACH(function, ir_reachable(c->cx, (Functions){&export, 1})) {
        bool is_wanted = function->effects & (c->is_cold ? EFFECT_FAILS | EFFECT_PARALLEL : EFFECT_FAILS);
        if ((!is_wanted && function != export) || ir_is_library(function)) continue;
        PUSH(arena, failing, function);
        map_set_at(arena, &c->made, function, ir_copy_function(c->cx, function));
    }

    EACH(function, failing) {
        Function *copy = map_get_at(&c->made, function);
        c->key = (Text){arena};
        text_format(&c->key, "%p %d ", (void *)function, c->is_cold);
        copy->body = strip_block(c, function->body, copy->body);
        ir_visit_callees(copy->body, use_copy, c);
        copy->is_cold = c->is_cold;
        if (function->effects & EFFECT_RECURSES) continue; // it can fail anyway, and its callers already name it
        copy->effects &= ~(unsigned)EFFECT_FAILS;
        ir_summarize(c->cx, copy);
        if (!map_get(c->shared, c->key.data)) map_set(arena, c->shared, c->key.data, copy);
        map_set_at(arena, &c->made, function, map_get(c->shared, c->key.data));
    }
    return map_get_at(&c->made, export);
}

static Function *new_test(Context *cx, const Function *function, const char *suffix, Block body) {
    Function *test = NEW(&cx->arena, Function);
    *test = (Function){.name = arena_format(&cx->arena, "%s_%s", function->name, suffix),
                       .span = function->span,
                       .params = function->params,
                       .result = T_BOOL,
                       .body = body};
    return test;
}

static Function *copy_with_checks(Context *cx, Function *function, const char *name, bool is_cold, Map *copies) {
    Function *copy =
        copy_export(&(Copier){.cx = cx, .proof = &(CallProof){}, .is_cold = is_cold, .shared = copies}, function);
    copy->name = name;
    return copy;
}

void guard_export(Context *cx, Export *export, Map *copies) {
    Function *function = export->function;
    if (!(function->effects & EFFECT_FAILS) || ir_is_library(function)) return;
    CallProof proof = prove_checks(cx, function);
    if (!proof.verdicts.entries.count) return;
    export->function = copy_export(&(Copier){.cx = cx, .proof = &proof, .shared = copies}, function);
    if (!proof.test.count) return;
    export->guard = new_test(cx, function, "stays_in_bounds", proof.test);
    export->fallback =
        copy_with_checks(cx, function, arena_format(&cx->arena, "%s_checked", function->name), !proof.is_loose, copies);
}

void guard_schedule(Context *cx, Export *export, Function *original, Block test) {
    export->assumptions = new_test(cx, export->function, "suits_schedule", test);
    const char *name = arena_format(&cx->arena, "%s_as_written", export->function->name);
    export->as_written = original->is_cold ? original : copy_with_checks(cx, original, name, true, &(Map){0});
    if (export->fallback && export->fallback->is_cold) export->fallback = export->as_written;
}
