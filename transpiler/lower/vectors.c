// Lowers operations on vectors. C's own vector operators do what they can. The rest become small functions that loop
// over the lanes, and so mean what the operation means on numbers.
//
//     u * v        stays        u * v
//     sqrt(v)      becomes      def sqrt_f32x8(a):
//                                   for lane in range(8): result[lane] = sqrt(a[lane])
//                                   return result
#include "lower/passes.h"

#include <ctype.h>

bool is_vector_operation(const Expr *expr) {
    return is_vector(expr->type) && (expr->kind == EXPR_UNARY || expr->kind == EXPR_BINARY || expr->kind == EXPR_CAST ||
                                     expr->kind == EXPR_INTRINSIC || expr->kind == EXPR_MAKE);
}

static bool is_native(const Lowerer *l, const Type *type) {
    return is_native_vector(type, l->program->options.target);
}

static void add_type_name(Text *name, const Type *type) {
    text_format(name, "_%s", lane_type(type)->name);
    if (is_vector(type)) text_format(name, "x%d", (int)type->length);
}

// Finds or makes the helper for `verb` on these types. Its body is empty if it is new.
static Function *find_helper(Lowerer *l, Span span, const char *verb, const Type *result, Exprs args) {
    Context *cx = l->cx;
    Text name = {&cx->arena}, key = {&cx->arena};
    for (; *verb; verb++) text_add_char(&name, (char)tolower(*verb));
    add_type_name(&name, result);
    text_add(&key, name.data);
    EACH(arg, args) add_type_name(&key, arg->type);
    Function *helper = map_get(&l->helpers, key.data);
    if (helper) return helper;

    helper = NEW(&cx->arena, Function);
    *helper = (Function){.name = name.data, .span = span, .result = result};
    EACH(arg, args)
        PUSH(&cx->arena, helper->params, ir_new_var(cx, arena_format(&cx->arena, "%c", 'a' + arg_index), arg->type));
    map_set(&cx->arena, &l->helpers, key.data, helper);
    return helper;
}

// Converts `value` by a call of `function`, which takes the addresses of the result and of the value, and a size. It is
// support code, or NULL for memcpy.
static Expr *through_memory(Lowerer *l, Span span, const char *verb, const char *function, const Type *type,
                            Expr *value, int64_t size) {
    Context *cx = l->cx;
    Function *helper = find_helper(l, span, verb, type, EXPRS(cx, value));
    if (!helper->body.count) {
        Expr *result = ir_let(cx, &helper->body, span, "result", ir_zero(cx, type));
        Exprs args = EXPRS(cx, ir_address(cx, result), ir_address(cx, ir_var(cx, helper->params.items[0])),
                           ir_int(cx, T_I32, size));
        Expr *call = function ? ir_support_call(cx, function, T_VOID, EFFECT_WRITES, args)
                              : ir_c_call(cx, "__builtin_memcpy", T_VOID, EFFECT_WRITES, args);
        ir_add(cx, &helper->body, STMT_EVAL, span, EXPRS(cx, call));
        ir_add(cx, &helper->body, STMT_RETURN, span, EXPRS(cx, result));
    }
    return ir_call(cx, helper, EXPRS(cx, value));
}

Expr *lower_bitcast(Lowerer *l, Span span, const Type *type, Expr *value) {
    if (is_native(l, type) && is_native(l, value->type)) return ir_cast(l->cx, type, value);
    return through_memory(l, span, "bitcast", NULL, type, value, type_size(type));
}

static const char *verb_of(const Expr *expr) {
    static const char *const operators[] = {
#define X(name, ...) #name,
        OPERATORS(X)
#undef X
    };
    if (expr->kind == EXPR_CAST) return ir_fills_vector(expr) ? "fill" : "convert";
    return expr->kind == EXPR_INTRINSIC ? expr->intrinsic->name : operators[expr->op];
}

// Builds what `expr` does to one lane of each operand. The lanes have been promoted.
static Expr *on_numbers(Context *cx, const Expr *expr, Exprs lanes) {
    Expr *first = lanes.items[0];
    if (expr->kind == EXPR_CAST) return first;
    if (expr->kind == EXPR_UNARY) return ir_unary(cx, expr->op, first);
    if (expr->kind == EXPR_BINARY) {
        Expr *value = ir_binary(cx, expr->op, first, lanes.items[1]);
        return is_comparison(expr->op) ? ir_unary(cx, OP_NEG, ir_cast(cx, T_I32, value)) : value;
    }
    if (ir_means(expr, MEANS_WHERE)) return ir_select(cx, ir_cast(cx, T_BOOL, first), lanes.items[1], lanes.items[2]);
    if (*expr->intrinsic->signature != 'b') return ir_intrinsic(cx, expr->intrinsic, first->type, lanes);
    return ir_unary(cx, OP_NEG, ir_cast(cx, T_I32, ir_intrinsic(cx, expr->intrinsic, T_BOOL, lanes)));
}

