// Checks a @reduction. Its functions work together on a state, whose type is inferred for each type of element:
//
//     element --map--> state --combine with other states--> state --finish--> result
//
// The types are found by probing: instantiating a small function of stdlib/_loops/reducer.py that calls the user's, and
// reading its result type. The functions and types then go to the loops as one namespace, whose names that file lists.
#include "check/ops.h"
#include "eval/complex.h"

#include <math.h>

// Returns the parameters of one of the decorator's functions, or none if it is built in.
static AstParams params_of(Value function) {
    Value origin = function.kind == VALUE_GENERIC ? ITEM(function, 0) : function;
    return origin.kind == VALUE_FUNCTION && !origin.def->record ? origin.def->ast->params : (AstParams){0};
}

static const Def *def_of(Value function) {
    return (function.kind == VALUE_GENERIC ? ITEM(function, 0) : function).def;
}

static int count_required(Value function) {
    int count = 0;
    EACH(param, params_of(function)) count += !param.fallback;
    return count;
}

static bool takes_index(const Reducer *reducer) {
    return count_required(reducer->map) > reducer->inputs;
}

static bool takes_count(const Reducer *reducer) {
    return count_required(reducer->finish) > 1;
}

static AstParams params_from(Value function, int first) {
    AstParams params = params_of(function);
    return params.count > first ? (AstParams){params.items + first, params.count - first, 0} : (AstParams){0};
}

// The parameters of `spread` and `finish` after the ones that the loop supplies become inputs of the op.
static AstParams spread_params(const Reducer *reducer) {
    return params_from(reducer->spread, 2);
}

static AstParams finish_params(const Reducer *reducer) {
    return params_from(reducer->finish, 1 + takes_count(reducer));
}

// Evaluates a parameter's annotation with the function's type parameters left unbound.
static Value annotation_of(Evaluator *ev, const Def *def, AstParam param) {
    Values unknown = {NEW_ARRAY(ev->arena, Value, def->ast->type_params.count), def->ast->type_params.count, 0};
    return param.annotation ? annotation_value(ev, type_scope(ev, def, unknown), param.annotation) : value_none();
}

// Returns the types that the first `count` parameters allow: the bound of their type parameter, or else the first
// number type among them.
static Values types_of_params(Evaluator *ev, const Def *def, int count) {
    Values types = {0};
    Value variable = {0};
    EACH(param, def->ast->params) {
        Value annotation = param_index < count ? annotation_of(ev, def, param) : value_none();
        const Type *fixed = value_number_type(annotation, false);
        if (fixed && !types.count) PUSH(ev->arena, types, value_type(fixed));
        if (annotation.kind != VALUE_TYPE_VARIABLE) continue;
        if (variable.kind && variable.integer != annotation.integer)
            fail_at(ev->cx, param.span,
                    "a reduction's inputs can share one type parameter, so '%s' needs that or a number type",
                    param.name);
        variable = annotation;
    }
    return variable.kind ? bound_types(ev, def, def->ast->type_params.items[variable.integer]) : types;
}

// Returns the type that `map` fixes for input `k` of several, or NULL.
static const Type *fixed_input(Evaluator *ev, const Reducer *reducer, int k) {
    AstParams params = params_of(reducer->map);
    if (reducer->inputs == 1 || k >= params.count) return NULL;
    return value_number_type(annotation_of(ev, def_of(reducer->map), params.items[k]), false);
}

// Returns the types of element to make instances for. They are those that the first function to see an element allows,
// or else the bound of the reduction's type parameter, or else every dtype.
static Values element_types(Evaluator *ev, const Def *def) {
    const Reducer *reducer = def->reducer;
    if (reducer->after.kind == VALUE_FUNCTION) return element_types(ev, reducer->after.def);
    Values types = {0};
    if (reducer->map.kind == VALUE_FUNCTION || reducer->map.kind == VALUE_NONE)
        types = types_of_params(ev, reducer->map.kind == VALUE_NONE ? def : reducer->map.def, reducer->inputs);
    if (!types.count && def->ast->type_params.count) types = bound_types(ev, def, def->ast->type_params.items[0]);
    EACH(type, types)
        if (!is_real_or_complex_type(type.type))
            fail_at(ev->cx, def->ast->span, "a reduction's elements are numbers, not %s", type.type->name);
    return types.count ? types : *eval_import(ev, def->ast->span, "ndt", "DType").items;
}

static bool mentions(const AstExpr *expr, const char *name) {
    bool found = expr && expr->kind == AST_NAME && same_text(expr->text, name);
    EACH(arg, expr ? expr->args : (AstExprs){0}) found |= mentions(arg, name);
    return found;
}

