// The kinds of loop. A loop is a compiled function that runs one op over one class of memory layouts, such as "rows"
// for contiguous rows. An op is compiled once for each kind that it meets. A product (a matmul, convolution or
// attention) is compiled once for each variant of its kind, which is a set of flags that describe its operands.
//
// Built modules, bundles and records hold these numbers and names, so a kind or a flag keeps its meaning for good, and
// a new one goes at the end. Which of them exist is not fixed here: each module says so in its ndt_tuning_info.
#ifndef NDT_LOOP_H
#define NDT_LOOP_H

#include "ndt.h"

// What a loop does with its op: applies it to each element, reduces, scans, reduces and then spreads the result over
// the elements as softmax does, or ends a matrix product with it.
typedef enum { NDT_MAPS, NDT_REDUCES, NDT_SCANS, NDT_SPREADS, NDT_MULTIPLIES } ndt_form;

// Each kind's suffix, name and form, and what its loop may assume of the plan. Axes are counted innermost first. Every
// module has the kinds that take anything and are not for columns, so that a planner always has one to fall back on.
// clang-format off
#define NDT_LOOP_KINDS(X)                                                                                              \
    X(FLAT,             "flat",             MAPS)       /* one axis, with strides of 0 or 1 */                         \
    X(ROWS,             "rows",             MAPS)       /* CPU: anything. GPU: few axes, the first as in "flat" */     \
    X(TILES,            "tiles",            MAPS)       /* best in tiles of the first two axes. GPU: few axes */       \
    X(WIDE_TILES,       "wide_tiles",       MAPS)       /* the same, and each operand is aligned vectors along one */  \
    X(STRIDED2,         "strided2",         MAPS)       /* two axes, and offsets that fit in i32 */                    \
    X(STRIDED4,         "strided4",         MAPS)       /* four axes, likewise */                                      \
    X(GENERAL,          "general",          MAPS)       /* GPU: anything; the plan has every axis */                   \
    X(REDUCE_ROWS,      "reduce_rows",      REDUCES)    /* anything; walks along the first reduced axis */             \
    X(REDUCE_SHORT,     "reduce_short",     REDUCES)    /* one kept axis, and one reduced within `longest_row` */      \
    X(REDUCE_COLUMNS,   "reduce_columns",   REDUCES)    /* anything; walks along the first kept axis */                \
    X(SCAN_DENSE,       "scan_dense",       SCANS)      /* strides of 1 along the axis, or 0 for the extra inputs */   \
    X(SCAN_LONG,        "scan_long",        SCANS)      /* the same; it suits rows that blocks must share */           \
    X(SCAN_ROWS,        "scan_rows",        SCANS)      /* anything */                                                 \
    X(SCAN_COLUMNS,     "scan_columns",     SCANS)      /* CPU: the first kept axis has strides of 1 */                \
    X(SPREAD_HELD,      "spread_held",      SPREADS)    /* as "scan_dense", within `longest_row` at 4 or 8 bytes each */ \
    X(SPREAD_ALIGNED,   "spread_aligned",   SPREADS)    /* the same, with over 512 elements, all in aligned vectors */ \
    X(SPREAD_CLUSTERED, "spread_clustered", SPREADS)    /* as "spread_held"; it suits rows that blocks must share */   \
    X(SPREAD_ROWS,      "spread_rows",      SPREADS)    /* anything */                                                 \
    X(SPREAD_COLUMNS,   "spread_columns",   SPREADS)    /* anything; walks along the first kept axis */                \
    X(MATMUL,           "matmul",           MULTIPLIES) /* anything */                                                 \
    X(MATVEC,           "matvec",           MULTIPLIES) /* one row; on the GPU, or few results in each batch */        \
    X(CONVOLVE,         "convolve",         MULTIPLIES) /* anything */                                                 \
    X(ATTEND,           "attend",           MULTIPLIES) /* anything */
// clang-format on

typedef enum {
#define X(id, name, form) NDT_LOOP_##id,
    NDT_LOOP_KINDS(X)
#undef X
        NDT_LOOP_KIND_COUNT
} ndt_loop_kind;

// A product's loop has the number `kind + NDT_FIRST_VARIANT * variant`.
enum { NDT_FIRST_VARIANT = 256 };

// A variant is a sum of these flags. The CPU's loops use only FIRST_DTYPE. "Depth" is the axis that a product sums
// over, which BLAS calls K. TMA is the Tensor Memory Accelerator of Hopper GPUs, which copies whole tiles.
// clang-format off
#define NDT_VARIANTS(X)                                                                                                \
    X(LEFT_DEEP,    1)    /* the left factor's elements are nearest together along the depth */                        \
    X(RIGHT_DEEP,   2)    /* so are the right factor's */                                                              \
    X(ALIGNED,      4)    /* each factor is runs of elements along that axis or the other, which start at 16 bytes */  \
    X(TMA,          8)    /* and the factors are 16-bit floats that a tensor map can describe */                       \
    X(OUT_ALIGNED,  16)   /* the output's rows are whole, aligned runs of 16 bytes */                                  \
    X(OUT_TMA,      32)   /* and they are evenly spaced, in the factors' dtype, and a tensor map can describe them */  \
    X(READS_OUTPUT, 64)   /* beta is not 0 */                                                                          \
    X(TF32,         128)  /* f32 factors may be rounded */                                                             \
    X(FIRST_TILE,   256)  /* times the number of one of the module's tiles; an attention has the next two instead */   \
    X(NARROW_HEADS, 256)  /* heads have at most 64 elements */                                                         \
    X(FEW_QUERIES,  512)  /* there are one or two queries */                                                           \
    X(FIRST_DTYPE,  2048) /* times the dtype that the factors are promoted to, if they differ. That is never bool */
// clang-format on

enum {
#define X(name, value) NDT_##name = value,
    NDT_VARIANTS(X)
#undef X
        NDT_MOST_TILES = NDT_FIRST_DTYPE /
    NDT_FIRST_TILE
};

static inline const char *ndt_loop_kind_name(int kind) {
#define X(id, name, form) name,
    return (const char *const[]){NDT_LOOP_KINDS(X)}[kind % NDT_FIRST_VARIANT];
#undef X
}

static inline ndt_form ndt_loop_form(int kind) {
#define X(id, name, form) NDT_##form,
    return (const ndt_form[]){NDT_LOOP_KINDS(X)}[kind % NDT_FIRST_VARIANT];
#undef X
}

static inline bool ndt_has_kind(const ndt_tuning_info *tuning, ndt_device device, int kind) {
    return kind < tuning->kind_count && tuning->kinds[kind].devices >> device & 1;
}

// Whether the module has a product kernel for this tile: one that loads by TMA, or one that does not.
static inline bool ndt_has_tile(const ndt_tuning_info *tuning, int tile, bool uses_tma) {
    return tile < tuning->tile_count && (uses_tma ? tuning->tiles[tile].tma_speed : tuning->tiles[tile].speed);
}

// Whether this kind of loop can run the op. It is false for products, which can end in any element-wise op and are
// compiled only when they are called.
static inline bool ndt_op_has_loop(const ndt_tuning_info *tuning, ndt_reduction_info op, ndt_device device, int kind) {
    ndt_form form = ndt_loop_form(kind);
    if (!ndt_has_kind(tuning, device, kind)) return false;
    if (!op.element_count) return form == NDT_MAPS;
    return op.spreads ? form == NDT_SPREADS : form == NDT_REDUCES || form == NDT_SCANS;
}

#endif
