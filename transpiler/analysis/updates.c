// Implements updates.h by matching patterns on the IR of one statement, or of a load and the store that follows it.
#include "analysis/updates.h"

#include "analysis/ranges/ranges.h"

// The conversion of a number to bool is a comparison with zero.
static bool is_conversion(const Expr *expr) {
    return expr->kind == EXPR_CAST || (expr->kind == EXPR_BINARY && expr->op == OP_NE && ir_is_int(ARG(expr, 1), 0));
}

static const Expr *unconverted(const Expr *expr) {
    while (expr->kind == EXPR_CAST) expr = ARG(expr, 0);
    return expr;
}

// Strips the conversions that keep the order of numbers.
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
    bool is_narrowed; // the result is converted to bool, from operands that need not be bools
} Match;

static bool note_operation(Match *m, Combiner combiner) {
    if (!m->operations++) m->combiner = combiner;
    return combiner_join(&m->combiner, combiner);
}

// Follows the chain of operations from `expr`, which holds the place, down to the place. Says whether they are all of
// one kind.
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
        return !mentions_expr(ARG(expr, 0), m->place) && mentions_expr(ARG(expr, 1), m->place) &&
               mentions_expr(ARG(expr, 2), m->place) && follows(m, ARG(expr, 1)) && follows(m, ARG(expr, 2));
    if (expr->kind != EXPR_BINARY && !ir_is_extreme(expr)) return false;
    int side = mentions_expr(ARG(expr, 1), m->place);
    if (side && mentions_expr(ARG(expr, 0), m->place)) return false;

    Combiner combiner = {0};
    if (ir_is_extreme(expr))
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
    if (!mentions_expr(value, m.place) || !follows(&m, value)) return false;
    // The IR's constructors fold an integer's `place += 0` and `place *= 1` to `place = place`.
    if (!m.operations && (!is_integer(m.place->type) || m.place->type == T_BOOL)) return false;
    if (!m.operations) m.combiner.op = OP_ADD;
    *combiner = m.combiner;
    return !m.is_narrowed || m.combiner.extreme || m.combiner.op == OP_BIT_OR || m.combiner.op == OP_MUL;
}

static bool spread_within(Expr *expr, void *place) {
    if (ir_is_extreme(expr) && !is_integer(expr->type) && mentions_expr(ARG(expr, 1), place))
        expr->intrinsic = extreme_intrinsic(expr->intrinsic->meaning, true);
    return true;
}

void spread_nan(Stmt *update) {
    ir_visit_expr(LAST(update->exprs), spread_within, update->exprs.items[0]);
}

bool extreme_may_wrap(const Stmt *update, Combiner combiner) {
    const Expr *value = LAST(update->exprs);
    if (!combiner.extreme || value->kind != EXPR_CAST || !is_integer(value->type) || !is_integer(ARG(value, 0)->type))
        return false;
    Interval known = interval_of(ARG(value, 0));
    return combiner.extreme->meaning == MEANS_MAX ? known.high > type_highest(value->type)
                                                  : known.low < type_lowest(value->type);
}

Expr *with_place_as(Context *cx, const Expr *expr, const Expr *place, Expr *value) {
    if (ir_same(expr, place)) return value;
    Expr *copy = ir_copy_expr(cx, expr, NULL);
    EACH(arg, expr->args)
        if (mentions_expr(arg, place)) ARG(copy, arg_index) = with_place_as(cx, arg, place, value);
    return copy;
}

Expr *update_operand(Context *cx, const Stmt *update, Combiner combiner) {
    const Expr *place = update->exprs.items[0], *operation = unconverted(LAST(update->exprs));
    bool is_plain = operation->args.count == 2 && !is_conversion(operation) &&
                    (!combiner.extreme || operation->type == place->type);
    for (int side = 0; is_plain && side < 2; side++) {
        if (!ir_same(unconverted(ARG(operation, side)), place)) continue;
        Expr *operand = ir_copy_expr(cx, ARG(operation, !side), NULL);
        bool subtracts = operation->kind == EXPR_BINARY && operation->op == OP_SUB;
        return ir_cast(cx, place->type, subtracts ? ir_unary(cx, OP_NEG, operand) : operand);
    }
    return with_place_as(cx, LAST(update->exprs), place, combiner_identity(cx, combiner, place->type));
}

