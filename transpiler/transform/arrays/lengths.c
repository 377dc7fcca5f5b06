// Simplifies expressions by what is known of arrays, and keeps each length in one form, so that equal ones look alike.
//
//     len(u[1:-1]), len(u[2:])     both become    max(len(u) - 2, 0)
//     stretch(i, n)                becomes        i, in a loop up to n
//     row[j], where row = a[i]     becomes        a[i, j], if j is known to be in range
#include "transform/arrays/lengths.h"

enum { MOST_EQUALITIES = 256 };

static bool is_operator(const Expr *expr, Operator op) {
    return expr->kind == EXPR_BINARY && expr->op == op;
}

static bool is_pure(const Expr *expr) {
    return !ir_has_check(expr) && !(ir_expr_effects(expr) & ~(unsigned)EFFECT_SCALAR);
}

bool is_stable(const Shaper *s, const Expr *expr) {
    return is_pure(expr) && is_invariant(expr, &s->unstable);
}

static bool mentions_only_params(const Shaper *s, const Expr *expr) {
    EACH(arg, expr->args)
        if (!mentions_only_params(s, arg)) return false;
    EACH(param, expr->kind == EXPR_VAR ? s->f->function->params : (Vars){0})
        if (param == expr->var) return true;
    return expr->kind != EXPR_VAR && expr->kind != EXPR_CALL;
}

bool is_of_arguments(const Shaper *s, const Expr *expr) {
    return is_stable(s, expr) && mentions_only_params(s, expr);
}

// Whether the value is from 0 to far below the highest integer, so that adding or multiplying two keeps it so.
bool is_natural(const Shaper *s, const Expr *expr) {
    const Knowledge *known = knowledge_of(s, expr);
    if (known && known->first) return is_natural(s, known->first);
    expr = defined_as(s, expr);
    if (is_int(expr)) return expr->integer >= 0;
    if (ir_means(expr, MEANS_MAX)) return is_natural(s, ARG(expr, 0)) || is_natural(s, ARG(expr, 1));
    if (ir_means(expr, MEANS_MIN) || ir_means(expr, MEANS_BROADCAST) || is_operator(expr, OP_ADD) ||
        is_operator(expr, OP_MUL) || is_operator(expr, OP_FLOORDIV))
        return is_natural(s, ARG(expr, 0)) && is_natural(s, ARG(expr, 1));
    return ir_is_shape(expr) || ir_means(expr, MEANS_SLICE_COUNT) || ir_means(expr, MEANS_SLICE_FIRST) ||
           ir_means(expr, MEANS_POSITION) || ir_means(expr, MEANS_STRETCH);
}

// Takes a constant off the end of a sum, and gives the rest, or NULL if that was all.
static const Expr *without_offset(const Expr *expr, BigInt *offset) {
    *offset = is_int(expr) ? expr->integer : 0;
    if (is_int(expr)) return NULL;
    if (!(is_operator(expr, OP_ADD) || is_operator(expr, OP_SUB)) || !is_int(ARG(expr, 1))) return expr;
    *offset = expr->op == OP_ADD ? ARG(expr, 1)->integer : -ARG(expr, 1)->integer;
    return ARG(expr, 0);
}

// Gives `stop - start` for a slice by 1 of a constant width, such as `i : i + 3`, and otherwise -1.
static BigInt slice_width(const Shaper *s, const Expr *count) {
    if (!ir_means(count, MEANS_SLICE_COUNT) || !ir_is_int(ARG(count, 2), 1)) return -1;
    BigInt start = 0, stop = 0;
    const Expr *from = without_offset(defined_as(s, ARG(count, 0)), &start),
               *to = without_offset(defined_as(s, ARG(count, 1)), &stop);
    if (from && to ? !ir_same(from, to) : from || to || (start < 0) != (stop < 0)) return -1;
    return stop >= start ? stop - start : -1;
}

static bool is_at_most_one(const Shaper *s, const Expr *length) {
    length = defined_as(s, length);
    return is_int(length) ? length->integer <= 1 : slice_width(s, length) == 0 || slice_width(s, length) == 1;
}

// Gives n of `max(n - k, 0)` and sets k. Any other length is its own n.
static Expr *unshortened(Expr *length, BigInt *by) {
    *by = 0;
    if (!ir_means(length, MEANS_MAX) || !ir_is_int(ARG(length, 1), 0)) return length;
    Expr *whole = (Expr *)without_offset(ARG(length, 0), by);
    if (whole && (*by = -*by) > 0) return whole;
    *by = 0;
    return length;
}

