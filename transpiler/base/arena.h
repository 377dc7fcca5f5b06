// Memory that lives until the whole compilation is over, and the containers built on it.
#ifndef NDTC_ARENA_H
#define NDTC_ARENA_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

typedef struct Arena {
    struct Chunk *chunks;
    char *next, *end;
    size_t total, limit;
    // The arena calls this in place of returning NULL, so that no caller tests an allocation. It must not return.
    void (*exhausted)(struct Arena *);
} Arena;

// Returns zeroed memory that is aligned for any type.
__attribute__((returns_nonnull)) void *arena_alloc(Arena *arena, size_t size);
void arena_free(Arena *arena);
char *arena_string(Arena *arena, const char *bytes, size_t length);
PRINTF_LIKE(2, 3) char *arena_format(Arena *arena, const char *format, ...);

#define NEW(arena, Type) ((Type *)arena_alloc(arena, sizeof(Type)))
#define NEW_ARRAY(arena, Type, count) ((Type *)arena_alloc(arena, sizeof(Type) * (size_t)(count)))

// A growing array. The zero value is empty.
#define VEC(Type)                                                                                                      \
    struct {                                                                                                           \
        Type *items;                                                                                                   \
        int count, capacity;                                                                                           \
    }

void *vec_grow(Arena *arena, void *items, int count, int *capacity, size_t item_size);

// The item is evaluated first, so it may itself push to the vector.
#define PUSH(arena, vec, ...)                                                                                          \
    do {                                                                                                               \
        __typeof__(*(vec).items) pushed_ = __VA_ARGS__;                                                                \
        if ((vec).count >= (vec).capacity)                                                                             \
            (vec).items = vec_grow(arena, (vec).items, (vec).count, &(vec).capacity, sizeof pushed_);                  \
        (vec).items[(vec).count++] = pushed_;                                                                          \
    } while (0)

// Runs the next statement with `item` set to a copy of each element that the vector held at the start, and
// `item_index` to its position. `break` and `continue` work as usual.
#define EACH(item, vec)                                                                                                \
    for (__typeof__((void)0, (vec)) item##_all = (vec), *item##_once = &item##_all; item##_once; item##_once = NULL)   \
        for (int item##_index = 0, item##_go = 1; item##_go && item##_index < item##_all.count; item##_index++)        \
            for (__typeof__ (*item##_all.items)(item) = (item##_go = 0, item##_all.items[item##_index]); !item##_go;   \
                 item##_go = 1)

#define LAST(vec) ((vec).items[(vec).count - 1])

typedef VEC(const char *) Strings;

static inline bool same_text(const char *a, const char *b) {
    return strcmp(a, b) == 0;
}

static inline bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool strings_contain(Strings strings, const char *text);
// Says whether `word` is one of the space-separated `words`.
bool is_one_of(const char *word, const char *words);

// A growing string that always ends in a NUL. Initialise it as `{arena}`.
typedef struct {
    Arena *arena;
    char *data;
    size_t length, capacity;
} Text;

void text_append(Text *text, const char *bytes, size_t length);
void text_add(Text *text, const char *string);
void text_add_char(Text *text, char c);
__attribute__((nonnull)) void text_vformat(Text *text, const char *format, va_list args);
PRINTF_LIKE(2, 3) void text_format(Text *text, const char *format, ...);
const char *text_string(const Text *text);

// A map that keeps insertion order. The zero value is empty. Its keys are all strings, which are not copied, or all
// addresses, through the `_at` functions.
typedef struct {
    const void *key;
    void *value;
} MapEntry;

typedef struct {
    VEC(MapEntry) entries;
    int *slots; // a hash table of positions in `entries` plus one, where 0 is an empty slot
    size_t slot_count;
} Map;

void *map_get(const Map *map, const char *key);
void map_set(Arena *arena, Map *map, const char *key, void *value);
// Removes a key that must be in the map. This takes time in proportion to the size of the map.
void map_remove(Map *map, const char *key);
void *map_get_at(const Map *map, const void *key);
void map_set_at(Arena *arena, Map *map, const void *key, void *value);
// Copies every entry of `from` into `map`. The keys of both are addresses.
void map_update_at(Arena *arena, Map *map, const Map *from);

// Returns the pieces between separators. There is at least one, and any may be empty.
Strings split_text(Arena *arena, const char *text, char separator);
// Returns the pieces between runs of any of the `separators`. None is empty.
Strings split_words(Arena *arena, const char *text, const char *separators);

#endif
