// Decides which modules a bundle holds, has them built, and hands them to write.c.
//
// For example, a bundle of the file gates.py and the op `negative` holds:
//
//   - a module that describes the library's ops, which serves every target;
//   - for each target, a module with the kernels of gates.py and the descriptions of its ops;
//   - for each target, modules with the chosen loops of those ops and of `negative`.
#include "build/cache.h"
#include "build/toolchain.h"
#include "bundle/internal.h"

#include <unistd.h>

// The size of a batch does not depend on the number of jobs, so neither do a bundle's files. It is large because each
// module for CUDA holds a copy of CUDA's runtime.
enum { LARGEST_BATCH = 32 };

typedef struct {
    const Precompile *task;
    Arena *arena;
    Uses uses;
    Text targets; // the manifest's lines that describe the targets
    Members members;
} Bundler;

static void add_member(Bundler *b, Request request, const char *module, const Program *program) {
    request.is_exact = true;
    PUSH(b->arena, b->members, {request, module, program});
}

static void add_parts(Bundler *b, const Choice *choice, const char *module) {
    Requests batches = {0};
    add_batches(b->arena, &batches, choice->file, choice->parts, LARGEST_BATCH);
    EACH(batch, batches) add_member(b, batch, module, choice->program);
}

// `modules` holds the names that are taken on this target.
static void add_file(Bundler *b, Request file, Strings *modules) {
    Choice choice = begin_choice(b->task, file);
    const char *module = emit_module_name(b->task->cx, choice.program->name);
    if (strings_contain(*modules, module))
        fail_at(b->task->cx, NO_SPAN, "%s cannot be bundled: another module is named '%s' too", file.path, module);
    PUSH(b->arena, *modules, module);
    add_member(b, choice.file, module, choice.program);
    if (!choose_used(&choice, module, b->uses)) choose_ops(&choice, (Strings){0});
    add_parts(b, &choice, module);
}

static void add_library(Bundler *b, const Request *target) {
    if (!b->task->has_library && !b->task->ops.count && !b->uses.count) return;
    Choice choice = begin_choice(b->task, library_request(target));
    if (b->task->has_library) choose_from_library(&choice, (Strings){0});
    EACH(name, b->task->ops) {
        // Each op is first chosen alone, to find out whether it gives any part.
        Choice alone = {.task = choice.task, .file = choice.file, .program = choice.program};
        choose_from_library(&alone, (Strings){&name, 1, 0});
        if (!alone.parts.count) fail_at(b->task->cx, NO_SPAN, "'%s' has no instance for those dtypes", name);
        EACH(part, alone.parts) choose_part(&choice, part);
    }
    choose_used(&choice, NDT_LIBRARY_NAME, b->uses);
    add_parts(b, &choice, NDT_LIBRARY_NAME);
}

static void add_target(Bundler *b, Request target) {
    Context *cx = b->task->cx;
    Strings modules = {0};
    int before = b->members.count;
    PUSH(b->arena, modules, NDT_LIBRARY_NAME);
    describe_target(cx, &target, &b->targets);
    EACH(path, b->task->files) {
        target.path = path;
        add_file(b, target, &modules);
    }
    add_library(b, &target);
    EACH(use, b->uses)
        if (use.device == target.options.target && !strings_contain(modules, use.module))
            fail_with_help(cx, NO_SPAN, "name its kernel file too, or remove the line",
                           "%s:%d: the run used an op of the module '%s'", use.path, use.row, use.module);
    if (b->members.count == before)
        fail_with_help(cx, NO_SPAN, "record a run on that device, or name some ops",
                       "there is nothing to bundle for %s", target.arch);
}

Bundled make_bundle(const Precompile *task, const char *folder, const char *depfile) {
    Arena *arena = &task->cx->arena;
    Bundler b = {.task = task, .arena = arena, .uses = read_records(task->cx, task->records), .targets = {arena}};
    Request descriptions = library_request(&(Request){.arch = PORTABLE_CPU, .log = task->request.log});
    descriptions.wanted.kind = WANT_OPS;
    add_member(&b, descriptions, NDT_LIBRARY_NAME, NULL);
    EACH(target, list_targets(task, b.uses)) add_target(&b, target);

    // The members are built in parallel, and write_bundle finds them in the cache. With no cache, it builds each
    // itself.
    Requests requests = {0};
    EACH(member, b.members) PUSH(arena, requests, member.request);
    const char *cache = cache_open(arena, true);
    if (cache && !access(cache, W_OK)) build_batches(task, requests);
    return write_bundle(task, folder, depfile, b.targets.data, b.members);
}
