// Binds a function's type parameters, from a spec or from a call's arguments, and works out the Signature that follows:
//
//     def first[T](x: Array1[T]) -> T    called with an Array1[f32] gives    T = f32, (Array1[f32]) -> f32
#include "check/complex.h"
#include "syntax/syntax.h"

enum { MOST_KERNEL_INSTANCES = 4096 };

static bool uses_c_numbers(const Def *def) {
    return def->role == ROLE_COMPILED || def->c_name;
}

// Returns a scope in which `int` and `float` are 32 bits wide wherever they stand, as in sizeof(int).
static Scope *with_c_numbers(Evaluator *ev, Scope *outer) {
    static const char *const names[] = {"int", "float"};
    Scope *scope = scope_new(ev, outer);
    for (int i = 0; i < COUNT_OF(names); i++) {
        Value value = scope_find(outer, names[i]);
        if (value_is_builtin(value, names[i]))
            scope_set(ev, scope, names[i], value_type(value_number_type(value, true)));
    }
    return scope;
}

Scope *type_scope(Evaluator *ev, const Def *def, Values type_args) {
    Scope *scope = uses_c_numbers(def) ? with_c_numbers(ev, def->closure) : scope_new(ev, def->closure);
    EACH(arg, type_args)
        scope_set(ev, scope, def->ast->type_params.items[arg_index].name,
                  arg.kind ? arg : (Value){VALUE_TYPE_VARIABLE, .integer = arg_index});
    return scope;
}

static bool all_names_known(const Scope *scope, const AstExpr *expr) {
    if (!expr) return true;
    EACH(arg, expr->args)
        if (!all_names_known(scope, arg)) return false;
    return expr->kind != AST_NAME || scope_find(scope, expr->text).kind;
}

// Resolves a string that a spec maps to a type parameter. It is a C type, another instance's name, or an expression.
static Value resolve_string(Unit *unit, const Spec *spec, const char *param, const char *text) {
    Evaluator *ev = unit->ev;
    const Type *type = type_from_c(ev, text);
    if (type) return value_type(type);
    Spec *other = find_spec(ev, spec->def, text);
    if (other) return (Value){VALUE_SPEC, .spec = other};

    const AstExpr *expr =
        syntax_parse_string(unit->cx, arena_format(ev->arena, "the value mapped to %s", param), text, spec->span);
    if (!unit->library) unit->library = scope_with_library(ev, NULL);
    Scope *scope = all_names_known(unit->library, expr) ? unit->library : scope_with_library(ev, spec->def->closure);
    if (!all_names_known(scope, expr) && spec->def->owner->includes.count) return (Value){VALUE_SYNTAX, .syntax = expr};
    return eval_expr(ev, with_c_numbers(ev, scope), expr);
}

Values spec_type_args(Unit *unit, const Spec *spec) {
    Values *known = map_get_at(&unit->spec_args, spec);
    if (known) return *known;

    Evaluator *ev = unit->ev;
    Values args = {0};
    EACH(param, spec->def->ast->type_params) {
        const Value *value = table_find(ev, spec->span, spec->mapping, value_string(param.name));
        if (!value)
            fail_at(unit->cx, spec->span, "the instance '%s' maps nothing to the type parameter %s", spec->name,
                    param.name);
        const Type *type = value_number_type(*value, true);
        Value arg = type ? value_type(type) : *value;
        if (arg.kind == VALUE_STRING) arg = resolve_string(unit, spec, param.name, arg.text);
        PUSH(ev->arena, args, arg);
    }

    map_set_at(ev->arena, &unit->spec_args, spec, known = NEW(ev->arena, Values));
    return *known = args;
}

// Returns the number type or struct that a value names, or NULL.
static const Type *element_type(Value value, const Def *def) {
    return value.kind == VALUE_FUNCTION ? value.def->record : value_number_type(value, uses_c_numbers(def));
}

Values bound_types(Evaluator *ev, const Def *def, AstParam param) {
    Values types = {0};
    Value bound = param.annotation ? annotation_value(ev, def->closure, param.annotation) : value_none();
    Values listed = value_is_sequence(bound) ? *bound.items : (Values){&bound, bound.kind == VALUE_TYPE, 1};
    EACH(item, listed) {
        EACH(member, value_is_sequence(item) ? *item.items : ((Values){&item, 1, 1})) {
            const Type *type = element_type(member, def);
            if (!type) return (Values){0};
            PUSH(ev->arena, types, value_type(type));
        }
    }
    return types;
}

