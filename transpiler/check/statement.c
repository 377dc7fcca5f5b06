// Checks blocks, and every statement but loops and their jumps. A branch whose test is a constant is not checked on the
// side that cannot run, so a generic function can test its type parameters. An assert becomes a test and a failure:
//
//     assert n > 0    to    if not n > 0: fail("AssertionError: n > 0")
#include "check/arrays.h"

static Local *target_local(Checker *c, const AstExpr *target) {
    return target->kind == AST_NAME ? find_local(c, target->text) : NULL;
}

static bool mentions(const Expr *expr, const char *name) {
    EACH(arg, expr->args)
        if (mentions(arg, name)) return true;
    return expr->kind == EXPR_VAR && same_text(expr->var->name, name);
}

// Whether storing to `target` could change `value`.
static bool disturbs(const AstExpr *target, Operand value) {
    if (is_constant(value)) return false;
    if (value.kind != OPERAND_EXPR || target->kind != AST_NAME) return true;
    return mentions(value.expr, target->text) || ir_expr_effects(value.expr) & EFFECT_READS;
}

static void unpack(Checker *c, const AstExpr *target, Operand value) {
    Operands items;
    if (is_local_array(value)) value = array_from(c, value, NULL);
    if (is_array(value))
        items = unpack_array(c, target->span, value, target->args.count);
    else if (!operand_items(c, value, &items))
        fail_at(c->cx, value.span, "%s cannot be unpacked", operand_description(value));
    EACH(subtarget, target->args) {
        if (subtarget->kind == AST_STARRED)
            fail_with_help(c->cx, subtarget->span, "take a slice of the tuple, as in t[1:]",
                           "a starred target is not supported in a kernel");
    }
    if (items.count != target->args.count)
        fail_at(c->cx, target->span, "cannot unpack %d values into %d targets", items.count, target->args.count);

    EACH(item, items) {
        bool endangered = false;
        for (int i = 0; i < item_index; i++) endangered |= disturbs(target->args.items[i], item);
        if (endangered) items.items[item_index] = snapshot(c, item);
        items.items[item_index].is_numpy_number |= value.is_numpy_number;
    }
    EACH(item, items) check_assignment(c, target->args.items[item_index], item);
}

// A Target is what an attribute or a subscript is assigned to: a place, or else several elements of an array, or an
// item of a struct with __setitem__.
typedef struct {
    Expr *place;
    Operand array, index;
} Target;

static Target check_target(Checker *c, const AstExpr *target) {
    if (target->kind != AST_SUBSCRIPT) {
        Operand member = check_expr(c, target, NULL);
        return (Target){as_place(c, target, member)};
    }
    Operands operands = check_exprs(c, target->args, NULL);
    Operand array = operands.items[0], index = LAST(operands);
    if (is_array(array) ? picks_array(c, array, index) : method_of(c, array, "__setitem__").kind)
        return (Target){NULL, array, index};
    return (Target){as_place(c, target, apply_subscript(c, target->span, array, index))};
}

// Python evaluates the value first, and then the target.
static void store(Checker *c, const AstExpr *written, Operand value) {
    Block before = {0}, *outer = c->out;
    c->out = &before;
    Target target = check_target(c, written);
    c->out = outer;
    if (before.count || !target.place) value = pin(c, value);
    ir_extend(c->cx, c->out, before);
    if (target.place)
        store_to(c, written->span, target.place, value);
    else
        assign_subscript(c, written->span, target.array, target.index, NULL, value);
}

void check_assignment(Checker *c, const AstExpr *target, Operand value) {
    if (target->kind == AST_NAME)
        assign_local(c, target_local(c, target), target->span, value);
    else if (target->kind == AST_TUPLE || target->kind == AST_LIST)
        unpack(c, target, value);
    else
        store(c, target, value);
}