static Expr *lane_by_lane(Lowerer *l, const Expr *expr, Exprs args) {
    Context *cx = l->cx;
    Span span = expr->span;
    const Type *type = expr->type;
    Function *helper = find_helper(l, span, verb_of(expr), type, args);
    if (helper->body.count) return ir_call(cx, helper, args);

    Expr *result = ir_let(cx, &helper->body, span, "result", ir_zero(cx, type)),
         *lane = ir_var(cx, ir_new_var(cx, "lane", T_I64));
    Stmt *loop = ir_for(cx, &helper->body, span, lane->var, ir_i64(cx, 0), ir_i64(cx, type->length), ir_i64(cx, 1));
    loop->loop.shaped = true;
    loop->loop.schedule = is_cuda(l) ? FULLY_UNROLLED : SIMD;
    Exprs lanes = {0};
    EACH(param, helper->params) {
        Expr *value = is_vector(param->type) ? ir_lane(cx, ir_var(cx, param), lane) : ir_var(cx, param);
        PUSH(&cx->arena, lanes, expr->kind == EXPR_CAST ? value : ir_cast(cx, type_promote(value->type), value));
    }
    ir_assign(cx, &loop->body, span, ir_lane(cx, result, lane),
              ir_cast(cx, type->element, on_numbers(cx, expr, lanes)));
    ir_add(cx, &helper->body, STMT_RETURN, span, EXPRS(cx, result));
    return ir_call(cx, helper, args);
}

// Builds a shuffle if the lanes come from fixed places in one or two vectors. Otherwise it gives NULL.
static Expr *as_shuffle(Lowerer *l, const Type *type, Exprs lanes) {
    Context *cx = l->cx;
    Exprs args = EXPRS(cx, NULL, NULL);
    EACH(lane, lanes) {
        if (lane->kind != EXPR_LANE || ARG(lane, 1)->kind != EXPR_CONST) return NULL;
        Expr *source = ARG(lane, 0);
        int which = args.items[0] && !ir_same(args.items[0], source);
        if (which && (args.items[1] ? !ir_same(args.items[1], source) : source->type != args.items[0]->type))
            return NULL;
        args.items[which] = source;
        PUSH(&cx->arena, args, ir_int(cx, T_I32, ARG(lane, 1)->integer + (BigInt)which * source->type->length));
    }
    if (!args.items[1]) args.items[1] = args.items[0];
    return ir_c_call(cx, "__builtin_shufflevector", type, 0, args);
}

// C fills a vector with a number that stands beside one.
static Expr *as_operand(Context *cx, const Type *type, Expr *value) {
    if (is_vector(value->type)) return ir_cast(cx, type, value);
    Expr *fill = ir_expr(cx, EXPR_CAST, type, EXPRS(cx, ir_cast(cx, type->element, value)));
    fill->implicit = true;
    return fill;
}

static bool c_has_operator(Operator op, const Type *element, Exprs args) {
    const Expr *right = LAST(args);
    if (is_shift(op))
        return right->kind == EXPR_CONST && is_number(right->type) && right->integer >= 0 &&
               right->integer < type_bits(element);
    return op != OP_FLOORDIV && op != OP_MOD && op != OP_POW;
}

static Expr *with_c_operator(Lowerer *l, const Expr *expr, Exprs args) {
    Context *cx = l->cx;
    const Type *type = ARG(expr, 0)->type;
    Operator op = expr->op;
    if (is_signed(type->element) && (op == OP_ADD || op == OP_SUB || op == OP_MUL || op == OP_NEG || op == OP_SHL))
        type = type_vector(cx, &NUMBER_TYPES[type->element->dtype + NDT_U8 - NDT_I8], type->length); // so that it wraps
    Expr *left = as_operand(cx, type, args.items[0]);
    return ir_cast(cx, expr->type,
                   expr->kind == EXPR_UNARY ? ir_unary(cx, op, left)
                                            : ir_binary(cx, op, left, as_operand(cx, type, LAST(args))));
}

