// Prints expressions, with only the parentheses that C or its warnings ask for.
//
//     (* (+ a b) c)          becomes      (a + b) * c
//     (|| a (&& b c))                     a || (b && c)
#include "base/numerals.h"
#include "emit/printer.h"

#include <math.h>

static const Expr *skip_implicit_casts(const Expr *expr) {
    while (expr->kind == EXPR_CAST && expr->implicit) expr = ARG(expr, 0);
    return expr;
}

static bool is_dereference(const Expr *expr) {
    return expr->kind == EXPR_AT && !expr->span.source && ARG(expr, 0)->type->kind == TYPE_POINTER &&
           ir_is_int(skip_implicit_casts(ARG(expr, 1)), 0);
}

// Whether a constant's text may start with a minus sign or a cast.
static bool prints_as_unary(const Expr *constant) {
    if (is_float(constant->type)) return signbit(constant->real) || !isfinite(constant->real);
    return is_number(constant->type) && constant->integer < 0;
}

static int binding_of(const Expr *expr) {
    switch (expr->kind) {
    case EXPR_BINARY: return operator_info(expr->op)->precedence;
    case EXPR_SELECT: return BIND_CHOICE;
    case EXPR_UNARY:
    case EXPR_CAST:
    case EXPR_ADDRESS: return BIND_UNARY;
    case EXPR_CONST: return prints_as_unary(expr) ? BIND_UNARY : BIND_POSTFIX;
    default: return is_dereference(expr) ? BIND_UNARY : BIND_POSTFIX;
    }
}

static void print_number(Printer *p, const Expr *expr) {
    const Type *type = expr->type;
    if (type == T_BOOL) {
        text_add(p->out, expr->integer ? "true" : "false");
    } else if (is_float(type) && !isfinite(expr->real)) {
        if (type == T_F64) text_add(p->out, "(double)");
        if (expr->real < 0) text_add_char(p->out, '-');
        text_add(p->out, isnan(expr->real) ? "NAN" : "INFINITY");
    } else if (is_float(type)) {
        // A float's shortest text is sure to read back only by way of a double, so an awkward one gets all its digits.
        const char *text = real_text(p->arena, expr->real, type->dtype);
        if (type == T_F32 && strlen(text) > 8) text = arena_format(p->arena, "%#.9g", expr->real);
        text_format(p->out, type == T_F32 ? "%sf" : "%s", text);
    } else if (type_bits(type) >= 32 && is_signed(type) && expr->integer == type_lowest(type)) {
        text_format(p->out, "INT%d_MIN", type_bits(type));
    } else {
        const char *form = "%s";
        if (type == T_I64) form = "INT64_C(%s)";
        if (type == T_U64) form = "UINT64_C(%s)";
        if (type == T_U32) form = "%sU";
        text_format(p->out, form, integer_text(p->arena, expr->integer, 10));
    }
}

void print_list(Printer *p, Expr *const *exprs, int count) {
    for (int i = 0; i < count; i++) {
        if (i) text_add(p->out, ", ");
        print_expr(p, exprs[i], BIND_NONE);
    }
}

static bool is_aggregate(const Type *type) {
    return type->kind >= TYPE_ARRAY || is_half(type);
}

static bool holds_lanes(const Printer *p, const Type *type) {
    return is_vector(type) && !is_native_vector(type, p->program->options.target);
}

void print_initializer(Printer *p, const Expr *expr) {
    if (expr->kind == EXPR_CONST && is_aggregate(expr->type)) {
        text_add(p->out, p->cuda ? "{}" : "{0}");
    } else if (expr->kind == EXPR_MAKE) {
        text_add(p->out, holds_lanes(p, expr->type) ? "{{" : "{");
        EACH(member, expr->args) {
            if (member_index) text_add(p->out, ", ");
            print_initializer(p, member);
        }
        text_add(p->out, holds_lanes(p, expr->type) ? "}}" : "}");
    } else {
        print_expr(p, expr, BIND_NONE);
    }
}

// Whether this operand of `op` needs no parentheses in C, but readers and -Wparentheses would mistrust it without.
static bool is_confusing(Operator op, const Expr *operand) {
    if (operand->kind == EXPR_UNARY) return operand->op == OP_NOT && !is_logical(op);
    if (operand->kind != EXPR_BINARY) return false;
    if (is_shift(op) || is_bitwise(op)) return operand->op != op;
    return (is_comparison(op) && is_comparison(operand->op)) || (op == OP_OR && operand->op == OP_AND);
}

static void print_operand(Printer *p, const Expr *parent, int side) {
    const Expr *operand = skip_implicit_casts(ARG(parent, side));
    Operator op = parent->op;
    bool associates = is_logical(op) && operand->kind == EXPR_BINARY && operand->op == op;
    int binding = operator_info(op)->precedence + (side && !associates);
    print_expr(p, operand, is_confusing(op, operand) ? BIND_POSTFIX : binding);
}

static void print_field(Printer *p, const Expr *expr) {
    FieldKind kind = expr->field.kind;
    print_expr(p, ARG(expr, 0), BIND_POSTFIX);
    text_add(p->out, ARG(expr, 0)->type->kind == TYPE_POINTER ? "->" : ".");
    text_add(p->out, kind == FIELD_MEMBER ? member_name(p, expr->field.name) : expr->field.name);
    bool is_list = kind == FIELD_SHAPE || kind == FIELD_STRIDE || kind == FIELD_OPAQUE;
    if (is_list && expr->field.index != WHOLE_LIST) text_format(p->out, "[%d]", expr->field.index);
}

static bool has_prototype(const Printer *p, const char *name) {
    EACH(function, p->program->prototypes)
        if (same_text(function->name, name)) return true;
    return false;
}

