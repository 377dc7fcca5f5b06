// Attributes, subscripts and the places that can be stored to.
#include "check/checker.h"

static Operand array_attribute(Checker *c, Span span, Operand array, const char *name) {
    const Type *type = array.expr->type;
    if (same_text(name, "ndim")) return constant_operand(value_int(type->length), span);
    if (same_text(name, "dtype")) return constant_operand(value_type(type->element), span);
    if (!is_one_of(name, "shape size"))
        fail_with_help(c->cx, span, "an array has shape, size, ndim and dtype", "%s has no attribute '%s'", type->name,
                       name);
    Operands shape = {0};
    Expr *size = ir_i64(c->cx, 1);
    array = share(c, array);
    for (int axis = 0; axis < type->length; axis++) {
        PUSH(c->arena, shape, expr_operand(ir_shape(c->cx, array.expr, axis), span));
        size = ir_binary(c->cx, OP_MUL, size, LAST(shape).expr);
    }
    return same_text(name, "size") ? expr_operand(size, span) : group_operand(c, OPERAND_TUPLE, shape, span);
}

Operand check_attribute(Checker *c, const AstExpr *expr) {
    Operand object = check_expr(c, expr->args.items[0], NULL);
    Span span = expr->span;
    if (is_constant(object) && object.value.kind == VALUE_BUILTIN &&
        is_one_of(object.value.builtin->name, "threadIdx blockIdx blockDim gridDim"))
        object = expr_operand(ir_c_name(c->cx, object.value.builtin->name, T_DIM3, EFFECT_DEVICE), object.span);
    if (is_constant(object)) return constant_operand(value_attribute(c->ev, span, object.value, expr->text), span);
    const Type *type = object.kind == OPERAND_EXPR ? object.expr->type : T_VOID;
    if (type->kind == TYPE_ARRAY) return array_attribute(c, span, object, expr->text);
    if (type == T_DIM3 && is_one_of(expr->text, "x y z"))
        return expr_operand(ir_cast(c->cx, T_I64, ir_field(c->cx, T_U32, object.expr, expr->text, -1)), span);
    Suggestion suggestion = {expr->text};
    EACH(field, type->kind == TYPE_TUPLE && type->record ? type->fields : (Fields){0}) {
        if (same_text(field.name, expr->text)) return expr_operand(ir_member(c->cx, object.expr, field_index), span);
        suggestion_offer(&suggestion, field.name);
    }
    fail_with_help(c->cx, span, suggestion_help(c->cx, &suggestion), "%s has no attribute '%s'",
                   operand_description(object), expr->text);
}

static Expr *index_array(Checker *c, Span span, Operand array, Operand index) {
    const Type *type = array.expr->type;
    Operands indices;
    if (!operand_items(c, index, &indices)) indices = (Operands){&index, 1, 1};
    if (indices.count > type->length || !indices.count)
        fail_at(c->cx, span, "%s indices: %s takes %d, not %d", indices.count ? "too many" : "no", type->name,
                (int)type->length, indices.count);
    bool is_row = array.expr->kind == EXPR_ELEMENT; // a[i][j] is a[i, j]
    Exprs args = is_row ? ir_exprs(c->cx, array.expr->args.count, array.expr->args.items) : EXPRS(c->cx, array.expr);
    EACH(item, indices) {
        if (is_constant(item) && item.value.kind == VALUE_SLICE)
            fail_with_help(c->cx, span, "loop over the range of indices", "slicing an array is not supported");
        PUSH(c->arena, args, convert_index(c, item, "an index"));
    }
    int rest = (int)type->length - indices.count;
    return ir_expr(c->cx, EXPR_ELEMENT, rest ? type_array(c->cx, type->element, rest) : type->element, args);
}

static Expr *index_pointer(Checker *c, Span span, Operand pointer, Operand index) {
    const Type *type = pointer.expr->type;
    if (type->element == T_VOID) fail_at(c->cx, span, "a void pointer cannot be indexed; assign it to a list[T] first");
    Expr *offset = convert_index(c, index, "a pointer's index");
    if (type->kind == TYPE_BUFFER && type->length && offset->kind == EXPR_CONST &&
        (offset->integer < 0 || offset->integer >= type->length))
        fail_with_help(c->cx, span, offset->integer < 0 ? "a C array's indices do not count from the end" : NULL,
                       "index %lld is out of bounds for an array of %lld", (long long)offset->integer,
                       (long long)type->length);
    return ir_at(c->cx, pointer.expr, offset);
}

// A function that reads a constant table, which is one definition that host and device can both use.
static Function *table_reader(Checker *c, Span span, Operand table, const Type *type) {
    const char *key = arena_format(c->arena, "%s %s", type->name, value_key(c->ev, span, table.value, true));
    Function *reader = map_get(&c->unit->instances, key);
    if (reader) return reader;
    reader = NEW(c->arena, Function);
    *reader = (Function){"table", span, .result = type};
    PUSH(c->arena, reader->params, ir_new_var(c->cx, "index", T_I64));
    Var *values = ir_new_var(c->cx, "values", type_buffer(c->cx, type, table.value.items->count));
    PUSH(c->arena, values->attributes, "static const");
    ir_assign(c->cx, &reader->body, span, ir_var(c->cx, values), convert(c, table, values->type))->assign.declares =
        true;
    ir_add(c->cx, &reader->body, STMT_RETURN, span,
           EXPRS(c->cx, ir_at(c->cx, ir_var(c->cx, values), ir_var(c->cx, reader->params.items[0]))));
    map_set(c->arena, &c->unit->instances, key, reader);
    return reader;
}

