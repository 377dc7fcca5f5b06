// Runs a compiler while the caller runs another, for a module that is built in two units.
#include "build/toolchain.h"

#include <pthread.h>
#include <sched.h>

// The run may have a thread of its own, and so has a context too.
typedef struct {
    Context cx;
    Strings command;
    const char *folder;
    bool is_side_job, has_run;
    Outcome outcome;
} Run;

static void run_command(void *data) {
    Run *run = data;
    Strings command = {0};
    EACH(argument, run->command) PUSH(&run->cx.arena, command, argument);
    run->outcome.status = run_process(&run->cx, command, run->folder, &run->outcome.output);
}

static void *attempt_command(void *data) {
    Run *run = data;
    context_init(&run->cx);
    run->cx.is_side_job = run->is_side_job;
    run->cx.build_folder = run->folder;
    run->has_run = attempt(&run->cx, run_command, run);
    return NULL;
}

typedef struct {
    Context *cx;
    const Run *run;
    Outcome outcome;
} Collection;

static void collect(void *data) {
    Collection *c = data;
    const Context *own = &c->run->cx;
    if (!c->run->has_run)
        fail_at(c->cx, NO_SPAN, "%s",
                own->diagnostics.count ? own->diagnostics.items[0].message : "the compiler ran out of memory");
    c->outcome = (Outcome){c->run->outcome.status, arena_format(&c->cx->arena, "%s", c->run->outcome.output)};
}

// Side jobs already take a core each.
static bool has_spare_core(const Context *cx) {
    cpu_set_t cores;
    return !cx->is_side_job && (sched_getaffinity(0, sizeof cores, &cores) || CPU_COUNT(&cores) > 1);
}

Outcome run_beside(Context *cx, Strings command, const char *folder, void (*other)(void *), void *data) {
    Run run = {.command = command, .folder = folder, .is_side_job = cx->is_side_job};
    pthread_t thread;
    bool is_beside = has_spare_core(cx) && !pthread_create(&thread, NULL, attempt_command, &run);
    bool has_succeeded = attempt_all(cx, other, data);
    if (is_beside)
        pthread_join(thread, NULL);
    else if (has_succeeded)
        attempt_command(&run);
    else
        unwind(cx);

    Collection collection = {cx, &run};
    has_succeeded = has_succeeded && attempt_all(cx, collect, &collection);
    context_free(&run.cx);
    if (!has_succeeded) unwind(cx);
    return collection.outcome;
}
