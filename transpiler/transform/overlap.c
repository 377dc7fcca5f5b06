// Gives an export a run-time alias check: a test that refuses array arguments which overlap so that a prange would
// race.
//
//     for i in prange(1, n):              gains      def f_refuses_overlap(out, u, n):
//         out[i] = u[i - 1] + u[i]                       if ndt_are_apart([out, u]): return False
//                                                        return ndt_refuse_overlap([out, u], footprints)
//
// Most calls pass arrays that lie apart, which a few comparisons show. For the others, the support code works out from
// the footprints whether two iterations share a byte. Here the footprints say that, for i from 1 to n - 1, `out` is
// written at i and `u` is read from i - 1 to i, and that the two race even if they are the very same view.
#include "analysis/ends.h"
#include "transform/races.h"

enum { MOST_FOOTPRINTS_OF_ONE_KIND = 8, MOST_SAME_VIEW_PAIRS = 4096, MASK_BITS = 64 };

// Accesses of one role do not race with each other, except for plain writes. The numbers are those of ndt_footprint.
enum { ROLE_WRITE, ROLE_READ, ROLE_ATOMIC, ROLE_FIRST_UPDATE };

// A Reach says that, on one axis, iteration c touches the elements from slope * c + low to slope * c + high.
typedef struct {
    bool is_known;
    Form slope, low, high;
    Expr *unless;   // a test under which it may touch any element instead, or NULL
    Expr *is_moved; // a test under which its index counts from the end throughout, which overrides that one; or NULL
    Form move;      // what is then added to both bounds
} Reach;

// A footprint covers some accesses that one prange makes to one parameter.
typedef struct {
    const Prange *prange;
    int loop, param, role;
    int64_t offset, size;
    Reach axes[HIGHEST_RANK];
    uint64_t unsafe;          // a bit for each parameter with which it races even if that is the very same view
    uint64_t unsafe_from_end; // a bit for each one with which it races only if `from_end` holds
    Expr *from_end;           // a test of whether an index may count from the end
    bool is_shared;           // an update that every iteration makes, which may move out of the loop
} Footprint;

typedef struct {
    Algebra *algebra;
    Context *cx;
    const Function *function;
    VEC(Footprint) footprints;
    int first_of_loop;
} Collector;

// Whether an update runs as an atomic or in order. One that keeps to its iteration's row or segment runs as it is.
static bool is_protected(Algebra *algebra, const Prange *prange, const Access *update) {
    enum { QUESTIONS = 64 };
    if (!update->update.commutes || !subscript_variance(prange, update).opaque) return false;
    Pair pair = {algebra, prange, {update, update}};
    int questions_left = algebra->questions_left;
    algebra->questions_left = QUESTIONS;
    bool is_shared = may_meet(&pair) && !separating_segment(pair).start;
    algebra->questions_left = questions_left;
    return is_shared;
}

static int role_of(Collector *c, const Prange *prange, const Access *access) {
    if (access->kind == ACCESS_READ) return ROLE_READ;
    if (access->kind == ACCESS_ATOMIC) return ROLE_ATOMIC;
    if (access->kind == ACCESS_STORE || !is_protected(c->algebra, prange, access)) return ROLE_WRITE;
    Combiner how = access->update.how;
    return ROLE_FIRST_UPDATE + (how.extreme ? OP_NOT + (int)how.extreme->meaning : (int)how.op);
}

static Reach reach_of(Collector *c, const Prange *prange, Form subscript) {
    Reach reach = {0};
    Form rest;
    Bounding how = {is_spelled};
    reach.is_known = form_split(c->algebra, subscript, prange->counter, &reach.slope, &rest) &&
                     form_expr(c->cx, reach.slope, NULL, NULL) &&
                     form_bound(c->algebra, rest, false, &how, &reach.low) &&
                     form_bound(c->algebra, rest, true, &how, &reach.high);
    if (!reach.is_known) return (Reach){0};
    Expr *fails = condition_expr(c->cx, condition_not(c->algebra, how.provided), NULL, NULL);
    reach.unless = either_test(c->cx, NULL, fails);
    return reach;
}

