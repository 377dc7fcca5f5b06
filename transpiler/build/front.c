// Runs the stages up to the checked program, and narrows it to what one call needs.
#include "base/diagnostics.h"
#include "build/toolchain.h"
#include "syntax/syntax.h"
#include "transform/transform.h"

#include <errno.h>
#include <limits.h>

void request_library(Request *request) {
    const char *text = library_file("ndt/ops/__init__.py");
    request->path = "ndt/" NDT_LIBRARY_NAME ".py";
    request->content = (Bytes){text, strlen(text)};
    request->wanted.with_imports = true;
    request->options.fixes_fusion = true;
}

// A program that asks for an op gives no options, so a module that was built with any would never be found.
Request library_request(const Request *given) {
    Request library = {
        .options.target = given->options.target, .target_given = true, .arch = given->arch, .log = given->log};
    request_library(&library);
    return library;
}

Bytes read_kernel_file(Context *cx, const Request *request) {
    Bytes content = request->content.data ? request->content : file_read(&cx->arena, request->path, SOURCE_LIMIT);
    if (content.data) return content;
    if (errno == EFBIG)
        fail_at(cx, NO_SPAN, "%s is too large: a kernel file can have at most %zu MiB", request->path,
                SOURCE_LIMIT >> 20);
    fail_at(cx, NO_SPAN, "cannot read %s: %s", request->path, strerror(errno));
}

const char *kernel_file_stem(Context *cx, const Request *request) {
    const char *base = path_base(request->path), *dot = strrchr(base, '.');
    return dot && dot != base ? arena_string(&cx->arena, base, (size_t)(dot - base)) : base;
}

Strings search_roots(Context *cx, const Request *request) {
    Strings roots = {0};
    PUSH(&cx->arena, roots, path_directory(&cx->arena, request->path));
    EACH(directory, request->include_dirs) PUSH(&cx->arena, roots, directory);
    return roots;
}

static int ask_gpu_arch(Context *cx, const void *request) {
    return gpu_architecture(cx, request);
}

static Evaluator *run_kernel_file(Context *cx, const Request *request, const Source *source, ndt_device target) {
    Evaluator *ev = evaluator_new(cx, search_roots(cx, request));
    ev->machine = (Machine){
        .target = target,
        .vector_bytes = native_vector_bytes(cx, target, request),
        .gpu_arch = ask_gpu_arch,
        .gpu_arch_data = request,
    };
    // Reading all of the library's ops would be a twentieth of one loop's build.
    const Wanted *wanted = &request->wanted;
    if (wanted->with_imports && wanted->kind == WANT_PARTS && wanted->parts.count == 1 &&
        wanted->parts.items[0].operand_count)
        ev->sought = wanted->parts.items[0].name;
    EACH(fragment, request->fragments)
        eval_fragment(ev, fragment.module, syntax_decode(cx, fragment.path, path_base(fragment.path), fragment.text));
    eval_main(ev, kernel_file_stem(cx, request), source);
    return ev;
}

Checked check_kernel_file(Context *cx, const Request *request, Bytes content) {
    const Source *source = syntax_decode(cx, request->path, path_base(request->path), content);
    Options options = request->options;
    Evaluator *ev = run_kernel_file(cx, request, source, options.target);
    // A file asks for CUDA only as it runs. Its constants may depend on the target, so it then runs again.
    if (!request->target_given && asks_for_cuda(ev))
        ev = run_kernel_file(cx, request, source, options.target = NDT_CUDA);
    Specialized specialized = {0};
    Wanted wanted = request->wanted;
    wanted.callee = wanted.skips_open ? request->function : NULL;
    wanted.arguments = request->arguments;
    wanted.specialized = &specialized;
    Program *program = check_program(ev, options, wanted, drop_impossible_failures);
    program->vector_bytes = ev->machine.vector_bytes;
    if (!request->skips_transforms) transform_program(cx, program);
    if (cx->diagnostics.count) unwind(cx);
    Checked checked = {program, ev->probes, specialized, ""};
    if (wanted.skips_open) checked.open_kernels = open_kernels_text(ev, &checked.open_names);
    return checked;
}

