// Finds the least and the most that an index can be in one loop, as expressions that can be computed before the loop.
//
//     for i in range(a, b):       The index runs from a + k to b - 1 + k, and rises with i. So x[i + k] needs no
//         y[i] = x[i + k]         check and no wrap from i = -k on, if b - 1 + k < len(x).
#include "analysis/ranges/prover.h"

enum { LARGEST_CHECKED_FACTOR = 1 << 16, FACTOR_BITS = 40 };

Expr *extreme_of(const Prover *p, Expr *index, bool high, Expr *own) {
    Context *cx = p->cx;
    if (ir_has_check(index)) return NULL; // its check must not run before the iteration that makes it
    if (is_invariant(index, &p->changing)) return index;
    if (index->type != T_I64) return NULL;
    if (index->kind == EXPR_CAST && ARG(index, 0)->kind == EXPR_VAR && is_integer(ARG(index, 0)->type)) {
        Expr *definition = map_get_at(&p->definitions, ARG(index, 0)->var);
        return definition && is_invariant(definition, &p->changing) ? ir_cast(cx, T_I64, definition) : NULL;
    }
    if (index->kind == EXPR_VAR) {
        Expr *definition = map_get_at(&p->definitions, index->var);
        const Stmt *loop = map_get_at(&p->counters, index->var);
        if (!loop) return definition ? extreme_of(p, definition, high, own) : NULL;
        if (own && loop == p->loop) return own;
        bool rises = interval_of(LOOP_STEP(loop)).low > 0;
        if (high != rises) return LOOP_START(loop);
        return ir_binary(cx, rises ? OP_SUB : OP_ADD, LOOP_STOP(loop), ir_i64(cx, 1));
    }

    if (index->kind == EXPR_UNARY && index->op == OP_NEG) {
        Expr *operand = extreme_of(p, ARG(index, 0), !high, own);
        return operand ? ir_unary(cx, OP_NEG, operand) : NULL;
    }
    if (ir_means(index, MEANS_POSITION) && index->in_range) return extreme_of(p, ARG(index, 0), high, own);
    if (index->kind != EXPR_BINARY) return NULL;
    if (index->op == OP_ADD || index->op == OP_SUB) {
        Expr *left = extreme_of(p, ARG(index, 0), high, own),
             *right = extreme_of(p, ARG(index, 1), high == (index->op == OP_ADD), own);
        return left && right ? ir_binary(cx, index->op, left, right) : NULL;
    }

    int fixed = is_invariant(ARG(index, 1), &p->changing);
    Expr *factor = ARG(index, fixed);
    Interval size = interval_of(factor);
    if (index->op != OP_MUL || !is_invariant(factor, &p->changing)) return NULL;
    if (p->check && (size.low < -LARGEST_CHECKED_FACTOR || size.high > LARGEST_CHECKED_FACTOR)) return NULL;
    Expr *same = extreme_of(p, ARG(index, !fixed), high, own),
         *opposite = size.low < 0 ? extreme_of(p, ARG(index, !fixed), !high, own) : same;
    if (!same || !opposite) return NULL;
    Expr *chosen = same; // a negative factor exchanges the other operand's highest value and its lowest
    if (size.low < 0)
        chosen = size.high < 0 ? opposite : ir_select(cx, ir_binary(cx, OP_GE, factor, ir_i64(cx, 0)), same, opposite);
    return ir_binary(cx, OP_MUL, chosen, factor);
}

int slope_of(const Prover *p, const Expr *index) {
    enum { UNCLEAR = 1000 };
    if (index->kind == EXPR_VAR) {
        const Expr *definition = map_get_at(&p->definitions, index->var);
        return definition ? slope_of(p, definition) : index->var == p->loop->loop.counter;
    }
    if (ir_means(index, MEANS_POSITION) && index->in_range) return slope_of(p, ARG(index, 0));
    bool adds = index->kind == EXPR_BINARY && index->op == OP_ADD;
    int total = 0;
    EACH(arg, index->args) {
        int moved = slope_of(p, arg);
        bool is_minuend = !arg_index && index->kind == EXPR_BINARY && index->op == OP_SUB;
        total += adds || is_minuend || !moved ? moved : UNCLEAR;
    }
    return total < UNCLEAR ? total : UNCLEAR;
}

static void add_once(Context *cx, Exprs *list, Expr *expr) {
    EACH(earlier, *list)
        if (ir_same(earlier, expr)) return;
    PUSH(&cx->arena, *list, expr);
}

