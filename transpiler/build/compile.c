// Runs a C or CUDA compiler once: builds its arguments, and traces its errors back to the kernel file.
//
// It runs inside the build folder and reaches the user's directories through links there named root0, root1 and so
// on. No user's path is in its arguments, which matters because nvcc hands them to a shell.
#include "build/inputs.h"
#include "build/toolchain.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

typedef struct {
    Context *cx;
    Arena *arena;
    const Toolchain *toolchain;
    const Program *program;
    const Emitted *emitted;
    const Request *request;
    const char *source;
    bool is_extension;
    Inputs inputs;
    Strings arguments;
    Strings other_sources; // the user's, as the compiler reaches them
} Job;

static void add(Job *job, const char *words) {
    EACH(word, split_words(job->arena, words, " ")) PUSH(job->arena, job->arguments, word);
}

// A relative path in a module's flags is from the kernel file's directory.
static void add_user_flags(Job *job, Strings flags) {
    EACH(flag, flags) {
        const char *before = flag_index ? flags.items[flag_index - 1] : "";
        size_t option = (starts_with(flag, "-I") || starts_with(flag, "-L")) && flag[2] ? 2 : *flag == '@';
        const char *suffix = strrchr(flag, '.');
        bool is_input = *flag != '-' && suffix && is_one_of(suffix, ".c .cu .cpp .o .a .so");
        if (job->toolchain->target == NDT_CUDA && strpbrk(flag, "`$;|&<>\n\"'\\"))
            fail_at(job->cx, NO_SPAN, "the flag %s cannot be given to nvcc, which would hand it to a shell", flag);
        if (same_text(flag, "-lcudart")) continue; // the runtime is linked in already
        if (is_input || *flag == '@') add_input(&job->inputs, 0, flag + option);
        add_files_in_option(&job->inputs, flag);

        bool is_relative =
            (option || is_input || is_one_of(before, "-I -L -isystem -iquote -idirafter")) && flag[option] != '/';
        const char *word =
            is_relative ? arena_format(job->arena, "%.*sroot0/%s", (int)option, flag, flag + option) : flag;
        if (is_input && is_one_of(suffix, ".c .cu .cpp"))
            PUSH(job->arena, job->other_sources, word);
        else
            PUSH(job->arena, job->arguments, word);
    }
}

// Gives the last GPU that code for `arch` runs on, or 0 if there is no limit. Code for a name with a suffix runs on no
// later GPU, or with `f` only on those of its family.
static int last_gpu_arch(const char *arch) {
    char *suffix = NULL;
    int number = (int)strtol(arch + strlen("sm_"), &suffix, 10);
    if (!*suffix) return 0;
    return *suffix == 'f' ? number / 10 * 10 + 9 : number;
}

static void add_nvcc_flags(Job *job) {
    const Options *options = &job->program->options;
    const char *arch = job->toolchain->arch;
    if (same_text(arch, "sm_90") && job->emitted->needs_hopper) arch = "sm_90a";
    bool is_specific = arch[strlen(arch) - 1] == 'a';
    add(job, is_specific ? arena_format(job->arena, "-gencode=arch=compute_%s,code=%s", arch + 3, arch)
                         : arena_format(job->arena, "-arch=%s", arch));
    if (last_gpu_arch(arch)) add(job, arena_format(job->arena, "-DNDT_LAST_GPU_ARCH=%d", last_gpu_arch(arch)));

    // -O sets the level of the host code alone, and the lower one saves a tenth of a small module's build.
    add(job, job->emitted->only_launches ? "-O1" : "-O3");
    add(job, "-shared --no-device-link -Werror cross-execution-space-call");
    add(job, "-Xcompiler -fPIC,-fvisibility=hidden,-fno-strict-aliasing,-pipe");
    // Parsing <cmath> is most of nvcc's time, and C++17's is much the larger. A user's header may need it.
    add(job, job->program->includes.count ? "-std=c++17" : "-std=c++14");
    if (options->strict_fp) add(job, "--fmad=false -Xcompiler -ffp-contract=off");
    if (options->debug) add(job, "-g -lineinfo");
}

