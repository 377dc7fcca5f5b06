// Lets the GPU run a `range` loop that can raise an error in parallel, once a rehearsal has shown that it will not.
//
//     for i in range(n):                      would_fail = False
//         y[i] = x[where[i]]      becomes     for i in prange(n): would_fail |= where[i] is outside x
//                                             if not would_fail: for i in prange(n): y[i] = x[where[i]]
//                                             else: for i in range(n): y[i] = x[where[i]]
//
// So an error still stops the loop at the first iteration that has one. The rehearsal stores nothing, so its tests must
// not depend on what the loop stores.
#include "transform/inline.h"
#include "transform/schedule/scheduler.h"

struct Rehearsal {
    Block body;   // the loop's, as far as its last failure, with no stores
    bool is_late; // a store comes before that failure
    bool adds_floats;
    Block as_written;
};

static bool find_unnamed_load(Expr *expr, void *found) {
    *(bool *)found |= expr->kind == EXPR_AT || (ir_is_element(expr) && ARG(expr, 0)->kind != EXPR_VAR) ||
                      (expr->kind == EXPR_CALL && expr->function->effects & EFFECT_READS);
    return true;
}

static bool find_endless_call(Expr *expr, void *found) {
    *(bool *)found |= expr->kind == EXPR_CALL && expr->function->effects & EFFECT_LOOPS;
    return true;
}

typedef struct {
    Context *cx;
    Reductions reductions;
} Stripper;

// Drops the statements whose results outlive the iteration.
static void drop_result(Stmt *stmt, Block *out, void *data) {
    const Stripper *s = data;
    const Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
    bool is_result = stmt->kind == STMT_ASSIGN && !var;
    EACH(reduction, s->reductions) is_result |= reduction.var == var;
    if (!is_result) PUSH(&s->cx->arena, *out, stmt);
}

// Writes `if x > h[k]: h[k] = x` as one assignment, whose checks then do not depend on `h`.
static void spell_as_update(Stmt *stmt, Block *out, void *cx) {
    Stmt *update = stmt->kind == STMT_IF ? choice_as_update(cx, stmt) : NULL;
    bool fits = update && update->kind == STMT_ASSIGN && ir_is_element(update->exprs.items[0]);
    ir_extend(cx, out, fits ? ir_copy_block(cx, ir_block_of(&update), NULL) : ir_block_of(&stmt));
}

static bool is_float_addition(const Expr *expr) {
    return expr->kind == EXPR_BINARY && (expr->op == OP_ADD || expr->op == OP_SUB) && is_float(lane_type(expr->type));
}

typedef struct {
    bool adds;      // it has a sum of floats
    bool hides_sum; // it has one that unfuse_sum does not reach
} Sums;

static bool find_sum(Expr *expr, void *data) {
    Sums *found = data;
    found->adds |= is_float_addition(expr);
    found->hides_sum |= is_float_addition(expr) && expr->type != T_F32 && expr->type != T_F64;
    return true;
}

static Sums find_sums(Context *cx, Block block) {
    Function *holder = &(Function){.body = block};
    Sums own = {0}, called = {0};
    EACH(function, ir_reachable(cx, (Functions){&holder, 1}))
        ir_visit_exprs(function->body, find_sum, function == holder ? &own : &called);
    own.hides_sum |= called.adds;
    return own;
}

// The GPU's compiler fuses a sum with a product only where that has no other use, which may differ between the two
// passes. So both round every product.
static bool unfuse_sum(Expr *expr, void *data) {
    Context *cx = data;
    if (!is_float_addition(expr) || (expr->type != T_F32 && expr->type != T_F64)) return true;
    Expr *addend = expr->op == OP_SUB ? ir_unary(cx, OP_NEG, ARG(expr, 1)) : ARG(expr, 1);
    const char *name = arena_format(&cx->arena, "ndt_unfused_sum_%s", expr->type->name);
    *expr = *ir_support_call(cx, name, expr->type, 0, EXPRS(cx, ARG(expr, 0), addend));
    return true;
}

static bool unfuse_sums(Stmt *stmt, void *cx) {
    EACH(expr, stmt->exprs) ir_visit_expr(stmt->exprs.items[expr_index] = ir_copy_expr(cx, expr, NULL), unfuse_sum, cx);
    return true;
}

