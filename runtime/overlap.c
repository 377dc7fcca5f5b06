// Whether views share an element. Their spans often meet where they do not, as with the halves of each row, so the
// question is put exactly: is some sum of strides, each taken a bounded number of times, the distance between them?
#include "array.h"

#include <stdlib.h>

enum { MOST_TRIES = 100000, FEW_MULTIPLES = 16 };

typedef struct {
    int64_t step, most; // it adds up to `most` steps
} Term;

typedef struct {
    Term terms[2 * NDT_MAX_RANK]; // largest step first
    int count, tries;
} Sum;

static void add_term(Sum *sum, Term term) {
    int at = sum->count++;
    for (; at && sum->terms[at - 1].step < term.step; at--) sum->terms[at] = sum->terms[at - 1];
    sum->terms[at] = term;
}

static void add_axes(Sum *sum, const ndt_view *view) {
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] > 1)
            add_term(sum, (Term){llabs(view->strides[axis]) * ndt_dtypes[view->dtype].size, view->shape[axis] - 1});
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b ? common_divisor(b, a % b) : a;
}

// Whether the terms from `first` on can add up to something from `low` to `high`.
static bool can_reach(Sum *sum, int first, int64_t low, int64_t high) {
    if (high < 0) return false;
    if (low <= 0) return true;
    if (first == sum->count || !sum->terms[first].step) return false;
    Term term = sum->terms[first];
    for (first++; first < sum->count && sum->terms[first].step == term.step; first++)
        term.most += sum->terms[first].most;
    int64_t rest = 0, unit = term.step;
    for (int i = first; i < sum->count; i++) {
        rest += sum->terms[i].step * sum->terms[i].most;
        unit = common_divisor(unit, sum->terms[i].step);
    }
    if (high / unit * unit < low) return false;
    for (int64_t times = high / term.step < term.most ? high / term.step : term.most;
         times >= 0 && times * term.step + rest >= low; times--)
        if (++sum->tries > MOST_TRIES || can_reach(sum, first, low - times * term.step, high - times * term.step))
            return true;
    return false;
}

// The larger terms add up only to multiples of their common divisor. If the smaller ones cannot bridge the gap from any
// of those, long axes need no search.
static bool has_solution(Sum *sum, int64_t low, int64_t high) {
    int64_t unit = 0, rest = 0;
    for (int i = 0; i < sum->count; i++) rest += sum->terms[i].step * sum->terms[i].most;
    for (int i = 0; i < sum->count && sum->terms[i].step; i++) {
        unit = common_divisor(unit, sum->terms[i].step);
        rest -= sum->terms[i].step * sum->terms[i].most;
        bool may = rest / unit > FEW_MULTIPLES;
        for (int64_t taken = high / unit * unit; !may && taken >= 0 && taken + rest >= low; taken -= unit)
            may = can_reach(sum, i + 1, low - taken, high - taken);
        if (!may) return false;
    }
    sum->tries = 0;
    return can_reach(sum, 0, low, high);
}

ndt_span ndt_view_span(const ndt_view *view) {
    int64_t size = ndt_dtypes[view->dtype].size, below = 0, above = 1;
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t reach = view->strides[axis] * (view->shape[axis] - 1);
        *(reach < 0 ? &below : &above) += reach;
    }
    return (ndt_span){below * size, above * size};
}

bool ndt_views_overlap(const ndt_view *a, const ndt_view *b) {
    ndt_span of_a = ndt_view_span(a), of_b = ndt_view_span(b);
    intptr_t a_start = (intptr_t)a->data + of_a.low, b_end = (intptr_t)b->data + of_b.high;
    if (a_start >= b_end || (intptr_t)b->data + of_b.low >= (intptr_t)a->data + of_a.high) return false;
    // From a's first byte forward and from b's last backward, the two must come to the same byte.
    Sum sum = {.count = 0};
    add_axes(&sum, a);
    add_axes(&sum, b);
    int64_t distance = b_end - 1 - a_start;
    return has_solution(&sum, distance - (ndt_dtypes[a->dtype].size - 1) - (ndt_dtypes[b->dtype].size - 1), distance);
}

bool ndt_view_overlaps_itself(const ndt_view *view) {
    Sum axes;
    axes.count = 0;
    add_axes(&axes, view);
    int64_t inner = 0; // how far the axes with smaller steps reach
    for (int i = axes.count - 1; i >= 0; inner += axes.terms[i].step * axes.terms[i].most, i--) {
        Term term = axes.terms[i];
        if (term.step > inner) continue;
        // Two elements that differ on this axis and on no larger one, where the smaller may differ either way.
        Sum sum = {{{term.step, term.most - 1}}, 1};
        for (int j = i + 1; j < axes.count; j++) add_term(&sum, (Term){axes.terms[j].step, 2 * axes.terms[j].most});
        if (has_solution(&sum, inner - term.step, inner - term.step)) return true;
    }
    return false;
}
