// --check: a test before each operation that Python would raise an exception for.
#include "lower/passes.h"

typedef struct {
    Context *cx;
    bool only_indices;
} Checks;

static void check_index(Context *cx, Block *out, Span span, Expr *index, Expr *length, bool wraps) {
    Expr *lowest = wraps ? ir_unary(cx, OP_NEG, length) : ir_i64(cx, 0), *outside = ir_binary(cx, OP_GE, index, length);
    Interval known = interval_of(index);
    if (known.low < 0)
        outside = ir_binary(cx, OP_OR, ir_binary(cx, OP_LT, index, lowest), outside);
    else if (length->kind == EXPR_CONST && known.high < length->integer)
        return;
    ir_fail(cx, &ir_if(cx, out, span, outside)->body, span, INDEX_ERROR, EXPRS(cx, index, length));
}

static void check_operation(Context *cx, Block *out, Span span, Expr *expr) {
    Expr *first = ARG(expr, 0), *last = LAST(expr->args);
    if (expr->kind == EXPR_ELEMENT) {
        for (int axis = 0; axis + 1 < expr->args.count; axis++)
            if (!(expr->access.in_range >> axis & 1))
                check_index(cx, out, span, ARG(expr, axis + 1), ir_shape(cx, first, axis), true);
    } else if (expr->kind == EXPR_AT) {
        check_index(cx, out, span, last, ir_i64(cx, first->type->length), false);
    } else {
        if (is_vector(last->type) && !ir_fills_vector(last)) {
            Var *lane = ir_new_var(cx, "lane", T_I64);
            last = ir_let(cx, out, span, "operand", last);
            out = &ir_for(cx, out, span, lane, ir_i64(cx, 0), ir_i64(cx, last->type->length), ir_i64(cx, 1))->body;
            last = ir_lane(cx, last, ir_var(cx, lane));
        } else if (is_vector(last->type)) {
            last = ARG(last, 0);
        }
        bool divides = expr->op == OP_FLOORDIV || expr->op == OP_MOD;
        const char *message = divides              ? "ZeroDivisionError: integer division by zero"
                              : expr->op == OP_POW ? "ValueError: negative integer exponent"
                                                   : "ValueError: negative shift count";
        if (interval_of(last).low < divides)
            ir_fail(cx,
                    &ir_if(cx, out, span, ir_binary(cx, divides ? OP_EQ : OP_LT, last, ir_zero(cx, last->type)))->body,
                    span, message, NO_EXPRS);
    }
}

// Expressions have no effects, so the tests can compute their operands again.
static void check_expr(const Checks *c, Block *out, Span span, Expr *expr) {
    Context *cx = c->cx;
    if (expr->span.source) span = expr->span;
    bool conditional = ir_is_conditional(expr);
    EACH(arg, expr->args) {
        Block branch = {0};
        check_expr(c, conditional && arg_index ? &branch : out, span, arg);
        bool if_true = expr->kind == EXPR_SELECT ? arg_index == 1 : expr->op == OP_AND;
        if (branch.count)
            ir_if(cx, out, span, if_true ? ARG(expr, 0) : ir_unary(cx, OP_NOT, ARG(expr, 0)))->body = branch;
    }
    if (ir_is_checkable(expr) && !(c->only_indices && expr->kind == EXPR_BINARY)) check_operation(cx, out, span, expr);
}

static void check_stmt(Stmt *stmt, Block *out, void *data) {
    const Checks *c = data;
    Context *cx = c->cx;
    Block checks = {0};
    if (stmt->kind == STMT_ASSIGN) check_expr(c, &checks, stmt->span, LAST(stmt->exprs));
    EACH(expr, stmt->exprs)
        if (stmt->kind != STMT_ASSIGN || !expr_index) check_expr(c, &checks, stmt->span, expr);
    if (stmt->kind == STMT_WHILE && checks.count) {
        ir_break_unless(cx, &checks, stmt->span, stmt->exprs.items[0]);
        ir_extend(cx, &checks, stmt->body);
        stmt->body = checks;
        stmt->exprs.items[0] = ir_int(cx, T_BOOL, true);
    } else {
        ir_extend(cx, out, checks);
    }
    if (stmt->kind == STMT_FOR && ir_has(stmt->body, STMT_FAIL) && stmt->loop.pragma &&
        starts_with(stmt->loop.pragma, "omp"))
        stmt->loop.pragma = NULL;
    PUSH(&cx->arena, *out, stmt);
}

void insert_checks(Context *cx, Function *function, bool only_indices) {
    function->body = ir_rewrite(cx, function->body, check_stmt, &(Checks){cx, only_indices});
}
