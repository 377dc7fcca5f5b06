// Finds a module in the cache, or builds it there.
//
// An entry's key covers files that are known only after a build. So a request first names a recipe, which lists what
// the last such build chose and the imports that it looked for. Hashing those as they are now, with the compiler, names
// the list of headers and libraries that the compiler read. Hashing those too gives the entry's key, and nothing is
// parsed. A stale or damaged list can only lead to a key that no entry has.
#include "build/cache.h"
#include "build/gpu_toolchain.h"
#include "build/inputs.h"
#include "build/notice.h"
#include "lower/lower.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

// A hash of the compiler's own code. It is the same in the command and in libndtc, so that they share entries.
extern const char BUILD_IDENTITY[];

typedef struct {
    ndt_device target;
    const char *instances; // "" for all
    Probes files;
} Recipe;

typedef struct {
    Context *cx;
    Arena *arena;
    const Request *request;
    Strings roots, selections;
    Bytes content;
    Key base;            // a hash of all that is known before the file is parsed
    const char *cache;   // may be NULL
    const char *staging; // the build folder, once there is one
    Toolchain toolchain; // for the recipe last looked up
    Notice notice;
    Built built;
} Builder;

static Key base_key(const Builder *b) {
    const Options *options = &b->request->options;
    Key key = key_add_text((Key){0}, BUILD_IDENTITY);
    key = key_add_text(key, arena_format(b->arena, "%d %d %d %d %d %d", options->no_check, options->strict_fp,
                                         options->debug, b->roots.count, b->request->wanted.with_imports,
                                         b->request->has_soname));
    const Bytes *binding = &b->request->python_binding;
    if (binding->data) key = key_add(key, binding->data, binding->length);
    EACH(fragment, b->request->fragments)
        key = key_add(key_add_text(key_add_text(key, fragment.module), path_base(fragment.path)), fragment.text.data,
                      fragment.text.length);
    return key_add(key_add_text(key, path_base(b->request->path)), b->content.data, b->content.length);
}

// Describes what the request asks for, when that is less than the whole file. Each part has its own recipe, so it is
// found whichever others it was built with.
static Strings selections(const Builder *b) {
    const Request *request = b->request;
    Strings all = {0};
    EACH(part, request->wanted.parts) {
        Text text = {b->arena};
        text_format(&text, "part %s %d %d", part.name, part.instance, part.kind);
        for (int k = 0; k < part.operand_count; k++) text_format(&text, " %d", part.dtypes[k]);
        PUSH(b->arena, all, text.data);
    }
    Text text = {b->arena};
    text_format(&text, "%d %d %s", request->wanted.kind, request->wanted.skips_open,
                request->function ? request->function : "");
    EACH(hint, request->hints) text_format(&text, " %d %d %d", hint.dtype, hint.exact, hint.is_number);
    EACH(argument, request->arguments) text_format(&text, "\n%s", argument);
    if (request->is_exact) {
        EACH(part, all) text_format(&text, ", %s", part);
        text_add(&text, " alone");
        all.count = 0;
    }
    if (!all.count) PUSH(b->arena, all, text.data);
    return all;
}

// `target` is -1 where the file chooses, and `selection` is "" for the whole file.
static const char *recipe_path(const Builder *b, int target, const char *selection, const char *suffix) {
    Key key = key_add_text(key_add(b->base, &target, sizeof target), selection);
    return arena_format(b->arena, "%s/%s.%s", b->cache, key_text(b->arena, key), suffix);
}

static int requested_target(const Builder *b) {
    return b->request->target_given ? (int)b->request->options.target : -1;
}

// Writes each file as the number of its root, a space, its name and a NUL.
static void list_files(Text *text, Probes files) {
    EACH(file, files) text_format(text, "%d %s%c", file.root, file.name, 0);
}

static bool read_files(const Builder *b, const char *at, const char *end, Probes *files) {
    for (; at < end; at += strlen(at) + 1) {
        char *name = NULL;
        long root = strtol(at, &name, 10);
        if (root < 0 || root >= b->roots.count || *name++ != ' ') return false;
        PUSH(b->arena, *files, {(int)root, name, input_content(b->arena, b->roots.items[root], name)});
    }
    return true;
}

static Bytes read_list(const Builder *b, const char *path) {
    cache_note_use(path);
    return file_read(b->arena, path, LARGEST_FILE);
}

