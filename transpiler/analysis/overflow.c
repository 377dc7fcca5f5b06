// Works out how large a form can be from its atoms' types, and notes the risk where that is too large.
#include "analysis/overflow.h"

#include <math.h>

static double largest(Spread spread) {
    return fmax(-spread.least, spread.most);
}

static Spread operation_spread(const Atom *atom) {
    Spread a = spread_of(atom->operands[0]), b = spread_of(atom->operands[1]);
    if (atom->kind == ATOM_CHOICE) // one with a bound is a min or a max
        return (Spread){(atom->low ? fmax : fmin)(a.least, b.least), (atom->high ? fmin : fmax)(a.most, b.most)};
    double divisor = form_is_constant(atom->operands[1]) ? fmax(1, largest(b)) : 1, size = 0;
    switch (atom->op) {
    case OP_ADD: return a;
    case OP_MUL: size = largest(a) * largest(b); break;
    case OP_SHL: size = largest(a) * exp2(fmin(b.most, 128)); break;
    case OP_SHR: size = largest(a) / exp2(fmax(0, fmin(b.least, 128))) + 1; break;
    case OP_FLOORDIV: size = ceil(largest(a) / divisor); break;
    case OP_MOD: size = largest(b) - 1; break;
    default:
        if (atom->op == OP_BIT_AND && (a.least >= 0 || b.least >= 0))
            return (Spread){0, fmin(a.least >= 0 ? a.most : INFINITY, b.least >= 0 ? b.most : INFINITY)};
        size = exp2(ceil(log2(fmax(fmax(-a.least, -b.least), fmax(a.most, b.most) + 1))));
        return (Spread){-size, size - 1};
    }
    return (Spread){-size, size};
}

static Spread counter_spread(const Atom *counter) {
    Spread start = spread_of(counter->range[0]), stop = spread_of(counter->range[1]);
    Spread most = counter->high ? spread_of(*counter->high) : (Spread){0, largest(start) + largest(stop)};
    Spread least = spread_of(*counter->low);
    return (Spread){least.least, fmin(most.most, least.most + MOST_TURNS)};
}

static Spread atom_spread(Atom *atom) {
    if (!atom->has_spread) {
        Spread spread = atom->kind == ATOM_COUNTER   ? counter_spread(atom)
                        : atom->kind != ATOM_UNKNOWN ? operation_spread(atom)
                        : atom->is_length            ? (Spread){0, NDT_LONGEST_AXIS}
                                                     : type_spread(T_I64);
        if (atom->sign == SIGN_NATURAL) spread.least = fmax(spread.least, 0);
        set_spread(atom, (Spread){fmax(spread.least, -0x1p200), fmin(spread.most, 0x1p200)});
    }
    return atom->spread;
}

Spread spread_of(Form form) {
    Spread sum = {0};
    for (const Term *term = form.terms; term < form.terms + form.count; term++) {
        Spread product = {(double)term->factor, (double)term->factor};
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            Spread a = product, b = atom_spread(term->atoms[i]);
            product.least = fmin(fmin(a.least * b.least, a.least * b.most), fmin(a.most * b.least, a.most * b.most));
            product.most = fmax(fmax(a.least * b.least, a.least * b.most), fmax(a.most * b.least, a.most * b.most));
        }
        sum = (Spread){sum.least + product.least, sum.most + product.most};
    }
    return sum;
}

Spread safe_spread(const Risk *risk) {
    Spread safe = type_spread(risk->type);
    if (type_bits(risk->type) == 64) return (Spread){-LARGEST_SAFE, LARGEST_SAFE};
    return (Spread){risk->may_dip ? -safe.most - 1 : safe.least, safe.most};
}

static bool lies_within(Spread inner, Spread outer) {
    return inner.least >= outer.least && inner.most <= outer.most;
}

// One atom of 64 bits is a value that the kernel has, unless it stands for a product or a shift.
static bool is_held(Form form) {
    const Atom *atom = form_atom(form);
    bool grows = atom && atom->kind == ATOM_OPERATION && !atom->is_wrapped &&
                 (atom->op == OP_ADD || atom->op == OP_MUL || atom->op == OP_SHL);
    if (atom && (atom->kind == ATOM_CHOICE || (atom->kind == ATOM_OPERATION && is_bitwise(atom->op))))
        return lies_within(spread_of(form), type_spread(T_I64));
    return form_is_constant(form) || (atom && !grows);
}

