#include "analysis/updates.h"

bool holds_expr(const Expr *whole, const Expr *part) {
    if (ir_same(whole, part)) return true;
    EACH(arg, whole->args)
        if (holds_expr(arg, part)) return true;
    return false;
}

static bool is_extreme(const Expr *expr) {
    return ir_means(expr, MEANS_MIN) || ir_means(expr, MEANS_MAX);
}

// The conversion of a number to bool is a comparison with zero.
static bool is_conversion(const Expr *expr) {
    return expr->kind == EXPR_CAST || (expr->kind == EXPR_BINARY && expr->op == OP_NE && ir_is_int(ARG(expr, 1), 0));
}

static const Expr *unconverted(const Expr *expr) {
    while (expr->kind == EXPR_CAST) expr = ARG(expr, 0);
    return expr;
}

// Without the conversions that keep the order of numbers.
static Expr *unwidened(const Expr *expr) {
    while (expr->kind == EXPR_CAST && is_number(ARG(expr, 0)->type)) {
        const Type *from = ARG(expr, 0)->type, *to = expr->type;
        if (!is_float(to) &&
            (is_float(from) || !type_holds(to, type_lowest(from)) || !type_holds(to, type_highest(from))))
            break;
        expr = ARG(expr, 0);
    }
    return (Expr *)expr;
}

typedef struct {
    const Expr *place;
    Combiner combiner;
    int operations;
    bool is_narrowed; // to bool, from operands that need not be
} Match;

static bool note_operation(Match *m, Combiner combiner) {
    if (!m->operations++) m->combiner = combiner;
    return combiner_join(&m->combiner, combiner);
}

// `expr` holds the place.
static bool follows(Match *m, const Expr *expr) {
    const Type *own = m->place->type;
    if (ir_same(expr, m->place)) return true;
    bool keeps_value = is_number(own)
                           ? is_number(expr->type) && is_float(expr->type) == is_float(own) &&
                                 type_bits(expr->type) >= type_bits(own) && (expr->type != T_BOOL || own == T_BOOL)
                           : expr->type == own;
    if (!keeps_value) return false;
    m->is_narrowed |= is_conversion(expr) && expr->type == T_BOOL;
    if (is_conversion(expr)) return follows(m, ARG(expr, 0));
    if (expr->kind == EXPR_SELECT)
        return !holds_expr(ARG(expr, 0), m->place) && holds_expr(ARG(expr, 1), m->place) &&
               holds_expr(ARG(expr, 2), m->place) && follows(m, ARG(expr, 1)) && follows(m, ARG(expr, 2));
    if (expr->kind != EXPR_BINARY && !is_extreme(expr)) return false;
    int side = holds_expr(ARG(expr, 1), m->place);
    if (side && holds_expr(ARG(expr, 0), m->place)) return false;
    Combiner combiner = {0};
    if (is_extreme(expr))
        combiner.extreme =
            extreme_intrinsic(expr->intrinsic->meaning, !is_integer(own) && (side || expr->intrinsic->spreads_nan));
    else if (is_logical(expr->op))
        combiner.op = expr->op == OP_AND ? OP_BIT_AND : OP_BIT_OR;
    else if (expr->op == OP_MUL || is_bitwise(expr->op))
        combiner.op = expr->op;
    else if (expr->op == OP_ADD || (expr->op == OP_SUB && !side))
        combiner.op = OP_ADD;
    else
        return false;
    return note_operation(m, combiner) && follows(m, ARG(expr, side));
}

bool match_update(const Stmt *assignment, Combiner *combiner) {
    Match m = {assignment->exprs.items[0]};
    const Expr *value = LAST(assignment->exprs);
    if (!holds_expr(value, m.place) || !follows(&m, value) || !m.operations) return false;
    *combiner = m.combiner;
    return !m.is_narrowed || m.combiner.extreme || m.combiner.op == OP_BIT_OR || m.combiner.op == OP_MUL;
}

static bool spread_within(Expr *expr, void *place) {
    if (is_extreme(expr) && !is_integer(expr->type) && holds_expr(ARG(expr, 1), place))
        expr->intrinsic = extreme_intrinsic(expr->intrinsic->meaning, true);
    return true;
}

void spread_nan(Stmt *update) {
    ir_visit_expr(LAST(update->exprs), spread_within, update->exprs.items[0]);
}

static Expr *with_place_as(Context *cx, const Expr *expr, const Expr *place, Expr *value) {
    if (ir_same(expr, place)) return value;
    Expr *copy = ir_copy_expr(cx, expr, NULL);
    EACH(arg, expr->args)
        if (holds_expr(arg, place)) ARG(copy, arg_index) = with_place_as(cx, arg, place, value);
    return copy;
}

