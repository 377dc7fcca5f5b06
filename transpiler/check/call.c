// Checks calls and launches. check_call works out what is called, and passes builtins on to provided.c and C functions
// to foreign.c. A call of the user's function picks an instance, and only run-time arguments remain in it:
//
//     apply(math.sin, x)    to    apply(x), in an instance of apply whose first parameter is math.sin
#include "check/arrays.h"

Spec *find_spec(Evaluator *ev, const Def *from, const char *name) {
    Spec *spec = from->owner ? map_get(&from->owner->specs, name) : NULL;
    EACH(module, ev->python_modules)
        if (!spec) spec = map_get(&module->specs, name);
    return spec;
}

typedef struct {
    const Def *def;
    const char *name;
    Values type_args;
} Callee;

// Resolves a callee, which is a function, an instance named in a spec table, or `f[T]`.
static Callee find_callee(Checker *c, Span span, Value value) {
    if (value.kind == VALUE_STRING && find_spec(c->ev, c->def, value.text))
        value = (Value){VALUE_SPEC, .spec = find_spec(c->ev, c->def, value.text)};
    if (value.kind == VALUE_SPEC && !value.spec->def) value.spec = find_spec(c->ev, c->def, value.spec->name);
    if (value.kind == VALUE_SPEC && value.spec)
        return (Callee){value.spec->def, value.spec->name, spec_type_args(c->unit, value.spec)};

    Value function = value.kind == VALUE_GENERIC ? ITEM(value, 0) : value;
    if (function.kind != VALUE_FUNCTION || function.def->role == ROLE_ALIAS)
        fail_at(c->cx, span, "%s cannot be called", value_kind_name(value));
    int count = function.def->ast->type_params.count, given = value.kind == VALUE_GENERIC ? value.items->count - 1 : 0;
    if (given > count)
        fail_at(c->cx, span, "'%s' has %d type parameters, not %d", function.def->ast->name, count, given);
    Callee callee = {function.def, NULL, {NEW_ARRAY(c->arena, Value, count), count, count}};
    for (int i = 0; i < given; i++) callee.type_args.items[i] = ITEM(value, i + 1);
    return callee;
}

Operands check_call_arguments(Checker *c, const AstExpr *call, const Type *const *expected, Strings *keywords) {
    AstExprs written = {call->args.items + 1, call->args.count - 1, 0};
    Operands args = check_exprs(c, written, expected);
    int named = 0;
    EACH(arg, written) {
        if (named && arg->kind == AST_STARRED)
            fail_at(c->cx, arg->span, "a starred argument must come before keyword arguments");
        named += arg->kind == AST_KEYWORD;
    }
    for (int i = 0; i < args.count; i++)
        PUSH(c->arena, *keywords, i < args.count - named ? NULL : written.items[i - args.count + written.count]->text);
    return args;
}

// Returns the parameters' types as far as they are known before the arguments are, for arguments that are C names.
static const Type *const *expected_types(Checker *c, const AstExpr *call, const Callee *callee) {
    const AstDef *ast = callee->def->ast;
    if (!allows_c_names(c) || call->args.count - 1 > ast->params.count) return NULL;
    EACH(arg, callee->type_args)
        if (!arg.kind) return NULL;
    const Type **expected = NEW_ARRAY(c->arena, const Type *, ast->params.count);
    Scope *scope = type_scope(c->ev, callee->def, callee->type_args);
    EACH(param, ast->params)
        if (param.annotation && param.annotation->kind == AST_NAME && param_index + 1 < call->args.count &&
            call->args.items[param_index + 1]->kind != AST_KEYWORD)
            expected[param_index] =
                value_number_type(scope_find(scope, param.annotation->text), callee->def->owner || callee->def->c_name);
    return expected;
}

Operand *arrange_arguments(Checker *c, Span span, const Def *def, Operands args, Strings keywords) {
    const AstDef *ast = def->ast;
    const int *targets = match_arguments(c->cx, span, ast->name, ast->params, keywords);
    Operand *arranged = NEW_ARRAY(c->arena, Operand, ast->params.count);
    EACH(value, def->defaults) arranged[value_index] = constant_operand(value, span);
    // If keywords reorder the arguments, their checks must still fail in the order written.
    bool is_reordered = false;
    for (int i = 1; i < args.count; i++) is_reordered |= targets[i] < targets[i - 1];
    EACH(arg, args) arranged[targets[arg_index]] = is_reordered ? keep_checks(c, arg) : arg;
    return arranged;
}

