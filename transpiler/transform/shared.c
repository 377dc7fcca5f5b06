// Makes each prange give the result that it would in order, from the verdicts of races.c.
//
//     for i in prange(n):                     part = 0
//         y[k] += x[i]           becomes      for i in prange(n):  # reduces (part, +)
//                                                 part += x[i]
//                                             if 0 < n: y[k] += part
//
// An update that iterations share takes the first of these forms that fits:
//
//     y[k] += x[i], with k fixed      a reduction into a variable, which is added to y[k] after the loop
//     y[j] += a[i, j], in a nest      a loop interchange, and then the same
//     h[x[i]] += 1, on the CPU        the loop runs in order, since an atomic costs more than such a body
//     any other                       an atomic
//
// A helper that holds such an update is inlined first, so that its other callers keep the plain form.
#include "transform/inline.h"
#include "transform/passes.h"
#include "transform/races.h"

enum {
    MOST_ROUNDS = 64,
    COST_OF_AN_ATOMIC = 32, // in the units of ir_cost. Other cores' stores make it much more
};

typedef struct {
    Context *cx;
    const Program *program;
    Map replacements; // from a statement to a Block
    Map versions;     // from a loop to its Versions
    Map touched;      // the functions that hold those
    Map moved;        // the loops that have changed in this round
    Map updaters;     // the functions that make an update by compare-and-swap, by name
} Rewriter;

// Loop versioning: these are the other forms of a loop, and the tests that choose between them at run time.
typedef struct {
    Block bounds;    // the statements that work out any bound with an effect or a check
    Expr *ends_meet; // chooses `serial`, in which the inner pranges run in order too
    Stmt *serial;
    Block before;      // the statements that work out the other tests
    Expr *needs_order; // chooses a copy of the loop that runs in order
    Expr *is_shared;   // chooses the loop with atomics over `unshared`
    Stmt *unshared;
} Versions;

static Block *replace(Rewriter *r, Function *function, const Stmt *stmt) {
    Block *block = map_get_at(&r->replacements, stmt);
    if (!block) map_set_at(&r->cx->arena, &r->replacements, stmt, block = NEW(&r->cx->arena, Block));
    map_set_at(&r->cx->arena, &r->touched, function, function);
    return block;
}

static void run_in_order(Context *cx, Stmt *loop, const char *why) {
    loop->loop.parallel = false;
    loop->loop.reductions = (Reductions){0};
    loop->loop.remark = arena_format(&cx->arena, "The iterations of this prange run in order, since %s.", why);
}

// Copies the loop, with its own variables for all but those that the loop reduces.
static Stmt *copy_prange(Context *cx, Stmt *loop) {
    Map renamed = {0};
    EACH(entry, ir_assigned_vars(cx, ir_block_of(&loop)).entries) ir_rename(cx, &renamed, entry.value);
    EACH(reduction, loop->loop.reductions) map_set_at(&cx->arena, &renamed, reduction.var, NULL);
    return ir_copy_block(cx, ir_block_of(&loop), &renamed).items[0];
}

static bool make_serial(Stmt *stmt, void *data) {
    (void)data;
    if (stmt->kind != STMT_FOR) return true;
    stmt->loop.parallel = false;
    stmt->loop.reductions = (Reductions){0};
    stmt->loop.shaped = true; // it is seldom run, so it gets no faster forms
    return true;
}

static Stmt *serial_copy(Context *cx, Stmt *loop) {
    Stmt *copy = copy_prange(cx, loop);
    ir_visit_stmts(ir_block_of(&copy), make_serial, NULL);
    copy->loop.remark =
        "With these values a negative index or an overflow may make two iterations meet, so they take turns.";
    return copy;
}