static Expr *shortened(Context *cx, Expr *length, BigInt by) {
    BigInt before = 0;
    if (is_int(length)) return ir_int(cx, T_I64, length->integer > by ? length->integer - by : 0);
    if (!by) return length;
    length = unshortened(length, &before);
    return ir_apply(cx, MEANS_MAX, T_I64,
                    EXPRS(cx, ir_binary(cx, OP_SUB, length, ir_int(cx, T_I64, before + by)), ir_i64(cx, 0)));
}

// Orders an equality so that the simpler side is the one to be written. It has no sides if neither can stand for the
// other.
static Equality oriented(const Shaper *s, Expr *a, Expr *b) {
    bool prefers_b =
        is_int(b) || (!is_int(a) && (is_of_arguments(s, a) != is_of_arguments(s, b) ? is_of_arguments(s, b)
                                                                                    : ir_size(b) < ir_size(a)));
    Equality equality = prefers_b ? (Equality){a, b} : (Equality){b, a};
    return is_int(equality.from) || mentions_expr(equality.to, equality.from) ? (Equality){0} : equality;
}

static bool shares_a_length(const Expr *a, const Expr *b) {
    if (ir_is_shape(a) || a->kind == EXPR_VAR) return mentions_expr(b, a);
    EACH(arg, a->args)
        if (shares_a_length(arg, b)) return true;
    return false;
}

bool assume_equal(Shaper *s, Expr *a, Expr *b) {
    Context *cx = s->cx;
    Assumptions *assumed = s->f->assumed;
    if (ir_same(a, b)) return true;
    if (!assumed || s->branches || !is_of_arguments(s, a) || !is_of_arguments(s, b) ||
        s->f->equalities.count == MOST_EQUALITIES)
        return false;
    BigInt a_by = 0, b_by = 0;
    Expr *a_whole = unshortened(a, &a_by), *b_whole = unshortened(b, &b_by);
    if (a_by && a_by == b_by) return assume_equal(s, a_whole, b_whole);
    Equality equality = oriented(s, a, b);
    if (!equality.from || (a_by != b_by && ir_same(a_whole, b_whole))) return false;
    if (s->expected.entries.count && !s->out && shares_a_length(a, b)) return false; // an array that grows in a loop
    PUSH(&cx->arena, s->f->equalities, equality);
    Expr *differ = ir_binary(cx, OP_NE, ir_copy_expr(cx, a, NULL), ir_copy_expr(cx, b, NULL));
    assumed->unless = assumed->unless ? ir_binary(cx, OP_OR, assumed->unless, differ) : differ;
    return true;
}

bool learn_equal(Shaper *s, Expr *a, Expr *b) {
    Equality equality =
        is_stable(s, a) && is_stable(s, b) && s->learnt.count < MOST_EQUALITIES ? oriented(s, a, b) : (Equality){0};
    if (equality.from) PUSH(&s->cx->arena, s->learnt, equality);
    return equality.from;
}

static Expr *by_equalities(Shaper *s, Expr *expr) {
    for (int i = 0; expr->type == T_I64 && !is_int(expr) && i < s->f->equalities.count + s->learnt.count; i++) {
        Equality equality = i < s->learnt.count ? s->learnt.items[i] : s->f->equalities.items[i - s->learnt.count];
        if (!ir_same(equality.from, expr) || ir_has_check(expr)) continue;
        if (map_get_at(&s->rewriting, equality.from)) continue; // two equalities may lead back to each other
        guard_stack(s->cx, s->f->function->span);
        map_set_at(&s->cx->arena, &s->rewriting, equality.from, expr);
        Expr *other = simplified(s, equality.to);
        map_set_at(&s->cx->arena, &s->rewriting, equality.from, NULL);
        return other;
    }
    return expr;
}

static BigInt slice_end(BigInt bound, BigInt length, bool is_backward) {
    if (bound < 0) return bound + length < 0 ? -is_backward : bound + length;
    return bound >= length ? length - is_backward : bound;
}

