// Says for which values at a prange's start two of its accesses may meet, so that a test there can choose the loop's
// form.
//
//     for i in prange(n):             They are taken to meet if k is not 0 and lies between -n and n.
//         a[i] = a[i + k]
#include "analysis/dependence.h"

typedef struct {
    const Prange *prange;
    int depth; // how many more levels of operations may be spelled out
} Speller;

// An operation on what has a spelling has one too. It has no checks, so one that would fail gives some number.
static Expr *spelled_by_operands(const Atom *atom, const void *data) {
    const Speller *speller = data;
    Context *cx = speller->prange->cx;
    Expr *spelling = map_get_at(&speller->prange->spellings, atom), *operands[2];
    if (atom->is_huge) return atom->expr;
    bool is_spellable = atom->kind >= ATOM_OPERATION && (atom->type == T_I64 || atom->is_wrapped);
    if (spelling || !is_spellable || !speller->depth) return spelling;

    Speller inner = {speller->prange, speller->depth - 1};
    for (int i = 0; i < 2; i++)
        if (!(operands[i] = form_expr(cx, atom->operands[i], spelled_by_operands, &inner))) return NULL;
    if (atom->is_wrapped) return ir_cast(cx, T_I64, ir_cast(cx, atom->type, operands[0]));
    if (atom->kind == ATOM_OPERATION) return ir_binary(cx, atom->op, operands[0], operands[1]);
    Expr *test = condition_expr(cx, atom->test, spelled_by_operands, &inner);
    return test ? ir_select(cx, test, operands[0], operands[1]) : NULL;
}

Expr *spelled_in(const Atom *atom, const void *prange) {
    enum { DEEPEST_OPERATION = 3 };
    return spelled_by_operands(atom, &(Speller){prange, DEEPEST_OPERATION});
}

// A lookup that is out of bounds is spelled as 0. The loop never uses such an element, so any number serves.
const Prange *with_lookups(const Prange *prange) {
    Context *cx = prange->cx;
    Prange *copy = NEW(&cx->arena, Prange);
    *copy = *prange;
    copy->spellings = (Map){0};
    map_update_at(&cx->arena, &copy->spellings, &prange->spellings);
    EACH(lookup, prange->lookups) {
        Expr *array = map_get_at(&prange->spellings, lookup.root);
        bool is_fixed = !(form_variance(lookup.value).varies & loops_from(prange->depth));
        Expr *position = array && is_fixed ? form_expr(cx, lookup.position, spelled_in, copy) : NULL;
        if (!position || map_get_at(&copy->spellings, form_atom(lookup.value))) continue;

        Expr *element = ir_expr(cx, EXPR_ELEMENT, array->type->element, EXPRS(cx, array, position));
        element->in_range = 1;
        Expr *is_within = ir_binary(cx, OP_AND, ir_binary(cx, OP_GE, position, ir_i64(cx, 0)),
                                    ir_binary(cx, OP_LT, position, ir_shape(cx, array, 0)));
        map_set_at(&cx->arena, &copy->spellings, form_atom(lookup.value),
                   ir_select(cx, is_within, ir_cast(cx, T_I64, element), ir_i64(cx, 0)));
    }
    return copy;
}

static bool form_lacks_spelling(const Prange *prange, Form form, int depth) {
    for (const Term *term = form.terms; depth && term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            const Atom *atom = term->atoms[i];
            if (spelled_in(atom, prange)) continue;
            if (!(atom->variance.varies & loops_from(prange->depth)) ||
                form_lacks_spelling(prange, atom->operands[0], depth - 1) ||
                form_lacks_spelling(prange, atom->operands[1], depth - 1))
                return true;
        }
    return false;
}

bool lacks_spelling(const Pair *pair) {
    enum { DEEPEST_OPERAND = 3 };
    for (int axis = 0; axis < pair->accesses[0]->at.root->rank; axis++) {
        Form gap = form_subtract(pair->algebra, pair->accesses[0]->at.subscripts[axis],
                                 pair->accesses[1]->at.subscripts[axis]);
        if (form_lacks_spelling(pair->prange, gap, DEEPEST_OPERAND)) return true;
    }
    return false;
}

// Returns the condition that some length is odd that the form wraps round at, by a remainder or by counting from the
// end.
static const Condition *wraps_oddly(Algebra *algebra, Form form, int depth) {
    const Condition *any = condition_never(algebra);
    for (const Term *term = form.terms; depth && term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            const Atom *atom = term->atoms[i];
            Form period = {0};
            if (atom->kind == ATOM_CHOICE)
                period = form_subtract(algebra, atom->operands[1], atom->operands[0]);
            else if (atom->kind == ATOM_OPERATION && atom->op == OP_MOD)
                period = atom->operands[1];
            if (!form_is_constant(period) && !form_variance(period).varies)
                any = condition_or(algebra, any, condition_is_odd(algebra, period));
            for (int k = 0; k < 2; k++)
                any = condition_or(algebra, any, wraps_oddly(algebra, atom->operands[k], depth - 1));
        }
    return any;
}

// A projection cannot say that a length must be odd, which is what a periodic red-black sweep needs in order to race.
const Condition *needed_parity(const Pair *pair) {
    enum { DEEPEST_WRAP = 3 };
    Algebra *algebra = pair->algebra;
    const Condition *is_uneven = condition_never(algebra);
    for (int side = 0; side < 2; side++)
        for (int axis = 0; axis < pair->accesses[side]->at.root->rank; axis++)
            is_uneven =
                condition_or(algebra, is_uneven, wraps_oddly(algebra, pair_subscripts(pair, side)[axis], DEEPEST_WRAP));
    if (is_never(is_uneven) || !condition_expr(algebra->cx, is_uneven, spelled_in, tested_loop(pair))) return NULL;

    Pair even = *pair;
    even.assumed = condition_not(algebra, is_uneven);
    even.is_about_parity = true;
    return can_solve(&even) ? NULL : is_uneven;
}

const Condition *racing_condition(const Pair *pair) {
    return condition_and(pair->algebra, needed_parity(pair), meeting_condition(pair));
}
