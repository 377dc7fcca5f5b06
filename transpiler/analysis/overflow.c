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

static bool fits(Algebra *algebra, const Risk *risk, Use use) {
    Spread safe = safe_spread(risk), spread = spread_of(risk->value);
    bool is_wide = type_bits(risk->type) == 64;
    if (is_wide && use == USE_AS_INDEX) safe = (Spread){2 * safe.least, 2 * safe.most}; // or it wraps out of bounds
    if (lies_within(spread, safe) || (is_wide && is_held(risk->value))) return true;
    for (int high = 0; high < 2; high++) {
        Bounding how = {0};
        Form bound;
        if (high ? spread.most <= safe.most : spread.least >= safe.least) continue;
        if (!form_bound(algebra, risk->value, high, &how, &bound) || how.provided) return false;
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

bool is_like_a_length(Form form, const Type *type) {
    int added = 0;
    for (const Term *term = form.terms; term < form.terms + form.count && term->atoms[0]; term++) {
        if (term->atoms[1] || (term->factor != 1 && term->factor != -1)) return false;
        added += term->factor == 1 && term->atoms[0]->kind != ATOM_COUNTER;
    }
    return added <= 1 && is_signed(type);
}

static bool rests_on_data(const Algebra *algebra, Form form) {
    return form.risks && algebra->risks.items[form.risks - 1]->is_data;
}

Form form_in_type(Algebra *algebra, const Prange *outermost, Risk risk, Use use) {
    enum { DEEPEST_OPERAND = 4 };
    Form value = risk.value;
    if (use == USE_IN_ORDER && rests_on_data(algebra, value)) return form_wrapped(algebra, risk.type, value);
    if (fits(algebra, &risk, use)) return value;
    bool is_wide = type_bits(risk.type) == 64,
         varies = outermost && form_variance(value).varies >> (outermost->depth - 1);
    if (is_meant_to_wrap(value, DEEPEST_OPERAND)) return form_wrapped(algebra, risk.type, value);
    if (outermost && !is_testable(outermost, &risk)) {
        bool is_trusted = is_wide && use != USE_IN_ORDER;
        risk.needs_lookups = !is_trusted && outermost->lookups.count;
        risk.is_data = !is_trusted && !is_testable(outermost, &risk);
        if (risk.is_data && (use == USE_IN_ORDER || !varies || !is_like_a_length(value, risk.type)))
            return form_wrapped(algebra, risk.type, value);
    }
    Risk *kept = NEW(&algebra->cx->arena, Risk);
    *kept = risk;
    PUSH(&algebra->cx->arena, algebra->risks, kept);
    return with_risks(algebra, value, (Form){.risks = algebra->risks.count});
}

Form with_risks(Algebra *algebra, Form form, Form other) {
    if (!form.risks || form.risks == other.risks) form.risks = other.risks;
    if (!other.risks || form.risks == other.risks) return form;
    Risk *both = NEW(&algebra->cx->arena, Risk);
    *both = (Risk){.is_data = rests_on_data(algebra, form) || rests_on_data(algebra, other),
                   .parts = {form.risks, other.risks}};
    PUSH(&algebra->cx->arena, algebra->risks, both);
    form.risks = algebra->risks.count;
    return form;
}

static bool is_first_sight(Algebra *algebra, Map *seen, const void *key) {
    if (map_get_at(seen, key)) return false;
    guard_stack(algebra->cx, algebra->cx->latest);
    map_set_at(&algebra->cx->arena, seen, key, seen);
    return true;
}

void find_risks(Algebra *algebra, Form form, Map *seen, Risks *found) {
    if (!algebra->risks.count) return;
    const Risk *risk = form.risks ? algebra->risks.items[form.risks - 1] : NULL;
    if (risk && is_first_sight(algebra, seen, risk)) {
        if (risk->type && !risk->is_data) PUSH(&algebra->cx->arena, *found, risk);
        for (int i = 0; i < 2; i++) find_risks(algebra, (Form){.risks = risk->parts[i]}, seen, found);
    }
    for (const Term *term = form.terms; term < form.terms + form.count; term++)
        for (int i = 0; i < HIGHEST_DEGREE && term->atoms[i]; i++) {
            const Atom *atom = term->atoms[i];
            if (atom->is_wrapped || !is_first_sight(algebra, seen, atom)) continue;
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
