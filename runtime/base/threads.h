// How many threads the CPU's loops use.
#ifndef NDT_THREADS_H
#define NDT_THREADS_H

enum { NDT_MOST_THREADS = 1024 };

// The cores that this process could use when it first asked. Ask before loading OpenMP, which may bind the thread.
int ndt_count_cores(void);
// The cores' worth of time that the process's control groups allow, rounded up; or NDT_MOST_THREADS. `groups` and
// `mount` are normally /proc/self/cgroup and /sys/fs/cgroup.
int ndt_read_quota(const char *groups, const char *mount);
// How many threads should share a loop for which OpenMP would start `usual`.
int ndt_limit_threads(int usual);

#endif
