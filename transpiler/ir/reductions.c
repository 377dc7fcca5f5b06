// The operations by which a reduction's iterations combine their results: each one's identity and name, and how to
// apply it.
#include "ir/ir.h"

#include <math.h>

static Expr *extreme_identity(Context *cx, const Type *type, bool is_min) {
    if (is_float(type)) return ir_real(cx, type, is_min ? INFINITY : -INFINITY);
    if (is_number(type)) return ir_int(cx, type, is_min ? type_highest(type) : type_lowest(type));
    Expr *made = ir_expr(cx, EXPR_MAKE, type, NO_EXPRS);
    EACH(field, type->fields) PUSH(&cx->arena, made->args, extreme_identity(cx, field.type, is_min));
    return made;
}

Expr *combiner_identity(Context *cx, Combiner combiner, const Type *type) {
    if (combiner.extreme) return extreme_identity(cx, type, combiner.extreme->meaning == MEANS_MIN);
    if (combiner.op == OP_ADD) return ir_real(cx, type, -0.0); // since -0.0 + 0.0 is 0.0
    if (combiner.op == OP_MUL) return ir_int(cx, type, 1);
    return ir_int(cx, type, combiner.op == OP_BIT_AND ? -1 : 0);
}

Expr *combiner_apply(Context *cx, Combiner combiner, const Expr *so_far, Expr *more) {
    const Type *type = type_promote(so_far->type);
    Expr *a = ir_cast(cx, type, ir_copy_expr(cx, so_far, NULL)), *b = ir_cast(cx, type, more);
    return ir_cast(cx, so_far->type,
                   combiner.extreme ? ir_intrinsic(cx, combiner.extreme, type, EXPRS(cx, a, b))
                                    : ir_binary(cx, combiner.op, a, b));
}

const Intrinsic *extreme_intrinsic(Meaning meaning, bool spreads_nan) {
    const Intrinsic *intrinsic = INTRINSICS;
    while (intrinsic->meaning != meaning || intrinsic->spreads_nan != spreads_nan) intrinsic++;
    return intrinsic;
}

bool combiner_join(Combiner *all, Combiner one) {
    if (!all->extreme || !one.extreme) return !all->extreme && !one.extreme && all->op == one.op;
    if (all->extreme->meaning != one.extreme->meaning) return false;
    if (one.extreme->spreads_nan) all->extreme = one.extreme;
    return true;
}

const char *combiner_name(Combiner combiner) {
    if (combiner.extreme) return combiner.extreme->name;
    switch (combiner.op) {
    case OP_ADD: return "add";
    case OP_MUL: return "multiply";
    case OP_BIT_AND: return "and";
    case OP_BIT_OR: return "or";
    default: return "xor";
    }
}

Expr *reduction_identity(Context *cx, Reduction reduction) {
    return combiner_identity(cx, reduction.how, reduction.var->type);
}

void add_partial(Context *cx, Block *out, Span span, Reduction reduction, Expr *so_far, Expr *partial) {
    ir_assign(cx, out, span, so_far, combiner_apply(cx, reduction.how, so_far, partial))->assign.is_term =
        is_float_sum(reduction);
}

const Intrinsic *native_atomic(Combiner how, const Type *type) {
    if (type_bits(type) < 32) return NULL;
    if (how.extreme && how.extreme->spreads_nan && is_float(type)) return NULL;
    if (how.extreme) return intrinsic_for(how.extreme->meaning == MEANS_MIN ? MEANS_ATOMIC_MIN : MEANS_ATOMIC_MAX);
    switch (how.op) {
    case OP_ADD: return intrinsic_for(MEANS_ATOMIC_ADD);
    case OP_BIT_AND: return intrinsic_for(MEANS_ATOMIC_AND);
    case OP_BIT_OR: return intrinsic_for(MEANS_ATOMIC_OR);
    case OP_BIT_XOR: return intrinsic_for(MEANS_ATOMIC_XOR);
    default: return NULL;
    }
}

Expr *atomic_update_place(const Stmt *stmt, Combiner *how) {
    const Expr *call = stmt->kind == STMT_EVAL ? stmt->exprs.items[0] : NULL;
    if (!call || call->kind != EXPR_INTRINSIC) return NULL;
    switch (call->intrinsic->meaning) {
    case MEANS_ATOMIC_ADD: *how = (Combiner){OP_ADD}; break;
    case MEANS_ATOMIC_AND: *how = (Combiner){OP_BIT_AND}; break;
    case MEANS_ATOMIC_OR: *how = (Combiner){OP_BIT_OR}; break;
    case MEANS_ATOMIC_XOR: *how = (Combiner){OP_BIT_XOR}; break;
    case MEANS_ATOMIC_MIN: *how = (Combiner){.extreme = extreme_intrinsic(MEANS_MIN, false)}; break;
    case MEANS_ATOMIC_MAX: *how = (Combiner){.extreme = extreme_intrinsic(MEANS_MAX, false)}; break;
    default: return NULL;
    }
    const Expr *address = ARG(call, 0);
    return address->kind == EXPR_ADDRESS && ir_is_element(ARG(address, 0)) ? ARG(address, 0) : NULL;
}
