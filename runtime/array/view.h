// The size of a view, and whether it is packed: row-major with no gaps, which NumPy calls C-contiguous.
#ifndef NDT_VIEW_H
#define NDT_VIEW_H

#include "runtime/abi/dtype.h"

// Gives `view` row-major strides for its shape and returns its size in bytes, or -1 if that overflows. A struct
// counts as one byte.
int64_t ndt_view_pack(ndt_view *view);
bool ndt_view_is_packed(const ndt_view *view);
int64_t ndt_view_count(const ndt_view *view);
// The size of all its elements together. The dtype must not be NDT_STRUCT.
size_t ndt_view_bytes(const ndt_view *view);

#endif
