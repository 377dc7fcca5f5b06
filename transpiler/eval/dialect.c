// The decorators @kernel, @elementwise and @reduction, and the C dialect's PythonModule and SpecItem. None compiles
// anything: a decorator returns a copy of its function with a Role and its options, which check/program.c then finds.
#include "eval/internal.h"
#include "syntax/syntax.h"

static Strings string_list(const BuiltinCall *c, Value list, const char *what) {
    Strings strings = {0};
    if (list.kind <= VALUE_NONE) return strings;
    if (!value_is_sequence(list))
        fail_at(c->ev->cx, c->span, "%s must be a list of strings, not %s", what, value_kind_name(list));
    EACH(item, *list.items) PUSH(c->ev->arena, strings, expect_string(c->ev, c->span, item));
    return strings;
}

static const char *expect_name(const BuiltinCall *c, Value value, const char *what) {
    if (!syntax_is_name(expect_string(c->ev, c->span, value)))
        fail_at(c->ev->cx, c->span, "%s must be an identifier, not %s", what, value_repr(c->ev, value));
    return syntax_normal_name(c->ev->cx, value.text);
}

// Decorating leaves the plain function as it was, for any other name that is bound to it.
static Value with_role(const BuiltinCall *c, Value function, Role role) {
    if (function.kind != VALUE_FUNCTION || function.def->role > ROLE_COMPILED)
        fail_at(c->ev->cx, c->span, "%s decorates a function, not %s", c->builtin->name, value_kind_name(function));
    if (function.def->c_name)
        fail_at(c->ev->cx, function.def->ast->span, "a function whose body is '...' declares C's, and is not compiled");
    Def *def = NEW(c->ev->arena, Def);
    *def = *function.def;
    def->role = role;
    def->reducer = NULL;
    return (Value){VALUE_FUNCTION, .def = def};
}

static Value elementwise(const BuiltinCall *c) {
    if (!c->args[0].kind) return (Value){VALUE_BUILTIN, .builtin = c->builtin};
    return with_role(c, c->args[0], ROLE_ELEMENTWISE);
}

// Numba's options are accepted so that only the decorator's name need change. None of them changes a result.
static const char NUMBA_OPTIONS[] = "parallel fastmath cache nogil nopython boundscheck error_model inline";

// Returns whether the options leave the run-time checks on.
static bool read_kernel_options(const BuiltinCall *c, Value options) {
    bool checks = true;
    EACH(entry, options.table->entries) {
        const Pair *option = entry.value;
        const char *name = option->key.text;
        if (same_text(name, "check")) {
            checks = option->value.kind == VALUE_NONE || value_truth(option->value);
        } else if (is_one_of(name, "strict_fp debug target")) {
            fail_with_help(c->ev->cx, c->span, "give it to ndt.load, or use ndtc's --strict-fp, -g or --target",
                           "in a kernel file, '%s' is an option of the whole file", name);
        } else if (!is_one_of(name, NUMBA_OPTIONS)) {
            fail_with_help(
                c->ev->cx, c->span,
                arena_format(c->ev->arena, "it takes check, and ignores these of Numba's: %s", NUMBA_OPTIONS),
                "kernel has no option '%s'", name);
        }
    }
    return checks;
}

static Value make_kernel(const BuiltinCall *c) {
    if (c->args[1].kind == VALUE_STRING || c->args[1].kind == VALUE_LIST)
        fail_with_help(c->ev->cx, c->span, "leave it out, or annotate the parameters", "kernel takes no signature");
    Value function = with_role(c, c->args[1], ROLE_KERNEL);
    function.def->no_check = !value_truth(c->args[0]);
    return function;
}

// `kernel(check=False)` returns the decorator proper, bound to whether it checks.
static Value kernel(const BuiltinCall *c) {
    static const Builtin decorator = {"kernel", "checks function", make_kernel};
    Value items[] = {{VALUE_BUILTIN, .builtin = &decorator}, value_bool(read_kernel_options(c, c->args[1]))};
    Value bound = value_items(c->ev, VALUE_BOUND, (Values){items, COUNT_OF(items), 0});
    return c->args[0].kind ? call_with(c->ev, c->span, bound, c->args[0]) : bound;
}

static Value optional_function(const BuiltinCall *c, int index, const char *name) {
    Value value = c->args[index].kind ? c->args[index] : value_none();
    Value origin = value.kind == VALUE_GENERIC ? ITEM(value, 0) : value;
    if (value.kind != VALUE_NONE && value.kind != VALUE_TYPE &&
        (origin.kind < VALUE_FUNCTION || origin.kind > VALUE_INTRINSIC))
        fail_at(c->ev->cx, c->span, "%s must be a function, not %s", name, value_kind_name(value));
    return value;
}

