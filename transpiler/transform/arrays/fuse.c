// Fusion: computes the elements of a temporary array where they are read, so that the array is never made.
//
//     t = allocate(n)
//     for i in prange(n): t[i] = x[i] * y[i]       becomes      for k in prange(n): total += x[k] * y[k]
//     for k in prange(n): total += t[k]
//
// A "producer" is a new array with the nest that fills it. It is fused if nothing changes what it reads before its last
// use, and either each element is read once or it costs about as little as a load. Later producers are taken first, so
// that each is judged by the loops that its readers end up in.
#include "transform/arrays/arrays.h"

enum { CHEAP_OPERATIONS = 3, FORMULA_OPERATIONS = 14, MOST_REREADS = 6 };
enum { LARGEST_FUSED = 2000 }; // in nodes
#define LARGEST_UNMADE 0x1p40  // bytes

typedef struct {
    Stmt *allocation, *nest;
    Var *array;
    Block loops, before; // `before` is what the innermost loop does ahead of its store
    Expr *value;
    Exprs reads;
    bool can_fail;
} Producer;

// A Use is one read of the producer's array.
typedef struct {
    Expr *read;
    Stmt *stmt;
    Block *block; // that holds the statement
    Block around; // the loops and branches between the producer's block and the statement
    bool is_conditional;
} Use;

typedef VEC(Use) Uses;

typedef struct {
    Fuser *f;
    Context *cx;
    Roots *roots;
    Map mentions;
    Producer *p;
    Uses uses;
} Fusion;

static bool is_filled_by(Context *cx, Producer *p, Stmt *stmt) {
    ArrayLoops nest = array_loops(cx, stmt);
    const Expr *made = LAST(p->allocation->exprs);
    if (nest.loops.count != made->args.count || !nest.body->count || LAST(*nest.body)->kind != STMT_ASSIGN)
        return false;
    const Stmt *store = LAST(*nest.body);
    const Expr *place = store->exprs.items[0];
    if (!ir_is_element(place) || ARG(place, 0)->kind != EXPR_VAR || ARG(place, 0)->var != p->array) return false;
    EACH(loop, nest.loops) {
        const Expr *index = ARG(place, loop_index + 1);
        bool is_own = index->kind == EXPR_VAR ? index->var == loop->loop.counter
                                              : ir_is_int(index, 0) && ir_is_int(LOOP_STOP(loop), 1);
        if (!loop->loop.parallel || !is_own || !ir_same(LOOP_STOP(loop), ARG(made, loop_index))) return false;
    }

    p->nest = stmt;
    p->loops = nest.loops;
    p->before = (Block){nest.body->items, nest.body->count - 1, 0};
    p->value = LAST(store->exprs);
    p->reads = elements_read(cx, *nest.body);
    unsigned effects = ir_block_effects(p->before) | ir_expr_effects(p->value);
    p->can_fail = effects & EFFECT_FAILS || ir_block_has_check(*nest.body);
    Map mentions = count_mentions(cx, *nest.body);
    EACH(entry, mentions.entries)
        if (ir_lives_in_memory(entry.key)) return false;
    return count_of(&mentions, p->array) == 1 &&
           !(effects & (EFFECTS_ORDERED | EFFECT_RECURSES) & ~(unsigned)(EFFECT_PARALLEL | EFFECT_FAILS));
}

// Lists the reads in an expression, and says whether the array is mentioned in no other way.
static bool find_uses_in(Fusion *u, Expr *expr, Use at) {
    bool is_read = ir_is_element(expr) && ARG(expr, 0)->kind == EXPR_VAR && ARG(expr, 0)->var == u->p->array;
    if (expr->kind == EXPR_VAR) return expr->var != u->p->array;
    if (expr->kind == EXPR_ADDRESS) return !mentions_var(expr, u->p->array);
    EACH(arg, expr->args) {
        Use inner = at;
        inner.is_conditional |= arg_index && ir_is_conditional(expr);
        if (is_read ? arg_index && mentions_var(arg, u->p->array) : !find_uses_in(u, arg, inner)) return false;
    }
    at.read = expr;
    if (is_read) PUSH(&u->cx->arena, u->uses, at);
    return true;
}

