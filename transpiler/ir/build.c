// Constructors for the IR. Each allocates in the context's arena. Those for operators fold integer constants and drop
// identities, so the node that comes back may be of another kind, or may be one of the operands.
#include "ir/ir.h"

Var *ir_new_var(Context *cx, const char *name, const Type *type) {
    Var *var = NEW(&cx->arena, Var);
    var->name = name;
    var->type = type;
    return var;
}

Exprs ir_exprs(Context *cx, int count, Expr *const *items) {
    Exprs exprs = {NEW_ARRAY(&cx->arena, Expr *, count), count, count};
    for (int i = 0; i < count; i++) exprs.items[i] = items[i];
    return exprs;
}

Expr *ir_expr(Context *cx, ExprKind kind, const Type *type, Exprs args) {
    Expr *expr = NEW(&cx->arena, Expr);
    *expr = (Expr){kind, .type = type, .args = args};
    return expr;
}

Expr *ir_zero(Context *cx, const Type *type) {
    return ir_expr(cx, EXPR_CONST, type, NO_EXPRS);
}

Expr *ir_int(Context *cx, const Type *type, BigInt value) {
    Expr *expr = ir_zero(cx, type);
    if (is_float(type))
        expr->real = type_round_integer(type, value);
    else
        expr->integer = type_wrap(type, value);
    return expr;
}

Expr *ir_real(Context *cx, const Type *type, double value) {
    if (!is_float(type)) return ir_int(cx, type, type_saturate(type, value));
    Expr *expr = ir_zero(cx, type);
    expr->real = ndt_round_real(type->dtype, value);
    return expr;
}

Expr *ir_i64(Context *cx, int64_t value) {
    return ir_int(cx, T_I64, value);
}

Expr *ir_string(Context *cx, const char *text) {
    Expr *expr = ir_expr(cx, EXPR_STRING, T_STRING, NO_EXPRS);
    expr->text = text;
    return expr;
}

Expr *ir_var(Context *cx, Var *var) {
    Expr *expr = ir_expr(cx, EXPR_VAR, var->type, NO_EXPRS);
    expr->var = var;
    return expr;
}

static bool is_int_constant(const Expr *expr) {
    return expr->kind == EXPR_CONST && is_integer(expr->type);
}

bool ir_is_int(const Expr *expr, BigInt value) {
    return is_int_constant(expr) && expr->integer == value;
}

bool ir_is_power_of_two(const Expr *expr) {
    return is_int_constant(expr) && expr->integer > 0 && !(expr->integer & (expr->integer - 1));
}

Expr *ir_unary(Context *cx, Operator op, Expr *operand) {
    if (is_int_constant(operand)) {
        switch (op) {
        case OP_NOT: return ir_int(cx, operand->type, !operand->integer);
        case OP_NEG: return ir_int(cx, operand->type, -operand->integer);
        default: return ir_int(cx, operand->type, ~operand->integer);
        }
    }
    if (op == OP_NEG && operand->kind == EXPR_CONST && is_float(operand->type))
        return ir_real(cx, operand->type, -operand->real);

    if (op == OP_NOT && operand->kind == EXPR_UNARY && operand->op == OP_NOT) return ARG(operand, 0);
    if (op == OP_NOT && operand->kind == EXPR_BINARY && is_comparison(operand->op) &&
        is_integer(ARG(operand, 0)->type) && is_integer(ARG(operand, 1)->type)) {
        static const Operator opposites[] = {OP_NE, OP_EQ, OP_GE, OP_GT, OP_LE, OP_LT};
        return ir_binary(cx, opposites[operand->op - OP_EQ], ARG(operand, 0), ARG(operand, 1));
    }

    Expr *expr = ir_expr(cx, EXPR_UNARY, operand->type, EXPRS(cx, operand));
    expr->op = op;
    return expr;
}

// Folds an operation on two constants. It gives NULL where the operation may raise an error, or where Python's division
// differs from C's.
static Expr *fold_integers(Context *cx, Operator op, const Type *type, BigInt a, BigInt b) {
    if (is_comparison(op)) return ir_int(cx, T_BOOL, comparison_holds(op, (a > b) - (a < b)));
    switch (op) {
    case OP_ADD: return ir_int(cx, type, a + b);
    case OP_SUB: return ir_int(cx, type, a - b);
    case OP_MUL: return ir_int(cx, type, (uint64_t)a * (uint64_t)b);
    case OP_BIT_AND: return ir_int(cx, type, a & b);
    case OP_BIT_OR: return ir_int(cx, type, a | b);
    case OP_BIT_XOR: return ir_int(cx, type, a ^ b);
    case OP_FLOORDIV: return a >= 0 && b > 0 ? ir_int(cx, type, a / b) : NULL;
    case OP_MOD: return a >= 0 && b > 0 ? ir_int(cx, type, a % b) : NULL;
    case OP_SHL: return b >= 0 && b < 64 ? ir_int(cx, type, (uint64_t)a << b) : NULL;
    case OP_SHR: return b >= 0 && b < 64 ? ir_int(cx, type, a >> b) : NULL;
    default: return NULL;
    }
}

