// Checks the arithmetic and the functions of complex numbers, by applying real ones to their parts:
//
//     z * w     to    complex(z.real * w.real - z.imag * w.imag, z.real * w.imag + z.imag * w.real)
//     exp(z)    to    complex(*_complex_exp(z.real, z.imag)), which calls eval/prelude/complex.py
//
// As in NumPy, a real operand first gets an imaginary part of zero. Leaving that zero out would change the signs of
// other zeros, which decide on which side of a branch cut a number lies.
#include "check/complex.h"

#include <math.h>

enum { MOST_SPELT_OUT = 16 }; // the highest constant power that is written as products

typedef struct {
    Operand real, imag;
} Split;

bool is_complex_operand(Operand operand) {
    return record_type(operand) && is_complex(record_type(operand));
}

bool is_real_or_complex(Operand operand) {
    if (is_constant(operand)) return value_is_real_or_complex(operand.value);
    return operand.kind == OPERAND_EXPR && is_real_or_complex_type(operand.expr->type);
}

bool complex_among(Operands operands) {
    EACH(operand, operands)
        if (is_complex_operand(operand)) return true;
    return false;
}

// Gives a part of a complex number, which is a literal if that number is. It may drop the other part's checks.
static Operand member_of(Checker *c, Operand number, int part) {
    if (is_constant(number)) return constant_operand(value_part(number.value, part), number.span);
    Operand member = expr_operand(ir_member(c->cx, number.expr, part), number.span);
    if (number.is_literal && is_constant(member)) member.value.type = NULL;
    member.is_literal = number.is_literal && !is_constant(member);
    member.is_passed = number.is_passed;
    return member;
}

const Type *common_complex_type(Checker *c, Operands operands) {
    Operands reals = {0};
    EACH(operand, operands) PUSH(c->arena, reals, is_complex_operand(operand) ? member_of(c, operand, 0) : operand);
    return type_complex(common_type(c, reals));
}

// Gives the parts of any number as those of the complex `type`. Each may be used only once.
static Split parts_of(Checker *c, Operand number, const Type *type) {
    Split parts = {number, constant_operand(value_float(0), number.span)};
    if (is_complex_operand(number)) {
        if (!is_constant(number) && number.expr->kind != EXPR_MAKE) number = share(c, number);
        parts = (Split){member_of(c, number, 0), member_of(c, number, 1)};
    }
    return (Split){expr_operand(as_number(c, parts.real, part_type(type)), number.span),
                   expr_operand(as_number(c, parts.imag, part_type(type)), number.span)};
}

static Split share_parts(Checker *c, Split z) {
    Operand real = share(c, z.real);
    return (Split){real, share(c, z.imag)};
}

// The parts' checks run now, since a later use may read only one of them.
static Operand join_parts(Checker *c, Span span, const Type *type, Split z) {
    if (is_constant(z.real) && is_constant(z.imag))
        return constant_operand(value_complex(c->ev, type, value_real(z.real.value), value_real(z.imag.value)), span);
    Expr *real = as_number(c, keep_checks(c, z.real), part_type(type));
    Expr *imag = as_number(c, keep_checks(c, z.imag), part_type(type));
    return expr_operand(ir_expr(c->cx, EXPR_MAKE, type, EXPRS(c->cx, real, imag)), span);
}

Operand number_part(Checker *c, Span span, Operand number, int part) {
    if (is_complex_operand(number) || is_constant(number)) return member_of(c, number, part);
    if (!part) return number;
    Operand zero = expr_operand(ir_zero(c->cx, keep_checks(c, number).expr->type), span);
    if (number.is_literal) zero.value.type = NULL;
    return zero;
}

Operand conjugate_of(Checker *c, Span span, Operand number) {
    if (!is_real_or_complex(number))
        fail_at(c->cx, span, "%s has no attribute 'conjugate'", operand_description(number));
    if (!is_complex_operand(number)) return number;
    const Type *type = record_type(number);
    if (is_constant(number))
        return constant_operand(value_complex(c->ev, type, ITEM(number.value, 0).real, -ITEM(number.value, 1).real),
                                span);
    Split z = parts_of(c, number, type);
    z.imag = apply_unary(c, span, OP_NEG, z.imag);
    return derived_from(join_parts(c, span, type, z), (Operands){&number, 1, 1});
}

Expr *as_complex(Checker *c, Operand number, const Type *type) {
    if (number.kind == OPERAND_EXPR && number.expr->type == type) return number.expr;
    for (int part = 0; part < 2 && is_constant(number); part++)
        require_fit(c->ev, number.span, part_type(type), value_part(number.value, part));
    Split z = parts_of(c, number, type);
    Expr *real = as_number(c, keep_checks(c, z.real), part_type(type));
    return ir_expr(c->cx, EXPR_MAKE, type, EXPRS(c->cx, real, as_number(c, z.imag, part_type(type))));
}

