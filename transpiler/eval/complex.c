// Complex numbers for compile-time code: their arithmetic, their text, and the module `cmath`. All is computed in 64
// bits, and a complex64 is rounded afterwards.
#include "eval/complex.h"
#include "base/numerals.h"
#include "eval/internal.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_MULTIPLIED = 100 }; // the highest power that CPython computes by multiplying

// Not every C library has the macro CMPLX for every compiler, and `real + imag * I` spoils an infinity.
static double complex from_parts(double real, double imag) {
    double complex z = 0;
    memcpy(&z, (double[]){real, imag}, sizeof z);
    return z;
}

Value value_complex(Evaluator *ev, const Type *type, double real, double imag) {
    Value number = value_pair(ev, value_float(real), value_float(imag));
    for (int part = 0; part < 2 && type != T_WEAK_COMPLEX; part++)
        ITEM(number, part) = value_convert(ev, NO_SPAN, part_type(type), ITEM(number, part));
    number.type = type;
    return number;
}

Value value_part(Value number, int part) {
    if (value_is_complex(number)) return ITEM(number, part);
    Value zero = number.kind == VALUE_FLOAT ? value_float(0) : value_int(0);
    zero.type = number.type;
    return part ? zero : number;
}

static double complex expect_complex(Evaluator *ev, Span span, Value number) {
    return from_parts(expect_real(ev, span, value_part(number, 0)), value_real(value_part(number, 1)));
}

static Value as_value(Evaluator *ev, const Type *type, double complex z) {
    return value_complex(ev, type, creal(z), cimag(z));
}

// Gives the complex type in which arithmetic on this number alone is done.
static const Type *own_type(Value number) {
    if (value_is_complex(number)) return number.type;
    return number.type && is_float(number.type) ? type_complex(number.type) : T_WEAK_COMPLEX;
}

Value complex_convert(Evaluator *ev, Span span, const Type *type, Value number) {
    if (type == T_BOOL) return value_bool(value_truth(number));
    if (!is_complex(type))
        fail_with_help(ev->cx, span, COMPLEX_TO_REAL_HELP, "%s cannot be converted to %s", number.type->name,
                       type->name);
    return as_value(ev, type, expect_complex(ev, span, number));
}

Value complex_unary(Evaluator *ev, Span span, Operator op, Value operand) {
    if (op == OP_INVERT) fail_at(ev->cx, span, "%s has no unary '~'", operand.type->name);
    return op == OP_NEG ? as_value(ev, operand.type, -expect_complex(ev, span, operand)) : operand;
}

static double complex multiply(double complex a, double complex b) {
    return from_parts(creal(a) * creal(b) - cimag(a) * cimag(b), creal(a) * cimag(b) + cimag(a) * creal(b));
}

// This is Smith's method, which squares neither part of the divisor.
static double complex divide(Evaluator *ev, Span span, double complex a, double complex b) {
    if (b == 0) fail_at(ev->cx, span, "division by zero");
    double x = creal(a), y = cimag(a), u = creal(b), v = cimag(b);
    if (fabs(u) >= fabs(v))
        return from_parts((x + y * (v / u)) / (u + v * (v / u)), (y - x * (v / u)) / (u + v * (v / u)));
    return from_parts((x * (u / v) + y) / (u * (u / v) + v), (y * (u / v) - x) / (u * (u / v) + v));
}

static double complex power(Evaluator *ev, Span span, double complex base, double complex exponent) {
    double real = creal(exponent), imag = cimag(exponent);
    if (imag == 0 && real == trunc(real) && fabs(real) <= MOST_MULTIPLIED) {
        double complex result = 1;
        for (int count = abs((int)real); count; count >>= 1, base = multiply(base, base))
            if (count & 1) result = multiply(result, base);
        return real < 0 ? divide(ev, span, 1, result) : result;
    }
    if (base == 0 && (imag != 0 || real < 0)) fail_at(ev->cx, span, "zero has no negative or complex power");
    if (base == 0) return 0;
    double size = pow(cabs(base), real), angle = carg(base) * real;
    if (imag != 0) {
        size /= exp(carg(base) * imag);
        angle += imag * log(cabs(base));
    }
    return from_parts(size * cos(angle), size * sin(angle));
}

