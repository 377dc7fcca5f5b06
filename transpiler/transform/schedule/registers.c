// Scalar replacement: keeps an element that a serial loop updates in a variable.
//
//     for k in range(d):                        y_element = y[i] if d > 0 else 0
//         y[i] += a[i, k] * x[k]     becomes    for k in range(d): y_element += a[i, k] * x[k]
//                                               if d > 0: y[i] = y_element
//
// The C compiler cannot do this, since it does not know that `y` is apart from the other arrays.
#include "analysis/updates.h"
#include "transform/schedule/scheduler.h"

enum { MOST_REGISTERS = 8 }; // for one loop

typedef struct {
    Expr *place;
    Expr *is_reached; // the test of whether the loop comes to it at all
    bool is_stored;
} Candidate;

typedef struct {
    Scheduler *s;
    Context *cx;
    Function *function;
    const Stmt *loop;
    Block around; // the pranges around the statement
    Map changing;
    VEC(Candidate) candidates;
} Keeper;

// Whether each prange around the code has its counter as an index, so that no other iteration has the element.
static bool is_own_element(const Keeper *k, const Expr *place) {
    EACH(prange, k->around) {
        bool has_counter = false;
        EACH(index, place->args) has_counter |= index->kind == EXPR_VAR && index->var == prange->loop.counter;
        if (!has_counter) return false;
    }
    return true;
}

// Gives the element that the statement stores to whenever it runs, or reads in order to decide on that; or NULL.
static Expr *stored_element(const Keeper *k, const Stmt *stmt) {
    if (stmt->kind == STMT_ASSIGN) return ir_is_element(stmt->exprs.items[0]) ? stmt->exprs.items[0] : NULL;
    const Expr *test = stmt->kind == STMT_IF ? stmt->exprs.items[0] : NULL;
    if (!test || test->kind != EXPR_BINARY || !is_comparison(test->op)) return NULL;
    EACH(store, find_stores(k->cx, stmt->body))
        EACH(side, test->args)
            if (ir_same(side, store) && is_own_element(k, store)) return store;
    return NULL;
}

static int count_uses(Context *cx, Block block, const Expr *place) {
    int count = 0;
    EACH(element, find_elements(cx, block)) count += ir_same(element, place);
    return count;
}

// `is_reached` says whether the loop `home` runs, so the element must have no use outside that.
static void add_candidate(Keeper *k, const Stmt *home, const Expr *place, Expr *is_reached, bool is_stored) {
    bool is_new =
        is_number(place->type) && place->type != T_BOOL && k->candidates.count < MOST_REGISTERS && !ir_has_check(place);
    EACH(arg, place->args) is_new &= is_invariant(arg, &k->changing);
    EACH(known, k->candidates) is_new = is_new && !ir_same(known.place, place);
    if (is_new && count_uses(k->cx, home->body, place) == count_uses(k->cx, k->loop->body, place))
        PUSH(&k->cx->arena, k->candidates, {ir_copy_expr(k->cx, place, NULL), is_reached, is_stored});
}

// Finds the integers that a loop with stores and checks loads at its start and never stores to. An index that is made
// of one is then tested once, before the loop.
static void find_index_loads(Keeper *k, const Stmt *loop) {
    Exprs stores = find_stores(k->cx, loop->body);
    if (!stores.count || !ir_is_int(LOOP_STEP(loop), 1) || !ir_block_has_check(loop->body)) return;
    EACH(bound, loop->exprs)
        if (!is_invariant(bound, &k->changing) || ir_has_check(bound)) return;
    EACH(stmt, loop->body) {
        const Expr *load =
            stmt->kind == STMT_ASSIGN && stmt->exprs.items[0]->kind == EXPR_VAR ? LAST(stmt->exprs) : NULL;
        if (!load || can_raise(ir_block_of(&stmt))) return;
        while (load->kind == EXPR_CAST) load = ARG(load, 0);
        bool is_index = ir_is_element(load) && is_integer(load->type);
        EACH(store, stores) is_index = is_index && !ir_same(store, load);
        if (is_index) add_candidate(k, loop, load, ir_binary(k->cx, OP_LT, LOOP_START(loop), LOOP_STOP(loop)), false);
    }
}

