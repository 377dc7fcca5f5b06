// Checks an assignment through a mask whose right side picks by the same mask, so that it needs no list of positions:
//
//     z[m] = z[m] ** 2 + c[m]      to      z[...] = where(m, z ** 2 + c, z)
//
// The right side is then worked out for every element, so it may hold only element-wise operations that cannot fail.
// Any other assignment through a mask gathers and scatters (subscripts.c).
#include "check/arrays.h"

#include <string.h>

typedef struct {
    Checker *c;
    const AstExpr *mask;
    int rank;
    AstExprs picked; // the arrays that the mask picks from
} Masking;

static bool is_spelt_alike(const AstExpr *a, const AstExpr *b) {
    uint32_t length = a->span.end - a->span.start;
    return a->span.source && a->span.source == b->span.source && length == b->span.end - b->span.start &&
           !memcmp(a->span.source->text + a->span.start, b->span.source->text + b->span.start, length);
}

static bool is_global(const Checker *c, const AstExpr *expr) {
    return expr->kind == AST_NAME && !find_local(c, expr->text);
}

static bool is_of_module(const Checker *c, const AstExpr *expr) {
    return expr->kind == AST_ATTRIBUTE && is_global(c, expr->args.items[0]) &&
           scope_find(c->scope, expr->args.items[0]->text).kind == VALUE_MODULE;
}

static Operand peek(Checker *c, const AstExpr *expr) {
    return check_apart(c, expr, NULL, &(Block){0});
}

static bool calls_ufunc(Checker *c, const AstExpr *call) {
    const AstExpr *callee = call->args.items[0];
    if (!is_global(c, callee) && !is_of_module(c, callee)) return false;
    if (callee->kind == AST_NAME && scope_find(c->scope, callee->text).kind == VALUE_MISSING) return false;
    Operand function = peek(c, callee);
    if (!is_value(function, VALUE_FUNCTION)) return is_constant(function) && value_is_builtin(function.value, "abs");
    const AstDef *op = function.value.def->ast;
    return function.value.def->is_ufunc && !same_text(op->name, "pow") && call->args.count - 1 == op->params.count;
}

// Whether the expression changes nothing, however often it is evaluated.
static bool is_plain(Checker *c, const AstExpr *expr) {
    if (!expr || is_of_module(c, expr)) return true;
    EACH(arg, expr->args)
        if ((arg_index || expr->kind != AST_CALL) && !is_plain(c, arg)) return false;
    switch (expr->kind) {
    case AST_NAME: {
        Operand value = peek(c, expr);
        return is_constant(value)
                   ? value_is_number(value.value)
                   : value.kind == OPERAND_EXPR && (is_array(value) || is_real_or_complex_type(value.expr->type));
    }
    case AST_CALL: return calls_ufunc(c, expr);
    case AST_BINARY: return !is_logical(expr->op);
    case AST_COMPARE: return expr->args.count == 2;
    case AST_INT:
    case AST_FLOAT:
    case AST_IMAGINARY:
    case AST_BOOL:
    case AST_TUPLE:
    case AST_UNARY:
    case AST_SUBSCRIPT:
    case AST_SLICE: return true;
    default: return false;
    }
}

static bool holds_mask(const Masking *m, const AstExpr *expr) {
    EACH(arg, expr ? expr->args : (AstExprs){0})
        if (holds_mask(m, arg)) return true;
    return expr && expr->kind == AST_SUBSCRIPT && is_spelt_alike(expr->args.items[1], m->mask);
}

static bool is_elementwise(const AstExpr *expr) {
    if (expr->kind == AST_COMPARE) return is_comparison(expr->ops[0]);
    if (expr->kind == AST_UNARY) return expr->op != OP_NOT;
    if (expr->kind != AST_BINARY) return expr->kind == AST_CALL;
    AstExprKind right = expr->args.items[1]->kind; // an integer to a negative power fails
    return expr->op != OP_MATMUL && (expr->op != OP_POW || right == AST_INT || right == AST_FLOAT);
}

// Gives the expression with each array in place of what the mask picks from it, or NULL if that would change its
// values.
static AstExpr *unmasked(Masking *m, AstExpr *expr) {
    Checker *c = m->c;
    if (!holds_mask(m, expr)) {
        Operand number = peek(c, expr);
        bool is_one_number = number.kind == OPERAND_EXPR ? is_real_or_complex_type(number.expr->type)
                                                         : is_constant(number) && value_is_number(number.value);
        return is_one_number ? expr : NULL;
    }
    if (expr->kind == AST_SUBSCRIPT) {
        AstExpr *array = expr->args.items[0];
        Operand whole = peek(c, array);
        PUSH(c->arena, m->picked, array);
        bool fits = is_spelt_alike(expr->args.items[1], m->mask) && is_array(whole);
        return fits && whole.expr->type->length == m->rank ? array : NULL;
    }
    if (!is_elementwise(expr)) return NULL;
    AstExpr *copy = NEW(c->arena, AstExpr);
    *copy = *expr;
    copy->args = (AstExprs){0};
    EACH(arg, expr->args) {
        PUSH(c->arena, copy->args, !arg_index && expr->kind == AST_CALL ? arg : unmasked(m, arg));
        if (!LAST(copy->args)) return NULL;
    }
    return copy;
}

// A quick test, which spares the stores of single elements a second check of their indices.
static bool may_be_mask(const Checker *c, const AstExpr *index) {
    const Local *local = index->kind == AST_NAME ? find_local(c, index->text) : NULL;
    if (local) return local->type && local->type->kind == TYPE_ARRAY;
    if (index->kind == AST_UNARY || index->kind == AST_BINARY) return may_be_mask(c, index->args.items[0]);
    return index->kind == AST_COMPARE || index->kind == AST_CALL;
}

bool check_masked_assignment(Checker *c, const AstStmt *stmt) {
    AstExpr *target = stmt->assign.targets.items[0], *value = stmt->assign.value;
    if (stmt->assign.targets.count > 1 || target->kind != AST_SUBSCRIPT || !value) return false;
    Masking m = {c, target->args.items[1]};
    bool updates = stmt->kind == AST_AUGMENTED;
    if (!may_be_mask(c, m.mask) || !holds_mask(&m, value) || !is_plain(c, target) || !is_plain(c, value)) return false;
    if (updates && (stmt->assign.op == OP_POW || stmt->assign.op == OP_MATMUL)) return false;
    Operand mask = peek(c, m.mask);
    if (!is_array(mask) || mask.expr->type->element != T_BOOL) return false;
    m.rank = (int)mask.expr->type->length;
    if (!(target = unmasked(&m, target)) || !(value = unmasked(&m, value))) return false;

    mask = hold(c, check_expr(c, m.mask, NULL));
    EACH(array, m.picked)
        call_array_function(c, array->span, "require_fit", OPERANDS(c, mask, check_expr(c, array, NULL)));
    Operand whole = hold(c, check_expr(c, value, NULL));
    Value symbol = updates ? value_string(operator_info(stmt->assign.op)->python) : value_none();
    call_array_function(c, stmt->span, "assign_where",
                        OPERANDS(c, check_expr(c, target, NULL), mask, whole, constant_operand(symbol, stmt->span)));
    return true;
}
