// Runs the compiler in a thread of its own. The compiler fails by unwinding with diagnostics, and this turns that into
// the runtime's way of failing: a status and a message.
#include "base/diagnostics.h"
#include "host/host.h"
#include "runtime/base/text.h"

enum { STACK_BYTES = 8 << 20 }; // guard_stack relies on having this much.

typedef struct {
    Context *cx;
    void (*step)(void *);
    void *data;
    bool finished;
    const char *report;
} Run;

static void *(*before_waiting)(void);
static void (*after_waiting)(void *);

void set_waiting_hooks(void *(*before)(void), void (*after)(void *state)) {
    before_waiting = before;
    after_waiting = after;
}

static void write_report(void *data) {
    Run *run = data;
    run->report = diagnostics_render(run->cx, false);
}

bool run_compiler_here(Context *cx, void (*step)(void *), void *data) {
    uselocale(ndt_c_locale()); // The host's locale may have a decimal comma, or other letters.
    context_init(cx);
    return attempt(cx, step, data);
}

static void *start_run(void *data) {
    Run *run = data;
    run->finished = run_compiler_here(run->cx, run->step, run->data);
    if (!run->finished && !run->cx->out_of_memory) attempt(run->cx, write_report, run);
    return NULL;
}

int start_compiler_thread(pthread_t *thread, void *(*start)(void *), void *data) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int error = pthread_create(thread, &attributes, start, data);
    pthread_attr_destroy(&attributes);
    return error;
}

ndt_status run_compiler(Context *cx, void (*step)(void *), void *data) {
    Run run = {cx, step, data};
    pthread_t thread;
    context_init(cx);
    int error = start_compiler_thread(&thread, start_run, &run);
    if (error) return NDT_FAIL(NDT_ERROR_MEMORY, "cannot start the compiler's thread: %s", strerror(error));
    void *state = before_waiting ? before_waiting() : NULL;
    pthread_join(thread, NULL);
    if (after_waiting) after_waiting(state);
    if (run.finished) return NDT_OK;
    return run.report ? NDT_FAIL(NDT_ERROR_COMPILE, "%.*s", (int)strlen(run.report) - 1, run.report)
                      : NDT_FAIL(NDT_ERROR_MEMORY, "the compiler ran out of memory");
}
