#include "base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

// AddressSanitizer sees only whole chunks, so it is told of each allocation, and a gap is left after it.
#if defined(__SANITIZE_ADDRESS__)
#define SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SANITIZED
#endif
#endif

#ifdef SANITIZED
#include <sanitizer/asan_interface.h>
enum { GAP = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
enum { GAP = 0 };
#endif

enum { CHUNK_BYTES = 256 * 1024, ALIGNMENT = 16, HUGE_PAGE = 2 << 20, LARGE_CHUNK_BYTES = 8 * HUGE_PAGE };

struct Chunk {
    _Alignas(ALIGNMENT) struct Chunk *older;
};

static char *add_chunk(Arena *arena, size_t size) {
    struct Chunk *chunk = size <= arena->limit - arena->total ? calloc(1, sizeof *chunk + size) : NULL;
    if (!chunk) {
        arena->exhausted(arena);
        __builtin_unreachable();
    }
    // Without huge pages, page faults can take half the time of a large compilation.
    size_t skip = -(uintptr_t)chunk & (HUGE_PAGE - 1);
    if (size >= LARGE_CHUNK_BYTES) madvise((char *)chunk + skip, size - skip, MADV_HUGEPAGE);
    chunk->older = arena->chunks;
    arena->chunks = chunk;
    arena->total += size;
    return (char *)(chunk + 1);
}

void *arena_alloc(Arena *arena, size_t size) {
    if (size > CHUNK_BYTES / 4 && size >= (size_t)(arena->end - arena->next) / 4) return add_chunk(arena, size);
    size_t room = (size + GAP + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (!arena->next || room > (size_t)(arena->end - arena->next)) {
        bool large = arena->total >= LARGE_CHUNK_BYTES && arena->limit - arena->total >= LARGE_CHUNK_BYTES;
        size_t bytes = large ? LARGE_CHUNK_BYTES : CHUNK_BYTES;
        arena->next = add_chunk(arena, bytes);
        arena->end = arena->next + bytes;
        ASAN_POISON_MEMORY_REGION(arena->next, bytes);
    }
    ASAN_UNPOISON_MEMORY_REGION(arena->next, size);
    arena->next += room;
    return arena->next - room;
}

void arena_free(Arena *arena) {
    while (arena->chunks) {
        struct Chunk *chunk = arena->chunks;
        arena->chunks = chunk->older;
        free(chunk);
    }
    arena->next = arena->end = NULL;
    arena->total = 0;
}

char *arena_string(Arena *arena, const char *bytes, size_t length) {
    return memcpy(arena_alloc(arena, length + 1), bytes, length);
}

char *arena_format(Arena *arena, const char *format, ...) {
    Text text = {arena};
    va_list args;
    va_start(args, format);
    text_vformat(&text, format, args);
    va_end(args);
    return text.data;
}

void *vec_grow(Arena *arena, void *items, int count, int *capacity, size_t item_size) {
    *capacity = count ? count * 2 : 4;
    void *grown = arena_alloc(arena, (size_t)*capacity * item_size);
    return count ? memcpy(grown, items, (size_t)count * item_size) : grown;
}

bool strings_contain(Strings strings, const char *text) {
    EACH(string, strings)
        if (same_text(string, text)) return true;
    return false;
}

bool is_one_of(const char *word, const char *words) {
    size_t length = strlen(word);
    if (!length || strchr(word, ' ')) return false;
    for (const char *at = strstr(words, word); at; at = strstr(at + 1, word))
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || !at[length])) return true;
    return false;
}

static char *text_reserve(Text *text, size_t extra) {
    if (!text->data || text->length + extra >= text->capacity) {
        size_t capacity = text->capacity * 2 + extra + 16;
        char *grown = arena_alloc(text->arena, capacity);
        if (text->data) memcpy(grown, text->data, text->length);
        text->data = grown;
        text->capacity = capacity;
    }
    return text->data + text->length;
}

void text_append(Text *text, const char *bytes, size_t length) {
    memcpy(text_reserve(text, length), bytes, length);
    text->length += length;
    text->data[text->length] = 0;
}

void text_add(Text *text, const char *string) {
    text_append(text, string, strlen(string));
}

