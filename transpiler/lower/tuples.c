// Makes the small functions that give the least or the greatest of two tuples.
//
//     min(a, b)      becomes      def min_tuple(a, b):
//                                     wins = (b[0] < a[0]) | ((b[0] == a[0]) & (b[1] < a[1]))
//                                     return b if wins else a
#include "lower/passes.h"

// Builds the test that `a` comes before `b`. `rest`, which may be NULL, decides where the two are equal.
static Expr *comes_first(Context *cx, Operator order, Expr *a, Expr *b, Expr *rest) {
    if (a->type->kind == TYPE_TUPLE) {
        for (int i = a->type->fields.count - 1; i >= 0; i--)
            rest = comes_first(cx, order, ir_member(cx, a, i), ir_member(cx, b, i), rest);
        return rest;
    }
    a = ir_cast(cx, type_promote(a->type), a);
    b = ir_cast(cx, a->type, b);
    Expr *decides = ir_binary(cx, order, a, b);
    if (!rest) return decides;
    return ir_binary(cx, OP_BIT_OR, decides, ir_binary(cx, OP_BIT_AND, ir_binary(cx, OP_EQ, a, b), rest));
}

Function *tuple_extreme(Lowerer *l, Span span, const Intrinsic *extreme, const Type *type) {
    Context *cx = l->cx;
    const char *key = arena_format(&cx->arena, "%s %p", extreme->name, (const void *)type);
    Function *helper = map_get(&l->helpers, key);
    if (helper) return helper;

    helper = NEW(&cx->arena, Function);
    *helper = (Function){.name = arena_format(&cx->arena, "%s_tuple", extreme->name), .span = span, .result = type};
    map_set(&cx->arena, &l->helpers, key, helper);
    Expr *a = ir_var(cx, ir_new_var(cx, "a", type)), *b = ir_var(cx, ir_new_var(cx, "b", type)), *first = b;
    PUSH(&cx->arena, helper->params, a->var);
    PUSH(&cx->arena, helper->params, b->var);

    Expr *wins = comes_first(cx, extreme->meaning == MEANS_MIN ? OP_LT : OP_GT, b, a, NULL);
    while (first->type->kind == TYPE_TUPLE) first = ir_member(cx, first, 0);
    first = ir_cast(cx, type_promote(first->type), first);
    if (extreme->spreads_nan && is_float(first->type))
        wins = ir_binary(cx, OP_BIT_OR, wins, ir_binary(cx, OP_NE, first, first));
    wins = ir_let(cx, &helper->body, span, "wins", wins);
    ir_add(cx, &helper->body, STMT_RETURN, span, EXPRS(cx, ir_select(cx, wins, b, a)));
    return helper;
}