static bool find_uses(Fusion *u, Stmt *stmt, Block *block, Block around) {
    const Expr *place = stmt->kind == STMT_ASSIGN ? ir_place_root(stmt->exprs.items[0]) : NULL;
    if (place && place->kind != EXPR_VAR && mentions_var(ARG(place, 0), u->p->array)) return false;
    EACH(expr, stmt->exprs)
        if (!find_uses_in(u, expr, (Use){NULL, stmt, block, around, stmt->kind == STMT_WHILE})) return false;
    if (!stmt->body.count && !stmt->orelse.count) return true;

    Block inside = {0};
    ir_extend(u->cx, &inside, around);
    PUSH(&u->cx->arena, inside, stmt);
    for (int side = 0; side < 2; side++)
        EACH(inner, side ? stmt->orelse : stmt->body)
            if (!find_uses(u, inner, side ? &stmt->orelse : &stmt->body, inside)) return false;
    return true;
}

// Whether a use runs for the same element in several iterations.
static bool is_repeated(Use use) {
    EACH(stmt, use.around) {
        if (stmt->kind == STMT_IF || ir_is_int(stmt->kind == STMT_FOR ? LOOP_STOP(stmt) : use.read, 1)) continue;
        if (stmt->kind == STMT_WHILE || !stmt->loop.is_array_op || !mentions_var(use.read, stmt->loop.counter))
            return true;
    }
    return false;
}

// Whether the use reads every element once, in a nest of the producer's own shape.
static bool covers(const Producer *p, Use use) {
    if (use.is_conditional || use.around.count != p->loops.count) return false;
    EACH(stmt, use.around) {
        const Expr *index = ARG(use.read, stmt_index + 1);
        if (stmt->kind != STMT_FOR || !stmt->loop.is_array_op ||
            !ir_same(LOOP_STOP(stmt), LOOP_STOP(p->loops.items[stmt_index])))
            return false;
        if (index->kind == EXPR_VAR ? index->var != stmt->loop.counter : !ir_is_int(LOOP_STOP(stmt), 1)) return false;
    }
    return true;
}

// Whether the use reads what an earlier one in the same loop of an array operation has read.
static bool repeats_use(const Uses *uses, Use use, Use *first) {
    EACH(earlier, *uses) {
        if (earlier.read == use.read) break;
        if (earlier.block != use.block || !use.around.count || LAST(use.around)->kind != STMT_FOR ||
            !LAST(use.around)->loop.is_array_op)
            continue;
        if (earlier.is_conditional || !ir_same(earlier.read, use.read) || ir_expr_effects(use.read) != EFFECT_READS)
            continue;
        *first = earlier;
        return true;
    }
    return false;
}

static int count_operations(const Expr *expr) {
    if (ir_is_element(expr))
        return ir_expr_effects(expr) == EFFECT_READS && !ir_has_check(expr) ? 0 : FORMULA_OPERATIONS;
    int count = expr->args.count && expr->kind != EXPR_FIELD && expr->kind != EXPR_CAST && expr->kind != EXPR_MAKE;
    bool divides = expr->kind == EXPR_BINARY && (expr->op == OP_DIV || expr->op == OP_FLOORDIV || expr->op == OP_MOD);
    bool is_square = expr->kind == EXPR_BINARY && expr->op == OP_POW && ARG(expr, 1)->kind == EXPR_CONST &&
                     is_float(expr->type) && ARG(expr, 1)->real == 2;
    bool is_function =
        expr->kind == EXPR_INTRINSIC && (expr->intrinsic->form == FORM_INLINE ||
                                         expr->intrinsic->effects & EFFECT_SCALAR || ir_means(expr, MEANS_SQRT));
    if (divides) count = CHEAP_OPERATIONS + 1;
    if (is_function || (expr->kind == EXPR_CALL && !expr->function->is_table) ||
        (expr->kind == EXPR_BINARY && expr->op == OP_POW && !is_square))
        count = 2 * FORMULA_OPERATIONS;
    EACH(arg, expr->args) count += count_operations(arg);
    return count;
}

