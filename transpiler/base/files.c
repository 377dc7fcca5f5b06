#include "base/files.h"
#include "runtime/base/partial.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

Bytes file_read(Arena *arena, const char *path, size_t limit) {
    struct stat status;
    if (stat(path, &status)) return (Bytes){0};
    // A pipe has no size. Allocating before opening means that running out of memory leaks no descriptor.
    size_t room = S_ISREG(status.st_mode) && (size_t)status.st_size < limit ? (size_t)status.st_size : limit;
    char *data = arena_alloc(arena, room + 2);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return (Bytes){0};
    size_t length = 0;
    ssize_t got = 1;
    while (length <= room && got > 0) {
        got = TEMP_FAILURE_RETRY(read(file, data + length, room + 1 - length));
        if (got > 0) length += (size_t)got;
    }
    int cause = 0;
    if (got < 0)
        cause = errno;
    else if (length > limit)
        cause = EFBIG;
    else if (length > room) // The file grew after its size was taken.
        cause = EAGAIN;
    close(file);
    errno = cause;
    return cause ? (Bytes){0} : (Bytes){data, length};
}

bool file_write(const char *path, const char *data, size_t length, mode_t mode) {
    return ndt_write_and_close(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode),
                               &(struct iovec){(void *)data, length}, 1);
}

bool file_replace(const char *path, const char *data, size_t length, mode_t mode) {
    return ndt_replace_file(path, &(struct iovec){(void *)data, length}, 1, mode, false);
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

bool make_directories(Arena *arena, const char *path, mode_t mode) {
    struct stat status;
    if (!stat(path, &status)) {
        errno = ENOTDIR;
        return S_ISDIR(status.st_mode);
    }
    const char *parent = path_directory(arena, path);
    if (errno == ENOENT && !same_text(parent, path) && !make_directories(arena, parent, mode)) return false;
    return !mkdir(path, mode) || errno == EEXIST;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk) {
    (void)status, (void)kind, (void)walk;
    remove(path);
    return 0;
}

void remove_tree(const char *path) {
    int cause = errno;
    nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    errno = cause;
}

const char *path_join(Arena *arena, const char *directory, const char *name) {
    if (name[0] == '/' || !directory[0] || same_text(directory, ".")) return name;
    return arena_format(arena, directory[strlen(directory) - 1] == '/' ? "%s%s" : "%s/%s", directory, name);
}

const char *path_directory(Arena *arena, const char *path) {
    const char *slash = strrchr(path, '/');
    if (!slash) return ".";
    return slash == path ? "/" : arena_string(arena, path, (size_t)(slash - path));
}

const char *path_base(const char *path) {
    return basename(path); // This is the GNU version from <string.h>, which does not change its argument.
}

const char *path_absolute(Arena *arena, const char *path) {
    char here[PATH_MAX];
    if (path[0] == '/' || !getcwd(here, sizeof here)) return path;
    return same_text(path, ".") ? arena_format(arena, "%s", here) : path_join(arena, here, path);
}