void text_add_char(Text *text, char c) {
    text_append(text, &c, 1);
}

void text_vformat(Text *text, const char *format, va_list args) {
    char small[256];
    va_list again;
    va_copy(again, args);
    int written = vsnprintf(small, sizeof small, format, args);
    size_t length = written < 0 ? 0 : (size_t)written;
    if (length < sizeof small) {
        text_append(text, small, length);
    } else {
        vsnprintf(text_reserve(text, length), length + 1, format, again);
        text->length += length;
    }
    va_end(again);
}

void text_format(Text *text, const char *format, ...) {
    va_list args;
    va_start(args, format);
    text_vformat(text, format, args);
    va_end(args);
}

const char *text_string(const Text *text) {
    return text->data ? text->data : "";
}

static int *find_slot(const Map *map, const void *key, bool is_text) {
    uint64_t hash = is_text ? 0xcbf29ce484222325U : (uintptr_t)key * 0x9e3779b97f4a7c15U;
    for (const unsigned char *c = key; is_text && *c; c++) hash = (hash ^ *c) * 0x100000001b3U; // FNV-1a
    for (size_t at = hash ^ hash >> 32;; at++) {
        int *slot = &map->slots[at & (map->slot_count - 1)];
        if (!*slot) return slot;
        const void *found = map->entries.items[*slot - 1].key;
        if (found == key || (is_text && same_text(found, key))) return slot;
    }
}

static void *get(const Map *map, const void *key, bool is_text) {
    int slot = map->slots ? *find_slot(map, key, is_text) : 0;
    return slot ? map->entries.items[slot - 1].value : NULL;
}

static void set(Arena *arena, Map *map, const void *key, void *value, bool is_text) {
    if ((size_t)map->entries.count * 2 >= map->slot_count) {
        map->slot_count = map->slot_count ? map->slot_count * 4 : 16;
        map->slots = NEW_ARRAY(arena, int, map->slot_count);
        EACH(entry, map->entries) *find_slot(map, entry.key, is_text) = entry_index + 1;
    }
    int *slot = find_slot(map, key, is_text);
    if (!*slot) {
        PUSH(arena, map->entries, {key, NULL});
        *slot = map->entries.count;
    }
    map->entries.items[*slot - 1].value = value;
}

void *map_get(const Map *map, const char *key) {
    return get(map, key, true);
}

void map_set(Arena *arena, Map *map, const char *key, void *value) {
    set(arena, map, key, value, true);
}

void map_remove(Map *map, const char *key) {
    int *slot = find_slot(map, key, true), position = *slot;
    size_t last = map->slot_count - 1;
    *slot = 0;
    // Linear probing may have carried the following keys past the slot that is now empty, so they are inserted again.
    for (size_t at = (size_t)(slot - map->slots) + 1; map->slots[at & last]; at++) {
        int moved = map->slots[at & last];
        map->slots[at & last] = 0;
        *find_slot(map, map->entries.items[moved - 1].key, true) = moved;
    }
    for (size_t at = 0; at <= last; at++) map->slots[at] -= map->slots[at] > position;
    MapEntry *entry = &map->entries.items[position - 1];
    memmove(entry, entry + 1, sizeof *entry * (size_t)(map->entries.count-- - position));
}

void *map_get_at(const Map *map, const void *key) {
    return get(map, key, false);
}

void map_set_at(Arena *arena, Map *map, const void *key, void *value) {
    set(arena, map, key, value, false);
}

void map_update_at(Arena *arena, Map *map, const Map *from) {
    EACH(entry, from->entries) map_set_at(arena, map, entry.key, entry.value);
}

Strings split_text(Arena *arena, const char *text, char separator) {
    Strings pieces = {0};
    char *rest = arena_string(arena, text, strlen(text));
    while (rest) PUSH(arena, pieces, strsep(&rest, (char[]){separator, 0}));
    return pieces;
}

Strings split_words(Arena *arena, const char *text, const char *separators) {
    Strings words = {0};
    char *copy = arena_string(arena, text, strlen(text)), *rest = NULL;
    for (char *word = strtok_r(copy, separators, &rest); word; word = strtok_r(NULL, separators, &rest))
        PUSH(arena, words, word);
    return words;
}
