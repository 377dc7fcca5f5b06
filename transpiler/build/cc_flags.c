// Chooses the flags with which a C compiler builds a module for the CPU.
#include "build/toolchain.h"

// The outer unit only finds addresses, so it needs less than -O3. Its helpers must be inlined as they are at that
// level.
#define OUTER_FLAGS                                                                                                    \
    "-O2 --param=max-inline-insns-single=200 --param=max-inline-insns-auto=30 --param=early-inlining-insns=14"

// Lowering gives a kernel's loops their versions for unit strides. gcc would make more of them out of the general
// versions, which takes up to half of a build. clang ignores these.
#define NO_STRIDE_VERSIONS " --param=loop-versioning-max-inner-insns=0 --param=loop-versioning-max-outer-insns=0"

// Other kinds gain from the C compiler seeing both sides of their inner calls. In two units, a softmax of short rows
// is a tenth slower, and a scan takes over half as long again.
static bool makes_few_calls(int kind) {
    return ndt_loop_form(kind) == NDT_MAPS || kind == NDT_LOOP_REDUCE_ROWS;
}

bool suits_two_units(const Program *program) {
    if (program->options.target != NDT_CPU || program->options.debug || !program->is_only_loaded) return false;
    if (!program->exports.count || program->includes.count || program->cflags.count) return false;
    EACH(export, program->exports)
        if (!export.loop || !makes_few_calls(export.loop->kind)) return false;
    return true;
}

const char *cc_flags(Context *cx, const Request *request, const Toolchain *toolchain, const Program *program,
                     const Emitted *emitted, bool is_inner) {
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
    text_add(&flags, options->strict_fp || options->fixes_fusion ? " -ffp-contract=off" : " -ffp-contract=fast");
    text_add(&flags, emitted->uses_threads && !is_inner ? " -fopenmp" : " -fopenmp-simd");
    if (is_inner) text_add(&flags, " -D" INNER_UNIT);
    if (program->has_two_units && !is_inner)
        text_add(&flags, " " OUTER_FLAGS);
    else if (program->ops.count)
        text_add(&flags, " -funroll-loops"); // a tenth faster on light ops in the cache
    else
        text_add(&flags, NO_STRIDE_VERSIONS);
    text_add(&flags, " -Werror=implicit-function-declaration -Werror=int-conversion -Wno-unused-command-line-argument");
    if (options->debug) text_add(&flags, " -g");
    return flags.data;
}
