// Follows a loop's body once for all its iterations.
//
//     p = start
//     for j in range(n):       j is a counter with 0 <= j < n, and p is start + 2*j.
//         a[p] = q             q, which the loop changes in some other way, is unknown.
//         p, q = p + 2, f(q)
#include "analysis/tracer.h"

#include <math.h>

// A Drift says how a loop changes an integer variable: up or down by short constant steps, or in some other way.
typedef struct {
    bool rises, falls, jumps;
} Drift;

static void find_drifts(Context *cx, Map *drifts, Block block) {
    EACH(stmt, block) {
        find_drifts(cx, drifts, stmt->body);
        find_drifts(cx, drifts, stmt->orelse);
        const Var *var = stmt->kind == STMT_ASSIGN ? ir_place_var(stmt->exprs.items[0]) : NULL;
        if (!var || ir_lives_in_memory(var)) continue;
        Drift *drift = map_get_at(drifts, var);
        if (!drift) map_set_at(&cx->arena, drifts, var, drift = NEW(&cx->arena, Drift));
        const Expr *step = step_of_update(stmt);
        if (!step || step->kind != EXPR_CONST || !is_short_step(step->integer))
            drift->jumps = true;
        else
            *((step->integer < 0) == (LAST(stmt->exprs)->op == OP_SUB) ? &drift->rises : &drift->falls) = true;
    }
}

// Returns an unknown value for a variable that moves by short steps, bounded by its start if they all go one way.
static const Symbol *drifted(Tracer *t, const Var *var, const Drift *drift, Variance variance, bool has_ended) {
    const Symbol *start = value_of(t, var);
    if (!has_ended) variance.sources = start->variance.sources | loop_bit(t->depth);
    Form value = unknown_form(t->algebra, variance);
    Form first = form_in_type(t->algebra, NULL, (Risk){start->form, var->type}, USE_AS_SIZE);
    Spread from = spread_of(first), all = type_spread(var->type);
    set_spread(form_atom(value),
               (Spread){fmax(all.least, from.least - drift->falls * LONGEST_SHORT_STEP * MOST_ITERATIONS),
                        fmin(all.most, from.most + drift->rises * LONGEST_SHORT_STEP * MOST_ITERATIONS)});
    if (drift->rises != drift->falls)
        form_atom(value)->definition = condition_compare(t->algebra, drift->rises ? OP_GE : OP_LE, value, first);
    return integer_symbol(t, value);
}

typedef VEC(const View *) Views;

static void add_views(Tracer *t, Views *views, const Symbol *symbol, const Type *type, const Type *element) {
    if (symbol && symbol->kind == SYMBOL_VIEW && type->element == element) PUSH(&t->cx->arena, *views, symbol->view);
    if (symbol && symbol->kind == SYMBOL_TUPLE)
        EACH(field, type->fields) add_views(t, views, symbol->members[field_index], field.type, element);
}

static void add_source_views(Tracer *t, Views *views, Block block, const Type *type) {
    EACH(stmt, block) {
        add_source_views(t, views, stmt->body, type);
        add_source_views(t, views, stmt->orelse, type);
        if (stmt->kind != STMT_ASSIGN || stmt->exprs.items[0]->type != type) continue;
        EACH(entry, ir_mentioned_vars(t->cx, ir_block_of(&stmt)).entries)
            add_views(t, views, value_of(t, entry.key), ((Var *)entry.value)->type, type->element);
    }
}

static bool find_other_value(Stmt *stmt, void *type) {
    bool is_copy = stmt->kind != STMT_ASSIGN || stmt->exprs.items[0]->type != *(const Type **)type ||
                   LAST(stmt->exprs)->kind == EXPR_VAR;
    if (!is_copy) *(const Type **)type = NULL;
    return true;
}

