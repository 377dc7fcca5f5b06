// Chooses which compilers build a CUDA module, and their flags.
//
// NVRTC and a C compiler are several times quicker than nvcc, and need no toolkit. But they have none of CUDA's headers
// or its runtime library, so nvcc builds a file that has includes, calls that library, or has flags that are not known
// to mean the same to them.
#include "build/gpu_toolchain.h"

#include <stdlib.h>

// nvcc and NVRTC spell these options alike, with one dash or with two.
static bool is_device_flag(Arena *arena, const char *flag) {
    const char *name = flag + strspn(flag, "-");
    if (name == flag) return false;
    if (is_one_of(name, "use_fast_math lineinfo generate-line-info extra-device-vectorization restrict")) return true;
    return strchr(name, '=') &&
           is_one_of(arena_string(arena, name, strcspn(name, "=")), "fmad ftz prec-div prec-sqrt maxrregcount");
}

static bool is_macro_flag(const char *flag) {
    return (starts_with(flag, "-D") || starts_with(flag, "-U")) && flag[2] && !strchr(flag, ',');
}

static bool is_host_flag(const char *flag) {
    return is_macro_flag(flag) || is_one_of(flag, "-O0 -O1 -O2 -O3 -g");
}

// Says what of the file needs nvcc and where that is, or returns NULL.
static const char *why_nvcc(Arena *arena, const Program *program, const Emitted *emitted, Span *span) {
    if (program->includes.count) {
        *span = program->includes_span;
        return "a file with includes";
    }
    if (emitted->needs_headers) {
        *span = emitted->needs_headers->span;
        return emitted->needs_headers->c.name;
    }
    EACH(flag, program->cflags)
        if (!is_device_flag(arena, flag) && !is_host_flag(flag)) return arena_format(arena, "the flag %s", flag);
    EACH(flag, program->ldflags)
        if (!is_one_of(flag, "-lcudart -lm")) return arena_format(arena, "the flag %s", flag);
    return NULL;
}

void choose_gpu_compiler(Context *cx, Toolchain *toolchain, const Program *program, const Emitted *emitted) {
    Span span = NO_SPAN;
    const char *reason = why_nvcc(&cx->arena, program, emitted, &span), *named = setting("NDT_NVRTC");
    if (!reason && toolchain->nvrtc) return;
    if (!reason && named && !same_text(named, "none"))
        fail_with_help(cx, NO_SPAN, INSTALL_NVRTC, "NVRTC was not found at NDT_NVRTC=%s", named);
    if (!toolchain->nvcc.count && reason)
        fail_with_help(cx, span, INSTALL_NVCC, "%s needs the CUDA compiler (nvcc), and '%s' was not found", reason,
                       toolchain->nvcc_wanted);
    if (!toolchain->nvcc.count)
        fail_with_help(cx, NO_SPAN, INSTALL_NVRTC, "there is no CUDA compiler: neither NVRTC nor '%s' was found",
                       toolchain->nvcc_wanted);
    toolchain->command = toolchain->nvcc;
    toolchain->nvrtc = NULL;
}

static const char *exact_arch(const Toolchain *toolchain, const Emitted *emitted) {
    return same_text(toolchain->arch, "sm_90") && emitted->needs_hopper ? "sm_90a" : toolchain->arch;
}

static int arch_number(const char *arch) {
    return (int)strtol(arch + strlen("sm_"), NULL, 10);
}

// Gives the last GPU that code for `arch` runs on, or 0 if there is no limit. Code for a name with a suffix runs on no
// later GPU, or with `f` only on those of its family.
static int last_gpu_arch(const char *arch) {
    const char *suffix = arch + strspn(arch, "sm_0123456789");
    if (!*suffix) return 0;
    return *suffix == 'f' ? arch_number(arch) / 10 * 10 + 9 : arch_number(arch);
}

bool serves_later_gpus(const Toolchain *toolchain, const Emitted *emitted) {
    return !last_gpu_arch(exact_arch(toolchain, emitted));
}

// The lower level saves much of the host compiler's time, and costs code that only launches nothing.
static const char *host_level(const Emitted *emitted) {
    return emitted->only_launches ? "-O1" : "-O3";
}

const char *nvcc_flags(Context *cx, const Toolchain *toolchain, const Program *program, const Emitted *emitted) {
    const char *arch = exact_arch(toolchain, emitted);
    Text flags = {&cx->arena};
    if (arch[strlen(arch) - 1] == 'a')
        text_format(&flags, "-gencode=arch=compute_%s,code=%s", arch + strlen("sm_"), arch);
    else
        text_format(&flags, "-arch=%s", arch);
    if (last_gpu_arch(arch)) text_format(&flags, " -DNDT_LAST_GPU_ARCH=%d", last_gpu_arch(arch));

    text_format(&flags, " %s -shared --no-device-link -Werror cross-execution-space-call", host_level(emitted));
    text_add(&flags, " -Xcompiler -fPIC,-fvisibility=hidden,-fno-strict-aliasing,-pipe");
    // Parsing <cmath> is most of nvcc's time, and C++17's is much the larger. A user's header may need it.
    text_add(&flags, program->includes.count ? " -std=c++17" : " -std=c++14");
    if (program->options.strict_fp) text_add(&flags, " --fmad=false -Xcompiler -ffp-contract=off");
    if (program->options.debug) text_add(&flags, " -g -lineinfo");
    return flags.data;
}

const char *gpu_host_flags(Context *cx, const Toolchain *toolchain, const Program *program, const Emitted *emitted) {
    const char *arch = exact_arch(toolchain, emitted);
    Text flags = {&cx->arena};
    text_format(&flags, "%s -DNDT_GPU_ARCH=%d", host_level(emitted), arch_number(arch));
    if (last_gpu_arch(arch)) text_format(&flags, " -DNDT_LAST_GPU_ARCH=%d", last_gpu_arch(arch));
    text_add(&flags, " -std=gnu11 -pipe -fPIC -fvisibility=hidden -fno-strict-aliasing" ONE_CONDITIONAL_MOVE);
    text_add(&flags, " -Werror=implicit-function-declaration -Werror=int-conversion -Wno-psabi");
    text_add(&flags, " -Wno-unused-command-line-argument");
    if (program->options.strict_fp) text_add(&flags, " -ffp-contract=off");
    if (program->options.debug) text_add(&flags, " -g");
    return flags.data;
}

Strings own_host_flags(Context *cx, const Program *program) {
    Strings flags = {0};
    EACH(flag, program->cflags)
        if (is_host_flag(flag)) PUSH(&cx->arena, flags, flag);
    return flags;
}

Strings nvrtc_options(Context *cx, const Toolchain *toolchain, const Program *program, const Emitted *emitted) {
    Arena *arena = &cx->arena;
    Text text = {arena};
    // NVRTC's own cache would start the driver, which takes longer than most builds. The warning that is turned off is
    // about a function that only the host calls.
    text_format(&text, "-arch=%s --no-cache --device-as-default-execution-space --diag-suppress=177",
                exact_arch(toolchain, emitted));
    if (!emitted->foreign.entries.count) text_add(&text, " --minimal"); // it leaves out names that only a user writes
    if (program->options.strict_fp) text_add(&text, " --fmad=false");
    if (program->options.debug) text_add(&text, " -lineinfo");
    if (setting("NDT_NVRTC_FLAGS")) text_format(&text, " %s", setting("NDT_NVRTC_FLAGS"));
    Strings options = split_words(arena, text.data, " ");
    EACH(flag, program->cflags)
        if (is_macro_flag(flag) || is_device_flag(arena, flag)) PUSH(arena, options, flag);
    return options;
}
