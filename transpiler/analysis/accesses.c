// Executes statements symbolically. Each branch and each loop's body is followed once, and a call is followed into its
// callee.
//
//     k = i
//     if i > 4:          The store is recorded under the fact i > 4.
//         a[k] = 0
//         k = i + 1      After the `if`, k is an atom that chooses between i + 1 and i.
#include "analysis/tracer.h"

enum { MOST_STEPS = 1 << 19, DEEPEST_CALL = 32 };

void set_value(Tracer *t, const Var *var, const Symbol *symbol) {
    map_set_at(&t->cx->arena, &t->frame->values, var, (void *)symbol);
}

const Symbol *value_of(const Tracer *t, const Var *var) {
    return map_get_at(&t->frame->values, var);
}

static const Symbol *with_member(Tracer *t, const Symbol *whole, const Type *type, int position, const Symbol *member) {
    Symbol *changed = NEW(&t->cx->arena, Symbol);
    *changed = (Symbol){SYMBOL_TUPLE, variance_join(whole->variance, member->variance),
                        .members = NEW_ARRAY(&t->cx->arena, const Symbol *, type->fields.count)};
    for (int i = 0; i < type->fields.count; i++) changed->members[i] = i == position ? member : whole->members[i];
    return changed;
}

static void assign_symbol(Tracer *t, Expr *place, const Symbol *value) {
    if (place->kind == EXPR_VAR) {
        set_value(t, place->var, value);
        return;
    }
    const Type *owner = ARG(place, 0)->type;
    assign_symbol(t, ARG(place, 0),
                  owner->kind == TYPE_TUPLE
                      ? with_member(t, symbol_of(t, ARG(place, 0)), owner, place->field.index, value)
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
        if (ir_lives_in_memory(var)) view_of(t, ir_place_root(place)); // this makes its root, at this loop depth
        if (!ir_lives_in_memory(var)) assign_symbol(t, place, symbol);
        return;
    }

    // `x = y if c else x` stores only if c holds.
    const Fact *before = t->facts;
    int kept = 0; // the operand of the choice that is the place itself, or 0
    if (value->kind == EXPR_SELECT) kept = ir_same(ARG(value, 2), place) ? 2 : ir_same(ARG(value, 1), place);
    if (kept) {
        const Condition *test = condition_of(t, ARG(value, 0));
        assume(t, kept == 2 ? test : condition_not(t->algebra, test));
        value = ARG(value, 3 - kept);
    }

    Variance variance = (kept ? symbol_of(t, value) : value_in(t, stmt))->variance;
    record_access(t, locate(t, place),
                  (Access){ACCESS_STORE, .place = place, .span = place->span,
                           .constant = value->kind == EXPR_CONST ? value : NULL, .value = variance});
    t->facts = before;
}

static void trace_update(Tracer *t, Update update) {
    const Fact *before = t->facts;
    if (update.plain->kind == STMT_IF) assume(t, condition_of(t, update.plain->exprs.items[0]));
    Expr *place = update_place(update);
    t->updated = place;
    symbol_of(t, LAST(update_store(update)->exprs));
    t->updated = NULL;
    record_access(t, locate(t, place), (Access){ACCESS_UPDATE, .place = place, .span = place->span, .update = update});
    t->facts = before;
}

// Whether the block ends in an error. That such a branch was not taken is kept as a fact only if its test is about
// known integers, and not about data.
static bool only_fails(Block block) {
    return block.count && LAST(block)->kind == STMT_FAIL;
}

// Follows both branches of an `if` and merges the variables that they assign. Returns the condition under which the
// next statement is reached.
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
        Block branch = side ? stmt->orelse : stmt->body;
        reaches[side] = is_never(tests[side]) ? tests[side] : trace_block(t, branch);
        t->facts = facts;
        EACH(entry, side ? (Map){0}.entries : assigned.entries) {
            taken[entry_index] = value_of(t, entry.key);
            set_value(t, entry.key, before[entry_index]);
        }
    }
    t->relaxes = relaxed;

    const Condition *by_body = tests[0]; // when the variables have their values from the first branch
    if (is_never(reaches[0]))
        by_body = reaches[0];
    else if (is_never(reaches[1]))
        by_body = NULL;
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

static void trace_return(Tracer *t, Stmt *stmt) {
    Frame *frame = t->frame;
    const Type *type = frame->function->result;
    const Symbol *value = symbol_of(t, stmt->exprs.items[0]);
    const Condition *here = NULL;
    if (t->depth > frame->depth) {
        Variance variance = {loops_to(frame->depth), loops_to(frame->depth), .loaded = loops_to(frame->depth)};
        here = unknown_condition(t->algebra, variance);
        t->algebra->may_miss_aliases |= type_refers(type);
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

const Condition *trace_block(Tracer *t, Block block) {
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

// Forgets all about an argument but the memory that it leads to, for a callee that is followed once for all its calls.
static const Symbol *blurred(Tracer *t, const Symbol *symbol, const Type *type) {
    if (symbol->kind != SYMBOL_VIEW) return unknown_symbol(t, type, any_variance(t));
    return view_symbol(t, anywhere_in(t, symbol->view));
}

const Symbol *trace_call(Tracer *t, Expr *call, Stmt *stmt) {
    Function *callee = call->function;
    const Symbol **args = NEW_ARRAY(&t->cx->arena, const Symbol *, call->args.count);
    Variance variance = callee->effects & (EFFECT_READS | EFFECT_WRITES) ? data_variance(t) : (Variance){0};
    EACH(arg, call->args) {
        args[arg_index] = symbol_held_by(t, arg, callee, callee->params.items[arg_index]);
        variance = variance_join(variance, args[arg_index]->variance);
    }

    bool has_accesses =
        callee->effects & (t->prange ? EFFECT_READS | EFFECT_WRITES | EFFECT_PARALLEL : EFFECT_PARALLEL);
    bool has_shape = !is_float(call->type) && call->type != T_VOID && !(callee->effects & EFFECT_LOOPS);
    int depth = 0;
    bool is_blind = is_running(t, callee, &depth) || depth > DEEPEST_CALL || t->steps_left < 0;
    if (is_blind) {
        t->algebra->may_miss_aliases = true;
        const char *key = arena_format(&t->cx->arena, "%p %p", (void *)callee, (void *)t->prange);
        if (!has_accesses || map_get(&t->blind, key)) return unknown_symbol(t, call->type, variance);
        map_set(&t->cx->arena, &t->blind, key, t);
    } else if (!has_accesses && !has_shape) {
        return unknown_symbol(t, call->type, variance);
    }

    CallPath *path = NEW(&t->cx->arena, CallPath);
    *path = (CallPath){t->frame->path, stmt, callee, t->frame->function};
    Frame frame = {.caller = t->frame, .function = callee, .path = path, .entry = t->facts, .depth = t->depth};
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

// Makes the symbol for `given`, which is the parameter at that position or a member of it.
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
    if (!(function->effects & EFFECT_PARALLEL) || function->is_global) return (Pranges){0};
    Tracer t = {algebra, algebra->cx, NEW(&algebra->cx->arena, Frame), .steps_left = MOST_STEPS};
    t.frame->function = function;
    EACH(param, function->params) {
        if (param->addressed) view_of(&t, ir_var(t.cx, param));
        set_value(&t, param, parameter_symbol(&t, ir_var(t.cx, param), param_index));
    }
    t.entry = entry_prange(&t);
    trace_block(&t, function->body);
    return t.pranges;
}
