// Finds the compilers, says what they build for, and gives the text that stands for them in the cache's keys.
#include "build/gpu_toolchain.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *setting(const char *name) {
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

static bool is_program(const char *path) {
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode) && !access(path, X_OK);
}

static const char *find_program(Arena *arena, const char *name) {
    if (strchr(name, '/')) return is_program(name) ? path_absolute(arena, name) : NULL;
    EACH(folder, split_words(arena, setting("PATH") ? setting("PATH") : "", ":")) {
        const char *path = arena_format(arena, "%s/%s", folder, name);
        if (is_program(path)) return path_absolute(arena, path);
    }
    return NULL;
}

// The text is one path if such a program exists, spaces and all. Otherwise it is several words, as in "ccache gcc".
static Strings find_command(Arena *arena, const char *text) {
    Strings words = {0};
    const char *whole = find_program(arena, text);
    if (whole)
        PUSH(arena, words, whole);
    else
        words = split_words(arena, text, " \t");
    if (words.count && !(words.items[0] = find_program(arena, words.items[0]))) words.count = 0;
    return words;
}

// Adds the file's place, size and time, and says whether there is such a file.
static bool add_file_identity(Text *identity, const char *name, const char *path) {
    char resolved[PATH_MAX];
    struct stat status;
    if (!path || !realpath(path, resolved) || stat(resolved, &status)) return false;
    text_format(identity, "%s %s %lld %lld.%ld\n", name, resolved, (long long)status.st_size,
                (long long)status.st_mtime, status.st_mtim.tv_nsec);
    return true;
}

static void add_program_identity(Arena *arena, Text *identity, const char *word) {
    if (!add_file_identity(identity, path_base(word), *word == '-' ? NULL : find_program(arena, word)))
        text_format(identity, "%s\n", word);
}

// Finds the command that `*wanted` names. If that is NULL it tries the usual three, and sets it to the first of them.
static Strings find_compiler(Arena *arena, const char **wanted, const char *const usual[3]) {
    if (*wanted) return find_command(arena, *wanted);
    Strings command = {0};
    *wanted = usual[0];
    for (int i = 0; i < 3 && !command.count; i++) command = find_command(arena, usual[i]);
    return command;
}

// Which of the GPU's compilers builds a file is known only once it has been read, so the identity covers them all.
static void find_gpu_compilers(Arena *arena, Toolchain *toolchain, Text *identity) {
    static const char *const usual[] = {"nvcc", "/usr/local/cuda/bin/nvcc", "/opt/cuda/bin/nvcc"};
    toolchain->nvcc_wanted = setting("NVCC");
    if (!toolchain->nvcc_wanted && setting("CUDA_HOME"))
        toolchain->nvcc_wanted = path_join(arena, setting("CUDA_HOME"), "bin/nvcc");
    toolchain->nvcc = find_compiler(arena, &toolchain->nvcc_wanted, usual);
    toolchain->nvrtc = nvrtc_find(arena, toolchain->nvcc.count ? toolchain->nvcc.items[0] : NULL);
    add_file_identity(identity, "NVRTC", toolchain->nvrtc);
    EACH(word, toolchain->nvcc) add_program_identity(arena, identity, word);
    if (toolchain->nvcc.count) add_program_identity(arena, identity, "gcc");
    text_format(identity, "%s\n", setting("NDT_NVRTC_FLAGS") ? setting("NDT_NVRTC_FLAGS") : "");
}

static const char *resolve_arch(Context *cx, ndt_device target, const char *arch, bool will_run) {
    const char *option = arch ? "--arch " : "NDT_GPU_ARCH=";
    if (!arch && target == NDT_CUDA) arch = setting("NDT_GPU_ARCH");
    if (!arch || same_text(arch, "native"))
        return target == NDT_CPU ? "native" : arena_format(&cx->arena, "sm_%d", installed_gpu_arch(will_run));
    bool is_name = *arch && !arch[strspn(arch, "abcdefghijklmnopqrstuvwxyz0123456789_-+.")];
    bool suits_target = (target == NDT_CUDA) == starts_with(arch, "sm_");
    if (!is_name || !suits_target)
        fail_at(cx, NO_SPAN, "%s%s is not a %s", option, arch,
                target == NDT_CUDA ? "GPU architecture, such as sm_90" : "CPU architecture, such as x86-64-v3");
    return arch;
}

