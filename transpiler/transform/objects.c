// Gives dataclasses Python's reference semantics.
//
//     def bump(p): p.x += 1
//     q = ps[i]                  becomes      ps[i].x += 1
//     bump(q)
//
// The checker's IR copies a struct wherever it is assigned, passed or returned, and that stays wherever no change to a
// field could show it. Elsewhere the cheapest of these is used:
//
//  - a short helper that changes its argument is inlined;
//  - a second name is replaced with the place that it stands for (aliases.c);
//  - a name or a parameter becomes a pointer (pointers.c).
//
// What is left is refused: a change to a module-level value, or to an object that two structs hold.
#include "transform/objects.h"
#include "transform/inline.h"

enum {
    SHORT_HELPER = 32,    // statements in one helper
    MOST_INLINED = 20000, // statements that are inlined into one function
};

typedef struct {
    Objects *objects;
    Context *cx;
    bool is_thorough; // inline all that may be in the way, and not only short helpers
    int budget;
} Inliner;

Expr *lift_choice(Context *cx, Expr *value) {
    const Expr *choice = value->kind == EXPR_FIELD ? lift_choice(cx, ARG(value, 0)) : NULL;
    if (!choice || choice->kind != EXPR_SELECT) return value;
    return ir_select(cx, ARG(choice, 0), ir_same_field(cx, value, ARG(choice, 1)),
                     ir_same_field(cx, value, ARG(choice, 2)));
}

static bool count_statement(Stmt *stmt, void *count) {
    ++*(int *)count;
    return stmt;
}

static int size_of(const Inliner *in, const Function *function) {
    int size = 0;
    ir_visit_stmts(((Function *)map_get_at(&in->objects->originals, function))->body, count_statement, &size);
    return size;
}

static bool should_inline(const Inliner *in, const Expr *call) {
    if (call->kind != EXPR_CALL || call->function->calls_itself) return false;
    CallEffects effects = effects_of_call(&in->objects->cache, call->function);
    bool takes_references = shared_params(&in->objects->cache, call->function);
    if (!takes_references && !(in->is_thorough && (effects.replaced || effects.returns_shared))) return false;
    int size = size_of(in, call->function);
    return size <= in->budget && (in->is_thorough || size <= SHORT_HELPER || call->function->effects & EFFECT_PARALLEL);
}

static bool holds_inlined_call(const Inliner *in, const Expr *expr) {
    if (should_inline(in, expr)) return true;
    EACH(arg, expr->args)
        if (classes_in(&in->objects->cache, arg->type) && holds_inlined_call(in, arg)) return true;
    return false;
}

static void inline_stmt(Stmt *stmt, Block *out, void *inliner);

// Only a statement's own call and those that give objects are inlined, so the others keep their places in the order.
static void inline_within(Inliner *in, Block *out, Span span, Expr *expr) {
    Context *cx = in->cx;
    Block block = {0};
    if (!holds_inlined_call(in, expr)) return;
    guard_stack(cx, span);
    if (expr->kind == EXPR_SELECT) {
        Var *chosen = ir_new_var(cx, "chosen", expr->type);
        Stmt *choice = ir_if(cx, &block, span, ARG(expr, 0));
        ir_assign(cx, &choice->body, span, ir_var(cx, chosen), ARG(expr, 1));
        ir_assign(cx, &choice->orelse, span, ir_var(cx, chosen), ARG(expr, 2));
        *expr = *ir_var(cx, chosen);
    } else if (should_inline(in, expr)) {
        in->budget -= size_of(in, expr->function) + 1;
        Function *callee = ir_private_copy(cx, map_get_at(&in->objects->originals, expr->function));
        Expr *result = inline_call(cx, &block, span, expr, callee, NULL);
        *expr = *(result ? result : ir_zero(cx, T_BOOL));
    } else {
        EACH(arg, expr->args)
            if (classes_in(&in->objects->cache, arg->type)) inline_within(in, out, span, arg);
    }
    ir_extend(cx, out, ir_rewrite(cx, block, inline_stmt, in));
}

static void inline_stmt(Stmt *stmt, Block *out, void *inliner) {
    Inliner *in = inliner;
    bool is_inlined = stmt->kind == STMT_EVAL && should_inline(in, LAST(stmt->exprs));
    if (stmt->kind == STMT_EVAL || stmt->kind == STMT_ASSIGN) inline_within(in, out, stmt->span, LAST(stmt->exprs));
    if (!is_inlined) PUSH(&in->cx->arena, *out, stmt);
}

