// Evaluates expressions symbolically, and notes the reads that they make.
//
//     2 * i + x[j]      gives the form 2*i + v, where v is a new atom, and notes a read of x at j
//     i < n             gives the condition n - i - 1 >= 0
#include "analysis/ends.h"
#include "analysis/ranges/ranges.h"
#include "analysis/tracer.h"

static Symbol *new_symbol(Tracer *t, int kind, Variance variance) {
    Symbol *symbol = NEW(&t->cx->arena, Symbol);
    *symbol = (Symbol){kind, variance};
    return symbol;
}

const Symbol *integer_symbol(Tracer *t, Form form) {
    Symbol *symbol = new_symbol(t, SYMBOL_INTEGER, form_variance(form));
    symbol->form = form;
    return symbol;
}

static const Symbol *truth_symbol(Tracer *t, const Condition *condition) {
    Symbol *symbol = new_symbol(t, SYMBOL_TRUTH, condition_variance(condition));
    symbol->condition = condition;
    return symbol;
}

// A constant wraps as its type does.
static const Symbol *typed_symbol(Tracer *t, const Type *type, Form form) {
    if (!form_is_constant(form)) return integer_symbol(t, form);
    return integer_symbol(t,
                          with_risks(t->algebra, form_of_int(t->algebra, type_wrap(type, form_constant(form))), form));
}

static Symbol *tuple_symbol(Tracer *t, const Type *type) {
    Symbol *symbol = new_symbol(t, SYMBOL_TUPLE, (Variance){0});
    symbol->members = NEW_ARRAY(&t->cx->arena, const Symbol *, type->fields.count);
    return symbol;
}

static void set_member(Symbol *tuple, int position, const Symbol *member) {
    tuple->members[position] = member;
    tuple->variance = variance_join(tuple->variance, member->variance);
}

Variance any_variance(const Tracer *t) {
    LoopSet all = loops_to(t->depth);
    return (Variance){all, all, all};
}

Variance data_variance(const Tracer *t) {
    return variance_join(any_variance(t), (Variance){.loaded = loops_to(t->depth)});
}

void assume(Tracer *t, const Condition *condition) {
    if (!condition) return;
    Fact *fact = NEW(&t->cx->arena, Fact);
    *fact = (Fact){t->facts, condition};
    t->facts = fact;
}

const Symbol *unknown_symbol(Tracer *t, const Type *type, Variance variance) {
    if (type == T_BOOL) return truth_symbol(t, unknown_condition(t->algebra, variance));
    if (is_integer(type)) {
        Form value = unknown_form(t->algebra, variance);
        if (!is_signed(type) && type_bits(type) < 64) form_atom(value)->sign = SIGN_NATURAL;
        set_spread(form_atom(value), type_spread(type));
        return integer_symbol(t, value);
    }
    if (type->kind == TYPE_ARRAY || type->kind == TYPE_POINTER)
        return view_symbol(t, whole_view(t, new_root(t, "", type), type));
    if (type->kind != TYPE_TUPLE) return new_symbol(t, SYMBOL_OTHER, variance);
    Symbol *tuple = tuple_symbol(t, type);
    EACH(field, type->fields) set_member(tuple, field_index, unknown_symbol(t, field.type, variance));
    return tuple;
}

const Symbol *choose_symbol(Tracer *t, const Type *type, const Condition *test, const Symbol *if_true,
                            const Symbol *if_false) {
    Algebra *algebra = t->algebra;
    if (if_true == if_false || !if_false || (if_true && !test)) return if_true;
    if (!if_true || is_never(test)) return if_false;
    switch (if_true->kind == if_false->kind ? if_true->kind : SYMBOL_OTHER) {
    case SYMBOL_INTEGER:
        test = choosing_test(algebra, test, if_true->form, if_false->form);
        return integer_symbol(t, form_choice(algebra, test, if_true->form, if_false->form));
    case SYMBOL_TRUTH:
        return truth_symbol(t, condition_or(algebra, condition_and(algebra, test, if_true->condition),
                                            condition_and(algebra, condition_not(algebra, test), if_false->condition)));
    case SYMBOL_VIEW: return view_symbol(t, choose_view(t, type, test, if_true->view, if_false->view));
    case SYMBOL_TUPLE: {
        Symbol *tuple = tuple_symbol(t, type);
        EACH(field, type->fields)
            set_member(
                tuple, field_index,
                choose_symbol(t, field.type, test, if_true->members[field_index], if_false->members[field_index]));
        return tuple;
    }
    default:
        return unknown_symbol(t, type,
                              variance_join(test->variance, variance_join(if_true->variance, if_false->variance)));
    }
}