static void find_move(Collector *c, Reach *reach, Form subscript, const Atom *position) {
    Bounding how = {is_spelled};
    Form step, rest, highest;
    if (!is_position(position) || !form_split(c->algebra, subscript, position, &step, &rest) ||
        !form_bound(c->algebra, position->operands[0], true, &how, &highest) || how.provided)
        return;
    Form length = form_subtract(c->algebra, position->operands[1], position->operands[0]);
    reach->move = form_multiply(c->algebra, length, step);
    if (form_expr(c->cx, reach->move, NULL, NULL))
        reach->is_moved = condition_expr(c->cx, condition_compare(c->algebra, OP_LT, highest, (Form){0}), NULL, NULL);
}

static Reach reach_on_axis(Collector *c, const Prange *prange, const Access *access, int axis) {
    Reach reach = reach_of(c, prange, access->positions[axis]);
    if (reach.is_known) return reach;
    reach = reach_of(c, prange, access->at.subscripts[axis]);
    if (!reach.is_known) return reach;
    Presumptions presumptions = form_presumptions(c->algebra, access->positions[axis]);
    if (presumptions.count == 1 && !reach.unless) find_move(c, &reach, access->positions[axis], presumptions.items[0]);
    reach.unless = either_test(c->cx, reach.unless, test_presumptions(c->algebra, presumptions));
    return reach;
}

// Widens `known` to hold `more`, if their bounds are a short, constant distance apart. With `is_forced` it always does.
static bool widen(Collector *c, Footprint *known, const Footprint *more, bool is_forced) {
    enum { NEARBY = 8 };
    Footprint wider = *known;
    for (int axis = 0; axis < HIGHEST_RANK; axis++) {
        Reach *own = &wider.axes[axis];
        const Reach *other = &more->axes[axis];
        Form lower = form_subtract(c->algebra, own->low, other->low),
             higher = form_subtract(c->algebra, other->high, own->high);
        bool is_alike = own->is_known == other->is_known && same_form(own->slope, other->slope) &&
                        form_is_constant(lower) && form_is_constant(higher) &&
                        (is_forced || (form_constant(lower) <= NEARBY && form_constant(higher) <= NEARBY));
        if (!is_alike && !is_forced) return false;
        if (!is_alike) *own = (Reach){0};
        if (is_alike) own->unless = either_test(c->cx, own->unless, other->unless);
        if (!own->is_moved || !other->is_moved || !same_form(own->move, other->move))
            own->is_moved = NULL;
        else if (!ir_same(own->is_moved, other->is_moved))
            own->is_moved = ir_and(c->cx, own->is_moved, other->is_moved);
        if (is_alike && form_constant(lower) > 0) own->low = other->low;
        if (is_alike && form_constant(higher) > 0) own->high = other->high;
    }

    wider.unsafe |= more->unsafe;
    wider.unsafe_from_end |= more->unsafe_from_end;
    wider.from_end = either_test(c->cx, wider.from_end, more->from_end);
    wider.is_shared |= more->is_shared;
    *known = wider;
    return true;
}

static void add_footprint(Collector *c, Footprint footprint) {
    int alike = 0;
    for (int i = c->first_of_loop; i < c->footprints.count; i++) {
        Footprint *known = &c->footprints.items[i];
        if (known->param == footprint.param && known->role == footprint.role && known->offset == footprint.offset &&
            known->size == footprint.size && widen(c, known, &footprint, ++alike == MOST_FOOTPRINTS_OF_ONE_KIND))
            return;
    }
    PUSH(&c->cx->arena, c->footprints, footprint);
}

