// Recognises reductions: works out how the iterations of each prange combine into the variables from outside it, or
// refuses the loop.
//
//     for i in prange(n):                     for i in prange(n):  # reduces (total, +), (top, max), (found, |)
//         total -= x[i]                           total = total - x[i]
//         if x[i] > top:         becomes          top = max(top, x[i])
//             top = x[i]                          if x[i] == 2:
//         if x[i] == 2:                               found = found | True
//             found = True
//
// Lowering gives each thread and lane a copy of those variables that starts at the operation's identity, and combines
// the copies afterwards. So nothing else in the loop may read the variables.
#include "analysis/updates.h"
#include "transform/passes.h"

// An Accumulator records what a loop does to one variable from outside it.
typedef struct {
    Var *var;
    const Stmt *first; // its first assignment in the loop
    Combiner combiner;
    const Expr *constant; // the value that each assignment gives it, if it is a flag
    bool is_refused;
} Accumulator;

typedef struct {
    Context *cx;
    Function *function;
    Stmt *loop;
    Map outer;        // the variables from outside that the loop assigns
    Map accumulators; // from each of those to its Accumulator
    Map mentions;     // how often the loop mentions each variable
    Block before, after;
} Reducer;

static Accumulator *assigned_by(const Reducer *r, const Stmt *stmt) {
    const Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
    return var ? map_get_at(&r->accumulators, var) : NULL;
}

static bool assigns_outer(const Reducer *r, const Stmt *stmt) {
    return stmt->kind == STMT_ASSIGN && stmt->exprs.items[0]->kind == EXPR_VAR &&
           map_get_at(&r->outer, stmt->exprs.items[0]->var);
}

// `a, b = min((a, b), pair)` becomes the reduction of one tuple, which is taken apart after the loop.
static void pack_extreme(Reducer *r, Block *out) {
    Context *cx = r->cx;
    const Expr *last = LAST(LAST(*out)->exprs), *held = last->kind == EXPR_FIELD ? ARG(last, 0) : last;
    int start =
        held->type->kind == TYPE_TUPLE && held->kind == EXPR_VAR ? out->count - held->type->fields.count - 1 : -1;
    Stmt *choice = start >= 0 ? out->items[start] : NULL;
    if (!choice || choice->kind != STMT_ASSIGN || !ir_same(choice->exprs.items[0], held) ||
        LAST(choice->exprs)->kind != EXPR_INTRINSIC)
        return;

    Expr *members = ir_expr(cx, EXPR_MAKE, held->type, NO_EXPRS), *extreme = LAST(choice->exprs);
    for (int i = start + 1; i < out->count; i++) {
        const Stmt *unpacking = out->items[i];
        if (!assigns_outer(r, unpacking) ||
            !ir_same(LAST(unpacking->exprs), ir_member(cx, (Expr *)held, i - start - 1)))
            return;
        PUSH(&cx->arena, members->args, unpacking->exprs.items[0]);
    }
    int side = ir_same(ARG(extreme, 1), members);
    if (!ir_same(ARG(extreme, side), members)) return;

    Expr *packed = NULL;
    EACH(earlier, r->before)
        if (ir_same(LAST(earlier->exprs), members)) packed = earlier->exprs.items[0];
    if (!packed) {
        packed = ir_let(cx, &r->before, choice->span, ARG(members, 0)->var->name, members);
        EACH(member, members->args) ir_assign(cx, &r->after, choice->span, member, ir_member(cx, packed, member_index));
        map_set_at(&cx->arena, &r->outer, packed->var, packed->var);
    }
    choice->exprs.items[0] = ARG(extreme, side) = packed;
    out->count = start + 1;
}

