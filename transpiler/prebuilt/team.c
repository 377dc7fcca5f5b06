// Shares a prebuilt loop among threads.
//
// The threads are those of GNU's OpenMP, which compiled loops use too, so that two sets of idle threads do not compete.
// That library comes with the C compiler. On a machine without it, each job that is long enough starts its own threads.
#include "prebuilt/walk.h"
#include "runtime/module/supplier.h"

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>

enum { STARTED_SHARE_NS = 100000 }; // the work that pays for starting a thread

static struct {
    void (*parallel)(void (*run)(void *), void *data, unsigned threads, unsigned flags);
    int (*thread)(void), (*thread_count)(void);
} openmp;

static void load_openmp(void) {
    void *library = dlopen("libgomp.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library) return;
    ndt_adopt_threads(library);
    *(void **)&openmp.thread = dlsym(library, "omp_get_thread_num");
    *(void **)&openmp.thread_count = dlsym(library, "omp_get_num_threads");
    *(void **)&openmp.parallel = dlsym(library, "GOMP_parallel");
}

int count_team(int64_t tasks, double nanoseconds) {
    static pthread_once_t loaded = PTHREAD_ONCE_INIT;
    if (tasks <= 1) return 1;
    pthread_once(&loaded, load_openmp);
    if (!openmp.parallel && nanoseconds < (double)tasks * STARTED_SHARE_NS)
        tasks = (int64_t)(nanoseconds / STARTED_SHARE_NS);
    return (int)greater(lesser(tasks, ndt_get_threads()), 1);
}

typedef struct {
    void (*run)(void *job, int task);
    void *job;
    int count;
    bool is_watched; // whether the host may interrupt the call
} Team;

typedef struct {
    const Team *team;
    int task;
    pthread_t thread;
    bool is_started;
} Member;

static void run_task(const Team *team, int thread, int task) {
    jmp_buf landing;
    if (!team->is_watched) {
        team->run(team->job, task);
        return;
    }
    if (!setjmp(landing) && copies.services->enter_tile(thread, landing)) team->run(team->job, task);
    copies.services->leave_tile(thread);
}

// OpenMP may give fewer threads than were asked for, as it does inside another parallel region.
static void run_in_openmp(void *data) {
    const Team *team = data;
    int thread = openmp.thread();
    for (int task = thread; task < team->count; task += openmp.thread_count()) run_task(team, thread, task);
}

static void *run_member(void *data) {
    const Member *member = data;
    run_task(member->team, member->task, member->task);
    return NULL;
}

static void run_on_new_threads(const Team *team) {
    int count = team->count;
    Member members[count];
    for (int task = 0; task < count; task++) {
        members[task] = (Member){team, task};
        members[task].is_started = task && !pthread_create(&members[task].thread, NULL, run_member, &members[task]);
    }
    for (int task = 0; task < count; task++) {
        if (members[task].is_started)
            pthread_join(members[task].thread, NULL);
        else
            run_task(team, 0, task);
    }
}

void run_team(int count, void (*run)(void *job, int task), void *job) {
    if (count == 1) {
        run(job, 0);
        return;
    }
    Team team = {run, job, count, copies.services->begin_team()};
    if (openmp.parallel)
        openmp.parallel(run_in_openmp, &team, (unsigned)count, 0);
    else
        run_on_new_threads(&team);
    if (team.is_watched) copies.services->end_team();
}
