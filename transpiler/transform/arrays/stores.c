// Makes each assignment to an array read its right side before it writes its left, with as little copying as it can.
//
//     a[i, :] += a[k, :]            stays as it is, since two rows are the same or apart
//     a -= a[0]                     first copies the one row that it reads many times
//     a[1:] = a[:-1] + 1            goes through a temporary
//     a[:n] = a[k : k + n]          tests whether the two meet, and goes through a temporary if they do
#include "transform/arrays/arrays.h"

typedef struct {
    Fuser *f;
    Context *cx;
    Roots *roots;
    ArrayLoops nest;
    Map counters; // the set of all the variables that the nest assigns
    Expr *place;
} Separator;

// Gives `a - b` if that is a constant, through `difference`.
static bool differ_by_constant(const Expr *a, const Expr *b, BigInt *difference) {
    const Expr *sides[] = {a, b};
    *difference = 0;
    for (int side = 0; side < 2; side++) {
        const Expr *sum = sides[side];
        bool has_offset =
            sum->kind == EXPR_BINARY && (sum->op == OP_ADD || sum->op == OP_SUB) && ARG(sum, 1)->kind == EXPR_CONST;
        BigInt offset = sum->kind == EXPR_CONST ? sum->integer : 0;
        if (has_offset) offset = sum->op == OP_ADD ? ARG(sum, 1)->integer : -ARG(sum, 1)->integer;
        *difference += side ? -offset : offset;
        if (has_offset || sum->kind == EXPR_CONST) sides[side] = has_offset ? ARG(sum, 0) : NULL;
    }
    return sides[0] && sides[1] ? ir_same(sides[0], sides[1]) : sides[0] == sides[1];
}

typedef enum { NEVER_MEET, MAY_MEET, WILL_MEET } Meeting;

// Says whether a read of the stored array may be of an element that another iteration stores.
static Meeting meeting_of(const Separator *s, const Expr *read) {
    bool is_in_step = true, is_shifted = true;
    for (int axis = 1; axis < read->args.count; axis++) {
        const Expr *own = ARG(s->place, axis), *other = ARG(read, axis);
        BigInt difference = 0;
        bool is_fixed = is_invariant(own, &s->counters) && is_invariant(other, &s->counters),
             is_parallel = differ_by_constant(own, other, &difference);
        if (is_fixed && is_parallel && difference) return NEVER_MEET;
        is_in_step &= is_fixed || ir_same(own, other);
        is_shifted &= is_parallel;
    }
    if (is_in_step) return NEVER_MEET;
    return is_shifted ? WILL_MEET : MAY_MEET;
}

// Whether the index moves one way as the nest's one counter in it does, which goes to `loop`.
static bool is_monotonic(const Separator *s, const Expr *index, const Stmt **loop) {
    if (is_invariant(index, &s->counters)) return true;
    EACH(each, index->kind == EXPR_VAR && !*loop ? s->nest.loops : (Block){0})
        if (each->loop.counter == index->var) return (*loop = each);
    bool is_linear = index->kind == EXPR_BINARY && (index->op == OP_ADD || index->op == OP_SUB || index->op == OP_MUL);
    return (is_linear || ir_means(index, MEANS_STRETCH)) && is_monotonic(s, ARG(index, 0), loop) &&
           is_monotonic(s, ARG(index, 1), loop);
}

// Sets the least and the greatest value of an index over the nest, and says whether it could.
static bool find_reach(const Separator *s, const Expr *index, Expr *reach[2]) {
    Context *cx = s->cx;
    const Stmt *loop = NULL;
    if (!is_monotonic(s, index, &loop)) return false;
    Expr *ends[2];
    for (int end = 0; end < 2; end++) {
        Map value = {0};
        if (loop)
            map_set_at(&cx->arena, &value, loop->loop.counter,
                       end ? ir_binary(cx, OP_SUB, LOOP_STOP(loop), ir_i64(cx, 1)) : ir_i64(cx, 0));
        ends[end] = ir_copy_expr(cx, index, &value);
    }
    for (int end = 0; end < 2; end++)
        reach[end] = loop ? ir_apply(cx, end ? MEANS_MAX : MEANS_MIN, T_I64, EXPRS(cx, ends[0], ends[1])) : ends[0];
    return true;
}

