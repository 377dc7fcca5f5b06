// Spells Python's arithmetic and indexing in C. Where the operands' ranges show that C's operator already means the
// same, it is used; elsewhere signed arithmetic goes through unsigned, and the rest calls support code.
//
//     a // 4      becomes      a >> 2
//     a // b                   ndt_floor_divide_i64(a, b)
//     a * b                    (int64_t)((uint64_t)a * (uint64_t)b)
//     x[i]                     x.data[ndt_index(i, x.shape[0]) * x.strides[0]]
#include "lower/passes.h"

#include <math.h>

static Expr *lower(Lowerer *l, const Expr *expr);

static Expr *support(Lowerer *l, const char *name, const Type *suffix, const Type *type, Exprs args) {
    return ir_support_call(l->cx, arena_format(&l->cx->arena, "ndt_%s_%s", name, suffix->name), type, 0, args);
}

static Exprs lower_all(Lowerer *l, Exprs exprs) {
    Exprs lowered = ir_exprs(l->cx, exprs.count, exprs.items);
    EACH(expr, exprs) lowered.items[expr_index] = lower(l, expr);
    return lowered;
}

static const Type *unsigned_of(const Type *type) {
    return type_bits(type) == 64 ? T_U64 : T_U32;
}

static bool is_ring_operation(const Expr *expr) {
    return expr->kind == EXPR_UNARY
               ? expr->op == OP_NEG
               : expr->kind == EXPR_BINARY && (expr->op == OP_ADD || expr->op == OP_SUB || expr->op == OP_MUL);
}

static bool wraps(const Expr *expr) {
    return is_ring_operation(expr) && is_signed(expr->type) && may_overflow(expr);
}

static Expr *rebuild(Lowerer *l, const Expr *expr, Expr *(*operand)(Lowerer *, const Expr *)) {
    Expr *first = operand(l, ARG(expr, 0));
    return expr->kind == EXPR_UNARY ? ir_unary(l->cx, expr->op, first)
                                    : ir_binary(l->cx, expr->op, first, operand(l, ARG(expr, 1)));
}

static Expr *lower_unsigned(Lowerer *l, const Expr *expr) {
    if (wraps(expr)) return rebuild(l, expr, lower_unsigned);
    Expr *value = lower(l, expr);
    bool keeps_sign = value->kind == EXPR_CONST && value->integer < 0; // -3 reads better than 4294967293U
    return keeps_sign ? ir_expr(l->cx, EXPR_CAST, unsigned_of(expr->type), EXPRS(l->cx, value))
                      : ir_cast(l->cx, unsigned_of(expr->type), value);
}

// An offset whose 64-bit arithmetic overflows is out of bounds already, so it may stay signed.
static Expr *lower_offset(Lowerer *l, const Expr *expr) {
    return is_ring_operation(expr) && expr->type == T_I64 ? rebuild(l, expr, lower_offset) : lower(l, expr);
}

// Lowers `index`, which has this bit in the checks of `access`, to a position from the start. `length` has been lowered
// already. A checked index must wrap round as it did in its test.
static Expr *lower_index(Lowerer *l, const Expr *access, int bit, const Expr *index, Expr *length) {
    Context *cx = l->cx;
    bool is_checked = access->checks >> bit & 1;
    Interval known = is_checked ? interval_of(index) : ideal_interval(index);
    if (known.low >= 0 || access->in_range >> bit & 1) return (is_checked ? lower : lower_offset)(l, index);
    if (index->kind == EXPR_CONST) return ir_binary(cx, OP_SUB, length, ir_int(cx, T_I64, -index->integer));
    return ir_support_call(cx, "ndt_index", T_I64, 0, EXPRS(cx, lower(l, index), length));
}

static Expr *lower_view(Lowerer *l, const Expr *view) {
    Context *cx = l->cx;
    Expr *array = lower(l, ARG(view, 0)), *offset = ir_i64(cx, 0);
    Exprs shape = {0}, strides = {0};
    for (int axis = 0; axis < array->type->length; axis++) {
        Expr *first = lower(l, VIEW_FIRST(view, axis));
        if (!ir_is_int(first, 0))
            offset = ir_binary(cx, OP_ADD, offset, ir_binary(cx, OP_MUL, first, ir_stride(cx, array, axis)));
    }
    for (int axis = 0; axis < view->type->length; axis++) {
        int source = ir_view_source(view, axis);
        bool is_new = source == NEW_AXIS;
        PUSH(&cx->arena, shape, is_new ? ir_i64(cx, 1) : lower(l, VIEW_COUNT(view, source)));
        PUSH(&cx->arena, strides,
             is_new ? ir_i64(cx, 1)
                    : lower(l, ir_binary(cx, OP_MUL, ir_stride(cx, ARG(view, 0), source), VIEW_STEP(view, source))));
    }
    return ir_view(cx, array, offset, shape, strides);
}