static Expr *fold_slice(Shaper *s, Expr *expr) {
    Context *cx = s->cx;
    Expr *start = ARG(expr, 0), *stop = ARG(expr, 1), *step = ARG(expr, 2), *length = ARG(expr, 3);
    bool is_count = ir_means(expr, MEANS_SLICE_COUNT);
    if (is_int(start) && is_int(stop) && is_int(step) && is_int(length) && step->integer) {
        BigInt first = slice_end(start->integer, length->integer, step->integer < 0),
               by = step->integer < 0 ? -step->integer : step->integer;
        BigInt reach =
            (slice_end(stop->integer, length->integer, step->integer < 0) - first) * (step->integer < 0 ? -1 : 1);
        BigInt count = reach > 0 ? (reach + by - 1) / by : 0;
        return ir_int(cx, T_I64, is_count ? count : count ? first : 0);
    }
    if (!is_count) return ir_is_int(start, 0) && ir_is_int(step, 1) ? start : expr;
    if (ir_is_int(step, -1) && ir_is_int(start, -1) && ir_is_int(stop, INT64_MIN)) return length;
    if (!ir_is_int(step, 1)) return expr;

    bool is_open = ir_same(stop, length);
    if (is_int(start) && start->integer >= 0 && start->integer < NDT_LONGEST_AXIS &&
        (is_open || (is_int(stop) && stop->integer < 0 && -stop->integer < NDT_LONGEST_AXIS)))
        return shortened(cx, length, start->integer - (is_open ? 0 : stop->integer));
    BigInt width = is_open && is_int(start) ? -start->integer : slice_width(s, expr);
    Expr *whole = ir_int(cx, T_I64, width);
    return width > 0 && width <= SMALL_AXIS && assume_equal(s, by_equalities(s, expr), whole) ? whole : expr;
}

// Whether the index is a loop's counter that stays below the length.
static bool counts_below(Shaper *s, const Expr *index, const Expr *length) {
    const Knowledge *known = knowledge_of(s, index);
    if (is_int(index) && is_int(length)) return index->integer >= 0 && index->integer < length->integer;
    if (!known || !known->stop || !is_natural(s, index)) return false;
    const Expr *stop = simplified(s, known->stop), *made = defined_as(s, stop);
    if (is_int(stop) && is_int(length)) return stop->integer <= length->integer;
    for (int side = 0; side < 2 && ir_means(made, MEANS_BROADCAST); side++)
        if (ir_same(ARG(made, side), length) && is_at_most_one(s, ARG(made, !side))) return true;
    return ir_same(stop, length);
}

// Whether `whole` is what `length` and others have been broadcast to.
static bool is_broadcast_of(const Shaper *s, const Expr *whole, const Expr *length) {
    const Expr *made = defined_as(s, whole);
    return ir_same(whole, length) || (ir_means(made, MEANS_BROADCAST) && (is_broadcast_of(s, ARG(made, 0), length) ||
                                                                          is_broadcast_of(s, ARG(made, 1), length)));
}

static Expr *fold_broadcast(Shaper *s, Expr *expr) {
    Expr *a = ARG(expr, 0), *b = ARG(expr, 1), *no = ir_int(s->cx, T_BOOL, false);
    switch (expr->intrinsic->meaning) {
    case MEANS_BROADCAST:
        if (ir_is_int(a, 1) || is_broadcast_of(s, b, a)) return b;
        if (ir_is_int(b, 1) || is_broadcast_of(s, a, b) || is_int(a)) return a;
        return is_int(b) ? b : expr;
    case MEANS_STRETCH:
        if (is_at_most_one(s, b) || ir_is_int(a, 0)) return ir_i64(s->cx, 0);
        if (ir_means(a, MEANS_STRETCH) && is_broadcast_of(s, ARG(a, 1), b)) ARG(expr, 0) = a = ARG(a, 0);
        return is_int(b) || counts_below(s, a, b) ? a : expr;
    case MEANS_CLASH:
        if (ir_is_int(a, 1)) return no;
        break;
    default: break;
    }
    if (ir_is_int(b, 1) || assume_equal(s, a, b)) return no;
    if (is_int(a) && is_int(b)) return ir_int(s->cx, T_BOOL, true);
    bool neither_stretches = is_int(b) && ir_means(expr, MEANS_MISFIT);
    return neither_stretches ? ir_binary(s->cx, OP_NE, a, b) : expr;
}

