// Loads the prelude: the library functions in prelude/, which are written in the kernel language and embedded in the
// compiler. A file's function names are found by scanning its text, so it is parsed only when one of them is used.
#include "eval/complex.h"
#include "eval/internal.h"
#include "syntax/syntax.h"

extern const char PRELUDE_NUMBERS[], PRELUDE_COMPLEX[], PRELUDE_MEMORY[], PRELUDE_CUDA[];

static const struct {
    const char *path, *text;
    const char *module; // the module that offers those of its functions whose names do not start with `_`
} FILES[] = {
    {"<ndt>/numbers.py", PRELUDE_NUMBERS, "math"},
    {"<ndt>/complex.py", PRELUDE_COMPLEX, "cmath"},
    {"<ndt>/memory.py", PRELUDE_MEMORY, "ndt"},
    {"<ndt>/cuda.py", PRELUDE_CUDA, "ndt.cuda"},
};

bool is_prelude(Span span) {
    return span.source && starts_with(span.source->name, "<ndt>/");
}

static Scope *run_prelude(Evaluator *ev, int file) {
    const char *path = FILES[file].path, *text = FILES[file].text;
    Module *module = map_get(&ev->modules, path);
    if (module) return module->globals;

    module = NEW(ev->arena, Module);
    *module = (Module){path, scope_new(ev, NULL), library_source(ev->cx, path, text)};
    module->globals->module = module;
    map_set(ev->arena, &ev->modules, path, module);

    for (const Intrinsic *intrinsic = INTRINSICS; intrinsic->name; intrinsic++)
        if (is_one_of("prelude", intrinsic->modules))
            scope_set(ev, module->globals, intrinsic->name, (Value){VALUE_INTRINSIC, .intrinsic = intrinsic});
    run_block(ev, module->globals, syntax_parse_module(ev->cx, module->source), NULL);
    return module->globals;
}

// Moves `at` to the next top-level function and returns its name, or NULL at the end.
static const char *next_function(Arena *arena, const char **at) {
    if (!(*at = strstr(*at, "\ndef "))) return NULL;
    *at += strlen("\ndef ");
    return arena_string(arena, *at, strcspn(*at, "(["));
}

Value prelude_function(Evaluator *ev, const char *name) {
    for (int file = 0; file < COUNT_OF(FILES); file++)
        for (const char *at = FILES[file].text, *found; (found = next_function(ev->arena, &at));)
            if (same_text(found, name)) return scope_find(run_prelude(ev, file), name);
    return (Value){0};
}

Value call_prelude(const BuiltinCall *c) {
    return forward_call(c, prelude_function(c->ev, c->builtin->name), c->args[0], c->args[1]);
}

Value prelude_builtin(Evaluator *ev, const char *name) {
    Builtin *builtin = NEW(ev->arena, Builtin);
    *builtin = (Builtin){name, "*args **keywords", call_prelude};
    return (Value){VALUE_BUILTIN, .builtin = builtin};
}

void offer_prelude(Evaluator *ev, Module *module) {
    for (int file = 0; file < COUNT_OF(FILES); file++) {
        if (!same_text(FILES[file].module, module->name)) continue;
        for (const char *at = FILES[file].text, *name; (name = next_function(ev->arena, &at));)
            if (*name != '_') scope_set(ev, module->globals, name, prelude_builtin(ev, name));
    }
}
