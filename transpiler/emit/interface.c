// Prints the descriptor, by which a loader learns what a module holds. Its types are those of ndt_abi.h.
//
//     def half(n: int) -> int      gives      two rows of ndt_params, for `n` and for the result
//                                             a row of ndt_functions, with its name and the address of its entry
//                                             ndt_module_descriptor, which points to those tables
#include "emit/printer.h"

static const char *dtype_constant(const Type *type) {
    if (is_struct(type)) return "NDT_STRUCT";
    return ndt_dtypes[is_real_or_complex_type(type) ? type->dtype : NDT_U8].constant;
}

// Fills in row `row` of ndt_layouts, and adds rows for the fields.
static void describe_layout(Printer *p, int row, const char *name, const Type *type, int64_t offset) {
    Fields fields = is_struct(type) ? type->fields : (Fields){0};
    int first = p->layouts.count;
    for (int i = 0; i < fields.count; i++) PUSH(p->arena, p->layouts, NULL);
    EACH(field, fields) describe_layout(p, first + field_index, field.name, field.type, type_offset(type, field_index));
    p->layouts.items[row] =
        arena_format(p->arena, "    {%s \"\\0\" %s, %s, %lld, %lld, %d, %s},\n", string_literal(p, name),
                     string_literal(p, type->name), dtype_constant(type), (long long)offset, (long long)type_size(type),
                     fields.count, fields.count ? arena_format(p->arena, "ndt_layouts + %d", first) : "NULL");
}

static int layout_row(Printer *p, const Type *type) {
    if (!is_struct(type)) return 0;
    int *row = map_get_at(&p->layout_rows, type);
    if (row) return *row;
    map_set_at(p->arena, &p->layout_rows, type, row = NEW(p->arena, int));
    *row = p->layouts.count;
    PUSH(p->arena, p->layouts, NULL);
    describe_layout(p, *row, type->name, type, 0);
    return *row;
}

static const Type *element_of(const Type *type) {
    return type->kind == TYPE_ARRAY || type->kind == TYPE_POINTER ? type->element : type;
}

static const char *param_kind(const Type *type) {
    if (type->kind == TYPE_ARRAY) return "ARRAY";
    if (type == T_STRING) return "STRING";
    if (type_is_plain(type)) return "SCALAR";
    return type_is_plain(element_of(type)) ? "POINTER" : "ADDRESS";
}

static const char *param_flags(Printer *p, const Export *export, int index) {
    if (export->changed >> index & 1) {
        const char *changed = export->inner_changed >> index & 1 ? " | NDT_PARAM_INNER_CHANGED" : "";
        const char *replaced = export->inner_replaced >> index & 1 ? " | NDT_PARAM_INNER_REPLACED" : "";
        return arena_format(p->arena, "NDT_PARAM_CHANGED%s%s", changed, replaced);
    }

    // A @kernel, or a function that has a prange or makes an array, touches memory only from the device.
    const Function *function = export->function;
    bool uses_host = p->cuda && !function->is_kernel && !(function->effects & (EFFECT_PARALLEL | EFFECT_ALLOCATES));
    bool on_host = uses_host && function->dereferenced >> index & 1;
    if (function->written >> index & 1) return on_host ? "NDT_PARAM_WRITTEN | NDT_PARAM_ON_HOST" : "NDT_PARAM_WRITTEN";
    return on_host ? "NDT_PARAM_ON_HOST" : "0";
}

static void describe_param(Printer *p, Text *out, const char *name, const Type *type, const char *flags, int layout,
                           const char *fallback) {
    const Type *element = element_of(type);
    int rank = type->kind == TYPE_ARRAY ? (int)type->length : 0;
    text_format(out, "    {%s, NDT_PARAM_%s, %s, %d, %s, %d, %s},\n", string_literal(p, name), param_kind(type),
                dtype_constant(element), rank, flags, layout, fallback ? string_literal(p, fallback) : "NULL");
}

// Adds a row of ndt_params for each result, and returns how many. `whole` is the tuple or struct that the first of them
// starts, or NULL.
static int describe_results(Printer *p, Text *params, Text *layout, const Type *type, const Type *whole) {
    if (type == T_VOID) return 0;
    if (!is_struct(type)) {
        describe_param(p, params, "result", type, "0", layout_row(p, whole ? whole : element_of(type)), NULL);
        text_add_char(layout, '_');
        return 1;
    }
    int count = 0;
    EACH(field, type->fields) {
        text_add(layout, field_index ? ", " : "(");
        count += describe_results(p, params, layout, field.type, field_index ? NULL : whole);
    }
    text_add(layout, count == 1 ? ",)" : ")");
    return count;
}

