// The command doctor, which says what ndtc finds on this machine.
#include "build/cache.h"
#include "build/gpu_toolchain.h"
#include "cli/cli.h"
#include "prebuilt/prebuilt.h"
#include "runtime/base/cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static void show_line(const char *label, const char *text) {
    printf("%-14s %s\n", label, text);
}

// Prints a line about a compiler, and says whether it was found and runs.
static bool show_compiler(Context *cx, const char *label, Strings command, const char *wanted, const char *remedy) {
    if (!command.count) {
        printf("%-14s '%s' was not found: %s\n", label, wanted, remedy);
        return false;
    }
    const char *output = NULL;
    PUSH(&cx->arena, command, "--version");
    int status = run_process(cx, command, "/", &output);
    if (strstr(output, "release ")) output = strstr(output, "release ");
    printf("%-14s %s (%.*s)\n", label, command.items[0], (int)strcspn(output, "\n"),
           status ? "it does not run" : output);
    return !status;
}

static NvrtcInfo examine_nvrtc(Context *cx, const char *library) {
    const char *places[] = {cache_open(&cx->arena, true), setting("TMPDIR"), "/tmp"};
    for (int i = 0; i < COUNT_OF(places); i++) {
        const char *folder = places[i] ? mkdtemp(arena_format(&cx->arena, "%s/tmp-XXXXXX", places[i])) : NULL;
        if (!folder) continue;
        NvrtcInfo info = nvrtc_describe(cx, library, folder);
        remove_tree(folder);
        return info;
    }
    return (NvrtcInfo){.trouble = "there is no folder to run it in"};
}

// `gpu` is all zeros if there is none.
static void show_nvrtc(Context *cx, const char *library, const ndt_gpu_info *gpu) {
    NvrtcInfo info = examine_nvrtc(cx, library);
    if (info.trouble) {
        printf("%-14s NVRTC at %s cannot be used (%s): " INSTALL_NVRTC "\n", "CUDA compiler", library, info.trouble);
        return;
    }
    printf("%-14s NVRTC %d.%d, %s\n", "CUDA compiler", CUDA_RELEASE(info.version), library);
    const char *advice = gpu->arch ? nvrtc_advice(&cx->arena, library, &info, gpu->arch) : NULL;
    if (advice)
        printf("%-14s it builds for sm_%d to sm_%d, and not for this GPU: %s\n", "", info.first_arch, info.last_arch,
               advice);
    if (gpu->arch && gpu->cuda_version / 1000 < info.version / 1000)
        printf("%-14s its code needs a later driver than this one for CUDA %d.%d: install one, or pip install "
               "nvidia-cuda-nvrtc-cu12 and set NDT_NVRTC to its libnvrtc\n",
               "", CUDA_RELEASE(gpu->cuda_version));
}

static void show_gpu_compilers(Context *cx, const ndt_gpu_info *gpu) {
    Toolchain toolchain = toolchain_find(cx, NDT_CUDA, &(Request){.will_run = true});
    const char *named = setting("NDT_NVRTC");
    if (toolchain.nvrtc)
        show_nvrtc(cx, toolchain.nvrtc, gpu);
    else if (named && !same_text(named, "none"))
        printf("%-14s NVRTC was not found at NDT_NVRTC=%s: " INSTALL_NVRTC "\n", "CUDA compiler", named);
    else if (toolchain.nvcc.count)
        show_line("CUDA compiler", "nvcc, which is several times slower than NVRTC. For that, " INSTALL_NVRTC);
    else
        show_line("CUDA compiler", "NVRTC was not found: for --target cuda, " INSTALL_NVRTC);
    show_compiler(cx, "nvcc", toolchain.nvcc, toolchain.nvcc_wanted,
                  "for CUDA files with includes or calls of CUDA's runtime, " INSTALL_NVCC);
}

static void show_gpu(Context *cx) {
    const ndt_device_api *cuda = NULL;
    ndt_gpu_info gpu;
    bool has_gpu = !ndt_cuda_open(&cuda) && !cuda->describe(&gpu);
    const char *line = has_gpu ? arena_format(&cx->arena, "%s, sm_%d, %zu MiB, with a driver for CUDA %d.%d", gpu.name,
                                              gpu.arch, gpu.memory >> 20, CUDA_RELEASE(gpu.cuda_version))
                               : arena_format(&cx->arena, "%s. CUDA modules can still be built", ndt_error_message());
    show_gpu_compilers(cx, has_gpu ? &gpu : &(ndt_gpu_info){0});
    show_line("GPU", line);
}

void command_doctor(Invocation *in) {
    Arena *arena = &in->cx->arena;
    show_line("ndtc", NDT_VERSION);
    Toolchain cc = toolchain_find(in->cx, NDT_CPU, &(Request){.will_run = true});
    bool usable =
        show_compiler(in->cx, "C compiler", cc.command, cc.wanted, "install gcc (apt install gcc), or set CC");
    printf("%-14s %ld cores:", "CPU", sysconf(_SC_NPROCESSORS_ONLN));
    for (const ndt_cpu_feature *feature = ndt_cpu_features; feature->name; feature++)
        if (ndt_cpu_has(feature)) printf(" %s", feature->name);
    putchar('\n');
    ndt_module *prebuilt = NULL;
    open_prebuilt(&prebuilt);
    show_line("built-in ops", prebuilt ? arena_format(arena, "prebuilt, in %s", prebuilt_path())
                                       : "compiled on first use, since no prebuilt loops were found: set NDT_PREBUILT");
    ndt_module_close(prebuilt);
    show_gpu(in->cx);
    const char *folder = cache_open(arena, true), *directory = cache_directory(arena);
    const char *trouble = "";
    if (!folder)
        trouble = ": missing or not private, so every run compiles; set NDT_CACHE_DIR";
    else if (access(folder, W_OK))
        trouble = ": read-only";
    printf("%-14s %s%s\n", "cache", directory ? directory : "none", trouble);
    if (!usable) fail_at(in->cx, NO_SPAN, "there is no working C compiler");
}