static Expr *simplify(Context *cx, Operator op, Expr *left, Expr *right) {
    if (is_logical(op) && is_int_constant(left)) return left->integer == (op == OP_AND) ? right : left;
    if (is_logical(op) && ir_is_int(right, op == OP_AND)) return left;
    if (is_int_constant(left) && is_int_constant(right))
        return fold_integers(cx, op, left->type, left->integer, right->integer);
    if (((op == OP_ADD || op == OP_SUB) && ir_is_int(right, 0)) || (op == OP_MUL && ir_is_int(right, 1))) return left;
    if ((op == OP_ADD && ir_is_int(left, 0)) || (op == OP_MUL && ir_is_int(left, 1))) return right;

    // Two constant offsets merge: (x + 1) - 3 becomes x - 2.
    bool offsets = (op == OP_ADD || op == OP_SUB) && is_int_constant(right) && right->type == T_I64;
    if (offsets && left->kind == EXPR_BINARY && (left->op == OP_ADD || left->op == OP_SUB) &&
        is_int_constant(ARG(left, 1))) {
        BigInt inner = left->op == OP_ADD ? ARG(left, 1)->integer : -ARG(left, 1)->integer;
        BigInt total = op == OP_ADD ? inner + right->integer : inner - right->integer;
        if (total < 0) return ir_binary(cx, OP_SUB, ARG(left, 0), ir_int(cx, T_I64, -total));
        return ir_binary(cx, OP_ADD, ARG(left, 0), ir_int(cx, T_I64, total));
    }
    return NULL;
}

Expr *ir_binary(Context *cx, Operator op, Expr *left, Expr *right) {
    Expr *expr = simplify(cx, op, left, right);
    if (expr) return expr;
    const Type *truth = is_vector(left->type) ? type_mask(cx, left->type) : T_BOOL;
    expr = ir_expr(cx, EXPR_BINARY, is_comparison(op) ? truth : left->type, EXPRS(cx, left, right));
    expr->op = op;
    return expr;
}

Expr *ir_and(Context *cx, Expr *left, Expr *right) {
    return left ? ir_binary(cx, OP_AND, left, right) : right;
}

Expr *ir_select(Context *cx, Expr *condition, Expr *if_true, Expr *if_false) {
    if (is_int_constant(condition)) return condition->integer ? if_true : if_false;
    return ir_expr(cx, EXPR_SELECT, if_true->type, EXPRS(cx, condition, if_true, if_false));
}

Expr *ir_cast(Context *cx, const Type *type, Expr *value) {
    if (value->type == type) return value;
    if (value->kind == EXPR_CONST && is_number(type) && is_number(value->type))
        return is_float(value->type) ? ir_real(cx, type, value->real) : ir_int(cx, type, value->integer);
    if (type == T_BOOL && value->type->kind != TYPE_OPAQUE) {
        if (is_half(value->type)) value = ir_cast(cx, T_F32, value);
        return ir_binary(cx, OP_NE, value, ir_zero(cx, value->type));
    }
    // Of two casts between integers, the first can go if it keeps the bits that the second needs.
    if (value->kind == EXPR_CAST && is_integer(type) && is_integer(value->type) && is_integer(ARG(value, 0)->type)) {
        const Type *first = ARG(value, 0)->type;
        bool exact = type_holds(value->type, type_lowest(first)) && type_holds(value->type, type_highest(first));
        if (exact || type_bits(type) <= type_bits(value->type)) return ir_cast(cx, type, ARG(value, 0));
    }
    return ir_expr(cx, EXPR_CAST, type, EXPRS(cx, value));
}

static Expr *select_field(Context *cx, const Type *type, Expr *base, FieldKind kind, int index, const char *name) {
    Expr *expr = ir_expr(cx, EXPR_FIELD, type, EXPRS(cx, base));
    expr->field.kind = kind;
    expr->field.index = index;
    expr->field.name = name;
    return expr;
}

