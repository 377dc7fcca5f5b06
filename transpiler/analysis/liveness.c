// Implements liveness.h as a backward dataflow analysis over the structured IR, with a bit set for the live variables.
#include "analysis/liveness.h"

typedef struct {
    Context *cx;
    Liveness *result;
    int words;
    const uint64_t *at_break, *at_continue;
    uint64_t *live; // what is live before the statements read so far. They are read from the last to the first
    bool records;   // the sets are final, and go into the result
} Reader;

static uint64_t *copy_set(const Reader *r, const uint64_t *set) {
    uint64_t *copy = NEW_ARRAY(&r->cx->arena, uint64_t, r->words);
    return set ? memcpy(copy, set, sizeof *copy * (size_t)r->words) : copy;
}

static void add_set(const Reader *r, const uint64_t *set) {
    for (int i = 0; i < r->words; i++) r->live[i] |= set[i];
}

static void mark(const Reader *r, const Var *var, bool is_live) {
    intptr_t position = count_of(&r->result->positions, var) - 1;
    if (position < 0) return;
    uint64_t *word = &r->live[position / 64], bit = (uint64_t)1 << position % 64;
    *word = is_live ? *word | bit : *word & ~bit;
}

static bool note_read(Expr *expr, void *reader) {
    if (expr->kind == EXPR_VAR) mark(reader, expr->var, true);
    return true;
}

static void read_block(Reader *r, Block block);

// What is live at the top of a loop is found in one pass, since going round again only adds the same reads.
static void read_loop(Reader *r, const Stmt *loop) {
    const uint64_t *after = copy_set(r, r->live);
    if (loop->kind == STMT_WHILE) ir_visit_expr(loop->exprs.items[0], note_read, r);
    for (int pass = 0; pass <= r->records; pass++) {
        Reader inside = {r->cx, r->result, r->words, after, r->live, copy_set(r, r->live), pass};
        read_block(&inside, loop->body);
        add_set(r, inside.live);
    }
}

static void read_stmt(Reader *r, const Stmt *stmt) {
    bool sets_whole = stmt->kind == STMT_ASSIGN && stmt->exprs.items[0]->kind == EXPR_VAR;
    if (sets_whole) mark(r, stmt->exprs.items[0]->var, false);
    if (stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE) read_loop(r, stmt);
    if (stmt->kind == STMT_FOR) mark(r, stmt->loop.counter, false);
    if (stmt->kind == STMT_IF) {
        Reader other = *r;
        other.live = copy_set(r, r->live);
        read_block(&other, stmt->orelse);
        read_block(r, stmt->body);
        add_set(r, other.live);
    }
    EACH(expr, stmt->exprs)
        if (expr_index || !sets_whole) ir_visit_expr(expr, note_read, r);
}

static void read_block(Reader *r, Block block) {
    for (int i = block.count - 1; i >= 0; i--) {
        const Stmt *stmt = block.items[i];
        if (stmt->kind == STMT_RETURN || stmt->kind == STMT_FAIL) r->live = copy_set(r, NULL);
        if (stmt->kind == STMT_BREAK) r->live = copy_set(r, r->at_break);
        if (stmt->kind == STMT_CONTINUE) r->live = copy_set(r, r->at_continue);
        if (r->records) map_set_at(&r->cx->arena, &r->result->after, stmt, copy_set(r, r->live));
        read_stmt(r, stmt);
        if (r->records) map_set_at(&r->cx->arena, &r->result->before, stmt, copy_set(r, r->live));
    }
}

Liveness find_liveness(Context *cx, Block body, Vars vars) {
    Liveness liveness = {0};
    EACH(var, vars) map_set_at(&cx->arena, &liveness.positions, var, (void *)(intptr_t)(var_index + 1));
    Reader r = {cx, &liveness, vars.count / 64 + 1, .records = true};
    r.live = copy_set(&r, NULL);
    read_block(&r, body);
    return liveness;
}

static bool is_in(const Liveness *liveness, const uint64_t *set, const Var *var) {
    intptr_t position = count_of(&liveness->positions, var) - 1;
    return position >= 0 && set[position / 64] >> position % 64 & 1;
}

bool is_live_before(const Liveness *liveness, const Stmt *stmt, const Var *var) {
    return is_in(liveness, map_get_at(&liveness->before, stmt), var);
}

bool is_live_after(const Liveness *liveness, const Stmt *stmt, const Var *var) {
    return is_in(liveness, map_get_at(&liveness->after, stmt), var);
}

Map exposed_vars(Context *cx, Block block) {
    Liveness liveness = {0};
    Map assigned = ir_assigned_vars(cx, block), exposed = {0};
    EACH(entry, assigned.entries)
        map_set_at(&cx->arena, &liveness.positions, entry.key, (void *)(intptr_t)(entry_index + 1));
    Reader r = {cx, &liveness, assigned.entries.count / 64 + 1};
    r.live = copy_set(&r, NULL);
    read_block(&r, block);
    EACH(entry, assigned.entries)
        if (is_in(&liveness, r.live, entry.key)) map_set_at(&cx->arena, &exposed, entry.key, entry.value);
    return exposed;
}

Map shared_variables(Context *cx, Stmt *loop, const Map *mentions) {
    Map shared = exposed_vars(cx, loop->body), inside = count_mentions(cx, loop->body);
    EACH(entry, ir_assigned_vars(cx, loop->body).entries)
        if (count_of(&inside, entry.key) != count_of(mentions, entry.key))
            map_set_at(&cx->arena, &shared, entry.key, entry.value);
    return shared;
}
