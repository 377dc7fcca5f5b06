// Divides a long block into runs of statements that each access memory a few dozen times, for pieces.c. A statement
// that has more accesses is divided too. The arithmetic and the checks keep their order.
//
//     y[i] = x[i] + ... + x[i + 69]      becomes      partial = x[i] + ... + x[i + 31]
//                                                     partial_2 = partial + x[i + 32] + ... + x[i + 63]
//                                                     y[i] = partial_2 + x[i + 64] + ... + x[i + 69]
#include "lower/shape.h"
#include "transform/inline.h"

enum { DEEPEST_CALL = 3, MOST_COUNTED = 1 << 20, UNCARRIED_TERMS = 1024 };

static int64_t block_accesses(Block block, int depth);

static bool can_inline(const Expr *expr) {
    const Function *callee = expr->kind == EXPR_CALL ? expr->function : NULL;
    return callee && callee->inlining == INLINE_ALLOWED && !callee->is_builtin && !ir_is_library(callee) &&
           !(callee->effects & (EFFECT_LOOPS | EFFECT_RECURSES));
}

static int64_t own_accesses(const Expr *expr, int depth) {
    if (expr->kind != EXPR_CALL) return expr->kind == EXPR_AT || ir_is_element(expr);
    if (!(expr->function->effects & EFFECT_READS)) return 0;
    return can_inline(expr) && depth < DEEPEST_CALL ? block_accesses(expr->function->body, depth + 1) : 1;
}

static int64_t expr_accesses(const Expr *expr, int depth) {
    int64_t count = own_accesses(expr, depth);
    EACH(arg, expr->args) count += expr_accesses(arg, depth);
    return count;
}

// Gives the number of iterations of a loop that the user has asked to have written out, or 0 for any other statement.
static int64_t unrolled_iterations(const Stmt *stmt) {
    return is_short_loop(stmt) && stmt->loop.unroll && constant_trips(stmt) > 0 ? constant_trips(stmt) : 0;
}

static int64_t block_accesses(Block block, int depth) {
    int64_t count = 0;
    EACH(stmt, block) {
        int64_t copies = unrolled_iterations(stmt);
        EACH(expr, stmt->exprs) count += expr_accesses(expr, depth);
        count += (copies ? copies : 1) * block_accesses(stmt->body, depth) + block_accesses(stmt->orelse, depth);
    }
    return count < MOST_COUNTED ? count : MOST_COUNTED;
}

int64_t count_accesses(Block block) {
    return block_accesses(block, 0);
}

typedef struct {
    Lowerer *l;
    Block *out;
    const Stmt *stmt; // the assignment whose value is being divided
} Divider;

static void divide_statement(Lowerer *l, Block *out, Stmt *stmt);

// A term must stay in the statement that adds it to its sum, since sums.c looks for it there.
static bool is_in_sum(const Divider *d, const Expr *value) {
    const Var *sum = d->stmt->assign.is_term ? ir_place_var(d->stmt->exprs.items[0]) : NULL;
    return sum && mentions_var(value, sum);
}

// Moves the value to a statement of its own, if it can be moved.
static bool set_aside(const Divider *d, Expr **value) {
    if (!is_number((*value)->type) || is_in_sum(d, *value)) return false;
    *value = is_integer((*value)->type) ? bounded_let(d->l->cx, d->out, d->stmt->span, "partial", *value)
                                        : ir_let(d->l->cx, d->out, d->stmt->span, "partial", *value);
    return true;
}

// Replaces `a if c else b`, `c and a` or `c or b` with a variable that an `if` sets, which can then be divided.
static bool choose_by_branches(const Divider *d, Expr **place) {
    Context *cx = d->l->cx;
    Span span = d->stmt->span;
    const Expr *expr = *place;
    if (!is_number(expr->type) || is_in_sum(d, expr)) return false;
    Expr *if_true = ARG(expr, 1), *if_false = LAST(expr->args);
    if (expr->kind != EXPR_SELECT) *(expr->op == OP_OR ? &if_true : &if_false) = ir_int(cx, T_BOOL, expr->op == OP_OR);

    Block branches = {0};
    Var *chosen = ir_let(cx, d->out, span, "chosen", ir_zero(cx, expr->type))->var;
    Stmt *choice = ir_if(cx, &branches, span, ARG(expr, 0));
    ir_assign(cx, &choice->body, span, ir_var(cx, chosen), if_true);
    ir_assign(cx, &choice->orelse, span, ir_var(cx, chosen), if_false);
    divide_statement(d->l, d->out, choice);
    *place = ir_var(cx, chosen);
    return true;
}

