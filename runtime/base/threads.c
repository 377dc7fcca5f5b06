// Works out the number of threads. ndt_set_threads comes first, and then OMP_NUM_THREADS. Without either there is one
// for each core that the process may use, within the CPU quota of its control group.
#include "runtime/base/threads.h"
#include "runtime/base/status.h"

#include <dlfcn.h>
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Atomic int chosen; // by the host, or 0

static int least(long a, long b) {
    return (int)(a < b ? a : b);
}

static int ask_system_for_cores(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? (int)sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&cores);
}

// Under OMP_PROC_BIND, GNU's OpenMP binds the thread to one core as it is loaded. So if it is loaded, only it knows how
// many cores there were.
static int ask_for_cores(void) {
    void *openmp = dlopen("libgomp.so.1", RTLD_NOW | RTLD_NOLOAD);
    int (*count)(void) = openmp ? (int (*)(void))dlsym(openmp, "omp_get_num_procs") : NULL;
    int found = count ? count() : ask_system_for_cores();
    if (openmp) dlclose(openmp);
    return found;
}

int ndt_count_cores(void) {
    static _Atomic int count;
    if (!count) count = ask_for_cores();
    return count;
}

// Reads the first two numbers of a file. A word such as "max", or a missing file, leaves zeros.
static void read_numbers(const char *folder, const char *name, long *numbers) {
    char path[PATH_MAX + 32], text[64], *end = NULL;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (!file) return;
    if (fgets(text, sizeof text, file)) numbers[0] = strtol(text, &end, 10), numbers[1] = strtol(end, NULL, 10);
    fclose(file);
}

// The lowest quota, in cores, of a control group and of those above it. In a container only the root's folder may
// exist.
static int read_quota_above(const char *mount, const char *controller, const char *group) {
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s%s%s", mount, controller, group);
    int cores = NDT_MOST_THREADS;
    for (char *end = folder + strlen(folder); end && end >= folder + strlen(mount); end = strrchr(folder, '/')) {
        long numbers[3] = {0}; // the quota and its period
        *end = 0;
        read_numbers(folder, *controller ? "cpu.cfs_quota_us" : "cpu.max", numbers);
        if (*controller) read_numbers(folder, "cpu.cfs_period_us", numbers + 1);
        if (numbers[0] > 0 && numbers[1] > 0) cores = least(cores, (numbers[0] - 1) / numbers[1] + 1);
    }
    return cores;
}

// Each line of `groups` is NUMBER:CONTROLLERS:GROUP. Version 2 of cgroups has one line, with no controllers.
int ndt_read_quota(const char *groups, const char *mount) {
    char line[PATH_MAX];
    int cores = NDT_MOST_THREADS;
    FILE *file = fopen(groups, "re");
    while (file && fgets(line, sizeof line, file)) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        if (group && !*controllers) cores = least(cores, read_quota_above(mount, "", group));
        while (group && controllers)
            if (!strcmp(strsep(&controllers, ","), "cpu")) cores = least(cores, read_quota_above(mount, "/cpu", group));
    }
    if (file) fclose(file);
    return cores;
}

// The number in OMP_NUM_THREADS, or 0 if it has none.
static int asked_of_openmp(void) {
    const char *text = getenv("OMP_NUM_THREADS");
    long count = text ? strtol(text, NULL, 10) : 0;
    return count > 0 ? least(count, NDT_MOST_THREADS) : 0;
}

// A number that the user has given overrides the quota.
int ndt_limit_threads(int usual) {
    static _Atomic int most;
    int count = chosen;
    if (!count && !most)
        most = asked_of_openmp() ? NDT_MOST_THREADS : ndt_read_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    return count ? count : least(usual, most);
}

int ndt_get_threads(void) {
    static _Atomic int usual;
    if (!usual) usual = asked_of_openmp() ? asked_of_openmp() : ndt_count_cores();
    return ndt_limit_threads(usual);
}

ndt_status ndt_set_threads(int count) {
    if (count < 0 || count > NDT_MOST_THREADS)
        return NDT_REFUSE("there can be 1 to %d threads, or 0 for the default, not %d", NDT_MOST_THREADS, count);
    chosen = count;
    return NDT_OK;
}
