// The entry of the ndtc command. It runs one command, prints any diagnostics, and gives the exit status.
#include "base/diagnostics.h"
#include "cli/cli.h"
#include "runtime/base/partial.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    Context *cx;
    int argc;
    char **argv;
} Start;

static void dispatch(void *data) {
    const Start *start = data;
    Invocation in = {start->cx};
    parse_command_line(&in, start->argc, start->argv);
    in.command->run(&in);
    if (fflush(stdout) || ferror(stdout)) fail_at(in.cx, NO_SPAN, "cannot write the output: %s", strerror(errno));
}

static void print_diagnostics(void *data) {
    Context *cx = data;
    size_t limit = cx->arena.limit;
    cx->arena.limit *= 2; // Reporting that memory ran out takes some more.
    if (cx->out_of_memory)
        report_at(cx, cx->latest, "out of memory: compiling a file may use at most %zu MiB", limit >> 20);
    const char *no_color = getenv("NO_COLOR");
    fputs(diagnostics_render(cx, isatty(STDERR_FILENO) && !(no_color && *no_color)), stderr);
}

static void end_by_signal(int number) {
    ndt_remove_partial(); // NOLINT(bugprone-signal-handler,cert-msc54-cpp,cert-sig30-c): it only calls unlink
    signal(number, SIG_DFL);
    raise(number);
}

// Removes a half-written output before the signal ends the process. A signal that was ignored stays ignored.
static void tidy_up_on(int number) {
    if (signal(number, end_by_signal) == SIG_IGN) signal(number, SIG_IGN);
}

int ndtc_main(int argc, char **argv) {
    Context cx;
    context_init(&cx);
    signal(SIGXFSZ, SIG_IGN); // A write past the limit on file size should fail, and not end the process.
    show_long_waits();
    tidy_up_on(SIGINT);
    tidy_up_on(SIGTERM);
    tidy_up_on(SIGHUP);
    bool finished = attempt(&cx, dispatch, &(Start){&cx, argc, argv});
    fflush(stdout);
    if (!finished && !attempt(&cx, print_diagnostics, &cx)) fputs("ndtc: error: out of memory\n", stderr);
    context_free(&cx);
    return finished ? EXIT_SUCCESS : EXIT_FAULT;
}
