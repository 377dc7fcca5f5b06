// Says which CPUs and GPUs a bundle is for, and what a machine must have to run the code for each.
//
// For example, the architectures x86-64-v3, sm_80 and sm_90 give these lines of the manifest:
//
//     target cpu x86-64-v3 ... avx2 ...
//     target cuda sm_80 80 9999
//     target cuda sm_90 90 90
#include "build/toolchain.h"
#include "bundle/internal.h"

#include <stdlib.h>

enum { HOPPER = 90, ANY_LATER_GPU = 9999 };

// A task that names no architecture is for this machine: on the device that it names, or else on each device that its
// records name.
static Requests list_wanted(const Precompile *task, Uses uses) {
    Arena *arena = &task->cx->arena;
    Requests wanted = {0};
    EACH(arch, task->archs) {
        PUSH(arena, wanted, task->request);
        LAST(wanted).arch = arch;
        if (!task->request.target_given) LAST(wanted).options.target = starts_with(arch, "sm_") ? NDT_CUDA : NDT_CPU;
    }
    if (!task->archs.count && !task->request.target_given) {
        EACH(use, uses) {
            PUSH(arena, wanted, task->request);
            LAST(wanted).options.target = use.device;
        }
    }
    if (!wanted.count) PUSH(arena, wanted, task->request);
    return wanted;
}

Requests list_targets(const Precompile *task, Uses uses) {
    Arena *arena = &task->cx->arena;
    Requests targets = {0};
    Strings archs = {0};
    EACH(target, list_wanted(task, uses)) {
        target.target_given = true;
        target.arch = toolchain_find(task->cx, target.options.target, &target).arch;
        if (strings_contain(archs, target.arch)) continue;
        PUSH(arena, archs, target.arch);
        PUSH(arena, targets, target);
    }
    return targets;
}

void describe_target(Context *cx, const Request *target, Text *out) {
    text_format(out, "target %s %s", ndt_device_word(target->options.target), target->arch);
    if (target->options.target == NDT_CPU) {
        EACH(feature, cpu_features(cx, target)) text_format(out, " %s", feature);
    } else {
        char *suffix = NULL;
        long arch = strtol(target->arch + strlen("sm_"), &suffix, 10);
        // Code for Hopper, or for any architecture with a suffix, may use instructions that no later GPU has.
        bool is_specific = *suffix || arch == HOPPER;
        text_format(out, " %ld %ld", arch, is_specific ? arch : ANY_LATER_GPU);
    }
    text_add_char(out, '\n');
}