void require_that(Prover *p, Operator op, Expr *left, Expr *right) {
    add_once(p->cx, &p->conditions, ir_binary(p->cx, op, left, right));
}

// Gives what is left of a bound without the constant that it adds, or NULL if nothing is. Sets `offset` to that.
static const Expr *split_offset(const Expr *bound, BigInt *offset) {
    bool adds = bound->kind == EXPR_BINARY && (bound->op == OP_ADD || bound->op == OP_SUB);
    const Expr *last = adds ? ARG(bound, 1) : bound;
    *offset = 0;
    if (last->kind != EXPR_CONST) return bound;
    *offset = adds && bound->op == OP_SUB ? -last->integer : last->integer;
    return adds ? ARG(bound, 0) : NULL;
}

// Works as require_that does, for OP_LT or OP_GE and a `bound` that cannot wrap. Of conditions that differ only in a
// constant, as those of a filter's taps do, it keeps the strictest.
static void require_exactly(Prover *p, Operator op, Expr *bound, Expr *limit) {
    BigInt offset = 0, earlier_offset = 0;
    const Expr *base = split_offset(bound, &offset);
    Expr *condition = ir_binary(p->cx, op, bound, limit);
    if (condition->kind == EXPR_CONST) {
        add_once(p->cx, &p->conditions, condition);
        return;
    }
    EACH(earlier, p->exact_conditions) {
        const Expr *earlier_base = split_offset(ARG(earlier, 0), &earlier_offset);
        bool has_same_base = base && earlier_base ? ir_same(base, earlier_base) : base == earlier_base;
        if (earlier->op != op || !has_same_base || !ir_same(ARG(earlier, 1), limit)) continue;
        if (op == OP_LT ? offset > earlier_offset : offset < earlier_offset) ARG(earlier, 0) = bound;
        return;
    }
    PUSH(&p->cx->arena, p->exact_conditions, condition);
    PUSH(&p->cx->arena, p->conditions, condition);
}

// Adds a limit to a list in which only the largest matters, or with `sign` of -1 the smallest. Of limits that differ in
// nothing but a constant it keeps one.
static void add_limit(Context *cx, Exprs *limits, Expr *limit, int sign) {
    BigInt offset = 0, earlier_offset = 0;
    const Expr *base = split_offset(limit, &offset);
    EACH(earlier, *limits) {
        const Expr *earlier_base = split_offset(earlier, &earlier_offset);
        bool is_exact = !base || (!may_overflow(limit) && !may_overflow(earlier)) || offset == earlier_offset;
        if (!is_exact || (base && earlier_base ? !ir_same(base, earlier_base) : base != earlier_base)) continue;
        if (sign * offset > sign * earlier_offset) limits->items[earlier_index] = limit;
        return;
    }
    PUSH(&cx->arena, *limits, limit);
}

void add_lowest(Prover *p, Expr *lowest) {
    add_limit(p->cx, &p->lowest, lowest, 1);
}

void add_stop(Prover *p, Expr *stop) {
    add_limit(p->cx, &p->stops, stop, -1);
}

void require_modest(Prover *p, Expr *subexpr, int bits) {
    Context *cx = p->cx;
    Interval known = interval_of(subexpr);
    int64_t limit = (int64_t)1 << bits;
    if (is_invariant(subexpr, &p->changing) || (known.low >= -limit && known.high <= limit)) return;
    if (ir_means(subexpr, MEANS_POSITION)) return; // it has been shown to be in range
    Expr *definition = subexpr->kind == EXPR_VAR && !map_get_at(&p->counters, subexpr->var)
                           ? map_get_at(&p->definitions, subexpr->var)
                           : NULL;
    if (definition) require_modest(p, definition, bits);
    bool multiplies = subexpr->kind == EXPR_BINARY && subexpr->op == OP_MUL;
    EACH(arg, subexpr->args) require_modest(p, arg, multiplies ? FACTOR_BITS : COUNTER_BITS);
    if (bits == COUNTER_BITS && (definition || subexpr->kind != EXPR_VAR)) return;
    for (int high = 0; high < 2; high++) {
        Expr *bound = extreme_of(p, subexpr, high, NULL);
        require_that(p, OP_GE, bound, ir_i64(cx, -limit));
        require_that(p, OP_LE, bound, ir_i64(cx, limit));
    }
}

