// Warms the cache: builds ops of the standard library, many to a compiler run, and kernel files, unless the cache has
// them.
#include "build/cache.h"
#include "bundle/internal.h"
#include "host/host.h"

enum { LARGEST_BATCH = 48 };

typedef struct {
    Context cx;
    const Request *request;
    bool was_cached;
} Lookup;

static void look_up(void *data) {
    Lookup *lookup = data;
    lookup->was_cached = is_cached(&lookup->cx, lookup->request);
}

// Each has a context of its own, since the entries together may be larger than one arena can be.
static bool is_missing(const Request *request, int *cached) {
    Lookup lookup = {.request = request};
    run_compiler(&lookup.cx, look_up, &lookup);
    context_free(&lookup.cx);
    *cached += lookup.was_cached;
    return !lookup.was_cached;
}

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
    bool wants_all = task->has_library || (!task->ops.count && !task->files.count);
    if (task->ops.count || wants_all) want_ops(task, wants_all ? (Strings){0} : task->ops, &batches, &cached);
    if (!cached && !batches.count) fail_at(task->cx, NO_SPAN, "none of these ops has an instance for those dtypes");
    return (Warmed){build_batches(task, batches), cached};
}