static void rewrite_stmt(Stmt *stmt, Block *out, void *data) {
    const Rewriter *r = data;
    Context *cx = r->cx;
    const Block *replacement = map_get_at(&r->replacements, stmt);
    const Versions *versions = map_get_at(&r->versions, stmt);
    if (versions) ir_extend(cx, out, versions->bounds);
    if (versions && versions->ends_meet) {
        Stmt *choice = ir_if(cx, out, stmt->span, ir_copy_expr(cx, versions->ends_meet, NULL));
        PUSH(&cx->arena, choice->body, versions->serial);
        out = &choice->orelse;
    }
    if (versions) ir_extend(cx, out, versions->before);
    if (versions && versions->needs_order) {
        Stmt *choice = ir_if(cx, out, stmt->span, ir_copy_expr(cx, versions->needs_order, NULL));
        PUSH(&cx->arena, choice->body, copy_prange(cx, versions->unshared ? versions->unshared : stmt));
        run_in_order(cx, LAST(choice->body), "with these values they touch the same elements");
        out = &choice->orelse;
    }
    if (versions && versions->is_shared) {
        Stmt *choice = ir_if(cx, out, stmt->span, ir_copy_expr(cx, versions->is_shared, NULL));
        PUSH(&cx->arena, choice->orelse, versions->unshared);
        out = &choice->body;
    }
    ir_extend(cx, out, replacement ? *replacement : ir_block_of(&stmt));
}

// Gives the block that takes the update's place, within any `if` that it has.
static Block *replace_update(Rewriter *r, const Access *access) {
    Context *cx = r->cx;
    Update update = access->update;
    Block *out = replace(r, access->function, update.stmt);
    if (!access->function->no_check) check_narrowing(cx, update_store(update), update.how);
    if (update.load) {
        Expr *loaded = LAST(update.load->exprs);
        Block *instead = replace(r, access->function, update.load);
        if (ir_is_stored(loaded)) ir_let(cx, instead, update.load->span, "checked", ir_address(cx, loaded));
    }
    return update.plain->kind == STMT_IF ? &ir_if(cx, out, update.plain->span, update.plain->exprs.items[0])->body
                                         : out;
}

static bool inline_on_path(Rewriter *r, const CallPath *call) {
    Context *cx = r->cx;
    Stmt *stmt = call ? call->stmt : NULL;
    if (!stmt || call->callee->calls_itself || map_get_at(&r->replacements, stmt)) return false;
    Block *out = replace(r, call->caller, stmt);
    Expr *result = inline_call(cx, out, stmt->span, ir_called(stmt), ir_private_copy(cx, call->callee), NULL);
    if (stmt->kind == STMT_ASSIGN) ir_assign(cx, out, stmt->span, stmt->exprs.items[0], result);
    return true;
}

static bool inline_helpers(Rewriter *r, const Verdict *verdict) {
    bool inlined = false;
    EACH(call, verdict->callers) inline_on_path(r, call);
    if (verdict->callers.count) return true;
    EACH(shared, verdict->shared) inlined |= inline_on_path(r, shared.call);
    return inlined;
}

// Finds the values of the loop's variables that are assigned once, from a loop-invariant expression.
static void find_invariants(Context *cx, Map *values, const Map *assignments, Block block) {
    EACH(stmt, block) {
        find_invariants(cx, values, assignments, stmt->body);
        find_invariants(cx, values, assignments, stmt->orelse);
        if (!is_plain_assignment(stmt) || count_of(assignments, stmt->exprs.items[0]->var) != 1) continue;
        Expr *value = ir_copy_expr(cx, LAST(stmt->exprs), values);
        if (is_invariant(value, assignments) && ir_cost(ir_block_of(&stmt)) < COST_OF_AN_ATOMIC &&
            values->entries.count < 16)
            map_set_at(&cx->arena, values, stmt->exprs.items[0]->var, value);
    }
}

static bool is_fixed_place(const Expr *place, const Map *assignments) {
    EACH(arg, ir_place_root(place)->args) {
        const Expr *pointed = arg->kind == EXPR_ADDRESS ? ARG(arg, 0) : NULL;
        if (pointed ? pointed->kind != EXPR_VAR && !is_fixed_place(pointed, assignments)
                    : !is_invariant(arg, assignments))
            return false;
    }
    return true;
}