// A loop whose last iterations already run apart, as under `if j == m - 1`, can also stop where the index would leave
// its array. Adds that limit, if it can.
static bool stops_in_time(Prover *p, Expr *length, Expr *index) {
    const BigInt modest = (BigInt)1 << 61;
    if (!p->stops.count || slope_of(p, index) != 1) return false;
    Expr *offset = extreme_of(p, index, true, ir_i64(p->cx, 0));
    if (interval_of(offset).low < -modest || interval_of(offset).high > modest) return false;
    if (interval_of(length).low < 0 || interval_of(length).high > 2 * modest) return false;
    add_stop(p, ir_binary(p->cx, OP_SUB, length, offset));
    return true;
}

// Adds the conditions under which the index needs no wrap and no check. Returns false if there are none, or if nothing
// would be gained.
static bool stays_in_range(Prover *p, Expr *length, Expr *index) {
    Context *cx = p->cx;
    Interval known = p->check ? interval_of(index) : ideal_interval(index);
    // The C compiler moves the wrap of an index that does not change out of the loop.
    if (known.high < 0 || (!p->check && (known.low >= 0 || (!p->per_thread && is_invariant(index, &p->changing)))))
        return false;

    Expr *low = extreme_of(p, index, false, NULL), *high = p->check ? extreme_of(p, index, true, NULL) : low;
    if (!low || !high) return false;
    bool splits = known.low < 0 && !p->per_thread && ir_is_int(LOOP_STEP(p->loop), 1) && slope_of(p, index) == 1;
    Expr *lowest = splits ? ir_unary(cx, OP_NEG, extreme_of(p, index, false, ir_i64(cx, 0))) : NULL;
    bool is_exact = known.low >= -((BigInt)1 << 62) && known.high <= (BigInt)1 << 62;
    if (splits) add_lowest(p, lowest);
    if (!splits && known.low < 0) (is_exact ? require_exactly : require_that)(p, OP_GE, low, ir_i64(cx, 0));
    if (!p->check) return true;
    if (is_exact && stops_in_time(p, length, index)) return true;
    (is_exact ? require_exactly : require_that)(p, OP_LT, high, length);

    bool is_counter = index->kind == EXPR_VAR && map_get_at(&p->counters, index->var);
    if (is_counter || ir_same(low, high) || is_exact) return true;
    require_that(p, OP_LE, low, high);
    require_modest(p, index, COUNTER_BITS);
    if (splits) require_that(p, OP_GE, low, ir_unary(cx, OP_NEG, length)); // or `lowest` could have wrapped
    return true;
}

// Tries to mark one index of `access` as in range. `bit` is that index's bit in `checks`.
static void prove_index(Prover *p, Expr *access, int bit, Expr *length, Expr *index) {
    p->check = access->checks >> bit & 1;
    if (!(access->in_range >> bit & 1) && stays_in_range(p, length, index)) access->in_range |= (uint8_t)(1 << bit);
    p->check = false;
}

