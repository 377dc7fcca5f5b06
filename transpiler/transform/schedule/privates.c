// Finds the arrays that a prange only updates, so that lowering can give each thread or block a private copy.
//
//     for i in prange(n):                          for i in prange(n):  # has private copies of (h, +)
//         atomic_add(ref(h[x[i]]), 1)      to          atomic_add(ref(h[x[i]]), 1)
//
// A light loop with plain updates, which shared.c has put in order on the CPU, becomes a prange again if every array
// that its iterations share can be copied.
#include "transform/passes.h"
#include "transform/schedule/scheduler.h"

#include "analysis/dependence.h"

enum {
    MOST_PRIVATES = 4,
    MOST_ACCESSES = 64, // a longer body dwarfs its atomics, and must stay a prange to be cut into pieces
};

// What a loop does with one array variable.
typedef struct {
    Private private;
    int mentions; // in updates, and in reading its shape
    int atomics;
    bool fits;
} Usage;

typedef struct {
    Scheduler *s;
    Context *cx;
    Map uses;
} Finder;

static Usage *use_of(Finder *f, const Expr *array) {
    if (array->kind != EXPR_VAR) return NULL;
    Usage *use = map_get_at(&f->uses, array->var);
    if (use) return use;
    map_set_at(&f->cx->arena, &f->uses, array->var, use = NEW(&f->cx->arena, Usage));
    const Type *element = array->type->element;
    *use = (Usage){{array->var}, .fits = is_number(element) && element != T_BOOL && !is_half(element)};
    return use;
}

static bool note_mention(Expr *expr, void *finder) {
    Usage *use = ir_is_shape(expr) || ir_is_element(expr) ? use_of(finder, ARG(expr, 0)) : NULL;
    if (use) use->mentions++;
    return true;
}

static bool note_atomic(Stmt *stmt, void *finder) {
    Combiner how;
    const Expr *place = atomic_update_place(stmt, &how);
    Usage *use = place ? use_of(finder, ARG(place, 0)) : NULL;
    if (!use) return true;
    if (!use->atomics++) use->private = (Private){use->private.array, how, true};
    use->fits &= combiner_join(&use->private.how, how);
    return true;
}

static bool count_element(Expr *expr, void *data) {
    Usage *use = data;
    use->atomics -= ir_is_element(expr) && ARG(expr, 0)->kind == EXPR_VAR && ARG(expr, 0)->var == use->private.array;
    return true;
}

const Expr *array_of(const Prange *prange, const Access *access) {
    bool is_direct = access->place && access->path == prange->path && ir_is_element(access->place);
    return is_direct && ARG(access->place, 0)->kind == EXPR_VAR ? ARG(access->place, 0) : NULL;
}

static bool may_be_shared(Scheduler *s, const Prange *prange, const Access *write) {
    s->algebra.questions_left = 64;
    EACH(other, prange->accesses)
        if (other->at.root == write->at.root && may_meet(&(Pair){&s->algebra, prange, {write, other}})) return true;
    return false;
}

// Whether every access to the root is an update of one kind, through the use's variable. Plain updates give the use its
// combiner.
static bool only_updates(const Prange *prange, const Root *root, Usage *use) {
    int updates = 0;
    EACH(access, prange->accesses) {
        const Expr *array = array_of(prange, access);
        bool is_own = array && array->var == use->private.array;
        if (is_own != (access->at.root == root)) return false;
        if (!is_own || use->private.is_atomic) continue;
        if (access->kind != ACCESS_UPDATE || !access->update.commutes ||
            extreme_may_wrap(update_store(access->update), access->update.how))
            return false;
        if (!updates++) use->private.how = access->update.how;
        if (!combiner_join(&use->private.how, access->update.how)) return false;
    }
    return true;
}

