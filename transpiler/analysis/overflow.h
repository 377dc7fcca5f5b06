// Accounts for integer overflow: a form's value is unbounded, but a kernel's integers wrap.
//
//     for i in prange(n):              No two iterations meet if neither k nor m is 0, presuming that k * m fits
//         a[i * (k * m)] += 1          its type.
//
// Sums and products agree with their forms in all the bits that they have. So a value needs to fit only where its size
// matters, as in a comparison or a subscript. If it may not, the form carries that risk from there on. Where a proof
// rests on such a form, a test before the loop finds out. A value that no test could bound becomes an atom, or
// else is used only where wrapping would take it out of bounds.
#ifndef NDTC_OVERFLOW_H
#define NDTC_OVERFLOW_H

#include "analysis/accesses.h"

// A risk is a value that is presumed to fit its type. One with no type is the union of two sets of risks.
typedef struct Risk {
    Form value;
    const Type *type;
    bool may_dip;       // it is unsigned, and its form allows for its passing below zero once
    bool is_data;       // it comes from memory, so no test can bound it
    bool needs_lookups; // its test has to read the integers that the loop does
    int subsets[2];     // for a union, the two sets, as a Form has them in `risks`
} Risk;

// A 64-bit value is taken to fit up to this size. Its bounds are rounded, so they need a margin below 2^63.
#define LARGEST_SAFE 9.2e18

enum { SMALL = 1 << 14 }; // a value up to this size counts as a constant of that size

// spread.c
Spread spread_of(Form form);

// overflow.c
typedef enum {
    USE_AS_INDEX,   // only the values that are in bounds matter
    USE_AS_SIZE,    // as a loop's bound or a shift's count, or in a conversion to a wider type
    USE_AS_SIDE,    // as one side of a comparison
    USE_AS_OPERAND, // as an operand of a quotient, a min or the like, which may bring any value into bounds
} Use;

enum { LONGEST_SHORT_STEP = 256 };

static inline bool is_short_step(BigInt step) {
    return step >= -LONGEST_SHORT_STEP && step <= LONGEST_SHORT_STEP;
}

// Returns the interval within which the risk's value does not overflow.
Spread safe_spread(const Risk *risk);
// Returns a form for the value that the type holds. `outermost` is the prange around the code, or NULL.
Form form_in_type(Algebra *algebra, const Prange *outermost, Risk risk, Use use);

typedef struct {
    const Risk **items;
    int count, capacity;
    VEC(const Atom *) wrapped; // the atoms that stand for values which may not fit
} Risks;

// Adds the risks of the arithmetic that works out the condition before a loop.
void find_risks_of_test(Algebra *algebra, const Condition *test, Risks *found);

// risks.c
// These add the risks that something rests on, unless `seen` has them. That also gains the atoms on the way.
void find_risks(Algebra *algebra, Form form, Map *seen, Risks *found);
void find_risks_in(Algebra *algebra, const Condition *condition, Map *seen, Risks *found);
// Whether the form has an atom from data that is in `atoms`, or with `is_among` false one that is not.
bool has_data(Form form, const Map *atoms, bool is_among);
// Returns the test to use for a choice between two forms. It is an unknown condition if `test` computes with data that
// may wrap and that the forms do not use.
const Condition *choosing_test(Algebra *algebra, const Condition *test, Form if_true, Form if_false);

// headroom.c
// Whether a test at the prange's start can tell that the value fits.
bool is_testable(const Prange *prange, const Risk *risk);
// Returns a test for the prange's start that holds if one of the values may not fit, or NULL if they all do. It leaves
// out a 64-bit value that it cannot reach, such as the offset of a view that a caller has made.
Expr *overflow_test(const Prange *prange, Risks risks);

// reach.c
// Whether the loops around the access would have to run for days before the value overflowed.
bool is_out_of_reach(const Access *access, const Risk *risk);

#endif
