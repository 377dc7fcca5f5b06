// Vectors. An operation on them is the same one on each lane, with its result converted back to the lanes' type.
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

// Nothing widens, so a float is not let in beside integer lanes.
static Expr *as_vector(Checker *c, Operand operand, const Type *type) {
    if (holds_vector(operand) && operand.expr->type == type) return operand.expr;
    const Type *own = operand_type(c, operand);
    if (!own || !is_number(own) || (is_float(own) && !is_float(type->element)))
        fail_with_help(c->cx, operand.span, "calling a vector type converts each lane",
                       "type mismatch: %s does not mix with %s", operand_description(operand), type->name);
    return fill(c, operand, type);
}

Operand apply_to_lanes(Checker *c, Span span, Operator op, Operands operands) {
    const Type *type = vector_among(operands);
    bool needs_integers = is_bitwise(op) || is_shift(op) || op == OP_INVERT;
    if (op == OP_MATMUL || (op >= OP_IN && op <= OP_IS_NOT) ||
        (is_float(type->element) ? needs_integers : op == OP_DIV))
        fail_with_help(c->cx, span, op == OP_DIV ? "use '//', or convert to a vector of floats" : NULL,
                       "'%s' does not apply to %s", operator_info(op)->python, type->name);
    Expr *left = as_vector(c, operands.items[0], type);
    if (operands.count == 1) return expr_operand(op == OP_POS ? left : ir_unary(c->cx, op, left), span);
    return expr_operand(ir_binary(c->cx, op, left, as_vector(c, LAST(operands), type)), span);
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
    if (position->kind != EXPR_CONST && c->unit->program->options.check)
        position = find_position(c, span, index, ir_i64(cx, lanes));
    // The mask counts a negative index from the end.
    return expr_operand(ir_lane(cx, vector.expr, ir_binary(cx, OP_BIT_AND, position, ir_i64(cx, lanes - 1))), span);
}

Operand call_shuffle(Checker *c, Span span, Operands args) {
    const Type *type = vector_among(args);
    Operands picks, lanes = {0}, picked = {0}, more;
    if (!type || args.count < 2 || args.count > 3 || !is_constant(LAST(args)))
        fail_at(c->cx, span, "shuffle() takes one or two vectors, then the lanes to pick as a constant tuple");
    for (int i = 0; i + 1 < args.count; i++) {
        operand_members(c, share(c, expr_operand(as_vector(c, args.items[i], type), span)), &more);
        EACH(lane, more) PUSH(c->arena, lanes, lane);
    }
    Value wanted = value_items(c->ev, VALUE_TUPLE, value_in_order(c->ev, LAST(args).span, LAST(args).value));
    operand_items(c, constant_operand(wanted, LAST(args).span), &picks);
    EACH(pick, picks) {
        BigInt lane = convert_index(c, pick, "a lane")->integer;
        if (lane < 0 || lane >= lanes.count)
            fail_at(c->cx, pick.span, "there are only lanes 0 to %d to pick from", lanes.count - 1);
        PUSH(c->arena, picked, lanes.items[(int)lane]);
    }
    return make_vector(c, span, checked_vector_type(c->ev, LAST(args).span, type->element, picked.count), picked);
}

Operand call_where(Checker *c, Span span, Operands args) {
    require_count(c, span, "where", args, 3);
    const Type *type = vector_among((Operands){args.items + 1, 2, 0});
    Operand mask = args.items[0];
    if (!type || !holds_vector(mask) || is_float(mask.expr->type->element) || mask.expr->type->length != type->length)
        fail_with_help(c->cx, span, "for numbers, write `a if condition else b`",
                       "where() takes a mask, such as a comparison gives, and vectors with as many lanes");
    Exprs passed = EXPRS(c->cx, mask.expr, as_vector(c, args.items[1], type), as_vector(c, args.items[2], type));
    return expr_operand(ir_intrinsic(c->cx, intrinsic_find("where"), type, passed), span);
}
