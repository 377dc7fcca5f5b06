// Checks the attributes, elements and slices of arrays. A slice or a transpose is a view, which gives a first position,
// a count and a step on each axis of its array:
//
//     a[i, j]    to    an EXPR_ELEMENT, with a bounds check on each index
//     a[i, :]    to    an EXPR_VIEW with (i, 1, 1) on axis 0, which is dropped, and (0, a.shape[1], 1) on axis 1
#include "check/arrays.h"

static void add_axis(Checker *c, Expr *view, Expr *first, Expr *count, Expr *step) {
    EACH(arg, EXPRS(c->cx, first, count, step)) PUSH(c->arena, view->args, arg);
}

static void keep_axis(Expr *view, int axis, int *rank) {
    view->view.kept |= (uint8_t)(1 << axis);
    view->view.sources[(*rank)++] = (int8_t)axis;
}

static void add_whole_axis(Checker *c, Expr *view, int axis) {
    add_axis(c, view, ir_i64(c->cx, 0), ir_shape(c->cx, ARG(view, 0), axis), ir_i64(c->cx, 1));
}

Expr *permute_array(Checker *c, Operand array, Exprs axes) {
    Expr *view = ir_expr(c->cx, EXPR_VIEW, array.expr->type, EXPRS(c->cx, share(c, array).expr));
    int rank = 0;
    EACH(axis, axes) {
        add_whole_axis(c, view, axis_index);
        keep_axis(view, (int)axis->integer, &rank);
    }
    return view;
}

Value array_member(Checker *c, Span span, const Type *type, const char *table, const char *name) {
    Value members = array_syntax(c->ev, span, table);
    const Value *found = table_find(c->ev, span, members, value_string(name));
    if (found) return *found;
    Suggestion suggestion = {name};
    EACH(known, split_words(c->arena, "shape strides size ndim dtype", " ")) suggestion_offer(&suggestion, known);
    EACH(entry, members.table->entries) suggestion_offer(&suggestion, ((Pair *)entry.value)->key.text);
    fail_with_help(c->cx, span, suggestion.best ? suggestion_help(c->cx, &suggestion) : NUMPY_HELP,
                   "%s has no attribute '%s' that a kernel supports", type->name, name);
}

Operand array_attribute(Checker *c, Span span, Operand array, const char *name) {
    Context *cx = c->cx;
    const Type *type = array.expr->type;
    if (same_text(name, "ndim")) return constant_operand(value_int(type->length), span);
    if (same_text(name, "dtype")) return constant_operand(value_type(type->element), span);
    if (!is_one_of(name, "shape strides size T"))
        return expand_call(c, span, array_member(c, span, type, "ATTRIBUTES", name).def, (Values){0},
                           OPERANDS(c, array), (Strings){0});

    array = share(c, array);
    Expr *size = ir_i64(cx, 1);
    Exprs listed = {0}, reversed = {0};
    for (int axis = 0; axis < type->length; axis++) {
        PUSH(c->arena, listed, (same_text(name, "strides") ? ir_stride : ir_shape)(cx, array.expr, axis));
        PUSH(c->arena, reversed, ir_i64(cx, type->length - 1 - axis));
        size = ir_binary(cx, OP_MUL, size, ir_shape(cx, array.expr, axis));
    }

    if (same_text(name, "T")) return expr_operand(permute_array(c, array, reversed), span);
    return same_text(name, "size") ? expr_operand(size, span) : tuple_operand(c, span, listed);
}

Expr *find_position(Checker *c, Span span, Operand index, Expr *length) {
    Context *cx = c->cx;
    Expr *given = convert_subscript(c, index);
    if (given->kind == EXPR_CONST && length->kind == EXPR_CONST && given->integer >= 0 &&
        given->integer < length->integer)
        return given;
    Expr *position = ir_apply(cx, MEANS_POSITION, T_I64, EXPRS(cx, given, length));
    position->span = span;
    return with_checks(c, position, CHECK_OPERAND);
}

bool is_slice(Operand operand) {
    return operand.kind == OPERAND_SLICE || is_value(operand, VALUE_SLICE);
}

Operand whole_slice(Checker *c, Span span) {
    return constant_operand(
        value_items(c->ev, VALUE_SLICE, (Values){(Value[]){value_none(), value_none(), value_none()}, 3, 3}), span);
}

// Returns a slice's start, stop or step, for `which` of 0, 1 or 2, or NULL if it is left out.
static Expr *slice_bound(Checker *c, Operand slice, int which) {
    Operand bound =
        is_constant(slice) ? constant_operand(ITEM(slice.value, which), slice.span) : slice.items.items[which];
    return is_value(bound, VALUE_NONE) ? NULL : convert_bound(c, share(c, bound), "a slice's bound");
}

