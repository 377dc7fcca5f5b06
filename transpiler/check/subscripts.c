// Checks subscripts that pick several elements of an array, and assignments to those. Slices give a view (views.c).
// Masks and arrays of indices go to stdlib/numpy/_indexing.py, with the axes that they index moved to the front:
//
//     a[1:, rows, 0]    to    gather(the view a[1:] with the axes 1, 2, 0, the places (rows, 0), before=1)
//     a[1:] = b         to    for i in prange(len(a[1:])): a[1:][i] = b[stretch(i, len(b))]
//
// The loop of an assignment `reads_first`: transform/arrays/ gives it a temporary if its two sides overlap.
#include "check/arrays.h"

static Operands subscripts_of(Checker *c, Operand index) {
    Operands items;
    return !is_list(index) && operand_items(c, index, &items) ? items : OPERANDS(c, index);
}

static bool is_advanced(Operand index) {
    bool is_tuple = index.kind == OPERAND_TUPLE || is_value(index, VALUE_TUPLE);
    return is_array(index) || is_list(index) || is_local_array(index) || is_tuple;
}

static bool has_advanced(Operands indices) {
    EACH(index, indices)
        if (is_advanced(index)) return true;
    return false;
}

bool picks_array(Checker *c, Operand array, Operand index) {
    Operands indices = subscripts_of(c, index);
    EACH(each, indices)
        if (is_advanced(each) || is_slice(each) || is_value(each, VALUE_NONE) || is_value(each, VALUE_ELLIPSIS))
            return true;
    return indices.count < array.expr->type->length;
}

static bool is_mask(Operand index) {
    return is_array(index) && index.expr->type->element == T_BOOL;
}

// Returns the arguments that the functions of _indexing.py start with: a view, the places on its first axes, and how
// many of its other axes come before those of the places in the result.
static Operands arrange_places(Checker *c, Span span, Operand array, Operands indices) {
    int named = 0;
    array = hold(c, array);
    EACH(index, indices) {
        Operand *each = &indices.items[index_index];
        *each = hold(c, is_advanced(index) ? array_from(c, index, NULL) : index);
        if (is_mask(*each))
            named += (int)each->expr->type->length;
        else
            named += !is_value(index, VALUE_NONE) && !is_value(index, VALUE_ELLIPSIS);
    }
    int spare = (int)array.expr->type->length - named, runs = 0, before = 0, axis = 0;
    if (spare < 0)
        fail_at(c->cx, span, "too many indices: %s takes %d, not %d", array.expr->type->name, named + spare, named);

    Operands basic = {0}, places = {0}, front = {0}, back = {0};
    bool was_place = false;
    EACH(index, indices) {
        bool is_place = !is_slice(index) && !is_value(index, VALUE_NONE) && !is_value(index, VALUE_ELLIPSIS);
        if (is_place && !was_place) before = runs++ ? 0 : back.count;
        was_place = is_place;
        if (is_place) PUSH(c->arena, places, index);
        int count = is_value(index, VALUE_ELLIPSIS) ? spare : 1;
        if (is_mask(index)) count = (int)index.expr->type->length;
        for (int i = 0; i < count; i++) {
            PUSH(c->arena, basic, is_place || is_value(index, VALUE_ELLIPSIS) ? whole_slice(c, index.span) : index);
            PUSH(c->arena, *(is_place ? &front : &back), constant_operand(value_int(axis++), span));
        }
    }
    Operand view = hold(c, expr_operand(index_array(c, span, array, basic), span));
    while (axis < view.expr->type->length) PUSH(c->arena, back, constant_operand(value_int(axis++), span));
    EACH(each, back) PUSH(c->arena, front, each);
    view = expr_operand(permute_array(c, view, integers_of(c, group_operand(c, OPERAND_TUPLE, front, span), "an axis")),
                        span);
    return OPERANDS(c, view, group_operand(c, OPERAND_TUPLE, places, span), constant_operand(value_int(before), span));
}