static void add_compile_arguments(Job *job) {
    EACH(word, job->toolchain->command) PUSH(job->arena, job->arguments, word);
    if (job->toolchain->target == NDT_CUDA)
        add_nvcc_flags(job);
    else
        add(job, cc_flags(job->cx, job->request, job->toolchain, job->program, job->emitted));
    for (int i = 0; job->program->includes.count && i < job->inputs.roots.count; i++)
        add(job, arena_format(job->arena, "-Iroot%d", i));

    // A level in the command, as in CC="gcc -O0" for a debugger, is repeated so that it overrides the one above.
    EACH(word, job->toolchain->command)
        if (job->toolchain->target == NDT_CPU && starts_with(word, "-O")) add(job, word);
    add_user_flags(job, job->program->cflags);
}

// Adds the linker's arguments, and returns the position among them where the sources go.
static int add_link_arguments(Job *job) {
    add(job, "-MD -MF module.d -Xlinker --dependency-file=link.d -o module.so");
    // An extension finds CPython's functions as it is imported.
    if (job->emitted->foreign.entries.count && !job->is_extension) add(job, "-Xlinker --no-undefined");
    if (job->request->has_soname) add(job, arena_format(job->arena, "-Xlinker -soname=lib%s.so", job->emitted->name));
    int place = job->arguments.count;
    if (job->is_extension)
        add(job, "binding.o -Xlinker --version-script=binding.map -Xlinker --gc-sections -ldl -lpthread");
    add_user_flags(job, job->program->ldflags);
    add(job, "-lm");
    return place;
}

// The module's own source comes last, since each source's list of headers replaces the one before.
static Strings with_sources(const Job *job, int place) {
    Strings command = {0};
    for (int i = 0; i < place; i++) PUSH(job->arena, command, job->arguments.items[i]);
    EACH(source, job->other_sources) PUSH(job->arena, command, source);
    PUSH(job->arena, command, job->source);
    for (int i = place; i < job->arguments.count; i++) PUSH(job->arena, command, job->arguments.items[i]);
    return command;
}

static const char *read_list(const Job *job, const char *folder, const char *name) {
    const char *rule = file_read(job->arena, path_join(job->arena, folder, name), LARGEST_FILE).data;
    if (!rule) fail_at(job->cx, NO_SPAN, "%s did not list the files that it read", job->toolchain->command.items[0]);
    return rule;
}

// Records the files that the build read. `flags` is how many of the arguments come before those for linking.
static void list_inputs(Job *job, const char *folder, int flags) {
    add_compiler_inputs(&job->inputs, read_list(job, folder, "module.d"));
    add_linker_inputs(&job->inputs, read_list(job, folder, "link.d"));
    add_library_places(&job->inputs, job->program->ldflags);

    Strings all = job->arguments;
    EACH(source, job->other_sources) {
        const char *output = NULL, *list = arena_format(job->arena, "other%d.d", source_index);
        job->arguments = (Strings){0};
        EACH(word, all)
            if (word_index < flags || starts_with(word, "-I") || same_text(all.items[word_index - 1], "-I"))
                PUSH(job->arena, job->arguments, word);
        add(job, arena_format(job->arena, "-M -MF %s", list));
        PUSH(job->arena, job->arguments, source);
        run_process(job->cx, job->arguments, folder, &output);
        add_compiler_inputs(&job->inputs, read_list(job, folder, list));
    }
    add_unlisted_inputs(&job->inputs, job->program->includes, job->program->cflags);
}

static bool quotes(const char *line, const char *name) {
    for (const char *at = line; (at = strstr(at + 1, name));)
        if (strchr("'`\"", at[-1]) && strchr("'\" ", at[strlen(name)])) return true;
    return false;
}

static Span span_of_complaint(const Job *job, const char *line) {
    const Emitted *emitted = job->emitted;
    size_t length = strlen(job->source);
    Span span = NO_SPAN;
    bool in_function = false;
    if (starts_with(line, job->source) && line[length] && strchr(":(", line[length])) {
        long row = strtol(line + length + 1, NULL, 10) - emitted->first_line;
        if (row >= 0 && row < emitted->lines.count) span = emitted->lines.items[row];
        in_function = span.source;
        if (row < 0) span = job->program->includes_span;
    }
    EACH(entry, emitted->foreign.entries) {
        Span use = ((const Expr *)entry.value)->span;
        if (quotes(line, entry.key) &&
            (!in_function || (span.source == use.source && span_line(span) == span_line(use))))
            return use;
    }
    return span;
}

