// Answers questions about the checks on an operation: whether any is pending, which operand it tests, and for a power
// which values of that operand fit. transform/tests.c turns the checks into tests.
#include "ir/ir.h"

bool ir_has_check(const Expr *expr) {
    EACH(arg, expr->args)
        if (ir_has_check(arg)) return true;
    return ir_pending_checks(expr);
}

bool ir_block_has_check(Block block) {
    EACH(stmt, block) {
        EACH(expr, stmt->exprs)
            if (ir_has_check(expr)) return true;
        if (ir_block_has_check(stmt->body) || ir_block_has_check(stmt->orelse)) return true;
    }
    return false;
}

static Expr *number_of(Expr *operand) {
    return ir_fills_vector(operand) ? ARG(operand, 0) : operand;
}

Expr *ir_checked_operand(const Expr *expr) {
    return number_of(ARG(expr, expr->kind == EXPR_BINARY));
}

bool ir_power_fits(const Type *type, BigInt base, BigInt exponent) {
    if (base >= -1 && base <= 1) return true;
    BigInt size = base < 0 ? -base : base, power = 1;
    for (; exponent > 0; exponent--) {
        if ((power < 0 ? -power : power) > (type_highest(type) + 1) / size) return false;
        power *= base;
    }
    return type_holds(type, power);
}

// Finds by bisection the base furthest from zero, towards `far`, whose power fits.
static BigInt furthest_base(const Type *type, BigInt far, BigInt exponent) {
    BigInt near = 0;
    while (near != far) {
        BigInt middle = near + (far - near + (far > near ? 1 : -1)) / 2;
        if (ir_power_fits(type, middle, exponent))
            near = middle;
        else
            far = middle + (far > near ? -1 : 1);
    }
    return near;
}

Expr *ir_power_limits(const Expr *power, Interval *limits) {
    const Type *type = lane_type(power->type);
    Expr *base = number_of(ARG(power, 0)), *exponent = number_of(ARG(power, 1));
    if (exponent->kind == EXPR_CONST && is_number(exponent->type)) {
        *limits = (Interval){furthest_base(type, type_lowest(type), exponent->integer),
                             furthest_base(type, type_highest(type), exponent->integer)};
        return base;
    }

    if (base->kind != EXPR_CONST || !is_number(base->type)) return NULL;
    const Type *counted = lane_type(exponent->type);
    *limits = (Interval){type_lowest(counted), type_highest(counted)};
    for (int most = type_bits(type); most >= 0 && !ir_power_fits(type, base->integer, most + 1); most--)
        limits->high = most;
    return exponent;
}

const Stmt *ir_vector_failure(const Stmt *stmt) {
    const Stmt *only = stmt->kind == STMT_IF && stmt->body.count == 1 ? stmt->body.items[0] : NULL;
    return only && only->kind == STMT_FAIL && only->site->elements ? only : NULL;
}
