// Implements symbolic.h by interval arithmetic on expressions. Each bound is a variable of the test that is being
// built, or a parameter, with a constant added.
//
//     for i in range(1, n):       The range of `2 * i + k` is      k + 2.0  ...  bound = (n - 1.0) * 2.0 + k
//         a[2 * i + k] = 0        and the test requires both to be exact and to fit in i64.
#include "analysis/ranges/symbolic.h"

#include <math.h>

#define EXACT_LIMIT 0x1p52
#define LARGEST_OFFSET 0x1p31

enum { LONG_SEARCH = 16 };

static Known *last_order(const Known *known) {
    return known ? known->last_order : NULL;
}

Known *know(Proof *p, Known *earlier, Known entry) {
    Known *known = NEW(&p->cx->arena, Known);
    *known = entry;
    known->earlier = earlier;
    known->last_order = entry.kind == KNOWN_ORDER ? known : last_order(earlier);
    p->steps_left -= 16;
    return known;
}

static Expr *number(const Proof *p, double value) {
    return ir_real(p->cx, T_F64, value);
}

// Adds a constant to a base, which is NULL for 0.
static Expr *plus(const Proof *p, Expr *base, double offset) {
    if (!base) return number(p, offset);
    return offset == 0 ? base : ir_binary(p->cx, offset < 0 ? OP_SUB : OP_ADD, base, number(p, fabs(offset)));
}

// Undoes `plus`: gives a bound's base, and adds its constant to `offset`.
static Expr *base_of(Expr *bound, double *offset) {
    if (bound->kind == EXPR_CONST) {
        *offset += bound->real;
        return NULL;
    }
    if (bound->kind != EXPR_BINARY || (bound->op != OP_ADD && bound->op != OP_SUB)) return bound;
    *offset += bound->op == OP_ADD ? ARG(bound, 1)->real : -ARG(bound, 1)->real;
    return ARG(bound, 0);
}

static void set_gap(const Proof *p, Requirement *requirement, double gap) {
    Expr *smaller = requirement->smaller, *larger = requirement->larger;
    Expr *holds = larger ? ir_binary(p->cx, OP_LE, plus(p, smaller, gap), larger)
                         : ir_binary(p->cx, OP_LE, smaller, number(p, -gap));
    requirement->gap = gap;
    requirement->test->exprs.items[0] = ir_unary(p->cx, OP_NOT, holds);
}

ProofMark mark_proof(const Proof *p) {
    return (ProofMark){.statements = p->test.count,
                       .required = p->required.count,
                       .widened = p->widened.count,
                       .ranged = p->ranged.count,
                       .is_loose = p->is_loose};
}

bool has_required_more(const Proof *p, ProofMark mark) {
    return p->required.count > mark.required || p->widened.count > mark.widened;
}

void rewind_proof(Proof *p, ProofMark mark) {
    p->test.count = mark.statements;
    p->required.count = mark.required;
    p->is_loose = mark.is_loose;
    for (; p->widened.count > mark.widened; p->widened.count--)
        set_gap(p, LAST(p->widened).requirement, LAST(p->widened).gap);
    while (p->ranged.count > mark.ranged) p->ranged.items[--p->ranged.count]->has_range = false;
}

Known *know_outcome(Proof *p, Known *known, Expr *test, bool outcome) {
    if (test->kind == EXPR_UNARY && test->op == OP_NOT) return know_outcome(p, known, ARG(test, 0), !outcome);
    if (test->kind != EXPR_BINARY) return known;
    Expr *left = ARG(test, 0), *right = ARG(test, 1);
    if (test->op == (outcome ? OP_AND : OP_OR))
        return know_outcome(p, know_outcome(p, known, left, outcome), right, outcome);
    bool rises = test->op == OP_LT || test->op == OP_LE, is_strict = test->op == OP_LT || test->op == OP_GT;
    if (!(rises || test->op == OP_GT || test->op == OP_GE) || !is_integer(left->type) || !is_integer(right->type))
        return known;

    bool is_left_smaller = rises == outcome;
    Expr *smaller = is_left_smaller ? left : right;
    Expr *larger = is_left_smaller ? right : left;
    Known order = {.kind = KNOWN_ORDER, .value = smaller, .limit = larger, .gap = is_strict == outcome, .where = known};
    return know(p, known, order);
}

