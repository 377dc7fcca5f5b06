// Runs statements at compile time: those at module level, and the bodies of the helpers that they call.
#include "eval/internal.h"

static void unpack(Evaluator *ev, Scope *scope, const AstExpr *target, Values items) {
    int spare = items.count - target->args.count, next = 0, stars = 0;
    EACH(subtarget, target->args) stars += subtarget->kind == AST_STARRED;
    if (stars > 1 || (stars ? spare < -1 : spare != 0))
        fail_at(ev->cx, target->span, "cannot unpack %d values into %d targets", items.count, target->args.count);
    EACH(subtarget, target->args) {
        if (subtarget->kind == AST_STARRED) {
            assign_target(ev, scope, subtarget->args.items[0],
                          value_items(ev, VALUE_LIST, (Values){items.items + next, spare + 1, 0}));
            next += spare + 1;
        } else {
            assign_target(ev, scope, subtarget, items.items[next++]);
        }
    }
}

static void store_item(Evaluator *ev, Span span, Value object, Value index, Value value) {
    if (object.kind == VALUE_DICT)
        table_set(ev, span, object, index, value);
    else if (object.kind == VALUE_LIST)
        ITEM(object, sequence_position(ev, span, index, object.items->count)) = value;
    else
        fail_with_help(ev->cx, span,
                       object.kind == VALUE_DEFERRED ? "at module level, fill a list and give that to np.array" : NULL,
                       "the items of %s cannot be assigned", value_kind_name(object));
}

// The C dialect reads a type by its name, so after `double = float` or `size_t = int` it takes those for C's.
static Value named_as(Evaluator *ev, const char *name, Value value) {
    const Type *own = value.kind == VALUE_BUILTIN ? value_number_type(value, false) : NULL;
    const Type *spelled = own ? type_from_c(ev, name) : NULL;
    if (spelled && is_number(spelled) && is_float(spelled) == is_float(own)) value.type = spelled;
    return value;
}

void assign_target(Evaluator *ev, Scope *scope, const AstExpr *target, Value value) {
    if (target->kind == AST_NAME) {
        scope_set(ev, scope, target->text, named_as(ev, target->text, value));
    } else if (target->kind == AST_SUBSCRIPT) {
        Value object = eval_expr(ev, scope, target->args.items[0]);
        store_item(ev, target->span, object, eval_expr(ev, scope, target->args.items[1]), value);
    } else if (target->kind == AST_ATTRIBUTE) {
        fail_at(ev->cx, target->span, "assigning to an attribute is not supported");
    } else {
        unpack(ev, scope, target, value_in_order(ev, target->span, value));
    }
}

static void run_assignment(Evaluator *ev, Scope *scope, const AstStmt *stmt) {
    if (!stmt->assign.value) return;
    Value value = eval_expr(ev, scope, stmt->assign.value);
    const AstExpr *annotation = stmt->assign.annotation;
    Value declared = annotation && annotation->kind == AST_NAME ? scope_find(scope, annotation->text) : value_none();
    if (declared.kind == VALUE_TYPE && is_number(declared.type) && value_is_number(value)) {
        require_fit(ev, stmt->assign.value->span, declared.type, value);
        value = value_convert(ev, stmt->span, declared.type, value);
    }

    EACH(target, stmt->assign.targets) {
        bool names_stub = value.kind == VALUE_FUNCTION && value.def->c_name && target->kind == AST_NAME;
        if (names_stub && scope == scope->module->globals) { // `exp = _stub` declares C's exp
            Def *stub = NEW(ev->arena, Def);
            *stub = *value.def;
            stub->c_name = target->text;
            value.def = stub;
        }
        assign_target(ev, scope, target, value);
    }
}

static Value update_in_place(Evaluator *ev, const AstStmt *stmt, Value value, Value operand) {
    bool is_table = value.kind == VALUE_DICT || (value.kind == VALUE_SET && !table_of(value)->frozen);
    if (value.kind == VALUE_LIST && stmt->assign.op == OP_ADD) {
        extend_list(ev, stmt->span, value, operand);
    } else if (is_table && stmt->assign.op == OP_BIT_OR && operand.kind == value.kind) {
        table_update(ev, stmt->span, value, operand);
    } else {
        Value result = value_binary(ev, stmt->span, stmt->assign.op, value, operand);
        if (!is_table && value.kind != VALUE_LIST) return result;
        if (is_table) {
            table_of(value)->changes += value.table->entries.count != result.table->entries.count;
            *value.table = *result.table;
        } else {
            *value.items = *result.items;
        }
    }
    return value;
}

static void run_augmented(Evaluator *ev, Scope *scope, const AstStmt *stmt) {
    const AstExpr *target = stmt->assign.targets.items[0];
    bool is_item = target->kind == AST_SUBSCRIPT;
    Value object = eval_expr(ev, scope, is_item ? target->args.items[0] : target);
    Value index = is_item ? eval_expr(ev, scope, target->args.items[1]) : value_none();
    Value value = is_item ? value_subscript(ev, target->span, object, index) : object;

    Value operand = eval_expr(ev, scope, stmt->assign.value);
    value = update_in_place(ev, stmt, value, operand);
    if (is_item)
        store_item(ev, target->span, object, index, value);
    else
        assign_target(ev, scope, target, value);
}

