// Parses the command line, in which options may stand anywhere. The commands and options are listed in table.py.
//
// getopt_long would read an argument such as -7 or -inf as options, and would accept abbreviated names.
#include "cli/table.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

void usage_error(const char *format, ...) {
    va_list args;
    va_start(args, format);
    fputs("ndtc: error: ", stderr);
    vfprintf(stderr, format, args);
    va_end(args);
    fputs("\nSee 'ndtc --help' for usage.\n", stderr);
    exit(EXIT_USAGE);
}

static void log_message(const char *message) {
    fprintf(stderr, "ndtc: %s\n", message);
}

static void add_list(Arena *arena, Strings *items, const char *list) {
    EACH(item, split_text(arena, list, ',')) PUSH(arena, *items, item);
}

static void add_axes(Invocation *in, const char *list) {
    EACH(item, split_text(&in->cx->arena, list, ',')) {
        char *end = NULL;
        PUSH(&in->cx->arena, in->axes, strtoll(item, &end, 10));
        if (*end || end == item) usage_error("--axis takes integers, such as 0,-1, not '%s'", list);
    }
}

static void add_save(Invocation *in, const char *value) {
    const char *equals = strchr(value, '=');
    if (!equals || equals == value || !equals[1]) usage_error("--save takes NAME=FILE.npy, not '%s'", value);
    PUSH(&in->cx->arena, in->saves, value);
}

static int parse_jobs(const char *value) {
    char *end = NULL;
    long jobs = strtol(value, &end, 10);
    if (*end || jobs < 1 || jobs > INT16_MAX) usage_error("-j takes a number of jobs, not '%s'", value);
    return (int)jobs;
}

// `value` is empty for an option that takes none.
static void apply_option(Invocation *in, OptionId id, const char *value) {
    Arena *arena = &in->cx->arena;
    Request *request = &in->request;
    switch (id) {
    case OPTION_TARGET:
        request->options.target = same_text(value, "cuda") ? NDT_CUDA : NDT_CPU;
        request->target_given = true;
        break;
    case OPTION_ARCH:
        request->arch = value;
        add_list(arena, &in->archs, value);
        break;
    case OPTION_NO_CHECK: request->options.no_check = true; break;
    case OPTION_CHECK: break; // Checking is the default.
    case OPTION_STRICT_FP: request->options.strict_fp = true; break;
    case OPTION_G: request->options.debug = true; break;
    case OPTION_I: PUSH(arena, request->include_dirs, value); break;
    case OPTION_O: in->output = value; break;
    case OPTION_SAVE: add_save(in, value); break;
    case OPTION_AXIS: add_axes(in, value); break;
    case OPTION_SCAN: in->scans = true; break;
    case OPTION_BIND: in->binds = true; break;
    case OPTION_DEPFILE: in->depfile = value; break;
    case OPTION_USED: PUSH(arena, in->records, value); break;
    case OPTION_DTYPE: add_list(arena, &in->dtypes, value); break;
    case OPTION_LAYOUT: add_list(arena, &in->layouts, value); break;
    case OPTION_J: in->jobs = parse_jobs(value); break;
    case OPTION_IR: in->dump_ir = true; break;
    case OPTION_STAGE:
        in->dump_ir = true;
        in->dumps_lowered = same_text(value, "lowered");
        request->skips_transforms = same_text(value, "checked");
        break;
    case OPTION_V: request->log = log_message; break;
    case OPTION_HELP: fputs(HELP, stdout); exit(EXIT_SUCCESS);
    case OPTION_VERSION: puts("ndtc " NDT_VERSION); exit(EXIT_SUCCESS);
    }
}

// An argument of a kernel may start with a minus sign too, as -7, -inf and -f32(1) do.
static bool is_option(const char *word) {
    if (starts_with(word, "--") || starts_with(word, "-I/")) return true;
    return word[0] == '-' && isalpha((unsigned char)word[1]) && !is_one_of(word, "-inf -nan -INFINITY") &&
           !strchr(word, '(');
}

// Says whether `word` is the option. If the value is attached, as in --name=VALUE or -nVALUE, this sets `value`.
static bool matches(const Option *option, const char *word, const char **value) {
    if (same_text(word, option->name) || (option->alias && same_text(word, option->alias))) return true;
    if (!option->takes_value || !starts_with(word, option->name)) return false;
    const char *rest = word + strlen(option->name);
    bool is_long = starts_with(option->name, "--");
    if (is_long && *rest != '=') return false;
    *value = is_long ? rest + 1 : rest;
    return true;
}

static void check_choices(Arena *arena, const Option *option, const char *value) {
    Strings items = option->is_list ? split_text(arena, value, ',') : (Strings){&value, 1, 0};
    EACH(item, items)
        if (!is_one_of(item, option->choices)) usage_error("unknown %s '%s': %s", option->noun, item, option->advice);
}

// Applies the option at `*at`. If its value is the next word, this moves `*at` to that word.
static const Option *parse_option(Invocation *in, char ***at) {
    for (OptionId id = 0; id < COUNT_OF(OPTIONS); id++) {
        const Option *option = &OPTIONS[id];
        const char *value = NULL;
        if (!matches(option, **at, &value)) continue;
        if (!value) value = option->takes_value ? *++*at : "";
        if (!value) usage_error("%s needs a value", option->name);
        if (option->choices) check_choices(&in->cx->arena, option, value);
        apply_option(in, id, value);
        return option;
    }
    usage_error("unknown option '%s'", **at);
}

// `given` holds the names of the options on the command line.
static void check_options(Strings given, const char *command) {
    for (const Option *option = OPTIONS; option < OPTIONS + COUNT_OF(OPTIONS); option++) {
        bool is_misplaced = option->commands && !is_one_of(command, option->commands);
        bool conflicts = option->excludes && strings_contain(given, option->excludes);
        if ((is_misplaced || conflicts) && strings_contain(given, option->name)) usage_error("%s", option->misuse);
    }
}

static const Command *find_command(Context *cx, const char *name) {
    Suggestion suggestion = {name};
    for (int i = 0; i < COUNT_OF(COMMANDS); i++) {
        if (same_text(name, COMMANDS[i].name)) return &COMMANDS[i];
        suggestion_offer(&suggestion, COMMANDS[i].name);
    }
    if (suggestion.best) usage_error("unknown command '%s'; %s", name, suggestion_help(cx, &suggestion));
    usage_error("unknown command '%s'", name);
}

void refuse_operands(const Command *command) {
    usage_error("usage: %s", command->usage);
}

void parse_command_line(Invocation *in, int argc, char **argv) {
    Arena *arena = &in->cx->arena;
    const char *name = NULL;
    Strings given = {0};
    bool options_ended = false;
    for (char **at = argv + 1; at < argv + argc; at++) {
        if (!options_ended && same_text(*at, "--"))
            options_ended = true;
        else if (!options_ended && is_option(*at))
            PUSH(arena, given, parse_option(in, &at)->name);
        else if (!name)
            name = *at;
        else
            PUSH(arena, in->words, *at);
    }
    if (!name) {
        fputs(HELP, stderr);
        exit(EXIT_USAGE);
    }
    check_options(given, name);

    in->command = find_command(in->cx, name);
    int extra = in->words.count - in->command->operand_count;
    if (extra < 0 || (extra > 0 && !in->command->takes_more)) refuse_operands(in->command);
    if (in->words.count) in->request.path = in->words.items[0];
}