// Requires a unit stride of a vector's load or store, which takes the array's last stride as an argument.
static void prove_vector_access(Prover *p, Expr *call) {
    EACH(arg, call->args) {
        if (!ir_is_field(arg, FIELD_STRIDE) || !is_invariant(arg, &p->changing)) continue;
        require_that(p, OP_EQ, arg, ir_i64(p->cx, 1));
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

    Expr *array = ARG(expr, 0);
    int rank = (int)array->type->length, dense = p->loop->loop.is_transposed ? 0 : rank - 1;
    for (int axis = 0; axis + 1 < expr->args.count; axis++)
        prove_index(p, expr, axis, ir_shape(p->cx, array, axis), ARG(expr, axis + 1));
    if (!ir_is_element(expr) || expr->unit_axes) return true;

    // Walking down a column gains nothing from a unit stride, and should not lose the fast version for want of one.
    const Expr *index = ARG(expr, dense + 1);
    if (p->per_thread || !is_invariant(index, &p->changing) || (rank > 1 && index->kind == EXPR_CONST)) {
        require_that(p, OP_EQ, ir_stride(p->cx, array, dense), ir_i64(p->cx, 1));
        expr->unit_axes = (uint8_t)(1 << dense);
    }
    return true;
}

// Proves what it can of each statement, or with `peels` puts each in the form that it has in the loop's interior.
static Block prove_block(Prover *p, Block block, bool peels) {
    Vars defined = {0};
    Block out = {0};
    EACH(stmt, block) {
        EACH(expr, stmt->exprs) {
            if (!peels) ir_visit_expr(expr, prove_access, p);
            if (peels && stmt != p->loop && stmt->kind != STMT_WHILE)
                stmt->exprs.items[expr_index] = in_interior(p, expr);
        }
        if (peels && stmt->kind == STMT_IF && stmt->exprs.items[0]->kind == EXPR_CONST) {
            ir_extend(p->cx, &out, prove_block(p, stmt->exprs.items[0]->integer ? stmt->body : stmt->orelse, peels));
            if (!ir_falls_through(out)) break;
            continue;
        }
        PUSH(&p->cx->arena, out, stmt);
        if (stmt->kind == STMT_FOR && is_invariant(LOOP_START(stmt), &p->changing) &&
            is_invariant(LOOP_STOP(stmt), &p->changing))
            map_set_at(&p->cx->arena, &p->counters, stmt->loop.counter, stmt);
        stmt->body = prove_block(p, stmt->body, peels);
        stmt->orelse = prove_block(p, stmt->orelse, peels);
        Var *var =
            stmt->kind == STMT_ASSIGN && stmt->exprs.items[0]->kind == EXPR_VAR ? stmt->exprs.items[0]->var : NULL;
        // A long chain of definitions could double in size at each link.
        if (!var || var->addressed || count_of(&p->changing, var) != 1 || defined.count == 12 ||
            !extreme_of(p, LAST(stmt->exprs), false, NULL))
            continue;
        map_set_at(&p->cx->arena, &p->definitions, var, LAST(stmt->exprs));
        PUSH(&p->cx->arena, defined, var);
    }
    EACH(var, defined) map_set_at(&p->cx->arena, &p->definitions, var, NULL);
    return out;
}

static bool find_edge(Expr *expr, void *found) {
    *(bool *)found |= expr->interior;
    return true;
}

// Counts the assignments to the variable that are under no test of an edge.
static int count_uncorrected(Block block, const Var *var) {
    int count = 0;
    EACH(stmt, block) {
        bool tests_edge = false;
        if (stmt->kind == STMT_IF) ir_visit_expr(stmt->exprs.items[0], find_edge, &tests_edge);
        count += stmt->kind == STMT_ASSIGN && ir_place_var(stmt->exprs.items[0]) == var;
        if (!tests_edge) count += count_uncorrected(stmt->body, var) + count_uncorrected(stmt->orelse, var);
    }
    return count;
}

// Counts a variable that an edge test would assign again, as in `if k < 0: k = 0`, as assigned once, and sees whether
// the tests then all come out that way. Returns whether they do, and otherwise leaves the loop and the conditions.
static bool peel(Prover *p, bool is_hopeful) {
    Context *cx = p->cx;
    Prover trial = {cx, p->loop, p->per_thread, .changing = count_assignments(cx, ir_block_of(&p->loop))};
    Block original = p->loop->body;
    Vars hoped = {0};
    EACH(entry, trial.changing.entries) {
        Var *var = (Var *)entry.key;
        if (!is_hopeful || var->type != T_I64 || count_of(&trial.changing, var) < 2) continue;
        if (count_uncorrected(original, var) > 1) continue;
        map_set_at(&cx->arena, &trial.changing, var, (void *)1);
        PUSH(&cx->arena, hoped, var);
    }
    p->loop->body = ir_copy_block(cx, original, NULL);
    prove_block(&trial, ir_block_of(&p->loop), true);

    trial.changing = count_assignments(cx, ir_block_of(&p->loop));
    EACH(var, hoped) {
        if (count_of(&trial.changing, var) <= 1) continue;
        p->loop->body = original;
        return false;
    }
    *p = trial;
    return true;
}

Guards assume_fast_accesses(Context *cx, Stmt *loop, bool per_thread) {
    Prover p = {cx, loop, per_thread, .changing = count_assignments(cx, ir_block_of(&loop))};
    bool has_edge = false;
    ir_visit_exprs(loop->body, find_edge, &has_edge);
    if (has_edge && (per_thread || !ir_escapes_by(loop->body, STMT_BREAK)) && !peel(&p, true)) peel(&p, false);
    prove_block(&p, ir_block_of(&loop), false);

    Guards guards = {.lowest = p.lowest, .stops = p.stops, .is_peeled = p.is_peeled};
    EACH(condition, p.conditions) guards.condition = ir_and(cx, guards.condition, ir_copy_expr(cx, condition, NULL));
    return guards;
}
