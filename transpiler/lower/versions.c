// Gives each innermost loop a fast version, in which strides are 1 and indices need no test, beside the general one.
#include "lower/passes.h"

enum { SHORT_TRIPS = 4, HEAVY_COST = 18, LARGEST_CHECKED_FACTOR = 1 << 16, FACTOR_BITS = 40, COUNTER_BITS = 52 };

typedef struct {
    Context *cx;
    Stmt *loop;
    bool per_thread;
    bool check;      // the index being proved is checked, so its bounds must be shown and not assumed
    Map changing;    // how often the loop assigns each variable
    Map definitions; // what the variables that are set once hold, from here to the end of their block
    Map counters;    // the loops whose bounds are known before this one starts
    Exprs conditions, lowest;
} Prover;

// An expression, the same throughout the loop, that `index` never passes; or NULL. `own` replaces the loop's counter.
static Expr *extreme(const Prover *p, Expr *index, bool high, Expr *own) {
    Context *cx = p->cx;
    if (ir_has_check(index)) return NULL; // its test must not run before its turn
    if (is_invariant(index, &p->changing)) return index;
    if (index->type != T_I64) return NULL;
    if (index->kind == EXPR_VAR) {
        Expr *definition = map_get_at(&p->definitions, index->var);
        const Stmt *loop = map_get_at(&p->counters, index->var);
        if (!loop) return definition ? extreme(p, definition, high, own) : NULL;
        if (own && loop == p->loop) return own;
        bool rises = interval_of(LOOP_STEP(loop)).low > 0;
        return high != rises ? LOOP_START(loop)
                             : ir_binary(cx, rises ? OP_SUB : OP_ADD, LOOP_STOP(loop), ir_i64(cx, 1));
    }
    if (index->kind == EXPR_UNARY && index->op == OP_NEG) {
        Expr *operand = extreme(p, ARG(index, 0), !high, own);
        return operand ? ir_unary(cx, OP_NEG, operand) : NULL;
    }
    if (ir_means(index, MEANS_POSITION) && index->in_range) return extreme(p, ARG(index, 0), high, own);
    if (index->kind != EXPR_BINARY) return NULL;
    if (index->op == OP_ADD || index->op == OP_SUB) {
        Expr *left = extreme(p, ARG(index, 0), high, own),
             *right = extreme(p, ARG(index, 1), high == (index->op == OP_ADD), own);
        return left && right ? ir_binary(cx, index->op, left, right) : NULL;
    }
    int fixed = is_invariant(ARG(index, 1), &p->changing);
    Expr *factor = ARG(index, fixed);
    Interval size = interval_of(factor);
    if (index->op != OP_MUL || !is_invariant(factor, &p->changing)) return NULL;
    if (p->check && (size.low < -LARGEST_CHECKED_FACTOR || size.high > LARGEST_CHECKED_FACTOR)) return NULL;
    Expr *same = extreme(p, ARG(index, !fixed), high, own),
         *opposite = size.low < 0 ? extreme(p, ARG(index, !fixed), !high, own) : same;
    if (!same || !opposite) return NULL;
    Expr *chosen = size.low >= 0   ? same
                   : size.high < 0 ? opposite
                                   : ir_select(cx, ir_binary(cx, OP_GE, factor, ir_i64(cx, 0)), same, opposite);
    return ir_binary(cx, OP_MUL, chosen, factor);
}

// How far the index moves when the counter does by 1, if that is plain to see; otherwise something other than 0 or 1.
static int slope(const Prover *p, const Expr *index) {
    enum { UNCLEAR = 1000 };
    if (index->kind == EXPR_VAR) {
        const Expr *definition = map_get_at(&p->definitions, index->var);
        return definition ? slope(p, definition) : index->var == p->loop->loop.counter;
    }
    if (ir_means(index, MEANS_POSITION) && index->in_range) return slope(p, ARG(index, 0));
    bool adds = index->kind == EXPR_BINARY && index->op == OP_ADD;
    int total = 0;
    EACH(arg, index->args) {
        int part = slope(p, arg);
        total += adds || (!arg_index && index->kind == EXPR_BINARY && index->op == OP_SUB) || !part ? part : UNCLEAR;
    }
    return total < UNCLEAR ? total : UNCLEAR;
}

