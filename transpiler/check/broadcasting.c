// Applies operators and @elementwise functions to whole arrays, and makes arrays of tuples and lists.
//
//     np.maximum(x, 0)    to    array = allocate(len(x))
//                               for i in prange(len(x)): array[i] = maximum(0.0, x[i])
//
// An op whose body is one expression is written out, so that a fused loop reads as the user's formula.
#include "check/arrays.h"

// Lists the numbers of nested tuples and lists, and their shape. Returns false if it meets an array.
static bool flatten(Checker *c, Operand nested, int depth, Exprs *shape, Operands *leaves) {
    Operands items;
    if (is_array(nested)) return false;
    bool is_row = !is_complex_operand(nested) && operand_items(c, nested, &items);
    if (is_row && depth == shape->count && !leaves->count) PUSH(c->arena, *shape, ir_i64(c->cx, items.count));
    if (is_row ? depth >= shape->count || !ir_is_int(shape->items[depth], items.count) : depth != shape->count)
        fail_at(c->cx, nested.span, "the rows of an array must all have one length");
    if (!is_row) PUSH(c->arena, *leaves, nested);
    EACH(item, is_row ? items : (Operands){0})
        if (!flatten(c, item, depth + 1, shape, leaves)) return false;
    return true;
}

Operand array_from(Checker *c, Operand operand, const Type *type) {
    Context *cx = c->cx;
    Span span = operand.span;
    Operands items, leaves = {0};
    Exprs shape = {0};
    if (is_local_array(operand)) return call_array_function(c, span, "from_list", OPERANDS(c, operand));
    if (is_complex_operand(operand) || !operand_items(c, operand, &items)) return operand;
    if (!flatten(c, operand, 0, &shape, &leaves))
        return call_array_function(c, span, "from_rows", OPERANDS(c, operand));

    // Each number counts with its own type here, so a Python float beside an f32 makes an f64 array.
    Operands typed = copy_operands(c, leaves);
    for (int i = 0; i < typed.count; i++) typed.items[i].is_numpy_number = true;
    if (!type) type = leaves.count ? result_type(c, typed) : T_F64;
    EACH(leaf, leaves) leaves.items[leaf_index] = hold(c, fit_number(c, hold(c, leaf), type));

    Expr *array = allocate_array(c, span, type, shape), *position = ir_i64(cx, 0);
    ArrayNest nest = open_nest(c, span, shape, true);
    EACH(index, nest.at)
        position = ir_binary(cx, OP_ADD, ir_binary(cx, OP_MUL, position, shape.items[index_index]), index);
    Expr *value = leaves.count ? convert_element(c, pick_item(c, span, leaves, position), type) : ir_zero(cx, type);
    ir_assign(cx, c->out, span, element_at(c, array, nest.at), value);
    close_nest(c, nest);
    return expr_operand(array, span);
}

// Returns the position of the type parameter that the parameter is annotated with, or -1.
static int group_of(const Def *op, AstParam param) {
    EACH(generic, op->ast->type_params)
        if (param.annotation && param.annotation->kind == AST_NAME && same_text(generic.name, param.annotation->text))
            return generic_index;
    return -1;
}

// Chooses the op's instance as NumPy chooses a ufunc's loop.
static Values choose_types(Checker *c, Span span, const Def *op, Operands args) {
    Values types = {0};
    EACH(generic, op->ast->type_params) {
        Operands group = {0};
        EACH(param, op->ast->params)
            if (group_of(op, param) == generic_index) PUSH(c->arena, group, args.items[param_index]);
        const Type *mixed = group.count ? result_type(c, group) : T_F64;
        // A quotient of integers is a float, so a Python integer need not fit the other's type.
        if (op->is_ufunc && same_text(op->ast->name, "divide") && is_integer(mixed)) mixed = T_F64;
        const Type *type = smallest_holder(c, mixed, bound_types(c->ev, op, generic));
        if (!type) fail_at(c->cx, span, "'%s' does not apply to %s", op->ast->name, mixed->name);
        PUSH(c->arena, types, value_type(type));
    }
    return types;
}

static bool check_exponent(Expr *expr, void *data) {
    bool may_be_negative = expr->kind == EXPR_BINARY && expr->op == OP_POW && is_integer(expr->type) &&
                           is_signed(ARG(expr, 1)->type) &&
                           (ARG(expr, 1)->kind != EXPR_CONST || ARG(expr, 1)->integer < 0);
    if (may_be_negative) with_checks(data, expr, CHECK_OPERAND);
    return true;
}