// Whether the two would race if their roots were one. Equal subscripts that are data are trusted, as in one root.
static bool races_in_one_view(Collector *c, const Prange *prange, const Access *write, const Access *other,
                              bool follows_ends) {
    if (write->at.is_vague || other->at.is_vague || write->at.root->rank != other->at.root->rank) return false;
    int role = role_of(c, prange, write);
    if (role != ROLE_WRITE && role == role_of(c, prange, other)) return false;
    Access mine = *write, theirs = *other;
    mine.at.subscripts[mine.at.root->rank] = theirs.at.subscripts[theirs.at.root->rank] = (Form){0};
    Variance variance = subscript_variance(prange, &mine);
    if (same_subscripts(&mine, &theirs) && (variance.opaque || variance.nonlinear)) return false;
    return may_meet(&(Pair){c->algebra, prange, {&mine, &theirs}, .follows_ends = follows_ends});
}

// One index leads to the same element of two arrays, unless their lengths differ. Returns the condition that they do,
// or NULL if the indices themselves differ.
static const Condition *differ_in_length(Collector *c, const Access *a, const Access *b) {
    Algebra *algebra = c->algebra;
    const Condition *any = condition_never(algebra);
    if (a->at.root->rank != b->at.root->rank || !same_subscripts(a, b)) return NULL;
    for (int axis = 0; axis < a->at.root->rank; axis++) {
        const Atom *mine = form_atom(a->positions[axis]), *theirs = form_atom(b->positions[axis]);
        if (same_form(a->positions[axis], b->positions[axis])) continue;
        if (!mine || !theirs || !is_position(mine) || !is_position(theirs)) return NULL;
        any = condition_or(algebra, any, condition_compare(algebra, OP_NE, mine->operands[1], theirs->operands[1]));
    }
    return any;
}

static void find_unsafe_params(Collector *c, Footprint *footprint, const Access *write) {
    const Prange *prange = footprint->prange;
    EACH(other, write->kind == ACCESS_READ ? (Prange){0}.accesses : prange->accesses) {
        uint64_t params = other->at.root && other->at.root != write->at.root ? (uint64_t)other->at.root->params : 0;
        if (params & ~footprint->unsafe && races_in_one_view(c, prange, write, other, false))
            footprint->unsafe |= params;
        if (!(params & ~footprint->unsafe)) continue;

        Expr *from_end = test_presumptions(c->algebra, access_presumptions(c->algebra, write, other));
        if (!from_end || !races_in_one_view(c, prange, write, other, true)) continue;
        Expr *differ = condition_expr(c->cx, differ_in_length(c, write, other), NULL, NULL);
        if (differ) from_end = ir_and(c->cx, from_end, differ);
        footprint->unsafe_from_end |= params;
        footprint->from_end = either_test(c->cx, footprint->from_end, from_end);
    }
}

static void collect(Collector *c, const Prange *prange, int loop) {
    bool writes = false;
    EACH(access, prange->accesses) writes |= access->kind != ACCESS_READ && access->at.root && access->at.root->params;

    c->first_of_loop = c->footprints.count;
    c->algebra->questions_left = MOST_SAME_VIEW_PAIRS;
    EACH(access, writes ? prange->accesses : (Prange){0}.accesses) {
        const Root *root = access->at.root;
        if (!root || !root->params) continue;
        Footprint footprint = {.prange = prange,
                               .loop = loop,
                               .role = role_of(c, prange, access),
                               .offset = access->at.offset,
                               .size = access->at.size};
        find_unsafe_params(c, &footprint, access);
        footprint.is_shared = access->kind != ACCESS_READ && access->update.commutes &&
                              !(subscript_variance(prange, access).varies & loop_bit(prange->depth));
        for (int axis = 0; root->is_param && !access->at.is_vague && axis < root->rank; axis++)
            footprint.axes[axis] = reach_on_axis(c, prange, access, axis);
        for (footprint.param = 0; footprint.param < c->function->params.count; footprint.param++)
            if (root->params >> footprint.param & 1) add_footprint(c, footprint);
    }
}

