// Finds memory for the arrays that a prange's iterations make, where the heap would be slow or is out of reach.
//
//     for i in prange(n):                     for i in prange(n):
//         v = allocate(3)           becomes       v_memory: f64[3]
//                                                 v = {v_memory, {3}, {1}}
//
// An allocation whose earlier arrays may still be live gets room for one more than those, and takes a part that none of
// them uses. On the GPU, an array of any other size is a slice of a slab that the host allocates:
//
//     for i in prange(n):                     for first in range(0, n, chunk):
//         v = allocate(m)           becomes       v_slab = allocate(chunk, m)
//                                                 for i in prange(first, min(first + chunk, n)): v = v_slab[i - first]
//
// If no length can be given for the slab, the host runs the loop in order.
#include "lower/holders.h"

enum { LARGEST_LOCAL = 2048, SLAB_BYTES = 256 << 20 };

// Gives the number of elements of an allocation that is small and constant, and otherwise -1.
static int64_t local_length(const Expr *allocation) {
    BigInt count = 1;
    EACH(length, allocation->args) {
        if (length->kind != EXPR_CONST || length->integer < 0 || length->integer > LARGEST_LOCAL) return -1;
        count *= length->integer;
    }
    return count * type_size(allocation->type->element) <= LARGEST_LOCAL ? (int64_t)count : -1;
}

typedef struct {
    Stmt *stmt;
    Block *scope; // the body of the innermost prange around it
    Exprs live;   // the addresses that may point into the arrays that it made earlier
    Exprs bounds; // of its lengths, if it is to have a slab
} Allocation;

typedef struct {
    Context *cx;
    VEC(Allocation) all;
    bool has_calls; // of functions that allocate
} Survey;

static void survey_block(Survey *s, Block block, Block *scope) {
    EACH(stmt, block) {
        s->has_calls |= calls_allocator(stmt);
        if (allocation_of(stmt)) {
            Holders holders = find_holders(s->cx, *scope, stmt);
            PUSH(&s->cx->arena, s->all, {stmt, scope, live_addresses(&holders, stmt)});
        }
        survey_block(s, stmt->body, is_prange(stmt) ? &stmt->body : scope);
        survey_block(s, stmt->orelse, scope);
    }
}

static Survey survey(Context *cx, Block *scope) {
    Survey s = {cx};
    survey_block(&s, *scope, scope);
    return s;
}

static const char *name_after(Context *cx, const Allocation *a, const char *suffix) {
    const Var *var = a->stmt->kind == STMT_ASSIGN ? ir_place_var(a->stmt->exprs.items[0]) : NULL;
    return arena_format(&cx->arena, "%s_%s", var ? var->name : "unused", suffix);
}

// Puts the array in one of the parts at `memory`, each of which has `count` elements.
static void place_array(Context *cx, const Allocation *a, Expr *memory, Expr *count) {
    const Expr *allocation = allocation_of(a->stmt);
    if (a->live.count) {
        Exprs args = EXPRS(cx, memory, ir_binary(cx, OP_MUL, count, ir_i64(cx, type_size(allocation->type->element))));
        EACH(address, a->live) PUSH(&cx->arena, args, address);
        memory = ir_support_call(cx, "ndt_unused_part", type_pointer(cx, T_VOID), EFFECT_SCALAR, args);
    }
    Expr *place =
        a->stmt->kind == STMT_ASSIGN ? a->stmt->exprs.items[0] : ir_var(cx, ir_new_var(cx, "unused", allocation->type));
    a->stmt->kind = STMT_ASSIGN;
    a->stmt->exprs = EXPRS(cx, place, dense_array(cx, allocation->type, memory, allocation->args));
}

static void make_local(Context *cx, const Allocation *a) {
    const Type *element = allocation_of(a->stmt)->type->element;
    int64_t count = local_length(allocation_of(a->stmt));
    const Type *type = type_buffer(cx, element, (count ? count : 1) * (a->live.count + 1));
    Expr *memory = ir_var(cx, ir_new_var(cx, name_after(cx, a, "memory"), type));
    Block scope = {0};
    ir_add(cx, &scope, STMT_DECLARE, a->stmt->span, EXPRS(cx, memory));
    ir_extend(cx, &scope, *a->scope);
    *a->scope = scope;
    place_array(cx, a, ir_cast(cx, type_pointer(cx, element), memory), ir_i64(cx, count));
}

static void make_locals(Context *cx, Block *scope) {
    if (hides_addresses(cx, *scope)) return;
    EACH(a, survey(cx, scope).all)
        if (local_length(allocation_of(a.stmt)) >= 0) make_local(cx, &a);
}

