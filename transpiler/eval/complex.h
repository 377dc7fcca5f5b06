// Complex numbers at compile time. One is a VALUE_TUPLE of its two parts, whose `type` is complex64, complex128, or
// T_WEAK_COMPLEX for Python's own.
#ifndef NDTC_EVAL_COMPLEX_H
#define NDTC_EVAL_COMPLEX_H

#include "eval/eval.h"

static inline bool value_is_complex(Value value) {
    return value.kind == VALUE_TUPLE && value.type && is_complex(value.type);
}

static inline bool value_is_real_or_complex(Value value) {
    return value_is_number(value) || value_is_complex(value);
}

// Rounds the parts to those of `type`.
Value value_complex(Evaluator *ev, const Type *type, double real, double imag);
// Gives the real part of any number, or with `part` 1 the imaginary part.
Value value_part(Value number, int part);

// Each of these does what its namesake in eval.h does, where a number or the type is complex.
Value complex_convert(Evaluator *ev, Span span, const Type *type, Value number);
Value complex_unary(Evaluator *ev, Span span, Operator op, Value operand);
Value complex_binary(Evaluator *ev, Span span, Operator op, Value left, Value right);
const char *complex_repr(Evaluator *ev, Value number);

// Gives `real`, `imag` or the method `conjugate` of any number, and VALUE_MISSING for any other name or object.
Value number_attribute(Evaluator *ev, Value number, const char *name);
Value complex_abs(Evaluator *ev, Value number);
Value builtin_complex(const BuiltinCall *c);

// Applies the function of this name, such as "exp", in complex arithmetic. Gives VALUE_MISSING if there is none.
Value complex_function(Evaluator *ev, Span span, const char *name, Value number);
void define_cmath(Evaluator *ev, Scope *scope);
// Whether this is a function of the module `cmath`.
bool is_cmath(Value callee);

// prelude.c

// Gives the builtin that stands for the prelude's function of this name.
Value prelude_builtin(Evaluator *ev, const char *name);

#endif
