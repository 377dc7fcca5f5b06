// How many threads the CPU's loops use.
#include "ndt.h"
#include "runtime/base/threads.h"
#include "testing.h"

#include <stdio.h>
#include <sys/stat.h>

static void put(const char *path, const char *text) {
    char folder[128];
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - path), path);
        mkdir(folder, 0777);
    }
    FILE *file = fopen(path, "w");
    if (file) fputs(text, file);
    assert_true(file && !fclose(file));
}

static int quota(const char *groups, const char *mount) {
    put("quotas/groups", groups);
    return ndt_read_quota("quotas/groups", mount);
}

TEST(the_least_quota_above_a_group) {
    put("quotas/2/cpu.max", "max 100000\n");
    put("quotas/2/pod/cpu.max", "250000 100000\n");
    put("quotas/2/pod/wide/cpu.max", "800000 100000\n");
    put("quotas/2/pod/narrow/cpu.max", "1000 100000\n");
    assert_int_equal(quota("0::/\n", "quotas/2"), NDT_MOST_THREADS);
    assert_int_equal(quota("0::/pod/wide\n", "quotas/2"), 3);
    assert_int_equal(quota("0::/pod/narrow\n", "quotas/2"), 1);
    assert_int_equal(quota("0::/hidden/from/a/container\n", "quotas/2/pod"), 3);
}

TEST(version_1_of_control_groups) {
    put("quotas/1/cpu/cpu.cfs_quota_us", "-1\n");
    put("quotas/1/cpu/cpu.cfs_period_us", "100000\n");
    put("quotas/1/cpu/job/cpu.cfs_quota_us", "200000\n");
    put("quotas/1/cpu/job/cpu.cfs_period_us", "50000\n");
    assert_int_equal(quota("5:cpuset:/job\n4:cpu,cpuacct:/\n", "quotas/1"), NDT_MOST_THREADS);
    assert_int_equal(quota("5:memory:/\n4:cpuacct,cpu:/job\n0::/\n", "quotas/1"), 4);
    assert_int_equal(quota("damaged\n", "quotas/1"), NDT_MOST_THREADS);
    assert_int_equal(ndt_read_quota("absent", "absent"), NDT_MOST_THREADS);
}

TEST(the_host_chooses) {
    int usual = ndt_get_threads();
    assert_ok(ndt_set_threads(77));
    assert_fails(ndt_set_threads(1025), NDT_ERROR_ARGUMENT, "not 1025");
    assert_int_equal(ndt_get_threads(), 77);
    assert_ok(ndt_set_threads(0));
    assert_int_equal(ndt_get_threads(), usual);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_least_quota_above_a_group),
                                       cmocka_unit_test(version_1_of_control_groups),
                                       cmocka_unit_test(the_host_chooses)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
