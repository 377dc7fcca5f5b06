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
    // The bytes of a row that fit in registers, at 4 or more an element.
    NDT_BLOCK_HOLDS = 96 << 10,
    NDT_CLUSTER_HOLDS = 1 << 20,
};

// Each has a file of loops for each device in stdlib/_loops, or the last in stdlib/_products.
typedef enum { NDT_MAPS, NDT_REDUCES, NDT_SCANS, NDT_SPREADS, NDT_MULTIPLIES } ndt_form;

// Suffix, name, form, and the devices that have it as a bit each.
// clang-format off
#define NDT_LOOP_KINDS(X)                                                                                              \
    X(FLAT,           "flat",           MAPS,    2) /* one axis, with strides of 0 or 1 */                              \
    X(ROWS,           "rows",           MAPS,    3) /* on the GPU: few axes, the first with strides of 0 or 1 */        \
    X(TILES,          "tiles",          MAPS,    3) /* best in tiles of the first two axes. On the GPU: few axes */     \
    X(WIDE_TILES,     "wide_tiles",     MAPS,    2) /* the same, and each operand is aligned vectors along one */       \
    X(STRIDED2,       "strided2",       MAPS,    2) /* two axes, and offsets that fit in i32 */                         \
    X(STRIDED4,       "strided4",       MAPS,    2) /* four axes, likewise */                                           \
    X(GENERAL,        "general",        MAPS,    2) /* anything; the plan has every axis */                             \
    X(REDUCE_ROWS,    "reduce_rows",    REDUCES, 3) /* anything; walks along the first reduced axis */                  \
    X(REDUCE_SHORT,   "reduce_short",   REDUCES, 2) /* one kept axis, and one reduced of at most 16 vectors */          \
    X(REDUCE_COLUMNS, "reduce_columns", REDUCES, 3) /* anything; walks along the first kept axis */                     \
    X(SCAN_DENSE,     "scan_dense",     SCANS,   2) /* strides of 1 along the axis, or 0 for inputs after the elements */ \
    X(SCAN_LONG,      "scan_long",      SCANS,   2) /* the same; it suits rows that blocks must share */                \
    X(SCAN_ROWS,      "scan_rows",      SCANS,   3) /* anything */                                                      \
    X(SCAN_COLUMNS,   "scan_columns",   SCANS,   3) /* on the CPU: the first kept axis has strides of 1 */              \
    X(SPREAD_HELD,    "spread_held",    SPREADS, 2) /* one such axis, of at most NDT_BLOCK_HOLDS bytes */               \
    X(SPREAD_ALIGNED, "spread_aligned", SPREADS, 2) /* the same, with over 512 elements, all in aligned vectors */       \
    X(SPREAD_CLUSTERED, "spread_clustered", SPREADS, 2) /* as "held", of at most NDT_CLUSTER_HOLDS */                    \
    X(SPREAD_ROWS,    "spread_rows",    SPREADS, 3) /* anything */                                                      \
    X(SPREAD_COLUMNS, "spread_columns", SPREADS, 3) /* anything */                                                      \
    X(MATMUL,         "matmul",         MULTIPLIES, 3) /* product_plan.h describes these */                             \
    X(MATVEC,         "matvec",         MULTIPLIES, 3) /* one row; on the GPU, or few results in each batch */          \
    X(CONVOLVE,       "convolve",       MULTIPLIES, 3)                                                                  \
    X(ATTEND,         "attend",         MULTIPLIES, 3)
// clang-format on

typedef enum {
#define X(id, ...) NDT_LOOP_##id,
    NDT_LOOP_KINDS(X)
#undef X
        NDT_LOOP_KIND_COUNT
} ndt_loop_kind;

enum { NDT_FIRST_VARIANT = 256 }; // a product's kind has its variant added, times this

static inline const char *ndt_loop_kind_name(int kind) {
#define X(id, name, form, devices) name,
    return (const char *const[]){NDT_LOOP_KINDS(X)}[kind % NDT_FIRST_VARIANT];
#undef X
}

static inline ndt_form ndt_loop_form(int kind) {
#define X(id, name, form, devices) NDT_##form,
    return (const ndt_form[]){NDT_LOOP_KINDS(X)}[kind % NDT_FIRST_VARIANT];
#undef X
}

// Apart from the products, which can end in any element-wise op, and are compiled only when they are called.
static inline bool ndt_op_has_loop(ndt_reduction_info op, ndt_device device, int kind) {
    ndt_form form = ndt_loop_form(kind);
    bool suits = !op.element_count ? form == NDT_MAPS
                 : op.spreads      ? form == NDT_SPREADS
                                   : form == NDT_REDUCES || form == NDT_SCANS;
#define X(id, name, form, devices) devices,
    return suits && (const int[]){NDT_LOOP_KINDS(X)}[kind] >> device & 1;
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

// A loop may ask for more than it has, and is then called again.
typedef struct {
    int64_t address, bytes, wanted;
} ndt_scratch;

// A reduction, a scan or a spread, as two plans that each have an axis. After the outputs comes one more operand,
// whose "address" is the elements' index.
typedef struct {
    int64_t parts;            // how many pieces a reduction should cut each result's elements into, at most
    int64_t includes_initial; // a scan also writes the identity, one step before its output
    ndt_scratch scratch;
    ndt_plan kept;    // with the operands' addresses and values, the tasks and the traffic
    ndt_plan reduced; // whose first axis may be empty
} ndt_reduction_plan;

// A job whose outputs have elements.
typedef struct {
    ndt_device device;
    int input_count, count, cost;
    const ndt_view *views[NDT_MOST_OPERANDS]; // each broadcasts to the job's shape; NULL for a number
    uint8_t dtypes[NDT_MOST_OPERANDS];
    uint64_t numbers[NDT_MOST_OPERANDS];
} ndt_job;

ndt_loop_kind ndt_plan_job(const ndt_job *job, ndt_plan *plan);
// Calls a loop's entry, several times if the plan is too large for one launch. Says whether it succeeded.
bool ndt_plan_run(const ndt_job *job, ndt_plan *plan, void (*entry)(void), void *stream);

// The inputs have the job's shape, and the outputs too but for a length of 1 on the axes that they lose.
ndt_loop_kind ndt_plan_reduction(const ndt_job *job, ndt_reduction_info op, ndt_form form, unsigned axes,
                                 ndt_reduction_plan *plan);

#endif