static void add_once(Context *cx, Exprs *list, Expr *expr) {
    EACH(earlier, *list)
        if (ir_same(earlier, expr)) return;
    PUSH(&cx->arena, *list, expr);
}

static void require(Prover *p, Operator op, Expr *left, Expr *right) {
    add_once(p->cx, &p->conditions, ir_binary(p->cx, op, left, right));
}

// Checked code may rest on an index's extremes only if it cannot go all the way round 64 bits between them. So whatever
// changes in it must stay this close to zero.
static void require_modest(Prover *p, Expr *part, int bits) {
    Context *cx = p->cx;
    Interval known = interval_of(part);
    int64_t limit = (int64_t)1 << bits;
    if (is_invariant(part, &p->changing) || (known.low >= -limit && known.high <= limit)) return;
    if (ir_means(part, MEANS_POSITION)) return; // it has been shown to be in range
    Expr *definition =
        part->kind == EXPR_VAR && !map_get_at(&p->counters, part->var) ? map_get_at(&p->definitions, part->var) : NULL;
    if (definition) require_modest(p, definition, bits);
    EACH(arg, part->args) require_modest(p, arg, part->op == OP_MUL ? FACTOR_BITS : COUNTER_BITS);
    if (bits == COUNTER_BITS && (definition || part->kind != EXPR_VAR)) return;
    for (int high = 0; high < 2; high++) {
        Expr *bound = extreme(p, part, high, NULL);
        require(p, OP_GE, bound, ir_i64(cx, -limit));
        require(p, OP_LE, bound, ir_i64(cx, limit));
    }
}

static bool stays_in_range(Prover *p, Expr *length, Expr *index) {
    Context *cx = p->cx;
    Interval known = p->check ? interval_of(index) : ideal_interval(index);
    // The C compiler moves the wrap of an index that does not change out of the loop.
    if (known.high < 0 || (!p->check && (known.low >= 0 || (!p->per_thread && is_invariant(index, &p->changing)))))
        return false;
    Expr *low = extreme(p, index, false, NULL), *high = p->check ? extreme(p, index, true, NULL) : low;
    if (!low || !high) return false;
    bool splits = known.low < 0 && !p->per_thread && ir_is_int(LOOP_STEP(p->loop), 1) && slope(p, index) == 1;
    Expr *lowest = splits ? ir_unary(cx, OP_NEG, extreme(p, index, false, ir_i64(cx, 0))) : NULL;
    if (splits) add_once(cx, &p->lowest, lowest);
    if (!splits && known.low < 0) require(p, OP_GE, low, ir_i64(cx, 0));
    if (!p->check) return true;
    require(p, OP_LT, high, length);
    bool is_counter = index->kind == EXPR_VAR && map_get_at(&p->counters, index->var);
    if (is_counter || ir_same(low, high) || (known.low >= -((BigInt)1 << 62) && known.high <= (BigInt)1 << 62))
        return true;
    require(p, OP_LE, low, high);
    require_modest(p, index, COUNTER_BITS);
    if (splits) require(p, OP_GE, low, ir_unary(cx, OP_NEG, length)); // or `lowest` could have wrapped
    return true;
}

// For the index of `access` that has this bit of its checks.
static void prove_index(Prover *p, Expr *access, int bit, Expr *length, Expr *index) {
    p->check = access->checks >> bit & 1;
    if (!(access->in_range >> bit & 1) && stays_in_range(p, length, index)) access->in_range |= (uint8_t)(1 << bit);
    p->check = false;
}

// A vector's load or store takes the array's last stride as an argument.
static void prove_vector_access(Prover *p, Expr *call) {
    EACH(arg, call->args) {
        if (!ir_is_field(arg, FIELD_STRIDE) || !is_invariant(arg, &p->changing)) continue;
        require(p, OP_EQ, arg, ir_i64(p->cx, 1));
        ARG(call, arg_index) = ir_i64(p->cx, 1);
    }
}

