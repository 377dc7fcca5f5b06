// Checks calls of the functions in the table of intrinsics (ir/intrinsics.h). An intrinsic's signature has a letter for
// its result and one for each parameter, which say how the arguments are converted:
//
//     sqrt(n)    to    sqrt(f64(n))    where n is an integer
#include "check/complex.h"

void require_count(Checker *c, Span span, const char *name, Operands args, int count) {
    if (args.count != count)
        fail_at(c->cx, span, "%s() takes %d argument%s, not %d", name, count, count == 1 ? "" : "s", args.count);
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
    case 'P':
    case 'Q':
    case 'H': return type_pointer(c->cx, generic);
    default: return generic;
    }
}

static Expr *pass_argument(Checker *c, Operand arg, char letter, const Type *generic) {
    Context *cx = c->cx;
    const Type *type = operand_type(c, arg);
    switch (letter) {
    case 'F':
    case 'N': return as_number(c, arg, generic);
    case 'c': {
        if (type && is_number(type) && type_holds(T_I32, type_highest(type)) && is_integer(type))
            return convert(c, arg, T_I32);
        Expr *low =
            ir_apply(cx, MEANS_MAX, T_I64, EXPRS(cx, convert_bound(c, arg, "an exponent"), ir_i64(cx, INT32_MIN)));
        return ir_cast(cx, T_I32, ir_apply(cx, MEANS_MIN, T_I64, EXPRS(cx, low, ir_i64(cx, INT32_MAX))));
    }
    case 'e': return ir_cast(cx, type_opaque(cx, "cudaError_t"), convert(c, arg, T_I32));
    case 'k': return ir_cast(cx, type_opaque(cx, "cudaMemcpyKind"), convert(c, arg, T_I32));
    case 'S':
        return ir_cast(cx, T_STREAM, is_constant(arg) ? ir_i64(cx, 0) : convert(c, arg, type_pointer(cx, T_VOID)));
    case 'a':
        if (!type || type->kind != TYPE_POINTER || type->element->kind != TYPE_POINTER)
            fail_at(cx, arg.span, "expected ref() of a pointer");
        return ir_cast(cx, type_pointer(cx, type_pointer(cx, T_VOID)), materialize(c, arg));
    case 'I': return convert(c, arg, type_pointer(cx, T_I32));
    default: return convert(c, arg, letter_type(c, letter, generic));
    }
}

static const Type *atomic_type(Checker *c, const char *name, char letter, Operand place) {
    const Type *pointer = operand_type(c, place),
               *type = pointer && pointer->kind == TYPE_POINTER ? pointer->element : T_VOID;
    bool is_word = is_number(type) && type_bits(type) >= 32;
    bool fits = is_word;
    const char *kind = "number";
    if (letter == 'Q') {
        fits = is_word && !is_float(type);
        kind = "integer";
    } else if (letter == 'H') {
        fits = is_word || is_half(type);
        kind = "number, or of a 16-bit float";
    }
    if (!fits) fail_at(c->cx, place.span, "%s() needs ref() of a 32- or 64-bit %s", name, kind);
    return type;
}

// Returns the type that the signature's generic letters stand for in this call, or NULL if it has none.
static const Type *generic_type(Checker *c, Value callee, const char *letters, Operands args) {
    if (*letters && strchr("PQH", *letters)) return atomic_type(c, callee.intrinsic->name, *letters, args.items[0]);
    Operands numbers = {0};
    EACH(arg, args)
        if (strchr("FN", letters[arg_index])) PUSH(c->arena, numbers, arg);
    const Type *type = numbers.count ? common_type(c, numbers) : NULL;
    if (callee.type) return callee.type;
    return type && *letters == 'F' && is_integer(type) ? T_F64 : type;
}

Operand apply_intrinsic(Checker *c, Span span, const char *name, Operands args) {
    return call_intrinsic(c, span, (Value){VALUE_INTRINSIC, .intrinsic = intrinsic_find(name)}, args);
}

Operand apply_function(Checker *c, Span span, const char *name, Operand arg) {
    if (is_constant(arg) && !is_complex_operand(arg))
        return constant_operand(value_float(intrinsic_find(name)->fold1(value_real(arg.value))), span);
    return apply_intrinsic(c, span, name, (Operands){&arg, 1, 1});
}

