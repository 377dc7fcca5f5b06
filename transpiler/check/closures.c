// Checks nested functions and lambdas that read a kernel's variables, by lambda lifting: each variable that one
// captures becomes a parameter, and a call passes its value as it is then.
//
//     def shifted(x): return x + k            def shifted(k, x): return x + k
//     y = shifted(1)                  to      y = shifted(k, 1)
//     z = apply(shifted, 2)                   z = apply(a struct that holds k, 2), which calls shifted(its k, 2)
#include "check/arrays.h"
#include "syntax/syntax.h"

// A Capture is a variable of the function whose locals are at `scope`.
typedef struct {
    const char *name;
    const Scope *scope;
} Capture;

typedef VEC(Capture) Captures;

typedef struct {
    Checker *c;
    const Def *def;
    Map own; // the names that are bound inside it
    Captures *found;
    Map *visited;
} Finder;

static void find_captures(Checker *c, const Def *def, Captures *found, Map *visited);

// Returns the scope of a kernel's variables in which the name is found, or NULL if it is a global.
static const Scope *home_of(const Scope *scope, const char *name) {
    while (scope && !map_get(&scope->names, name)) scope = scope->parent;
    return scope && (scope->holds_variables || scope->is_comprehension) ? scope : NULL;
}

static void note_definition(const AstStmt *stmt, void *data);

static void note_name(const AstExpr *expr, void *data) {
    Finder *f = data;
    if (expr->kind == AST_LAMBDA) note_definition(&(AstStmt){AST_DEF, .def = expr->def}, data);
    const Scope *home =
        expr->kind == AST_NAME && !map_get(&f->own, expr->text) ? home_of(f->def->closure, expr->text) : NULL;
    if (!home) return;
    Value value = scope_find(home, expr->text);
    if (value.kind == VALUE_FUNCTION) {
        find_captures(f->c, value.def, f->found, f->visited);
        return;
    }
    EACH(capture, *f->found)
        if (capture.scope == home && same_text(capture.name, expr->text)) return;
    if (value.kind == VALUE_RUNTIME || value_is_number(value)) PUSH(f->c->arena, *f->found, {expr->text, home});
}

static void note_definition(const AstStmt *stmt, void *data) {
    if (stmt->kind != AST_DEF) return;
    Finder inner = *(Finder *)data;
    Arena *arena = inner.c->arena;
    AstBlock body = syntax_body(inner.c->cx, stmt->def);
    inner.own = (Map){0};
    EACH(entry, ((Finder *)data)->own.entries) map_set(arena, &inner.own, entry.key, arena);
    EACH(param, stmt->def->params) map_set(arena, &inner.own, param.name, arena);
    EACH(name, ast_bound_names(arena, body)) map_set(arena, &inner.own, name->text, arena);
    ast_visit_expressions(body, note_name, &inner);
    ast_visit_statements(body, note_definition, &inner);
}

// Lists the variables that the function reads, itself or through the nested functions that it names.
static void find_captures(Checker *c, const Def *def, Captures *found, Map *visited) {
    bool is_nested = false;
    for (const Scope *scope = def->closure; scope; scope = scope->parent) is_nested |= scope->holds_variables;
    if (!is_nested || def->is_lifted || map_get_at(visited, def)) return;
    map_set_at(c->arena, visited, def, visited);
    note_definition(&(AstStmt){AST_DEF, .def = (AstDef *)def->ast},
                    &(Finder){c, def, .found = found, .visited = visited});
}

// Returns the name of the parameter that carries a variable into `def`. One that `def` could not name gets another.
static const char *carrier_of(Checker *c, const Def *def, Capture capture) {
    bool is_hidden = home_of(def->closure, capture.name) != capture.scope;
    EACH(param, def->ast->params) is_hidden |= same_text(param.name, capture.name);
    EACH(name, ast_bound_names(c->arena, syntax_body(c->cx, def->ast)))
        is_hidden |= same_text(name->text, capture.name);
    int depth = 0;
    for (const Scope *scope = capture.scope; scope; scope = scope->parent) depth++;
    return is_hidden ? arena_format(c->arena, "%s_outer%d", capture.name, depth) : capture.name;
}

// Reads a captured variable, in its own function or in one that it has been passed to. Returns false if it is not set.
static bool read_capture(Checker *c, Span span, Capture capture, Operand *value) {
    bool is_own = false;
    for (const Scope *scope = c->scope; scope && scope != c->def->closure; scope = scope->parent)
        is_own |= scope == capture.scope;
    AstExpr name = {AST_NAME, .span = span,
                    .text =
                        is_own ? capture.name : carrier_of(c, c->def->is_lifted ? c->def->nested : c->def, capture)};
    const Local *local = find_local(c, name.text);
    if (!(is_own && capture.scope->is_comprehension) && (!local || !(flow_has(c->flow, local) || local->follows_loop)))
        return false;
    *value = check_expr(c, &name, NULL);
    return true;
}

