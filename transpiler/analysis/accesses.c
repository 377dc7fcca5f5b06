// Runs statements on symbols. Each branch and each loop's body is followed once, and a call is followed into its
// callee.
#include "analysis/tracer.h"

enum { MOST_STEPS = 1 << 19, DEEPEST_CALL = 32 };

// Following a block gives the condition under which its end is reached.
static const Condition *trace_block(Tracer *t, Block block);

static void set_value(Tracer *t, const Var *var, const Symbol *symbol) {
    map_set_at(&t->cx->arena, &t->frame->values, var, (void *)symbol);
}

static const Symbol *value_of(const Tracer *t, const Var *var) {
    return map_get_at(&t->frame->values, var);
}

static const Symbol *with_member(Tracer *t, const Symbol *whole, const Type *type, int position, const Symbol *member) {
    Symbol *changed = NEW(&t->cx->arena, Symbol);
    *changed = (Symbol){SYMBOL_TUPLE, variance_join(whole->variance, member->variance),
                        .members = NEW_ARRAY(&t->cx->arena, const Symbol *, type->fields.count)};
    for (int i = 0; i < type->fields.count; i++) changed->members[i] = i == position ? member : whole->members[i];
    return changed;
}

static void assign_part(Tracer *t, Expr *place, const Symbol *value) {
    if (place->kind == EXPR_VAR) {
        set_value(t, place->var, value);
        return;
    }
    const Type *owner = ARG(place, 0)->type;
    assign_part(t, ARG(place, 0),
                owner->kind == TYPE_TUPLE ? with_member(t, symbol_of(t, ARG(place, 0)), owner,
                                                        type_field_position(owner, place->field.name), value)
                                          : unknown_symbol(t, owner, any_variance(t)));
}

static bool is_reduced(const Tracer *t, const Var *var) {
    if (t->prange && t->prange->path == t->frame->path)
        EACH(reduction, t->prange->stmt->loop.reductions)
            if (reduction.var == var) return true;
    return false;
}

static const Symbol *value_in(Tracer *t, Stmt *stmt) {
    if (ir_called(stmt)) return trace_call(t, ir_called(stmt), stmt);
    const Expr *place = stmt->exprs.items[0];
    return stmt->kind == STMT_ASSIGN && place->kind == EXPR_VAR
               ? symbol_held_by(t, LAST(stmt->exprs), t->frame->function, place->var)
               : symbol_of(t, LAST(stmt->exprs));
}

static void trace_assignment(Tracer *t, Stmt *stmt) {
    Expr *place = stmt->exprs.items[0], *value = LAST(stmt->exprs);
    const Var *var = ir_place_var(place);
    if (var && is_reduced(t, var))
        record_access(t, NULL, (Access){ACCESS_STORE, .constant = is_flag_update(stmt) ? value : NULL});
    if (var &&
        (!var->addressed || (place->kind == EXPR_VAR && !map_get_at(&t->frame->roots, var)) || is_reduced(t, var))) {
        const Symbol *symbol = value_in(t, stmt);
        if (ir_lives_in_memory(var)) view_of(t, ir_place_root(place)); // which makes its root, at this depth
        if (!ir_lives_in_memory(var)) assign_part(t, place, symbol);
        return;
    }
    // `x = y if c else x` stores only if c holds.
    const Fact *before = t->facts;
    int kept = value->kind != EXPR_SELECT ? 0 : ir_same(ARG(value, 2), place) ? 2 : ir_same(ARG(value, 1), place);
    if (kept) {
        const Condition *test = condition_of(t, ARG(value, 0));
        assume(t, kept == 2 ? test : condition_not(t->algebra, test));
        value = ARG(value, 3 - kept);
    }
    Variance variance = (kept ? symbol_of(t, value) : value_in(t, stmt))->variance;
    record_access(t, locate(t, place),
                  (Access){ACCESS_STORE, .span = place->span, .constant = value->kind == EXPR_CONST ? value : NULL,
                           .value = variance});
    t->facts = before;
}