static void find_candidates(Keeper *k, const Stmt *loop, Expr *is_reached) {
    Context *cx = k->cx;
    EACH(bound, loop->exprs)
        if (!is_invariant(bound, &k->changing)) return;
    if (LOOP_STEP(loop)->kind != EXPR_CONST) return;
    is_reached = ir_and(cx, is_reached,
                        ir_binary(cx, LOOP_STEP(loop)->integer > 0 ? OP_LT : OP_GT, LOOP_START(loop), LOOP_STOP(loop)));

    EACH(stmt, loop->body) {
        if (stmt->kind == STMT_FOR) find_candidates(k, stmt, is_reached);
        Expr *place = stored_element(k, stmt);
        if (place) add_candidate(k, loop, place, is_reached, true);
    }
}

typedef struct {
    const Expr *place;
    Expr *var;
} Replacement;

static bool replace_element(Expr *expr, void *data) {
    const Replacement *r = data;
    if (!ir_same(expr, r->place)) return true;
    *expr = *r->var;
    return false;
}

static bool find_address(Expr *expr, void *found) {
    *(bool *)found |= expr->kind == EXPR_ADDRESS;
    return true;
}

static void keep_in_loop(Keeper *k, Stmt *loop, Block *before, Block *after) {
    Scheduler *s = k->s;
    Context *cx = k->cx;
    Block alone = ir_block_of(&loop);
    k->loop = loop;
    k->changing = ir_assigned_vars(cx, alone);
    k->candidates.count = 0;
    if (loop->loop.remark || loop->loop.shaped || ir_block_effects(loop->body) & EFFECT_PARALLEL) return;
    if (can_raise(alone))
        find_index_loads(k, loop);
    else
        find_candidates(k, loop, NULL);
    if (!k->candidates.count || has_outside_effects(cx, alone)) return;
    bool has_address = false;
    ir_visit_exprs(loop->body, find_address, &has_address);
    if (has_address || ir_has(alone, STMT_BREAK) || ir_has(alone, STMT_CONTINUE) || ir_has(alone, STMT_RETURN)) return;

    loop->loop.parallel = true; // so that the trace lists its accesses
    Pranges trace = trace_kernel(s);
    loop->loop.parallel = false;
    VEC(Candidate) proved = {0};
    EACH(candidate, k->candidates) {
        Assumptions assumed = s->assumed;
        int reached = 0, sole = 0;
        EACH(prange, trace) {
            reached += prange->stmt == loop;
            sole += prange->stmt == loop && prove_sole_name(&s->algebra, prange, candidate.place, &assumed);
        }
        if (!reached || sole < reached) continue;
        s->assumed = assumed;
        PUSH(&cx->arena, proved, candidate);
    }

    EACH(candidate, proved) {
        const Expr *array = ARG(candidate.place, 0);
        const char *name = array->kind == EXPR_VAR ? array->var->name : "view";
        Expr *first = ir_select(cx, candidate.is_reached, candidate.place, ir_zero(cx, candidate.place->type));
        Expr *var =
            ir_let(cx, before, loop->span, arena_format(&cx->arena, "%s_element", name), ir_copy_expr(cx, first, NULL));
        ir_visit_exprs(loop->body, replace_element, &(Replacement){candidate.place, var});
        mark_changed(s, k->function);
        if (!candidate.is_stored) continue;
        Expr *test = ir_copy_expr(cx, candidate.is_reached, NULL);
        Block *out = ir_is_int(test, 1) ? after : &ir_if(cx, after, loop->span, test)->body;
        ir_assign(cx, out, loop->span, candidate.place, ir_var(cx, var->var));
        note_loop(cx, s->program, loop->span, NOTE_REGISTER, NULL,
                  "The element of '%s' that it updates stays in a register.", name);
    }
}

static void keep_in(Keeper *k, Block *block) {
    for (int i = 0; i < block->count; i++) {
        Stmt *stmt = block->items[i];
        Block before = {0}, after = {0};
        bool is_parallel = is_prange(stmt);
        if (stmt->kind == STMT_FOR && !is_parallel) keep_in_loop(k, stmt, &before, &after);
        splice_block(k->cx, block, i + 1, 0, after);
        splice_block(k->cx, block, i, 0, before);
        i += before.count + after.count;

        if (is_parallel) PUSH(&k->cx->arena, k->around, stmt);
        keep_in(k, &stmt->body);
        keep_in(k, &stmt->orelse);
        k->around.count -= is_parallel;
    }
}

void keep_in_registers(Scheduler *s, Function *function) {
    Keeper k = {s, s->cx, function};
    // A prange of a caller has a counter that no index here can show.
    Stmt *unseen = NEW(&s->cx->arena, Stmt);
    if (function != s->kernel && !(function->effects & EFFECT_PARALLEL)) PUSH(&s->cx->arena, k.around, unseen);
    keep_in(&k, &function->body);
}
