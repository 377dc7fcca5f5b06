// The arrays that a kernel makes and returns, through libndt and in a module that stands alone.
#include "arrays.h"
#include "ndt.h"
#include "testing.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

static const char PATH[] = "./libarrays.so";

static _Atomic long held, taken, allowed = -1;

static void *counting_allocate(size_t bytes) {
    if (bytes >= (size_t)1 << 40 || taken++ == allowed) return NULL;
    held++;
    return malloc(bytes);
}

static void counting_release(void *memory) {
    held--;
    free(memory);
}

static ndt_module *open_module(void) {
    ndt_module *module = NULL;
    assert_ok(ndt_module_open(PATH, &module));
    return module;
}

static ndt_status call(const ndt_module *module, const char *name, const ndt_view *args, int arg_count,
                       void *const *results, int result_count) {
    const ndt_function *function = NULL;
    assert_ok(ndt_module_find(module, name, &function));
    return ndt_function_call(function, args, arg_count, results, result_count, NULL);
}

#define INTEGER(value) {&(int64_t){value}, NDT_I64}

// This comes first, since a module that libndt has opened uses libndt's heap.
TEST(a_module_that_stands_alone_gives_owners) {
    void *library = dlopen(PATH, RTLD_NOW);
    assert_non_null(library);
    __typeof__(&arrays_parts) parts = dlsym(library, "arrays_parts");
    __typeof__(&arrays_table) table = dlsym(library, "arrays_table");
    __typeof__(&arrays_ragged) ragged = dlsym(library, "arrays_ragged");
    __typeof__(&ndt_arrays_error) error = dlsym(library, "ndt_arrays_error");

    double x[] = {1, 2, 3};
    arrays_result1_f64 backwards, rest, of_argument;
    int64_t count = 0, lengths[500];
    assert_int_equal(parts((ndt_array1_f64){x, {3}, {1}}, &backwards, &count, &rest, &of_argument), 0);
    assert_true(count == 3 && backwards.array.data[-2] == 2 && backwards.array.strides[0] == -1);
    assert_true(of_argument.array.data == x + 1 && !of_argument.owner);
    ndt_owner_release(backwards.owner);
    ndt_owner_release(of_argument.owner);

    for (int i = 0; i < 500; i++) lengths[i] = i + 1;
    assert_int_equal(ragged((ndt_array1_i64){lengths, {500}, {1}}, &count), 0);
    assert_true(count == 499 * 500 / 2 && rest.array.shape[0] == 2 && rest.array.data[1] == 6);
    ndt_owner_release(rest.owner);

    arrays_result2_f64 grid;
    assert_int_equal(table(INT64_C(1) << 40, INT64_C(1) << 40, &grid), NDT_OUT_OF_MEMORY);
    assert_non_null(strstr(error(), "arrays.py:7: MemoryError"));
    dlclose(library);
}

TEST(a_result_outlives_its_module) {
    long before = held;
    ndt_module *module = open_module();
    ndt_result grid;
    assert_ok(call(module, "table", (ndt_view[]){INTEGER(2), INTEGER(3)}, 2, (void *[]){&grid}, 1));
    ndt_module_close(module);
    assert_true(grid.shape[0] == 2 && grid.shape[1] == 3 && grid.strides[0] == 3 && grid.strides[1] == 1);
    assert_true(((double *)grid.data)[5] == 12 && (uintptr_t)grid.data % 64 == 0 && held > before);
    ndt_owner_release(grid.owner);
    assert_int_equal(held, before);
}

TEST(each_view_of_a_block_keeps_it) {
    ndt_module *module = open_module();
    long before = held;
    double x[] = {1, 2, 3};
    ndt_view arg = {x, NDT_F64, .rank = 1, .shape = {3}, .strides = {1}};
    ndt_result backwards, rest, of_argument;
    int64_t count = 0;
    assert_ok(call(module, "parts", &arg, 1, (void *[]){&backwards, &count, &rest, &of_argument}, 4));
    assert_true(count == 3 && of_argument.data == x + 1 && !of_argument.owner);
    ndt_owner_release(backwards.owner);
    assert_true(rest.shape[0] == 2 && ((double *)rest.data)[1] == 6);
    ndt_owner_release(rest.owner);
    assert_int_equal(held, before);
    ndt_module_close(module);
}

TEST(a_loop_stops_allocating) {
    ndt_module *module = open_module();
    long counts[2];
    for (int i = 0; i < 2; i++) {
        double last = 0;
        int steps = i ? 10000 : 2;
        taken = 0;
        assert_ok(
            call(module, "count_up", (ndt_view[]){INTEGER(99), INTEGER(steps), INTEGER(98)}, 3, (void *[]){&last}, 1));
        assert_true(last == steps);
        counts[i] = taken;
    }
    assert_int_equal(counts[0], counts[1]);
    ndt_module_close(module);
}

TEST(an_error_leaves_nothing) {
    ndt_module *module = open_module();
    long before = held;
    double last = 0;
    ndt_result grid;
    assert_fails(call(module, "count_up", (ndt_view[]){INTEGER(9), INTEGER(1), INTEGER(9)}, 3, (void *[]){&last}, 1),
                 NDT_ERROR_KERNEL, "IndexError");
    assert_fails(call(module, "table", (ndt_view[]){INTEGER(1 << 20), INTEGER(1 << 20)}, 2, (void *[]){&grid}, 1),
                 NDT_ERROR_MEMORY, "arrays.py:7: MemoryError: cannot allocate an array of f64 with shape (1048576, ");
    assert_null(grid.owner);
    assert_int_equal(held, before);
    ndt_module_close(module);
}

// The heap may recover from a failure by trying again, and must then give the right answer.
TEST(any_allocation_may_fail) {
    ndt_module *module = open_module();
    int64_t lengths[200], total = 0;
    for (int i = 0; i < 200; i++) lengths[i] = i + 1;
    ndt_view arg = {lengths, NDT_I64, .rank = 1, .shape = {200}, .strides = {1}};
    long before = held, failures = 0;
    for (allowed = 0; allowed < 20; allowed++) {
        taken = total = 0;
        ndt_status status = call(module, "ragged", &arg, 1, (void *[]){&total}, 1);
        assert_true(status ? status == NDT_ERROR_MEMORY : total == 199 * 200 / 2);
        assert_int_equal(held, before);
        failures += status != NDT_OK;
    }
    allowed = -1;
    assert_true(failures > 0);
    ndt_module_close(module);
}

TEST(complex_numbers_are_dtypes) {
    ndt_module *module = open_module();
    ndt_complex128 z = {1, 2}, shift = {100, 200}, turned;
    ndt_complex64 by = {0, 3}, square;
    ndt_view args[] = {{&z, NDT_C128, .rank = 1, .shape = {1}, .strides = {1}},
                       {&by, NDT_C64},
                       {&(double){2}, NDT_F64},
                       {&shift, NDT_C128}};
    assert_ok(call(module, "turned", args, 4, (void *[]){&square, &turned}, 2));
    assert_true(square.real == -9 && square.imag == 0 && turned.real == 88 && turned.imag == 206);
    ndt_module_close(module);
}

int main(void) {
    ndt_set_allocator(counting_allocate, counting_release);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_module_that_stands_alone_gives_owners),
        cmocka_unit_test(a_result_outlives_its_module),
        cmocka_unit_test(each_view_of_a_block_keeps_it),
        cmocka_unit_test(a_loop_stops_allocating),
        cmocka_unit_test(an_error_leaves_nothing),
        cmocka_unit_test(any_allocation_may_fail),
        cmocka_unit_test(complex_numbers_are_dtypes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