static void describe_function(Printer *p, Text *params, Text *rows, const Export *export, int *listed) {
    const Function *function = export->function;
    Text layout = {p->arena};
    EACH(param, function->params)
        describe_param(p, params, param->name, param->type, param_flags(p, export, param_index),
                       layout_row(p, element_of(param->type)), export->defaults.items[param_index]);
    int results =
        describe_results(p, params, &layout, function->result, is_struct(function->result) ? function->result : NULL);

    text_format(rows, "    {%s, %s, (void (*)(void))%s, %d, %d, ndt_params + %d, \"%s\"},\n",
                string_literal(p, export->name), string_literal(p, export->family), entry_name(p, export),
                function->params.count, results, *listed, text_string(&layout));
    *listed += function->params.count + results;
}

static const char *byte_string(Printer *p, const uint8_t *bytes, int count) {
    Text out = {p->arena};
    for (int i = 0; i < count; i++) text_format(&out, "\\%o", bytes[i]);
    return arena_format(p->arena, "(const uint8_t *)\"%s\"", text_string(&out));
}

static void describe_ops(Printer *p, Text *out) {
    Text params = {p->arena}, rows = {p->arena};
    int listed = 0;
    EACH(op, p->program->ops) {
        const ndt_op_info *info = &op.info;
        int count = info->input_count + info->option_count;
        for (const ndt_op_param *param = info->params; param < info->params + count; param++)
            text_format(&params, "    {%s, %#x, %d, %s, %#x, %#llx},\n", string_literal(p, param->name), param->dtypes,
                        param->group,
                        param->fallback_dtype == NDT_STRUCT ? "NDT_STRUCT" : ndt_dtypes[param->fallback_dtype].constant,
                        param->high_dtypes, (unsigned long long)param->fallback);
        text_format(&rows, "    {%s, %d, %d, %d, %d, %d, %d, ndt_op_params + %d,\n     %s},\n",
                    string_literal(p, info->name), info->input_count, info->option_count, info->output_count,
                    info->instance_count, info->cost, info->ignores_width, listed,
                    byte_string(p, info->instances, info->instance_count * (count + info->output_count)));
        listed += count;
    }
    if (listed)
        text_format(
            out,
            "static const ndt_op_param ndt_op_params[] = {\n%s};\n\nstatic const ndt_op_info ndt_ops[] = {\n%s};\n\n",
            params.data, rows.data);
}

// Prints ndt_reductions if any op is a reduction, and says whether it did.
static bool describe_reductions(Printer *p, Text *out) {
    Text rows = {p->arena};
    bool has_any = false;
    EACH(op, p->program->ops) {
        ndt_reduction_info info = op.reduction;
        has_any |= info.element_count > 0;
        text_format(&rows, "    {%d, %d, %d, %d, %d},\n", info.element_count, info.number_count, info.takes_index,
                    info.needs_elements, info.spreads);
    }
    if (has_any) text_format(out, "static const ndt_reduction_info ndt_reductions[] = {\n%s};\n\n", rows.data);
    return has_any;
}

static void describe_tuning(Printer *p, Text *out) {
    const ndt_tuning_info *tuning = p->program->tuning;
    text_add(out, "static const ndt_kind_info ndt_tuning_kinds[] = {\n");
    for (int kind = 0; kind < tuning->kind_count; kind++)
        text_format(out, "    {%u, %d}, // %s\n", tuning->kinds[kind].devices, tuning->kinds[kind].longest_row,
                    ndt_loop_kind_name(kind));
    text_add(out, "};\n\nstatic const ndt_tile_info ndt_tuning_tiles[] = {\n");
    for (const ndt_tile_info *tile = tuning->tiles; tile < tuning->tiles + tuning->tile_count; tile++)
        text_format(out, "    {%d, %d, %d, %d, %d},\n", tile->rows, tile->columns, tile->cluster_blocks, tile->speed,
                    tile->tma_speed);
    text_format(out,
                "};\n\nstatic const ndt_tuning_info ndt_tuning = {%d, %d, ndt_tuning_kinds, ndt_tuning_tiles, %u};\n\n",
                tuning->kind_count, tuning->tile_count, tuning->widens_halves);
}

// Prints ndt_loops, and returns how many loops it has.
static int describe_loops(Printer *p, Text *out) {
    int count = 0;
    EACH(export, p->program->exports) {
        if (!export.loop) continue;
        text_format(out, "%s    {%d, %d, %d, %s, (void (*)(void))%s},\n",
                    count++ ? "" : "static const ndt_loop_info ndt_loops[] = {\n", export.op, export.loop->instance,
                    export.loop->kind, byte_string(p, export.loop->dtypes, export.loop->operand_count),
                    entry_name(p, &export));
    }
    if (count) text_add(out, "};\n\n");
    return count;
}