Form bits_of(Tracer *t, Expr *expr) {
    const Symbol *symbol = symbol_of(t, expr);
    if (symbol->kind == SYMBOL_TRUTH)
        return form_choice(t->algebra, symbol->condition, form_of_int(t->algebra, 1), (Form){0});
    return symbol->kind == SYMBOL_INTEGER ? symbol->form : unknown_form(t->algebra, symbol->variance);
}

// An unsigned difference in a loop often passes below zero, so its form has a case for that in place of a risk.
static Form value_in_type(Tracer *t, Form value, const Type *type, Use use) {
    Algebra *algebra = t->algebra;
    if (type == T_BOOL) return value;
    const Prange *outermost = t->prange;
    while (outermost && outermost->outer) outermost = outermost->outer;
    bool is_ordered = use == USE_AS_SIDE || use == USE_AS_OPERAND;
    Sign least_sure = type_bits(type) == 32 ? SIGN_PRESUMED : SIGN_NATURAL; // a symbol may be in the upper half of u64
    bool may_dip = !is_signed(type) && type_bits(type) >= 32 && (is_ordered || form_variance(value).varies) &&
                   form_sign(algebra, value) < least_sure;
    value = form_in_type(algebra, outermost, (Risk){value, type, may_dip}, use);
    if (!may_dip || form_sign(algebra, value) == SIGN_NATURAL) return value;
    // All that the solver knows of a huge constant is its size, so any stands for 2^64.
    Form wrapped = form_add(algebra, value, form_of_int(algebra, type_bits(type) == 32 ? (int64_t)1 << 32 : INT64_MAX));
    return form_choice(algebra, condition_compare(algebra, OP_GE, value, (Form){0}), value, wrapped);
}

Form form_of(Tracer *t, Expr *expr, Use use) {
    return value_in_type(t, bits_of(t, expr), expr->type, use);
}

const Condition *condition_of(Tracer *t, Expr *expr) {
    const Symbol *symbol = symbol_of(t, expr);
    return symbol->kind == SYMBOL_TRUTH ? symbol->condition : unknown_condition(t->algebra, symbol->variance);
}

static const Symbol *symbol_where(Tracer *t, const Condition *condition, Expr *expr) {
    const Fact *before = t->facts;
    assume(t, condition);
    const Symbol *symbol = symbol_of(t, expr);
    t->facts = before;
    return symbol;
}

// A value that is not followed still depends on nothing but its operands, unless it comes from outside the language.
static const Symbol *unknown_result(Tracer *t, Expr *expr) {
    Variance variance = {0};
    EACH(arg, expr->args) variance = variance_join(variance, symbol_of(t, arg)->variance);
    bool is_foreign = ir_is_external(expr) || ir_means(expr, MEANS_STACK_TEST) ||
                      (expr->kind == EXPR_INTRINSIC && expr->intrinsic->effects & (EFFECT_READS | EFFECT_WRITES));
    return unknown_symbol(t, expr->type, is_foreign ? any_variance(t) : variance);
}

// Compares two forms. An outcome that looks certain is unknown if either may overflow, since `k + 1 > k` is a test of
// just that.
static const Condition *compared(Tracer *t, Operator op, Form a, Form b) {
    const Condition *test = condition_compare(t->algebra, op, a, b);
    if ((test && !is_never(test)) || !(a.risks || b.risks)) return test;
    return unknown_condition(t->algebra, variance_join(form_variance(a), form_variance(b)));
}

