#include "part.h"
#include "dtype.h"
#include "memory.h"
#include "status.h"
#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

ndt_line ndt_show_instance(const ndt_op_info *op, int instance) {
    const uint8_t *row = ndt_op_instance(op, instance);
    ndt_line line = {""};
    char *end = line.text;
    for (int k = 0; k < op->input_count + op->option_count; k++) {
        const char *word = k < op->input_count ? ndt_dtypes[row[k]].name : row[k] ? "True" : "False";
        end += sprintf(end, "%s%s", k ? "," : "", word);
    }
    return line;
}

ndt_line ndt_show_part(const char *module, const ndt_op_info *op, const ndt_part *part) {
    ndt_line line;
    char *end = line.text + sprintf(line.text, "%.200s %.300s", module, part->name);
    if (!op) return line;
    end += sprintf(end, " %s", ndt_loop_kind_name(part->kind));
    if (part->kind >= NDT_FIRST_VARIANT) end += sprintf(end, ":%d", part->kind / NDT_FIRST_VARIANT);
    end += sprintf(end, " %.200s", ndt_show_instance(op, part->instance).text);
    for (int k = 0; k < part->operand_count; k++)
        end += sprintf(end, "%c%s", k ? ',' : ' ', ndt_dtypes[part->dtypes[k]].name);
    return line;
}

bool ndt_is_record(const char *text) {
    while (*(text += strspn(text, " \t\n")) == '#') text += strcspn(text, "\n");
    size_t length = strlen(NDT_RECORD_HEADING);
    return !strncmp(text, NDT_RECORD_HEADING, length) && strchr(" \t\n", text[length]);
}

static ndt_status cannot_record(const char *path) {
    return NDT_FAIL(NDT_ERROR_FILE, "cannot write to %s, which NDT_RECORD names: %s", path, strerror(errno));
}

// `line` has a newline at each end.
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
