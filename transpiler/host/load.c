// Loads a module, and gives it a supplier through which libndt compiles its ops' loops on first use.
#include "build/toolchain.h"
#include "host/host.h"

#include <stdio.h>
#include <stdlib.h>

// A module's file as it was when it was loaded.
typedef struct {
    ndt_supplier hook;
    Context cx; // owns the memory of the members below
    Request request;
    Probes files;
} Origin;

typedef struct {
    Context cx;
    Request request;
    const Origin *origin; // may be NULL
    Built built;
} Job;

// A loop that was built from a changed file could disagree with the loops that are already running.
static void refuse_changes(Job *job) {
    EACH(now, job->built.files) {
        EACH(then, job->origin->files) {
            if (now.root != then.root || !same_text(now.name, then.name)) continue;
            if (now.content.length != then.content.length ||
                (now.content.length && memcmp(now.content.data, then.content.data, now.content.length) != 0))
                fail_at(&job->cx, NO_SPAN, "%s has changed since %s was loaded; load it again", now.name,
                        job->request.path);
        }
    }
}

static void build(void *data) {
    Job *job = data;
    job->request.content = read_kernel_file(&job->cx, &job->request);
    job->built = build_module(&job->cx, &job->request);
    if (job->origin) refuse_changes(job);
}

static ndt_status build_and_open(Request request, const Origin *origin, ndt_module **module, char **open_kernels) {
    Job job = {.request = request, .origin = origin};
    char arch[16];
    *module = NULL;
    const char *chosen = getenv("NDT_GPU_ARCH");
    // The current GPU belongs to a thread, so it is looked up here and not in the compiler's thread.
    if (request.options.target == NDT_CUDA && !request.arch && !(chosen && *chosen)) {
        snprintf(arch, sizeof arch, "sm_%d", installed_gpu_arch(true));
        job.request.arch = arch;
    }
    ndt_status status = run_compiler(&job.cx, build, &job);
    job.request.arch = request.arch;
    if (!status)
        status = origin ? ndt_module_open(job.built.path, module) : open_built(&job.request, &job.built, module);
    if (!status && open_kernels && !(*open_kernels = strdup(job.built.open_kernels))) {
        ndt_module_close(*module);
        *module = NULL;
        status = NDT_FAIL(NDT_ERROR_MEMORY, "the compiler ran out of memory");
    }
    if (job.built.temporary) remove_tree(job.built.temporary);
    context_free(&job.cx);
    return status;
}

ndt_status load_module(Request request, ndt_module **module) {
    return build_and_open(request, NULL, module, NULL);
}

ndt_status load_file(Request request, ndt_module **module, char **open_kernels) {
    return build_and_open(request, NULL, module, open_kernels);
}

ndt_status load_part(Request request, ndt_module **module) {
    static const Origin no_files;
    return build_and_open(request, &no_files, module, NULL);
}

typedef struct {
    Context cx;
    const Request *request;
    bool is_found;
} Lookup;

static void look_up(void *data) {
    Lookup *lookup = data;
    lookup->is_found = is_cached(&lookup->cx, lookup->request);
}

bool is_in_cache(const Request *request) {
    Lookup lookup = {.request = request};
    run_compiler(&lookup.cx, look_up, &lookup);
    context_free(&lookup.cx);
    return lookup.is_found;
}

ndt_status load_more(Request request, const ndt_module *first, ndt_module **module) {
    return build_and_open(request, (const Origin *)ndt_module_supplier(first), module, NULL);
}

static ndt_status build_part(const ndt_supplier *hook, const ndt_part *part, ndt_device device, ndt_module **module) {
    const Origin *origin = (const Origin *)hook;
    Request request = origin->request;
    if (request.arch && starts_with(request.arch, "sm_") != (device == NDT_CUDA)) request.arch = NULL;
    request.options.target = device;
    request.wanted.kind = WANT_PARTS;
    request.wanted.parts = (Parts){(ndt_part *)part, 1, 0};
    return build_and_open(request, origin, module, NULL);
}

static void release_origin(ndt_supplier *hook) {
    context_free(&((Origin *)hook)->cx);
    free(hook);
}

typedef struct {
    Origin *origin;
    const Request *request;
    const Built *built;
} Keeping;

static Bytes keep_bytes(Arena *arena, Bytes bytes) {
    return (Bytes){bytes.data ? arena_string(arena, bytes.data, bytes.length) : NULL, bytes.length};
}

// The host may change directory before the next build.
static const char *keep_path(Arena *arena, const char *path) {
    return arena_format(arena, "%s", path_absolute(arena, path));
}

static void keep_request(void *data) {
    const Keeping *keeping = data;
    const Request *given = keeping->request;
    Origin *origin = keeping->origin;
    Arena *arena = &origin->cx.arena;
    origin->request = (Request){.path = keep_path(arena, given->path),
                                .content = keep_bytes(arena, given->content),
                                .options = given->options,
                                .target_given = true,
                                .wanted.with_imports = given->wanted.with_imports,
                                .arch = given->arch ? arena_format(arena, "%s", given->arch) : NULL,
                                .will_run = true,
                                .log = given->log};
    EACH(directory, given->include_dirs) PUSH(arena, origin->request.include_dirs, keep_path(arena, directory));
    EACH(fragment, given->fragments)
        PUSH(arena, origin->request.fragments,
             {.module = arena_format(arena, "%s", fragment.module),
              .path = arena_format(arena, "%s", fragment.path),
              .text = keep_bytes(arena, fragment.text)});
    EACH(file, keeping->built->files)
        PUSH(arena, origin->files, {file.root, arena_format(arena, "%s", file.name), keep_bytes(arena, file.content)});
}

ndt_status open_built(const Request *request, const Built *built, ndt_module **module) {
    NDT_TRY(ndt_module_open(built->path, module));
    if (!ndt_module_describe(*module)->op_count && !built->files.count) return NDT_OK;
    Origin *origin = calloc(1, sizeof *origin);
    if (origin) {
        origin->hook = (ndt_supplier){build_part, release_origin};
        context_init(&origin->cx);
        ndt_module_set_supplier(*module, &origin->hook);
        if (attempt(&origin->cx, keep_request, &(Keeping){origin, request, built})) return NDT_OK;
    }
    ndt_module_close(*module);
    *module = NULL;
    return NDT_FAIL(NDT_ERROR_MEMORY, "the compiler ran out of memory");
}