// Builds the test that the read touches nothing that is stored.
static Expr *are_apart(const Separator *s, const Expr *read) {
    Context *cx = s->cx;
    if (!ir_same(ARG(read, 0), ARG(s->place, 0)))
        return ir_unary(cx, OP_NOT, ir_apply(cx, MEANS_MAY_OVERLAP, T_BOOL, EXPRS(cx, ARG(s->place, 0), ARG(read, 0))));
    Expr *apart = ir_int(cx, T_BOOL, false), *own[2], *other[2];
    for (int axis = 1; axis < read->args.count; axis++) {
        if (ir_same(ARG(read, axis), ARG(s->place, axis)) || !find_reach(s, ARG(s->place, axis), own) ||
            !find_reach(s, ARG(read, axis), other))
            continue;
        apart = ir_binary(
            cx, OP_OR, apart,
            ir_binary(cx, OP_OR, ir_binary(cx, OP_LT, own[1], other[0]), ir_binary(cx, OP_LT, other[1], own[0])));
    }
    return apart;
}

static bool has_same_indices(const Expr *one, const Expr *other) {
    bool is_same = one->args.count == other->args.count && one->type == other->type;
    for (int axis = 1; is_same && axis < one->args.count; axis++) is_same = ir_same(ARG(one, axis), ARG(other, axis));
    return is_same;
}

static Meeting danger_of(const Separator *s, const Expr *read, bool may_assume) {
    const Expr *written = ARG(s->place, 0), *array = ARG(read, 0);
    if (ir_same(written, array)) return meeting_of(s, read);
    Aliasing aliasing = aliasing_of(s->roots, written, array);
    if (aliasing == APART_IF_ARGUMENTS_ARE && may_assume &&
        assume_apart(s->roots, written, array, has_same_indices(s->place, read)))
        return NEVER_MEET;
    return aliasing == APART ? NEVER_MEET : MAY_MEET;
}

static bool is_sure_to_be_read(const Expr *expr, const Expr *read) {
    EACH(arg, expr->args)
        if ((!arg_index || !ir_is_conditional(expr)) && is_sure_to_be_read(arg, read)) return true;
    return expr == read;
}

static bool is_always_read(Block body, const Expr *read) {
    EACH(stmt, body)
        if (stmt->kind == STMT_ASSIGN && is_sure_to_be_read(LAST(stmt->exprs), read)) return true;
    return false;
}

// Copies what a read that is broadcast reads, which is far less than the result. Says whether the read was one.
static bool copy_operand(const Separator *s, Block *out, Expr *read) {
    Context *cx = s->cx;
    Block along = {0};
    Map others = {0};
    EACH(entry, s->counters.entries) map_set_at(&cx->arena, &others, entry.key, entry.value);
    EACH(loop, s->nest.loops) {
        if (mentions_var(read, loop->loop.counter)) PUSH(&cx->arena, along, loop);
        map_set_at(&cx->arena, &others, loop->loop.counter, NULL);
    }
    for (int axis = 1; axis < read->args.count; axis++)
        if (!is_invariant(ARG(read, axis), &others) || !is_monotonic(s, ARG(read, axis), &(const Stmt *){0}))
            return false;
    if (along.count == s->nest.loops.count || !along.count || !is_always_read(*s->nest.body, read)) return false;
    *read = *tabulate(cx, out, along, (Block){0}, ir_copy_expr(cx, read, NULL));

    // If the nest is empty along another axis, the read's fixed indices may be out of range.
    Stmt *copying = LAST(*out);
    Expr *runs = NULL;
    EACH(loop, s->nest.loops)
        if (!mentions_var(read, loop->loop.counter))
            runs = ir_and(cx, runs, ir_binary(cx, OP_GT, LOOP_STOP(loop), ir_i64(cx, 0)));
    out->count--;
    Stmt *choice = ir_if(cx, out, copying->span, ir_copy_expr(cx, runs, NULL));
    PUSH(&cx->arena, choice->body, copying);
    return true;
}

