// Makes arrays with their elements set: full, zeros, ones, eye, arange and random ones. The kernels are in stdlib/ops.
#include "runtime/apply/apply.h"

#include <math.h>
#include <stdio.h>

ndt_status ndt_array_full(ndt_dims shape, ndt_operand value, ndt_target target, ndt_array **array) {
    NDT_TRY(ndt_array_empty(shape, target, array));
    return ndt_array_end(ndt_array_assign(*array, value, target.stream), array);
}

ndt_status ndt_array_zeros(ndt_dims shape, ndt_target target, ndt_array **array) {
    NDT_TRY(ndt_array_empty(shape, target, array));
    return ndt_array_end(ndt_array_clear(*array, target.stream), array);
}

ndt_status ndt_array_ones(ndt_dims shape, ndt_target target, ndt_array **array) {
    return ndt_array_full(shape, ndt_int(1), target, array);
}

ndt_status ndt_array_eye(int64_t rows, int64_t columns, int64_t diagonal, ndt_target target, ndt_array **array) {
    NDT_TRY(ndt_array_zeros(NDT_DIMS(rows, columns), target, array));
    if (diagonal >= columns || diagonal <= -rows) return NDT_OK;
    int64_t top = diagonal < 0 ? -diagonal : 0, left = top + diagonal;
    int64_t length = rows - top < columns - left ? rows - top : columns - left;
    if (!length) return NDT_OK;
    ndt_array *ones = NULL;
    ndt_status status =
        ndt_array_as_strided(*array, NDT_DIMS(length), (int64_t[]){columns + 1}, top * columns + left, &ones);
    if (!status) status = ndt_array_assign(ones, ndt_int(1), target.stream);
    ndt_array_release(ones);
    return ndt_array_end(status, array);
}

// Makes an array, and fills it by calling the library's `kernel` for its dtype. The kernel gets the array flattened,
// and then `numbers`.
static ndt_status generate(const char *kernel, ndt_dims shape, const ndt_operand *numbers, int count, ndt_target target,
                           ndt_array **array) {
    NDT_TRY(ndt_array_empty(shape, target, array));
    ndt_array flat = **array;
    ndt_operand args[4] = {ndt_of(&flat)};
    for (int i = 0; i < count; i++) args[i + 1] = numbers[i];
    ndt_status status = ndt_view_shape(&flat.view, NDT_DIMS(ndt_view_count(&flat.view)));
    if (status || !flat.view.shape[0]) return ndt_array_end(status, array);
    char name[32];
    const ndt_function *function = NULL;
    snprintf(name, sizeof name, "%s_%s", kernel, ndt_dtypes[target.dtype].name);
    status = ndt_find_library_function(name, target.device, flat.view.shape[0], &function);
    if (!status) status = ndt_function_apply(function, args, count + 1, NULL, 0, target.stream);
    return ndt_array_end(status, array);
}

static ndt_status count_steps(ndt_operand start, ndt_operand stop, ndt_operand step, int64_t *count) {
    double reach = ndt_operand_real(stop) - ndt_operand_real(start), length = ceil(reach / ndt_operand_real(step));
    if (reach != 0 && length == 0 && !signbit(length)) length = 1; // the quotient underflowed
    if (ndt_operand_real(step) == 0) return NDT_REFUSE("arange: the step cannot be zero");
    if (!(length <= (double)NDT_LONGEST_AXIS)) return NDT_REFUSE("arange: %g is no length for an array", length);
    if (start.kind != NDT_OPERAND_REAL && stop.kind != NDT_OPERAND_REAL && step.kind != NDT_OPERAND_REAL) {
        __int128 distance = ndt_operand_integer(stop) - ndt_operand_integer(start), each = ndt_operand_integer(step);
        __int128 exact = (distance + each + (each < 0 ? 1 : -1)) / each;
        length = (double)exact;
    }
    *count = length > 0 ? (int64_t)length : 0;
    return NDT_OK;
}

static bool is_whole(ndt_operand number) {
    return number.kind != NDT_OPERAND_REAL || (number.real == trunc(number.real) && fabs(number.real) <= 0x1p64);
}

static ndt_operand exact_operand(__int128 value) {
    if (value < INT64_MIN || value > UINT64_MAX) return ndt_real((double)value);
    return value < 0 ? ndt_int((int64_t)value) : ndt_uint((uint64_t)value);
}

ndt_status ndt_array_arange(ndt_operand start, ndt_operand stop, ndt_operand step, ndt_target target,
                            ndt_array **array) {
    int64_t count = 0;
    *array = NULL;
    for (int i = 0; i < 3; i++)
        if ((unsigned)(ndt_operand[]){start, stop, step}[i].kind - NDT_OPERAND_BOOL > 3)
            return NDT_REFUSE_AS(NDT_BAD_TYPE, "arange: the bounds and the step must be numbers that are real");
    NDT_TRY(count_steps(start, stop, step, &count));
    NDT_TRY(ndt_view_shape(&(ndt_view){.dtype = target.dtype}, NDT_DIMS(count)));
    if (!count) return ndt_array_empty(NDT_DIMS(0), target, array);
    if (ndt_is_inexact(target.dtype))
        return generate("arange", NDT_DIMS(count), (ndt_operand[]){start, step}, 2, target, array);
    if (!is_whole(start) || !is_whole(step))
        return NDT_REFUSE("arange: the start and the step must be integers for %s", ndt_dtypes[target.dtype].name);
    if (target.dtype == NDT_BOOL && count > 2) return NDT_REFUSE_AS(NDT_BAD_TYPE, "arange: bool has only two values");
    __int128 first = ndt_operand_integer(start), each = ndt_operand_integer(step);
    if (ndt_operand_store(start, target.dtype, &(ndt_scalar){0}) ||
        ndt_operand_store(exact_operand(first + each * (count - 1)), target.dtype, &(ndt_scalar){0}))
        return NDT_FAIL(NDT_ERROR_ARGUMENT, "arange: %s", ndt_error_message());
    ndt_operand wrapped[] = {ndt_uint((uint64_t)first), ndt_uint((uint64_t)each)};
    return generate("arange", NDT_DIMS(count), wrapped, 2, target, array);
}

static ndt_status draw(const char *kernel, ndt_dims shape, uint64_t seed, ndt_target target, ndt_array **array) {
    *array = NULL;
    if ((unsigned)target.dtype < NDT_DTYPE_COUNT && ndt_dtypes[target.dtype].kind != 'f')
        return NDT_REFUSE_AS(NDT_BAD_TYPE, "%s: it gives floats, not %s", kernel, ndt_dtypes[target.dtype].name);
    return generate(kernel, shape, (ndt_operand[]){ndt_uint(seed)}, 1, target, array);
}

ndt_status ndt_array_uniform(ndt_dims shape, uint64_t seed, ndt_target target, ndt_array **array) {
    return draw("uniform", shape, seed, target, array);
}

ndt_status ndt_array_normal(ndt_dims shape, uint64_t seed, ndt_target target, ndt_array **array) {
    return draw("normal", shape, seed, target, array);
}
