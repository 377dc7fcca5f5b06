// Built programs, modules and bundles hold these numbers, so a change to one takes a new ABI version and a migration.
#include "runtime/abi/plan.h"
#include "testing.h"

#include <stdio.h>

#define assert_numbers(expected, ...) compare(expected, (size_t[]){__VA_ARGS__, SIZE_MAX})

static void compare(const char *expected, const size_t *numbers) {
    char text[256], *end = text;
    for (; *numbers != SIZE_MAX; numbers++) end += sprintf(end, "%s%zu", end > text ? " " : "", *numbers);
    assert_string_equal(text, expected);
}

#define MODULE(field) offsetof(ndt_module_info, field)
#define FUNCTION(field) offsetof(ndt_function_info, field)
#define SERVICE(field) offsetof(ndt_services, field)
#define PARAM(field) offsetof(ndt_param_info, field)

TEST(how_functions_are_described) {
    assert_numbers("0 4 8 16 24 28 32 40 48", MODULE(abi_version), MODULE(device), MODULE(name), MODULE(cpu_features),
                   MODULE(gpu_arch), MODULE(function_count), MODULE(functions), MODULE(error), MODULE(synchronize));
    assert_numbers("0 8 16 24 28 32 40 48", FUNCTION(name), FUNCTION(family), FUNCTION(entry), FUNCTION(param_count),
                   FUNCTION(result_count), FUNCTION(params), FUNCTION(result_layout), sizeof(ndt_function_info));
    assert_numbers("0 8 9 10 11 16 24", PARAM(name), PARAM(kind), PARAM(dtype), PARAM(rank), PARAM(flags),
                   PARAM(fallback), sizeof(ndt_param_info));
    assert_numbers("0 1 2 3 4 5 6 7 8 9 10 11 12", NDT_BOOL, NDT_I8, NDT_I16, NDT_I32, NDT_I64, NDT_U8, NDT_U16,
                   NDT_U32, NDT_U64, NDT_F16, NDT_BF16, NDT_F32, NDT_F64);
    assert_numbers("0 1 2 3 4", NDT_PARAM_SCALAR, NDT_PARAM_ARRAY, NDT_PARAM_POINTER, NDT_PARAM_ADDRESS,
                   NDT_PARAM_STRING);
    assert_numbers("0 1 1 2", NDT_CPU, NDT_CUDA, NDT_PARAM_WRITTEN, NDT_PARAM_ON_HOST);
}

TEST(the_rest_of_a_descriptor) {
    assert_numbers("56 64 68 72 80 88 96 104", MODULE(layouts), MODULE(op_count), MODULE(loop_count), MODULE(ops),
                   MODULE(loops), MODULE(services), MODULE(may_yet_fail), MODULE(reductions));
    assert_numbers("112 120 124 128", MODULE(tuning), MODULE(last_gpu_arch), MODULE(calls_c), MODULE(parallel_level));
    assert_numbers("0 8 16 24 32 40 48 56 64 72", SERVICE(gpu), SERVICE(measure_stack), SERVICE(count_threads),
                   SERVICE(begin_team), SERVICE(end_team), SERVICE(enter_tile), SERVICE(leave_tile),
                   SERVICE(wants_attention), SERVICE(attend), SERVICE(heap));
    assert_numbers("40 48 8 112 104", sizeof(ndt_heap), sizeof(ndt_heap_services), sizeof(ndt_owner),
                   sizeof(ndt_result), offsetof(ndt_result, owner));
    assert_numbers("96 56 48 40 48 256 1024", sizeof(ndt_gpu_services), sizeof(ndt_gpu_code), sizeof(ndt_gpu_kernel),
                   sizeof(ndt_gpu_launch), sizeof(ndt_fault), NDT_GRAPH_FAULTS, NDT_STREAM_FAULTS);
    assert_numbers("12 255", PARAM(layout), NDT_STRUCT);
    assert_numbers("32 24 48 5 32", sizeof(ndt_layout), sizeof(ndt_op_param), sizeof(ndt_op_info),
                   sizeof(ndt_reduction_info), sizeof(ndt_loop_info));
    assert_numbers("8 20 32", sizeof(ndt_kind_info), sizeof(ndt_tile_info), sizeof(ndt_tuning_info));
}