static const Symbol *binary_symbol(Tracer *t, Expr *expr) {
    Algebra *algebra = t->algebra;
    Expr *left = ARG(expr, 0), *right = ARG(expr, 1);
    if (!is_integer(left->type) || !is_integer(right->type)) return unknown_result(t, expr);
    if (expr->type == T_BOOL && (is_logical(expr->op) || expr->op == OP_BIT_AND || expr->op == OP_BIT_OR)) {
        bool is_and = expr->op == OP_AND || expr->op == OP_BIT_AND;
        const Condition *first = condition_of(t, left);
        const Condition *reached = NULL; // when the right operand is evaluated
        if (is_logical(expr->op)) reached = is_and ? first : condition_not(algebra, first);
        const Condition *second = symbol_where(t, reached, right)->condition;
        return truth_symbol(t, (is_and ? condition_and : condition_or)(algebra, first, second));
    }

    Form a = bits_of(t, left), b = is_shift(expr->op) ? form_of(t, right, USE_AS_SIZE) : bits_of(t, right);
    // A form is worked out in i64, which gives the upper half of u64 the wrong order.
    Variance both = variance_join(form_variance(a), form_variance(b));
    bool needs_order = is_comparison(expr->op) || expr->op == OP_FLOORDIV || expr->op == OP_MOD || expr->op == OP_SHR;
    if (needs_order && !both.varies && (interval_of(left).high > INT64_MAX || interval_of(right).high > INT64_MAX))
        return unknown_symbol(t, expr->type, both);
    Use use = is_comparison(expr->op) ? USE_AS_SIDE : USE_AS_OPERAND;
    if (needs_order) a = value_in_type(t, a, left->type, use);
    if (needs_order && !is_shift(expr->op)) b = value_in_type(t, b, right->type, use);

    if (expr->type == T_BOOL) return truth_symbol(t, compared(t, is_comparison(expr->op) ? expr->op : OP_NE, a, b));
    Form result = form_binary(algebra, expr->op, expr->type, a, b);
    return typed_symbol(t, expr->type, result.risks ? result : with_risks(algebra, with_risks(algebra, result, a), b));
}

static const Symbol *cast_symbol(Tracer *t, Expr *expr) {
    Algebra *algebra = t->algebra;
    const Type *from = ARG(expr, 0)->type, *to = expr->type;
    if (!is_integer(from) || !is_integer(to) || to == T_BOOL) return unknown_result(t, expr);
    Form value = bits_of(t, ARG(expr, 0));
    if (form_is_constant(value)) return typed_symbol(t, to, value);
    if (type_bits(to) > type_bits(from)) value = value_in_type(t, value, from, USE_AS_SIZE);

    // A value that is not a length or a counter, such as a seed, may well not fit.
    Interval known = interval_of(ARG(expr, 0));
    Variance variance = form_variance(value);
    bool may_wrap = known.low < type_lowest(to) || known.high > NDT_LONGEST_AXIS;
    if (type_bits(to) == 32 && may_wrap && (!variance.varies || (variance.loaded && !is_signed(to))))
        return integer_symbol(t, form_wrapped(algebra, to, value));
    if (type_bits(to) >= 32 || (type_holds(to, type_lowest(from)) && type_holds(to, type_highest(from))))
        return integer_symbol(t, value);

    int64_t lowest = (int64_t)type_lowest(to);
    Form wrapped = form_binary(algebra, OP_MOD, T_I64, form_plus(algebra, value, -lowest),
                               form_of_int(algebra, 1 << type_bits(to)));
    return integer_symbol(t, form_plus(algebra, wrapped, lowest));
}

Form position_in(Tracer *t, Expr *index, Form length) {
    return index_position(t->algebra, form_of(t, index, USE_AS_INDEX), length);
}

Form trip_count_of(Tracer *t, Form start, Form stop, Form step) {
    Algebra *algebra = t->algebra;
    if (!form_is_constant(step) || !form_constant(step))
        return unknown_form(
            algebra, variance_join(form_variance(step), variance_join(form_variance(start), form_variance(stop))));
    int64_t size = form_constant(step) < 0 ? -form_constant(step) : form_constant(step);
    Form reach = form_constant(step) > 0 ? form_subtract(algebra, stop, start) : form_subtract(algebra, start, stop);
    Form count =
        form_binary(algebra, OP_FLOORDIV, T_I64, form_plus(algebra, reach, size - 1), form_of_int(algebra, size));
    return form_sign(algebra, count) == SIGN_NATURAL && size > 1 ? count
                                                                 : form_extreme(algebra, MEANS_MAX, count, (Form){0});
}