static bool prove_access(Expr *expr, void *data) {
    Prover *p = data;
    if (expr->kind == EXPR_CALL && expr->function->is_builtin) prove_vector_access(p, expr);
    if (ir_means(expr, MEANS_POSITION) && (!expr->checks || is_invariant(ARG(expr, 1), &p->changing)))
        prove_index(p, expr, 0, ARG(expr, 1), ARG(expr, 0));
    if (expr->kind != EXPR_ELEMENT || !is_invariant(ARG(expr, 0), &p->changing) || ir_has_check(ARG(expr, 0)))
        return true;
    Expr *array = ARG(expr, 0), *last = LAST(expr->args);
    int rank = (int)array->type->length;
    for (int axis = 0; axis + 1 < expr->args.count; axis++)
        prove_index(p, expr, axis, ir_shape(p->cx, array, axis), ARG(expr, axis + 1));
    // Walking down a column gains nothing from a unit stride, and should not lose the fast version for want of one.
    bool gains = p->per_thread || !is_invariant(last, &p->changing) || (rank > 1 && last->kind == EXPR_CONST);
    if (ir_is_element(expr) && !expr->unit_stride && gains) {
        require(p, OP_EQ, ir_stride(p->cx, array, rank - 1), ir_i64(p->cx, 1));
        expr->unit_stride = true;
    }
    return true;
}

static void prove_block(Prover *p, Block block) {
    Vars defined = {0};
    EACH(stmt, block) {
        EACH(expr, stmt->exprs) ir_visit_expr(expr, prove_access, p);
        if (stmt->kind == STMT_FOR && is_invariant(LOOP_START(stmt), &p->changing) &&
            is_invariant(LOOP_STOP(stmt), &p->changing))
            map_set_at(&p->cx->arena, &p->counters, stmt->loop.counter, stmt);
        prove_block(p, stmt->body);
        prove_block(p, stmt->orelse);
        Var *var =
            stmt->kind == STMT_ASSIGN && stmt->exprs.items[0]->kind == EXPR_VAR ? stmt->exprs.items[0]->var : NULL;
        // A long chain of definitions could double in size at each link.
        if (!var || var->addressed || count_of(&p->changing, var) != 1 || defined.count == 12 ||
            !extreme(p, LAST(stmt->exprs), false, NULL))
            continue;
        map_set_at(&p->cx->arena, &p->definitions, var, LAST(stmt->exprs));
        PUSH(&p->cx->arena, defined, var);
    }
    EACH(var, defined) map_set_at(&p->cx->arena, &p->definitions, var, NULL);
}

Guards assume_fast_accesses(Lowerer *l, Stmt *loop, bool per_thread) {
    Context *cx = l->cx;
    Prover p = {cx, loop, per_thread, .changing = count_assignments(cx, ir_block_of(&loop))};
    prove_block(&p, ir_block_of(&loop));
    Guards guards = {.lowest = p.lowest};
    EACH(condition, p.conditions) guards.condition = ir_and(cx, guards.condition, ir_copy_expr(cx, condition, NULL));
    return guards;
}

Stmt *copy_loop(Context *cx, Stmt *loop, const Map *outside) {
    Map inside = count_mentions(cx, ir_block_of(&loop)), renamed = {0};
    EACH(entry, ir_assigned_vars(cx, ir_block_of(&loop)).entries)
        if (count_of(outside, entry.key) <= count_of(&inside, entry.key)) ir_rename(cx, &renamed, entry.value);
    return ir_copy_block(cx, ir_block_of(&loop), &renamed).items[0];
}

bool is_short_loop(const Stmt *stmt) {
    if (stmt->kind != STMT_FOR || LOOP_START(stmt)->kind != EXPR_CONST || LOOP_STOP(stmt)->kind != EXPR_CONST)
        return false;
    BigInt distance = LOOP_STOP(stmt)->integer - LOOP_START(stmt)->integer;
    int most = stmt->loop.unroll > SHORT_TRIPS ? stmt->loop.unroll : SHORT_TRIPS;
    return distance >= -most && distance <= most;
}

typedef struct {
    Lowerer *l;
    Map mentions;
    int loops; // around the one being shaped
} Shaper;

