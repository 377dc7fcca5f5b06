// Keeps a float sum accurate however long its loop is, with no wider type.
//
//     for i in range(n):                 total_high = 0
//         total += x[i]      becomes     for block in range(0, n, 256):
//                                            if more than 1024 terms are in: carry total into total_high
//                                            for i in range(block, min(block + 256, n)):
//                                                total += x[i]
//                                        total = total_high + total
//
// A carry adds the two and leaves the rounding error of that in `total`, so the only error is that of each block's own
// additions. A sum of up to 1024 terms never carries, and has the bits of the loop as it was written.
#include "lower/passes.h"

#include <math.h>

enum { UNCARRIED_TERMS = 1024, BLOCK_TERMS = 256, SHORT_LOOP_TERMS = 64 };

// The sums that start before one loop and go on through all of it. They carry together.
typedef struct {
    Context *cx;
    Map highs;   // from each variable to the one that it carries into
    Expr *room;  // how many more terms may be added before a carry; NULL where one loop's counter tells
    bool resets; // the loop also gives its one variable other values
    bool on_host;
} Sums;

static Var *assigned_var(const Stmt *stmt) {
    return stmt->kind == STMT_ASSIGN && stmt->exprs.items[0]->kind == EXPR_VAR ? stmt->exprs.items[0]->var : NULL;
}

// Host code counts a whole prange as one term, since the device code has a sum of its own.
static bool adds_to(const Stmt *stmt, const Var *var, bool on_host) {
    if (on_host && is_prange(stmt))
        EACH(reduction, stmt->loop.reductions)
            if (reduction.var == var) return is_float_sum(reduction);
    return assigned_var(stmt) == var && stmt->assign.is_term;
}

// Gives the most terms that the block can add to the variable, or infinity if they are not known to be few.
static double terms_in(Block block, const Var *var, bool on_host) {
    double terms = 0;
    EACH(stmt, block) {
        if (adds_to(stmt, var, on_host)) terms++;
        if (on_host && is_prange(stmt)) continue;
        double inside = terms_in(stmt->body, var, on_host) + terms_in(stmt->orelse, var, on_host);
        terms += inside && stmt->kind != STMT_IF ? inside * most_iterations(stmt) : inside;
    }
    return terms;
}

static double most_terms(const Sums *sums, Block block) {
    double most = 0;
    EACH(entry, sums->highs.entries) most = fmax(most, terms_in(block, entry.key, sums->on_host));
    return most;
}

static bool is_reset(const Stmt *stmt, const Var *var, bool on_host) {
    bool is_reduced = false;
    if (on_host && is_prange(stmt))
        EACH(reduction, stmt->loop.reductions) is_reduced |= reduction.var == var;
    return (is_reduced || assigned_var(stmt) == var) && !adds_to(stmt, var, on_host);
}

static bool has_reset(Block block, const Var *var, bool on_host) {
    EACH(stmt, block) {
        if (is_reset(stmt, var, on_host)) return true;
        if (on_host && is_prange(stmt)) continue;
        if (has_reset(stmt->body, var, on_host) || has_reset(stmt->orelse, var, on_host)) return true;
    }
    return false;
}

// Whether the sum starts afresh in a block that holds all of its terms, so that it is compensated there.
static bool restarts_within(Block block, const Var *var, bool on_host) {
    const Stmt *holder = NULL;
    int holders = 0;
    EACH(stmt, block) {
        if (is_reset(stmt, var, on_host)) return true;
        if (!terms_in(ir_block_of(&stmt), var, on_host)) continue;
        holder = stmt;
        holders++;
    }
    if (holders != 1 || adds_to(holder, var, on_host)) return false;
    bool in_body = terms_in(holder->body, var, on_host), in_else = terms_in(holder->orelse, var, on_host);
    return (!in_body || restarts_within(holder->body, var, on_host)) &&
           (!in_else || restarts_within(holder->orelse, var, on_host));
}

static Expr *whole_sum(const Sums *sums, Var *var) {
    Context *cx = sums->cx;
    return ir_binary(cx, OP_ADD, ir_var(cx, map_get_at(&sums->highs, var)), ir_var(cx, var));
}