// Builds the call of the instance that these arguments select. `weak` is set if a float literal decided a type.
static Expr *bind_call(Checker *c, Span span, Callee callee, Operands args, Strings keywords, bool *weak) {
    const Operand *arranged = arrange_arguments(c, span, callee.def, args, keywords);
    *weak = infer_type_args(c, span, callee.def, callee.type_args, arranged);
    Signature signature = resolve_signature(c->unit, c, callee.def, callee.type_args, arranged);
    signature.name = callee.name;

    Exprs converted = {0};
    EACH(param, signature.params)
        if (param.kind == VALUE_RUNTIME)
            PUSH(c->arena, converted, convert(c, arranged[param_index], harden(c->cx, param.type)));

    Function *function = instantiate(c->unit, signature, span);
    for (int i = 0; callee.def->carried && i < converted.count; i++)
        if (callee.def->carried >> i & 1) converted.items[i] = convert(c, arranged[i], T_F32);
    EACH(arg, converted)
        if (function->written >> arg_index & 1) refuse_const_target(c, span, arg, callee.def->ast->name);
    return ir_call(c->cx, function, converted);
}

static Operand call_with_operands(Checker *c, Span span, Callee callee, Operands args, Strings keywords) {
    bool weak = false;
    Expr *call = bind_call(c, span, callee, args, keywords, &weak);
    if (call->function->is_global)
        fail_with_help(c->cx, span, "launch it, as in K[[[grid, block]]](...)",
                       "a __global__ function cannot be called");
    const Type *literals = map_get_at(&c->unit->literal_results, call->function);
    if (weak && call->type == T_F64) call->type = T_WEAK;
    Operand result = sequence_call(c, call, span);
    result.is_numpy_number = map_get_at(&c->unit->numpy_results, call->function);
    return literals && call->type != T_WEAK ? with_literals(c, result, literals) : result;
}

Operand call_prelude_function(Checker *c, Span span, const char *name, const Type *type, Operands args,
                              Strings keywords) {
    Callee callee = find_callee(c, span, prelude_function(c->ev, name));
    if (!is_prelude(span)) c->unit->prelude_caller = span;
    if (type) callee.type_args.items[0] = value_type(type);
    while (keywords.count < args.count) PUSH(c->arena, keywords, NULL);
    return call_with_operands(c, span, callee, args, keywords);
}

// Given arrays, a reduction of the library is the NumPy function of its name.
static const Def *whole_reduction(Checker *c, Span span, const Def *def, Operands args) {
    const Type *first = def->reducer && args.count ? operand_type(c, args.items[0]) : NULL;
    if (!first || first->kind < TYPE_POINTER || first->kind > TYPE_BUFFER) return def;
    Value function = def->ast->span.source->is_library ? numpy_name(c->ev, span, def->ast->name) : (Value){0};
    if (function.kind != VALUE_FUNCTION || first->kind != TYPE_ARRAY)
        fail_with_help(c->cx, span, "reduce in a prange loop, or with the functions of ndt.scoped",
                       "in a kernel, the reduction '%s' only combines two states, and takes no array", def->ast->name);
    return function.def;
}

static Operand call_helper(Checker *c, Span span, Callee callee, Operands args, Strings keywords) {
    bool may_change = false;
    EACH(arg, args) args.items[arg_index] = close_over(c, arg, &may_change);
    callee.def = pass_captures(c, span, callee.def, &args, &keywords);
    Operand result = call_with_operands(c, span, callee, args, keywords);
    if (may_change && result.kind == OPERAND_EXPR && map_get_at(&c->unit->closures, result.expr->type))
        fail_with_help(c->cx, span, "give that variable a name of its own",
                       "this may keep a function that captures a variable which is assigned again");
    return result;
}

