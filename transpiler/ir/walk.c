// Traverses, copies and compares the IR. Copies are deep, and share only variables, types and callees with the
// original.
#include "ir/ir.h"

#include <math.h>

void ir_visit_expr(Expr *expr, bool (*visit)(Expr *, void *), void *data) {
    if (visit(expr, data))
        EACH(arg, expr->args) ir_visit_expr(arg, visit, data);
}

void ir_visit_exprs(Block block, bool (*visit)(Expr *, void *), void *data) {
    EACH(stmt, block) {
        EACH(expr, stmt->exprs) ir_visit_expr(expr, visit, data);
        ir_visit_exprs(stmt->body, visit, data);
        ir_visit_exprs(stmt->orelse, visit, data);
    }
}

void ir_visit_stmts(Block block, bool (*visit)(Stmt *, void *), void *data) {
    EACH(stmt, block) {
        if (!visit(stmt, data)) continue;
        ir_visit_stmts(stmt->body, visit, data);
        ir_visit_stmts(stmt->orelse, visit, data);
    }
}

typedef struct {
    void (*visit)(Function **, void *);
    void *data;
} CalleeVisit;

static bool visit_call(Expr *expr, void *data) {
    const CalleeVisit *v = data;
    if (expr->kind == EXPR_CALL || expr->kind == EXPR_FUNCTION || expr->kind == EXPR_LAUNCH)
        v->visit(&expr->function, v->data);
    return true;
}

static bool visit_launch(Stmt *stmt, void *data) {
    const CalleeVisit *v = data;
    if (stmt->kind == STMT_LAUNCH) v->visit(&stmt->kernel, v->data);
    return true;
}

void ir_visit_callees(Block block, void (*visit)(Function **, void *), void *data) {
    ir_visit_exprs(block, visit_call, &(CalleeVisit){visit, data});
    ir_visit_stmts(block, visit_launch, &(CalleeVisit){visit, data});
}

typedef struct {
    Context *cx;
    Map seen;
    Functions found;
} Reach;

static void reach(Function **function, void *data) {
    Reach *r = data;
    if (map_get_at(&r->seen, *function)) return;
    map_set_at(&r->cx->arena, &r->seen, *function, r);
    guard_stack(r->cx, (*function)->span);
    ir_visit_callees((*function)->body, reach, r);
    PUSH(&r->cx->arena, r->found, *function);
}

Functions ir_roots(Context *cx, const Program *program) {
    Functions roots = {0};
    EACH(op, program->ops)
        EACH(instance, op.instances) PUSH(&cx->arena, roots, instance);
    EACH(export, program->exports) {
        Function *forms[] = {export.function,    export.guard,      export.fallback,
                             export.assumptions, export.as_written, export.overlaps};
        for (int i = 0; i < COUNT_OF(forms); i++)
            if (forms[i]) PUSH(&cx->arena, roots, forms[i]);
    }
    EACH(function, program->functions) PUSH(&cx->arena, roots, function);
    return roots;
}

Functions ir_reachable(Context *cx, Functions roots) {
    Reach r = {cx};
    EACH(root, roots) reach(&root, &r);
    return r.found;
}

Block ir_rewrite(Context *cx, Block block, void (*rewrite)(Stmt *, Block *, void *), void *data) {
    Block out = {0};
    EACH(stmt, block) {
        stmt->body = ir_rewrite(cx, stmt->body, rewrite, data);
        stmt->orelse = ir_rewrite(cx, stmt->orelse, rewrite, data);
        rewrite(stmt, &out, data);
    }
    return out;
}

Expr *ir_place_root(const Expr *place) {
    while (place->kind == EXPR_LANE || (place->kind == EXPR_FIELD && ARG(place, 0)->type->kind != TYPE_POINTER))
        place = ARG(place, 0);
    return (Expr *)place;
}

Var *ir_place_var(const Expr *place) {
    place = ir_place_root(place);
    return place->kind == EXPR_VAR ? place->var : NULL;
}

