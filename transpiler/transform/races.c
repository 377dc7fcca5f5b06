// Judges each pair of accesses in a prange that two iterations might make to one element.
//
//     a[i] = a[i - 1]                     They meet for any sizes, so the loop is refused.
//     a[i] = a[i + k]                     They meet for some k, so a test before the loop chooses to run it in order.
//     if x[i] < 0: a[i] = a[i - 1]        Only data decides, so the loop runs in order.
//     h[x[i]] += 1                        Both are updates of one kind, so they may be made in any order, but not at
//     once. out[order[i]] = x[i]                The subscript is data, so the prange's promise is taken on trust.
#include "transform/races.h"

enum { MOST_HARD_PAIRS = 2048 }; // in one loop: those that need the solver or trials

typedef VEC(Access *) Accesses;

typedef struct {
    Algebra *algebra;
    Context *cx;
    const Prange *prange;
    Verdict *verdict;
    Accesses accesses;  // of the root being judged
    const Fact *needed; // what holds at every effect of the loop, so that a read matters only where it does
    Map shared;         // the accesses in the verdict
    bool is_refused;
} Judge;

static const Fact *common_facts(const Fact *a, const Fact *b, const Fact *end) {
    int excess = 0;
    for (const Fact *fact = a; fact != end; fact = fact->earlier) excess++;
    for (const Fact *fact = b; fact != end; fact = fact->earlier) excess--;
    for (; excess > 0; excess--) a = a->earlier;
    for (; excess < 0; excess++) b = b->earlier;
    while (a != b) a = a->earlier, b = b->earlier;
    return a;
}

static bool comes_from_counter(const Judge *j, Variance variance) {
    return variance.sources & loop_bit(j->prange->depth);
}

// Every iteration works out the same subscripts, as it does for scratch memory.
static bool is_anonymous(const Judge *j, const Access *access) {
    return !comes_from_counter(j, subscript_variance(j->prange, access));
}

static bool store_one_value(const Judge *j, const Access *a, const Access *b) {
    if (a->kind != ACCESS_STORE || b->kind != ACCESS_STORE) return false;
    if (a->constant && b->constant) return ir_same(a->constant, b->constant);
    LoopSet inside = loops_from(j->prange->depth), own = loop_bit(j->prange->depth);
    return a == b && (!(a->value.varies & inside) ||
                      (!(a->value.varies & own) && !(subscript_variance(j->prange, a).varies & own)));
}

// `if not found[0] and ...: found[0] = True`, in a loop that does nothing else.
static bool only_looks_at_flag(const Judge *j, const Access *store, const Access *read) {
    if (!store->constant || !same_subscripts(store, read)) return false;
    EACH(access, j->prange->accesses)
        if (access->kind != ACCESS_READ && (access->at.root != store->at.root || !store_one_value(j, store, access)))
            return false;
    return true;
}

// In Floyd-Warshall every iteration reads row k, and one of them stores there if that is an improvement, which it is
// not.
static bool reads_pivot(const Judge *j, const Access *write, const Access *read) {
    Combiner how = write->update.how;
    bool only_improves = write->relaxes || (write->constant && guard_variance(j->prange, write).opaque) ||
                         (write->update.commutes && (how.extreme || how.op == OP_BIT_OR || how.op == OP_BIT_AND));
    bool is_fixed = true;
    for (int axis = 0; axis < read->at.root->rank; axis++) is_fixed &= form_is_constant(read->at.subscripts[axis]);
    return only_improves && !is_fixed && is_anonymous(j, read) && !is_anonymous(j, write);
}

static bool update_alike(const Access *a, const Access *b) {
    Combiner how = a->update.how;
    bool flips_bool =
        a->update.commutes && !how.extreme && how.op == OP_BIT_XOR && update_place(a->update)->type == T_BOOL;
    return a->update.commutes && b->update.commutes && !flips_bool && combiner_join(&how, b->update.how);
}

// Two iterations that shared the element would also race to store there, so the update is as much the iteration's own.
static bool has_store_there(const Judge *j, const Access *update) {
    EACH(access, j->accesses)
        if (access->kind == ACCESS_STORE && same_subscripts(access, update) && access->at.offset == update->at.offset)
            return true;
    return false;
}

