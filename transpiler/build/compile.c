// Runs the compilers that build one module: nvcc, or a C compiler, which may run beside NVRTC or a second run of
// itself.
//
// Each runs inside the build folder and reaches the user's directories through links there named root0, root1 and so
// on. No user's path is in its arguments, which matters because nvcc hands them to a shell.
#include "build/complaints.h"
#include "build/gpu_toolchain.h"
#include "build/inputs.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

// The object file of default_services.c.
extern const char DEFAULT_SERVICES[];
extern const unsigned DEFAULT_SERVICES_SIZE;

typedef struct {
    Context *cx;
    Arena *arena;
    const Toolchain *toolchain;
    const Program *program;
    const Emitted *emitted;
    const Request *request;
    const char *folder, *source;
    bool is_extension;
    Inputs inputs;
    Strings arguments;
    Strings other_sources; // the user's, as the compiler reaches them
} Job;

static bool uses_nvcc(const Job *job) {
    return job->toolchain->target == NDT_CUDA && !job->toolchain->nvrtc;
}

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
        if (uses_nvcc(job) && strpbrk(flag, "`$;|&<>\n\"'\\"))
            fail_at(job->cx, NO_SPAN, "the flag %s cannot be given to nvcc, which would hand it to a shell", flag);
        if (same_text(flag, "-lcudart")) continue; // nvcc links it in, and any other build does not call it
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

static void add_compile_arguments(Job *job, bool is_inner) {
    EACH(word, job->toolchain->command) PUSH(job->arena, job->arguments, word);
    if (uses_nvcc(job))
        add(job, nvcc_flags(job->cx, job->toolchain, job->program, job->emitted));
    else if (job->toolchain->nvrtc)
        add(job, gpu_host_flags(job->cx, job->toolchain, job->program, job->emitted));
    else
        add(job, cc_flags(job->cx, job->request, job->toolchain, job->program, job->emitted, is_inner));
    for (int i = 0; job->program->includes.count && i < job->inputs.roots.count; i++)
        add(job, arena_format(job->arena, "-Iroot%d", i));

    // A level in the command, as in CC="gcc -O0" for a debugger, is repeated so that it overrides the one above.
    EACH(word, job->toolchain->command)
        if (!uses_nvcc(job) && starts_with(word, "-O")) add(job, word);
    add_user_flags(job, job->toolchain->nvrtc ? own_host_flags(job->cx, job->program) : job->program->cflags);
}

// Adds the linker's arguments, and returns the position among them where the sources go.
static int add_link_arguments(Job *job) {
    add(job, "-Xlinker --dependency-file=link.d -o module.so");
    // An extension finds CPython's functions as it is imported.
    if (job->emitted->foreign.entries.count && !job->is_extension) add(job, "-Xlinker --no-undefined");
    if (job->request->has_soname) add(job, arena_format(job->arena, "-Xlinker -soname=lib%s.so", job->emitted->name));
    int place = job->arguments.count;
    if (job->program->links_services) add(job, "services.o");
    if (job->is_extension)
        add(job, "binding.o -Xlinker --version-script=binding.map -Xlinker --gc-sections -ldl -lpthread");
    add_user_flags(job, job->program->ldflags);
    if (job->toolchain->nvrtc) add(job, "-ldl -lpthread");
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

static const char *read_list(const Job *job, const char *name) {
    const char *rule = file_read(job->arena, path_join(job->arena, job->folder, name), LARGEST_FILE).data;
    if (!rule) fail_at(job->cx, NO_SPAN, "%s did not list the files that it read", job->toolchain->command.items[0]);
    return rule;
}

// Records the files that the build read. `flags` is how many of the arguments come before those for linking.
static void list_inputs(Job *job, int flags) {
    add_compiler_inputs(&job->inputs, read_list(job, "module.d"));
    add_linker_inputs(&job->inputs, read_list(job, "link.d"));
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
        run_process(job->cx, job->arguments, job->folder, &output);
        add_compiler_inputs(&job->inputs, read_list(job, list));
    }
    add_unlisted_inputs(&job->inputs, job->program->includes, job->program->cflags);
}

static void write_input(Context *cx, const char *folder, const char *name, Bytes content) {
    const char *path = path_join(&cx->arena, folder, name);
    if (!file_write(path, content.data, content.length, 0600))
        fail_at(cx, NO_SPAN, "cannot write %s: %s", path, strerror(errno));
}

static void show_command(const Job *job, const char *opening, Strings command) {
    Text shown = {job->arena};
    text_add(&shown, opening);
    EACH(argument, command) text_format(&shown, "%s%s", shown.length ? " " : "", argument);
    if (job->request->log) job->request->log(shown.data);
}

static const char *compiler_name(const Job *job) {
    return path_base(job->toolchain->command.items[0]);
}

static void require_success(const Job *job, const char *compiler, int status, const char *output) {
    if (status) report_failure(&(Failure){job->cx, job->program, job->emitted, compiler, job->source, status, output});
    if (job->request->log && *output) job->request->log(output);
}

