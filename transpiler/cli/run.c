// The commands run and bench. They build what one call needs, load it, move the arguments to its device, and call it.
#include "base/diagnostics.h"
#include "build/toolchain.h"
#include "cli/show.h"
#include "host/host.h"
#include "prebuilt/prebuilt.h"
#include "runtime/base/memory.h"
#include "syntax/syntax.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct Call {
    Invocation *in;
    Context *cx;
    void (*use)(struct Call *);
    void (*use_op)(OpCall *);
    int count;
    Argument *args;
    ndt_view *views; // the arguments as they are passed, which is on the device if there is one
    ndt_module *module;
    const char *open_kernels;
    const ndt_function *function;
    const ndt_function_info *info;
    const ndt_device_api *device;
    Result values[MOST_PARAMS];
    void *results[MOST_PARAMS];
} Call;

static void require(const Call *call, ndt_status status) {
    if (status) fail_at(call->cx, NO_SPAN, "%s", ndt_error_message());
}

// Scores how well the arguments' type hints suit an instance. The score is -1 for an instance of another function.
static int suitability(const Call *call, const ndt_function_info *info) {
    const Request *request = &call->in->request;
    if (same_text(info->name, request->function)) return INT_MAX;
    int score = same_text(info->family, request->function) ? 0 : -1;
    for (int i = 0; score >= 0 && i < info->param_count && i < call->count; i++)
        if (info->params[i].kind <= NDT_PARAM_POINTER && info->params[i].dtype != NDT_STRUCT)
            score +=
                ndt_hint_score(call->args[i].hint, info->params[i].dtype, info->params[i].kind == NDT_PARAM_SCALAR);
    return score;
}

static bool has_param(const ndt_function_info *info, const char *name) {
    for (int i = 0; i < info->param_count; i++)
        if (same_text(info->params[i].name, name)) return true;
    return false;
}

// Drops the arguments that an open kernel has been compiled for and does not take, such as None or a dtype. Its module
// holds no other kernel.
static void drop_constants(Call *call, Evaluator *ev) {
    const ndt_module_info *module = ndt_module_describe(call->module);
    if (!*call->open_kernels || !module->function_count) return;
    const AstExpr *literal = syntax_parse_string(call->cx, "the open kernels", call->open_kernels, NO_SPAN);
    const Value *params =
        table_find(ev, NO_SPAN, eval_expr(ev, scope_new(ev, NULL), literal), value_string(module->functions->family));
    if (!params) return;
    int kept = 0;
    for (int i = 0; i < call->count; i++)
        if (has_param(module->functions, ITEM(ITEM(*params, i), 0).text)) call->args[kept++] = call->args[i];
    call->count = kept;
}

static void choose_instance(Call *call, Evaluator *ev) {
    const Request *request = &call->in->request;
    const ndt_module_info *module = ndt_module_describe(call->module);
    const ndt_function_info *rival = NULL;
    Suggestion suggestion = {request->function};
    int best = -1;
    for (const ndt_function_info *info = module->functions; info < module->functions + module->function_count; info++) {
        int score = suitability(call, info);
        if (score >= best) rival = score == best ? info : NULL;
        if (score > best) call->info = info;
        if (score > best) best = score;
        suggestion_offer(&suggestion, info->family);
    }
    for (int i = 0; i < module->op_count; i++) suggestion_offer(&suggestion, module->ops[i].name);
    if (!call->info)
        fail_with_help(call->cx, NO_SPAN, unknown_op_help(call->cx, &suggestion), "%s exports no function '%s'",
                       request->path, request->function);
    int given = call->count;
    while (call->count < call->info->param_count && call->info->params[call->count].fallback) {
        argument_parse(ev, &call->args[call->count], call->info->params[call->count].fallback);
        call->count++;
    }
    if (call->count != call->info->param_count) {
        Text names = {&call->cx->arena};
        for (int i = 0; i < call->info->param_count; i++)
            text_format(&names, "%s%s", i ? ", " : "", call->info->params[i].name);
        fail_at(call->cx, NO_SPAN, "%s(%s) takes %d argument%s, not %d", request->function, text_string(&names),
                call->info->param_count, call->info->param_count == 1 ? "" : "s", given);
    }
    if (rival)
        fail_at(call->cx, NO_SPAN, "the arguments suit several instances of '%s'; name one, such as %s or %s",
                request->function, call->info->name, rival->name);
    require(call, ndt_module_find(call->module, call->info->name, &call->function));
}

