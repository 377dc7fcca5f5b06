// Builds the test of what a kernel's schedule assumes of its arguments.
//
//     for j in range(lo, m):                         if lo < 0: return False
//         out[j] = 2 * x[j]          is tested by    if ndt_are_apart([out, x]): return True
//                                                    return not ndt_any_clash([out, x], the pairs that matter)
#include "transform/races.h"
#include "transform/schedule/scheduler.h"

static void return_if(Context *cx, Block *out, Span span, Expr *test, bool result) {
    ir_add(cx, &ir_if(cx, out, span, test)->body, STMT_RETURN, span, EXPRS(cx, ir_int(cx, T_BOOL, result)));
}

Block test_assumptions(Context *cx, const Function *kernel, const Assumptions *assumed) {
    Span span = kernel->span;
    Block test = {0};
    if (assumed->unless) return_if(cx, &test, span, ir_copy_expr(cx, assumed->unless, NULL), false);

    // The arguments that are written come first, so that the quick test can leave out pairs of the others.
    uint64_t used = 0;
    int positions[MOST_ASSUMED_PARAMS] = {0}, written = 0;
    Exprs arguments = {0}, pairs = {0};
    for (int param = 0; param < MOST_ASSUMED_PARAMS; param++) used |= assumed->apart[param];
    for (int is_read = 0; is_read < 2; is_read++)
        for (int param = 0; param < MOST_ASSUMED_PARAMS; param++) {
            if (!(used >> param & 1) || (assumed->apart[param] == 0) != is_read) continue;
            positions[param] = arguments.count;
            PUSH(&cx->arena, arguments, argument_expr(cx, kernel->params.items[param]));
            written += !is_read;
        }
    for (int param = 0; param < MOST_ASSUMED_PARAMS; param++)
        for (int other = 0; other < MOST_ASSUMED_PARAMS; other++) {
            if (!(assumed->apart[param] >> other & 1)) continue;
            Exprs fields = EXPRS(cx, ir_int(cx, T_I32, positions[param]), ir_int(cx, T_I32, positions[other]),
                                 ir_int(cx, T_BOOL, !(assumed->distinct[param] >> other & 1)));
            PUSH(&cx->arena, pairs, ir_expr(cx, EXPR_MAKE, type_support(cx, "ndt_clash"), fields));
        }

    Expr *suits = ir_int(cx, T_BOOL, true);
    if (pairs.count) {
        Expr *list = declare_list(cx, &test, span, "arguments", "ndt_argument", arguments);
        Exprs args = EXPRS(cx, list, ir_int(cx, T_I32, arguments.count), ir_int(cx, T_I32, written));
        return_if(cx, &test, span, ir_support_call(cx, "ndt_are_apart", T_BOOL, EFFECT_READS, args), true);
        args =
            EXPRS(cx, list, declare_list(cx, &test, span, "pairs", "ndt_clash", pairs), ir_int(cx, T_I32, pairs.count));
        suits = ir_unary(cx, OP_NOT, ir_support_call(cx, "ndt_any_clash", T_BOOL, EFFECT_READS, args));
    }
    if (test.count) ir_add(cx, &test, STMT_RETURN, span, EXPRS(cx, suits));
    return test;
}