// Turns each shared update of a loop-invariant element into a reduction of a partial result, and says whether there was
// one. The element gets that result only if an iteration would have updated it, since its index may be bad otherwise.
static bool reduce_into_variable(Rewriter *r, const Verdict *verdict) {
    Context *cx = r->cx;
    Stmt *loop = verdict->prange->stmt;
    Span span = loop->span;
    Map assignments = count_assignments(cx, ir_block_of(&loop)), invariants = {0};
    Block before = {0}, after = {0};
    find_invariants(cx, &invariants, &assignments, loop->body);
    EACH(shared, verdict->shared) {
        Update update = shared.access->update;
        Expr *given = update_place(update), *place = ir_copy_expr(cx, given, &invariants);
        if (shared.call || map_get_at(&r->replacements, update.stmt) || !is_fixed_place(place, &assignments)) continue;
        Expr *partial = ir_let(cx, &before, span, "part", combiner_identity(cx, update.how, place->type));
        Expr *is_updated = ir_let(cx, &before, span, "is_updated", ir_zero(cx, T_BOOL));

        Block *out = replace_update(r, shared.access);
        if (ir_has_check(place)) ir_let(cx, out, update.stmt->span, "checked", ir_address(cx, place));
        ir_assign(cx, out, update.stmt->span, partial,
                  with_place_as(cx, LAST(update_store(update)->exprs), given, partial));

        bool is_sure = ir_is_int(LOOP_STEP(loop), 1) && is_invariant(LOOP_START(loop), &assignments) &&
                       is_invariant(LOOP_STOP(loop), &assignments) && shared.access->facts->counter &&
                       shared.access->innermost == loop;
        if (is_sure)
            LAST(LAST(before)->exprs) = ir_binary(cx, OP_LT, LOOP_START(loop), LOOP_STOP(loop));
        else
            ir_assign(cx, out, update.stmt->span, is_updated, ir_int(cx, T_BOOL, true));
        ir_assign(cx, &ir_if(cx, &after, update.stmt->span, is_updated)->body, update.stmt->span, place,
                  combiner_apply(cx, update.how, place, partial));
    }

    if (!before.count) return false;
    Block *out = replace(r, verdict->prange->function, loop);
    ir_extend(cx, out, ir_copy_block(cx, before, NULL));
    PUSH(&cx->arena, *out, loop);
    ir_extend(cx, out, after);
    return true;
}

// Whether a `range` loop does nothing but make the shared updates, which leaves it as free of any order as they are.
static bool only_updates(Context *cx, const Verdict *verdict, const Stmt *loop) {
    Map assignments = count_assignments(cx, verdict->prange->stmt->body), updates = {0};
    EACH(shared, verdict->shared) map_set_at(&cx->arena, &updates, shared.access->update.stmt, cx);
    EACH(stmt, loop->body) {
        const Var *var =
            stmt->kind == STMT_ASSIGN && stmt->exprs.items[0]->kind == EXPR_VAR ? stmt->exprs.items[0]->var : NULL;
        bool is_private = var && !var->addressed && count_of(&assignments, var) == 1 &&
                          !mentions_var(LAST(stmt->exprs), var) &&
                          !(ir_expr_effects(LAST(stmt->exprs)) & EFFECT_WRITES);
        if (!is_private && !map_get_at(&updates, stmt)) return false;
    }
    return loop->kind == STMT_FOR && !loop->loop.remark && !loop->loop.unroll &&
           !verdict->prange->stmt->loop.reductions.count;
}

// Interchanges a perfect nest whose inner loop alone picks the shared elements, and says whether it did. That is legal
// since both loops are free of any order.
static bool interchange(Rewriter *r, const Verdict *verdict) {
    Context *cx = r->cx;
    Stmt *outer = verdict->prange->stmt, *inner = LAST(outer->body);
    Map changing = ir_assigned_vars(cx, ir_block_of(&outer));
    if (!(is_prange(inner) || only_updates(cx, verdict, inner)) || verdict->has_inner_verdict) return false;
    if (verdict->ends_meet && !only_updates(cx, verdict, inner)) return false;
    EACH(shared, verdict->shared)
        if (shared.variance.varies != loop_bit(shared.depth + 1)) return false;
    EACH(stmt, outer->body)
        if (stmt != inner && (!is_plain_assignment(stmt) || mentions_var(LAST(stmt->exprs), stmt->exprs.items[0]->var)))
            return false;
    for (int side = 0; side < 2; side++)
        EACH(bound, (side ? inner : outer)->exprs)
            if (!is_invariant(bound, &changing) || ir_has_check(bound)) return false;
    EACH(reduction, inner->loop.reductions) {
        bool is_outer_too = false;
        EACH(other, outer->loop.reductions) is_outer_too |= other.var == reduction.var;
        if (!is_outer_too) return false;
    }

    inner->loop.parallel = true;
    Stmt old = *outer;
    old.body.count--;
    ir_extend(cx, &old.body, inner->body);
    *outer = *inner;
    *inner = old;
    outer->body = (Block){0};
    PUSH(&cx->arena, outer->body, inner);
    map_set_at(&cx->arena, &r->touched, verdict->prange->function, verdict->prange->function);
    return true;
}