Combinations type_combinations(Evaluator *ev, const Def *def) {
    Combinations all = {0};
    PUSH(ev->arena, all, {0});
    EACH(param, def->ast->type_params) {
        Values types = bound_types(ev, def, param);
        if (!types.count)
            fail_with_help(ev->cx, param.span, "write T: Float, or T: (f32, f64)",
                           "a kernel's type parameter needs a bound that lists its types");
        if ((int64_t)all.count * types.count > MOST_KERNEL_INSTANCES)
            fail_at(ev->cx, param.span, "a kernel can have at most %d instances", MOST_KERNEL_INSTANCES);

        Combinations longer = {0};
        EACH(earlier, all) {
            EACH(type, types) {
                Values args = *value_items(ev, VALUE_TUPLE, earlier).items;
                PUSH(ev->arena, args, type);
                PUSH(ev->arena, longer, args);
            }
        }
        all = longer;
    }
    return all;
}

// What a call's arguments say about one type parameter. An `exact` value overrides the common type of `numbers`.
typedef struct {
    Value exact; // an array's element type, or a function
    Operands numbers;
} Evidence;

static void unify_type(Checker *c, Evidence *evidence, Value pattern, const Type *type) {
    if (pattern.kind == VALUE_TYPE_VARIABLE && !evidence[pattern.integer].exact.kind)
        evidence[pattern.integer].exact = value_type(harden(c->cx, type));
    if (pattern.kind != VALUE_GENERIC || pattern.items->count < 2) return;
    if (is_vector(type) || (type->kind >= TYPE_POINTER && type->kind <= TYPE_BUFFER))
        unify_type(c, evidence, ITEM(pattern, 1), type->element);
    if (is_vector(type) && pattern.items->count > 2 && ITEM(pattern, 2).kind == VALUE_TYPE_VARIABLE)
        evidence[ITEM(pattern, 2).integer].exact = value_int(type->length);
}

// Matches an argument against its parameter's annotation, `pattern`, and adds what that shows to `evidence`.
static void unify(Checker *c, Evidence *evidence, Value pattern, Operand arg) {
    Value origin = pattern.kind == VALUE_GENERIC && pattern.items->count > 1 ? ITEM(pattern, 0) : value_none();
    const Type *type = operand_type(c, arg);
    Operands items;
    if (value_is_builtin(origin, "Annotated")) {
        unify(c, evidence, ITEM(pattern, 1), arg);
    } else if ((value_is_builtin(origin, "tuple") || value_is_builtin(origin, "Tuple")) &&
               operand_items(c, arg, &items)) {
        EACH(item, items)
            if (item_index + 1 < pattern.items->count) unify(c, evidence, ITEM(pattern, item_index + 1), item);
    } else if (pattern.kind == VALUE_TYPE_VARIABLE && type && is_real_or_complex_type(type)) {
        PUSH(c->arena, evidence[pattern.integer].numbers, arg);
    } else if (pattern.kind == VALUE_TYPE_VARIABLE && !type && is_constant(arg)) {
        evidence[pattern.integer].exact = arg.value;
    } else if (type) {
        unify_type(c, evidence, pattern, type);
    }
}

static bool allows(Values allowed, const Type *type) {
    EACH(member, allowed)
        if (member.type == type) return true;
    return !allowed.count;
}

static const Type *choose_number_type(Checker *c, Operands numbers, Values allowed) {
    const Type *type = narrowest_type(c, numbers);
    bool literals = true;
    EACH(number, numbers) literals &= is_constant(number) && (!number.value.type || is_literal(number));
    if (allows(allowed, harden(c->cx, type)) || (!literals && part_type(type) != T_WEAK)) return type;
    // Literals take whichever allowed type is nearest to their own.
    for (int dtype = NDT_F64; dtype > NDT_BOOL && !is_complex(type); dtype--)
        if (allows(allowed, &NUMBER_TYPES[dtype]) && (is_integer(type) || is_float(&NUMBER_TYPES[dtype])))
            return &NUMBER_TYPES[dtype];
    for (int dtype = NDT_C128; dtype >= NDT_C64; dtype--)
        if (allows(allowed, &NUMBER_TYPES[dtype])) return &NUMBER_TYPES[dtype];
    return type;
}

