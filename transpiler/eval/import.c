// Finds, loads and runs modules, and carries out import statements. A name is a built-in module (library.c), a file of
// the embedded standard library if it is under `ndt`, or else a file under one of the evaluator's roots:
//
//     import a.b    looks for    a/b/__init__.py, then a/b.py
//
// Each module runs once, on its first import.
#include "eval/internal.h"
#include "syntax/syntax.h"

#include <errno.h>

// This holds each file's name and then its text, each ended by a zero byte. An empty name ends the list.
extern const char STANDARD_LIBRARY[];

enum { DEEPEST_IMPORT = 100, MOST_MODULES = 10000, STEPS_A_FILE = 100 };

Evaluator *evaluator_new(Context *cx, Strings roots) {
    Evaluator *ev = NEW(&cx->arena, Evaluator);
    *ev = (Evaluator){.cx = cx, .arena = &cx->arena, .roots = roots, .steps_left = MOST_STEPS};
    return ev;
}

const char *library_file(const char *name) {
    for (const char *at = STANDARD_LIBRARY; *at;) {
        const char *text = at + strlen(at) + 1;
        if (same_text(at, name)) return text;
        at = text + strlen(text) + 1;
    }
    return NULL;
}

static const char *module_key(Evaluator *ev, int root, const char *stem) {
    return arena_format(ev->arena, "%d/%s", root, stem);
}

static Module *new_module(Evaluator *ev, const char *name, int root, const char *stem, const Source *source) {
    Module *module = NEW(ev->arena, Module);
    *module = (Module){.name = name, .globals = scope_new(ev, NULL), .source = source, .root = root, .stem = stem};
    module->globals->module = module;
    scope_set(ev, module->globals, "__name__", value_string(name));
    if (source) {
        scope_set(ev, module->globals, "__file__", value_string(path_base(source->name)));
        map_set(ev->arena, &ev->modules, module_key(ev, root, stem), module);
    }
    return module;
}

static Module *run_module(Evaluator *ev, Module *module) {
    module->failed = true; // until it has been parsed
    AstBlock block = syntax_parse_module(ev->cx, module->source);
    module->failed = false;
    module->running = true;
    ev->import_depth++;
    module->failed = !run_top_level(ev, module->globals, block);
    ev->import_depth--;
    module->running = false;
    if (module->failed) unwind(ev->cx);
    return module;
}

Module *eval_main(Evaluator *ev, const char *name, const Source *source) {
    ev->cx->tokens = 0;
    ev->main = new_module(ev, name, 0, name, source);
    if (same_text(name, "__main__")) scope_set(ev, ev->main->globals, "__name__", value_string("kernels"));
    return run_module(ev, ev->main);
}

void eval_fragment(Evaluator *ev, const char *name, const Source *source) {
    Module *module = map_get(&ev->modules, module_key(ev, 0, name));
    if (!module) module = new_module(ev, name, 0, name, source);
    module->source = source;
    run_module(ev, module);
}

// Reads the file `name` under one root, or returns NULL. A look-up on disk is recorded for the cache key.
static Source *probe(Evaluator *ev, Span span, int root, const char *name) {
    if (root == LIBRARY_ROOT) {
        const char *text = library_file(name);
        return text ? library_source(ev->cx, name, text) : NULL;
    }

    const char *path = path_join(ev->arena, ev->roots.items[root], name);
    charge(ev, span, STEPS_A_FILE);
    Bytes content = file_read(ev->arena, path, SOURCE_LIMIT);
    if (!content.data && errno == EFBIG)
        fail_at(ev->cx, span, "%s is too large: a kernel file can have at most %zu MiB", path, SOURCE_LIMIT >> 20);
    if (!content.data && errno != ENOENT && errno != ENOTDIR)
        fail_at(ev->cx, span, "cannot read %s: %s", path, strerror(errno));

    charge(ev, span, content.length / 2);
    PUSH(ev->arena, ev->probes, {root, name, content});
    return content.data ? syntax_decode(ev->cx, path, name, content) : NULL;
}

// Returns the package or file at `stem`, or NULL. It runs the module if this is its first import.
static Module *load(Evaluator *ev, Span span, const char *name, int root, const char *stem) {
    Module *module = map_get(&ev->modules, module_key(ev, root, stem));
    if (module && module->failed) unwind(ev->cx); // its errors have been reported
    if (module) return module;

    Source *source = probe(ev, span, root, path_join(ev->arena, stem, "__init__.py"));
    if (!source && *stem && !same_text(path_base(stem), ".."))
        source = probe(ev, span, root, arena_format(ev->arena, "%s.py", stem));
    if (!source) return NULL;

    if (ev->import_depth > DEEPEST_IMPORT)
        fail_at(ev->cx, span, "imports are nested more than %d deep", DEEPEST_IMPORT);
    if (ev->modules.entries.count > MOST_MODULES)
        fail_at(ev->cx, span, "a file can import at most %d modules", MOST_MODULES);
    return run_module(ev, new_module(ev, name, root, stem, source));
}

