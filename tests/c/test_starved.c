// That any allocation of the compiler's may fail, tree-sitter's included. The linker sends them all here.
#include "ndtc.h"
#include "testing.h"

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
void *__real_malloc(size_t bytes), *__real_calloc(size_t count, size_t size),
    *__real_realloc(void *memory, size_t bytes);

static long made, doomed = -1;

void *__wrap_malloc(size_t bytes) {
    return made++ == doomed ? NULL : __real_malloc(bytes);
}

void *__wrap_calloc(size_t count, size_t size) {
    return made++ == doomed ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t bytes) {
    return made++ == doomed ? NULL : __real_realloc(memory, bytes);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

// Gives the status of the first load in which nothing fails. LeakSanitizer looks at what the others leave.
static ndt_status starve(const char *source, ndt_module **module) {
    for (doomed = 0;; doomed++) {
        made = 0;
        ndt_status status = ndtc_load_string("starved", source, NDT_CPU, 0, NULL, module);
        if (made <= doomed) {
            doomed = -1;
            return status;
        }
        assert_fails(status, NDT_ERROR_MEMORY, "out of memory");
        assert_null(*module);
    }
}

TEST(in_a_file_that_is_sound) {
    ndt_module *module = NULL;
    const ndt_op *op = NULL;
    assert_ok(starve("from ndt import elementwise, f32\n"
                     "@elementwise\n"
                     "def halve(\xc3\xa9: 'f32'):\n"
                     "    return \xc3\xa9 / len(f'{12}')\n",
                     &module));
    assert_ok(ndt_module_find_op(module, "halve", &op));
    ndt_module_close(module);
}

TEST(in_a_file_with_errors) {
    ndt_module *module = NULL;
    assert_fails(starve("x = [1, 2 3]\ny = = 4\n", &module), NDT_ERROR_COMPILE,
                 "starved.py:2:5: error: invalid syntax");
    assert_true(made > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_a_file_that_is_sound),
        cmocka_unit_test(in_a_file_with_errors),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