bool infer_type_args(Checker *c, Span span, const Def *def, Values type_args, const Operand *args) {
    const AstDef *ast = def->ast;
    bool weak = false, missing = false;
    EACH(arg, type_args) missing |= !arg.kind;

    Evidence *evidence = NEW_ARRAY(c->arena, Evidence, type_args.count);
    Scope *scope = missing ? type_scope(c->ev, def, type_args) : NULL;
    EACH(param, ast->params) {
        if (missing && param.annotation)
            unify(c, evidence, annotation_value(c->ev, scope, param.annotation), args[param_index]);
        weak |= !param.annotation && args[param_index].kind == OPERAND_EXPR && args[param_index].expr->type == T_WEAK;
    }

    EACH(param, ast->type_params) {
        Value *arg = &type_args.items[param_index];
        if (arg->kind && def->owner) continue; // a mapped parameter's bound is not checked
        Values allowed = def->c_name ? (Values){0} : bound_types(c->ev, def, param);
        const Evidence *found = &evidence[param_index];
        if (!arg->kind)
            *arg = found->exact.kind || !found->numbers.count
                       ? found->exact
                       : value_type(choose_number_type(c, found->numbers, allowed));
        if (!arg->kind)
            fail_with_help(c->cx, span, arena_format(c->arena, "give it, as in %s[...](...)", ast->name),
                           "the arguments do not say what %s is in this call of '%s'", param.name, ast->name);

        weak |= arg->type == T_WEAK;
        const Type *type = value_number_type(*arg, uses_c_numbers(def));
        if (type) *arg = value_type(harden(c->cx, type));
        if (!allows(allowed, arg->kind == VALUE_TYPE ? arg->type : element_type(*arg, def)))
            fail_at(c->cx, span, "'%s' needs %s to be %s, not %s", ast->name, param.name,
                    span_text(c->cx, param.annotation->span), value_repr(c->ev, *arg));
    }
    return weak;
}

static bool mentions_any_array(Value annotation) {
    EACH(item, annotation.kind == VALUE_GENERIC ? *annotation.items : (Values){0})
        if (mentions_any_array(item)) return true;
    return is_any_array(annotation) ||
           (annotation.kind == VALUE_FUNCTION && annotation.def->record && has_open_fields(annotation.def->record));
}

// Whether a parameter with this annotation is passed by making an instance for each argument, as functions and tuples
// of any length are.
static bool is_compile_time(Value annotation) {
    if (annotation.kind == VALUE_GENERIC && LAST(*annotation.items).kind == VALUE_ELLIPSIS) return true;
    Value origin = annotation.kind == VALUE_GENERIC ? ITEM(annotation, 0) : annotation;
    if (origin.kind == VALUE_FUNCTION) return !origin.def->record || has_open_fields(origin.def->record);
    return origin.kind == VALUE_INTRINSIC || origin.kind == VALUE_SPEC ||
           (origin.kind == VALUE_BUILTIN &&
            is_one_of(origin.builtin->name, "Callable Literal Sequence Any ndarray min max abs"));
}

typedef struct {
    const char *name;
    bool is_found;
} Search;

static void find_axis(const AstExpr *expr, void *data) {
    Search *search = data;
    if (expr->kind != AST_KEYWORD || !is_one_of(expr->text, "axis keepdims ord")) return;
    const AstExpr *value = expr->args.items[0];
    search->is_found |= value->kind == AST_NAME && same_text(value->text, search->name);
}

// Whether the function passes the parameter on as an axis or the like, which must be known at compile time.
static bool names_an_axis(Unit *unit, const Def *def, AstParam param) {
    Search search = {param.name};
    ast_visit_expressions(syntax_body(unit->cx, def->ast), find_axis, &search);
    return search.is_found;
}

