// Finds the roots of a file, which are its kernels, its ops and the instances in its spec tables, and checks each.
// Other functions are checked when a root calls them. A generic kernel is exported once for each combination of its
// types:
//
//     @kernel
//     def scale[T: (f32, f64)](x: Array1[T]): ...    to    the exports scale_f32 and scale_f64
#include "check/checker.h"

typedef struct {
    Unit *unit;
    const Def *def;
    const char *name, *family;
    Values type_args;
    const Spec *spec;
    Map *exported;
    Wanted wanted;
} Root;

static int count_results(const Type *type) {
    int count = type != T_VOID && type->kind != TYPE_TUPLE;
    if (type->kind == TYPE_TUPLE)
        EACH(field, type->fields) count += count_results(field.type);
    return count;
}

// Whether an exported function can take this type or, with `is_result`, return it.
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
    PUSH(&cx->arena, root->unit->program->exports,
         {.name = root->name, .family = root->family, .function = function, .defaults = defaults});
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

static bool is_wanted(Wanted wanted, const char *name, bool is_op) {
    EACH(listed, wanted.parts)
        if (same_text(listed.name, name) && (listed.operand_count > 0) == is_op) return true;
    return wanted.kind < WANT_OPS || (wanted.kind == WANT_OPS && is_op);
}

static void check_kernel(void *data) {
    const Root *kernel = data;
    Evaluator *ev = kernel->unit->ev;
    EACH(type_args, type_combinations(ev, kernel->def)) {
        Root root = *kernel;
        root.type_args = type_args;
        EACH(arg, type_args) root.name = arena_format(ev->arena, "%s_%s", root.name, arg.type->name);
        if (is_wanted(root.wanted, root.name, false)) attempt(ev->cx, check_root, &root);
    }
}

static void check_op(void *data) {
    const Root *root = data;
    if (is_wanted(root->wanted, root->name, true))
        (root->def->reducer ? check_reduction : check_elementwise)(root->unit, root->def, root->name, root->wanted);
}

static void add_strings(Arena *arena, Strings *list, Strings more) {
    EACH(string, more) PUSH(arena, *list, string);
}

static void adopt_module(Program *program, Arena *arena, const PythonModule *module) {
    EACH(line, module->includes)
        if (!strings_contain(program->includes, line)) PUSH(arena, program->includes, line);
    EACH(line, module->includes) program->includes_openmp |= strstr(line, "#pragma omp parallel") != NULL;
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

Program *check_program(Evaluator *ev, Options options, Wanted wanted, Simplifier *simplify) {
    Context *cx = ev->cx;
    Program *program = NEW(ev->arena, Program);
    *program = (Program){.name = ev->main->name, .source = ev->main->source, .options = options};
    Unit unit = {.ev = ev, .cx = cx, .program = program, .simplify = simplify};
    Map exported = {0};
    EACH(module, ev->python_modules) adopt_module(program, ev->arena, module);

    EACH(entry, ev->main->globals->names.entries) {
        const Value *value = entry.value;
        if (value->kind != VALUE_FUNCTION ||
            (!wanted.with_imports && map_get(&ev->main->imported, entry.key) == value->def))
            continue;
        Root root = {.unit = &unit,
                     .def = value->def,
                     .name = entry.key,
                     .family = entry.key,
                     .exported = &exported,
                     .wanted = wanted};
        if (value->def->role == ROLE_KERNEL) attempt(cx, check_kernel, &root);
        if (value->def->role == ROLE_ELEMENTWISE || value->def->reducer) attempt(cx, check_op, &root);
    }

    EACH(module, ev->python_modules) {
        EACH(entry, module->in_main ? module->specs.entries : (Map){0}.entries) {
            const Spec *spec = entry.value;
            Root root = {.unit = &unit,
                         .def = spec->def,
                         .name = spec->name,
                         .family = spec->def->ast->name,
                         .spec = spec,
                         .exported = &exported};
            if (wanted.kind < WANT_OPS) attempt(cx, check_root, &root);
        }
    }

    // In a recursion, some functions were summarized before their callees' effects were known.
    if (unit.recurses && !cx->diagnostics.count) ir_summarize_all(cx, unit.functions);
    return program;
}
