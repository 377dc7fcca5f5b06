// Decides whether a value surely fits its type, and notes the risk on its form where it may not.
//
//     i32 `j % 8 + 1`      surely fits, so its form is returned as it is
//     i32 `k * m`          may not fit, so its form gains a Risk, which a test before the loop will cover
#include "analysis/overflow.h"

Spread safe_spread(const Risk *risk) {
    Spread safe = type_spread(risk->type);
    if (type_bits(risk->type) == 64) return (Spread){-LARGEST_SAFE, LARGEST_SAFE};
    return (Spread){risk->may_dip ? -safe.most - 1 : safe.least, safe.most};
}

static bool lies_within(Spread inner, Spread outer) {
    return inner.least >= outer.least && inner.most <= outer.most;
}

// Whether the form is a value that the kernel already holds in 64 bits. One atom is, unless it stands for a sum, a
// product or a shift.
static bool is_held(Form form) {
    const Atom *atom = form_atom(form);
    bool grows = atom && atom->kind == ATOM_OPERATION && !atom->is_wrapped &&
                 (atom->op == OP_ADD || atom->op == OP_MUL || atom->op == OP_SHL);
    if (atom && (atom->kind == ATOM_CHOICE || (atom->kind == ATOM_OPERATION && is_bitwise(atom->op))))
        return lies_within(spread_of(form), type_spread(T_I64));
    return form_is_constant(form) || (atom && !grows);
}

// Drops the short steps that a `while` loop has added to an induction variable. Such a variable leaves any array behind
// before it wraps round, so its start says whether it fits.
static Form without_short_steps(Algebra *algebra, Form form) {
    for (const Term *term = form.terms; term < form.terms + form.count && term->atoms[0]; term++)
        if (term->atoms[0]->is_iteration_count && !term->atoms[1] && is_short_step(term->factor))
            return without_short_steps(algebra, form_subtract(algebra, form, (Form){term, 1}));
    return form;
}

static bool fits(Algebra *algebra, const Risk *risk, Use use) {
    Form value = without_short_steps(algebra, risk->value);
    Spread safe = safe_spread(risk), spread = spread_of(value);
    bool is_wide = type_bits(risk->type) == 64;
    // An index that overflows by less than a full wrap lands out of bounds, so it has twice the room.
    if (is_wide && use == USE_AS_INDEX) safe = (Spread){2 * safe.least, 2 * safe.most};
    if (lies_within(spread, safe) || (is_wide && is_held(value))) return true;

    for (int high = 0; high < 2; high++) {
        Bounding how = {0};
        Form bound;
        if (high ? spread.most <= safe.most : spread.least >= safe.least) continue;
        if (!form_bound(algebra, value, high, &how, &bound) || how.provided) return false;
        if (!(is_wide && is_held(bound)) &&
            (high ? spread_of(bound).most > safe.most : spread_of(bound).least < safe.least))
            return false;
    }
    return true;
}

// Whether the form has so large a factor that it is meant to wrap, as a hash is.
static bool is_meant_to_wrap(Form form, int depth) {
    for (const Term *term = form.terms; depth && term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            const Atom *atom = term->atoms[i];
            if (atom->kind != ATOM_OPERATION || atom->is_wrapped || atom->op == OP_FLOORDIV || atom->op == OP_MOD)
                continue;
            if (atom->op == OP_MUL || is_meant_to_wrap(atom->operands[0], depth - 1) ||
                is_meant_to_wrap(atom->operands[1], depth - 1))
                return true;
        }
    return has_large_factor(form);
}

static int add_risk(Algebra *algebra, Risk risk) {
    Risk *kept = NEW(&algebra->cx->arena, Risk);
    *kept = risk;
    PUSH(&algebra->cx->arena, algebra->risks, kept);
    return algebra->risks.count;
}

// Signed data that has wrapped is far from zero, and so out of bounds unless an operation brings it back.
Form form_in_type(Algebra *algebra, const Prange *outermost, Risk risk, Use use) {
    enum { DEEPEST_OPERAND = 4 };
    Form value = risk.value;
    if (fits(algebra, &risk, use)) return value;
    if (is_meant_to_wrap(value, DEEPEST_OPERAND)) return form_wrapped(algebra, risk.type, value);
    if (outermost && !is_testable(outermost, &risk)) {
        bool is_wide = type_bits(risk.type) == 64;
        risk.needs_lookups = (!is_wide || use == USE_AS_OPERAND) && outermost->lookups.count;
        if (risk.needs_lookups) risk.needs_lookups = is_testable(outermost, &risk);
        risk.is_data = !risk.needs_lookups;
        if (risk.is_data && (use == USE_AS_OPERAND || !(is_wide || is_signed(risk.type))))
            return form_wrapped(algebra, risk.type, value);
    }
    return with_risks(algebra, value, (Form){.risks = add_risk(algebra, risk)});
}

Form with_risks(Algebra *algebra, Form form, Form other) {
    if (form.risks && other.risks && form.risks != other.risks)
        form.risks = add_risk(algebra, (Risk){.subsets = {form.risks, other.risks}});
    if (!form.risks) form.risks = other.risks;
    return form;
}

// A comparison is spelled with its positive terms on one side and its negative ones on the other.
void find_risks_of_test(Algebra *algebra, const Condition *test, Risks *found) {
    if (!test) return;
    for (int side = 0; side < 2; side++) find_risks_of_test(algebra, test->operands[side], found);

    Form sides[2] = {0};
    for (const Term *term = test->form.terms; term < test->form.terms + test->form.count; term++) {
        Form *side = &sides[term->factor < 0];
        if (term->atoms[0] || term->factor != -1)
            *side = (term->factor < 0 ? form_subtract : form_add)(algebra, *side, (Form){term, 1});
    }
    for (int side = 0; side < 2; side++) {
        Risk risk = {sides[side], T_I64};
        if (fits(algebra, &risk, USE_AS_SIZE)) continue;
        add_risk(algebra, risk);
        PUSH(&algebra->cx->arena, *found, LAST(algebra->risks));
    }
}