void carry_sum(Context *cx, Block *out, Span span, Var *low, Var *high) {
    Exprs parts = EXPRS(cx, ir_var(cx, high), ir_var(cx, low));
    Expr *sum = ir_let(cx, out, span, "sum", ir_binary(cx, OP_ADD, parts.items[0], parts.items[1]));
    const char *error = arena_format(&cx->arena, "ndt_sum_error_%s", low->type->name);
    ir_assign(cx, out, span, ir_var(cx, low), ir_support_call(cx, error, low->type, 0, parts));
    ir_assign(cx, out, span, ir_var(cx, high), sum);
}

static void carry(const Sums *sums, Block *out, Span span) {
    EACH(entry, sums->highs.entries) carry_sum(sums->cx, out, span, (Var *)entry.key, entry.value);
}

// Adds code that counts `terms` more terms, and carries first if they do not fit.
static void make_room(const Sums *sums, Block *out, Span span, Expr *terms) {
    Context *cx = sums->cx;
    ir_assign(cx, out, span, sums->room, ir_binary(cx, OP_SUB, sums->room, terms));
    Block *when_full = &ir_if(cx, out, span, ir_binary(cx, OP_LT, sums->room, ir_zero(cx, T_I32)))->body;
    carry(sums, when_full, span);
    ir_assign(cx, when_full, span, sums->room, ir_binary(cx, OP_SUB, ir_int(cx, T_I32, BLOCK_TERMS), terms));
}

Stmt *cut_into_blocks(Context *cx, Block *out, Stmt *loop, int64_t iterations) {
    Span span = loop->span;
    Var *first = ir_rename(cx, &(Map){}, loop->loop.counter);
    first->name = "block";
    Expr *reach = ir_i64(cx, iterations * (int64_t)LOOP_STEP(loop)->integer);
    Stmt *blocks = ir_for(cx, out, span, first, LOOP_START(loop), LOOP_STOP(loop), reach);
    blocks->loop.shaped = true;
    blocks->loop.saturates = !type_holds(T_I64, interval_of(LOOP_STOP(loop)).high + reach->integer);
    LOOP_START(loop) = ir_var(cx, first);
    LOOP_STOP(loop) =
        ir_support_call(cx, "ndt_block_stop", T_I64, 0, EXPRS(cx, LOOP_START(loop), LOOP_STOP(loop), reach));
    return blocks;
}

void sum_each_iteration(Context *cx, Stmt *loop) {
    EACH(reduction, loop->loop.reductions) {
        if (!is_float_sum(reduction) || terms_in(loop->body, reduction.var, false) * LANE_TERMS <= UNCARRIED_TERMS)
            continue;
        Map renamed = {0};
        Block body = {0};
        Expr *partial = ir_var(cx, ir_rename(cx, &renamed, reduction.var));
        partial->var->name = arena_format(&cx->arena, "%s_iteration", reduction.var->name);
        ir_assign(cx, &body, loop->span, partial, reduction_identity(cx, reduction));
        ir_extend(cx, &body, ir_copy_block(cx, loop->body, &renamed));
        add_partial(cx, &body, loop->span, reduction, ir_var(cx, reduction.var), partial);
        loop->body = body;
    }
}

static bool may_cut(const Sums *sums, const Stmt *loop) {
    const Expr *step = loop->kind == STMT_FOR ? LOOP_STEP(loop) : NULL;
    return step && step->kind == EXPR_CONST && step->integer > 0 && step->integer <= INT32_MAX && !sums->resets &&
           !ir_escapes_by(loop->body, STMT_BREAK) && most_terms(sums, loop->body) <= BLOCK_TERMS;
}

