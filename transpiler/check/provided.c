// Checks calls of what the language provides: builtins, intrinsics, methods and types. A call whose arguments are all
// constants is folded by the evaluator if it can be. Any other goes to the file that knows its callee.
#include "check/arrays.h"

Operand make_struct(Checker *c, Span span, const Type *record, Operands fields) {
    return expr_operand(convert(c, group_operand(c, OPERAND_TUPLE, fields, span), record), span);
}

// Checks `replace(args[0], ...)` or `args[0]._replace(...)`.
static Operand replace_fields(Checker *c, Span span, Operands args, Strings keywords) {
    const Type *record = args.count ? record_type(args.items[0]) : NULL;
    if (!record) fail_at(c->cx, span, "replace() takes a struct first");
    // The arguments' checks run in the order written, which may not be the fields' order.
    EACH(arg, args) args.items[arg_index] = keep_checks(c, arg);
    Operands fields;
    operand_members(c, args.items[0], &fields);
    for (int i = 1; i < args.count; i++) {
        if (!keywords.items[i]) fail_at(c->cx, args.items[i].span, "name the field to replace, as in x=1");
        fields.items[field_position(c->cx, args.items[i].span, record, keywords.items[i])] = args.items[i];
    }
    return make_struct(c, span, record, fields);
}

// On run-time values, the only keywords are those of the second arguments of round, sum and prod.
static void refuse_keywords(Checker *c, const char *name, Operands args, Strings keywords) {
    const char *second = same_text(name, "round") ? "ndigits" : "start";
    EACH(keyword, keywords) {
        if (!keyword || (keyword_index == 1 && same_text(keyword, second) && is_one_of(name, "round sum prod")))
            continue;
        const char *help = same_text(keyword, "key")
                               ? "compare tuples that start with the key, as in max((abs(a), a), (abs(b), b))[1]"
                               : NULL;
        fail_with_help(c->cx, args.items[keyword_index].span, help, "%s() takes no keyword '%s' in a kernel", name,
                       keyword);
    }
}

// Returns the function of stdlib/numpy/ that a builtin or an intrinsic stands for if it is given an array or a list.
static Value whole_array_form(Checker *c, Span span, Value callee, const char *name, Operands args) {
    bool takes_list = args.count && is_local_array(args.items[0]) && is_one_of(name, "sum min max any all");
    if ((!has_array(args) && !takes_list) || same_text(name, "len") || callee.kind == VALUE_TYPE) return (Value){0};
    if (callee.kind == VALUE_INTRINSIC) return numpy_name(c->ev, span, name);
    const Value *function = table_find(c->ev, span, array_syntax(c->ev, span, "BUILTINS"), value_string(name));
    return function ? *function : (Value){0};
}

static Operand call_on_numbers(Checker *c, Span span, Value callee, const char *name, const Type *type, Operands args) {
    if (type == T_I64 && value_is_builtin(callee, "int") && args.count == 1)
        return python_integer(c, span, args.items[0]);
    if (type) return call_conversion(c, span, type, args);
    if (is_one_of(name, "minimum maximum") && args.count == 2 && !vector_among(args) && common_type(c, args) == T_U64)
        callee = scope_find(NULL, same_text(name, "minimum") ? "min" : "max"); // these compare mixed signs exactly
    return callee.kind == VALUE_INTRINSIC ? call_intrinsic(c, span, callee, args) : call_builtin(c, span, callee, args);
}

static const Type *type_named_by(const Checker *c, Value callee) {
    return callee.kind == VALUE_TYPE ? callee.type : value_number_type(callee, c->c_numbers);
}

static Operand call_on_operands(Checker *c, const AstExpr *expr, Value callee, Operands args, Strings keywords) {
    const Type *type = type_named_by(c, callee);
    const char *name = value_repr(c->ev, callee);
    Operand special;
    if (args.count == 1 && is_one_of(name, "len abs") && call_special(c, expr->span, name, args, &special))
        return special;
    if (is_primitive(callee)) return call_primitive(c, expr->span, name, args, keywords);
    if (callee.kind == VALUE_BUILTIN && callee.builtin->call == call_prelude) {
        EACH(arg, args)
            if (arg.kind == OPERAND_LIST) args.items[arg_index].kind = OPERAND_TUPLE;
        return call_prelude_function(c, expr->span, name, NULL, args, keywords);
    }
    if (callee.kind == VALUE_BOUND &&
        is_one_of(ITEM(callee, 0).builtin->name,
                  "append extend insert pop remove clear sort reverse setdefault update add discard"))
        fail_with_help(c->cx, expr->span, "store into an array parameter, or a local `x: Annotated[list[T], N] = []`",
                       "a kernel cannot change a compile-time %s", value_kind_name(ITEM(callee, 1)));

    bool computes = callee.kind == VALUE_INTRINSIC
                        ? (callee.intrinsic->fold1 || callee.intrinsic->fold2) && !complex_among(args)
                        : callee.kind == VALUE_BOUND || (callee.kind == VALUE_BUILTIN && callee.builtin->call);
    bool parses = args.count && is_constant(args.items[0]) && args.items[0].value.kind == VALUE_STRING;
    if (same_text(name, "replace") && args.count && record_type(args.items[0]) &&
        has_trait(record_type(args.items[0]), TRAIT_MUTABLE))
        computes = false; // the result is the kernel's own, which it may change
    if (all_constant(args) && (type ? parses && is_number(type) : computes)) {
        Values values = {0};
        EACH(arg, args) PUSH(c->arena, values, arg.value);
        return constant_operand(value_call(c->ev, expr->span, callee, values, keywords), expr->span);
    }

    if (same_text(name, "replace")) return replace_fields(c, expr->span, args, keywords);
    Value whole = whole_array_form(c, expr->span, callee, name, args);
    if (whole.kind) return call_value(c, expr->span, whole, args, keywords);
    if (callee.kind == VALUE_TYPE && args.count == 1 && is_array(args.items[0]) && is_real_or_complex_type(type))
        return call_array_function(c, expr->span, "astype",
                                   OPERANDS(c, args.items[0], constant_operand(callee, expr->span)));

    refuse_keywords(c, name, args, keywords);
    Operand result = call_on_numbers(c, expr->span, callee, name, type, args);
    const AstExpr *head = expr->args.items[0];
    result.is_numpy_number = callee.kind == VALUE_TYPE;
    result.is_from_numpy = type && type != T_BOOL && is_number(type) &&
                           (head->kind == AST_NAME || head->kind == AST_ATTRIBUTE) &&
                           same_text(head->text, ndt_dtypes[type->dtype].numpy_name);
    EACH(arg, is_one_of(name, "abs min max sum conjugate") ? args : (Operands){0})
        result.is_numpy_number |= arg.is_numpy_number;
    return result;
}