// Gives `element` to each type parameter that the first `leading` arguments leave open.
static Value with_element_type(Evaluator *ev, Value function, int leading, Value element) {
    if (function.kind != VALUE_FUNCTION || !function.def->ast->type_params.count) return function;
    Value generic = value_items(ev, VALUE_GENERIC, (Values){&function, 1, 1});
    EACH(type_param, function.def->ast->type_params) {
        bool is_inferred = false;
        EACH(param, function.def->ast->params)
            is_inferred |= param_index < leading && mentions(param.annotation, type_param.name);
        PUSH(ev->arena, *generic.items, is_inferred ? (Value){0} : element);
    }
    return generic;
}

typedef struct {
    Unit *unit;
    Span span;
    Signature signature;
    Function *function;
} Probing;

static void run_probe(void *data) {
    Probing *p = data;
    p->function = instantiate(p->unit, p->signature, p->span);
}

// Rewrites an error's notes so that none points into reducer.py. Those that give type arguments move to the decorator.
static const Diagnostic *users_notes(Arena *arena, const Diagnostic *note, const Source *library, Span decorator) {
    if (!note) return NULL;
    const Diagnostic *rest = users_notes(arena, note->note, library, decorator);
    if (note->span.source == decorator.source && note->span.start == decorator.start) return rest;
    Diagnostic *kept = NEW(arena, Diagnostic);
    *kept = (Diagnostic){note->span.source == library ? decorator : note->span, note->message, NULL, rest};
    return note->span.source == library && !strstr(note->message, " = ") ? rest : kept;
}

// Instantiates a function of reducer.py on one tuple of run-time arguments. Errors there are reported at the decorator.
static Function *probe(Unit *unit, Span span, const char *name, Value type_arg, Fields args) {
    Context *cx = unit->cx;
    Probing p = {unit, span, {eval_import(unit->ev, span, "ndt._loops.reducer", name).def}};
    PUSH(&cx->arena, p.signature.type_args, type_arg);
    PUSH(&cx->arena, p.signature.params,
         args.count ? (Value){VALUE_RUNTIME, type_tuple(cx, args)} : value_items(unit->ev, VALUE_TUPLE, (Values){0}));

    int first = cx->diagnostics.count;
    if (attempt(cx, run_probe, &p)) return p.function;
    const Source *library = p.signature.def->ast->span.source;
    for (Diagnostic *error = cx->diagnostics.items + first; error < cx->diagnostics.items + cx->diagnostics.count;
         error++) {
        if (error->span.source == library) error->span = span, error->note = NULL;
        error->note = users_notes(&cx->arena, error->note, library, span);
    }
    unwind(cx);
}

static Fields with_field(Arena *arena, Fields fields, const Type *type) {
    Fields longer = {0};
    EACH(field, fields) PUSH(arena, longer, field);
    PUSH(arena, longer, {NULL, type});
    return longer;
}

// A complex number is a struct, but counts as one field of a state.
static bool is_tuple(const Type *type) {
    return type->kind == TYPE_TUPLE && !is_complex(type);
}

static Fields fields_of(Arena *arena, const Type *type) {
    return is_tuple(type) ? type->fields : with_field(arena, (Fields){0}, type);
}

static Value types_tuple(Evaluator *ev, Fields fields) {
    Values types = {0};
    EACH(field, fields) PUSH(ev->arena, types, value_type(field.type));
    return value_items(ev, VALUE_TUPLE, types);
}

// The state is what combining gives, which is what `map` gives unless that is converted on the way in.
static const Type *find_state(Unit *unit, const Def *def, Fields elements) {
    enum { MOST_FIELDS = 16 };
    const Reducer *reducer = def->reducer;
    Arena *arena = unit->ev->arena;
    if (takes_index(reducer)) elements = with_field(arena, elements, T_I64);
    const Type *mapped = reducer->map.kind == VALUE_NONE
                             ? elements.items->type
                             : probe(unit, reducer->span, "call", reducer->map, elements)->result;
    if (mapped == T_VOID) fail_at(unit->cx, reducer->span, "a reduction's map must return its state");

    Fields pair = with_field(arena, with_field(arena, (Fields){0}, mapped), mapped);
    const Type *state = probe(unit, reducer->span, "call", (Value){VALUE_FUNCTION, .def = (Def *)def}, pair)->result;

    bool fits = !is_tuple(state) || (!has_trait(state, TRAIT_DATACLASS) && state->fields.count <= MOST_FIELDS);
    EACH(field, fields_of(arena, state)) fits &= is_real_or_complex_type(field.type);
    if (!fits)
        fail_at(unit->cx, def->ast->span,
                "a reduction's state is a number, or a tuple or NamedTuple of up to %d, not %s", MOST_FIELDS,
                state->name);
    if (is_tuple(state) != is_tuple(mapped) || fields_of(arena, state).count != fields_of(arena, mapped).count)
        fail_at(unit->cx, def->ast->span, "'%s' takes two of %s, so it cannot return %s", def->ast->name, mapped->name,
                state->name);
    return state;
}

