// Implements independence.h, by asking the dependence tests about each pair of accesses that has a write in it.
#include "analysis/independence.h"

#include "analysis/dependence.h"
#include "analysis/ends.h"

enum { MOST_PAIRS = 1 << 14, MOST_QUESTIONS = 256 };

// Whether the test of the arguments can tell where the access's memory is.
static bool is_accounted_for(const Access *access) {
    const Root *root = access->at.root;
    return !access->at.is_vague && (root->is_local || root->params) && !(root->params >> MOST_ASSUMED_PARAMS);
}

static void assume_apart(Assumptions *assumed, const Root *written, const Root *other, bool is_distinct) {
    for (int param = 0; param < MOST_ASSUMED_PARAMS; param++) {
        if (!(written->params >> param & 1)) continue;
        uint64_t own = (uint64_t)1 << param;
        assumed->apart[param] |= (uint64_t)other->params | own;
        if (is_distinct) assumed->distinct[param] |= (uint64_t)other->params & ~own;
    }
}

// Adds the test that the pair's arithmetic may wrap, and says whether the arguments can tell.
static bool assume_no_overflow(Pair *pair, Expr **unless) {
    const Prange *entry = pair->prange->entry;
    Risks risks = pair_risks(pair);
    EACH(risk, risks)
        if (risk->needs_lookups || !is_testable(entry, risk)) return false;
    if (risks.count) *unless = either_test(entry->cx, *unless, overflow_test(entry, risks));
    return true;
}

// Proves that the two never meet. An index that may count from the end is followed there if that is enough, and is
// otherwise assumed not to.
static bool stay_apart(Algebra *algebra, const Prange *loop, const Access *a, const Access *b, Assumptions *assumed) {
    Context *cx = algebra->cx;
    Pair pair = {algebra, loop, {a, b}};
    if (!share_bytes(&pair)) return true;
    pair.ignored = doubtful_facts(&pair);
    if (may_meet(&pair)) return false;

    Expr *unless = NULL;
    Presumptions presumptions = access_presumptions(algebra, a, b);
    Pair from_ends = pair;
    from_ends.follows_ends = true;
    if (presumptions.count && separating_axis(&from_ends) < 0) {
        unless = test_presumptions(algebra, presumptions);
        if (unless && ir_is_int(unless, 1)) {
            if (may_meet(&from_ends)) return false;
            pair = from_ends;
            unless = NULL;
        }
    }
    if (!assume_no_overflow(&pair, &unless) || (unless && ir_is_int(unless, 1))) return false;
    assumed->unless = either_test(cx, assumed->unless, unless);
    return true;
}

// Whether the two would stay apart if their arrays were the very same view. They do if each iteration keeps to one
// element of both, which is how a loop that works in place is written.
static bool may_share_view(Algebra *algebra, const Prange *loop, const Access *write, const Access *other) {
    int rank = write->at.root->rank;
    if (rank != other->at.root->rank) return false;
    Pair pair = {algebra, loop, {write, other}, .follows_ends = true};
    int axis = separating_axis(&pair);
    if (axis >= 0) return !write->positions[axis].risks && !other->positions[axis].risks;
    pair.follows_ends = false;
    axis = separating_axis(&pair);
    return axis >= 0 && same_form(write->at.subscripts[axis], other->at.subscripts[axis]) &&
           same_form(write->at.subscripts[axis], write->positions[axis]);
}

bool prove_independent(Algebra *algebra, const Prange *loop, Assumptions *assumed, Dependence *found) {
    int pairs = 0;
    algebra->questions_left = MOST_QUESTIONS;
    EACH(write, loop->accesses) {
        if (write->kind == ACCESS_READ || !write->at.root) continue;
        EACH(other, loop->accesses) {
            if (!other->at.root) continue;
            bool is_one_root = write->at.root == other->at.root;
            *found = (Dependence){write, other,
                                  algebra->may_miss_aliases || !is_accounted_for(write) || !is_accounted_for(other)};
            if (++pairs > MOST_PAIRS) *found = (Dependence){.is_unknown = true};
            if (found->is_unknown || write->kind == ACCESS_ATOMIC || write->at.root->is_local) return false;
            if (is_one_root && !stay_apart(algebra, loop, write, other, assumed)) return false;
            assume_apart(assumed, write->at.root, other->at.root,
                         !is_one_root && !may_share_view(algebra, loop, write, other));
        }
    }
    return true;
}

bool assume_distinct(const Prange *loop, const Root *root, Assumptions *assumed) {
    EACH(other, loop->accesses) {
        if (!other->at.root) continue;
        if (!is_accounted_for(other)) return false;
        assume_apart(assumed, root, other->at.root, other->at.root != root);
    }
    return !root->is_local;
}

bool prove_sole_name(Algebra *algebra, const Prange *loop, const Expr *place, Assumptions *assumed) {
    algebra->questions_left = MOST_QUESTIONS;
    Map done = {0};
    EACH(own, loop->accesses) {
        const Root *root = own->at.root;
        if (!own->place || own->path != loop->path || !ir_same(own->place, place) || map_get_at(&done, root)) continue;
        map_set_at(&algebra->cx->arena, &done, root, own);
        if (algebra->may_miss_aliases || done.entries.count > 1 || !assume_distinct(loop, root, assumed)) return false;

        // With none of the loop's own facts, the element stands for any iteration, and so for the other's own as well.
        Access anytime = *own;
        anytime.facts = loop->facts;
        EACH(other, loop->accesses) {
            bool is_alike = other->place && other->path == loop->path && ir_same(other->place, place);
            if (other->at.root == root && !is_alike && !stay_apart(algebra, loop, &anytime, other, assumed))
                return false;
        }
    }
    return done.entries.count;
}
