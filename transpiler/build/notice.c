#include "build/notice.h"

#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

enum { MOST_NAMED = 3, PATIENCE_MS = 1000, PAUSE_MS = 1000 };

static void name_export(Text *text, const Program *program, const Export *export) {
    const ndt_part *loop = export->loop;
    if (!loop) {
        text_add(text, export->name);
        return;
    }
    int first_output = loop->operand_count - program->ops.items[export->op].info.output_count;
    text_format(text, "%s %s ", loop->name, ndt_loop_kind_name(loop->kind));
    for (int k = 0; k < loop->operand_count; k++) {
        if (k) text_add(text, k == first_output ? "->" : ",");
        text_add(text, ndt_dtypes[loop->dtypes[k]].name);
    }
}

const char *summarize_program(Context *cx, const Program *program, const char *arch) {
    Text text = {&cx->arena};
    int count = 0;
    EACH(export, program->exports) {
        if (export.is_companion || count++ >= MOST_NAMED) continue;
        if (count > 1) text_add(&text, "; ");
        name_export(&text, program, &export);
    }
    if (count > MOST_NAMED) text_format(&text, " and %d more", count - MOST_NAMED);
    if (!count) text_add(&text, program->ops.count ? "the ops' descriptions" : "the functions");
    text_format(&text, " of %s, for %s", emit_module_name(cx, program->name), ndt_device_word(program->options.target));
    if (!same_text(arch, "native")) text_format(&text, " %s", arch);
    return text.data;
}

static bool shows_waits;
// Builds that follow one another with no pause are one wait. These say when it began, and when its last build ended.
static _Atomic int64_t wait_began_ms, last_ended_ms;

void show_long_waits(void) {
    shows_waits = true;
}

static int64_t now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void *show_later(void *data) {
    const Notice *notice = data;
    for (int64_t left; (left = wait_began_ms + PATIENCE_MS - now_ms()) > 0;)
        if (poll(&(struct pollfd){notice->wake, POLLIN}, 1, (int)left) > 0) return NULL;
    dprintf(STDERR_FILENO, "ndtc: building %s\n", notice->summary);
    return NULL;
}

// Nobody waits for a build in the background, and the commands that build many at once show their own progress.
void begin_notice(const Context *cx, Notice *notice, const char *summary) {
    *notice = (Notice){summary};
    if (!shows_waits || cx->is_side_job || !isatty(STDERR_FILENO)) return;
    if (now_ms() - last_ended_ms > PAUSE_MS) wait_began_ms = now_ms();
    if ((notice->wake = eventfd(0, EFD_CLOEXEC)) < 0) return;
    notice->is_timed = !pthread_create(&notice->timer, NULL, show_later, notice);
    if (!notice->is_timed) close(notice->wake);
}

void end_notice(Notice *notice) {
    if (!notice->is_timed) return;
    eventfd_write(notice->wake, 1);
    pthread_join(notice->timer, NULL);
    close(notice->wake);
    last_ended_ms = now_ms();
}
