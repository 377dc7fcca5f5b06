// This file converts dtypes and single elements to and from Python's forms.
#include "binding.h"

PyObject *dtype_objects[NDT_DTYPE_COUNT];

PyObject *dtype_object(ndt_dtype dtype) {
    return dtype_objects[dtype] ? Py_NewRef(dtype_objects[dtype])
                                : PyUnicode_FromString(ndt_dtypes[dtype].size == 1 ? ndt_dtypes[dtype].numpy_name
                                                                                   : ndt_dtypes[dtype].name);
}

ndt_dtype dtype_named(const char *name) {
    if (!strncmp(name, "torch.", strlen("torch."))) name += strlen("torch.");
    for (ndt_dtype dtype = NDT_BOOL; dtype <= NDT_F64; dtype++) {
        const ndt_dtype_info *info = &ndt_dtypes[dtype];
        if (!strcmp(name, info->name) || !strcmp(name, info->numpy_name) || !strcmp(name, info->typecode)) return dtype;
    }
    if (!strcmp(name, "double")) return NDT_F64;
    return !strcmp(name, "l") ? NDT_I64 : !strcmp(name, "L") ? NDT_U64 : NDT_STRUCT;
}

ndt_dtype dtype_of_format(const char *format, Py_ssize_t size) {
    if (!format) format = "B";
    format += *format == '@' || *format == '=' || *format == '<';
    if (!*format || format[1]) return NDT_STRUCT;
    int kind = strchr("efd", *format)      ? 'f'
               : strchr("bhilqn", *format) ? 'i'
               : strchr("BHILQN", *format) ? 'u'
               : *format == '?'            ? 'b'
                                           : 0;
    for (ndt_dtype dtype = NDT_BOOL; dtype <= NDT_F64; dtype++)
        if (ndt_dtypes[dtype].kind == kind && ndt_dtypes[dtype].size == size) return dtype;
    return NDT_STRUCT;
}

ndt_dtype dtype_of_code(char code) {
    const char *sized = code > 8 ? strchr("?bB\1hHe\2iIf\4lLqQd\10", code) : NULL;
    while (sized && *sized > 8) sized++;
    return sized ? dtype_of_format((char[]){code, 0}, *sized) : NDT_STRUCT;
}

ndt_operand load_number(ndt_dtype dtype, const void *place) {
    switch (ndt_dtypes[dtype].kind) {
    case 'f': return ndt_real(ndt_load_real(dtype, place));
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
    case NDT_OPERAND_BOOL: return PyBool_FromLong(number.integer != 0);
    case NDT_OPERAND_UINT: return PyLong_FromUnsignedLongLong((uint64_t)number.integer);
    default: return PyLong_FromLongLong(number.integer);
    }
}
