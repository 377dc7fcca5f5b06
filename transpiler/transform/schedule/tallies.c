// Lets the GPU run a `range` loop in parallel though its iterations update the same integers, whose order is free.
//
//     for i in range(n):                      for i in prange(n):
//         h[x[i]] += 1            becomes         atomic_add(ref(h[x[i]]), 1)
//
// Inside a prange, the updates that count are those that are atomics already. Their order is free for floats too.
#include "transform/schedule/scheduler.h"

typedef struct {
    Context *cx;
    Combiner how;
    int count;
    bool is_one_way;
} Atomics;

// Keeps only the operands of an atomic update whose result is dropped.
static void drop_atomic(Stmt *stmt, Block *out, void *data) {
    Atomics *a = data;
    Combiner how;
    Expr *place = atomic_update_place(stmt, &how);
    if (!place) {
        PUSH(&a->cx->arena, *out, stmt);
        return;
    }
    if (!a->count++) a->how = how;
    a->is_one_way &= combiner_join(&a->how, how);
    ir_add(a->cx, out, STMT_EVAL, stmt->span, EXPRS(a->cx, place));
    ir_add(a->cx, out, STMT_EVAL, stmt->span, EXPRS(a->cx, LAST(stmt->exprs.items[0]->args)));
}

bool has_only_atomic_updates(Context *cx, Block block) {
    Atomics atomics = {cx, .is_one_way = true};
    Block rest = ir_rewrite(cx, ir_copy_block(cx, block, NULL), drop_atomic, &atomics);
    return atomics.is_one_way && !has_outside_effects(cx, rest);
}

// Whether every access to the root is of this kind, and if that is a plain update, a statement of the loop's own that
// updates an integer in the same way as the others.
static bool is_tally(const Prange *prange, const Root *root, AccessKind kind) {
    const Access *first = NULL;
    EACH(access, prange->accesses) {
        if (access->at.root != root || (kind == ACCESS_ATOMIC && access->kind == kind)) continue;
        Update update = access->update;
        if (access->kind != kind || !array_of(prange, access) || !update.commutes || update.load ||
            update.plain->kind != STMT_ASSIGN || extreme_may_wrap(update.plain, update.how))
            return false;
        const Type *type = update_place(update)->type;
        Combiner how = (first = first ? first : access)->update.how;
        if (!is_integer(type) || type == T_BOOL || !native_atomic(update.how, type) || !combiner_join(&how, update.how))
            return false;
    }
    return true;
}

// In a nest, an element that the counters pick is better served by making the inner loops parallel, with no atomics.
static bool are_scattered(Context *cx, const Stmt *loop, Accesses tallies) {
    Map loaded = loaded_vars(cx, loop->body);
    EACH(access, tallies) {
        bool is_scattered = false;
        EACH(index, update_place(access->update)->args) is_scattered |= is_from_data(index, &loaded);
        if (!is_scattered) return false;
    }
    return true;
}

Accesses find_tallies(Scheduler *s, Pranges trace, const Stmt *loop, AccessKind kind, Assumptions *assumed) {
    Arena *arena = &s->cx->arena;
    const Prange *prange = NULL;
    int reached = 0;
    EACH(each, trace)
        if (each->stmt == loop) prange = each, reached++;
    if (reached != 1 || s->algebra.may_miss_aliases) return (Accesses){0};

    Prange rest = *prange;
    Accesses tallies = {0};
    Assumptions more = *assumed;
    rest.accesses = (Accesses){0};
    EACH(access, prange->accesses) {
        bool is_atomic = access->kind == kind && access->at.root && is_tally(prange, access->at.root, kind);
        if (is_atomic && !assume_distinct(prange, access->at.root, &more)) return (Accesses){0};
        PUSH(arena, *(is_atomic ? &tallies : &rest.accesses), access);
    }
    if (kind == ACCESS_UPDATE && ir_has_loop(loop->body) && !are_scattered(s->cx, loop, tallies)) return (Accesses){0};
    if (!tallies.count || !prove_independent(&s->algebra, &rest, &more, &(Dependence){0})) return (Accesses){0};
    *assumed = more;
    return tallies;
}

void make_tallies_atomic(Context *cx, Accesses tallies) {
    EACH(access, tallies) {
        Update update = access->update;
        if (access->kind == ACCESS_ATOMIC || update.stmt->kind == STMT_EVAL) continue; // it is an atomic already
        Expr *place = update_place(update);
        Exprs args = EXPRS(cx, ir_address(cx, place), update_operand(cx, update_store(update), update.how));
        Expr *call = ir_intrinsic(cx, native_atomic(update.how, place->type), place->type, args);
        *update.stmt = (Stmt){STMT_EVAL, update.stmt->span, EXPRS(cx, ir_copy_expr(cx, call, NULL))};
    }
}
