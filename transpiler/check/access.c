// Checks attributes and subscripts. Pointers, structs and tuples are handled here, arrays in views.c and vectors in
// vectors.c. A tuple has no address, so a run-time index into one becomes a choice among its items:
//
//     (a, b, c)[i]    to    a if i == 0 else b if i == 1 else c
#include "check/arrays.h"

// threadIdx and its like are builtins until an attribute is taken of one.
static Operand as_launch_value(Checker *c, Operand object) {
    if (!is_constant(object)) return object;
    for (LaunchValue which = 0; which < LAUNCH_VALUE_COUNT; which++)
        if (value_is_builtin(object.value, LAUNCH_VALUE_NAMES[which]))
            return expr_operand(ir_launch_value(c->cx, which), object.span);
    return object;
}

Operand check_attribute(Checker *c, const AstExpr *expr) {
    return attribute_of(c, expr->span, check_expr(c, expr->args.items[0], NULL), expr->text);
}

static Operand member_of(Checker *c, Span span, Operand object, const char *name) {
    if (is_real_or_complex(object) && is_one_of(name, "real imag")) return number_part(c, span, object, *name == 'i');
    if (is_real_or_complex(object) && is_one_of(name, "dtype shape ndim size"))
        return call_array_function(c, span, "number_attribute",
                                   OPERANDS(c, object, constant_operand(value_string(name), span)));
    Operand member;
    if (member_of_class(c, span, object, name, &member)) return member;
    if (is_constant(object)) return constant_operand(value_attribute(c->ev, span, object.value, name), span);
    const Type *type = object.kind == OPERAND_EXPR ? object.expr->type : T_VOID;
    if (type->kind == TYPE_ARRAY) return array_attribute(c, span, object, name);
    if (is_vector(type) && same_text(name, "dtype")) return constant_operand(value_type(type->element), span);
    if (type == T_DIM3 && is_one_of(name, "x y z"))
        return expr_operand(ir_extent(c->cx, object.expr, *name - 'x'), span);
    if (!record_type(object)) fail_at(c->cx, span, "%s has no attribute '%s'", operand_description(object), name);
    return expr_operand(ir_member(c->cx, object.expr, field_position(c->cx, span, type, name)), span);
}

Operand attribute_of(Checker *c, Span span, Operand object, const char *name) {
    Operand member = member_of(c, span, as_launch_value(c, object), name);
    if (is_value(member, VALUE_DEFERRED)) return check_deferred(c, span, member.value.deferred);
    member.is_numpy_number = object.is_numpy_number && !is_array(object);
    return member;
}

static Expr *index_pointer(Checker *c, Span span, Operand pointer, Operand index) {
    const Type *type = pointer.expr->type;
    if (type->element == T_VOID) fail_at(c->cx, span, "a void pointer cannot be indexed; assign it to a list[T] first");
    if (index.kind == OPERAND_SLICE || (is_constant(index) && index.value.kind == VALUE_SLICE))
        fail_with_help(c->cx, span, "ref(p[i]) points to an element and those after it",
                       "only an Array can be sliced, not %s", type->name);

    Expr *offset = convert_index(c, index, "a pointer's index");
    if (type->length && offset->kind == EXPR_CONST) {
        bool fits = offset->integer >= -type->length && offset->integer < type->length;
        if (!fits && type->kind == TYPE_BUFFER)
            fail_at(c->cx, span, "index %lld is out of bounds for an array of %lld", (long long)offset->integer,
                    (long long)type->length);
        if (fits) return ir_at(c->cx, pointer.expr, ir_i64(c->cx, (offset->integer + type->length) % type->length));
    }

    if (type->length && !c->is_library) offset = find_position(c, span, index, ir_i64(c->cx, type->length));
    return ir_at(c->cx, pointer.expr, offset);
}

// Returns a function that reads one item of a constant table, so that host and device code share one definition.
static Function *table_reader(Checker *c, Span span, Operand table, const Type *type) {
    const char *key = arena_format(c->arena, "%s %s", type->name, value_key(c->ev, span, table.value, true));
    Function *reader = map_get(&c->unit->instances, key);
    if (reader) return reader;

    reader = NEW(c->arena, Function);
    *reader = (Function){.name = "table", .span = span, .result = type, .is_table = true};
    PUSH(c->arena, reader->params, ir_new_var(c->cx, "index", T_I64));
    Var *values = ir_new_var(c->cx, "values", type_buffer(c->cx, type, table.value.items->count));
    values->storage.qualifiers = QUALIFIER_STATIC | QUALIFIER_CONST;
    ir_assign(c->cx, &reader->body, span, ir_var(c->cx, values), convert(c, table, values->type))->assign.declares =
        true;
    ir_add(c->cx, &reader->body, STMT_RETURN, span,
           EXPRS(c->cx, ir_at(c->cx, ir_var(c->cx, values), ir_var(c->cx, reader->params.items[0]))));

    map_set(c->arena, &c->unit->instances, key, reader);
    return reader;
}

