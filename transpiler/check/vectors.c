// Checks operations on vectors. Each is the same operation on every lane, with its result converted back to the lanes'
// type. A number beside a vector is broadcast:
//
//     v * 2    to    v * V(2)    where v has the vector type V
#include "check/checker.h"

static bool holds_vector(Operand operand) {
    return operand.kind == OPERAND_EXPR && is_vector(operand.expr->type);
}

const Type *vector_among(Operands operands) {
    EACH(operand, operands)
        if (holds_vector(operand)) return operand.expr->type;
    return NULL;
}

static Expr *fill(Checker *c, Operand number, const Type *type) {
    return ir_expr(c->cx, EXPR_CAST, type, EXPRS(c->cx, convert(c, number, type->element)));
}

// Converts an operand to this vector type. Lanes never widen, so a number is taken only if their type can hold it.
static Expr *as_vector(Checker *c, Operand operand, const Type *type) {
    if (holds_vector(operand) && operand.expr->type == type) return operand.expr;
    const Type *own = operand_type(c, operand), *lane = type->element;
    bool fits = own && is_number(own) &&
                (is_constant(operand) ? is_float(lane) || !is_float(own) : type_mix(c->cx, own, lane) == lane);
    if (!fits || (lane == T_U64 && !is_constant(operand) && is_signed(own)))
        fail_with_help(c->cx, operand.span,
                       holds_vector(operand) ? "calling a vector type converts each lane"
                                             : arena_format(c->arena, "convert it first, as in %s(x)", lane->name),
                       "type mismatch: %s does not mix with %s", operand_description(operand), type->name);
    return fill(c, operand, type);
}

Operand apply_to_lanes(Checker *c, Span span, Operator op, Operands operands) {
    const Type *type = vector_among(operands);
    bool needs_integers = is_bitwise(op) || is_shift(op) || op == OP_INVERT;
    bool suits_lanes = is_float(type->element) ? !needs_integers : op != OP_DIV;
    if (op == OP_MATMUL || (op >= OP_IN && op <= OP_IS_NOT) || !suits_lanes)
        fail_with_help(c->cx, span, op == OP_DIV ? "use '//', or convert to a vector of floats" : NULL,
                       "'%s' does not apply to %s", operator_info(op)->python, type->name);

    // These operators give the same result whether an integer wraps before or after, so any integer may be broadcast.
    EACH(operand, operands) {
        const Type *own = is_constant(operand) ? NULL : operand_type(c, operand);
        if (own && is_integer(own) && (op <= OP_MUL || is_bitwise(op)))
            operands.items[operand_index].expr = fill(c, operand, type);
    }

    Expr *left = as_vector(c, operands.items[0], type);
    if (operands.count == 1) return expr_operand(op == OP_POS ? left : ir_unary(c->cx, op, left), span);
    return expr_operand(checked_binary(c, op, left, as_vector(c, LAST(operands), type)), span);
}

Operand call_on_lanes(Checker *c, Span span, const Intrinsic *intrinsic, Operands args) {
    const Type *type = vector_among(args);
    const char *letters = intrinsic->signature + 1;
    if (intrinsic->effects & EFFECTS_ORDERED || letters[strspn(letters, is_float(type->element) ? "FN" : "N")] ||
        *intrinsic->signature == 'l')
        fail_at(c->cx, span, "%s() does not apply to %s", intrinsic->name, type->name);
    Exprs passed = {0};
    EACH(arg, args) PUSH(c->arena, passed, as_vector(c, arg, type));
    return expr_operand(
        ir_intrinsic(c->cx, intrinsic, *intrinsic->signature == 'b' ? type_mask(c->cx, type) : type, passed), span);
}

Operand make_vector(Checker *c, Span span, const Type *type, Operands args) {
    if (!args.count) return expr_operand(ir_zero(c->cx, type), span);
    Operand only = args.count == 1 ? args.items[0] : group_operand(c, OPERAND_TUPLE, args, span);
    if (holds_vector(only) && only.expr->type->length == type->length)
        return expr_operand(ir_cast(c->cx, type, only.expr), span);
    if (is_constant(only) && only.value.kind == VALUE_RANGE)
        only.value = value_items(c->ev, VALUE_TUPLE, value_iterate(c->ev, span, only.value));
    if (only.kind == OPERAND_EXPR && only.expr->type->kind == TYPE_ARRAY)
        fail_with_help(c->cx, span, "load[V](a, i) reads one", "a vector cannot be made from an array");
    const Type *own = operand_type(c, only);
    return expr_operand(own && is_number(own) ? fill(c, only, type) : convert(c, only, type), span);
}

Operand index_vector(Checker *c, Span span, Operand vector, Operand index) {
    Context *cx = c->cx;
    int64_t lanes = vector.expr->type->length;
    Expr *position = convert_index(c, index, "a lane");
    if (position->kind == EXPR_CONST && (position->integer < -lanes || position->integer >= lanes))
        fail_at(cx, index.span, "lane %lld is out of bounds for %s", (long long)position->integer,
                vector.expr->type->name);
    if (position->kind != EXPR_CONST && c->checks) position = find_position(c, span, index, ir_i64(cx, lanes));
    // The mask counts a negative index from the end.
    return expr_operand(ir_lane(cx, vector.expr, ir_binary(cx, OP_BIT_AND, position, ir_i64(cx, lanes - 1))), span);
}

static Operand reinterpret(Checker *c, Span span, const Type *element, Operand vector) {
    const Type *type = type_vector(c->cx, element, type_size(vector.expr->type) / type_size(element));
    return call_bitcast(c, span, type, (Operands){&vector, 1, 1});
}

