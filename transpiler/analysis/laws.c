// Supplies the laws of quotients, of min and max and of bitwise operations, as linear facts for deduction.c. Bitwise
// operations are put in terms of `&`:
//
//     a | b = a + b - (a & b)         a ^ b = a + b - 2 * (a & b)
#include "analysis/system.h"

enum { MOST_OPERATIONS = 8, DEEPEST_OPERAND = 4, LARGEST_GAP = 24 }; // a gap is between two exponents

// A Conjunction describes a bitwise operation in one iteration. `both` is the `&` of its operands.
typedef struct {
    Form operands[2], both;
    int iteration;
} Conjunction;

// The sides of a comparison are two forms, each in an iteration of its own.
typedef struct {
    Form forms[2];
    int iterations[2];
} Sides;

static bool difference_row(System *s, Row *row, Sides sides) {
    return add_form(s, row, sides.forms[0], sides.iterations[0], 1) &&
           add_form(s, row, sides.forms[1], sides.iterations[1], -1);
}

static bool are_equal(System *s, Sides sides) {
    Row row = {.is_equation = true};
    return difference_row(s, &row, sides) && implies(s, &row);
}

static void learn_equal(System *s, Sides sides) {
    Row row = {.is_equation = true};
    if (difference_row(s, &row, sides)) learn(s, &row);
}

static bool is_at_most(System *s, Form low, Form high, int iteration) {
    Row row = {0};
    return difference_row(s, &row, (Sides){{high, low}, {iteration, iteration}}) && implies(s, &row);
}

static void learn_at_most(System *s, Form low, Form high, int iteration) {
    Row row = {0};
    if (difference_row(s, &row, (Sides){{high, low}, {iteration, iteration}})) learn(s, &row);
}

static bool is_operation(const Atom *atom, Operator op) {
    return atom && atom->kind == ATOM_OPERATION && atom->op == op;
}

static bool lies_below(System *s, Form low, Form high, int iteration) {
    Algebra *algebra = s->pair->algebra;
    for (const Term *term = high.terms; term < high.terms + high.count; term++)
        if (!is_at_most(s, form_plus(algebra, low, 1), power_in(algebra, term), iteration)) return false;
    return is_at_most(s, (Form){0}, low, iteration);
}

// Whether no bit is set in both. A sum whose terms share none is their `|`.
static bool share_no_bit(System *s, Form a, Form b, int iteration, int depth) {
    if (lies_below(s, a, b, iteration) || lies_below(s, b, a, iteration)) return true;
    for (int side = 0; side < 2 && depth; side++) {
        Form whole = side ? b : a;
        Form other = side ? a : b;
        const Atom *atom = form_atom(whole);
        if (whole.count < 2 && !is_operation(atom, OP_BIT_OR) && !is_operation(atom, OP_BIT_XOR)) continue;
        Form first = atom ? atom->operands[0] : (Form){whole.terms, 1};
        Form rest = atom ? atom->operands[1] : (Form){whole.terms + 1, whole.count - 1};
        return (atom || share_no_bit(s, first, rest, iteration, depth - 1)) &&
               share_no_bit(s, first, other, iteration, depth - 1) &&
               share_no_bit(s, rest, other, iteration, depth - 1);
    }
    return false;
}

// Returns the operands' sum, less their `&` so many times: once for `|`, and twice for `^`.
static Form sum_less(Algebra *algebra, const Conjunction *c, int times) {
    return form_subtract(algebra, form_add(algebra, c->operands[0], c->operands[1]),
                         form_multiply(algebra, c->both, form_of_int(algebra, times)));
}

// Learns the laws of one bitwise operation, and fills in `c`. Says whether more may be learnt by comparing that with
// other conjunctions.
static bool learn_from_operation(System *s, Atom *atom, int iteration, Conjunction *c) {
    Algebra *algebra = s->pair->algebra;
    const Form *operands = atom->operands;
    Form both = form_binary(algebra, OP_BIT_AND, atom->type, operands[0], operands[1]);
    *c = (Conjunction){{operands[0], operands[1]}, both, iteration};
    if (atom->op != OP_BIT_AND)
        learn_equal(s, (Sides){{form_of_atom(algebra, atom), sum_less(algebra, c, atom->op == OP_BIT_OR ? 1 : 2)},
                               {iteration, iteration}});

    if (share_no_bit(s, operands[0], operands[1], iteration, DEEPEST_OPERAND)) {
        learn_equal(s, (Sides){{both}, {iteration}});
        return false;
    }
    for (int side = 0; side < 2; side++) {
        if (form_is_power(algebra, operands[side])) {
            Form above = form_binary(algebra, OP_FLOORDIV, T_I64, operands[!side], operands[side]);
            Form bit = form_binary(algebra, OP_MOD, T_I64, above, form_of_int(algebra, 2));
            learn_equal(s, (Sides){{both, form_multiply(algebra, operands[side], bit)}, {iteration, iteration}});
        }
        if (!is_at_most(s, (Form){0}, operands[side], iteration)) continue;
        learn_at_most(s, (Form){0}, both, iteration);
        learn_at_most(s, both, operands[side], iteration);
    }
    return true;
}