Operand make_complex(Checker *c, Span span, const Type *type, Operands args) {
    if (args.count > 2) fail_at(c->cx, span, "%s() takes at most 2 arguments, not %d", type->name, args.count);
    if (!args.count) return constant_operand(value_complex(c->ev, type, 0, 0), span);
    common_complex_type(c, args);
    if (args.count == 1) return join_parts(c, span, type, parts_of(c, args.items[0], type));

    Split z = parts_of(c, keep_checks(c, args.items[0]), type), w = parts_of(c, args.items[1], type);
    if (is_complex_operand(args.items[1])) z.real = apply_binary(c, span, OP_SUB, z.real, w.imag);
    z.imag = is_complex_operand(args.items[0]) ? apply_binary(c, span, OP_ADD, z.imag, w.real) : w.real;
    return join_parts(c, span, type, z);
}

// Both sides are evaluated, so that a loop needs no branch.
static Operand combine_truths(Checker *c, Span span, Operator op, Operand a, Operand b) {
    return expr_operand(ir_binary(c->cx, op, operand_truth(c, a), operand_truth(c, b)), span);
}

Expr *complex_truth(Checker *c, Operand number) {
    Split z = parts_of(c, number, record_type(number));
    return operand_truth(c, combine_truths(c, number.span, OP_BIT_OR, z.real, z.imag));
}

// Calls a function of the prelude that takes the parts of its arguments, and gives those of its result.
static Split call_on_parts(Checker *c, Span span, const char *name, const Split *args, int count) {
    Operands passed = {0}, result;
    for (int i = 0; i < count; i++) {
        PUSH(c->arena, passed, args[i].real);
        PUSH(c->arena, passed, args[i].imag);
    }
    const Type *part = operand_type(c, args->real);
    operand_items(c, call_prelude_function(c, span, name, harden(c->cx, part), passed, (Strings){0}), &result);
    return (Split){expr_operand(as_number(c, result.items[0], part), span),
                   expr_operand(as_number(c, result.items[1], part), span)};
}

static Split multiply(Checker *c, Span span, Split z, Split w) {
    Operand real = apply_binary(c, span, OP_SUB, apply_binary(c, span, OP_MUL, z.real, w.real),
                                apply_binary(c, span, OP_MUL, z.imag, w.imag));
    return (Split){real, apply_binary(c, span, OP_ADD, apply_binary(c, span, OP_MUL, z.real, w.imag),
                                      apply_binary(c, span, OP_MUL, z.imag, w.real))};
}

static Split whole_power(Checker *c, Span span, Split base, int exponent) {
    if (exponent == 1) return base;
    Split other = share_parts(c, whole_power(c, span, base, exponent % 2 ? exponent - 1 : exponent / 2));
    return multiply(c, span, other, exponent % 2 ? base : other);
}

static Split power(Checker *c, Span span, const Type *type, Split base, Split exponent) {
    bool is_real = is_constant(exponent.real) && is_constant(exponent.imag) && exponent.imag.value.real == 0;
    double count = is_real ? fabs(exponent.real.value.real) : 0;
    if (count == 0 || count > MOST_SPELT_OUT || count != trunc(count))
        return call_on_parts(c, span, "_complex_power", (Split[]){base, exponent}, 2);
    Split product = whole_power(c, span, share_parts(c, base), (int)count);
    if (exponent.real.value.real > 0) return product;
    Split one = parts_of(c, constant_operand(value_int(1), span), type);
    return call_on_parts(c, span, "_complex_divide", (Split[]){one, product}, 2);
}

Operand apply_complex_unary(Checker *c, Span span, Operator op, Operand operand) {
    const Type *type = record_type(operand);
    if (op == OP_INVERT) fail_at(c->cx, span, "'~' needs an integer, not %s", type->name);
    Split z = parts_of(c, operand, type);
    z = (Split){apply_unary(c, span, op, z.real), apply_unary(c, span, op, z.imag)};
    return derived_from(join_parts(c, span, type, z), (Operands){&operand, 1, 1});
}

