// Makes a function of a piece of another, for a thread or a kernel to run.
//
//     y[i] = a * x[i]      becomes      def parent_tile(box, y, a, x): y[i] = a * x[i]
#include "lower/passes.h"

Function *outline(Lowerer *l, const Function *parent, const char *suffix, Vars first, Block body) {
    Context *cx = l->cx;
    Function *function = NEW(&cx->arena, Function);
    *function = (Function){.name = arena_format(&cx->arena, "%s_%s", parent->name, suffix),
                           .span = parent->span,
                           .result = T_VOID,
                           .body = body,
                           .is_outlined = true,
                           .is_cold = parent->is_cold};

    Map own = ir_assigned_vars(cx, body);
    EACH(var, first) {
        PUSH(&cx->arena, function->params, var);
        map_set_at(&cx->arena, &own, var, var);
    }
    EACH(entry, ir_mentioned_vars(cx, body).entries)
        if (!map_get_at(&own, entry.key)) PUSH(&cx->arena, function->params, entry.value);
    if (function->params.count > MOST_PARAMS)
        fail_at(cx, parent->span, "a prange in '%s' uses more than %d variables from outside it", parent->name,
                MOST_PARAMS);

    ir_summarize(cx, function);
    function->effects &= ~(unsigned)EFFECT_PARALLEL;
    return function;
}

Exprs outline_arguments(Context *cx, const Function *outlined, Exprs first) {
    Exprs args = {0};
    EACH(param, outlined->params)
        PUSH(&cx->arena, args,
             param_index < first.count ? ir_copy_expr(cx, first.items[param_index], NULL) : ir_var(cx, param));
    return args;
}