// A recipe's file holds the target and the instances, each ended by a NUL, and then the imports.
static void write_recipe(const Builder *b, const Recipe *recipe) {
    Text text = {b->arena};
    text_format(&text, "%d%c%s%c", recipe->target, 0, recipe->instances, 0);
    list_files(&text, recipe->files);
    EACH(selection, *recipe->instances ? b->selections : ((Strings){(const char *[]){""}, 1, 1})) {
        file_replace(recipe_path(b, requested_target(b), selection, "deps"), text.data, text.length, 0600);
        if (!b->request->target_given)
            file_replace(recipe_path(b, (int)recipe->target, selection, "deps"), text.data, text.length, 0600);
    }
}

static bool read_recipe(const Builder *b, const char *selection, Recipe *recipe) {
    Bytes text = read_list(b, recipe_path(b, requested_target(b), selection, "deps"));
    if (text.length < 3 || !is_one_of(text.data, "0 1")) return false;
    *recipe = (Recipe){*text.data == '1' ? NDT_CUDA : NDT_CPU, text.data + 2};
    if ((b->request->target_given && recipe->target != b->request->options.target) ||
        !*selection != !*recipe->instances)
        return false;
    return read_files(b, recipe->instances + strlen(recipe->instances) + 1, text.data + text.length, &recipe->files);
}

// Adds the files to the key, and notes that the module is built from them.
static Key add_files(Builder *b, Key key, Probes files) {
    EACH(file, files) {
        key = key_add_text(key_add(key, (int[]){file.root, file.content.data != NULL}, 2 * sizeof(int)), file.name);
        if (!is_system_file(file.name)) PUSH(b->arena, b->built.files, file);
        if (!file.content.data) continue;
        key = key_add(key, file.content.data, file.content.length);
        PUSH(b->arena, b->built.dependencies, path_join(b->arena, b->roots.items[file.root], file.name));
    }
    return key;
}

// Hashes all that goes into the C compiler's run, apart from the headers and libraries that it finds for itself.
static Key source_key(Builder *b, const Recipe *recipe) {
    b->built.target = recipe->target;
    b->built.files = (Probes){0};
    b->built.dependencies = (Strings){0};
    PUSH(b->arena, b->built.dependencies, b->request->path);
    return add_files(b, key_add_text(key_add_text(b->base, b->toolchain.identity), recipe->instances), recipe->files);
}

static const char *inputs_path(const Builder *b, Key source) {
    return arena_format(b->arena, "%s/%s.deps", b->cache, key_text(b->arena, source));
}

static void write_inputs(const Builder *b, Key source, Probes inputs) {
    Text text = {b->arena};
    list_files(&text, inputs);
    file_replace(inputs_path(b, source), text.data, text.length, 0600);
}

static const char *entry_path(const Builder *b, const char *folder, Key key) {
    const char *name = emit_module_name(b->cx, kernel_file_stem(b->cx, b->request));
    return arena_format(b->arena, "%s/%s-%s.so", folder, strlen(name) < 128 ? name : "module", key_text(b->arena, key));
}

static bool load_entry(Builder *b, const Recipe *recipe) {
    b->toolchain = toolchain_find(b->cx, recipe->target, b->request);
    if (!b->cache) return false;
    Key key = source_key(b, recipe);
    Bytes list = read_list(b, inputs_path(b, key));
    Probes inputs = {0};
    if (!list.data || !read_files(b, list.data, list.data + list.length, &inputs)) return false;
    key = add_files(b, key, inputs);
    if (!cache_load(b->arena, entry_path(b, b->cache, key), key, &b->built)) return false;
    if (b->request->log) b->request->log(arena_format(b->arena, "cache hit: %s", b->built.path));
    return true;
}

static bool load_selection(Builder *b, const char *selection) {
    Recipe recipe;
    return b->cache && read_recipe(b, selection, &recipe) && load_entry(b, &recipe);
}

// A module of the whole file also serves a request for less. It does not serve one for parts, since a part may be a
// loop for other dtypes than its instance's own.
static bool look_up(Builder *b) {
    if (b->request->wanted.kind != WANT_PARTS && !b->request->is_exact && load_selection(b, "")) return true;
    return b->selections.count == 1 && load_selection(b, b->selections.items[0]);
}

static void make_staging(Builder *b) {
    b->staging = b->cache ? mkdtemp(arena_format(b->arena, "%s/tmp-XXXXXX", b->cache)) : NULL;
    if (b->staging) return;
    if (b->cache && (errno == ENOSPC || errno == EDQUOT))
        fail_at(b->cx, NO_SPAN, "cannot write to the cache %s: %s", b->cache, strerror(errno));
    const char *places[] = {getenv("TMPDIR"), "/tmp"};
    for (int i = 0; i < COUNT_OF(places) && !b->staging; i++)
        if (places[i] && *places[i])
            b->staging = mkdtemp(arena_format(b->arena, "%s/ndt-XXXXXX", path_absolute(b->arena, places[i])));
    if (!b->staging)
        fail_at(b->cx, NO_SPAN, "cannot write to the cache or make a temporary folder: %s", strerror(errno));
    b->built.temporary = b->staging;
}

