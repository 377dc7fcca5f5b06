// Chooses the loops of ops, and the library's kernels, from a task's names, dtypes and layouts.
//
// For example, the op `negative` with the dtype f32 and the layout "broadcast" gives these two parts on the CPU:
//
//     ndt_ops negative rows f32 f32,f32
//     ndt_ops negative tiles f32 f32,f32
#include "bundle/internal.h"

// The kinds of loop that serve each layout, on the CPU and on CUDA.
static const struct {
    const char *name, *kinds[2];
} LAYOUTS[] = {
    {"contiguous", {"rows", "flat"}},
    {"broadcast", {"rows tiles", "flat rows strided2"}},
    {"transposed", {"tiles", "tiles wide_tiles"}},
    {"strided", {"rows tiles", "rows strided2 strided4 general"}},
};

// An empty list allows every name.
static bool wants_name(Strings names, const char *name) {
    return !names.count || strings_contain(names, name);
}

static bool wants_dtype(const Precompile *task, int dtype) {
    return wants_name(task->dtypes, ndt_dtypes[dtype].name);
}

static bool wants_layout(const Precompile *task, const char *name) {
    return wants_name(task->layouts, name);
}

// A reduction's loop follows from its axes, so any layout may need any of them.
bool wants_kind(const Choice *c, const Op *op, int kind) {
    ndt_device target = c->program->options.target;
    bool is_wanted = op->reduction.element_count;
    for (int i = 0; i < COUNT_OF(LAYOUTS); i++)
        is_wanted |=
            wants_layout(c->task, LAYOUTS[i].name) && is_one_of(ndt_loop_kind_name(kind), LAYOUTS[i].kinds[target]);
    return is_wanted && ndt_op_has_loop(c->program->tuning, op->reduction, target, kind);
}

static void choose_loops(Choice *c, const Op *op, int instance) {
    const ndt_op_info *info = &op->info;
    const uint8_t *dtypes = ndt_op_instance(info, instance);
    for (int k = 0; k < info->input_count; k++)
        if (info->params[k].group != NDT_NO_GROUP && !wants_dtype(c->task, dtypes[k])) return;
    // The library's `copy` also converts, so it gets a loop for each pair of the dtypes that the task names.
    bool converts = c->file.wanted.with_imports && same_text(info->name, "copy");
    for (int kind = 0; kind < NDT_LOOP_KIND_COUNT; kind++) {
        if (!wants_kind(c, op, kind)) continue;
        ndt_part part = plain_loop(info, instance, kind);
        choose_part(c, part);
        EACH(other, converts ? c->task->dtypes : (Strings){0}) {
            part.dtypes[1] = (uint8_t)ndt_dtype_named(other);
            bool drops_part =
                ndt_is_complex(dtypes[0]) && !ndt_is_complex(part.dtypes[1]) && part.dtypes[1] != NDT_BOOL;
            if (!drops_part) choose_part(c, part);
        }
    }
}

void choose_ops(Choice *c, Strings names) {
    EACH(op, c->program->ops) {
        if (!wants_name(names, op.info.name)) continue;
        for (int instance = 0; instance < op.info.instance_count; instance++) choose_loops(c, &op, instance);
    }
}

static void check_name(const Choice *c, const char *name) {
    if (is_product_name(name) || op_named(c->program, name)) return;
    Suggestion nearest = {name};
    EACH(op, c->program->ops) suggestion_offer(&nearest, op.info.name);
    EACH(export, c->program->exports) {
        if (same_text(name, export.family)) return;
        suggestion_offer(&nearest, export.family);
    }
    c->task->refuse_op(c->task->cx, &nearest);
}

void choose_from_library(Choice *c, Strings names) {
    EACH(name, names) {
        check_name(c, name);
        for (ndt_dtype dtype = NDT_BOOL; dtype <= NDT_F64; dtype++)
            if (wants_dtype(c->task, (int)dtype)) choose_products(c, name, dtype, wants_layout(c->task, "transposed"));
    }
    choose_ops(c, names);
    EACH(export, c->program->exports) {
        if (!wants_name(names, export.family)) continue;
        // A kernel's instance counts as being for the dtype of its first array.
        const Type *element = export.function->params.items[0]->type->element;
        if (wants_dtype(c->task, (int)element->dtype)) choose_part(c, (ndt_part){export.name});
    }
}
