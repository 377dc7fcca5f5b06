// The command cache, which lists or removes what has been built.
#include "build/cache.h"
#include "cli/cli.h"

#include <errno.h>
#include <stdio.h>

static void remove_files(Context *cx, bool only_stale) {
    int entries = 0;
    size_t bytes = 0;
    EACH(file, cache_files(&cx->arena)) {
        if (only_stale && !cache_is_stale(&file)) continue;
        remove_tree(file.path);
        if (file_exists(file.path) && remove(file.path))
            fail_at(cx, NO_SPAN, "cannot remove %s: %s", file.path, strerror(errno));
        entries += file.is_entry;
        bytes += file.bytes;
    }
    printf("removed %d entr%s, %zu KiB\n", entries, entries == 1 ? "y" : "ies", bytes >> 10);
}

void command_cache(Invocation *in) {
    Arena *arena = &in->cx->arena;
    const char *action = in->words.items[0];
    if (same_text(action, "dir")) {
        if (!cache_directory(arena))
            fail_at(in->cx, NO_SPAN, "there is no cache: none of NDT_CACHE_DIR, XDG_CACHE_HOME and HOME is set");
        puts(cache_directory(arena));
    } else if (same_text(action, "list")) {
        EACH(file, cache_files(arena))
            if (file.is_entry)
                printf("%8zu KiB  %3ld days  %s  %s\n", (file.bytes + 1023) >> 10, file.idle_seconds / 86400, file.path,
                       file.is_sound ? file.summary : "(damaged)");
    } else if (is_one_of(action, "prune clear")) {
        remove_files(in->cx, same_text(action, "prune"));
    } else {
        refuse_operands(in->command);
    }
}
