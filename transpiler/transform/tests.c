// Turns each check that is left on an operation into a test before it.
//
//     y[i] = a // b      becomes      if (b == 0) fail("ZeroDivisionError ...");
//                                     position = i
//                                     if (position is outside y) { add len(y), and fail if it still is }
//                                     y[position] = a // b
//
// So an index that counts from the start costs one comparison, and a branch that is not taken.
#include "analysis/ranges/ranges.h"
#include "transform/cleanup.h"

static void fail_if(Context *cx, Block *out, Span span, Expr *test, const char *message, Exprs values) {
    if (!ir_is_int(test, 0)) ir_fail(cx, &ir_if(cx, out, span, test)->body, span, message, values);
}

// Builds the test that `value` is outside `limits`, leaving out an end that the value cannot pass.
static Expr *is_outside(Context *cx, Expr *value, Interval limits) {
    Interval known = interval_of(value);
    Expr *outside = ir_int(cx, T_BOOL, false);
    if (known.low < limits.low) outside = ir_binary(cx, OP_LT, value, ir_int(cx, value->type, limits.low));
    if (known.high <= limits.high) return outside;
    return ir_binary(cx, OP_OR, outside, ir_binary(cx, OP_GT, value, ir_int(cx, value->type, limits.high)));
}

typedef struct {
    Context *cx;
    Exprs positions;      // for each index that is known to be tested: the index, its length, and its position
    const Stmt *previous; // the last statement, after which they are known
} Tester;

// Tests the index, and gives its position from the start. With `is_kept`, the statement is sure to run the test.
static Expr *check_index(Tester *t, Block *out, Span span, Expr *index, Expr *length, bool is_kept) {
    Context *cx = t->cx;
    for (int i = 0; i < t->positions.count; i += 3)
        if (ir_same(t->positions.items[i], index) && ir_same(t->positions.items[i + 1], length))
            return t->positions.items[i + 2];

    Expr *position = index, *given = index, *outside = ir_binary(cx, OP_GE, index, length);
    if (index->kind == EXPR_CONST && index->integer < 0) {
        outside = ir_binary(cx, OP_LT, index, ir_unary(cx, OP_NEG, length));
        position = ir_binary(cx, OP_ADD, length, index);
    } else if (interval_of(index).low < 0) {
        position = ir_let(cx, out, span, "position", index);
        outside = ir_support_call(cx, "ndt_is_outside", T_BOOL, 0, EXPRS(cx, position, length));
        outside->c.traits = CALL_TESTS_RARELY;
        out = &ir_if(cx, out, span, outside)->body;
        ir_assign(cx, out, span, position, ir_binary(cx, OP_ADD, position, length));
        given = ir_binary(cx, OP_SUB, position, length);
    }
    fail_if(cx, out, span, outside, INDEX_ERROR, EXPRS(cx, given, length));
    EACH(each, is_kept ? EXPRS(cx, index, length, position) : NO_EXPRS) PUSH(&cx->arena, t->positions, each);
    return position;
}

static void check_conversion(Context *cx, Block *out, Span span, Expr *real) {
    Expr *low = ir_real(cx, real->type, -0x1p63), *high = ir_real(cx, real->type, 0x1p63);
    Expr *size = ir_apply(cx, MEANS_ABS, real->type, EXPRS(cx, real)); // so that the usual case takes one comparison
    Expr *fits = ir_binary(cx, OP_OR, ir_binary(cx, OP_LT, size, high), ir_binary(cx, OP_EQ, real, low));
    Block *refusals = &ir_if(cx, out, span, ir_unary(cx, OP_NOT, fits))->body;
    fail_if(cx, refusals, span, ir_apply(cx, MEANS_ISNAN, T_BOOL, EXPRS(cx, real)),
            "ValueError: cannot convert float NaN to integer", NO_EXPRS);
    ir_fail(cx, refusals, span, "OverflowError: this float is too large for a 64-bit integer", NO_EXPRS);
}

static void check_numbers(Context *cx, Block *out, Span span, const Expr *operation, Expr *left, Expr *right) {
    Operator op = operation->op;
    if (operation->checks & CHECK_OPERAND) {
        bool divides = op == OP_FLOORDIV || op == OP_MOD;
        const char *message = "ValueError: negative shift count";
        if (op == OP_POW) message = "ValueError: negative integer exponent";
        if (divides) message = "ZeroDivisionError: integer division by zero";
        fail_if(cx, out, span, ir_binary(cx, divides ? OP_EQ : OP_LT, right, ir_zero(cx, right->type)), message,
                NO_EXPRS);
    }

    if (!(operation->checks & CHECK_OVERFLOW)) return;
    Interval limits;
    Expr *power = ir_binary(cx, OP_POW, left, right), *varying = ir_power_limits(power, &limits);
    const char *test = arena_format(&cx->arena, "ndt_power_overflows_%s", left->type->name);
    fail_if(cx, out, span,
            varying ? is_outside(cx, varying, limits)
                    : ir_support_call(cx, test, T_BOOL, 0, EXPRS(cx, left, ir_cast(cx, T_U64, right))),
            arena_format(&cx->arena, "OverflowError: the result of '**' does not fit in %s", left->type->name),
            NO_EXPRS);
}

