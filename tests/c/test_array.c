// Buffers, arrays and the ops of a built module, with libndt alone. tests/arrays holds the results against NumPy.
#include "ndt.h"
#include "testing.h"

#define REFUSED(call, text) assert_fails(call, NDT_ERROR_ARGUMENT, text)

static const ndt_target FLOATS = {NDT_F32, NDT_CPU};

static void count_release(void *count) {
    ++*(int *)count;
}

TEST(wrapped_memory_is_released_once_by_its_last_view) {
    float data[6] = {0};
    int releases = 0;
    ndt_buffer *buffer = NULL;
    ndt_array *whole = NULL, *part = NULL;
    struct DLManagedTensorVersioned *tensor = NULL;
    assert_ok(ndt_buffer_wrap(&(ndt_memory){data, sizeof data}, count_release, &releases, &buffer));
    assert_ok(ndt_array_create(buffer, NDT_F32, NDT_DIMS(2, 3), NULL, 0, &whole));
    assert_ok(ndt_array_index(whole, (ndt_subscript[]){{NDT_AT, -1}}, 1, &part));
    assert_ok(ndt_array_to_dlpack(part, NULL, &tensor));
    ndt_buffer_release(buffer);
    ndt_array_release(whole);
    ndt_array_release(part);
    assert_ok(ndt_array_from_dlpack(tensor, &part));
    assert_ptr_equal(ndt_array_describe(part)->data, data + 3);
    assert_int_equal(releases, 0);
    ndt_array_release(part);
    assert_int_equal(releases, 1);
}

TEST(no_view_reaches_outside_its_buffer) {
    ndt_array *a = NULL, *view = NULL;
    assert_ok(ndt_array_zeros(NDT_DIMS(10), FLOATS, &a));
    for (int64_t stride = -12; stride <= 12; stride++) {
        for (int64_t offset = -2; offset <= 12; offset++) {
            bool inside = offset >= 0 && offset < 10 && offset + 2 * stride >= 0 && offset + 2 * stride < 10;
            assert_int_equal(ndt_array_as_strided(a, NDT_DIMS(3), &stride, offset, &view), !inside);
            ndt_array_release(view);
        }
    }
    assert_fails(ndt_array_as_strided(a, NDT_DIMS(4), (int64_t[]){3}, 1, &view), NDT_ERROR_ARGUMENT,
                 "the shape (4,) with strides (3,) and offset 1 reaches outside a buffer of 10 f32");
    assert_fails(ndt_array_as_strided(a, NDT_DIMS(0), NULL, 11, &view), NDT_ERROR_ARGUMENT, "outside");
    assert_fails(ndt_array_as_strided(a, NDT_DIMS(1), NULL, INT64_MIN, &view), NDT_ERROR_ARGUMENT, "outside");
    assert_fails(ndt_array_as_strided(a, NDT_DIMS(5), (int64_t[]){INT64_MIN}, 0, &view), NDT_ERROR_ARGUMENT,
                 "overflows");
    assert_null(view);
    ndt_array_release(a);
}