// Rows that are tuples are picked a column at a time.
static Operand pick_item(Checker *c, Span span, Operands items, Expr *position) {
    Context *cx = c->cx;
    Operands first, row, picked = {0};
    if (operand_items(c, items.items[0], &first)) {
        for (int i = 0; i < first.count; i++) {
            Operands column = {0};
            EACH(item, items) {
                if (!operand_items(c, item, &row) || row.count != first.count)
                    fail_at(cx, span, "to be indexed at run time, the rows must have one length");
                PUSH(c->arena, column, row.items[i]);
            }
            PUSH(c->arena, picked, pick_item(c, span, column, position));
        }
        return group_operand(c, OPERAND_TUPLE, picked, span);
    }
    const Type *type = common_type(c, items);
    bool is_table = all_constant(items), is_literal = is_float(type);
    EACH(item, items) is_literal &= item.is_literal || (is_constant(item) && !item.value.type);
    Expr *value = is_table ? ir_call(cx, table_reader(c, span, group_operand(c, OPERAND_TUPLE, items, span), type),
                                     EXPRS(cx, position))
                           : as_number(c, LAST(items), type);
    for (int i = items.count - 2; i >= 0 && !is_table; i--)
        value = ir_select(cx, ir_binary(cx, OP_EQ, position, ir_i64(cx, i)), as_number(c, items.items[i], type), value);
    Operand operand = expr_operand(value, span);
    operand.is_literal = is_literal;
    return operand;
}

static Operand index_by_variable(Checker *c, Span span, Operands items, Operand index) {
    if (!items.count) fail_at(c->cx, span, "an empty tuple cannot be indexed");
    Context *cx = c->cx;
    Expr *given = share(c, expr_operand(convert_index(c, index, "an index"), span)).expr,
         *length = ir_i64(cx, items.count);
    Expr *position =
        ir_select(cx, ir_binary(cx, OP_LT, given, ir_i64(cx, 0)), ir_binary(cx, OP_ADD, given, length), given);
    position = ir_let(cx, c->out, span, "index", position);
    if (c->unit->program->options.check) {
        Stmt *check =
            ir_if(cx, c->out, span, ir_binary(cx, OP_GE, ir_cast(cx, T_U64, position), ir_cast(cx, T_U64, length)));
        ir_fail(cx, &check->body, span, "IndexError: index %lld is out of bounds for a length of %lld",
                EXPRS(cx, given, length));
    }
    return pick_item(c, span, items, position);
}

// The evaluator picks the positions, so negative indices and slices mean what they do in Python.
static Operand index_by_constant(Checker *c, Span span, Operands items, Value index) {
    Values positions = {0};
    for (int i = 0; i < items.count; i++) PUSH(c->arena, positions, value_int(i));
    Value picked = value_subscript(c->ev, span, value_items(c->ev, VALUE_TUPLE, positions), index);
    if (picked.kind == VALUE_INT) return items.items[(int)picked.integer];
    Operands part = {0};
    EACH(position, *picked.items) PUSH(c->arena, part, items.items[(int)position.integer]);
    return group_operand(c, OPERAND_TUPLE, part, span);
}

Operand apply_subscript(Checker *c, Span span, Operand object, Operand index) {
    if (is_constant(object) && is_constant(index))
        return constant_operand(value_subscript(c->ev, span, object.value, index.value), span);
    TypeKind kind = object.kind == OPERAND_EXPR ? object.expr->type->kind : TYPE_VOID;
    if (kind == TYPE_ARRAY) return expr_operand(index_array(c, span, object, index), span);
    if (kind == TYPE_POINTER || kind == TYPE_BUFFER) return expr_operand(index_pointer(c, span, object, index), span);
    Operands items;
    if (!operand_items(c, object, &items))
        fail_with_help(c->cx, span,
                       is_constant(object) && object.value.kind == VALUE_FUNCTION
                           ? "a launch is written K[[[grid, block]]](...)"
                           : NULL,
                       "%s cannot be indexed at run time", operand_description(object));
    if (is_constant(index)) return index_by_constant(c, span, items, index.value);
    return index_by_variable(c, span, items, index);
}

Operand check_subscript(Checker *c, const AstExpr *expr) {
    Operands parts = check_exprs(c, expr->args, NULL);
    return apply_subscript(c, expr->span, parts.items[0], LAST(parts));
}

Expr *check_place(Checker *c, const AstExpr *expr) {
    Operand place = check_expr(c, expr, NULL);
    const AstExpr *base = expr->args.items[0];
    Local *local = base->kind == AST_NAME ? find_local(c, base->text) : NULL;
    if (local && local->is_const && local->type && local->type->kind != TYPE_ARRAY)
        fail_at(c->cx, expr->span, "'%s' is const, so it cannot be written to", local->name);
    if (place.kind == OPERAND_EXPR && local && local->type == T_DIM3 && !nearest_prange(c->loop))
        return ARG(place.expr, 0);
    if (place.kind != OPERAND_EXPR || (place.expr->kind != EXPR_ELEMENT && place.expr->kind != EXPR_AT))
        fail_at(c->cx, expr->span, "this cannot be assigned to: tuples and compile-time values do not change");
    if (place.expr->type->kind == TYPE_ARRAY)
        fail_with_help(c->cx, expr->span, "loop over its elements",
                       "too few indices: a whole row cannot be assigned to");
    return place.expr;
}
