// The command line's options, which may stand anywhere.
#include "cli/cli.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

static const char HELP[] =
    "usage: ndtc COMMAND [OPTION...]\n"
    "\n"
    "Compiles kernels written in typed Python syntax to C and CUDA.\n"
    "\n"
    "Commands:\n"
    "  check FILE...               Parse and type-check every instance\n"
    "  emit FILE [-o DIR]          Print the C or CUDA, or write it and its header to DIR\n"
    "  build FILE [-o DIR]         Build into the cache and print the path; also put libNAME.so and NAME.h in DIR\n"
    "  run FILE FUNC [ARG...]      Call a function, and print its result and the arrays that it writes\n"
    "  bench FILE FUNC [ARG...]    Time a function\n"
    "  warm [OP|FILE]...           Precompile ops of the standard library (all by default) and kernel files\n"
    "  bundle -o DIR [OP|FILE]...  Precompile them into a folder that libndt runs with no compiler\n"
    "  cache dir|list|prune|clear  Show or empty the cache\n"
    "  doctor                      Show the compilers, CPU features and GPU found\n"
    "\n"
    "An ARG is a Python literal (-7, 2.5, nan, [[1,2],[3,4]]), a typed one (f32([1,2])), zeros(3,4), rand(1024)\n"
    "or a .npy file. For run and bench, the FILE ndt.ops is the standard library.\n"
    "\n"
    "Options:\n"
    "  --target cpu|cuda     Default: cpu, unless the file asks for nvcc\n"
    "  --arch ARCH           Such as x86-64-v3 or sm_90; for bundle, a list. Default: this machine's\n"
    "  --no-check            Do not test indices, integer arithmetic or overlapping arguments as a kernel runs\n"
    "  --check               Test them, which is the default\n"
    "  --strict-fp           Do not fuse multiplies and adds\n"
    "  -g                    Let debuggers and profilers show the Python lines\n"
    "  -I DIR                Look here too for imports and headers\n"
    "  --save NAME=FILE.npy  run: store a parameter, or the result\n"
    "  --axis LIST           run, bench: the axes of a reduction, such as 0,-1\n"
    "  --scan                run, bench: give a reduction's result up to each element\n"
    "  --bind python         build: put an importable extension and its .pyi in DIR, in place of the C library\n"
    "  --depfile FILE        build, bundle: list the files read, for Make, Meson and CMake\n"
    "  --used FILE           bundle: add what the runs with NDT_RECORD=FILE have used\n"
    "  --dtype LIST          warm, bundle: only these, such as f32,bf16\n"
    "  --layout LIST         warm, bundle: only these of contiguous, broadcast, transposed and strided\n"
    "  -j N                  warm, bundle: how many compilers to run at once. Default: one a core\n"
    "  --ir                  emit: print the compiler's typed form, whose layout may change\n"
    "  -v                    Show compiler commands and cache hits\n"
    "  --help, --version\n"
    "\n"
    "Environment: CC, NVCC, CUDA_HOME, NDT_CACHE_DIR, NDT_CACHE_SIZE, NDT_GPU_ARCH, NDT_RECORD, OMP_NUM_THREADS,\n"
    "NO_COLOR.\n"
    "Exit status: 0; 1 for a fault in the input or the run; 2 for bad usage.\n";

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

// A negative number is an argument.
static bool is_option(const char *word) {
    return word[0] == '-' && (word[1] == '-' || isalpha((unsigned char)word[1])) &&
           !is_one_of(word, "-inf -nan -INFINITY") && !strchr(word, '(');
}