typedef struct {
    Context *cx;
    Map vars;
} Collector;

static bool collect_assigned(Stmt *stmt, void *data) {
    Collector *collector = data;
    Var *var = stmt->kind == STMT_FOR ? stmt->loop.counter : NULL;
    if (stmt->kind == STMT_ASSIGN || stmt->kind == STMT_DECLARE) var = ir_place_var(stmt->exprs.items[0]);
    if (var) map_set_at(&collector->cx->arena, &collector->vars, var, var);
    return true;
}

Map ir_assigned_vars(Context *cx, Block block) {
    Collector collector = {cx};
    ir_visit_stmts(block, collect_assigned, &collector);
    return collector.vars;
}

static bool collect_mentioned(Expr *expr, void *data) {
    Collector *collector = data;
    if (expr->kind == EXPR_VAR) map_set_at(&collector->cx->arena, &collector->vars, expr->var, expr->var);
    return true;
}

Map ir_mentioned_vars(Context *cx, Block block) {
    Collector collector = {cx};
    ir_visit_exprs(block, collect_mentioned, &collector);
    ir_visit_stmts(block, collect_assigned, &collector);
    return collector.vars;
}

bool ir_has(Block block, StmtKind kind) {
    EACH(stmt, block)
        if (stmt->kind == kind || ir_has(stmt->body, kind) || ir_has(stmt->orelse, kind)) return true;
    return false;
}

bool ir_escapes_by(Block block, StmtKind kind) {
    EACH(stmt, block) {
        if (stmt->kind == kind) return true;
        if (stmt->kind == STMT_IF && (ir_escapes_by(stmt->body, kind) || ir_escapes_by(stmt->orelse, kind)))
            return true;
    }
    return false;
}

bool ir_falls_through(Block block) {
    if (!block.count) return true;
    const Stmt *last = LAST(block);
    if (last->kind == STMT_IF) return ir_falls_through(last->body) || ir_falls_through(last->orelse);
    if (last->kind == STMT_WHILE && ir_is_int(last->exprs.items[0], 1)) return ir_escapes_by(last->body, STMT_BREAK);
    return last->kind != STMT_BREAK && last->kind != STMT_CONTINUE && last->kind != STMT_RETURN &&
           last->kind != STMT_FAIL;
}

static Exprs copy_exprs(Context *cx, Exprs exprs, const Map *replacements) {
    Exprs copies = ir_exprs(cx, exprs.count, exprs.items);
    EACH(expr, exprs) copies.items[expr_index] = ir_copy_expr(cx, expr, replacements);
    return copies;
}

Expr *ir_copy_expr(Context *cx, const Expr *expr, const Map *replacements) {
    const Expr *replacement = replacements && expr->kind == EXPR_VAR ? map_get_at(replacements, expr->var) : NULL;
    Expr *copy = NEW(&cx->arena, Expr);
    *copy = *(replacement ? replacement : expr);
    copy->span = expr->span; // the span tells the user's code from the compiler's
    copy->args = copy_exprs(cx, copy->args, replacement ? NULL : replacements);
    return copy;
}

static Var *replaced_var(Var *var, const Map *replacements) {
    const Expr *replacement = replacements ? map_get_at(replacements, var) : NULL;
    return replacement && replacement->kind == EXPR_VAR ? replacement->var : var;
}

Block ir_copy_block(Context *cx, Block block, const Map *replacements) {
    Block copies = {0};
    EACH(stmt, block) {
        Stmt *copy = ir_add(cx, &copies, stmt->kind, stmt->span, NO_EXPRS);
        *copy = *stmt;
        copy->exprs = copy_exprs(cx, stmt->exprs, replacements);
        copy->body = ir_copy_block(cx, stmt->body, replacements);
        copy->orelse = ir_copy_block(cx, stmt->orelse, replacements);
        if (stmt->kind != STMT_FOR) continue;
        copy->loop.counter = replaced_var(stmt->loop.counter, replacements);
        copy->loop.reductions = (Reductions){0};
        EACH(reduction, stmt->loop.reductions) {
            reduction.var = replaced_var(reduction.var, replacements);
            PUSH(&cx->arena, copy->loop.reductions, reduction);
        }
        copy->loop.privates = (Privates){0};
        EACH(private, stmt->loop.privates) {
            private.array = replaced_var(private.array, replacements);
            PUSH(&cx->arena, copy->loop.privates, private);
        }
    }
    return copies;
}