// Returns the type that a target expects of a C name, or NULL. It must emit nothing, so it looks only at names.
static const Type *target_type(Checker *c, const AstExpr *target) {
    const Local *local = target_local(c, target->kind == AST_SUBSCRIPT ? target->args.items[0] : target);
    if (!local || target->kind == AST_NAME) return local ? local->declared : NULL;
    return local->type && local->type->kind >= TYPE_POINTER && local->type->kind <= TYPE_BUFFER ? local->type->element
                                                                                                : NULL;
}

// Checks a tuple that is to be unpacked. It is not folded into one constant, which would lose what its items came from.
static Operand check_items(Checker *c, const AstExpr *tuple) {
    return keep_checks(c, (Operand){OPERAND_TUPLE, .span = tuple->span, .items = check_exprs(c, tuple->args, NULL)});
}

static void check_assign(Checker *c, const AstStmt *stmt) {
    const AstExpr *first = stmt->assign.targets.items[0], *value = stmt->assign.value;
    if (check_masked_assignment(c, stmt)) return;
    if (stmt->assign.annotation && target_local(c, first)) {
        declare_local(c, target_local(c, first), stmt);
    } else if (stmt->assign.targets.count > 1) {
        Operand operand = snapshot(c, check_expr(c, value, target_type(c, first)));
        EACH(target, stmt->assign.targets) check_assignment(c, target, operand);
    } else if (value) {
        if (first->kind == AST_TUPLE) consume_next(c, value, "tuple");
        Operand operand = first->kind == AST_TUPLE && value->kind == AST_TUPLE
                              ? check_items(c, value)
                              : check_expr(c, value, target_type(c, first));
        if (first->kind == AST_NAME)
            assign_local(c, local_for_assignment(c, stmt, operand), first->span, operand);
        else
            check_assignment(c, first, operand);
    }
}

static void check_augmented(Checker *c, const AstStmt *stmt) {
    const AstExpr *target = stmt->assign.targets.items[0];
    Local *local = target_local(c, target);
    Operator op = stmt->assign.op;
    if (check_masked_assignment(c, stmt)) return;
    Target several = local ? (Target){0} : check_target(c, target);
    Expr *place = several.place;
    if (!local && !place) {
        Operand array = hold(c, several.array), index = hold(c, several.index);
        assign_subscript(c, stmt->span, array, index, &op, check_expr(c, stmt->assign.value, NULL));
        return;
    }
    Operand old = local ? check_expr(c, target, NULL) : expr_operand(place, target->span);

    Block before = {0};
    Operand operand = check_apart(c, stmt->assign.value, target_type(c, target), &before);
    if (place && update_parts(c, stmt->span, op, place, before, operand)) return;
    if (before.count && place) old.expr = place = pin_target(c, place, before);
    if (before.count) old = pin(c, old);
    ir_extend(c->cx, c->out, before);

    if (is_array(old)) {
        assign_array(c, stmt->span, old, &op, operand);
        if (local && local->end == stmt) assign_local(c, local_for_assignment(c, stmt, old), target->span, old);
        return;
    }
    Operand value;
    if (!record_type(old) || !call_special(c, stmt->span, arena_format(c->arena, "i%s", special_name(op, false)),
                                           OPERANDS(c, old, operand), &value))
        value = apply_to_operands(c, stmt->span, op, OPERANDS(c, old, operand));
    if (local)
        assign_local(c, local_for_assignment(c, stmt, value), target->span, value);
    else
        store_to(c, stmt->span, place, value);
}

static void check_if(Checker *c, const AstStmt *stmt) {
    Condition condition = check_condition(c, stmt->flow.value);
    if (condition.test->kind == EXPR_CONST) {
        check_block(c, condition.test->integer ? stmt->flow.body : stmt->flow.orelse, c->out);
        return;
    }

    Stmt *choice = ir_if(c->cx, c->out, stmt->flow.value->span, condition.test);
    c->flow = condition.if_true;
    check_block(c, stmt->flow.body, &choice->body);
    Flow after_body = c->flow;
    c->flow = condition.if_false;
    check_block(c, stmt->flow.orelse, &choice->orelse);
    c->flow = flow_join(c, after_body, c->flow);
}