// Gives one view for several that are cut from one root in the same way, such as rows of a scratch array, or NULL. It
// keeps the subscripts on which they agree, and those are what show that a prange's iterations stay apart.
static const View *common_view(Tracer *t, Views views) {
    View *common = NEW(&t->cx->arena, View);
    *common = *views.items[0];
    common->first.in_bounds = NULL;
    EACH(view, views) {
        if (view->other || view->first.root != common->first.root || view->first.is_vague ||
            view->first.offset != common->first.offset)
            return NULL;
        for (int axis = 0; axis < view->rank; axis++) {
            if (view->axes[axis].source != common->axes[axis].source ||
                !same_form(view->axes[axis].step, common->axes[axis].step))
                return NULL;
            if (!same_form(view->axes[axis].count, common->axes[axis].count))
                common->axes[axis].count = unknown_form(t->algebra, any_variance(t));
        }
        for (int axis = 0; axis <= view->first.root->rank; axis++)
            if (!same_form(view->first.subscripts[axis], common->first.subscripts[axis]))
                common->first.subscripts[axis] = unknown_form(t->algebra, any_variance(t));
    }
    return common;
}

// An array that a loop assigns may come to be any of those in the loop's assignments of its type.
static const Symbol *any_assigned(Tracer *t, const Stmt *loop, const Var *var) {
    Views views = {0};
    add_source_views(t, &views, loop->body, var->type);
    const Type *copied = var->type->kind == TYPE_ARRAY ? var->type : NULL;
    ir_visit_stmts(loop->body, find_other_value, &copied);
    EACH(view, views)
        if (copied && view->rank != copied->length) copied = NULL;
    const View *common = copied && t->prange && views.count ? common_view(t, views) : NULL;
    return view_symbol(t, common ? common : blurred_view(t, var->type, views.items, views.count));
}

// Forgets the values that the loop changes, as they are at the top of an iteration or after the last.
static void forget_changing(Tracer *t, Stmt *loop, const Map *drifts, const Map *initial, const Map *from_data,
                            bool has_ended) {
    Map forgotten = {0};
    EACH(entry, drifts->entries) set_value(t, entry.key, map_get_at(initial, entry.key));
    EACH(entry, drifts->entries) {
        const Var *var = entry.key;
        const Drift *drift = entry.value;
        const Symbol *start = value_of(t, var), *symbol = NULL;
        Variance variance = map_get_at(from_data, var) ? data_variance(t) : any_variance(t);
        if (start && start->kind == SYMBOL_VIEW)
            symbol = any_assigned(t, loop, var);
        else if (start && start->kind == SYMBOL_INTEGER && !drift->jumps)
            symbol = drifted(t, var, drift, variance, has_ended);
        else if (start || has_ended)
            symbol = unknown_symbol(t, var->type, variance);
        map_set_at(&t->cx->arena, &forgotten, var, (void *)symbol);
        if (!start && has_ended) map_set_at(&t->cx->arena, &t->frame->unsure, var, t);
    }
    EACH(entry, forgotten.entries) set_value(t, entry.key, entry.value);
}

