// Words the notes on a loop's final form that more than one pass makes, for `ndtc explain`.
//
//     for i in prange(n):                   scalar: It runs one iteration at a time, since it calls gamma, which has
//         y[i] = math.gamma(x[i])      gets         no vector form.
#include "lower/shape.h"

void note_peeled(Lowerer *l, const Stmt *loop) {
    note_loop(l->cx, l->program, loop->span, NOTE_PEELED, NULL,
              "Its interior runs without its wraps, clamps and edge tests.");
}

void note_batched(Lowerer *l, const Stmt *loop, int iterations) {
    note_loop(l->cx, l->program, loop->span, NOTE_BATCHED, NULL,
              "Its checks on data are tested for %d iterations at once.", iterations);
}

void note_reordered(Lowerer *l, const Nest *nest, int axis) {
    note_loop(l->cx, l->program, nest->axes.items[axis]->span, NOTE_REORDERED, NULL,
              "It becomes the innermost loop in calls whose strides favour that, as Fortran's order does.");
}

// The first thing in a loop's body that keeps it from SIMD.
typedef struct {
    Context *cx;
    const char *why, *help;
} Obstacle;

static bool find_obstacle(Expr *expr, void *data) {
    Obstacle *o = data;
    Arena *arena = &o->cx->arena;
    if (o->why || !(ir_expr_effects(expr) & (EFFECT_SCALAR | EFFECT_FAILS))) return false;
    EACH(arg, expr->args) ir_visit_expr(arg, find_obstacle, o);
    if (o->why) return false;

    if (expr->kind == EXPR_INTRINSIC && means_atomic(expr->intrinsic->meaning)) {
        o->why = "it uses an atomic";
    } else if (expr->kind == EXPR_BINARY || ir_means(expr, MEANS_QUOTIENT) || ir_means(expr, MEANS_REMAINDER)) {
        o->why =
            expr->kind == EXPR_BINARY && expr->op == OP_POW ? "it takes a power of an integer" : "it has `//` or `%`";
        o->help = "divide by a constant power of two, or, if it unpacks a flat index, loop over each axis";
    } else if (is_vector(expr->type)) {
        o->why = "it has vectors of its own";
    } else {
        const char *name = expr->kind == EXPR_CALL        ? expr->function->name
                           : expr->kind == EXPR_INTRINSIC ? expr->intrinsic->name
                                                          : expr->c.name;
        o->why = arena_format(arena, "it calls %s, which has no vector form", name);
        o->help = "move that call to a loop of its own";
    }
    return false;
}

void note_innermost(const Shaper *s, const Stmt *loop, bool is_simd) {
    Context *cx = s->l->cx;
    Program *program = s->l->program;
    if (loop->loop.is_transposed) return;
    if (is_simd) {
        note_loop(cx, program, loop->span, NOTE_SIMD, NULL,
                  "It runs in vector lanes where its arrays' strides along it are 1.");
        return;
    }
    if (ir_block_has_check(loop->body))
        note_loop(cx, program, loop->span, NOTE_CHECKED, NULL,
                  "Each iteration tests an index or an operand that comes from data.");
    if (!loop->loop.parallel) return;

    Obstacle o = {cx};
    ir_visit_exprs(loop->body, find_obstacle, &o);
    if (!o.why && (ir_block_has_check(loop->body) || ir_has(loop->body, STMT_FAIL)))
        o.why = "it can raise an error, and is too light to gain from testing many iterations at once";
    if (!o.why && ir_escapes_by(loop->body, STMT_CONTINUE))
        o = (Obstacle){cx, "it has a `continue`", "write an `if` around the rest"};
    if (!o.why && ir_block_effects(loop->body) & EFFECT_LOOPS) o.why = "it reduces, and holds a loop";
    if (!o.why)
        o = (Obstacle){cx, "it has a local array, or a variable that ref() names", "use a tuple or separate variables"};
    note_loop(cx, program, loop->span, NOTE_SCALAR, o.help, "A thread runs one iteration at a time, since %s.", o.why);
}