static Expr *spelled(const Atom *atom, const void *prange) {
    return map_get_at(&((const Prange *)prange)->spellings, atom);
}

static void add_case(Judge *j, Expr **test, const Condition *condition) {
    Expr *holds = condition_expr(j->cx, condition, spelled, j->prange);
    if (!holds || ir_is_int(holds, 1) || !*test)
        *test = holds ? holds : ir_int(j->cx, T_BOOL, true);
    else if (!holds_expr(*test, holds))
        *test = ir_binary(j->cx, OP_OR, *test, holds);
}

static void share(Judge *j, const Access *update) {
    if (map_get_at(&j->shared, update)) return;
    map_set_at(&j->cx->arena, &j->shared, update, j);
    const CallPath *call = update->path == j->prange->path ? NULL : update->path;
    while (call && call->outer != j->prange->path) call = call->outer;
    PUSH(&j->cx->arena, j->verdict->shared, {update, call, subscript_variance(j->prange, update), j->prange->depth});
    for (const Prange *outer = j->prange->outer; outer; outer = outer->outer)
        if (update->at.root->is_local && update->at.root->depth >= outer->depth)
            j->verdict->in_order = "they share an element of a local array";
}

static void refuse(Judge *j, const Access *write, const Access *other) {
    Context *cx = j->cx;
    const Root *root = write->at.root;
    const char *help =
        root->is_local && is_anonymous(j, write)
            ? arena_format(&cx->arena, "declare '%s' inside the loop, so that each iteration has its own", root->name)
        : is_anonymous(j, write) ? "give each iteration an element of its own, or use a local variable or array"
        : other->kind == ACCESS_READ
            ? "read from one array and write to another; where the order matters, write range"
            : "give each iteration an element of its own; where the order matters, write range";
    const char *verb = other->kind == ACCESS_READ ? "reads" : "writes";
    report_with_help(
        cx, write->span, help,
        "the iterations of a prange would race: one writes an element of '%s' on line %d, and another %s it on line %d",
        root->name, span_line(write->span), verb, span_line(other->span));
    int first = cx->diagnostics.count - 1;
    for (const CallPath *call = write->path; call; call = call->outer)
        if (call->stmt)
            note_diagnostics(cx, first, call->stmt->span,
                             arena_format(&cx->arena, "in this call of '%s'", call->callee->name));
    if (other != write)
        note_diagnostics(cx, first, other->span, arena_format(&cx->arena, "another iteration %s it here", verb));
    j->is_refused = true;
}

static void judge_updates(Judge *j, const Pair *pair, bool is_opaque) {
    const Access *a = pair->accesses[0], *b = pair->accesses[1];
    if (has_store_there(j, a) && has_store_there(j, b)) return;
    if (!update_alike(a, b)) {
        if (is_opaque || try_meeting(pair) != MET_NEVER)
            j->verdict->in_order = "their updates of one element do not commute";
        return;
    }
    share(j, a);
    share(j, b);
    bool is_sure = is_opaque || (is_anonymous(j, a) && a == b) || try_meeting(pair) == MET_ALWAYS;
    add_case(j, &j->verdict->updates_meet, is_sure ? NULL : meeting_condition(pair));
}

// A subscript that is data is trusted, unless the code itself suggests that iterations share it.
static void judge_opaque(Judge *j, const Access *write, const Access *other) {
    if (write->kind == ACCESS_UPDATE && other->kind == ACCESS_READ && same_subscripts(write, other) &&
        !other->only_probes && !has_store_there(j, write))
        j->verdict->in_order = "one may read an element that another updates";
    if (write->kind == ACCESS_STORE && is_anonymous(j, write) && (other == write || other->kind == ACCESS_READ))
        j->verdict->in_order = "they store to the same elements";
}

