// Finds the operations that only matter near the ends of a loop's range, and marks how each comes out elsewhere.
// Lowering then runs the interior without them.
//
//     for j in prange(m):                              In the interior:
//         left = a[(j - 1) % m]                        j - 1 does not wrap
//         right = a[min(j + 1, m - 1)]                 m - 1 is the larger
//         if j == 0: ...                               j is the larger
//
// The marks are guesses from the shape of the code, which count how many times each side adds the loop's length. They
// affect only speed. `j < i` and `j < m // 2` get none, since either outcome covers much of the range.
#include "transform/schedule/scheduler.h"

enum { SHORTEST_LENGTH = 16, DEEPEST_DEFINITION = 6 };

// A Sum describes an i64 as `counters * counter + lengths * length + something small`.
typedef struct {
    int counters, lengths;
    bool is_unclear;
    bool has_tap; // it adds the counter of an inner loop, which is taken to be small
} Sum;

typedef struct {
    Context *cx;
    Map assignments, definitions;
    Map loops; // from the counter of each loop around the code to that loop
    Block around;
    bool has_marked;
} Marker;

static Sum sum_of(const Marker *m, const Stmt *loop, const Expr *expr, int depth) {
    if (expr->kind == EXPR_CAST && is_integer(ARG(expr, 0)->type)) return sum_of(m, loop, ARG(expr, 0), depth);
    if (expr->kind == EXPR_CONST)
        return (Sum){.lengths = expr->integer >= SHORTEST_LENGTH && LOOP_STOP(loop)->kind == EXPR_CONST};
    if (ir_is_shape(expr)) return (Sum){.lengths = 1};
    if (expr->kind == EXPR_VAR) {
        const Stmt *owner = map_get_at(&m->loops, expr->var);
        const Expr *definition = map_get_at(&m->definitions, expr->var);
        if (owner == loop) return (Sum){.counters = 1};
        if (owner) { // the counter of a loop over taps is small, but that of an outer loop is not
            int outer = 0, own = 0;
            EACH(each, m->around) outer = each == loop ? each_index : outer, own = each == owner ? each_index : own;
            return (Sum){.is_unclear = own < outer || ir_same(LOOP_STOP(owner), LOOP_STOP(loop)), .has_tap = true};
        }
        if (definition && depth) {
            Sum defined = sum_of(m, loop, definition, depth - 1);
            if (!defined.is_unclear && (defined.counters || defined.lengths)) return defined;
            if (defined.is_unclear && !mentions_expr(LOOP_STOP(loop), expr)) return defined;
        }
        return (Sum){.lengths = mentions_expr(LOOP_STOP(loop), expr),
                     .is_unclear = count_of(&m->assignments, expr->var) > 1};
    }
    if (expr->interior && ir_is_extreme(expr)) {
        bool takes_left = (expr->interior == INTERIOR_LEFT_LARGER) == ir_means(expr, MEANS_MAX);
        return sum_of(m, loop, ARG(expr, !takes_left), depth);
    }
    if (expr->kind == EXPR_BINARY && (expr->op == OP_ADD || expr->op == OP_SUB)) {
        Sum a = sum_of(m, loop, ARG(expr, 0), depth), b = sum_of(m, loop, ARG(expr, 1), depth);
        int sign = expr->op == OP_ADD ? 1 : -1;
        return (Sum){a.counters + sign * b.counters, a.lengths + sign * b.lengths, a.is_unclear || b.is_unclear,
                     a.has_tap || b.has_tap};
    }

    // Anything else is small, such as a filter's radius, unless the counter or the loop's own length goes into it.
    bool is_unclear = false;
    EACH(arg, expr->args) {
        if (!is_integer(arg->type)) continue;
        Sum own = sum_of(m, loop, arg, depth);
        is_unclear |= own.is_unclear || own.counters || (own.lengths && mentions_expr(LOOP_STOP(loop), arg));
    }
    return (Sum){.is_unclear = is_unclear};
}

static Interior interior_in(const Marker *m, const Stmt *loop, const Expr *expr) {
    Sum left = sum_of(m, loop, ARG(expr, 0), DEEPEST_DEFINITION),
        right = sum_of(m, loop, ARG(expr, 1), DEEPEST_DEFINITION);
    if (left.is_unclear || right.is_unclear || !ir_is_int(LOOP_STEP(loop), 1)) return INTERIOR_UNKNOWN;
    if (expr->kind == EXPR_BINARY && expr->op == OP_MOD) {
        bool may_cycle = ARG(expr, 0)->kind == EXPR_VAR && ARG(expr, 0)->var == loop->loop.counter &&
                         !ir_same(ARG(expr, 1), LOOP_STOP(loop)); // as in pattern[i % len(pattern)]
        bool wraps_at_ends = left.counters == 1 && !right.counters && right.lengths == 1 && !may_cycle;
        return wraps_at_ends && (left.lengths == 0 || left.lengths == 1) ? INTERIOR_UNWRAPPED : INTERIOR_UNKNOWN;
    }
    if (left.counters + right.counters != 1 || (left.counters && right.counters)) return INTERIOR_UNKNOWN;
    if (left.counters ? right.has_tap : left.has_tap) return INTERIOR_UNKNOWN;
    int ahead = left.counters ? right.lengths - left.lengths : left.lengths - right.lengths;
    if (ahead != 0 && ahead != 1) return INTERIOR_UNKNOWN;
    return (ahead == 0) == (left.counters == 1) ? INTERIOR_LEFT_LARGER : INTERIOR_RIGHT_LARGER;
}

static void mark_expr(Marker *m, Expr *expr) {
    EACH(arg, expr->args) mark_expr(m, arg);
    bool is_operator = expr->kind == EXPR_BINARY && (is_comparison(expr->op) || expr->op == OP_MOD);
    if ((!is_operator && !ir_is_extreme(expr)) || ARG(expr, 0)->type != T_I64 || ARG(expr, 1)->type != T_I64) return;
    EACH(loop, m->around) {
        if (!expr->interior && !is_tiny_loop(loop)) expr->interior = (uint8_t)interior_in(m, loop, expr);
        m->has_marked |= expr->interior;
    }
}

static void mark_in(Marker *m, Block block) {
    Arena *arena = &m->cx->arena;
    EACH(stmt, block) {
        EACH(expr, stmt->exprs) mark_expr(m, expr);
        // A variable that is assigned again, as by `if k < 0: k = 0`, is taken to keep its first value.
        const Expr *place = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL;
        if (place && place->kind == EXPR_VAR && is_integer(place->type) && !map_get_at(&m->definitions, place->var) &&
            !mentions_var(LAST(stmt->exprs), place->var))
            map_set_at(arena, &m->definitions, place->var, LAST(stmt->exprs));

        if (stmt->kind == STMT_FOR) {
            PUSH(arena, m->around, stmt);
            map_set_at(arena, &m->loops, stmt->loop.counter, stmt);
        }
        mark_in(m, stmt->body);
        mark_in(m, stmt->orelse);
        m->around.count -= stmt->kind == STMT_FOR;
    }
}

bool mark_edges(Scheduler *s, Function *function) {
    Marker m = {s->cx, count_assignments(s->cx, function->body)};
    mark_in(&m, function->body);
    if (m.has_marked) mark_changed(s, function);
    return m.has_marked;
}
