// Marks what C would do unasked, so that the printer can leave it out: widening casts, the suffixes of small constants,
// and the repeated place in `x = x + y`.
//
//     n = n + INT64_C(1)           becomes      n += 1
//     wide = (int64_t)narrow                    wide = narrow
#include "lower/passes.h"

static bool keeps_value(const Type *to, const Type *from) {
    if (!is_number(to) || !is_number(from)) return from->kind == TYPE_BUFFER && to->element == from->element;
    if (is_float(to)) return is_float(from) && type_bits(from) < type_bits(to);
    return is_integer(from) && type_holds(to, type_lowest(from)) && type_holds(to, type_highest(from));
}

static bool is_volatile(const Expr *expr) {
    return expr->kind == EXPR_VAR && expr->var->storage.qualifiers & QUALIFIER_VOLATILE;
}

static bool is_implicit(const Expr *expr) {
    return expr->kind == EXPR_CAST && expr->implicit;
}

static bool hide_suffix(Context *cx, Expr *expr) {
    if (expr->kind != EXPR_CONST || !is_integer(expr->type) || expr->type == T_I32 || type_bits(expr->type) < 32 ||
        !type_holds(T_I32, expr->integer))
        return false;
    *expr = (Expr){EXPR_CAST, .type = expr->type, expr->span, EXPRS(cx, ir_int(cx, T_I32, expr->integer)),
                   .implicit = true};
    return true;
}

// Hides a widening cast on a value that C converts anyway, as in an assignment.
static void hide_widening(Context *cx, Expr *expr) {
    if (!hide_suffix(cx, expr) && expr->kind == EXPR_CAST)
        expr->implicit |= keeps_value(expr->type, ARG(expr, 0)->type) && !is_volatile(ARG(expr, 0));
}

// Hides the cast on an operand whose partner has the operation's type, since C's usual conversions give it that type
// too. Returns whether it did.
static bool hide_conversion(Context *cx, Expr *expr, bool compares) {
    if (hide_suffix(cx, expr)) return true;
    if (expr->kind != EXPR_CAST || !is_number(expr->type) || !is_number(ARG(expr, 0)->type)) return false;
    const Type *from = ARG(expr, 0)->type, *to = expr->type;
    // To C, a test such as isfinite(x) is an int, and compilers warn of an int beside an unsigned number.
    if (compares && from == T_BOOL && is_integer(to) && !is_signed(to)) return false;
    bool reinterprets = !compares && is_integer(from) &&
                        ((is_float(to) && ARG(expr, 0)->kind != EXPR_SELECT) ||
                         (is_integer(to) && !is_signed(to) && type_bits(to) >= type_bits(from) && type_bits(to) >= 32));
    return expr->implicit = keeps_value(to, from) || reinterprets;
}

static void hide_pair(Context *cx, Expr *left, Expr *right, bool compares) {
    if (left->type == T_I32) { // promotion needs no partner
        hide_widening(cx, left);
        hide_widening(cx, right);
    } else {
        // One operand must keep its type. A constant is the first choice to lose it.
        bool left_first = left->kind == EXPR_CONST;
        Expr *first = left_first ? left : right;
        Expr *second = left_first ? right : left;
        if (!hide_conversion(cx, first, compares)) hide_conversion(cx, second, compares);
    }
}

static bool is_test(const Expr *expr) {
    return is_implicit(expr) ? is_test(ARG(expr, 0)) : expr->type == T_BOOL;
}

static bool makes_call(const Expr *expr) {
    EACH(arg, expr->args)
        if (makes_call(arg)) return true;
    return expr->kind == EXPR_CALL || expr->kind == EXPR_C_CALL;
}

