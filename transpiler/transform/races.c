// Judges each pair of accesses in a prange that two iterations might make to one element. It changes no code: each
// loop on the left gets the verdict on the right, which shared.c then carries out.
//
//     a[i] = a[i - 1]                 They meet for any sizes, so the loop is refused.
//     a[i] = a[i + k]                 They meet for some k, so a test before the loop chooses to run it in order.
//     a[i] = a[parent[i]]             Only data decides, so the loop runs in order.
//     h[x[i]] += 1                    Both are updates of one kind, which may be made in any order but not at once.
//     out[order[i]] = x[i]            Data says where to store and nothing reads it, so the prange is taken on trust.
#include "transform/races.h"

enum {
    MOST_HARD_PAIRS = 2048,    // in one loop: those that need the solver or trials
    MOST_PAIRED = 32,          // the most accesses to one root that are always judged pair by pair
    LONGEST_REFINED_TEST = 32, // in comparisons. Past that, a case asks only whether an index is negative
};

static const char DATA_DECIDES[] = "nothing shows that one does not write what another uses";

// Overflows lists the values whose overflow one of a verdict's tests is to cover.
typedef struct {
    Expr **test;
    const Prange *tested;
    Risks risks;
} Overflows;

typedef struct {
    Algebra *algebra;
    Context *cx;
    const Prange *prange;
    Verdict *verdict;
    const Map *verdicts; // from each loop to its Verdict
    VEC(Pair) apart;     // the pairs that do not meet as long as indices are as ends.h presumes
    int test_size;       // how many comparisons the tests for negative indices have so far
    Accesses accesses;   // the accesses to the root being judged
    const Fact *needed;  // what holds at every effect of the loop, so that a read matters only where it does
    Map shared;          // the accesses in the verdict
    VEC(Overflows) overflows;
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

// Whether every iteration works out the same subscripts, as it does for scratch memory.
static bool is_anonymous(const Judge *j, const Access *access) {
    return !comes_from_counter(j, subscript_variance(j->prange, access));
}

// Whether both accesses store the same value in every iteration, which makes their race harmless.
static bool store_one_value(const Judge *j, const Access *a, const Access *b) {
    if (a->kind != ACCESS_STORE || b->kind != ACCESS_STORE) return false;
    if (a->constant && b->constant) return ir_same(a->constant, b->constant);
    LoopSet inside = loops_from(j->prange->depth), own = loop_bit(j->prange->depth);
    return a == b && (!(a->value.varies & inside) ||
                      (!(a->value.varies & own) && !(subscript_variance(j->prange, a).varies & own)));
}

// Whether the two are the read and the store of `if not found[0] and ...: found[0] = True`, in a loop that writes
// nothing else.
static bool only_looks_at_flag(const Judge *j, const Access *store, const Access *read) {
    if (!store->constant || !same_subscripts(store, read)) return false;
    EACH(access, j->prange->accesses)
        if (access->kind != ACCESS_READ && (access->at.root != store->at.root || !store_one_value(j, store, access)))
            return false;
    return true;
}

// Whether the read is of a pivot that the write only improves. In Floyd-Warshall every iteration reads row k, and one
// of them would store there if it found an improvement, which it never does.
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

static void add_overflow(Judge *j, Expr **test, const Prange *tested, const Risk *risk) {
    int at = 0;
    while (at < j->overflows.count && (j->overflows.items[at].test != test || j->overflows.items[at].tested != tested))
        at++;
    if (at == j->overflows.count) PUSH(&j->cx->arena, j->overflows, {test, tested});
    EACH(known, j->overflows.items[at].risks)
        if (known == risk) return;
    PUSH(&j->cx->arena, j->overflows.items[at].risks, risk);
}

static void add_case(Judge *j, const Prange *tested, Expr **test, const Condition *condition) {
    Expr *holds = condition_expr(j->cx, condition, spelled_in, tested);
    *test = either_test(j->cx, *test, holds ? holds : ir_int(j->cx, T_BOOL, true));
    Risks risks = {0};
    if (holds) find_risks_of_test(j->algebra, condition, &risks);
    EACH(risk, risks) add_overflow(j, test, tested, risk);
}

static void add_wrapping(Judge *j, Expr **test, Pair pair) {
    bool is_refined = j->test_size < LONGEST_REFINED_TEST;
    Wrapping wrapping = wrapping_condition(pair, is_refined);
    const Condition *wraps = wrapping.condition;
    if (wrapping.is_loose && tested_loop(&pair)->lookups.count) {
        pair.tested = with_lookups(tested_loop(&pair));
        wraps = wrapping_condition(pair, is_refined).condition;
    }
    j->test_size += wraps && !is_never(wraps) ? wraps->size : 0;
    add_case(j, tested_loop(&pair), test, wraps);
}

static void add_meeting(Judge *j, Expr **test, Pair pair, bool is_sure) {
    if (!is_sure && j->prange->lookups.count) pair.tested = with_lookups(j->prange);
    const Condition *meets = is_sure ? NULL : racing_condition(&pair);
    add_case(j, tested_loop(&pair), test, meets);
    if (!meets) return;
    add_wrapping(j, test, pair);
    Risks risks = pair_risks(&pair);
    EACH(risk, risks) add_overflow(j, test, j->prange, risk);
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

static const char *help_for_race(const Judge *j, const Access *write, const Access *other) {
    const Root *root = write->at.root;
    if (root->is_local && is_anonymous(j, write))
        return arena_format(&j->cx->arena, "declare '%s' inside the loop, so that each iteration has its own",
                            root->name);
    if (is_anonymous(j, write)) return "give each iteration an element of its own, or use a local variable or array";
    if (other->kind == ACCESS_READ)
        return "read from one array and write to another; where the order matters, write range";
    return "give each iteration an element of its own; where the order matters, write range";
}

static void refuse(Judge *j, const Access *write, const Access *other) {
    Context *cx = j->cx;
    const Root *root = write->at.root;
    const char *help = help_for_race(j, write, other);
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
    if (!update_alike(a, b)) {
        if (is_opaque || try_meeting(pair) != MET_NEVER)
            j->verdict->in_order = "their updates of one element do not commute";
        else
            add_meeting(j, &j->verdict->stores_meet, *pair, false);
        return;
    }
    if (!j->verdict->updates_meet) j->verdict->updates_meet = ir_zero(j->cx, T_BOOL);
    share(j, a);
    share(j, b);
    bool is_sure = is_opaque || (is_anonymous(j, a) && a == b) || try_meeting(pair) == MET_ALWAYS;
    add_meeting(j, &j->verdict->updates_meet, *pair, is_sure);
}

// An address that has been worked out from a pointer is trusted, unless the code suggests that iterations share it.
static void judge_vague(Judge *j, const Access *write, const Access *other) {
    if (write->kind == ACCESS_STORE && is_anonymous(j, write) && (other == write || other->kind == ACCESS_READ))
        j->verdict->in_order = "they store to the same elements";
}

static bool holds_at(const Fact *fact, const Access *access) {
    const Fact *known = access->facts;
    while (known && known != fact) known = known->earlier;
    return known == fact;
}

// Whether the access is a store whose subscripts are loaded from memory, or uses the element that the iteration has
// just stored in that way.
static bool is_scatter(const Judge *j, const Access *access) {
    if (!subscript_variance(j->prange, access).loaded || is_anonymous(j, access)) return false;
    EACH(store, j->accesses) {
        if (store->kind == ACCESS_STORE && same_subscripts(store, access) && store->at.offset <= access->at.offset &&
            store->at.offset + store->at.size >= access->at.offset + access->at.size && holds_at(store->facts, access))
            return true;
        if (store == access) break;
    }
    return false;
}

// Whether each iteration keeps to its own segment, such as a row of a sparse matrix. If so, the verdict gains one test
// of the offsets, which shows that no segments overlap.
static bool keeps_to_segment(Judge *j, const Pair *pair) {
    const Prange *prange = j->prange;
    Verdict *verdict = j->verdict;
    Segment segment = ir_is_int(LOOP_STEP(prange->stmt), 1) ? separating_segment(*pair) : (Segment){0};
    Expr *offsets = segment.start ? map_get_at(&prange->spellings, segment.start->root) : NULL;
    if (!offsets) return false;
    EACH(access, prange->accesses)
        if (access->at.root == segment.start->root && access->kind != ACCESS_READ) return false;

    int64_t first = form_constant(segment.start->subscript);
    if (verdict->offsets && (!ir_same(verdict->offsets, offsets) || verdict->first_offset != first)) return false;
    for (int next = 0; next < 2 && !verdict->offsets; next++)
        verdict->ends[next] = ir_var(j->cx, ir_new_var(j->cx, next ? "next_offset" : "offset", T_I64));
    verdict->offsets = offsets;
    verdict->first_offset = first;

    Pair within = *pair;
    within.segment = segment;
    verdict->offset_wraps = either_test(j->cx, verdict->offset_wraps, segment_wraps(&within, verdict->ends[0]));
    verdict->offset_wraps = either_test(j->cx, verdict->offset_wraps, segment_overflows(&within, verdict->ends));
    return true;
}

static void judge_stores(Judge *j, const Pair *pair) {
    const Access *write = pair->accesses[0], *other = pair->accesses[1];
    bool is_guarded = guard_variance(j->prange, write).opaque || guard_variance(j->prange, other).opaque;
    const CallPath *call = j->prange->path;
    if (try_meeting(pair) == MET_ALWAYS)
        refuse(j, write, other);
    else if (call && call->stmt && !(call->callee->effects & EFFECT_RECURSES) && lacks_spelling(pair))
        PUSH(&j->cx->arena, j->verdict->callers, call);
    else
        add_meeting(j, &j->verdict->stores_meet, *pair, is_guarded && write == other && is_anonymous(j, write));
}

// Judges one pair of accesses, of which `write` is a store or an update.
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
    if (is_scatter(j, write) && is_scatter(j, other) && !meet_whatever_the_data(&pair)) return;

    pair.ignored = doubtful_facts(&pair);
    if (!may_meet(&pair) || (!is_vague && (pair.unproved = deduced_condition(&pair)))) {
        if (!is_vague) PUSH(&j->cx->arena, j->apart, pair);
        return;
    }
    if (variance.opaque && keeps_to_segment(j, &pair)) return;

    if (other->kind == ACCESS_ATOMIC) {
        if (write->update.commutes) share(j, write);
        if (write->update.commutes) add_case(j, prange, &j->verdict->updates_meet, NULL);
    } else if (write->kind == ACCESS_UPDATE && other->kind == ACCESS_UPDATE) {
        judge_updates(j, &pair, variance.opaque || is_vague);
    } else if (write->at.root->is_local && write->kind == ACCESS_STORE && reads && is_anonymous(j, write) &&
               !write->constant && may_meet(&(Pair){j->algebra, prange, {write, write}})) {
        refuse(j, write, other);
    } else if (other->only_probes && same_subscripts(write, other)) {
        return;
    } else if (is_vague) {
        judge_vague(j, write, other);
    } else if (variance.loaded) {
        j->verdict->in_order = DATA_DECIDES;
    } else if (variance.opaque) {
        add_meeting(j, &j->verdict->stores_meet, pair, false);
    } else {
        judge_stores(j, &pair);
    }
}

// Whether every access is to one element that is the iteration's own, as when each tap of a filter adds to `y[i]`. One
// pair then stands for them all, which saves judging a number of pairs that is quadratic in the taps.
static bool judge_as_one(Judge *j) {
    const Access *first = j->accesses.items[0], *write = NULL;
    EACH(access, j->accesses) {
        if (access->kind == ACCESS_STORE || access->kind == ACCESS_UPDATE) write = access;
        if (access->at.is_vague || access->facts != first->facts || !same_subscripts(access, first)) return false;
        for (int axis = 0; axis < first->at.root->rank; axis++)
            if (!same_form(access->positions[axis], first->positions[axis])) return false;
    }
    Pair pair = {j->algebra, j->prange, {write, write}, j->needed};
    if (!write || j->verdict->shared.count || separating_axis(&pair) < 0) return false;
    pair.ignored = doubtful_facts(&pair);
    PUSH(&j->cx->arena, j->apart, pair);
    return true;
}

static void judge_root(Judge *j) {
    if (j->accesses.count > MOST_PAIRED && judge_as_one(j)) return;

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

// Adds the tests for negative indices and for overflow to a pair that is otherwise apart. A test goes before the
// function's outermost prange where it is as precise, so that a nest stays one index space. If moving an update out of
// the loop would defeat the test, the update is kept in place.
static void judge_ends(Judge *j, Pair pair) {
    const Access *a = pair.accesses[0], *b = pair.accesses[1];
    bool may_move = false;
    EACH(shared, j->verdict->shared) may_move |= shared.access->at.root == a->at.root && !update_alike(a, b);
    Risks risks = pair_risks(&pair);
    EACH(risk, risks) {
        const Prange *tested = j->prange;
        while (!may_move && tested->outer && tested->outer->path == tested->path && is_testable(tested->outer, risk))
            tested = tested->outer;
        Verdict *verdict = map_get_at(j->verdicts, tested->stmt);
        add_overflow(j, may_move ? &verdict->stores_meet : &verdict->ends_meet, tested, risk);
    }

    Wrapping own = wrapping_condition(pair, false);
    if (is_never(own.condition)) return;
    for (Pair wider = pair; !may_move && own.condition && tested_loop(&wider)->outer;) {
        wider.tested = tested_loop(&wider)->outer;
        if (wider.tested->path != j->prange->path || wrapping_condition(wider, false).unspelled > own.unspelled) break;
        pair = wider;
    }
    Verdict *verdict = map_get_at(j->verdicts, tested_loop(&pair)->stmt);
    add_wrapping(j, may_move ? &verdict->stores_meet : &verdict->ends_meet, pair);
}

static void judge_prange(Algebra *algebra, const Prange *prange, const Map *verdicts) {
    Context *cx = algebra->cx;
    Verdict *verdict = map_get_at(verdicts, prange->stmt);
    Judge j = {.algebra = algebra, .cx = cx, .prange = prange, .verdict = verdict, .verdicts = verdicts};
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

    algebra->questions_left = MOST_HARD_PAIRS;
    EACH(pair, j.apart)
        if (!verdict->in_order) judge_ends(&j, pair);

    EACH(each, j.overflows) *each.test = either_test(cx, *each.test, overflow_test(each.tested, each.risks));
    if ((verdict->stores_meet && ir_is_int(verdict->stores_meet, 1)) ||
        (verdict->ends_meet && ir_is_int(verdict->ends_meet, 1)))
        verdict->in_order = DATA_DECIDES;
    verdict->is_outermost |= !prange->outer;
}

static bool needs_action(const Verdict *verdict) {
    return verdict->in_order || verdict->stores_meet || verdict->ends_meet || verdict->callers.count ||
           verdict->offsets || verdict->shared.count;
}

Verdicts judge_pranges(Algebra *algebra, Pranges pranges) {
    Context *cx = algebra->cx;
    Map by_loop = {0};
    EACH(prange, pranges) {
        Verdict *verdict = map_get_at(&by_loop, prange->stmt);
        if (!verdict) map_set_at(&cx->arena, &by_loop, prange->stmt, verdict = NEW(&cx->arena, Verdict));
        if (!verdict->prange) verdict->prange = prange;
        if (!prange->stmt->loop.is_independent) judge_prange(algebra, prange, &by_loop);
    }
    EACH(prange, pranges) {
        const Verdict *verdict = map_get_at(&by_loop, prange->stmt);
        for (const Prange *outer = prange->outer; outer && needs_action(verdict); outer = outer->outer)
            ((Verdict *)map_get_at(&by_loop, outer->stmt))->has_inner_verdict = true;
    }

    Verdicts verdicts = {0};
    EACH(entry, by_loop.entries)
        if (needs_action(entry.value)) PUSH(&cx->arena, verdicts, entry.value);
    return verdicts;
}