// Lists lengths or strides for the support code, which takes six of each.
static Expr *list_of_axes(Context *cx, Exprs numbers) {
    while (numbers.count < HIGHEST_RANK) PUSH(&cx->arena, numbers, ir_i64(cx, 1));
    return ir_support_call(cx, "ndt_axes_of", type_support(cx, "ndt_axes"), 0, numbers);
}

// Gives an array's lengths and its strides, as two such lists.
static void list_layout(Context *cx, Expr *array, Expr *layout[2]) {
    for (int part = 0; part < 2; part++) {
        Exprs numbers = {0};
        for (int axis = 0; axis < array->type->length; axis++)
            PUSH(&cx->arena, numbers, (part ? ir_stride : ir_shape)(cx, array, axis));
        layout[part] = list_of_axes(cx, numbers);
    }
}

static Expr *lower_overlap(Context *cx, Exprs arrays) {
    Exprs spans = {0};
    EACH(array, arrays) {
        Expr *layout[2];
        list_layout(cx, array, layout);
        Exprs args = EXPRS(cx, ir_data(cx, array), ir_i64(cx, type_size(array->type->element)), layout[0], layout[1]);
        PUSH(&cx->arena, spans, ir_support_call(cx, "ndt_bytes_of", type_support(cx, "ndt_bytes"), 0, args));
    }
    return ir_support_call(cx, "ndt_bytes_meet", T_BOOL, 0, spans);
}

// `args` are an array, and then the lengths of the view.
static Expr *lower_reshape(Context *cx, const Expr *expr, Exprs args) {
    Expr *array = args.items[0], *later = ir_i64(cx, 1), *old[2];
    Exprs lengths = ir_exprs(cx, args.count - 1, args.items + 1);
    list_layout(cx, array, old);
    if (ir_means(expr, MEANS_CAN_RESHAPE))
        return lengths.count ? ir_support_call(cx, "ndt_can_reshape", T_BOOL, 0,
                                               EXPRS(cx, old[0], old[1], list_of_axes(cx, lengths)))
                             : ir_support_call(cx, "ndt_is_packed", T_BOOL, 0, EXPRS(cx, old[0], old[1]));

    Exprs steps = ir_exprs(cx, lengths.count, lengths.items);
    for (int axis = lengths.count - 1; axis >= 0; axis--) {
        steps.items[axis] =
            expr->is_packed ? later : ir_support_call(cx, "ndt_offset_of", T_I64, 0, EXPRS(cx, old[0], old[1], later));
        later = ir_binary(cx, OP_MUL, later, lengths.items[axis]);
    }
    return ir_view(cx, array, ir_i64(cx, 0), lengths, steps);
}

static Expr *lower_element(Lowerer *l, const Expr *element) {
    Context *cx = l->cx;
    Expr *array = lower(l, ARG(element, 0)), *offset = ir_i64(cx, 0);
    int rank = (int)array->type->length, given = element->args.count - 1;
    for (int axis = 0; axis < given; axis++) {
        Expr *index = lower_index(l, element, axis, ARG(element, axis + 1), ir_shape(cx, array, axis));
        bool unit = element->unit_axes >> axis & 1;
        if (!ir_is_int(index, 0))
            offset =
                ir_binary(cx, OP_ADD, offset, unit ? index : ir_binary(cx, OP_MUL, index, ir_stride(cx, array, axis)));
    }

    if (given == rank) return ir_at(cx, ir_data(cx, array), offset);
    Exprs shape = {0}, strides = {0};
    for (int axis = given; axis < rank; axis++) {
        PUSH(&cx->arena, shape, ir_shape(cx, array, axis));
        PUSH(&cx->arena, strides, ir_stride(cx, array, axis));
    }
    return ir_view(cx, array, offset, shape, strides);
}

