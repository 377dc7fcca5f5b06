// Builds modules into the cache while the program goes on, with at most one compiler for each thread that it may use.
//
// A worker ends when the queue is empty. Before the process forks or exits, the
// compilers are killed and the workers are joined, so a child inherits no lock or pipe of theirs, and no file is left.
#include "build/toolchain.h"
#include "host/tuner.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

enum { MOST_WORKERS = 16 };

typedef struct {
    pthread_t thread;
    enum { ABSENT, WORKING, ENDED } state;
} Worker;

static struct {
    pthread_mutex_t lock; // guards the members below
    Background *first;
    Worker workers[MOST_WORKERS];
    bool is_stopping;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER};

// Held from the start of a stop to its end, so that threads which fork at once take turns.
static pthread_mutex_t stop_lock = PTHREAD_MUTEX_INITIALIZER;

typedef struct {
    Context cx;
    Background *build;
    bool is_built;
} Job;

// With no cache, the module lasts only as long as its folder, so it is opened here.
static void build_into_cache(void *data) {
    Job *job = data;
    job->cx.is_side_job = true;
    Toolchain toolchain = toolchain_find(&job->cx, NDT_CPU, &job->build->request);
    toolchain_require(&job->cx, &toolchain);
    Built built = build_module(&job->cx, &job->build->request);
    job->is_built = !built.temporary || !ndt_module_open(built.path, &job->build->module);
    if (built.temporary) remove_tree(built.temporary);
}

static void *work(void *data) {
    Worker *worker = data;
    pthread_mutex_lock(&queue.lock);
    for (Background *next; !queue.is_stopping && (next = queue.first);) {
        queue.first = next->next;
        pthread_mutex_unlock(&queue.lock);
        Job job = {.build = next};
        run_compiler_here(&job.cx, build_into_cache, &job);
        context_free(&job.cx);
        pthread_mutex_lock(&queue.lock);
        if (job.is_built)
            next->state = BUILT;
        else
            next->state = queue.is_stopping ? NOT_BUILT : UNBUILDABLE;
    }
    worker->state = ENDED;
    pthread_mutex_unlock(&queue.lock);
    return NULL;
}

// Returns with both locks held. No worker is started meanwhile, so their threads are read without the lock.
static void stop_workers(void) {
    bool exists[MOST_WORKERS];
    pthread_mutex_lock(&stop_lock);
    pthread_mutex_lock(&queue.lock);
    queue.is_stopping = true;
    for (int i = 0; i < MOST_WORKERS; i++) exists[i] = queue.workers[i].state != ABSENT;
    pthread_mutex_unlock(&queue.lock);

    end_side_jobs();
    for (int i = 0; i < MOST_WORKERS; i++)
        if (exists[i]) pthread_join(queue.workers[i].thread, NULL);

    pthread_mutex_lock(&queue.lock);
    for (int i = 0; i < MOST_WORKERS; i++) queue.workers[i].state = ABSENT;
    for (; queue.first; queue.first = queue.first->next) queue.first->state = NOT_BUILT;
}

static void unlock_all(void) {
    pthread_mutex_unlock(&queue.lock);
    pthread_mutex_unlock(&stop_lock);
}

static void resume(void) {
    queue.is_stopping = false;
    allow_side_jobs();
    unlock_all();
}

static void stop_for_good(void) {
    stop_workers();
    unlock_all();
}

static void register_stops(void) {
    pthread_atfork(stop_workers, resume, resume);
    atexit(stop_for_good);
}

// Starts a worker if there may be one more, and says whether any is working. A worker takes none of the host's signals.
static bool start_worker(void) {
    bool is_any_working = false;
    for (int i = 0; i < MOST_WORKERS && i < ndt_get_threads(); i++) {
        Worker *worker = &queue.workers[i];
        is_any_working |= worker->state == WORKING;
        if (worker->state == WORKING) continue;
        if (worker->state == ENDED) pthread_join(worker->thread, NULL);
        sigset_t all, usual;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &usual);
        worker->state = start_compiler_thread(&worker->thread, work, worker) ? ABSENT : WORKING;
        pthread_sigmask(SIG_SETMASK, &usual, NULL);
        return is_any_working || worker->state == WORKING;
    }
    return is_any_working;
}

void build_in_background(Background *build) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_stops);
    pthread_mutex_lock(&queue.lock);
    if (!queue.is_stopping && start_worker()) {
        Background **end = &queue.first;
        while (*end) end = &(*end)->next;
        build->state = BEING_BUILT;
        build->next = NULL;
        *end = build;
    }
    pthread_mutex_unlock(&queue.lock);
}