// Returns a letter for each argument, and refuses a wrong number of arguments.
static const char *parameter_letters(Checker *c, Span span, const Intrinsic *intrinsic, Operands args) {
    const char *letters = intrinsic->signature + 1;
    int required = (int)strcspn(letters, "?");
    if (letters[required] && args.count > required)
        letters = arena_format(c->arena, "%.*s%s", required, letters, letters + required + 1);
    require_count(c, span, intrinsic->name, args, (int)strcspn(letters, "?"));
    return letters;
}

// A warp shuffles a struct one number at a time.
static Operand shuffle_members(Checker *c, Span span, Value callee, Operands args) {
    const Type *type = harden(c->cx, operand_type(c, args.items[1]));
    Operands members, each = {NEW_ARRAY(c->arena, Operand, args.count), args.count, args.count};
    EACH(arg, args) each.items[arg_index] = share(c, arg);
    operand_members(c, each.items[1], &members);
    EACH(member, members) {
        each.items[1] = member;
        members.items[member_index] = call_intrinsic(c, span, callee, each);
    }
    if (is_complex(type)) return make_complex(c, span, type, members);
    return expr_operand(convert(c, group_operand(c, OPERAND_TUPLE, members, span), type), span);
}

// No part of any addition is lost, but the two parts of the old value may be from different moments.
static Operand add_parts_atomically(Checker *c, Span span, Value callee, Operands args) {
    Context *cx = c->cx;
    const Type *type = operand_type(c, args.items[0])->element;
    Expr *pointer = snapshot(c, expr_operand(materialize(c, args.items[0]), span)).expr;
    Operand term = snapshot(c, expr_operand(convert(c, args.items[1], type), span));
    Operands old = {0};
    for (int part = 0; part < 2; part++) {
        Expr *place = ir_address(cx, ir_member(cx, ir_at(cx, pointer, ir_i64(cx, 0)), part));
        Operand pair[] = {expr_operand(place, span), number_part(c, span, term, part)};
        PUSH(c->arena, old, call_intrinsic(c, span, callee, (Operands){pair, 2, 2}));
    }
    return make_complex(c, span, type, old);
}

Operand call_intrinsic(Checker *c, Span span, Value callee, Operands args) {
    const Intrinsic *intrinsic = callee.intrinsic;
    if (intrinsic->signature[1] == 'F' && complex_among(args))
        return call_complex_function(c, span, intrinsic->name, args);
    if (intrinsic->meaning == MEANS_LOG && args.count == 2) {
        common_type(c, args);
        return apply_binary(c, span, OP_DIV, apply_function(c, span, "log", args.items[0]),
                            apply_function(c, span, "log", args.items[1]));
    }
    if (intrinsic->meaning == MEANS_HYPOT && args.count && args.count != 2) {
        Operand others = args.count == 1 ? constant_operand(value_int(0), span)
                                         : call_intrinsic(c, span, callee, (Operands){args.items, args.count - 1, 0});
        return call_intrinsic(c, span, callee, (Operands){(Operand[]){others, LAST(args)}, 2, 2});
    }

    const char *letters = parameter_letters(c, span, intrinsic, args);
    const Type *pointer = intrinsic->meaning == MEANS_ATOMIC_ADD ? operand_type(c, args.items[0]) : NULL;
    if (pointer && pointer->kind == TYPE_POINTER && is_complex(pointer->element))
        return add_parts_atomically(c, span, callee, args);
    const Type *shuffled = intrinsic->meaning == MEANS_WARP_SHUFFLE ? operand_type(c, args.items[1]) : NULL;
    if (shuffled && is_vector(shuffled) && type_bits(shuffled->element) < 32 && type_size(shuffled) >= 4)
        return shuffle_as_words(c, span, callee, args);
    if (shuffled && (shuffled->kind == TYPE_TUPLE || is_vector(shuffled)))
        return shuffle_members(c, span, callee, args);
    if (vector_among(args)) return call_on_lanes(c, span, intrinsic, args);

    const Type *generic = generic_type(c, callee, letters, args);
    Exprs passed = {0};
    EACH(arg, args) PUSH(c->arena, passed, pass_argument(c, arg, letters[arg_index], generic));
    Expr *call = ir_intrinsic(c->cx, intrinsic, letter_type(c, *intrinsic->signature, generic), passed);
    return derived_from(sequence_call(c, call, span), args);
}