Value complex_binary(Evaluator *ev, Span span, Operator op, Value left, Value right) {
    const Type *type = type_mix(ev->cx, own_type(left), own_type(right));
    if (type == T_WEAK_COMPLEX && (value_part(left, 0).type || value_part(right, 0).type)) type = T_C128;
    double complex a = expect_complex(ev, span, complex_convert(ev, span, type, left)),
                   b = expect_complex(ev, span, complex_convert(ev, span, type, right));
    switch (op) {
    case OP_EQ: return value_bool(a == b);
    case OP_NE: return value_bool(a != b);
    case OP_ADD: return as_value(ev, type, a + b);
    case OP_SUB: return as_value(ev, type, a - b);
    case OP_MUL: return as_value(ev, type, multiply(a, b));
    case OP_DIV: return as_value(ev, type, divide(ev, span, a, b));
    case OP_POW: return as_value(ev, type, power(ev, span, a, b));
    default:
        fail_at(ev->cx, span, "'%s' does not apply to %s and %s", operator_info(op)->python, value_kind_name(left),
                value_kind_name(right));
    }
}

// A whole number has no ".0" as the part of a complex one.
static const char *part_text(Evaluator *ev, Value number, int part) {
    const char *text = real_text(ev->arena, ITEM(number, part).real, part_type(number.type)->dtype);
    size_t length = strlen(text);
    return arena_string(ev->arena, text, same_text(text + length - 2, ".0") ? length - 2 : length);
}

const char *complex_repr(Evaluator *ev, Value number) {
    const char *real = part_text(ev, number, 0), *imag = part_text(ev, number, 1);
    if (same_text(real, "0")) return arena_format(ev->arena, "%sj", imag);
    return arena_format(ev->arena, "(%s%s%sj)", real, *imag == '-' ? "" : "+", imag);
}

static Value conjugate(const BuiltinCall *c) {
    Value number = c->args[0];
    if (!value_is_complex(number)) return number;
    return value_complex(c->ev, number.type, ITEM(number, 0).real, -ITEM(number, 1).real);
}

Value number_attribute(Evaluator *ev, Value number, const char *name) {
    static const Builtin method = {"conjugate", "self", conjugate};
    if (!value_is_real_or_complex(number) || !is_one_of(name, "real imag conjugate")) return (Value){VALUE_MISSING};
    if (number.kind == VALUE_BOOL) number.kind = VALUE_INT;
    if (!same_text(name, method.name)) return value_part(number, same_text(name, "imag"));
    return value_items(ev, VALUE_BOUND, (Values){(Value[]){{VALUE_BUILTIN, .builtin = &method}, number}, 2, 0});
}

// Gives a real number that has the type of the parts of `like`.
static Value real_like(Evaluator *ev, Value like, double real) {
    return value_part(value_complex(ev, own_type(like), real, 0), 0);
}

Value complex_abs(Evaluator *ev, Value number) {
    return real_like(ev, number, hypot(ITEM(number, 0).real, ITEM(number, 1).real));
}

// Reads text such as "1.5", "-j" or "(1+2e-3j)".
static double complex read_complex(const BuiltinCall *c) {
    const char *text = expect_string(c->ev, c->span, c->args[0]), *at = text + strspn(text, " ");
    bool is_enclosed = *at == '(', is_valid = !strpbrk(at + is_enclosed, "xX("), has_imag = false; // C reads 0x1p3 too
    double parts[2] = {0};
    at += is_enclosed;
    for (int term = 0; term < 2 && !has_imag && (!term || *at == '+' || *at == '-'); term++) {
        char *end = NULL;
        double value = strtod(at, &end);
        bool is_bare = end == at;
        if (is_bare) value = *at == '-' ? -1 : 1;
        at = is_bare ? at + (*at == '+' || *at == '-') : end;
        has_imag = *at == 'j' || *at == 'J';
        is_valid &= has_imag || (!term && !is_bare);
        parts[has_imag] = value;
        at += has_imag;
    }
    is_valid &= !is_enclosed || *at == ')';
    at += is_valid && is_enclosed;
    if (!is_valid || at[strspn(at, " ")])
        fail_at(c->ev->cx, c->span, "complex() cannot read %s", value_repr(c->ev, c->args[0]));
    return from_parts(parts[0], parts[1]);
}