// Whether a CUDA module's host code uses a name that only the headers which nvcc brings are sure to declare.
static bool needs_cuda_headers(const Printer *p, const Expr *expr) {
    if (!p->cuda || !(p->side & SIDE_HOST)) return false;
    if (expr->c.origin == FROM_USER) return !has_prototype(p, expr->c.name);
    return expr->c.origin == FROM_LIBRARY && expr->c.effects & EFFECT_HOST;
}

static const char *c_name(Printer *p, const Expr *expr) {
    const char *name = expr->c.name;
    p->prints |= ir_calls(expr, CALL_PRINTS);
    if (!p->result.needs_headers && needs_cuda_headers(p, expr)) p->result.needs_headers = expr;
    if (expr->c.origin == FROM_SUPPORT) return use_support(p, name);
    if (expr->c.origin == FROM_LIBRARY) return name;
    if (!map_get(&p->result.foreign, name)) map_set(p->arena, &p->result.foreign, name, (void *)expr);
    return c_function_name(p, name);
}

// C and C++ differ in how a struct's type stands before its members. The device's code is C++, and the host's is
// either.
static void print_made_type(Printer *p, const Type *type) {
    const char *name = type_name(p, type);
    if (!p->cuda)
        text_format(p->out, "(%s)", name);
    else if (p->side == SIDE_DEVICE)
        text_add(p->out, name);
    else
        text_format(p->out, "%s(%s)", use_support(p, "NDT_NEW"), name);
}

static const char *called_name(Printer *p, const Expr *call) {
    if (call->kind == EXPR_LAUNCH) return launcher_name(p, call->function);
    return call->kind == EXPR_CALL ? callee_name(p, call->function) : c_name(p, call);
}

static void print_bare(Printer *p, const Expr *expr) {
    Text *out = p->out;
    if (expr->kind == EXPR_MAKE || (expr->kind == EXPR_CONST && is_aggregate(expr->type))) {
        print_made_type(p, expr->type);
        print_initializer(p, expr);
        return;
    }
    switch (expr->kind) {
    case EXPR_CONST:
        if (is_number(expr->type))
            print_number(p, expr);
        else
            text_add(out, "NULL");
        break;
    case EXPR_STRING: text_add(out, string_literal(p, expr->text)); break;
    case EXPR_VAR: text_add(out, map_get_at(&p->local_names, expr->var)); break;
    case EXPR_UNARY:
        text_add(out, operator_info(expr->op)->c);
        print_expr(p, ARG(expr, 0),
                   expr->op == OP_NEG && skip_implicit_casts(ARG(expr, 0))->kind != EXPR_CAST ? BIND_POSTFIX
                                                                                              : BIND_UNARY);
        break;
    case EXPR_BINARY:
        print_operand(p, expr, 0);
        text_format(out, " %s ", operator_info(expr->op)->c);
        print_operand(p, expr, 1);
        break;
    case EXPR_SELECT:
        EACH(arg, expr->args) {
            if (arg_index) text_add(out, arg_index == 1 ? " ? " : " : ");
            // To gcc, the result of an operator on vectors lacks their type's attributes, and so is another type.
            bool is_cast = arg_index && is_native_vector(expr->type, p->program->options.target);
            if (is_cast) text_format(out, "(%s)", type_name(p, expr->type));
            const Expr *bare = skip_implicit_casts(arg);
            bool is_bitwise =
                !arg_index && bare->kind == EXPR_BINARY && (bare->op == OP_BIT_AND || bare->op == OP_BIT_OR);
            print_expr(p, arg, is_cast || is_bitwise ? BIND_UNARY : BIND_CHOICE + (arg_index < 2));
        }
        break;
    case EXPR_CAST:
        text_format(out, "(%s)", type_name(p, expr->type));
        print_expr(p, ARG(expr, 0), BIND_UNARY);
        break;
    case EXPR_ADDRESS:
        text_add_char(out, '&');
        print_expr(p, ARG(expr, 0), BIND_UNARY);
        break;
    case EXPR_FIELD: print_field(p, expr); break;
    case EXPR_FUNCTION: text_add(out, callee_name(p, expr->function)); break;
    case EXPR_LANE:
        print_expr(p, ARG(expr, 0), BIND_POSTFIX);
        text_add(out, holds_lanes(p, ARG(expr, 0)->type) ? ".lanes[" : "[");
        print_expr(p, ARG(expr, 1), BIND_NONE);
        text_add_char(out, ']');
        break;
    case EXPR_AT:
        if (is_dereference(expr)) text_add_char(out, '*');
        print_expr(p, ARG(expr, 0), BIND_POSTFIX);
        if (is_dereference(expr)) break;
        text_add_char(out, '[');
        print_expr(p, ARG(expr, 1), BIND_NONE);
        text_add_char(out, ']');
        break;
    case EXPR_LAUNCH_VALUE: text_add(out, LAUNCH_VALUE_NAMES[expr->launch_value]); break;
    case EXPR_SHARED_MEMORY: text_add(out, "ndt_dynamic_shared"); break;
    case EXPR_C_NAME: text_add(out, c_name(p, expr)); break;
    default:
        text_add(out, called_name(p, expr));
        text_add_char(out, '(');
        print_list(p, expr->args.items, expr->args.count);
        text_add_char(out, ')');
    }
}

void print_expr(Printer *p, const Expr *expr, int binding) {
    expr = skip_implicit_casts(expr);
    bool wraps = binding_of(expr) < binding;
    if (wraps) text_add_char(p->out, '(');
    print_bare(p, expr);
    if (wraps) text_add_char(p->out, ')');
}
