// Checks expressions. An IR expression has no effects, so whatever must run in order, or only on one side of a choice,
// is emitted as statements first. If f has effects:
//
//     y = f(x) if c else 0    to    if c:  result = f(x); chosen = result
//                                   else:  chosen = 0
//                                   y = chosen
#include "check/arrays.h"

// With `may_be_module` a name that the module lacks is looked for as a file.
static Value peek(Checker *c, const AstExpr *expr, bool may_be_module) {
    if (expr->kind == AST_NAME) {
        Value value = scope_find(c->scope, expr->text);
        return value.kind == VALUE_RUNTIME ? (Value){0} : value;
    }
    Value object = expr->kind == AST_ATTRIBUTE ? peek(c, expr->args.items[0], true) : (Value){0};
    if (object.kind != VALUE_MODULE || !(may_be_module || map_get(&object.module->globals->names, expr->text)))
        return (Value){0};
    return value_attribute(c->ev, expr->span, object, expr->text);
}

Value peek_constant(Checker *c, const AstExpr *expr) {
    return peek(c, expr, false);
}

Operand check_apart(Checker *c, const AstExpr *expr, const Type *expected, Block *block) {
    Block *outer = c->out;
    c->out = block;
    Operand operand = check_expr(c, expr, expected);
    c->out = outer;
    return operand;
}

Operands check_exprs(Checker *c, AstExprs exprs, const Type *const *expected) {
    Operands checked = {0}, operands = {0};
    Block *blocks = NEW_ARRAY(c->arena, Block, exprs.count);
    int last_with_statements = 0;
    EACH(expr, exprs) {
        const AstExpr *value = expr->kind == AST_STARRED || expr->kind == AST_KEYWORD ? expr->args.items[0] : expr;
        if (expr->kind == AST_STARRED) consume_next(c, value, "tuple");
        PUSH(c->arena, checked, check_apart(c, value, expected ? expected[expr_index] : NULL, &blocks[expr_index]));
        if (blocks[expr_index].count) last_with_statements = expr_index;
    }

    // An operand is pinned if a later one has statements, which would otherwise run before it is read.
    EACH(operand, checked) {
        ir_extend(c->cx, c->out, blocks[operand_index]);
        if (operand_index < last_with_statements) operand = pin(c, operand);
        Operands items = {&operand, 1, 1};
        if (exprs.items[operand_index]->kind == AST_STARRED && !operand_items(c, operand, &items))
            fail_at(c->cx, operand.span, "'*' needs a tuple, not %s", operand_description(operand));
        EACH(item, items) PUSH(c->arena, operands, item);
    }
    return operands;
}

static Operand check_name(Checker *c, const AstExpr *expr, const Type *expected) {
    Value value = scope_find(c->scope, expr->text);
    Local *local = find_local(c, expr->text);
    for (const Scope *scope = c->scope; scope->is_comprehension; scope = scope->parent) {
        if (!map_get(&scope->names, expr->text)) continue;
        Operand item = value.kind == VALUE_RUNTIME ? *value.operand : constant_operand(value, expr->span);
        item.span = expr->span;
        return item;
    }

    if (local && (value.kind == VALUE_RUNTIME || local->bound || !flow_has(c->flow, local)))
        return read_local(c, local, expr);
    if (value.kind == VALUE_RUNTIME)
        fail_with_help(c->cx, expr->span, "set it before the call, and pass the function on alone and not in a tuple",
                       "the captured variable '%s' has no value here", expr->text);
    if (value.kind == VALUE_SYNTAX) return check_expr(c, value.syntax, expected);
    if (c->c_numbers && value.kind == VALUE_BUILTIN && value_number_type(value, true)) // an alias of `int` or `float`
        value = value_type(value_number_type(value, true));
    if (value.kind == VALUE_DEFERRED) return check_deferred(c, expr->span, value.deferred);
    Operand constant = constant_operand(value, expr->span);
    constant.is_numpy_number = value.type && value_is_number(value);
    if (value.kind != VALUE_MISSING) return constant;

    Spec *spec = c->def->owner ? find_spec(c->ev, c->def, expr->text) : NULL;
    return spec ? constant_operand((Value){VALUE_SPEC, .spec = spec}, expr->span) : foreign_name(c, expr, expected);
}

