// Joins a reduction along rows with the nests around it, so that each row is finished while it is in the cache.
//
//     for i in prange(n): s[i] = sum of x[i, :]                     for i in prange(n):
//     for i in prange(n):                              becomes          s = sum of x[i, :]
//         for j in prange(m): y[i, j] = x[i, j] / s[i]                  for j in prange(m): y[i, j] = x[i, j] / s
//
// The "row loops" are the outer loops that the nests share. A temporary that only the joined nest uses shrinks to one
// row's part of it.
#include "transform/arrays/arrays.h"
#include "transform/nest.h"

typedef struct {
    Fuser *f;
    Context *cx;
    Roots *roots;
} Joiner;

static bool is_in_row(const Expr *element, Block rows) {
    bool is_own = element->args.count > rows.count && ARG(element, 0)->kind == EXPR_VAR;
    EACH(loop, is_own ? rows : (Block){0})
        is_own &=
            ARG(element, loop_index + 1)->kind == EXPR_VAR && ARG(element, loop_index + 1)->var == loop->loop.counter;
    return is_own;
}

static bool reduces_rows(Context *cx, ArrayLoops nest) {
    EACH(inner, nest.loops.count ? *nest.body : (Block){0})
        EACH(read, inner->kind == STMT_FOR && inner->loop.parallel ? elements_read(cx, inner->body) : NO_EXPRS)
            if (is_in_row(read, nest.loops) && read->args.count > nest.loops.count + 1) return true;
    return false;
}

// Finds a way to memory other than an element of a named array.
static bool find_other_access(Expr *expr, void *found) {
    bool is_named = (ir_is_element(expr) || ir_is_shape(expr)) && ARG(expr, 0)->kind == EXPR_VAR;
    *(bool *)found |= type_refers(expr->type) || (expr->kind == EXPR_VAR && ir_lives_in_memory(expr->var));
    EACH(index, is_named ? expr->args : NO_EXPRS)
        if (index_index) ir_visit_expr(index, find_other_access, found);
    return !is_named;
}

static bool can_join(Context *cx, ArrayLoops nest, int depth) {
    if (nest.loops.count < depth || (ir_has_loop(*nest.body) && (nest.loops.count > depth || !reduces_rows(cx, nest))))
        return false;
    Block whole = {nest.loops.items, 1, 0};
    bool is_unfit = ir_block_effects(whole) & EFFECTS_ORDERED & ~(unsigned)(EFFECT_WRITES | EFFECT_PARALLEL) ||
                    ir_block_has_check(whole);
    ir_visit_exprs(whole, find_other_access, &is_unfit);
    EACH(loop, nest.loops) is_unfit |= !loop->loop.parallel;
    Map assigned = ir_assigned_vars(cx, *nest.body);
    EACH(entry, exposed_vars(cx, *nest.body).entries) is_unfit |= entry.value && map_get_at(&assigned, entry.key);
    return !is_unfit;
}

// Whether what one nest stores in a row is touched by the other only in that row.
static bool stores_keep_to_rows(const Joiner *j, Block storing, Block other, bool may_assume) {
    EACH(store, find_stores(j->cx, LAST(storing)->body)) {
        EACH(access, find_elements(j->cx, LAST(other)->body)) {
            bool is_in_step = is_in_row(store, storing) && is_in_row(access, other);
            if (is_in_step && ir_same(ARG(store, 0), ARG(access, 0))) continue;
            Aliasing aliasing = aliasing_of(j->roots, ARG(store, 0), ARG(access, 0));
            if (aliasing == MAY_ALIAS || (aliasing != APART && !j->f->assumed)) return false;
            if (aliasing != APART && may_assume && !assume_apart(j->roots, ARG(store, 0), ARG(access, 0), is_in_step))
                return false;
        }
    }
    return true;
}

static bool share_an_array(Context *cx, Block first, Block second) {
    Map mentioned = ir_mentioned_vars(cx, LAST(second)->body);
    EACH(element, find_elements(cx, LAST(first)->body))
        if (is_in_row(element, first) && map_get_at(&mentioned, ARG(element, 0)->var)) return true;
    return false;
}

// Whether the statements that follow a nest may go before it.
static bool may_go_first(const Joiner *j, Stmt *nest, Block between) {
    Context *cx = j->cx;
    unsigned effects = ir_block_effects(between);
    Map mentioned = ir_mentioned_vars(cx, ir_block_of(&nest));
    bool may = !(effects & ~(unsigned)(EFFECT_FAILS | EFFECT_ALLOCATES | EFFECT_SCALAR)) &&
               !ir_has(between, STMT_RETURN) && !ir_has(between, STMT_BREAK) && !ir_has(between, STMT_CONTINUE);
    EACH(entry, ir_assigned_vars(cx, between).entries) may &= !map_get_at(&mentioned, entry.key);
    EACH(written, between.count ? written_in(cx, ir_block_of(&nest)) : NO_EXPRS) may &= is_own_array(j->roots, written);
    return may;
}

