// Where a file is written before it is renamed into place.
#ifndef NDT_PARTIAL_H
#define NDT_PARTIAL_H

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { NDT_PARTIAL_SUFFIX = 24, NDT_PARTIAL_BYTES = PATH_MAX + NDT_PARTIAL_SUFFIX };

// A long name is cut to leave room for the suffix.
static inline void ndt_partial_path(const char *path, char partial[NDT_PARTIAL_BYTES]) {
    const char *slash = strrchr(path, '/');
    size_t kept = (slash ? (size_t)(slash + 1 - path) : 0) + NAME_MAX - NDT_PARTIAL_SUFFIX;
    snprintf(partial, NDT_PARTIAL_BYTES, "%.*s.%d.partial", kept < PATH_MAX ? (int)kept : PATH_MAX, path,
             (int)gettid());
}

#endif