Value builtin_complex(const BuiltinCall *c) {
    Value real = c->args[0].kind ? c->args[0] : value_int(0), imag = c->args[1];
    if (real.kind == VALUE_STRING && !imag.kind) return as_value(c->ev, T_WEAK_COMPLEX, read_complex(c));
    double complex a = expect_complex(c->ev, c->span, real);
    if (!imag.kind) return as_value(c->ev, T_WEAK_COMPLEX, a);
    double complex b = expect_complex(c->ev, c->span, imag);
    return value_complex(c->ev, T_WEAK_COMPLEX, creal(a) - cimag(b),
                         value_is_complex(real) ? cimag(a) + creal(b) : creal(b));
}

static double complex common_logarithm(double complex z) {
    return clog(z) / M_LN10;
}

static const struct {
    const char *name;
    double complex (*apply)(double complex);
} FUNCTIONS[] = {
    {"exp", cexp},     {"log", clog},     {"log10", common_logarithm},
    {"sqrt", csqrt},   {"sin", csin},     {"cos", ccos},
    {"tan", ctan},     {"sinh", csinh},   {"cosh", ccosh},
    {"tanh", ctanh},   {"asin", casin},   {"acos", cacos},
    {"atan", catan},   {"asinh", casinh}, {"acosh", cacosh},
    {"atanh", catanh},
};

Value complex_function(Evaluator *ev, Span span, const char *name, Value number) {
    double complex z = expect_complex(ev, span, number);
    if (same_text(name, "isnan")) return value_bool(isnan(creal(z)) || isnan(cimag(z)));
    if (same_text(name, "isinf")) return value_bool(isinf(creal(z)) || isinf(cimag(z)));
    if (same_text(name, "isfinite")) return value_bool(isfinite(creal(z)) && isfinite(cimag(z)));
    if (same_text(name, "phase")) return real_like(ev, number, carg(z));
    if (same_text(name, "polar")) return value_pair(ev, real_like(ev, number, cabs(z)), real_like(ev, number, carg(z)));
    for (int i = 0; i < COUNT_OF(FUNCTIONS); i++)
        if (same_text(name, FUNCTIONS[i].name)) return as_value(ev, own_type(number), FUNCTIONS[i].apply(z));
    return (Value){VALUE_MISSING};
}

static Value call_cmath(const BuiltinCall *c) {
    Evaluator *ev = c->ev;
    if (is_named(c, "rect")) {
        double size = expect_real(ev, c->span, c->args[0]), angle = expect_real(ev, c->span, c->args[1]);
        return value_complex(ev, type_mix(ev->cx, own_type(c->args[0]), own_type(c->args[1])), size * cos(angle),
                             angle == 0 ? copysign(1, size) * angle : size * sin(angle));
    }
    Value result = complex_function(ev, c->span, c->builtin->name, c->args[0]);
    if (!is_named(c, "log") || !c->args[1].kind) return result;
    return complex_binary(ev, c->span, OP_DIV, result, complex_function(ev, c->span, "log", c->args[1]));
}

bool is_cmath(Value callee) {
    return callee.kind == VALUE_BUILTIN && callee.builtin->call == call_cmath;
}

static void define_function_of_cmath(Evaluator *ev, Scope *scope, const char *name, const char *params) {
    Builtin *builtin = NEW(ev->arena, Builtin);
    *builtin = (Builtin){name, params, call_cmath};
    scope_set(ev, scope, name, (Value){VALUE_BUILTIN, .builtin = builtin});
}

void define_cmath(Evaluator *ev, Scope *scope) {
    for (int i = 0; i < COUNT_OF(FUNCTIONS); i++)
        define_function_of_cmath(ev, scope, FUNCTIONS[i].name, same_text(FUNCTIONS[i].name, "log") ? "z base?" : "z");
    EACH(name, split_words(ev->arena, "isnan isinf isfinite phase polar", " "))
        define_function_of_cmath(ev, scope, name, "z");
    define_function_of_cmath(ev, scope, "rect", "r phi");
    scope_set(ev, scope, "infj", value_complex(ev, T_WEAK_COMPLEX, 0, INFINITY));
    scope_set(ev, scope, "nanj", value_complex(ev, T_WEAK_COMPLEX, 0, NAN));
    scope_set(ev, scope, "isclose", prelude_builtin(ev, "_complex_isclose"));
}
