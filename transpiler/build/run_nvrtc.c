// A program that runs NVRTC once. The compiler holds a copy of it, and nvrtc.c starts that as it would any other
// compiler. So a crash of NVRTC, its locks, its memory and its change to the stack's limit never touch the host
// process.
//
//     run-nvrtc LIBRARY                     prints NVRTC's version and the GPUs that it knows: "13000 75 80 ..."
//     run-nvrtc LIBRARY SOURCE OPTION...    prints NVRTC's log, and writes the three files that run_nvrtc.h names
//
// The first option is the architecture, as in -arch=sm_90.
#include "run_nvrtc.h"

#include <dlfcn.h>
#include <limits.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define NVRTC_CALLS(X)                                                                                                 \
    X(version, nvrtcVersion, int *major, int *minor)                                                                   \
    X(count_archs, nvrtcGetNumSupportedArchs, int *count)                                                              \
    X(list_archs, nvrtcGetSupportedArchs, int *archs)                                                                  \
    X(create, nvrtcCreateProgram, void **program, const char *text, const char *name, int headers, void *, void *)     \
    X(compile, nvrtcCompileProgram, void *program, int count, char **options)                                          \
    X(log_size, nvrtcGetProgramLogSize, void *program, size_t *size)                                                   \
    X(log, nvrtcGetProgramLog, void *program, char *text)                                                              \
    X(cubin_size, nvrtcGetCUBINSize, void *program, size_t *size)                                                      \
    X(cubin, nvrtcGetCUBIN, void *program, char *bytes)                                                                \
    X(ptx_size, nvrtcGetPTXSize, void *program, size_t *size)                                                          \
    X(ptx, nvrtcGetPTX, void *program, char *text)

static struct {
#define X(name, symbol, ...) int (*name)(__VA_ARGS__);
    NVRTC_CALLS(X)
#undef X
} nvrtc;

enum { MOST_ARCHS = 256 };

static int version, arch_count, archs[MOST_ARCHS];

// Everything is freed by the end of the process. NVRTC's own clean-up would only delay that.
static _Noreturn void finish(int status) {
    fflush(stdout);
    _Exit(status);
}

static _Noreturn void fail(int status, const char *message) {
    puts(message);
    finish(status);
}

// A small build touches thousands of new pages, and in a virtual machine each is slow to get. So the heap starts large,
// in huge pages where the system has them, and never shrinks.
static void prepare_heap(void) {
    enum { HEAP_BYTES = 128 << 20, HUGE_PAGE = 2 << 20 };
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    char *heap = malloc(HEAP_BYTES);
    if (heap) madvise(heap + -(uintptr_t)heap % HUGE_PAGE, HEAP_BYTES - HUGE_PAGE, MADV_HUGEPAGE);
    free(heap);
}

// NVRTC opens its builtins by their bare name, which finds the copy beside it only if that is loaded already.
static void load_builtins(const char *library, int major, int minor) {
    char resolved[PATH_MAX], path[2 * PATH_MAX];
    if (!realpath(library, resolved)) return;
    *strrchr(resolved, '/') = 0;
    snprintf(path, sizeof path, "%s/libnvrtc-builtins.so.%d.%d", resolved, major, minor);
    dlopen(path, RTLD_LAZY);
}

static void load(const char *path) {
    void *library = dlopen(path, RTLD_LAZY);
    if (!library) fail(NVRTC_UNUSABLE, dlerror());
#define X(name, symbol, ...)                                                                                           \
    if (!(*(void **)&nvrtc.name = dlsym(library, #symbol))) fail(NVRTC_UNUSABLE, dlerror());
    NVRTC_CALLS(X)
#undef X
    int major = 0, minor = 0;
    if (nvrtc.version(&major, &minor) || nvrtc.count_archs(&arch_count) || arch_count < 1 || arch_count > MOST_ARCHS ||
        nvrtc.list_archs(archs))
        fail(NVRTC_UNUSABLE, "it does not say what it is");
    if (major < 12) fail(NVRTC_UNUSABLE, "it is older than CUDA 12.0");
    version = 1000 * major + 10 * minor;
    load_builtins(path, major, minor);
}

static _Noreturn void describe(int status) {
    printf("%d", version);
    for (int i = 0; i < arch_count; i++) printf(" %d", archs[i]);
    finish(status);
}

static bool knows_arch(const char *option) {
    long wanted = strtol(option + strlen("-arch=sm_"), NULL, 10);
    for (int i = 0; i < arch_count; i++)
        if (archs[i] == wanted) return true;
    return false;
}

// These options only save time, so each is left out for an NVRTC that is too old to have it.
static bool knows_option(const char *option) {
    if (!strcmp(option, "--minimal")) return version >= 12040;
    return strcmp(option, "--no-cache") != 0 || version >= 12090;
}

static char *read_source(const char *path) {
    char *text = NULL;
    size_t room = 0;
    FILE *file = fopen(path, "r");
    if (!file || getdelim(&text, &room, 0, file) < 0) fail(NVRTC_FAILED, "cannot read the source");
    fclose(file);
    return text;
}

static void write_result(const char *path, const void *bytes, size_t size) {
    FILE *file = fopen(path, "w");
    if (!file || fwrite(bytes, 1, size, file) != size || fclose(file)) {
        perror(path);
        finish(NVRTC_FAILED);
    }
}

static char *fetch(void *program, int (*measure)(void *, size_t *), int (*copy)(void *, char *), size_t *size) {
    char *bytes = measure(program, size) ? NULL : calloc(1, *size + 1);
    if (!bytes || copy(program, bytes)) fail(NVRTC_FAILED, "cannot fetch what NVRTC has made");
    return bytes;
}

int main(int argc, char **argv) {
    if (argc < 2) return NVRTC_FAILED;
    prepare_heap();
    load(argv[1]);
    if (argc < 4) describe(0);
    char **options = argv + 3;
    if (!knows_arch(options[0])) describe(NVRTC_UNKNOWN_GPU);
    int count = 0;
    for (int i = 3; i < argc; i++)
        if (knows_option(argv[i])) options[count++] = argv[i];

    void *program = NULL;
    size_t size = 0;
    if (nvrtc.create(&program, read_source(argv[2]), argv[2], 0, NULL, NULL)) fail(NVRTC_FAILED, "cannot start NVRTC");
    int status = nvrtc.compile(program, count, options);
    fputs(fetch(program, nvrtc.log_size, nvrtc.log, &size), stdout);
    if (status) finish(NVRTC_FAILED);

    const char *cubin = fetch(program, nvrtc.cubin_size, nvrtc.cubin, &size);
    write_result(NVRTC_CUBIN_FILE, cubin, size);
    const char *ptx = fetch(program, nvrtc.ptx_size, nvrtc.ptx, &size);
    write_result(NVRTC_PTX_FILE, ptx, size);
    write_result(NVRTC_VERSION_FILE, &version, sizeof version);
    finish(0);
}
