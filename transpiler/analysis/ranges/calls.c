// Walks an exported function and all that it calls, and tries to prove each check from the symbolic ranges.
//
//     def add(x, y):
//         for i in prange(len(x)):      x[i] is proved as it stands, and y[i] by the test len(x) <= len(y).
//             x[i] += y[x[i]] + y[i]    y[x[i]] cannot be proved, and adds nothing to the test.
#include "analysis/ranges/symbolic.h"

enum { MOST_STEPS_OF_PROOF = 1 << 19, DEEPEST_CALL = 16 };

// An operation in a helper is visited once for each call, and loses a check only if every visit proves it.
typedef struct {
    unsigned proved, failed;
} Verdict;

typedef struct {
    Proof proof;
    Map verdicts; // from an Expr, or the Stmt that tests a vector's elements, to its Verdict
    Map blind;    // the functions that have been read with nothing known of their arguments
    int depth;
    bool is_conditional; // what is being read may be skipped
} Walk;

static void prove_block(Walk *w, Known *known, Block block);

static void judge(Walk *w, const void *operation, unsigned bit, ProofMark before, bool is_proved) {
    Proof *p = &w->proof;
    Verdict *verdict = map_get_at(&w->verdicts, operation);
    if (!verdict) map_set_at(&p->cx->arena, &w->verdicts, operation, verdict = NEW(&p->cx->arena, Verdict));
    *(is_proved ? &verdict->proved : &verdict->failed) |= bit;
    p->is_loose |= w->is_conditional && has_required_more(p, before);
    if (!is_proved) rewind_proof(p, before);
}

// Tries to prove that `count` elements from `index` on are in bounds. The index may count from the end.
static bool prove_index(Proof *p, Known *known, Expr *index, int count, Range length) {
    Range range = range_of(p, known, index);
    if (!range.low || !length.low) return false;
    bool is_natural = range.low->kind == EXPR_CONST && range.low->real >= 0;
    return (is_natural || require_at_most(p, ir_unary(p->cx, OP_NEG, length.low), 0, range.low)) &&
           require_at_most(p, range.high, count, length.low);
}

static bool prove_at_least(Proof *p, Known *known, Expr *value, BigInt lowest) {
    return require_at_most(p, ir_int(p->cx, T_F64, lowest), 0, range_of(p, known, value).low);
}

static bool prove_power(Proof *p, Known *known, const Expr *power) {
    Interval limits;
    Expr *varying = ir_power_limits(power, &limits);
    return varying && prove_at_least(p, known, varying, limits.low) &&
           require_at_most(p, range_of(p, known, varying).high, 0, ir_int(p->cx, T_F64, limits.high));
}

// The operand of the conversion is a min or a max, and one of its own operands already has the narrower type.
static bool prove_fits(Proof *p, Known *known, Expr *value, const Type *type, bool is_max) {
    Interval within = interval_of(value);
    if (is_max ? within.high <= type_highest(type) : within.low >= type_lowest(type)) return true;
    if (ir_means(value, is_max ? MEANS_MAX : MEANS_MIN))
        return prove_fits(p, known, ARG(value, 0), type, is_max) && prove_fits(p, known, ARG(value, 1), type, is_max);
    return is_max ? require_at_most(p, range_of(p, known, value).high, 0, ir_int(p->cx, T_F64, type_highest(type)))
                  : prove_at_least(p, known, value, type_lowest(type));
}

static bool prove_check(Proof *p, Known *known, Expr *expr, int bit) {
    if (p->steps_left < 0) return false;
    if (expr->kind == EXPR_ELEMENT)
        return counts_along(p, known, ARG(expr, bit + 1), ARG(expr, 0), bit) ||
               prove_index(p, known, ARG(expr, bit + 1), 1, length_of(p, known, ARG(expr, 0), bit));
    if (ir_means(expr, MEANS_POSITION)) return prove_index(p, known, ARG(expr, 0), 1, range_of(p, known, ARG(expr, 1)));
    if (expr->kind == EXPR_CAST && 1 << bit == CHECK_OVERFLOW)
        return ir_is_extreme(ARG(expr, 0)) &&
               prove_fits(p, known, ARG(expr, 0), expr->type, ir_means(ARG(expr, 0), MEANS_MAX));
    if (expr->kind != EXPR_BINARY) return false;
    if (1 << bit == CHECK_OVERFLOW) return prove_power(p, known, expr);
    bool divides = expr->op == OP_FLOORDIV || expr->op == OP_MOD;
    p->is_loose |= divides; // a negative divisor is no error
    return prove_at_least(p, known, ir_checked_operand(expr), divides);
}