// A directory is a package even with no __init__.py. It is taken on trust until something is asked of it.
static Module *load_or_assume(Evaluator *ev, Span span, const char *name, int root, const char *stem) {
    Module *module = root == ANY_ROOT ? NULL : load(ev, span, name, root, stem);
    for (int i = 0; root == ANY_ROOT && !module && i < ev->roots.count; i++) module = load(ev, span, name, i, stem);
    return module ? module : new_module(ev, name, root, stem, NULL);
}

static bool exists(Evaluator *ev, const Module *module) {
    if (module->source || module->built_in) return true;
    EACH(root, ev->roots)
        if ((module->root == ANY_ROOT || module->root == root_index) &&
            file_exists(path_join(ev->arena, root, *module->stem ? module->stem : ".")))
            return true;
    return false;
}

static Module *require_module(Evaluator *ev, Span span, Module *module) {
    if (exists(ev, module)) return module;
    const char *help =
        same_text(module->name, "numpy.random") ? unsupported_advice("random") : unsupported_advice(module->name);
    if (starts_with(module->name, "numpy."))
        fail_with_help(ev->cx, span, help ? help : NUMPY_HELP, "NumPy's '%s' is not supported in a kernel",
                       module->name + strlen("numpy."));
    if (!help) help = "a kernel file can import ndt, numpy, math, typing and other kernel files; -I adds a directory";
    fail_with_help(ev->cx, span, help, "no module named '%s'", module->name);
}

static Module *submodule(Evaluator *ev, Span span, const Module *package, const char *name) {
    bool joins = *package->name && package->name[strlen(package->name) - 1] != '.';
    const char *full = arena_format(ev->arena, "%s%s%s", package->name, joins ? "." : "", name);
    Module *module = library_module(ev, full);
    if (module) return module;
    if (!*package->name && is_one_of(name, "numpy numba")) // the library has its own of each
        return load_or_assume(ev, span, name, LIBRARY_ROOT, same_text(name, "numpy") ? "ndt/numpy" : "ndt/_numba");
    if (package->built_in && same_text(package->name, "ndt"))
        return load_or_assume(ev, span, full, LIBRARY_ROOT, path_join(ev->arena, "ndt", name));
    if (package->built_in) return new_module(ev, full, ev->roots.count, "", NULL);
    return load_or_assume(ev, span, full, package->root, path_join(ev->arena, package->stem, name));
}

static Module *descend(Evaluator *ev, Span span, Module *module, const char *dotted) {
    for (const char *at = dotted; *at; at += *at == '.') {
        const char *name = arena_string(ev->arena, at, strcspn(at, "."));
        module = require_module(ev, span, submodule(ev, span, module, name));
        at += strlen(name);
    }
    return module;
}

// Returns the package that `dots` leading dots name or, with no dots, the place where absolute names start.
static Module *starting_package(Evaluator *ev, const Module *from, int dots) {
    if (!dots) return new_module(ev, "", ANY_ROOT, "", NULL);
    const char *stem = path_directory(ev->arena, from->source->name);
    Text name = {ev->arena};
    for (int i = 0; i < dots; i++) {
        text_add_char(&name, '.');
        if (i)
            stem =
                is_one_of(path_base(stem), ". ..") ? path_join(ev->arena, stem, "..") : path_directory(ev->arena, stem);
    }
    return new_module(ev, name.data, from->root, same_text(stem, ".") ? "" : stem, NULL);
}

static bool is_op(const Value *value) {
    return value->kind == VALUE_FUNCTION && (value->def->role == ROLE_ELEMENTWISE || value->def->reducer);
}

Map library_ops(Evaluator *ev, Span span) {
    Map ops = {0};
    EACH(entry, submodule(ev, span, library_module(ev, "ndt"), "ops")->globals->names.entries)
        if (is_op(entry.value)) map_set(ev->arena, &ops, entry.key, entry.value);
    return ops;
}