// `write` is a store or an update.
static void judge_pair(Judge *j, const Access *write, const Access *other) {
    const Prange *prange = j->prange;
    Pair pair = {j->algebra, prange, {write, other}, j->needed};
    bool reads = other->kind == ACCESS_READ;
    if (other->kind == ACCESS_ATOMIC && write->kind != ACCESS_UPDATE) return;
    if (store_one_value(j, write, other) ||
        (reads && (reads_pivot(j, write, other) || only_looks_at_flag(j, write, other))))
        return;
    Variance variance = variance_join(subscript_variance(prange, write), subscript_variance(prange, other));
    bool is_vague = write->at.is_vague || other->at.is_vague;
    if (is_vague && ir_is_library(write->function)) return;
    if (!may_meet(&pair)) return;
    if (other->kind == ACCESS_ATOMIC) {
        if (write->update.commutes) share(j, write);
        if (write->update.commutes) add_case(j, &j->verdict->updates_meet, NULL);
    } else if (write->kind == ACCESS_UPDATE && other->kind == ACCESS_UPDATE) {
        judge_updates(j, &pair, variance.opaque || is_vague);
    } else if (write->at.root->is_local && write->kind == ACCESS_STORE && reads && is_anonymous(j, write) &&
               !write->constant && may_meet(&(Pair){j->algebra, prange, {write, write}})) {
        refuse(j, write, other);
    } else if (variance.opaque || is_vague) {
        judge_opaque(j, write, other);
    } else if (!other->only_probes || !same_subscripts(write, other)) {
        Evidence evidence = try_meeting(&pair);
        bool is_guarded = guard_variance(prange, write).opaque || guard_variance(prange, other).opaque;
        if (evidence == MET_ALWAYS)
            refuse(j, write, other);
        else if (variance.nonlinear)
            judge_opaque(j, write, other);
        else if (evidence != MET_NEVER)
            add_case(j, &j->verdict->stores_meet,
                     is_guarded && write == other && is_anonymous(j, write) ? NULL : meeting_condition(&pair));
    }
}

static void judge_root(Judge *j) {
    // A race between a write and a read says more than one between two writes, so those pairs come first.
    for (int with_reads = 1; with_reads >= 0; with_reads--)
        EACH(write, j->accesses) {
            if (write->kind != ACCESS_STORE && write->kind != ACCESS_UPDATE) continue;
            EACH(other, j->accesses) {
                bool is_repeat =
                    other_index < write_index && other->kind != ACCESS_READ && other->kind != ACCESS_ATOMIC;
                if (j->is_refused) return;
                if ((other->kind == ACCESS_READ) == with_reads && !is_repeat) judge_pair(j, write, other);
            }
        }
}

static void judge_prange(Algebra *algebra, const Prange *prange, Verdict *verdict) {
    Context *cx = algebra->cx;
    Judge j = {algebra, cx, prange, verdict};
    Map roots = {0};
    EACH(access, prange->accesses) {
        if (access->kind != ACCESS_READ)
            j.needed = j.needed ? common_facts(j.needed, access->facts, prange->facts) : access->facts;
        if (!access->at.root) continue;
        Accesses *list = map_get_at(&roots, access->at.root);
        if (!list) map_set_at(&cx->arena, &roots, access->at.root, list = NEW(&cx->arena, Accesses));
        PUSH(&cx->arena, *list, access);
    }
    algebra->questions_left = MOST_HARD_PAIRS;
    EACH(entry, roots.entries) {
        j.accesses = *(Accesses *)entry.value;
        j.is_refused = false;
        judge_root(&j);
    }
    if (verdict->stores_meet && ir_is_int(verdict->stores_meet, 1))
        verdict->in_order = "data decides whether one writes what another uses";
    verdict->is_outermost |= !prange->outer;
}

static bool needs_action(const Verdict *verdict) {
    return verdict->in_order || verdict->stores_meet || verdict->shared.count;
}

Verdicts judge_pranges(Algebra *algebra, Pranges pranges) {
    Context *cx = algebra->cx;
    Map by_loop = {0};
    EACH(prange, pranges) {
        Verdict *verdict = map_get_at(&by_loop, prange->stmt);
        if (!verdict) map_set_at(&cx->arena, &by_loop, prange->stmt, verdict = NEW(&cx->arena, Verdict));
        if (!verdict->prange) verdict->prange = prange;
        judge_prange(algebra, prange, verdict);
        for (const Prange *outer = prange->outer; outer && needs_action(verdict); outer = outer->outer)
            ((Verdict *)map_get_at(&by_loop, outer->stmt))->has_inner_verdict = true;
    }
    Verdicts verdicts = {0};
    EACH(entry, by_loop.entries)
        if (needs_action(entry.value)) PUSH(&cx->arena, verdicts, entry.value);
    return verdicts;
}
