// Reads and writes whole files, and takes paths apart. When a function fails, errno says why.
#ifndef NDTC_FILES_H
#define NDTC_FILES_H

#include "base/arena.h"

#include <sys/types.h>

typedef struct {
    const char *data; // NULL on failure; otherwise followed by a NUL
    size_t length;
} Bytes;

// Reads a whole file. It fails with EFBIG if there are more than `limit` bytes.
Bytes file_read(Arena *arena, const char *path, size_t limit);
bool file_write(const char *path, const char *data, size_t length, mode_t mode);
// Writes beside `path` and renames, so that a reader sees the old file or the new one, and a failure keeps the old.
bool file_replace(const char *path, const char *data, size_t length, mode_t mode);
bool file_exists(const char *path);
bool make_directories(Arena *arena, const char *path, mode_t mode);
void remove_tree(const char *path);

const char *path_join(Arena *arena, const char *directory, const char *name);
const char *path_directory(Arena *arena, const char *path);
const char *path_base(const char *path);
// Makes `path` absolute, without resolving any symbolic link.
const char *path_absolute(Arena *arena, const char *path);

#endif