static Expr *spelled(Context *cx, Form form) {
    return form_expr(cx, form, NULL, NULL);
}

// Adds the loop's first and last iteration to a footprint's fields. The range is empty where the arguments show that
// the loop is not reached. A shared update is given a second iteration, since moving it out of the loop changes its
// order with the other accesses of even a sole iteration.
static void add_iteration_range(Collector *c, Exprs *fields, const Footprint *footprint) {
    const Prange *prange = footprint->prange;
    Context *cx = c->cx;
    Form own = form_of_atom(c->algebra, prange->counter), first, last;
    Bounding how = {is_spelled};
    bool has_first = form_bound(c->algebra, own, false, &how, &first),
         has_last = form_bound(c->algebra, own, true, &how, &last);
    Expr *holds_bounds = condition_expr(cx, how.provided, NULL, NULL);
    if (!holds_bounds) holds_bounds = ir_int(cx, T_BOOL, true);

    Expr *is_reached = ir_int(cx, T_BOOL, true), *stop = has_last ? spelled(cx, last) : ir_i64(cx, NDT_LONGEST_AXIS);
    if (footprint->is_shared && has_first && has_last)
        stop = ir_binary(cx, OP_ADD, stop,
                         ir_cast(cx, T_I64, ir_binary(cx, OP_EQ, spelled(cx, first), spelled(cx, last))));

    int tests = 0;
    for (const Fact *fact = prange->facts; fact && tests < 8; fact = fact->earlier) {
        Expr *holds = condition_expr(cx, fact->condition, NULL, NULL);
        if (holds) is_reached = ir_and(cx, is_reached, holds), tests++;
    }

    Expr *start = has_first ? spelled(cx, first) : ir_i64(cx, -NDT_LONGEST_AXIS);
    stop = ir_select(cx, holds_bounds, stop, ir_i64(cx, NDT_LONGEST_AXIS));
    PUSH(&cx->arena, *fields, ir_select(cx, holds_bounds, start, ir_i64(cx, -NDT_LONGEST_AXIS)));
    PUSH(&cx->arena, *fields, ir_select(cx, is_reached, stop, ir_i64(cx, INT64_MIN)));
}

static void add_reach(Collector *c, Exprs *fields, const Reach *reach) {
    Context *cx = c->cx;
    Expr *any = ir_i64(cx, INT64_MAX),
         *ends[] = {spelled(cx, reach->low), reach->is_known ? spelled(cx, reach->high) : any};
    if (reach->unless) ends[1] = ir_select(cx, reach->unless, any, ends[1]);
    PUSH(&cx->arena, *fields, spelled(cx, reach->slope));
    for (int high = 0; high < 2; high++) {
        Form moved = form_add(c->algebra, high ? reach->high : reach->low, reach->move);
        PUSH(&cx->arena, *fields,
             reach->is_moved ? ir_select(cx, reach->is_moved, spelled(cx, moved), ends[high]) : ends[high]);
    }
}

static Expr *argument_mask(Collector *c, uint64_t params, const int *positions) {
    uint64_t mask = 0;
    EACH(param, c->function->params)
        if (param && positions[param_index] >= 0 && positions[param_index] < MASK_BITS && param_index < MASK_BITS)
            mask |= (params >> param_index & 1) << positions[param_index];
    return ir_int(c->cx, T_U64, mask);
}