static void build_entry(void *data) {
    Builder *b = data;
    if (look_up(b)) return; // Another process may have built it while this one waited for the lock.
    Checked checked = check_kernel_file(b->cx, b->request, b->content);
    Program *program = checked.program;
    Recipe recipe = {program->options.target, select_exports(b->cx, b->request, &checked), checked.probes};
    if (!load_entry(b, &recipe)) {
        b->built.summary = summarize_program(b->cx, program, b->toolchain.arch);
        b->built.open_kernels = checked.open_kernels;
        begin_notice(b->cx, &b->notice, b->built.summary);
        program->is_built_here = true;
        program->is_only_loaded = *recipe.instances || b->request->python_binding.data;
        Toolchain toolchain = b->toolchain;
        if (only_describes(program) && recipe.target == NDT_CUDA) {
            // Descriptions hold no device code, so they need no compiler for it.
            *program = (Program){program->name, program->source, .ops = program->ops, .tuning = program->tuning};
            toolchain = toolchain_find(b->cx, NDT_CPU, &(Request){.arch = PORTABLE_CPU});
        }
        program->links_services =
            toolchain.target == NDT_CUDA && !program->is_only_loaded && !toolchain_cpu(b->cx, &toolchain).is_foreign;
        program->has_two_units = !b->request->python_binding.data && suits_two_units(program);
        lower_program(b->cx, program);
        Emitted emitted = emit_program(b->cx, program);
        if (b->request->python_binding.data) {
            const char *start = emit_python_start(b->cx, emitted.name, toolchain.target);
            emitted.source = arena_format(b->arena, "%s%s", emitted.source, start);
            emitted.header = emit_python_stub(b->cx, program);
        }
        if (toolchain.target == NDT_CUDA) choose_gpu_compiler(b->cx, &toolchain, program, &emitted);
        toolchain_require(b->cx, &toolchain);
        make_staging(b);
        b->cx->build_folder = b->staging;
        Compiled compiled = compile_module(b->cx, b->request, &toolchain, program, &emitted, b->staging);
        Key source = source_key(b, &recipe), key = add_files(b, source, compiled.inputs);
        const char *path = b->built.path = entry_path(b, b->built.temporary ? b->staging : b->cache, key);
        b->built.name = emitted.name;
        b->built.header = emitted.header;
        b->built.library = compiled.library;
        if (!cache_store(b->arena, path_join(b->arena, b->staging, "entry"), path, key, &b->built))
            fail_at(b->cx, NO_SPAN, "cannot write %s: %s", path, strerror(errno));
        if (!b->built.temporary) write_inputs(b, source, compiled.inputs);
    }
    if (b->cache && !b->built.temporary) write_recipe(b, &recipe);
}

static Builder start_builder(Context *cx, const Request *request) {
    Builder b = {
        .cx = cx,
        .arena = &cx->arena,
        .request = request,
        .roots = search_roots(cx, request),
        .content = read_kernel_file(cx, request),
        .cache = cache_open(&cx->arena, false),
    };
    b.base = base_key(&b);
    b.selections = selections(&b);
    return b;
}

bool is_cached(Context *cx, const Request *request) {
    Builder b = start_builder(cx, request);
    return look_up(&b);
}

Built build_module(Context *cx, const Request *request) {
    Builder b = start_builder(cx, request);
    if (look_up(&b)) return b.built;
    size_t limit = cache_limit(cx);
    b.cache = cache_open(&cx->arena, true);
    const char *lock_path = b.cache ? recipe_path(&b, requested_target(&b), b.selections.items[0], "lock") : NULL;
    int lock = lock_path ? cache_lock(cx, lock_path) : -1;
    bool built = attempt_all(cx, build_entry, &b);
    end_notice(&b.notice);
    cx->build_folder = NULL;
    if (b.staging && (!built || !b.built.temporary)) remove_tree(b.staging);
    if (lock >= 0) {
        unlink(lock_path);
        flock(lock, LOCK_UN); // Closing is not enough, since a child that was forked meanwhile shares the descriptor.
        close(lock);
    }
    if (!built) unwind(cx);
    if (b.staging && !b.built.temporary) cache_trim(&cx->arena, limit);
    return b.built;
}