// Checks an expression whose value is dropped. `a if c else b` and `c and a` are then `if` statements, and their sides
// need no common type.
static void check_for_effect(Checker *c, const AstExpr *expr) {
    if (expr->kind != AST_CONDITIONAL && (expr->kind != AST_BINARY || !is_logical(expr->op))) {
        keep_checks(c, check_expr(c, expr, expr->kind == AST_CALL ? T_VOID : NULL));
        return;
    }
    AstStmt choice = {AST_IF, expr->span, .flow = {.value = expr->args.items[0]}};
    for (int side = 1; side < expr->args.count; side++) {
        AstStmt *statement = NEW(c->arena, AstStmt);
        *statement = (AstStmt){AST_EXPRESSION, expr->span, .value = expr->args.items[side]};
        AstBlock *branch =
            side == 2 || (expr->kind == AST_BINARY && expr->op == OP_OR) ? &choice.flow.orelse : &choice.flow.body;
        PUSH(c->arena, *branch, statement);
    }
    check_if(c, &choice);
}

static bool points_into_frame(const Expr *expr) {
    if (expr->kind == EXPR_VAR) return expr->type->kind == TYPE_BUFFER && !ir_is_shared(expr->var);
    if (expr->kind != EXPR_ADDRESS) return expr->kind == EXPR_CAST && points_into_frame(ARG(expr, 0));
    const Expr *place = ir_place_root(ARG(expr, 0));
    return place->kind == EXPR_VAR || points_into_frame(ARG(place, 0));
}

static void check_return(Checker *c, const AstStmt *stmt) {
    if (nearest_prange(c->loop))
        fail_at(c->cx, stmt->span, "'return' cannot leave a prange, whose iterations have no order");
    Local *result = &c->result;
    Operand value =
        stmt->value ? check_expr(c, stmt->value, result->declared) : constant_operand(value_none(), stmt->span);

    if (c->is_expansion) {
        c->returned = value;
        c->flow.reachable = false;
        return;
    }

    value = close_over(c, value, &(bool){false});
    bool is_none = is_value(value, VALUE_NONE);
    if (is_none && result->declared != T_VOID && (!result->declared || result->declared->kind != TYPE_POINTER))
        fail_at(c->cx, stmt->span, "this return has no value, but '%s' returns %s", c->def->ast->name,
                result->type ? result->type->name : "one");
    if (!is_none && result->declared == T_VOID)
        fail_with_help(c->cx, value.span, "annotate the result, as in `-> f32`",
                       "'%s' returns None, but this returns a value", c->def->ast->name);
    if (is_list(value) && (!result->declared || result->declared->kind == TYPE_POINTER))
        fail_with_help(c->cx, value.span, "return a tuple, or for a constant make the call at module level",
                       "'%s' runs in a kernel, where it cannot return a list", c->def->ast->name);

    Exprs exprs = result->declared == T_VOID ? NO_EXPRS : EXPRS(c->cx, absorb(c, result, value));
    if (exprs.count && !result->declared) c->function->result = harden(c->cx, result->type); // for a recursive call
    if (exprs.count && points_into_frame(exprs.items[0]))
        fail_at(c->cx, value.span, "this points to a local, which does not outlive the call");
    ir_add(c->cx, c->out, STMT_RETURN, stmt->span, exprs);
    c->flow.reachable = false;
}

