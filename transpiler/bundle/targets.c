// Decides what a bundle holds for each of its targets. files.c writes it.
#include "build/cache.h"
#include "build/toolchain.h"
#include "bundle/internal.h"

#include <stdlib.h>
#include <unistd.h>

// The same for any number of jobs, so that a bundle's files are too. Each on CUDA holds a copy of CUDA's runtime.
enum { LARGEST_BATCH = 32, ANY_LATER_GPU = 9999 };

typedef struct {
    const Precompile *task;
    Arena *arena;
    Uses uses;
    Text targets; // their lines of the manifest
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
        Choice alone = {choice.task, choice.file, choice.program};
        choose_from_library(&alone, (Strings){&name, 1, 0});
        if (!alone.parts.count) fail_at(b->task->cx, NO_SPAN, "'%s' has no instance for those dtypes", name);
        EACH(part, alone.parts) choose_part(&choice, part);
    }
    choose_used(&choice, NDT_LIBRARY_NAME, b->uses);
    add_parts(b, &choice, NDT_LIBRARY_NAME);
}

// Code for Hopper may use instructions that no later GPU has. So may code for any architecture with a suffix.
static void describe_target(Bundler *b, const Request *target) {
    Context *cx = b->task->cx;
    text_format(&b->targets, "target %s %s", ndt_device_word(target->options.target), target->arch);
    if (target->options.target == NDT_CPU) {
        EACH(feature, cpu_features(cx, target)) text_format(&b->targets, " %s", feature);
    } else {
        char *suffix = NULL;
        long arch = strtol(target->arch + strlen("sm_"), &suffix, 10);
        text_format(&b->targets, " %ld %ld", arch, *suffix || arch == 90 ? arch : ANY_LATER_GPU);
    }
    text_add_char(&b->targets, '\n');
}

static void add_target(Bundler *b, Request target) {
    Context *cx = b->task->cx;
    Strings modules = {0};
    int before = b->members.count;
    PUSH(b->arena, modules, NDT_LIBRARY_NAME);
    describe_target(b, &target);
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

// With no --arch: this machine's, for --target, or else for each device that the records name.
static Requests list_targets(const Bundler *b) {
    const Precompile *task = b->task;
    Requests wanted = {0}, targets = {0};
    Strings archs = {0};
    EACH(arch, task->archs) {
        PUSH(b->arena, wanted, task->request);
        LAST(wanted).arch = arch;
        if (!task->request.target_given) LAST(wanted).options.target = starts_with(arch, "sm_") ? NDT_CUDA : NDT_CPU;
    }
    EACH(use, task->archs.count || task->request.target_given ? (Uses){0} : b->uses) {
        PUSH(b->arena, wanted, task->request);
        LAST(wanted).options.target = use.device;
    }
    if (!wanted.count) PUSH(b->arena, wanted, task->request);
    EACH(target, wanted) {
        target.target_given = true;
        target.arch = toolchain_find(task->cx, target.options.target, &target).arch;
        if (strings_contain(archs, target.arch)) continue;
        PUSH(b->arena, archs, target.arch);
        PUSH(b->arena, targets, target);
    }
    return targets;
}

Bundled make_bundle(const Precompile *task, const char *folder, const char *depfile) {
    Arena *arena = &task->cx->arena;
    Bundler b = {task, arena, read_records(task->cx, task->records), {arena}};
    Request descriptions = library_request(&(Request){.arch = PORTABLE_CPU, .log = task->request.log});
    descriptions.wanted.kind = WANT_OPS;
    add_member(&b, descriptions, NDT_LIBRARY_NAME, NULL);
    EACH(target, list_targets(&b)) add_target(&b, target);

    // Writing finds these in the cache. With no cache, it builds them one by one.
    Requests requests = {0};
    EACH(member, b.members) PUSH(arena, requests, member.request);
    const char *cache = cache_open(arena, true);
    if (cache && !access(cache, W_OK)) build_batches(task, requests);
    return write_bundle(task, folder, depfile, b.targets.data, b.members);
}
