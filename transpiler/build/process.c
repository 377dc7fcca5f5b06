// Runs another program, such as a C compiler, and collects what it prints.
//
// A compiler that the user waits for is in the process's own group, so Ctrl-C reaches it. A side job's compiler must
// also end when the process is killed or simply exits, along with the programs that it has started. So it gets a group
// of its own, and a guard: a shell that waits for the end of a pipe which only this process holds open.
#include "build/toolchain.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

// The guard's arguments are the compiler's group, and a folder to remove, which may be empty.
static const char GUARD[] = "read line; kill -s KILL -- \"-$1\"; [ -z \"$2\" ] || command -p rm -rf -- \"$2\"";
// The guard can start only after the group, so a shell holds the compiler back until a line comes. If this process is
// killed before then, the shell reads the end of its pipe and the compiler never runs.
static const char GATE[] = "read line && exec \"$@\" </dev/null";

// The lock is held while a child's end of a pipe is open here, and across a fork. Otherwise a forked process could
// inherit that end, and the pipe would stay open for as long as it lived.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int lifeline[2] = {-1, -1}; // the pipe that the guards read
static _Atomic bool is_ending;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void drop_lock(void) {
    pthread_mutex_unlock(&lock);
}

// A handler that is registered first runs last before a fork, so the others may still wait for a thread that spawns.
__attribute__((constructor)) static void survive_fork(void) {
    pthread_atfork(take_lock, drop_lock, drop_lock);
}

void end_side_jobs(void) {
    take_lock();
    is_ending = true;
    for (int i = 0; i < 2 && lifeline[i] >= 0; i++) close(lifeline[i]);
    lifeline[0] = lifeline[1] = -1;
    drop_lock();
}

void allow_side_jobs(void) {
    is_ending = false;
}

bool is_cancelled(const Context *cx) {
    return cx->is_side_job && is_ending;
}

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

typedef struct {
    const char *const *arguments;
    char **environment;
    const char *folder;
    int input, output; // -1 for none
    bool has_own_group;
} Spawn;

static int redirect(posix_spawn_file_actions_t *actions, int from, int to) {
    return from < 0 ? posix_spawn_file_actions_addopen(actions, to, "/dev/null", O_RDWR, 0)
                    : posix_spawn_file_actions_adddup2(actions, from, to);
}

// Returns an error number. The child does not inherit the signals that this thread blocks.
static int spawn(Spawn how, pid_t *child) {
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | (how.has_own_group ? POSIX_SPAWN_SETPGROUP : 0));
    int error = posix_spawn_file_actions_addchdir_np(&actions, how.folder);
    if (!error) error = redirect(&actions, how.output, STDOUT_FILENO);
    if (!error) error = redirect(&actions, how.output, STDERR_FILENO);
    if (!error) error = redirect(&actions, how.input, STDIN_FILENO);
    if (!error)
        error = posix_spawn(child, how.arguments[0], &actions, &attributes, (char **)how.arguments, how.environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

// Returns the guard's process, or 0 if it could not be started, in which case the compiler just runs to its end.
static pid_t start_guard(const Context *cx, pid_t compiler) {
    char group[24];
    snprintf(group, sizeof group, "%d", compiler);
    const char *arguments[] = {"/bin/sh", "-c", GUARD, "ndtc-guard", group, cx->build_folder ? cx->build_folder : "",
                               NULL};
    pid_t guard = 0;
    if (lifeline[0] < 0 && pipe2(lifeline, O_CLOEXEC)) return 0;
    return spawn((Spawn){arguments, (char *[]){NULL}, "/", lifeline[0], -1, true}, &guard) ? 0 : guard;
}

// Starts a side job's compiler and its guard. Returns an error number.
static int spawn_guarded(const Context *cx, Spawn how, pid_t *child, pid_t *guard) {
    int gate[2];
    if (pipe2(gate, O_CLOEXEC)) return errno;
    how.input = gate[0];
    how.has_own_group = true;
    int error = spawn(how, child);
    if (!error) *guard = start_guard(cx, *child);
    if (!error && write(gate[1], "\n", 1) != 1) kill(*child, SIGKILL);
    close(gate[0]);
    close(gate[1]);
    return error;
}

// Keeps the start of what comes through the pipe, and reads on to its end.
static void read_output(int file, char *text, size_t most) {
    char spare[512];
    for (size_t length = 0;;) {
        bool has_room = length < most;
        ssize_t got =
            TEMP_FAILURE_RETRY(read(file, has_room ? text + length : spare, has_room ? most - length : sizeof spare));
        if (got <= 0) return;
        if (has_room) length += (size_t)got;
    }
}

int run_process(Context *cx, Strings arguments, const char *folder, const char **output) {
    enum { MOST_OUTPUT = 1 << 16 };
    char *text = arena_alloc(&cx->arena, MOST_OUTPUT + 1), **environment = child_environment(&cx->arena);
    Strings command = {0};
    const char *const gated[] = {"/bin/sh", "-c", GATE, "ndtc-gate"};
    for (int i = 0; cx->is_side_job && i < COUNT_OF(gated); i++) PUSH(&cx->arena, command, gated[i]);
    EACH(argument, arguments) PUSH(&cx->arena, command, argument);
    PUSH(&cx->arena, command, NULL);
    *output = text;

    int ends[2], status = 0, error = ECANCELED;
    pid_t child = 0, guard = 0;
    take_lock();
    if (!is_cancelled(cx) && !(error = pipe2(ends, O_CLOEXEC) ? errno : 0)) {
        Spawn how = {command.items, environment, folder, -1, ends[1]};
        error = cx->is_side_job ? spawn_guarded(cx, how, &child, &guard) : spawn(how, &child);
        close(ends[1]);
        if (error) close(ends[0]);
    }
    drop_lock();
    if (error) fail_at(cx, NO_SPAN, "cannot start %s: %s", arguments.items[0], strerror(error));

    read_output(ends[0], text, MOST_OUTPUT);
    close(ends[0]);
    // The guard goes first. Until the compiler has been waited for, no other group can have its number.
    if (guard && !kill(guard, SIGKILL)) TEMP_FAILURE_RETRY(waitpid(guard, NULL, 0));
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return status;
}