static void check_assert(Checker *c, const AstStmt *stmt) {
    Condition condition = check_condition(c, stmt->assertion.test);
    if (ir_is_int(condition.test, 1)) return;

    const AstExpr *message = stmt->assertion.message;
    Block *outer = c->out;
    bool always = ir_is_int(condition.test, 0);
    if (!always) c->out = &ir_if(c->cx, c->out, stmt->span, ir_unary(c->cx, OP_NOT, condition.test))->body;
    c->flow = condition.if_false;
    const char *test = ir_escape_format(c->cx, span_text(c->cx, stmt->assertion.test->span));
    emit_failure(c, stmt->span, message ? "AssertionError" : arena_format(c->arena, "AssertionError: %s", test),
                 message);
    c->out = outer;
    if (!always) c->flow = condition.if_true;
}

static void check_raise(Checker *c, const AstStmt *stmt) {
    const AstExpr *raised = stmt->value, *kind = raised && raised->kind == AST_CALL ? raised->args.items[0] : raised;
    const char *name = kind && kind->kind == AST_NAME ? kind->text : "";
    if (!raised || (!strstr(name, "Error") && !is_one_of(name, "Exception StopIteration SystemExit")))
        fail_at(c->cx, stmt->span, "'raise' takes one of Python's exceptions, as in raise ValueError(\"why\")");

    AstExpr several = {AST_TUPLE, .span = raised->span, .args = {raised->args.items + 1, raised->args.count - 1, 0}};
    const AstExpr *message = NULL;
    if (raised->args.count == 2) message = raised->args.items[1];
    if (raised->args.count > 2) message = &several;
    emit_failure(c, stmt->span, name, message);
}

static _Noreturn void refuse_nested(Checker *c, const AstStmt *stmt, const char *what) {
    fail_with_help(c->cx, stmt->span, "move it to the top level of the file", "%s inside a kernel is not supported",
                   what);
}

typedef struct {
    Checker *c;
    const AstStmt *stmt;
} Step;

static void check_statement(void *data) {
    Checker *c = ((Step *)data)->c;
    const AstStmt *stmt = ((Step *)data)->stmt;
    guard_stack(c->cx, stmt->span);
    switch (stmt->kind) {
    case AST_EXPRESSION: check_for_effect(c, stmt->value); break;
    case AST_ASSIGN: check_assign(c, stmt); break;
    case AST_AUGMENTED: check_augmented(c, stmt); break;
    case AST_IF: check_if(c, stmt); break;
    case AST_WHILE: check_while(c, stmt); break;
    case AST_FOR: check_for(c, stmt); break;
    case AST_BREAK:
    case AST_CONTINUE: check_jump(c, stmt); break;
    case AST_PASS: break;
    case AST_RETURN: check_return(c, stmt); break;
    case AST_RAISE: check_raise(c, stmt); break;
    case AST_ASSERT: check_assert(c, stmt); break;
    case AST_UNSUPPORTED_STATEMENT:
        fail_with_help(c->cx, stmt->span, unsupported_advice(stmt->unsupported), "the '%s' statement is not supported",
                       stmt->unsupported);
    case AST_IMPORT: refuse_nested(c, stmt, "an import");
    case AST_DEF: check_nested_def(c, stmt); break;
    default: refuse_nested(c, stmt, "a class or type definition");
    }
}

void check_block(Checker *c, AstBlock block, Block *out) {
    Block *outer = c->out;
    Loop *loop = c->loop;
    Scope *scope = c->scope;
    EACH(stmt, block) {
        if (!c->flow.reachable) break;
        c->out = out;
        c->following = (AstBlock){block.items + stmt_index + 1, block.count - stmt_index - 1, 0};
        if (attempt(c->cx, check_statement, &(Step){c, stmt})) continue;

        // The statement had an error. The locals that it would have set are poisoned, so that their uses report no
        // more.
        c->loop = loop;
        c->scope = scope;
        c->flow.reachable = stmt->kind != AST_RETURN && stmt->kind != AST_RAISE;
        EACH(name, ast_bound_names(c->arena, (AstBlock){&stmt, 1, 1})) {
            Local *local = find_local(c, name->text);
            local->poisoned |= !flow_has(c->flow, local);
        }
    }
    c->out = outer;
}
