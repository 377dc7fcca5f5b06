// The primitives of ndt._arrays, on which stdlib/numpy/ is written. eval/arrays.c lists them with their meanings.
//
//     out = allocate(a.shape, a.dtype)             array = allocate(a.shape[0], a.shape[1])
//     for at in indices(a.shape):          to      for i in prange(a.shape[0]):
//         out[at] = a[at]                              for j in prange(a.shape[1]): array[i, j] = a[i, j]
#include "check/arrays.h"

bool is_primitive(Value callee) {
    return callee.kind == VALUE_BUILTIN && builtin_find(ARRAY_PRIMITIVES, callee.builtin->name) == callee.builtin;
}

static Operand allocate(Checker *c, Span span, Operand lengths, Operand dtype) {
    Context *cx = c->cx;
    Exprs shape = integers_of(c, hold(c, lengths), "an array's length");
    Expr *is_negative = ir_int(cx, T_BOOL, false);
    EACH(length, shape) is_negative = ir_binary(cx, OP_OR, is_negative, ir_binary(cx, OP_LT, length, ir_i64(cx, 0)));
    fail_on_shapes(c, span, is_negative, "ValueError: negative dimensions are not allowed", NO_EXPRS, NO_EXPRS);
    const Type *record = is_value(dtype, VALUE_TYPE) && type_is_plain(dtype.value.type) ? dtype.value.type : NULL;
    if (is_value(dtype, VALUE_FUNCTION)) record = dtype.value.def->record;
    Expr *array = allocate_array(c, span, record ? record : result_type(c, OPERANDS(c, dtype)), shape);
    LAST(LAST(*c->out)->exprs)->is_asked_for = true;
    return expr_operand(array, span);
}

// Builds an intrinsic whose arguments are the first operand, and then the integers of the second if there is one.
static Operand apply_to_shape(Checker *c, Span span, Meaning meaning, Operands args) {
    Exprs all = EXPRS(c->cx, materialize(c, args.items[0]));
    EACH(length, args.count > 1 ? integers_of(c, args.items[1], "a length") : NO_EXPRS) PUSH(c->arena, all, length);
    if (args.count > 1) require_rank(c, span, all.count - 1);
    const Type *type =
        meaning == MEANS_RESHAPE ? type_array(c->cx, all.items[0]->type->element, all.count - 1) : T_BOOL;
    c->function->effects |= EFFECT_ARRAYS;
    return expr_operand(ir_apply(c->cx, meaning, type, all), span);
}

static Operand broadcast(Checker *c, Span span, Operands shapes) {
    Exprs shape = {0};
    EACH(each, shapes) shape = broadcast_pair(c, span, shape, integers_of(c, each, "a length"));
    return tuple_operand(c, span, shape);
}

static Operand call_question(Checker *c, Span span, const char *name, Operand operand) {
    Operands items;
    bool answer = is_constant(operand);
    if (same_text(name, "is_array")) answer = is_array(operand);
    if (same_text(name, "is_sequence")) answer = !is_complex_operand(operand) && operand_items(c, operand, &items);
    return constant_operand(value_bool(answer), span);
}