// Builds a vector from some lanes of `sources`. `picks` numbers the sources' lanes one after another.
static Operand pick_lanes(Checker *c, Span span, Operands sources, Operands picks) {
    const Type *type = vector_among(sources), *element = type->element;
    Operands lanes = {0}, picked = {0}, more;
    EACH(source, sources) {
        source = expr_operand(as_vector(c, source, type), span);
        // C can shuffle only its own vector types, so 16-bit floats move as integers.
        operand_members(c, share(c, is_half(element) ? reinterpret(c, span, &NUMBER_TYPES[NDT_U16], source) : source),
                        &more);
        EACH(lane, more) PUSH(c->arena, lanes, lane);
    }

    EACH(pick, picks) {
        BigInt lane = convert_index(c, pick, "a lane")->integer;
        if (lane < 0 || lane >= lanes.count)
            fail_at(c->cx, pick.span, "there are only lanes 0 to %d to pick from", lanes.count - 1);
        PUSH(c->arena, picked, lanes.items[(int)lane]);
    }

    const Type *moved =
        checked_vector_type(c->ev, span, is_half(element) ? &NUMBER_TYPES[NDT_U16] : element, picked.count);
    Operand result = expr_operand(convert(c, group_operand(c, OPERAND_TUPLE, picked, span), moved), span);
    return is_half(element) ? reinterpret(c, span, element, result) : result;
}

static Operands constant_items(Checker *c, Span span, Value iterable) {
    Operands items;
    operand_items(c, constant_operand(value_items(c->ev, VALUE_TUPLE, value_in_order(c->ev, span, iterable)), span),
                  &items);
    return items;
}

static Value lane_range(Checker *c, int64_t start, int64_t stop) {
    return value_items(c->ev, VALUE_RANGE, (Values){(Value[]){value_int(start), value_int(stop), value_int(1)}, 3, 3});
}

Operand slice_vector(Checker *c, Span span, Operand vector, Value slice) {
    Value picks = value_subscript(c->ev, span, lane_range(c, 0, vector.expr->type->length), slice);
    return pick_lanes(c, span, (Operands){&vector, 1, 1}, constant_items(c, span, picks));
}

Operand call_shuffle(Checker *c, Span span, Operands args) {
    if (!vector_among(args) || args.count < 2 || args.count > 3 || !is_constant(LAST(args)))
        fail_at(c->cx, span, "shuffle() takes one or two vectors, then the lanes to pick as a constant tuple");
    return pick_lanes(c, span, (Operands){args.items, args.count - 1, 0},
                      constant_items(c, LAST(args).span, LAST(args).value));
}

// The order makes no difference to integers, so the vector is halved until one lane is left. any() and all() test
// several lanes at once, as 64-bit words.
Operand fold_integer_lanes(Checker *c, Span span, const char *name, Operand vector) {
    const Type *type = vector.expr->type;
    if (is_one_of(name, "any all")) {
        Operands both = {(Operand[]){vector, constant_operand(value_int(0), span)}, 2, 2}, words;
        if (same_text(name, "all")) vector = apply_to_lanes(c, span, OP_EQ, both);
        operand_items(c, type_size(type) % 8 ? vector : reinterpret(c, span, T_U64, vector), &words);
        Operand bits = words.items[0];
        for (int i = 1; i < words.count; i++) bits = apply_binary(c, span, OP_BIT_OR, bits, words.items[i]);
        Expr *any = operand_truth(c, bits);
        return expr_operand(same_text(name, "all") ? ir_unary(c->cx, OP_NOT, any) : any, span);
    }

    if (same_text(name, "sum"))
        vector.expr = ir_cast(c->cx, type_vector(c->cx, type_promote(type->element), type->length), vector.expr);
    for (int64_t half = type->length / 2; half; half /= 2) {
        Operand whole = share(c, vector), halves[2];
        for (int i = 0; i < 2; i++)
            halves[i] = pick_lanes(c, span, (Operands){&whole, 1, 1},
                                   constant_items(c, span, lane_range(c, i * half, (i + 1) * half)));
        vector = same_text(name, "sum") ? apply_to_lanes(c, span, OP_ADD, (Operands){halves, 2, 2})
                                        : apply_intrinsic(c, span, name, (Operands){halves, 2, 2});
    }
    return apply_unary(c, span, OP_POS, index_vector(c, span, vector, constant_operand(value_int(0), span)));
}

Operand shuffle_as_words(Checker *c, Span span, Value callee, Operands args) {
    const Type *element = args.items[1].expr->type->element;
    args.items[1] = reinterpret(c, span, T_U32, args.items[1]);
    return reinterpret(c, span, element, call_intrinsic(c, span, callee, args));
}

Operand call_where(Checker *c, Span span, Operands args) {
    require_count(c, span, "where", args, 3);
    const Type *type = vector_among((Operands){args.items + 1, 2, 0});
    Operand mask = args.items[0];
    if (!holds_vector(mask) || is_float(mask.expr->type->element))
        fail_with_help(c->cx, mask.span, "for numbers, write `a if condition else b`",
                       "where() takes a mask first, such as a comparison of vectors gives");
    if (!type)
        fail_with_help(c->cx, span, "make one of them a vector, as in V(1)",
                       "these numbers do not say which vector where() gives");
    if (mask.expr->type->length != type->length)
        fail_at(c->cx, span, "the mask has %d lanes, but %s has %d", (int)mask.expr->type->length, type->name,
                (int)type->length);

    Exprs passed = EXPRS(c->cx, mask.expr, as_vector(c, args.items[1], type), as_vector(c, args.items[2], type));
    return expr_operand(ir_apply(c->cx, MEANS_WHERE, type, passed), span);
}
