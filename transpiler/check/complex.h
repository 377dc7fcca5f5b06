// Complex numbers in kernels. One is a struct of two floats, and the checker spells out all arithmetic on those parts,
// so no later pass knows of them.
#ifndef NDTC_CHECK_COMPLEX_H
#define NDTC_CHECK_COMPLEX_H

#include "check/checker.h"
#include "eval/complex.h"

bool is_complex_operand(Operand operand);
bool is_real_or_complex(Operand operand);
bool complex_among(Operands operands);
// Returns the complex type in which arithmetic on these real or complex numbers is done.
const Type *common_complex_type(Checker *c, Operands operands);

// Gives the real part of any number, or with `part` 1 the imaginary part.
Operand number_part(Checker *c, Span span, Operand number, int part);
Operand conjugate_of(Checker *c, Span span, Operand number);
// Converts a real or complex number to the complex `type`.
Expr *as_complex(Checker *c, Operand number, const Type *type);
// Checks a call of the complex `type`, such as complex(a, b).
Operand make_complex(Checker *c, Span span, const Type *type, Operands args);
Expr *complex_truth(Checker *c, Operand number);

// These apply an operator to numbers of which one is complex. A comparison counts as a binary operator.
Operand apply_complex_unary(Checker *c, Span span, Operator op, Operand operand);
Operand apply_complex_binary(Checker *c, Span span, Operator op, Operand left, Operand right);
// In a prange, emits `place += term` or `place -= term` on a complex element as an update of each part, which the
// iterations can share. `before` computes the term. For any other update this emits nothing, and returns false.
bool update_parts(Checker *c, Span span, Operator op, Expr *place, Block before, Operand term);
// Calls abs, a function of `cmath`, or the complex form of an intrinsic. A real argument is taken as complex.
Operand call_complex_function(Checker *c, Span span, const char *name, Operands args);

#endif
