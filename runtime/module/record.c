// Writes the record, which is the file that NDT_RECORD names. It gets a line for each part that the process uses, so
// that `ndtc bundle --used` can build just those. Several processes may share one file.
//
//     ndt record 1
//     cpu ndt_ops add rows f32,f32 f32,f32,f32
#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/module/module.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

static ndt_status cannot_record(const char *path) {
    return NDT_FAIL(NDT_ERROR_FILE, "cannot write to %s, which NDT_RECORD names: %s", path, strerror(errno));
}

// Appends the line under a file lock, unless the file has it. `line` has a newline at each end.
static ndt_status add_line(int file, const char *path, const char *line) {
    off_t size = flock(file, LOCK_EX) ? -1 : lseek(file, 0, SEEK_END);
    if (size < 0) return cannot_record(path);
    char *text = ndt_allocate((size_t)size + 1);
    if (!text) return NDT_ERROR_MEMORY;
    bool is_record = pread(file, text, (size_t)size, 0) == size && strlen(text) == (size_t)size &&
                     (!*ndt_clean_text(text) || ndt_is_record(text));
    bool is_new = !*text, has_line = strstr(text, line), has_ended = is_new || text[strlen(text) - 1] == '\n';
    ndt_free(text);
    if (!is_record) return NDT_FAIL(NDT_ERROR_FILE, "%s, which NDT_RECORD names, is not a record of version 1", path);
    if (has_line || dprintf(file, "%s%s", is_new ? NDT_RECORD_HEADING "\n" : "", line + has_ended) > 0) return NDT_OK;
    ndt_status status = cannot_record(path);
    return ftruncate(file, size) ? cannot_record(path) : status;
}

ndt_status ndt_record_part(ndt_device device, const char *module, const ndt_op_info *op, const ndt_part *part) {
    const char *path = secure_getenv("NDT_RECORD");
    if (!path || !*path) return NDT_OK;
    char line[sizeof(ndt_line) + 8];
    sprintf(line, "\n%s %s\n", ndt_device_word(device), ndt_show_part(module, op, part).text);
    int file = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    if (file < 0) return cannot_record(path);
    ndt_status status = add_line(file, path, line);
    flock(file, LOCK_UN); // a child that was forked meanwhile shares the descriptor
    close(file);
    return status;
}
