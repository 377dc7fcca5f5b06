// Takes apart a nest of a product's shape, so that lowering can compute it in tiles.
//
//     for i in prange(n):                                  before      total = 0.0
//         for j in prange(m):                              left        a[i, k]
//             total = 0.0                                  right       b[j, k]
//             for k in range(d):                           step        total += abs(left - right)
//                 total += abs(a[i, k] - b[j, k])          after       c[i, j] = total
//             c[i, j] = total
//
// Each element of the result still takes its steps in the order written. Several serial loops, as in a convolution, are
// flattened into one. A factor is worked out whatever the conditions around it, so its loads test their own indices.
#include "transform/products.h"

#include "analysis/liveness.h"
#include "transform/cleanup.h"

enum { MOST_FACTORS = 4, MOST_STATE = 8, MOST_SERIAL_LOOPS = 4, LEAST_CONSTANT_DEPTH = 8 };
// With this many bytes in one step's factors, the smallest tile's panels fit in a GPU block's 48 KiB.
enum { MOST_SHARED_BYTES = 44 };

typedef struct {
    Context *cx;
    Product *product;
    Sources sources;
    SourceSet sides[2], depth; // the bits of the rows' counter, the columns', and the serial loops'
    Map own;                   // the variables that the nest's body assigns, other than the serial loops' counters
    bool fits;
} Finder;

// Whether the statement sets a variable that nothing else does, so that an inner loop may repeat it.
static bool may_repeat_in_step(const Stmt *stmt, const Map *assignments, const Map *carried) {
    const Expr *place = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL;
    bool is_fixed = place && place->kind == EXPR_VAR && count_of(assignments, place->var) == 1;
    EACH(entry, carried->entries) is_fixed = is_fixed && !mentions_var(LAST(stmt->exprs), entry.key);
    return is_fixed;
}

// Gives the block with its serial loop's body in that loop's place, and likewise for any inside, which it adds to
// `loops`. A loop must end its block, and may be under an `if` with no `else`.
static Block flatten_loops(Finder *f, Block block, const Map *assignments, const Map *carried) {
    Context *cx = f->cx;
    if (!ir_has_loop(block)) return block;
    Stmt *last = LAST(block);
    Block out = {0};
    EACH(stmt, block) {
        if (stmt == last) break;
        f->fits &= may_repeat_in_step(stmt, assignments, carried);
        PUSH(&cx->arena, out, stmt);
    }
    EACH(entry, carried->entries)
        EACH(expr, last->exprs) f->fits &= !mentions_var(expr, entry.key);
    f->fits &=
        (last->kind == STMT_IF && !last->orelse.count) || (last->kind == STMT_FOR && ir_is_int(LOOP_STEP(last), 1));
    if (!f->fits) return block;

    if (last->kind == STMT_FOR) PUSH(&cx->arena, f->product->loops, last);
    last->body = flatten_loops(f, last->body, assignments, carried);
    ir_extend(cx, &out, last->kind == STMT_FOR ? last->body : ir_block_of(&last));
    return out;
}

// Cuts the body at its one loop, and says whether the three parts are of the kinds that a product has.
static bool cut_body(Finder *f, Block body) {
    Context *cx = f->cx;
    Product *p = f->product;
    Stmt *loop = NULL;
    EACH(stmt, body) {
        if (!loop && stmt->kind == STMT_FOR)
            loop = stmt;
        else
            ir_extend(cx, loop ? &p->after : &p->before, ir_block_of(&stmt));
    }
    if (!loop || ir_has_loop(p->before) || ir_has_loop(p->after) || ir_block_effects(p->before) & EFFECT_WRITES ||
        ir_block_effects(loop->body) & EFFECT_WRITES)
        return false;

    Map assignments = count_assignments(cx, body), carried = exposed_vars(cx, loop->body);
    p->step = flatten_loops(f, ir_block_of(&loop), &assignments, &carried);
    if (!f->fits || p->loops.count > MOST_SERIAL_LOOPS) return false;
    EACH(axis, p->nest.axes) map_set_at(&cx->arena, &assignments, axis->loop.counter, axis);
    double depth = 1;
    EACH(each, p->loops) {
        EACH(bound, each->exprs)
            if (!is_invariant(bound, &assignments)) return false;
        depth *= constant_trips(each) < 0 ? LEAST_CONSTANT_DEPTH : (double)constant_trips(each);
    }
    return depth >= LEAST_CONSTANT_DEPTH;
}