static bool find_long_loop(Stmt *stmt, void *found) {
    *(bool *)found |= stmt->kind == STMT_FOR && !is_short_loop(stmt);
    return true;
}

// Whether the block can reach its end. It notes any `continue` that can be reached on the way.
static bool may_finish(Block block, bool *continues) {
    EACH(stmt, block) {
        *continues |= stmt->kind == STMT_CONTINUE;
        if (stmt->kind != STMT_IF) {
            if (!ir_falls_through(ir_block_of(&stmt))) return false;
            continue;
        }
        bool by_body = may_give(stmt->exprs.items[0], true) && may_finish(stmt->body, continues);
        bool by_else = may_give(stmt->exprs.items[0], false) && may_finish(stmt->orelse, continues);
        if (!by_body && !by_else) return false;
    }
    return true;
}

static bool finish_loop(Stmt *stmt, void *unused) {
    (void)unused;
    if (stmt->kind != STMT_FOR) return true;
    stmt->loop.parallel = false;
    int turns = stmt->loop.unroll;
    bool continues = false;
    if (turns && (may_finish(stmt->body, &continues) || continues)) // gcc warns of a hint on a loop that cannot repeat
        stmt->loop.schedule = UNROLLED(turns);
    return true;
}

static bool can_vectorise(const Shaper *s, const Stmt *loop) {
    if (is_cuda(s->l) || !loop->loop.parallel || ir_block_effects(loop->body) & (EFFECT_FAILS | EFFECT_SCALAR))
        return false;
    EACH(entry, ir_assigned_vars(s->l->cx, loop->body).entries) {
        const Var *var = entry.key;
        if (ir_lives_in_memory(var)) return false;
    }
    return true;
}

static bool is_heavy(const Shaper *s, const Stmt *loop) {
    const Expr *cost = estimate_cost(s->l->cx, loop->body, &s->mentions);
    return cost->kind == EXPR_CONST && cost->real >= HEAVY_COST;
}

// A float reduction is bound by the latency of its one accumulator until it has one in each lane.
static void add_fast_loop(Shaper *s, Block *out, Stmt *loop) {
    Context *cx = s->l->cx;
    bool vectorises = can_vectorise(s, loop), reduces = loop->loop.reductions.count;
    unsigned effects = ir_block_effects(loop->body);
    if (vectorises && reduces && !ir_escapes_by(loop->body, STMT_CONTINUE) && !(effects & EFFECT_LOOPS)) {
        LOOP_START(loop) = run_in_lanes(cx, out, copy_loop(cx, loop, &s->mentions));
        loop->loop.most_turns = VECTOR_LANES;
    }
    if (is_cuda(s->l) && !loop->loop.unroll)
        LOOP_START(loop) = run_batched(cx, out, copy_loop(cx, loop, &s->mentions), loop);
    // The rows of a nest are too short to gain from it.
    if (vectorises && !reduces && !s->loops && effects & EFFECT_READS && !(effects & EFFECT_LOOPS) &&
        !is_heavy(s, loop)) {
        LOOP_START(loop) = run_to_cache_line(cx, out, copy_loop(cx, loop, &s->mentions));
        LOOP_START(loop) = run_in_two_streams(cx, out, copy_loop(cx, loop, &s->mentions));
    }
    if (vectorises && !reduces) loop->loop.schedule = SIMD;
    PUSH(&cx->arena, *out, loop);
}

static Expr *pick(Context *cx, Meaning which, Expr *a, Expr *b) {
    return ir_apply(cx, which, T_I64, EXPRS(cx, ir_copy_expr(cx, a, NULL), ir_copy_expr(cx, b, NULL)));
}