// A loop whose iterations are all alike counts its terms a block at a time, so that the iterations themselves cost no
// more.
static void count_in_blocks(const Sums *sums, Block *out, Stmt *loop) {
    Context *cx = sums->cx;
    Span span = loop->span;
    int each = (int)most_terms(sums, loop->body), iterations = BLOCK_TERMS / each;
    Stmt *blocks = cut_into_blocks(cx, out, loop, iterations);
    if (sums->room) {
        Expr *count = ir_is_int(LOOP_STEP(loop), 1) ? ir_binary(cx, OP_SUB, LOOP_STOP(loop), LOOP_START(loop))
                                                    : ir_apply(cx, MEANS_RANGE_COUNT, T_I64, loop->exprs);
        Expr *terms = ir_let(cx, &blocks->body, span, "terms",
                             ir_cast(cx, T_I32, ir_binary(cx, OP_MUL, count, ir_i64(cx, each))));
        terms->var->bounded = true;
        terms->var->bounds = (Interval){0, BLOCK_TERMS};
        make_room(sums, &blocks->body, span, terms);
    } else {
        int uncarried_blocks = (UNCARRIED_TERMS + iterations * each - 1) / (iterations * each);
        Expr *done = ir_binary(cx, OP_SUB, LOOP_START(loop), LOOP_START(blocks));
        Expr *is_long = ir_binary(cx, OP_GE, done, ir_int(cx, T_I64, uncarried_blocks * LOOP_STEP(blocks)->integer));
        carry(sums, &ir_if(cx, &blocks->body, span, is_long)->body, span);
    }
    PUSH(&cx->arena, blocks->body, loop);
}

static Block count_terms(const Sums *sums, Block block) {
    Context *cx = sums->cx;
    Block out = {0};
    int counted = 0; // the statements before this position have their room
    EACH(stmt, block) {
        double terms = most_terms(sums, ir_block_of(&stmt));
        if (terms > SHORT_LOOP_TERMS && may_cut(sums, stmt)) {
            count_in_blocks(sums, &out, stmt);
            continue;
        }
        if (terms > SHORT_LOOP_TERMS || (terms && stmt->kind == STMT_IF && !(sums->on_host && needs_host(stmt)))) {
            stmt->body = count_terms(sums, stmt->body);
            stmt->orelse = count_terms(sums, stmt->orelse);
        } else if (terms && stmt_index >= counted) {
            Block run = {block.items + stmt_index, 1, 0};
            while (stmt_index + run.count < block.count && run.items[run.count]->kind == STMT_ASSIGN && !sums->resets &&
                   run.count < SHORT_LOOP_TERMS)
                run.count++;
            make_room(sums, &out, stmt->span, ir_int(cx, T_I32, (int)most_terms(sums, run)));
            counted = stmt_index + run.count;
        }
        PUSH(&cx->arena, out, stmt);
    }
    return out;
}

typedef struct {
    const Sums *sums;
    const Var *spared;
} Reading;

static bool read_whole_sum(Expr *expr, void *data) {
    const Reading *reading = data;
    if (expr->kind != EXPR_VAR || expr->var == reading->spared || !map_get_at(&reading->sums->highs, expr->var))
        return true;
    *expr = *whole_sum(reading->sums, expr->var);
    return false;
}

static void start_sums(const Sums *sums, Block *out, Span span) {
    Context *cx = sums->cx;
    EACH(entry, sums->highs.entries)
        ir_assign(cx, out, span, ir_var(cx, entry.value), ir_real(cx, ((Var *)entry.value)->type, -0.0));
    if (sums->room) ir_assign(cx, out, span, sums->room, ir_int(cx, T_I32, UNCARRIED_TERMS));
}

// Makes every read of a sum see high + low, except in the statement that adds a term to it.
static Block use_whole_sums(const Sums *sums, Block block) {
    Context *cx = sums->cx;
    Block out = {0};
    EACH(stmt, block) {
        Var *var = assigned_var(stmt), *only = (Var *)sums->highs.entries.items[0].key;
        bool restarts = sums->resets && is_reset(stmt, only, sums->on_host), reduces = sums->on_host && is_prange(stmt);
        Map others = {0};
        EACH(expr, stmt->exprs) {
            if (var && !expr_index) continue;
            stmt->exprs.items[expr_index] = ir_copy_expr(cx, expr, NULL);
            ir_visit_expr(stmt->exprs.items[expr_index], read_whole_sum,
                          &(Reading){sums, var && stmt->assign.is_term ? var : NULL});
        }

        if (reduces) {
            EACH(entry, sums->highs.entries)
                if (!adds_to(stmt, entry.key, true))
                    map_set_at(&cx->arena, &others, entry.key, whole_sum(sums, (Var *)entry.key));
            stmt->body = ir_copy_block(cx, stmt->body, &others);
        } else {
            stmt->body = use_whole_sums(sums, stmt->body);
            stmt->orelse = use_whole_sums(sums, stmt->orelse);
        }
        PUSH(&cx->arena, out, stmt);
        if (restarts) start_sums(sums, &out, stmt->span);
    }
    return out;
}