// Restores `ok = ok and f(x)` as one update. Where f can fail, the checker has turned it into `holds = ok; if holds:
// holds = f(x); ok = holds`.
static void join_short_circuit(const Reducer *r, Block *out) {
    Stmt **last = &LAST(*out);
    if (out->count < 3 || last[-2]->kind != STMT_ASSIGN || last[-1]->kind != STMT_IF || !last[-1]->body.count) return;
    Expr *flag = last[0]->exprs.items[0], *holds = LAST(last[0]->exprs), *test = last[-1]->exprs.items[0];
    Stmt *inner = LAST(last[-1]->body);
    bool is_or = test->kind == EXPR_UNARY;
    if (flag->type != T_BOOL || !ir_same(last[-2]->exprs.items[0], holds) || !ir_same(LAST(last[-2]->exprs), flag) ||
        !ir_same(is_or ? ARG(test, 0) : test, holds) || last[-1]->orelse.count || inner->kind != STMT_ASSIGN ||
        !ir_same(inner->exprs.items[0], holds) || count_of(&r->mentions, holds->var) != 4)
        return;

    Expr *right = LAST(inner->exprs);
    last[-1]->body.count--;
    if (ir_expr_effects(right) & EFFECTS_ORDERED) right = ir_let(r->cx, &last[-1]->body, inner->span, "holds", right);
    ir_assign(r->cx, &last[-1]->body, last[0]->span, flag, ir_binary(r->cx, is_or ? OP_OR : OP_AND, flag, right));
    last[-1]->exprs.items[0] = is_or ? ir_unary(r->cx, OP_NOT, flag) : flag;
    last[-2] = last[-1];
    out->count -= 2;
}

static void join_idioms(Stmt *stmt, Block *out, void *data) {
    Reducer *r = data;
    PUSH(&r->cx->arena, *out, stmt);
    if (assigns_outer(r, stmt)) pack_extreme(r, out);
    if (assigns_outer(r, LAST(*out))) join_short_circuit(r, out);
}

static void use_extremes(Stmt *stmt, Block *out, void *data) {
    Reducer *r = data;
    const Stmt *assignment = stmt->kind == STMT_IF && stmt->body.count ? stmt->body.items[0] : stmt;
    Stmt *update = assigns_outer(r, assignment) ? choice_as_update(r->cx, stmt) : NULL;
    // A struct that a pointer can reach has no variable for each field, so its fields are shared as elements are.
    Expr *root = stmt->kind == STMT_ASSIGN ? ir_place_root(stmt->exprs.items[0]) : NULL;
    if (root && root != stmt->exprs.items[0] && root->kind == EXPR_VAR && root->var->addressed &&
        map_get_at(&r->outer, root->var))
        *root = *ir_at(r->cx, ir_address(r->cx, ir_var(r->cx, root->var)), ir_i64(r->cx, 0));
    PUSH(&r->cx->arena, *out, update ? update : stmt);
}

static bool is_constant_value(const Expr *value) {
    EACH(member, value->args)
        if (!is_constant_value(member)) return false;
    return value->kind == EXPR_CONST || value->kind == EXPR_MAKE;
}

// Returns advice on how to rewrite an assignment that is no reduction. `guard` is the enclosing `if`'s test, or NULL.
static const char *help_for_assignment(Context *cx, const Accumulator *a, const Stmt *stmt, const Expr *guard) {
    const char *name = a->var->name;
    const Expr *value = LAST(stmt->exprs);
    Arena *arena = &cx->arena;
    while (value->kind == EXPR_CAST) value = ARG(value, 0);
    bool is_updated = mentions_var(value, a->var), is_binary = is_updated && value->kind == EXPR_BINARY;
    if (is_binary && (value->op == OP_DIV || value->op == OP_FLOORDIV) && mentions_var(ARG(value, 0), a->var))
        return arena_format(arena, "write `divisor *= x` in the loop, and divide '%s' by that after it", name);
    const Expr *sum = is_binary && value->op == OP_MOD ? ARG(value, 0) : NULL;
    if (sum && sum->kind == EXPR_BINARY && sum->op == OP_ADD &&
        (ir_same(ARG(sum, 0), stmt->exprs.items[0]) || ir_same(ARG(sum, 1), stmt->exprs.items[0])))
        return arena_format(arena, "write `%s += x %% m` in the loop, and `%s %%= m` after it", name, name);
    if (is_updated)
        return "only += -= *= &= |= ^=, min and max combine iterations; where each needs the one before, write range";
    if (guard && guard->kind == EXPR_BINARY && guard->op >= OP_LT && guard->op <= OP_GE &&
        mentions_var(guard, a->var)) {
        const char *which =
            (guard->op == OP_GT || guard->op == OP_GE) == mentions_var(ARG(guard, 1), a->var) ? "max" : "min";
        return arena_format(arena,
                            "write `%s = %s(%s, x)` as a statement of its own, or for a value and its position `best = "
                            "%s(best, (x, i))`",
                            name, which, name, which);
    }
    if (guard && guard->kind == EXPR_BINARY && guard->op >= OP_LT && guard->op <= OP_GE)
        return arena_format(arena,
                            "for a value and its position write `best = max(best, (x, i))` or min; for the last match, "
                            "`%s = max(%s, i)`",
                            name, name);
    if (a->var->is_field) return "for a struct of each iteration's own, make it inside the loop under another name";
    if (guard)
        return arena_format(arena, "write `%s = min(%s, i)` for the first match, or `%s = max(%s, i)` for the last",
                            name, name, name, name);
    return arena_format(arena,
                        "for a variable of each iteration's own, use another name than '%s'; for the last value, "
                        "compute it after the loop",
                        name);
}

