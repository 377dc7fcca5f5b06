// Finds the roots of a file, which are its kernels, its ops and the instances in its spec tables, and checks each.
// Other functions are checked when a root calls them. A generic kernel is exported once for each combination of its
// types:
//
//     @kernel
//     def scale[T: (f32, f64)](x: Array1[T]): ...    to    the exports scale_f32 and scale_f64
//
// An open kernel is a root only when a call gives it its parameters' types.
#include "check/specialize.h"

typedef struct {
    Unit *unit;
    const Def *def;
    const char *name, *family;
    Values type_args;
    Values given; // for an open kernel, the values that specialize_signature takes
    Vars leaves;
    const Spec *spec;
    Map *exported;
    Wanted wanted;
} Root;

static int count_results(const Type *type) {
    if (type->kind != TYPE_TUPLE || is_complex(type)) return type != T_VOID;
    int count = 0;
    EACH(field, type->fields) count += count_results(field.type);
    return count;
}

// Whether an exported function can take this type or, with `is_result`, return it.
static bool crosses_to_c(const Type *type, bool is_result) {
    if (!is_result && type->kind == TYPE_TUPLE) return type_is_plain(type);
    if (type->kind == TYPE_ARRAY) return !is_result || is_real_or_complex_type(type->element);
    if (type->kind == TYPE_POINTER)
        return (!is_result || type->element->kind != TYPE_ARRAY) && crosses_to_c(type->element, is_result);
    if (type->kind != TYPE_TUPLE) return !is_vector(type) && type->kind != TYPE_OPAQUE;
    EACH(field, type->fields)
        if (!crosses_to_c(field.type, is_result)) return false;
    return true;
}

static void add_export(const Root *root, const Signature *signature, Function *function) {
    Context *cx = root->unit->cx;
    const AstDef *ast = root->def->ast;
    if (function->is_global)
        fail_at(cx, ast->span, "a __global__ function cannot be exported; export a function that launches it");
    Strings defaults = {0};
    EACH(param, signature->params) {
        if (param.kind != VALUE_RUNTIME) continue;
        const Type *type = function->params.items[defaults.count]->type;
        if (!crosses_to_c(type, false) && !(root->given.count && root->given.items[param_index].kind))
            fail_at(cx, ast->params.items[param_index].span, "an exported function cannot take %s", type->name);
        PUSH(&cx->arena, defaults, default_literal(root->unit->ev, root->def->defaults.items[param_index]));
    }
    if (!crosses_to_c(function->result, true))
        fail_at(cx, ast->span, "an exported function cannot return %s", function->result->name);
    if (function->params.count + count_results(function->result) > MOST_PARAMS)
        fail_at(cx, ast->span, "an exported function can have at most %d parameters and results", MOST_PARAMS);
    if (map_get(root->exported, root->name))
        fail_at(cx, ast->span, "two exported functions are named '%s'", root->name);
    map_set(&cx->arena, root->exported, root->name, function);
    PUSH(&cx->arena, root->unit->program->exports,
         {.name = root->name,
          .family = root->family,
          .function = function,
          .defaults = defaults,
          .leaves = root->leaves});
}

static void check_root(void *data) {
    const Root *root = data;
    Unit *unit = root->unit;
    Values type_args = root->spec ? spec_type_args(unit, root->spec) : root->type_args;
    Signature signature = root->given.count ? specialize_signature(unit, root->def, type_args, root->given)
                                            : resolve_signature(unit, NULL, root->def, type_args, NULL);
    signature.name = root->name;
    unit->no_check = root->def->no_check;
    Function *function = instantiate(unit, signature, root->spec ? root->spec->span : root->def->ast->span);
    if (root->def->role == ROLE_KERNEL || root->def->pybind)
        add_export(root, &signature, function);
    else if (root->spec)
        PUSH(&unit->cx->arena, unit->program->functions, function);
}

static bool is_wanted(Wanted wanted, const char *name, bool is_op) {
    EACH(listed, wanted.parts)
        if (same_text(listed.name, name) && (listed.operand_count > 0) == is_op) return true;
    return wanted.kind < WANT_OPS || (wanted.kind == WANT_OPS && is_op);
}

static Root instance_root(const Root *kernel, Values type_args) {
    Root root = *kernel;
    root.type_args = type_args;
    EACH(arg, type_args) root.name = arena_format(root.unit->ev->arena, "%s_%s", root.name, arg.type->name);
    return root;
}

