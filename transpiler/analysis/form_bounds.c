// Works out the bounds and the signs of forms, by substituting the bounds of their atoms.
//
//     2*i + k,  with 0 <= i <= n - 1      lies between      k  and  2*n + k - 2
#include "analysis/affine.h"

enum { MOST_STEPS = 24 };

bool form_split(Algebra *algebra, Form form, const Atom *atom, Form *slope, Form *rest) {
    *slope = *rest = (Form){0};
    for (const Term *term = form.terms; term < form.terms + form.count; term++) {
        Term others = {term->factor};
        int kept_atoms = 0, powers = 0;
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            powers += term->atoms[i] == atom;
            if (term->atoms[i] != atom) others.atoms[kept_atoms++] = term->atoms[i];
        }
        if (powers > 1) return false;
        Form *sum = powers ? slope : rest;
        *sum = form_add(algebra, *sum, form_of_term(algebra, others));
    }
    return true;
}

// Returns the sign of the form times `direction`, from its terms one by one.
static Sign sign_of_terms(Form form, int direction) {
    Sign sign = SIGN_NATURAL;
    for (const Term *term = form.terms; term < form.terms + form.count; term++) {
        if (term->factor * direction < 0) return SIGN_ANY;
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) sign = weaker_sign(sign, term->atoms[i]->sign);
    }
    return sign;
}

// Returns the condition that each of the form's atoms with SIGN_PRESUMED is indeed not negative.
static const Condition *presumed_signs(Algebra *algebra, Form form) {
    const Condition *all = NULL;
    for (const Term *term = form.terms; term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++)
            if (term->atoms[i]->sign == SIGN_PRESUMED)
                all = condition_and(
                    algebra, all, condition_compare(algebra, OP_GE, form_of_atom(algebra, term->atoms[i]), (Form){0}));
    return all;
}

static bool stays(const Bounding *how, const Atom *atom) {
    return how->stays ? how->stays(atom, how->data) : atom->kind != ATOM_COUNTER;
}

// The latest atom goes first, since its bounds are made of earlier ones that may cancel with the rest.
bool form_bound(Algebra *algebra, Form form, bool high, Bounding *how, Form *bound) {
    for (int step = 0; step < MOST_STEPS; step++) {
        const Atom *latest = NULL;
        for (const Term *term = form.terms; term < form.terms + form.count; term++)
            for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++)
                if (!stays(how, term->atoms[i]) && (!latest || term->atoms[i]->id > latest->id))
                    latest = term->atoms[i];
        *bound = form;
        if (!latest) return true;

        Form slope, rest;
        if (!form_split(algebra, form, latest, &slope, &rest)) return false;
        bool rises = sign_of_terms(slope, 1) != SIGN_ANY;
        const Form zero = {0};
        const Form *low = !latest->low && latest->sign == SIGN_NATURAL ? &zero : latest->low;
        const Form *end = rises == high ? latest->high : low;
        if (!end || (!rises && sign_of_terms(slope, -1) == SIGN_ANY)) return false;
        how->provided = condition_and(algebra, how->provided, presumed_signs(algebra, slope));
        form = form_add(algebra, rest, form_multiply(algebra, slope, *end));
    }
    return false;
}

Sign form_sign(Algebra *algebra, Form form) {
    Sign sign = sign_of_terms(form, 1);
    Bounding how = {0};
    if (sign == SIGN_NATURAL || !form_bound(algebra, form, false, &how, &form)) return sign;
    return stronger_sign(sign, weaker_sign(sign_of_terms(form, 1), how.provided ? SIGN_PRESUMED : SIGN_NATURAL));
}

bool rises_with_symbol(Algebra *algebra, Form form) {
    if (form_sign(algebra, form) == SIGN_PRESUMED) return true;
    if (!form_bound(algebra, form, false, &(Bounding){0}, &form)) return false;
    for (const Term *term = form.terms; term < form.terms + form.count; term++)
        if (sign_of_terms((Form){term, 1}, 1) == SIGN_PRESUMED) return true;
    return false;
}

static bool has_product(Form form) {
    for (int i = 0; i < form.count; i++)
        if (form.terms[i].atoms[1]) return true;
    return false;
}

static const Condition *is_ever_negative(Algebra *algebra, Form form, Bounding how, int depth);

// A sum of products is negative only if one of its atoms is, and an operation only if one of its operands is.
static const Condition *has_negative_atom(Algebra *algebra, Form form, Bounding how, int depth) {
    const Condition *any = condition_never(algebra);
    if (sign_of_terms(form, 1) == SIGN_ANY || !depth) return NULL;
    for (const Term *term = form.terms; term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            Atom *atom = term->atoms[i];
            bool is_opened = atom->kind >= ATOM_OPERATION && !atom->is_wrapped && !atom->low && !stays(&how, atom);
            for (int k = is_opened && atom->op == OP_MOD; atom->sign != SIGN_NATURAL && k <= is_opened; k++) {
                Form operand = is_opened ? atom->operands[k] : form_of_atom(algebra, atom);
                any = condition_or(algebra, any, is_ever_negative(algebra, operand, how, depth - 1));
            }
        }
    return any;
}

static const Condition *is_ever_negative(Algebra *algebra, Form form, Bounding how, int depth) {
    Form low;
    Bounding own = how;
    if (form_sign(algebra, form) == SIGN_NATURAL) return condition_never(algebra);
    if (!form_bound(algebra, form, false, &own, &low)) return has_negative_atom(algebra, form, how, depth);
    // The solver knows more about the signs of a product's atoms than about the product.
    bool is_by_signs = has_product(low) && sign_of_terms(low, 1) == SIGN_PRESUMED;
    const Condition *is_natural =
        is_by_signs ? presumed_signs(algebra, low) : condition_compare(algebra, OP_GE, low, (Form){0});
    return condition_not(algebra, condition_and(algebra, own.provided, is_natural));
}

const Condition *may_be_negative(Algebra *algebra, Form form, Bounding how) {
    enum { DEEPEST_OPERAND = 6 };
    return is_ever_negative(algebra, form, how, DEEPEST_OPERAND);
}