// Whether computing an element again costs no more than keeping the array would.
static bool is_cheap(const Fusion *u, int rereads, bool is_reread_often) {
    const Producer *p = u->p;
    int operations = count_operations(p->value), streams = 0;
    EACH(stmt, p->before) {
        if (stmt->kind != STMT_ASSIGN) return false;
        operations += count_operations(LAST(stmt->exprs));
    }
    EACH(read, p->reads) {
        bool is_whole = true; // a read that is broadcast stays in the cache
        EACH(loop, p->loops) is_whole &= mentions_var(read, loop->loop.counter);
        streams += is_whole;
    }
    int64_t size = constant_size(LAST(p->allocation->exprs)->args);
    if (!p->reads.count) return operations <= FORMULA_OPERATIONS || (p->value->kind == EXPR_MAKE && !p->before.count);
    if (size >= 0 && size <= SMALL_ARRAY) return false;
    if (is_reread_often) return p->reads.count == 1 && operations <= CHEAP_OPERATIONS - 1;
    bool has_spare_time = u->f->target == NDT_CUDA && rereads == 2 && streams == 1; // enough for one exp
    return streams <= 1 && p->reads.count <= CHEAP_OPERATIONS &&
           operations <= CHEAP_OPERATIONS + (has_spare_time ? 2 * FORMULA_OPERATIONS : 0);
}

static bool fills_array(Context *cx, Stmt *nest) {
    ArrayLoops loops = array_loops(cx, nest);
    return loops.loops.count && nest->loop.parallel && loops.body->count && LAST(*loops.body)->kind == STMT_ASSIGN &&
           ir_is_element(LAST(*loops.body)->exprs.items[0]);
}

static bool find_product_of_floats(Expr *expr, void *found) {
    *(bool *)found |= expr->kind == EXPR_BINARY && (expr->op == OP_MUL || expr->op == OP_POW) && is_float(expr->type);
    return true;
}

// A product may be fused with a sum in one nest and not in another, and then `t - t.min()` could be negative.
static bool may_round_two_ways(const Fusion *u) {
    bool multiplies = false, is_in_several = false;
    ir_visit_exprs(LAST(u->p->loops)->body, find_product_of_floats, &multiplies);
    EACH(use, u->uses) is_in_several |= use.block != u->uses.items[0].block;
    return multiplies && is_in_several && u->p->reads.count;
}

static bool is_worth_fusing(Fusion *u) {
    const Producer *p = u->p;
    int distinct = 0;
    bool is_often = false;
    EACH(use, u->uses) {
        distinct += !repeats_use(&u->uses, use, &(Use){0});
        is_often |= is_repeated(use);
        if (use.is_conditional && p->before.count) return false;
        EACH(loop, p->loops) // an index that may be out of range must stay in sight, with its check
            if (!(use.read->in_range >> loop_index & 1) && !p->before.count &&
                !mentions_var(p->value, loop->loop.counter))
                return false;
        if (ir_size(p->value) + ir_size(LAST(use.stmt->exprs)) > LARGEST_FUSED) return false;
    }
    if (!distinct) return !p->can_fail;
    if (may_round_two_ways(u)) return false;

    Use use = u->uses.items[0];
    if (p->can_fail && (distinct > 1 || !covers(p, use))) return false;
    // A reduction or a product joins only a nest that does no more than finish its results.
    if (ir_has_loop(p->before))
        return distinct == 1 && covers(p, use) && fills_array(u->cx, use.around.items[0]) && !ir_has_loop(*use.block);
    return (distinct == 1 && !is_often) ||
           ((distinct <= MOST_REREADS || !p->reads.count) && is_cheap(u, distinct, is_often));
}

