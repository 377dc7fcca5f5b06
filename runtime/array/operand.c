// Operands, each of which is an array or a number, and the conversion of a number to a dtype.
#include "runtime/array/array.h"

#include <math.h>
#include <string.h>

ndt_operand ndt_of(const ndt_array *array) {
    return (ndt_operand){NDT_OPERAND_ARRAY, array};
}

ndt_operand ndt_bool(bool value) {
    return (ndt_operand){NDT_OPERAND_BOOL, .integer = value};
}

ndt_operand ndt_int(int64_t value) {
    return (ndt_operand){NDT_OPERAND_INT, .integer = value};
}

ndt_operand ndt_uint(uint64_t value) {
    return (ndt_operand){NDT_OPERAND_UINT, .integer = (int64_t)value};
}

ndt_operand ndt_real(double value) {
    return (ndt_operand){NDT_OPERAND_REAL, .real = value};
}

ndt_operand ndt_complex(double real, double imag) {
    ndt_operand number = {NDT_OPERAND_COMPLEX, .real = real};
    memcpy(&number.integer, &imag, sizeof imag);
    return number;
}

// ndt_operand is public, and has no field for a number's dtype. But a number has no use for `array`, so a typed one
// points that into this table, at the index of its dtype.
static const char DTYPE_MARKS[NDT_DTYPE_COUNT];

ndt_operand ndt_typed(ndt_operand number, ndt_dtype dtype) {
    number.array = (const void *)&DTYPE_MARKS[dtype];
    return number;
}

ndt_dtype ndt_operand_dtype(ndt_operand operand) {
    if (operand.kind == NDT_OPERAND_ARRAY) return operand.array->view.dtype;
    uintptr_t mark = (uintptr_t)operand.array - (uintptr_t)DTYPE_MARKS;
    return mark < NDT_DTYPE_COUNT ? (ndt_dtype)mark : NDT_STRUCT;
}

ndt_status ndt_operand_check(ndt_operand operand) {
    if ((unsigned)operand.kind > NDT_OPERAND_COMPLEX) return NDT_REFUSE("there is no kind of operand %d", operand.kind);
    return operand.kind == NDT_OPERAND_ARRAY ? ndt_array_begin(operand.array, NULL) : NDT_OK;
}

__int128 ndt_operand_integer(ndt_operand number) {
    if (number.kind >= NDT_OPERAND_REAL) return (__int128)number.real;
    return number.kind == NDT_OPERAND_UINT ? (__int128)(uint64_t)number.integer : number.integer;
}

double ndt_operand_real(ndt_operand number) {
    return number.kind >= NDT_OPERAND_REAL ? number.real : (double)ndt_operand_integer(number);
}

double ndt_operand_imag(ndt_operand number) {
    double imag = 0;
    if (number.kind == NDT_OPERAND_COMPLEX) memcpy(&imag, &number.integer, sizeof imag);
    return imag;
}

bool ndt_operand_is_complex(ndt_operand operand) {
    if (operand.kind != NDT_OPERAND_ARRAY) return operand.kind == NDT_OPERAND_COMPLEX;
    return operand.array && ndt_is_complex(operand.array->view.dtype);
}

ndt_status ndt_check_conversion(ndt_dtype from, ndt_dtype to) {
    if (!ndt_is_complex(from) || ndt_is_complex(to) || to == NDT_BOOL) return NDT_OK;
    return NDT_REFUSE_AS(NDT_BAD_TYPE,
                         "converting a complex number to %s would drop its imaginary part; take its real part, or abs",
                         ndt_dtypes[to].name);
}

ndt_status ndt_operand_store(ndt_operand number, ndt_dtype dtype, void *place) {
    const ndt_dtype_info *info = &ndt_dtypes[dtype];
    double real = ndt_operand_real(number);
    if (number.kind == NDT_OPERAND_COMPLEX) NDT_TRY(ndt_check_conversion(NDT_C128, dtype));
    if (ndt_is_inexact(dtype)) {
        ndt_dtype part = ndt_part_dtype(dtype);
        ndt_store_real(part, place, real);
        if (part != dtype) ndt_store_real(part, (char *)place + ndt_dtypes[part].size, ndt_operand_imag(number));
        return NDT_OK;
    }
    __int128 value = (__int128)1 << 100; // stands for NaN or a huge float, which C cannot convert and no dtype holds
    if (dtype == NDT_BOOL)
        value = real != 0 || ndt_operand_imag(number) != 0;
    else if (fabs(real) < 0x1p100)
        value = ndt_operand_integer(number);
    if (ndt_dtype_holds(dtype, value)) {
        ndt_store_integer(dtype, place, value);
        return NDT_OK;
    }
    if (number.kind == NDT_OPERAND_REAL)
        return NDT_REFUSE_AS(isnan(real) ? NDT_BAD_VALUE : NDT_BAD_RANGE, "%g is out of range for %s", real,
                             info->name);
    unsigned long long size = (unsigned long long)(value < 0 ? -value : value);
    return NDT_REFUSE_AS(NDT_BAD_RANGE, "%s%llu is out of range for %s", value < 0 ? "-" : "", size, info->name);
}