TEST(impossible_arrays_are_refused) {
    int64_t many[NDT_MAX_RANK + 1] = {0}, large = (int64_t)1 << 31;
    char bytes[8] __attribute__((aligned(4)));
    ndt_array *a = NULL;
    assert_fails(ndt_array_empty(NDT_DIMS(large, large), FLOATS, &a), NDT_ERROR_ARGUMENT,
                 "(2147483648, 2147483648) is too large for f32");
    assert_fails(ndt_array_empty(NDT_DIMS(2, -1), FLOATS, &a), NDT_ERROR_ARGUMENT, "(2, -1) has a negative length");
    assert_fails(ndt_array_empty((ndt_dims){17, many}, FLOATS, &a), NDT_ERROR_ARGUMENT, "not 17");
    assert_fails(ndt_array_empty(NDT_DIMS(1), (ndt_target){NDT_STRUCT}, &a), NDT_ERROR_ARGUMENT, "no dtype");
    assert_fails(ndt_array_empty(NDT_DIMS(1), (ndt_target){NDT_F32, 7}, &a), NDT_ERROR_ARGUMENT, "no device 7");
    assert_fails(ndt_array_wrap(&(ndt_view){bytes + 1, NDT_F32}, NULL, NULL, &a), NDT_ERROR_ARGUMENT, "not aligned");
    assert_fails(ndt_array_wrap(&(ndt_view){NULL, NDT_F32}, NULL, NULL, &a), NDT_ERROR_ARGUMENT, "4 bytes at");
    assert_fails(ndt_array_full(NDT_DIMS(1), ndt_int(-1), (ndt_target){NDT_U8}, &a), NDT_ERROR_ARGUMENT,
                 "-1 is out of range for u8");
    assert_fails(ndt_array_arange(ndt_int(0), ndt_int(5), ndt_int(0), FLOATS, &a), NDT_ERROR_ARGUMENT,
                 "cannot be zero");
    assert_fails(ndt_array_arange(ndt_int(0), ndt_int(300), ndt_int(1), (ndt_target){NDT_U8}, &a), NDT_ERROR_ARGUMENT,
                 "299 is out of range for u8");
    assert_fails(ndt_array_normal(NDT_DIMS(1), 0, (ndt_target){NDT_I32}, &a), NDT_ERROR_ARGUMENT, "not i32");
    assert_null(a);
}

TEST(bad_views_name_their_shapes) {
    ndt_array *a = NULL, *view = NULL;
    assert_ok(ndt_array_zeros(NDT_DIMS(2, 3), FLOATS, &a));
    REFUSED(ndt_array_index(a, (ndt_subscript[]){{NDT_AT, -3}}, 1, &view),
            "index -3 is out of bounds for axis 0 of the shape (2, 3)");
    REFUSED(ndt_array_index(a, (ndt_subscript[3]){{NDT_AT}}, 3, &view), "3 indices are too many");
    REFUSED(ndt_array_index(a, (ndt_subscript[]){{NDT_SLICE}}, 1, &view), "step cannot be zero");
    REFUSED(ndt_array_index(a, ((ndt_subscript[]){{NDT_ELLIPSIS}, {NDT_ELLIPSIS}}), 2, &view), "one ellipsis");
    REFUSED(ndt_array_permute(a, NDT_DIMS(1, -1), &view), "axis 1 is repeated in (1, -1)");
    REFUSED(ndt_array_permute(a, NDT_DIMS(0), &view), "(0,) do not match the shape (2, 3)");
    REFUSED(ndt_array_flip(a, NDT_DIMS(2), &view), "axis 2 is out of bounds for an array of rank 2");
    REFUSED(ndt_array_squeeze(a, NDT_DIMS(0), &view), "its length is not 1");
    REFUSED(ndt_array_broadcast_to(a, NDT_DIMS(4, 3), &view), "(2, 3) does not broadcast to (4, 3)");
    REFUSED(ndt_array_reshape(a, NDT_DIMS(4, -1), NULL, &view), "(2, 3) cannot be reshaped to (4, -1)");
    REFUSED(ndt_array_reshape(a, NDT_DIMS(-1, -1), NULL, &view), "more than one unknown");
    REFUSED(ndt_array_index(a, NULL, -1, &view), "cannot have -1 subscripts");
    assert_null(view);
    ndt_array_release(a);
}