// A slice's bound is brought within the length, where one that goes backwards may stop at -1.
static Form slice_end(Tracer *t, Form bound, Form length, bool is_backward) {
    Algebra *algebra = t->algebra;
    Form last = form_plus(algebra, length, -is_backward);
    if (!is_backward && (!bound.count || same_form(bound, length))) return bound;
    Form from_end =
        form_extreme(algebra, MEANS_MAX, form_add(algebra, bound, length), form_of_int(algebra, -is_backward));
    Form from_start = form_extreme(algebra, MEANS_MIN, bound, last);
    Form end = from_either_end(algebra, bound, from_start, from_end);
    if (form_atom(end) && form_atom(end)->kind == ATOM_CHOICE && !same_form(end, bound))
        set_spread(form_atom(end), (Spread){-is_backward, NDT_LONGEST_AXIS});
    return end;
}

static Form slice_end_by(Tracer *t, Form bound, Form length, Form step) {
    if (form_is_constant(step)) return slice_end(t, bound, length, form_constant(step) < 0);
    return form_choice(t->algebra, condition_compare(t->algebra, OP_GE, step, (Form){0}),
                       slice_end(t, bound, length, false), slice_end(t, bound, length, true));
}

static const Symbol *slice_symbol(Tracer *t, Expr *expr) {
    Form length = bits_of(t, ARG(expr, 3)), step = form_of(t, ARG(expr, 2), USE_AS_SIZE);
    Form start = slice_end_by(t, form_of(t, ARG(expr, 0), USE_AS_SIZE), length, step);
    if (ir_means(expr, MEANS_SLICE_FIRST)) return integer_symbol(t, start);
    Form stop = slice_end_by(t, form_of(t, ARG(expr, 1), USE_AS_SIZE), length, step);
    bool is_whole = !start.count && form_is_constant(step) && form_constant(step) == 1;
    return integer_symbol(t, is_whole ? stop : trip_count_of(t, start, stop, step));
}

static const Symbol *absolute_symbol(Tracer *t, Expr *operand) {
    Form value = form_of(t, operand, USE_AS_OPERAND);
    return integer_symbol(t, form_extreme(t->algebra, MEANS_MAX, value, form_subtract(t->algebra, (Form){0}, value)));
}

// A reshaped array is taken for a root of its own, so nothing can be proved while the array beneath it is still in use.
static const Symbol *shaped_symbol(Tracer *t, Expr *expr) {
    bool is_view = ir_means(expr, MEANS_RESHAPE);
    t->algebra->may_miss_aliases |= is_view;
    View *view = is_view ? (View *)blurred_view(t, expr->type, &symbol_of(t, ARG(expr, 0))->view, 1)
                         : whole_view(t, new_root(t, "", expr->type), expr->type);
    if (is_view) view->first.subscripts[view->rank] = (Form){0};
    for (int axis = 0; axis < view->rank; axis++)
        view->axes[axis].count = form_of(t, ARG(expr, axis + is_view), USE_AS_SIZE);
    return view_symbol(t, view);
}

static const Symbol *intrinsic_symbol(Tracer *t, Expr *expr) {
    Meaning meaning = expr->intrinsic->meaning;
    if (means_atomic(meaning)) {
        const Symbol *pointer = symbol_of(t, ARG(expr, 0));
        for (int i = 1; i < expr->args.count; i++) symbol_of(t, ARG(expr, i));
        const Expr *place = ARG(expr, 0)->kind == EXPR_ADDRESS ? ARG(ARG(expr, 0), 0) : NULL;
        record_access(t, pointer->view, (Access){ACCESS_ATOMIC, .place = place, .span = expr->span});
        return unknown_symbol(t, expr->type, data_variance(t));
    }

    if (meaning == MEANS_ALLOCATE || meaning == MEANS_RESHAPE) return shaped_symbol(t, expr);
    if (meaning == MEANS_ABS && is_integer(expr->type)) return absolute_symbol(t, ARG(expr, 0));
    if (meaning == MEANS_SLICE_FIRST || meaning == MEANS_SLICE_COUNT) return slice_symbol(t, expr);
    bool is_followed = ir_is_extreme(expr) || meaning == MEANS_POSITION || meaning == MEANS_RANGE_COUNT;
    if (!is_followed || !is_integer(expr->type)) return unknown_result(t, expr);
    // A u64 becomes an index or a bound by this min, and one in the upper half is no use as either.
    if (meaning == MEANS_MIN && expr->type == T_U64 && ir_is_int(ARG(expr, 1), INT64_MAX))
        return integer_symbol(t, bits_of(t, ARG(expr, 0)));

    Use use = USE_AS_OPERAND;
    if (meaning == MEANS_POSITION) use = USE_AS_INDEX;
    if (meaning == MEANS_RANGE_COUNT) use = USE_AS_SIZE;
    Form a = form_of(t, ARG(expr, 0), use), b = form_of(t, ARG(expr, 1), use);
    if (meaning == MEANS_POSITION) return integer_symbol(t, index_position(t->algebra, a, b));
    if (meaning == MEANS_RANGE_COUNT) return integer_symbol(t, trip_count_of(t, a, b, form_of(t, ARG(expr, 2), use)));
    return integer_symbol(t, form_extreme(t->algebra, meaning, a, b));
}

