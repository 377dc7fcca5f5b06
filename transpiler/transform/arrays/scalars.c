// Gives each element of a small array a variable, so that vectors and matrices stay in registers.
//
//     d = allocate(3)
//     d[0] = p[i, 0] - p[j, 0], ...        becomes      d_0 = p[i, 0] - p[j, 0], ...
//     v = d                                             v_0, v_1, v_2 = d_0, d_1, d_2
//
// Variables that are assigned to one another form a group. A group is replaced if all its indices are constants, and if
// none of its arrays is stored to once a second name could show that.
#include "transform/arrays/arrays.h"

typedef struct Group {
    struct Group *joined; // the group that has taken this one in, or NULL
    Exprs lengths;
    bool is_refused, has_copies, has_late_stores;
} Group;

typedef struct {
    Context *cx;
    Map groups;
    Map fresh;    // from an array that has not yet been copied to the block that makes it
    Map elements; // from a variable to the Vars of its elements
    Exprs accesses;
} Scalarizer;

static bool is_array_var(const Expr *expr) {
    return expr->kind == EXPR_VAR && expr->type->kind == TYPE_ARRAY;
}

static Group *group_of(Scalarizer *s, const Var *var) {
    Group *group = map_get_at(&s->groups, var);
    if (!group) map_set_at(&s->cx->arena, &s->groups, var, group = NEW(&s->cx->arena, Group));
    while (group->joined) group = group->joined;
    group->is_refused |= var->addressed;
    return group;
}

static void give_lengths(Group *group, Exprs lengths) {
    EACH(length, group->lengths.count ? lengths : NO_EXPRS)
        group->is_refused |= !ir_same(length, group->lengths.items[length_index]);
    if (lengths.count) group->lengths = lengths;
}

static bool note_mention(Expr *expr, void *data) {
    Scalarizer *s = data;
    if (expr->kind == EXPR_ADDRESS && ir_is_element(ir_place_root(ARG(expr, 0))) &&
        is_array_var(ARG(ir_place_root(ARG(expr, 0)), 0)))
        group_of(s, ARG(ir_place_root(ARG(expr, 0)), 0)->var)->is_refused = true;
    bool is_fixed = ir_is_element(expr) && is_array_var(ARG(expr, 0));
    for (int axis = 1; is_fixed && axis < expr->args.count; axis++) is_fixed = ARG(expr, axis)->kind == EXPR_CONST;
    if (is_fixed) PUSH(&s->cx->arena, s->accesses, expr);
    if (is_array_var(expr)) group_of(s, expr->var)->is_refused = true;
    return !is_fixed;
}

static void note_copy(Scalarizer *s, const Var *to, const Var *from) {
    Group *one = group_of(s, to), *other = group_of(s, from);
    map_set_at(&s->cx->arena, &s->fresh, from, NULL);
    one->has_copies = true;
    if (one == other) return;
    other->joined = one;
    give_lengths(one, other->lengths);
    one->is_refused |= other->is_refused;
    one->has_late_stores |= other->has_late_stores;
}

static void survey(Scalarizer *s, Block block) {
    EACH(stmt, block) {
        Expr *place = stmt->kind == STMT_ASSIGN ? ir_place_root(stmt->exprs.items[0]) : NULL,
             *value = place ? LAST(stmt->exprs) : NULL;
        if (value && allocated_var(stmt)) {
            int64_t size = constant_size(value->args);
            give_lengths(group_of(s, place->var), value->args);
            group_of(s, place->var)->is_refused |= size < 0 || size > SMALL_ARRAY;
            map_set_at(&s->cx->arena, &s->fresh, place->var, block.items);
            EACH(length, value->args) ir_visit_expr(length, note_mention, s);
        } else if (value && is_array_var(place) && is_array_var(value)) {
            note_copy(s, place->var, value->var);
        } else {
            EACH(expr, stmt->exprs) ir_visit_expr(expr, note_mention, s);
        }
        if (place && ir_is_element(place) && is_array_var(ARG(place, 0)) &&
            map_get_at(&s->fresh, ARG(place, 0)->var) != block.items)
            group_of(s, ARG(place, 0)->var)->has_late_stores = true;
        survey(s, stmt->body);
        survey(s, stmt->orelse);
    }
}

