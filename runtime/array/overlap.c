// Tells whether two views alias, or whether one view has two elements at the same address.
//
// Comparing address ranges is not enough: a[:, :4] and a[:, 4:] interleave, yet share no element. So the question is
// put exactly, as in NumPy's shares_memory: is the distance between the views some sum of their strides, each taken a
// bounded number of times? base/reach.h solves that.
#include "runtime/array/array.h"
#include "runtime/base/reach.h"

#include <stdlib.h>

static void add_axes(ndt_sum *sum, const ndt_view *view) {
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] > 1)
            ndt_add_term(sum, llabs(view->strides[axis]) * ndt_dtypes[view->dtype].size, view->shape[axis] - 1);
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
    // Step forward from the first byte of `a`, and backward from the last of `b`. They alias if the two can meet.
    ndt_sum sum = {.count = 0};
    add_axes(&sum, a);
    add_axes(&sum, b);
    int64_t distance = b_end - 1 - a_start;
    return ndt_has_solution(&sum, distance - (ndt_dtypes[a->dtype].size - 1) - (ndt_dtypes[b->dtype].size - 1),
                            distance);
}

bool ndt_view_overlaps_itself(const ndt_view *view) {
    ndt_sum axes;
    axes.count = 0;
    add_axes(&axes, view);
    int64_t inner = 0; // how far the axes with smaller steps reach
    for (int i = axes.count - 1; i >= 0; inner += axes.terms[i].step * axes.terms[i].most, i--) {
        int64_t step = axes.terms[i].step;
        if (step > inner) continue;
        // Look for two elements at one address that differ on this axis and on none with a larger step. On the axes
        // with smaller steps they may differ in either direction.
        ndt_sum sum = {{{step, axes.terms[i].most - 1}}, 1};
        for (int j = i + 1; j < axes.count; j++) ndt_add_term(&sum, axes.terms[j].step, 2 * axes.terms[j].most);
        if (ndt_has_solution(&sum, inner - step, inner - step)) return true;
    }
    return false;
}
