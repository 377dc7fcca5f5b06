// Loads, stores and rounds one number of any dtype, on the host.
#ifndef NDT_ELEMENT_H
#define NDT_ELEMENT_H

#include "runtime/abi/dtype.h"

// Room for one number of any dtype, from its low bytes up.
typedef struct {
    uint64_t low, high;
} ndt_scalar;

// Rounds to the nearest value of a float dtype, with ties to even. A value that is too large becomes an infinity.
double ndt_round_real(ndt_dtype dtype, double value);

// Whether the value is within the range of an integer dtype or bool.
bool ndt_dtype_holds(ndt_dtype integers, __int128 value);

// These read or write the element at `place`. The `real` pair takes float dtypes, and the `integer` pair takes the
// rest. An integer that does not fit wraps.
double ndt_load_real(ndt_dtype dtype, const void *place);
void ndt_store_real(ndt_dtype dtype, void *place, double value);
__int128 ndt_load_integer(ndt_dtype dtype, const void *place);
void ndt_store_integer(ndt_dtype dtype, void *place, __int128 value);

#endif
