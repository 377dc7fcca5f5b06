// Checks `while`, `for` and prange loops, and their jumps. A loop over a tuple is unrolled, since its items may differ
// in type. Any other `for` becomes a counted loop:
//
//     for v in x:          to    for index in range(len(x)):
//         total += v                 v = x[index]
//                                    total += v
#include "check/arrays.h"

static bool binds(AstExprs names, const char *name) {
    EACH(bound, names)
        if (same_text(bound->text, name)) return true;
    return false;
}

static bool is_prange_loop(Checker *c, const AstStmt *stmt) {
    return stmt->kind == AST_FOR && stmt->flow.target->kind == AST_NAME && stmt->flow.value->kind == AST_CALL &&
           value_is_builtin(peek_constant(c, stmt->flow.value->args.items[0]), "prange");
}

// A prange leaves its variable unset, and the next iteration of a loop around it would see that.
static void unset_prange_target(const AstStmt *stmt, void *data) {
    Checker *c = data;
    if (is_prange_loop(c, stmt)) flow_set(c->flow, find_local(c, stmt->flow.target->text), false);
}

static void enter_loop(Checker *c, Loop *loop, const AstStmt *stmt) {
    ast_visit_statements(stmt->flow.body, unset_prange_target, c);
    unsettle_holdings(c, stmt);
    *loop = (Loop){c->loop, .entry = flow_copy(c, c->flow)};
    if (stmt->flow.orelse.count)
        loop->broke = ir_let(c->cx, c->out, stmt->span, "broke", ir_int(c->cx, T_BOOL, false))->var;
    c->loop = loop;
}

typedef struct {
    Checker *c;
    const char *name;
    bool is_found;
} Search;

static void find_in_prange(const AstStmt *stmt, void *data) {
    Search *search = data;
    if (is_prange_loop(search->c, stmt))
        search->is_found |= binds(ast_bound_names(search->c->arena, (AstBlock){(AstStmt **)&stmt, 1, 1}), search->name);
}

static bool binds_in_prange(Checker *c, const AstStmt *loop, const char *name) {
    Search search = {c, name};
    if (find_local(c, name)->was_private) ast_visit_statements(loop->flow.body, find_in_prange, &search);
    return search.is_found;
}

// Returns the block for statements that must run only if no `break` has left the loop.
static Block *unless_broken(Checker *c, const Loop *loop, Span span) {
    if (!loop->at_break.reachable) return c->out;
    return &ir_if(c->cx, c->out, span, ir_unary(c->cx, OP_NOT, ir_var(c->cx, loop->broke)))->body;
}

// Checks the loop's `else`, and sets the flow after it. `exhausted` is the flow where it ends without a `break`.
static void leave_loop(Checker *c, Loop *loop, const AstStmt *stmt, Flow exhausted) {
    c->loop = loop->outer;
    if (!loop->unrolled) compare_holdings(c, stmt, loop->entry, flow_join(c, c->flow, loop->at_continue));
    EACH(name, ast_bound_names(c->arena, (AstBlock){(AstStmt **)&stmt, 1, 1})) {
        Local *local = find_local(c, name->text);
        if (loop->parallel && !flow_has(exhausted, local)) local->forms = (Map){0};
        local->follows_loop = !loop->parallel && !loop->unrolled && !binds_in_prange(c, stmt, name->text);
    }
    c->flow = exhausted;
    if (stmt->flow.orelse.count) check_block(c, stmt->flow.orelse, unless_broken(c, loop, stmt->span));
    c->flow = flow_join(c, c->flow, loop->at_break);
}

void check_jump(Checker *c, const AstStmt *stmt) {
    Loop *loop = c->loop;
    bool breaks = stmt->kind == AST_BREAK;
    if (!loop) fail_at(c->cx, stmt->span, "'%s' outside a loop", breaks ? "break" : "continue");
    if (breaks && loop->parallel)
        fail_at(c->cx, stmt->span, "'break' cannot leave a prange, whose iterations have no order");

    Flow *arrivals = breaks ? &loop->at_break : &loop->at_continue;
    *arrivals = flow_join(c, *arrivals, c->flow);
    if (breaks && loop->broke)
        ir_assign(c->cx, c->out, stmt->span, ir_var(c->cx, loop->broke), ir_int(c->cx, T_BOOL, true));
    ir_add(c->cx, c->out, breaks || loop->unrolled ? STMT_BREAK : STMT_CONTINUE, stmt->span, NO_EXPRS);
    c->flow.reachable = false;
}

