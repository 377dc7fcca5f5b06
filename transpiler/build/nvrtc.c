// Finds NVRTC, NVIDIA's compiler of device code, and runs it in a process of its own.
#include "build/gpu_toolchain.h"
#include "build/run_nvrtc.h"

#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

// The program of run_nvrtc.c.
extern const char NVRTC_RUNNER[];
extern const unsigned NVRTC_RUNNER_SIZE;

static const char *package_folders;

void set_package_folders(const char *folders) {
    package_folders = folders;
}

static const char *library_in(Arena *arena, const char *folder) {
    static const char *const names[] = {"libnvrtc.so.13", "libnvrtc.so.12"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        const char *path = path_join(arena, folder, names[i]);
        if (file_exists(path)) return path_absolute(arena, path);
    }
    return NULL;
}

// Looks in each of the space-separated folders under `root`.
static const char *library_under(Arena *arena, const char *root, const char *folders) {
    const char *found = NULL;
    EACH(folder, split_words(arena, root ? folders : "", " "))
        if (!found) found = library_in(arena, path_join(arena, root, folder));
    return found;
}

static const char *find_in_toolkit(Arena *arena, const char *nvcc) {
    const char *roots[] = {setting("CUDA_HOME"), nvcc ? path_join(arena, path_directory(arena, nvcc), "..") : NULL,
                           "/usr/local/cuda", "/opt/cuda", setting("CONDA_PREFIX")};
    const char *found = NULL;
    // CUDA_HOME names the only toolkit, as it does for nvcc.
    for (int i = 0; i < (roots[0] ? 1 : COUNT_OF(roots)) && !found; i++)
        found = library_under(arena, roots[i], "lib64 lib");
    return found;
}

// Lists the folders where pip may have put NVIDIA's wheel: the one that holds this code if it is in the package ndt,
// those of the Python that has imported it, and those of an active virtual environment.
static Strings list_package_folders(Arena *arena) {
    Strings folders = {0};
    Dl_info own;
    if (dladdr(NVRTC_RUNNER, &own) && own.dli_fname && starts_with(path_base(own.dli_fname), "_core."))
        PUSH(arena, folders, path_directory(arena, path_directory(arena, own.dli_fname)));
    EACH(folder, split_words(arena, package_folders ? package_folders : "", ":")) PUSH(arena, folders, folder);
    if (!setting("VIRTUAL_ENV")) return folders;
    Text pattern = {arena};
    for (const char *at = setting("VIRTUAL_ENV"); *at; at++) text_format(&pattern, *at == '/' ? "%c" : "\\%c", *at);
    text_add(&pattern, "/lib/python3*/site-packages");
    glob_t found;
    if (glob(pattern.data, 0, NULL, &found)) return folders;
    char first[PATH_MAX];
    snprintf(first, sizeof first, "%s", found.gl_pathv[0]);
    globfree(&found);
    PUSH(arena, folders, arena_format(arena, "%s", first));
    return folders;
}

static const char *find_in_wheel(Arena *arena) {
    const char *found = NULL;
    EACH(folder, list_package_folders(arena))
        if (!found) found = library_under(arena, folder, "nvidia/cu13/lib nvidia/cuda_nvrtc/lib");
    return found;
}

static const char *find_in_system(Arena *arena) {
    const char *found = NULL;
    EACH(folder, split_words(arena, setting("LD_LIBRARY_PATH") ? setting("LD_LIBRARY_PATH") : "", ":"))
        if (!found) found = library_in(arena, folder);
    if (found) return found;
    return library_under(arena, "/usr", NDT_IS_ARM ? "lib/aarch64-linux-gnu lib64" : "lib/x86_64-linux-gnu lib64");
}

const char *nvrtc_find(Arena *arena, const char *nvcc) {
    const char *named = setting("NDT_NVRTC");
    if (named) return !same_text(named, "none") && file_exists(named) ? path_absolute(arena, named) : NULL;
    const char *found = find_in_toolkit(arena, nvcc);
    if (!found) found = find_in_wheel(arena);
    return found ? found : find_in_system(arena);
}