static void require_identity(const BuiltinCall *c) {
    Value identity = c->args[0];
    if (identity.kind <= VALUE_NONE || (identity.kind == VALUE_FUNCTION && identity.def->ast->params.count))
        fail_with_help(c->ev->cx, c->span,
                       "write @reduction(identity=0); it may also be a tuple, or a function of no arguments",
                       "a reduction needs an identity, which changes no state that it is combined with");
}

static Reducer read_reducer(const BuiltinCall *c) {
    enum { MOST_INPUTS = 4 };
    Context *cx = c->ev->cx;
    BigInt inputs = c->args[3].kind ? expect_int(c->ev, c->span, c->args[3]) : 1;
    Reducer reducer = {
        .span = c->span,
        .identity = c->args[0],
        .map = optional_function(c, 1, "map"),
        .finish = optional_function(c, 2, "finish"),
        .spread = optional_function(c, 5, "spread"),
        .after = optional_function(c, 6, "after"),
        .fold = optional_function(c, 7, "fold"),
        .doubt = optional_function(c, 8, "doubt"),
        .careful = optional_function(c, 9, "careful"),
        .inputs = (int)inputs,
        .needs_elements = value_truth(c->args[4]),
    };

    if (inputs < 1 || inputs > MOST_INPUTS)
        fail_at(cx, c->span, "a reduction can have from 1 to %d inputs", MOST_INPUTS);
    if (inputs > 1 && reducer.map.kind == VALUE_NONE)
        fail_at(cx, c->span, "a reduction of several inputs needs a map, to make one state of their elements");
    if (inputs > 1 && (reducer.spread.kind != VALUE_NONE || reducer.fold.kind != VALUE_NONE))
        fail_at(cx, c->span, "spread and fold are for a reduction of one input");

    const Reducer *careful = reducer.careful.kind == VALUE_FUNCTION ? reducer.careful.def->reducer : NULL;
    if ((reducer.doubt.kind == VALUE_NONE) != (reducer.careful.kind == VALUE_NONE))
        fail_at(cx, c->span, "`doubt` says when `careful` is needed, so a reduction has both or neither");
    if (reducer.careful.kind != VALUE_NONE &&
        (!careful || careful->after.kind != VALUE_NONE || careful->careful.kind != VALUE_NONE))
        fail_at(cx, c->span, "`careful` is a reduction that follows no other, and has no `careful` of its own");

    if (reducer.after.kind == VALUE_NONE) return reducer;
    const Reducer *before = reducer.after.kind == VALUE_FUNCTION ? reducer.after.def->reducer : NULL;
    if (reducer.spread.kind == VALUE_NONE || !before || before->spread.kind == VALUE_NONE ||
        before->after.kind != VALUE_NONE || before->careful.kind != VALUE_NONE)
        fail_at(cx, c->span,
                "`after` joins two reductions that both spread, of which the first has no `after` or `careful`");
    return reducer;
}

static Value make_reduction(const BuiltinCall *c) {
    Value function = with_role(c, c->args[10], ROLE_REDUCTION);
    Reducer *reducer = NEW(c->ev->arena, Reducer);
    BuiltinCall call = *c;
    // A running program's decorators are applied in text that its author never sees.
    if (call.span.source != function.def->ast->span.source) call.span = function.def->ast->span;
    *reducer = read_reducer(&call);
    function.def->reducer = reducer;
    return function;
}

// `reduction(...)` returns the decorator proper, bound to these ten arguments, so that the function is the eleventh.
static Value reduction(const BuiltinCall *c) {
    static const Builtin decorator = {"reduction", "a b c d e f g h i j function", make_reduction};
    Value items[11] = {{VALUE_BUILTIN, .builtin = &decorator}};
    require_identity(c);
    memcpy(items + 1, c->args, sizeof items - sizeof *items);
    return value_items(c->ev, VALUE_BOUND, (Values){items, COUNT_OF(items), 0});
}

static Value python_module(const BuiltinCall *c) {
    PythonModule *module = NEW(c->ev->arena, PythonModule);
    module->span = c->span;
    module->includes = string_list(c, c->args[0], "includes");
    if (c->args[3].kind > VALUE_NONE) module->name = expect_name(c, c->args[3], "module_name");
    PUSH(c->ev->arena, c->ev->python_modules, module);
    return (Value){VALUE_PYTHON_MODULE, .python_module = module};
}

static Value spec_item(const BuiltinCall *c) {
    if (c->args[0].kind != VALUE_DICT)
        fail_at(c->ev->cx, c->span, "SpecItem takes a dict first, not %s", value_kind_name(c->args[0]));
    Spec *spec = NEW(c->ev->arena, Spec);
    *spec = (Spec){expect_name(c, c->args[1], "an instance's name"), c->args[0], c->span};
    return (Value){VALUE_SPEC, .spec = spec};
}

