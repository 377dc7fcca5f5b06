// Arrays: their attributes, their elements, and views of them.
#include "check/checker.h"

typedef struct {
    Exprs shape, strides;
} Axes;

static void add_axis(Checker *c, Axes *axes, Expr *length, Expr *stride) {
    PUSH(c->arena, axes->shape, length);
    PUSH(c->arena, axes->strides, stride);
}

static _Noreturn void refuse_attribute(Context *cx, Span span, const Type *type, const char *name) {
    static const char *const known[] = {"shape", "strides", "size", "ndim", "dtype"};
    Suggestion suggestion = {name};
    for (int i = 0; i < COUNT_OF(known); i++) suggestion_offer(&suggestion, known[i]);
    const char *help = suggestion_help(cx, &suggestion);
    fail_with_help(
        cx, span, help ? help : "an array has shape, strides, size, ndim, dtype and T; for anything else, write a loop",
        "%s has no attribute '%s'", type->name, name);
}

Operand array_attribute(Checker *c, Span span, Operand array, const char *name) {
    Context *cx = c->cx;
    const Type *type = array.expr->type;
    if (same_text(name, "ndim")) return constant_operand(value_int(type->length), span);
    if (same_text(name, "dtype")) return constant_operand(value_type(type->element), span);
    if (!is_one_of(name, "shape strides size T")) refuse_attribute(cx, span, type, name);
    Expr *base = share(c, array).expr, *size = ir_i64(cx, 1);
    Operands listed = {0};
    Axes reversed = {0};
    for (int axis = 0, last = (int)type->length - 1; axis <= last; axis++) {
        PUSH(c->arena, listed, expr_operand((same_text(name, "strides") ? ir_stride : ir_shape)(cx, base, axis), span));
        size = ir_binary(cx, OP_MUL, size, ir_shape(cx, base, axis));
        add_axis(c, &reversed, ir_shape(cx, base, last - axis), ir_stride(cx, base, last - axis));
    }
    if (same_text(name, "T"))
        return expr_operand(ir_view(cx, base, ir_i64(cx, 0), reversed.shape, reversed.strides), span);
    return same_text(name, "size") ? expr_operand(size, span) : group_operand(c, OPERAND_TUPLE, listed, span);
}

Expr *find_position(Checker *c, Span span, Operand index, Expr *length) {
    Context *cx = c->cx;
    bool checks = c->unit->program->options.check;
    Expr *given = convert_subscript(c, checks ? share(c, index) : index);
    Expr *position = ir_intrinsic(cx, intrinsic_find("position"), T_I64, EXPRS(cx, given, length));
    if (!checks) return position;
    position = ir_let(cx, c->out, span, "index", position);
    Expr *outside = ir_binary(cx, OP_GE, ir_cast(cx, T_U64, position), ir_cast(cx, T_U64, length));
    ir_fail(cx, &ir_if(cx, c->out, span, outside)->body, span, INDEX_ERROR, EXPRS(cx, given, length))->site->elements =
        -1;
    return position;
}

static bool is_value(Operand operand, ValueKind kind) {
    return is_constant(operand) && operand.value.kind == kind;
}

static bool is_slice(Operand operand) {
    return operand.kind == OPERAND_SLICE || is_value(operand, VALUE_SLICE);
}

// NULL where it is left out.
static Expr *slice_part(Checker *c, Operand slice, int which) {
    Operand part =
        is_constant(slice) ? constant_operand(ITEM(slice.value, which), slice.span) : slice.items.items[which];
    return is_value(part, VALUE_NONE) ? NULL : convert_bound(c, which == 2 ? share(c, part) : part, "a slice's bound");
}

// Adds the axis that the slice leaves, and returns the position of its first element.
static Expr *slice_axis(Checker *c, Axes *axes, Operand slice, Expr *length, Expr *stride) {
    Context *cx = c->cx;
    Expr *start = slice_part(c, slice, 0), *stop = slice_part(c, slice, 1), *step = slice_part(c, slice, 2);
    if (!start && !stop && !step) {
        add_axis(c, axes, length, stride);
        return ir_i64(cx, 0);
    }
    if (!step) step = ir_i64(cx, 1);
    require_step(c, slice.span, "slice", step);
    Expr *backward = ir_binary(cx, OP_LT, step, ir_i64(cx, 0));
    if (!start) start = ir_select(cx, backward, ir_i64(cx, -1), ir_i64(cx, 0));
    if (!stop) stop = ir_select(cx, backward, ir_i64(cx, INT64_MIN), length);
    Expr *taken =
        ir_let(cx, c->out, slice.span, "slice",
               ir_c_call(cx, "ndt_take_slice", type_opaque(cx, "ndt_slice"), 0, EXPRS(cx, start, stop, step, length)));
    add_axis(c, axes, ir_field(cx, T_I64, taken, "count", -1), ir_binary(cx, OP_MUL, stride, step));
    return ir_field(cx, T_I64, taken, "first", -1);
}

static Expr *slice_array(Checker *c, Span span, Operand array, Operands indices) {
    Context *cx = c->cx;
    Expr *base = share(c, array).expr, *offset = ir_i64(cx, 0);
    Axes axes = {0};
    for (int axis = 0; axis < base->type->length; axis++) {
        Expr *length = ir_shape(cx, base, axis), *stride = ir_stride(cx, base, axis);
        if (axis >= indices.count) {
            add_axis(c, &axes, length, stride);
            continue;
        }
        Operand index = indices.items[axis];
        Expr *first =
            is_slice(index) ? slice_axis(c, &axes, index, length, stride) : find_position(c, span, index, length);
        if (!ir_is_int(first, 0)) offset = ir_binary(cx, OP_ADD, offset, ir_binary(cx, OP_MUL, first, stride));
    }
    return ir_view(cx, base, offset, axes.shape, axes.strides);
}

// The first `...` stands for as many whole axes as the other indices leave.
static Operands expand_ellipsis(Checker *c, Operands indices, int rank) {
    Value all = value_items(c->ev, VALUE_SLICE, (Values){(Value[]){value_none(), value_none(), value_none()}, 3, 3});
    Operands expanded = {0};
    bool seen = false;
    EACH(index, indices) {
        bool expands = !seen && is_value(index, VALUE_ELLIPSIS);
        seen |= expands;
        for (int i = 0; i < (expands ? rank - indices.count + 1 : 1); i++)
            PUSH(c->arena, expanded, expands ? constant_operand(all, index.span) : index);
    }
    return expanded;
}

Expr *index_array(Checker *c, Span span, Operand array, Operands indices) {
    const Type *type = array.expr->type;
    indices = expand_ellipsis(c, indices, (int)type->length);
    if (indices.count > type->length || !indices.count)
        fail_at(c->cx, span, "%s indices: %s takes %d, not %d", indices.count ? "too many" : "no", type->name,
                (int)type->length, indices.count);
    bool is_row = array.expr->kind == EXPR_ELEMENT; // a[i][j] is a[i, j], unless j can fail before i is tested
    EACH(index, indices) {
        if (is_slice(index)) return slice_array(c, span, array, indices);
        is_row &= !may_fail(c, index);
    }
    Exprs args =
        is_row ? ir_exprs(c->cx, array.expr->args.count, array.expr->args.items) : EXPRS(c->cx, share(c, array).expr);
    EACH(index, indices) PUSH(c->arena, args, convert_subscript(c, index));
    int rest = (int)type->length - indices.count;
    return ir_expr(c->cx, EXPR_ELEMENT, rest ? type_array(c->cx, type->element, rest) : type->element, args);
}
