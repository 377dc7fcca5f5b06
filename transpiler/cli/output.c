// The files that commands write.
#include "cli/cli.h"

#include <errno.h>

void write_file(Context *cx, const char *path, Bytes content, mode_t mode) {
    if (!make_directories(&cx->arena, path_directory(&cx->arena, path), 0777) ||
        !file_replace(path, content.data, content.length, mode))
        fail_at(cx, NO_SPAN, "cannot write %s: %s", path, strerror(errno));
}

static void add_make_path(Text *text, const char *path) {
    for (; *path; path++) text_format(text, strchr(" \t#:", *path) ? "\\%c" : *path == '$' ? "$%c" : "%c", *path);
}

void write_depfile(const Invocation *in, const char *target, Strings sources) {
    if (!in->depfile) return;
    Text rule = {&in->cx->arena};
    add_make_path(&rule, target);
    text_add_char(&rule, ':');
    EACH(path, sources) {
        text_add_char(&rule, ' ');
        add_make_path(&rule, path);
    }
    text_add_char(&rule, '\n');
    // Without a rule of its own, an import that has since been removed would stop Make.
    for (int i = 1; i < sources.count; i++) {
        add_make_path(&rule, sources.items[i]);
        text_add(&rule, ":\n");
    }
    write_file(in->cx, in->depfile, (Bytes){rule.data, rule.length}, 0666);
}