static void version(Shaper *s, Block *out, Stmt *general) {
    Context *cx = s->l->cx;
    Span span = general->span;
    Stmt *fast = copy_loop(cx, general, &s->mentions);
    Guards guards = assume_fast_accesses(s->l, fast, false);
    if (!guards.condition && !guards.lowest.count) {
        add_fast_loop(s, out, general);
        return;
    }
    if (can_vectorise(s, general) && !general->loop.reductions.count && is_heavy(s, general))
        general->loop.schedule = SIMD;
    // The first iterations run in the general version until every index has stopped being negative.
    bool splits = guards.lowest.count && !ir_escapes_by(general->body, STMT_BREAK);
    Expr *first = LOOP_START(general);
    EACH(lowest, guards.lowest) {
        if (splits)
            first = pick(cx, MEANS_MAX, first, lowest);
        else
            guards.condition =
                ir_and(cx, guards.condition,
                       ir_binary(cx, OP_GE, ir_copy_expr(cx, first, NULL), ir_copy_expr(cx, lowest, NULL)));
    }
    if (splits) {
        first = pick(cx, MEANS_MIN, first, LOOP_STOP(general));
        if (guards.condition) first = ir_select(cx, guards.condition, first, LOOP_STOP(general));
        LOOP_STOP(general) = LOOP_START(fast) = ir_let(cx, out, span, "fast_start", first);
        PUSH(&cx->arena, *out, general);
        add_fast_loop(s, out, fast);
        return;
    }
    Stmt *choice = ir_if(cx, out, span, guards.condition);
    add_fast_loop(s, &choice->body, fast);
    PUSH(&cx->arena, choice->orelse, general);
}

// Runs a prange that holds loops in lanes, as far as it can, and leaves `loop` to do the rest.
static void try_lanes(Shaper *s, Block *out, Stmt *loop) {
    Context *cx = s->l->cx;
    Stmt *fast = copy_loop(cx, loop, &s->mentions);
    fast->body = inline_looping_calls(s->l, fast->body);
    if (!suits_lanes(cx, fast)) return;
    Guards guards = assume_fast_accesses(s->l, fast, false);
    if (ir_block_has_check(fast->body)) return;
    Expr *start = LOOP_START(loop);
    if (guards.lowest.count) {
        EACH(lowest, guards.lowest) start = pick(cx, MEANS_MAX, start, lowest);
        Stmt *head = copy_loop(cx, loop, &s->mentions);
        start = LOOP_STOP(head) = LOOP_START(fast) =
            ir_let(cx, out, loop->span, "fast_start", pick(cx, MEANS_MIN, start, LOOP_STOP(loop)));
        PUSH(&cx->arena, *out, head);
    }
    LOOP_START(loop) = ir_let(cx, out, loop->span, "rest", start);
    Block *guarded = guards.condition ? &ir_if(cx, out, loop->span, guards.condition)->body : out;
    Expr *end = run_in_lanes(cx, guarded, fast);
    ir_assign(cx, guarded, loop->span, LOOP_START(loop), end);
}

static Block shape_block(Shaper *s, Block block) {
    Block out = {0};
    EACH(stmt, block) {
        bool open = stmt->kind == STMT_FOR && !stmt->loop.shaped && !is_short_loop(stmt), holds_loop = false;
        if (open && !is_cuda(s->l) && stmt->loop.parallel && ir_block_effects(stmt->body) & EFFECT_LOOPS)
            try_lanes(s, &out, stmt);
        if (open) ir_visit_stmts(stmt->body, find_long_loop, &holds_loop);
        if (open && !holds_loop) {
            if (ir_block_effects(stmt->body) & EFFECT_LOOPS && !ir_has(stmt->body, STMT_FOR))
                stmt->loop.parallel = false;
            version(s, &out, stmt);
            continue;
        }
        s->loops += stmt->kind != STMT_IF;
        stmt->body = shape_block(s, stmt->body);
        s->loops -= stmt->kind != STMT_IF;
        stmt->orelse = shape_block(s, stmt->orelse);
        PUSH(&s->l->cx->arena, out, stmt);
    }
    return out;
}

void shape_loops(Lowerer *l, Function *function) {
    Block params = {0};
    EACH(param, function->params) ir_add(l->cx, &params, STMT_EVAL, function->span, EXPRS(l->cx, ir_var(l->cx, param)));
    ir_extend(l->cx, &params, function->body);
    // A prange that has not been outlined is in a helper that another one calls.
    Shaper shaper = {l, count_mentions(l->cx, params), !function->is_outlined};
    if (!function->is_cold) function->body = shape_block(&shaper, function->body);
    ir_visit_stmts(function->body, finish_loop, NULL);
}