Operand call_primitive(Checker *c, Span span, const char *name, Operands args, Strings keywords) {
    if (!args.count) fail_at(c->cx, span, "%s() takes arguments", name);
    Operand first = args.items[0], second = args.items[args.count > 1], none = constant_operand(value_none(), span);
    if (is_one_of(name, "is_array is_sequence is_known")) return call_question(c, span, name, first);
    if (same_text(name, "allocate")) return allocate(c, span, first, second);
    if (is_one_of(name, "can_reshape is_packed")) return apply_to_shape(c, span, MEANS_CAN_RESHAPE, args);
    if (same_text(name, "reshaped")) return apply_to_shape(c, span, MEANS_RESHAPE, args);
    if (same_text(name, "is_small")) return apply_to_shape(c, span, MEANS_IS_SMALL, args);
    if (same_text(name, "is_transposed")) return apply_to_shape(c, span, MEANS_IS_TRANSPOSED, args);
    if (same_text(name, "can_launch")) return apply_to_shape(c, span, MEANS_CAN_LAUNCH, args);
    if (same_text(name, "address_of"))
        return expr_operand(ir_apply(c->cx, MEANS_ADDRESS_OF, T_I64, EXPRS(c->cx, materialize(c, first))), span);
    if (same_text(name, "read_only")) return read_only_copy(c, span, first);
    if (same_text(name, "slice")) return group_operand(c, OPERAND_SLICE, args, span);
    if (same_text(name, "ndarray")) return call_value(c, span, numpy_name(c->ev, span, "empty"), args, keywords);
    if (same_text(name, "permute"))
        return expr_operand(permute_array(c, first, integers_of(c, second, "an axis")), span);
    if (same_text(name, "result_type")) return constant_operand(value_type(result_type(c, args)), span);
    if (same_text(name, "is_same_kind"))
        return constant_operand(
            value_bool(is_same_kind(result_type(c, OPERANDS(c, first)), result_type(c, OPERANDS(c, second)))), span);
    if (same_text(name, "as_array"))
        return array_from(c, first, is_value(second, VALUE_NONE) ? NULL : result_type(c, OPERANDS(c, second)));
    if (same_text(name, "fit")) return fit_number(c, hold(c, first), result_type(c, OPERANDS(c, second)));
    if (same_text(name, "broadcast")) return broadcast(c, span, args);
    if (same_text(name, "stretched"))
        return tuple_operand(c, span,
                             stretched_index(c, integers_of(c, first, "a length"), integers_of(c, second, "an index")));
    if (same_text(name, "position"))
        return expr_operand(find_position(c, span, first, convert_index(c, second, "a length")), span);
    if (same_text(name, "refuse"))
        fail_with_help(c->cx, span, args.count > 1 ? second.value.text : NULL, "%s", first.value.text);
    if (!same_text(name, "fail_if")) fail_at(c->cx, span, "%s cannot be called here", name);
    fail_on_shapes(c, span, operand_truth(c, first), second.value.text, integers_of(c, args.items[2], "a length"),
                   integers_of(c, args.items[3], "a length"));
    return none;
}

static void bind_counters(Checker *c, const AstExpr *target, Operand at) {
    Operands items;
    if (target->kind == AST_NAME) {
        find_local(c, target->text)->bound = NULL; // each loop has its own, of any rank
        bind_operand(c, find_local(c, target->text), at);
    } else if (operand_items(c, at, &items)) {
        EACH(item, items) bind_counters(c, target->args.items[item_index], item);
    }
}

bool check_nest_loop(Checker *c, const AstStmt *stmt) {
    const AstExpr *call = stmt->flow.value;
    Value callee = c->is_expansion && call->kind == AST_CALL ? peek_constant(c, call->args.items[0]) : (Value){0};
    if (!is_primitive(callee)) return false;
    Operand lengths = hold(c, check_expr(c, call->args.items[1], NULL));
    bool is_single = !call_question(c, call->span, "is_sequence", lengths).value.integer;

    Flow before = flow_copy(c, c->flow);
    Map bound_before = {0};
    EACH(entry, c->locals.entries)
        if (((Local *)entry.value)->bound)
            map_set_at(c->arena, &bound_before, ((Local *)entry.value)->bound, entry.value);
    ArrayNest nest =
        open_nest(c, call->span, integers_of(c, lengths, "a length"), same_text(callee.builtin->name, "indices"));
    bind_counters(c, stmt->flow.target,
                  is_single ? expr_operand(nest.at.items[0], call->span) : tuple_operand(c, call->span, nest.at));
    check_block(c, stmt->flow.body, c->out);
    close_nest(c, nest);
    if (nest.first) c->flow = before;
    // What the body has bound is its own, so a later block may use those names for other types.
    EACH(entry, c->locals.entries) {
        Local *local = entry.value;
        if (local->bound && !flow_has(c->flow, local) && !map_get_at(&bound_before, local->bound)) local->bound = NULL;
    }
    return true;
}