// Returns one entry of Signature.params. `arg` is NULL if there is no call.
static Value resolve_param(Unit *unit, Checker *caller, const Def *def, Scope *scope, AstParam param,
                           const Operand *arg) {
    Context *cx = unit->cx;
    if (param.kind == PARAM_REST || param.kind == PARAM_KEYWORD_REST)
        fail_with_help(cx, param.span, "pass a tuple", "a variable number of arguments (*%s) is not supported",
                       param.name);

    Value annotation = param.annotation ? annotation_value(unit->ev, scope, param.annotation) : (Value){0};
    if (arg && is_constant(*arg) && arg->value.kind == VALUE_STRING && value_is_builtin(annotation, "str") &&
        !uses_c_numbers(def))
        return arg->value;
    // A type parameter that stands for None tells a helper that an argument was left out.
    if (arg && is_constant(*arg) && arg->value.kind == VALUE_NONE && annotation.kind == VALUE_NONE &&
        param.annotation->kind == AST_NAME)
        return arg->value;

    if (annotation.kind && !is_compile_time(annotation)) {
        const Type *type =
            annotation_from_value(unit->ev, param.annotation->span, annotation, uses_c_numbers(def)).type;
        if (type == T_VOID) fail_at(cx, param.annotation->span, "a parameter cannot be None");
        if (type->kind == TYPE_BUFFER) type = type_pointer(cx, type->element);
        // A helper gets an instance for each length of local array, so that it can check its indices.
        bool keeps_length = type->kind == TYPE_POINTER && arg && is_local_array(*arg) &&
                            arg->expr->type->element == type->element && !uses_c_numbers(def) &&
                            !def->ast->span.source->is_library;
        return (Value){VALUE_RUNTIME, keeps_length ? operand_type(caller, *arg) : type};
    }

    if (!arg)
        fail_at(cx, param.span,
                "the parameter '%s' needs a type annotation that C can pass, such as f32 or Array1[f32]", param.name);
    if (is_constant(*arg) && (!value_is_number(arg->value) || names_an_axis(unit, def, param))) return arg->value;
    const Type *type = operand_type(caller, *arg);
    Value given = {VALUE_RUNTIME, type && !def->ast->span.source->is_library ? type : materialize(caller, *arg)->type};
    given.facts.is_numpy_number = arg->is_numpy_number && (type == T_I64 || type == T_F64 || type == T_BOOL);
    return given;
}

static void find_returned_value(const AstStmt *stmt, void *found) {
    *(bool *)found |= stmt->kind == AST_RETURN && stmt->value && stmt->value->kind != AST_NONE;
}

static Signature signature_from(Unit *unit, Checker *caller, const Def *def, Values type_args, const Operand *args,
                                Values given) {
    Signature signature = {def, .type_args = type_args};
    const AstDef *ast = def->ast;
    Scope *scope = type_scope(unit->ev, def, type_args);
    if (ast->params.count > MOST_PARAMS)
        fail_at(unit->cx, ast->span, "a function can have at most %d parameters", MOST_PARAMS);
    EACH(param, ast->params)
        PUSH(&unit->cx->arena, signature.params,
             given.count && given.items[param_index].kind
                 ? given.items[param_index]
                 : resolve_param(unit, caller, def, scope, param, args ? &args[param_index] : NULL));

    // Whose a number is matters only if it can meet an array, so other calls share one instance.
    bool meets_arrays = unit->ev->has_numpy || given.count;
    EACH(param, signature.params)
        meets_arrays |= param.kind == VALUE_RUNTIME && param.type->kind == TYPE_ARRAY && !ast->span.source->is_library;
    EACH(param, signature.params)
        if (param.kind == VALUE_RUNTIME && !meets_arrays)
            signature.params.items[param_index].facts.is_numpy_number = false;

    Value written = ast->result ? annotation_value(unit->ev, scope, ast->result) : (Value){0};
    bool is_inferred =
        written.kind ? value_is_builtin(written, "Any") || mentions_any_array(written) : !uses_c_numbers(def);
    signature.result = T_VOID;
    if (is_inferred) {
        bool returns_value = false;
        ast_visit_statements(syntax_body(unit->cx, ast), find_returned_value, &returns_value);
        if (returns_value) signature.result = NULL;
    } else if (written.kind) {
        signature.result = annotation_from_value(unit->ev, ast->result->span, written, uses_c_numbers(def)).type;
    }
    if (signature.result && signature.result->kind == TYPE_BUFFER)
        fail_at(unit->cx, ast->span, "a function cannot return a local array");
    return signature;
}

Signature resolve_signature(Unit *unit, Checker *caller, const Def *def, Values type_args, const Operand *args) {
    return signature_from(unit, caller, def, type_args, args, (Values){0});
}

Signature specialize_signature(Unit *unit, const Def *def, Values type_args, Values given) {
    return signature_from(unit, NULL, def, type_args, NULL, given);
}
