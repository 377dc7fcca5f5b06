// Calls of conversions, Python's builtins and intrinsics, with run-time arguments.
#include "check/checker.h"

#include <math.h>

static void require_count(Checker *c, Span span, const char *name, Operands args, int count) {
    if (args.count != count)
        fail_at(c->cx, span, "%s() takes %d argument%s, not %d", name, count, count == 1 ? "" : "s", args.count);
}

Operand call_conversion(Checker *c, Span span, const Type *type, Operands args) {
    if (type == T_DIM3) return expr_operand(convert(c, group_operand(c, OPERAND_LIST, args, span), type), span);
    require_count(c, span, type->name, args, 1);
    Operand value = args.items[0];
    if (type == T_BOOL) return expr_operand(operand_truth(c, value), span);
    if (!is_number(type)) return expr_operand(convert(c, value, type), span);
    if (!is_constant(value) || !value_is_number(value.value)) common_type(c, args);
    return expr_operand(as_number(c, value, type), span);
}

static const Type *letter_type(Checker *c, char letter, const Type *generic) {
    switch (letter) {
    case 'v': return T_VOID;
    case 'b': return T_BOOL;
    case 'i': return T_I32;
    case 'u': return T_U32;
    case 'l': return T_I64;
    case 'z': return T_U64;
    case 's': return T_STRING;
    case 'p': return type_pointer(c->cx, T_VOID);
    case 'P': return type_pointer(c->cx, generic);
    default: return generic;
    }
}

static Expr *pass_argument(Checker *c, Operand arg, char letter, const Type *generic) {
    Context *cx = c->cx;
    const Type *type = operand_type(c, arg);
    switch (letter) {
    case 'F':
    case 'N': return as_number(c, arg, generic);
    case 'e': return ir_cast(cx, type_opaque(cx, "cudaError_t"), convert(c, arg, T_I32));
    case 'k': return ir_cast(cx, type_opaque(cx, "cudaMemcpyKind"), convert(c, arg, T_I32));
    case 'S':
        return ir_cast(cx, type_opaque(cx, "cudaStream_t"),
                       is_constant(arg) ? ir_i64(cx, 0) : convert(c, arg, type_pointer(cx, T_VOID)));
    case 'a':
        if (!type || type->kind != TYPE_POINTER || type->element->kind != TYPE_POINTER)
            fail_at(cx, arg.span, "expected ref() of a pointer");
        return ir_cast(cx, type_pointer(cx, type_pointer(cx, T_VOID)), materialize(c, arg));
    case 'I': return convert(c, arg, type_pointer(cx, T_I32));
    default: return convert(c, arg, letter_type(c, letter, generic));
    }
}

static const Type *generic_type(Checker *c, Value callee, Operands args) {
    const char *letters = callee.intrinsic->signature + 1;
    if (*letters == 'P') {
        const Type *pointer = operand_type(c, args.items[0]);
        if (!pointer || pointer->kind != TYPE_POINTER || !is_number(pointer->element) ||
            type_bits(pointer->element) < 32)
            fail_at(c->cx, args.items[0].span, "%s() needs ref() of a 32- or 64-bit number", callee.intrinsic->name);
        return pointer->element;
    }
    Operands numbers = {0};
    EACH(arg, args)
        if (strchr("FN", letters[arg_index])) PUSH(c->arena, numbers, arg);
    const Type *type = numbers.count ? common_type(c, numbers) : NULL;
    return callee.type ? callee.type : type && *letters == 'F' && is_integer(type) ? T_F64 : type;
}

static Operand apply(Checker *c, Span span, const char *name, Operands args) {
    return call_intrinsic(c, span, (Value){VALUE_INTRINSIC, .intrinsic = intrinsic_find(name)}, args);
}

static Operand apply1(Checker *c, Span span, const char *name, Operand arg) {
    if (is_constant(arg))
        return constant_operand(value_float(intrinsic_find(name)->fold1(value_real(arg.value))), span);
    return apply(c, span, name, (Operands){&arg, 1, 1});
}

Operand call_intrinsic(Checker *c, Span span, Value callee, Operands args) {
    const Intrinsic *intrinsic = callee.intrinsic;
    if (same_text(intrinsic->name, "log") && args.count == 2) {
        common_type(c, args);
        return apply_binary(c, span, OP_DIV, apply1(c, span, "log", args.items[0]),
                            apply1(c, span, "log", args.items[1]));
    }
    require_count(c, span, intrinsic->name, args, (int)strlen(intrinsic->signature) - 1);
    const Type *generic = generic_type(c, callee, args);
    Exprs passed = {0};
    EACH(arg, args) PUSH(c->arena, passed, pass_argument(c, arg, intrinsic->signature[arg_index + 1], generic));
    return sequence_call(c, ir_intrinsic(c->cx, intrinsic, letter_type(c, *intrinsic->signature, generic), passed),
                         span);
}

static Operand builtin_len(Checker *c, Span span, Operand object) {
    Operands items;
    const Type *type = object.kind == OPERAND_EXPR ? object.expr->type : T_VOID;
    if (type->kind == TYPE_ARRAY) return expr_operand(ir_shape(c->cx, share(c, object).expr, 0), span);
    if (type->kind == TYPE_BUFFER && type->length) return expr_operand(ir_i64(c->cx, type->length), span);
    if (operand_items(c, object, &items)) return constant_operand(value_int(items.count), span);
    fail_at(c->cx, span, "%s has no length%s", operand_description(object),
            type->kind == TYPE_POINTER ? ": it is a pointer" : "");
}

