// This file converts dtypes and single elements to and from Python's forms.
#include "binding.h"

PyObject *dtype_objects[NDT_DTYPE_COUNT];

PyObject *dtype_object(ndt_dtype dtype) {
    if (dtype_objects[dtype]) return Py_NewRef(dtype_objects[dtype]);
    // NumPy would read the short names "i8" and "u8" as eight bytes.
    const ndt_dtype_info *info = &ndt_dtypes[dtype];
    return PyUnicode_FromString(info->size == 1 ? info->numpy_name : info->name);
}

ndt_dtype dtype_named(const char *name) {
    if (!strncmp(name, "torch.", strlen("torch."))) name += strlen("torch.");
    for (ndt_dtype dtype = NDT_BOOL; dtype <= NDT_C128; dtype++) {
        const ndt_dtype_info *info = &ndt_dtypes[dtype];
        if (!strcmp(name, info->name) || !strcmp(name, info->numpy_name) || !strcmp(name, info->typecode)) return dtype;
    }
    if (!strcmp(name, "double")) return NDT_F64;
    if (!strcmp(name, "l")) return NDT_I64;
    if (!strcmp(name, "L")) return NDT_U64;
    return NDT_STRUCT;
}

// Returns NumPy's kind for a letter of a format of the buffer protocol, or 0 if the letter is not a number's.
static char kind_of_code(char code) {
    if (strchr("efd", code)) return 'f';
    if (strchr("bhilqn", code)) return 'i';
    if (strchr("BHILQN", code)) return 'u';
    return code == '?' ? 'b' : 0;
}

ndt_dtype dtype_of_format(const char *format, Py_ssize_t size) {
    if (!format) format = "B";
    format += *format == '@' || *format == '=' || *format == '<';
    if (!strcmp(format, "Zf") && size == ndt_dtypes[NDT_C64].size) return NDT_C64;
    if (!strcmp(format, "Zd") && size == ndt_dtypes[NDT_C128].size) return NDT_C128;
    if (!*format || format[1]) return NDT_STRUCT;
    char kind = kind_of_code(*format);
    for (ndt_dtype dtype = NDT_BOOL; dtype <= NDT_F64; dtype++)
        if (ndt_dtypes[dtype].kind == kind && ndt_dtypes[dtype].size == size) return dtype;
    return NDT_STRUCT;
}

ndt_dtype dtype_of_code(char code) {
    static const char *const CODES_OF_SIZE[] = {[1] = "?bB", [2] = "hHe", [4] = "iIf", [8] = "lLqQd"};
    for (int size = 1; size <= 8; size *= 2)
        if (strchr(CODES_OF_SIZE[size], code)) return dtype_of_format((char[]){code, 0}, size);
    return NDT_STRUCT;
}

ndt_operand load_number(ndt_dtype dtype, const void *place) {
    switch (ndt_dtypes[dtype].kind) {
    case 'f': return ndt_real(ndt_load_real(dtype, place));
    case 'c': {
        ndt_dtype part = ndt_part_dtype(dtype);
        return ndt_complex(ndt_load_real(part, place),
                           ndt_load_real(part, (const char *)place + ndt_dtypes[part].size));
    }
    case 'b': return ndt_bool(ndt_load_integer(dtype, place) != 0);
    default: {
        __int128 value = ndt_load_integer(dtype, place);
        return value > INT64_MAX ? ndt_uint((uint64_t)value) : ndt_int((int64_t)value);
    }
    }
}

PyObject *number_object(ndt_operand number) {
    switch (number.kind) {
    case NDT_OPERAND_REAL: return PyFloat_FromDouble(number.real);
    case NDT_OPERAND_COMPLEX: return PyComplex_FromDoubles(number.real, ndt_operand_imag(number));
    case NDT_OPERAND_BOOL: return PyBool_FromLong(number.integer != 0);
    case NDT_OPERAND_UINT: return PyLong_FromUnsignedLongLong((uint64_t)number.integer);
    default: return PyLong_FromLongLong(number.integer);
    }
}