// A cursor that takes short steps has left any array behind before it wraps round, so its start says whether it fits.
static Form without_short_steps(Algebra *algebra, Form form) {
    for (const Term *term = form.terms; term < form.terms + form.count && term->atoms[0]; term++)
        if (term->atoms[0]->is_turns && !term->atoms[1] && is_short_step(term->factor))
            return without_short_steps(algebra, form_subtract(algebra, form, (Form){term, 1}));
    return form;
}

static bool fits(Algebra *algebra, const Risk *risk, Use use) {
    Form value = without_short_steps(algebra, risk->value);
    Spread safe = safe_spread(risk), spread = spread_of(value);
    bool is_wide = type_bits(risk->type) == 64;
    if (is_wide && use == USE_AS_INDEX) safe = (Spread){2 * safe.least, 2 * safe.most}; // or it wraps out of bounds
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

// As a hash is, by a large factor.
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
        risk.is_data = !is_testable(outermost, &risk);
        risk.needs_lookups &= !risk.is_data;
        if (risk.is_data && (use == USE_AS_OPERAND || !(is_wide || is_signed(risk.type))))
            return form_wrapped(algebra, risk.type, value);
    }
    return with_risks(algebra, value, (Form){.risks = add_risk(algebra, risk)});
}

Form with_risks(Algebra *algebra, Form form, Form other) {
    if (form.risks && other.risks && form.risks != other.risks)
        form.risks = add_risk(algebra, (Risk){.parts = {form.risks, other.risks}});
    if (!form.risks) form.risks = other.risks;
    return form;
}

// A comparison is spelled with its positive terms on one side and its negative ones on the other.
void find_risks_of_test(Algebra *algebra, const Condition *test, Risks *found) {
    if (!test) return;
    for (int part = 0; part < 2; part++) find_risks_of_test(algebra, test->parts[part], found);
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

static bool is_first_sight(Algebra *algebra, Map *seen, const void *key) {
    if (map_get_at(seen, key)) return false;
    guard_stack(algebra->cx, algebra->cx->latest);
    map_set_at(&algebra->cx->arena, seen, key, seen);
    return true;
}

void find_risks(Algebra *algebra, Form form, Map *seen, Risks *found) {
    const Risk *risk = form.risks ? algebra->risks.items[form.risks - 1] : NULL;
    if (risk && is_first_sight(algebra, seen, risk)) {
        if (risk->type) PUSH(&algebra->cx->arena, *found, risk);
        for (int i = 0; i < 2; i++) find_risks(algebra, (Form){.risks = risk->parts[i]}, seen, found);
    }
    for (const Term *term = form.terms; term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            const Atom *atom = term->atoms[i];
            if (!is_first_sight(algebra, seen, atom)) continue;
            if (atom->is_wrapped) {
                PUSH(&algebra->cx->arena, found->wrapped, atom);
                continue;
            }
            for (int k = 0; k < (atom->range ? 3 : 2); k++)
                find_risks(algebra, (atom->range ? atom->range : atom->operands)[k], seen, found);
            find_risks_in(algebra, atom->kind == ATOM_UNKNOWN ? atom->definition : atom->test, seen, found);
        }
}

void find_risks_in(Algebra *algebra, const Condition *condition, Map *seen, Risks *found) {
    if (!condition) return;
    find_risks(algebra, condition->form, seen, found);
    for (int part = 0; part < 2; part++) find_risks_in(algebra, condition->parts[part], seen, found);
}

bool has_data(Form form, const Map *atoms, bool is_among) {
    for (const Term *term = form.terms; term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++)
            if (term->atoms[i]->variance.opaque && (map_get_at(atoms, term->atoms[i]) != NULL) == is_among) return true;
    return false;
}

const Condition *choosing_test(Algebra *algebra, const Condition *test, Form if_true, Form if_false) {
    Risks risks = {0}, unused = {0};
    Map chosen = {0};
    find_risks_in(algebra, test, &(Map){0}, &risks);
    for (int side = 0; side < 2 && risks.count; side++)
        find_risks(algebra, side ? if_false : if_true, &chosen, &unused);
    EACH(risk, risks)
        if (risk->is_data && has_data(risk->value, &chosen, false)) return unknown_condition(algebra, test->variance);
    return test;
}