static Operands tuple_argument(Checker *c, const char *name, Operand arg) {
    Operands items;
    if (!operand_items(c, arg, &items) || !items.count)
        fail_with_help(c->cx, arg.span, "for an array, write a loop", "%s() takes a tuple in a kernel, not %s", name,
                       operand_description(arg));
    return items;
}

static Operand builtin_extreme(Checker *c, Span span, const char *name, Operands args) {
    if (args.count < 2) require_count(c, span, name, args, 1);
    if (args.count == 1) args = tuple_argument(c, name, args.items[0]);
    Operand best = args.items[0];
    for (int i = 1; i < args.count; i++) {
        Operands pair = {(Operand[]){best, args.items[i]}, 2, 2};
        const Type *type = narrowest_type(c, pair);
        if (common_type(c, pair) == T_U64) { // the operands' signs may differ, and the comparison is exact
            Operand a = share(c, best), b = share(c, args.items[i]);
            Expr *wins = operand_truth(c, apply_comparison(c, span, same_text(name, "min") ? OP_LT : OP_GT, b, a));
            best = expr_operand(ir_select(c->cx, wins, as_number(c, b, T_U64), as_number(c, a, T_U64)), span);
        } else {
            best = apply(c, span, name, pair);
        }
        if (type == T_BOOL) best = expr_operand(operand_truth(c, best), span);
    }
    return best;
}

// round and math.floor, ceil and trunc, which give Python's int.
static Operand to_integer(Checker *c, Span span, const char *name, Operand value) {
    if (is_integer(common_type(c, (Operands){&value, 1, 1}))) return apply_unary(c, span, OP_POS, value);
    return expr_operand(as_number(c, apply1(c, span, same_text(name, "round") ? "rint" : name, value), T_I64), span);
}

static Operand call_unary_builtin(Checker *c, Span span, const char *name, Operand arg) {
    Operands args = {&arg, 1, 1};
    if (same_text(name, "len")) return builtin_len(c, span, arg);
    if (same_text(name, "abs")) return apply(c, span, is_float(common_type(c, args)) ? "fabs" : "abs", args);
    if (is_one_of(name, "degrees radians"))
        return apply_binary(c, span, OP_MUL, arg,
                            constant_operand(value_float(same_text(name, "degrees") ? 180 / M_PI : M_PI / 180), span));
    if (is_one_of(name, "sum prod")) {
        Operands items = tuple_argument(c, name, arg);
        EACH(item, items)
            arg = item_index ? apply_binary(c, span, same_text(name, "sum") ? OP_ADD : OP_MUL, arg, item) : item;
        return arg;
    }
    if (!same_text(name, "exit")) return to_integer(c, span, name, arg);
    ir_fail(c->cx, c->out, span, "SystemExit: exit(%lld) was called",
            EXPRS(c->cx, convert_index(c, arg, "the exit status")));
    c->flow.reachable = false;
    return constant_operand(value_none(), span);
}

static Operand check_static_assert(Checker *c, Span span, Operands args) {
    if (!args.count || args.count > 2 || !all_constant(args))
        fail_at(c->cx, span, "static_assert() takes a constant condition and a message");
    if (!value_truth(args.items[0].value))
        fail_at(c->cx, span, "static assertion failed%s%s", args.count > 1 ? ": " : "",
                args.count > 1 ? value_str(c->ev, args.items[1].value) : "");
    return constant_operand(value_none(), span);
}

Operand call_builtin(Checker *c, Span span, Value callee, Operands args) {
    const char *name = (callee.kind == VALUE_BOUND ? ITEM(callee, 0) : callee).builtin->name;
    if (is_one_of(name, "min max")) return builtin_extreme(c, span, name, args);
    if (same_text(name, "static_assert")) return check_static_assert(c, span, args);
    if (same_text(name, "round") && args.count == 2)
        fail_at(c->cx, span, "round() to a number of digits is not supported on run-time values");
    if (is_one_of(name, "len abs round floor ceil trunc degrees radians sum prod exit")) {
        require_count(c, span, name, args, 1);
        return call_unary_builtin(c, span, name, args.items[0]);
    }
    if (is_one_of(name, "pow divmod")) {
        require_count(c, span, name, args, 2);
        if (same_text(name, "pow")) return apply_binary(c, span, OP_POW, args.items[0], args.items[1]);
        Operand a = share(c, args.items[0]), b = share(c, args.items[1]);
        args.items[0] = apply_binary(c, span, OP_FLOORDIV, a, b);
        args.items[1] = apply_binary(c, span, OP_MOD, a, b);
        return group_operand(c, OPERAND_TUPLE, args, span);
    }
    if (is_one_of(name, "range prange enumerate zip reversed"))
        fail_at(c->cx, span, "%s() can only be what a 'for' loops over", name);
    if (same_text(name, "print")) fail_with_help(c->cx, span, "use ndt.printf", "print() is not supported in a kernel");
    fail_at(c->cx, span, "%s() is not supported on run-time values", name);
}