// Returns the function with its captured variables as its first parameters, and puts their values in `values`. It is
// the function itself if it captures none.
static Def *lift(Checker *c, Span span, Def *def, Operands *values, bool *may_change) {
    Captures captures = {0};
    find_captures(c, def, &captures, &(Map){0});
    AstParams params = {0};
    Values defaults = {0};
    Text key = {c->arena};
    text_format(&key, "lifted %p", (void *)def);
    EACH(capture, captures) {
        Operand value;
        if (!read_capture(c, span, capture, &value)) continue;
        const Local *local = find_local(c, capture.name);
        *may_change |= local && local->bindings > 1;
        PUSH(c->arena, *values, value);
        PUSH(c->arena, params, {carrier_of(c, def, capture), def->ast->span, PARAM_POSITIONAL});
        PUSH(c->arena, defaults, {VALUE_MISSING});
        text_format(&key, " %s", LAST(params).name);
    }
    if (!params.count) return def;
    Def *lifted = map_get(&c->unit->instances, key.data);
    if (lifted) return lifted;

    AstDef *ast = NEW(c->arena, AstDef);
    *ast = *def->ast;
    EACH(param, def->ast->params) PUSH(c->arena, params, param);
    EACH(value, def->defaults) PUSH(c->arena, defaults, value);
    ast->params = params;
    map_set(c->arena, &c->unit->instances, key.data, lifted = NEW(c->arena, Def));
    *lifted = *def;
    lifted->ast = ast;
    lifted->defaults = defaults;
    lifted->is_lifted = true;
    lifted->nested = def;
    return lifted;
}

static void put_first(Checker *c, Operands first, Operands *args, Strings *keywords) {
    Strings names = {0};
    while (names.count < first.count) PUSH(c->arena, names, NULL);
    EACH(arg, *args) PUSH(c->arena, first, arg);
    EACH(keyword, *keywords) PUSH(c->arena, names, keyword);
    *args = first;
    *keywords = names;
}

const Def *pass_captures(Checker *c, Span span, const Def *def, Operands *args, Strings *keywords) {
    Operands values = {0};
    const Def *lifted = lift(c, span, (Def *)def, &values, &(bool){false});
    if (values.count) put_first(c, values, args, keywords);
    return lifted;
}

Operand close_over(Checker *c, Operand function, bool *may_change) {
    Operands values = {0};
    Def *lifted =
        is_value(function, VALUE_FUNCTION) ? lift(c, function.span, function.value.def, &values, may_change) : NULL;
    if (!values.count) return function;

    Fields fields = {0};
    Text key = {c->arena};
    text_format(&key, "closure %p", (void *)lifted);
    EACH(value, values) {
        const Type *type = operand_type(c, value);
        if (!type)
            fail_at(c->cx, function.span, "this function captures a %s, so it cannot be passed on",
                    operand_description(value));
        PUSH(c->arena, fields, {lifted->ast->params.items[value_index].name, harden(c->cx, type)});
        text_format(&key, " %p %d", (const void *)type, value.is_numpy_number);
    }
    Type *type = map_get(&c->unit->instances, key.data);
    if (!type) {
        Closure *closure = NEW(c->arena, Closure);
        *closure = (Closure){lifted, values};
        type = type_record(c->cx, lifted->ast->name, fields);
        type->traits = TRAIT_DATACLASS | TRAIT_UNORDERED;
        map_set(c->arena, &c->unit->instances, key.data, type);
        map_set_at(c->arena, &c->unit->closures, type, closure);
    }
    return make_struct(c, function.span, type, values);
}

Operand call_closure(Checker *c, Span span, Operand callee, Operands args, Strings keywords) {
    const Closure *closure = map_get_at(&c->unit->closures, callee.expr->type);
    Operands values;
    operand_members(c, callee, &values);
    EACH(model, closure->values) {
        Operand *value = &values.items[model_index];
        if (is_literal(model) && value->kind == OPERAND_EXPR) *value = with_literals(c, *value, operand_type(c, model));
        value->is_numpy_number = model.is_numpy_number;
    }
    put_first(c, values, &args, &keywords);
    return call_value(c, span, (Value){VALUE_FUNCTION, .def = closure->lifted}, args, keywords);
}

static void count_definitions(const AstStmt *stmt, void *data) {
    const AstStmt *own = ((const AstStmt **)data)[0];
    if (stmt->kind == AST_DEF && stmt != own && same_text(stmt->def->name, own->def->name))
        ((const AstStmt **)data)[1] = stmt;
}

void check_nested_def(Checker *c, const AstStmt *stmt) {
    const AstStmt *found[] = {stmt, NULL};
    ast_visit_statements(syntax_body(c->cx, c->def->ast), count_definitions, (void *)found);
    if (found[1] || find_local(c, stmt->def->name))
        fail_with_help(c->cx, stmt->def->span, "give each function a name of its own",
                       "'%s' is defined or assigned twice in this function", stmt->def->name);
    run_def(c->ev, c->scope, stmt->def);
}