static bool holds_identity(const Type *type, Value number) {
    if (is_complex(type)) return value_is_real_or_complex(number);
    if (!value_is_number(number) || is_float(type)) return value_is_number(number);
    if (value_is_int(number)) return type_holds(type, number.integer);
    return isinf(number.real) ||
           (number.real == trunc(number.real) && fabs(number.real) < 0x1p65 && type_holds(type, (BigInt)number.real));
}

// Checks the identity against the state. A generic identity function takes the reduction's own type arguments, or else
// the elements' type.
static Value identity_of(Unit *unit, const Def *def, const Type *state, Value element) {
    Evaluator *ev = unit->ev;
    const Reducer *reducer = def->reducer;
    Value identity = reducer->identity;
    if (identity.kind != VALUE_FUNCTION && identity.kind != VALUE_GENERIC) {
        bool fits = is_tuple(state) ? identity.kind == VALUE_TUPLE && !value_is_complex(identity) &&
                                          identity.items->count == state->fields.count
                                    : value_is_real_or_complex(identity);
        EACH(field, fits ? fields_of(ev->arena, state) : (Fields){0})
            fits &= holds_identity(field.type, is_tuple(state) ? ITEM(identity, field_index) : identity);
        if (!fits)
            fail_with_help(ev->cx, reducer->span,
                           "each number must fit its type; for an integer, inf and -inf give the extremes",
                           "the state is %s, so the identity cannot be %s", state->name, value_repr(ev, identity));
        return identity;
    }

    Values own = {NEW_ARRAY(ev->arena, Value, def->ast->type_params.count), def->ast->type_params.count, 0};
    Operand states[2];
    states[0] = states[1] = expr_operand(ir_var(ev->cx, ir_new_var(ev->cx, "state", state)), reducer->span);
    Checker checker = {.unit = unit, .ev = ev, .cx = ev->cx, .arena = ev->arena, .def = def, .out = &(Block){0}};
    infer_type_args(&checker, reducer->span, def, own, states);
    identity = with_element_type(ev, identity, 0, element);
    for (int i = 0; reducer->identity.kind != identity.kind && i < own.count && i + 1 < identity.items->count; i++)
        ITEM(identity, i + 1) = own.items[i];

    const Type *given = probe(unit, reducer->span, "call", identity, (Fields){0})->result;
    if (is_tuple(given) != is_tuple(state) || fields_of(ev->arena, given).count != fields_of(ev->arena, state).count)
        fail_at(ev->cx, reducer->span, "the state is %s, so the identity cannot be %s", state->name, given->name);
    return identity;
}

static const Type *param_type(Evaluator *ev, Value function, AstParam param, const Type *element) {
    const Type *type = value_number_type(annotation_of(ev, def_of(function), param), false);
    return type ? type : element;
}

// One checked reduction. An op has two stages if it names another reduction as `after`.
typedef struct {
    Value names; // the namespace that the loops read
    Fields inputs;
    Function *whole; // runs each function once
} Stage;

static Stage check_stage(Unit *unit, const Def *def, const Type *original);

// Checks the `careful` reduction, which redoes a result that `doubt` rejects. Returns its namespace or None, and adds
// to `effects`.
static Value check_careful(Unit *unit, const Reducer *reducer, const Stage *stage, const Type *original,
                           unsigned *effects) {
    if (reducer->careful.kind == VALUE_NONE) return value_none();

    const Reducer *other = reducer->careful.def->reducer;
    Stage careful = check_stage(unit, reducer->careful.def, original);
    bool is_alike = careful.whole->result == stage->whole->result && careful.inputs.count == stage->inputs.count &&
                    other->inputs == reducer->inputs && finish_params(other).count == finish_params(reducer).count &&
                    (other->spread.kind == VALUE_NONE) == (reducer->spread.kind == VALUE_NONE) &&
                    takes_index(other) == takes_index(reducer);
    EACH(input, is_alike ? stage->inputs : (Fields){0})
        is_alike &= input.type == careful.inputs.items[input_index].type;
    if (!is_alike)
        fail_at(unit->cx, reducer->span,
                "the careful reduction must take the same inputs as this one, and give the same result");

    const Function *test = probe(unit, reducer->span, "doubted", stage->names, stage->inputs);
    if (test->result != T_BOOL)
        fail_at(unit->cx, reducer->span, "doubt must return a bool, not %s", test->result->name);
    *effects |= test->effects | careful.whole->effects;
    return careful.names;
}