Known *know_arguments(Proof *p, Known *caller, const Function *callee, Expr *const *args) {
    Known *known = NULL;
    EACH(param, callee->params)
        known = know(p, known, (Known){.kind = KNOWN_VALUE, param, args[param_index], .where = caller});
    return known;
}

typedef struct {
    Known *start, *found;
} Search;

// Finds the variable's latest entry. A long search is remembered, or each statement of a long block would go back over
// all those before it.
static Known *latest(Proof *p, Known *known, const Var *var) {
    Search *shortcut = map_get_at(&p->shortcuts, var), search = {known, known};
    int steps = 0;
    for (; search.found && search.found->var != var; steps++)
        search.found = shortcut && search.found == shortcut->start ? shortcut->found : search.found->earlier;
    p->steps_left -= steps;
    if (steps > LONG_SEARCH) {
        if (!shortcut) map_set_at(&p->cx->arena, &p->shortcuts, var, shortcut = NEW(&p->cx->arena, Search));
        *shortcut = search;
    }
    return ir_lives_in_memory(var) ? NULL : search.found;
}

// Whether the expression has one value at both places.
bool has_value(Proof *p, Known *known, const Var *var) {
    return latest(p, known, var) || ir_lives_in_memory(var);
}

static bool is_unchanged(Proof *p, const Expr *expr, Known *then, Known *now) {
    if (expr->kind == EXPR_VAR)
        return latest(p, now, expr->var) && latest(p, now, expr->var) == latest(p, then, expr->var);
    EACH(arg, expr->args)
        if (!is_unchanged(p, arg, then, now)) return false;
    return expr->kind != EXPR_CALL && !ir_is_external(expr) && !ir_expr_effects(expr);
}

// Returns a variable of the test that holds the value, and reuses one that already does.
static Expr *named(Proof *p, Expr *value) {
    if (value->kind == EXPR_CONST || value->kind == EXPR_VAR) return value;
    p->steps_left -= 16 + p->test.count / 16;
    EACH(earlier, p->test)
        if (earlier->kind == STMT_ASSIGN && ir_same(LAST(earlier->exprs), value)) return earlier->exprs.items[0];
    Expr *bound = ir_let(p->cx, &p->test, p->span, "bound", value);
    map_set_at(&p->cx->arena, &p->values, bound->var, value);
    return bound;
}

// The constants of a sum or a difference stay outside the variable that holds the rest.
static Expr *combine_unknowns(Proof *p, Operator op, Expr *a, Expr *b) {
    double x = 0, y = 0;
    Expr *left = base_of(a, &x), *right = base_of(b, &y);
    if ((op != OP_ADD && op != OP_SUB) || fabs(x) > LARGEST_OFFSET || fabs(y) > LARGEST_OFFSET)
        return named(p, ir_binary(p->cx, op, a, b));

    Expr *base = left ? left : right;
    if (left && right) base = named(p, ir_binary(p->cx, op, left, right));
    if (!left && op == OP_SUB) base = named(p, ir_unary(p->cx, OP_NEG, right));
    return plus(p, base, op == OP_ADD ? x + y : x - y);
}

static Expr *combine(Proof *p, Operator op, Expr *a, Expr *b) {
    if (!a || !b) return NULL;
    if (a->kind != EXPR_CONST || b->kind != EXPR_CONST) return combine_unknowns(p, op, a, b);
    double x = a->real, y = b->real;
    switch (op) {
    case OP_ADD: return number(p, x + y);
    case OP_SUB: return number(p, x - y);
    case OP_MUL: return number(p, x * y);
    case OP_MOD: return y > 0 ? number(p, x - floor(x / y) * y) : NULL;
    default: return y > 0 ? number(p, floor(x / y)) : NULL;
    }
}