// ptxas counts the lines of a file that nobody sees, but quotes the word that it stopped at.
static Span span_of_ptx(const Job *job, const char *complaint) {
    const char *quote = strchr(complaint, '\''),
               *word = quote ? arena_string(job->arena, quote + 1, strcspn(quote + 1, "'")) : "";
    EACH(stmt, job->emitted->assembly)
        if (strstr(stmt->assembly.text, word)) return stmt->span;
    return job->emitted->assembly.items[0]->span;
}

static _Noreturn void report_failure(const Job *job, int status, const char *output) {
    Context *cx = job->cx;
    const char *compiler = path_base(job->toolchain->command.items[0]);
    int before = cx->diagnostics.count;
    for (const char *at = output; *at; at += *at == '\n') {
        const char *line = arena_string(job->arena, at, strcspn(at, "\n"));
        const char *error = strstr(line, "error: "), *undefined = strstr(line, "undefined reference");
        Span span = error || undefined ? span_of_complaint(job, line) : NO_SPAN;
        if (span.source) report_at(cx, span, "%s: %s", compiler, undefined ? undefined : error + 7);
        const char *assembler =
            starts_with(line, "ptxas ") && strstr(line, "; ") ? strstr(strstr(line, "; "), ": ") : NULL;
        if (assembler && job->emitted->assembly.count)
            report_at(cx, span_of_ptx(job, assembler + 2), "ptxas%s", assembler);
        at += strlen(line);
    }
    if (cx->diagnostics.count > before) unwind(cx);

    // What is left has no place in the kernel file, such as a crash. nvcc 13.0 crashes on a loop that adds its counter
    // to a variable and then breaks on that variable's lowest bit, whatever wrote the CUDA. ndtc has no way round that,
    // and only reports it.
    if (WIFSIGNALED(status))
        fail_at(cx, NO_SPAN, "the compiler %s was killed (%s)", compiler, strsignal(WTERMSIG(status)));
    size_t length = strlen(output);
    int shown = length > 4000 ? 4000 : (int)length - (length > 0); // without the last newline
    fail_at(cx, NO_SPAN, "the compiler %s could not build %s (status %d)%s%.*s", compiler, job->program->source->path,
            WEXITSTATUS(status), length ? ":\n" : "", shown, output);
}

static void write_input(Context *cx, const char *folder, const char *name, Bytes content) {
    const char *path = path_join(&cx->arena, folder, name);
    if (!file_write(path, content.data, content.length, 0600))
        fail_at(cx, NO_SPAN, "cannot write %s: %s", path, strerror(errno));
}

Compiled compile_module(Context *cx, const Request *request, const Toolchain *toolchain, const Program *program,
                        const Emitted *emitted, const char *folder) {
    Arena *arena = &cx->arena;
    Job job = {.cx = cx,
               .arena = arena,
               .toolchain = toolchain,
               .program = program,
               .emitted = emitted,
               .request = request,
               .source = toolchain->target == NDT_CUDA ? "module.cu" : "module.c",
               .is_extension = request->python_binding.data != NULL,
               .inputs = {arena, search_roots(cx, request)}};

    static const char exports[] = "{ global: PyInit*; local: *; };";
    const char *output = NULL;
    write_input(cx, folder, job.source, (Bytes){emitted->source, strlen(emitted->source)});
    if (job.is_extension) write_input(cx, folder, "binding.o", request->python_binding);
    if (job.is_extension) write_input(cx, folder, "binding.map", (Bytes){exports, strlen(exports)});
    EACH(root, job.inputs.roots)
        if (symlink(path_absolute(arena, root), arena_format(arena, "%s/root%d", folder, root_index)) &&
            program->includes.count)
            fail_at(cx, NO_SPAN, "cannot make a link in %s: %s", folder, strerror(errno));

    add_compile_arguments(&job);
    int flags = job.arguments.count;
    Strings command = with_sources(&job, add_link_arguments(&job));
    Text shown = {arena};
    EACH(argument, command) text_format(&shown, "%s%s", argument_index ? " " : "", argument);
    if (request->log) request->log(shown.data);

    clock_gettime(CLOCK_REALTIME, &job.inputs.started);
    int status = run_process(cx, command, folder, &output);
    Bytes library = file_read(arena, path_join(arena, folder, "module.so"), LARGEST_FILE);
    if (status || !library.data || !starts_with(library.data, "\177ELF")) report_failure(&job, status, output);
    if (request->log && *output) request->log(output);
    list_inputs(&job, folder, flags);
    return (Compiled){library, job.inputs.files};
}
