// Calls through libffi, and the checks made before them.
#include "ndt.h"
#include "testing.h"

#include <pthread.h>

static ndt_module *module;

static int open_sample(void **state) {
    (void)state;
    return (int)ndt_module_open("./libsample.so", &module);
}

static int close_sample(void **state) {
    (void)state;
    ndt_module_close(module);
    return 0;
}

static ndt_status call(const char *name, const ndt_view *args, int arg_count, void *const *results, int result_count) {
    const ndt_function *function;
    ndt_status status = ndt_module_find(module, name, &function);
    return status ? status : ndt_function_call(function, args, arg_count, results, result_count, NULL);
}

static ndt_view scalar(void *data, ndt_dtype dtype) {
    return (ndt_view){.data = data, .dtype = dtype};
}

static ndt_view floats(float *data, int64_t length, int64_t stride) {
    return (ndt_view){.data = data, .dtype = NDT_F32, .rank = 1, .shape = {length}, .strides = {stride}};
}

TEST(passes_strided_and_read_only_views) {
    float a = 2, x[] = {1, 2}, y[] = {10, 0, 20};
    ndt_view args[] = {scalar(&a, NDT_F32), floats(x + 1, 2, -1), floats(y, 2, 2)};
    args[1].read_only = true;
    assert_int_equal(call("saxpy", args, 3, NULL, 0), NDT_OK);
    assert_true(y[0] == 14 && y[1] == 0 && y[2] == 22);
}

TEST(passes_structs_and_arrays_of_them) {
    struct {
        int8_t tag;
        struct {
            float low;
            uint16_t count;
        } span;
        double weight;
    } samples[] = {{0, {0, 2}, 100}, {0, {0, 9}, 0}, {0, {0, 4}, 200}}, by = {-3, {0.5f, 0}, 10};
    ndt_view args[] = {{.data = samples, .dtype = NDT_STRUCT, .rank = 1, .shape = {2}, .strides = {2}},
                       scalar(&by, NDT_STRUCT)};
    assert_int_equal(call("reweigh", args, 2, NULL, 0), NDT_OK);
    assert_true(samples[0].weight == 71 && samples[1].weight == 0 && samples[2].weight == 172);

    const ndt_module_info *info = ndt_module_describe(module);
    const ndt_layout *layout = &info->layouts[info->functions[5].params[1].layout];
    assert_string_equal(layout->name, "Sample");
    assert_int_equal(layout->size, sizeof by);
    assert_string_equal(layout->fields[2].name, "weight");
    assert_int_equal(layout->fields[2].offset, offsetof(__typeof__(by), weight));
    assert_int_equal(layout->fields[1].fields[1].dtype, NDT_U16);

    args[0].data = (char *)samples + 4;
    assert_fails(call("reweigh", args, 2, NULL, 0), NDT_ERROR_ARGUMENT, "not aligned for Sample");
    args[0].dtype = NDT_F64;
    assert_fails(call("reweigh", args, 2, NULL, 0), NDT_ERROR_ARGUMENT, "must be Sample, not f64");
}

TEST(an_empty_view_needs_no_data) {
    float a = 2;
    ndt_view args[] = {scalar(&a, NDT_F32), floats(NULL, 0, 1), floats(NULL, 0, 1)};
    assert_int_equal(call("saxpy", args, 3, NULL, 0), NDT_OK);
}

TEST(passes_more_scalars_than_there_are_registers) {
    int8_t a = -1;
    float b = 0.5f;
    uint16_t c = 65535;
    double d = 0.25, sum = 0;
    bool e = true;
    int64_t f = 1000000;
    ndt_view args[] = {scalar(&a, NDT_I8),  scalar(&b, NDT_F32),  scalar(&c, NDT_U16),
                       scalar(&d, NDT_F64), scalar(&e, NDT_BOOL), scalar(&f, NDT_I64),
                       scalar(&a, NDT_I8),  scalar(&f, NDT_I64),  scalar(&a, NDT_I8)};
    assert_int_equal(call("mixed", args, 9, (void *[]){&sum}, 1), NDT_OK);
    assert_true(sum == 3 * a + b + c + d + e + 2 * f);
}