static Expr *fold_intrinsic(Shaper *s, Expr *expr) {
    Context *cx = s->cx;
    if (!expr->args.count) return expr;
    Expr *a = ARG(expr, 0), *b = ARG(expr, expr->args.count > 1);
    switch (expr->intrinsic->meaning) {
    case MEANS_SLICE_FIRST:
    case MEANS_SLICE_COUNT: return is_pure(expr) ? fold_slice(s, expr) : expr;
    case MEANS_CLASH:
    case MEANS_MISFIT:
    case MEANS_BROADCAST:
    case MEANS_STRETCH: return is_pure(b) ? fold_broadcast(s, expr) : expr;
    case MEANS_POSITION:
        if (is_int(a) && is_int(b) && a->integer < 0 && a->integer >= -b->integer) return ir_binary(cx, OP_ADD, a, b);
        return counts_below(s, a, b) ? a : expr;
    case MEANS_MIN:
    case MEANS_MAX:
        if (is_int(a) && is_int(b)) return (a->integer < b->integer) == ir_means(expr, MEANS_MIN) ? a : b;
        if (expr->type == T_I64 && ir_means(expr, MEANS_MAX) && ir_is_int(b, 0) && is_natural(s, a)) return a;
        return expr->type == T_I64 && ir_same(a, b) ? a : expr;
    case MEANS_ABS: return is_int(a) && a->integer >= 0 ? a : expr;
    case MEANS_IS_SMALL:
        return is_int(a) || s->round != LEARN_SHAPES ? ir_int(cx, T_BOOL, is_int(a) && a->integer <= SMALL_AXIS) : expr;
    case MEANS_IS_TRANSPOSED: return ir_int(cx, T_BOOL, is_transposed_view(s, a));
    case MEANS_CAN_LAUNCH:
        return ir_int(cx, T_BOOL, s->f->is_export && !s->pranges && !(s->loops && is_one_of_stack(s, a)));
    case MEANS_CAN_RESHAPE:
        return is_known_packed(s, a) || (expr->args.count > 1 && (a->type->length == 1 || as_plain_view(s, expr)))
                   ? ir_int(cx, T_BOOL, true)
                   : expr;
    case MEANS_RESHAPE: {
        Expr *view = as_plain_view(s, expr);
        expr->is_packed |= is_known_packed(s, a);
        return view ? view : expr;
    }
    default: return expr;
    }
}

static Expr *fold_binary(Shaper *s, Expr *expr) {
    Context *cx = s->cx;
    Expr *a = ARG(expr, 0), *b = ARG(expr, 1);
    Operator op = expr->op;
    if (!is_integer(a->type) || a->type != b->type) return expr;
    if (is_logical(op) && is_int(b) && b->integer == (op == OP_OR) && is_pure(a)) return b;
    if (op == OP_FLOORDIV && ir_is_int(b, 1)) return a;
    if (a->type == T_I64 && is_pure(expr)) {
        if (is_comparison(op) && ir_same(a, b)) return ir_int(cx, T_BOOL, comparison_holds(op, 0));
        if ((op == OP_LT || op == OP_GE) && ir_is_int(b, 0) && is_natural(s, a)) return ir_int(cx, T_BOOL, op == OP_GE);
        if ((op == OP_SUB && ir_same(a, b)) || (op == OP_MUL && (ir_is_int(a, 0) || ir_is_int(b, 0))))
            return ir_i64(cx, 0);
    }
    if (op == OP_ADD && is_int(a)) return ir_binary(cx, op, b, a);
    if (op == OP_MOD && is_int(a) && is_int(b) && b->integer > 0)
        return ir_int(cx, a->type, (a->integer % b->integer + b->integer) % b->integer);
    Expr *folded = ir_binary(cx, op, a, b);
    return folded->kind == EXPR_BINARY && ARG(folded, 0) == a && ARG(folded, 1) == b ? expr : folded;
}

Expr *known_length(Shaper *s, Expr *array, int axis) {
    const Knowledge *known = knowledge_of(s, array);
    if (known && known->lengths.count) {
        Expr *length = known->lengths.items[axis];
        return ir_is_shape(length) && ir_same(ARG(length, 0), array)
                   ? by_equalities(s, ir_copy_expr(s->cx, length, NULL))
                   : simplified(s, length);
    }
    if (array->kind == EXPR_ELEMENT && !ir_has_check(array))
        return known_length(s, ARG(array, 0), axis + array->args.count - 1);
    Expr *length = ir_has_check(array) ? ir_shape(s->cx, array, axis) : ir_length(s->cx, array, axis);
    return by_equalities(s, ir_copy_expr(s->cx, length, NULL));
}

