// Marks the additions to an f32 variable that starts as a bare literal, which lowering keeps accurate in a long loop by
// compensated summation.
//
//     total = 0.0                        total = 0.0
//     for v in x:           becomes      for v in x:
//         total += v                         total += v  # is_term
//
// In Python `total` is a 64-bit float, and ten million terms cost it nothing that f32 can show. Here it is f32, like
// the terms. A variable that is declared f32 is left as it is.
#include "analysis/updates.h"
#include "transform/passes.h"

static bool holds_f32(const Type *type) {
    if (type->kind == TYPE_TUPLE && (!type->record || is_complex(type)))
        EACH(field, type->fields)
            if (holds_f32(field.type)) return true;
    return type == T_F32;
}

static bool mark_term(Stmt *stmt, void *sums) {
    const Expr *place = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL;
    Combiner combiner;
    if (place && place->kind == EXPR_VAR && place->type == T_F32 && map_get_at(sums, place->var) &&
        match_update(stmt, &combiner) && !combiner.extreme && combiner.op == OP_ADD)
        stmt->assign.is_term = true;
    return true;
}

typedef struct {
    Context *cx;
    Block loops;
} Finder;

static bool find_loop(Stmt *stmt, void *data) {
    Finder *f = data;
    bool is_loop = stmt->kind == STMT_FOR || stmt->kind == STMT_WHILE;
    if (is_loop) PUSH(&f->cx->arena, f->loops, stmt);
    return !is_loop;
}

void mark_terms(Context *cx, Function *function) {
    Finder f = {cx};
    if (function->effects & EFFECT_LOOPS) ir_visit_stmts(function->body, find_loop, &f);
    EACH(loop, f.loops) {
        Map sums = {0};
        EACH(entry, ir_assigned_vars(cx, loop->body).entries) {
            Var *var = entry.value;
            if (var->starts_as_literal && holds_f32(var->type) && !var->addressed)
                map_set_at(&cx->arena, &sums, var, var);
        }
        if (!sums.entries.count) continue;
        loop->body = ir_copy_block(cx, loop->body, NULL);
        expose_updates(cx, function, loop, &sums);
        ir_visit_stmts(loop->body, mark_term, &sums);
    }
}
