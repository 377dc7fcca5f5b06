// Eliminates the common subexpressions of one source statement, so that the update in it can be recognised.
//
//     result = bin(x, i)             This is how `h[bin(x, i)] = h[bin(x, i)] + 1` is checked. It becomes
//     value = h[result] + 1
//     result_2 = bin(x, i)               result = bin(x, i)
//     h[result_2] = value                h[result] = h[result] + 1
//
// The same goes for a test and the assignment under it, as in `if gap(x, i) > m: m = gap(x, i)`.
#include "transform/passes.h"

enum { LONGEST_DEFINITION = 8, MOST_REMEMBERED = 32 };

// A definition is a run of statements that has no effect but to fail, or to set variables which nothing else sets.
typedef VEC(Block) Definitions;

typedef struct {
    Context *cx;
    Map assignments, mentions; // counts over the whole function
    Map replacements;          // from a dropped definition's variables to those that are kept
} Merger;

static bool only_sets_variables(Block block) {
    EACH(stmt, block) {
        const Expr *place = stmt->kind == STMT_ASSIGN ? stmt->exprs.items[0] : NULL;
        if (!place && stmt->kind != STMT_IF && stmt->kind != STMT_FAIL) return false;
        if (place && (place->kind != EXPR_VAR || ir_lives_in_memory(place->var))) return false;
        if (!only_sets_variables(stmt->body) || !only_sets_variables(stmt->orelse)) return false;
    }
    return true;
}

// Whether some code, counted in `here`, has every occurrence of the variables that `whole` counts.
static bool holds_all(const Map *here, const Map *whole, const Map *vars) {
    EACH(entry, vars->entries)
        if (count_of(here, entry.key) != count_of(whole, entry.key)) return false;
    return true;
}

// Returns the shortest definition that the statements start with, which is empty if there is none.
static Block leading_definition(const Merger *m, Block rest) {
    for (int count = 1; count <= rest.count && count <= LONGEST_DEFINITION; count++) {
        Block last = ir_block_of(&rest.items[count - 1]), run = {rest.items, count, 0};
        if (!only_sets_variables(last) || ir_block_effects(last) & (EFFECT_WRITES | EFFECT_ALLOCATES)) break;
        Map here = count_assignments(m->cx, run);
        if (holds_all(&here, &m->assignments, &here)) return run;
    }
    return (Block){0};
}

static bool same_statements(Block a, Block b) {
    if (a.count != b.count) return false;
    EACH(stmt, a) {
        const Stmt *other = b.items[stmt_index];
        if (stmt->kind != other->kind || stmt->exprs.count != other->exprs.count ||
            !same_statements(stmt->body, other->body) || !same_statements(stmt->orelse, other->orelse))
            return false;
        EACH(expr, stmt->exprs)
            if (!ir_same(expr, other->exprs.items[expr_index])) return false;
    }
    return true;
}

// Replaces the definition's variables with those of `earlier` if the two are the same, and says whether it did. Only
// the checker's temporaries share a name, so the user's variables all stay. `rest` starts with the definition.
static bool merge(Merger *m, Block definition, Block rest, Block earlier) {
    Context *cx = m->cx;
    if (definition.count != earlier.count) return false;
    Map own = ir_assigned_vars(cx, definition), theirs = ir_assigned_vars(cx, earlier), renamed = {0};
    if (own.entries.count != theirs.entries.count) return false;
    EACH(entry, own.entries) {
        Var *var = entry.value, *kept = theirs.entries.items[entry_index].value;
        if (!same_text(var->name, kept->name) || var->type != kept->type) return false;
        map_set_at(&cx->arena, &renamed, var, ir_var(cx, kept));
    }

    if (!same_statements(ir_copy_block(cx, ir_copy_block(cx, definition, &m->replacements), &renamed),
                         ir_copy_block(cx, earlier, &m->replacements)))
        return false;
    Map later = count_mentions(cx, rest);
    if (!holds_all(&later, &m->mentions, &own)) return false;
    map_update_at(&cx->arena, &m->replacements, &renamed);
    return true;
}

// Moves the value of a store back out of its temporary. It was set aside only so that it would be worked out before the
// definitions that have been dropped.
static void take_back_value(const Merger *m, Block *out, Stmt *store) {
    const Stmt *before = out->count ? LAST(*out) : NULL;
    Expr **slot = store->kind == STMT_ASSIGN ? &LAST(store->exprs) : NULL;
    while (slot && (*slot)->kind == EXPR_CAST) slot = &ARG(*slot, 0);
    const Expr *value = slot ? *slot : NULL;
    if (!before || !value || before->kind != STMT_ASSIGN || value->kind != EXPR_VAR ||
        !ir_same(before->exprs.items[0], value) || count_of(&m->mentions, value->var) != 2)
        return;
    EACH(entry, m->replacements.entries)
        if (ir_same(entry.value, value)) return;
    *slot = LAST(before->exprs);
    out->count--;
}

static Block merge_in(Merger *m, Block block, Definitions inherited) {
    Context *cx = m->cx;
    Block out = {0};
    Definitions known = {0};
    EACH(definition, inherited) PUSH(&cx->arena, known, definition);
    bool has_dropped = false;
    for (int position = 0; position < block.count;) {
        Block rest = {block.items + position, block.count - position, 0}, definition = leading_definition(m, rest);
        bool is_repeat = false;
        for (int i = known.count - 1; definition.count && !is_repeat && i >= 0 && known.count - i <= MOST_REMEMBERED;
             i--)
            is_repeat = merge(m, definition, rest, known.items[i]);

        Stmt *stmt = rest.items[0];
        if (definition.count && !is_repeat) {
            PUSH(&cx->arena, known, definition);
            ir_extend(cx, &out, definition);
        } else if (!definition.count) {
            bool inherits = stmt->kind == STMT_IF && !(ir_expr_effects(stmt->exprs.items[0]) & EFFECT_WRITES);
            stmt->body = merge_in(m, stmt->body, inherits ? known : (Definitions){0});
            stmt->orelse = merge_in(m, stmt->orelse, (Definitions){0});
            if (has_dropped) take_back_value(m, &out, stmt);
            PUSH(&cx->arena, out, stmt);
            known.count = 0;
        }
        has_dropped = is_repeat;
        position += definition.count ? definition.count : 1;
    }
    return out;
}

void merge_repeats(Context *cx, Function *function) {
    Merger m = {cx, count_assignments(cx, function->body), count_mentions(cx, function->body)};
    EACH(param, function->params) map_set_at(&cx->arena, &m.assignments, param, NULL);
    function->body = merge_in(&m, function->body, (Definitions){0});
    if (m.replacements.entries.count) function->body = ir_copy_block(cx, function->body, &m.replacements);
}