// `original` is the dtype of the op's input. A second stage's elements have the type of the first stage's result
// instead.
static Stage check_stage(Unit *unit, const Def *def, const Type *original) {
    Evaluator *ev = unit->ev;
    const Reducer *reducer = def->reducer;
    Stage before =
        reducer->after.kind == VALUE_NONE ? (Stage){value_none()} : check_stage(unit, reducer->after.def, original);
    const Type *element = before.whole ? before.whole->result : original;
    if (before.whole && (!is_number(element) || before.inputs.count > 1))
        fail_at(ev->cx, reducer->span,
                "the reduction that this follows must spread one number, and have no parameters");

    Module *names = NEW(ev->arena, Module);
    *names = (Module){def->ast->name, scope_new(ev, NULL), .built_in = true};
    Stage stage = {{VALUE_MODULE, .module = names}};
    Fields elements = {0};
    for (int k = 0; k < reducer->inputs; k++) {
        const Type *fixed = fixed_input(ev, reducer, k);
        PUSH(ev->arena, elements, {NULL, fixed ? fixed : element});
        PUSH(ev->arena, stage.inputs, {NULL, fixed ? fixed : original});
    }
    EACH(param, spread_params(reducer))
        PUSH(ev->arena, stage.inputs, {NULL, param_type(ev, reducer->spread, param, original)});
    EACH(param, finish_params(reducer))
        PUSH(ev->arena, stage.inputs, {NULL, param_type(ev, reducer->finish, param, original)});

    const Type *state = find_state(unit, def, elements);
    Value identity = identity_of(unit, def, state, value_type(element));
    const struct {
        const char *name;
        Value value;
    } members[] = {
        {"combine", {VALUE_FUNCTION, .def = (Def *)def}},
        {"identity", identity},
        {"map", reducer->map},
        {"finish", with_element_type(ev, reducer->finish, 1, value_type(original))},
        {"spread", with_element_type(ev, reducer->spread, 2, value_type(original))},
        {"fold", reducer->fold},
        {"doubt", with_element_type(ev, reducer->doubt, 1, value_type(original))},
        {"before", before.names},
        {"State", value_type(state)},
        {"Element", value_type(element)},
        {"MET", types_tuple(ev, elements)},
        {"FIELDS", types_tuple(ev, fields_of(ev->arena, state))},
        {"INPUTS", types_tuple(ev, stage.inputs)},
        {"ELEMENTS", value_int(reducer->inputs)},
        {"ARRAYS", value_int(stage.inputs.count - finish_params(reducer).count)},
        {"IS_TUPLE", value_bool(is_tuple(state))},
        {"CALLS_IDENTITY", value_bool(identity.kind == VALUE_FUNCTION || identity.kind == VALUE_GENERIC)},
        {"INDEXED", value_bool(takes_index(reducer))},
        {"COUNTED", value_bool(takes_count(reducer))},
    };
    for (int i = 0; i < COUNT_OF(members); i++) scope_set(ev, names->globals, members[i].name, members[i].value);

    stage.whole = probe(unit, reducer->span, "whole", stage.names, stage.inputs);
    const Type *finished = probe(unit, reducer->span, "finished", stage.names, stage.inputs)->result;
    Fields run = with_field(ev->arena, with_field(ev->arena, (Fields){0}, state), type_pointer(ev->cx, element));
    run = with_field(ev->arena, with_field(ev->arena, run, T_I64), T_I64);
    if (reducer->fold.kind != VALUE_NONE && probe(unit, reducer->span, "call", reducer->fold, run)->result != state)
        fail_at(ev->cx, reducer->span, "fold must return the state, which is %s", state->name);

    Fields moved = with_field(ev->arena, stage.inputs, state);
    EACH(field, fields_of(ev->arena, stage.whole->result)) PUSH(ev->arena, moved, field);
    EACH(field, reducer->spread.kind == VALUE_NONE ? (Fields){0} : moved)
        if (is_complex(field.type))
            fail_at(ev->cx, reducer->span, "a reduction that spreads its result takes and gives real numbers, not %s",
                    field.type->name);

    scope_set(ev, names->globals, "Finished", value_type(finished));
    unsigned effects = stage.whole->effects;
    scope_set(ev, names->globals, "careful", check_careful(unit, reducer, &stage, original, &effects));
    scope_set(ev, names->globals, "CAN_FAIL", value_bool(effects & EFFECT_FAILS));
    return stage;
}

