// Chooses the flags with which a C compiler builds a module for the CPU.
#include "build/toolchain.h"

#include <limits.h>
#include <stdlib.h>

// Whether the command is known to run gcc, and leaves the level of optimisation to ndtc.
static bool is_plain_gcc(const Toolchain *toolchain) {
    char resolved[PATH_MAX];
    EACH(word, toolchain->command)
        if (starts_with(word, "-O")) return false;
    if (!toolchain->command.count || !realpath(toolchain->command.items[0], resolved)) return false;
    return strstr(path_base(resolved), "gcc");
}

// Whether all the work on elements is in the library's `__hot__` functions, which inline all that they call. That is so
// of the loops of ops, apart from products, unless the op brings C of its own or code that cannot be inlined.
static bool works_only_in_hot_functions(const Program *program) {
    if (!program->exports.count || program->includes.count || program->cflags.count || program->ldflags.count)
        return false;
    EACH(export, program->exports)
        if (!export.loop || ndt_loop_form(export.loop->kind) == NDT_MULTIPLIES) return false;
    EACH(function, program->functions)
        if (!ir_is_library(function) && (function->inlining != INLINE_ALLOWED || function->effects & EFFECT_RECURSES))
            return false;
    return true;
}

// Most of a loop's code only finds addresses, and runs as fast at -O1, which takes gcc less than half as long. So the
// level is lowered, and raised again for the hot functions. It cannot be the other way round, since gcc hardly inlines
// into a function of a lower level. The attribute repeats the options that a level or an attribute might reset.
static void spare_the_driver(Text *flags, const char *contraction) {
    text_add(flags, " -O1");
    text_format(flags,
                " -D__hot__=__optimize__(\"O3,unroll-loops,no-strict-aliasing,no-math-errno,no-trapping-math,"
                "fp-contract=%s\")",
                contraction);
}

const char *cc_flags(Context *cx, const Request *request, const Toolchain *toolchain, const Program *program,
                     const Emitted *emitted) {
    const Options *options = &program->options;
    CpuTarget cpu = toolchain_cpu(cx, toolchain);
    bool is_extension = request->python_binding.data;
    if (cpu.is_foreign && (is_extension || request->will_run))
        fail_at(cx, NO_SPAN, "%s builds for another kind of CPU, so %s", toolchain->wanted,
                is_extension ? "it cannot bind to this machine's Python" : "its code cannot run here");

    Text flags = {&cx->arena};
    text_add(&flags, cpu.option);
    if (!cpu.is_arm) text_add(&flags, " " WIDEST_VECTORS);
    text_add(&flags, " " CPU_FLAGS " -std=gnu11 -pipe -shared -fPIC -fvisibility=hidden");
    const char *contraction = options->strict_fp || options->fixes_fusion ? "off" : "fast";
    text_format(&flags, " -ffp-contract=%s", contraction);
    text_add(&flags, emitted->uses_threads ? " -fopenmp" : " -fopenmp-simd");
    if (!options->debug && is_plain_gcc(toolchain) && works_only_in_hot_functions(program))
        spare_the_driver(&flags, contraction);
    else if (program->ops.count)
        text_add(&flags, " -funroll-loops"); // a tenth faster on light ops in the cache
    text_add(&flags, " -Werror=implicit-function-declaration -Werror=int-conversion -Wno-unused-command-line-argument");
    if (options->debug) text_add(&flags, " -g");
    return flags.data;
}