// Whether the statements, which end with the last that reads the array, leave all that the producer reads as it was.
static bool is_undisturbed(Fusion *u, Block between, bool may_assume) {
    Context *cx = u->cx;
    const Producer *p = u->p;
    Map assigned = ir_assigned_vars(cx, between);
    EACH(entry, ir_mentioned_vars(cx, ir_block_of((Stmt **)&p->nest)).entries)
        if (map_get_at(&assigned, entry.key)) return false;

    EACH(stmt, between) {
        bool is_last = stmt == LAST(between),
             separates_itself = is_last && stmt->kind == STMT_FOR && stmt->loop.reads_first;
        if (p->can_fail && !is_last &&
            (ir_has(ir_block_of(&stmt), STMT_RETURN) || can_leave(ir_block_of(&stmt), true) ||
             ir_escapes_by(ir_block_of(&stmt), STMT_CONTINUE)))
            return false;
        EACH(written, written_in(cx, ir_block_of(&stmt))) {
            if (p->can_fail && !is_own_array(u->roots, written)) return false; // an error must come before the store
            EACH(read, separates_itself ? NO_EXPRS : p->reads) {
                Aliasing aliasing = aliasing_of(u->roots, written, ARG(read, 0));
                if (aliasing == MAY_ALIAS || (aliasing != APART && !u->f->assumed)) return false;
                if (aliasing != APART && may_assume && !assume_apart(u->roots, written, ARG(read, 0), false))
                    return false;
            }
        }
    }
    return true;
}

static void insert_before(Context *cx, Use use, Block added) {
    Block block = {0};
    EACH(stmt, added.count ? *use.block : (Block){0}) {
        if (stmt == use.stmt) ir_extend(cx, &block, added);
        PUSH(&cx->arena, block, stmt);
    }
    if (added.count) *use.block = block;
}

static void count_new_mentions(Fusion *u, Block block, int times) {
    Map mentions = count_mentions(u->cx, block);
    EACH(entry, mentions.entries)
        map_set_at(&u->cx->arena, &u->mentions, entry.key,
                   (void *)(count_of(&u->mentions, entry.key) + times * count_of(&mentions, entry.key)));
}

// Gives the producer's value for one use, and puts the statements that it needs ahead of that.
static Expr *compute_at(Fusion *u, Use use, bool is_shared) {
    Context *cx = u->cx;
    const Producer *p = u->p;
    Map renamed = {0};
    Block added = {0};
    EACH(entry, ir_assigned_vars(cx, p->before).entries) ir_rename(cx, &renamed, entry.value);
    EACH(loop, p->loops) {
        Expr *index = ARG(use.read, loop_index + 1);
        if (!(use.read->in_range >> loop_index & 1)) {
            index = ir_apply(cx, MEANS_POSITION, T_I64, EXPRS(cx, index, ir_copy_expr(cx, LOOP_STOP(loop), NULL)));
            index->checks = use.read->checks >> loop_index & 1 ? CHECK_OPERAND : 0;
            index->span = use.read->span;
        }
        if (!use.is_conditional && (ir_has_check(index) || ir_expr_effects(index) & EFFECT_READS))
            index = ir_let(cx, &added, use.stmt->span, "position", index);
        map_set_at(&cx->arena, &renamed, loop->loop.counter, index);
    }
    ir_extend(cx, &added, ir_copy_block(cx, p->before, &renamed));
    Expr *value = ir_copy_expr(cx, p->value, &renamed);
    if (is_shared) value = ir_let(cx, &added, use.stmt->span, p->array->name, value);
    insert_before(cx, use, added);
    count_new_mentions(u, ir_block_of((Stmt **)&p->nest), 1);
    return value;
}