// The value of `name VALUE`, `--name=VALUE` or `-nVALUE`; NULL if the word is another option.
static const char *value_of(const char *name, char ***at) {
    const char *rest = starts_with(**at, name) ? **at + strlen(name) : NULL;
    if (!rest || (*rest && name[1] == '-' && *rest != '=')) return NULL;
    if (!*rest && !(*at)[1]) usage_error("%s needs a value", name);
    return !*rest ? *++*at : rest + (name[1] == '-');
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

static bool parse_valued_option(Invocation *in, char ***at) {
    Arena *arena = &in->cx->arena;
    const char *value = value_of("--target", at);
    if (value) {
        if (!is_one_of(value, "cpu cuda")) usage_error("unknown target '%s': --target is cpu or cuda", value);
        in->request.options.target = same_text(value, "cuda") ? NDT_CUDA : NDT_CPU;
        in->request.target_given = true;
    }
    if (!value && (value = value_of("--arch", at))) add_list(arena, &in->archs, in->request.arch = value);
    if (!value && (value = value_of("--used", at))) PUSH(arena, in->records, value);
    if (!value && (value = value_of("--bind", at))) {
        if (!same_text(value, "python")) usage_error("unknown language '%s': --bind is python", value);
        in->binds = true;
    }
    if (!value && (value = value_of("--depfile", at))) in->depfile = value;
    if (!value && (value = value_of("-o", at))) in->output = value;
    if (!value && (value = value_of("-I", at))) PUSH(arena, in->request.include_dirs, value);
    if (!value && (value = value_of("--dtype", at))) add_list(arena, &in->dtypes, value);
    if (!value && (value = value_of("--layout", at))) add_list(arena, &in->layouts, value);
    if (!value && (value = value_of("--axis", at))) add_axes(in, value);
    if (!value && (value = value_of("-j", at))) {
        char *end = NULL;
        long jobs = strtol(value, &end, 10);
        if (*end || jobs < 1 || jobs > INT16_MAX) usage_error("-j takes a number of jobs, not '%s'", value);
        in->jobs = (int)jobs;
    }
    if (!value && (value = value_of("--save", at))) {
        const char *equals = strchr(value, '=');
        if (!equals || equals == value || !equals[1]) usage_error("--save takes NAME=FILE.npy, not '%s'", value);
        PUSH(arena, in->saves, value);
    }
    return value;
}

static void parse_option(Invocation *in, char ***at) {
    const char *word = **at;
    if (is_one_of(word, "--help -h --version")) {
        fputs(same_text(word, "--version") ? "ndtc " NDT_VERSION "\n" : HELP, stdout);
        exit(EXIT_SUCCESS);
    }
    if (same_text(word, "--check"))
        in->has_check = true;
    else if (same_text(word, "--no-check"))
        in->request.options.no_check = true;
    else if (same_text(word, "--strict-fp"))
        in->request.options.strict_fp = true;
    else if (same_text(word, "-g"))
        in->request.options.debug = true;
    else if (same_text(word, "--scan"))
        in->scans = true;
    else if (same_text(word, "--ir"))
        in->dump_ir = true;
    else if (same_text(word, "-v"))
        in->request.log = log_message;
    else if (!parse_valued_option(in, at))
        usage_error("unknown option '%s'", word);
}

static void check_options(const Invocation *in, const char *command) {
    EACH(name, in->dtypes)
        if (ndt_dtype_named(name) < 0)
            usage_error("unknown dtype '%s': --dtype takes a list such as f32,bf16,i64", name);
    EACH(name, in->layouts)
        if (!is_one_of(name, "contiguous broadcast transposed strided"))
            usage_error("unknown layout '%s': there are contiguous, broadcast, transposed and strided", name);
    if (in->output && !is_one_of(command, "emit build bundle")) usage_error("-o is for emit, build and bundle");
    if (in->depfile && !is_one_of(command, "build bundle")) usage_error("--depfile is for build and bundle");
    if (in->records.count && !same_text(command, "bundle")) usage_error("--used is for bundle");
    if (in->binds && !same_text(command, "build")) usage_error("--bind is for build");
    if (in->has_check && in->request.options.no_check) usage_error("--check and --no-check exclude each other");
    if (in->saves.count && !same_text(command, "run")) usage_error("--save is for run");
    if ((in->axes.count || in->scans) && !is_one_of(command, "run bench"))
        usage_error("--axis and --scan are for run and bench");
    if ((in->dtypes.count || in->layouts.count || in->jobs) && !is_one_of(command, "warm bundle"))
        usage_error("--dtype, --layout and -j are for warm and bundle");
    if (in->dump_ir && (!same_text(command, "emit") || in->output)) usage_error("--ir is for emit, without -o");
}

const char *parse_command_line(Invocation *in, int argc, char **argv) {
    const char *command = NULL;
    bool options_ended = false;
    for (char **at = argv + 1; at < argv + argc; at++) {
        if (!options_ended && same_text(*at, "--"))
            options_ended = true;
        else if (!options_ended && (is_option(*at) || starts_with(*at, "--") || starts_with(*at, "-I/")))
            parse_option(in, &at);
        else if (!command)
            command = *at;
        else
            PUSH(&in->cx->arena, in->words, *at);
    }
    if (!command) {
        fputs(HELP, stderr);
        exit(EXIT_USAGE);
    }
    check_options(in, command);
    return command;
}
