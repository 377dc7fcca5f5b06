// Whether views share an element. Their spans often meet where they do not, as with the halves of each row, so the
// question is put exactly: is some sum of strides, each taken a bounded number of times, the distance between them?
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
    // From a's first byte forward and from b's last backward, the two must come to the same byte.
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
        // Two elements that differ on this axis and on no larger one, where the smaller may differ either way.
        ndt_sum sum = {{{step, axes.terms[i].most - 1}}, 1};
        for (int j = i + 1; j < axes.count; j++) ndt_add_term(&sum, axes.terms[j].step, 2 * axes.terms[j].most);
        if (ndt_has_solution(&sum, inner - step, inner - step)) return true;
    }
    return false;
}