// Picks the rows and the columns: two axes such that every load of the step lacks one of them, and each has a load that
// lacks the other. The columns are the last axis that will do, since the nest has put the axis of its stores there.
static bool choose_axes(Finder *f) {
    Nest *nest = &f->product->nest;
    Exprs loads = find_elements(f->cx, f->product->step);
    for (int columns = nest->axes.count - 1; columns >= 0; columns--)
        for (int rows = columns - 1; rows >= 0; rows--) {
            SourceSet both = 1U << rows | 1U << columns, seen = 0;
            bool is_shared = true;
            EACH(load, loads) {
                SourceSet own = sources_of(&f->sources, load);
                is_shared &= (own & both) != both;
                if (own & f->depth) seen |= own;
            }
            if (!is_shared || (seen & both) != both) continue;
            f->sides[LEFT] = 1U << rows;
            f->sides[RIGHT] = 1U << columns;
            move_axis_last(nest, rows);
            move_axis_last(nest, columns - 1);
            return true;
        }
    return false;
}

// Whether a value follows from the counters and from memory, and lacks the rows or the columns.
static bool is_shared_value(const Expr *value, const void *finder) {
    const Finder *f = finder;
    SourceSet own = sources_of(&f->sources, value);
    return !mentions_any(value, &f->own) && !(own & f->sides[LEFT] && own & f->sides[RIGHT]);
}

// Makes each load in the expression give 0 where its indices are out of bounds.
static Expr *with_safe_loads(Finder *f, Expr *expr) {
    Context *cx = f->cx;
    EACH(arg, expr->args) ARG(expr, arg_index) = with_safe_loads(f, arg);
    if (!ir_is_element(expr)) return expr;
    f->fits &= ARG(expr, 0)->kind == EXPR_VAR;
    Expr *is_inside = NULL;
    for (int axis = 0; axis + 1 < expr->args.count; axis++)
        is_inside = ir_and(cx, is_inside, ir_is_inside(cx, ARG(expr, axis + 1), ir_shape(cx, ARG(expr, 0), axis)));
    return ir_copy_expr(cx, ir_select(cx, is_inside, expr, ir_zero(cx, expr->type)), NULL);
}

// Replaces the largest shared values in the expression with factors. Counters of the serial loops are left as they are.
static void find_factors(Finder *f, Expr **place, bool is_conditional) {
    Context *cx = f->cx;
    Expr *expr = *place;
    SourceSet own = sources_of(&f->sources, expr);
    bool is_wanted = own & (f->sides[LEFT] | f->sides[RIGHT]) || ir_expr_effects(expr) & EFFECT_READS;
    if (!is_wanted || !is_number(expr->type) || !is_shared_value(expr, f)) {
        f->fits &= !ir_is_element(expr);
        for (int i = 0; i < expr->args.count; i++)
            find_factors(f, &ARG(expr, i), is_conditional || (i && ir_is_conditional(expr)));
        return;
    }

    int side = own & f->sides[RIGHT] ? RIGHT : LEFT;
    Factors *factors = &f->product->factors[side];
    Factor found = {0};
    for (int is_safe = 0; !found.var && is_safe <= is_conditional; is_safe++) {
        if (is_safe) expr = with_safe_loads(f, expr);
        EACH(factor, *factors)
            if (ir_same(factor.value, expr)) found = factor;
    }
    if (!found.var)
        PUSH(&cx->arena, *factors, found = (Factor){ir_new_var(cx, side ? "right" : "left", expr->type), expr});
    *place = ir_var(cx, found.var);
}

static void find_factors_in(Finder *f, Block block, bool is_conditional) {
    EACH(stmt, block) {
        f->fits &= stmt->kind == STMT_ASSIGN || stmt->kind == STMT_IF;
        if (!f->fits) return;
        find_factors(f, &LAST(stmt->exprs), is_conditional);
        find_factors_in(f, stmt->body, true);
        find_factors_in(f, stmt->orelse, true);
    }
}

static bool find_hidden_read(Expr *expr, void *found) {
    bool reads_unseen = expr->kind == EXPR_AT || ir_is_external(expr) ||
                        (expr->kind == EXPR_CALL && expr->function->effects & (EFFECT_READS | EFFECT_LOOPS));
    *(bool *)found |= reads_unseen || is_vector(expr->type);
    return true;
}

