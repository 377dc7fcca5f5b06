// Opening, listing and searching modules.
#include "ndt.h"
#include "testing.h"

#include <stdio.h>
#include <unistd.h>

static void assert_not_opened(const char *path, const char *cause) {
    ndt_module *module = (ndt_module *)&module;
    assert_fails(ndt_module_open(path, &module), NDT_ERROR_MODULE, cause);
    assert_null(module);
    ndt_module_close(module);
}

TEST(refuses_what_it_cannot_run) {
    assert_not_opened("./absent.so", "absent.so");
    assert_not_opened("./sample.h", "sample.h");
    assert_not_opened("./libno_descriptor.so", "no descriptor");
    assert_not_opened("./libearlier_abi.so", "has ABI version 4, and this runtime reads versions 5 to 6");
    assert_not_opened("./liblater_abi.so", "has ABI version 7");
    assert_not_opened("./libunknown_feature.so", "abacus");
}

TEST(describes_its_functions) {
    ndt_module *module;
    assert_int_equal(ndt_module_open("libsample.so", &module), NDT_OK);
    const ndt_module_info *info = ndt_module_describe(module);
    assert_string_equal(info->name, "sample");
    assert_int_equal(info->device, NDT_CPU);
    assert_int_equal(info->function_count, 7);

    const ndt_function_info *saxpy = &info->functions[0], *corner = &info->functions[2];
    assert_string_equal(saxpy->name, "saxpy");
    assert_int_equal(saxpy->param_count, 3);
    assert_int_equal(saxpy->params[0].kind, NDT_PARAM_SCALAR);
    assert_int_equal(saxpy->params[1].flags, 0);
    assert_string_equal(saxpy->params[2].name, "y");
    assert_int_equal(saxpy->params[2].flags, NDT_PARAM_WRITTEN);

    assert_string_equal(corner->name, "corner_f64");
    assert_string_equal(corner->family, "corner");
    assert_string_equal(corner->result_layout, "(_, _)");
    assert_int_equal(corner->params[0].rank, 2);
    assert_int_equal(corner->params[1].dtype, NDT_F64);
    assert_int_equal(corner->params[2].dtype, NDT_I64);
    ndt_module_close(module);
}

TEST(opens_a_replaced_file_beside_the_old_one) {
    const char *files[] = {"libno_functions.so", "libsample.so", "libno_functions.so"}, *path = "./libreplaced.so";
    ndt_module *modules[3], *gone;
    remove(path);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(link(files[i], path), 0);
        assert_ok(ndt_module_open(path, &modules[i]));
        assert_int_equal(remove(path), 0);
    }
    assert_fails(ndt_module_open(path, &gone), NDT_ERROR_MODULE, "No such file");
    for (int i = 0; i < 3; i++) {
        assert_string_equal(ndt_module_describe(modules[i])->name, i == 1 ? "sample" : "empty");
        ndt_module_close(modules[i]);
    }
}

TEST(finds_instances_by_name) {
    ndt_module *module;
    const ndt_function *function;
    assert_int_equal(ndt_module_open("./libsample.so", &module), NDT_OK);
    assert_int_equal(ndt_module_find(module, "corner_f32", &function), NDT_OK);
    assert_non_null(function);
    assert_fails(ndt_module_find(module, "corner", &function), NDT_ERROR_ARGUMENT, "corner_f32");
    assert_fails(ndt_module_find(module, "absent", &function), NDT_ERROR_ARGUMENT, "absent");
    assert_null(function);
    ndt_module_close(module);
}

// OpenMP's threads are still about when the module that started them goes.
TEST(closes_and_reopens_after_parallel_work) {
    enum { LENGTH = 1000000, ROUNDS = 5 };
    static float y[LENGTH];
    float one = 1;
    ndt_view args[] = {{.data = &one, .dtype = NDT_F32},
                       {.data = &one, .dtype = NDT_F32, .rank = 1, .shape = {LENGTH}, .strides = {0}},
                       {.data = y, .dtype = NDT_F32, .rank = 1, .shape = {LENGTH}, .strides = {1}}};
    for (int round = 0; round < ROUNDS; round++) {
        ndt_module *module;
        const ndt_function *saxpy;
        assert_int_equal(ndt_module_open("./libsample.so", &module), NDT_OK);
        assert_int_equal(ndt_module_find(module, "saxpy", &saxpy), NDT_OK);
        assert_int_equal(ndt_function_call(saxpy, args, 3, NULL, 0, NULL), NDT_OK);
        assert_int_equal(ndt_module_synchronize(module, NULL), NDT_OK);
        ndt_module_close(module);
    }
    for (int i = 0; i < LENGTH; i++) assert_true(y[i] == ROUNDS);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(refuses_what_it_cannot_run),
        cmocka_unit_test(describes_its_functions),
        cmocka_unit_test(opens_a_replaced_file_beside_the_old_one),
        cmocka_unit_test(finds_instances_by_name),
        cmocka_unit_test(closes_and_reopens_after_parallel_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