Operand subscript_array(Checker *c, Span span, Operand array, Operand index) {
    Operands indices = subscripts_of(c, index);
    if (has_advanced(indices)) return call_array_function(c, span, "gather", arrange_places(c, span, array, indices));
    Operand picked = expr_operand(index_array(c, span, array, indices), span);
    picked.is_numpy_number = true;
    return picked;
}

void assign_subscript(Checker *c, Span span, Operand array, Operand index, const Operator *op, Operand value) {
    if (!is_array(array)) {
        if (op) value = apply_to_operands(c, span, *op, OPERANDS(c, apply_subscript(c, span, array, index), value));
        call_special(c, span, "setitem", OPERANDS(c, array, index, value), &value);
        return;
    }
    Operands indices = subscripts_of(c, index);
    if (!has_advanced(indices)) {
        assign_array(c, span, expr_operand(index_array(c, span, array, indices), span), op, value);
        return;
    }
    value = hold(c, value);
    Operands args = arrange_places(c, span, array, indices);
    PUSH(c->arena, args, value);
    if (op) PUSH(c->arena, args, constant_operand(value_string(operator_info(*op)->python), span));
    call_array_function(c, span, op ? "update" : "scatter", args);
}

// Builds the test that an array of the shape `given` cannot be broadcast to `wanted`.
static Expr *is_misfit(Context *cx, Exprs given, Exprs wanted) {
    Expr *misfit = ir_int(cx, T_BOOL, false);
    EACH(length, given) {
        int axis = wanted.count - given.count + length_index;
        Expr *room = axis < 0 ? ir_i64(cx, 1) : wanted.items[axis];
        misfit = ir_binary(cx, OP_OR, misfit, ir_apply(cx, MEANS_MISFIT, T_BOOL, EXPRS(cx, room, length)));
    }
    return misfit;
}

void assign_array(Checker *c, Span span, Operand view, const Operator *op, Operand value) {
    if (!is_array(view)) { // `a[i, ...]` is one element of a vector
        store_to(c, span, view.expr, op ? apply_binary(c, span, *op, view, value) : value);
        return;
    }
    const Type *type = view.expr->type->element;
    bool holds_numbers = is_number(type) || is_complex(type);
    value = hold(c, holds_numbers ? array_from(c, value, op ? NULL : type) : value);
    view = hold(c, view);
    Exprs shape = shape_of(c, view), given = shape_of(c, value);
    if (op && *op != OP_MATMUL && given.count > shape.count)
        fail_at(c->cx, span, "the result has %d axes, so it cannot be stored in place in %s", given.count,
                view.expr->type->name);
    if (!op || *op != OP_MATMUL)
        fail_on_shapes(c, span, is_misfit(c->cx, given, shape),
                       "ValueError: could not broadcast input array from shape {} into shape {}", given, shape);
    if (op) {
        Operand result = apply_to_arrays(c, span, *op, OPERANDS(c, view, value));
        call_array_function(c, span, "give_to", OPERANDS(c, view, result));
        return;
    }

    if (holds_numbers && !is_array(value)) value = fit_number(c, value, type);
    ArrayNest nest = open_nest(c, span, shape, true);
    nest.first->loop.reads_first = true;
    store_to(c, span, element_at(c, view.expr, nest.at), read_broadcast(c, span, value, nest.at));
    close_nest(c, nest);
}

Operands unpack_array(Checker *c, Span span, Operand array, int count) {
    Context *cx = c->cx;
    array = hold(c, array);
    Expr *length = ir_shape(cx, array.expr, 0);
    c->function->effects |= EFFECT_ARRAYS;
    ir_fail(cx, &ir_if(cx, c->out, span, ir_binary(cx, OP_NE, length, ir_i64(cx, count)))->body, span,
            arena_format(c->arena, "ValueError: cannot unpack %%lld values into %d targets", count), EXPRS(cx, length));
    Operands items = {0};
    for (int i = 0; i < count; i++) {
        Operand item = subscript_array(c, span, array, constant_operand(value_int(i), span));
        item.expr->checks = 0;
        PUSH(c->arena, items, item);
    }
    return items;
}
