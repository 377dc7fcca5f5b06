// Turns records into parts. A record is the file in which runs with NDT_RECORD set list the parts that they used:
//
//     ndt record 1
//     cpu gates gate rows f32,f32 f32,f32,f32
//
// A call picks its loop by the shapes of its arrays, so each line also chooses the loops that the same call may need at
// other sizes. The line above chooses `tiles` as well as `rows`. A bad line is an error that names its place.
#include "bundle/internal.h"
#include "runtime/base/text.h"

#include <errno.h>
#include <stdlib.h>

// The positions of a line's words. A kernel's line ends after NAME.
enum { DEVICE, MODULE, NAME, KIND, INSTANCE, DTYPES, LOOP_WORDS };
enum { KERNEL_WORDS = NAME + 1 };

#define REFUSE(cx, use, format, ...) fail_at(cx, NO_SPAN, "%s:%d: " format, (use).path, (use).row, ##__VA_ARGS__)

static void read_record(Context *cx, const char *path, Uses *uses) {
    Bytes text = file_read(&cx->arena, path, LARGEST_FILE);
    if (!text.data) fail_at(cx, NO_SPAN, "cannot read %s: %s", path, strerror(errno));
    if (strlen(text.data) != text.length || !ndt_is_record(ndt_clean_text((char *)text.data)))
        fail_with_help(cx, NO_SPAN, "a run with NDT_RECORD=FILE writes one", "%s is not a record of version 1", path);
    EACH(line, split_text(&cx->arena, text.data, '\n')) {
        const char *uncommented = arena_string(&cx->arena, line, strcspn(line, "#"));
        Use use = {.path = path, .row = line_index + 1, .words = split_words(&cx->arena, uncommented, " \t")};
        if (!use.words.count || ndt_is_record(line)) continue;
        bool is_whole = use.words.count == KERNEL_WORDS || use.words.count == LOOP_WORDS;
        if (!is_whole || !is_one_of(use.words.items[DEVICE], "cpu cuda"))
            REFUSE(cx, use, "a line is DEVICE MODULE KERNEL, or DEVICE MODULE OP KIND INSTANCE DTYPES");
        use.device = same_text(use.words.items[DEVICE], "cpu") ? NDT_CPU : NDT_CUDA;
        use.module = use.words.items[MODULE];
        PUSH(&cx->arena, *uses, use);
    }
}

Uses read_records(Context *cx, Strings paths) {
    Uses uses = {0};
    EACH(path, paths) read_record(cx, path, &uses);
    return uses;
}

// Reads a word such as "rows", or "matmul:5" for a variant of a product's loop.
static int read_kind(Context *cx, const ndt_tuning_info *tuning, Use use) {
    const char *word = use.words.items[KIND], *colon = strchrnul(word, ':');
    char *end = (char *)colon;
    long variant = *colon ? strtol(colon + 1, &end, 10) : 0;
    int kind = ndt_loop_kind_named(arena_string(&cx->arena, word, (size_t)(colon - word)));
    if (kind < 0 || *end ||
        (variant && (ndt_loop_form(kind) != NDT_MULTIPLIES || !is_product_variant(tuning, variant))))
        REFUSE(cx, use, "there is no kind of loop '%s'", word);
    return kind + NDT_FIRST_VARIANT * (int)variant;
}

// A product's loop computes the first input of its epilogue. This returns how many operands take that input's place.
static int count_factors(int kind) {
    if (ndt_loop_form(kind) != NDT_MULTIPLIES) return 1;
    return kind % NDT_FIRST_VARIANT == NDT_LOOP_ATTEND ? 4 : 2;
}

static ndt_part read_loop(Context *cx, const ndt_tuning_info *tuning, Use use, const Op *op) {
    ndt_part part = {op->info.name, .kind = read_kind(cx, tuning, use)};
    while (!same_text(ndt_show_instance(&op->info, part.instance).text, use.words.items[INSTANCE]))
        if (++part.instance == op->info.instance_count)
            REFUSE(cx, use, "'%s' has no instance for %s", part.name, use.words.items[INSTANCE]);
    Strings dtypes = split_text(&cx->arena, use.words.items[DTYPES], ',');
    part.operand_count = op->info.input_count + op->info.output_count + count_factors(part.kind) - 1;
    if (dtypes.count != part.operand_count || dtypes.count > NDT_MOST_OPERANDS)
        REFUSE(cx, use, "this loop of '%s' has %d operands, not %d", part.name, part.operand_count, dtypes.count);
    EACH(name, dtypes) {
        if (ndt_dtype_named(name) < 0) REFUSE(cx, use, "there is no dtype '%s'", name);
        part.dtypes[name_index] = (uint8_t)ndt_dtype_named(name);
    }
    return part;
}

static void choose_kernel(Choice *c, Use use) {
    EACH(export, c->program->exports) {
        if (!same_text(export.name, use.words.items[NAME])) continue;
        // Only the library's kernels are chosen one by one. A kernel file's module holds all of its kernels.
        if (c->file.wanted.with_imports) choose_part(c, (ndt_part){export.name});
        return;
    }
    REFUSE(c->task->cx, use, "'%s' has no kernel '%s'", use.module, use.words.items[NAME]);
}

static void choose_loops(Choice *c, Use use) {
    Context *cx = c->task->cx;
    const Op *op = op_named(c->program, use.words.items[NAME]);
    if (!op) REFUSE(cx, use, "'%s' has no op '%s'", use.module, use.words.items[NAME]);
    ndt_part used = read_loop(cx, c->program->tuning, use, op), part = used;
    ndt_form form = ndt_loop_form(used.kind);
    bool can_be_epilogue = !op->reduction.element_count && op->info.output_count == 1;
    bool has_loop = form == NDT_MULTIPLIES ? can_be_epilogue
                                           : ndt_op_has_loop(c->program->tuning, op->reduction, use.device, used.kind);
    if (!has_loop) REFUSE(cx, use, "'%s' has no loop '%s' on this device", used.name, use.words.items[KIND]);
    choose_part(c, used);
    if (form == NDT_MULTIPLIES) choose_other_sizes(c, used);
    for (part.kind = 0; part.kind < NDT_LOOP_KIND_COUNT; part.kind++)
        if (ndt_loop_form(part.kind) == form && wants_kind(c, op, part.kind)) choose_part(c, part);
}

bool choose_used(Choice *c, const char *module, Uses uses) {
    bool is_named = false;
    EACH(use, uses) {
        if (use.device != c->program->options.target || !same_text(use.module, module)) continue;
        if (use.words.count == LOOP_WORDS)
            choose_loops(c, use);
        else
            choose_kernel(c, use);
        is_named = true;
    }
    return is_named;
}