static void prove_call(Walk *w, Known *known, const Function *callee, Expr *const *args) {
    Proof *p = &w->proof;
    if (!(callee->effects & EFFECT_FAILS) || map_get_at(&w->blind, callee)) return;
    const Stmt *launch = p->launch;
    bool is_blind = w->depth >= DEEPEST_CALL || p->steps_left < 0 || (w->depth && callee->effects & EFFECT_RECURSES);
    if (is_blind) {
        map_set_at(&p->cx->arena, &w->blind, callee, w);
        p->launch = NULL;
    }
    guard_stack(p->cx, callee->span);
    w->depth++;
    prove_block(w, is_blind ? NULL : know_arguments(p, known, callee, args), callee->body);
    w->depth--;
    p->launch = launch;
}

static void prove_expr(Walk *w, Known *known, Expr *expr) {
    Proof *p = &w->proof;
    bool was_conditional = w->is_conditional;
    EACH(arg, expr->args) {
        bool is_branch = arg_index && ir_is_conditional(expr);
        bool if_true = expr->kind == EXPR_SELECT ? arg_index == 1 : expr->op == OP_AND;
        w->is_conditional |= is_branch;
        prove_expr(w, is_branch ? know_outcome(p, known, ARG(expr, 0), if_true) : known, arg);
    }
    w->is_conditional = was_conditional;

    for (int bit = 0; expr->checks >> bit; bit++) {
        ProofMark before = mark_proof(p);
        if (expr->checks >> bit & 1) judge(w, expr, 1U << bit, before, prove_check(p, known, expr, bit));
    }
    if (expr->kind == EXPR_CALL) prove_call(w, known, expr->function, expr->args.items);
    w->is_conditional = was_conditional;
}

typedef struct {
    Proof *proof;
    Known *known;
} Forgetting;

static bool forget_assigned(Stmt *stmt, void *data) {
    Forgetting *f = data;
    int places = stmt->kind == STMT_ASM ? stmt->assembly.outputs : stmt->kind == STMT_ASSIGN;
    for (int i = 0; i < places; i++) {
        const Var *var = ir_place_var(stmt->exprs.items[i]);
        if (var) f->known = know(f->proof, f->known, (Known){.var = var});
    }
    if (stmt->kind == STMT_FOR) f->known = know(f->proof, f->known, (Known){.var = stmt->loop.counter});
    return f->proof->steps_left >= 0; // after that, nothing is proved
}

// Returns what is still known once the statement may have set its variables.
static Known *forget(Proof *p, Known *known, Stmt *stmt) {
    Forgetting f = {p, known};
    ir_visit_stmts(ir_block_of(&stmt), forget_assigned, &f);
    return f.known;
}

typedef struct {
    Context *cx;
    Map traded; // the arrays that a loop copies to or from
    bool only_copies;
} Trade;

static bool note_trade(Stmt *stmt, void *data) {
    Trade *trade = data;
    const Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
    if (!var || var->type->kind != TYPE_ARRAY || !map_get_at(&trade->traded, var)) return true;
    const Expr *value = LAST(stmt->exprs);
    trade->only_copies &= value->kind == EXPR_VAR && !var->addressed;
    if (value->kind == EXPR_VAR) map_set_at(&trade->cx->arena, &trade->traded, value->var, value->var);
    return true;
}

// An array that a loop only swaps with others, as in `a, b = b, a`, is still one of those that it started with.
static Known *know_swaps(Proof *p, Known *before, Known *after, Stmt *loop) {
    Context *cx = p->cx;
    EACH(entry, ir_assigned_vars(cx, loop->body).entries) {
        Var *var = entry.value;
        if (var->type->kind != TYPE_ARRAY || !has_value(p, before, var)) continue;
        Trade trade = {cx, .only_copies = true};
        map_set_at(&cx->arena, &trade.traded, var, var);
        for (int count = 0; count < trade.traded.entries.count;) {
            count = trade.traded.entries.count;
            ir_visit_stmts(loop->body, note_trade, &trade);
        }
        Expr *any = NULL, *either = ir_var(cx, ir_new_var(cx, "either", T_BOOL));
        EACH(other, trade.only_copies ? trade.traded.entries : (Map){0}.entries)
            if (has_value(p, before, other.key))
                any = any ? ir_select(cx, either, any, ir_var(cx, other.value)) : ir_var(cx, other.value);
        if (any && any->kind == EXPR_SELECT)
            after = know(p, after, (Known){.kind = KNOWN_VALUE, var, any, .where = before});
    }
    return after;
}