static void slice_axis(Checker *c, Expr *view, int axis, Operand slice) {
    Context *cx = c->cx;
    Expr *start = slice_bound(c, slice, 0), *stop = slice_bound(c, slice, 1), *step = slice_bound(c, slice, 2);
    if (!start && !stop && !step) {
        add_whole_axis(c, view, axis);
        return;
    }

    if (!step) step = ir_i64(cx, 1);
    require_step(c, slice.span, "slice", step);
    Expr *backward = ir_binary(cx, OP_LT, step, ir_i64(cx, 0)), *length = ir_shape(cx, ARG(view, 0), axis);
    if (!start) start = ir_select(cx, backward, ir_i64(cx, -1), ir_i64(cx, 0));
    if (!stop) stop = ir_select(cx, backward, ir_i64(cx, INT64_MIN), length);

    add_axis(c, view, ir_apply(cx, MEANS_SLICE_FIRST, T_I64, EXPRS(cx, start, stop, step, length)),
             ir_apply(cx, MEANS_SLICE_COUNT, T_I64, EXPRS(cx, start, stop, step, length)), step);
}

// An index is checked where it stands, since the slices after it can raise errors too.
static Expr *slice_array(Checker *c, Span span, Operand array, Operands indices) {
    Context *cx = c->cx;
    Expr *base = share(c, array).expr, *view = ir_expr(cx, EXPR_VIEW, base->type, EXPRS(cx, base));
    EACH(index, indices) indices.items[index_index] = keep_checks(c, index);
    int axis = 0, rank = 0;
    for (int i = 0; i < indices.count || axis < base->type->length; i++) {
        Operand index = i < indices.count ? indices.items[i] : whole_slice(c, span);
        if (rank == HIGHEST_RANK && (is_slice(index) || is_value(index, VALUE_NONE)))
            fail_at(cx, span, "an array in a kernel has at most %d axes", HIGHEST_RANK);
        if (is_value(index, VALUE_NONE)) {
            view->view.sources[rank++] = NEW_AXIS;
        } else if (is_slice(index)) {
            slice_axis(c, view, axis, index);
            keep_axis(view, axis++, &rank);
        } else {
            Expr *position = find_position(c, span, index, ir_shape(cx, base, axis++));
            add_axis(c, view, keep_checks(c, expr_operand(position, span)).expr, ir_i64(cx, 1), ir_i64(cx, 1));
        }
    }
    view->type = type_array(cx, base->type->element, rank);
    return view;
}

static int count_named_axes(Operands indices) {
    int count = 0;
    EACH(index, indices) count += !is_value(index, VALUE_NONE);
    return count;
}

// The first `...` stands for as many whole axes as the other indices leave.
static Operands expand_ellipsis(Checker *c, Operands indices, int rank) {
    Operands expanded = {0};
    bool seen = false;
    EACH(index, indices) {
        bool expands = !seen && is_value(index, VALUE_ELLIPSIS);
        seen |= expands;
        if (!expands) PUSH(c->arena, expanded, index);
        for (int i = 0; expands && i < rank - count_named_axes(indices) + 1; i++)
            PUSH(c->arena, expanded, whole_slice(c, index.span));
    }
    return expanded;
}

Expr *index_array(Checker *c, Span span, Operand array, Operands indices) {
    const Type *type = array.expr->type;
    indices = expand_ellipsis(c, indices, (int)type->length);
    if (count_named_axes(indices) > type->length || !indices.count)
        fail_at(c->cx, span, "%s indices: %s takes %d, not %d", indices.count ? "too many" : "no", type->name,
                (int)type->length, count_named_axes(indices));

    bool is_row = array.expr->kind == EXPR_ELEMENT &&
                  !c->is_expansion; // a[i][j] is a[i, j], unless j can fail before i is tested
    EACH(index, indices) {
        if (is_slice(index) || is_value(index, VALUE_NONE)) return slice_array(c, span, array, indices);
        is_row &= !may_fail(index);
    }

    Exprs args =
        is_row ? ir_exprs(c->cx, array.expr->args.count, array.expr->args.items) : EXPRS(c->cx, share(c, array).expr);
    EACH(index, indices) PUSH(c->arena, args, convert_subscript(c, index));
    int rest = (int)type->length - indices.count;
    Expr *element = ir_expr(c->cx, EXPR_ELEMENT, rest ? type_array(c->cx, type->element, rest) : type->element, args);
    unsigned axes = (1U << (args.count - 1)) - 1;
    if (c->is_expansion) element->in_range = (uint8_t)axes; // stdlib/numpy/ checks indices with position()
    return c->is_expansion ? element : with_checks(c, element, axes);
}