// Other libraries' masks may hold any byte for True, where C assumes 1.
static Expr *lower_load(Lowerer *l, const Expr *element) {
    Context *cx = l->cx;
    Expr *place = lower_element(l, element);
    if (element->type != T_BOOL) return place;
    const Type *byte = &NUMBER_TYPES[NDT_U8];
    return ir_cast(cx, T_BOOL, ir_at(cx, ir_cast(cx, type_pointer(cx, byte), ARG(place, 0)), ARG(place, 1)));
}

static Expr *lower_place(Lowerer *l, const Expr *place) {
    if (place->kind != EXPR_ELEMENT) return lower(l, place);
    Expr *lowered = lower_element(l, place);
    lowered->span = place->span;
    return lowered;
}

static Expr *lower_division(Lowerer *l, const Expr *expr, Expr *left, Expr *right) {
    Context *cx = l->cx;
    const Type *type = expr->type;
    if (is_integer(type) && interval_of(ARG(expr, 0)).low >= 0 && interval_of(ARG(expr, 1)).low > 0)
        return ir_binary(cx, expr->op, left, right);
    if (expr->interior && !ir_is_power_of_two(right))
        return ir_support_call(cx, "ndt_wrap", type, 0, EXPRS(cx, left, right));
    // In two's complement a shift floors, as Python's division does.
    if (ir_is_power_of_two(right))
        return expr->op == OP_MOD
                   ? ir_binary(cx, OP_BIT_AND, left, ir_int(cx, type, right->integer - 1))
                   : ir_binary(cx, OP_SHR, left, ir_int(cx, T_I32, __builtin_ctzll((uint64_t)right->integer)));
    return support(l, expr->op == OP_MOD ? "modulo" : "floor_divide", type, type, EXPRS(cx, left, right));
}

static Expr *lower_shift(Lowerer *l, const Expr *expr, Expr *left, Expr *right) {
    Context *cx = l->cx;
    const Type *type = expr->type;
    Interval count = interval_of(ARG(expr, 1));
    if (count.low < 0 || count.high >= type_bits(type))
        return support(l, expr->op == OP_SHL ? "shift_left" : "shift_right", type, type,
                       EXPRS(cx, left, ir_cast(cx, T_I64, right)));
    if (expr->op == OP_SHL && may_overflow(expr)) left = ir_cast(cx, unsigned_of(type), left);
    return ir_cast(cx, type, ir_binary(cx, expr->op, left, right));
}

enum { LARGEST_WHOLE_EXPONENT = 8, LARGEST_PLAIN_EXPONENT = 16 };

static bool is_whole_within(const Expr *exponent, int lowest, int highest) {
    return exponent->kind == EXPR_CONST && exponent->real >= lowest && exponent->real <= highest &&
           exponent->real == (int)exponent->real;
}

// The user's small powers are plain products. The library's, and all under --strict-fp, are as accurate as pow. Those
// of an f64 stop at -1, since a power could overflow where its inverse does not.
static const char *whole_power_for(const Lowerer *l, const Type *type, const Expr *exponent) {
    bool is_careful =
        l->program->options.strict_fp || l->program->options.fixes_fusion || (l->file && l->file->is_library);
    if (!is_careful && is_whole_within(exponent, -LARGEST_PLAIN_EXPONENT, LARGEST_PLAIN_EXPONENT)) return "plain_power";
    int lowest = type == T_F32 ? -LARGEST_WHOLE_EXPONENT : -1;
    return !is_cuda(l) && is_whole_within(exponent, lowest, LARGEST_WHOLE_EXPONENT) ? "whole_power" : NULL;
}

static Expr *lower_power(Lowerer *l, const Type *type, Expr *base, Expr *exponent) {
    Context *cx = l->cx;
    if (ir_is_int(exponent, 2) || (is_float(type) && exponent->kind == EXPR_CONST && exponent->real == 2))
        return support(l, "square", type, type, EXPRS(cx, base));
    if (is_float(type) && exponent->kind == EXPR_CONST && exponent->real == 0.5)
        return support(l, "root", type, type, EXPRS(cx, base));
    const char *whole = is_float(type) ? whole_power_for(l, type, exponent) : NULL;
    if (whole) return support(l, whole, type, type, EXPRS(cx, base, ir_int(cx, T_I32, (int)exponent->real)));
    if (is_float(type)) return support(l, "pow", type, type, EXPRS(cx, base, exponent));
    if (is_signed(exponent->type))
        return support(l, "power", type, type, EXPRS(cx, base, ir_cast(cx, T_I64, exponent)));
    return support(l, "natural_power", type, type, EXPRS(cx, base, ir_cast(cx, T_U64, exponent)));
}

