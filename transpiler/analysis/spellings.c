// Opens a Prange, and finds its spellings: the expressions by which a test at the loop's start can name the atoms.
//
//     def helper(a, m):            If the caller passes k + 1 for m, the subscript is the form i + k + 1.
//         for i in prange(8):      No variable here holds the atom k, so it is spelled `m - 1`.
//             a[i + m] = a[i]
#include "analysis/tracer.h"

static bool is_whole_row(const View *view) {
    const Atom *count = view->rank == 1 && view->first.root->rank == 1 ? form_atom(view->axes[0].count) : NULL;
    return count && count->is_length && !view->other && !view->first.subscripts[0].count &&
           !view->first.subscripts[1].count && form_is_constant(view->axes[0].step) &&
           form_constant(view->axes[0].step) == 1;
}

static bool has_risks(Tracer *t, Form form, const Type *type) {
    Form value = form_in_type(t->algebra, NULL, (Risk){form, type}, USE_AS_SIZE);
    return value.risks || !same_form(form, value);
}

// A variable that holds `k + 1` spells k too. That is exact for a k of its own type, even where the sum has wrapped.
static void spell_integer(Tracer *t, Map *spellings, Form form, Expr *expr) {
    Context *cx = t->cx;
    int64_t constant = form_constant(form);
    Form rest = form_plus(t->algebra, form, -constant);
    Atom *atom = form_atom(form_atom(rest) ? rest : form_whole(t->algebra, rest));
    Spread own = spread_of(rest), all = type_spread(expr->type);
    bool is_exact = own.least >= all.least && own.most <= all.most && !form.risks;
    if (!is_exact && map_get_at(spellings, atom) && has_risks(t, form, expr->type)) return;
    if (!is_exact) expr = ir_cast(cx, T_I64, expr);
    map_set_at(&cx->arena, spellings, atom,
               ir_cast(cx, T_I64, ir_binary(cx, OP_SUB, expr, ir_int(cx, expr->type, constant))));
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
    if (symbol->kind == SYMBOL_INTEGER && !form_is_constant(symbol->form))
        spell_integer(t, spellings, symbol->form, expr);
}

// Returns the variables that the loop mentions and leaves as they are.
static Vars inputs_of(Tracer *t, Stmt *loop, const Map *changing) {
    Vars inputs = {0};
    EACH(entry, ir_mentioned_vars(t->cx, ir_block_of(&loop)).entries)
        if (value_of(t, entry.key) && !map_get_at(changing, entry.key) && entry.key != loop->loop.counter)
            PUSH(&t->cx->arena, inputs, entry.value);
    return inputs;
}

// Spells the atoms by all the integer variables, since one that the loop does not mention may have picked a view's row.
// The loop's inputs come last, so their spellings win.
static void spell_variables(Tracer *t, Map *spellings, Vars inputs, const Map *changing) {
    EACH(entry, t->frame->values.entries) {
        Var *var = (Var *)entry.key;
        if (entry.value && is_integer(var->type) && !var->addressed && !map_get_at(&t->frame->unsure, var) &&
            !map_get_at(changing, var))
            add_spelling(t, spellings, entry.value, ir_var(t->cx, var));
    }
    EACH(var, inputs) add_spelling(t, spellings, value_of(t, var), ir_var(t->cx, var));
}

static Form testable_form(Tracer *t, const Prange *start, Form form, const Type *type) {
    Risks risks = {0};
    find_risks(t->algebra, form_in_type(t->algebra, NULL, (Risk){form, type}, USE_AS_SIZE), &(Map){0}, &risks);
    EACH(risk, risks)
        if (!is_testable(start, risk)) return form_wrapped(t->algebra, type, form);
    return form;
}

static const Symbol *testable_symbol(Tracer *t, const Prange *start, const Symbol *symbol, const Type *type) {
    if (symbol->kind == SYMBOL_INTEGER) return integer_symbol(t, testable_form(t, start, symbol->form, type));
    if (symbol->kind != SYMBOL_TUPLE) return symbol;
    Symbol *tuple = NEW(&t->cx->arena, Symbol);
    *tuple = (Symbol){SYMBOL_TUPLE, symbol->variance,
                      .members = NEW_ARRAY(&t->cx->arena, const Symbol *, type->fields.count)};
    EACH(field, type->fields)
        tuple->members[field_index] = testable_symbol(t, start, symbol->members[field_index], field.type);
    return tuple;
}

void start_afresh(Tracer *t, Stmt *loop, const Map *changing, Form *bounds) {
    Prange start = {t->cx, .depth = t->depth + 1};
    Vars inputs = inputs_of(t, loop, changing);
    spell_variables(t, &start.spellings, inputs, changing);
    EACH(var, inputs) set_value(t, var, testable_symbol(t, &start, value_of(t, var), var->type));
    spell_variables(t, &start.spellings, inputs, changing);
    EACH(bound, loop->exprs)
        bounds[bound_index] = testable_form(t, &start, form_of(t, bound, USE_AS_SIZE), bound->type);
}

const Prange *entry_prange(Tracer *t) {
    Prange *entry = NEW(&t->cx->arena, Prange);
    *entry = (Prange){t->cx, .depth = 1};
    spell_variables(t, &entry->spellings, t->frame->function->params, &(Map){0});
    return entry;
}

void open_prange(Tracer *t, Stmt *loop, const Map *changing, const Form *bounds) {
    Prange *prange = NEW(&t->cx->arena, Prange);
    *prange = (Prange){.cx = t->cx,
                       .stmt = loop,
                       .function = t->frame->function,
                       .path = t->frame->path,
                       .outer = t->prange,
                       .entry = t->entry,
                       .depth = t->depth + 1,
                       .facts = t->facts};
    EACH(bound, loop->exprs)
        if (!(ir_expr_effects(bound) & (EFFECT_WRITES | EFFECT_CHANGES | EFFECT_PARALLEL)))
            add_spelling(t, &prange->spellings, integer_symbol(t, bounds[bound_index]), bound);
    spell_variables(t, &prange->spellings, inputs_of(t, loop, changing), changing);
    PUSH(&t->cx->arena, t->pranges, prange);
    t->prange = prange;
}