// Says whether an assignment reduces the variable as the earlier ones do, and joins its operation to theirs.
static bool agrees_with_earlier(Accumulator *a, Combiner combiner, const Expr *constant) {
    if (constant && a->constant) return ir_same(constant, a->constant);
    return !constant && !a->constant && combiner_join(&a->combiner, combiner);
}

static const char *help_for_mixture(Context *cx, const Accumulator *a, const Expr *constant) {
    const char *name = a->var->name;
    if (constant && a->constant)
        return arena_format(&cx->arena, "keep the largest, as in `%s = max(%s, code)`", name, name);
    if (constant || a->constant) return "for a variable of each iteration's own, use another name";
    return "give each way a variable of its own, and combine them after the loop";
}

static void note_assignment(Reducer *r, Accumulator *a, Stmt *stmt, const Expr *guard) {
    Context *cx = r->cx;
    const char *name = a->var->name;
    const Expr *value = LAST(stmt->exprs);
    Combiner combiner = {0};
    bool is_whole = stmt->exprs.items[0]->kind == EXPR_VAR, is_flag = is_whole && is_constant_value(value);
    if (is_flag && a->var->type == T_BOOL) combiner.op = value->integer ? OP_BIT_OR : OP_BIT_AND;
    const Expr *constant = is_flag && a->var->type != T_BOOL ? value : NULL;
    int errors = cx->diagnostics.count;

    if (is_vector(a->var->type))
        report_with_help(cx, stmt->span,
                         "give each iteration a run of its own, and reduce the number that it ends with",
                         "a prange reduces only numbers, and '%s' is %s", name, a->var->type->name);
    else if (!is_flag && (!is_whole || !match_update(stmt, &combiner)))
        report_with_help(cx, stmt->span, help_for_assignment(cx, a, stmt, guard),
                         "'%s' is set outside this prange, so its iterations would race to write it", name);
    else if (a->first && !agrees_with_earlier(a, combiner, constant))
        report_with_help(cx, stmt->span, help_for_mixture(cx, a, constant),
                         "'%s' is reduced in two different ways in one prange", name);
    a->is_refused = cx->diagnostics.count > errors;
    if (!a->first)
        *a = (Accumulator){
            .var = a->var, .first = stmt, .combiner = combiner, .constant = constant, .is_refused = a->is_refused};
    if (a->is_refused || constant) return;

    // As an update, the assignment is seen to matter by passes that look at nothing but the loop.
    if (is_flag) LAST(stmt->exprs) = ir_binary(cx, combiner.op, stmt->exprs.items[0], LAST(stmt->exprs));
    spread_nan(stmt);
    stmt->assign.is_term = !combiner.extreme && combiner.op == OP_ADD && is_float(a->var->type);
}

static void note_assignments(Reducer *r, Block block, const Expr *guard) {
    EACH(stmt, block) {
        const Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
        if (var && map_get_at(&r->outer, var) && !map_get_at(&r->accumulators, var)) {
            Accumulator *a = NEW(&r->cx->arena, Accumulator);
            a->var = (Var *)var;
            map_set_at(&r->cx->arena, &r->accumulators, var, a);
        }
        Accumulator *a = assigned_by(r, stmt);
        if (a && !a->is_refused) note_assignment(r, a, stmt, guard);
        note_assignments(r, stmt->body, stmt->kind == STMT_IF ? stmt->exprs.items[0] : guard);
        note_assignments(r, stmt->orelse, stmt->orelse.count ? stmt->exprs.items[0] : guard);
    }
}