static Expr *compare(const Proof *p, Operator op, Expr *a, Expr *b) {
    if (a->kind != EXPR_CONST || b->kind != EXPR_CONST) return ir_binary(p->cx, op, a, b);
    return ir_int(p->cx, T_BOOL, comparison_holds(op, (a->real > b->real) - (a->real < b->real)));
}

static Expr *shifted(Proof *p, Expr *bound, int by) {
    return by ? combine(p, OP_ADD, bound, number(p, by)) : bound;
}

// Returns the smaller of two bounds for OP_LT and the larger for OP_GT, or NULL if either is unknown.
static Expr *extreme(Proof *p, Operator op, Expr *a, Expr *b) {
    if (!a || !b) return NULL;
    return ir_same(a, b) ? a : named(p, ir_select(p->cx, compare(p, op, a, b), a, b));
}

// Picks in the same way between two bounds that both hold, so that it is enough to know one.
static Expr *tighter(Proof *p, Operator op, Expr *a, Expr *b) {
    if (a && b) return extreme(p, op, a, b);
    return a ? a : b;
}

static bool same_base(const Expr *a, const Expr *b) {
    return a && b ? ir_same(a, b) : a == b;
}

// If `extreme` made the base by `op`, gives its choice between two bounds. Otherwise gives NULL.
static const Expr *choice_of(const Proof *p, const Expr *base, Operator op) {
    const Expr *value = base && base->kind == EXPR_VAR ? map_get_at(&p->values, base->var) : NULL;
    return value && value->kind == EXPR_SELECT && ARG(value, 0)->op == op ? value : NULL;
}

// Moves the constants of both sides into the gap.
static Requirement requirement_of(Expr *smaller, double gap, Expr *larger) {
    Requirement wanted = {.gap = gap};
    double slack = 0;
    wanted.smaller = smaller ? base_of(smaller, &wanted.gap) : NULL;
    wanted.larger = larger ? base_of(larger, &slack) : NULL;
    wanted.gap -= slack;
    return wanted;
}

static bool always_holds(Requirement wanted) {
    return same_base(wanted.smaller, wanted.larger) && wanted.gap <= 0;
}

static bool require(Proof *p, Requirement wanted) {
    guard_stack(p->cx, p->span);
    if (same_base(wanted.smaller, wanted.larger)) return wanted.gap <= 0;
    if ((p->steps_left -= 1 + p->required.count / 16) < 0) return false;

    // A clamped index is judged by the two bounds that it chooses from, which its neighbours share.
    const Expr *least = choice_of(p, wanted.smaller, OP_LT), *most = choice_of(p, wanted.larger, OP_GT);
    for (int side = 1; side <= 2; side++) {
        if (least && always_holds(requirement_of(ARG(least, side), wanted.gap, wanted.larger))) return true;
        if (most && always_holds(requirement_of(wanted.smaller, wanted.gap, ARG(most, side)))) return true;
    }
    const Expr *both = choice_of(p, wanted.smaller, OP_GT);
    if (both)
        return require(p, requirement_of(ARG(both, 1), wanted.gap, wanted.larger)) &&
               require(p, requirement_of(ARG(both, 2), wanted.gap, wanted.larger));
    both = choice_of(p, wanted.larger, OP_LT);
    if (both)
        return require(p, requirement_of(wanted.smaller, wanted.gap, ARG(both, 1))) &&
               require(p, requirement_of(wanted.smaller, wanted.gap, ARG(both, 2)));

    EACH(earlier, p->required) {
        if (!same_base(earlier->smaller, wanted.smaller) || !same_base(earlier->larger, wanted.larger)) continue;
        if (wanted.gap <= earlier->gap) return true;
        PUSH(&p->cx->arena, p->widened, {earlier, earlier->gap});
        set_gap(p, earlier, wanted.gap);
        return true;
    }

    Requirement *added = NEW(&p->cx->arena, Requirement);
    *added = wanted;
    added->test = ir_if(p->cx, &p->test, p->span, ir_int(p->cx, T_BOOL, true));
    ir_add(p->cx, &added->test->body, STMT_RETURN, p->span, EXPRS(p->cx, ir_int(p->cx, T_BOOL, false)));
    set_gap(p, added, wanted.gap);
    PUSH(&p->cx->arena, p->required, added);
    return true;
}

