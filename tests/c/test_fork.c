// Parallel work before a fork, and after it in the parent, the child and a grandchild.
#include "ndtc.h"
#include "testing.h"

#include <dirent.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LENGTH = 1 << 21, PATIENCE = 60 };

static int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = 0;
    for (struct dirent *task; tasks && (task = readdir(tasks));) count += *task->d_name != '.';
    if (tasks) closedir(tasks);
    return count;
}

// Whether the op gives its result for 3 and 2, and on several threads.
static bool works(const char *name, float expected) {
    const ndt_op *op = NULL;
    ndt_array *a = NULL;
    bool right = !ndt_op_find(name, &op) && !ndt_array_full(NDT_DIMS(LENGTH), ndt_int(3), (ndt_target){NDT_F32}, &a) &&
                 !ndt_op_call(op, (ndt_operand[]){ndt_of(a), ndt_int(2)}, 2, &a, 1, NULL);
    for (int i = 0; right && i < LENGTH; i++) right = ((float *)ndt_array_describe(a)->data)[i] == expected;
    ndt_array_release(a);
    return right && count_threads() > 1;
}

static bool works_in_children(int generations) {
    if (!generations) return true;
    int status = -1;
    pid_t child = fork();
    if (!child) {
        alarm(PATIENCE);
        _exit(!(works("add", 5) && works("multiply", 6) && works_in_children(generations - 1)));
    }
    return works("add", 5) && waitpid(child, &status, 0) == child && !status;
}

static bool works_and_closes(void) {
    ndt_module *module = NULL;
    const ndt_op *spread = NULL;
    ndt_array *zeros = NULL, *sides[2] = {0};
    bool right = !ndt_module_open("./libsample.so", &module) && !ndt_module_find_op(module, "spread", &spread) &&
                 !ndt_array_zeros(NDT_DIMS(LENGTH), (ndt_target){NDT_F32}, &zeros) &&
                 !ndt_op_call(spread, (ndt_operand[]){ndt_of(zeros)}, 1, sides, 2, NULL) &&
                 ((float *)ndt_array_describe(sides[1])->data)[LENGTH - 1] == 1;
    ndt_array_release(zeros), ndt_array_release(sides[0]), ndt_array_release(sides[1]);
    ndt_module_close(module);
    return right && count_threads() > 1;
}

// This runs first, since the library's modules are never closed.
TEST(a_fork_after_the_last_module_has_closed) {
    int status = -1;
    assert_true(works_and_closes());
    pid_t child = fork();
    if (!child) {
        alarm(PATIENCE);
        _exit(!works_and_closes());
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

TEST(threads_start_again_after_a_fork) {
    ndtc_init();
    assert_true(works("add", 5));
    assert_true(works_in_children(2));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fork_after_the_last_module_has_closed),
        cmocka_unit_test(threads_start_again_after_a_fork),
    };
    setenv("OMP_NUM_THREADS", "3", true);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