static void add_spec(const BuiltinCall *c, Def *def, Spec spec) {
    const Spec *earlier = map_get(&def->owner->specs, spec.name);
    if (earlier)
        fail_at(c->ev->cx, spec.span, "duplicate instance name '%s': the first is on line %d", spec.name,
                span_line(earlier->span));

    Spec *kept = NEW(c->ev->arena, Spec);
    *kept = spec;
    kept->def = def;
    // A copy, so that a table may reuse and change one dict.
    kept->mapping = value_binary(c->ev, c->span, OP_BIT_OR, spec.mapping, value_table(c->ev, VALUE_DICT));
    map_set(c->ev->arena, &def->owner->specs, spec.name, kept);
}

static PythonModule *module_of(const BuiltinCall *c) {
    PythonModule *module = c->args[0].python_module;
    module->in_main |= c->ev->main && c->span.source == c->ev->main->source;
    return module;
}

static Value register_function(const BuiltinCall *c) {
    Value function = with_role(c, c->args[4], ROLE_COMPILED);
    Def *def = function.def;
    def->owner = module_of(c);
    def->c_attrs = string_list(c, c->args[2], "c_attrs");
    def->pybind = value_truth(c->args[3]);
    EACH(attribute, def->c_attrs) require_c_attribute(c->ev, c->span, attribute);

    if (c->args[1].kind > VALUE_NONE) {
        EACH(item, value_iterate(c->ev, c->span, c->args[1])) {
            if (item.kind != VALUE_SPEC)
                fail_at(c->ev->cx, c->span, "types must be a list of SpecItem, not of %s", value_kind_name(item));
            add_spec(c, def, *item.spec);
        }
    } else if (!def->ast->type_params.count) {
        add_spec(c, def, (Spec){def->ast->name, value_table(c->ev, VALUE_DICT), def->ast->span});
    } else if (def->pybind) {
        fail_at(c->ev->cx, def->ast->span, "'%s' is generic, so exporting it needs a list of SpecItem", def->ast->name);
    }
    return function;
}

static Value compile_fn(const BuiltinCall *c) {
    static const Builtin decorator = {"compile_fn", "self types c_attrs pybind function", register_function};
    bool bare = c->args[1].kind == VALUE_FUNCTION;
    Value items[] = {
        {VALUE_BUILTIN, .builtin = &decorator}, c->args[0], bare ? value_none() : c->args[1], c->args[2], c->args[3]};
    Value bound = value_items(c->ev, VALUE_BOUND, (Values){items, COUNT_OF(items), 0});
    return bare ? call_with(c->ev, c->span, bound, c->args[1]) : bound;
}

static Value compile(const BuiltinCall *c) {
    PythonModule *module = module_of(c);
    const char *compiler = c->args[1].kind > VALUE_NONE ? path_base(expect_string(c->ev, c->span, c->args[1])) : "cc";
    module->wants_cuda = same_text(compiler, "nvcc");
    if (!module->wants_cuda && !same_text(compiler, "cc") && !starts_with(compiler, "gcc") &&
        !starts_with(compiler, "clang"))
        fail_with_help(c->ev->cx, c->span, "name \"gcc\" or \"nvcc\"; the variables CC and NVCC choose the program",
                       "unknown compiler %s", value_repr(c->ev, c->args[1]));
    module->cflags = string_list(c, c->args[2], "cflags");
    module->ldflags = string_list(c, c->args[3], "ldflags");
    return c->args[0];
}

static Value describe_dtype(const BuiltinCall *c) {
    const char *what = c->builtin->name;
    bool spells_c_type = c->args[0].kind == VALUE_BUILTIN && c->args[0].type;
    const Type *type = annotation_from_value(c->ev, c->span, c->args[0], spells_c_type).type;
    if (same_text(what, "sizeof") && type_is_storable(type)) return value_int(type_size(type));
    if (!is_number(type)) fail_at(c->ev->cx, c->span, "%s() takes a number type, not %s", what, type->name);

    const ndt_dtype_info *info = &ndt_dtypes[type->dtype];
    char *text = arena_format(c->ev->arena, "%s", same_text(what, "typecode") ? info->typecode : info->ctype);
    for (char *at = text; *at && same_text(what, "cname"); at++)
        if (*at == ' ') *at = '_';
    return value_string(text);
}

const Builtin DIALECT_FUNCTIONS[] = {
    {"kernel", "function? **options", kernel},
    {"elementwise", "function?", elementwise},
    {"reduction", "identity? map? finish? inputs? needs_elements? spread? after? fold? doubt? careful?", reduction},
    {"PythonModule", "includes? stub_path? stub_var? module_name?", python_module},
    {"SpecItem", "mapping name", spec_item},
    {"ctype", "dtype", describe_dtype},
    {"cname", "dtype", describe_dtype},
    {"typecode", "dtype", describe_dtype},
    {"sizeof", "dtype", describe_dtype},
    {0},
};

const Builtin PYTHON_MODULE_METHODS[] = {
    {"compile_fn", "self types? c_attrs? pybind?", compile_fn},
    {"compile", "self compiler? cflags? ldflags?", compile},
    {0},
};
