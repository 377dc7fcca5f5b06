// Warms the cache: builds a task's kernel files and ops of the standard library, apart from those that it has already.
//
// For example, if the cache has the f32 loop of `hypot`, a task for its contiguous f32 and f64 loops builds only the
// second, and returns {.built = 1, .cached = 1}.
#include "build/cache.h"
#include "bundle/internal.h"
#include "host/host.h"

enum { LARGEST_BATCH = 48 };

// Adds one to `cached` on a hit. Each look-up has its own context, since all the entries may not fit in one arena.
static bool is_missing(const Request *request, int *cached) {
    bool is_found = is_in_cache(request);
    *cached += is_found;
    return !is_found;
}

// Appends batches for the parts that the cache lacks. They are small enough to give every job one.
static void want_ops(const Precompile *task, Strings names, Requests *batches, int *cached) {
    Choice choice = begin_choice(task, library_request(&task->request));
    Request request = choice.file;
    Parts missing = {0};
    choose_from_library(&choice, names);
    request.wanted.kind = WANT_PARTS;
    EACH(part, choice.parts) {
        request.wanted.parts = (Parts){&part, 1, 0};
        if (is_missing(&request, cached)) PUSH(&task->cx->arena, missing, part);
    }
    int share = missing.count / count_jobs(task) + 1;
    add_batches(&task->cx->arena, batches, choice.file, missing, share < LARGEST_BATCH ? share : LARGEST_BATCH);

    // A program loads the descriptions of the ops before it can ask for a loop.
    request = library_request(&(Request){.log = task->request.log});
    request.wanted.kind = WANT_OPS;
    build_module(task->cx, &request);
}

Warmed warm_cache(const Precompile *task) {
    Arena *arena = &task->cx->arena;
    Requests batches = {0};
    int cached = 0;
    if (!cache_open(arena, true)) fail_at(task->cx, NO_SPAN, "there is no cache to warm; set NDT_CACHE_DIR");
    EACH(path, task->files) {
        Request file = task->request;
        file.path = path;
        if (is_missing(&file, &cached)) PUSH(arena, batches, file);
    }
    if (task->has_library)
        want_ops(task, (Strings){0}, &batches, &cached);
    else if (task->ops.count)
        want_ops(task, task->ops, &batches, &cached);
    if (!cached && !batches.count) fail_at(task->cx, NO_SPAN, "none of these ops has an instance for those dtypes");
    return (Warmed){.built = build_batches(task, batches), .cached = cached};
}