// Tries to move the second nest's work into the first.
static bool join(const Joiner *j, Stmt *one, Block between, Stmt *other) {
    Context *cx = j->cx;
    ArrayLoops a = array_loops(cx, one), b = array_loops(cx, other);
    int depth = reduces_rows(cx, a) ? a.loops.count : reduces_rows(cx, b) ? b.loops.count : 0;
    if (!depth || !can_join(cx, a, depth) || !can_join(cx, b, depth)) return false;
    Block first = {a.loops.items, depth, 0}, second = {b.loops.items, depth, 0};
    int64_t rows = constant_size(lengths_of_loops(cx, first));
    Map counters = {0};
    EACH(loop, second) {
        if (!ir_same(LOOP_STOP(loop), LOOP_STOP(first.items[loop_index]))) return false;
        map_set_at(&cx->arena, &counters, loop->loop.counter, ir_var(cx, first.items[loop_index]->loop.counter));
    }
    if ((rows >= 0 && rows <= SMALL_ARRAY) || !share_an_array(cx, first, second) || !may_go_first(j, one, between))
        return false;
    for (int may_assume = 0; may_assume < 2; may_assume++)
        if (!stores_keep_to_rows(j, first, second, may_assume) || !stores_keep_to_rows(j, second, first, may_assume))
            return false;
    Block body = {0};
    ir_extend(cx, &body, LAST(first)->body);
    ir_extend(cx, &body, ir_copy_block(cx, LAST(second)->body, &counters));
    LAST(first)->body = body;
    return true;
}

// Moves an array that only the nest uses, and only by rows, into its row loops. Says whether it could.
static bool shrink(const Joiner *j, const Stmt *allocation, Block between, Stmt *nest) {
    Context *cx = j->cx;
    ArrayLoops rows = array_loops(cx, nest);
    Var *array = allocated_var(allocation);
    Exprs uses = {0}, all = LAST(allocation->exprs)->args;
    EACH(element, find_elements(cx, *rows.body))
        if (is_in_row(element, rows.loops) && ARG(element, 0)->var == array) PUSH(&cx->arena, uses, element);
    Map mentions = count_mentions(cx, j->f->function->body), changed = ir_assigned_vars(cx, between);
    if (!uses.count || uses.count + 1 != count_of(&mentions, array)) return false;
    EACH(length, all)
        if (!is_invariant(length, &changed)) return false;
    int depth = rows.loops.count;
    Exprs lengths = ir_exprs(cx, all.count - depth, all.items + depth);
    int64_t size = constant_size(lengths);
    if (j->f->target != NDT_CPU && (size < 0 || size > SMALL_AXIS)) return false; // a row is shared among threads

    Block body = {0};
    const Type *type = array->type->element;
    Expr *made =
        lengths.count ? ir_apply(cx, MEANS_ALLOCATE, type_array(cx, type, lengths.count), lengths) : ir_zero(cx, type);
    Expr *part = ir_let(cx, &body, allocation->span, array->name, made);
    EACH(use, uses) {
        Exprs indices = ir_exprs(cx, lengths.count, use->args.items + 1 + depth);
        *use = lengths.count ? *unchecked_element(cx, ir_var(cx, part->var), indices) : *ir_var(cx, part->var);
    }
    ir_extend(cx, &body, *rows.body);
    *rows.body = body;
    return true;
}

static void remove_at(Block *block, int position) {
    for (block->count--; position < block->count; position++) block->items[position] = block->items[position + 1];
}

static void join_in(const Joiner *j, Block *block) {
    Context *cx = j->cx;
    Map joined = {0};
    for (int second = 0; second < block->count; second++) {
        Stmt *stmt = block->items[second];
        if (!array_loops(cx, stmt).loops.count) {
            join_in(j, &stmt->body);
            join_in(j, &stmt->orelse);
            continue;
        }
        int first = second - 1;
        while (first >= 0 && block->items[first]->kind != STMT_FOR) first--;
        if (first < 0 || !join(j, block->items[first], (Block){block->items + first + 1, second - first - 1, 0}, stmt))
            continue;
        map_set_at(&cx->arena, &joined, block->items[second] = block->items[first], stmt);
        remove_at(block, first);
        second -= 2; // the joined nest may now join the one before it
    }
    for (int nest = 0; nest < block->count; nest++) {
        for (int made = map_get_at(&joined, block->items[nest]) ? nest - 1 : -1; made >= 0; made--) {
            Block between = {block->items + made + 1, nest - made - 1, 0};
            if (!allocated_var(block->items[made]) || !shrink(j, block->items[made], between, block->items[nest]))
                continue;
            remove_at(block, made);
            nest--;
        }
    }
}

void join_rows(Fuser *f) {
    f->function->body = ir_copy_block(f->cx, f->function->body, NULL);
    join_in(&(Joiner){f, f->cx, find_roots(f)}, &f->function->body);
}