static bool is_exact_in(const Type *real, const Expr *integer) {
    BigInt most = (BigInt)1 << ndt_dtypes[real->dtype].precision;
    return interval_of(integer).low >= -most && interval_of(integer).high <= most;
}

// Compares an integer with a float exactly, as Python does. Converting the integer keeps their order unless it makes
// the two equal, and only then does it matter which way it rounded.
static Expr *compare_with_float(Lowerer *l, const Expr *expr) {
    Context *cx = l->cx;
    int side = is_float(ARG(expr, 0)->type);
    Expr *integer = ARG(expr, side), *real = ARG(expr, !side), *sides[2];
    const Type *type = real->type;
    bool is_small = real->kind == EXPR_CONST && !(fabs(real->real) >= ldexp(1, ndt_dtypes[type->dtype].precision));
    if (!is_small && !is_exact_in(type, integer) && !is_cuda(l)) type = T_F64;

    sides[!side] = lower(l, ir_cast(cx, type, real));
    if (is_small || is_exact_in(type, integer)) {
        sides[side] = lower(l, ir_cast(cx, type, integer));
    } else {
        Exprs args = EXPRS(cx, lower(l, integer), sides[!side]);
        sides[side] = support(l, type == T_F32 ? "excess_over_float" : "excess_over_double", integer->type, type, args);
        sides[!side] = ir_zero(cx, type);
    }
    return ir_binary(cx, expr->op, sides[0], sides[1]);
}

// Compares an i64 with a u64 by value, where C would convert the signed one.
static Expr *lower_mixed_comparison(Lowerer *l, const Expr *expr, Expr *left, Expr *right) {
    Context *cx = l->cx;
    int signed_side = right->type == T_I64;
    if (interval_of(ARG(expr, signed_side)).low >= 0)
        return ir_binary(cx, expr->op, ir_cast(cx, T_U64, left), ir_cast(cx, T_U64, right));

    // ndt_compare takes the signed operand first.
    Exprs args = signed_side ? EXPRS(cx, right, left) : EXPRS(cx, left, right);
    Expr *order = ir_support_call(cx, "ndt_compare", T_I32, 0, args), *zero = ir_zero(cx, T_I32);
    return signed_side ? ir_binary(cx, expr->op, zero, order) : ir_binary(cx, expr->op, order, zero);
}

static bool masks_nothing(const Expr *value, const Expr *mask) {
    if (mask->kind != EXPR_CONST || mask->integer & (mask->integer + 1)) return false;
    Interval known = interval_of(value);
    return known.low >= 0 && known.high <= mask->integer;
}

static bool is_real_zero(const Expr *expr) {
    return expr->kind == EXPR_CONST && expr->real == 0;
}

// gcc turns 0.0 - x and -x + 0.0 into -x wherever x cannot be -0.0, which is wrong at 0.0. A call hides them from it.
static Expr *lower_sum_with_zero(Lowerer *l, const Expr *sum, Expr *left, Expr *right) {
    if (sum->op == OP_SUB && !is_real_zero(left) && !signbit(right->real)) return ir_binary(l->cx, OP_SUB, left, right);
    if (sum->op == OP_ADD) {
        const Expr *zero = is_real_zero(right) ? right : left;
        left = zero == right ? left : right;
        right = ir_real(l->cx, sum->type, -zero->real);
    }
    return support(l, "subtract", sum->type, sum->type, EXPRS(l->cx, left, right));
}

static Expr *lower_binary(Lowerer *l, const Expr *expr) {
    if (is_float(ARG(expr, 0)->type) != is_float(ARG(expr, 1)->type)) return compare_with_float(l, expr);
    Expr *left = lower(l, ARG(expr, 0)), *right = lower(l, ARG(expr, 1));
    if (expr->op == OP_FLOORDIV || expr->op == OP_MOD) return lower_division(l, expr, left, right);
    if (expr->op == OP_BIT_AND && masks_nothing(ARG(expr, 0), right)) return left;
    if (is_shift(expr->op)) return lower_shift(l, expr, left, right);
    if (expr->op == OP_POW) return lower_power(l, expr->type, left, right);
    if ((expr->op == OP_ADD || expr->op == OP_SUB) && is_float(expr->type) &&
        (is_real_zero(left) || is_real_zero(right)))
        return lower_sum_with_zero(l, expr, left, right);
    if (left->type != right->type) return lower_mixed_comparison(l, expr, left, right);
    return ir_binary(l->cx, expr->op, left, right);
}