static void trace_update(Tracer *t, Update update) {
    const Fact *before = t->facts;
    if (update.plain->kind == STMT_IF) assume(t, condition_of(t, update.plain->exprs.items[0]));
    Expr *place = update_place(update);
    t->updated = place;
    symbol_of(t, LAST(update_store(update)->exprs));
    t->updated = NULL;
    record_access(t, locate(t, place), (Access){ACCESS_UPDATE, .span = place->span, .update = update});
    t->facts = before;
}

// The reach of a branch that ends in an error says nothing about data, so it counts only if it is about integers.
static bool only_fails(Block block) {
    return block.count && LAST(block)->kind == STMT_FAIL;
}

static const Condition *trace_branches(Tracer *t, Stmt *stmt) {
    Algebra *algebra = t->algebra;
    Relaxation relaxation = t->prange ? match_relaxation(t->cx, stmt) : (Relaxation){0};
    t->probed = relaxation.only_flags ? relaxation.place : NULL;
    const Condition *tests[2] = {condition_of(t, stmt->exprs.items[0])}, *reaches[2];
    t->probed = NULL;
    tests[1] = condition_not(algebra, tests[0]);
    Map assigned = ir_assigned_vars(t->cx, ir_block_of(&stmt));
    const Symbol **before = NEW_ARRAY(&t->cx->arena, const Symbol *, 2 * assigned.entries.count),
                 **taken = before + assigned.entries.count;
    EACH(entry, assigned.entries) before[entry_index] = value_of(t, entry.key);
    const Fact *facts = t->facts;
    bool relaxed = t->relaxes;
    for (int side = 0; side < 2; side++) {
        assume(t, tests[side]);
        t->relaxes = relaxed || (!side && relaxation.place);
        t->relaxation = side ? (Relaxation){0} : relaxation;
        reaches[side] = is_never(tests[side]) ? tests[side] : trace_block(t, side ? stmt->orelse : stmt->body);
        t->facts = facts;
        EACH(entry, side ? (Map){0}.entries : assigned.entries) {
            taken[entry_index] = value_of(t, entry.key);
            set_value(t, entry.key, before[entry_index]);
        }
    }
    t->relaxes = relaxed;
    const Condition *by_body = is_never(reaches[0]) ? reaches[0] : is_never(reaches[1]) ? NULL : tests[0];
    EACH(entry, assigned.entries)
        if (!taken[entry_index] || !value_of(t, entry.key)) map_set_at(&t->cx->arena, &t->frame->unsure, entry.key, t);
    EACH(entry, assigned.entries)
        set_value(t, entry.key,
                  choose_symbol(t, ((Var *)entry.value)->type, by_body, taken[entry_index], value_of(t, entry.key)));
    for (int side = 0; side < 2; side++)
        if (only_fails(side ? stmt->orelse : stmt->body) && condition_variance(tests[0]).opaque) reaches[side] = NULL;
    if (!reaches[0] && !reaches[1]) return NULL;
    return condition_or(algebra, condition_and(algebra, tests[0], reaches[0]),
                        condition_and(algebra, tests[1], reaches[1]));
}

// How a loop changes an integer variable.
typedef struct {
    bool rises, falls, jumps;
    int assignments;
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
        drift->assignments++;
        if (!step || step->kind != EXPR_CONST)
            drift->jumps = true;
        else
            *((step->integer < 0) == (LAST(stmt->exprs)->op == OP_SUB) ? &drift->rises : &drift->falls) = true;
    }
}

