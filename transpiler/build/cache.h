// The store of built modules. An entry is one file: the shared object, then its header, open kernels, name and
// summary, then a trailer with its key and a checksum of it all. It gets its name only once it is written, so it is
// whole or absent, and a damaged one is a miss.
#ifndef NDTC_CACHE_H
#define NDTC_CACHE_H

#include "build/build.h"

typedef struct {
    uint64_t high, low;
} Key;

// Returns `key` extended by one more piece of data. Different lists of pieces give different keys.
Key key_add(Key key, const void *bytes, size_t length);
Key key_add_text(Key key, const char *text);
const char *key_text(Arena *arena, Key key);

// Returns the cache's directory as the environment names it, or NULL if the environment names none.
const char *cache_directory(Arena *arena);
// Returns the folder of entries in that directory, or NULL if it is missing or another user could have written to it.
const char *cache_open(Arena *arena, bool create);

// Marks a file as used now, so that others are dropped first.
void cache_note_use(const char *path);
bool cache_load(Arena *arena, const char *path, Key key, Built *built);
// Writes an entry to the file `staging`, and moves it to `path`. A sound entry that is there already is kept, since
// another machine may have it open.
bool cache_store(Arena *arena, const char *staging, const char *path, Key key, const Built *built);

// Waits, for a while, until no live process is building under this name. Returns a descriptor to close, or -1.
int cache_lock(const Context *cx, const char *path);

typedef struct {
    const char *path;
    size_t bytes;
    long idle_seconds;
    bool is_entry, is_sound;
    char summary[256]; // of a sound entry, which may be cut short
} CacheFile;

typedef VEC(CacheFile) CacheFiles;

// Lists every file that ndtc has put in the cache, sorted by name.
CacheFiles cache_files(Arena *arena);
// Says whether `cache prune` should remove the file, because it is damaged, left by a killed build, or long unused.
bool cache_is_stale(const CacheFile *file);
// Returns the most bytes that the cache may hold, which NDT_CACHE_SIZE sets.
size_t cache_limit(Context *cx);
// Drops the files that have been unused for longest, if all together are past the limit.
void cache_trim(Arena *arena, size_t limit);

#endif
