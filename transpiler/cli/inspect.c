// The commands cache and doctor.
#include "build/cache.h"
#include "build/toolchain.h"
#include "cli/cli.h"
#include "runtime/base/cpu.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

static void remove_files(Context *cx, bool only_stale) {
    int entries = 0;
    size_t bytes = 0;
    EACH(file, cache_files(&cx->arena)) {
        if (only_stale && !cache_is_stale(&file)) continue;
        remove_tree(file.path);
        if (file_exists(file.path) && remove(file.path))
            fail_at(cx, NO_SPAN, "cannot remove %s: %s", file.path, strerror(errno));
        entries += file.is_entry;
        bytes += file.bytes;
    }
    printf("removed %d entr%s, %zu KiB\n", entries, entries == 1 ? "y" : "ies", bytes >> 10);
}

void command_cache(Invocation *in) {
    Arena *arena = &in->cx->arena;
    const char *action = in->words.items[0];
    if (same_text(action, "dir")) {
        if (!cache_directory(arena))
            fail_at(in->cx, NO_SPAN, "there is no cache: none of NDT_CACHE_DIR, XDG_CACHE_HOME and HOME is set");
        puts(cache_directory(arena));
    } else if (same_text(action, "list")) {
        EACH(file, cache_files(arena))
            if (file.is_entry)
                printf("%8zu KiB  %3ld days  %s%s\n", (file.bytes + 1023) >> 10, file.idle_seconds / 86400, file.path,
                       file.is_sound ? "" : "  (damaged)");
    } else if (is_one_of(action, "prune clear")) {
        remove_files(in->cx, same_text(action, "prune"));
    } else {
        refuse_operands(in->command);
    }
}

// Prints a line about the target's compiler, and says whether it was found and runs.
static bool show_compiler(const Invocation *in, ndt_device target, const char *label, const char *remedy) {
    Toolchain toolchain = toolchain_find(in->cx, target, &(Request){.will_run = true});
    if (!toolchain.command.count) {
        printf("%-14s '%s' was not found: %s\n", label, toolchain.wanted, remedy);
        return false;
    }
    const char *output = NULL;
    PUSH(&in->cx->arena, toolchain.command, "--version");
    int status = run_process(in->cx, toolchain.command, "/", &output);
    if (strstr(output, "release ")) output = strstr(output, "release ");
    printf("%-14s %s (%.*s)\n", label, toolchain.command.items[0], (int)strcspn(output, "\n"),
           status ? "it does not run" : output);
    return !status;
}

void command_doctor(Invocation *in) {
    Arena *arena = &in->cx->arena;
    printf("%-14s %s\n", "ndtc", NDT_VERSION);
    bool usable = show_compiler(in, NDT_CPU, "C compiler", "install gcc (apt install gcc), or set CC");
    printf("%-14s %ld cores:", "CPU", sysconf(_SC_NPROCESSORS_ONLN));
    for (const ndt_cpu_feature *feature = ndt_cpu_features; feature->name; feature++)
        if (ndt_cpu_has(feature)) printf(" %s", feature->name);
    putchar('\n');
    show_compiler(in, NDT_CUDA, "CUDA compiler",
                  "for --target cuda, install the CUDA toolkit, or set NVCC or CUDA_HOME");
    const ndt_device_api *cuda = NULL;
    ndt_gpu_info gpu;
    if (ndt_cuda_open(&cuda) || cuda->describe(&gpu))
        printf("%-14s %s. CUDA modules can still be built\n", "GPU", ndt_error_message());
    else
        printf("%-14s %s, sm_%d, %zu MiB\n", "GPU", gpu.name, gpu.arch, gpu.memory >> 20);
    const char *folder = cache_open(arena, true), *directory = cache_directory(arena);
    const char *trouble = "";
    if (!folder)
        trouble = ": missing or not private, so every run compiles; set NDT_CACHE_DIR";
    else if (access(folder, W_OK))
        trouble = ": read-only";
    printf("%-14s %s%s\n", "cache", directory ? directory : "none", trouble);
    if (!usable) fail_at(in->cx, NO_SPAN, "there is no working C compiler");
}
