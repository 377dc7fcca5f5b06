// Writes out the tiny loops over a stencil's taps where they wrap or clamp, so that each tap has an index of its own.
//
//     for dx in range(-1, 2):                           alive += board[y, (x - 1) % w]
//         alive += board[y, (x + dx) % w]      to       alive += board[y, x % w]
//                                                       alive += board[y, (x + 1) % w]
//
// The loop around them is then the innermost. What does not change in it moves out, and a GPU thread takes several
// rows. A tap that still has checks is left in its loop, since many copies of those take seconds to build.
#include "transform/schedule/scheduler.h"

enum { MOST_UNROLLED_NODES = 1024 };

typedef struct {
    Scheduler *s;
    Function *function;
    int nodes;
    bool has_edge;
} Unroller;

static bool measure(Expr *expr, void *data) {
    Unroller *u = data;
    u->nodes++;
    u->has_edge |= expr->interior;
    return true;
}

// Rebuilds the integer arithmetic, so that the constructors fold the counter's value into it.
static Expr *folded(Context *cx, Expr *expr) {
    EACH(arg, expr->args) ARG(expr, arg_index) = folded(cx, arg);
    if (expr->kind != EXPR_BINARY || expr->checks || !is_integer(ARG(expr, 0)->type) ||
        ARG(expr, 0)->type != ARG(expr, 1)->type)
        return expr;
    bool adds_negative =
        expr->op == OP_ADD && expr->type == T_I64 && ARG(expr, 1)->kind == EXPR_CONST && ARG(expr, 1)->integer < 0;
    Expr *rebuilt = adds_negative ? ir_binary(cx, OP_SUB, ARG(expr, 0), ir_unary(cx, OP_NEG, ARG(expr, 1)))
                                  : ir_binary(cx, expr->op, ARG(expr, 0), ARG(expr, 1));
    return rebuilt->kind == EXPR_BINARY && rebuilt->op == expr->op && ARG(rebuilt, 0) == ARG(expr, 0) ? expr : rebuilt;
}

static void fold_statement(Stmt *stmt, Block *out, void *cx) {
    EACH(expr, stmt->exprs) stmt->exprs.items[expr_index] = folded(cx, expr);
    const Expr *test = stmt->kind == STMT_IF ? stmt->exprs.items[0] : NULL;
    if (test && test->kind == EXPR_CONST)
        ir_extend(cx, out, test->integer ? stmt->body : stmt->orelse);
    else
        ir_extend(cx, out, ir_block_of(&stmt));
}

static void unroll(Stmt *loop, Block *out, void *data) {
    Unroller *u = data;
    Context *cx = u->s->cx;
    bool is_plain = is_tiny_loop(loop) && !loop->loop.parallel && !ir_escapes_by(loop->body, STMT_BREAK) &&
                    !ir_escapes_by(loop->body, STMT_CONTINUE) && !ir_has(loop->body, STMT_FOR) &&
                    !ir_has(loop->body, STMT_DECLARE) && !can_raise(loop->body);
    u->nodes = u->has_edge = false;
    if (is_plain) ir_visit_exprs(loop->body, measure, u);
    if (!u->has_edge || u->nodes * constant_trips(loop) > MOST_UNROLLED_NODES) {
        PUSH(&cx->arena, *out, loop);
        return;
    }

    Map mentions = count_in_function(cx, u->function), shared = shared_variables(cx, loop, &mentions);
    Map exposed = exposed_vars(cx, loop->body);
    bool only_accumulates = true;
    EACH(entry, shared.entries) only_accumulates &= map_get_at(&exposed, entry.key) != NULL;
    for (int64_t trip = 0; trip < constant_trips(loop); trip++) {
        Map values = {0};
        EACH(entry, ir_assigned_vars(cx, loop->body).entries)
            if (!map_get_at(&shared, entry.key)) ir_rename(cx, &values, entry.value);
        map_set_at(&cx->arena, &values, loop->loop.counter,
                   ir_int(cx, T_I64, LOOP_START(loop)->integer + trip * LOOP_STEP(loop)->integer));
        Block tap = ir_rewrite(cx, ir_copy_block(cx, loop->body, &values), fold_statement, cx);
        ir_extend(cx, out, only_accumulates ? substitute_definitions(cx, tap, is_index_arithmetic, NULL) : tap);
    }
    note_loop(cx, u->s->program, loop->span, NOTE_UNROLLED, NULL,
              "It is written out, so that each tap's edge is known.");
}

void unroll_taps(Scheduler *s, Function *function) {
    function->body = ir_rewrite(s->cx, function->body, unroll, &(Unroller){s, function});
}
