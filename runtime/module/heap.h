// The heaps that libndt lends to modules, for the arrays that their kernels make. runtime/base/heap.h has the
// algorithm.
#ifndef NDT_MODULE_HEAP_H
#define NDT_MODULE_HEAP_H

#include "runtime/array/array.h"

extern const ndt_heap_services ndt_lent_heap;

// Whether this thread is in the midst of changing a heap, so that it must not be interrupted.
bool ndt_is_changing_heap(void);
// Replaces the record of the heap that this thread's call has open, and returns the previous one.
void *ndt_swap_open_heap(void *heap);
// Releases such a heap, whose call has been abandoned. It accepts NULL.
void ndt_abandon_heap(void *heap);

// Makes an array of a result that has an owner, which the caller must still release.
ndt_status ndt_array_of_owner(const ndt_owner *owner, const ndt_view *view, ndt_array **array);

#endif