static Operand call_callee(Checker *c, Span span, Callee callee, Operands args, Strings keywords) {
    const Def *def = whole_reduction(c, span, callee.def, args);
    if (def != callee.def) callee.type_args = (Values){0};
    if (is_array_function(def)) return expand_call(c, span, def, callee.type_args, args, keywords);
    if (def->is_ufunc || (def->role == ROLE_ELEMENTWISE && has_array(args)))
        return call_elementwise(c, span, def, args, keywords);
    if (callee.def->c_name) return call_stub(c, span, callee.def, callee.type_args, args, keywords);
    if (!callee.def->record) return call_helper(c, span, callee, args, keywords);
    // An argument's checks run even if its field is never used.
    EACH(arg, args) args.items[arg_index] = keep_checks(c, arg);
    Operands fields = {arrange_arguments(c, span, callee.def, args, keywords), callee.def->defaults.count, 0};
    return make_struct(c, span, record_for(c, callee.def->record, fields), fields);
}

Operand call_value(Checker *c, Span span, Value callee, Operands args, Strings keywords) {
    while (keywords.count < args.count) PUSH(c->arena, keywords, NULL);
    return call_callee(c, span, find_callee(c, span, callee), args, keywords);
}

static Operand call_function(Checker *c, const AstExpr *expr, Callee callee) {
    Strings keywords = {0};
    Operands args = check_call_arguments(c, expr, expected_types(c, expr, &callee), &keywords);
    return call_callee(c, expr->span, callee, args, keywords);
}

Operands check_method_arguments(Checker *c, const AstExpr *call, Operand self, Strings *keywords) {
    Block before = {0}, *outer = c->out;
    Strings named = {0};
    c->out = &before;
    Operands given = check_call_arguments(c, call, NULL, &named);
    c->out = outer;
    Operands args = OPERANDS(c, before.count ? pin(c, self) : self);
    ir_extend(c->cx, c->out, before);
    PUSH(c->arena, *keywords, NULL);
    EACH(arg, given) {
        PUSH(c->arena, args, arg);
        PUSH(c->arena, *keywords, named.items[arg_index]);
    }
    return args;
}

static Operand call_on(Checker *c, const AstExpr *expr, Value method, Operand self) {
    Strings keywords = {0};
    Operands args = check_method_arguments(c, expr, self, &keywords);
    return call_value(c, expr->span, method, args, keywords);
}

static Expr *convert_extent(Checker *c, Operand extent) {
    const Type *type = operand_type(c, extent);
    return convert(
        c, type && is_number(type) ? (Operand){OPERAND_LIST, .span = extent.span, .items = {&extent, 1, 1}} : extent,
        T_DIM3);
}

static Operand check_launch(Checker *c, const AstExpr *expr, const AstExpr *configuration) {
    Context *cx = c->cx;
    Operand kernel = check_expr(c, expr->args.items[0]->args.items[0], NULL);
    if (!is_constant(kernel)) fail_at(cx, kernel.span, "only a __global__ function can be launched");
    Callee callee = find_callee(c, kernel.span, kernel.value);

    Operands given = check_exprs(c, configuration->args, NULL);
    if (given.count < 2 || given.count > 4)
        fail_at(cx, configuration->span, "a launch takes [grid, block], then optionally shared bytes and a stream");
    EACH(setting, given) given.items[setting_index] = pin(c, setting);

    const Type *stream_type = type_pointer(cx, T_VOID);
    bool has_shared = given.count > 2, has_stream = given.count > 3 && !is_constant(given.items[3]);
    Expr *grid = convert_extent(c, given.items[0]);
    Expr *block = convert_extent(c, given.items[1]);
    Expr *shared = has_shared ? convert_index(c, given.items[2], "the size of shared memory") : ir_i64(cx, 0);
    Expr *stream = has_stream ? convert(c, given.items[3], stream_type) : ir_zero(cx, stream_type);
    Exprs exprs = EXPRS(cx, grid, block, shared, stream);

    Strings keywords = {0};
    Operands args = check_call_arguments(c, expr, expected_types(c, expr, &callee), &keywords);
    if (!strings_contain(callee.def->c_attrs, "__global__"))
        fail_with_help(cx, kernel.span, "give it c_attrs=[\"__global__\"]",
                       "'%s' is not a __global__ function, so it cannot be launched", callee.def->ast->name);

    bool weak = false;
    Expr *call = bind_call(c, expr->span, callee, args, keywords, &weak);
    EACH(arg, call->args) PUSH(c->arena, exprs, arg);
    ir_add(cx, c->out, STMT_LAUNCH, expr->span, exprs)->kernel = call->function;
    return constant_operand(value_none(), expr->span);
}

