// Builds many modules into the cache, on several threads, with a progress bar.
#include "cli/cli.h"
#include "host/host.h"
#include "threads.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 40, MOST_JOBS = 256 };

typedef struct {
    Requests requests;
    pthread_mutex_t lock; // over the rest
    int next, built, total;
    bool failed;
} Queue;

typedef struct {
    Context cx;
    const Request *request;
} Step;

int count_jobs(const Invocation *in) {
    int cores = ndt_count_cores(), quota = ndt_read_quota("/proc/self/cgroup", "/sys/fs/cgroup");
    return in->jobs ? in->jobs : quota < cores ? quota : cores;
}

void add_batches(Arena *arena, Requests *requests, Request file, Parts parts, int most) {
    file.wanted.kind = WANT_PARTS;
    for (int first = 0, left = (parts.count + most - 1) / most; left; left--) {
        file.wanted.parts = (Parts){parts.items + first, (parts.count - first) / left, 0};
        first += file.wanted.parts.count;
        PUSH(arena, *requests, file);
    }
}

static int weight(const Request *request) {
    return request->wanted.parts.count ? request->wanted.parts.count : 1;
}

static void build(void *data) {
    Step *step = data;
    Built built = build_module(&step->cx, step->request);
    if (!built.temporary) return;
    remove_tree(built.temporary);
    fail_at(&step->cx, NO_SPAN, "the cache cannot be written to; set NDT_CACHE_DIR");
}

static void show_progress(const Queue *q) {
    if (!isatty(STDERR_FILENO)) return;
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', (size_t)(BAR_WIDTH * q->built / q->total));
    fprintf(stderr, "\r[%-*s] %d of %d%s", BAR_WIDTH, bar, q->built, q->total, q->built == q->total ? "\n" : "");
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
        if (status && !q->failed) fprintf(stderr, "%s%s\n", isatty(STDERR_FILENO) ? "\n" : "", ndt_error_message());
        q->failed |= status != NDT_OK;
        q->built += weight(step.request);
        if (!q->failed) show_progress(q);
    }
    pthread_mutex_unlock(&q->lock);
    return NULL;
}

int build_batches(const Invocation *in, Requests requests) {
    Queue q = {requests, PTHREAD_MUTEX_INITIALIZER};
    EACH(request, requests) q.total += weight(&request);
    if (q.total) show_progress(&q);
    pthread_t threads[MOST_JOBS];
    int started = 0;
    while (started + 1 < count_jobs(in) && started + 1 < requests.count && started < MOST_JOBS &&
           !pthread_create(&threads[started], NULL, work, &q))
        started++;
    work(&q);
    while (started--) pthread_join(threads[started], NULL);
    if (q.failed) unwind(in->cx);
    return q.built;
}