bool require_at_most(Proof *p, Expr *smaller, int gap, Expr *larger) {
    return smaller && larger && require(p, requirement_of(smaller, gap, larger));
}

// Requires the range to fit the type, since a result that does not could have wrapped to anything.
static Range fitted(Proof *p, Range range, const Type *type) {
    bool fits = range.low && range.high &&
                require_at_most(p, number(p, fmax((double)type_lowest(type), -EXACT_LIMIT)), 0, range.low) &&
                require_at_most(p, range.high, 0, number(p, fmin((double)type_highest(type), EXACT_LIMIT)));
    return fits ? range : (Range){0};
}

static bool is_point(Range range) {
    return range.low && range.high && ir_same(range.low, range.high);
}

// Follows variables to what they were given, and moves `known` to where that was computed.
static Expr *resolve(Proof *p, Known **known, Expr *expr) {
    Known *entry = NULL;
    while (expr->kind == EXPR_VAR && (entry = latest(p, *known, expr->var)) && entry->kind == KNOWN_VALUE) {
        expr = entry->value;
        *known = entry->where;
    }
    return expr;
}

// Works as resolve does, and also looks through added constants, which it sums in `offset`.
static Expr *resolve_offset(Proof *p, Known **known, Expr *expr, BigInt *offset) {
    for (;; expr = ARG(expr, 0)) {
        expr = resolve(p, known, expr);
        bool adds = expr->kind == EXPR_BINARY && (expr->op == OP_ADD || expr->op == OP_SUB);
        if (!adds || expr->type != T_I64 || ARG(expr, 1)->kind != EXPR_CONST) return expr;
        *offset += expr->op == OP_ADD ? ARG(expr, 1)->integer : -ARG(expr, 1)->integer;
    }
}

// Returns what tells one array from another: the latest entry of the last variable that it was copied from, or NULL.
static Known *identity_of(Proof *p, Known *known, const Expr *array) {
    Known *entry = array->kind == EXPR_VAR ? latest(p, known, array->var) : NULL;
    bool is_copy = entry && entry->kind == KNOWN_VALUE && entry->value->kind == EXPR_VAR;
    guard_stack(p->cx, p->span);
    return is_copy ? identity_of(p, entry->where, entry->value) : entry;
}

// Whether `stop + offset` is at most the length of that axis of the array.
static bool stops_within(Proof *p, Known *known, Expr *stop, BigInt offset, const Known *array, int axis) {
    BigInt own = 0;
    guard_stack(p->cx, p->span);
    stop = resolve_offset(p, &known, stop, &own);
    if (own < -NDT_LONGEST_AXIS || own > NDT_LONGEST_AXIS || (p->steps_left -= 16) < 0) return false;
    if (ir_means(stop, MEANS_MIN) && !own)
        return stops_within(p, known, ARG(stop, 0), offset, array, axis) ||
               stops_within(p, known, ARG(stop, 1), offset, array, axis);
    return ir_is_shape(stop) && stop->field.index == axis && offset + own <= 0 &&
           identity_of(p, known, ARG(stop, 0)) == array;
}

bool counts_along(Proof *p, Known *known, Expr *index, Expr *array, int axis) {
    const Known *identity = identity_of(p, known, array);
    BigInt offset = 0;
    index = resolve_offset(p, &known, index, &offset);
    Known *entry = index->kind == EXPR_VAR ? latest(p, known, index->var) : NULL;
    if (!identity || !entry || entry->kind != KNOWN_COUNTER) return false;
    return interval_of(LOOP_STEP(entry->loop)).low > 0 && interval_of(LOOP_START(entry->loop)).low + offset >= 0 &&
           stops_within(p, entry->where, LOOP_STOP(entry->loop), offset, identity, axis);
}

