// The planners choose only among the loops that a module says it has. They are given the GPU's jobs, which needs no
// GPU.
#include "runtime/array/view.h"
#include "runtime/plan/planner.h"
#include "testing.h"

static ndt_kind_info kinds[NDT_LOOP_KIND_COUNT];
static const ndt_tuning_info tuning = {.kind_count = NDT_LOOP_KIND_COUNT, .kinds = kinds};

static int offer_all(void **state __attribute__((unused))) {
    for (int kind = 0; kind < NDT_LOOP_KIND_COUNT; kind++)
        kinds[kind] = (ndt_kind_info){1 << NDT_CPU | 1 << NDT_CUDA, 4096};
    return 0;
}

static ndt_view matrix(int64_t rows, int64_t columns) {
    ndt_view view = {.dtype = NDT_F32, .rank = 2, .shape = {rows, columns}};
    ndt_view_pack(&view);
    return view;
}

static ndt_job job_of(ndt_device device, const ndt_view *input, const ndt_view *output) {
    return (ndt_job){device,
                     .input_count = 1,
                     .count = 2,
                     .tuning = &tuning,
                     .views = {input, output},
                     .dtypes = {NDT_F32, NDT_F32}};
}

static ndt_loop_kind plan_copy(ndt_device device, bool transposes) {
    ndt_view input = matrix(64, 64), output = input;
    if (transposes) input.strides[0] = 1, input.strides[1] = 64;
    ndt_job job = job_of(device, &input, &output);
    ndt_plan plan;
    return ndt_plan_map(&job, &plan);
}

static ndt_loop_kind plan_along(ndt_form form, int axis, int64_t length) {
    ndt_view input = matrix(64, length), output = input;
    if (form == NDT_REDUCES) output.shape[axis] = 1;
    ndt_job job = job_of(NDT_CUDA, &input, &output);
    ndt_reduction_plan plan;
    return ndt_plan_reduction(&job, (ndt_reduction_info){.element_count = 1}, form, 1U << axis, &plan);
}

// Expects each kind in turn, and then takes it from the module.
#define assert_falls_back(plan, ...)                                                                                   \
    do {                                                                                                               \
        const ndt_loop_kind expected[] = {__VA_ARGS__};                                                                \
        offer_all(NULL);                                                                                               \
        for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {                                              \
            assert_int_equal(plan, expected[i]);                                                                       \
            kinds[expected[i]].devices = 0;                                                                            \
        }                                                                                                              \
    } while (0)

TEST(a_missing_loop_gives_way_to_a_more_general_one) {
    assert_falls_back(plan_copy(NDT_CPU, true), NDT_LOOP_TILES, NDT_LOOP_ROWS);
    assert_falls_back(plan_copy(NDT_CUDA, false), NDT_LOOP_FLAT, NDT_LOOP_ROWS, NDT_LOOP_STRIDED2, NDT_LOOP_STRIDED4,
                      NDT_LOOP_GENERAL);
    assert_falls_back(plan_copy(NDT_CUDA, true), NDT_LOOP_WIDE_TILES, NDT_LOOP_TILES, NDT_LOOP_STRIDED2);
    assert_falls_back(plan_along(NDT_REDUCES, 1, 32), NDT_LOOP_REDUCE_SHORT, NDT_LOOP_REDUCE_ROWS);
    assert_falls_back(plan_along(NDT_REDUCES, 0, 32), NDT_LOOP_REDUCE_COLUMNS, NDT_LOOP_REDUCE_SHORT,
                      NDT_LOOP_REDUCE_ROWS);
    assert_falls_back(plan_along(NDT_SCANS, 1, 32), NDT_LOOP_SCAN_DENSE, NDT_LOOP_SCAN_ROWS);
    assert_falls_back(plan_along(NDT_SPREADS, 1, 1024), NDT_LOOP_SPREAD_ALIGNED, NDT_LOOP_SPREAD_HELD,
                      NDT_LOOP_SPREAD_CLUSTERED, NDT_LOOP_SPREAD_ROWS);
}

TEST(a_row_must_fit_the_modules_own_limit) {
    assert_int_equal(plan_along(NDT_REDUCES, 1, 1024), NDT_LOOP_REDUCE_SHORT);
    assert_int_equal(plan_along(NDT_REDUCES, 1, 1025), NDT_LOOP_REDUCE_ROWS);
    assert_int_equal(plan_along(NDT_SPREADS, 1, 1023), NDT_LOOP_SPREAD_HELD);
    assert_int_equal(plan_along(NDT_SPREADS, 1, 1025), NDT_LOOP_SPREAD_ROWS);
    kinds[NDT_LOOP_SPREAD_CLUSTERED].longest_row = 4100;
    assert_int_equal(plan_along(NDT_SPREADS, 1, 1025), NDT_LOOP_SPREAD_CLUSTERED);
}

TEST(a_module_from_before_a_kind_lacks_it) {
    assert_true(ndt_has_kind(&tuning, NDT_CUDA, NDT_LOOP_KIND_COUNT - 1));
    assert_false(ndt_has_kind(&tuning, NDT_CUDA, NDT_LOOP_KIND_COUNT));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_loop_gives_way_to_a_more_general_one),
        cmocka_unit_test_setup(a_row_must_fit_the_modules_own_limit, offer_all),
        cmocka_unit_test_setup(a_module_from_before_a_kind_lacks_it, offer_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