Expr *update_operand(Context *cx, const Stmt *update, Combiner combiner) {
    const Expr *place = update->exprs.items[0], *operation = unconverted(LAST(update->exprs));
    bool is_plain = operation->args.count == 2 && !is_conversion(operation);
    for (int side = 0; is_plain && side < 2; side++) {
        if (!ir_same(unconverted(ARG(operation, side)), place)) continue;
        Expr *operand = ir_copy_expr(cx, ARG(operation, !side), NULL);
        bool subtracts = operation->kind == EXPR_BINARY && operation->op == OP_SUB;
        return ir_cast(cx, place->type, subtracts ? ir_unary(cx, OP_NEG, operand) : operand);
    }
    return with_place_as(cx, LAST(update->exprs), place, combiner_identity(cx, combiner, place->type));
}

// `place = value if test else place`, or with `if_true` false the other way round, as a min or max. NULL if it is none.
static Expr *as_extreme(Context *cx, const Expr *place, const Expr *test, Expr *value, bool if_true) {
    if (test->kind == EXPR_UNARY && test->op == OP_NOT) return as_extreme(cx, place, ARG(test, 0), value, !if_true);
    if (test->kind != EXPR_BINARY || test->op < OP_LT || test->op > OP_GE) return NULL;
    int side = ir_same(unwidened(ARG(test, 1)), place);
    Expr *other = unwidened(ARG(test, !side));
    if (!ir_same(unwidened(ARG(test, side)), place) || holds_expr(other, place) ||
        !ir_same(unwidened(ir_cast(cx, place->type, other)), unwidened(value)) ||
        (is_float(other->type) && !is_float(place->type)))
        return NULL;
    bool value_is_larger = (test->op == OP_GT || test->op == OP_GE) == side;
    Meaning meaning = value_is_larger == if_true ? MEANS_MAX : MEANS_MIN;
    const Type *type = type_mix(cx, type_promote(place->type), type_promote(other->type));
    // No type holds both a u64 and a signed integer, so the value is first brought within the place's range.
    if (type == T_U64 && (is_signed(place->type) || is_signed(other->type))) {
        const Type *own = is_signed(other->type) ? T_I64 : T_U64;
        other = ir_intrinsic(cx, extreme_intrinsic(own == T_I64 ? MEANS_MAX : MEANS_MIN, false), own,
                             EXPRS(cx, ir_cast(cx, own, other), ir_int(cx, own, own == T_I64 ? 0 : INT64_MAX)));
        type = own == T_I64 ? T_U64 : T_I64;
    }
    Combiner combiner = {.extreme = extreme_intrinsic(meaning, !if_true && is_float(type))};
    return ir_cast(cx, place->type, combiner_apply(cx, combiner, ir_cast(cx, type, (Expr *)place), other));
}

// Finds the comparison among the terms of an `and`, and leaves the other terms in `others`.
static Expr *extreme_among(Context *cx, const Stmt *assignment, Expr *test, Expr **others) {
    const Expr *place = assignment->exprs.items[0];
    if (test->kind != EXPR_BINARY || test->op != OP_AND)
        return as_extreme(cx, place, test, LAST(assignment->exprs), true);
    int side = holds_expr(ARG(test, 1), place);
    if (side && holds_expr(ARG(test, 0), place)) return NULL;
    if (side) *others = ir_and(cx, *others, ARG(test, 0));
    Expr *update = extreme_among(cx, assignment, ARG(test, side), others);
    if (!side) *others = ir_and(cx, *others, ARG(test, 1));
    return update;
}

Stmt *choice_as_update(Context *cx, const Stmt *stmt) {
    bool is_guard = stmt->kind == STMT_IF && stmt->body.count == 1 && !stmt->orelse.count;
    const Stmt *assignment = is_guard ? stmt->body.items[0] : stmt;
    if (assignment->kind != STMT_ASSIGN || !is_number(assignment->exprs.items[0]->type)) return NULL;
    Expr *place = assignment->exprs.items[0], *others = NULL, *update = NULL;
    const Expr *choice = unconverted(LAST(assignment->exprs));
    if (is_guard) update = extreme_among(cx, assignment, stmt->exprs.items[0], &others);
    for (int kept = 1; !is_guard && !update && choice->kind == EXPR_SELECT && kept <= 2; kept++)
        if (ir_same(unconverted(ARG(choice, kept)), place) && type_bits(choice->type) >= type_bits(place->type))
            update = as_extreme(cx, place, ARG(choice, 0), ir_cast(cx, place->type, ARG(choice, 3 - kept)), kept == 2);
    if (!update) return NULL;
    Block block = {0};
    ir_assign(cx, others ? &ir_if(cx, &block, stmt->span, others)->body : &block, assignment->span, place, update);
    return block.items[0];
}
