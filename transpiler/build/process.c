// Runs another program, such as a C compiler, and collects what it prints.
#include "build/toolchain.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

// A child writes its messages in English, so that ndtc can parse them, and its temporary files in its own folder.
static char **child_environment(Arena *arena) {
    Strings variables = {0};
    for (char **variable = environ; *variable; variable++)
        if (!starts_with(*variable, "LC_ALL=") && !starts_with(*variable, "TMPDIR=")) PUSH(arena, variables, *variable);
    PUSH(arena, variables, "LC_ALL=C");
    PUSH(arena, variables, "TMPDIR=.");
    PUSH(arena, variables, NULL);
    return (char **)variables.items;
}

int run_process(Context *cx, Strings arguments, const char *folder, const char **output) {
    enum { MOST_OUTPUT = 1 << 16 };
    char *text = arena_alloc(&cx->arena, MOST_OUTPUT + 1), **environment = child_environment(&cx->arena), spare[512];
    PUSH(&cx->arena, arguments, NULL);
    *output = text;
    int ends[2], status = 0;
    if (pipe2(ends, O_CLOEXEC)) fail_at(cx, NO_SPAN, "cannot start %s: %s", arguments.items[0], strerror(errno));
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_addchdir_np(&actions, folder);
    if (!error) error = posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    if (!error) error = posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
    if (!error) error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    pid_t child = 0;
    if (!error) error = posix_spawn(&child, arguments.items[0], &actions, NULL, (char **)arguments.items, environment);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    for (size_t length = 0; !error;) {
        bool room = length < MOST_OUTPUT;
        char *into = room ? text + length : spare;
        size_t wanted = room ? MOST_OUTPUT - length : sizeof spare;
        ssize_t got = TEMP_FAILURE_RETRY(read(ends[0], into, wanted));
        if (got <= 0) break;
        if (room) length += (size_t)got;
    }
    close(ends[0]);
    if (error) fail_at(cx, NO_SPAN, "cannot start %s: %s", arguments.items[0], strerror(error));
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return status;
}