// Whether the CPU is better off with no threads, or no vector lanes, than with atomics.
static bool prefers_order(const Rewriter *r, const Verdict *verdict) {
    if (r->program->options.target != NDT_CPU || !verdict->shared.count) return false;
    Map updates = {0};
    EACH(shared, verdict->shared) {
        const Stmt *loop = shared.access->innermost;
        intptr_t count = (intptr_t)map_get_at(&updates, loop) + 1;
        map_set_at(&r->cx->arena, &updates, loop, (void *)count);
        if (ir_cost(loop->body) < (double)count * COST_OF_AN_ATOMIC) return true;
    }
    return !verdict->is_outermost;
}

// Returns a function that makes the update in a compare-and-swap loop, for the cases that have no native atomic.
static Function *swapping_update(Rewriter *r, Span span, Combiner how, const Type *type) {
    Context *cx = r->cx;
    const char *name = arena_format(&cx->arena, "atomic_%s_%s", combiner_name(how), type->name);
    Function *function = map_get(&r->updaters, name);
    if (function) return function;
    map_set(&cx->arena, &r->updaters, name, function = NEW(&cx->arena, Function));
    *function = (Function){name, span, .result = T_VOID};
    Expr *place = ir_var(cx, ir_new_var(cx, "place", type_pointer(cx, type))),
         *value = ir_var(cx, ir_new_var(cx, "value", type));
    PUSH(&cx->arena, function->params, place->var);
    PUSH(&cx->arena, function->params, value->var);

    const unsigned effects = EFFECT_READS | EFFECT_WRITES | EFFECT_SCALAR;
    Expr *seen = ir_let(
        cx, &function->body, span, "seen",
        ir_support_call(cx, arena_format(&cx->arena, "ndt_peek_%s", type->name), type, EFFECT_READS, EXPRS(cx, place)));
    Block *attempt = &ir_add(cx, &function->body, STMT_WHILE, span, EXPRS(cx, ir_int(cx, T_BOOL, true)))->body;
    Exprs args = EXPRS(cx, place, ir_address(cx, seen), combiner_apply(cx, how, seen, value));
    Expr *is_done =
        ir_let(cx, attempt, span, "is_done",
               ir_support_call(cx, arena_format(&cx->arena, "ndt_swap_if_%s", type->name), T_BOOL, effects, args));
    ir_break_unless(cx, attempt, span, ir_unary(cx, OP_NOT, is_done));
    ir_summarize(cx, function);
    return function;
}

static bool move_to_span(Expr *expr, void *span) {
    if (expr->span.source) expr->span = *(Span *)span;
    return true;
}

static void make_atomic(Rewriter *r, const Access *access) {
    Context *cx = r->cx;
    Update update = access->update;
    if (map_get_at(&r->replacements, update.stmt)) return;
    Span span = update.stmt->span;
    Block *out = replace_update(r, access);
    Expr *place = update_place(update), *operand = update_operand(cx, update_store(update), update.how);
    if (update.stmt->kind == STMT_IF) { // a bad index fails in the test, and not in the store
        ir_visit_expr(place, move_to_span, &span);
        ir_visit_expr(operand, move_to_span, &span);
    }
    const Intrinsic *atomic = native_atomic(update.how, place->type);
    if (place->type == T_BOOL) { // every store that changes a bool gives it the same value
        Expr *unchanged = combiner_identity(cx, update.how, T_BOOL);
        Expr *pointer = ir_let(cx, out, span, "flag", ir_address(cx, place));
        ir_assign(cx, &ir_if(cx, out, span, unchanged->integer ? ir_unary(cx, OP_NOT, operand) : operand)->body, span,
                  ir_at(cx, pointer, ir_i64(cx, 0)), ir_unary(cx, OP_NOT, unchanged));
        return;
    }

    Exprs args = EXPRS(cx, ir_address(cx, place), operand);
    Expr *call = atomic ? ir_intrinsic(cx, atomic, place->type, args)
                        : ir_call(cx, swapping_update(r, span, update.how, place->type), args);
    ir_add(cx, out, STMT_EVAL, span, EXPRS(cx, call));
}