static Expr *lower_cast(Lowerer *l, const Type *type, Expr *value) {
    Context *cx = l->cx;
    if (value->type == type) return value;
    if (is_half(value->type)) return lower_cast(l, type, support(l, "widen", value->type, T_F32, EXPRS(cx, value)));
    if (is_half(type)) {
        if (is_integer(value->type) && type_bits(value->type) == 64)
            value = support(l, "keep_53_bits", value->type, value->type, EXPRS(cx, value));
        if (value->type != T_F32 && type_size(value->type) > 2) // f32 holds any narrower integer
            value = ir_support_call(cx, "ndt_round_to_odd", T_F32, 0, EXPRS(cx, ir_cast(cx, T_F64, value)));
        return support(l, "narrow", type, type, EXPRS(cx, ir_cast(cx, T_F32, value)));
    }
    if (is_float(value->type) && is_integer(type))
        return support(l, value->type == T_F32 ? "truncate_float" : "truncate_double", type, type, EXPRS(cx, value));
    if (value->type == T_F64 && type == T_F32 && value->kind != EXPR_CONST)
        return ir_support_call(cx, "ndt_to_float", type, 0, EXPRS(cx, value));
    return ir_cast(cx, type, value);
}

static Expr *lower_intrinsic(Lowerer *l, const Expr *expr) {
    Context *cx = l->cx;
    const Intrinsic *intrinsic = expr->intrinsic;
    const char *name = intrinsic->c_name ? intrinsic->c_name : intrinsic->name;
    if (ir_means(expr, MEANS_POSITION)) return lower_index(l, expr, 0, ARG(expr, 0), lower(l, ARG(expr, 1)));
    Exprs args = lower_all(l, expr->args);
    if (expr->type->kind == TYPE_TUPLE) return ir_call(cx, tuple_extreme(l, expr->span, intrinsic, expr->type), args);
    if (ir_means(expr, MEANS_RESHAPE) || ir_means(expr, MEANS_CAN_RESHAPE)) return lower_reshape(cx, expr, args);
    if (ir_means(expr, MEANS_ADDRESS_OF)) return ir_cast(cx, T_I64, ir_data(cx, args.items[0]));
    if (ir_means(expr, MEANS_MAY_OVERLAP)) return lower_overlap(cx, args);
    if (ir_means(expr, MEANS_POW)) return lower_power(l, expr->type, args.items[0], args.items[1]);
    if (ir_means(expr, MEANS_STACK_TEST) && is_cuda(l)) name = "either_stack_is_low"; // the host's or the device's

    IntrinsicForm form = intrinsic->form;
    if (form == FORM_INLINE) form = is_cuda(l) ? FORM_LIBM : FORM_TYPED;
    if (form == FORM_TYPED) name = arena_format(&cx->arena, "%s_%s", name, LAST(args)->type->name);
    if (form == FORM_TYPED || form == FORM_SUPPORT)
        return ir_support_call(cx, arena_format(&cx->arena, "ndt_%s", name), expr->type, intrinsic->effects, args);
    if (form == FORM_LIBM && expr->type == T_F32) name = arena_format(&cx->arena, "%sf", name);
    return ir_c_call(cx, name, expr->type, intrinsic->effects, args);
}

static Expr *lower_half_constant(Context *cx, const Expr *expr) {
    uint16_t bits = 0;
    ndt_store_real(expr->type->dtype, &bits, expr->real);
    return ir_expr(cx, EXPR_MAKE, expr->type, EXPRS(cx, ir_int(cx, &NUMBER_TYPES[NDT_U16], bits)));
}

static bool is_index_to_float(const Expr *expr) {
    if (expr->kind != EXPR_CAST || !is_float(expr->type) || is_half(expr->type) || ARG(expr, 0)->type != T_I64)
        return false;
    Interval known = interval_of(ARG(expr, 0));
    return ARG(expr, 0)->kind != EXPR_FIELD && known.low >= -((BigInt)1 << 51) && known.high < (BigInt)1 << 51;
}

// Lowers the operands of a vector operation. A number that fills all lanes of an operand stays a number.
static Exprs lower_operands(Lowerer *l, Exprs operands) {
    Exprs args = {0};
    EACH(arg, operands) PUSH(&l->cx->arena, args, lower(l, ir_fills_vector(arg) ? ARG(arg, 0) : arg));
    return args;
}