// C++ wants the fields in order and warns of one that is left out, so each is written, with its name beside it.
static void add_field(Text *out, const char *name, const char *value) {
    text_format(out, "    %s, // %s\n", value, name);
}

static void add_count(Text *out, const char *name, int count) {
    text_format(out, "    %d, // %s\n", count, name);
}

static const char *or_null(bool is_present, const char *name) {
    return is_present ? name : "NULL";
}

static const char *support_or(Printer *p, bool is_present, const char *name, const char *otherwise) {
    return is_present ? use_support(p, name) : otherwise;
}

static void describe_module(Printer *p, Text *out, int loop_count, bool has_reductions) {
    const Program *program = p->program;
    int function_count = program->exports.count - loop_count;
    text_add(out, "// Weak, so that several modules can be linked into one program.\n"
                  "extern NDT_EXPORT __attribute__((weak)) const ndt_module_info ndt_module_descriptor;\n"
                  "const ndt_module_info ndt_module_descriptor = {\n");
    add_field(out, "abi_version", "NDT_ABI_VERSION");
    add_field(out, "device", p->cuda ? "NDT_CUDA" : "NDT_CPU");
    add_field(out, "name", string_literal(p, p->result.name));
    add_field(out, "cpu_features", support_or(p, !p->cuda && !only_describes(program), "ndt_cpu_features", "\"\""));
    add_field(out, "gpu_arch", support_or(p, p->cuda, "NDT_GPU_ARCH", "0"));
    add_count(out, "function_count", function_count);
    add_field(out, "functions", or_null(function_count, "ndt_functions"));
    add_field(out, "error", arena_format(p->arena, "ndt_%s_error", p->result.name));
    add_field(out, "synchronize", support_or(p, p->cuda, "ndt_synchronize", "NULL"));
    add_field(out, "layouts", or_null(p->layouts.count, "ndt_layouts"));
    add_count(out, "op_count", program->ops.count);
    add_count(out, "loop_count", loop_count);
    add_field(out, "ops", or_null(program->ops.count, "ndt_ops"));
    add_field(out, "loops", or_null(loop_count, "ndt_loops"));
    add_field(out, "services", arena_format(p->arena, "&%s", use_support(p, "ndt_host")));
    add_field(out, "may_yet_fail", support_or(p, program->device_can_fail, "ndt_may_yet_fail", "NULL"));
    add_field(out, "reductions", or_null(has_reductions, "ndt_reductions"));
    add_field(out, "tuning", or_null(program->ops.count, "&ndt_tuning"));
    add_field(out, "last_gpu_arch", support_or(p, p->cuda, "NDT_LAST_GPU", "0"));
    add_count(out, "calls_c", p->result.foreign.entries.count > 0);
    add_field(out, "parallel_level", support_or(p, !p->cuda, "ndt_parallel_level", "NULL"));
    text_add(out, "};\n");
}

const char *descriptor_text(Printer *p) {
    const char *name = p->result.name;
    Text out = {p->arena}, params = {p->arena}, rows = {p->arena};
    int listed = 0;
    text_format(&out, "%s const char *ndt_%s_error(void) {\n    return %s;\n}\n\n", use_support(p, "NDT_EXPORT"), name,
                use_support(p, "ndt_message"));
    if (p->cuda)
        text_format(&out,
                    "NDT_EXPORT int ndt_%s_synchronize(void *stream) {\n    return ndt_synchronize(stream);\n}\n\n",
                    name);
    EACH(export, p->program->exports)
        if (!export.loop) describe_function(p, &params, &rows, &export, &listed);
    if (p->layouts.count) {
        text_format(&out, "static const ndt_layout ndt_layouts[%d] = {\n", p->layouts.count);
        EACH(row, p->layouts) text_add(&out, row);
        text_add(&out, "};\n\n");
    }
    if (rows.length) {
        text_format(&out, "static const ndt_param_info ndt_params[] = {\n%s};\n\n",
                    listed ? params.data : "    {NULL, 0, 0, 0, 0, 0, NULL},\n");
        text_format(&out, "static const ndt_function_info ndt_functions[] = {\n%s};\n\n", rows.data);
    }

    describe_ops(p, &out);
    bool has_reductions = describe_reductions(p, &out);
    if (p->program->ops.count) describe_tuning(p, &out);
    describe_module(p, &out, describe_loops(p, &out), has_reductions);
    return out.data;
}