Expr *ir_member(Context *cx, Expr *tuple, int index) {
    bool is_pointer = tuple->type->kind == TYPE_POINTER;
    Field field = (is_pointer ? tuple->type->element : tuple->type)->fields.items[index];
    if (tuple->kind == EXPR_CONST && !is_pointer) return ir_zero(cx, field.type);
    if (tuple->kind == EXPR_MAKE) return ARG(tuple, index);
    return select_field(cx, field.type, tuple, FIELD_MEMBER, index, field.name);
}

Expr *ir_opaque_field(Context *cx, const Type *type, Expr *base, const char *name, int index) {
    return select_field(cx, type, base, FIELD_OPAQUE, index, name);
}

Expr *ir_same_field(Context *cx, const Expr *field, Expr *base) {
    return select_field(cx, field->type, base, field->field.kind, field->field.index, field->field.name);
}

Expr *ir_extent(Context *cx, Expr *dim3, int axis) {
    static const char *const names[] = {"x", "y", "z"};
    return ir_cast(cx, T_I64, select_field(cx, T_U32, dim3, FIELD_EXTENT, axis, names[axis]));
}

const char *const LAUNCH_VALUE_NAMES[LAUNCH_VALUE_COUNT] = {
    [THREAD_INDEX] = "threadIdx", [BLOCK_INDEX] = "blockIdx", [BLOCK_SIZE] = "blockDim", [GRID_SIZE] = "gridDim"};

Expr *ir_launch_value(Context *cx, LaunchValue which) {
    Expr *expr = ir_expr(cx, EXPR_LAUNCH_VALUE, T_DIM3, NO_EXPRS);
    expr->launch_value = which;
    return expr;
}

Expr *ir_stream(Context *cx) {
    return ir_expr(cx, EXPR_STREAM, T_STREAM, NO_EXPRS);
}

static const Type *list_item_type(Context *cx, int axis) {
    return axis == WHOLE_LIST ? type_pointer(cx, T_I64) : T_I64;
}

Expr *ir_shape(Context *cx, Expr *array, int axis) {
    return select_field(cx, list_item_type(cx, axis), array, FIELD_SHAPE, axis, "shape");
}

Expr *ir_stride(Context *cx, Expr *array, int axis) {
    return select_field(cx, list_item_type(cx, axis), array, FIELD_STRIDE, axis, "strides");
}

Expr *ir_length(Context *cx, Expr *array, int axis) {
    if (array->kind == EXPR_ELEMENT) return ir_length(cx, ARG(array, 0), axis + array->args.count - 1);
    if (ir_means(array, MEANS_ALLOCATE)) return ARG(array, axis);
    if (ir_means(array, MEANS_RESHAPE)) return ARG(array, 1 + axis);
    if (array->kind != EXPR_VIEW) return ir_shape(cx, array, axis);
    return ir_view_source(array, axis) == NEW_AXIS ? ir_i64(cx, 1) : VIEW_COUNT(array, ir_view_source(array, axis));
}

Expr *ir_is_inside(Context *cx, Expr *index, Expr *length) {
    Expr *above = ir_binary(cx, OP_GE, index, ir_unary(cx, OP_NEG, length)),
         *below = ir_binary(cx, OP_LT, index, length);
    if (above->kind == EXPR_BINARY) above->interior = INTERIOR_LEFT_LARGER;
    if (below->kind == EXPR_BINARY) below->interior = INTERIOR_RIGHT_LARGER;
    return ir_and(cx, above, below);
}

Expr *ir_data(Context *cx, Expr *array) {
    return select_field(cx, type_pointer(cx, array->type->element), array, FIELD_DATA, WHOLE_LIST, "data");
}

Expr *ir_view(Context *cx, Expr *array, Expr *offset, Exprs shape, Exprs strides) {
    const Type *list = type_buffer(cx, T_I64, shape.count);
    Expr *first = ir_is_int(offset, 0) ? ir_data(cx, array) : ir_address(cx, ir_at(cx, ir_data(cx, array), offset));
    return ir_expr(cx, EXPR_MAKE, type_array(cx, array->type->element, shape.count),
                   EXPRS(cx, first, ir_expr(cx, EXPR_MAKE, list, shape), ir_expr(cx, EXPR_MAKE, list, strides)));
}

Expr *ir_at(Context *cx, Expr *pointer, Expr *offset) {
    return ir_expr(cx, EXPR_AT, pointer->type->element, EXPRS(cx, pointer, offset));
}