Operand apply_complex_binary(Checker *c, Span span, Operator op, Operand left, Operand right) {
    bool applies =
        op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_DIV || op == OP_POW || op == OP_EQ || op == OP_NE;
    if (!applies)
        fail_with_help(c->cx, span,
                       is_comparison(op) ? "complex numbers have no order; compare abs(z) or z.real" : NULL,
                       "'%s' does not apply to %s and %s", operator_info(op)->python, operand_description(left),
                       operand_description(right));

    Operands both = {(Operand[]){left, right}, 2, 2};
    const Type *type = common_complex_type(c, both);
    Split z = parts_of(c, keep_checks(c, left), type), w = parts_of(c, keep_checks(c, right), type);
    if (is_comparison(op))
        return combine_truths(c, span, op == OP_EQ ? OP_BIT_AND : OP_BIT_OR,
                              apply_comparison(c, span, op, z.real, w.real),
                              apply_comparison(c, span, op, z.imag, w.imag));
    if (op == OP_MUL) {
        z = share_parts(c, z);
        z = multiply(c, span, z, share_parts(c, w));
    } else if (op == OP_DIV) {
        z = call_on_parts(c, span, "_complex_divide", (Split[]){z, w}, 2);
    } else if (op == OP_POW) {
        z = power(c, span, type, z, w);
    } else {
        z = (Split){apply_binary(c, span, op, z.real, w.real), apply_binary(c, span, op, z.imag, w.imag)};
    }
    return derived_from(join_parts(c, span, type, z), both);
}

bool update_parts(Checker *c, Span span, Operator op, Expr *place, Block before, Operand term) {
    bool adds = is_complex(place->type) && (op == OP_ADD || op == OP_SUB) && is_real_or_complex(term);
    if (!adds || !nearest_prange(c->loop) || ir_place_var(place) || ir_block_effects(before) & EFFECT_WRITES)
        return false;
    const Type *type = common_complex_type(c, (Operands){(Operand[]){expr_operand(place, span), term}, 2, 2});
    // The first store must change neither the second's place nor its term.
    place = pin_target(c, place, before);
    ir_extend(c->cx, c->out, before);
    Split w = parts_of(c, term, type);
    Operand terms[] = {w.real, w.imag};
    for (int part = 0; part < 2; part++) terms[part] = pin(c, terms[part]);
    for (int part = 0; part < 2; part++) {
        Expr *member = ir_member(c->cx, ir_copy_expr(c->cx, place, NULL), part);
        store_to(c, span, member, apply_binary(c, span, op, expr_operand(member, span), terms[part]));
    }
    return true;
}

static Operand apply_to_both(Checker *c, Span span, const char *intrinsic, Operand first, Operand second) {
    return apply_intrinsic(c, span, intrinsic, (Operands){(Operand[]){first, second}, 2, 2});
}

// Applies a function whose result is not complex.
static Operand measure(Checker *c, Span span, const char *name, Split z) {
    if (same_text(name, "abs")) return apply_to_both(c, span, "hypot", z.real, z.imag);
    if (same_text(name, "phase")) return apply_to_both(c, span, "atan2", z.imag, z.real);
    if (!same_text(name, "polar"))
        return combine_truths(c, span, same_text(name, "isfinite") ? OP_BIT_AND : OP_BIT_OR,
                              apply_intrinsic(c, span, name, (Operands){&z.real, 1, 1}),
                              apply_intrinsic(c, span, name, (Operands){&z.imag, 1, 1}));
    Operands pair = {0};
    z = share_parts(c, z);
    PUSH(c->arena, pair, measure(c, span, "abs", z));
    PUSH(c->arena, pair, measure(c, span, "phase", z));
    return group_operand(c, OPERAND_TUPLE, pair, span);
}

Operand call_complex_function(Checker *c, Span span, const char *name, Operands args) {
    if (same_text(name, "pow") && args.count == 2) return apply_binary(c, span, OP_POW, args.items[0], args.items[1]);
    if (same_text(name, "log") && args.count == 2) {
        Operand above = call_complex_function(c, span, name, (Operands){args.items, 1, 1});
        return apply_binary(c, span, OP_DIV, above,
                            call_complex_function(c, span, name, (Operands){args.items + 1, 1, 1}));
    }

    const char *function = arena_format(c->arena, "_complex_%s", name);
    bool is_measure = is_one_of(name, "abs phase polar isnan isinf isfinite"), is_rect = same_text(name, "rect");
    if (!is_measure && !prelude_function(c->ev, function).kind)
        fail_with_help(c->cx, span, COMPLEX_TO_REAL_HELP, "%s() takes no complex number", name);
    require_count(c, span, name, args, is_rect ? 2 : 1);
    const Type *type = is_rect ? type_complex(common_type(c, args)) : common_complex_type(c, args);
    Value folded =
        all_constant(args) && !is_rect ? complex_function(c->ev, span, name, args.items[0].value) : (Value){0};
    if (folded.kind) return constant_operand(folded, span);

    Split z = parts_of(c, is_rect ? make_complex(c, span, type, args) : args.items[0], type);
    if (is_measure) return derived_from(measure(c, span, name, z), args);
    return derived_from(join_parts(c, span, type, call_on_parts(c, span, function, &z, 1)), args);
}