TEST(null_is_refused) {
    ndt_dims missing = {2, NULL};
    ndt_array *a = NULL, *made = NULL;
    ndt_module *module = NULL;
    const ndt_op *op = NULL;
    const ndt_function *function = NULL;
    assert_ok(ndt_array_zeros(NDT_DIMS(1, 1), FLOATS, &a));
    REFUSED(ndt_buffer_wrap(NULL, NULL, NULL, &(ndt_buffer *){NULL}), "description is NULL");
    REFUSED(ndt_array_wrap(NULL, NULL, NULL, &made), "a view is NULL");
    REFUSED(ndt_array_flip(NULL, NDT_ALL_AXES, &made), "an array is NULL");
    REFUSED(ndt_array_empty(missing, FLOATS, &made), "lengths is NULL");
    REFUSED(ndt_array_reshape(a, missing, NULL, &made), "lengths is NULL");
    REFUSED(ndt_array_broadcast_to(a, missing, &made), "lengths is NULL");
    REFUSED(ndt_array_permute(a, (ndt_dims){3}, &made), "axes is NULL");
    REFUSED(ndt_array_unsqueeze(a, missing, &made), "axes is NULL");
    REFUSED(ndt_array_index(a, NULL, 1, &made), "subscripts is NULL");
    REFUSED(ndt_array_concat(NULL, 1, 0, NULL, &made), "arrays is NULL");
    REFUSED(ndt_array_map(NULL, &made), "a path is NULL");
    REFUSED(ndt_array_load(NULL, &made), "a path is NULL");
    REFUSED(ndt_array_save(a, NULL, NULL), "a path is NULL");
    REFUSED(ndt_module_open(NULL, &module), "a path is NULL");
    REFUSED(ndt_module_synchronize(module, NULL), "a module is NULL");
    REFUSED(ndt_op_find(NULL, &op), "a name is NULL");

    assert_ok(ndt_module_open("./libsample.so", &module));
    REFUSED(ndt_module_find_op(module, NULL, &op), "a name is NULL");
    REFUSED(ndt_module_find(module, NULL, &function), "a name is NULL");
    assert_ok(ndt_module_find_op(module, "spread", &op));
    assert_ok(ndt_module_find(module, "corner_f32", &function));
    ndt_operand input = ndt_of(a);
    REFUSED(ndt_op_call(op, NULL, 1, (ndt_array *[2]){NULL}, 2, NULL), "inputs is NULL");
    REFUSED(ndt_op_call(op, &input, 1, NULL, 2, NULL), "outputs is NULL");
    REFUSED(ndt_function_apply(function, NULL, 1, NULL, 2, NULL), "arguments is NULL");
    REFUSED(ndt_function_apply(function, &input, 1, NULL, 2, NULL), "results is NULL");
    ndt_module_close(module);
    ndt_array_release(a);
}

TEST(a_built_module_has_its_ops_for_every_layout) {
    float data[2][2] = {{1, 2}, {3, 4}};
    ndt_module *module = NULL;
    const ndt_op *spread = NULL;
    ndt_array *a = NULL, *turned = NULL, *bytes = NULL;
    assert_ok(ndt_module_open("./libsample.so", &module));
    assert_ok(ndt_module_find_op(module, "spread", &spread));
    assert_ok(
        ndt_array_wrap(&(ndt_view){data, NDT_F32, .rank = 2, .shape = {2, 2}, .strides = {2, 1}}, NULL, NULL, &a));
    assert_ok(ndt_array_permute(a, NDT_ALL_AXES, &turned));
    ndt_array *outputs[] = {a, NULL};
    assert_ok(ndt_op_call(spread, (ndt_operand[]){ndt_of(turned)}, 1, outputs, 2, NULL));
    assert_memory_equal(data, ((float[]){0, 2, 1, 3}), sizeof data);
    assert_memory_equal(ndt_array_describe(outputs[1])->data, ((float[]){2, 4, 3, 5}), sizeof data);

    assert_ok(ndt_array_zeros(NDT_DIMS(2), (ndt_target){NDT_U8}, &bytes));
    assert_fails(ndt_op_call(spread, ((ndt_operand[]){ndt_of(a), ndt_of(bytes)}), 2, outputs, 2, NULL),
                 NDT_ERROR_MODULE, "no kernel for f32, u8 to f32, f32 on the CPU");
    assert_fails(ndt_op_call(spread, NULL, 0, outputs, 1, NULL), NDT_ERROR_ARGUMENT, "it has 2 outputs, not 1");
    assert_fails(ndt_module_find(module, "spread", &(const ndt_function *){NULL}), NDT_ERROR_ARGUMENT, "is an op");
    ndt_array_release(outputs[1]);
    ndt_array_release(bytes);
    ndt_array_release(turned);
    ndt_array_release(a);
    ndt_module_close(module);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wrapped_memory_is_released_once_by_its_last_view),
        cmocka_unit_test(no_view_reaches_outside_its_buffer),
        cmocka_unit_test(impossible_arrays_are_refused),
        cmocka_unit_test(bad_views_name_their_shapes),
        cmocka_unit_test(null_is_refused),
        cmocka_unit_test(a_built_module_has_its_ops_for_every_layout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