// If the expression is a parameter of the exported function or a field of one, unchanged, returns that. Otherwise
// returns NULL.
static Expr *as_given(Proof *p, Known *known, Expr *expr) {
    if (expr->kind == EXPR_FIELD && ARG(expr, 0)->type->kind != TYPE_POINTER) {
        Expr *base = as_given(p, known, ARG(expr, 0));
        return base ? ir_same_field(p->cx, expr, base) : NULL;
    }
    guard_stack(p->cx, p->span);
    Known *entry = expr->kind == EXPR_VAR ? latest(p, known, expr->var) : NULL;
    if (entry && entry->kind == KNOWN_VALUE) return as_given(p, entry->where, entry->value);
    return entry && entry->kind == KNOWN_PARAMETER ? expr : NULL;
}

static Range exactly(Proof *p, Expr *given) {
    Expr *value = ir_cast(p->cx, T_F64, given);
    return (Range){value, value};
}

Range length_of(Proof *p, Known *known, Expr *array, int axis) {
    guard_stack(p->cx, p->span);
    if (array->kind == EXPR_ELEMENT) return length_of(p, known, ARG(array, 0), axis + array->args.count - 1);
    if (array->kind == EXPR_VIEW || ir_means(array, MEANS_ALLOCATE) || ir_means(array, MEANS_RESHAPE))
        return range_of(p, known, ir_length(p->cx, array, axis));
    if (array->kind == EXPR_SELECT) {
        Range a = length_of(p, known, ARG(array, 1), axis), b = length_of(p, known, ARG(array, 2), axis);
        p->is_loose |= ARG(array, 0)->span.source != NULL; // the arrays of a swap are seldom of two shapes
        return (Range){extreme(p, OP_LT, a.low, b.low), extreme(p, OP_GT, a.high, b.high)};
    }
    Known *entry = array->kind == EXPR_VAR ? latest(p, known, array->var) : NULL;
    if (entry && entry->kind == KNOWN_VALUE) return length_of(p, entry->where, entry->value, axis);
    return entry && entry->kind == KNOWN_PARAMETER ? exactly(p, ir_shape(p->cx, array, axis)) : (Range){0};
}

static Range counter_range(Proof *p, Known *known, const Stmt *loop) {
    Range start = range_of(p, known, LOOP_START(loop)), stop = range_of(p, known, LOOP_STOP(loop));
    Expr *step = LOOP_STEP(loop);
    p->is_loose |= !is_point(start) || !is_point(stop) || !(ir_is_int(step, 1) || ir_is_int(step, -1));
    if (step->kind == EXPR_CONST && step->integer < 0) return (Range){shifted(p, stop.low, 1), start.high};
    if (step->kind != EXPR_CONST && !require_at_most(p, number(p, 1), 0, range_of(p, known, step).low))
        return (Range){0};

    Range range = {start.low, shifted(p, stop.high, -1)};
    // A tiled loop's last iteration starts a whole number of steps on, and may end well short of its bound.
    if (step->kind == EXPR_CONST && step->integer > 1 && step->integer < INT32_MAX && is_point(start) && range.high) {
        Expr *each = number(p, (double)step->integer), *reach = combine(p, OP_SUB, range.high, start.low);
        if (require_at_most(p, reach, 0, number(p, EXACT_LIMIT)))
            range.high = combine(p, OP_SUB, range.high, combine(p, OP_MOD, reach, each));
    }
    return range;
}

static Range variable_range(Proof *p, Known *known, Expr *expr) {
    Known *entry = latest(p, known, expr->var);
    if (!entry || entry->kind == KNOWN_NOTHING) return (Range){0};
    if (entry->has_range) return entry->range;

    switch (entry->kind) {
    case KNOWN_PARAMETER: entry->range = fitted(p, exactly(p, expr), expr->type); break;
    case KNOWN_COUNTER: entry->range = counter_range(p, entry->where, entry->loop); break;
    default: entry->range = range_of(p, entry->where, entry->value);
    }
    entry->has_range = true;
    PUSH(&p->cx->arena, p->ranged, entry);
    return entry->range;
}