// Returns the flag if the block does nothing but set that one, and otherwise NULL. A flag that is set stays set, so
// such code may read it in order to skip its work.
static const Accumulator *flag_alone_in(const Reducer *r, Block block) {
    const Accumulator *flag = NULL;
    if (ir_block_effects(block) & EFFECT_WRITES) return NULL;
    Map here = count_mentions(r->cx, block);
    EACH(entry, ir_assigned_vars(r->cx, block).entries) {
        const Accumulator *a = map_get_at(&r->accumulators, entry.key);
        if (a ? flag != NULL : count_of(&here, entry.key) != count_of(&r->mentions, entry.key)) return NULL;
        if (a) flag = a;
    }
    bool stays_set = flag && ((flag->constant && is_constant_value(flag->constant)) ||
                              (flag->var->type == T_BOOL && flag->combiner.op != OP_BIT_XOR));
    return stays_set ? flag : NULL;
}

typedef struct {
    Reducer *r;
    const Accumulator *assigned, *flag; // the accumulators that the statement may read
    Span span;
} Reading;

static const char *help_for_read(const Accumulator *a) {
    if (a->constant || a->var->type == T_BOOL)
        return "read it in a second loop after this one; for a variable of each iteration's own, use another name";
    if (a->combiner.extreme) return "to keep a value with its position, write `best = max(best, (x, i))` or min";
    if (is_integer(a->var->type) && a->combiner.op == OP_ADD)
        return "`slot = atomic_add(ref(count[0]), 1)` hands out positions in any order; to keep the order, write range";
    return "read it in a second loop after this one; for a running total, write range";
}

static bool refuse_read(Expr *expr, void *data) {
    const Reading *reading = data;
    Context *cx = reading->r->cx;
    Accumulator *a = expr->kind == EXPR_VAR ? map_get_at(&reading->r->accumulators, expr->var) : NULL;
    if (!a || a->is_refused || a == reading->assigned || a == reading->flag) return true;
    report_with_help(cx, expr->span.source ? expr->span : reading->span, help_for_read(a),
                     "'%s' is being reduced by this prange, so it has no value until the loop ends", a->var->name);
    a->is_refused = true;
    return true;
}

static void refuse_reads(Reducer *r, Block block, const Accumulator *flag) {
    EACH(stmt, block) {
        Block alone = ir_block_of(&stmt);
        bool reads_any = false;
        EACH(entry, stmt->kind == STMT_IF && !flag ? r->accumulators.entries : (Map){0}.entries)
            reads_any |= mentions_var(stmt->exprs.items[0], entry.key);
        bool is_closed = reads_any && !ir_escapes_by(alone, STMT_BREAK) && !ir_escapes_by(alone, STMT_CONTINUE);
        Reading reading = {r, assigned_by(r, stmt), is_closed ? flag_alone_in(r, alone) : flag, stmt->span};
        EACH(expr, stmt->exprs) ir_visit_expr(expr, refuse_read, &reading);
        refuse_reads(r, stmt->body, reading.flag);
        refuse_reads(r, stmt->orelse, reading.flag);
    }
}

typedef struct {
    const Var *var;
    Expr *was_set, *update;
} Flag;

static bool note_setting(Stmt *stmt, void *data) {
    const Flag *flag = data;
    if (stmt->kind == STMT_ASSIGN && ir_place_var(stmt->exprs.items[0]) == flag->var) {
        stmt->exprs.items[0] = flag->was_set;
        stmt->exprs.items[1] = flag->update;
    }
    return true;
}

// Reduces a flag by way of a bool: the loop finds out whether any iteration set it, and it gets its constant
// afterwards.
static Reduction reduce_flag(Reducer *r, const Accumulator *a) {
    Context *cx = r->cx;
    Span span = a->first->span;
    Expr *flag = ir_var(cx, a->var), *constant = ir_copy_expr(cx, a->constant, NULL);
    Expr *was_set =
        ir_let(cx, &r->before, span, arena_format(&cx->arena, "%s_is_set", a->var->name), ir_zero(cx, T_BOOL));
    ir_visit_stmts(r->loop->body, note_setting,
                   &(Flag){a->var, was_set, ir_binary(cx, OP_BIT_OR, was_set, ir_int(cx, T_BOOL, true))});
    ir_assign(cx, &r->after, span, flag, ir_select(cx, was_set, constant, flag));
    return (Reduction){was_set->var, {OP_BIT_OR}};
}

