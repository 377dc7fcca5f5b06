// Turns a division by an integer that a loop leaves unchanged into a multiplication by its reciprocal.
//
//     for i in prange(n):                      by_m = ndt_make_divisor(m)
//         y[i] = x[i // m]        becomes      for i in prange(n):
//                                                  y[i] = x[ndt_quotient(by_m, i, m)]
//
// Finding the reciprocal takes a long division, so it is done before the outermost loop that allows it. On the GPU that
// must be outside every prange. The C compiler already does this for a constant.
#include "lower/passes.h"

typedef struct {
    Stmt *loop;
    Map changing;
    Block *before;
    Exprs divisors, reciprocals;
} Level;

typedef struct {
    Lowerer *l;
    VEC(Level *) levels;
    bool in_prange;
} Finder;

static Expr *reciprocal_at(Context *cx, Level *level, Expr *divisor) {
    EACH(known, level->divisors)
        if (ir_same(known, divisor)) return ir_var(cx, level->reciprocals.items[known_index]->var);
    const char *name = divisor->kind == EXPR_VAR ? arena_format(&cx->arena, "by_%s", divisor->var->name) : "divisor";
    Exprs args = EXPRS(cx, ir_cast(cx, T_U64, ir_copy_expr(cx, divisor, NULL)));
    PUSH(&cx->arena, level->divisors, divisor);
    PUSH(&cx->arena, level->reciprocals,
         ir_let(cx, level->before, level->loop->span, name,
                ir_support_call(cx, "ndt_make_divisor", type_support(cx, "ndt_divisor"), 0, args)));
    return LAST(level->reciprocals);
}

static bool replace_division(Expr *expr, void *data) {
    const Finder *f = data;
    Context *cx = f->l->cx;
    bool divides =
        expr->kind == EXPR_BINARY && (expr->op == OP_FLOORDIV || expr->op == OP_MOD) && is_integer(expr->type);
    if (!divides || expr->interior || ir_pending_checks(expr) || !f->levels.count) return true;
    Expr *divisor = ARG(expr, 1);
    if (divisor->kind == EXPR_CONST || ir_has_check(divisor)) return true;

    EACH(level, f->levels) {
        if (!is_invariant(divisor, &level->changing)) continue;
        bool is_worth = level->loop->kind == STMT_FOR ? !is_short_loop(level->loop) : level != LAST(f->levels);
        if (is_cuda(f->l)) {
            is_worth = f->in_prange;
            for (int outer = 0; outer < level_index; outer++) is_worth &= !is_prange(f->levels.items[outer]->loop);
        }
        if (!is_worth || is_invariant(expr, &level->changing)) return true;
        Exprs args = EXPRS(cx, reciprocal_at(cx, level, divisor), ARG(expr, 0), divisor);
        Span span = expr->span;
        *expr = *ir_apply(cx, expr->op == OP_MOD ? MEANS_REMAINDER : MEANS_QUOTIENT, expr->type, args);
        expr->span = span;
        note_loop(cx, f->l->program, LAST(f->levels)->loop->span, NOTE_DIVISOR, NULL,
                  "It multiplies by a reciprocal where it would divide by an integer that does not change.");
        break;
    }
    return true;
}

static Block replace_in(Finder *f, Block block) {
    Context *cx = f->l->cx;
    Block out = {0};
    EACH(stmt, block) {
        if (stmt->kind != STMT_FOR) // a division in a bound would keep a nest from joining
            EACH(expr, stmt->exprs) ir_visit_expr(expr, replace_division, f);
        bool loops = stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE, was_in_prange = f->in_prange;
        Level level = {.loop = stmt, .before = &out};
        if (loops) level.changing = ir_assigned_vars(cx, ir_block_of(&stmt));
        if (loops) PUSH(&cx->arena, f->levels, &level);
        f->in_prange |= is_prange(stmt);
        stmt->body = replace_in(f, stmt->body);
        f->in_prange = was_in_prange;
        f->levels.count -= loops;
        stmt->orelse = replace_in(f, stmt->orelse);
        PUSH(&cx->arena, out, stmt);
    }
    return out;
}

void multiply_by_reciprocals(Lowerer *l, Function *function) {
    if (function->is_cold || function->is_outlined || function->is_builtin || ir_is_library(function)) return;
    if (function->effects & EFFECT_LOOPS && function->effects & EFFECT_SCALAR)
        function->body = replace_in(&(Finder){l}, function->body);
}