// Learns from two operations that apply the same mask, one to `x` and the other to `y`.
static void learn_from_mask(System *s, const Conjunction *first, const Conjunction *second, Form mask, Form x, Form y) {
    Algebra *algebra = s->pair->algebra;
    int one = first->iteration, other = second->iteration;
    Form flipped = sum_less(algebra, first, 2);
    if (are_equal(s, (Sides){{flipped, sum_less(algebra, second, 2)}, {one, other}}))
        learn_equal(s, (Sides){{x, y}, {one, other}});
    if (are_equal(s, (Sides){{x, y}, {one, other}})) learn_equal(s, (Sides){{first->both, second->both}, {one, other}});
    if (are_equal(s, (Sides){{flipped, y}, {one, other}}))
        learn_equal(s, (Sides){{form_subtract(algebra, mask, first->both), second->both}, {one, other}});
}

static void learn_from_powers(System *s, Atom *power, int iteration) {
    Algebra *algebra = s->pair->algebra;
    Form own = form_of_atom(algebra, power);
    learn_at_most(s, form_of_int(algebra, 1), own, iteration);
    for (int column = 1; column < s->used.columns; column++) {
        Atom *other = s->columns[column].atoms[0];
        if (s->columns[column].ids[1] || !is_power_of_two(other)) continue;
        Form gap = form_subtract(algebra, other->operands[1], power->operands[1]);
        if (form_is_constant(gap) && form_constant(gap) > 0 && form_constant(gap) <= LARGEST_GAP &&
            is_at_most(s, (Form){0}, power->operands[1], iteration))
            learn_equal(s, (Sides){{form_of_atom(algebra, other),
                                    form_multiply(algebra, own, form_of_int(algebra, 1 << form_constant(gap)))},
                                   {iteration, iteration}});
    }
}

// Learns that `a // u // v` equals `a // (u * v)`, if v is positive.
static void learn_from_quotients(System *s, Atom *quotient, int iteration) {
    Algebra *algebra = s->pair->algebra;
    const Atom *inner = form_atom(quotient->operands[0]);
    if (!is_operation(inner, OP_FLOORDIV)) return;
    Form divisor = form_multiply(algebra, inner->operands[1], quotient->operands[1]);
    for (int column = 1; column < s->used.columns; column++) {
        Atom *other = s->columns[column].atoms[0];
        if (!s->columns[column].ids[1] && s->columns[column].ids[0] % 2 == iteration &&
            is_operation(other, OP_FLOORDIV) && same_form(other->operands[0], inner->operands[0]) &&
            same_form(other->operands[1], divisor) &&
            is_at_most(s, form_of_int(algebra, 1), quotient->operands[1], iteration))
            learn_equal(
                s, (Sides){{form_of_atom(algebra, quotient), form_of_atom(algebra, other)}, {iteration, iteration}});
    }
}

// A product with the least or greatest of two symbols is the product with the one that is known to be chosen.
static void learn_from_choices(System *s, Monomial product) {
    Algebra *algebra = s->pair->algebra;
    Term whole = {1};
    int iteration = 0;
    for (int i = 0; i < HIGHEST_DEGREE; i++) whole.atoms[i] = product.atoms[i], iteration |= product.ids[i] % 2;
    for (int i = 0; i < HIGHEST_DEGREE && product.ids[i] && count_varying(s, &product) < 2; i++) {
        Atom *choice = product.atoms[i];
        Form own = form_of_term(algebra, whole), others, rest;
        if (choice->kind != ATOM_CHOICE || !(choice->low || choice->high) || varies_in(s, choice) ||
            !form_split(algebra, own, choice, &others, &rest))
            continue;
        for (int side = 0; side < 2; side++)
            if (are_equal(s, (Sides){{form_of_atom(algebra, choice), choice->operands[side]}}))
                learn_equal(
                    s, (Sides){{own, form_multiply(algebra, others, choice->operands[side])}, {iteration, iteration}});
    }
}

static bool is_among(const Conjunction *all, int count, const Atom *atom, int iteration) {
    for (const Conjunction *each = all; each < all + count; each++)
        if (each->iteration == iteration && form_atom(each->both) == atom) return true;
    return false;
}

void learn_from_laws(System *s) {
    Conjunction all[MOST_OPERATIONS];
    int count = 0;
    for (int column = 1; column < s->used.columns && count < MOST_OPERATIONS; column++) {
        Atom *atom = s->columns[column].atoms[0];
        int iteration = s->columns[column].ids[0] % 2;
        if (s->columns[column].ids[1]) learn_from_choices(s, s->columns[column]);
        if (s->columns[column].ids[1] || atom->kind != ATOM_OPERATION) continue;
        if (atom->op == OP_FLOORDIV) learn_from_quotients(s, atom, iteration);
        if (is_power_of_two(atom)) learn_from_powers(s, atom, iteration);
        if (!is_bitwise(atom->op) || is_among(all, count, atom, iteration)) continue;
        count += learn_from_operation(s, atom, iteration, &all[count]);
    }

    for (const Conjunction *first = all; first < all + count; first++)
        for (const Conjunction *second = all; second < all + count; second++)
            for (int mine = 0; mine < 2 && first != second; mine++)
                for (int theirs = 0; theirs < 2; theirs++) {
                    Form mask = first->operands[mine];
                    if (same_form(mask, second->operands[theirs]) &&
                        are_equal(s, (Sides){{mask, mask}, {first->iteration, second->iteration}}))
                        learn_from_mask(s, first, second, mask, first->operands[!mine], second->operands[!theirs]);
                }
}
