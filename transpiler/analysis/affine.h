// Represents integers as polynomials, called forms, and conditions on them. Subscripts, loop bounds and guards all
// become forms. The variables of a form are atoms: loop counters, symbols that stand for unknown values, and results
// that are no polynomial.
//
//     a[(i + 1) * n + j // 2]      has the subscript      i*n + n + q,      where the atom q has 2q <= j <= 2q + 1
//
// Most forms are affine in the loop counters, with constants or loop-invariant symbols as coefficients. A form's
// arithmetic does not wrap as a kernel's does, and overflow.h accounts for the difference.
#ifndef NDTC_AFFINE_H
#define NDTC_AFFINE_H

#include "ir/ir.h"

// A LoopSet has a bit for each loop around some code, outermost first. The last bit also stands for all deeper loops.
typedef uint64_t LoopSet;

static inline LoopSet loop_bit(int depth) {
    return (LoopSet)1 << (depth < 64 ? depth - 1 : 63);
}

// loops_to gives the loops of this depth and less, and loops_from those of this depth and more. The outermost loop has
// depth 1.
static inline LoopSet loops_to(int depth) {
    return depth ? loop_bit(depth) | (loop_bit(depth) - 1) : 0;
}

static inline LoopSet loops_from(int depth) {
    return ~(loop_bit(depth) - 1);
}

// A Variance says how a value depends on the loops around it. Each field holds the loops of which its comment is true.
typedef struct {
    LoopSet varies;    // the value may differ from one of their iterations to the next
    LoopSet sources;   // their counters flow into it, and do not only choose between values
    LoopSet opaque;    // it varies with them by way of data, or of code that is not followed
    LoopSet nonlinear; // it varies with them by way of a product or of an operation on bits
    LoopSet loaded;    // it varies with them by way of data
} Variance;

Variance variance_join(Variance a, Variance b);

typedef struct Atom Atom;
typedef struct Condition Condition;

enum { HIGHEST_DEGREE = 4 };

typedef struct {
    int64_t factor;
    Atom *atoms[HIGHEST_DEGREE]; // latest first, then NULL
} Term;

// The terms are in a fixed order, so equal polynomials have equal forms. The zero value is 0.
typedef struct {
    const Term *terms;
    int count;
    int risks; // the risks of overflow that it rests on, as a position from 1 in the algebra's list; or 0 for none
} Form;

// A condition is `form >= 0` (IS_NATURAL), `form == 0`, or the `and` or the `or` of two others. NULL is the condition
// that always holds.
struct Condition {
    enum { IS_NATURAL, IS_ZERO, HOLD_BOTH, HOLDS_EITHER } kind;
    Form form;
    const Condition *operands[2];
    Variance variance;
    int size; // how many comparisons it has
};

// A Sign says how sure it is that a value is not negative. SIGN_PRESUMED marks a value that can be negative only if a
// signed symbol is.
typedef enum { SIGN_ANY, SIGN_PRESUMED, SIGN_NATURAL } Sign;

static inline Sign weaker_sign(Sign a, Sign b) {
    return a < b ? a : b;
}

static inline Sign stronger_sign(Sign a, Sign b) {
    return a < b ? b : a;
}

// A spread is an interval that holds a value, whatever the arguments.
typedef struct {
    double least, most;
} Spread;

// No loop, and no nest of loops in all, is taken to have a higher trip count than this. It would run for days.
#define MOST_ITERATIONS 0x1p48

// The upper half of u64 is taken for the negative numbers with the same bits.
static inline Spread type_spread(const Type *type) {
    if (type_bits(type) == 64) return (Spread){-0x1p63, 0x1p63 - 1024}; // the highest f64 that fits
    return (Spread){(double)type_lowest(type), (double)type_highest(type)};
}

struct Atom {
    enum {
        ATOM_UNKNOWN,   // a parameter, a length, or a value that is not followed
        ATOM_COUNTER,   // a loop's counter, whose range is among the facts of the code inside
        ATOM_OPERATION, // `op` on the operands, in `type`
        ATOM_CHOICE,    // the first operand if `test` holds, and otherwise the second
    } kind;
    int id; // it is greater than the id of any atom that this one is made from
    Variance variance;
    Operator op;
    const Type *type;
    Form operands[2];
    const Condition *test;
    const Condition *definition; // what is known of it, in linear terms
    const Form *low, *high;      // bounds, or NULL
    const Form *range;           // for a counter, its loop's start, stop and step
    bool may_stop;               // that loop may end early
    bool has_spread;
    Spread spread;
    Sign sign;
    bool is_wrapped;  // it is its first operand as `type` holds it
    bool is_presumed; // it chooses the end that an index counts from, which is presumed to be the start
    bool is_length;
    bool is_iteration_count; // it counts the iterations that a `while` loop has made
    bool is_huge;            // it is a constant too large to compute with
    Expr *expr;              // its value, from the parameters of the function where the analysis starts; or NULL
    int64_t sample;          // its value in the trial with this number, for trials.c
    int trial;
    int ordinal, question; // how many symbols came before it in the trials of the question with this number
};