Rehearsal *plan_rehearsal(Scheduler *s, const Function *function, Stmt *loop, Reductions reductions) {
    Context *cx = s->cx;
    // With no checks, the iterations after an error could leave their arrays.
    bool holds_pranges = ir_block_effects(loop->body) & EFFECT_PARALLEL;
    bool is_unfit = function->no_check || (holds_pranges && !holds_light_array_ops(s, loop)) ||
                    ir_effects_of_exprs(ir_block_of(&loop)) & EFFECTS_ORDERED;
    if (is_unfit) return NULL;

    Block body = ir_copy_block(cx, loop->body, NULL);
    ir_visit_stmts(body, make_serial, NULL);
    body = with_tests(cx, ir_rewrite(cx, body, spell_as_update, cx));
    while (body.count && !ir_has(ir_block_of(&LAST(body)), STMT_FAIL)) body.count--;
    Rehearsal *rehearsal = NEW(&cx->arena, Rehearsal);
    rehearsal->is_late = ir_block_effects(body) & EFFECT_WRITES;
    rehearsal->body = drop_dead_assignments(cx, ir_rewrite(cx, body, drop_result, &(Stripper){cx, reductions}));

    // A `while` loop might never end in an iteration that the loop as written does not reach.
    is_unfit = ir_has(rehearsal->body, STMT_WHILE);
    ir_visit_exprs(rehearsal->body, find_endless_call, &is_unfit);
    if (rehearsal->is_late) {
        ir_visit_exprs(rehearsal->body, find_unnamed_load, &is_unfit);
        // A store that has been dropped may have gone to a local variable, through a pointer or a view.
        EACH(entry, ir_mentioned_vars(cx, loop->body).entries) is_unfit |= ir_lives_in_memory(entry.value);
    }
    Sums sums = s->program->options.strict_fp ? (Sums){0} : find_sums(cx, rehearsal->body);
    if (is_unfit || sums.hides_sum || (holds_pranges && sums.adds)) return NULL;
    rehearsal->adds_floats = sums.adds;
    rehearsal->as_written = own_copy(cx, function, loop);
    ir_leave_plain(rehearsal->as_written);
    return rehearsal;
}

bool is_rehearsal_true(Scheduler *s, Pranges trace, const Stmt *loop, const Rehearsal *rehearsal,
                       Assumptions *assumed) {
    Map loaded = {0};
    EACH(load, rehearsal->is_late ? find_elements(s->cx, rehearsal->body) : NO_EXPRS)
        map_set_at(&s->cx->arena, &loaded, ARG(load, 0)->var, load);
    EACH(prange, trace) {
        if (prange->stmt != loop || !loaded.entries.count) continue;
        EACH(write, prange->accesses) {
            if (write->kind == ACCESS_READ || !write->at.root) continue;
            if (!assume_distinct(prange, write->at.root, assumed)) return false;
            EACH(other, prange->accesses) {
                if (other->at.root != write->at.root) continue;
                const Expr *array = array_of(prange, other);
                if (!array || map_get_at(&loaded, array->var)) return false;
            }
        }
    }
    return true;
}

static bool soften_failure(Stmt *stmt, void *cx) {
    if (stmt->kind == STMT_FOR) stmt->span = NO_SPAN; // the notes belong to the loop that does the work
    if (stmt->kind == STMT_FAIL) *stmt = (Stmt){STMT_RETURN, stmt->span, EXPRS(cx, ir_int(cx, T_BOOL, true))};
    return true;
}

void add_rehearsal(Scheduler *s, Block *out, Stmt *loop, const Rehearsal *rehearsal) {
    Context *cx = s->cx;
    Span span = loop->span;
    Block trial = {0};
    Expr *would_fail = ir_let(cx, out, span, "would_fail", ir_zero(cx, T_BOOL));
    Stmt *rehearsing = ir_for(cx, &trial, span, loop->loop.counter, LOOP_START(loop), LOOP_STOP(loop), LOOP_STEP(loop));
    rehearsing->loop.parallel = rehearsing->loop.is_inferred = rehearsing->loop.is_rehearsal = true;
    PUSH(&cx->arena, rehearsing->loop.reductions, {would_fail->var, {OP_BIT_OR}});
    Expr *fails = ir_let(cx, &rehearsing->body, span, "fails", ir_zero(cx, T_BOOL));
    ir_visit_stmts(rehearsal->body, soften_failure, cx);
    if (rehearsal->adds_floats) {
        ir_visit_stmts(rehearsal->body, unfuse_sums, cx);
        ir_visit_stmts(loop->body, unfuse_sums, cx);
        ir_visit_stmts(rehearsal->as_written, unfuse_sums, cx);
    }

    // A `continue` after a failure is skipped with all the rest, so the reduction is reached.
    return_by_flag(cx, &rehearsing->body, span, rehearsal->body, fails->var);
    ir_assign(cx, &rehearsing->body, span, would_fail, ir_binary(cx, OP_BIT_OR, would_fail, fails));
    Map renamed = {0};
    EACH(entry, ir_assigned_vars(cx, trial).entries)
        if (entry.key != would_fail->var) ir_rename(cx, &renamed, entry.value);
    ir_extend(cx, out, ir_copy_block(cx, trial, &renamed));

    Stmt *choice = ir_if(cx, out, span, ir_unary(cx, OP_NOT, ir_var(cx, would_fail->var)));
    PUSH(&cx->arena, choice->body, loop);
    choice->orelse = rehearsal->as_written;
    note_loop(cx, s->program, span, NOTE_REHEARSED, NULL,
              "A first pass runs only its checks. If one fails, it runs in order, in one thread, up to that error.");
}