static void check_lanes(Context *cx, Block *out, Span span, const Expr *operation) {
    Expr *lane = ir_var(cx, ir_new_var(cx, "lane", T_I64)), *sides[2] = {0};
    EACH(side, operation->args)
        sides[side_index] =
            ir_fills_vector(side) ? ARG(side, 0) : ir_lane(cx, ir_let(cx, out, span, "operand", side), lane);
    Stmt *loop = ir_for(cx, out, span, lane->var, ir_i64(cx, 0), ir_i64(cx, operation->type->length), ir_i64(cx, 1));
    check_numbers(cx, &loop->body, span, operation, sides[0], sides[1]);
}

static void check_operation(Tester *t, Block *out, Span span, Expr *expr, bool is_sure) {
    Context *cx = t->cx;
    if (expr->kind == EXPR_ELEMENT) {
        for (int axis = 0; axis + 1 < expr->args.count; axis++)
            if (ir_pending_checks(expr) >> axis & 1)
                ARG(expr, axis + 1) =
                    check_index(t, out, span, ARG(expr, axis + 1), ir_shape(cx, ARG(expr, 0), axis), is_sure);
    } else if (ir_means(expr, MEANS_POSITION)) {
        ARG(expr, 0) = check_index(t, out, span, ARG(expr, 0), ARG(expr, 1), is_sure);
    } else if (expr->kind == EXPR_CAST && expr->checks & CHECK_OVERFLOW) {
        fail_if(
            cx, out, span, is_outside(cx, ARG(expr, 0), (Interval){type_lowest(expr->type), type_highest(expr->type)}),
            arena_format(&cx->arena, "OverflowError: this min or max in a prange does not fit in %s", expr->type->name),
            NO_EXPRS);
    } else if (expr->kind == EXPR_CAST) {
        if (is_sure && ARG(expr, 0)->kind != EXPR_VAR) ARG(expr, 0) = ir_let(cx, out, span, "real", ARG(expr, 0));
        check_conversion(cx, out, span, ARG(expr, 0));
    } else if (is_vector(expr->type)) {
        check_lanes(cx, out, span, expr);
    } else {
        check_numbers(cx, out, span, expr, ARG(expr, 0), ARG(expr, 1));
    }
    expr->in_range |= expr->checks;
}

// Expressions have no effects, so the tests can compute their operands again.
static void check_expr(Tester *t, Block *out, Span span, Expr *expr, bool is_sure) {
    Context *cx = t->cx;
    if (expr->span.source) span = expr->span;
    bool conditional = ir_is_conditional(expr);
    EACH(arg, expr->args) {
        Block branch = {0};
        bool is_branch = conditional && arg_index;
        check_expr(t, is_branch ? &branch : out, span, arg, is_sure && !is_branch);
        bool if_true = expr->kind == EXPR_SELECT ? arg_index == 1 : expr->op == OP_AND;
        if (branch.count)
            ir_if(cx, out, span, if_true ? ARG(expr, 0) : ir_unary(cx, OP_NOT, ARG(expr, 0)))->body = branch;
    }
    if (ir_pending_checks(expr)) check_operation(t, out, span, expr, is_sure);
}

// An index that an assignment has tested needs no second test in the next statement, unless its value may have changed.
static void carry_positions(Tester *t, Stmt *stmt) {
    Map assigned = stmt->kind == STMT_ASSIGN ? ir_assigned_vars(t->cx, ir_block_of(&stmt)) : (Map){0};
    Exprs known = t->positions;
    t->positions.count = 0;
    t->previous = stmt;
    for (int i = 0; i < known.count && stmt->kind == STMT_ASSIGN; i += 3) {
        if (!is_invariant(known.items[i], &assigned) || !is_invariant(known.items[i + 1], &assigned)) continue;
        for (int part = 0; part < 3; part++) known.items[t->positions.count++] = known.items[i + part];
    }
}

static void check_stmt(Stmt *stmt, Block *out, void *data) {
    Tester *t = data;
    Context *cx = t->cx;
    Block checks = {0};
    if (!out->count || LAST(*out) != t->previous || stmt->kind == STMT_WHILE) t->positions.count = 0;
    stmt->exprs = ir_exprs(cx, stmt->exprs.count, stmt->exprs.items);
    for (int i = 0; i < stmt->exprs.count; i++) {
        // Python evaluates an assignment's value before its place.
        Expr **expr = &stmt->exprs.items[stmt->kind == STMT_ASSIGN ? 1 - i : i];
        if (ir_has_check(*expr)) check_expr(t, &checks, stmt->span, *expr = ir_copy_expr(cx, *expr, NULL), true);
    }

    // The checks of a loop's condition must run before each iteration, so the condition moves into the body.
    if (stmt->kind == STMT_WHILE && checks.count) {
        ir_break_unless(cx, &checks, stmt->span, stmt->exprs.items[0]);
        ir_extend(cx, &checks, stmt->body);
        stmt->body = checks;
        stmt->exprs.items[0] = ir_int(cx, T_BOOL, true);
    } else {
        ir_extend(cx, out, checks);
    }

    if (stmt->kind == STMT_FOR && stmt->loop.schedule.kind == SCHEDULE_SIMD && ir_has(stmt->body, STMT_FAIL))
        stmt->loop.schedule = UNSCHEDULED;
    ir_extend(cx, out, ir_block_of(&stmt));
    carry_positions(t, stmt);
}

Block with_tests(Context *cx, Block block) {
    return ir_block_has_check(block) ? ir_rewrite(cx, block, check_stmt, &(Tester){cx}) : block;
}