// Writes out the shared values that the step names by a variable. Those that only compute are written out everywhere,
// and those that load only where no store can come between.
static void expose_shared_values(Finder *f) {
    Context *cx = f->cx;
    Product *p = f->product;
    Block whole = {0}, tail = {0};
    Map used_after = ir_mentioned_vars(cx, p->after);
    ir_extend(cx, &whole, p->before);
    ir_if(cx, &whole, p->nest.span, ir_int(cx, T_BOOL, true))->body = p->step;
    Map assigned = ir_assigned_vars(cx, whole);
    EACH(entry, used_after.entries)
        if (map_get_at(&assigned, entry.key))
            ir_add(cx, &tail, STMT_EVAL, p->nest.span, EXPRS(cx, ir_var(cx, entry.value)));
    Block originals = ir_copy_block(cx, tail, NULL);
    ir_extend(cx, &whole, tail);

    whole = substitute_definitions(cx, whole, is_shared_value, f);
    p->before = (Block){whole.items, whole.count - tail.count - 1, 0};
    p->step = whole.items[p->before.count]->body;
    Block after = {0};
    EACH(stmt, tail) {
        Expr *var = originals.items[stmt_index]->exprs.items[0], *value = stmt->exprs.items[0];
        if (!ir_same(var, value)) ir_assign(cx, &after, p->nest.span, var, value);
    }
    ir_extend(cx, &after, p->after);
    p->after = after;
}

static bool note_sum(Stmt *stmt, void *finder) {
    Finder *f = finder;
    if (stmt->kind != STMT_ASSIGN || !stmt->assign.is_term) return true;
    Var *sum = ir_place_var(stmt->exprs.items[0]);
    stmt->assign.is_term = false;
    bool is_new = false;
    EACH(var, f->product->state) is_new |= var == sum;
    EACH(var, f->product->sums) is_new &= var != sum;
    if (is_new) PUSH(&f->cx->arena, f->product->sums, sum);
    return true;
}

static void find_state(Finder *f, ndt_device target) {
    Context *cx = f->cx;
    Product *p = f->product;
    Map before = ir_assigned_vars(cx, p->before), assignments = count_assignments(cx, p->step);
    Map mentions = count_mentions(cx, p->step), after = ir_mentioned_vars(cx, p->after);
    EACH(entry, f->own.entries) {
        Var *var = entry.value;
        if (!var) continue;
        f->fits &= !ir_lives_in_memory(var);
        bool is_used_later = count_of(&mentions, var) || map_get_at(&after, var);
        bool lasts = map_get_at(&before, var) ? is_used_later : count_of(&assignments, var) && map_get_at(&after, var);
        if (!lasts) continue;
        f->fits &= is_number(var->type) && !(is_half(var->type) && target == NDT_CPU);
        PUSH(&cx->arena, p->state, var);
    }

    // A sum's carried part is left out of it until the end, so only its own updates may read it.
    ir_visit_stmts(p->step, note_sum, f);
    EACH(sum, p->sums) f->fits &= count_of(&mentions, sum) == 2 * count_of(&assignments, sum);
    f->fits &= p->state.count && p->state.count <= MOST_STATE;
}

static Expr *bounded_variable(Context *cx, Block *out, Span span, const char *name, Expr *value, Interval bounds) {
    Expr *var = ir_let(cx, out, span, name, value);
    var->var->bounded = true;
    var->var->bounds = bounds;
    return var;
}

