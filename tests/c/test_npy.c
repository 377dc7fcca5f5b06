// .npy files written and read back. test_npy.py holds them against NumPy's own.
#include "runtime/array/npy.h"
#include "runtime/array/view.h"
#include "runtime/base/memory.h"
#include "testing.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char PATH[] = "round_trip.npy";

static void assert_round_trip(ndt_view view) {
    int64_t bytes = ndt_view_pack(&view);
    ndt_view read;
    assert_int_equal(ndt_npy_write(PATH, &view, NULL), NDT_OK);
    assert_int_equal(ndt_npy_read(PATH, &read, NULL), NDT_OK);
    assert_int_equal(read.dtype, view.dtype);
    assert_int_equal(read.rank, view.rank);
    assert_memory_equal(read.shape, view.shape, (size_t)view.rank * sizeof(int64_t));
    assert_memory_equal(read.strides, view.strides, (size_t)view.rank * sizeof(int64_t));
    assert_memory_equal(read.data, view.data, (size_t)bytes);
    ndt_host_free(read.data);
}

TEST(every_dtype_and_rank_survives) {
    unsigned char data[8 * 16];
    for (size_t i = 0; i < sizeof data; i++) data[i] = i % 3 == 0;
    for (int dtype = 0; dtype < NDT_DTYPE_COUNT; dtype++) {
        for (int rank = 0; rank <= NDT_MAX_RANK && dtype != NDT_BF16; rank++) {
            ndt_view view = {.data = data, .dtype = (ndt_dtype)dtype, .rank = rank};
            for (int axis = 0; axis < rank; axis++) view.shape[axis] = axis % 6 ? 1 : 2;
            assert_round_trip(view);
        }
    }
}

TEST(every_truncation_is_refused) {
    float data[] = {1, 2, 3};
    ndt_view view = {.data = data, .dtype = NDT_F32, .rank = 1, .shape = {3}, .strides = {1}};
    struct stat file;
    assert_int_equal(ndt_npy_write(PATH, &view, NULL), NDT_OK);
    assert_int_equal(stat(PATH, &file), 0);
    for (off_t size = file.st_size - 1; size >= 0; size--) {
        assert_int_equal(truncate(PATH, size), 0);
        assert_fails(ndt_npy_read(PATH, &view, NULL), NDT_ERROR_FILE, PATH);
    }
}

TEST(a_failed_write_keeps_the_old_file) {
    int16_t value = 7;
    ndt_view view = {.data = &value, .dtype = NDT_I16};
    assert_int_equal(ndt_npy_write(PATH, &view, NULL), NDT_OK);
    assert_fails(ndt_npy_write("absent/a.npy", &view, NULL), NDT_ERROR_FILE, "absent/a.npy");
    view.dtype = NDT_BF16;
    assert_int_not_equal(ndt_npy_write(PATH, &view, NULL), NDT_OK);
    assert_int_equal(ndt_npy_read(PATH, &view, NULL), NDT_OK);
    assert_true(view.dtype == NDT_I16 && *(int16_t *)view.data == 7);
    ndt_host_free(view.data);
}

TEST(the_longest_name_can_be_written) {
    char path[2 + NAME_MAX + 1] = "./";
    memset(path + 2, 'n', NAME_MAX);
    assert_ok(ndt_npy_write(path, &(ndt_view){.data = &(int16_t){7}, .dtype = NDT_I16}, NULL));
    assert_int_equal(unlink(path), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_dtype_and_rank_survives),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(a_failed_write_keeps_the_old_file),
        cmocka_unit_test(the_longest_name_can_be_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
