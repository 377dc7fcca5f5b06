// Converts single numbers to and from any dtype. f16 and bf16 are done in software, so the C compiler need not know
// them.
#include "runtime/abi/element.h"

#include <math.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "elements are read by their low bytes");

double ndt_round_real(ndt_dtype dtype, double value) {
    if (dtype == NDT_F64 || !isfinite(value) || value == 0) return value;
    if (dtype == NDT_F32) return (float)value;
    int highest = dtype == NDT_F16 ? 15 : 127, exponent = ilogb(value);
    int unit = (exponent < 1 - highest ? 1 - highest : exponent) + 1 - ndt_dtypes[dtype].precision;
    double rounded = ldexp(nearbyint(ldexp(value, -unit)), unit);
    return fabs(rounded) >= ldexp(2, highest) ? copysign(INFINITY, value) : rounded;
}

bool ndt_dtype_holds(ndt_dtype integers, __int128 value) {
    __int128 limit = (__int128)1 << ndt_dtypes[integers].precision;
    return value < limit && value >= (ndt_dtypes[integers].kind == 'i' ? -limit : 0);
}

// Decodes an f16 without its sign. It has 5 bits of exponent, with a bias of 15, and 10 of fraction.
static double half_magnitude(uint32_t bits) {
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    if (exponent == 31) return fraction ? NAN : INFINITY;
    if (exponent == 0) return ldexp(fraction, -24);
    return ldexp(1024 + fraction, exponent - 25);
}

// Encodes an f16 without its sign. `size` has been rounded to f16 already, and `single` is the same number as an f32.
static uint32_t half_bits(double size, uint32_t single) {
    if (isnan(size)) return 0x7e00;
    if (isinf(size)) return 0x7c00;
    if (size < 0x1p-14) return (uint32_t)ldexp(size, 24);
    return ((single & 0x7fffffff) >> 13) - ((127 - 15) << 10);
}

double ndt_load_real(ndt_dtype dtype, const void *place) {
    union {
        uint32_t bits;
        float single;
        double real;
    } value = {0};
    memcpy(&value, place, (size_t)ndt_dtypes[dtype].size);
    if (dtype == NDT_F64) return value.real;
    if (dtype == NDT_BF16) value.bits <<= 16;
    if (dtype != NDT_F16) return value.single;
    double size = half_magnitude(value.bits);
    return value.bits >> 15 ? -size : size;
}

void ndt_store_real(ndt_dtype dtype, void *place, double value) {
    union {
        double real;
        float single;
        uint32_t bits;
    } out = {value};
    value = ndt_round_real(dtype, value);
    if (dtype != NDT_F64) out.single = (float)value;
    if (dtype == NDT_BF16) out.bits >>= 16;
    if (dtype == NDT_F16) out.bits = (out.bits >> 16 & 0x8000) | half_bits(fabs(value), out.bits);
    memcpy(place, &out, (size_t)ndt_dtypes[dtype].size);
}

__int128 ndt_load_integer(ndt_dtype dtype, const void *place) {
    const ndt_dtype_info *info = &ndt_dtypes[dtype];
    __int128 value = 0;
    memcpy(&value, place, (size_t)info->size);
    return info->kind == 'i' && value >> info->precision ? value - ((__int128)2 << info->precision) : value;
}

void ndt_store_integer(ndt_dtype dtype, void *place, __int128 value) {
    if (dtype == NDT_BOOL) value = value != 0;
    memcpy(place, &value, (size_t)ndt_dtypes[dtype].size);
}