static int export_score(const Request *request, const Export *export) {
    if (same_text(export->name, request->function)) return INT_MAX;
    if (!same_text(export->family, request->function)) return -1;
    int score = 0;
    EACH(param, export->function->params) {
        const Type *type =
            param->type->kind == TYPE_ARRAY || param->type->kind == TYPE_POINTER ? param->type->element : param->type;
        if (param_index < request->hints.count && is_real_or_complex_type(type))
            score += ndt_hint_score(request->hints.items[param_index], type->dtype, type == param->type);
    }
    return score;
}

static const char *list_exports(Arena *arena, Strings names) {
    enum { MOST_LISTED = 8 };
    if (!names.count) return "@kernel, @elementwise, @reduction and compile_fn(pybind=True) export a function";
    Text listed = {arena};
    EACH(name, names)
        if (name_index < MOST_LISTED) text_format(&listed, "%s%s", name_index ? ", " : "it exports ", name);
    if (names.count > MOST_LISTED) text_add(&listed, ", ...");
    return listed.data;
}

static _Noreturn void refuse_function(Context *cx, const Request *request, const Checked *checked) {
    const Program *program = checked->program;
    Suggestion suggestion = {request->function};
    Strings names = {0};
    EACH(export, program->exports) {
        if (export.is_companion) continue;
        suggestion_offer(&suggestion, export.family);
        PUSH(&cx->arena, names, export.name);
    }
    EACH(op, program->ops) PUSH(&cx->arena, names, op.info.name);
    EACH(name, checked->open_names) PUSH(&cx->arena, names, name);
    EACH(name, names) suggestion_offer(&suggestion, name);
    const char *help = suggestion.best ? suggestion_help(cx, &suggestion) : list_exports(&cx->arena, names);
    fail_with_help(cx, NO_SPAN, help, "%s exports no function '%s'", request->path, request->function);
}

// Returns the request with a hint for each argument that the instance takes, and none for an open kernel's constants.
static Request with_passed_hints(Context *cx, Request request, Specialized specialized) {
    if (!specialized.arguments || request.hints.count != request.arguments.count) return request;
    Hints all = request.hints;
    request.hints = (Hints){0};
    EACH(hint, all)
        if (specialized.passed >> hint_index & 1) PUSH(&cx->arena, request.hints, hint);
    return request;
}

const char *select_exports(Context *cx, const Request *given, const Checked *checked) {
    const Request passed = with_passed_hints(cx, *given, checked->specialized), *request = &passed;
    Program *program = checked->program;
    int best = -1, all = program->exports.count, kept = 0;
    if (request->function) {
        EACH(export, program->exports)
            if (export_score(request, &export) > best) best = export_score(request, &export);
        EACH(op, program->ops)
            if (same_text(op.info.name, request->function)) best = INT_MAX;
        if (best < 0) refuse_function(cx, request, checked);
    }
    Text names = {&cx->arena};
    text_format(&names, "%d: ", request->wanted.kind);
    bool is_kept = false;
    EACH(export, program->exports) {
        if (!export.is_companion) is_kept = !request->function || export_score(request, &export) == best;
        if (!is_kept) continue;
        program->exports.items[kept++] = export;
        text_format(&names, "%s ", export.name);
    }
    program->exports.count = kept;
    if (kept < all) program->functions.count = 0;
    bool is_whole = request->wanted.kind == WANT_ALL || (request->wanted.kind == WANT_NO_LOOPS && !program->ops.count);
    if (checked->specialized.arguments) text_format(&names, "for %s", checked->specialized.arguments);
    return is_whole && kept == all && !*checked->open_kernels ? "" : names.data;
}
