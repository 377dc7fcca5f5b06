// Replaces a file atomically. The new file is first written with no name (O_TMPFILE), so that even a killed process
// leaves nothing behind. It then gets a temporary name in the same folder, and is renamed over the old one. On a file
// system that has no nameless files, such as NFS, it has the temporary name from the start.
#include "runtime/base/partial.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_SUFFIX = 24 };

static const char *_Atomic unfinished;

static bool write_all(int file, const struct iovec *pieces, int count) {
    for (const struct iovec *piece = pieces; piece < pieces + count; piece++) {
        for (size_t done = 0; done < piece->iov_len;) {
            ssize_t written = write(file, (const char *)piece->iov_base + done, piece->iov_len - done);
            if (written < 0 && errno != EINTR) return false;
            if (written > 0) done += (size_t)written;
        }
    }
    return true;
}

static bool close_after(int file, bool is_written) {
    int cause = errno;
    bool is_closed = !close(file);
    if (!is_written) errno = cause;
    return is_written && is_closed;
}

bool ndt_write_and_close(int file, const struct iovec *pieces, int count) {
    return file >= 0 && close_after(file, write_all(file, pieces, count));
}

static bool give_name(int file, const char *name) {
    char link[32];
    sprintf(link, "/proc/self/fd/%d", file);
    unlink(name);
    return !linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
}

bool ndt_replace_file(const char *path, const struct iovec *pieces, int count, mode_t mode, bool is_exact) {
    char partial[PATH_MAX + LONGEST_SUFFIX];
    const char *slash = strrchr(path, '/');
    int folder = slash ? (int)(slash + 1 - path) : 0, kept = folder + NAME_MAX - LONGEST_SUFFIX;
    snprintf(partial, sizeof partial, "%.*s.", folder, path);
    int nameless = access("/proc/self/fd", X_OK) ? -1 : open(partial, O_WRONLY | O_TMPFILE | O_CLOEXEC, mode);
    snprintf(partial, sizeof partial, "%.*s.%d.partial", kept < PATH_MAX ? kept : PATH_MAX, path, (int)gettid());
    unfinished = partial;
    bool is_written =
        nameless >= 0
            ? close_after(nameless, write_all(nameless, pieces, count) && give_name(nameless, partial))
            : ndt_write_and_close(open(partial, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode), pieces, count);
    bool is_replaced = is_written && (!is_exact || !chmod(partial, mode)) && !rename(partial, path);
    int cause = errno;
    if (!is_replaced) unlink(partial);
    unfinished = NULL;
    errno = cause;
    return is_replaced;
}

void ndt_remove_partial(void) {
    const char *name = unfinished;
    if (name) unlink(name);
}