// gcc makes one instruction of lanes that are spelled out, but takes a loop's through the stack, in halves.
static Expr *widen_lanes(Lowerer *l, Span span, const Type *element, Expr *value) {
    Context *cx = l->cx;
    const Type *type = type_vector(cx, element, value->type->length);
    Function *helper = find_helper(l, span, "widen", type, EXPRS(cx, value));
    if (!helper->body.count) {
        Exprs lanes = {0};
        for (int64_t lane = 0; lane < type->length; lane++)
            PUSH(&cx->arena, lanes,
                 ir_cast(cx, element, ir_lane(cx, ir_var(cx, helper->params.items[0]), ir_int(cx, T_I32, lane))));
        ir_add(cx, &helper->body, STMT_RETURN, span, EXPRS(cx, ir_expr(cx, EXPR_MAKE, type, lanes)));
    }
    return ir_call(cx, helper, EXPRS(cx, value));
}

Expr *lower_fused_vectors(Lowerer *l, const Expr *sum, Exprs args) {
    Context *cx = l->cx;
    const Type *type = sum->type;
    Function *helper = find_helper(l, sum->span, "fused", type, args);
    if (helper->body.count) return ir_call(cx, helper, args);

    Exprs vectors = {0};
    EACH(param, helper->params) {
        Exprs lanes = {0};
        while (!is_vector(param->type) && lanes.count < type->length) PUSH(&cx->arena, lanes, ir_var(cx, param));
        Expr *whole = lanes.count ? ir_let(cx, &helper->body, sum->span, "filled", ir_expr(cx, EXPR_MAKE, type, lanes))
                                  : ir_var(cx, param);
        PUSH(&cx->arena, vectors, whole);
    }
    const char *name =
        arena_format(&cx->arena, "ndt_fused_%slanes_%s", type_size(type) > 32 ? "wide_" : "", type->element->name);
    ir_add(cx, &helper->body, STMT_RETURN, sum->span, EXPRS(cx, ir_support_call(cx, name, type, 0, vectors)));
    return ir_call(cx, helper, args);
}

// Converts a vector on the CPU, in steps that each have an instruction and lose nothing.
static Expr *convert_lanes(Lowerer *l, const Expr *expr, Expr *value) {
    Context *cx = l->cx;
    Span span = expr->span;
    int64_t length = expr->type->length;
    const Type *from = value->type->element, *to = expr->type->element, *singles = type_vector(cx, T_F32, length);
    if (from == to) return value;
    if (length >= 8 && from == T_F32 && to->dtype == NDT_F16)
        return through_memory(l, span, "convert", "ndt_narrow_f16_lanes", expr->type, value, length);
    bool widens = type_size(to) > type_size(from) && is_native(l, expr->type) && (is_float(to) || !is_float(from));
    if (!widens || (from->dtype == NDT_F16 && length < 8)) return lane_by_lane(l, expr, EXPRS(cx, value));

    if (from->dtype == NDT_F16) {
        value = through_memory(l, span, "convert", "ndt_widen_f16_lanes", singles, value, length);
    } else if (from->dtype == NDT_BF16) {
        value = lower_bitcast(l, span, type_vector(cx, &NUMBER_TYPES[NDT_U16], length), value);
        value = widen_lanes(l, span, T_U32, value);
        value = ir_binary(cx, OP_SHL, value, as_operand(cx, value->type, ir_int(cx, T_I32, 16)));
        value = lower_bitcast(l, span, singles, value);
    } else {
        value = widen_lanes(l, span, is_float(to) && type_size(from) < 4 ? T_I32 : to, value);
    }
    return convert_lanes(l, expr, value);
}

Expr *lower_vector_operation(Lowerer *l, const Expr *expr, Exprs args) {
    if (expr->kind == EXPR_MAKE) {
        Expr *shuffle = is_native(l, expr->type) ? as_shuffle(l, expr->type, args) : NULL;
        return shuffle ? shuffle : ir_expr(l->cx, EXPR_MAKE, expr->type, args);
    }
    if (expr->kind == EXPR_CAST && is_vector(args.items[0]->type) && !is_cuda(l))
        return convert_lanes(l, expr, args.items[0]);
    bool is_operator = expr->kind == EXPR_UNARY || expr->kind == EXPR_BINARY;
    if (is_operator && is_native(l, ARG(expr, 0)->type) &&
        c_has_operator(expr->op, ARG(expr, 0)->type->element, args) &&
        (is_vector(args.items[0]->type) || is_vector(LAST(args)->type)))
        return with_c_operator(l, expr, args);
    return lane_by_lane(l, expr, args);
}