// Rewrites `place = value if test else place` as a min or a max, or returns NULL. With `if_true` false the two
// alternatives change places.
static Expr *as_extreme(Context *cx, const Expr *place, const Expr *test, Expr *value, bool if_true) {
    if (test->kind == EXPR_UNARY && test->op == OP_NOT) return as_extreme(cx, place, ARG(test, 0), value, !if_true);
    if (test->kind != EXPR_BINARY || test->op < OP_LT || test->op > OP_GE) return NULL;
    int side = ir_same(unwidened(ARG(test, 1)), place);
    Expr *other = unwidened(ARG(test, !side));
    if (!ir_same(unwidened(ARG(test, side)), place) || mentions_expr(other, place) ||
        !ir_same(unwidened(ir_cast(cx, place->type, other)), unwidened(value)) ||
        (is_float(other->type) && !is_float(place->type)))
        return NULL;

    bool value_is_larger = (test->op == OP_GT || test->op == OP_GE) == side;
    Meaning meaning = value_is_larger == if_true ? MEANS_MAX : MEANS_MIN;
    const Type *type = type_mix(cx, type_promote(place->type), type_promote(other->type));
    // No type holds both a u64 and a signed integer, so the value is first brought within the place's range.
    if (type == T_U64 && (is_signed(place->type) || is_signed(other->type))) {
        bool is_value_signed = is_signed(other->type);
        const Type *own = is_value_signed ? T_I64 : T_U64;
        const Intrinsic *clamp = extreme_intrinsic(is_value_signed ? MEANS_MAX : MEANS_MIN, false);
        BigInt limit = is_value_signed ? 0 : INT64_MAX;
        other = ir_intrinsic(cx, clamp, own, EXPRS(cx, ir_cast(cx, own, other), ir_int(cx, own, limit)));
        type = is_value_signed ? T_U64 : T_I64;
    }
    Combiner combiner = {.extreme = extreme_intrinsic(meaning, !if_true && is_float(type))};
    return ir_cast(cx, place->type, combiner_apply(cx, combiner, ir_cast(cx, type, (Expr *)place), other));
}

