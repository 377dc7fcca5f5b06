// One number in memory: loading, storing and rounding it, for any dtype.
#ifndef NDT_ELEMENT_H
#define NDT_ELEMENT_H

#include "runtime/abi/dtype.h"

// Room for one number of any dtype, from its low bytes up. At 16 bytes it would hold a complex128.
typedef struct {
    uint64_t low, high;
} ndt_scalar;

// The nearest value of a float type, ties to even.
double ndt_round_real(ndt_dtype dtype, double value);

bool ndt_dtype_holds(ndt_dtype integers, __int128 value);

// One element at `place`. The `real` pair takes float types, and the `integer` pair the rest, wrapping.
double ndt_load_real(ndt_dtype dtype, const void *place);
void ndt_store_real(ndt_dtype dtype, void *place, double value);
__int128 ndt_load_integer(ndt_dtype dtype, const void *place);
void ndt_store_integer(ndt_dtype dtype, void *place, __int128 value);

#endif