static void check_instance(void *data) {
    OpChecker *o = data;
    Stage stage = check_stage(o->unit, o->def, o->type_args.items->type);
    add_op_instance(o, stage.whole, stage.inputs, stage.names);
    // With a `fold`, most elements never reach the combining function.
    if (o->def->reducer->fold.kind != VALUE_NONE) o->op.info.cost = 1;
}

static void describe_extra(OpChecker *o, Value function, AstParams params) {
    Evaluator *ev = o->unit->ev;
    EACH(param, params) {
        Value annotation = annotation_of(ev, def_of(function), param);
        bool is_fixed = value_number_type(annotation, false);
        if (param.kind >= PARAM_KEYWORD || (!is_fixed && annotation.kind != VALUE_TYPE_VARIABLE))
            fail_at(
                ev->cx, param.span,
                "'%s' is an input of the reduction, so it must be positional, with a number type or a type parameter",
                param.name);
        if (is_one_of(param.name, "axis keepdims dtype include_initial out"))
            fail_at(ev->cx, param.span, "every reduction takes '%s' already, so this needs another name", param.name);

        ndt_op_param *described = &o->params[o->op.info.input_count++];
        *described = (ndt_op_param){param.name, .group = is_fixed ? NDT_NO_GROUP : 0};
        describe_default(o, described, param.span,
                         def_of(function)->defaults.items[params_of(function).count - params.count + param_index]);
    }
}

static void describe_params(OpChecker *o) {
    static const char *const names[] = {"x", "y", "z", "w"};
    const Reducer *reducer = o->def->reducer,
                  *before = reducer->after.kind == VALUE_FUNCTION ? reducer->after.def->reducer : NULL;
    AstParams spreading = spread_params(reducer), finishing = finish_params(reducer);
    for (const Def *def = o->def; def;
         def = def->reducer->after.kind == VALUE_FUNCTION ? def->reducer->after.def : NULL)
        if (def->ast->params.count != 2)
            fail_at(o->unit->cx, def->ast->span,
                    "a @reduction function combines two states, so it takes two parameters");

    o->op.info.params = o->params =
        NEW_ARRAY(o->unit->ev->arena, ndt_op_param, reducer->inputs + spreading.count + finishing.count);
    for (int k = 0; k < reducer->inputs; k++)
        o->params[o->op.info.input_count++] = (ndt_op_param){
            names[k], .group = fixed_input(o->unit->ev, reducer, k) ? NDT_NO_GROUP : 0, .fallback_dtype = NDT_STRUCT};
    describe_extra(o, reducer->spread, spreading);
    describe_extra(o, reducer->finish, finishing);

    o->op.reduction = (ndt_reduction_info){
        .element_count = (uint8_t)reducer->inputs,
        .number_count = (uint8_t)finishing.count,
        .takes_index = takes_index(reducer) || (before && takes_index(before)),
        .needs_elements = reducer->needs_elements,
        .spreads = reducer->spread.kind != VALUE_NONE,
    };
}

// A scan has a result for every element, and the GPU shares a result among blocks, so neither can redo a doubted one.
// They use the careful reduction from the start.
static Values loop_arguments(const OpChecker *o, const ndt_part *loop, Value inputs, Value outputs) {
    Value names = o->callees.items[loop->instance], careful = scope_find(names.module->globals, "careful");
    ndt_form form = ndt_loop_form(loop->kind);
    bool can_redo = form == NDT_SPREADS || (form == NDT_REDUCES && o->unit->program->options.target == NDT_CPU);
    Value args[] = {can_redo || careful.kind == VALUE_NONE ? names : careful, inputs, outputs};
    return *value_items(o->unit->ev, VALUE_TUPLE, (Values){args, COUNT_OF(args), 0}).items;
}

void check_reduction(Unit *unit, const Def *def, const char *name, Wanted wanted) {
    OpChecker o = {
        .unit = unit, .def = def, .what = "a reduction", .loop_arguments = loop_arguments, .op.info.name = name};
    bool sound = true;
    describe_params(&o);
    EACH(type, element_types(unit->ev, def)) {
        o.type_args = (Values){&type, 1, 1};
        sound &= attempt(unit->cx, check_instance, &o);
    }
    if (sound) add_op(&o, wanted);
}