Function *ir_copy_function(Context *cx, const Function *function) {
    Function *copy = NEW(&cx->arena, Function);
    *copy = *function;
    copy->body = ir_copy_block(cx, function->body, NULL);
    return copy;
}

Var *ir_rename(Context *cx, Map *replacements, Var *var) {
    Var *copy = NEW(&cx->arena, Var);
    *copy = *var;
    map_set_at(&cx->arena, replacements, var, ir_var(cx, copy));
    return copy;
}

Function *ir_private_copy(Context *cx, const Function *function) {
    Function *copy = NEW(&cx->arena, Function);
    Map renamed = {0};
    *copy = *function;
    copy->params = (Vars){0};
    EACH(param, function->params) PUSH(&cx->arena, copy->params, ir_rename(cx, &renamed, param));
    EACH(entry, ir_mentioned_vars(cx, function->body).entries)
        if (!map_get_at(&renamed, entry.key)) ir_rename(cx, &renamed, entry.value);
    copy->body = ir_copy_block(cx, function->body, &renamed);
    return copy;
}

static bool leave_plain(Stmt *stmt, void *unused) {
    (void)unused;
    if (stmt->kind == STMT_FOR) stmt->loop.shaped = true;
    return true;
}

void ir_leave_plain(Block block) {
    ir_visit_stmts(block, leave_plain, NULL);
}

int ir_size(const Expr *expr) {
    int size = 1;
    EACH(arg, expr->args) size += ir_size(arg);
    return size;
}

static bool same_payload(const Expr *a, const Expr *b) {
    switch (a->kind) {
    case EXPR_CONST:
        return is_float(a->type) ? (a->real == b->real || (isnan(a->real) && isnan(b->real))) &&
                                       !signbit(a->real) == !signbit(b->real)
                                 : a->integer == b->integer;
    case EXPR_STRING: return same_text(a->text, b->text);
    case EXPR_VAR: return a->var == b->var;
    case EXPR_UNARY:
    case EXPR_BINARY: return a->op == b->op;
    case EXPR_FIELD:
        return a->field.kind == b->field.kind && a->field.index == b->field.index &&
               (a->field.kind != FIELD_OPAQUE || same_text(a->field.name, b->field.name));
    case EXPR_LAUNCH_VALUE: return a->launch_value == b->launch_value;
    case EXPR_VIEW: return !memcmp(&a->view, &b->view, sizeof a->view);
    case EXPR_INTRINSIC: return a->intrinsic == b->intrinsic;
    case EXPR_FUNCTION:
    case EXPR_LAUNCH:
    case EXPR_CALL: return a->function == b->function;
    case EXPR_C_CALL:
    case EXPR_C_NAME: return same_text(a->c.name, b->c.name);
    default: return true;
    }
}

bool ir_same(const Expr *a, const Expr *b) {
    if (a->kind != b->kind || a->type != b->type || a->args.count != b->args.count || !same_payload(a, b)) return false;
    EACH(arg, a->args)
        if (!ir_same(arg, ARG(b, arg_index))) return false;
    return true;
}

Stmt *copy_loop(Context *cx, Stmt *loop, const Map *outside) {
    Map inside = count_mentions(cx, ir_block_of(&loop)), renamed = {0};
    EACH(entry, ir_assigned_vars(cx, ir_block_of(&loop)).entries)
        if (count_of(outside, entry.key) <= count_of(&inside, entry.key)) ir_rename(cx, &renamed, entry.value);
    return ir_copy_block(cx, ir_block_of(&loop), &renamed).items[0];
}