static size_t size_of(const Argument *arg) {
    return (size_t)ndt_view_count(&arg->view) * arg->element.size;
}

static bool is_memory(const Call *call, int index) {
    uint8_t kind = call->info->params[index].kind;
    return kind != NDT_PARAM_SCALAR && kind != NDT_PARAM_STRING && call->args[index].view.data;
}

static void copy_and_wait(const Call *call, void *to, const void *from, size_t bytes) {
    require(call, call->device->copy(to, from, bytes, NULL));
    require(call, call->device->wait(NULL));
}

static void move_to_device(Call *call, int index) {
    const Argument *host = &call->args[index];
    ndt_view *view = &call->views[index];
    // An array that host code touches may also be passed to a launch, so it goes in memory that both can reach.
    bool on_host = call->info->params[index].flags & NDT_PARAM_ON_HOST;
    if (call->info->params[index].kind != NDT_PARAM_SCALAR && !on_host) view->device = NDT_CUDA;
    if (!is_memory(call, index)) return;
    void *memory = NULL;
    require(call, on_host ? call->device->allocate_shared(size_of(host), &memory)
                          : call->device->allocate(size_of(host), NULL, &memory));
    view->data = memory;
    copy_and_wait(call, view->data, host->view.data, size_of(host));
}

static void report_crash(int number) {
    static const char message[] = "ndtc: error: the kernel crashed on a bad memory access or endless recursion; "
                                  "pointers, C functions and code built with --no-check are not checked\n";
    ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
    (void)number, (void)written;
    _exit(EXIT_FAULT);
}

static void catch_crashes(void) {
    static char stack[1 << 16];
    stack_t current;
    struct sigaction action = {.sa_handler = report_crash, .sa_flags = SA_ONSTACK};
    if (!sigaltstack(NULL, &current) && current.ss_flags & SS_DISABLE)
        sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
}

// Finds one of the standard library's ops as any program would, so that it needs no compiler. That serves for a single
// run on the CPU with no options for the compiler. A benchmark is of the tuned loop.
static const ndt_op *find_prebuilt_op(const Call *call) {
    const Request *request = &call->in->request;
    const Options *options = &request->options;
    const ndt_op *op = NULL;
    if (!same_text(request->path, "ndt.ops") || call->use_op != run_op_once || options->target != NDT_CPU ||
        request->arch || options->no_check || options->strict_fp || options->debug)
        return NULL;
    ndt_set_library(open_library);
    if (!ndt_op_find(request->function, &op)) return op;
    // With a compiler, the usual way also suggests a name.
    if (prebuilt_path() && !toolchain_find(call->cx, NDT_CPU, request).command.count)
        fail_at(call->cx, NO_SPAN, "%s exports no function '%s'", request->path, request->function);
    return NULL;
}

// Builds and opens the file, and returns the device that it is for.
static ndt_device open_module(Call *call) {
    const Request *request = &call->in->request;
    Request needed = *request;
    needed.wanted.kind = WANT_NO_LOOPS;
    if (same_text(request->path, "ndt.ops")) {
        needed = library_request(request);
        needed.options = request->options;
        needed.options.fixes_fusion = true;
        needed.wanted.kind = WANT_OPS;
    }
    needed.content = read_kernel_file(call->cx, &needed);
    Built built = build_module(call->cx, &needed);
    ndt_status status = open_built(&needed, &built, &call->module);
    if (built.temporary) remove_tree(built.temporary);
    require(call, status);
    call->open_kernels = built.open_kernels;
    return built.target;
}