typedef struct {
    Operand value;
    Block before; // what must run to compute it
} Branch;

// Builds the choice between two branches: a select, or an `if` statement when either needs statements.
static Operand choose(Checker *c, Span span, Expr *test, Branch yes, Branch no) {
    const Type *type = choice_type(c, span, yes.value, no.value);
    Block *outer = c->out;
    Expr *values[2];
    bool literal = is_float(part_type(type));
    for (int side = 0; side < 2; side++) {
        Branch *branch = side ? &no : &yes;
        c->out = &branch->before;
        values[side] = is_number(type) ? as_number(c, branch->value, type) : convert(c, branch->value, type);
        literal &= is_literal(branch->value) || (is_constant(branch->value) && !branch->value.value.type);
    }
    c->out = outer;

    Expr *chosen = ir_select(c->cx, test, values[0], values[1]);
    if (yes.before.count || no.before.count) {
        chosen = ir_var(c->cx, ir_new_var(c->cx, "chosen", type));
        ir_assign(c->cx, &yes.before, span, chosen, values[0]);
        ir_assign(c->cx, &no.before, span, chosen, values[1]);
        Stmt *choice = ir_if(c->cx, c->out, span, test);
        choice->body = yes.before;
        choice->orelse = no.before;
    }

    Operand operand = expr_operand(chosen, span);
    operand.is_literal = literal;
    operand.is_numpy_number = yes.value.is_numpy_number || no.value.is_numpy_number;
    return derived_from(operand, (Operands){(Operand[]){yes.value, no.value}, 2, 2});
}

static Operand check_conditional(Checker *c, const AstExpr *expr, const Type *expected) {
    Condition condition = check_condition(c, expr->args.items[0]);
    if (condition.test->kind == EXPR_CONST)
        return check_expr(c, expr->args.items[condition.test->integer ? 1 : 2], expected);

    Branch yes = {0}, no = {0};
    c->flow = condition.if_true;
    yes.value = check_apart(c, expr->args.items[1], expected, &yes.before);
    Flow after_yes = c->flow;
    c->flow = condition.if_false;
    no.value = check_apart(c, expr->args.items[2], expected, &no.before);
    c->flow = flow_join(c, after_yes, c->flow);
    return choose(c, expr->span, condition.test, yes, no);
}

// Builds `left and right` or `left or right` on bools. `before` holds the statements that compute the right side.
static Expr *short_circuit(Checker *c, Span span, Operator op, Expr *left, Block before, Expr *right) {
    if (!before.count) return ir_binary(c->cx, op, left, right);
    Expr *holds = ir_let(c->cx, c->out, span, "holds", left);
    ir_assign(c->cx, &before, span, holds, right);
    ir_if(c->cx, c->out, span, op == OP_AND ? holds : ir_unary(c->cx, OP_NOT, holds))->body = before;
    return holds;
}

static Operand check_logical(Checker *c, const AstExpr *expr, const Type *expected) {
    Branch left = {check_expr(c, expr->args.items[0], expected)}, right = {0};
    Expr *truth = operand_truth(c, left.value);
    if (truth->kind == EXPR_CONST)
        return truth->integer == (expr->op == OP_OR) ? left.value : check_expr(c, expr->args.items[1], expected);

    Flow skipped = flow_copy(c, c->flow);
    right.value = check_apart(c, expr->args.items[1], expected, &right.before);
    c->flow = skipped;

    if (operand_type(c, left.value) == T_BOOL && operand_type(c, right.value) == T_BOOL) {
        Operand both = expr_operand(
            short_circuit(c, expr->span, expr->op, truth, right.before, operand_truth(c, right.value)), expr->span);
        both.is_numpy_number = left.value.is_numpy_number && right.value.is_numpy_number;
        return both;
    }
    left.value = share(c, left.value);
    Expr *test = operand_truth(c, left.value);
    if (expr->op == OP_OR) return choose(c, expr->span, test, left, right);
    return choose(c, expr->span, test, right, left);
}