static const Symbol *drifted(Tracer *t, const Symbol *start, const Drift *drift, bool has_ended) {
    Variance variance = any_variance(t);
    if (!has_ended) variance.sources = start->variance.sources | loop_bit(t->depth);
    Form value = unknown_form(t->algebra, variance);
    if (drift->rises != drift->falls)
        form_atom(value)->definition = condition_compare(t->algebra, drift->rises ? OP_GE : OP_LE, value, start->form);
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

// An array that a loop assigns may come to be any of those in the loop's assignments of its type.
static const Symbol *any_assigned(Tracer *t, const Stmt *loop, const Var *var) {
    Views views = {0};
    add_source_views(t, &views, loop->body, var->type);
    return view_symbol(t, blurred_view(t, var->type, views.items, views.count));
}

// Forgets the values that the loop changes, as they are at the top of a turn or after the last.
static void forget_changing(Tracer *t, Stmt *loop, const Map *drifts, const Map *initial, bool has_ended) {
    Map forgotten = {0};
    EACH(entry, drifts->entries) set_value(t, entry.key, map_get_at(initial, entry.key));
    EACH(entry, drifts->entries) {
        const Var *var = entry.key;
        const Drift *drift = entry.value;
        const Symbol *start = value_of(t, var), *symbol = NULL;
        if (start && start->kind == SYMBOL_VIEW)
            symbol = any_assigned(t, loop, var);
        else if (start && start->kind == SYMBOL_INTEGER && !drift->jumps)
            symbol = drifted(t, start, drift, has_ended);
        else if (start || has_ended)
            symbol = unknown_symbol(t, var->type, any_variance(t));
        map_set_at(&t->cx->arena, &forgotten, var, (void *)symbol);
        if (!start && has_ended) map_set_at(&t->cx->arena, &t->frame->unsure, var, t);
    }
    EACH(entry, forgotten.entries) set_value(t, entry.key, entry.value);
}

static const Form *kept(Tracer *t, Form form) {
    Form *copy = NEW(&t->cx->arena, Form);
    *copy = form;
    return copy;
}

// With a step of 1 the counter is an atom, and otherwise the number of turns so far is.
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
    counter->low = kept(t, by_one ? start : (Form){0});
    counter->is_natural = form_is_natural(algebra, *counter->low);
    if (form_is_constant(step)) {
        Form reach = form_plus(algebra, form_subtract(algebra, stop, start), form_constant(step) > 0 ? -1 : 1);
        counter->high =
            kept(t, by_one ? form_plus(algebra, stop, -1) : form_binary(algebra, OP_FLOORDIV, T_I64, reach, step));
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

// A variable that takes one step in each turn, as in `p += n`, follows from the number of turns so far.
static void follow_steps(Tracer *t, const Stmt *loop, Atom *counter, const Map *drifts, const Map *initial) {
    Algebra *algebra = t->algebra;
    Form turns = form_subtract(algebra, form_of_atom(algebra, counter), *counter->low);
    EACH(stmt, ir_escapes_by(loop->body, STMT_CONTINUE) ? (Block){0} : loop->body) {
        Expr *step = stmt->kind == STMT_ASSIGN ? (Expr *)step_of_update(stmt) : NULL;
        const Var *var = step ? stmt->exprs.items[0]->var : NULL;
        const Drift *drift = var ? map_get_at(drifts, var) : NULL;
        const Symbol *start = drift ? map_get_at(initial, var) : NULL;
        if (!start || drift->assignments > 1 || type_bits(var->type) < 32 || !is_invariant(step, drifts) ||
            mentions_var(step, loop->loop.counter))
            continue;
        Form moved = form_multiply(algebra, turns, form_of(t, step));
        set_value(t, var,
                  integer_symbol(
                      t, (LAST(stmt->exprs)->op == OP_SUB ? form_subtract : form_add)(algebra, start->form, moved)));
    }
}

static bool is_whole_row(const View *view) {
    const Atom *count = view->rank == 1 && view->first.root->rank == 1 ? form_atom(view->axes[0].count) : NULL;
    return count && count->is_length && !view->other && !view->first.subscripts[0].count &&
           !view->first.subscripts[1].count && form_is_constant(view->axes[0].step) &&
           form_constant(view->axes[0].step) == 1;
}

static void add_spelling(Tracer *t, Map *spellings, const Symbol *symbol, Expr *expr) {
    Context *cx = t->cx;
    if (symbol->kind == SYMBOL_TUPLE)
        for (int i = 0; i < expr->type->fields.count; i++)
            add_spelling(t, spellings, symbol->members[i], ir_member(cx, expr, i));
    for (int axis = 0; symbol->kind == SYMBOL_VIEW && axis < symbol->view->rank; axis++)
        add_spelling(t, spellings, integer_symbol(t, length_in(t, symbol->view, axis)), ir_shape(cx, expr, axis));
    if (symbol->kind == SYMBOL_VIEW && is_whole_row(symbol->view))
        map_set_at(&cx->arena, spellings, symbol->view->first.root, expr);
    int64_t constant = symbol->kind == SYMBOL_INTEGER ? form_constant(symbol->form) : 0;
    const Atom *atom =
        symbol->kind == SYMBOL_INTEGER ? form_atom(form_plus(t->algebra, symbol->form, -constant)) : NULL;
    if (atom)
        map_set_at(&cx->arena, spellings, atom, ir_binary(cx, OP_SUB, ir_cast(cx, T_I64, expr), ir_i64(cx, constant)));
}

static void open_prange(Tracer *t, Stmt *loop, const Map *changing) {
    Prange *prange = NEW(&t->cx->arena, Prange);
    *prange = (Prange){t->cx, loop, t->frame->function, t->frame->path, t->prange, t->depth + 1, .facts = t->facts};
    // A view's row may have been picked by a variable that the loop does not mention. Those that it does come last.
    EACH(entry, t->frame->values.entries) {
        Var *var = (Var *)entry.key;
        if (entry.value && is_integer(var->type) && !var->addressed && !map_get_at(&t->frame->unsure, var) &&
            !map_get_at(changing, var))
            add_spelling(t, &prange->spellings, entry.value, ir_var(t->cx, var));
    }
    EACH(entry, ir_mentioned_vars(t->cx, ir_block_of(&loop)).entries)
        if (value_of(t, entry.key) && !map_get_at(changing, entry.key) && entry.key != loop->loop.counter)
            add_spelling(t, &prange->spellings, value_of(t, entry.key), ir_var(t->cx, entry.value));
    PUSH(&t->cx->arena, t->pranges, prange);
    t->prange = prange;
}

static bool share_a_root(const Symbol *a, const Symbol *b) {
    if (!a || !b || a->kind != SYMBOL_VIEW || b->kind != SYMBOL_VIEW) return false;
    for (const View *mine = a->view; mine; mine = mine->other)
        for (const View *theirs = b->view; theirs; theirs = theirs->other)
            if (mine->first.root == theirs->first.root) return true;
    return false;
}

// The arrays that a loop assigns are taken to stay apart, as they do in `a, b = b, a`. After `a = b` they are one, so
// another turn is followed from there.
static void trace_turns(Tracer *t, Stmt *loop, const Map *drifts) {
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
    if (have_joined && t->steps_left > 0) trace_block(t, loop->body);
}

static const Condition *trace_loop(Tracer *t, Stmt *loop) {
    Form bounds[3] = {0};
    EACH(bound, loop->kind == STMT_FOR ? loop->exprs : NO_EXPRS) bounds[bound_index] = form_of(t, bound);
    Map drifts = {0}, initial = {0};
    find_drifts(t->cx, &drifts, loop->body);
    EACH(entry, drifts.entries) map_set_at(&t->cx->arena, &initial, entry.key, (void *)value_of(t, entry.key));
    Tracer outside = *t;
    bool opens = is_prange(loop) && !ir_is_library(t->frame->function), returns = ir_has(loop->body, STMT_RETURN);
    if (opens) open_prange(t, loop, &drifts);
    t->depth++;
    t->innermost = loop;
    forget_changing(t, loop, &drifts, &initial, false);
    Atom *counter = loop->kind == STMT_FOR ? start_counter(t, loop, bounds) : NULL;
    if (opens) t->prange->counter = counter;
    if (counter && !is_prange(loop)) follow_steps(t, loop, counter, &drifts, &initial);
    if (!counter) assume(t, condition_of(t, loop->exprs.items[0]));
    if (!counter || returns || ir_escapes_by(loop->body, STMT_BREAK))
        assume(t, unknown_condition(t->algebra, any_variance(t)));
    trace_turns(t, loop, &drifts);
    if (counter) set_value(t, loop->loop.counter, NULL);
    t->depth--;
    t->facts = outside.facts;
    t->innermost = outside.innermost;
    t->prange = outside.prange;
    forget_changing(t, loop, &drifts, &initial, true);
    return returns ? unknown_condition(t->algebra, any_variance(t)) : NULL;
}

static void trace_return(Tracer *t, Stmt *stmt) {
    Frame *frame = t->frame;
    const Type *type = frame->function->result;
    const Symbol *value = symbol_of(t, stmt->exprs.items[0]);
    const Condition *here = NULL;
    if (t->depth > frame->depth) {
        Variance variance = {loops_to(frame->depth), loops_to(frame->depth)};
        here = unknown_condition(t->algebra, variance);
        value = value->kind == SYMBOL_VIEW ? view_symbol(t, blurred_view(t, type, &value->view, 1))
                                           : unknown_symbol(t, type, variance);
    } else {
        for (const Fact *fact = t->facts; frame->result && fact != frame->entry; fact = fact->earlier)
            here = condition_and(t->algebra, fact->condition, here);
    }
    frame->result = choose_symbol(t, type, here, value, frame->result);
}

static const Condition *trace_stmt(Tracer *t, Stmt *stmt) {
    switch (stmt->kind) {
    case STMT_ASSIGN: trace_assignment(t, stmt); return NULL;
    case STMT_EVAL: value_in(t, stmt); return NULL;
    case STMT_IF: return trace_branches(t, stmt);
    case STMT_FOR:
    case STMT_WHILE: return trace_loop(t, stmt);
    case STMT_RETURN:
        if (stmt->exprs.count) trace_return(t, stmt);
        return condition_never(t->algebra);
    case STMT_BREAK:
    case STMT_CONTINUE:
    case STMT_FAIL: return condition_never(t->algebra);
    default:
        EACH(expr, stmt->exprs) symbol_of(t, expr);
        for (int i = 0; stmt->kind == STMT_ASM && i < stmt->assembly.outputs; i++)
            if (ir_place_var(stmt->exprs.items[i])) set_value(t, ir_place_var(stmt->exprs.items[i]), NULL);
        return NULL;
    }
}

static const Map *mentions_in(Tracer *t, const Function *function) {
    Map *mentions = map_get_at(&t->mentions, function);
    if (mentions) return mentions;
    map_set_at(&t->cx->arena, &t->mentions, function, mentions = NEW(&t->cx->arena, Map));
    *mentions = count_mentions(t->cx, function->body);
    return mentions;
}

static const Condition *trace_block(Tracer *t, Block block) {
    const Condition *reach = NULL;
    const Fact *facts = t->facts;
    Relaxation relaxation = t->relaxation;
    t->relaxation = (Relaxation){0};
    VEC(Update) updates = {0};
    EACH(stmt, block) {
        guard_stack(t->cx, stmt->span);
        Update update = stmt == relaxation.update.stmt ? relaxation.update : (Update){0};
        EACH(begun, updates)
            if (begun.stmt == stmt) update = begun;
        Block rest = {block.items + stmt_index, block.count - stmt_index, 0};
        if (!update.stmt && t->prange && may_start_update(stmt))
            update = find_update(t->cx, rest, mentions_in(t, t->frame->function));
        if (update.stmt && update.stmt != stmt) { // the statement loads the old value for it
            PUSH(&t->cx->arena, updates, update);
        } else if (update.stmt) {
            trace_update(t, update);
        } else {
            const Condition *passes = trace_stmt(t, stmt);
            reach = condition_and(t->algebra, reach, passes);
            if (is_never(reach)) break;
            assume(t, passes);
        }
    }
    t->facts = facts;
    return reach;
}

static bool is_running(const Tracer *t, const Function *function, int *depth) {
    bool found = false;
    for (const Frame *frame = t->frame; frame; frame = frame->caller, ++*depth) found |= frame->function == function;
    return found;
}

// All that is kept of an argument when a callee is followed once for all its calls is the memory that it leads to.
static const Symbol *blurred(Tracer *t, const Symbol *symbol, const Type *type) {
    if (symbol->kind != SYMBOL_VIEW) return unknown_symbol(t, type, any_variance(t));
    return view_symbol(t, anywhere_in(t, symbol->view));
}

const Symbol *trace_call(Tracer *t, Expr *call, Stmt *stmt) {
    Function *callee = call->function;
    const Symbol **args = NEW_ARRAY(&t->cx->arena, const Symbol *, call->args.count);
    Variance variance = callee->effects & (EFFECT_READS | EFFECT_WRITES) ? any_variance(t) : (Variance){0};
    EACH(arg, call->args) {
        args[arg_index] = symbol_held_by(t, arg, callee, callee->params.items[arg_index]);
        variance = variance_join(variance, args[arg_index]->variance);
    }
    bool has_accesses =
        callee->effects & (t->prange ? EFFECT_READS | EFFECT_WRITES | EFFECT_PARALLEL : EFFECT_PARALLEL);
    bool has_shape = !is_float(call->type) && call->type != T_VOID && !(callee->effects & EFFECT_LOOPS);
    int depth = 0;
    bool is_blind = is_running(t, callee, &depth) || depth > DEEPEST_CALL || t->steps_left < 0;
    const char *key = is_blind ? arena_format(&t->cx->arena, "%p %p", (void *)callee, (void *)t->prange) : NULL;
    if (is_blind ? !has_accesses || map_get(&t->blind, key) : !has_accesses && !has_shape)
        return unknown_symbol(t, call->type, variance);
    if (is_blind) map_set(&t->cx->arena, &t->blind, key, t);
    CallPath *path = NEW(&t->cx->arena, CallPath);
    *path = (CallPath){t->frame->path, stmt, callee, t->frame->function};
    Frame frame = {t->frame, callee, path, .entry = t->facts, t->depth};
    const Expr *updated = t->updated, *probed = t->probed;
    t->frame = &frame;
    t->updated = t->probed = NULL;
    EACH(param, callee->params) {
        if (param->addressed) view_of(t, ir_var(t->cx, param));
        set_value(t, param, is_blind ? blurred(t, args[param_index], param->type) : args[param_index]);
    }
    trace_block(t, callee->body);
    t->frame = frame.caller;
    t->updated = updated;
    t->probed = probed;
    return frame.result && !is_blind ? frame.result : unknown_symbol(t, call->type, variance);
}

// `given` is the parameter, or a member of it.
static const Symbol *parameter_symbol(Tracer *t, Expr *given, int position) {
    Context *cx = t->cx;
    Symbol *symbol = (Symbol *)unknown_symbol(t, given->type, (Variance){0});
    if (symbol->kind == SYMBOL_INTEGER) form_atom(symbol->form)->expr = ir_cast(cx, T_I64, given);
    if (symbol->kind == SYMBOL_TRUTH) symbol->condition->form.terms[0].atoms[0]->expr = ir_cast(cx, T_I64, given);
    for (int i = 0; symbol->kind == SYMBOL_TUPLE && i < given->type->fields.count; i++)
        symbol->members[i] = parameter_symbol(t, ir_member(cx, given, i), position);
    if (symbol->kind != SYMBOL_VIEW) return symbol;
    Root *root = symbol->view->first.root;
    root->name = t->frame->function->params.items[position]->name;
    root->is_written = t->frame->function->written >> position & 1;
    root->is_param = given->kind == EXPR_VAR && given->type->kind == TYPE_ARRAY;
    root->params = (ParamSet)root->is_param << position;
    for (int axis = 0; axis < symbol->view->rank; axis++)
        form_atom(symbol->view->axes[axis].count)->expr = ir_shape(cx, given, axis);
    return symbol;
}

Pranges find_accesses(Algebra *algebra, Function *function) {
    Frame frame = {NULL, function};
    Tracer t = {algebra, algebra->cx, &frame, .steps_left = MOST_STEPS};
    if (!(function->effects & EFFECT_PARALLEL) || function->is_global) return t.pranges;
    EACH(param, function->params) {
        if (param->addressed) view_of(&t, ir_var(t.cx, param));
        set_value(&t, param, parameter_symbol(&t, ir_var(t.cx, param), param_index));
    }
    trace_block(&t, function->body);
    return t.pranges;
}
