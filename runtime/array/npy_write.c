// Writes .npy files, in the format that npy.c describes. A regular file is replaced atomically.
#include "runtime/array/npy.h"
#include "runtime/array/view.h"
#include "runtime/base/partial.h"
#include "runtime/base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { LEAD = 10, ALIGNMENT = 64, LONGEST_HEADER = 10000 }; // by default NumPy refuses a longer header

static void write_padding(FILE *header, uint32_t bytes) {
    if (bytes) fprintf(header, "('', '|V%u'), ", bytes);
}

// Writes the layout as NumPy's `descr`. Returns false if it holds a bf16, which the format lacks.
static bool write_descr(FILE *header, const ndt_layout *layout) {
    if (!layout->field_count) {
        fprintf(header, "'%c%c%u'", layout->size == 1 ? '|' : '<', ndt_dtypes[layout->dtype].kind, layout->size);
        return layout->dtype != NDT_BF16;
    }
    bool has_all = true;
    uint32_t end = 0;
    fputc('[', header);
    for (const ndt_layout *field = layout->fields; field < layout->fields + layout->field_count; field++) {
        write_padding(header, field->offset - end);
        fprintf(header, "('%s', ", field->name);
        has_all &= write_descr(header, field);
        fputs("), ", header);
        end = field->offset + field->size;
    }
    write_padding(header, layout->size - end);
    fputc(']', header);
    return has_all;
}

// Writes the header to `text` and returns its length, or sets the message and returns 0. Version 1 is in Latin-1, so a
// field's name beyond ASCII takes version 3.
static size_t make_header(char *text, const char *path, const ndt_view *view, const ndt_layout *element) {
    enum { WIDER = 2 }; // version 3 has two more bytes for the header's length
    char *dictionary = text + LEAD + WIDER;
    FILE *header = fmemopen(dictionary, LONGEST_HEADER, "w");
    if (!header) return NDT_FAIL(0, "cannot write %s: %s", path, strerror(errno));
    fputs("{'descr': ", header);
    bool has_dtypes = write_descr(header, element), is_ascii = true;
    fputs(", 'fortran_order': False, 'shape': (", header);
    for (int axis = 0; axis < view->rank; axis++) fprintf(header, "%lld,", (long long)view->shape[axis]);
    fputs(")}", header);
    fclose(header);
    size_t length = strnlen(dictionary, LONGEST_HEADER);
    if (!has_dtypes) return NDT_FAIL(0, "cannot write %s: the .npy format has no bf16", path);
    if (length + ALIGNMENT > LONGEST_HEADER)
        return NDT_FAIL(0, "cannot write %s: its struct has too many fields", path);
    for (size_t i = 0; i < length; i++) is_ascii &= !(dictionary[i] & 0x80);
    size_t lead = is_ascii ? LEAD : LEAD + WIDER, whole = (lead + length + ALIGNMENT) / ALIGNMENT * ALIGNMENT;
    unsigned char opening[] = {
        0x93, 'N', 'U', 'M', 'P', 'Y', is_ascii ? 1 : 3, 0, (whole - lead) & 255, (whole - lead) >> 8, 0, 0};
    memmove(text + lead, dictionary, length);
    memcpy(text, opening, lead);
    memset(text + lead + length, ' ', whole - lead - length);
    text[whole - 1] = '\n';
    return whole;
}

ndt_status ndt_npy_write(const char *path, const ndt_view *view, const ndt_layout *element) {
    char header[LONGEST_HEADER + ALIGNMENT], resolved[PATH_MAX];
    ndt_layout layout =
        view->dtype == NDT_STRUCT ? *element : ndt_element_layout(NULL, &(ndt_param_info){.dtype = view->dtype});
    struct iovec pieces[] = {{header, make_header(header, path, view, &layout)},
                             {view->data, (size_t)ndt_view_count(view) * layout.size}};
    if (!pieces[0].iov_len) return NDT_ERROR_FILE;
    struct stat old;
    bool exists = !stat(path, &old);
    const char *target = realpath(path, resolved) ? resolved : path; // keep a link, and replace what it points to
    bool is_special = exists && !S_ISREG(old.st_mode); // a pipe or a device is written to, and not replaced
    mode_t mode = exists ? old.st_mode & ALLPERMS : 0666;
    bool is_written = is_special ? ndt_write_and_close(open(path, O_WRONLY | O_CLOEXEC), pieces, 2)
                                 : ndt_replace_file(target, pieces, 2, mode, exists);
    return is_written ? NDT_OK : NDT_FAIL(NDT_ERROR_FILE, "cannot write %s: %s", path, strerror(errno));
}
