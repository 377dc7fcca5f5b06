// Checks the rules that ir.h states, so that a compiler fault is an error here and not a wrong answer later.
#include "ir/ir.h"

typedef struct {
    Context *cx;
    const Function *function;
    ProgramStage stage;
    bool lowered;
    Span span;
} Verifier;

static void require(const Verifier *v, bool holds, const char *rule) {
    static const char *const stages[] = {
        [STAGE_CHECKED] = "checked", [STAGE_TRANSFORMED] = "transformed", [STAGE_LOWERED] = "lowered"};
    if (!holds) fail_at(v->cx, v->span, "internal error in %s '%s': %s", stages[v->stage], v->function->name, rule);
}

static void verify_arguments(const Verifier *v, const Function *callee, Expr *const *args, int count) {
    require(v, count == callee->params.count, "a call has the wrong number of arguments");
    EACH(param, callee->params) require(v, args[param_index]->type == param->type, "an argument has the wrong type");
}

static void verify_binary(const Verifier *v, const Expr *expr) {
    const Type *left = ARG(expr, 0)->type, *right = ARG(expr, 1)->type;
    bool may_differ = is_shift(expr->op) || (!v->lowered && (is_comparison(expr->op) || expr->op == OP_POW));
    require(v, left == right || may_differ, "an operator's operands differ in type");
    const Type *expected = left;
    if (is_comparison(expr->op)) expected = is_vector(left) ? type_mask(v->cx, left) : T_BOOL;
    require(v, expr->type == expected, "an operator has the wrong type");
    require(v, !v->lowered || *operator_info(expr->op)->c, "an operator that C lacks is left");
}

static void verify_field(const Verifier *v, const Expr *expr) {
    const Type *owner = ARG(expr, 0)->type;
    int index = expr->field.index;
    if (owner->kind == TYPE_POINTER) owner = owner->element;
    switch (expr->field.kind) {
    case FIELD_MEMBER:
        require(v, owner->kind == TYPE_TUPLE && index < owner->fields.count, "a struct lacks a member");
        break;
    case FIELD_EXTENT: require(v, owner == T_DIM3, "an extent is not of a dim3"); break;
    case FIELD_OPAQUE: break;
    default: require(v, owner->kind == TYPE_ARRAY && index < owner->length, "an array lacks an axis");
    }
}

static void verify_expr(const Verifier *v, const Expr *expr, bool whole) {
    require(v, expr->type != T_WEAK, "an uninferred type is left");
    require(v, !v->lowered || (expr->kind != EXPR_ELEMENT && expr->kind != EXPR_VIEW && expr->kind != EXPR_INTRINSIC),
            "a checked-only node is left");
    require(v, expr->kind != EXPR_STREAM, "the caller's stream has no parameter");
    if (expr->kind == EXPR_FIELD) verify_field(v, expr);
    require(v, v->lowered || whole || expr->kind != EXPR_CALL || !(expr->function->effects & EFFECTS_ORDERED),
            "a call with effects is inside an expression");
    if (expr->kind == EXPR_VAR) require(v, expr->type == expr->var->type, "a variable has two types");
    if (expr->kind == EXPR_BINARY) verify_binary(v, expr);
    if (expr->kind == EXPR_CALL) verify_arguments(v, expr->function, expr->args.items, expr->args.count);
    if (expr->kind == EXPR_LAUNCH)
        verify_arguments(v, expr->function, expr->args.items + LAUNCH_ARGUMENTS, expr->args.count - LAUNCH_ARGUMENTS);
    if (expr->kind == EXPR_SELECT)
        require(v, ARG(expr, 0)->type == T_BOOL && ARG(expr, 1)->type == ARG(expr, 2)->type, "a choice is ill-typed");
    EACH(arg, expr->args) verify_expr(v, arg, false);
}

static void verify_block(Verifier *v, Block block, bool in_loop) {
    EACH(stmt, block) {
        Expr **exprs = stmt->exprs.items;
        if (stmt->span.source) v->span = stmt->span;
        EACH(expr, stmt->exprs) verify_expr(v, expr, stmt->kind == STMT_EVAL || stmt->kind == STMT_ASSIGN);
        switch (stmt->kind) {
        case STMT_ASSIGN: require(v, exprs[0]->type == exprs[1]->type, "an assignment does not convert"); break;
        case STMT_IF:
        case STMT_WHILE: require(v, exprs[0]->type == T_BOOL, "a condition is not a bool"); break;
        case STMT_FOR: require(v, !v->lowered || !stmt->loop.parallel, "a prange is left"); break;
        case STMT_BREAK:
        case STMT_CONTINUE: require(v, in_loop, "a jump has no loop"); break;
        case STMT_RETURN:
            require(v, (stmt->exprs.count ? exprs[0]->type : T_VOID) == v->function->result,
                    "a result has the wrong type");
            break;
        case STMT_FAIL: require(v, !v->lowered, "a failure is left"); break;
        case STMT_WAIT: require(v, false, "a wait is left"); break;
        case STMT_LAUNCH:
            require(v, !v->lowered, "a launch is left");
            verify_arguments(v, stmt->kernel, exprs + LAUNCH_ARGUMENTS, stmt->exprs.count - LAUNCH_ARGUMENTS);
            break;
        default: break;
        }
        verify_block(v, stmt->body, in_loop || stmt->kind != STMT_IF);
        verify_block(v, stmt->orelse, in_loop);
    }
}

void ir_verify(Context *cx, const Function *function, ProgramStage stage) {
    Verifier v = {
        .cx = cx, .function = function, .stage = stage, .lowered = stage == STAGE_LOWERED, .span = function->span};
    verify_block(&v, function->body, false);
}