TEST(what_a_loop_is_told) {
    assert_numbers("16 152 24 152 5016", sizeof(ndt_scalar), sizeof(ndt_plan_operand), offsetof(ndt_plan, shape),
                   offsetof(ndt_plan, operands), sizeof(ndt_plan));
    assert_numbers("0 40 5056", offsetof(ndt_reduction_plan, scratch), offsetof(ndt_reduction_plan, kept),
                   offsetof(ndt_reduction_plan, reduced));
    assert_numbers("0 56 64 144", offsetof(ndt_product_plan, scratch), offsetof(ndt_product_plan, is_causal),
                   offsetof(ndt_product_plan, windows), offsetof(ndt_product_plan, axes));
    assert_numbers("1 2 4 8 16 32 64 128 256 256 512 2048 256", NDT_LEFT_DEEP, NDT_RIGHT_DEEP, NDT_ALIGNED, NDT_TMA,
                   NDT_OUT_ALIGNED, NDT_OUT_TMA, NDT_READS_OUTPUT, NDT_TF32, NDT_FIRST_TILE, NDT_NARROW_HEADS,
                   NDT_FEW_QUERIES, NDT_FIRST_DTYPE, NDT_FIRST_VARIANT);
    char kinds[512], *end = kinds;
    for (int kind = 0; kind <= NDT_LOOP_ATTEND; kind++) end += sprintf(end, "%s ", ndt_loop_kind_name(kind));
    assert_string_equal(kinds, "flat rows tiles wide_tiles strided2 strided4 general reduce_rows reduce_short "
                               "reduce_columns scan_dense scan_long scan_rows scan_columns spread_held spread_aligned "
                               "spread_clustered spread_rows spread_columns matmul matvec convolve attend ");
}

TEST(what_a_host_passes) {
    assert_numbers("8 12 16 20 24 152 280", offsetof(ndt_view, dtype), offsetof(ndt_view, device),
                   offsetof(ndt_view, read_only), offsetof(ndt_view, rank), offsetof(ndt_view, shape),
                   offsetof(ndt_view, strides), sizeof(ndt_view));
    assert_numbers("24 16 32 32 16 24 96 64 72", sizeof(ndt_memory), sizeof(ndt_dims), sizeof(ndt_operand),
                   sizeof(ndt_subscript), sizeof(ndt_target), sizeof(ndt_epilogue), sizeof(ndt_matmul_options),
                   sizeof(ndt_conv_options), sizeof(ndt_attention_options));
    assert_numbers("0 1 2 3 4 5 6 7", NDT_OK, NDT_ERROR_ARGUMENT, NDT_ERROR_KERNEL, NDT_ERROR_MODULE, NDT_ERROR_DEVICE,
                   NDT_ERROR_MEMORY, NDT_ERROR_FILE, NDT_ERROR_COMPILE);
    assert_numbers("0 1 2 3 4 0 1 2 3", NDT_OPERAND_ARRAY, NDT_OPERAND_BOOL, NDT_OPERAND_INT, NDT_OPERAND_UINT,
                   NDT_OPERAND_REAL, NDT_AT, NDT_SLICE, NDT_NEW_AXIS, NDT_ELLIPSIS);
}

TEST(the_version) {
    char text[32];
    sprintf(text, "%d.%d.%d", NDT_VERSION_MAJOR, NDT_VERSION_MINOR, NDT_VERSION_PATCH);
    assert_string_equal(text, NDT_VERSION);
    assert_string_equal(text, ndt_version());
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(how_functions_are_described), cmocka_unit_test(the_rest_of_a_descriptor),
        cmocka_unit_test(what_a_loop_is_told), cmocka_unit_test(what_a_host_passes), cmocka_unit_test(the_version)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
