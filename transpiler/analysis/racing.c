// Says for which values at a prange's start two of its accesses may meet, so that a test there can choose the loop's
// form.
//
//     for i in prange(n):             They are taken to meet if k is not 0 and lies within n of it.
//         a[i] = a[i + k]
#include "analysis/dependence.h"

// A remainder of what has a spelling has one too.
Expr *spelled_in(const Atom *atom, const void *data) {
    const Prange *prange = data;
    Expr *spelling = map_get_at(&prange->spellings, atom);
    if (spelling || atom->kind != ATOM_OPERATION || atom->op != OP_MOD || !form_is_constant(atom->operands[1]))
        return spelling;
    Expr *left = form_expr(prange->cx, atom->operands[0], spelled_in, prange);
    return left ? ir_binary(prange->cx, OP_MOD, left, ir_i64(prange->cx, form_constant(atom->operands[1]))) : NULL;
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

static const Condition *is_odd(Algebra *algebra, Form number) {
    return condition_compare(algebra, OP_GT, form_binary(algebra, OP_MOD, T_I64, number, form_of_int(algebra, 2)),
                             (Form){0});
}

// Whether any length is odd that the form wraps round at, by a remainder or by counting from the end.
static const Condition *wraps_oddly(Algebra *algebra, Form form, int depth) {
    const Condition *any = condition_never(algebra);
    for (const Term *term = form.terms; depth && term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            const Atom *atom = term->atoms[i];
            Form period = atom->kind == ATOM_CHOICE ? form_subtract(algebra, atom->operands[1], atom->operands[0])
                          : atom->kind == ATOM_OPERATION && atom->op == OP_MOD ? atom->operands[1]
                                                                               : (Form){0};
            if (!form_is_constant(period) && !form_variance(period).varies)
                any = condition_or(algebra, any, is_odd(algebra, period));
            for (int k = 0; k < 2; k++)
                any = condition_or(algebra, any, wraps_oddly(algebra, atom->operands[k], depth - 1));
        }
    return any;
}

// The solver cannot say that a length must be odd, which is what a periodic red-black sweep needs in order to race.
const Condition *racing_condition(const Pair *pair) {
    enum { DEEPEST_WRAP = 3 };
    Algebra *algebra = pair->algebra;
    const Condition *meets = meeting_condition(pair), *is_uneven = condition_never(algebra);
    for (int side = 0; side < 2; side++)
        for (int axis = 0; axis < pair->accesses[side]->at.root->rank; axis++)
            is_uneven = condition_or(algebra, is_uneven,
                                     wraps_oddly(algebra, pair->accesses[side]->at.subscripts[axis], DEEPEST_WRAP));
    Pair even = *pair;
    even.assumed = condition_not(algebra, is_uneven);
    if (!is_never(is_uneven) && !can_solve(&even)) meets = condition_and(algebra, meets, is_uneven);
    return meets;
}