// Whether the loop can have a second form for the runs in which none of its updates is shared.
static bool is_sometimes_unshared(const Verdict *verdict) {
    EACH(shared, verdict->shared)
        if (shared.call) return false;
    return verdict->shared.count && !ir_is_int(verdict->updates_meet, 1) && !verdict->has_inner_verdict;
}

static bool lies_in_moved_loop(const Rewriter *r, const Prange *prange) {
    while (prange && !map_get_at(&r->moved, prange->stmt)) prange = prange->outer;
    return prange;
}

// Takes the steps that change what a later round finds, and says whether there were any. A loop is put in order merely
// to save atomics only as a last resort, when no other step applies.
static bool restructure(Rewriter *r, Verdicts verdicts) {
    Context *cx = r->cx;
    for (int is_last_resort = 0; is_last_resort < 2 && !r->moved.entries.count; is_last_resort++)
        EACH(verdict, verdicts) {
            Stmt *loop = verdict->prange->stmt;
            if (lies_in_moved_loop(r, verdict->prange)) continue;

            const char *why = NULL;
            if (!is_last_resort)
                why = verdict->in_order;
            else if (prefers_order(r, verdict) && !is_sometimes_unshared(verdict))
                why = "they update the same elements";
            bool may_move = !is_last_resort && verdict->shared.count && !verdict->stores_meet && !verdict->offsets;
            if (why) run_in_order(cx, loop, why);
            if (why && is_last_resort)
                loop->loop.shares_updates = !verdict->stores_meet && !verdict->ends_meet && !verdict->offsets;
            if (why || (!is_last_resort && inline_helpers(r, verdict)) ||
                (may_move && (reduce_into_variable(r, verdict) || interchange(r, verdict))))
                map_set_at(&cx->arena, &r->moved, loop, loop);
        }
    return r->moved.entries.count;
}

static Expr *clamped(Context *cx, Meaning which, Expr *value, int64_t shift, Expr *limit) {
    return ir_intrinsic(cx, extreme_intrinsic(which, false), T_I64,
                        EXPRS(cx, ir_binary(cx, OP_ADD, ir_copy_expr(cx, value, NULL), ir_i64(cx, shift)), limit));
}

// Adds a prange that finds out whether the offsets fall where the loop reads them, or an index counts from the end.
static Expr *test_offsets(Context *cx, Block *out, const Verdict *verdict) {
    const Stmt *loop = verdict->prange->stmt;
    Span span = loop->span;
    Expr *offsets = verdict->offsets, *k = ir_var(cx, ir_new_var(cx, "k", T_I64));
    Expr *overlap = ir_let(cx, out, span, "segments_overlap",
                           ir_binary(cx, OP_LT, LOOP_START(loop), ir_i64(cx, -verdict->first_offset)));
    Expr *last = ir_binary(cx, OP_SUB, ir_shape(cx, offsets, 0), ir_i64(cx, 1));
    Stmt *test =
        ir_for(cx, out, span, k->var, clamped(cx, MEANS_MAX, LOOP_START(loop), verdict->first_offset, ir_i64(cx, 0)),
               clamped(cx, MEANS_MIN, LOOP_STOP(loop), verdict->first_offset, last), ir_i64(cx, 1));
    test->loop.parallel = true;
    PUSH(&cx->arena, test->loop.reductions, {overlap->var, {OP_BIT_OR}});

    Expr *ends[2];
    for (int next = 0; next < 2; next++) {
        ends[next] = ir_expr(cx, EXPR_ELEMENT, offsets->type->element,
                             EXPRS(cx, offsets, ir_binary(cx, OP_ADD, k, ir_i64(cx, next))));
        ends[next]->in_range = 1;
    }
    for (int next = 0; next < 2; next++)
        if (verdict->offset_wraps && mentions_var(verdict->offset_wraps, verdict->ends[next]->var))
            ir_assign(cx, &test->body, span, verdict->ends[next], ir_cast(cx, T_I64, ends[next]));
    Expr *is_bad = either_test(cx, ir_binary(cx, OP_GT, ends[0], ends[1]), verdict->offset_wraps);
    ir_assign(cx, &test->body, span, overlap, ir_binary(cx, OP_BIT_OR, overlap, is_bad));
    return overlap;
}

