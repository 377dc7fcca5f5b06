#include "npy.h"
#include "dtype.h"
#include "memory.h"
#include "partial.h"
#include "status.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LONGEST_HEADER = 1 << 16 };

static const char MAGIC[] = "\x93NUMPY";

typedef struct {
    const char *at;
    char descr[32];
    int fortran; // -1 until read
    bool has_shape;
} Header;

static bool take(Header *header, const char *token) {
    header->at += strspn(header->at, " \t\r\n");
    if (strncmp(header->at, token, strlen(token)) != 0) return false;
    header->at += strlen(token);
    return true;
}

static bool take_string(Header *header, char *out, size_t room) {
    const char *quote = take(header, "'") ? "'" : take(header, "\"") ? "\"" : NULL;
    size_t length = quote ? strcspn(header->at, quote) : room;
    if (length >= room) return false;
    snprintf(out, room, "%.*s", (int)length, header->at);
    header->at += length;
    return take(header, quote);
}

static const char *take_shape(Header *header, ndt_view *view) {
    if (!take(header, "(")) return "its shape is not a tuple";
    for (view->rank = 0; !take(header, ")"); view->rank++) {
        char *end = NULL;
        if (view->rank == NDT_MAX_RANK) return "it has more than 16 axes";
        if (!isdigit((unsigned char)*header->at)) return "its shape is not a tuple of lengths";
        view->shape[view->rank] = strtoll(header->at, &end, 10);
        header->at = end + (*end == 'L'); // written by Python 2
        if (!take(header, ",") && *header->at != ')') return "its shape is not a tuple of lengths";
    }
    header->has_shape = true;
    return NULL;
}

// Returns what is wrong, or NULL.
static const char *parse_header(Header *header, ndt_view *view) {
    if (!take(header, "{")) return "its header is not a dictionary";
    while (!take(header, "}")) {
        char key[16];
        const char *fault = NULL;
        if (!take_string(header, key, sizeof key) || !take(header, ":")) return "its header is damaged";
        if (!strcmp(key, "shape")) {
            fault = take_shape(header, view);
        } else if (!strcmp(key, "fortran_order")) {
            header->fortran = take(header, "True") ? 1 : take(header, "False") ? 0 : -1;
        } else if (strcmp(key, "descr") != 0) {
            fault = "its header has an unknown key";
        } else if (!take_string(header, header->descr, sizeof header->descr)) {
            fault = "its dtype is structured or damaged";
        }
        if (fault) return fault;
        if (!take(header, ",") && *header->at != '}') return "its header is damaged";
    }
    return header->has_shape && header->fortran >= 0 && *header->descr
               ? NULL
               : "its header lacks descr, fortran_order or shape";
}

static bool find_dtype(const char *descr, ndt_dtype *dtype) {
    descr += strchr("<>=|", *descr) != NULL;
    for (*dtype = NDT_BOOL; *dtype <= NDT_F64; (*dtype)++) {
        const ndt_dtype_info *info = &ndt_dtypes[*dtype];
        if (*dtype != NDT_BF16 && descr[0] == info->kind && descr[1] == '0' + info->size && !descr[2]) return true;
    }
    return false;
}

static void swap_bytes(char *data, size_t bytes, size_t size) {
    for (char *item = data; item < data + bytes; item += size) {
        for (size_t i = 0; i < size / 2; i++) {
            char byte = item[i];
            item[i] = item[size - 1 - i];
            item[size - 1 - i] = byte;
        }
    }
}

static void reorder_columns(const char *columns, const ndt_view *view) {
    int64_t index[NDT_MAX_RANK] = {0}, offset = 0, size = ndt_dtypes[view->dtype].size;
    for (int64_t left = ndt_view_count(view); left--; columns += size) {
        memcpy((char *)view->data + offset * size, columns, (size_t)size);
        for (int axis = 0; axis < view->rank; axis++) {
            offset += view->strides[axis];
            if (++index[axis] < view->shape[axis]) break;
            offset -= index[axis] * view->strides[axis];
            index[axis] = 0;
        }
    }
}

// Only elements that are already as an array holds them.
static bool map_elements(FILE *file, const Header *header, int64_t bytes, ndt_view *view, ndt_mapping *mapping) {
    long start = ftell(file);
    if (*header->descr == '>' || view->dtype == NDT_BOOL || start % ndt_dtypes[view->dtype].size) return false;
    char *mapped = mmap(NULL, (size_t)(start + bytes), PROT_READ, MAP_PRIVATE, fileno(file), 0);
    if (mapped == MAP_FAILED) return false;
    *mapping = (ndt_mapping){mapped, (size_t)(start + bytes)};
    view->data = mapped + start;
    return true;
}