// Returns the module that a run of the linker has written.
static Bytes read_module(const Job *job, Outcome linked) {
    Bytes library = file_read(job->arena, path_join(job->arena, job->folder, "module.so"), LARGEST_FILE);
    if (!linked.status && (!library.data || !starts_with(library.data, "\177ELF")))
        report_failure(
            &(Failure){job->cx, job->program, job->emitted, compiler_name(job), job->source, 0, linked.output});
    require_success(job, compiler_name(job), linked.status, linked.output);
    return library;
}

static Bytes link_module(const Job *job, Strings command) {
    Outcome linked = {0};
    show_command(job, "", command);
    linked.status = run_process(job->cx, command, job->folder, &linked.output);
    return read_module(job, linked);
}

static DeviceSection device_section(const Job *job) {
    return (DeviceSection){serves_later_gpus(job->toolchain, job->emitted), strlen(job->emitted->source)};
}

static void write_device_section(const Job *job, bool reserves) {
    const char *text = device_section_text(job->arena, device_section(job), reserves);
    write_input(job->cx, job->folder, "device.s", (Bytes){text, strlen(text)});
}

static void compile_device_code(void *data) {
    const Job *job = data;
    const char *output = NULL;
    Strings options = nvrtc_options(job->cx, job->toolchain, job->program, job->emitted);
    show_command(job, job->toolchain->nvrtc, options);
    int status = nvrtc_compile(job->cx, job->toolchain->nvrtc, job->source, options, job->folder, &output);
    require_success(job, "NVRTC", status, output);
}

static void compile_inner_unit(void *data) {
    Job job = *(const Job *)data;
    const char *output = NULL;
    job.arguments = (Strings){0};
    add_compile_arguments(&job, true);
    add(&job, "-c -o inner.o");
    add(&job, job.source);
    show_command(&job, "", job.arguments);
    int status = run_process(job.cx, job.arguments, job.folder, &output);
    require_success(&job, compiler_name(&job), status, output);
}

// Compiles the source with the arguments so far, beside the module's other unit, and then links the two.
static Bytes build_two_units(Job *job) {
    bool is_cuda = job->toolchain->nvrtc;
    add(job, "-c -o first.o -x c");
    add(job, job->source);
    show_command(job, "", job->arguments);
    Outcome first =
        run_beside(job->cx, job->arguments, job->folder, is_cuda ? compile_device_code : compile_inner_unit, job);
    require_success(job, compiler_name(job), first.status, first.output);

    if (is_cuda) write_device_section(job, false);
    job->arguments = (Strings){0};
    EACH(word, job->toolchain->command) PUSH(job->arena, job->arguments, word);
    add(job, "-shared first.o");
    add(job, is_cuda ? "device.s" : job->emitted->uses_threads ? "inner.o -fopenmp" : "inner.o");
    add_link_arguments(job);
    return link_module(job, job->arguments);
}

// Compiles and links a CUDA module's host code while NVRTC runs. That is done again if the device code outgrows its
// room.
static Bytes build_around_device_code(Job *job) {
    write_device_section(job, true);
    add(job, arena_format(job->arena, "-shared -x c %s -x none device.s", job->source));
    add_link_arguments(job);
    show_command(job, "", job->arguments);
    Bytes library = read_module(job, run_beside(job->cx, job->arguments, job->folder, compile_device_code, job));
    if (fill_device_section(job->arena, device_section(job), job->folder, library)) return library;
    write_device_section(job, false);
    return link_module(job, job->arguments);
}

static Bytes run_compilers(Job *job) {
    // A call waits for such a module, and nobody ships it.
    bool is_awaited = job->request->will_run && job->program->is_only_loaded && !job->cx->is_side_job;
    if (job->toolchain->nvrtc && is_awaited) return build_around_device_code(job);
    if (job->toolchain->nvrtc || job->program->has_two_units) return build_two_units(job);
    int place = add_link_arguments(job);
    return link_module(job, with_sources(job, place));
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
               .folder = folder,
               .source = toolchain->target == NDT_CUDA ? "module.cu" : "module.c",
               .is_extension = request->python_binding.data != NULL,
               .inputs = {arena, search_roots(cx, request)}};

    static const char exports[] = "{ global: PyInit*; local: *; };";
    write_input(cx, folder, job.source, (Bytes){emitted->source, strlen(emitted->source)});
    if (program->links_services)
        write_input(cx, folder, "services.o", (Bytes){DEFAULT_SERVICES, DEFAULT_SERVICES_SIZE});
    if (job.is_extension) write_input(cx, folder, "binding.o", request->python_binding);
    if (job.is_extension) write_input(cx, folder, "binding.map", (Bytes){exports, strlen(exports)});
    EACH(root, job.inputs.roots)
        if (symlink(path_absolute(arena, root), arena_format(arena, "%s/root%d", folder, root_index)) &&
            program->includes.count)
            fail_at(cx, NO_SPAN, "cannot make a link in %s: %s", folder, strerror(errno));

    add_compile_arguments(&job, false);
    int flags = job.arguments.count;
    add(&job, "-MD -MF module.d");
    clock_gettime(CLOCK_REALTIME, &job.inputs.started);
    Bytes library = run_compilers(&job);
    list_inputs(&job, flags);
    return (Compiled){library, job.inputs.files};
}
