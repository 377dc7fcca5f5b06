// Prepares the calls that cross between a module's two units, by passing each tuple as its numbers.
//
// C passes a large struct in memory. The caller writes its fields one by one and then copies them all at once, which
// stalls the core for longer than a short row takes. A C compiler avoids that by itself only if it sees both sides.
//
//     def run(places, count): ...      becomes      def run(places, count): run_apart(places[0], places[1], count)
//                                                   def run_apart(places, places_2, count):       in the inner unit
//                                                       run_body((places, places_2), count)
#include "lower/passes.h"

static bool has_items(const Type *type) {
    return type->kind == TYPE_TUPLE && type->fields.count;
}

// Adds a parameter to `apart`, and an argument to `passed`, for each number in `value`. Gives those parameters in the
// shape of `value`.
static Expr *unpack(Context *cx, Expr *value, const char *name, Function *apart, Exprs *passed) {
    if (!has_items(value->type)) {
        PUSH(&cx->arena, *passed, value);
        PUSH(&cx->arena, apart->params, ir_new_var(cx, name, value->type));
        return ir_var(cx, LAST(apart->params));
    }
    Exprs items = {0};
    for (int i = 0; i < value->type->fields.count; i++)
        PUSH(&cx->arena, items, unpack(cx, ir_member(cx, value, i), name, apart, passed));
    return ir_expr(cx, EXPR_MAKE, value->type, items);
}

static void forward(Context *cx, Function *caller, Function *callee, Exprs args) {
    caller->body = (Block){0};
    ir_add(cx, &caller->body, callee->result == T_VOID ? STMT_EVAL : STMT_RETURN, caller->span,
           EXPRS(cx, ir_call(cx, callee, args)));
}

static void allow_inlining(Function *function) {
    function->attributes = (Strings){0};
    function->inlining = INLINE_ALLOWED;
    function->never_inlined = false;
}

Functions unpack_crossing_tuples(Context *cx, Functions functions) {
    Functions all = {0};
    EACH(function, functions) {
        bool has_tuple = false;
        EACH(param, function->params) has_tuple |= has_items(param->type);
        if (has_tuple && is_inner_function(function)) {
            Function *body = NEW(&cx->arena, Function), *apart = NEW(&cx->arena, Function);
            *body = *apart = *function;
            body->name = arena_format(&cx->arena, "%s_body", function->name);
            apart->name = arena_format(&cx->arena, "%s_apart", function->name);
            apart->params = (Vars){0};

            Exprs passed = {0}, rebuilt = {0};
            EACH(param, function->params)
                PUSH(&cx->arena, rebuilt, unpack(cx, ir_var(cx, param), param->name, apart, &passed));
            forward(cx, apart, body, rebuilt);
            forward(cx, function, apart, passed);
            allow_inlining(body);
            allow_inlining(function);
            PUSH(&cx->arena, all, body);
            PUSH(&cx->arena, all, apart);
        }
        PUSH(&cx->arena, all, function);
    }
    return all;
}
