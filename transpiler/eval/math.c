// The functions of `math` that are not libm's, for compile-time code.
#include "eval/internal.h"

#include <math.h>

static Value math_to_integer(const BuiltinCall *c) {
    double real = expect_real(c->ev, c->span, c->args[0]);
    if (value_is_int(c->args[0])) return value_int(c->args[0].integer);
    if (is_named(c, "floor")) real = floor(real);
    if (is_named(c, "ceil")) real = ceil(real);
    return exact_integer(c->ev, c->span, real);
}

static Value math_angle(const BuiltinCall *c) {
    return value_binary(c->ev, c->span, OP_MUL, c->args[0],
                        value_float(is_named(c, "degrees") ? 180 / M_PI : M_PI / 180));
}

static Value math_prod(const BuiltinCall *c) {
    Value product = value_int(1);
    EACH(item, value_in_order(c->ev, c->span, c->args[0]))
        product = value_binary(c->ev, c->span, OP_MUL, product, item);
    return product;
}

static Value math_factorial(const BuiltinCall *c) {
    Value product = value_int(1);
    BigInt n = expect_int(c->ev, c->span, c->args[0]);
    if (n < 0) fail_at(c->ev->cx, c->span, "factorial() of a negative number");
    for (; n > 1; n--) product = value_binary(c->ev, c->span, OP_MUL, product, value_int(n));
    return product;
}

static BigInt gcd(BigInt a, BigInt b) {
    if (b) return gcd(b, a % b);
    return a < 0 ? -a : a;
}

static Value math_gcd(const BuiltinCall *c) {
    BigInt divisor = 0;
    EACH(item, *c->args[0].items) divisor = gcd(divisor, expect_int(c->ev, c->span, item));
    return value_int(divisor);
}

static Value math_lcm(const BuiltinCall *c) {
    Value multiple = value_int(1);
    EACH(item, *c->args[0].items) {
        BigInt size = expect_int(c->ev, c->span, item), common = gcd(multiple.integer, size);
        if (size < 0) size = -size;
        multiple = value_binary(c->ev, c->span, OP_MUL, multiple, value_int(common ? size / common : 0));
    }
    return multiple;
}

static Value math_isqrt(const BuiltinCall *c) {
    BigInt n = expect_int(c->ev, c->span, c->args[0]), root = 0;
    if (n < 0) fail_at(c->ev->cx, c->span, "isqrt() of a negative number");
    for (BigInt bit = (BigInt)1 << 62; bit; bit >>= 1)
        if ((root + bit) * (root + bit) <= n) root += bit;
    return value_int(root);
}

static Value math_comb(const BuiltinCall *c) {
    BigInt n = expect_int(c->ev, c->span, c->args[0]), k = expect_int(c->ev, c->span, c->args[1]), ways = k <= n;
    if (n < 0 || k < 0) fail_at(c->ev->cx, c->span, "comb() of a negative number");
    for (BigInt i = 0; i < k && i < n - k; i++)
        ways = value_binary(c->ev, c->span, OP_MUL, value_int(ways), value_int(n - i)).integer / (i + 1);
    return value_int(ways);
}

const Builtin MATH_FUNCTIONS[] = {
    {"floor", "x", math_to_integer},    {"ceil", "x", math_to_integer}, {"trunc", "x", math_to_integer},
    {"degrees", "x", math_angle},       {"radians", "x", math_angle},   {"prod", "iterable", math_prod},
    {"factorial", "n", math_factorial}, {"gcd", "*integers", math_gcd}, {"lcm", "*integers", math_lcm},
    {"isqrt", "n", math_isqrt},         {"comb", "n k", math_comb},     {0},
};
