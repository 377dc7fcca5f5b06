// Prints what a program that links to a module sees: its header, and a function for each export.
//
// That function only tests the CPU and calls the export's entry, which libndt reaches through the descriptor:
//
//     def norm(x: Array1[f32]) -> f32          in blas.py gives
//
//     NDT_EXPORT NDT_ANY_CPU int32_t blas_norm(ndt_input_array1_f32 x, float *result) {
//         return ndt_is_wrong_cpu() ? 1 : blas_norm_entry(*(ndt_array1_f32 *)&x, result);
//     }
#include "emit/printer.h"

static const char ALLOW_UNIONS[] =
    "// An input array may be const or not, which takes an extension that -pedantic allows only in a system header.\n"
    "#if __INCLUDE_LEVEL__ && !defined(__cplusplus)\n#pragma GCC system_header\n#endif\n\n";

// This is the part of ndt_abi.h that a caller needs for an array that is returned.
static const char OWNERS[] =
    "#ifndef NDT_OWNER_DEFINED\n#define NDT_OWNER_DEFINED\n"
    "// An owner keeps the memory of an array that a function has returned. A view of an argument has NULL for its "
    "owner.\n"
    "typedef struct ndt_owner {\n    void (*release)(struct ndt_owner *owner);\n} ndt_owner;\n\n"
    "// Call this once for each array that is returned, from any thread. It accepts NULL.\n"
    "static inline __attribute__((unused)) void ndt_owner_release(ndt_owner *owner) {\n"
    "    if (owner) owner->release(owner);\n}\n\n"
    "enum { NDT_OUT_OF_MEMORY = 5 }; // what a function returns if it cannot make an array\n#endif\n\n";

static bool gives_array(const Type *type) {
    if (type->kind == TYPE_TUPLE)
        EACH(field, type->fields)
            if (gives_array(field.type)) return true;
    return type->kind == TYPE_ARRAY;
}

static bool is_input_array(const Export *export, int index) {
    const Function *function = export->function;
    return index < function->params.count && function->params.items[index]->type->kind == TYPE_ARRAY &&
           !(function->written >> index & 1) && !export->is_companion;
}

// Gives the entry's signature, changed so that an array that is only read may be const.
static const Function *as_exported(Printer *p, const Export *export) {
    Function *exported = NEW(p->arena, Function);
    *exported = (Function){.result = export->entry->result};
    EACH(param, export->entry->params) {
        bool is_input = is_input_array(export, param_index);
        PUSH(p->arena, exported->params,
             is_input ? ir_new_var(p->cx, param->name, type_opaque(p->cx, input_type_name(p, param->type))) : param);
    }
    return exported;
}

const char *entry_name(Printer *p, const Export *export) {
    if (export->loop) return export_name(p, export);
    const char *name = map_get_at(&p->function_names, export->entry);
    if (!name) name = global_name(p, arena_format(p->arena, "%s_entry", export->name));
    map_set_at(p->arena, &p->function_names, export->entry, (void *)name);
    return name;
}

const char *exports_text(Printer *p) {
    Text out = {p->arena};
    EACH(export, p->program->exports) {
        if (export.loop) continue;
        const Function *exported = as_exported(p, &export);
        const char *prefix =
            p->cuda ? "NDT_EXPORT " : arena_format(p->arena, "NDT_EXPORT %s ", use_support(p, "NDT_ANY_CPU"));
        text_format(&out, "%s {\n    return ", function_head(p, exported, prefix, export_name(p, &export)));
        if (!p->cuda) text_format(&out, "%s() ? 1 : ", use_support(p, "ndt_is_wrong_cpu"));
        text_format(&out, "%s(", entry_name(p, &export));
        EACH(param, exported->params) {
            bool is_full = out.data + out.length - strrchr(out.data, '\n') > 80;
            if (param_index) text_add(&out, is_full ? ",\n            " : ", ");
            if (is_input_array(&export, param_index))
                text_format(&out, "*(%s *)&", type_name(p, export.entry->params.items[param_index]->type));
            text_add(&out, map_get_at(&p->local_names, param));
        }
        text_add(&out, ");\n}\n\n");
        leave_scope(p, 0);
    }
    return text_string(&out);
}

const char *header_text(Printer *p) {
    const char *name = p->result.name;
    Text functions = {p->arena};
    bool makes_arrays = false;
    EACH(export, p->program->exports) map_set(p->arena, &p->globals, export_name(p, &export), p);
    EACH(export, p->program->exports) {
        if (export.loop || export.is_companion) continue;
        makes_arrays |= gives_array(export.function->result) || export.function->effects & EFFECT_ALLOCATES;
        text_format(&functions, "%s;\n", function_head(p, as_exported(p, &export), "", export_name(p, &export)));
        leave_scope(p, 0);
    }

    EACH(op, p->program->ops)
        text_format(&functions, "// %s is an op: find it with libndt's ndt_module_find_op.\n", op.info.name);
    text_format(&functions,
                "\n// Why this thread's last call into the module failed.\nconst char *ndt_%s_error(void);\n", name);
    if (p->cuda)
        text_format(&functions,
                    "// Waits for the stream, and fails if the module's device code did.\nint ndt_%s_synchronize(void "
                    "*stream);\n",
                    name);
    return arena_format(
        p->arena,
        "// Generated by ndtc. Each function returns 0 on success, and gives its results through pointers.\n"
        "#ifndef NDT_MODULE_%s_H\n#define NDT_MODULE_%s_H\n\n#include <stdbool.h>\n#include <stdint.h>\n\n%s"
        "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n%s%s%s\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n",
        name, name, p->input_types.entries.count ? ALLOW_UNIONS : "", makes_arrays ? OWNERS : "",
        text_string(&p->abi_types), functions.data);
}