static void check_closed_instance(void *data) {
    const Root *root = data;
    if (!is_open_kernel(root->unit->ev, root->def, root->type_args))
        check_root(data);
    else if (!root->wanted.skips_open)
        require_annotations(root->unit->ev, root->def, root->type_args);
}

static void check_kernel(void *data) {
    const Root *kernel = data;
    EACH(type_args, type_combinations(kernel->unit->ev, kernel->def)) {
        Root root = instance_root(kernel, type_args);
        if (is_wanted(root.wanted, root.name, false)) attempt(root.unit->cx, check_closed_instance, &root);
    }
}

// Checks the kernel for the call's arguments, if it is open and the call names it or one of its instances.
static void check_callee(void *data) {
    const Root *kernel = data;
    Evaluator *ev = kernel->unit->ev;
    Wanted wanted = kernel->wanted;
    bool is_called = false;
    EACH(type_args, type_combinations(ev, kernel->def)) {
        Root root = instance_root(kernel, type_args);
        if (!same_text(wanted.callee, root.family) && !same_text(wanted.callee, root.name)) continue;
        if (!is_open_kernel(ev, root.def, type_args)) return;
        is_called = true;
        wanted.specialized->arguments = "";
        root.given = read_arguments(ev, root.def, type_args, wanted.arguments, &root.leaves);
        wanted.specialized->arguments = arguments_text(ev, root.def, type_args, wanted.arguments);
        EACH(value, root.given)
            wanted.specialized->passed |= (ParamSet)(!value.kind || value.kind == VALUE_RUNTIME) << value_index;
        if (root.given.count) attempt(ev->cx, check_root, &root);
    }
    if (is_called && !kernel->unit->program->exports.count && !ev->cx->diagnostics.count)
        fail_at(ev->cx, kernel->def->ast->span, "no instance of '%s' takes arrays of these dtypes", wanted.callee);
}

static void check_op(void *data) {
    const Root *root = data;
    root->unit->no_check = false;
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

typedef VEC(Root) Roots;

// Returns a copy of `file` for each function that the main file defines.
static Roots find_roots(const Root *file) {
    Evaluator *ev = file->unit->ev;
    Roots roots = {0};
    EACH(entry, ev->main->globals->names.entries) {
        const Value *value = entry.value;
        if (value->kind != VALUE_FUNCTION ||
            (!file->wanted.with_imports && map_get(&ev->main->imported, entry.key) == value->def))
            continue;
        PUSH(ev->arena, roots, *file);
        LAST(roots).def = value->def;
        LAST(roots).name = LAST(roots).family = entry.key;
    }
    return roots;
}

static void check_file(const Root *file, Roots roots) {
    Evaluator *ev = file->unit->ev;
    EACH(root, roots) {
        if (root.def->role == ROLE_KERNEL) attempt(ev->cx, check_kernel, &root);
        if (root.def->role == ROLE_ELEMENTWISE || root.def->reducer) attempt(ev->cx, check_op, &root);
    }
    EACH(module, ev->python_modules) {
        EACH(entry, module->in_main ? module->specs.entries : (Map){0}.entries) {
            Root root = *file;
            root.spec = entry.value;
            root.def = root.spec->def;
            root.name = root.spec->name;
            root.family = root.def->ast->name;
            if (root.wanted.kind < WANT_OPS) attempt(ev->cx, check_root, &root);
        }
    }
}

Program *check_program(Evaluator *ev, Options options, Wanted wanted, Simplifier *simplify) {
    Context *cx = ev->cx;
    Program *program = NEW(ev->arena, Program);
    *program = (Program){.name = ev->main->name, .source = ev->main->source, .options = options};
    Unit unit = {.ev = ev, .cx = cx, .program = program, .simplify = simplify};
    Map exported = {0};
    EACH(module, ev->python_modules) adopt_module(program, ev->arena, module);

    Root file = {.unit = &unit, .exported = &exported, .wanted = wanted};
    Roots roots = find_roots(&file);
    EACH(root, roots)
        if (wanted.callee && root.def->role == ROLE_KERNEL && starts_with(wanted.callee, root.name))
            attempt(cx, check_callee, &root);
    if (!wanted.callee || (!wanted.specialized->arguments && !cx->diagnostics.count)) check_file(&file, roots);

    // In a recursion, some functions were summarized before their callees' effects were known.
    if (unit.recurses && !cx->diagnostics.count) ir_summarize_all(cx, unit.functions);
    return program;
}