static Flow run_loop(Evaluator *ev, Scope *scope, const AstStmt *stmt, Value *result) {
    const AstExpr *header = stmt->flow.value;
    Iterator *it = stmt->kind == AST_FOR ? iterate(ev, header->span, eval_expr(ev, scope, header)) : NULL;
    for (Value item; it ? iterator_next(ev, header->span, it, &item) : value_truth(eval_expr(ev, scope, header));) {
        if (it) assign_target(ev, scope, stmt->flow.target, item);
        Flow flow = run_block(ev, scope, stmt->flow.body, result);
        if (flow == FLOW_BREAK || flow == FLOW_RETURN) return flow == FLOW_BREAK ? FLOW_NEXT : flow;
    }
    return run_block(ev, scope, stmt->flow.orelse, result);
}

static bool is_stub(const AstDef *ast) {
    EACH(stmt, ast->body)
        if (stmt->kind != AST_EXPRESSION || stmt->value->kind != (stmt == LAST(ast->body) ? AST_ELLIPSIS : AST_STRING))
            return false;
    return ast->body.count > 0;
}

Value define_function(Evaluator *ev, Scope *scope, const AstDef *ast) {
    Def *def = NEW(ev->arena, Def);
    charge(ev, ast->span, ast->body.count / 16); // is_stub may read the whole body
    *def = (Def){ast, scope, .c_name = is_stub(ast) ? ast->name : NULL};
    EACH(param, ast->params)
        PUSH(ev->arena, def->defaults, param.fallback ? eval_expr(ev, scope, param.fallback) : (Value){0});
    return (Value){VALUE_FUNCTION, .def = def};
}

void run_def(Evaluator *ev, Scope *scope, const AstDef *ast) {
    Values decorators = {0};
    EACH(decorator, ast->decorators) PUSH(ev->arena, decorators, eval_expr(ev, scope, decorator));
    Value function = define_function(ev, scope, ast);
    for (int i = decorators.count - 1; i >= 0; i--)
        function = call_with(ev, ast->decorators.items[i]->span, decorators.items[i], function);
    scope_set(ev, scope, ast->name, function);
}

static void run_alias(Evaluator *ev, Scope *scope, const AstDef *ast) {
    Value value = ast->type_params.count ? define_function(ev, scope, ast) : eval_expr(ev, scope, ast->result);
    if (ast->type_params.count) value.def->role = ROLE_ALIAS;
    scope_set(ev, scope, ast->name, value);
}

static _Noreturn void run_raise(Evaluator *ev, Scope *scope, const AstStmt *stmt) {
    const AstExpr *raised = stmt->value;
    if (!raised) fail_at(ev->cx, stmt->span, "there is no exception to raise again");
    if (raised->kind != AST_CALL || raised->args.count < 2)
        fail_at(ev->cx, stmt->span, "%s", span_text(ev->cx, raised->span));
    fail_at(ev->cx, stmt->span, "%s: %s", span_text(ev->cx, raised->args.items[0]->span),
            value_str(ev, eval_expr(ev, scope, raised->args.items[1])));
}

// `result` is NULL outside a function.
static Flow run_statement(Evaluator *ev, Scope *scope, const AstStmt *stmt, Value *result) {
    switch (stmt->kind) {
    case AST_EXPRESSION: eval_expr(ev, scope, stmt->value); break;
    case AST_ASSIGN: run_assignment(ev, scope, stmt); break;
    case AST_AUGMENTED: run_augmented(ev, scope, stmt); break;
    case AST_IF:
        return run_block(ev, scope,
                         value_truth(eval_expr(ev, scope, stmt->flow.value)) ? stmt->flow.body : stmt->flow.orelse,
                         result);
    case AST_WHILE:
    case AST_FOR: return run_loop(ev, scope, stmt, result);
    case AST_BREAK: return FLOW_BREAK;
    case AST_CONTINUE: return FLOW_CONTINUE;
    case AST_PASS: break;
    case AST_RETURN:
        if (!result) fail_at(ev->cx, stmt->span, "'return' outside a function");
        *result = stmt->value ? eval_expr(ev, scope, stmt->value) : value_none();
        return FLOW_RETURN;
    case AST_RAISE: run_raise(ev, scope, stmt);
    case AST_ASSERT:
        if (value_truth(eval_expr(ev, scope, stmt->assertion.test))) break;
        if (!stmt->assertion.message) fail_at(ev->cx, stmt->span, "AssertionError");
        fail_at(ev->cx, stmt->span, "AssertionError: %s", value_str(ev, eval_expr(ev, scope, stmt->assertion.message)));
    case AST_DEF: run_def(ev, scope, stmt->def); break;
    case AST_CLASS: run_class(ev, scope, stmt->def); break;
    case AST_IMPORT: run_import(ev, scope, stmt); break;
    case AST_ALIAS: run_alias(ev, scope, stmt->def); break;
    case AST_UNSUPPORTED_STATEMENT:
        fail_with_help(ev->cx, stmt->span, unsupported_advice(stmt->unsupported), "the '%s' statement is not supported",
                       stmt->unsupported);
    }
    return FLOW_NEXT;
}

Flow run_block(Evaluator *ev, Scope *scope, AstBlock block, Value *result) {
    bool is_body = result && !scope->locals;
    if (is_body) enter_function(ev, scope, block);
    EACH(stmt, block) {
        charge(ev, stmt->span, 1);
        Flow flow = run_statement(ev, scope, stmt, result);
        if (is_body && (flow == FLOW_BREAK || flow == FLOW_CONTINUE))
            fail_at(ev->cx, stmt->span, "'break' or 'continue' outside a loop");
        if (flow != FLOW_NEXT) return flow;
    }
    return FLOW_NEXT;
}
