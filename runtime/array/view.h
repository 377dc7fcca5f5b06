// The size and packing of a view's elements.
#ifndef NDT_VIEW_H
#define NDT_VIEW_H

#include "runtime/abi/dtype.h"

// Gives `view` row-major strides for its shape and returns its size in bytes, or -1 if that overflows. A struct
// counts as one byte.
int64_t ndt_view_pack(ndt_view *view);
bool ndt_view_is_packed(const ndt_view *view);
int64_t ndt_view_count(const ndt_view *view);
// Of its elements, which are numbers.
size_t ndt_view_bytes(const ndt_view *view);

#endif
