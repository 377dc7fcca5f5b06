// Lets NumPy code use one name for numbers of several types, as it often does.
//
//     n = 3                            n_1 = 3
//     w = np.arange(n)        to       w = np.arange(n_1)
//     n = n / 2                        n = n_1 / 2
//
// A local has one type, the mix of all that it is given, and that would make `w` an array of floats. So in a function
// that works on whole arrays, a number that a later statement of the same block replaces gets a local of its own.
#include "check/arrays.h"

static bool rebinds(const AstStmt *stmt, const char *name) {
    bool assigns = stmt->kind == AST_ASSIGN || stmt->kind == AST_AUGMENTED;
    if (!assigns || stmt->assign.targets.count != 1 || stmt->assign.annotation) return false;
    const AstExpr *target = stmt->assign.targets.items[0];
    return target->kind == AST_NAME && same_text(target->text, name);
}

static void find_jump(const AstStmt *stmt, void *found) {
    *(bool *)found |= stmt->kind == AST_BREAK || stmt->kind == AST_CONTINUE;
}

// Finds the statement that is sure to replace the name's value before the block is left.
static const AstStmt *find_end(AstBlock following, const char *name) {
    bool jumps = false;
    EACH(stmt, following) {
        if (rebinds(stmt, name)) return stmt;
        ast_visit_statements((AstBlock){&stmt, 1, 1}, find_jump, &jumps);
        if (jumps) break;
    }
    return NULL;
}

static bool names(const AstExpr *expr, const char *name) {
    EACH(arg, expr ? expr->args : (AstExprs){0})
        if (names(arg, name)) return true;
    return expr && expr->kind == AST_NAME && same_text(expr->text, name);
}

Local *local_for_assignment(Checker *c, const AstStmt *stmt, Operand value) {
    const char *name = stmt->assign.targets.items[0]->text;
    Local *local = map_get(&c->locals, name);
    if (local->stand_in && local->stand_in->end != stmt) return local->stand_in;
    local->stand_in = NULL;
    bool may_reduce = c->loop && (stmt->kind == AST_AUGMENTED || names(stmt->assign.value, name));
    return may_reduce ? local : local_for_value(c, local, c->following, value);
}

Local *local_for_value(Checker *c, Local *local, AstBlock following, Operand value) {
    const char *name = local->name;
    if (c->is_library || local->bindings == 1 || local->declared || local->unsteady) return local;
    const Type *type = operand_type(c, value); // a float literal takes its type from the other assignments
    if (!type || type == T_WEAK || !is_real_or_complex_type(type) || is_value(value, VALUE_FLOAT) || value.is_literal)
        return local;
    const AstStmt *end = find_end(following, name);
    c->may_need_stand_ins |= end && !(c->function->effects & EFFECT_ARRAYS);
    if (!end || !(c->function->effects & EFFECT_ARRAYS)) return local;

    const char *key = arena_format(c->arena, "%s %p", name, (const void *)end);
    if (!map_get(&c->locals, key)) {
        Local *own = NEW(c->arena, Local);
        *own = (Local){.name = name, .index = local->index, .bindings = local->bindings, .end = end};
        map_set(c->arena, &c->locals, key, own);
    }
    return local->stand_in = map_get(&c->locals, key);
}