static void prepare_and_use(void *data) {
    Call *call = data;
    Context *cx = call->cx;
    Request *request = &call->in->request;
    Evaluator *ev = evaluator_new(cx, (Strings){0});
    request->will_run = true;
    read_call(call->in, ev, call->args);
    const ndt_op *op = find_prebuilt_op(call);
    ndt_device target = op ? NDT_CPU : open_module(call);
    catch_crashes();
    if (op || !ndt_module_find_op(call->module, request->function, &op)) {
        static OpCall op_call;
        op_call = (OpCall){.in = call->in, .op = op, .device = target, .args = call->args, .count = call->count};
        prepare_op(&op_call, ev);
        call->use_op(&op_call);
        return;
    }
    drop_constants(call, ev);
    choose_instance(call, ev);
    if (call->in->axes.count || call->in->scans)
        fail_at(cx, NO_SPAN, "--axis and --scan are for a reduction, and '%s' is a kernel", request->function);
    if (ndt_module_describe(call->module)->device == NDT_CUDA) require(call, ndt_cuda_open(&call->device));
    for (int i = 0; i < call->count; i++) {
        argument_fill(ev, &call->args[i], &call->info->params[i],
                      ndt_element_layout(ndt_module_describe(call->module), &call->info->params[i]), (uint64_t)i + 1);
        call->views[i] = call->args[i].view;
        if (call->device) move_to_device(call, i);
    }
    for (int i = 0; i < call->info->result_count; i++) call->results[i] = &call->values[i];
    call->use(call);
}

// The module and the device's memory are never released, since ending the process frees them more quickly.
static void with_call(Invocation *in, void (*use)(Call *), void (*use_op)(OpCall *)) {
    static Call call;
    int count = in->words.count - 2;
    call = (Call){
        .in = in,
        .cx = in->cx,
        .use = use,
        .use_op = use_op,
        .count = count,
        .args = NEW_ARRAY(&in->cx->arena, Argument, count + MOST_PARAMS),
        .views = NEW_ARRAY(&in->cx->arena, ndt_view, MOST_PARAMS),
    };
    bool finished = attempt_all(in->cx, prepare_and_use, &call);
    if (call.info) release_results(call.info, call.values);
    for (int i = 0; i < call.count; i++) {
        ndt_host_free(call.args[i].view.data);
        ndt_free(call.args[i].stored.fields);
    }
    if (!finished) unwind(in->cx);
}

static void invoke(void *data, int64_t times) {
    Call *call = data;
    while (times--) {
        release_results(call->info, call->values);
        require(call, ndt_function_call(call->function, call->views, call->count, call->results,
                                        call->info->result_count, NULL));
    }
    require(call, ndt_module_synchronize(call->module, NULL));
}

// Several numbers of one dtype are saved as a vector.
static ndt_view numbers_view(const Call *call) {
    const ndt_function_info *info = call->info;
    const ndt_param_info *results = info->params + info->param_count;
    for (int i = 0; i < info->result_count; i++)
        if (results[i].kind != NDT_PARAM_SCALAR || results[i].dtype != results->dtype)
            fail_with_help(call->cx, NO_SPAN,
                           info->result_count > 1 ? "save each as result_0, result_1 and so on" : NULL,
                           "--save: the results of %s are not numbers of one dtype", info->family);
    size_t size = (size_t)ndt_dtypes[results->dtype].size;
    ndt_view view = {NEW_ARRAY(&call->cx->arena, ndt_scalar, info->result_count), results->dtype,
                     .rank = *info->result_layout == '(', .shape = {info->result_count}, .strides = {1}};
    for (int i = 0; i < info->result_count; i++) memcpy((char *)view.data + (size_t)i * size, &call->values[i], size);
    return view;
}

