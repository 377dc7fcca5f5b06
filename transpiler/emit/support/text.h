// Support code: numbers as Python prints them. A device has no snprintf, so the digits are worked out here.

//: NDT_COLD cpu
#define NDT_COLD static __attribute__((noinline, cold))

//: NDT_COLD cuda
#define NDT_COLD static __noinline__ __host__ __device__

//: ndt_text
typedef struct {
    char text[104];
} ndt_text;

//: ndt_flush
NDT_INLINE void ndt_flush(void) {
#ifndef __CUDA_ARCH__
    fflush(stdout);
#endif
}

//: ndt_printf
#ifdef __CUDA_ARCH__
#define ndt_printf printf
#else
#include <stdarg.h>
static __attribute__((format(printf, 1, 2), unused)) void ndt_printf(const char *format, ...) {
    va_list values;
    va_start(values, format);
    ndt_in_c_locale(vprintf(format, values));
    va_end(values);
}
#endif

//: ndt_printable
// Python shows no sign on a NaN.
NDT_INLINE double ndt_printable(double x) {
    return x == x ? x : ndt_from_bits_f64(0x7ff8000000000000);
}

//: ndt_digits
// Spells an integer in hexadecimal, octal or binary: `form` is one of x, X, o and b. Zeros fill it to `width`.
NDT_COLD ndt_text ndt_digits(int64_t value, bool is_signed, int form, bool prefixed, int width) {
    ndt_text out = {{0}};
    bool negative = is_signed && value < 0;
    uint64_t size = negative ? -(uint64_t)value : (uint64_t)value;
    int bits = form == 'b' ? 1 : form == 'o' ? 3 : 4, count = 1, length = 0;
    while (count * bits < 64 && size >> count * bits) count++;
    if (negative) out.text[length++] = '-';
    if (prefixed) out.text[length++] = '0';
    if (prefixed) out.text[length++] = (char)form;
    while (length + count < width) out.text[length++] = '0';
    while (count--) {
        int digit = size >> count * bits & ((1 << bits) - 1);
        out.text[length++] = (char)(digit < 10 ? '0' + digit : (form == 'X' ? 'A' : 'a') + digit - 10);
    }
    return out;
}

//: ndt_big
// This unsigned integer has room for any double, scaled to a whole number.
typedef struct {
    uint32_t limbs[36];
} ndt_big;

//: ndt_big_mix
// Computes a * factor + b * sign, and returns the sign of the result. It replaces `a` only if `keep` is set.
NDT_COLD int ndt_big_mix(ndt_big *a, int factor, const ndt_big *b, int sign, bool keep) {
    int64_t carry = 0;
    uint32_t any = 0;
    for (int i = 0; i < 36; i++, carry >>= 32) {
        carry += (int64_t)a->limbs[i] * factor + (int64_t)b->limbs[i] * sign;
        any |= (uint32_t)carry;
        if (keep) a->limbs[i] = (uint32_t)carry;
    }
    return carry < 0 ? -1 : any != 0;
}

//: ndt_big_set
// Sets `big` to value << shift. It fills in its caller's struct and does not return one, since nvcc 13.0 has given one
// place on the stack to two large structs that a function returned by value after indexing them at run time.
NDT_COLD void ndt_big_set(ndt_big *big, uint64_t value, int shift) {
    for (int i = 0; i < 36; i++) big->limbs[i] = 0;
    for (; value; value >>= 1, shift++) big->limbs[shift / 32] |= (uint32_t)(value & 1) << shift % 32;
}

