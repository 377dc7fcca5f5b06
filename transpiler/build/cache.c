#include "build/cache.h"
#include "build/toolchain.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, LOCK_POLL_MS = 5, LOCK_PATIENCE_MS = 20000 };

typedef struct {
    uint64_t open_length, library_length, header_length, name_length, summary_length;
    Key key, checksum;
} Trailer;

Key key_add(Key key, const void *bytes, size_t length) {
    XXH128_hash_t part = XXH3_128bits(bytes, length);
    uint64_t both[] = {key.high, key.low, part.high64, part.low64};
    part = XXH3_128bits(both, sizeof both);
    return (Key){part.high64, part.low64};
}

Key key_add_text(Key key, const char *text) {
    return key_add(key, text, strlen(text));
}

const char *key_text(Arena *arena, Key key) {
    return arena_format(arena, "%016llx%016llx", (unsigned long long)key.high, (unsigned long long)key.low);
}

const char *cache_directory(Arena *arena) {
    const char *own = getenv("NDT_CACHE_DIR"), *caches = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    if (own && *own) return path_absolute(arena, own);
    if (caches && *caches == '/') return path_join(arena, caches, "ndt");
    return home && *home ? path_join(arena, path_absolute(arena, home), ".cache/ndt") : NULL;
}

const char *cache_open(Arena *arena, bool create) {
    const char *directory = cache_directory(arena), *folder = directory ? path_join(arena, directory, "v1") : NULL;
    struct stat status;
    if (!folder || (create && !make_directories(arena, folder, 0700)) || stat(folder, &status) ||
        !S_ISDIR(status.st_mode))
        return NULL;
    bool has_trusted_owner = status.st_uid == geteuid() || status.st_uid == 0;
    bool others_can_write = status.st_mode & (S_IWGRP | S_IWOTH);
    return has_trusted_owner && !others_can_write ? folder : NULL;
}

static bool same_key(Key a, Key b) {
    return a.high == b.high && a.low == b.low;
}

static bool read_entry(Arena *arena, const char *path, Trailer *trailer, Built *built) {
    Bytes file = file_read(arena, path, LARGEST_FILE);
    if (file.length < sizeof *trailer) return false;
    size_t body = file.length - sizeof *trailer;
    memcpy(trailer, file.data + body, sizeof *trailer);
    if (!same_key(trailer->checksum, key_add((Key){0}, file.data, file.length - sizeof(Key))) ||
        trailer->library_length + trailer->header_length + trailer->open_length + trailer->name_length +
                trailer->summary_length !=
            body)
        return false;
    built->path = path;
    built->library = (Bytes){file.data, trailer->library_length};
    built->header = arena_string(arena, file.data + trailer->library_length, trailer->header_length);
    const char *summary = file.data + body - trailer->summary_length;
    built->name = arena_string(arena, summary - trailer->name_length, trailer->name_length);
    built->open_kernels =
        arena_string(arena, summary - trailer->name_length - trailer->open_length, trailer->open_length);
    built->summary = arena_string(arena, summary, trailer->summary_length);
    return true;
}

void cache_note_use(const char *path) {
    struct stat status;
    if (!stat(path, &status) && time(NULL) - status.st_mtime > MINUTE) utimensat(AT_FDCWD, path, NULL, 0);
}

bool cache_load(Arena *arena, const char *path, Key key, Built *built) {
    Trailer trailer;
    if (!read_entry(arena, path, &trailer, built) || !same_key(trailer.key, key)) return false;
    cache_note_use(path);
    return true;
}

bool cache_store(Arena *arena, const char *staging, const char *path, Key key, const Built *built) {
    Trailer trailer = {
        .library_length = built->library.length,
        .header_length = strlen(built->header),
        .open_length = strlen(built->open_kernels),
        .name_length = strlen(built->name),
        .summary_length = strlen(built->summary),
        .key = key,
    };
    Text file = {arena};
    text_append(&file, built->library.data, built->library.length);
    text_add(&file, built->header);
    text_add(&file, built->open_kernels);
    text_add(&file, built->name);
    text_add(&file, built->summary);
    text_append(&file, (const char *)&trailer, offsetof(Trailer, checksum));
    trailer.checksum = key_add((Key){0}, file.data, file.length);
    text_append(&file, (const char *)&trailer.checksum, sizeof(Key));
    if (!file_write(staging, file.data, file.length, 0700)) return false;
    if (!link(staging, path) || cache_load(arena, path, key, &(Built){0}) || !rename(staging, path)) return true;
    remove_tree(path); // Something that is not a file is in the way.
    return !rename(staging, path);
}