static Known *prove_branches(Walk *w, Known *known, Stmt *stmt) {
    Proof *p = &w->proof;
    Expr *test = stmt->exprs.items[0];
    const Stmt *failure = ir_vector_failure(stmt);
    if (failure) { // this test may be dropped, so nothing can be learnt from it
        ProofMark before = mark_proof(p);
        Range length = range_of(p, known, LAST(failure->exprs));
        judge(w, stmt, 1, before, prove_index(p, known, failure->exprs.items[0], failure->site->elements, length));
        return known;
    }

    Known *if_true = know_outcome(p, known, test, true), *if_false = know_outcome(p, known, test, false);
    prove_block(w, if_true, stmt->body);
    prove_block(w, if_false, stmt->orelse);

    if (!ir_falls_through(stmt->body)) return forget(p, if_false, stmt);
    if (!ir_falls_through(stmt->orelse)) return forget(p, if_true, stmt);
    return forget(p, known, stmt);
}

static void prove_launch(Walk *w, Known *known, const Stmt *launch) {
    Proof *p = &w->proof;
    p->launch = launch;
    p->launcher = known;
    w->is_conditional = true;
    prove_call(w, known, launch->kernel, launch->exprs.items + LAUNCH_ARGUMENTS);
    p->launch = NULL;
}

static bool may_jump(Block block) {
    return ir_has(block, STMT_RETURN) || ir_has(block, STMT_BREAK) || ir_has(block, STMT_CONTINUE);
}

static Known *prove_stmt(Walk *w, Known *known, Stmt *stmt) {
    Proof *p = &w->proof;
    Known *after = stmt->kind == STMT_IF ? NULL : forget(p, known, stmt);
    if ((stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE) && known) after = know_swaps(p, known, after, stmt);
    EACH(expr, stmt->exprs) prove_expr(w, stmt->kind == STMT_WHILE ? after : known, expr);
    w->is_conditional |= stmt->kind == STMT_IF || stmt->kind == STMT_WHILE || may_jump(stmt->body);

    switch (stmt->kind) {
    case STMT_IF: return prove_branches(w, known, stmt);
    case STMT_WHILE: prove_block(w, know_outcome(p, after, stmt->exprs.items[0], true), stmt->body); break;
    case STMT_FOR:
        prove_block(w, know(p, after, (Known){.kind = KNOWN_COUNTER, stmt->loop.counter, .loop = stmt, .where = known}),
                    stmt->body);
        break;
    case STMT_ASSIGN:
        if (stmt->exprs.items[0]->kind != EXPR_VAR) break;
        return know(p, known,
                    (Known){.kind = KNOWN_VALUE, stmt->exprs.items[0]->var, LAST(stmt->exprs), .where = known});
    case STMT_LAUNCH: prove_launch(w, known, stmt); break;
    default: break;
    }
    return after;
}

static void prove_block(Walk *w, Known *known, Block block) {
    EACH(stmt, block) {
        bool was_conditional = w->is_conditional;
        known = prove_stmt(w, known, stmt);
        w->is_conditional = was_conditional || may_jump(stmt->body) || may_jump(stmt->orelse);
    }
}

CallProof prove_checks(Context *cx, const Function *function) {
    Walk w = {{cx, function->span, .steps_left = MOST_STEPS_OF_PROOF}};
    Proof *p = &w.proof;
    Known *known = NULL;
    EACH(param, function->params) known = know(p, known, (Known){.kind = KNOWN_PARAMETER, param});
    prove_block(&w, known, function->body);

    if (!p->required.count) return (CallProof){.verdicts = w.verdicts};
    ir_add(cx, &p->test, STMT_RETURN, p->span, EXPRS(cx, ir_int(cx, T_BOOL, true)));
    return (CallProof){.verdicts = w.verdicts, .test = p->test, .is_loose = p->is_loose};
}

unsigned proved_checks(const CallProof *proof, const void *operation) {
    const Verdict *verdict = map_get_at(&proof->verdicts, operation);
    return verdict ? verdict->proved & ~verdict->failed : 0;
}