// One thread of the nest runs an inner prange whose iterations would share a slice.
static bool keep_in_order(Stmt *stmt, void *unused) {
    (void)unused;
    if (is_prange(stmt) && ir_block_effects(stmt->body) & EFFECT_ALLOCATES) stmt->loop.parallel = false;
    return true;
}

// Builds the number of iterations whose slices fit in a slab, which is at least 1.
static Expr *count_that_fits(Context *cx, const Survey *s) {
    Expr *bytes = ir_real(cx, T_F64, 1);
    EACH(a, s->all) {
        Expr *own = ir_real(cx, T_F64, (double)type_size(allocation_of(a.stmt)->type->element) * (a.live.count + 1));
        EACH(bound, a.bounds) own = ir_binary(cx, OP_MUL, own, ir_cast(cx, T_F64, bound));
        bytes = ir_binary(cx, OP_ADD, bytes, own);
    }
    Expr *count = ir_cast(cx, T_I64, ir_binary(cx, OP_DIV, ir_real(cx, T_F64, SLAB_BYTES), bytes));
    return extreme_bound(cx, MEANS_MAX, count, ir_i64(cx, 1));
}

// Adds the host's loops over chunks of the nest's axes, and returns the body of the innermost. It sets how many
// iterations a chunk has at most, and the position of one among them.
static Block *cut_into_chunks(Context *cx, Block *out, const Nest *nest, Expr *room, Expr **count, Expr **position) {
    Span span = nest->span;
    Exprs chunks = ir_exprs(cx, nest->axes.count, (Expr *[MOST_AXES]){0});
    for (int axis = nest->axes.count - 1; axis >= 0; axis--) {
        Expr *trips = ir_apply(cx, MEANS_RANGE_COUNT, T_I64, nest->axes.items[axis]->exprs);
        Expr *chunk = extreme_bound(cx, MEANS_MAX, extreme_bound(cx, MEANS_MIN, trips, room), ir_i64(cx, 1));
        chunks.items[axis] = bounded_let(cx, out, span, "chunk", chunk);
        room = ir_binary(cx, OP_FLOORDIV, room, chunks.items[axis]);
    }
    *count = ir_i64(cx, 1);
    *position = ir_i64(cx, 0);
    EACH(axis, nest->axes) {
        Expr *chunk = chunks.items[axis_index], *stop = LOOP_STOP(axis);
        Stmt *outer = counted_loop(cx, out, span, "first", LOOP_START(axis), stop, UNSCHEDULED);
        Expr *first = ir_var(cx, outer->loop.counter);
        LOOP_STEP(outer) = chunk;
        outer->loop.saturates = true;
        out = &outer->body;
        Expr *end = ir_support_call(cx, "ndt_advance", T_I64, 0, EXPRS(cx, first, chunk));
        Expr *last = ir_let(cx, out, span, "stop", extreme_bound(cx, MEANS_MIN, end, stop));
        last->var->bounded = true;
        last->var->bounds = (Interval){interval_of(first).low, interval_of(stop).high};
        axis->exprs = EXPRS(cx, first, last, LOOP_STEP(axis));
        *count = ir_binary(cx, OP_MUL, *count, chunk);
        *position = ir_binary(cx, OP_ADD, ir_binary(cx, OP_MUL, *position, chunk),
                              ir_binary(cx, OP_SUB, ir_var(cx, axis->loop.counter), first));
    }
    return out;
}

// Gives each allocation the bounds of its lengths, and says whether all that are not local have them.
static bool bound_all(Context *cx, Survey *s, Stmt *loop) {
    for (Allocation *a = s->all.items; a < s->all.items + s->all.count; a++) {
        const Expr *allocation = allocation_of(a->stmt);
        if (local_length(allocation) >= 0) continue;
        if (allocation->args.count == HIGHEST_RANK) return false;
        EACH(length, allocation->args) {
            PUSH(&cx->arena, a->bounds, bound_of_length(cx, ir_block_of(&loop), length));
            if (!LAST(a->bounds)) return false;
        }
    }
    return true;
}

