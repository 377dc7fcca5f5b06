// Finds a module in the cache, or builds it there.
//
// An entry's key covers files that are known only after a build: imports and headers. So a request first names a
// recipe, which lists what the last such build chose and looked for. Hashing those files as they are now gives the
// entry's key, and nothing is parsed. A stale or damaged recipe can only lead to a key that no entry has.
#include "build/cache.h"
#include "build/toolchain.h"
#include "lower/lower.h"

#include <elf.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    ndt_device target;
    const char *instances; // "" for all
    Probes files;
} Recipe;

typedef struct {
    Context *cx;
    Arena *arena;
    const Request *request;
    Strings roots;
    Bytes content;
    Key base;            // all that is known before the file is parsed
    const char *cache;   // may be NULL
    const char *staging; // the build folder, once there is one
    Toolchain toolchain; // for the recipe last looked up
    Built built;
} Builder;

// The linker's hash of the program or library that holds this code.
static int add_build_id(struct dl_phdr_info *object, size_t size, void *key) {
    (void)size;
    bool is_ours = false;
    for (int i = 0; i < object->dlpi_phnum; i++)
        is_ours |=
            (uintptr_t)add_build_id - object->dlpi_addr - object->dlpi_phdr[i].p_vaddr < object->dlpi_phdr[i].p_memsz;
    for (int i = 0; is_ours && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE)
            *(Key *)key = key_add(*(Key *)key, (const void *)(object->dlpi_addr + segment->p_vaddr), segment->p_memsz);
    }
    return is_ours;
}

static Key base_key(const Builder *b) {
    const Options *options = &b->request->options;
    Key key = {0};
    dl_iterate_phdr(add_build_id, &key);
    key = key_add_text(
        key, arena_format(b->arena, "%d %d %d %d", options->check, options->strict_fp, options->debug, b->roots.count));
    return key_add(key_add_text(key, path_base(b->request->path)), b->content.data, b->content.length);
}

// `target` is -1 where the file chooses.
static const char *recipe_path(const Builder *b, int target, bool for_one_call, const char *suffix) {
    Key key = key_add(b->base, &target, sizeof target);
    if (for_one_call) key = key_add_text(key, b->request->function);
    EACH(wish, for_one_call ? b->request->wishes : (Wishes){0})
        key = key_add_text(key, arena_format(b->arena, "%d %d", wish.dtype, wish.exact));
    return arena_format(b->arena, "%s/%s.%s", b->cache, key_text(b->arena, key), suffix);
}

static int requested_target(const Builder *b) {
    return b->request->target_given ? (int)b->request->options.target : -1;
}

// Strings, each ended by a NUL: the target, the instances, then a root and a name for each file.
static void write_recipe(const Builder *b, const Recipe *recipe) {
    Text text = {b->arena};
    text_format(&text, "%d%c%s%c", recipe->target, 0, recipe->instances, 0);
    EACH(file, recipe->files) text_format(&text, "%d %s%c", file.root, file.name, 0);
    file_replace(b->arena, recipe_path(b, requested_target(b), *recipe->instances, "deps"), text.data, text.length,
                 0600);
    if (!b->request->target_given)
        file_replace(b->arena, recipe_path(b, (int)recipe->target, *recipe->instances, "deps"), text.data, text.length,
                     0600);
}

static bool read_recipe(const Builder *b, bool for_one_call, Recipe *recipe) {
    Bytes text = file_read(b->arena, recipe_path(b, requested_target(b), for_one_call, "deps"), LARGEST_FILE);
    if (text.length < 3 || !is_one_of(text.data, "0 1")) return false;
    *recipe = (Recipe){*text.data == '1' ? NDT_CUDA : NDT_CPU, text.data + 2};
    if ((b->request->target_given && recipe->target != b->request->options.target) ||
        for_one_call != (*recipe->instances != 0))
        return false;
    for (const char *at = recipe->instances + strlen(recipe->instances) + 1; at < text.data + text.length;
         at += strlen(at) + 1) {
        char *name = NULL;
        long root = strtol(at, &name, 10);
        if (root < 0 || root >= b->roots.count || *name++ != ' ') return false;
        PUSH(b->arena, recipe->files,
             {(int)root, name, file_read(b->arena, path_join(b->arena, b->roots.items[root], name), LARGEST_FILE)});
    }
    return true;
}