// Finds the comparison among the terms of an `and`, and leaves the other terms in `others`.
static Expr *extreme_among(Context *cx, const Stmt *assignment, Expr *test, Expr **others) {
    const Expr *place = assignment->exprs.items[0];
    if (test->kind != EXPR_BINARY || test->op != OP_AND)
        return as_extreme(cx, place, test, LAST(assignment->exprs), true);
    int side = mentions_expr(ARG(test, 1), place);
    if (side && mentions_expr(ARG(test, 0), place)) return NULL;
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

bool is_flag_update(const Stmt *assignment) {
    const Expr *place = assignment->exprs.items[0], *value = LAST(assignment->exprs);
    bool sets_bool =
        place->type == T_BOOL && value->kind == EXPR_BINARY && (value->op == OP_BIT_OR || value->op == OP_BIT_AND);
    return (sets_bool && ir_same(ARG(value, 0), place) ? ARG(value, 1) : value)->kind == EXPR_CONST;
}

static bool stores_to_memory(const Stmt *stmt) {
    return stmt->kind == STMT_ASSIGN && !ir_place_var(stmt->exprs.items[0]);
}

static const Stmt *store_in(const Stmt *stmt) {
    if (stmt->kind == STMT_IF && stmt->body.count == 1 && !stmt->orelse.count) stmt = stmt->body.items[0];
    return stores_to_memory(stmt) ? stmt : NULL;
}

bool may_start_update(const Stmt *stmt) {
    if (stmt->kind != STMT_ASSIGN || stmt->exprs.items[0]->kind != EXPR_VAR) return store_in(stmt);
    return (ir_expr_effects(LAST(stmt->exprs)) & (EFFECT_READS | EFFECTS_ORDERED)) == EFFECT_READS;
}

// Sees through a helper that only computes: `larger(h[k], x)` is the choice that its body makes.
static Expr *expanded(Context *cx, Expr *value, const Expr *place) {
    Expr *call = (Expr *)unconverted(value);
    if (call->kind != EXPR_CALL || !mentions_expr(call, place) || call->function->effects & ~(unsigned)EFFECT_SCALAR)
        return value;

    Block body = call->function->body;
    const Stmt *first = body.items[0];
    Map arguments = {0};
    EACH(param, call->function->params) map_set_at(&cx->arena, &arguments, param, ARG(call, param_index));
    Expr *result = first->kind == STMT_RETURN ? first->exprs.items[0] : NULL;
    Block rest = first->orelse.count ? first->orelse : (Block){body.items + 1, body.count - 1, 0};
    if (first->kind == STMT_IF && first->body.count && first->body.items[0]->kind == STMT_RETURN && rest.count &&
        rest.items[0]->kind == STMT_RETURN)
        result =
            ir_select(cx, first->exprs.items[0], first->body.items[0]->exprs.items[0], rest.items[0]->exprs.items[0]);
    return result ? ir_cast(cx, value->type, ir_copy_expr(cx, result, &arguments)) : value;
}

// Whether the value updates the place in a way whose order matters, as do `h[k] += 0.5` on integers and a struct made
// from the old one's fields.
static bool is_ordered_update(Context *cx, Expr *place, Expr *value) {
    while (is_conversion(value)) value = ARG(value, 0);
    if (value->kind == EXPR_MAKE && place->type->kind == TYPE_TUPLE) {
        EACH(member, value->args)
            if (is_ordered_update(cx, ir_member(cx, place, member_index), member)) return true;
        return false;
    }
    bool combines = value->kind == EXPR_BINARY && (value->op <= OP_MUL || is_bitwise(value->op));
    return (combines || ir_is_extreme(value)) &&
           (ir_same(unconverted(ARG(value, 0)), place) ||
            (ir_same(unconverted(ARG(value, 1)), place) && (!combines || value->op != OP_SUB))) &&
           mentions_expr(ARG(value, 0), place) != mentions_expr(ARG(value, 1), place);
}

// Matches `stmt` as an update. `written` is a copy of it, with any loaded value in its variable's place.
static Update update_of(Context *cx, Stmt *stmt, Stmt *written) {
    Stmt *store = (Stmt *)store_in(written);
    if (store == written) LAST(store->exprs) = expanded(cx, LAST(store->exprs), store->exprs.items[0]);
    Stmt *extreme = choice_as_update(cx, written);
    Update update = {stmt, .plain = extreme ? extreme : written};
    if (!extreme && store != written) return (Update){0};
    store = (Stmt *)store_in(update.plain);
    Expr *place = store->exprs.items[0];
    update.commutes = is_number(place->type) && match_update(store, &update.how);
    if (update.commutes) spread_nan(store);
    return update.commutes || is_ordered_update(cx, place, LAST(store->exprs)) ? update : (Update){0};
}

static Stmt *copy_of(Context *cx, Stmt *stmt, const Map *replacements) {
    return ir_copy_block(cx, ir_block_of(&stmt), replacements).items[0];
}

Update find_update(Context *cx, Block block, const Map *mentions) {
    enum { FURTHEST_STORE = 16 };
    Stmt *first = block.items[0];
    const Stmt *store = store_in(first);
    if (store) {
        const Expr *reader = first == store ? LAST(store->exprs) : first->exprs.items[0];
        if (!mentions_expr(reader, store->exprs.items[0])) return (Update){0};
        return update_of(cx, first, copy_of(cx, first, NULL));
    }

    const Var *var = first->exprs.items[0]->var;
    Expr *loaded = LAST(first->exprs);
    for (int i = 1; i < block.count && i <= FURTHEST_STORE; i++) {
        Stmt *stmt = block.items[i];
        if (!(store = store_in(stmt)) || !mentions_expr(loaded, store->exprs.items[0])) continue;
        Block between = {block.items + 1, i - 1, 0};
        Map uses = count_mentions(cx, ir_block_of(&stmt)), replacement = {0};
        EACH(entry, ir_assigned_vars(cx, between).entries)
            if (mentions_var(loaded, entry.key)) return (Update){0};
        if (count_of(&uses, var) + 1 != count_of(mentions, var) ||
            (!ir_is_stored(loaded) && ir_block_effects(between) & EFFECT_WRITES))
            return (Update){0};
        map_set_at(&cx->arena, &replacement, var, loaded);
        Update update = update_of(cx, stmt, copy_of(cx, stmt, &replacement));
        update.load = first;
        return update;
    }
    return (Update){0};
}

Relaxation match_relaxation(Context *cx, const Stmt *branch) {
    Relaxation relaxation = {.only_flags = !branch->orelse.count};
    EACH(stmt, branch->body) {
        Stmt alone = {STMT_IF, branch->span, branch->exprs, ir_block_of(&stmt)};
        bool may_be =
            !relaxation.place && stores_to_memory(stmt) && mentions_expr(branch->exprs.items[0], stmt->exprs.items[0]);
        Update update = may_be ? update_of(cx, stmt, copy_of(cx, &alone, NULL)) : (Update){0};
        if (update.stmt) {
            update.plain = (Stmt *)store_in(update.plain);
            relaxation = (Relaxation){stmt->exprs.items[0], update, relaxation.only_flags};
        } else {
            relaxation.only_flags &= stmt->kind == STMT_ASSIGN && is_flag_update(stmt);
        }
    }
    return relaxation;
}
