// The prebuilt library runs any of the standard library's ops on the CPU with no C compiler. It is a shared object that
// is compiled along with ndtc, and holds the ops' descriptions, the library's kernels, and a step for each instance of
// each op (runtime/abi/step.h). The files of this folder walk a plan in tiles, and call those steps:
//
//     add(a.T, b), for i8 and f32      gather a tile of `a`, convert it to f32, and run the f32 step of `add`
//
// A prebuilt loop combines elements in the same order as the tuned loop for which it stands in, and both are compiled
// with no freedom to fuse. So the two give the same bits, and either may run a call.
#ifndef NDTC_PREBUILT_H
#define NDTC_PREBUILT_H

#include "runtime/abi/part.h"
#include "runtime/abi/step.h"

// What the shared object exports, as `ndt_prebuilt_library`. Each batch is the descriptor of a module.
typedef struct {
    const char *identity; // a hash of the sources that it was made from
    int batch_count;
    const ndt_module_info *const *batches;
} PrebuiltLibrary;

typedef int32_t Step(ndt_step *step);

typedef struct PrebuiltLoop {
    bool (*run)(const struct PrebuiltLoop *loop, void *plan);
    double pace; // roughly, its nanoseconds on one core for each element, or each multiply-add of a product
    Step *step;  // the op's, which in a product is the epilogue's
    int input_count, count;
    uint8_t held[NDT_STEP_OPERANDS], own[NDT_STEP_OPERANDS]; // each operand's dtype in memory, and in the step
    ndt_loop_kind kind;

    // These are for a reduction.
    ndt_reduction_info reduction;
    int state_bytes[NDT_STAGE_COUNT]; // 0 for a stage that the op lacks
    int result_bytes;                 // the most that any stage's `finish` gives

    // These are for a product, where the operands above are the epilogue's, and its first is the sums.
    Step *multiply;
    bool only_copies;
    int factor_count; // with an attention's count of keys
    uint8_t factors[NDT_KEY_COUNT + 1], promoted, summed;
} PrebuiltLoop;

// Opens the library for the highest level that this CPU has, and gives it as a module that only describes the ops. It
// gives NULL if there is none, as for an `ndtc` that has been copied alone. It fails only for want of memory.
ndt_status open_prebuilt(ndt_module **module);
// Returns the path of the file that has been opened, or NULL.
const char *prebuilt_path(void);

// One part of the library, described as a module that holds nothing else.
typedef struct {
    ndt_module_info module;
    ndt_loop_info listed;
    uint8_t dtypes[NDT_MOST_OPERANDS];
    PrebuiltLoop loop; // of a kernel, only the pace is set
} PrebuiltPart;

// Fills in `found`, which must not move afterwards, and says whether the library has the part.
bool find_prebuilt(const ndt_part *part, PrebuiltPart *found);

#endif
