// Groups parts into batches, and builds those into the cache on several threads. Each batch is one run of the C or
// CUDA compiler, and gives one module. After a failure no further batch starts.
//
// For example, 100 parts with at most 48 to a batch become three requests, of 33, 33 and 34 parts.
#include "bundle/internal.h"
#include "host/host.h"
#include "runtime/base/threads.h"

#include <pthread.h>

enum { MOST_JOBS = 256 };

typedef struct {
    const Precompile *task;
    Requests requests;
    pthread_mutex_t lock; // guards the members below
    int next, built, total;
    bool failed;
} Queue;

typedef struct {
    Context cx;
    const Request *request;
} Step;

int count_jobs(const Precompile *task) {
    if (task->jobs) return task->jobs;
    int cores = ndt_count_cores(), quota = ndt_read_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    return quota < cores ? quota : cores;
}

void add_batches(Arena *arena, Requests *requests, Request file, Parts parts, int most) {
    file.wanted.kind = WANT_PARTS;
    for (int first = 0, left = (parts.count + most - 1) / most; left; left--) {
        file.wanted.parts = (Parts){parts.items + first, (parts.count - first) / left, 0};
        first += file.wanted.parts.count;
        PUSH(arena, *requests, file);
    }
}

// A request for a whole file counts as one.
static int weight(const Request *request) {
    return request->wanted.parts.count ? request->wanted.parts.count : 1;
}

static void build(void *data) {
    Step *step = data;
    step->cx.is_side_job = true;
    Built built = build_module(&step->cx, step->request);
    if (!built.temporary) return;
    remove_tree(built.temporary);
    fail_at(&step->cx, NO_SPAN, "the cache cannot be written to; set NDT_CACHE_DIR");
}

static void *work(void *data) {
    Queue *q = data;
    pthread_mutex_lock(&q->lock);
    while (q->next < q->requests.count && !q->failed) {
        Step step = {.request = &q->requests.items[q->next++]};
        pthread_mutex_unlock(&q->lock);
        ndt_status status = run_compiler(&step.cx, build, &step);
        context_free(&step.cx);
        pthread_mutex_lock(&q->lock);
        if (status && !q->failed) q->task->show_failure(ndt_error_message());
        q->failed |= status != NDT_OK;
        q->built += weight(step.request);
        if (!q->failed) q->task->show_progress(q->built, q->total);
    }
    pthread_mutex_unlock(&q->lock);
    return NULL;
}

int build_batches(const Precompile *task, Requests requests) {
    Queue q = {.task = task, .requests = requests, .lock = PTHREAD_MUTEX_INITIALIZER};
    EACH(request, requests) q.total += weight(&request);
    if (q.total) task->show_progress(0, q.total);
    pthread_t threads[MOST_JOBS];
    // This thread is one of the workers.
    int jobs = count_jobs(task), helpers = (jobs < requests.count ? jobs : requests.count) - 1, started = 0;
    while (started < helpers && started < MOST_JOBS && !pthread_create(&threads[started], NULL, work, &q)) started++;
    work(&q);
    while (started--) pthread_join(threads[started], NULL);
    if (q.failed) unwind(task->cx);
    return q.built;
}