//: ndt_shortest
// Finds the fewest digits that read back as the positive x, which is 0.DIGITS times ten to the result. The value is
// rest / unit, and any decimal within `below` or `above` of it rounds to it.
NDT_COLD int ndt_shortest(double x, int dtype, char *digits) {
    int precision = dtype == NDT_F64 ? 53 : dtype == NDT_F32 ? 24 : dtype == NDT_F16 ? 11 : 8;
    int lowest = (dtype == NDT_F64 ? -1021 : dtype == NDT_F16 ? -13 : -125) - precision;
    int exponent = ilogb(x) + 1 - precision < lowest ? lowest : ilogb(x) + 1 - precision, point = 0;
    uint64_t whole = (uint64_t)ldexp(x, -exponent);
    int up = exponent > 0 ? exponent : 0, reach = whole % 2 == 0; // a tie rounds to an even value
    ndt_big rest, unit, above, below, top;
    ndt_big_set(&rest, whole, up + 2);
    ndt_big_set(&unit, 1, up - exponent + 2);
    ndt_big_set(&above, 2, up);
    ndt_big_set(&below, whole == (uint64_t)1 << (precision - 1) && exponent > lowest ? 1 : 2, up);
    for (; ndt_big_mix(&rest, 1, &unit, -1, false) >= 0; point++) ndt_big_mix(&unit, 10, &unit, 0, true);
    int count = 0, digit = 0;
    for (bool low = false, high = false; !low && !high;) {
        ndt_big_mix(&rest, 10, &rest, 0, true);
        ndt_big_mix(&above, 10, &above, 0, true);
        ndt_big_mix(&below, 10, &below, 0, true);
        for (digit = 0; ndt_big_mix(&rest, 1, &unit, -1, false) >= 0; digit++) ndt_big_mix(&rest, 1, &unit, -1, true);
        if (!digit && !count) {
            point--;
            continue;
        }
        top = rest;
        ndt_big_mix(&top, 1, &above, 1, true);
        low = ndt_big_mix(&below, 1, &rest, -1, false) + reach > 0;
        high = ndt_big_mix(&top, 1, &unit, -1, false) + reach > 0;
        if (high && (!low || ndt_big_mix(&rest, 2, &unit, -1, false) + digit % 2 > 0)) digit++;
        digits[count++] = (char)('0' + digit);
    }
    if (digit == 10) digits[0] = '1'; // only a first digit can carry
    return point + (digit == 10);
}

//: ndt_repr
NDT_COLD ndt_text ndt_repr(double x, int dtype) {
    ndt_text out = {{0}};
    char digits[24] = {0}, *at = out.text;
    if (x == x && copysign(1.0, x) < 0) *at++ = '-';
    if (x == 0 || !isfinite(x)) {
        for (const char *word = x == 0 ? "0.0" : x == x ? "inf" : "nan"; *word;) *at++ = *word++;
        return out;
    }
    int point = ndt_shortest(fabs(x), dtype, digits), exponent = 0, count = 0;
    while (digits[count]) count++;
    if (point > 16 || point < -3) exponent = point - 1, point = 1;
    for (int i = point > 0 ? 0 : point - 1; i < count || (!exponent && i <= point); i++) {
        if (i == point) *at++ = '.';
        *at++ = i >= 0 && i < count ? digits[i] : '0';
    }
    if (!exponent) return out;
    int size = exponent < 0 ? -exponent : exponent;
    *at++ = 'e';
    *at++ = exponent < 0 ? '-' : '+';
    for (int place = size < 100 ? 10 : 100; place; place /= 10) *at++ = (char)('0' + size / place % 10);
    return out;
}

//: ndt_complex_repr
// Python leaves out a real part of +0, and the ".0" of a whole part.
NDT_COLD ndt_text ndt_complex_repr(double real, double imag, int dtype) {
    ndt_text out = {{0}};
    bool has_real = real != 0 || copysign(1.0, real) < 0;
    char *at = out.text;
    if (has_real) *at++ = '(';
    for (int part = !has_real; part < 2; part++) {
        ndt_text digits = ndt_repr(part ? imag : real, dtype);
        if (part && has_real && digits.text[0] != '-') *at++ = '+';
        for (const char *from = digits.text; *from && (from[0] != '.' || from[1] != '0' || from[2]);) *at++ = *from++;
    }
    *at++ = 'j';
    if (has_real) *at++ = ')';
    return out;
}