// Moves each bound that has an effect or a check into a variable. The tests may use the bounds, whose errors must come
// first and whose work is to be done once.
static void bind_bounds(Context *cx, Block *out, Verdict *verdict) {
    Stmt *loop = verdict->prange->stmt;
    Expr **tests[] = {&verdict->ends_meet, &verdict->stores_meet, &verdict->updates_meet, &verdict->offset_wraps};
    EACH(bound, loop->exprs) {
        if (!ir_expr_effects(bound) && !ir_has_check(bound)) continue;
        Expr *value = loop->exprs.items[bound_index] = ir_let(cx, out, loop->span, "bound", bound);
        for (int i = 0; i < COUNT_OF(tests); i++)
            if (*tests[i]) *tests[i] = with_place_as(cx, *tests[i], bound, value);
    }
}

// Plans the versions of each loop, and makes atomics of the updates that are still shared.
static void finish(Rewriter *r, Verdicts verdicts) {
    Context *cx = r->cx;
    EACH(verdict, verdicts) {
        Stmt *loop = verdict->prange->stmt;
        Versions *versions = NEW(&cx->arena, Versions);
        bool is_optional = is_sometimes_unshared(verdict);
        EACH(shared, verdict->shared) is_optional &= !map_get_at(&r->replacements, shared.access->update.stmt);
        if (verdict->ends_meet || verdict->stores_meet || is_optional) bind_bounds(cx, &versions->bounds, verdict);

        versions->ends_meet = verdict->ends_meet;
        if (verdict->ends_meet) versions->serial = serial_copy(cx, loop);
        versions->needs_order = verdict->stores_meet;
        if (verdict->offsets)
            versions->needs_order =
                either_test(cx, versions->needs_order, test_offsets(cx, &versions->before, verdict));
        map_set_at(&cx->arena, &r->versions, loop, versions);
        map_set_at(&cx->arena, &r->touched, verdict->prange->function, verdict->prange->function);
        if (is_optional && prefers_order(r, verdict)) {
            versions->needs_order = either_test(cx, versions->needs_order, verdict->updates_meet);
            continue;
        }

        bool is_plain_outside = true;
        EACH(other, verdicts)
            if (other->shared.count && other->has_inner_verdict) is_plain_outside = false;
        if (is_optional && is_plain_outside) {
            versions->is_shared = verdict->updates_meet;
            versions->unshared = copy_prange(cx, loop);
        }
        EACH(shared, verdict->shared) make_atomic(r, shared.access);
    }
}

static void apply(Rewriter *r, bool is_final) {
    EACH(entry, r->touched.entries) {
        Function *function = entry.value;
        function->body = ir_copy_block(r->cx, ir_rewrite(r->cx, function->body, rewrite_stmt, r), NULL);
        if (!is_final) find_reductions(r->cx, function);
    }
}

void remove_races(Context *cx, Program *program, Functions roots) {
    Algebra algebra = {cx};
    int errors = cx->diagnostics.count;
    for (int round = 0;; round++) {
        Pranges all = {0};
        EACH(root, roots) {
            Pranges pranges = {0};
            EACH(prange, ir_is_library(root) ? pranges : find_accesses(&algebra, root))
                if (!prange->stmt->loop.is_array_op) PUSH(&cx->arena, pranges, prange);
            EACH(prange, pranges) PUSH(&cx->arena, all, prange);
            if (!round && root_index < program->exports.count && !root->no_check)
                test_overlap(&algebra, &program->exports.items[root_index], pranges);
        }
        Verdicts verdicts = judge_pranges(&algebra, all);
        if (cx->diagnostics.count > errors || (!round && !verdicts.count)) return;

        Rewriter r = {cx, program};
        if (round == MOST_ROUNDS)
            EACH(verdict, verdicts) verdict->in_order = "they update the same elements";
        bool is_final = !restructure(&r, verdicts);
        if (is_final) finish(&r, verdicts);
        apply(&r, is_final);
        if (is_final) break;
    }
    ir_summarize_all(cx, ir_reachable(cx, roots));
}