void check_while(Checker *c, const AstStmt *stmt) {
    Loop loop;
    Span span = stmt->flow.value->span;
    enter_loop(c, &loop, stmt);

    Block body = {0}, *outer = c->out;
    c->out = &body;
    Condition condition = check_condition(c, stmt->flow.value);
    c->out = outer;
    Expr *test = condition.test;
    if (body.count) {
        ir_break_unless(c->cx, &body, span, test);
        test = ir_int(c->cx, T_BOOL, true);
    }

    c->flow = condition.if_true;
    if (!ir_is_int(condition.test, 0)) check_block(c, stmt->flow.body, &body);
    ir_add(c->cx, c->out, STMT_WHILE, span, EXPRS(c->cx, test))->body = body;
    condition.if_false.reachable = !ir_is_int(condition.test, 1);
    leave_loop(c, &loop, stmt, condition.if_false);
}

// Constant items stay constants in the body, unless it assigns them or the variable's type changes them.
static void bind_unrolled(Checker *c, const AstExpr *target, Operand item, AstExprs rebound) {
    Operands items;
    if (target->kind == AST_NAME && is_constant(item) && !binds(rebound, target->text) &&
        !find_local(c, target->text)->declared) {
        Local *local = find_local(c, target->text);
        if (value_is_number(item.value)) assign_local(c, local, target->span, item);
        bool wraps = item.value.kind == VALUE_INT && local->type && is_integer(local->type) &&
                     !type_holds(local->type, item.value.integer);
        if (!wraps) scope_set(c->ev, c->scope, target->text, item.value);
        flow_set(c->flow, local, true);
    } else if (target->kind == AST_TUPLE && operand_items(c, item, &items) && items.count == target->args.count) {
        EACH(subtarget, target->args) bind_unrolled(c, subtarget, items.items[subtarget_index], rebound);
    } else {
        check_assignment(c, target, item);
    }
}

static void unbind_unrolled(Checker *c, const AstExpr *target, Flow *broken) {
    EACH(subtarget, target->kind == AST_TUPLE ? target->args : (AstExprs){0}) unbind_unrolled(c, subtarget, broken);
    if (target->kind != AST_NAME) return;
    Value value = scope_find(c->scope, target->text);
    if (value.kind != VALUE_RUNTIME && !value_is_number(value)) {
        flow_set(c->flow, find_local(c, target->text), false);
        if (broken->reachable) flow_set(*broken, find_local(c, target->text), false);
    }
    scope_set(c->ev, c->scope, target->text, (Value){VALUE_RUNTIME});
}

// Checks the body once for each item. An iteration that can jump is wrapped in a loop that runs once, so that
// `continue` has something to break out of.
static void unroll(Checker *c, const AstStmt *stmt, const Iterable *it) {
    Span span = stmt->flow.value->span;
    if (it->count->integer > MOST_UNROLLED)
        fail_at(c->cx, span, "a loop over a tuple unrolls, so it can have at most %d items", MOST_UNROLLED);

    Loop loop;
    enter_loop(c, &loop, stmt);
    loop.unrolled = true;
    if (!loop.broke) loop.broke = ir_let(c->cx, c->out, span, "broke", ir_int(c->cx, T_BOOL, false))->var;

    AstExprs rebound = ast_bound_names(c->arena, stmt->flow.body);
    Block *outer = c->out;
    for (int i = 0; i < it->count->integer && c->flow.reachable; i++) {
        Block iteration = {0}, *place = unless_broken(c, &loop, span);
        c->out = &iteration;
        bind_unrolled(c, stmt->flow.target, item_at(c, it, span, ir_i64(c->cx, i)), rebound);
        check_block(c, stmt->flow.body, &iteration);
        c->out = outer;
        c->flow = flow_join(c, c->flow, loop.at_continue);
        loop.at_continue.reachable = false;
        unbind_unrolled(c, stmt->flow.target, &loop.at_break);

        if (ir_escapes_by(iteration, STMT_BREAK)) {
            if (ir_falls_through(iteration)) ir_add(c->cx, &iteration, STMT_BREAK, span, NO_EXPRS);
            ir_add(c->cx, place, STMT_WHILE, span, EXPRS(c->cx, ir_int(c->cx, T_BOOL, true)))->body = iteration;
        } else {
            ir_extend(c->cx, place, iteration);
        }
    }
    leave_loop(c, &loop, stmt, c->flow);
}

