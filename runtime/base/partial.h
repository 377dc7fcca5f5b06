// Writing a file so that a reader sees the old one or the new, and a failure or a signal leaves nothing in between.
#ifndef NDT_PARTIAL_H
#define NDT_PARTIAL_H

#include <stdbool.h>
#include <sys/types.h>
#include <sys/uio.h>

// Each sets errno if it fails.

// Writes the pieces to a descriptor, and closes it. A negative one is a failure to open.
bool ndt_write_and_close(int file, const struct iovec *pieces, int count);
// With `is_exact`, the umask does not narrow `mode`.
bool ndt_replace_file(const char *path, const struct iovec *pieces, int count, mode_t mode, bool is_exact);
// For a signal's handler: removes the last file that was named and is not yet in place, if there is one.
void ndt_remove_partial(void);

#endif