// Sets aside the long parts of an expression, and counts the accesses that are left in it. With `is_whole`, the
// expression itself stays, as a place must whose address is taken.
static int64_t divide_expr(const Divider *d, Expr **place, bool is_whole) {
    Context *cx = d->l->cx;
    Expr *expr = *place;
    guard_stack(cx, d->stmt->span);

    bool has_long_choice =
        ir_is_conditional(expr) && expr_accesses(expr, 0) - expr_accesses(ARG(expr, 0), 0) > PIECE_ACCESSES;
    if (has_long_choice && choose_by_branches(d, place)) return 0;

    bool is_blocked = false; // by a check that must come first and cannot be moved
    int64_t count = 0;
    EACH(arg, expr->args) {
        if (!arg_index) {
            count += divide_expr(d, &ARG(expr, 0), expr->kind == EXPR_ADDRESS);
            continue;
        }
        int64_t own = expr_accesses(arg, 0);
        bool divides = own >= PIECE_ACCESSES && !ir_is_conditional(expr);
        for (int earlier = 0; divides && earlier < arg_index; earlier++)
            is_blocked |= ir_has_check(ARG(expr, earlier)) && !set_aside(d, &ARG(expr, earlier));
        count += divides && !is_blocked ? divide_expr(d, &ARG(expr, arg_index), false) : own;
    }

    int64_t own = own_accesses(expr, 0);
    if (own > PIECE_ACCESSES && !d->stmt->assign.is_term) {
        Block body = {0};
        *place = inline_call(cx, &body, d->stmt->span, expr, prepared_copy(d->l, expr->function), NULL);
        EACH(stmt, body) divide_statement(d->l, d->out, stmt);
        return 0;
    }
    count += own;
    return count >= PIECE_ACCESSES && !is_whole && set_aside(d, place) ? 0 : count;
}

// Tests the condition once, and then repeats the `if` for each run of its branches.
static void divide_branches(Lowerer *l, Block *out, const Stmt *choice) {
    Context *cx = l->cx;
    Block test = {0};
    Var *taken = ir_let(cx, &test, choice->span, "taken", choice->exprs.items[0])->var;
    divide_statement(l, out, LAST(test));
    EACH(run, divide_block(l, choice->body)) ir_if(cx, out, choice->span, ir_var(cx, taken))->body = run;
    EACH(run, divide_block(l, choice->orelse))
        ir_if(cx, out, choice->span, ir_unary(cx, OP_NOT, ir_var(cx, taken)))->body = run;
}

static bool find_term(Stmt *stmt, void *found) {
    *(bool *)found |= stmt->kind == STMT_ASSIGN && stmt->assign.is_term;
    return true;
}

// A sum that is long enough for sums.c to compensate must stay in one loop.
static bool can_divide_loop(Stmt *loop) {
    bool has_term = false;
    ir_visit_stmts(loop->body, find_term, &has_term);
    return unrolled_iterations(loop) && !loop->loop.parallel && !ir_escapes_by(loop->body, STMT_BREAK) &&
           (!has_term || unrolled_iterations(loop) <= UNCARRIED_TERMS);
}

static void divide_loop(Context *cx, Block *out, Stmt *loop) {
    int64_t iterations = unrolled_iterations(loop), each = PIECE_ACCESSES / count_accesses(loop->body);
    BigInt start = LOOP_START(loop)->integer, step = LOOP_STEP(loop)->integer;
    if (!each) each = 1;
    for (int64_t done = 0; done < iterations; done += each) {
        Stmt *part = ir_copy_block(cx, ir_block_of(&loop), NULL).items[0];
        LOOP_START(part) = ir_int(cx, T_I64, start + done * step);
        if (done + each < iterations) LOOP_STOP(part) = ir_int(cx, T_I64, start + (done + each) * step);
        PUSH(&cx->arena, *out, part);
    }
}

static void divide_statement(Lowerer *l, Block *out, Stmt *stmt) {
    guard_stack(l->cx, stmt->span);
    bool is_long = count_accesses(ir_block_of(&stmt)) > PIECE_ACCESSES;
    if (is_long && stmt->kind == STMT_IF) {
        divide_branches(l, out, stmt);
    } else if (is_long && stmt->kind == STMT_FOR && can_divide_loop(stmt)) {
        divide_loop(l->cx, out, stmt);
    } else {
        if (is_long && stmt->kind == STMT_ASSIGN) divide_expr(&(Divider){l, out, stmt}, &LAST(stmt->exprs), true);
        PUSH(&l->cx->arena, *out, stmt);
    }
}

Block skip_by_branches(Context *cx, Block body) {
    EACH(stmt, body) {
        if (stmt->kind != STMT_IF || stmt->orelse.count || !stmt->body.count || LAST(stmt->body)->kind != STMT_CONTINUE)
            continue;
        stmt->body.count--;
        int after = body.count - stmt_index - 1;
        guard_stack(cx, stmt->span);
        stmt->orelse = skip_by_branches(cx, (Block){body.items + stmt_index + 1, after, after});
        return (Block){body.items, stmt_index + 1, stmt_index + 1};
    }
    return body;
}

Blocks divide_block(Lowerer *l, Block block) {
    Arena *arena = &l->cx->arena;
    Block statements = {0};
    EACH(stmt, block) divide_statement(l, &statements, stmt);

    // A statement with no access goes with the next that has one, since it often computes that one's index.
    Blocks runs = {0};
    Block waiting = {0};
    int64_t filled = 0;
    EACH(stmt, statements) {
        int64_t own = count_accesses(ir_block_of(&stmt));
        PUSH(arena, waiting, stmt);
        if (!own && stmt != LAST(statements)) continue;
        if (!runs.count || (own && filled + own > PIECE_ACCESSES)) {
            PUSH(arena, runs, (Block){0});
            filled = 0;
        }
        ir_extend(l->cx, &LAST(runs), waiting);
        waiting.count = 0;
        filled += own;
    }
    return runs;
}
