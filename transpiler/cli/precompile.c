// The commands warm and bundle, which hand a task to bundle/ and show its progress.
#include "cli/cli.h"

#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 40 };

static bool is_bar_open; // whether the cursor is at the end of a progress bar

static void show_progress(int built, int total) {
    if (!isatty(STDERR_FILENO)) return;
    char bar[BAR_WIDTH + 1] = "";
    memset(bar, '#', (size_t)(BAR_WIDTH * built / total));
    is_bar_open = built < total;
    fprintf(stderr, "\r[%-*s] %d of %d%s", BAR_WIDTH, bar, built, total, is_bar_open ? "" : "\n");
}

static void show_failure(const char *message) {
    fprintf(stderr, "%s%s\n", is_bar_open ? "\n" : "", message);
}

const char *unknown_op_help(Context *cx, const Suggestion *nearest) {
    const char *name = nearest->wanted;
    if (is_product_name(name)) return "this is a function of the C and Python interfaces";
    if (is_one_of(name, "assign astype concat convert eye fill full ones reshape"))
        return "the op behind this function is 'copy'";
    if (is_one_of(name, "cumulative_sum cumsum")) return "this is the op 'sum', which run and bench take with --scan";
    if (is_one_of(name, "cumulative_prod cumprod"))
        return "this is the op 'prod', which run and bench take with --scan";
    return suggestion_help(cx, nearest);
}

static void refuse_op(Context *cx, const Suggestion *nearest) {
    fail_with_help(cx, NO_SPAN, unknown_op_help(cx, nearest),
                   "'%s' is neither an op of the standard library nor a .py file", nearest->wanted);
}

// A word with a dot or a slash is a kernel file, and any other is an op of the standard library.
static Precompile describe_task(const Invocation *in) {
    Precompile task = {
        .cx = in->cx,
        .request = in->request,
        .dtypes = in->dtypes,
        .layouts = in->layouts,
        .archs = in->archs,
        .records = in->records,
        .jobs = in->jobs,
        .refuse_op = refuse_op,
        .show_progress = show_progress,
        .show_failure = show_failure,
    };
    EACH(word, in->words) {
        if (same_text(word, "ndt.ops"))
            task.has_library = true;
        else if (strpbrk(word, "./"))
            PUSH(&in->cx->arena, task.files, word);
        else
            PUSH(&in->cx->arena, task.ops, word);
    }
    return task;
}

void command_warm(Invocation *in) {
    Precompile task = describe_task(in);
    if (!in->words.count) task.has_library = true;
    Warmed warmed = warm_cache(&task);
    printf("built %d, and found %d in the cache\n", warmed.built, warmed.cached);
}

void command_bundle(Invocation *in) {
    if (!in->output || (!in->words.count && !in->records.count))
        usage_error("bundle needs -o DIR, and ops, kernel files or --used FILE; ndt.ops names the whole library");
    Precompile task = describe_task(in);
    Bundled bundled = make_bundle(&task, in->output, in->depfile);
    printf("bundled %d modules, %zu KiB, in %s\n", bundled.modules, (bundled.bytes + 1023) >> 10, in->output);
}
