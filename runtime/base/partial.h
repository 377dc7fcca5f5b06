// Writes a file so that a reader sees either the old one or the whole new one, even after a failure or a signal.
#ifndef NDT_PARTIAL_H
#define NDT_PARTIAL_H

#include <stdbool.h>
#include <sys/types.h>
#include <sys/uio.h>

// A function here that returns false has set errno.

// Writes the pieces to a descriptor, and closes it. A negative descriptor counts as a failure, so the result of `open`
// can be passed straight in.
bool ndt_write_and_close(int file, const struct iovec *pieces, int count);
// Replaces or creates the file at `path`. With `is_exact`, the umask does not narrow `mode`.
bool ndt_replace_file(const char *path, const struct iovec *pieces, int count, mode_t mode, bool is_exact);
// Removes the temporary file of a replacement that is under way, if there is one. A signal handler may call this.
void ndt_remove_partial(void);

#endif