// Returns the range of an operation that is monotonic in each operand, from the four pairs of their bounds.
static Range corners(Proof *p, Operator op, Range a, Range b) {
    Expr *values[] = {combine(p, op, a.low, b.low), combine(p, op, a.low, b.high), combine(p, op, a.high, b.low),
                      combine(p, op, a.high, b.high)};
    Range range = {values[0], values[0]};
    for (int i = 1; i < COUNT_OF(values); i++)
        range = (Range){extreme(p, OP_LT, range.low, values[i]), extreme(p, OP_GT, range.high, values[i])};
    return range;
}

static Range binary_range(Proof *p, Known *known, Expr *expr) {
    Operator op = expr->op;
    Expr *last = ARG(expr, 1);
    bool shifts = is_shift(op) && last->kind == EXPR_CONST && last->integer >= 0 && last->integer < 31;
    if (!shifts && op != OP_ADD && op != OP_SUB && op != OP_MUL && op != OP_FLOORDIV && op != OP_MOD &&
        op != OP_BIT_AND)
        return (Range){0};

    Range b = shifts ? exactly(p, ir_i64(p->cx, (int64_t)1 << last->integer)) : range_of(p, known, last);
    if (shifts) op = op == OP_SHL ? OP_MUL : OP_FLOORDIV;
    if (!b.low || !b.high) return (Range){0};

    bool divides = op == OP_MOD || op == OP_FLOORDIV || op == OP_BIT_AND;
    p->is_loose |= divides;
    if (divides && !require_at_most(p, number(p, op != OP_BIT_AND), 0, b.low)) return (Range){0};
    if (op == OP_MOD || op == OP_BIT_AND) return (Range){number(p, 0), shifted(p, b.high, -(op == OP_MOD))};
    Range a = range_of(p, known, ARG(expr, 0));
    Range result;
    switch (op) {
    case OP_ADD: result = (Range){combine(p, op, a.low, b.low), combine(p, op, a.high, b.high)}; break;
    case OP_SUB: result = (Range){combine(p, op, a.low, b.high), combine(p, op, a.high, b.low)}; break;
    default: result = corners(p, op, a, b);
    }
    return fitted(p, result, expr->type);
}

// A slice's length is known if its bounds are the same throughout the call.
static Range slice_length(Proof *p, Known *known, Expr *count) {
    Exprs bounds = {0};
    EACH(arg, count->args) {
        Range range = arg->kind == EXPR_CONST ? (Range){arg, arg} : range_of(p, known, arg);
        if (!is_point(range)) return (Range){0};
        PUSH(&p->cx->arena, bounds, ir_cast(p->cx, T_I64, range.low));
    }
    if (bounds.count < 3 || bounds.items[2]->kind != EXPR_CONST) return (Range){0};
    Expr *length = named(p, ir_cast(p->cx, T_F64, ir_intrinsic(p->cx, count->intrinsic, T_I64, bounds)));
    return (Range){length, length};
}

static Range intrinsic_range(Proof *p, Known *known, Expr *expr) {
    Meaning meaning = expr->intrinsic->meaning;
    if (meaning == MEANS_SLICE_COUNT) return slice_length(p, known, expr);
    if (meaning != MEANS_POSITION && meaning != MEANS_MIN && meaning != MEANS_MAX) return (Range){0};
    Range a = range_of(p, known, ARG(expr, 0));
    if (meaning == MEANS_POSITION) {
        p->is_loose = true;
        return require_at_most(p, number(p, 0), 0, a.low) ? a : (Range){0};
    }
    Range b = range_of(p, known, ARG(expr, 1));
    p->is_loose |= !is_point(a) || !is_point(b);
    return meaning == MEANS_MIN ? (Range){extreme(p, OP_LT, a.low, b.low), tighter(p, OP_LT, a.high, b.high)}
                                : (Range){tighter(p, OP_GT, a.low, b.low), extreme(p, OP_GT, a.high, b.high)};
}

