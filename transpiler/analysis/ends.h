// Models Python's negative indices, which count from the end of an axis.
//
//     for i in prange(low, high):      No two iterations meet, presuming that `low` is not negative. If it is,
//         a[i] = i                     a[i] may be a[i + len(a)].
//
// Most such symbols never are negative. So a loop is judged on that presumption first, and where a negative one could
// change the verdict, a test before the loop finds out.
#ifndef NDTC_ENDS_H
#define NDTC_ENDS_H

#include "analysis/accesses.h"

// Returns `from_start` if the index is not negative, and otherwise `from_end`.
Form from_either_end(Algebra *algebra, Form index, Form from_start, Form from_end);
Form index_position(Algebra *algebra, Form index, Form length);
// Whether index_position has made the atom, whose first operand is then the index.
bool is_position(const Atom *atom);
// Returns the subscript with each index that is presumed not to be negative in place of its position.
Form counted_from_start(Algebra *algebra, Form subscript);

typedef VEC(const Atom *) Presumptions;

// These find the atoms with `is_presumed` in a form, or in two accesses and their conditions.
Presumptions form_presumptions(Algebra *algebra, Form form);
Presumptions access_presumptions(Algebra *algebra, const Access *a, const Access *b);
// Whether the atom has a value in terms of the traced function's parameters. It suits a Bounding's `stays`.
bool is_spelled(const Atom *atom, const void *unused);
// Returns a test of those parameters for whether an index may count from the end, or NULL if none can. The test always
// holds if an offset does not follow from them.
Expr *test_presumptions(Algebra *algebra, Presumptions presumptions);

#endif