static inline void set_spread(Atom *atom, Spread spread) {
    atom->spread = spread;
    atom->has_spread = true;
}

// An Algebra owns the atoms, and the memory and budget for questions about them. Start from `{cx}`.
typedef struct {
    Context *cx;
    Map interned;
    VEC(const struct Risk *) risks;
    int atoms, trials, question;
    int tried;             // how many symbols the trials of the latest question have given values
    int questions_left;    // the budget of the solver and the trials. Once it is spent, any two accesses may meet
    bool may_miss_aliases; // a trace has taken two roots to be apart that only the user's prange can vouch for
    struct System *system; // the memory of system.c
    struct Slot *slots;    // the memory of trials.c
} Algebra;

Atom *new_atom(Algebra *algebra, int kind, Variance variance);
Form form_of_term(Algebra *algebra, Term term);
Form form_of_atom(Algebra *algebra, Atom *atom);
Form form_of_int(Algebra *algebra, BigInt value);
// Returns a new atom of which nothing is known.
Form unknown_form(Algebra *algebra, Variance variance);
Variance form_variance(Form form);
bool form_is_constant(Form form);
int64_t form_constant(Form form);
bool same_form(Form a, Form b);
// Returns the atom if the form is exactly one atom, and otherwise NULL.
Atom *form_atom(Form form);
void add_form_key(Text *key, Form form);

Form form_add(Algebra *algebra, Form a, Form b);
Form form_subtract(Algebra *algebra, Form a, Form b);
Form form_plus(Algebra *algebra, Form a, int64_t constant);
Form form_multiply(Algebra *algebra, Form a, Form b);
// Returns a copy of the form that lasts as long as the arena.
const Form *form_kept(Algebra *algebra, Form form);

// overflow.c
// Returns `form`, with the risks of overflow of `other` added to its own.
Form with_risks(Algebra *algebra, Form form, Form other);

// operations.c
// Returns one atom that stands for the whole form.
Form form_whole(Algebra *algebra, Form form);
// Returns the form converted to the type, as an atom of which nothing more is known.
Form form_wrapped(Algebra *algebra, const Type *type, Form form);
// Applies any binary operator to integers of that type, with Python's meaning.
Form form_binary(Algebra *algebra, Operator op, const Type *type, Form a, Form b);
Form form_choice(Algebra *algebra, const Condition *test, Form if_true, Form if_false);
Form form_extreme(Algebra *algebra, Meaning which, Form a, Form b);

// Whether a factor or a constant is so large that the form is likely to be a hash.
bool has_large_factor(Form form);
// Whether the atom is `1 << n`.
bool is_power_of_two(const Atom *atom);
// Returns the largest power of two that can be seen to divide the term.
Form power_in(Algebra *algebra, const Term *term);
bool form_is_power(Algebra *algebra, Form form);

// form_bounds.c
// Writes the form as `slope * atom + rest`. False if the atom is in a higher power.
bool form_split(Algebra *algebra, Form form, const Atom *atom, Form *slope, Form *rest);

typedef struct {
    bool (*stays)(const Atom *atom, const void *data); // NULL keeps all but the counters
    const void *data;
    const Condition *provided; // what the bounds so far presume of the signs of symbols
} Bounding;

// Finds an upper or a lower bound on the form, by replacing each atom that does not stay with its own bound. Returns
// false if there is none.
bool form_bound(Algebra *algebra, Form form, bool high, Bounding *how, Form *bound);
Sign form_sign(Algebra *algebra, Form form);
// Whether the form's least value grows with a signed symbol, as an index with an offset does.
bool rises_with_symbol(Algebra *algebra, Form form);
// Returns a condition that holds if the form can be negative. It uses only the atoms that stay, if those can tell.
const Condition *may_be_negative(Algebra *algebra, Form form, Bounding how);

// conditions.c
const Condition *condition_compare(Algebra *algebra, Operator op, Form a, Form b);
const Condition *condition_and(Algebra *algebra, const Condition *a, const Condition *b);
const Condition *condition_or(Algebra *algebra, const Condition *a, const Condition *b);
const Condition *condition_not(Algebra *algebra, const Condition *condition);
const Condition *condition_is_odd(Algebra *algebra, Form number);
const Condition *condition_never(Algebra *algebra);
const Condition *unknown_condition(Algebra *algebra, Variance variance);
bool is_never(const Condition *condition);

static inline Variance condition_variance(const Condition *condition) {
    return condition ? condition->variance : (Variance){0};
}

// To spell an atom is to find an IR expression for its value, and a Spelling gives that or NULL. The next two functions
// turn a form or a condition into IR, and return NULL if one of its atoms has no spelling. If `spelling` is NULL they
// take each atom's `expr`.
typedef Expr *Spelling(const Atom *atom, const void *data);
Expr *form_expr(Context *cx, Form form, Spelling *spelling, const void *data);
Expr *condition_expr(Context *cx, const Condition *condition, Spelling *spelling, const void *data);
// Returns `a or b`, where NULL is a test that never holds.
Expr *either_test(Context *cx, Expr *a, Expr *b);

#endif
