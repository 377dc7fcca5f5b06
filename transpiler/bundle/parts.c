// Which loops and kernels to build ahead, from the ops' names and the options --dtype and --layout.
#include "bundle/internal.h"

// The loops that serve each of the user's words, on the CPU and on CUDA.
static const struct {
    const char *name, *kinds[2];
} LAYOUTS[] = {
    {"contiguous", {"rows", "flat"}},
    {"broadcast", {"rows tiles", "flat rows strided2"}},
    {"transposed", {"tiles", "tiles wide_tiles"}},
    {"strided", {"rows tiles", "rows strided2 strided4 general"}},
};

static bool wants_dtype(const Precompile *task, int dtype) {
    return !task->dtypes.count || strings_contain(task->dtypes, ndt_dtypes[dtype].name);
}

static bool wants_layout(const Precompile *task, const char *name) {
    return !task->layouts.count || strings_contain(task->layouts, name);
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

const Op *op_named(const Program *program, const char *name) {
    for (int i = 0; i < program->ops.count; i++)
        if (same_text(program->ops.items[i].info.name, name)) return &program->ops.items[i];
    return NULL;
}

ndt_line show_part(const Program *program, const char *module, const ndt_part *part) {
    return ndt_show_part(module, part->operand_count ? &op_named(program, part->name)->info : NULL, part);
}

void choose_part(Choice *c, ndt_part part) {
    Arena *arena = &c->task->cx->arena;
    ndt_line line = show_part(c->program, "", &part);
    if (map_get(&c->chosen, line.text)) return;
    map_set(arena, &c->chosen, arena_format(arena, "%s", line.text), c);
    PUSH(arena, c->parts, part);
}

static void choose_loops(Choice *c, const Op *op, int instance) {
    const ndt_op_info *info = &op->info;
    const uint8_t *dtypes = ndt_op_instance(info, instance);
    for (int k = 0; k < info->input_count; k++)
        if (info->params[k].group != NDT_NO_GROUP && !wants_dtype(c->task, dtypes[k])) return;
    // Converting is copying, so that has a loop for each pair of the dtypes that were named.
    bool converts = c->file.wanted.with_imports && same_text(info->name, "copy");
    for (int kind = 0; kind < NDT_LOOP_KIND_COUNT; kind++) {
        if (!wants_kind(c, op, kind)) continue;
        ndt_part part = plain_loop(info, instance, kind);
        choose_part(c, part);
        EACH(other, converts ? c->task->dtypes : (Strings){0}) {
            part.dtypes[1] = (uint8_t)ndt_dtype_named(other);
            choose_part(c, part);
        }
    }
}

void choose_ops(Choice *c, Strings names) {
    EACH(op, c->program->ops)
        for (int i = 0; i < op.info.instance_count && (!names.count || strings_contain(names, op.info.name)); i++)
            choose_loops(c, &op, i);
}

const char *unknown_op_help(Context *cx, const Suggestion *suggestion) {
    if (is_one_of(suggestion->wanted, PRODUCT_NAMES)) return "this is a function of the C and Python interfaces";
    if (is_one_of(suggestion->wanted, "assign astype concat convert eye fill full ones reshape"))
        return "the op behind this function is 'copy'";
    if (!is_one_of(suggestion->wanted, "cumulative_sum cumulative_prod cumsum cumprod"))
        return suggestion_help(cx, suggestion);
    return arena_format(&cx->arena, "this is the op '%s', which run and bench take with --scan",
                        strstr(suggestion->wanted, "sum") ? "sum" : "prod");
}

static void check_name(const Choice *c, const char *name) {
    Suggestion suggestion = {name};
    bool known = is_one_of(name, PRODUCT_NAMES);
    EACH(op, c->program->ops) known |= same_text(name, op.info.name), suggestion_offer(&suggestion, op.info.name);
    EACH(export, c->program->exports)
        known |= same_text(name, export.family), suggestion_offer(&suggestion, export.family);
    if (!known)
        fail_with_help(c->task->cx, NO_SPAN, unknown_op_help(c->task->cx, &suggestion),
                       "'%s' is neither an op of the standard library nor a .py file", name);
}

void choose_from_library(Choice *c, Strings names) {
    EACH(name, names) {
        check_name(c, name);
        for (ndt_dtype dtype = NDT_BOOL; dtype <= NDT_F64; dtype++)
            if (wants_dtype(c->task, (int)dtype)) choose_products(c, name, dtype, wants_layout(c->task, "transposed"));
    }
    choose_ops(c, names);
    EACH(export, c->program->exports)
        if ((!names.count || strings_contain(names, export.family)) &&
            wants_dtype(c->task, (int)export.function->params.items[0]->type->element->dtype))
            choose_part(c, (ndt_part){export.name});
}

Choice begin_choice(const Precompile *task, Request file) {
    file.wanted.kind = WANT_NO_LOOPS;
    file.content = read_kernel_file(task->cx, &file);
    return (Choice){task, file, check_kernel_file(task->cx, &file, file.content).program};
}

// A program that asks for an op gives no options, so any here would build what it never looks for.
Request library_request(const Request *given) {
    Request library = {.options.target = given->options.target, .target_given = true, given->arch, .log = given->log};
    request_library(&library);
    return library;
}