static const Symbol *field_symbol(Tracer *t, Expr *expr) {
    const Type *owner = ARG(expr, 0)->type;
    if (ir_is_shape(expr)) return integer_symbol(t, length_in(t, symbol_of(t, ARG(expr, 0))->view, expr->field.index));
    if (expr->field.kind == FIELD_DATA) return view_symbol(t, view_of(t, expr));
    if (owner->kind != TYPE_TUPLE) return unknown_result(t, expr);
    return symbol_of(t, ARG(expr, 0))->members[expr->field.index];
}

static const Symbol *computed_symbol(Tracer *t, Expr *expr) {
    Algebra *algebra = t->algebra;
    switch (expr->kind) {
    case EXPR_CONST:
        if (expr->type == T_BOOL) return truth_symbol(t, expr->integer ? NULL : condition_never(algebra));
        return is_integer(expr->type) ? integer_symbol(t, form_of_int(algebra, expr->integer))
                                      : unknown_result(t, expr);
    case EXPR_VAR: {
        const Symbol *known = map_get_at(&t->frame->values, expr->var);
        return known ? known : unknown_symbol(t, expr->type, any_variance(t));
    }
    case EXPR_UNARY:
        if (expr->type == T_BOOL) return truth_symbol(t, condition_not(algebra, condition_of(t, ARG(expr, 0))));
        if (!is_integer(expr->type)) return unknown_result(t, expr);
        return typed_symbol(
            t, expr->type,
            form_subtract(algebra, form_of_int(algebra, -(expr->op == OP_INVERT)), bits_of(t, ARG(expr, 0))));
    case EXPR_BINARY: return binary_symbol(t, expr);
    case EXPR_SELECT: {
        const Condition *test = condition_of(t, ARG(expr, 0));
        const Symbol *if_true = symbol_where(t, test, ARG(expr, 1));
        return choose_symbol(t, expr->type, test, if_true, symbol_where(t, condition_not(algebra, test), ARG(expr, 2)));
    }
    case EXPR_CAST: return cast_symbol(t, expr);
    case EXPR_MAKE: {
        if (expr->type->kind != TYPE_TUPLE) return unknown_result(t, expr);
        Symbol *tuple = tuple_symbol(t, expr->type);
        EACH(arg, expr->args) set_member(tuple, arg_index, symbol_of(t, arg));
        return tuple;
    }
    case EXPR_FIELD: return field_symbol(t, expr);
    case EXPR_INTRINSIC: return intrinsic_symbol(t, expr);
    case EXPR_CALL: return trace_call(t, expr, NULL);
    default: return unknown_result(t, expr);
    }
}

static bool makes_view(const Expr *expr) {
    if (expr->kind == EXPR_CAST) return expr->type->kind == TYPE_POINTER && type_refers(ARG(expr, 0)->type);
    return expr->kind == EXPR_VIEW || expr->kind == EXPR_ADDRESS || expr->type->kind == TYPE_BUFFER ||
           (expr->kind == EXPR_ELEMENT && !ir_is_element(expr));
}

const Symbol *symbol_of(Tracer *t, Expr *expr) {
    guard_stack(t->cx, expr->span.source ? expr->span : t->cx->latest);
    t->steps_left--;
    if (makes_view(expr)) return view_symbol(t, view_of(t, expr));
    const View *place = ir_is_stored(expr) ? locate(t, expr) : NULL;
    return place ? load_from(t, place, expr) : computed_symbol(t, expr);
}
