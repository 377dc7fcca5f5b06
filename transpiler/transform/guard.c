// Replaces checks with one test of an export's arguments, wherever the operands' ranges follow from those.
//
//     def add(x, y):                       if len(x) <= len(y):  the same loop with no checks
//         for i in prange(len(x)):   to    else:                 the loop as it was, which raises the error
//             x[i] += y[i]
//
// A check that the test cannot stand for, such as that of an index read from an array, stays in both forms.
#include "analysis/ranges.h"
#include "transform/passes.h"

enum { MOST_STEPS_OF_PROOF = 1 << 19, DEEPEST_CALL = 16 };

// A helper's operation is met once for each call, and loses a check only if every meeting proves it.
typedef struct {
    unsigned proved, failed;
} Verdict;

typedef struct {
    Proof proof;
    Map verdicts; // by Expr, or by Stmt for the test of a vector's elements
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
    p->is_loose |= w->is_conditional && p->required.count > before.required;
    if (!is_proved) rewind_proof(p, before);
}

// `count` elements from `index` on, which may count from the end.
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

static bool prove_check(Proof *p, Known *known, Expr *expr, int bit) {
    if (p->steps_left < 0) return false;
    if (expr->kind == EXPR_ELEMENT)
        return counts_along(p, known, ARG(expr, bit + 1), ARG(expr, 0), bit) ||
               prove_index(p, known, ARG(expr, bit + 1), 1, length_of(p, known, ARG(expr, 0), bit));
    if (ir_means(expr, MEANS_POSITION)) return prove_index(p, known, ARG(expr, 0), 1, range_of(p, known, ARG(expr, 1)));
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

// What is left once the statement may have set its variables.
static Known *forget(Proof *p, Known *known, Stmt *stmt) {
    Forgetting f = {p, known};
    ir_visit_stmts(ir_block_of(&stmt), forget_assigned, &f);
    return f.known;
}

// The failure of an `if` that tests whether a vector's elements are all there, or NULL.
static const Stmt *run_failure(const Stmt *stmt) {
    const Stmt *only = stmt->kind == STMT_IF && stmt->body.count == 1 ? stmt->body.items[0] : NULL;
    return only && only->kind == STMT_FAIL && only->site->elements ? only : NULL;
}

static Known *prove_branches(Walk *w, Known *known, Stmt *stmt) {
    Proof *p = &w->proof;
    Expr *test = stmt->exprs.items[0];
    const Stmt *failure = run_failure(stmt);
    if (failure) { // this test may be dropped, so nothing can be learnt from it
        ProofMark before = mark_proof(p);
        Range length = range_of(p, known, LAST(failure->exprs));
        judge(w, stmt, 1, before, prove_index(p, known, failure->exprs.items[0], failure->site->elements, length));
        return known;
    }
    Known *if_true = know_outcome(p, known, test, true), *if_false = know_outcome(p, known, test, false);
    prove_block(w, if_true, stmt->body);
    prove_block(w, if_false, stmt->orelse);
    return forget(p,
                  !ir_falls_through(stmt->body)     ? if_false
                  : !ir_falls_through(stmt->orelse) ? if_true
                                                    : known,
                  stmt);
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

// Copies the functions that an export reaches, less the checks that have been proved.
typedef struct {
    Context *cx;
    const Map *verdicts;
    bool is_cold;
    Map *shared; // the copies made for any export, by what each has dropped and what it calls
    Map made;    // from each original to its copy
    Text key;    // of the function being copied
} Copier;

static unsigned proved_checks(const Copier *c, const void *operation) {
    const Verdict *verdict = map_get_at(c->verdicts, operation);
    return verdict ? verdict->proved & ~verdict->failed : 0;
}

static void strip_expr(Copier *c, const Expr *original, Expr *copy) {
    copy->checks &= (uint8_t)~proved_checks(c, original);
    if (original->checks) text_add_char(&c->key, (char)('0' + copy->checks));
    EACH(arg, original->args) strip_expr(c, arg, ARG(copy, arg_index));
}

static Block strip_block(Copier *c, Block original, Block copy) {
    Block kept = {0};
    EACH(stmt, original) {
        Stmt *twin = copy.items[stmt_index];
        if (run_failure(stmt)) text_add_char(&c->key, (char)('0' + proved_checks(c, stmt)));
        if (proved_checks(c, stmt)) continue;
        EACH(expr, stmt->exprs) strip_expr(c, expr, twin->exprs.items[expr_index]);
        twin->body = strip_block(c, stmt->body, twin->body);
        twin->orelse = strip_block(c, stmt->orelse, twin->orelse);
        PUSH(&c->cx->arena, kept, twin);
    }
    return kept;
}

static void use_copy(Function **callee, void *data) {
    Copier *c = data;
    Function *copy = map_get_at(&c->made, *callee);
    if (copy) *callee = copy;
    text_format(&c->key, " %p", (void *)*callee);
}

static Function *copy_export(Copier *c, Function *export) {
    Arena *arena = &c->cx->arena;
    Functions failing = {0};
    EACH(function, ir_reachable(c->cx, (Functions){&export, 1})) {
        bool is_wanted = function->effects & (c->is_cold ? EFFECT_FAILS | EFFECT_PARALLEL : EFFECT_FAILS);
        if (!is_wanted || ir_is_library(function)) continue;
        PUSH(arena, failing, function);
        map_set_at(arena, &c->made, function, ir_copy_function(c->cx, function));
    }
    EACH(function, failing) {
        Function *copy = map_get_at(&c->made, function);
        c->key = (Text){arena};
        text_format(&c->key, "%p %d ", (void *)function, c->is_cold);
        copy->body = strip_block(c, function->body, copy->body);
        ir_visit_callees(copy->body, use_copy, c);
        copy->is_cold = c->is_cold;
        if (function->effects & EFFECT_RECURSES) continue; // it can fail anyway, and its callers already name it
        copy->effects &= ~(unsigned)EFFECT_FAILS;
        ir_summarize(c->cx, copy);
        if (!map_get(c->shared, c->key.data)) map_set(arena, c->shared, c->key.data, copy);
        map_set_at(arena, &c->made, function, map_get(c->shared, c->key.data));
    }
    return map_get_at(&c->made, export);
}

void guard_export(Context *cx, Export *export, Map *copies) {
    Function *function = export->function;
    if (!(function->effects & EFFECT_FAILS) || ir_is_library(function)) return;
    Walk w = {{cx, function->span, .steps_left = MOST_STEPS_OF_PROOF}};
    Proof *p = &w.proof;
    Known *known = NULL;
    EACH(param, function->params) known = know(p, known, (Known){.kind = KNOWN_PARAMETER, param});
    prove_block(&w, known, function->body);
    if (!w.verdicts.entries.count) return;
    export->function = copy_export(&(Copier){cx, &w.verdicts, false, copies}, function);
    if (!p->required.count) return;
    ir_add(cx, &p->test, STMT_RETURN, p->span, EXPRS(cx, ir_int(cx, T_BOOL, true)));
    export->guard = NEW(&cx->arena, Function);
    *export->guard = (Function){arena_format(&cx->arena, "%s_stays_in_bounds", function->name), p->span,
                                function->params, T_BOOL, p->test};
    export->fallback = copy_export(&(Copier){cx, &(Map){}, !p->is_loose, copies}, function);
    export->fallback->name = arena_format(&cx->arena, "%s_checked", function->name);
}