// Finds the loop's private arrays as one trace reaches it, and says whether they cover all its plain shared updates.
static bool find_in_trace(Finder *f, const Prange *prange, Privates *found, Assumptions *assumed) {
    Context *cx = f->cx;
    Stmt *loop = prange->stmt;
    Map mentions = count_mentions(cx, loop->body), assigned = ir_assigned_vars(cx, loop->body), done = {0};
    f->uses = (Map){0};
    ir_visit_exprs(loop->body, note_mention, f);
    ir_visit_stmts(loop->body, note_atomic, f);

    EACH(access, prange->accesses) {
        const Root *root = access->at.root;
        bool is_needed = access->kind == ACCESS_UPDATE && loop->loop.shares_updates;
        if ((!is_needed && access->kind != ACCESS_ATOMIC) || map_get_at(&done, root) ||
            !may_be_shared(f->s, prange, access))
            continue;
        map_set_at(&cx->arena, &done, root, f);
        const Expr *array = array_of(prange, access);
        Usage *use = array ? use_of(f, array) : NULL;
        if (use && use->private.is_atomic) ir_visit_exprs(loop->body, count_element, use);

        Assumptions more = *assumed;
        bool fits = use && use->fits && !use->atomics && use->private.is_atomic != is_needed &&
                    use->mentions == count_of(&mentions, array->var) && !map_get_at(&assigned, array->var) &&
                    found->count < MOST_PRIVATES && only_updates(prange, root, use) &&
                    assume_distinct(prange, root, &more);
        if (!fits && is_needed) return false;
        if (!fits) continue;
        *assumed = more;
        PUSH(&cx->arena, *found, use->private);
    }
    return found->count && !f->s->algebra.may_miss_aliases;
}

static bool same_privates(Privates a, Privates b) {
    bool is_same = a.count == b.count;
    EACH(private, a) is_same = is_same && private.array == b.items[private_index].array;
    return is_same;
}

typedef struct {
    Context *cx;
    Block loops;
} Search;

static bool find_atomic(Stmt *stmt, void *found) {
    *(bool *)found |= atomic_update_place(stmt, &(Combiner){0}) != NULL;
    return true;
}

static bool find_candidate(Stmt *stmt, void *data) {
    Search *search = data;
    if (stmt->kind != STMT_FOR || !(stmt->loop.parallel || stmt->loop.shares_updates)) return true;
    bool is_wanted = stmt->loop.shares_updates;
    ir_visit_stmts(stmt->body, find_atomic, &is_wanted);
    if (is_wanted && find_elements(search->cx, stmt->body).count <= MOST_ACCESSES)
        PUSH(&search->cx->arena, search->loops, stmt);
    return false;
}

void find_privates(Scheduler *s, Function *function) {
    Context *cx = s->cx;
    Search search = {cx};
    ir_visit_stmts(function->body, find_candidate, &search);
    if (!search.loops.count) return;

    EACH(loop, search.loops) loop->loop.parallel = true;
    Pranges trace = trace_kernel(s);
    bool has_revived = false;
    EACH(loop, search.loops) {
        Assumptions assumed = s->assumed;
        Privates all = {0};
        bool fits = true;
        EACH(prange, trace) {
            Privates own = {0};
            if (prange->stmt != loop) continue;
            fits = fits && !prange->outer && find_in_trace(&(Finder){s, cx}, prange, &own, &assumed) &&
                   (!all.count || same_privates(all, own));
            all = own;
        }
        loop->loop.parallel = !loop->loop.shares_updates || (fits && all.count);
        if (!loop->loop.parallel)
            note_loop(cx, s->program, loop->span, NOTE_SERIAL,
                      "update each shared array in one way, and under one name",
                      "It runs in order, since it updates shared elements of an array that cannot be copied.");
        if (!fits || !all.count) continue;
        loop->loop.privates = all;
        loop->loop.remark = NULL;
        has_revived |= loop->loop.shares_updates;
        s->assumed = assumed;
        mark_changed(s, function);
    }
    if (has_revived) {
        function->effects |= EFFECT_PARALLEL;
        find_reductions(cx, function);
    }
}
