// Forward substitution: writes a variable's value in the places where it is used, so that an index can be read off the
// element that has it.
//
//     left = j - 1                  becomes      y[j] = x[j - 1]
//     y[j] = x[left]
#include "transform/cleanup.h"

enum { LARGEST_VALUE = 48 }; // in nodes. A chain of definitions could double in size at each link

typedef struct {
    Context *cx;
    bool (*is_wanted)(const Expr *, const void *);
    const void *data;
    Map assignments, mentions; // counts over the whole block
    Map values;
} Substituter;

// Whether no variable in the value is assigned from here to the end of the block, which `later` counts.
static bool is_settled(const Expr *value, const Map *later) {
    EACH(arg, value->args)
        if (!is_settled(arg, later)) return false;
    return value->kind != EXPR_VAR || (!count_of(later, value->var) && !value->var->addressed);
}

static Block substitute_in(Substituter *s, Block block) {
    Context *cx = s->cx;
    Map later = count_assignments(cx, block), mentions = count_mentions(cx, block);
    Block out = {0};
    EACH(stmt, block) {
        EACH(expr, stmt->exprs) stmt->exprs.items[expr_index] = ir_copy_expr(cx, expr, &s->values);
        Var *var =
            stmt->kind == STMT_ASSIGN && stmt->exprs.items[0]->kind == EXPR_VAR ? stmt->exprs.items[0]->var : NULL;
        Expr *value = var ? LAST(stmt->exprs) : NULL;
        bool is_definition = var && !ir_lives_in_memory(var) && count_of(&s->assignments, var) == 1 &&
                             count_of(&mentions, var) == count_of(&s->mentions, var) && is_settled(value, &later) &&
                             !ir_has_check(value) && !(ir_expr_effects(value) & (EFFECTS_ORDERED | EFFECT_LOOPS));
        if (var) map_set_at(&cx->arena, &later, var, (void *)(count_of(&later, var) - 1));
        if (is_definition && ir_size(value) <= LARGEST_VALUE && s->is_wanted(value, s->data)) {
            map_set_at(&cx->arena, &s->values, var, value);
            continue;
        }
        stmt->body = substitute_in(s, stmt->body);
        stmt->orelse = substitute_in(s, stmt->orelse);
        PUSH(&cx->arena, out, stmt);
    }
    return out;
}

Block substitute_definitions(Context *cx, Block block, bool (*is_wanted)(const Expr *value, const void *data),
                             const void *data) {
    Substituter s = {cx, is_wanted, data, count_assignments(cx, block), count_mentions(cx, block)};
    // A variable whose value comes from before the block, or from an earlier run of it, counts as assigned twice.
    EACH(entry, exposed_vars(cx, block).entries) map_set_at(&cx->arena, &s.assignments, entry.key, (void *)2);
    return substitute_in(&s, block);
}

bool is_index_arithmetic(const Expr *value, const void *unused) {
    enum { LARGEST_INDEX = 16 };
    (void)unused;
    return is_integer(value->type) && ir_size(value) <= LARGEST_INDEX && is_invariant(value, &(Map){0});
}