// Adds the nest as two. An update keeps its form, so that a prange around it can still see that it is one.
static void add_through_temporary(const Separator *s, Block *out, Stmt *nest) {
    Context *cx = s->cx;
    ArrayLoops loops = array_loops(cx, nest);
    Stmt *store = LAST(*loops.body);
    Expr **value = &LAST(store->exprs);
    if ((*value)->kind == EXPR_BINARY && ir_same(ARG(*value, 0), store->exprs.items[0]) &&
        ARG(*value, 1)->kind != EXPR_CONST)
        value = &ARG(*value, 1);
    *value = tabulate(cx, out, loops.loops, (Block){loops.body->items, loops.body->count - 1, 0}, *value);
    *loops.body = (Block){0};
    PUSH(&cx->arena, *loops.body, store);
    PUSH(&cx->arena, *out, nest);
}

static bool make_plain(Stmt *stmt, void *unused) {
    (void)unused;
    if (stmt->kind == STMT_FOR) stmt->loop.parallel = false, stmt->loop.shaped = true;
    return true;
}

static void separate(Stmt *stmt, Block *out, void *data) {
    Separator *s = data;
    Context *cx = s->cx;
    if (stmt->kind != STMT_FOR || !stmt->loop.reads_first) {
        PUSH(&cx->arena, *out, stmt);
        return;
    }
    stmt->loop.reads_first = false;
    s->nest = array_loops(cx, stmt);
    s->counters = ir_assigned_vars(cx, ir_block_of(&stmt));
    s->place = LAST(*s->nest.body)->exprs.items[0];
    int64_t size = constant_size(lengths_of_loops(cx, s->nest.loops));
    bool is_small = size >= 0 && size <= SMALL_ARRAY, is_likely = false;

    Expr *is_direct = ir_int(cx, T_BOOL, true);
    Exprs tests = {0};
    EACH(read, elements_read(cx, *s->nest.body)) {
        Meeting danger = danger_of(s, read, !is_small);
        if (danger == NEVER_MEET || copy_operand(s, out, read)) continue;
        Expr *apart = danger == WILL_MEET || is_small || s->f->is_cold ? ir_int(cx, T_BOOL, false) : are_apart(s, read);
        is_likely |= ir_same(ARG(read, 0), ARG(s->place, 0));
        bool is_new = true;
        EACH(test, tests) is_new &= !ir_same(test, apart);
        PUSH(&cx->arena, tests, apart);
        if (is_new) is_direct = ir_and(cx, apart, is_direct);
    }

    if (ir_is_int(is_direct, 1)) {
        PUSH(&cx->arena, *out, stmt);
    } else if (ir_is_int(is_direct, 0) || mentions_expr(is_direct, ir_int(cx, T_BOOL, false))) {
        add_through_temporary(s, out, stmt);
    } else {
        Stmt *choice = ir_if(cx, out, stmt->span, ir_copy_expr(cx, is_direct, NULL));
        add_through_temporary(s, &choice->orelse, copy_loop(cx, stmt, &(Map){0}));
        if (!is_likely && s->f->target == NDT_CPU) ir_visit_stmts(choice->orelse, make_plain, NULL);
        PUSH(&cx->arena, choice->body, stmt);
    }
}

void separate_stores(Fuser *f) {
    Separator s = {f, f->cx, find_roots(f)};
    f->function->body = ir_rewrite(f->cx, f->function->body, separate, &s);
}