static Operand call_instance(Checker *c, Span span, Function *function, Operands args) {
    Context *cx = c->cx;
    Exprs passed = {0};
    EACH(param, function->params)
        PUSH(c->arena, passed, convert(c, fit_number(c, args.items[param_index], param->type), param->type));
    bool is_expression = function->body.count == 1 && function->body.items[0]->kind == STMT_RETURN &&
                         ir_is_library(function) && !(function->effects & EFFECTS_ORDERED);
    if (!is_expression) return sequence_call(c, ir_call(cx, function, passed), span);

    // An operand of a choice is read first, so that the loop needs no branch.
    bool chooses = function->body.items[0]->exprs.items[0]->kind == EXPR_SELECT;
    Map mentions = count_mentions(cx, function->body), values = {0};
    EACH(param, function->params) {
        Expr *value = passed.items[param_index];
        if (count_of(&mentions, param) > 1 || ir_has_check(value) || chooses)
            value = convert(c, share(c, expr_operand(value, span)), param->type);
        map_set_at(c->arena, &values, param, value);
    }
    Expr *value = ir_copy_expr(cx, function->body.items[0]->exprs.items[0], &values);
    move_expr_to_caller(value, span);
    ir_visit_expr(value, check_exponent, c);
    return expr_operand(value, span);
}

// Returns the operator of a comparison whose operands are all integers, or OP_ADD. Those are exact whatever their
// types.
static Operator exact_comparison(Checker *c, const Def *op, Operands args) {
    static const char *const names[] = {"equal", "not_equal", "less", "less_equal", "greater", "greater_equal"};
    EACH(arg, args)
        if (!op->is_ufunc || !is_integer(result_type(c, OPERANDS(c, arg)))) return OP_ADD;
    for (int i = 0; i < COUNT_OF(names); i++)
        if (same_text(op->ast->name, names[i])) return OP_EQ + i;
    return OP_ADD;
}

Operand apply_op(Checker *c, Span span, const Def *op, Operands args) {
    args = copy_operands(c, args);
    EACH(arg, args) args.items[arg_index] = array_from(c, arg, NULL);
    bool is_whole = has_array(args);
    EACH(arg, is_whole ? args : (Operands){0}) args.items[arg_index] = hold(c, arg);
    Operator comparison = exact_comparison(c, op, args);
    Function *function =
        instantiate(c->unit, resolve_signature(c->unit, NULL, op, choose_types(c, span, op, args), NULL), span);
    EACH(arg, comparison == OP_ADD ? args : (Operands){0})
        if (!is_array(arg))
            args.items[arg_index] = fit_number(c, share(c, arg), function->params.items[arg_index]->type);

    Exprs shape = {0}, outputs = {0};
    EACH(arg, args) shape = broadcast_pair(c, span, shape, shape_of(c, arg));
    bool gives_tuple = function->result->kind == TYPE_TUPLE && !function->result->record;
    Fields results = gives_tuple ? function->result->fields : (Fields){&(Field){.type = function->result}, 1, 1};
    EACH(result, is_whole ? results : (Fields){0}) PUSH(c->arena, outputs, allocate_array(c, span, result.type, shape));

    ArrayNest nest = is_whole ? open_nest(c, span, shape, true) : (ArrayNest){c->out};
    EACH(arg, args) args.items[arg_index] = read_broadcast(c, span, arg, nest.at);
    Operand value = comparison == OP_ADD ? call_instance(c, span, function, args)
                                         : apply_comparison(c, span, comparison, args.items[0], args.items[1]);
    value.is_numpy_number = true;
    value.is_from_numpy = op->is_ufunc;
    if (!is_whole) return value;

    Operands values = OPERANDS(c, value);
    if (gives_tuple) operand_items(c, value, &values);
    EACH(output, outputs) store_to(c, span, element_at(c, output, nest.at), values.items[output_index]);
    close_nest(c, nest);
    return gives_tuple ? tuple_operand(c, span, outputs) : expr_operand(outputs.items[0], span);
}

Operand call_elementwise(Checker *c, Span span, const Def *op, Operands args, Strings keywords) {
    bool has_out =
        args.count && (LAST(keywords) ? same_text(LAST(keywords), "out") : args.count == op->ast->params.count + 1);
    Operand out = has_out ? args.items[--args.count] : constant_operand(value_none(), span);
    keywords.count = args.count;
    EACH(keyword, op->is_ufunc ? keywords : (Strings){0})
        if (keyword)
            fail_with_help(c->cx, args.items[keyword_index].span, NUMPY_HELP,
                           "NumPy's keyword '%s' of a ufunc is not supported in a kernel", keyword);
    Operands arranged = {arrange_arguments(c, span, op, args, keywords), op->ast->params.count, 0};
    Operand result = apply_op(c, span, op, arranged);
    return is_value(out, VALUE_NONE) ? result : call_array_function(c, span, "give_to", OPERANDS(c, out, result));
}

Operand apply_to_arrays(Checker *c, Span span, Operator op, Operands operands) {
    const char *symbol = operator_info(op)->python;
    Value table = array_syntax(c->ev, span, operands.count == 1 ? "UNARY" : "BINARY");
    const Value *function = table_find(c->ev, span, table, value_string(symbol));
    if (!function) fail_at(c->cx, span, "'%s' does not apply to an array", symbol);
    if (function->def->is_ufunc) return apply_op(c, span, function->def, operands);
    return expand_call(c, span, function->def, (Values){0}, operands, (Strings){0});
}