// Builds the flattened loop, whose innermost counter moves fastest.
static void flatten_counters(Context *cx, Product *p) {
    const Interval lengths = {1, 1 << 30}, positions = {0, lengths.high};
    Span span = p->nest.span;
    Exprs counts = {0};
    Expr *total = NULL;
    EACH(loop, p->loops) {
        Expr *count = ir_apply(cx, MEANS_RANGE_COUNT, T_I64, loop->exprs);
        PUSH(&cx->arena, counts, constant_trips(loop) < 0 ? count : ir_i64(cx, constant_trips(loop)));
        total =
            total ? ir_binary(cx, OP_MUL, total, ir_cast(cx, T_F64, LAST(counts))) : ir_cast(cx, T_F64, LAST(counts));
    }
    total = ir_let(cx, &p->prologue, span, "steps", total);
    p->is_shallow = ir_let(cx, &p->prologue, span, "is_shallow",
                           ir_and(cx, ir_binary(cx, OP_GE, total, ir_int(cx, T_F64, lengths.low)),
                                  ir_binary(cx, OP_LE, total, ir_int(cx, T_F64, lengths.high))));
    Expr *one = ir_i64(cx, 1);
    p->depth = bounded_variable(cx, &p->prologue, span, "depth",
                                ir_select(cx, p->is_shallow, ir_cast(cx, T_I64, total), one), lengths);

    p->position = ir_new_var(cx, "position", T_I64);
    p->position->bounded = true;
    p->position->bounds = positions;
    Expr *rest = ir_var(cx, p->position);
    for (int level = counts.count - 1; level >= 0; level--) {
        const Stmt *loop = p->loops.items[level];
        Expr *offset = rest, *count = counts.items[level];
        if (level) {
            if (count->kind != EXPR_CONST)
                count = bounded_variable(cx, &p->prologue, span, "length", ir_select(cx, p->is_shallow, count, one),
                                         lengths);
            Expr *quotient = ir_binary(cx, OP_FLOORDIV, ir_cast(cx, T_U32, rest), ir_cast(cx, T_U32, count));
            rest = bounded_variable(cx, &p->counters, span, "outer", ir_cast(cx, T_I64, quotient), positions);
            offset = ir_binary(cx, OP_SUB, offset, ir_binary(cx, OP_MUL, rest, count));
        }
        ir_assign(cx, &p->counters, span, ir_var(cx, loop->loop.counter),
                  ir_binary(cx, OP_ADD, LOOP_START(loop), offset));
    }
}

// A bool takes a word in a panel.
static int64_t bytes_of_factors(const Product *p) {
    int64_t bytes = 0;
    for (int side = LEFT; side <= RIGHT; side++)
        EACH(factor, p->factors[side]) bytes += type_size(factor.var->type == T_BOOL ? T_I32 : factor.var->type);
    return bytes;
}

Product *find_product(Context *cx, const Nest *nest, ndt_device target) {
    const unsigned unfit = EFFECT_FAILS | EFFECT_HOST | EFFECT_DEVICE | EFFECT_RECURSES;
    if (nest->axes.count < 2 || nest->reductions.count || nest->axes.items[0]->loop.privates.count ||
        !ir_has(nest->body, STMT_FOR) || ir_block_effects(nest->body) & unfit || ir_block_has_check(nest->body) ||
        ir_has(nest->body, STMT_BREAK) || ir_has(nest->body, STMT_CONTINUE))
        return NULL;

    Product *p = NEW(&cx->arena, Product);
    p->nest = (Nest){.body = nest->body, .span = nest->span};
    ir_extend(cx, &p->nest.axes, nest->axes);
    Block body = ir_copy_block(cx, nest->body, NULL), loops = {0};
    Finder f = {cx, p, .own = ir_assigned_vars(cx, body), .fits = true};
    if (!cut_body(&f, body)) return NULL;
    bool has_hidden_read = false;
    ir_visit_exprs(p->step, find_hidden_read, &has_hidden_read);
    if (has_hidden_read) return NULL;

    ir_extend(cx, &loops, nest->axes);
    ir_extend(cx, &loops, p->loops);
    EACH(loop, p->loops) map_set_at(&cx->arena, &f.own, loop->loop.counter, NULL);
    f.sources = find_sources(cx, loops, nest->body);
    f.depth = ((1U << p->loops.count) - 1) << nest->axes.count;
    if (!choose_axes(&f)) return NULL;

    expose_shared_values(&f);
    find_factors_in(&f, p->step, false);
    find_state(&f, target);
    for (int side = LEFT; side <= RIGHT; side++)
        f.fits &= p->factors[side].count && p->factors[side].count <= MOST_FACTORS;
    if (target == NDT_CUDA) f.fits &= bytes_of_factors(p) <= MOST_SHARED_BYTES;
    // The CPU's tiles have spare lanes, in which a division could trap, and they cannot skip a branch.
    if (target == NDT_CPU) {
        f.fits &= !(ir_block_effects(p->step) & EFFECT_SCALAR);
        EACH(stmt, p->step) f.fits &= !is_costly_branch(stmt);
    }
    if (!f.fits) return NULL;
    flatten_counters(cx, p);
    return p;
}
