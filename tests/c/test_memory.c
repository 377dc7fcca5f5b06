// What libndt allocates: that any allocation may fail, and that an op with its outputs given makes none.
#include "ndtc.h"
#include "testing.h"

#include <stdlib.h>

static long held, made, doomed = -1;
static size_t largest;

static void *allocate(size_t bytes) {
    if (made++ == doomed || bytes > (size_t)1 << 40) return NULL;
    held++;
    if (bytes > largest) largest = bytes;
    return malloc(bytes);
}

static void release(void *memory) {
    held--;
    free(memory);
}

static const ndt_target FLOATS = {NDT_F32, NDT_CPU}, INDICES = {NDT_I16, NDT_CPU};
static const char SOURCE[] = "from ndt import elementwise, f32\n"
                             "@elementwise\n"
                             "def halves(x: f32):\n"
                             "    return x / 2, -x / 2\n";

// Each step keeps what it makes in `a`, and runs only if those before it succeeded.
static ndt_status use_everything(ndt_array **a, ndt_module **module) {
    const ndt_op *add = NULL, *halves = NULL;
    struct DLManagedTensorVersioned *tensor = NULL;
    ndt_status status = ndt_array_arange(ndt_int(0), ndt_int(12), ndt_int(1), FLOATS, &a[0]);
#define THEN(call) status = status ? status : (call)
    THEN(ndt_array_reshape(a[0], NDT_DIMS(3, -1), NULL, &a[1]));
    THEN(ndt_array_permute(a[1], NDT_ALL_AXES, &a[2]));
    THEN(ndt_array_reshape(a[2], NDT_DIMS(12), NULL, &a[3]));
    THEN(ndt_array_flip(a[3], NDT_ALL_AXES, &a[4]));
    THEN(ndt_op_find("add", &add));
    THEN(ndt_op_call(add, (ndt_operand[]){ndt_of(a[4]), ndt_of(a[0])}, 2, &a[3], 1, NULL));
    THEN(ndtc_load_string("halving", SOURCE, NDT_CPU, 0, NULL, module));
    THEN(ndt_module_find_op(*module, "halves", &halves));
    THEN(ndt_op_call(halves, (ndt_operand[]){ndt_of(a[3])}, 1, &a[5], 2, NULL));
    THEN(ndt_array_concat((const ndt_array *[]){a[5], a[6]}, 2, 0, NULL, &a[7]));
    THEN(ndt_array_eye(2, 2, 0, INDICES, &a[8]));
    THEN(ndt_array_take(a[7], a[8], 0, NULL, &a[9]));
    THEN(ndt_array_broadcast_axes(a[9], NDT_DIMS(2, 3, 2), NDT_DIMS(1), NULL, &a[10]));
    THEN(ndt_array_flip(a[10], NDT_DIMS(0), &a[11]));
    THEN(ndt_array_save(a[11], "memory.npy", NULL));
    THEN(ndt_array_load("memory.npy", &a[12]));
    THEN(ndt_array_map("memory.npy", &a[15]));
    THEN(ndt_matmul(a[1], a[2], NULL, &a[14], NULL));
    THEN(ndt_array_to_dlpack(a[12], NULL, &tensor));
    THEN(ndt_array_from_dlpack(tensor, &a[13]));
#undef THEN
    if (status && tensor) { // it is still ours, and an array is the only means here of deleting it
        ndt_array *owner = NULL;
        ndt_array_from_dlpack(tensor, &owner);
        ndt_array_release(owner);
    }
    return status;
}

static ndt_status run_scenario(void) {
    ndt_array *arrays[16] = {0};
    ndt_module *module = NULL;
    ndt_status status = use_everything(arrays, &module);
    if (!status) assert_memory_equal(ndt_array_describe(arrays[13])->data, ((float[]){5.5F, 4}), 2 * sizeof(float));
    for (int i = 0; i < 16; i++) ndt_array_release(arrays[i]);
    ndt_module_close(module);
    return status;
}

// The library keeps the loops that it has loaded, so the first round is a search for the run in which none fails.
TEST(each_allocation_can_fail) {
    ndtc_init();
    for (int round = 0; round < 2; round++) {
        long before = held;
        for (made = doomed = 0; run_scenario(); made = 0, doomed++) {
            assert_true(made > doomed);
            assert_non_null(strstr(ndt_error_message(), "out of memory"));
            if (round) assert_int_equal(held, before);
        }
        assert_true(made <= doomed && doomed > 30);
    }
    doomed = -1;
}

TEST(an_array_too_large_is_a_status) {
    ndt_array *a = NULL;
    assert_fails(ndt_array_zeros(NDT_DIMS(1 << 20, 1 << 20), FLOATS, &a), NDT_ERROR_MEMORY, "4398046511104 bytes");
    assert_null(a);
}

TEST(given_outputs_need_no_memory_unless_they_overlap) {
    const ndt_op *add = NULL;
    ndt_array *a = NULL, *left = NULL, *right = NULL, *shifted = NULL;
    assert_ok(ndt_op_find("add", &add));
    assert_ok(ndt_array_zeros(NDT_DIMS(1000, 200), FLOATS, &a));
    assert_ok(ndt_array_as_strided(a, NDT_DIMS(1000, 100), ((int64_t[]){200, 1}), 0, &left));
    assert_ok(ndt_array_as_strided(a, NDT_DIMS(1000, 100), ((int64_t[]){200, 1}), 100, &right));
    assert_ok(ndt_array_as_strided(a, NDT_DIMS(1000, 100), ((int64_t[]){200, 1}), 99, &shifted));
    ndt_operand halves[] = {ndt_of(left), ndt_of(right)};
    assert_ok(ndt_op_call(add, halves, 2, &left, 1, NULL));
    made = 0;
    assert_ok(ndt_op_call(add, halves, 2, &left, 1, NULL));
    assert_int_equal(made, 0);
    assert_ok(ndt_op_call(add, halves, 2, &shifted, 1, NULL));
    assert_true(made > 0);
    ndt_array *arrays[] = {a, left, right, shifted};
    for (int i = 0; i < 4; i++) ndt_array_release(arrays[i]);
}

static ndt_status use_products(const ndt_array *floats, const ndt_array *integers, ndt_array **out) {
    ndt_status status = ndt_matmul(floats, integers, NULL, out, NULL);
    return status ? status : ndt_attention(floats, integers, integers, NULL, out, NULL);
}

TEST(a_tuned_product_does_not_copy_a_factor_of_another_dtype) {
    enum { SIDE = 1500 };
    setenv("NDT_TUNE", "always", 1);
    ndt_array *arrays[3] = {0};
    assert_ok(ndt_array_zeros(NDT_DIMS(1, SIDE), FLOATS, &arrays[0]));
    assert_ok(ndt_array_zeros(NDT_DIMS(SIDE, SIDE), INDICES, &arrays[1]));
    assert_ok(use_products(arrays[0], arrays[1], &arrays[2]));
    largest = 0;
    assert_ok(use_products(arrays[0], arrays[1], &arrays[2]));
    assert_true(largest < (size_t)SIDE * SIDE * sizeof(float));
    for (int i = 0; i < 3; i++) ndt_array_release(arrays[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_can_fail),
        cmocka_unit_test(an_array_too_large_is_a_status),
        cmocka_unit_test(given_outputs_need_no_memory_unless_they_overlap),
        cmocka_unit_test(a_tuned_product_does_not_copy_a_factor_of_another_dtype),
    };
    ndt_set_allocator(allocate, release);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
