// Chooses the loops of the products: matmul, conv2d and attention.
//
// A product's loop belongs to an element-wise op, which it applies to each sum as a fused epilogue. A plain call uses
// `copy`. On the GPU a loop has many variants, for tile sizes, alignment, transposed factors and TMA, and only those
// that a plain call can need are chosen. For example, "matmul" with the dtype f32 gives these two parts on the CPU:
//
//     ndt_ops copy matmul f32 f32,f32,f32
//     ndt_ops copy matvec f32 f32,f32,f32
#include "bundle/internal.h"

// The loops that a plain call of each product may run. A convolution with a bias has the epilogue `add`.
static const struct {
    const char *name, *epilogue;
    ndt_loop_kind kind;
    int operands;
} CALLS[] = {
    {"matmul", "copy", NDT_LOOP_MATMUL, 3},    {"matmul", "copy", NDT_LOOP_MATVEC, 3},
    {"conv2d", "copy", NDT_LOOP_CONVOLVE, 3},  {"conv2d", "add", NDT_LOOP_CONVOLVE, 4},
    {"attention", "copy", NDT_LOOP_ATTEND, 5},
};

bool is_product_name(const char *name) {
    for (int i = 0; i < COUNT_OF(CALLS); i++)
        if (same_text(name, CALLS[i].name)) return true;
    return false;
}

static bool has(int variant, int flags) {
    return (variant & flags) == flags;
}

// Says whether a call with operands of one dtype, and no `beta` or TF32, can need this variant of a GPU's loop.
static bool is_usual(const ndt_tuning_info *tuning, ndt_loop_kind kind, int variant, bool is_half, bool transposes) {
    int depths = variant & (NDT_LEFT_DEEP | NDT_RIGHT_DEEP), tma = variant & (NDT_TMA | NDT_OUT_TMA);
    if (variant & (NDT_READS_OUTPUT | NDT_TF32)) return false;
    bool exists =
        kind == NDT_LOOP_ATTEND ? variant < 2 * NDT_FEW_QUERIES : ndt_has_tile(tuning, variant / NDT_FIRST_TILE, tma);
    if (!exists) return false;
    if (kind == NDT_LOOP_MATVEC) return !(variant & ~(NDT_RIGHT_DEEP | NDT_ALIGNED));
    if (kind == NDT_LOOP_ATTEND && variant & NDT_FEW_QUERIES)
        return !(variant & ~(NDT_FEW_QUERIES | NDT_NARROW_HEADS | NDT_ALIGNED));
    int usual_tma = variant & NDT_OUT_ALIGNED ? NDT_TMA | NDT_OUT_TMA : NDT_TMA;
    if (tma != (is_half && variant & NDT_ALIGNED ? usual_tma : 0)) return false;
    if (kind == NDT_LOOP_CONVOLVE)
        return has(depths, NDT_RIGHT_DEEP) && (depths & NDT_LEFT_DEEP || !(variant & NDT_ALIGNED));
    if (kind == NDT_LOOP_MATMUL && transposes) return true;
    return depths == (kind == NDT_LOOP_ATTEND ? 0 : NDT_LEFT_DEEP) &&
           (!(variant & NDT_ALIGNED) || variant & NDT_OUT_ALIGNED);
}

// The epilogue's instance is the one for the dtype of the sums, which is f32 if the factors have 16 bits.
static ndt_part loop_of(const Program *library, const char *epilogue, int operands, ndt_dtype dtype, bool is_half) {
    ndt_part part = {epilogue, operands};
    memset(part.dtypes, (int)dtype, (size_t)operands);
    EACH(op, library->ops)
        while (same_text(op.info.name, epilogue) &&
               *ndt_op_instance(&op.info, part.instance) != (is_half ? NDT_F32 : dtype))
            part.instance++;
    return part;
}

void choose_products(Choice *c, const char *name, ndt_dtype dtype, bool transposes) {
    const Program *library = c->program;
    bool is_half = dtype == NDT_F16 || dtype == NDT_BF16, on_gpu = library->options.target == NDT_CUDA;
    for (int i = 0; i < COUNT_OF(CALLS); i++) {
        ndt_loop_kind kind = CALLS[i].kind;
        if (!same_text(name, CALLS[i].name) || (kind == NDT_LOOP_ATTEND && ndt_dtypes[dtype].kind != 'f')) continue;
        ndt_part part = loop_of(library, CALLS[i].epilogue, CALLS[i].operands, dtype, is_half);
        if (kind == NDT_LOOP_ATTEND) part.dtypes[NDT_KEY_COUNT] = NDT_I64;
        for (int variant = 0; variant < (on_gpu ? NDT_FIRST_DTYPE : 1); variant++) {
            part.kind = (int)kind + NDT_FIRST_VARIANT * variant;
            if (!on_gpu || is_usual(library->tuning, kind, variant, is_half, transposes)) choose_part(c, part);
        }
    }
}

bool is_product_variant(const ndt_tuning_info *tuning, long variant) {
    return variant >= 0 && variant / NDT_FIRST_DTYPE < NDT_DTYPE_COUNT &&
           variant % NDT_FIRST_DTYPE / NDT_FIRST_TILE < tuning->tile_count;
}

static void choose_variant(Choice *c, ndt_part part, ndt_loop_kind kind, int variant) {
    part.kind = (int)kind + NDT_FIRST_VARIANT * variant;
    choose_part(c, part);
}

// On the GPU a matvec does not choose a matmul, since one row does not show how several would lie in memory.
void choose_other_sizes(Choice *c, ndt_part used) {
    ndt_loop_kind kind = used.kind % NDT_FIRST_VARIANT;
    int variant = used.kind / NDT_FIRST_VARIANT, dtype = variant - variant % NDT_FIRST_DTYPE;
    if (c->program->options.target == NDT_CPU) {
        if (kind == NDT_LOOP_MATMUL || kind == NDT_LOOP_MATVEC) {
            choose_variant(c, used, NDT_LOOP_MATMUL, variant);
            choose_variant(c, used, NDT_LOOP_MATVEC, variant);
        }
        return;
    }
    if (kind == NDT_LOOP_ATTEND)
        choose_variant(c, used, kind, dtype | NDT_FEW_QUERIES | (variant & (NDT_NARROW_HEADS | NDT_ALIGNED)));
    if (kind == NDT_LOOP_MATMUL)
        choose_variant(c, used, NDT_LOOP_MATVEC, dtype | (variant & (NDT_RIGHT_DEEP | NDT_ALIGNED | NDT_READS_OUTPUT)));
    if (kind != NDT_LOOP_MATMUL && kind != NDT_LOOP_CONVOLVE) return;
    for (int tile = 0; tile < NDT_MOST_TILES; tile++)
        if (ndt_has_tile(c->program->tuning, tile, variant & NDT_TMA))
            choose_variant(c, used, kind, dtype | tile * NDT_FIRST_TILE | variant % NDT_FIRST_TILE);
}