static Expr *footprint_expr(Collector *c, const Footprint *footprint, const int *positions) {
    Context *cx = c->cx;
    Span span = footprint->prange->stmt->span;
    Expr *unsafe = argument_mask(c, footprint->unsafe, positions);
    if (footprint->from_end && footprint->unsafe_from_end & ~footprint->unsafe)
        unsafe = ir_select(cx, footprint->from_end,
                           argument_mask(c, footprint->unsafe | footprint->unsafe_from_end, positions), unsafe);
    Exprs fields =
        EXPRS(cx, ir_string(cx, arena_format(&cx->arena, "%s:%d", span.source->name, span_line(span))),
              ir_i64(cx, footprint->loop), ir_i64(cx, positions[footprint->param]), ir_i64(cx, footprint->role), unsafe,
              ir_i64(cx, footprint->offset), ir_i64(cx, footprint->size));
    add_iteration_range(c, &fields, footprint);

    Exprs axes = {0};
    for (int axis = 0; axis < c->function->params.items[footprint->param]->type->length; axis++)
        add_reach(c, &axes, &footprint->axes[axis]);
    PUSH(&cx->arena, fields, ir_expr(cx, EXPR_MAKE, type_buffer(cx, T_I64, axes.count), axes));
    return ir_expr(cx, EXPR_MAKE, type_support(cx, "ndt_footprint"), fields);
}

Expr *declare_list(Context *cx, Block *out, Span span, const char *name, const char *type, Exprs items) {
    Expr *list = ir_var(cx, ir_new_var(cx, name, type_buffer(cx, type_opaque(cx, type), items.count)));
    ir_assign(cx, out, span, list, ir_expr(cx, EXPR_MAKE, list->type, items))->assign.declares = true;
    return list;
}

Expr *argument_expr(Context *cx, Var *param) {
    Expr *array = ir_var(cx, param);
    return ir_expr(cx, EXPR_MAKE, type_support(cx, "ndt_argument"),
                   EXPRS(cx, ir_string(cx, param->name), ir_data(cx, array), ir_shape(cx, array, WHOLE_LIST),
                         ir_stride(cx, array, WHOLE_LIST), ir_i64(cx, param->type->length),
                         ir_i64(cx, type_size(param->type->element))));
}

void test_overlap(Algebra *algebra, Export *export, Pranges pranges) {
    Context *cx = algebra->cx;
    const Function *function = export->function;
    Span span = function->span;
    Collector c = {algebra, cx, function};
    EACH(prange, pranges) collect(&c, prange, prange_index);
    if (!c.footprints.count) return;

    // The arguments that are written come first, so that the quick test can leave out pairs of the others.
    int *positions = NEW_ARRAY(&cx->arena, int, function->params.count), written = 0;
    Exprs arguments = {0}, footprints = {0};
    for (int i = 0; i < function->params.count; i++) positions[i] = -1;
    for (int reads = 0; reads < 2; reads++)
        EACH(footprint, c.footprints) {
            if ((footprint.role == ROLE_READ) != reads || positions[footprint.param] >= 0) continue;
            positions[footprint.param] = arguments.count;
            PUSH(&cx->arena, arguments, argument_expr(cx, function->params.items[footprint.param]));
            written += !reads;
        }
    EACH(footprint, c.footprints) PUSH(&cx->arena, footprints, footprint_expr(&c, &footprint, positions));

    Block body = {0};
    Expr *list = declare_list(cx, &body, span, "arguments", "ndt_argument", arguments);
    Expr *are_apart = ir_support_call(cx, "ndt_are_apart", T_BOOL, EFFECT_READS,
                                      EXPRS(cx, list, ir_int(cx, T_I32, arguments.count), ir_int(cx, T_I32, written)));
    ir_add(cx, &ir_if(cx, &body, span, are_apart)->body, STMT_RETURN, span, EXPRS(cx, ir_zero(cx, T_BOOL)));
    Exprs args = EXPRS(cx, list, declare_list(cx, &body, span, "footprints", "ndt_footprint", footprints),
                       ir_int(cx, T_I32, footprints.count));
    ir_add(cx, &body, STMT_RETURN, span,
           EXPRS(cx, ir_support_call(cx, "ndt_refuse_overlap", T_BOOL, EFFECT_READS, args)));

    export->overlaps = NEW(&cx->arena, Function);
    *export->overlaps = (Function){.name = arena_format(&cx->arena, "%s_refuses_overlap", function->name),
                                   .span = span,
                                   .params = function->params,
                                   .result = T_BOOL,
                                   .body = body};
}