static void substitute(Fusion *u) {
    Map values = {0}, shared = {0}, firsts = {0};
    Arena *arena = &u->cx->arena;
    EACH(use, u->uses) {
        Use first = use;
        if (repeats_use(&u->uses, use, &first)) map_set_at(arena, &shared, first.read, first.read);
        map_set_at(arena, &firsts, use.read, first.read);
    }
    EACH(use, u->uses) {
        const Expr *first = map_get_at(&firsts, use.read);
        if (first == use.read) map_set_at(arena, &values, first, compute_at(u, use, map_get_at(&shared, first)));
        *use.read = *ir_copy_expr(u->cx, map_get_at(&values, first), NULL);
    }
    count_new_mentions(u, ir_block_of(&u->p->nest), -1);
}

static bool mentions_number(const Expr *length) {
    if (ir_is_shape(length) || ir_means(length, MEANS_SLICE_COUNT)) return false;
    EACH(arg, length->args)
        if (mentions_number(arg)) return true;
    return length->kind == EXPR_VAR || (length->kind == EXPR_CONST && length->integer > INT32_MAX);
}

// An array that no memory could hold is an error though it is never made, since its loop would seem never to end.
static Block refusal_of_size(Fusion *u, bool is_in_loop) {
    Context *cx = u->cx;
    const Stmt *allocation = u->p->allocation;
    Expr *bytes = ir_real(cx, T_F64, (double)type_size(u->p->array->type->element));
    bool is_chosen = false;
    Block test = {0};
    EACH(length, LAST(allocation->exprs)->args) {
        bytes = ir_binary(cx, OP_MUL, bytes, ir_cast(cx, T_F64, length));
        is_chosen |= mentions_number(length);
    }
    if (is_chosen && !is_in_loop && LAST(allocation->exprs)->is_asked_for)
        ir_fail(
            cx,
            &ir_if(cx, &test, allocation->span, ir_binary(cx, OP_GT, bytes, ir_real(cx, T_F64, LARGEST_UNMADE)))->body,
            allocation->span, "MemoryError: this array would take over 1 TiB", NO_EXPRS);
    return test;
}

static void try_producer(Fusion *u, Block *block, int position, bool is_in_loop) {
    Context *cx = u->cx;
    Producer p = {.allocation = block->items[position], .array = allocated_var(block->items[position])};
    int next = position + 1, last = 0;
    for (; next < block->count; next++) {
        Map mentions = count_mentions(cx, ir_block_of(&block->items[next]));
        if (count_of(&mentions, p.array)) break;
    }
    if (next == block->count || p.array->addressed || !is_filled_by(cx, &p, block->items[next])) return;

    u->p = &p;
    u->uses.count = 0;
    for (int i = last = next + 1; i < block->count && u->uses.count + 2 < count_of(&u->mentions, p.array); i++) {
        int before = u->uses.count;
        if (!find_uses(u, block->items[i], block, (Block){0})) return;
        if (u->uses.count > before) last = i + 1;
    }
    Block between = {block->items + next + 1, last - next - 1, 0};
    if (u->uses.count + 2 != count_of(&u->mentions, p.array) || !is_worth_fusing(u)) return;
    if (!is_undisturbed(u, between, false) || !is_undisturbed(u, between, true)) return;

    substitute(u);
    Block rest = {0};
    EACH(stmt, *block)
        if (stmt != p.nest)
            ir_extend(cx, &rest, stmt == p.allocation ? refusal_of_size(u, is_in_loop) : ir_block_of(&stmt));
    *block = rest;
}

static void fuse_in(Fusion *u, Block *block, bool is_in_loop) {
    for (int position = block->count - 1; position >= 0; position--) {
        Stmt *stmt = block->items[position];
        guard_stack(u->cx, stmt->span);
        fuse_in(u, &stmt->body, is_in_loop || stmt->kind != STMT_IF);
        fuse_in(u, &stmt->orelse, is_in_loop);
        if (allocated_var(stmt)) try_producer(u, block, position, is_in_loop);
    }
}

void fuse_producers(Fuser *f) {
    Fusion u = {f, f->cx, find_roots(f), count_mentions(f->cx, f->function->body)};
    fuse_in(&u, &f->function->body, false);
}