static Operand call_on_values(Checker *c, const AstExpr *expr, Value callee) {
    const Type *type = type_named_by(c, callee);
    Strings keywords = {0};
    if (expr->args.count > 1) consume_next(c, expr->args.items[1], value_repr(c->ev, callee));
    Operands args = check_call_arguments(c, expr, expr->args.count == 2 ? &type : NULL, &keywords);
    return call_on_operands(c, expr, callee, args, keywords);
}

// Checks a call of a function that takes types in brackets after its name, as bitcast[u32](x) does.
static Operand call_with_types(Checker *c, const AstExpr *expr, const char *name, Values given) {
    Fields types = {0};
    Strings keywords = {0};
    Span span = expr->span;
    EACH(item, given)
        PUSH(c->arena, types, {NULL, annotation_from_value(c->ev, expr->args.items[0]->span, item, c->c_numbers).type});
    Operands args = check_call_arguments(c, expr, NULL, &keywords);

    if (same_text(name, "ptx")) return call_ptx(c, span, types, args, keywords);
    EACH(keyword, keywords)
        if (keyword) fail_at(c->cx, args.items[keyword_index].span, "%s() takes no keyword arguments", name);
    if (types.count > is_one_of(name, "bitcast load")) fail_at(c->cx, span, "%s is given too many types", name);
    const Type *type = types.count ? types.items[0].type : NULL;
    return same_text(name, "bitcast") ? call_bitcast(c, span, type, args) : call_access(c, span, name, type, args);
}

// A method of a run-time value is the builtin of that name, with the value as its first argument.
Operand call_method(Checker *c, const AstExpr *expr, Operand self, const char *name) {
    Builtin *method = NEW(c->arena, Builtin);
    method->name = name + (*name == '_');
    Strings keywords = {0};
    Operands args = check_method_arguments(c, expr, self, &keywords);
    return call_on_operands(c, expr, (Value){VALUE_BUILTIN, .builtin = method}, args, keywords);
}

Operand call_provided(Checker *c, const AstExpr *expr, Value value) {
    const AstExpr *head = expr->args.items[0];
    Value origin = value.kind == VALUE_GENERIC ? ITEM(value, 0) : value;
    if (origin.kind == VALUE_BUILTIN && is_one_of(origin.builtin->name, "ptx bitcast load store stream prefetch"))
        return call_with_types(c, expr, origin.builtin->name,
                               value.kind == VALUE_GENERIC ? (Values){value.items->items + 1, value.items->count - 1, 0}
                                                           : (Values){0});

    if (value_is_builtin(origin, "Vector"))
        value = value_type(annotation_from_value(c->ev, head->span, value, c->c_numbers).type);
    if (value_is_builtin(value, "print")) return call_print(c, expr);
    if (value_is_builtin(value, "ref")) return check_ref(c, expr);
    if (value_is_builtin(value, "printf") || value_is_builtin(value, "fprintf"))
        return call_printf(c, expr, value_is_builtin(value, "fprintf"));

    if (value.kind == VALUE_TYPE && value.type->kind == TYPE_TUPLE &&
        !is_complex(value.type)) { // a struct, by way of a type parameter
        AstExprs written = {expr->args.items + 1, expr->args.count - 1, 0};
        EACH(arg, written)
            if (arg->kind == AST_KEYWORD) fail_at(c->cx, arg->span, "a type parameter takes its fields by position");
        return make_struct(c, expr->span, value.type, check_exprs(c, written, NULL));
    }
    if (value.kind == VALUE_GENERIC) fail_at(c->cx, head->span, "%s cannot be called", value_repr(c->ev, value));
    return call_on_values(c, expr, value);
}
