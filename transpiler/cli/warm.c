// warm: builds ops of the standard library, many to a compiler run, and kernel files, on several threads.
#include "base/diagnostics.h"
#include "build/cache.h"
#include "cli/cli.h"
#include "cpu.h"
#include "host/host.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { LARGEST_BATCH = 48, BAR_WIDTH = 40, MOST_JOBS = 256 };

// The loops that serve each of the user's words, on the CPU and on CUDA.
static const struct {
    const char *name, *kinds[2];
} LAYOUTS[] = {
    {"contiguous", {"rows", "flat"}},
    {"broadcast", {"rows tiles", "flat rows strided2"}},
    {"transposed", {"tiles", "tiles wide_tiles"}},
    {"strided", {"rows tiles", "rows strided2 strided4 general"}},
};

typedef struct {
    Invocation *in;
    Request library;
    unsigned dtypes, kinds; // a bit each
    Parts missing;
    VEC(Request) batches;
    pthread_mutex_t lock; // over the rest
    int next, cached, built, total;
    bool failed;
} Warmer;

typedef struct {
    Context cx;
    const Request *request;
    bool was_cached;
} Step;

static void look_up(void *data) {
    Step *step = data;
    step->was_cached = is_cached(&step->cx, step->request);
}

static void build(void *data) {
    Step *step = data;
    Built built = build_module(&step->cx, step->request);
    if (!built.temporary) return;
    remove_tree(built.temporary);
    fail_at(&step->cx, NO_SPAN, "the cache cannot be written to; set NDT_CACHE_DIR");
}

// Each has a context of its own, since the entries together may be larger than one arena can be.
static bool is_missing(Warmer *w, const Request *request) {
    Step step = {.request = request};
    run_compiler(&step.cx, look_up, &step);
    context_free(&step.cx);
    w->cached += step.was_cached;
    return !step.was_cached;
}

static void want_part(Warmer *w, ndt_part part) {
    Request request = w->library;
    request.wanted.parts = (Parts){&part, 1, 0};
    if (is_missing(w, &request)) PUSH(&w->in->cx->arena, w->missing, part);
}

// A reduction's loop follows from its axes, so any layout may need any of them.
static void want_loops(Warmer *w, const ndt_op_info *op, ndt_reduction_info reduction, int instance) {
    const uint8_t *dtypes = ndt_op_instance(op, instance);
    for (int k = 0; k < op->input_count; k++)
        if (op->params[k].group != NDT_NO_GROUP && !(w->dtypes >> dtypes[k] & 1)) return;
    // Converting is copying, so that has a loop for each pair of the dtypes that were named.
    unsigned others = same_text(op->name, "copy") && w->in->dtypes.count ? w->dtypes & ~(1U << *dtypes) : 0;
    for (int kind = 0; kind < NDT_LOOP_KIND_COUNT; kind++) {
        if (!ndt_op_has_loop(reduction, w->library.options.target, kind) ||
            !(reduction.element_count || w->kinds >> kind & 1))
            continue;
        ndt_part part = plain_loop(op, instance, kind);
        want_part(w, part);
        for (part.dtypes[1] = 0; part.dtypes[1] < NDT_DTYPE_COUNT; part.dtypes[1]++)
            if (others >> part.dtypes[1] & 1) want_part(w, part);
    }
}

static void want_ops(Warmer *w, Strings names) {
    Context *cx = w->in->cx;
    Request request = w->library;
    request.wanted.kind = WANT_NO_LOOPS;
    const Program *program = check_kernel_file(cx, &request, request.content).program;
    EACH(name, names) {
        Suggestion suggestion = {name};
        bool known = is_one_of(name, PRODUCT_NAMES);
        EACH(op, program->ops) known |= same_text(name, op.info.name), suggestion_offer(&suggestion, op.info.name);
        EACH(export, program->exports)
            known |= same_text(name, export.family), suggestion_offer(&suggestion, export.family);
        if (!known)
            fail_with_help(cx, NO_SPAN, unknown_op_help(cx, &suggestion),
                           "'%s' is neither an op of the standard library nor a .py file", name);
    }
    bool turns = !w->in->layouts.count || strings_contain(w->in->layouts, "transposed");
    EACH(name, names)
        for (ndt_dtype dtype = NDT_BOOL; dtype <= NDT_F64; dtype++)
            EACH(part, w->dtypes >> dtype & 1 ? product_loops(&cx->arena, program, name, dtype, turns) : (Parts){0})
                want_part(w, part);
    EACH(op, program->ops)
        for (int i = 0; i < op.info.instance_count && (!names.count || strings_contain(names, op.info.name)); i++)
            want_loops(w, &op.info, op.reduction, i);
    EACH(export, program->exports)
        if ((!names.count || strings_contain(names, export.family)) &&
            w->dtypes >> export.function->params.items[0]->type->element->dtype & 1)
            want_part(w, (ndt_part){export.name});
    request.wanted.kind = WANT_OPS;
    request.options.target = NDT_CPU;
    request.arch = NULL;
    build_module(cx, &request);
}

