// Finds a file's instances and exports, and checks each.
#include "check/checker.h"

enum { MOST_KERNEL_INSTANCES = 4096 };

typedef struct {
    Unit *unit;
    const Def *def;
    const char *name, *family;
    Values type_args;
    const Spec *spec;
    Map *exported;
} Root;

static int count_results(const Type *type) {
    int count = type != T_VOID && type->kind != TYPE_TUPLE;
    if (type->kind == TYPE_TUPLE)
        EACH(field, type->fields) count += count_results(field.type);
    return count;
}

static bool crosses_to_c(const Type *type, bool is_result) {
    if (!is_result && type->kind == TYPE_TUPLE) return type_is_plain(type);
    if (type->kind == TYPE_POINTER) return crosses_to_c(type->element, is_result);
    if (type->kind != TYPE_TUPLE)
        return !is_vector(type) && type->kind != TYPE_OPAQUE && (type->kind != TYPE_ARRAY || !is_result);
    EACH(field, type->fields)
        if (!crosses_to_c(field.type, is_result)) return false;
    return true;
}

static void add_export(const Root *root, Function *function) {
    Context *cx = root->unit->cx;
    const AstDef *ast = root->def->ast;
    if (function->is_global)
        fail_at(cx, ast->span, "a __global__ function cannot be exported; export a function that launches it");
    EACH(param, function->params)
        if (!crosses_to_c(param->type, false))
            fail_at(cx, ast->params.items[param_index].span, "an exported function cannot take %s", param->type->name);
    if (!crosses_to_c(function->result, true))
        fail_at(cx, ast->span, "an exported function cannot return %s", function->result->name);
    if (function->params.count + count_results(function->result) > MOST_PARAMS)
        fail_at(cx, ast->span, "an exported function can have at most %d parameters and results", MOST_PARAMS);
    if (map_get(root->exported, root->name))
        fail_at(cx, ast->span, "two exported functions are named '%s'", root->name);
    map_set(&cx->arena, root->exported, root->name, function);
    Strings defaults = {0};
    EACH(value, root->def->defaults) {
        Value plain = value;
        plain.type = NULL;
        PUSH(&cx->arena, defaults,
             value_is_number(value) || value.kind == VALUE_STRING || value.kind == VALUE_NONE ||
                     value.kind == VALUE_TUPLE
                 ? value_repr(root->unit->ev, plain)
                 : NULL);
    }
    PUSH(&cx->arena, root->unit->program->exports, {root->name, root->family, function, defaults});
}

static void check_root(void *data) {
    const Root *root = data;
    Unit *unit = root->unit;
    Signature signature =
        resolve_signature(unit, NULL, root->def, root->spec ? spec_type_args(unit, root->spec) : root->type_args, NULL);
    signature.name = root->name;
    Function *function = instantiate(unit, signature, root->spec ? root->spec->span : root->def->ast->span);
    if (root->def->role == ROLE_KERNEL || root->def->pybind)
        add_export(root, function);
    else if (root->spec)
        PUSH(&unit->cx->arena, unit->program->functions, function);
}

// One instance for each combination of the types that the bounds list.
static void check_kernel(void *data) {
    const Root *kernel = data;
    Evaluator *ev = kernel->unit->ev;
    VEC(Values) choices = {0};
    int combinations = 1;
    EACH(param, kernel->def->ast->type_params) {
        Values types = bound_types(ev, kernel->def, param);
        if (!types.count)
            fail_with_help(ev->cx, param.span, "write T: Float, or T: (f32, f64)",
                           "a kernel's type parameter needs a bound that lists its types");
        if ((combinations *= types.count) > MOST_KERNEL_INSTANCES)
            fail_at(ev->cx, param.span, "a kernel can have at most %d instances", MOST_KERNEL_INSTANCES);
        PUSH(ev->arena, choices, types);
    }
    for (int i = 0; i < combinations; i++) {
        Root root = *kernel;
        int span = combinations;
        EACH(types, choices) {
            span /= types.count;
            PUSH(ev->arena, root.type_args, types.items[i / span % types.count]);
            root.name = arena_format(ev->arena, "%s_%s", root.name, LAST(root.type_args).type->name);
        }
        attempt(ev->cx, check_root, &root);
    }
}

static void add_strings(Arena *arena, Strings *list, Strings more) {
    EACH(string, more) PUSH(arena, *list, string);
}

static void adopt_module(Program *program, Arena *arena, const PythonModule *module) {
    EACH(line, module->includes)
        if (!strings_contain(program->includes, line)) PUSH(arena, program->includes, line);
    if (module->includes.count) program->includes_span = module->span;
    add_strings(arena, &program->cflags, module->cflags);
    add_strings(arena, &program->ldflags, module->ldflags);
    if (module->in_main && module->name) program->name = module->name;
}

bool asks_for_cuda(const Evaluator *ev) {
    EACH(module, ev->python_modules) {
        if (!module->in_main) continue;
        if (module->wants_cuda) return true;
        EACH(entry, module->specs.entries)
            if (strings_contain(((Spec *)entry.value)->def->c_attrs, "__global__")) return true;
    }
    return false;
}

Program *check_program(Evaluator *ev, Options options) {
    Context *cx = ev->cx;
    Program *program = NEW(ev->arena, Program);
    *program = (Program){ev->main->name, ev->main->source, options};
    Unit unit = {ev, cx, program};
    Map exported = {0};
    EACH(module, ev->python_modules) adopt_module(program, ev->arena, module);
    EACH(entry, ev->main->globals->names.entries) {
        const Value *value = entry.value;
        if (value->kind == VALUE_FUNCTION && value->def->role == ROLE_KERNEL &&
            map_get(&ev->main->imported, entry.key) != value->def)
            attempt(cx, check_kernel, &(Root){&unit, value->def, entry.key, entry.key, .exported = &exported});
    }
    EACH(module, ev->python_modules) {
        EACH(entry, module->in_main ? module->specs.entries : (Map){0}.entries) {
            const Spec *spec = entry.value;
            attempt(cx, check_root,
                    &(Root){&unit, spec->def, spec->name, spec->def->ast->name, .spec = spec, .exported = &exported});
        }
    }
    if (cx->diagnostics.count) unwind(cx);
    // Recursion leaves the first summaries short.
    for (bool changed = unit.recurses; changed;) {
        changed = false;
        EACH(function, unit.functions)
            if (function->result) changed |= ir_summarize(cx, function, options.check);
    }
    return program;
}