// Gives the position of an element in C's order, or -1 if it is out of bounds.
static int position_of(const Expr *element, Exprs lengths) {
    BigInt position = 0;
    EACH(length, lengths) {
        BigInt index = ARG(element, length_index + 1)->integer;
        if (length->kind != EXPR_CONST || index < 0 || index >= length->integer) return -1;
        position = position * length->integer + index;
    }
    return (int)position;
}

static const Vars *elements_of(Scalarizer *s, const Expr *array) {
    Context *cx = s->cx;
    const Group *group = is_array_var(array) ? group_of(s, array->var) : NULL;
    if (!group || group->is_refused || !group->lengths.count || (group->has_copies && group->has_late_stores))
        return NULL;
    Vars *vars = map_get_at(&s->elements, array->var);
    if (vars) return vars;
    map_set_at(&cx->arena, &s->elements, array->var, vars = NEW(&cx->arena, Vars));
    for (int i = 0; i < constant_size(group->lengths); i++)
        PUSH(&cx->arena, *vars,
             ir_new_var(cx, arena_format(&cx->arena, "%s[%d]", array->var->name, i), array->type->element));
    return vars;
}

static void assign_elements(Stmt *stmt, Block *out, void *data) {
    Scalarizer *s = data;
    Context *cx = s->cx;
    const Vars *places = stmt->kind == STMT_ASSIGN ? elements_of(s, stmt->exprs.items[0]) : NULL;
    const Vars *values = places ? elements_of(s, LAST(stmt->exprs)) : NULL;
    if (!places) PUSH(&cx->arena, *out, stmt);
    EACH(place, places ? *places : (Vars){0})
        ir_assign(cx, out, stmt->span, ir_var(cx, place),
                  values ? ir_var(cx, values->items[place_index]) : ir_zero(cx, place->type));
}

// Drops the zero that an element starts as, where the same block sets the element before it reads it.
static Block without_needless_zeros(Context *cx, Block block, const Map *elements) {
    Map set_later = {0};
    int kept = block.count;
    for (int i = block.count - 1; i >= 0; i--) {
        Stmt *stmt = block.items[i];
        stmt->body = without_needless_zeros(cx, stmt->body, elements);
        stmt->orelse = without_needless_zeros(cx, stmt->orelse, elements);
        Var *var =
            stmt->kind == STMT_ASSIGN && stmt->exprs.items[0]->kind == EXPR_VAR ? stmt->exprs.items[0]->var : NULL;
        if (var && map_get_at(&set_later, var) && LAST(stmt->exprs)->kind == EXPR_CONST) continue;
        if (ir_escapes_by(ir_block_of(&stmt), STMT_BREAK) || ir_escapes_by(ir_block_of(&stmt), STMT_CONTINUE))
            set_later = (Map){0};
        EACH(entry, ir_mentioned_vars(cx, ir_block_of(&stmt)).entries)
            map_set_at(&cx->arena, &set_later, entry.key, NULL);
        if (var && map_get_at(elements, var) && !mentions_var(LAST(stmt->exprs), var))
            map_set_at(&cx->arena, &set_later, var, var);
        block.items[--kept] = stmt;
    }
    return (Block){block.items + kept, block.count - kept, 0};
}

void scalarize_small_arrays(Fuser *f) {
    Context *cx = f->cx;
    Scalarizer s = {cx};
    EACH(param, f->function->params) group_of(&s, param)->is_refused = true;
    survey(&s, f->function->body);
    EACH(access, s.accesses) {
        Group *group = group_of(&s, ARG(access, 0)->var);
        group->is_refused |= position_of(access, group->lengths) < 0;
    }
    EACH(access, s.accesses) {
        const Vars *vars = elements_of(&s, ARG(access, 0));
        Span span = access->span;
        if (vars) *access = *ir_var(cx, vars->items[position_of(access, group_of(&s, ARG(access, 0)->var)->lengths)]);
        access->span = span;
    }

    Block body = ir_rewrite(cx, f->function->body, assign_elements, &s);
    Map elements = {0};
    EACH(entry, s.elements.entries)
        EACH(var, *(Vars *)entry.value) map_set_at(&cx->arena, &elements, var, var);
    f->function->body = elements.entries.count ? without_needless_zeros(cx, body, &elements) : body;
}
