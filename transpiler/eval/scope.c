// Names and where they are found.
#include "eval/internal.h"

Scope *scope_new(Evaluator *ev, Scope *parent) {
    Scope *scope = NEW(ev->arena, Scope);
    scope->parent = parent;
    scope->module = parent ? parent->module : NULL;
    return scope;
}

void scope_set(Evaluator *ev, Scope *scope, const char *name, Value value) {
    Value *slot = map_get(&scope->names, name);
    if (!slot) map_set(ev->arena, &scope->names, name, slot = NEW(ev->arena, Value));
    *slot = value;
}

const Builtin *builtin_find(const Builtin *table, const char *name) {
    for (; table->name; table++)
        if (same_text(table->name, name)) return table;
    return NULL;
}

Value scope_find(const Scope *scope, const char *name) {
    for (; scope; scope = scope->parent) {
        const Value *value = map_get(&scope->names, name);
        if (value) return *value;
    }
    const Builtin *builtin = builtin_find(BUILTINS, name);
    return (Value){builtin ? VALUE_BUILTIN : VALUE_MISSING, .builtin = builtin};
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
    for (; scope; scope = scope->parent)
        EACH(entry, scope->names.entries) suggestion_offer(&suggestion, entry.key);
    for (const Builtin *builtin = BUILTINS; builtin->name; builtin++) suggestion_offer(&suggestion, builtin->name);
    const char *help = unsupported_advice(name->text);
    if (!help) help = suggestion_help(ev->cx, &suggestion);
    for (int i = COUNT_OF(modules) - 1; i >= 0; i--) {
        if (map_get(&library_module(ev, modules[i])->globals->names, name->text))
            help = arena_format(ev->arena, "add 'from %s import %s'", modules[i], name->text);
        if (same_text(modules[i], name->text)) help = arena_format(ev->arena, "add 'import %s'", name->text);
    }
    fail_with_help(ev->cx, name->span, help ? help : last_help, "name '%s' is not defined", name->text);
}