// Makes the atom that counts a `for` loop, and assumes its range. With a step of 1 the atom is the loop's variable, and
// otherwise it is the number of iterations so far.
static Atom *start_counter(Tracer *t, const Stmt *loop, const Form *bounds) {
    Algebra *algebra = t->algebra;
    Form start = bounds[0], stop = bounds[1], step = bounds[2];
    bool by_one = form_is_constant(step) && form_constant(step) == 1;
    Variance variance = variance_join(form_variance(start), variance_join(form_variance(stop), form_variance(step)));
    variance.varies |= loop_bit(t->depth);
    variance.sources = loop_bit(t->depth) | (by_one ? form_variance(start).sources : 0);

    Atom *counter = new_atom(algebra, ATOM_COUNTER, variance);
    Form own = form_of_atom(algebra, counter),
         value = by_one ? own : form_add(algebra, start, form_multiply(algebra, own, step));
    counter->range = memcpy(NEW_ARRAY(&t->cx->arena, Form, 3), bounds, 3 * sizeof *bounds);
    counter->low = form_kept(algebra, by_one ? start : (Form){0});
    counter->sign = form_sign(algebra, *counter->low);
    if (form_is_constant(step)) {
        Form reach = form_plus(algebra, form_subtract(algebra, stop, start), form_constant(step) > 0 ? -1 : 1);
        counter->high = form_kept(algebra, by_one ? form_plus(algebra, stop, -1)
                                                  : form_binary(algebra, OP_FLOORDIV, T_I64, reach, step));
    }

    const Condition *up = condition_and(algebra, condition_compare(algebra, OP_GT, step, (Form){0}),
                                        condition_compare(algebra, OP_LT, value, stop));
    const Condition *down = condition_and(algebra, condition_compare(algebra, OP_LT, step, (Form){0}),
                                          condition_compare(algebra, OP_GT, value, stop));
    Fact *range = NEW(&t->cx->arena, Fact);
    *range = (Fact){
        t->facts,
        condition_and(algebra, condition_compare(algebra, OP_GE, own, *counter->low), condition_or(algebra, up, down)),
        counter};
    t->facts = range;
    set_value(t, loop->loop.counter, integer_symbol(t, value));
    return counter;
}

static Form iterations_so_far(Tracer *t, Atom *counter, bool is_data) {
    if (counter) return form_subtract(t->algebra, form_of_atom(t->algebra, counter), *counter->low);
    Variance variance = is_data ? data_variance(t) : any_variance(t);
    variance.sources = loop_bit(t->depth);
    Form iterations = unknown_form(t->algebra, variance);
    form_atom(iterations)->sign = SIGN_NATURAL;
    form_atom(iterations)->is_iteration_count = true;
    // An induction variable can wrap round inside an array only by one long step, so one iteration stands for all.
    set_spread(form_atom(iterations), (Spread){0, 1});
    return iterations;
}

// Gives each induction variable, which moves by a fixed step as in `p += n`, its value after that many iterations.
static void follow_steps(Tracer *t, Stmt *loop, Form iterations, const Map *drifts, const Map *initial) {
    Algebra *algebra = t->algebra;
    EACH(entry, drifts->entries) {
        const Var *var = entry.key;
        const Symbol *start = map_get_at(initial, var);
        Form step;
        if (!start || start->kind != SYMBOL_INTEGER || !step_per_iteration(t, loop, var, drifts, &step)) continue;
        set_value(t, var, integer_symbol(t, form_add(algebra, start->form, form_multiply(algebra, iterations, step))));
    }
}

static bool share_a_root(const Symbol *a, const Symbol *b) {
    if (!a || !b || a->kind != SYMBOL_VIEW || b->kind != SYMBOL_VIEW) return false;
    for (const View *mine = a->view; mine; mine = mine->other)
        for (const View *theirs = b->view; theirs; theirs = theirs->other)
            if (mine->first.root == theirs->first.root) return true;
    return false;
}

// The arrays that a loop assigns are taken to stay apart, as they do in `a, b = b, a`. After `a = b` they are one, so
// another iteration is followed from there.
static void trace_iterations(Tracer *t, Stmt *loop, const Map *drifts) {
    Map before = {0};
    EACH(entry, ir_block_effects(loop->body) & EFFECT_PARALLEL ? t->frame->values.entries : before.entries)
        if (entry.value && ((const Symbol *)entry.value)->kind == SYMBOL_VIEW)
            map_set_at(&t->cx->arena, &before, entry.key, entry.value);
    trace_block(t, loop->body);

    bool have_joined = false;
    EACH(moved, before.entries)
        EACH(other, map_get_at(drifts, moved.key) ? before.entries : (Map){0}.entries)
            have_joined |=
                !share_a_root(moved.value, other.value) && share_a_root(value_of(t, moved.key), value_of(t, other.key));
    t->algebra->may_miss_aliases |= have_joined;
    if (have_joined && t->steps_left > 0) trace_block(t, loop->body);
}