// Gives each local that the prange sets, and that has no value yet, a variable for this loop alone. Returns a map from
// each to a copy of it as it was.
static Map privatize(Checker *c, Loop *loop, const AstStmt *stmt, Block *body) {
    if (stmt->flow.target->kind != AST_NAME)
        fail_at(c->cx, stmt->flow.target->span, "a prange needs a plain name to count with");
    if (stmt->flow.orelse.count)
        fail_at(c->cx, stmt->flow.orelse.items[0]->span, "a prange cannot break, so it takes no 'else'");

    Local *counted = find_local(c, stmt->flow.target->text);
    flow_set(loop->entry, counted, false);
    flow_set(c->flow, counted, false);

    Map outer_vars = {0};
    EACH(name, ast_bound_names(c->arena, (AstBlock){(AstStmt **)&stmt, 1, 1})) {
        Local *local = find_local(c, name->text);
        if (flow_has(c->flow, local) || map_get_at(&outer_vars, local)) continue;
        Local *outer = NEW(c->arena, Local);
        *outer = *local;
        map_set_at(c->arena, &outer_vars, local, outer);
        local->var = NULL;
        local->forms = (Map){0};
        local->was_private = true;
        local->follows_loop = false;
        if (local->may_be_unset) start_unset(c, local, body, stmt->span);
    }
    return outer_vars;
}

// Whether the loop's body assigns `name` again, or a later target does, as in `for k, k in enumerate(x)`.
static bool is_rebound(Checker *c, const AstStmt *loop, const AstExpr *name) {
    AstStmt without_else = *loop, *only = &without_else;
    without_else.flow.orelse = (AstBlock){0};
    EACH(bound, ast_bound_names(c->arena, (AstBlock){&only, 1, 1}))
        if (bound != name && same_text(bound->text, name->text)) return true;
    return false;
}

void check_for(Checker *c, const AstStmt *stmt) {
    Context *cx = c->cx;
    const AstExpr *target = stmt->flow.target;
    Span span = stmt->flow.value->span;
    if (check_nest_loop(c, stmt)) return;
    Iterable *it = check_iterable(c, stmt->flow.value, true);
    if (it->unrolls && it->count->kind == EXPR_CONST) {
        unroll(c, stmt, it);
        return;
    }

    bool is_range = it->kind == OVER_RANGE && !it->count;
    bool enumerates_from_zero =
        it->kind == OVER_ENUMERATE && target->kind == AST_TUPLE && target->args.count && ir_is_int(it->start, 0);
    const AstExpr *counted = NULL; // the target whose value is the loop's counter
    if (is_range) counted = target;
    if (enumerates_from_zero) counted = target->args.items[0];
    Local *local = counted && counted->kind == AST_NAME ? find_local(c, counted->text) : NULL;

    Loop loop;
    enter_loop(c, &loop, stmt);
    Var *counter = ir_new_var(cx, local ? local->name : "index", T_I64);
    Stmt *result = is_range ? ir_for(cx, c->out, span, counter, it->start, it->stop, it->step)
                            : ir_for(cx, c->out, span, counter, ir_i64(cx, 0), it->count, ir_i64(cx, 1));
    result->loop.parallel = it->parallel;
    result->loop.is_independent = it->is_independent;
    result->loop.unroll = it->hint;
    Map outer_vars = it->parallel ? privatize(c, &loop, stmt, &result->body) : (Map){0};
    if (it->parallel) loop.parallel = result;

    // The target is assigned as Python would, and lowering drops that if nothing outside the body reads it.
    Block *outer = c->out;
    c->out = &result->body;
    check_assignment(c, target,
                     is_range ? expr_operand(ir_var(cx, counter), span) : item_at(c, it, span, ir_var(cx, counter)));
    c->out = outer;

    bool direct = local && !local->bound && local->type == T_I64 && !local->unsteady && !is_rebound(c, stmt, counted);
    if (direct) local->counter = counter;
    check_block(c, stmt->flow.body, &result->body);
    if (direct) local->counter = NULL;

    EACH(entry, outer_vars.entries) {
        ((Local *)entry.key)->var = ((Local *)entry.value)->var;
        ((Local *)entry.key)->is_set = ((Local *)entry.value)->is_set;
    }

    // What the body assigns is set after the loop only if the loop is sure to run.
    bool descends = LOOP_STEP(result)->kind == EXPR_CONST && LOOP_STEP(result)->integer < 0;
    Expr *enters = ir_binary(cx, descends ? OP_GT : OP_LT, LOOP_START(result), LOOP_STOP(result));
    bool always_runs = !it->parallel && LOOP_STEP(result)->kind == EXPR_CONST && ir_is_int(enters, 1);
    Flow finished = flow_join(c, c->flow, loop.at_continue);
    leave_loop(c, &loop, stmt, always_runs && finished.reachable ? finished : flow_copy(c, loop.entry));
}