Operand apply_to_operands(Checker *c, Span span, Operator op, Operands operands) {
    bool has_struct = !complex_among(operands) && (record_type(operands.items[0]) || record_type(LAST(operands)));
    if (has_array(operands) && !has_struct && op != OP_IS && op != OP_IS_NOT)
        return apply_to_arrays(c, span, op, operands);
    Operand first = operands.items[0], last = LAST(operands), result;
    bool is_done = !c->is_library && !c->c_numbers && apply_as_numpy(c, span, op, operands, &result);
    if (!is_done && operands.count == 1)
        result = apply_unary(c, span, op, first);
    else if (!is_done)
        result = (op >= OP_EQ && op <= OP_IS_NOT ? apply_comparison : apply_binary)(c, span, op, first, last);
    result.is_from_numpy = is_done && (first.is_from_numpy || last.is_from_numpy);
    result.is_numpy_number = first.is_numpy_number || last.is_numpy_number;
    return result;
}

// Checks a chain such as `a < b < c` from operator `index` on, whose left operand has been evaluated.
static Operand check_chain(Checker *c, const AstExpr *expr, int index, Operand left) {
    Block before = {0}, rest = {0}, *outer = c->out;
    bool is_last = index + 2 == expr->args.count;
    Operand right = check_apart(c, expr->args.items[index + 1], NULL, &before);
    if (before.count) left = pin(c, left);
    ir_extend(c->cx, c->out, before);
    if (!is_last && may_fail(right)) left = keep_checks(c, left);
    if (!is_last) right = share(c, right);

    Operand outcome = apply_to_operands(c, expr->span, expr->ops[index], OPERANDS(c, left, right));
    Expr *holds = is_last ? NULL : operand_truth(c, outcome);
    if (is_last || ir_is_int(holds, 0)) return outcome;

    guard_stack(c->cx, expr->span);
    Flow skipped = flow_copy(c, c->flow);
    c->out = &rest;
    Expr *others = operand_truth(c, check_chain(c, expr, index + 1, right));
    c->out = outer;
    c->flow = skipped;
    Operand all = expr_operand(short_circuit(c, expr->span, OP_AND, holds, rest, others), expr->span);
    all.is_numpy_number = right.is_numpy_number;
    return all;
}

static Condition check_logical_condition(Checker *c, const AstExpr *expr) {
    bool is_and = expr->op == OP_AND;
    Condition left = check_condition(c, expr->args.items[0]);
    if (left.test->kind == EXPR_CONST)
        return left.test->integer == is_and ? check_condition(c, expr->args.items[1]) : left;

    Block before = {0}, *outer = c->out;
    c->flow = flow_copy(c, is_and ? left.if_true : left.if_false);
    c->out = &before;
    Condition right = check_condition(c, expr->args.items[1]);
    c->out = outer;

    right.test = short_circuit(c, expr->span, expr->op, left.test, before, right.test);
    if (is_and)
        right.if_false = flow_join(c, left.if_false, right.if_false);
    else
        right.if_true = flow_join(c, left.if_true, right.if_true);
    c->flow = flow_join(c, right.if_true, right.if_false);
    return right;
}

Condition check_condition(Checker *c, const AstExpr *expr) {
    guard_stack(c->cx, expr->span);
    if (expr->kind == AST_BINARY && is_logical(expr->op)) return check_logical_condition(c, expr);
    if (expr->kind == AST_UNARY && expr->op == OP_NOT) {
        Condition inner = check_condition(c, expr->args.items[0]);
        return (Condition){ir_unary(c->cx, OP_NOT, inner.test), inner.if_false, inner.if_true};
    }
    Expr *test = operand_truth(c, check_expr(c, expr, NULL));
    return (Condition){test, flow_copy(c, c->flow), flow_copy(c, c->flow)};
}

