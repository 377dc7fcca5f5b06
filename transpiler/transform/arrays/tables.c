// Guards the read-only arrays: a global's table, and the copies that stand for views which a kernel does not have.
//
//     TABLE[0] = 1                          is refused, since it stores to one
//     d = a.diagonal(); a *= 2; d[0]        is refused, since NumPy's view would show the change
#include "transform/arrays/arrays.h"

typedef struct {
    Context *cx;
    Roots *roots;
    Map fillings; // from a new array to the nest that fills it
    Map holding;  // the set of the variables that may lead to a read-only array
    Vars holders; // the same
    Liveness liveness;
} Guard;

static bool is_read_only(const Expr *made) {
    return ir_means(made, MEANS_ALLOCATE) && made->is_table;
}

static bool note_filling(Stmt *stmt, void *data) {
    Guard *g = data;
    Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
    EACH(entry, var ? arrays_made_for(g->roots, ir_var(g->cx, var)).entries : (Map){0}.entries)
        if (is_read_only(entry.value)) map_set_at(&g->cx->arena, &g->holding, var, var);
    if (stmt->kind != STMT_FOR || !stmt->loop.is_array_op) return true;
    EACH(written, written_in(g->cx, stmt->body))
        if (written->kind == EXPR_VAR && !map_get_at(&g->fillings, written->var))
            map_set_at(&g->cx->arena, &g->fillings, written->var, stmt);
    return true;
}

// Whether the array was worked out from what is written, through so many nests.
static bool comes_from(const Guard *g, const Var *array, const Expr *written, int steps) {
    const Stmt *nest = map_get_at(&g->fillings, array);
    EACH(read, nest ? elements_read(g->cx, nest->body) : NO_EXPRS) {
        const Expr *source = ARG(read, 0);
        if (steps == 1 ? aliasing_of(g->roots, source, written) == MAY_ALIAS
                       : source->kind == EXPR_VAR && comes_from(g, source->var, written, steps - 1))
            return true;
    }
    return false;
}

static void check_store(const Guard *g, const Stmt *stmt, const Expr *written, bool fills_new_array) {
    EACH(entry, arrays_made_for(g->roots, written).entries)
        if (is_read_only(entry.value))
            fail_with_help(
                g->cx, stmt->span, "change a copy of it; a global that is to change is passed as an argument",
                "this array is read-only: it is a global, or what .real, .imag, diagonal or broadcast_to gives");
    EACH(holder, fills_new_array ? (Vars){0} : g->holders)
        EACH(entry, is_live_after(&g->liveness, stmt, holder) ? arrays_made_for(g->roots, ir_var(g->cx, holder)).entries
                                                              : (Map){0}.entries)
            if (is_read_only(entry.value) && comes_from(g, entry.key, written, 2))
                fail_with_help(g->cx, stmt->span,
                               "take that again after this store, or .copy() it to keep the old values",
                               "this changes an array whose .real, .imag, diagonal or broadcast_to is read later, and "
                               "in a kernel those are not views");
}

static void check_in(const Guard *g, Block block, bool fills_new_array) {
    EACH(stmt, block) {
        Stmt alone = {stmt->kind, .exprs = stmt->exprs}, *only = &alone;
        EACH(written, written_in(g->cx, ir_block_of(&only))) check_store(g, stmt, written, fills_new_array);
        const Stmt *before = stmt_index ? block.items[stmt_index - 1] : NULL;
        if (before && allocated_var(before) && is_read_only(LAST(before->exprs))) continue;
        bool is_nest = stmt->kind == STMT_FOR && stmt->loop.is_array_op;
        check_in(g, stmt->body,
                 fills_new_array || (is_nest && before && allocated_var(before) && !stmt->loop.reads_first));
        check_in(g, stmt->orelse, fills_new_array);
    }
}

void guard_read_only_arrays(Fuser *f) {
    Guard g = {f->cx, find_roots(f)};
    ir_visit_stmts(f->function->body, note_filling, &g);
    EACH(entry, g.holding.entries) PUSH(&f->cx->arena, g.holders, entry.value);
    if (!g.holders.count) return;
    g.liveness = find_liveness(f->cx, f->function->body, g.holders);
    check_in(&g, f->function->body, false);
}