static void read_choices(Warmer *w) {
    const Invocation *in = w->in;
    ndt_device target = in->request.options.target;
    EACH(name, in->dtypes) {
        int dtype = 0;
        while (dtype < NDT_DTYPE_COUNT && !same_text(name, ndt_dtypes[dtype].name)) dtype++;
        if (dtype == NDT_DTYPE_COUNT)
            usage_error("unknown dtype '%s': --dtype takes a list such as f32,bf16,i64", name);
        w->dtypes |= 1U << dtype;
    }
    if (!in->dtypes.count) w->dtypes = ~0U;
    EACH(name, in->layouts)
        if (!is_one_of(name, "contiguous broadcast transposed strided"))
            usage_error("unknown layout '%s': there are contiguous, broadcast, transposed and strided", name);
    for (int i = 0; i < COUNT_OF(LAYOUTS); i++)
        for (int kind = 0; kind < NDT_LOOP_KIND_COUNT; kind++)
            if (!in->layouts.count || strings_contain(in->layouts, LAYOUTS[i].name))
                w->kinds |= (unsigned)is_one_of(ndt_loop_kind_name(kind), LAYOUTS[i].kinds[target]) << kind;
}

static void show_progress(const Warmer *w) {
    if (!isatty(STDERR_FILENO)) return;
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', (size_t)(BAR_WIDTH * w->built / w->total));
    fprintf(stderr, "\r[%-*s] %d of %d%s", BAR_WIDTH, bar, w->built, w->total, w->built == w->total ? "\n" : "");
}

static void *work(void *data) {
    Warmer *w = data;
    pthread_mutex_lock(&w->lock);
    while (w->next < w->batches.count && !w->failed) {
        Step step = {.request = &w->batches.items[w->next++]};
        pthread_mutex_unlock(&w->lock);
        ndt_status status = run_compiler(&step.cx, build, &step);
        context_free(&step.cx);
        pthread_mutex_lock(&w->lock);
        if (status && !w->failed) fprintf(stderr, "%s%s\n", isatty(STDERR_FILENO) ? "\n" : "", ndt_error_message());
        w->failed |= status != NDT_OK;
        w->built += step.request->wanted.parts.count ? step.request->wanted.parts.count : 1;
        if (!w->failed) show_progress(w);
    }
    pthread_mutex_unlock(&w->lock);
    return NULL;
}

static void build_batches(Warmer *w) {
    int jobs = w->in->jobs ? w->in->jobs : ndt_cpu_count(), started = 0;
    int size = (w->missing.count + jobs - 1) / jobs;
    if (size > LARGEST_BATCH) size = LARGEST_BATCH;
    w->total = w->batches.count + w->missing.count;
    for (int first = 0; first < w->missing.count; first += size) {
        PUSH(&w->in->cx->arena, w->batches, w->library);
        int left = w->missing.count - first;
        LAST(w->batches).wanted.parts = (Parts){w->missing.items + first, left < size ? left : size, 0};
    }
    if (w->total) show_progress(w);
    pthread_t threads[MOST_JOBS];
    while (started + 1 < jobs && started + 1 < w->batches.count && started < MOST_JOBS &&
           !pthread_create(&threads[started], NULL, work, w))
        started++;
    work(w);
    while (started--) pthread_join(threads[started], NULL);
}

void command_warm(Invocation *in) {
    Arena *arena = &in->cx->arena;
    const Request *given = &in->request;
    // A program that asks for an op gives no options, so any here would build what it never looks for.
    Warmer w = {
        in,
        {.options.target = given->options.target, .target_given = true, given->arch, {WANT_PARTS}, .log = given->log},
        .lock = PTHREAD_MUTEX_INITIALIZER};
    Strings names = {0};
    bool wants_all = !in->words.count;
    request_library(&w.library);
    read_choices(&w);
    if (!cache_open(arena, true)) fail_at(in->cx, NO_SPAN, "there is no cache to warm; set NDT_CACHE_DIR");
    EACH(word, in->words) {
        Request file = *given;
        file.path = word;
        if (same_text(word, "ndt.ops"))
            wants_all = true;
        else if (!strpbrk(word, "./"))
            PUSH(arena, names, word);
        else if (is_missing(&w, &file))
            PUSH(arena, w.batches, file);
    }
    if (names.count || wants_all) want_ops(&w, wants_all ? (Strings){0} : names);
    if (!w.cached && !w.missing.count && !w.batches.count)
        fail_at(in->cx, NO_SPAN, "none of these ops has an instance for those dtypes");
    build_batches(&w);
    if (w.failed) unwind(in->cx);
    printf("built %d, and found %d in the cache\n", w.built, w.cached);
}