Value module_member(Evaluator *ev, Span span, Module *module, const char *name) {
    const Value *value = map_get(&module->globals->names, name);
    if (value && !value->kind) unwind(ev->cx); // an earlier error left it without a value
    if (value) return *value;
    Module *inner = submodule(ev, span, module, name);
    if (exists(ev, inner)) return (Value){VALUE_MODULE, .module = inner};

    Suggestion suggestion = {name};
    EACH(entry, module->globals->names.entries) suggestion_offer(&suggestion, entry.key);
    EACH(entry, module == library_module(ev, "ndt") ? library_ops(ev, span).entries : (Map){0}.entries) {
        if (same_text(entry.key, name)) return *(Value *)entry.value;
        suggestion_offer(&suggestion, entry.key);
    }

    Value of_numpy = module == library_module(ev, "ndt") && *name != '_' ? numpy_name(ev, span, name) : (Value){0};
    if (of_numpy.kind) return of_numpy;
    if (module->root == LIBRARY_ROOT && starts_with(module->stem, "ndt/numpy") && !module->running) {
        const char *advice = same_text(name, "random") ? unsupported_advice(name) : NUMPY_HELP;
        fail_with_help(ev->cx, span, advice, "NumPy's '%s' is not supported in a kernel", name);
    }

    const char *help = module->built_in ? unsupported_advice(name) : NULL;
    if (!help && module->running) help = "the module is still being imported: its imports are circular";
    if (!help) help = suggestion_help(ev->cx, &suggestion);
    fail_with_help(ev->cx, span, help, "module '%s' has no name '%s'%s", module->name, name,
                   module->built_in ? " that kernel files support" : "");
}

Value numpy_name(Evaluator *ev, Span span, const char *name) {
    const Value *value = map_get(&descend(ev, span, starting_package(ev, NULL, 0), "numpy")->globals->names, name);
    return value ? *value : (Value){0};
}

Value eval_import(Evaluator *ev, Span span, const char *module, const char *name) {
    return module_member(ev, span, descend(ev, span, starting_package(ev, NULL, 0), module), name);
}

static void bind(Evaluator *ev, Scope *scope, const char *name, Value value) {
    scope_set(ev, scope, name, value);
    if (value.kind == VALUE_FUNCTION) map_set(ev->arena, &scope->module->imported, name, value.def);
}

// Whether `from module import *` binds this name. ndt.ops takes `*` from each file of ops, so those give only their ops
// and kernels, and not the helpers that they are written with.
static bool star_gives(const Module *module, const char *name, const Value *value) {
    if (module->built_in) return true;
    if (*name == '_') return false;
    if (module->root != LIBRARY_ROOT || !starts_with(module->stem, "ndt/ops/")) return true;
    return value->kind == VALUE_FUNCTION && (value->def->role == ROLE_KERNEL || is_op(value));
}

static void import_all(Evaluator *ev, Scope *scope, Span span, Module *module) {
    const Value *listed = map_get(&module->globals->names, "__all__");
    charge(ev, span, module->globals->names.entries.count);
    if (listed) {
        EACH(name, value_iterate(ev, span, module_member(ev, span, module, "__all__")))
            bind(ev, scope, expect_string(ev, span, name),
                 module_member(ev, span, module, expect_string(ev, span, name)));
        return;
    }
    EACH(entry, module->globals->names.entries)
        if (star_gives(module, entry.key, entry.value)) bind(ev, scope, entry.key, *(Value *)entry.value);
}

// Whether the statement only re-exports a file of the library that lacks the op that is sought. The main file has the
// same text as the package ndt.ops, which also runs when one of its files imports another.
static bool is_needless(const Evaluator *ev, const Scope *scope, const AstStmt *stmt) {
    if (!ev->sought || !stmt->import.from || !scope->module) return false;
    if (scope->module != ev->main && !same_text(scope->module->name, "ndt.ops")) return false;
    char *path = arena_format(ev->arena, "%s", stmt->import.from);
    for (char *dot; (dot = strchr(path, '.'));) *dot = '/';
    const char *text = library_file(arena_format(ev->arena, "%s.py", path));
    return text && !strstr(text, arena_format(ev->arena, "\ndef %s", ev->sought));
}

void run_import(Evaluator *ev, Scope *scope, const AstStmt *stmt) {
    if (is_needless(ev, scope, stmt)) return;
    Module *start = starting_package(ev, scope->module, stmt->import.dots), *from = NULL;
    Span from_span = stmt->import.from_span;
    if (stmt->import.from && *stmt->import.from)
        from = descend(ev, from_span, start, stmt->import.from);
    else if (stmt->import.from)
        from = load_or_assume(ev, from_span, start->name, start->root, start->stem);

    EACH(item, stmt->import.names) {
        charge(ev, item.span, 8);
        if (from && same_text(item.name, "*")) {
            import_all(ev, scope, item.span, from);
        } else if (from) {
            bind(ev, scope, item.alias ? item.alias : item.name, module_member(ev, item.span, from, item.name));
        } else {
            Module *module = descend(ev, item.span, start, item.name);
            const char *first = arena_string(ev->arena, item.name, strcspn(item.name, "."));
            if (!item.alias) module = descend(ev, item.span, start, first);
            bind(ev, scope, item.alias ? item.alias : first, (Value){VALUE_MODULE, .module = module});
        }
    }
}