// Returns the range of threadIdx.x or the like, from the extents that the kernel was launched with.
static Range launch_range(Proof *p, const Expr *field) {
    LaunchValue which = ARG(field, 0)->launch_value;
    Known *known = p->launcher;
    const Expr *extents = resolve(p, &known, p->launch->exprs.items[is_of_block(which) ? LAUNCH_BLOCK : LAUNCH_GRID]);
    if (!ir_means(extents, MEANS_DIM3)) return (Range){0};
    Range extent = range_of(p, known, ARG(extents, field->field.index));
    return is_size(which) ? extent : (Range){number(p, 0), shifted(p, extent.high, -1)};
}

static Range computed_range(Proof *p, Known *known, Expr *expr) {
    switch (expr->kind) {
    case EXPR_CONST: return fabs((double)expr->integer) < EXACT_LIMIT ? exactly(p, expr) : (Range){0};
    case EXPR_VAR: return variable_range(p, known, expr);
    case EXPR_BINARY: return binary_range(p, known, expr);
    case EXPR_INTRINSIC: return intrinsic_range(p, known, expr);
    case EXPR_CAST: {
        const Type *from = ARG(expr, 0)->type;
        Range a = range_of(p, known, ARG(expr, 0));
        bool widens =
            is_integer(from) && type_holds(expr->type, type_lowest(from)) && type_holds(expr->type, type_highest(from));
        return widens ? a : fitted(p, a, expr->type);
    }
    case EXPR_UNARY: {
        Range a = expr->op == OP_NEG ? range_of(p, known, ARG(expr, 0)) : (Range){0};
        return fitted(p, (Range){combine(p, OP_SUB, number(p, 0), a.high), combine(p, OP_SUB, number(p, 0), a.low)},
                      expr->type);
    }
    case EXPR_SELECT: {
        p->is_loose = true;
        Range a = range_of(p, know_outcome(p, known, ARG(expr, 0), true), ARG(expr, 1)),
              b = range_of(p, know_outcome(p, known, ARG(expr, 0), false), ARG(expr, 2));
        return (Range){extreme(p, OP_LT, a.low, b.low), extreme(p, OP_GT, a.high, b.high)};
    }
    case EXPR_FIELD: {
        if (ir_is_shape(expr)) return length_of(p, known, ARG(expr, 0), expr->field.index);
        if (p->launch && ir_is_launch_extent(expr)) return launch_range(p, expr);
        Expr *given = as_given(p, known, expr);
        return given ? fitted(p, exactly(p, given), expr->type) : (Range){0};
    }
    case EXPR_CALL: {
        Block body = expr->function->body;
        if (body.count != 1 || body.items[0]->kind != STMT_RETURN) return (Range){0};
        return range_of(p, know_arguments(p, known, expr->function, expr->args.items), body.items[0]->exprs.items[0]);
    }
    default: return (Range){0};
    }
}

Range range_of(Proof *p, Known *known, Expr *expr) {
    guard_stack(p->cx, p->span);
    if (p->steps_left < 0 || (p->steps_left -= 64) < 0 || !is_integer(expr->type)) return (Range){0};

    Range range = computed_range(p, known, expr);
    for (Known *order = expr->kind == EXPR_CONST ? NULL : last_order(known); order;
         order = last_order(order->earlier)) {
        p->steps_left--;
        bool is_below = ir_same(order->value, expr), is_above = ir_same(order->limit, expr);
        if (!(is_below || is_above) || !is_unchanged(p, expr, order->where, known)) continue;
        Range other = range_of(p, order->where, is_below ? order->limit : order->value);
        if (is_below) range.high = tighter(p, OP_LT, range.high, shifted(p, other.high, -order->gap));
        if (!is_below) range.low = tighter(p, OP_GT, range.low, shifted(p, other.low, order->gap));
    }

    // A narrow type's own limits stand in for unknown bounds. Those of a wider type exceed any usual length, so they
    // would prove nothing.
    bool is_narrow = type_bits(expr->type) <= 16;
    p->is_loose |= !range.low || !range.high;
    if (!range.low && (is_narrow || !is_signed(expr->type))) range.low = number(p, (double)type_lowest(expr->type));
    if (!range.high && is_narrow) range.high = number(p, (double)type_highest(expr->type));
    return range;
}
