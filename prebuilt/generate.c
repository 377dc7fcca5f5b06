// Writes one of the C files that make up the prebuilt library, for one level of CPU:
//
//     generate OUTPUT ARCH BATCH BATCH_COUNT
//
// Each is a module of its own. Batch 0 has the descriptions of all the ops, and the library's kernels. The others share
// out the steps, which runtime/abi/step.h explains. A file that has not changed is left alone, so that an edit to the
// compiler does not have them all compiled again.
#include "base/diagnostics.h"
#include "build/build.h"
#include "lower/lower.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Context cx;
    const char *output, *arch;
    int batch, batch_count;
} Task;

static Program *check_library(Task *task, int kind, Parts parts) {
    Request request = library_request(&(Request){.arch = task->arch});
    request.options.is_prebuilt = true;
    request.wanted.kind = kind;
    request.wanted.parts = parts;
    return check_kernel_file(&task->cx, &request, request.content).program;
}

// The steps of `copy` also convert between any two real dtypes, move elements of any size, and multiply matrices.
static void list_copies(Arena *arena, const ndt_op_info *copy, int instance, Parts *parts) {
    uint8_t own = *ndt_op_instance(copy, instance);
    for (int to = 0; to <= NDT_F64; to++)
        PUSH(arena, *parts, {copy->name, 2, instance, NDT_LOOP_ROWS, {own, (uint8_t)to}});
    if (ndt_dtypes[own].kind == 'u') PUSH(arena, *parts, plain_loop(copy, instance, NDT_LOOP_TILES));
    if (own < NDT_U32 || own == NDT_F16 || own == NDT_BF16) return;
    for (int kind = NDT_LOOP_MATMUL; kind <= NDT_LOOP_CONVOLVE; kind++)
        PUSH(arena, *parts, {copy->name, 3, instance, kind, {own, own, own}});
    if (own >= NDT_F32) PUSH(arena, *parts, {copy->name, 5, instance, NDT_LOOP_ATTEND, {own, own, own, NDT_I64, own}});
}

// An op's instances stay in one batch, since they share code. Complex ones are left to be compiled on first use.
static Parts list_steps(Task *task) {
    Parts parts = {0};
    EACH(op, check_library(task, WANT_OPS, parts)->ops) {
        if (1 + op_index % (task->batch_count - 1) != task->batch) continue;
        int kind = op.reduction.spreads ? NDT_LOOP_SPREAD_ROWS : NDT_LOOP_REDUCE_ROWS;
        for (int instance = 0; instance < op.info.instance_count; instance++) {
            if (ndt_is_complex(*ndt_op_instance(&op.info, instance)) ||
                ndt_is_complex(ndt_op_instance(&op.info, instance)[op.info.input_count - 1]))
                continue;
            if (same_text(op.info.name, "copy"))
                list_copies(&task->cx.arena, &op.info, instance, &parts);
            else
                PUSH(&task->cx.arena, parts,
                     plain_loop(&op.info, instance, op.reduction.element_count ? kind : NDT_LOOP_ROWS));
        }
    }
    return parts;
}

static void generate(void *data) {
    Task *task = data;
    Context *cx = &task->cx;
    Program *program = task->batch ? check_library(task, WANT_PARTS, list_steps(task))
                                   : check_library(task, WANT_NO_LOOPS, (Parts){0});
    program->is_only_loaded = true;
    lower_program(cx, program);

    // The batches are linked together, so the names that a module exports get the batch's number.
    Text text = {&cx->arena};
    text_format(&text, "#define ndt_module_descriptor ndt_batch_%d\n", task->batch);
    text_format(&text, "#define ndt_" NDT_LIBRARY_NAME "_error ndt_batch_%d_error\n", task->batch);
    text_add(&text, emit_program(cx, program).source);
    Bytes old = file_read(&cx->arena, task->output, LARGEST_FILE);
    if (old.data && same_text(old.data, text.data)) return;
    if (!file_write(task->output, text.data, text.length, 0644))
        fail_at(cx, NO_SPAN, "cannot write %s: %s", task->output, strerror(errno));
}

static void report(void *cx) {
    fputs(diagnostics_render(cx, false), stderr);
}

int main(int count, char **words) {
    if (count != 5) return 2;
    Task task = {.output = words[1],
                 .arch = words[2],
                 .batch = (int)strtol(words[3], NULL, 10),
                 .batch_count = (int)strtol(words[4], NULL, 10)};
    context_init(&task.cx);
    bool is_done = attempt(&task.cx, generate, &task);
    if (!is_done) attempt(&task.cx, report, &task.cx);
    context_free(&task.cx);
    return !is_done;
}