Toolchain toolchain_find(Context *cx, ndt_device target, const Request *request) {
    static const char *const influences[] = {
        "CPATH",     "C_INCLUDE_PATH", "LIBRARY_PATH", "CPLUS_INCLUDE_PATH", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS",
        "NVCC_CCBIN"};
    Arena *arena = &cx->arena;
    Toolchain toolchain = {target, .wanted = setting("CC"),
                           .arch = resolve_arch(cx, target, request->arch, request->will_run)};
    toolchain.command = find_compiler(arena, &toolchain.wanted, (const char *const[]){"gcc", "cc", "clang"});

    Text identity = {arena};
    text_format(&identity, "%d %s\n", target, toolchain.arch);
    EACH(word, toolchain.command) add_program_identity(arena, &identity, word);
    if (target == NDT_CUDA) find_gpu_compilers(arena, &toolchain, &identity);
    const ndt_cpu_identity *cpu = same_text(toolchain.arch, "native") ? ndt_cpu_identify() : NULL;
    for (int i = 0; cpu && i < COUNT_OF(cpu->words); i++) text_format(&identity, "%x ", cpu->words[i]);
    for (int i = 0; i < COUNT_OF(influences); i++)
        text_format(&identity, "%s\n", setting(influences[i]) ? setting(influences[i]) : "");
    toolchain.identity = identity.data;
    return toolchain;
}

void toolchain_require(Context *cx, const Toolchain *toolchain) {
    if (toolchain->command.count) return;
    fail_with_help(cx, NO_SPAN, "install gcc or clang, or set CC", "the C compiler '%s' was not found",
                   toolchain->wanted);
}

static bool builds_for_arm(Context *cx, const Toolchain *toolchain) {
    Strings command = {0};
    const char *triple = "";
    EACH(word, toolchain->command) PUSH(&cx->arena, command, word);
    PUSH(&cx->arena, command, "-dumpmachine");
    if (!setting("CC") || !toolchain->command.count || run_process(cx, command, "/", &triple) ||
        !strstr(triple, "-linux"))
        return NDT_IS_ARM;
    if (!strstr(triple, "aarch64-") && !strstr(triple, "x86_64-"))
        fail_at(cx, NO_SPAN, "%s builds for %.*s, and ndtc only for x86-64 and AArch64", toolchain->wanted,
                (int)strcspn(triple, "\n"), triple);
    return strstr(triple, "aarch64-");
}

CpuTarget toolchain_cpu(Context *cx, const Toolchain *toolchain) {
    bool is_arm = builds_for_arm(cx, toolchain), is_foreign = is_arm != NDT_IS_ARM;
    const char *arch = toolchain->arch;
    if (is_foreign && (same_text(arch, "native") || same_text(arch, PORTABLE_CPU)))
        arch = is_arm ? "armv8-a" : "x86-64";
    bool names_a_core = is_arm && !starts_with(arch, "armv");
    const char *option = arena_format(&cx->arena, names_a_core ? "-mcpu=%s" : "-march=%s", arch);
    return (CpuTarget){.is_arm = is_arm, .is_foreign = is_foreign, .option = option};
}

int gpu_architecture(Context *cx, const Request *request) {
    const char *arch = request->arch && starts_with(request->arch, "sm_") ? request->arch : NULL;
    return (int)strtol(resolve_arch(cx, NDT_CUDA, arch, request->will_run) + strlen("sm_"), NULL, 10);
}

// Only the compiler knows which features an architecture's name stands for, so its predefined macros are read.
Strings cpu_features(Context *cx, const Request *request) {
    Toolchain toolchain = toolchain_find(cx, NDT_CPU, request);
    toolchain_require(cx, &toolchain);
    const char *const words[] = {toolchain_cpu(cx, &toolchain).option, "-dM", "-E", "-xc", "-"}, *macros = NULL;
    for (int i = 0; i < COUNT_OF(words); i++) PUSH(&cx->arena, toolchain.command, words[i]);
    run_process(cx, toolchain.command, "/", &macros);
    Strings features = {0};
    for (const ndt_cpu_feature *feature = ndt_cpu_features; feature->name; feature++)
        if (strstr(macros, arena_format(&cx->arena, "#define %s ", feature->macro)))
            PUSH(&cx->arena, features, feature->name);
    return features;
}

int native_vector_bytes(Context *cx, ndt_device target, const Request *request) {
    const char *arch = request->arch;
    if (target == NDT_CUDA || (arch && starts_with(arch, "sm_"))) return 16;
    if (!arch || same_text(arch, "native")) {
        Toolchain toolchain = toolchain_find(cx, NDT_CPU, request);
        return toolchain_cpu(cx, &toolchain).is_foreign ? 16 : ndt_cpu_vector_bytes();
    }
    Strings features = cpu_features(cx, request);
    if (strings_contain(features, "avx512f")) return 64;
    return strings_contain(features, "avx") ? 32 : 16;
}
