// Poses the question whether two iterations can meet as a system of linear constraints.
//
//     a[i*n + j] in iterations 1 and 2, with j < n:      i1 < i2,  i1*n + j1 = i2*n + j2,  0 <= j1 < n,  0 <= j2 < n
//
// Whatever varies within the prange has a column for each of the two iterations, and a product is a column of its own.
// Leaving a constraint out is always safe, so one is dropped wherever there is no room for it.
#ifndef NDTC_SYSTEM_H
#define NDTC_SYSTEM_H

#include "analysis/dependence.h"
#include "analysis/elimination.h"

enum { MOST_PENDING = 256, MOST_FACTORS = 6 };

// A monomial is a product of atoms. Each entry of `ids` is an atom's id times two plus its iteration, highest first.
typedef struct {
    int ids[HIGHEST_DEGREE];
    Atom *atoms[HIGHEST_DEGREE];
} Monomial;

typedef struct {
    const Condition *condition;
    int iteration;
} Pending;

// An Extent says how much of each of the system's arrays is in use. The search restores it in order to backtrack.
typedef struct {
    int rows, columns, pending, defined, factors;
} Extent;

typedef struct System {
    const Pair *pair;
    Extent used;
    Row rows[MOST_ROWS / 2];
    Monomial columns[MOST_COLUMNS];
    Pending pending[MOST_PENDING]; // conditions with an `or` at the top
    int defined[MOST_PENDING];     // the atoms whose definitions are in
    struct {
        Monomial monomial;
        int sign;
    } factors[MOST_FACTORS]; // the products of symbols by which each row is multiplied
    Matrix scratch, spare, other_spare;
    int given_columns; // how many columns the question has, before any row is multiplied
    int cases, disjuncts;
    int64_t work;
    bool projects;
    bool skips_choices; // it leaves out the pending conditions, whose cases multiply
    const Condition *projection;
} System;

// system.c
// Returns the empty system for a question about the pair, or NULL if its loop has had too many.
System *start_question(const Pair *pair);
// Replaces the constraints with those under which the two accesses meet, when access number `later` is made in the
// later iteration.
void pose_meeting(System *s, int later);

bool varies_in(const System *s, const Atom *atom);
bool same_monomial(const Monomial *a, const Monomial *b);
// Multiplies the monomial by an atom. Returns false if the degree would be too high.
bool multiply_by(Monomial *monomial, Atom *atom, int id);
// Finds or adds the monomial's column. Returns -1 if there is no room for it.
int column_of(System *s, const Monomial *monomial);
int count_varying(const System *s, const Monomial *monomial);

void keep_row(System *s, const Row *row);
// Adds the row times one of the system's `factors`.
void add_multiple(System *s, const Row *row, int factor);
// Adds the row, and its multiples by all of the system's `factors`.
void add_row(System *s, const Row *row);
// Adds the form times `factor` to the row, and the definitions of its atoms to the system. Says whether there was room.
bool add_form(System *s, Row *row, Form form, int iteration, int factor);
void add_condition(System *s, const Condition *condition, int iteration);

// Returns false if the rows contradict each other. Otherwise `scratch` has what they say of the columns that `kept`
// marks.
bool is_consistent(System *s, const bool *kept);
bool implies(System *s, const Row *row);
// Adds a row that is known to hold, unless the others imply it.
void learn(System *s, const Row *row);

// laws.c
void learn_from_laws(System *s);

#endif
