// Builds the pieces of an operation on whole arrays: its shape, the tests of that, a new array, and a nest of loops.
//
//     a + b    has the test    if clash(len(a), len(b)): fail("ValueError: operands could not be broadcast ...")
//              the length      broadcast(len(a), len(b))
//              and the reads   a[stretch(i, len(a))] and b[stretch(i, len(b))]
#include "check/arrays.h"

Operands copy_operands(Checker *c, Operands operands) {
    Operands copy = {0};
    EACH(operand, operands) PUSH(c->arena, copy, operand);
    return copy;
}

bool has_array(Operands operands) {
    EACH(operand, operands)
        if (is_array(operand)) return true;
    return false;
}

Operand hold(Checker *c, Operand operand) {
    if (operand.kind == OPERAND_EXPR) return operand.expr->kind == EXPR_VAR ? pin(c, operand) : snapshot(c, operand);
    if (is_constant(operand)) return operand;
    operand.items = copy_operands(c, operand.items);
    EACH(item, operand.items) operand.items.items[item_index] = hold(c, item);
    return operand;
}

Exprs shape_of(Checker *c, Operand held) {
    Exprs shape = {0};
    for (int axis = 0; is_array(held) && axis < held.expr->type->length; axis++)
        PUSH(c->arena, shape, ir_shape(c->cx, held.expr, axis));
    return shape;
}

Operand tuple_operand(Checker *c, Span span, Exprs items) {
    Operands operands = {0};
    EACH(item, items) PUSH(c->arena, operands, expr_operand(item, span));
    return group_operand(c, OPERAND_TUPLE, operands, span);
}

Exprs integers_of(Checker *c, Operand tuple, const char *what) {
    Operands items;
    Exprs integers = {0};
    if (!operand_items(c, tuple, &items)) items = OPERANDS(c, tuple);
    EACH(item, items) PUSH(c->arena, integers, convert_index(c, item, what));
    return integers;
}

void require_rank(Checker *c, Span span, int rank) {
    if (!rank || rank > HIGHEST_RANK)
        fail_with_help(c->cx, span, rank ? NULL : "use a number", "an array in a kernel has from 1 to %d axes, not %d",
                       HIGHEST_RANK, rank);
}

Expr *allocate_array(Checker *c, Span span, const Type *element, Exprs shape) {
    require_rank(c, span, shape.count);
    Expr *made = ir_apply(c->cx, MEANS_ALLOCATE, type_array(c->cx, element, shape.count),
                          ir_exprs(c->cx, shape.count, shape.items));
    made->span = span;
    c->function->effects |= EFFECT_ARRAYS;
    Expr *array = ir_let(c->cx, c->out, span, "array", made);
    array->var->is_nameless = true;
    return array;
}

ArrayNest open_nest(Checker *c, Span span, Exprs shape, bool is_parallel) {
    static const char *const names[HIGHEST_RANK] = {"i", "j", "k", "l", "m", "n"};
    Context *cx = c->cx;
    ArrayNest nest = {c->out};
    c->function->effects |= EFFECT_ARRAYS;
    EACH(length, shape) {
        Var *counter = ir_new_var(cx, names[length_index % HIGHEST_RANK], T_I64);
        Stmt *loop = ir_for(cx, c->out, span, counter, ir_i64(cx, 0), length, ir_i64(cx, 1));
        loop->loop.parallel = loop->loop.is_independent = is_parallel;
        loop->loop.is_array_op = true;
        if (!nest.first) nest.first = loop;
        PUSH(c->arena, nest.at, ir_var(cx, counter));
        c->out = &loop->body;
    }
    return nest;
}

void close_nest(Checker *c, ArrayNest nest) {
    c->out = nest.outer;
}

Expr *element_at(Checker *c, Expr *array, Exprs at) {
    Exprs args = EXPRS(c->cx, array);
    EACH(index, at) PUSH(c->arena, args, index);
    Expr *element = ir_expr(c->cx, EXPR_ELEMENT, array->type->element, args);
    element->in_range = (uint8_t)((1U << at.count) - 1);
    return element;
}

// Adds the conversions that print a shape to `message`, and their values to `values`.
static void add_shape(Checker *c, Text *message, Exprs *values, Exprs shape, bool is_packed) {
    Context *cx = c->cx;
    if (!is_packed) {
        EACH(length, shape) {
            text_add(message, length_index ? ",%lld" : "(%lld");
            PUSH(c->arena, *values, length);
        }
        text_add(message, !shape.count ? "()" : shape.count == 1 ? ",)" : ")");
        return;
    }
    text_add(message, "%S");
    for (int word = 0; word < 2; word++) {
        Exprs args = EXPRS(cx, ir_i64(cx, word));
        for (int axis = 0; axis < HIGHEST_RANK; axis++)
            PUSH(c->arena, args, axis < shape.count ? shape.items[axis] : ir_i64(cx, -1));
        PUSH(c->arena, *values, ir_intrinsic(cx, intrinsic_find("pack_shape"), T_I64, args));
    }
}

void fail_on_shapes(Checker *c, Span span, Expr *test, const char *text, Exprs first, Exprs second) {
    if (ir_is_int(test, 0)) return;
    bool is_packed = first.count + second.count > MOST_FAULT_VALUES;
    Text message = {c->arena};
    Exprs values = {0};
    for (int shown = 0; *text; text++) {
        if (*text == '{')
            add_shape(c, &message, &values, shown++ ? second : first, is_packed);
        else if (*text != '}')
            text_add_char(&message, *text);
    }
    ir_fail(c->cx, &ir_if(c->cx, c->out, span, test)->body, span, message.data, values)->site->is_rich = is_packed;
}

Exprs broadcast_pair(Checker *c, Span span, Exprs first, Exprs second) {
    Context *cx = c->cx;
    Exprs longer = first.count < second.count ? second : first, shorter = first.count < second.count ? first : second;
    Exprs shape = ir_exprs(cx, longer.count, longer.items);
    Expr *clash = ir_int(cx, T_BOOL, false);
    EACH(length, shorter) {
        Expr **other = &shape.items[longer.count - shorter.count + length_index];
        clash = ir_binary(cx, OP_OR, clash, ir_apply(cx, MEANS_CLASH, T_BOOL, EXPRS(cx, *other, length)));
        *other = ir_apply(cx, MEANS_BROADCAST, T_I64, EXPRS(cx, *other, length));
    }
    fail_on_shapes(c, span, clash, "ValueError: operands could not be broadcast together with shapes {} {}", first,
                   second);
    return shape;
}

Exprs stretched_index(Checker *c, Exprs shape, Exprs at) {
    Exprs indices = {0};
    EACH(length, shape) {
        int axis = at.count - shape.count + length_index;
        PUSH(c->arena, indices,
             axis < 0 ? ir_i64(c->cx, 0) : ir_apply(c->cx, MEANS_STRETCH, T_I64, EXPRS(c->cx, at.items[axis], length)));
    }
    return indices;
}

Operand read_broadcast(Checker *c, Span span, Operand held, Exprs at) {
    if (!is_array(held)) return held;
    Operand element = expr_operand(element_at(c, held.expr, stretched_index(c, shape_of(c, held), at)), span);
    element.is_numpy_number = true;
    return element;
}