// Items that are tuples themselves are selected one column at a time.
Operand pick_item(Checker *c, Span span, Operands items, Expr *position) {
    Context *cx = c->cx;
    Operands first, row, picked = {0};
    const Type *record = record_type(items.items[0]), *vector = vector_among(items);
    bool is_object = record && has_trait(record, TRAIT_MUTABLE);
    if ((!is_object || all_constant(items)) && !complex_among(items) && operand_members(c, items.items[0], &first)) {
        for (int i = 0; i < first.count; i++) {
            Operands column = {0};
            EACH(item, items) {
                if (record_type(item) != record) record = NULL;
                if (!operand_members(c, item, &row) || row.count != first.count)
                    fail_at(cx, span, "to be indexed at run time, the rows must have one length");
                PUSH(c->arena, column, row.items[i]);
            }
            PUSH(c->arena, picked, pick_item(c, span, column, position));
        }
        Operand tuple = group_operand(c, OPERAND_TUPLE, picked, span);
        if (!record && !vector) return tuple;
        Expr *made = convert(c, tuple, record ? record : vector);
        if (is_object) made->is_global = true;
        return expr_operand(made, span);
    }

    const Type *type = operand_type(c, items.items[0]);
    type = type && is_real_or_complex_type(type) ? narrowest_type(c, items)
                                                 : choice_type(c, span, items.items[0], LAST(items));
    Expr *(*take)(Checker *, Operand, const Type *) = is_number(type) ? as_number : convert;
    bool is_table = all_constant(items) && is_real_or_complex_type(type), all_literals = is_float(part_type(type));
    EACH(item, items) all_literals &= item.is_literal || (is_constant(item) && (!item.value.type || is_literal(item)));

    Expr *value = is_table ? ir_call(cx, table_reader(c, span, group_operand(c, OPERAND_TUPLE, items, span), type),
                                     EXPRS(cx, position))
                           : take(c, LAST(items), type);
    for (int i = items.count - 2; i >= 0 && !is_table; i--)
        value = ir_select(cx, ir_binary(cx, OP_EQ, position, ir_i64(cx, i)), take(c, items.items[i], type), value);

    Operand operand = expr_operand(value, span);
    operand.is_literal = all_literals;
    return derived_from(operand, items);
}

static Operand index_by_variable(Checker *c, Span span, Operands items, Operand index) {
    if (!items.count) fail_at(c->cx, span, "an empty tuple cannot be indexed");
    Expr *position = find_position(c, span, index, ir_i64(c->cx, items.count));
    return pick_item(c, span, items, as_number(c, share(c, expr_operand(position, span)), T_I64));
}

// The evaluator picks the positions, so negative indices and slices mean what they do in Python.
static Operand index_by_constant(Checker *c, Span span, Operands items, Value index) {
    Values positions = {0};
    for (int i = 0; i < items.count; i++) PUSH(c->arena, positions, value_int(i));
    Value picked = value_subscript(c->ev, span, value_items(c->ev, VALUE_TUPLE, positions), index);
    if (picked.kind == VALUE_INT) return items.items[(int)picked.integer];
    Operands sliced = {0};
    EACH(position, *picked.items) PUSH(c->arena, sliced, items.items[(int)position.integer]);
    return group_operand(c, OPERAND_TUPLE, sliced, span);
}

Operand apply_subscript(Checker *c, Span span, Operand object, Operand index) {
    if (record_type(object) && call_special(c, span, "getitem", OPERANDS(c, object, index), &object)) return object;
    if (is_constant(object) && is_constant(index))
        return constant_operand(value_subscript(c->ev, span, object.value, index.value), span);

    TypeKind kind = object.kind == OPERAND_EXPR ? object.expr->type->kind : TYPE_VOID;
    Operands items;
    if (vector_among((Operands){&index, 1, 1}))
        fail_with_help(c->cx, index.span, "gather its lanes one by one, as in V(a[i] for i in v)",
                       "a vector cannot be an index");

    if (kind == TYPE_ARRAY) return subscript_array(c, span, object, index);
    if (kind == TYPE_VECTOR && is_constant(index) && index.value.kind == VALUE_SLICE)
        return slice_vector(c, span, object, index.value);
    if (kind == TYPE_VECTOR) return index_vector(c, span, object, index);
    if (kind == TYPE_POINTER || kind == TYPE_BUFFER) return expr_operand(index_pointer(c, span, object, index), span);

    if (!operand_items(c, object, &items))
        fail_with_help(c->cx, span,
                       is_constant(object) && object.value.kind == VALUE_FUNCTION
                           ? "a launch is written K[[[grid, block]]](...)"
                           : NULL,
                       "%s cannot be indexed at run time", operand_description(object));
    if (index.kind == OPERAND_SLICE)
        fail_with_help(c->cx, index.span, "index its items one at a time",
                       "a tuple's length is fixed, so its slices need constant bounds");
    if (is_constant(index)) return index_by_constant(c, span, items, index.value);
    return index_by_variable(c, span, items, index);
}

Operand check_subscript(Checker *c, const AstExpr *expr) {
    Operands operands = check_exprs(c, expr->args, NULL);
    // A type's arguments are constants, and the evaluator says which is not.
    if (is_constant(operands.items[0]) && operands.items[0].value.kind == VALUE_BUILTIN && !is_constant(LAST(operands)))
        return constant_operand(eval_expr(c->ev, c->scope, expr), expr->span);
    if (is_constant(operands.items[0]) && is_constant(LAST(operands)))
        LAST(operands).value = subscript_of(c->ev, operands.items[0].value, LAST(expr->args), LAST(operands).value);
    Operand item = apply_subscript(c, expr->span, operands.items[0], LAST(operands));
    item.is_numpy_number |= operands.items[0].is_numpy_number;
    return is_value(item, VALUE_DEFERRED) ? check_deferred(c, expr->span, item.value.deferred) : item;
}
