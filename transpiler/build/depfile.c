// Writes the Make rule that lists what a build read, in a form that Make, Ninja and CMake all read alike.
#include "build/output.h"

#include <glob.h>
#include <stdlib.h>

// Make takes a[1].py for the pattern that matches a1.py, if there is such a file.
static bool matches_another(const char *path) {
    glob_t found;
    bool matches = strchr(path, '[') && !glob(path, GLOB_NOSORT, NULL, &found);
    if (matches) globfree(&found);
    return matches;
}

// Escapes a path for the rule. It refuses one that has no spelling which Make, Ninja and CMake all read as plain text.
static const char *spell_path(Context *cx, const char *path, bool is_target) {
    const char *fault = strpbrk(path, is_target ? ";|\\\n\r\t%" : ";|\\\n\r\t");
    if (!fault && matches_another(path)) fault = strchr(path, '[');
    if (!fault && *path == '~') path = path_absolute(&cx->arena, path);
    // Make reads a(b) as a member of an archive.
    if (!fault && strchr(path, '(') && path[strlen(path) - 1] == ')') fault = strchr(path, '(');
    if (fault)
        fail_with_help(cx, NO_SPAN, "rename it, or reach it through a link",
                       "a depfile cannot name %s, because of its %s", path,
                       *fault < ' ' ? "tab or line break" : arena_format(&cx->arena, "'%c'", *fault));
    Text text = {&cx->arena};
    for (; *path; path++) {
        if (strchr(" #:", *path)) text_add_char(&text, '\\');
        if (*path == '$') text_add_char(&text, '$');
        text_add_char(&text, *path);
    }
    return text_string(&text);
}

// Make reads a line whose targets have an equals sign as an assignment, unless that sign comes out of a function.
static void add_make_target(Text *rule, const char *spelt) {
    for (; *spelt; spelt++) text_format(rule, *spelt == '=' ? "$(or %c)" : "%c", *spelt);
    text_add_char(rule, ':');
}

const char *prepare_depfile(Context *cx, const char *depfile, const char *target, Strings sources) {
    if (!depfile) return NULL;
    claim_output(cx, depfile, OUTPUT_DEPFILE);
    Text listed = {&cx->arena}, rule = {&cx->arena}, spares = {&cx->arena};
    // An equals sign in the first word after the colon also makes an assignment, so paths with that sign go last.
    for (int has_equals = 0; has_equals < 2; has_equals++)
        EACH(path, sources)
            if (!!strchr(path, '=') == has_equals) text_format(&listed, " %s", spell_path(cx, path, false));
    // Each import gets an empty rule, since Make would otherwise stop once the file is removed. A path with an equals
    // sign needs a function that only Make can read, so it gets its rule only when Make is running this command.
    EACH(path, sources) {
        if (!path_index || strchr(path, '%') || (strchr(path, '=') && !getenv("MAKELEVEL"))) continue;
        add_make_target(&spares, spell_path(cx, path, false));
        text_add_char(&spares, '\n');
    }
    target = spell_path(cx, target, true);
    text_format(&rule, "%s:%s\n", target, text_string(&listed));
    if (strchr(target, '=')) {
        add_make_target(&rule, target);
        text_format(&rule, "%s\n", text_string(&listed));
    }
    text_add(&rule, text_string(&spares));
    return rule.data;
}

void write_depfile(Context *cx, const char *depfile, const char *rule) {
    if (!depfile) return;
    claim_output(cx, depfile, OUTPUT_DEPFILE); // Another output may have been written to the same path.
    write_file(cx, depfile, (Bytes){rule, strlen(rule)}, 0666);
}
