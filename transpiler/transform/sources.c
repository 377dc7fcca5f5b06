// Finds which loops' counters flow into each value of a loop's body. It is a guide to locality and reuse.
//
//     for i in prange(n):
//         for j in prange(m):
//             left = j - 1            `left` comes from j, so a[i, left] walks its last axis with j and its first with
//             i. b[i, j] = a[i, left]
#include "transform/nest.h"

SourceSet sources_of(const Sources *sources, const Expr *expr) {
    SourceSet set = expr->kind == EXPR_VAR ? (SourceSet)count_of(&sources->sets, expr->var) : 0;
    EACH(arg, expr->args) set |= sources_of(sources, arg);
    return set;
}

// Widens the sets of the variables that the block assigns, and says whether any grew.
static bool follow(Context *cx, Sources *sources, Block block) {
    bool grew = false;
    EACH(stmt, block) {
        const Var *var = stmt->kind == STMT_FOR ? stmt->loop.counter : NULL;
        if (stmt->kind == STMT_ASSIGN) var = ir_place_var(stmt->exprs.items[0]);
        if (var) {
            SourceSet known = (SourceSet)count_of(&sources->sets, var);
            SourceSet set = known | sources_of(sources, stmt->kind == STMT_FOR ? LOOP_START(stmt) : LAST(stmt->exprs));
            map_set_at(&cx->arena, &sources->sets, var, (void *)(intptr_t)set);
            grew |= set != known;
        }
        grew |= follow(cx, sources, stmt->body);
        grew |= follow(cx, sources, stmt->orelse);
    }
    return grew;
}

Sources find_sources(Context *cx, Block loops, Block body) {
    enum { MOST_ROUNDS = 8, MOST_LOOPS = 31 };
    Sources sources = {.changing = ir_assigned_vars(cx, body)};
    EACH(loop, loops) {
        intptr_t bit = (intptr_t)1 << (loop_index < MOST_LOOPS ? loop_index : MOST_LOOPS);
        map_set_at(&cx->arena, &sources.sets, loop->loop.counter, (void *)bit);
        map_set_at(&cx->arena, &sources.changing, loop->loop.counter, loop->loop.counter);
    }
    for (int round = 0; round < MOST_ROUNDS && follow(cx, &sources, body); round++) continue;
    return sources;
}

typedef struct {
    Context *cx;
    Exprs found;
} Finder;

static bool note_element(Expr *expr, void *data) {
    Finder *f = data;
    if (ir_is_element(expr)) PUSH(&f->cx->arena, f->found, expr);
    return true;
}

static bool note_store(Stmt *stmt, void *finder) {
    if (stmt->kind == STMT_ASSIGN) note_element(ir_place_root(stmt->exprs.items[0]), finder);
    return true;
}

Exprs find_elements(Context *cx, Block block) {
    Finder f = {cx};
    ir_visit_exprs(block, note_element, &f);
    return f.found;
}

Exprs find_stores(Context *cx, Block block) {
    Finder f = {cx};
    ir_visit_stmts(block, note_store, &f);
    return f.found;
}

bool is_from_data(const Expr *value, const Map *loaded) {
    EACH(arg, value->args)
        if (is_from_data(arg, loaded)) return true;
    return value->kind == EXPR_VAR ? map_get_at(loaded, value->var) != NULL : ir_is_element(value);
}

static void add_loaded(Context *cx, Map *loaded, Block block) {
    EACH(stmt, block) {
        Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
        if (var && is_from_data(LAST(stmt->exprs), loaded)) map_set_at(&cx->arena, loaded, var, var);
        add_loaded(cx, loaded, stmt->body);
        add_loaded(cx, loaded, stmt->orelse);
    }
}

Map loaded_vars(Context *cx, Block block) {
    Map loaded = {0};
    add_loaded(cx, &loaded, block);
    return loaded;
}