static bool tidy_expr(Expr *expr, void *cx) {
    if (expr->kind == EXPR_BINARY && is_shift(expr->op))
        hide_widening(cx, ARG(expr, 1));
    else if (expr->kind == EXPR_BINARY)
        hide_pair(cx, ARG(expr, 0), ARG(expr, 1), is_comparison(expr->op));

    // clang warns of `|` between two tests when the second makes a call.
    if (expr->kind == EXPR_BINARY && is_bitwise(expr->op) && is_test(ARG(expr, 0)) && is_test(ARG(expr, 1)) &&
        makes_call(ARG(expr, 1)))
        ARG(expr, 1) = ir_expr(cx, EXPR_CAST, expr->type == T_BOOL ? T_I32 : expr->type, EXPRS(cx, ARG(expr, 1)));

    if (expr->kind == EXPR_SELECT) hide_pair(cx, ARG(expr, 1), ARG(expr, 2), true);
    if (expr->kind == EXPR_AT || expr->kind == EXPR_LANE) hide_widening(cx, ARG(expr, 1));
    if (expr->kind == EXPR_CALL || expr->kind == EXPR_LAUNCH)
        EACH(arg, expr->args) hide_widening(cx, arg);

    // C computes narrow integers in int, and C++ refuses to narrow inside braces.
    EACH(arg, expr->kind == EXPR_MAKE ? expr->args : NO_EXPRS)
        if (is_integer(arg->type) && type_bits(arg->type) < 32 &&
            (arg->kind == EXPR_SELECT || arg->kind == EXPR_C_CALL || (arg->kind == EXPR_BINARY && is_bitwise(arg->op))))
            ARG(expr, arg_index) = ir_expr(cx, EXPR_CAST, arg->type, EXPRS(cx, arg));
    if (expr->kind == EXPR_MAKE || (expr->kind == EXPR_C_CALL && expr->c.origin == FROM_SUPPORT))
        EACH(arg, expr->args) hide_suffix(cx, arg);
    return true;
}

// Whether `place op= right` means the same as assigning `value`, which is then cut down to `place op right`.
static bool make_compound(const Expr *place, Expr **value) {
    Expr *operation = (*value)->kind == EXPR_CAST && is_number(place->type) ? ARG(*value, 0) : *value;
    if (operation->kind != EXPR_BINARY || operation->op > OP_BIT_OR || place->type == T_BOOL) return false;
    const Expr *left = ARG(operation, 0);
    if (left->kind == EXPR_CAST && is_number(place->type)) {
        bool follows_right =
            !is_shift(operation->op) && type_bits(left->type) >= type_bits(place->type) && !is_signed(left->type);
        if (follows_right || left->type == type_promote(place->type)) left = ARG(left, 0);
    }

    // gcc warns when it sees that the implicit narrowing changes a value, as in `byte |= 256`.
    Interval right = interval_of(ARG(operation, 1));
    if (is_integer(place->type) && is_integer(operation->type) &&
        (is_bitwise(operation->op) || operation->op == OP_MUL) && type_bits(place->type) < type_bits(operation->type) &&
        !(type_holds(place->type, right.low) && type_holds(place->type, right.high)))
        return false;

    bool shifts_narrow = is_shift(operation->op) && place->type != type_promote(place->type);
    if (!ir_same(left, place) || shifts_narrow ||
        (is_bitwise(operation->op) && ir_same(ARG(operation, 0), ARG(operation, 1))))
        return false;
    *value = operation;
    return true;
}

static bool tidy_stmt(Stmt *stmt, void *cx) {
    Expr **exprs = stmt->exprs.items;
    if (stmt->kind == STMT_ASSIGN && !stmt->assign.declares &&
        (stmt->assign.compound = make_compound(exprs[0], &exprs[1]))) {
        if (exprs[1]->type == type_promote(exprs[0]->type)) hide_widening(cx, ARG(exprs[1], 1));
        ir_visit_expr(exprs[0], tidy_expr, cx);
        ir_visit_expr(ARG(exprs[1], 1), tidy_expr, cx);
        return true;
    }
    EACH(expr, stmt->exprs) {
        if (!is_implicit(expr)) hide_widening(cx, expr);
        ir_visit_expr(expr, tidy_expr, cx);
    }
    return true;
}

void tidy(Context *cx, Function *function) {
    ir_visit_stmts(function->body, tidy_stmt, cx);
}