// Rewrites the prange so that none of its iterations allocates, and says whether that can be done.
static bool use_slabs(Lowerer *l, Block *out, Stmt *original) {
    Context *cx = l->cx;
    Stmt *loop = ir_copy_block(cx, ir_block_of(&original), NULL).items[0];
    Block before = {0};
    make_locals(cx, &loop->body);
    if (!(ir_block_effects(loop->body) & EFFECT_ALLOCATES)) {
        PUSH(&cx->arena, *out, loop);
        return true;
    }
    Nest nest = join_nest(cx, loop, &before);
    EACH(axis, nest.axes) {
        axis->body = axis == LAST(nest.axes) ? nest.body : (Block){0};
        if (axis_index) PUSH(&cx->arena, nest.axes.items[axis_index - 1]->body, axis);
    }
    ir_visit_stmts(nest.body, keep_in_order, NULL);
    Survey s = survey(cx, &LAST(nest.axes)->body);
    if (s.has_calls || hides_addresses(cx, nest.body) || !bound_all(cx, &s, loop)) return false;

    Block chunked = before;
    EACH(a, s.all)
        EACH(bound, a.bounds) a.bounds.items[bound_index] = bounded_let(cx, &chunked, loop->span, "longest", bound);
    Expr *count = NULL, *position = NULL, *room = ir_let(cx, &chunked, loop->span, "room", count_that_fits(cx, &s));
    Block *inside = cut_into_chunks(cx, &chunked, &nest, room, &count, &position);
    EACH(a, s.all) {
        const Type *element = allocation_of(a.stmt)->type->element;
        Expr *parts = ir_i64(cx, a.live.count + 1);
        Exprs lengths = EXPRS(cx, ir_binary(cx, OP_MUL, count, parts));
        EACH(bound, a.bounds) PUSH(&cx->arena, lengths, bound);
        Expr *slab = ir_let(cx, inside, a.stmt->span, name_after(cx, &a, "slab"),
                            ir_apply(cx, MEANS_ALLOCATE, type_array(cx, element, lengths.count), lengths));
        Expr *offset = ir_binary(cx, OP_MUL, ir_binary(cx, OP_MUL, position, parts), ir_stride(cx, slab, 0));
        place_array(cx, &a, ir_address(cx, ir_at(cx, ir_data(cx, slab), offset)), ir_stride(cx, slab, 0));
    }
    PUSH(&cx->arena, *inside, loop);
    ir_extend(cx, out, ir_copy_block(cx, chunked, NULL));
    note_loop(cx, l->program, loop->span, NOTE_PRIVATE, NULL,
              "The arrays that its iterations make are slices of memory that the host allocates, %d MB at a time.",
              SLAB_BYTES >> 20);
    return true;
}

static Block serve_block(Lowerer *l, Block block, bool on_gpu) {
    Context *cx = l->cx;
    Block out = {0};
    EACH(stmt, block) {
        if (is_prange(stmt) && ir_block_effects(stmt->body) & EFFECT_ALLOCATES) {
            stmt->body = inline_allocating_calls(l, stmt->body);
            if (on_gpu && use_slabs(l, &out, stmt)) continue;
            if (!on_gpu) {
                make_locals(cx, &stmt->body);
                PUSH(&cx->arena, out, stmt);
                continue;
            }
            stmt->loop.parallel = false;
            stmt->loop.reductions = (Reductions){0};
            stmt->loop.privates = (Privates){0};
            note_loop(cx, l->program, stmt->span, NOTE_SERIAL,
                      "make each array as long as the longest could be, and take a slice of it",
                      "The host runs it in order, since it makes arrays whose lengths are not known before it starts.");
        }
        stmt->body = serve_block(l, stmt->body, on_gpu);
        stmt->orelse = serve_block(l, stmt->orelse, on_gpu);
        PUSH(&cx->arena, out, stmt);
    }
    return out;
}

static bool refuse_allocation(Stmt *stmt, void *cx) {
    if (allocation_of(stmt) || calls_allocator(stmt))
        fail_with_help(cx, stmt->span, "make the array on the host, and pass it in",
                       "device code can only make arrays of a constant shape, of up to %d bytes", LARGEST_LOCAL);
    return true;
}

void serve_iterations(Lowerer *l, Function *function, bool offloads) {
    if (!(function->effects & EFFECT_ALLOCATES) || function->is_outlined) return;
    if (!is_cuda(l) || offloads) {
        function->body = serve_block(l, function->body, offloads);
        return;
    }
    function->body = inline_allocating_calls(l, function->body);
    if (!type_refers(function->result)) make_locals(l->cx, &function->body);
    ir_visit_stmts(function->body, refuse_allocation, l->cx);
}

static bool find_buffer(Expr *expr, void *found) {
    *(bool *)found |= expr->kind == EXPR_VAR && expr->type->kind == TYPE_BUFFER;
    return true;
}

static bool find_local_array(Stmt *stmt, void *found) {
    const Expr *value = stmt->kind == STMT_ASSIGN ? LAST(stmt->exprs) : NULL;
    if (value && value->kind == EXPR_MAKE && value->type->kind == TYPE_ARRAY)
        ir_visit_expr(ARG(value, 0), find_buffer, found);
    return true;
}

bool makes_local_array(Block block) {
    bool found = false;
    ir_visit_stmts(block, find_local_array, &found);
    return found;
}