// Whether the arrays that the loop carries from one iteration to the next are sure to stay apart from all others that
// are in use. They must start so, and trade places in one run of assignments, as in `a, b = b, a`.
static bool only_swaps(Tracer *t, Stmt *loop, const Map *drifts) {
    Vars carried = {0};
    EACH(entry, drifts->entries)
        if (type_refers(((const Var *)entry.key)->type) && value_of(t, entry.key))
            PUSH(&t->cx->arena, carried, (Var *)entry.key);
    if (!carried.count) return true;

    Map mentioned = ir_mentioned_vars(t->cx, ir_block_of(&loop)), swapped = {0};
    EACH(var, carried) {
        if (var->type->kind != TYPE_ARRAY) return false;
        map_set_at(&t->cx->arena, &swapped, var, var);
        EACH(other, mentioned.entries)
            if (other.key != var && share_a_root(value_of(t, var), value_of(t, other.key))) return false;
    }
    enum { BEFORE, WITHIN, AFTER } stage = BEFORE;
    EACH(stmt, loop->body) {
        bool swaps = false;
        EACH(entry, ir_assigned_vars(t->cx, ir_block_of(&stmt)).entries)
            swaps |= map_get_at(&swapped, entry.key) != NULL;
        bool is_copy = stmt->kind == STMT_ASSIGN && LAST(stmt->exprs)->kind == EXPR_VAR;
        if (swaps && (stage == AFTER || !is_copy)) return false;
        if (swaps) stage = WITHIN;
        if (stage == WITHIN && !is_copy) stage = AFTER;
    }
    return true;
}

const Condition *trace_loop(Tracer *t, Stmt *loop) {
    Map drifts = {0}, initial = {0};
    find_drifts(t->cx, &drifts, loop->body);
    bool opens = is_prange(loop) && !ir_is_library(t->frame->function), returns = ir_has(loop->body, STMT_RETURN);

    t->algebra->may_miss_aliases |= !only_swaps(t, loop, &drifts);

    Form bounds[3] = {0};
    if (opens && !t->prange)
        start_afresh(t, loop, &drifts, bounds);
    else
        EACH(bound, loop->kind == STMT_FOR ? loop->exprs : NO_EXPRS)
            bounds[bound_index] = form_of(t, bound, USE_AS_SIZE);
    EACH(entry, drifts.entries) map_set_at(&t->cx->arena, &initial, entry.key, (void *)value_of(t, entry.key));
    Map from_data = t->prange || is_prange(loop) ? changed_by_data(t, loop) : (Map){0};

    Tracer outside = *t;
    if (opens) open_prange(t, loop, &drifts, bounds);
    t->depth++;
    t->innermost = loop;
    forget_changing(t, loop, &drifts, &initial, &from_data, false);
    Atom *counter = loop->kind == STMT_FOR ? start_counter(t, loop, bounds) : NULL;
    if (opens) t->prange->counter = counter;
    if (!is_prange(loop))
        follow_steps(t, loop, iterations_so_far(t, counter, map_get_at(&from_data, loop)), &drifts, &initial);

    bool may_stop = !counter || returns || ir_escapes_by(loop->body, STMT_BREAK);
    if (counter) counter->may_stop = may_stop;
    if (!counter) assume(t, condition_of(t, loop->exprs.items[0]));
    if (may_stop) assume(t, unknown_condition(t->algebra, any_variance(t)));
    trace_iterations(t, loop, &drifts);

    if (counter) set_value(t, loop->loop.counter, NULL);
    t->depth--;
    t->facts = outside.facts;
    t->innermost = outside.innermost;
    t->prange = outside.prange;
    forget_changing(t, loop, &drifts, &initial, &from_data, true);
    if (!may_stop && !is_prange(loop) && t->prange)
        follow_steps(t, loop, trip_count_of(t, bounds[0], bounds[1], bounds[2]), &drifts, &initial);
    return returns ? unknown_condition(t->algebra, any_variance(t)) : NULL;
}
