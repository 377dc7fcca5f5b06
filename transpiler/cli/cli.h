// What the files of the ndtc command share. table.py lists the commands and options, options.c parses a command line
// into an Invocation, and command.c runs the command's function on that.
#ifndef NDTC_CLI_H
#define NDTC_CLI_H

#include "build/output.h"
#include "bundle/bundle.h"
#include "runtime/abi/element.h"
#include "runtime/array/npy.h"
#include "runtime/array/view.h"
#include "runtime/device/device.h"

enum { EXIT_FAULT = 1, EXIT_USAGE = 2 };

// Runs the whole command, and returns its exit status.
int ndtc_main(int argc, char **argv);

typedef struct Invocation Invocation;

// A row of the table of commands.
typedef struct {
    const char *name;
    void (*run)(Invocation *in);
    int operand_count; // how many operands must be given
    bool takes_more;   // whether any number of others may follow those
    const char *usage;
} Command;

// A parsed command line.
struct Invocation {
    Context *cx;
    const Command *command;
    Request request;
    Strings words; // the operands: what follows the command's name, apart from options
    const char *output, *depfile;
    Strings saves;
    Strings dtypes, layouts, archs, records;
    int jobs;
    VEC(int64_t) axes;
    bool scans, dump_ir, dumps_lowered, binds;
};

// options.c. These functions exit on bad usage, and after --help or --version.
void parse_command_line(Invocation *in, int argc, char **argv);
// Shows the operands that the command takes.
_Noreturn void refuse_operands(const Command *command);
_Noreturn PRINTF_LIKE(1, 2) void usage_error(const char *format, ...);

// The commands. Each reports a fault by unwinding the context with a diagnostic.
void command_check(Invocation *in);
void command_emit(Invocation *in);
void command_explain(Invocation *in);
void command_build(Invocation *in);
void command_run(Invocation *in);
void command_bench(Invocation *in);
void command_warm(Invocation *in);
void command_bundle(Invocation *in);
void command_cache(Invocation *in);
void command_doctor(Invocation *in);

// precompile.c
// Returns help for a name that no op has, or NULL. `nearest` has been offered the names that there are.
const char *unknown_op_help(Context *cx, const Suggestion *nearest);

// arguments.c
typedef struct {
    const char *text;
    enum { ARG_LITERAL, ARG_ZEROS, ARG_RANDOM, ARG_FILE } kind;
    Value literal;
    ndt_type_hint hint;
    const char *flaw;      // why a literal is no array of numbers, or NULL
    ndt_layout element;    // is set by argument_fill
    ndt_npy_struct stored; // a structured file's element, whose fields are the caller's to free
    // The array on the host. argument_parse sets its shape, and argument_fill its data, which the caller frees.
    ndt_view view;
} Argument;

void argument_parse(Evaluator *ev, Argument *arg, const char *text);
// Makes the request one for the call `FUNC ARG...` that follows the file on the command line, and parses its arguments.
void read_call(Invocation *in, Evaluator *ev, Argument *args);
// Converts the argument to the parameter's type, or fails with the reason. `seed` picks the random values.
void argument_fill(Evaluator *ev, Argument *arg, const ndt_param_info *param, ndt_layout element, uint64_t seed);

// Returns the argument as --save writes it. A struct whose fields have one dtype becomes one more axis, unless it came
// from a structured file.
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

// Gives each argument its dtype, and moves the arrays to the device.
void prepare_op(OpCall *call, Evaluator *ev);
void run_op_once(OpCall *call);
void run_op_many(OpCall *call);

// timing.c
// Makes the call `times` times, and waits for all to finish.
typedef void Invoke(void *call, int64_t times);
void report_timing(Invoke *invoke, void *call, double bytes);

// show.c
// Formats an array as a Python literal, which is abridged if it is large.
const char *show_view(Arena *arena, const ndt_view *view, const ndt_layout *element);

#endif