static Key entry_key(Builder *b, const Recipe *recipe) {
    Key key = key_add_text(key_add_text(b->base, b->toolchain.identity), recipe->instances);
    b->built.dependencies = (Strings){0};
    PUSH(b->arena, b->built.dependencies, b->request->path);
    EACH(file, recipe->files) {
        key = key_add_text(key, arena_format(b->arena, "%d %s %d", file.root, file.name, file.content.data != NULL));
        if (!file.content.data) continue;
        key = key_add(key, file.content.data, file.content.length);
        PUSH(b->arena, b->built.dependencies, path_join(b->arena, b->roots.items[file.root], file.name));
    }
    return key;
}

static const char *entry_path(const Builder *b, const char *folder, Key key) {
    const char *name = emit_module_name(b->cx, kernel_file_stem(b->cx, b->request));
    return arena_format(b->arena, "%s/%s-%s.so", folder, strlen(name) < 128 ? name : "module", key_text(b->arena, key));
}

static bool load_entry(Builder *b, const Recipe *recipe) {
    b->toolchain = toolchain_find(b->cx, recipe->target, b->request);
    Key key = entry_key(b, recipe);
    if (!b->cache || !cache_load(b->arena, entry_path(b, b->cache, key), key, &b->built)) return false;
    if (b->request->log) b->request->log(arena_format(b->arena, "cache hit: %s", b->built.path));
    return true;
}

static bool look_up(Builder *b) {
    Recipe recipe;
    return b->cache && ((read_recipe(b, false, &recipe) && load_entry(b, &recipe)) ||
                        (b->request->function && read_recipe(b, true, &recipe) && load_entry(b, &recipe)));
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
    if (look_up(b)) return; // another process has built it meanwhile
    Checked checked = check_kernel_file(b->cx, b->request, b->content);
    Program *program = checked.program;
    Recipe recipe = {program->options.target, select_exports(b->cx, b->request, program), checked.probes};
    if (!load_entry(b, &recipe)) {
        program->is_built_here = true;
        lower_program(b->cx, program);
        Emitted emitted = emit_program(b->cx, program);
        toolchain_require(b->cx, &b->toolchain);
        make_staging(b);
        Compiled compiled = compile_module(b->cx, b->request, &b->toolchain, program, &emitted, b->staging);
        EACH(header, compiled.headers) PUSH(b->arena, recipe.files, header);
        Key key = entry_key(b, &recipe);
        const char *path = entry_path(b, b->built.temporary ? b->staging : b->cache, key);
        b->built =
            (Built){path, emitted.name, emitted.header, compiled.library, b->built.dependencies, b->built.temporary};
        if (!cache_store(b->arena, path_join(b->arena, b->staging, "entry"), path, key, &b->built))
            fail_at(b->cx, NO_SPAN, "cannot write %s: %s", path, strerror(errno));
    }
    if (b->cache && !b->built.temporary) write_recipe(b, &recipe);
}

Built build_module(Context *cx, const Request *request) {
    Builder b = {cx,
                 &cx->arena,
                 request,
                 search_roots(cx, request),
                 read_kernel_file(cx, request),
                 .cache = cache_open(&cx->arena, false)};
    b.base = base_key(&b);
    if (look_up(&b)) return b.built;
    b.cache = cache_open(&cx->arena, true);
    const char *lock_path = b.cache ? recipe_path(&b, requested_target(&b), request->function, "lock") : NULL;
    int lock = lock_path ? cache_lock(lock_path) : -1;
    bool built = attempt_all(cx, build_entry, &b);
    if (b.staging && (!built || !b.built.temporary)) remove_tree(b.staging);
    if (lock >= 0) {
        unlink(lock_path);
        close(lock);
    }
    if (!built) unwind(cx);
    return b.built;
}
