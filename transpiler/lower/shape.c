// Walks a function's loops and gives each its final form. After this no loop is a prange.
//
//     for i in range(h):                 for i in range(h):
//         for j in prange(w):     to         if a.strides[1] == 1: for j in range(w): ...      with `omp simd`
//             a[i, j] = 0                    else: for j in range(w): ...                      for any stride
//
// An innermost loop gets its versions from versions.c. On the CPU, a prange that holds a loop goes first to cpu/simd.c,
// and one with a long body to cpu/pieces.c.
#include "lower/shape.h"

enum { SHORT_TRIPS = 4 };

bool is_short_loop(const Stmt *stmt) {
    if (stmt->kind != STMT_FOR || LOOP_START(stmt)->kind != EXPR_CONST || LOOP_STOP(stmt)->kind != EXPR_CONST)
        return false;
    BigInt distance = LOOP_STOP(stmt)->integer - LOOP_START(stmt)->integer;
    int most = stmt->loop.unroll > SHORT_TRIPS ? stmt->loop.unroll : SHORT_TRIPS;
    return distance >= -most && distance <= most;
}

static bool find_long_for(Stmt *stmt, void *found) {
    *(bool *)found |= stmt->kind == STMT_FOR && !is_short_loop(stmt);
    return true;
}

static bool finish_loop(Stmt *stmt, void *unused) {
    (void)unused;
    if (stmt->kind != STMT_FOR) return true;
    stmt->loop.parallel = false;
    // gcc warns of a hint on a loop that cannot repeat.
    if (stmt->loop.unroll && may_repeat(stmt->body)) stmt->loop.schedule = UNROLLED(stmt->loop.unroll);
    return true;
}

Block shape_block(Shaper *s, Block block) {
    Block out = {0};
    EACH(stmt, block) {
        if (is_short_loop(stmt) && !stmt->loop.shaped && !s->function->is_cold)
            note_unrolled(s->l->cx, s->l->program, stmt);
        else if (is_cuda(s->l) && is_prange(stmt) && !stmt->loop.is_inferred && !s->function->is_cold)
            note_loop(s->l->cx, s->l->program, stmt->span, NOTE_SERIAL,
                      "make it the whole body of the prange around it, or let it walk along a row",
                      "One thread runs it, since the threads go to the loops around it.");
        bool open = stmt->kind == STMT_FOR && !stmt->loop.shaped && !is_short_loop(stmt), holds_loop = false;
        bool is_cold = s->function->is_cold;
        if (open && !is_cold && !is_cuda(s->l) && stmt->loop.parallel && ir_block_effects(stmt->body) & EFFECT_LOOPS)
            if (vectorise_outer_loop(s, &out, stmt)) continue;
        if (open) ir_visit_stmts(stmt->body, find_long_for, &holds_loop);
        if (open && !holds_loop && !is_cuda(s->l) && run_in_pieces(s, &out, stmt)) continue;
        if (open && !holds_loop && !is_cold) {
            if (ir_block_effects(stmt->body) & EFFECT_LOOPS && !ir_has(stmt->body, STMT_FOR))
                stmt->loop.parallel = false;
            add_versions(s, &out, stmt);
            continue;
        }

        s->loops += stmt->kind != STMT_IF;
        stmt->body = shape_block(s, stmt->body);
        s->loops -= stmt->kind != STMT_IF;
        stmt->orelse = shape_block(s, stmt->orelse);
        PUSH(&s->l->cx->arena, out, stmt);
    }
    return out;
}

void shape_loops(Lowerer *l, Function *function) {
    Block params = {0};
    EACH(param, function->params) ir_add(l->cx, &params, STMT_EVAL, function->span, EXPRS(l->cx, ir_var(l->cx, param)));
    ir_extend(l->cx, &params, function->body);

    // A prange that has not been outlined is in a helper that another prange calls, so it counts as nested.
    Shaper shaper = {
        .l = l, .function = function, .mentions = count_mentions(l->cx, params), .loops = !function->is_outlined};
    function->body = shape_block(&shaper, function->body);
    ir_visit_stmts(function->body, finish_loop, NULL);
}