static char *gather(char *to, const ndt_view *view, const char *from, int axis) {
    int size = ndt_dtypes[view->dtype].size;
    if (axis == view->rank) return (char *)memcpy(to, from, (size_t)size) + size;
    for (int64_t i = 0; i < view->shape[axis]; i++)
        to = gather(to, view, from + i * view->strides[axis] * size, axis + 1);
    return to;
}

// Returns a result in the host's memory and in C's order, as a file holds it.
static ndt_view packed_result(Call *call, int index) {
    const ndt_param_info *info = &call->info->params[call->info->param_count + index];
    ndt_view view = result_on_host(call->cx, ndt_module_describe(call->module), info, &call->values[index]);
    if (ndt_view_is_packed(&view)) return view;
    ndt_view packed = view;
    packed.data = NEW_ARRAY(&call->cx->arena, char, ndt_view_pack(&packed));
    gather(packed.data, &view, view.data, 0);
    return packed;
}

// Returns the position of the one result that the name stands for, or -1.
static int find_result(const Call *call, const char *name) {
    const ndt_function_info *info = call->info;
    for (int i = 0; i < info->result_count; i++) {
        uint8_t kind = info->params[info->param_count + i].kind;
        if (same_text(name, "result") && info->result_count == 1 && kind == NDT_PARAM_ARRAY) return i;
        if (same_text(name, arena_format(&call->cx->arena, "result_%d", i)) && kind <= NDT_PARAM_ARRAY) return i;
    }
    return -1;
}

// Returns what a --save names. Until the function `has_run`, this only checks the name.
static Argument find_saved(Call *call, const char *save, bool has_run) {
    const ndt_function_info *info = call->info;
    const char *name = arena_string(&call->cx->arena, save, strcspn(save, "="));
    Suggestion suggestion = {name};
    for (int i = 0; i < call->count; i++) {
        if (same_text(info->params[i].name, name) && call->args[i].view.data) return call->args[i];
        suggestion_offer(&suggestion, info->params[i].name);
    }
    int index = find_result(call, name);
    if (index >= 0) return has_run ? (Argument){.view = packed_result(call, index)} : (Argument){0};
    if (same_text(name, "result") && !info->result_count)
        fail_at(call->cx, NO_SPAN, "--save: %s has no result", info->family);
    if (same_text(name, "result")) return (Argument){.view = numbers_view(call)};
    fail_with_help(call->cx, NO_SPAN, suggestion_help(call->cx, &suggestion), "--save: %s has no parameter%s '%s'",
                   info->family, starts_with(name, "result") ? " or result" : "", name);
}

static void run_once(Call *call) {
    Arena *arena = &call->cx->arena;
    EACH(save, call->in->saves) find_saved(call, save, false); // A wrong name is reported before a long run.
    invoke(call, 1);
    if (call->info->result_count)
        puts(results_text(call->cx, ndt_module_describe(call->module), call->info, call->values));
    for (int i = 0; i < call->count; i++) {
        const Argument *host = &call->args[i];
        if (!is_memory(call, i) || !(call->info->params[i].flags & NDT_PARAM_WRITTEN)) continue;
        if (call->device) copy_and_wait(call, host->view.data, call->views[i].data, size_of(host));
        printf("%s = %s\n", call->info->params[i].name, show_view(arena, &host->view, &host->element));
    }
    EACH(save, call->in->saves) {
        Argument saved = find_saved(call, save, true);
        ndt_view view = argument_as_saved(&saved);
        require(call, ndt_npy_write(strchr(save, '=') + 1, &view, &saved.element));
    }
}

void command_run(Invocation *in) {
    EACH(save, in->saves) claim_output(in->cx, strchr(save, '=') + 1, OUTPUT_NPY);
    with_call(in, run_once, run_op_once);
}

static void run_many(Call *call) {
    double bytes = 0;
    for (int i = 0; i < call->count; i++) bytes += is_memory(call, i) ? (double)size_of(&call->args[i]) : 0;
    report_timing(invoke, call, bytes);
}

void command_bench(Invocation *in) {
    with_call(in, run_many, run_op_many);
}