static bool unmark(Stmt *stmt, void *data) {
    const Sums *sums = data;
    if (assigned_var(stmt) && map_get_at(&sums->highs, assigned_var(stmt))) stmt->assign.is_term = false;
    return !(sums->on_host && is_prange(stmt));
}

// Compensates one group of sums. `block` is their loop, with whatever earlier groups have put round it.
static Block compensate(Sums *sums, Span span, Block block) {
    Context *cx = sums->cx;
    Block out = {0};
    if (block.count > 1 || !may_cut(sums, block.items[0])) {
        sums->room = ir_var(cx, ir_new_var(cx, "room", T_I32));
        sums->room->var->bounded = true;
        sums->room->var->bounds = (Interval){-UNCARRIED_TERMS, UNCARRIED_TERMS};
    }

    start_sums(sums, &out, span);
    ir_extend(cx, &out, count_terms(sums, use_whole_sums(sums, block)));
    ir_visit_stmts(out, unmark, sums);
    EACH(entry, sums->highs.entries)
        ir_assign(cx, &out, span, ir_var(cx, (Var *)entry.key), whole_sum(sums, (Var *)entry.key));
    return out;
}

typedef struct {
    Context *cx;
    bool on_host;
    Map open; // the variables whose sums go on through a loop around this code
    Map found;
} Finder;

static bool find_sum(Stmt *stmt, void *data) {
    Finder *f = data;
    Var *var = assigned_var(stmt);
    if (var && stmt->assign.is_term && !var->addressed) map_set_at(&f->cx->arena, &f->found, var, var);
    if (!f->on_host || !is_prange(stmt)) return true;
    EACH(reduction, stmt->loop.reductions)
        if (adds_to(stmt, reduction.var, true) && !reduction.var->addressed)
            map_set_at(&f->cx->arena, &f->found, reduction.var, reduction.var);
    return false;
}

static Block compensate_block(Finder *f, Block block) {
    Context *cx = f->cx;
    Block out = {0};
    EACH(stmt, block) {
        VEC(Sums) groups = {0};
        bool is_device_code = f->on_host && is_prange(stmt);
        f->found = (Map){0};
        if (!is_device_code) ir_visit_stmts(ir_block_of(&stmt), find_sum, f);
        Map found = f->found;

        // The sums that the loop never resets form the first group. Each other sum is a group of its own.
        PUSH(&cx->arena, groups, {cx, .on_host = f->on_host});
        EACH(entry, stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE ? found.entries : (Map){0}.entries) {
            Var *var = entry.value;
            if (map_get_at(&f->open, var) || restarts_within(stmt->body, var, f->on_host) ||
                terms_in(ir_block_of(&stmt), var, f->on_host) <= UNCARRIED_TERMS)
                continue;
            bool resets = has_reset(stmt->body, var, f->on_host);
            // A sum of launches that starts afresh now and then is not worth the launches that a carry takes.
            if (resets && f->on_host && needs_host(stmt)) continue;
            if (resets) PUSH(&cx->arena, groups, {cx, .resets = true, .on_host = f->on_host});
            map_set_at(&cx->arena, resets ? &LAST(groups).highs : &groups.items[0].highs, var,
                       ir_new_var(cx, arena_format(&cx->arena, "%s_high", var->name), var->type));
            map_set_at(&cx->arena, &f->open, var, var);
        }

        if (found.entries.count) {
            stmt->body = compensate_block(f, stmt->body);
            stmt->orelse = compensate_block(f, stmt->orelse);
        }

        Block done = ir_block_of(&stmt);
        EACH(group, groups) {
            if (group.highs.entries.count) done = compensate(&group, stmt->span, done);
            EACH(entry, group.highs.entries) map_set_at(&cx->arena, &f->open, entry.key, NULL);
        }
        ir_extend(cx, &out, done);
    }
    return out;
}

Block compensate_sums(Context *cx, Block block, bool on_host) {
    return compensate_block(&(Finder){cx, on_host}, block);
}
