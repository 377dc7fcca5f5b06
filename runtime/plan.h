// What the planner tells a loop. stdlib/_loops/plan.py reads it as an array of i64, and built modules hold such loops,
// so its layout and each kind's promises are part of the module ABI.
#ifndef NDT_PLAN_H
#define NDT_PLAN_H

#include "ndt.h"

enum {
    NDT_MOST_OPERANDS = 32,    // inputs, options and outputs together
    NDT_FEW_AXES = 6,          // a plan is padded to this many, or on the CPU to 2, with length 1 and stride 0
    NDT_MOST_ON_GPU = 1 << 30, // elements in one plan
    NDT_WIDE_ACCESS = 16,      // bytes. A vector is as many lanes as the widest dtype has in that
};

// Suffix, name, and the devices that have it as a bit each.
// clang-format off
#define NDT_LOOP_KINDS(X)                                                                                        \
    X(FLAT,       "flat",       2) /* one axis, with strides of 0 or 1 */                                         \
    X(ROWS,       "rows",       3) /* on the GPU: few axes, the first with strides of 0 or 1. On the CPU: any */  \
    X(TILES,      "tiles",      3) /* best walked in tiles of the first two axes. On the GPU: few axes */         \
    X(WIDE_TILES, "wide_tiles", 2) /* the same, and each operand is whole, aligned vectors along one of them */   \
    X(STRIDED2,   "strided2",   2) /* two axes, and offsets that fit in i32 */                                    \
    X(STRIDED4,   "strided4",   2) /* four axes, likewise */                                                      \
    X(GENERAL,    "general",    2) /* anything; the plan has every axis */
// clang-format on

typedef enum {
#define X(id, ...) NDT_LOOP_##id,
    NDT_LOOP_KINDS(X)
#undef X
        NDT_LOOP_KIND_COUNT
} ndt_loop_kind;

static inline const char *ndt_loop_kind_name(int kind) {
#define X(id, name, devices) name,
    return (const char *const[]){NDT_LOOP_KINDS(X)}[kind];
#undef X
}

static inline bool ndt_device_has_loop(ndt_device device, int kind) {
#define X(id, name, devices) devices,
    return (const int[]){NDT_LOOP_KINDS(X)}[kind] >> device & 1;
#undef X
}

// How a CPU loop should reach memory. It is advice, and changes no result.
typedef enum {
    NDT_CACHED,
    NDT_STREAMED, // fetch the inputs ahead, and write the outputs past the caches
    NDT_FETCHED,  // fetch the outputs ahead as well
} ndt_traffic;

// Axes come innermost first. The first output's strides are positive and rising, except that tiles may take their
// second axis out of turn.
typedef struct {
    int64_t address; // on the GPU, 0 for a number
    uint64_t value;  // a number's bits, repeated to fill the word
    int64_t strides[NDT_MAX_RANK];
} ndt_plan_operand;

typedef struct {
    int64_t rank;
    int64_t tasks;   // on the CPU: how many parts are worth sharing among threads
    int64_t traffic; // on the CPU: an ndt_traffic
    int64_t shape[NDT_MAX_RANK];
    ndt_plan_operand operands[NDT_MOST_OPERANDS]; // the inputs, then the outputs
} ndt_plan;

// An element-wise job that has elements.
typedef struct {
    ndt_device device;
    int input_count, count, cost;
    const ndt_view *views[NDT_MOST_OPERANDS]; // each broadcasts to the outputs' shape; NULL for a number
    uint8_t dtypes[NDT_MOST_OPERANDS];
    uint64_t numbers[NDT_MOST_OPERANDS];
} ndt_job;

ndt_loop_kind ndt_plan_job(const ndt_job *job, ndt_plan *plan);
// Calls a loop's entry, several times if the plan is too large for one launch. Says whether it succeeded.
bool ndt_plan_run(const ndt_job *job, ndt_plan *plan, void (*entry)(void), void *stream);

#endif