Expr *ir_lane(Context *cx, Expr *vector, Expr *position) {
    if (vector->kind == EXPR_CONST) return ir_zero(cx, vector->type->element);
    if (vector->kind == EXPR_MAKE && is_int_constant(position)) return ARG(vector, position->integer);
    return ir_expr(cx, EXPR_LANE, vector->type->element, EXPRS(cx, vector, position));
}

Expr *ir_address(Context *cx, Expr *place) {
    Var *var = ir_place_var(place);
    if (var) var->addressed = true;
    return ir_expr(cx, EXPR_ADDRESS, type_pointer(cx, place->type), EXPRS(cx, place));
}

Expr *ir_intrinsic(Context *cx, const Intrinsic *intrinsic, const Type *type, Exprs args) {
    Expr *expr = ir_expr(cx, EXPR_INTRINSIC, type, args);
    expr->intrinsic = intrinsic;
    return expr;
}

Expr *ir_apply(Context *cx, Meaning meaning, const Type *type, Exprs args) {
    return ir_intrinsic(cx, intrinsic_for(meaning), type, args);
}

Expr *ir_call(Context *cx, Function *function, Exprs args) {
    Expr *expr = ir_expr(cx, EXPR_CALL, function->result, args);
    expr->function = function;
    return expr;
}

Expr *ir_c_call(Context *cx, const char *name, const Type *type, unsigned effects, Exprs args) {
    Expr *expr = ir_expr(cx, EXPR_C_CALL, type, args);
    expr->c.name = name;
    expr->c.effects = effects;
    return expr;
}

Expr *ir_support_call(Context *cx, const char *name, const Type *type, unsigned effects, Exprs args) {
    Expr *call = ir_c_call(cx, name, type, effects, args);
    call->c.origin = FROM_SUPPORT;
    return call;
}

Expr *ir_c_name(Context *cx, const char *name, const Type *type, Definer origin) {
    Expr *expr = ir_expr(cx, EXPR_C_NAME, type, NO_EXPRS);
    expr->c.name = name;
    expr->c.origin = (uint8_t)origin;
    return expr;
}

Stmt *ir_add(Context *cx, Block *block, StmtKind kind, Span span, Exprs exprs) {
    Stmt *stmt = NEW(&cx->arena, Stmt);
    stmt->kind = kind;
    stmt->span = span;
    stmt->exprs = exprs;
    PUSH(&cx->arena, *block, stmt);
    return stmt;
}

Stmt *ir_assign(Context *cx, Block *block, Span span, Expr *place, Expr *value) {
    return ir_add(cx, block, STMT_ASSIGN, span, EXPRS(cx, place, value));
}

Stmt *ir_if(Context *cx, Block *block, Span span, Expr *condition) {
    return ir_add(cx, block, STMT_IF, span, EXPRS(cx, condition));
}

void ir_break_unless(Context *cx, Block *block, Span span, Expr *condition) {
    ir_add(cx, &ir_if(cx, block, span, ir_unary(cx, OP_NOT, condition))->body, STMT_BREAK, span, NO_EXPRS);
}

Stmt *ir_for(Context *cx, Block *block, Span span, Var *counter, Expr *start, Expr *stop, Expr *step) {
    Stmt *stmt = ir_add(cx, block, STMT_FOR, span, EXPRS(cx, start, stop, step));
    stmt->loop.counter = counter;
    return stmt;
}

const char *ir_escape_format(Context *cx, const char *text) {
    Text escaped = {&cx->arena};
    for (; *text; text++) {
        if (*text == '%') text_add_char(&escaped, '%');
        text_add_char(&escaped, *text);
    }
    return text_string(&escaped);
}

Stmt *ir_fail(Context *cx, Block *block, Span span, const char *what, Exprs values) {
    Stmt *stmt = ir_add(cx, block, STMT_FAIL, span, values);
    stmt->site = NEW(&cx->arena, Site);
    stmt->site->message =
        arena_format(&cx->arena, "%s:%d: %s", ir_escape_format(cx, span.source->name), span_line(span), what);
    return stmt;
}

Expr *ir_let(Context *cx, Block *block, Span span, const char *name, Expr *value) {
    Expr *var = ir_var(cx, ir_new_var(cx, name, value->type));
    ir_assign(cx, block, span, var, value);
    return var;
}

void ir_extend(Context *cx, Block *block, Block more) {
    EACH(stmt, more) PUSH(&cx->arena, *block, stmt);
}