static Expr *lower_kind(Lowerer *l, const Expr *expr) {
    Context *cx = l->cx;
    if (ir_means(expr, MEANS_BITCAST)) return lower_bitcast(l, expr->span, expr->type, lower(l, ARG(expr, 0)));
    if (is_fused_sum(l, expr)) {
        Exprs args = lower_operands(l, fused_operands(cx, expr));
        return is_vector(expr->type) ? lower_fused_vectors(l, expr, args)
                                     : support(l, "fused", expr->type, expr->type, args);
    }
    if (is_vector_operation(expr)) return lower_vector_operation(l, expr, lower_operands(l, expr->args));
    if (decided_comparison(expr) >= 0) return ir_int(cx, T_BOOL, decided_comparison(expr));
    if (wraps(expr)) return ir_cast(cx, expr->type, lower_unsigned(l, expr));
    // C compilers warn of ~ on a bool, so it is written as -1 - x.
    if (expr->kind == EXPR_UNARY && expr->op == OP_INVERT && interval_of(ARG(expr, 0)).low == 0 &&
        interval_of(ARG(expr, 0)).high == 1)
        return ir_binary(cx, OP_SUB, ir_int(cx, expr->type, -1), lower(l, ARG(expr, 0)));
    if (expr->kind == EXPR_CONST && is_half(expr->type)) return lower_half_constant(cx, expr);
    if (!is_cuda(l) && is_index_to_float(expr))
        return ir_cast(cx, expr->type, ir_support_call(cx, "ndt_index_value", T_F64, 0, lower_all(l, expr->args)));

    switch (expr->kind) {
    case EXPR_BINARY: return lower_binary(l, expr);
    case EXPR_CAST:
        if (expr->checks & CHECK_OPERAND && expr->type == T_I64 &&
            !is_half(ARG(expr, 0)->type)) // its test has shown that it fits
            return support(l, "convert", ARG(expr, 0)->type, T_I64, lower_all(l, expr->args));
        return lower_cast(l, expr->type, lower(l, ARG(expr, 0)));
    case EXPR_ELEMENT: return lower_load(l, expr);
    case EXPR_VIEW: return lower_view(l, expr);
    case EXPR_ADDRESS: return ir_expr(cx, EXPR_ADDRESS, expr->type, EXPRS(cx, lower_place(l, ARG(expr, 0))));
    case EXPR_AT: return ir_at(cx, lower(l, ARG(expr, 0)), lower_offset(l, ARG(expr, 1)));
    case EXPR_INTRINSIC: return lower_intrinsic(l, expr);
    default: {
        Expr *copy = ir_expr(cx, expr->kind, expr->type, NO_EXPRS);
        *copy = *expr;
        copy->args = lower_all(l, expr->args);
        // CUDA 13.0 crashes on a choice between structs that stands bare inside braces.
        EACH(member, is_cuda(l) && expr->kind == EXPR_MAKE ? copy->args : NO_EXPRS)
            if (member->kind == EXPR_SELECT && (member->type->kind >= TYPE_ARRAY || is_half(member->type)))
                ARG(copy, member_index) = ir_support_call(cx, "ndt_copy_of", member->type, 0, EXPRS(cx, member));
        return copy;
    }
    }
}

static Expr *lower(Lowerer *l, const Expr *expr) {
    Expr *lowered = lower_kind(l, expr);
    if (is_cuda(l)) lowered = add_barriers(l->cx, expr->span.source ? expr->span.source : l->file, expr, lowered);
    if (!lowered->span.source) lowered->span = expr->span;
    return lowered;
}

static bool lower_stmt(Stmt *stmt, void *data) {
    Lowerer *l = data;
    l->file = stmt->span.source;
    int places = stmt->kind == STMT_ASM ? stmt->assembly.outputs : stmt->kind == STMT_ASSIGN;
    Exprs lowered = ir_exprs(l->cx, stmt->exprs.count, stmt->exprs.items);
    EACH(expr, stmt->exprs) lowered.items[expr_index] = (expr_index < places ? lower_place : lower)(l, expr);
    stmt->exprs = lowered;
    return true;
}

void lower_expressions(Lowerer *l, Function *function) {
    ir_visit_stmts(function->body, lower_stmt, l);
}
