// The command doctor, which says what ndtc finds on this machine.
#include "build/cache.h"
#include "build/toolchain.h"
#include "cli/cli.h"
#include "runtime/base/cpu.h"

#include <stdio.h>
#include <unistd.h>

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