// Returns the dynamic loader that the program asks for.
static const char *runner_loader(void) {
    ElfW(Ehdr) file;
    ElfW(Phdr) segment = {0};
    memcpy(&file, NVRTC_RUNNER, sizeof file);
    for (size_t i = 0; i < file.e_phnum && segment.p_type != PT_INTERP; i++)
        memcpy(&segment, NVRTC_RUNNER + file.e_phoff + i * sizeof segment, sizeof segment);
    return NVRTC_RUNNER + segment.p_offset;
}

// The program is started through its loader. The system would refuse to start it directly, as a busy file, if another
// thread had forked while it was being written.
static int run(Context *cx, const char *library, Strings arguments, const char *folder, const char **output) {
    const char *path = path_join(&cx->arena, folder, "run-nvrtc");
    if (!file_write(path, NVRTC_RUNNER, NVRTC_RUNNER_SIZE, 0700))
        fail_at(cx, NO_SPAN, "cannot write %s: %s", path, strerror(errno));
    Strings command = {0};
    PUSH(&cx->arena, command, runner_loader());
    PUSH(&cx->arena, command, "./run-nvrtc");
    PUSH(&cx->arena, command, library);
    EACH(argument, arguments) PUSH(&cx->arena, command, argument);
    return run_process(cx, command, folder, output);
}

static NvrtcInfo read_description(const char *text) {
    char *at = NULL;
    NvrtcInfo info = {.version = (int)strtol(text, &at, 10)};
    for (int arch; (arch = (int)strtol(at, &at, 10));) {
        if (!info.first_arch || arch < info.first_arch) info.first_arch = arch;
        if (arch > info.last_arch) info.last_arch = arch;
    }
    return info;
}

NvrtcInfo nvrtc_describe(Context *cx, const char *library, const char *folder) {
    const char *output = NULL;
    if (!run(cx, library, (Strings){0}, folder, &output)) return read_description(output);
    return (NvrtcInfo){.trouble = arena_string(&cx->arena, output, strcspn(output, "\n"))};
}

const char *nvrtc_advice(Arena *arena, const char *library, const NvrtcInfo *info, int arch) {
    if (arch < info->first_arch)
        return "install an earlier NVRTC, as with pip install nvidia-cuda-nvrtc-cu12, and set NDT_NVRTC to it";
    if (arch <= info->last_arch) return NULL;
    const char *wheel = find_in_wheel(arena);
    if (wheel && !same_text(wheel, library))
        return arena_format(arena, "install a later CUDA toolkit, or set NDT_NVRTC=%s", wheel);
    if (wheel) return "install a later NVRTC: pip install --upgrade nvidia-cuda-nvrtc";
    return "install a later CUDA toolkit, or pip install nvidia-cuda-nvrtc and set NDT_NVRTC to its libnvrtc";
}

int nvrtc_compile(Context *cx, const char *library, const char *source, Strings options, const char *folder,
                  const char **output) {
    Strings arguments = {0};
    PUSH(&cx->arena, arguments, source);
    EACH(option, options) PUSH(&cx->arena, arguments, option);
    int status = run(cx, library, arguments, folder, output);
    if (WIFEXITED(status) && WEXITSTATUS(status) == NVRTC_UNUSABLE)
        fail_with_help(cx, NO_SPAN, INSTALL_NVRTC, "cannot use NVRTC at %s: %.*s", library, (int)strcspn(*output, "\n"),
                       *output);
    if (!WIFEXITED(status) || WEXITSTATUS(status) != NVRTC_UNKNOWN_GPU) return status;
    NvrtcInfo info = read_description(*output);
    const char *arch = options.items[0] + strlen("-arch=");
    fail_with_help(cx, NO_SPAN, nvrtc_advice(&cx->arena, library, &info, (int)strtol(arch + strlen("sm_"), NULL, 10)),
                   "NVRTC %d.%d at %s builds for GPUs from sm_%d to sm_%d, and not for %s", CUDA_RELEASE(info.version),
                   library, info.first_arch, info.last_arch, arch);
}