static Expr *fold_element(Shaper *s, Expr *element) {
    Context *cx = s->cx;
    unsigned all = (1U << (element->args.count - 1)) - 1;
    for (int axis = 0; axis + 1 < element->args.count; axis++) {
        if (element->in_range >> axis & 1 || ir_has_check(ARG(element, 0))) continue;
        Expr *length = known_length(s, ARG(element, 0), axis), **index = &ARG(element, axis + 1);
        if (is_int(*index) && is_int(length) && (*index)->integer < 0 && (*index)->integer >= -length->integer)
            *index = ir_binary(cx, OP_ADD, *index, length);
        if (!counts_below(s, *index, length)) continue;
        element->in_range |= (uint8_t)(1 << axis);
        element->checks &= (uint8_t)~(1 << axis);
    }

    const Knowledge *known = knowledge_of(s, ARG(element, 0));
    const Expr *view = known ? known->definition : ARG(element, 0);
    if (!view || !ir_is_element(element) || element->in_range != all || !is_pure(view) || view->kind == EXPR_VAR)
        return element;
    Exprs beneath = indices_beneath(s, view, element->args.items + 1);
    for (int axis = 0; view->kind == EXPR_VIEW && axis < view->type->length; axis++)
        if (ir_view_source(view, axis) == NEW_AXIS && ir_has_check(ARG(element, axis + 1))) return element;
    if (!beneath.count) return element;
    Expr *through = unchecked_element(cx, ARG(view, 0), beneath);
    through->span = element->span;
    return simplified(s, through);
}

static Expr *table_item(Expr *call) {
    const Expr *values = LAST(call->function->body.items[0]->exprs);
    BigInt index = ARG(call, 0)->integer;
    return values->kind == EXPR_MAKE && index >= 0 && index < values->args.count ? ARG(values, index) : call;
}

static Expr *folded(Shaper *s, Expr *expr) {
    Context *cx = s->cx;
    switch (expr->kind) {
    case EXPR_UNARY: return is_int(ARG(expr, 0)) ? ir_unary(cx, expr->op, ARG(expr, 0)) : expr;
    case EXPR_BINARY: return fold_binary(s, expr);
    case EXPR_SELECT: return is_int(ARG(expr, 0)) ? ARG(expr, ARG(expr, 0)->integer ? 1 : 2) : expr;
    case EXPR_CAST:
        return is_int(ARG(expr, 0)) && is_number(expr->type) && !expr->checks ? ir_cast(cx, expr->type, ARG(expr, 0))
                                                                              : expr;
    case EXPR_INTRINSIC: return fold_intrinsic(s, expr);
    case EXPR_ELEMENT: return fold_element(s, expr);
    case EXPR_CALL:
        return expr->function->is_table && is_int(ARG(expr, 0)) ? ir_copy_expr(cx, table_item(expr), NULL) : expr;
    case EXPR_FIELD:
        if (ir_is_field(expr, FIELD_MEMBER) && ARG(expr, 0)->kind == EXPR_MAKE && !ir_has_check(expr))
            return ARG(ARG(expr, 0), expr->field.index);
        return ir_is_shape(expr) ? known_length(s, ARG(expr, 0), expr->field.index) : expr;
    default: return expr;
    }
}

Expr *simplified(Shaper *s, const Expr *expr) {
    Expr *copy = ir_expr(s->cx, expr->kind, expr->type, NO_EXPRS);
    *copy = *expr;
    if (expr->kind == EXPR_VAR) {
        const Knowledge *known = knowledge_of(s, expr);
        Expr *value = known && known->value ? simplified(s, known->value) : NULL;
        if (!value && expr->type->kind == TYPE_ARRAY) value = stable_array(s, copy);
        if (value && !value->span.source) value->span = expr->span;
        return value ? value : by_equalities(s, copy);
    }

    copy->args = ir_exprs(s->cx, expr->args.count, expr->args.items);
    s->branches += expr->kind == EXPR_SELECT;
    EACH(arg, expr->args) ARG(copy, arg_index) = simplified(s, arg);
    s->branches -= expr->kind == EXPR_SELECT;
    return by_equalities(s, folded(s, copy));
}