TEST(gives_several_results) {
    double data[] = {1, 2, 3, 4, 5, 6}, corner = 0;
    int64_t size = 0;
    ndt_view transposed = {.data = data, .dtype = NDT_F64, .rank = 2, .shape = {3, 2}, .strides = {1, 3}};
    assert_int_equal(call("corner_f64", &transposed, 1, (void *[]){&corner, &size}, 2), NDT_OK);
    assert_true(corner == 3 && size == 6);
    assert_fails(call("corner_f64", &transposed, 1, (void *[]){&corner}, 1), NDT_ERROR_ARGUMENT, "2 results");
    assert_fails(call("corner_f64", &transposed, 1, (void *[]){&corner, NULL}, 2), NDT_ERROR_ARGUMENT, "result 1");
}

TEST(a_pointer_takes_only_contiguous_memory) {
    float data[] = {1, 2, 3}, result = 0;
    ndt_view packed = floats(data, 3, 1), strided = floats(data, 2, 2);
    assert_int_equal(call("second", &packed, 1, (void *[]){&result}, 1), NDT_OK);
    assert_true(result == 2);
    assert_fails(call("second", &strided, 1, (void *[]){&result}, 1), NDT_ERROR_ARGUMENT, "contiguous");
}

#define assert_refused(change, cause)                                                                                  \
    do {                                                                                                               \
        float a = 2, x[] = {1, 2}, y[] = {10, 20};                                                                     \
        ndt_view args[] = {scalar(&a, NDT_F32), floats(x, 2, 1), floats(y, 2, 1)};                                     \
        int count = 3;                                                                                                 \
        change;                                                                                                        \
        assert_fails(call("saxpy", args, count, NULL, 0), NDT_ERROR_ARGUMENT, cause);                                  \
        assert_true(y[0] == 10 && y[1] == 20);                                                                         \
    } while (0)

TEST(refuses_bad_arguments_before_anything_runs) {
    assert_refused(count = 2, "3 arguments, not 2");
    assert_refused(args[0].dtype = NDT_F64, "'a' must be f32, not f64");
    assert_refused(args[0].data = NULL, "'a' has no data");
    assert_refused(args[0] = args[1], "'a' must have rank 0");
    assert_refused(args[1].dtype = NDT_I32, "'x' must be f32, not i32");
    assert_refused(args[1].dtype = (ndt_dtype)99, "not a valid view");
    assert_refused(args[1].rank = NDT_MAX_RANK + 1, "not a valid view");
    assert_refused(args[1].device = (ndt_device)7, "not a valid view");
    assert_refused(args[1].rank = 2, "rank 1, not 2");
    assert_refused(args[1].device = NDT_CUDA, "must be on the CPU");
    assert_refused(args[1].shape[0] = -1, "impossible length");
    assert_refused(args[1].shape[0] = INT64_MAX, "impossible length");
    assert_refused(args[1].data = NULL, "'x' has no data");
    assert_refused(args[1].data = (char *)x + 1, "not aligned");
    assert_refused(args[2].read_only = true, "read-only");
}

static pthread_barrier_t both_failed;

typedef struct {
    bool odd;
    int wrong;
} Caller;

static void *fail_repeatedly(void *argument) {
    Caller *caller = argument;
    ndt_view odd = scalar(&caller->odd, NDT_BOOL);
    const char *own = caller->odd ? "sample.py:26: AssertionError: odd" : "sample.py:27: ValueError: even";
    for (int i = 0; i < 200; i++) {
        caller->wrong += call("fail", &odd, 1, NULL, 0) != NDT_ERROR_KERNEL;
        pthread_barrier_wait(&both_failed);
        caller->wrong += strcmp(ndt_error_message(), own) != 0;
    }
    return NULL;
}

TEST(each_thread_has_its_own_error) {
    Caller odd = {.odd = true}, even = {.odd = false};
    pthread_t thread;
    assert_int_equal(pthread_barrier_init(&both_failed, NULL, 2), 0);
    assert_int_equal(pthread_create(&thread, NULL, fail_repeatedly, &odd), 0);
    fail_repeatedly(&even);
    pthread_join(thread, NULL);
    pthread_barrier_destroy(&both_failed);
    assert_int_equal(odd.wrong + even.wrong, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(passes_strided_and_read_only_views),
        cmocka_unit_test(passes_structs_and_arrays_of_them),
        cmocka_unit_test(an_empty_view_needs_no_data),
        cmocka_unit_test(passes_more_scalars_than_there_are_registers),
        cmocka_unit_test(gives_several_results),
        cmocka_unit_test(a_pointer_takes_only_contiguous_memory),
        cmocka_unit_test(refuses_bad_arguments_before_anything_runs),
        cmocka_unit_test(each_thread_has_its_own_error),
    };
    return cmocka_run_group_tests(tests, open_sample, close_sample);
}