// The lock only saves repeated work. The system drops it when its holder dies, and the wait for a hung one is bounded.
int cache_lock(const Context *cx, const char *path) {
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    for (int waited = 0; file >= 0 && waited < LOCK_PATIENCE_MS && !is_cancelled(cx) &&
                         flock(file, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
         waited += LOCK_POLL_MS)
        usleep(LOCK_POLL_MS * 1000);
    return file;
}

typedef struct {
    Arena *arena;
    CacheFile *file;
} Inspection;

static void verify_entry(void *data) {
    const Inspection *in = data;
    Trailer trailer;
    Built built;
    in->file->is_sound = read_entry(in->arena, in->file->path, &trailer, &built) &&
                         strstr(in->file->path, key_text(in->arena, trailer.key));
    if (in->file->is_sound) snprintf(in->file->summary, sizeof in->file->summary, "%s", built.summary);
}

static CacheFile examine(const char *path) {
    CacheFile file = {path};
    struct stat status;
    const char *suffix = strrchr(path_base(path), '.');
    if (!lstat(path, &status)) file = (CacheFile){path, (size_t)status.st_size, time(NULL) - status.st_mtime};
    file.is_entry = suffix && same_text(suffix, ".so");
    return file;
}

static Strings list_files(Arena *arena) {
    Strings paths = {0};
    const char *folder = cache_open(arena, false);
    struct dirent **names = NULL;
    int count = folder ? scandir(folder, &names, NULL, alphasort) : 0;
    for (int i = 0; i < count; i++) {
        const char *name = names[i]->d_name, *suffix = strrchr(name, '.');
        if (starts_with(name, "tmp-") || (suffix && is_one_of(suffix, ".so .deps .lock .partial")))
            PUSH(arena, paths, path_join(arena, folder, name));
        free(names[i]);
    }
    free((void *)names);
    return paths;
}

CacheFiles cache_files(Arena *arena) {
    CacheFiles files = {0};
    EACH(path, list_files(arena)) {
        PUSH(arena, files, examine(path));
        if (!LAST(files).is_entry) continue;
        // The entries together may be larger than one arena can be.
        Context scratch;
        context_init(&scratch);
        attempt_all(&scratch, verify_entry, &(Inspection){&scratch.arena, &LAST(files)});
        context_free(&scratch);
    }
    return files;
}

bool cache_is_stale(const CacheFile *file) {
    if (file->is_entry) return !file->is_sound || file->idle_seconds > 30L * DAY;
    return file->idle_seconds > (strstr(path_base(file->path), ".deps") ? 30L * DAY : HOUR);
}

size_t cache_limit(Context *cx) {
    const char *text = getenv("NDT_CACHE_SIZE");
    if (!text || !*text) return (size_t)1 << 30;
    char *unit = NULL;
    long number = strtol(text, &unit, 10);
    if (number < 1 || number > INT32_MAX || !is_one_of(unit, "M G"))
        fail_at(cx, NO_SPAN, "NDT_CACHE_SIZE=%s is not a size, such as 500M or 4G", text);
    return (size_t)number << (*unit == 'M' ? 20 : 30);
}

static int by_idleness(const void *a, const void *b) {
    long first = ((const CacheFile *)a)->idle_seconds, second = ((const CacheFile *)b)->idle_seconds;
    return (first > second) - (first < second);
}

// A small file counts as a larger one, so that the limit bounds the number of files too.
static size_t charge_for(const CacheFile *file) {
    enum { LEAST = 16 << 10 };
    return file->bytes > LEAST ? file->bytes : LEAST;
}

// Looking at every file of a large cache would slow each build, so only a random share of builds do. Trimming leaves a
// tenth of the limit free. It spares a file that was used in the last two minutes, which may be about to be opened, and
// a build's own files for an hour, which is long enough for any build to end.
void cache_trim(Arena *arena, size_t limit) {
    enum { FOLDER_BYTES_A_BUILD = 64 << 10 }; // about a thousand names
    const char *folder = cache_open(arena, false);
    struct stat status;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (!folder || stat(folder, &status) || now.tv_nsec / 1000 % (1 + status.st_size / FOLDER_BYTES_A_BUILD)) return;
    CacheFiles files = {0};
    size_t total = 0, kept = 0;
    EACH(path, list_files(arena)) {
        PUSH(arena, files, examine(path));
        total += charge_for(&LAST(files));
    }
    if (total <= limit) return;
    qsort(files.items, (size_t)files.count, sizeof *files.items, by_idleness);
    EACH(file, files) {
        bool is_finished = file.is_entry || strstr(path_base(file.path), ".deps");
        kept += charge_for(&file);
        if (kept > limit / 10 * 9 && file.idle_seconds > (is_finished ? 2 * MINUTE : HOUR)) remove_tree(file.path);
    }
}