// Calls a name that only a C header defines. `expected` is T_VOID where the result is dropped.
static Operand call_unknown(Checker *c, const AstExpr *expr, const AstExpr *name, const Type *expected) {
    foreign_name(c, name, expected);
    Strings keywords = {0};
    Exprs args = {0};
    EACH(arg, check_call_arguments(c, expr, NULL, &keywords)) {
        if (keywords.items[arg_index]) fail_at(c->cx, arg.span, "a C function takes no keyword arguments");
        PUSH(c->arena, args, materialize(c, arg));
    }
    return foreign_call(c, expr->span, name->text, expected, args);
}

// Whether the name is that of a method which the language gives numbers or NamedTuples.
static bool is_provided_method(Operand object, const char *name) {
    return !is_value(object, VALUE_MODULE) && is_one_of(name, "_replace bit_length bit_count is_integer conjugate");
}

Operand check_call(Checker *c, const AstExpr *expr, const Type *expected) {
    const AstExpr *head = expr->args.items[0], *index = head->kind == AST_SUBSCRIPT ? head->args.items[1] : NULL;
    if (index && index->kind == AST_LIST && index->args.count == 1 && index->args.items[0]->kind == AST_LIST)
        return check_launch(c, expr, index->args.items[0]);

    Value known = peek_constant(c, head);
    if (known.kind == VALUE_SYNTAX) head = known.syntax;
    if (head->kind == AST_NAME && !scope_find(c->scope, head->text).kind &&
        !(c->def->owner && find_spec(c->ev, c->def, head->text)))
        return call_unknown(c, expr, head, expected);

    Operand callee = check_expr(c, head->kind == AST_ATTRIBUTE ? head->args.items[0] : head, NULL);
    Value method = head->kind == AST_ATTRIBUTE ? method_of(c, callee, head->text) : (Value){0};
    if (head->kind == AST_ATTRIBUTE && is_array(callee) && !same_text(head->text, "dtype"))
        method = array_member(c, head->span, callee.expr->type, "METHODS", head->text);
    if (method.kind == VALUE_FUNCTION && method.def->binding == BINDS_SELF) return call_on(c, expr, method, callee);
    if (head->kind == AST_ATTRIBUTE && is_provided_method(callee, head->text))
        return call_method(c, expr, callee, head->text);
    if (head->kind == AST_ATTRIBUTE) callee = attribute_of(c, head->span, callee, head->text);

    if (method_of(c, callee, "__call__").kind) return call_on(c, expr, method_of(c, callee, "__call__"), callee);
    if (callee.kind == OPERAND_EXPR && map_get_at(&c->unit->closures, callee.expr->type)) {
        Strings keywords = {0};
        callee = pin(c, callee);
        Operands args = check_call_arguments(c, expr, NULL, &keywords);
        return call_closure(c, expr->span, callee, args, keywords);
    }
    if (!is_constant(callee)) fail_at(c->cx, head->span, "%s cannot be called", operand_description(callee));
    Value value = callee.value;
    if (value.kind == VALUE_FUNCTION && value.def->c_name &&
        is_one_of(value.def->c_name, "printf fprintf static_assert exit"))
        value = scope_find(scope_with_library(c->ev, NULL), value.def->c_name);

    Value origin = value.kind == VALUE_GENERIC ? ITEM(value, 0) : value;
    if (origin.kind == VALUE_BUILTIN || value.kind == VALUE_BOUND || value.kind == VALUE_INTRINSIC ||
        value.kind == VALUE_TYPE)
        return call_provided(c, expr, value);
    return call_function(c, expr, find_callee(c, head->span, value));
}