static ndt_status read_elements(FILE *file, const char *path, const Header *header, ndt_view *view,
                                ndt_mapping *mapping) {
    int64_t bytes = ndt_view_pack(view);
    if (bytes < 0) return NDT_FAIL(NDT_ERROR_FILE, "%s is a damaged .npy file: its shape is too large", path);
    struct stat status;
    bool is_regular = !fstat(fileno(file), &status) && S_ISREG(status.st_mode);
    bool cut = is_regular && status.st_size - ftell(file) < bytes, reorder = header->fortran && view->rank > 1;
    if (mapping && is_regular && !cut && !reorder && map_elements(file, header, bytes, view, mapping)) return NDT_OK;
    char *stored = cut ? NULL : ndt_host_allocate((size_t)bytes);
    view->data = reorder && stored ? ndt_host_allocate((size_t)bytes) : stored;
    if (view->data) cut = fread(stored, 1, (size_t)bytes, file) != (size_t)bytes;
    if (view->data && !cut) {
        if (*header->descr == '>') swap_bytes(stored, (size_t)bytes, (size_t)ndt_dtypes[view->dtype].size);
        for (int64_t i = 0; view->dtype == NDT_BOOL && i < bytes; i++) stored[i] = (char)(stored[i] != 0);
        if (reorder) reorder_columns(stored, view);
    }
    if (stored != view->data) ndt_host_free(stored);
    if (cut)
        return NDT_FAIL(NDT_ERROR_FILE, "%s is a truncated .npy file: its shape needs %lld bytes of data", path,
                        (long long)bytes);
    return view->data ? NDT_OK
                      : NDT_FAIL(NDT_ERROR_MEMORY, "out of memory for the %lld bytes of %s", (long long)bytes, path);
}

static ndt_status read_open(FILE *file, const char *path, ndt_view *view, ndt_mapping *mapping) {
    unsigned char lead[8] = {0};
    size_t got = fread(lead, 1, sizeof lead, file);
    if (ferror(file)) return NDT_FAIL(NDT_ERROR_FILE, "cannot read %s: %s", path, strerror(errno));
    if (got < sizeof lead || memcmp(lead, MAGIC, 6) != 0)
        return NDT_FAIL(NDT_ERROR_FILE, "%s is not a .npy file: %s", path,
                        !got                     ? "it is empty"
                        : !memcmp(lead, "PK", 2) ? "it is a .npz archive"
                                                 : "it lacks the magic string");
    if (lead[6] < 1 || lead[6] > 3)
        return NDT_FAIL(NDT_ERROR_FILE, "%s has .npy format version %d; versions 1 to 3 are known", path, lead[6]);
    uint32_t length = 0;
    char text[LONGEST_HEADER + 1];
    if (!fread(&length, lead[6] == 1 ? 2 : 4, 1, file) || length > LONGEST_HEADER ||
        fread(text, 1, length, file) != length)
        return NDT_FAIL(NDT_ERROR_FILE, "%s is a damaged .npy file: its header is truncated or too long", path);
    text[length] = 0;
    Header header = {text, .fortran = -1};
    const char *fault = parse_header(&header, view);
    if (fault) return NDT_FAIL(NDT_ERROR_FILE, "%s is a .npy file that cannot be read: %s", path, fault);
    if (!find_dtype(header.descr, &view->dtype))
        return NDT_FAIL(NDT_ERROR_FILE, "%s has the dtype '%s', which is not a bool, integer or float type", path,
                        header.descr);
    return read_elements(file, path, &header, view, mapping);
}

ndt_status ndt_npy_map(const char *path, ndt_view *view, ndt_mapping *mapping) {
    *view = (ndt_view){0};
    FILE *file = fopen(path, "rbe");
    if (!file) return NDT_FAIL(NDT_ERROR_FILE, "cannot read %s: %s", path, strerror(errno));
    ndt_status status = read_open(file, path, view, mapping);
    fclose(file);
    if (status) {
        ndt_host_free(view->data);
        view->data = NULL;
    }
    return status;
}

ndt_status ndt_npy_read(const char *path, ndt_view *view) {
    return ndt_npy_map(path, view, NULL);
}

static bool write_file(const char *path, const ndt_view *view) {
    const ndt_dtype_info *dtype = &ndt_dtypes[view->dtype];
    char header[512];
    int length = sprintf(header, "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (", dtype->size == 1 ? '|' : '<',
                         dtype->kind, dtype->size);
    for (int axis = 0; axis < view->rank; axis++)
        length += sprintf(header + length, "%lld,", (long long)view->shape[axis]);
    length += sprintf(header + length, ")}");
    int padded = (length + 11 + 63) / 64 * 64 - 10;
    size_t count = (size_t)ndt_view_count(view);
    FILE *file = fopen(path, "wbe");
    if (!file) return false;
    bool written = fprintf(file, "%s\1%c%c%c%-*s\n", MAGIC, 0, padded & 255, padded >> 8, padded - 1, header) > 0 &&
                   fwrite(view->data, (size_t)dtype->size, count, file) == count;
    return !fclose(file) && written;
}

ndt_status ndt_npy_write(const char *path, const ndt_view *view) {
    if (view->dtype == NDT_BF16) return NDT_FAIL(NDT_ERROR_FILE, "cannot write %s: the .npy format has no bf16", path);
    char resolved[PATH_MAX], partial[NDT_PARTIAL_BYTES];
    struct stat old;
    bool exists = !stat(path, &old);
    const char *target = realpath(path, resolved) ? resolved : path; // keep a link, and replace what it points to
    ndt_partial_path(target, partial);
    bool written =
        exists && !S_ISREG(old.st_mode)
            ? write_file(path, view)
            : write_file(partial, view) && (!exists || !chmod(partial, old.st_mode)) && !rename(partial, target);
    int cause = errno;
    unlink(partial);
    return written ? NDT_OK : NDT_FAIL(NDT_ERROR_FILE, "cannot write %s: %s", path, strerror(cause));
}