// Finds the reductions of one prange, and says whether the function's variables have changed. `around` counts the
// mentions in the code that holds the loop.
static bool reduce_loop(Reducer *r, const Map *around) {
    Context *cx = r->cx;
    Stmt *loop = r->loop;
    r->mentions = count_mentions(cx, ir_block_of(&loop));
    loop->loop.reductions = (Reductions){0};
    EACH(entry, ir_assigned_vars(cx, loop->body).entries)
        if (count_of(around, entry.key) > count_of(&r->mentions, entry.key))
            map_set_at(&cx->arena, &r->outer, entry.key, entry.value);
    if (!r->outer.entries.count) return false;

    loop->body = ir_rewrite(cx, ir_copy_block(cx, loop->body, NULL), join_idioms, r);
    bool changed = expose_updates(cx, r->function, loop, &r->outer);
    loop->body = ir_rewrite(cx, loop->body, use_extremes, r);
    r->mentions = count_mentions(cx, ir_block_of(&loop));
    EACH(stmt, r->after) { // the members of a packed tuple have no value in the loop either
        Accumulator *member = NEW(&cx->arena, Accumulator);
        *member = (Accumulator){stmt->exprs.items[0]->var, stmt, .constant = LAST(stmt->exprs)};
        map_set_at(&cx->arena, &r->accumulators, member->var, member);
    }

    int packed_members = r->after.count;
    note_assignments(r, loop->body, NULL);
    refuse_reads(r, loop->body, flag_alone_in(r, loop->body));
    EACH(entry, r->accumulators.entries) {
        const Accumulator *a = entry.value;
        if (a->is_refused || entry_index < packed_members) continue;
        PUSH(&cx->arena, loop->loop.reductions, a->constant ? reduce_flag(r, a) : (Reduction){a->var, a->combiner});
    }
    return changed;
}

typedef struct {
    Context *cx;
    Function *function;
    Block loops; // the outermost pranges of some code
    Map extras;  // from a loop to its Reducer
} Finder;

static bool find_prange(Stmt *stmt, void *data) {
    Finder *f = data;
    if (is_prange(stmt)) PUSH(&f->cx->arena, f->loops, stmt);
    return !is_prange(stmt);
}

static void add_extras(Stmt *stmt, Block *out, void *data) {
    const Finder *f = data;
    const Reducer *r = map_get_at(&f->extras, stmt);
    if (r) ir_extend(f->cx, out, r->before);
    PUSH(&f->cx->arena, *out, stmt);
    if (r) ir_extend(f->cx, out, r->after);
}

// Counts the mentions in the body of `enclosing`, or of the function if that is NULL. A variable that comes from
// further out counts once more.
static Map count_around(Context *cx, const Function *function, const Stmt *enclosing) {
    Map counts = count_mentions(cx, enclosing ? enclosing->body : function->body);
    Vars further = enclosing ? (Vars){0} : function->params;
    EACH(reduction, enclosing ? enclosing->loop.reductions : (Reductions){0}) PUSH(&cx->arena, further, reduction.var);
    EACH(var, further) map_set_at(&cx->arena, &counts, var, (void *)(count_of(&counts, var) + 1));
    return counts;
}

static void reduce_within(Context *cx, Function *function, Stmt *enclosing) {
    Block *body = enclosing ? &enclosing->body : &function->body;
    Finder f = {cx, function};
    ir_visit_stmts(*body, find_prange, &f);
    Map around = f.loops.count ? count_around(cx, function, enclosing) : (Map){0};
    EACH(loop, f.loops) {
        Reducer *r = NEW(&cx->arena, Reducer);
        int errors = cx->diagnostics.count;
        *r = (Reducer){cx, function, loop};
        bool changed = reduce_loop(r, &around);
        if (r->after.count) {
            map_set_at(&cx->arena, &f.extras, loop, r);
            *body = ir_rewrite(cx, *body, add_extras, &f);
            map_set_at(&cx->arena, &f.extras, loop, NULL);
        }
        if (cx->diagnostics.count == errors) reduce_within(cx, function, loop);
        if (changed && loop != LAST(f.loops)) around = count_around(cx, function, enclosing);
    }
}

void find_reductions(Context *cx, Function *function) {
    if (function->effects & EFFECT_PARALLEL) reduce_within(cx, function, NULL);
}
