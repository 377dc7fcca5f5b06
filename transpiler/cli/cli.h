// The ndtc command.
#ifndef NDTC_CLI_H
#define NDTC_CLI_H

#include "base/diagnostics.h"
#include "build/build.h"
#include "device.h"
#include "npy.h"

enum { EXIT_FAULT = 1, EXIT_USAGE = 2 };

typedef struct {
    Context *cx;
    Request request;
    Strings words; // what follows the command's name, apart from options
    const char *output, *depfile;
    Strings saves;
    Strings dtypes, layouts, archs, records;
    int jobs;
    VEC(int64_t) axes;
    bool scans, dump_ir, binds;
    bool has_check; // --check was given, which only spells the default
} Invocation;

// options.c. These exit on bad usage, and after --help or --version.
// Returns the command's name.
const char *parse_command_line(Invocation *in, int argc, char **argv);
_Noreturn PRINTF_LIKE(1, 2) void usage_error(const char *format, ...);

// The pieces between separators, of which there is at least one.
Strings split_text(Arena *arena, const char *text, char separator);

// output.c
typedef enum { OUTPUT_SOURCE, OUTPUT_LIBRARY, OUTPUT_MANIFEST, OUTPUT_DEPFILE, OUTPUT_NPY } OutputKind;

// Fails if a file is there that ndtc did not write. A command claims all of its outputs before it writes any.
void claim_output(Context *cx, const char *path, OutputKind kind);
// Makes its folder, and leaves any earlier file whole if it fails.
void write_file(Context *cx, const char *path, Bytes content, mode_t mode);

// depfile.c
// Claims the file and gives its text, or NULL if --depfile asks for none.
const char *prepare_depfile(const Invocation *in, const char *target, Strings sources);
void write_depfile(const Invocation *in, const char *rule);

// Each command reports a fault by failing.
void command_check(Invocation *in);
void command_emit(Invocation *in);
void command_build(Invocation *in);
void command_run(Invocation *in);
void command_bench(Invocation *in);
void command_warm(Invocation *in);
void command_bundle(Invocation *in);
void command_cache(Invocation *in);
void command_doctor(Invocation *in);

// arguments.c
typedef struct {
    const char *text;
    enum { ARG_LITERAL, ARG_ZEROS, ARG_RANDOM, ARG_FILE } kind;
    Value literal;
    ndt_wish wish;
    const char *flaw;      // why a literal is no array of numbers, or NULL
    ndt_layout element;    // once it is filled
    ndt_npy_struct stored; // a structured file's element, whose fields are the caller's to free
    ndt_view
        view; // on the host. Its shape is known at once, and its data, which is the caller's to free, once it is filled
} Argument;

void argument_parse(Evaluator *ev, Argument *arg, const char *text);
// Converts to the parameter's type, or says why it cannot. `seed` picks the random values.
void argument_fill(Evaluator *ev, Argument *arg, const ndt_param_info *param, ndt_layout element, uint64_t seed);

// The argument as a file holds it. A struct whose fields have one dtype is one more axis, unless it came from a
// structured file.
ndt_view argument_as_saved(const Argument *arg);

// run_op.c
typedef struct {
    Invocation *in;
    const ndt_op *op;
    ndt_device device;
    Argument *args;
    int count;
    ndt_operand inputs[NDT_MOST_OPERANDS];
    ndt_array *outputs[NDT_MOST_OPERANDS], *results[NDT_MOST_OPERANDS]; // on the device, and on the host
} OpCall;

// For a name that is no op's, after those of the ops were offered.
const char *unknown_op_help(Context *cx, const Suggestion *suggestion);
// Gives each argument its dtype, and moves the arrays to the device.
void prepare_op(OpCall *call, Evaluator *ev);
void run_op_once(OpCall *call);
void run_op_many(OpCall *call);

// parts.c
// Those of warm and bundle.
typedef struct {
    Strings ops, files;
    bool has_library;
} Words;

// The parts of one file to build, for one target.
typedef struct {
    const Invocation *in;
    Request file;
    const Program *program; // its kernels, and the descriptions of its ops
    Parts parts;
    Map chosen;
} Choice;

Words sort_words(const Invocation *in);
// For the target of `given`.
Request library_request(const Request *given);
Choice begin_choice(const Invocation *in, Request file);
// Adds it, once.
void choose_part(Choice *c, ndt_part part);
// With no names, these take all. The second also takes kernels, and products by name.
void choose_ops(Choice *c, Strings names);
void choose_from_library(Choice *c, Strings names);
bool wants_kind(const Choice *c, const Op *op, int kind);
ndt_line show_part(const Program *program, const char *module, const ndt_part *part);
// NULL or -1 if there is none.
const Op *op_named(const Program *program, const char *name);
int dtype_named(const char *name);

// product_parts.c
#define PRODUCT_NAMES "matmul conv2d attention"
// None if the name is not one of those. `turns` adds the loops for transposed factors.
void choose_products(Choice *c, const char *name, ndt_dtype dtype, bool turns);
// Those that the same call may need with more or fewer rows, or on another GPU.
void choose_other_sizes(Choice *c, ndt_part used);
bool is_product_variant(long variant);

// records.c
// A line of a record.
typedef struct {
    const char *path;
    int row;
    Strings words;
    ndt_device device;
    const char *module;
} Use;

typedef VEC(Use) Uses;

Uses read_records(Context *cx, Strings paths);
// Says whether any is of this module and device.
bool choose_used(Choice *c, const char *module, Uses uses);

// batches.c
typedef VEC(Request) Requests;

int count_jobs(const Invocation *in);
// Cuts the parts into even batches of at most `most`.
void add_batches(Arena *arena, Requests *requests, Request file, Parts parts, int most);
// Returns how many parts and whole files they are.
int build_batches(const Invocation *in, Requests requests);

// bundle_files.c
// One shared object of a bundle.
typedef struct {
    Request request;
    const char *module;
    const Program *program; // NULL for the library's descriptions, which suit every target
} Member;

typedef VEC(Member) Members;

// `targets` is their lines of the manifest.
void write_bundle(const Invocation *in, const char *targets, Members members);

// timing.c
// Makes so many calls, and waits for them.
typedef void Invoke(void *call, int64_t times);
void report_timing(Invoke *invoke, void *call, double bytes);

// show.c
// As a Python literal, abridged if large.
const char *show_view(Arena *arena, const ndt_view *view, const ndt_layout *element);
// `values` holds one scalar in each element.
const char *show_results(Arena *arena, const ndt_function_info *function, const uint64_t *values);

#endif