// A tuple or a frozen struct has no identity, so each object in it can have a name of its own.
static void split_containers(SharingCache *cache, Function *function) {
    Context *cx = cache->cx;
    Vars vars = {0};
    EACH(entry, ir_mentioned_vars(cx, function->body).entries) PUSH(&cx->arena, vars, entry.value);
    while (vars.count) {
        Vars containers = {0};
        EACH(var, vars)
            if (classes_in(cache, var->type) && !class_of(cache, var->type) && !var->addressed)
                PUSH(&cx->arena, containers, var);
        vars = containers.count ? split_variables(cx, function, containers) : containers;
    }
}

// Substitutes the aliases that it can, and returns the sharing that is left.
static Sharing simplify(Objects *objects, Function *function, ParamSet by_reference) {
    Sharing sharing = find_sharing(&objects->cache, function, by_reference);
    bool is_stale = substitute_aliases(&objects->cache, function, &sharing);
    return is_stale ? find_sharing(&objects->cache, function, by_reference) : sharing;
}

static _Noreturn void refuse(Context *cx, const Sharing *sharing) {
    static const struct {
        const char *message, *help, *note;
    } texts[] = {
        [OBSTACLE_CONSTANT] = {"this may change a dataclass that was made at module level, which a kernel cannot do",
                               "change a copy, as in p = replace(ORIGIN)", "it is read here"},
        [OBSTACLE_COPY] =
            {"in Python this change may also be seen through another struct or name, which has a copy here",
             "make the copy in Python too, as in replace(p)", "the copy is made here"},
        [OBSTACLE_CALL] = {"this call may store or replace a dataclass that is shared, and it is too long or recursive "
                           "to be inlined",
                           "pass a copy, as in replace(p), or have the helper assign to fields"},
    };
    report_with_help(cx, sharing->change, texts[sharing->obstacle].help, "%s", texts[sharing->obstacle].message);
    if (sharing->link.source)
        note_diagnostics(cx, cx->diagnostics.count - 1, sharing->link, texts[sharing->obstacle].note);
    unwind(cx);
}

static void share_in(Objects *objects, Function *function, ParamSet by_reference) {
    Context *cx = objects->cache.cx;
    Inliner in = {objects, cx, false, MOST_INLINED};
    function->body = ir_rewrite(cx, function->body, inline_stmt, &in);
    Sharing sharing = find_sharing(&objects->cache, function, by_reference);
    if (!sharing.obstacle && !sharing.references.entries.count) return;
    split_containers(&objects->cache, function);
    sharing = simplify(objects, function, by_reference);
    if (sharing.obstacle) {
        in.is_thorough = true;
        function->body = ir_rewrite(cx, function->body, inline_stmt, &in);
        split_containers(&objects->cache, function);
        sharing = simplify(objects, function, by_reference);
    }

    if (sharing.obstacle) refuse(cx, &sharing);
    use_pointers(objects, function, &sharing, by_reference);
}

Function *taking_references(Objects *objects, Function *function) {
    Context *cx = objects->cache.cx;
    Function *form = map_get_at(&objects->by_reference, function);
    if (form) return form;
    form = ir_private_copy(cx, map_get_at(&objects->originals, function));
    map_set_at(&cx->arena, &objects->by_reference, function, form);
    share_in(objects, form, shared_params(&objects->cache, function));
    return form;
}

typedef struct {
    Objects *objects;
    Function *function;
} Task;

static void share_by_value(void *data) {
    const Task *task = data;
    *task->function = *ir_private_copy(task->objects->cache.cx, task->function);
    share_in(task->objects, task->function, 0);
}

typedef struct {
    Context *cx;
    Functions pending;
    Map seen;
} Queue;

static void enqueue(Function **function, void *data) {
    Queue *queue = data;
    if (!map_get_at(&queue->seen, *function)) PUSH(&queue->cx->arena, queue->pending, *function);
    map_set_at(&queue->cx->arena, &queue->seen, *function, queue);
}

// Only the forms that are still called are worked on, so a helper is not refused for a use that nothing makes of it.
void share_dataclasses(Context *cx, Functions roots) {
    Objects objects = {{cx}};
    Functions all = ir_reachable(cx, roots);
    EACH(function, all) {
        effects_of_call(&objects.cache, function);
        map_set_at(&cx->arena, &objects.originals, function, ir_copy_function(cx, function));
    }

    Queue queue = {cx};
    EACH(root, roots) enqueue(&root, &queue);
    for (int i = 0; i < queue.pending.count; i++) {
        Function *function = queue.pending.items[i];
        bool is_original = map_get_at(&objects.originals, function);
        if (!is_original || ir_is_library(function) || attempt(cx, share_by_value, &(Task){&objects, function}))
            ir_visit_callees(function->body, enqueue, &queue);
    }

    EACH(function, queue.pending) function->effects &= ~(unsigned)EFFECT_CHANGES;
    ir_summarize_all(cx, ir_reachable(cx, roots));
}