static Operand check_binary(Checker *c, const AstExpr *expr, const Type *expected) {
    if (is_logical(expr->op)) return check_logical(c, expr, expected);
    expected = expected_operand_type(expected);
    Operands sides = check_exprs(c, expr->args, (const Type *[]){expected, expected});
    if (sides.count != 2) fail_at(c->cx, expr->span, "invalid syntax: a starred expression cannot stand here");
    return apply_to_operands(c, expr->span, expr->op, sides);
}

static _Noreturn void refuse_variable(Checker *c, const AstExpr *whole, const AstExpr *name) {
    const char *made = whole->kind == AST_SET ? "a set" : "a dict";
    const char *help = "use a tuple, a struct or an array";
    if (whole->kind == AST_FSTRING) {
        made = "a string";
        help = "write the f-string in the print, assert or raise that shows it";
    }
    fail_with_help(c->cx, name->span, help, "'%s' is not known at compile time, and %s cannot be made at run time",
                   name->text, made);
}

// Refuses any run-time variable in `expr`, a subexpression of the f-string, set or dict `whole`.
static void require_constant(Checker *c, const AstExpr *whole, const AstExpr *expr) {
    if (expr->kind == AST_NAME && scope_find(c->scope, expr->text).kind == VALUE_RUNTIME)
        refuse_variable(c, whole, expr);
    EACH(arg, expr->args)
        if (arg && expr->kind != AST_COMPREHENSION && expr->kind != AST_GENERATOR) require_constant(c, whole, arg);
}

static Operand check_compile_time(Checker *c, const AstExpr *expr) {
    require_constant(c, expr, expr);
    return constant_operand(eval_expr(c->ev, c->scope, expr), expr->span);
}

static Operand check_slice(Checker *c, const AstExpr *expr) {
    AstExpr none = {AST_NONE, .span = expr->span}, *bounds[3];
    EACH(bound, expr->args) bounds[bound_index] = bound ? bound : &none;
    return group_operand(c, OPERAND_SLICE, check_exprs(c, (AstExprs){bounds, 3, 3}, NULL), expr->span);
}

Operand check_expr(Checker *c, const AstExpr *expr, const Type *expected) {
    Span span = expr->span;
    guard_stack(c->cx, span);
    switch (expr->kind) {
    case AST_NAME: return check_name(c, expr, expected);
    case AST_TUPLE: return keep_checks(c, group_operand(c, OPERAND_TUPLE, check_exprs(c, expr->args, NULL), span));
    case AST_LIST: return keep_checks(c, group_operand(c, OPERAND_LIST, check_exprs(c, expr->args, NULL), span));
    case AST_UNARY:
        if (expr->op == OP_NOT) return expr_operand(check_condition(c, expr).test, span);
        return apply_to_operands(c, span, expr->op, OPERANDS(c, check_expr(c, expr->args.items[0], expected)));
    case AST_BINARY: return check_binary(c, expr, expected);
    case AST_COMPARE: return check_chain(c, expr, 0, check_expr(c, expr->args.items[0], NULL));
    case AST_CONDITIONAL: return check_conditional(c, expr, expected);
    case AST_CALL: return check_call(c, expr, expected);
    case AST_ATTRIBUTE: return check_attribute(c, expr);
    case AST_SUBSCRIPT: return check_subscript(c, expr);
    case AST_GENERATOR:
    case AST_COMPREHENSION: return check_comprehension(c, expr);
    case AST_FSTRING: return c->is_expansion ? library_message(c, expr) : check_compile_time(c, expr);
    case AST_SET:
    case AST_DICT: return check_compile_time(c, expr);
    case AST_SLICE: return check_slice(c, expr);
    case AST_WALRUS:
        check_assignment(c, expr->args.items[0], check_expr(c, expr->args.items[1], expected));
        return check_name(c, expr->args.items[0], expected);
    default: break;
    }
    return constant_operand(eval_expr(c->ev, c->scope, expr), span);
}
