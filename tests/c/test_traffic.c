// The planner's choice of traffic depends on the machine, so this runs a CPU loop with each.
#include "runtime/apply/apply.h"
#include "testing.h"

enum { ROOM = 20000, UNTOUCHED = -7 };

static float input[ROOM], below[ROOM], above[ROOM];

static void run_spread(const ndt_op *op, ndt_view x, int offset, ndt_traffic traffic) {
    int64_t width = x.shape[1], count = x.shape[0] * width;
    ndt_view low = {below + offset, NDT_F32, .rank = 2, .shape = {x.shape[0], width}, .strides = {width, 1}},
             high = low;
    high.data = above + 2 * offset;
    ndt_job job = {
        NDT_CPU, 2, 4, 1, op->module->info.tuning, {&x, NULL, &low, &high}, {NDT_F32, NDT_F32, NDT_F32, NDT_F32}};
    assert_ok(ndt_operand_store(ndt_int(2), NDT_F32, &job.numbers[1]));
    for (int i = 0; i < ROOM; i++) input[i] = (float)i, below[i] = above[i] = UNTOUCHED;
    ndt_plan plan;
    const ndt_loop *loop = NULL;
    assert_ok(ndt_find_loop(op, 0, ndt_plan_map(&job, &plan), &job, 0, &loop));
    plan.traffic = traffic;
    assert_true(loop->call(loop, &plan, NULL));
    for (int64_t i = 0; i < count; i++) {
        float element = input[i / width * x.strides[0] + i % width * x.strides[1]];
        assert_true(below[offset + i] == element - 2 && above[2 * offset + i] == element + 2);
        below[offset + i] = above[2 * offset + i] = UNTOUCHED;
    }
    for (int i = 0; i < ROOM; i++) assert_true(below[i] == UNTOUCHED && above[i] == UNTOUCHED);
}

TEST(traffic_changes_no_result) {
    // The shape and the strides: flat, gapped rows, a column, every other element, short rows, a row, and transposed.
    static const int64_t layouts[][4] = {{1, 9001, 0, 1}, {7, 1025, 1030, 1}, {7, 1025, 1, 0}, {3, 700, 2000, 2},
                                         {3000, 3, 4, 1}, {90, 101, 0, 1},    {70, 131, 1, 70}};
    ndt_module *module = NULL;
    const ndt_op *spread = NULL;
    assert_ok(ndt_module_open("./libsample.so", &module));
    assert_ok(ndt_module_find_op(module, "spread", &spread));
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        const int64_t *each = layouts[i];
        ndt_view x = {input, NDT_F32, .rank = 2, .shape = {each[0], each[1]}, .strides = {each[2], each[3]}};
        for (int offset = 0; offset < 16; offset++)
            for (ndt_traffic traffic = NDT_CACHED; traffic <= NDT_FETCHED; traffic++)
                run_spread(spread, x, offset, traffic);
    }
    ndt_module_close(module);
}

// A row added to each of `rows`, in f32. The planner reads no element, so the arrays need not exist.
static bool stays_in_the_caches(int64_t rows, int64_t width, int offset) {
    static _Alignas(64) float starts[3][16];
    ndt_view x = {starts[0], NDT_F32, .rank = 2, .shape = {rows, width}, .strides = {width, 1}}, out = x,
             row = {starts[1], NDT_F32, .rank = 1, .shape = {width}, .strides = {1}};
    out.data = starts[2] + offset;
    static const ndt_kind_info kinds[] = {[NDT_LOOP_ROWS] = {1 << NDT_CPU}, [NDT_LOOP_TILES] = {1 << NDT_CPU}};
    static const ndt_tuning_info tuning = {.kind_count = sizeof kinds / sizeof *kinds, .kinds = kinds};
    ndt_job job = {NDT_CPU, 2, 3, 1, &tuning, {&x, &row, &out}, {NDT_F32, NDT_F32, NDT_F32}};
    ndt_plan plan;
    ndt_plan_map(&job, &plan);
    return plan.traffic == NDT_CACHED;
}

TEST(only_large_jobs_with_long_rows_leave_the_caches) {
    assert_true(stays_in_the_caches(1024, 1024, 0));
    assert_false(stays_in_the_caches(4096, 1024, 0));
    assert_true(stays_in_the_caches(1 << 20, 200, 0));
    assert_false(stays_in_the_caches(1 << 20, 144, 0));
    assert_true(stays_in_the_caches(1 << 20, 144, 1));
    assert_false(stays_in_the_caches(1 << 20, 1001, 1));
    // These are packed into long ones.
    assert_false(stays_in_the_caches(1 << 24, 3, 0));
    assert_false(stays_in_the_caches(1 << 20, 100, 0));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(traffic_changes_no_result),
                                       cmocka_unit_test(only_large_jobs_with_long_rows_leave_the_caches)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
