// Binds and looks up names by Python's rules of scope, and suggests a fix for a name that is not defined.
#include "eval/internal.h"

// Without this limit on suggestions, many errors among many names would take quadratic time.
enum { MOST_NAMES_COMPARED = 500000 };

Scope *scope_new(Evaluator *ev, Scope *parent) {
    Scope *scope = NEW(ev->arena, Scope);
    scope->parent = parent;
    scope->module = parent ? parent->module : NULL;
    return scope;
}

void scope_set(Evaluator *ev, Scope *scope, const char *name, Value value) {
    charge(ev, ev->cx->latest, strlen(name) / 32);
    Value *slot = map_get(&scope->names, name);
    if (!slot) map_set(ev->arena, &scope->names, name, slot = NEW(ev->arena, Value));
    *slot = value;
}

const Builtin *builtin_find(const Builtin *table, const char *name) {
    for (; table->name; table++)
        if (*table->name == *name && same_text(table->name, name)) return table;
    return NULL;
}

Value scope_find(const Scope *scope, const char *name) {
    for (; scope; scope = scope->parent) {
        const Value *value = map_get(&scope->names, name);
        if (value) return *value;
        if (scope->locals && map_get(scope->locals, name)) return (Value){VALUE_MISSING};
    }
    const Builtin *builtin = builtin_find(BUILTINS, name);
    if (!builtin) builtin = builtin_find(CLASS_BUILTINS, name);
    return (Value){builtin ? VALUE_BUILTIN : VALUE_MISSING, .builtin = builtin};
}

typedef struct {
    Evaluator *ev;
    Map *names;
} Bindings;

static void add_name(const Bindings *bindings, const char *name) {
    map_set(bindings->ev->arena, bindings->names, name, bindings->names);
}

static void add_defined_names(const AstStmt *stmt, void *data) {
    const Bindings *bindings = data;
    if (stmt->kind == AST_DEF || stmt->kind == AST_CLASS || stmt->kind == AST_ALIAS)
        add_name(bindings, stmt->def->name);
    if (stmt->kind != AST_IMPORT) return;
    EACH(item, stmt->import.names)
        add_name(bindings,
                 item.alias ? item.alias : arena_string(bindings->ev->arena, item.name, strcspn(item.name, ".")));
}

Map *names_bound_in(Evaluator *ev, AstBlock block) {
    Bindings bindings = {ev, NEW(ev->arena, Map)};
    EACH(name, ast_bound_names(ev->arena, block)) add_name(&bindings, name->text);
    ast_visit_statements(block, add_defined_names, &bindings);
    return bindings.names;
}

// `global`, `nonlocal` and `yield` change what a function means even if they are never reached. Running one reports it.
static void refuse_declaration(const AstStmt *stmt, void *ev) {
    if (stmt->kind == AST_UNSUPPORTED_STATEMENT && is_one_of(stmt->unsupported, "global nonlocal"))
        run_block(ev, NULL, (AstBlock){(AstStmt **)&stmt, 1, 1}, NULL);
}

static void refuse_yield(const AstExpr *expr, void *ev) {
    if (expr->kind == AST_UNSUPPORTED && same_text(expr->text, "'yield'")) eval_expr(ev, NULL, expr);
}

void enter_function(Evaluator *ev, Scope *scope, AstBlock body) {
    Map *locals = map_get_at(&ev->locals, body.items);
    if (!locals) {
        ast_visit_statements(body, refuse_declaration, ev);
        ast_visit_expressions(body, refuse_yield, ev);
        map_set_at(ev->arena, &ev->locals, body.items, locals = names_bound_in(ev, body));
    }
    scope->locals = locals;
}

Scope *scope_with_library(Evaluator *ev, Scope *parent) {
    static const char *const modules[] = {"math", "ndt"};
    for (int i = 0; i < COUNT_OF(modules); i++) {
        parent = scope_new(ev, parent);
        parent->names = library_module(ev, modules[i])->globals->names;
    }
    return scope_new(ev, parent);
}

void refuse_unknown_name(Evaluator *ev, const Scope *scope, const AstExpr *name, const char *last_help) {
    static const char *const modules[] = {"ndt", "ndt.cuda", "math", "typing"};
    Suggestion suggestion = {name->text};
    for (const Scope *outer = scope; outer; outer = outer->parent) {
        if (map_get(&outer->names, name->text)) unwind(ev->cx); // an earlier error left it without a value
        if (outer->locals && map_get(outer->locals, name->text))
            fail_with_help(ev->cx, name->span, "a name that a function assigns anywhere is local to all of it",
                           "the local '%s' is read before it is set", name->text);
    }

    for (; scope && ev->names_compared < MOST_NAMES_COMPARED; scope = scope->parent) {
        EACH(entry, scope->names.entries)
            if ((ev->names_compared += 1 + (int64_t)strlen(entry.key) / 4) < MOST_NAMES_COMPARED)
                suggestion_offer(&suggestion, entry.key);
    }
    for (const Builtin *builtin = BUILTINS; builtin->name; builtin++) suggestion_offer(&suggestion, builtin->name);

    const char *help = unsupported_advice(name->text);
    if (!help) help = suggestion_help(ev->cx, &suggestion);
    Map ops = help ? (Map){0} : library_ops(ev, name->span);
    if (map_get(&ops, name->text)) help = arena_format(ev->arena, "add 'from ndt import %s'", name->text);
    for (int i = COUNT_OF(modules) - 1; i >= 0; i--) {
        if (map_get(&library_module(ev, modules[i])->globals->names, name->text))
            help = arena_format(ev->arena, "add 'from %s import %s'", modules[i], name->text);
        if (same_text(modules[i], name->text)) help = arena_format(ev->arena, "add 'import %s'", name->text);
    }
    fail_with_help(ev->cx, name->span, help ? help : last_help, "name '%s' is not defined", name->text);
}
