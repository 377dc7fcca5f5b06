// Reads .npy files, trusting nothing in them. A file is a magic string, a version, the length of a header, the header,
// and then the elements. The header is a Python literal, which the take_ functions parse by recursive descent:
//
//     {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3)}
#include "runtime/array/npy.h"
#include "runtime/array/view.h"
#include "runtime/base/memory.h"
#include "runtime/base/status.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { LONGEST_HEADER = 1 << 16, MOST_NUMBERS = 1 << 16, DEEPEST_STRUCT = 32 };

static const char MAGIC[] = "\x93NUMPY";

typedef struct {
    const char *at;
    char descr[32];
    int fortran; // -1 until read
    bool has_shape;
    ndt_npy_struct *element; // NULL if a structured dtype is refused
} Header;

// Skips white space, and consumes `token` if it comes next.
static bool take(Header *header, const char *token) {
    header->at += strspn(header->at, " \t\r\n");
    if (strncmp(header->at, token, strlen(token)) != 0) return false;
    header->at += strlen(token);
    return true;
}

static bool take_string(Header *header, char *out, size_t room) {
    const char *quote = "'";
    if (!take(header, quote)) {
        quote = "\"";
        if (!take(header, quote)) return false;
    }
    size_t length = strcspn(header->at, quote);
    if (length >= room) return false;
    snprintf(out, room, "%.*s", (int)length, header->at);
    header->at += length;
    return take(header, quote);
}

// Returns 1 or 0, or -1 if neither True nor False comes next.
static int take_bool(Header *header) {
    if (take(header, "True")) return 1;
    return take(header, "False") ? 0 : -1;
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
    return NULL;
}

static bool find_dtype(const char *descr, ndt_dtype *dtype) {
    descr += strchr("<>=|", *descr) != NULL;
    for (*dtype = NDT_BOOL; *dtype <= NDT_C128; (*dtype)++) {
        const ndt_dtype_info *info = &ndt_dtypes[*dtype];
        char own[16];
        snprintf(own, sizeof own, "%c%d", info->kind, info->size);
        if (*dtype != NDT_BF16 && !strcmp(descr, own)) return true;
    }
    return false;
}

static bool add_number(ndt_npy_struct *element, ndt_npy_field number) {
    int count = element->count;
    if (count == MOST_NUMBERS) return false;
    if (!(count & (count - 1))) { // the list is full at each power of two
        ndt_npy_field *longer = ndt_allocate((2 * (size_t)count + 1) * sizeof *longer);
        if (!longer) return false;
        if (count) memcpy(longer, element->fields, (size_t)count * sizeof *longer);
        ndt_free(element->fields);
        element->fields = longer;
    }
    element->fields[element->count++] = number;
    return true;
}

static bool take_fields(Header *header, int depth);

// Parses the type of a field: a list of fields, a number's dtype, or padding such as '|V4'.
static bool take_field_type(Header *header, ndt_npy_field field, int depth) {
    ndt_npy_struct *element = header->element;
    char descr[32];
    if (take(header, "[")) return take_fields(header, depth + 1);
    if (!take_string(header, descr, sizeof descr)) return false;
    if (!*field.name && !strncmp(descr, "|V", 2)) {
        element->size += (uint16_t)strtol(descr + 2, NULL, 10);
        return true;
    }
    if (!find_dtype(descr, &field.dtype)) return false;
    field.is_swapped = *descr == '>';
    element->size += ndt_dtypes[field.dtype].size;
    return add_number(element, field);
}

// Parses ('name', type), or ('name', type, shape), which repeats the type.
static bool take_field(Header *header, int depth) {
    ndt_npy_struct *element = header->element;
    ndt_npy_field field = {.offset = element->size};
    ndt_view repeats = {.dtype = NDT_U8};
    int first = element->count;
    if (!take(header, "(") || !take_string(header, field.name, sizeof field.name) || !take(header, ",") ||
        !take_field_type(header, field, depth) || (take(header, ",") && take_shape(header, &repeats)))
        return false;
    int64_t times = ndt_view_pack(&repeats), size = element->size - field.offset, each = element->count - first;
    if (times < 1 || times > MOST_NUMBERS || !ndt_view_count(&repeats)) return false;
    for (int64_t i = 0; i < (times - 1) * each; i++) {
        ndt_npy_field again = element->fields[first + i];
        again.offset += size;
        if (!add_number(element, again)) return false;
    }
    element->size += (times - 1) * size;
    return element->size <= INT32_MAX && take(header, ")");
}

static bool take_fields(Header *header, int depth) {
    while (depth < DEEPEST_STRUCT && !take(header, "]"))
        if (!take_field(header, depth) || (!take(header, ",") && *header->at != ']')) return false;
    return depth < DEEPEST_STRUCT;
}

static const char *take_descr(Header *header) {
    if (!header->element || !take(header, "["))
        return take_string(header, header->descr, sizeof header->descr) ? NULL : "its dtype is structured or damaged";
    *header->descr = '[';
    return take_fields(header, 0) && header->element->count ? NULL : "its fields are not all numbers, or are damaged";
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
            header->has_shape = true;
        } else if (!strcmp(key, "fortran_order")) {
            header->fortran = take_bool(header);
        } else if (strcmp(key, "descr") != 0) {
            fault = "its header has an unknown key";
        } else {
            fault = take_descr(header);
        }
        if (fault) return fault;
        if (!take(header, ",") && *header->at != '}') return "its header is damaged";
    }
    return header->has_shape && header->fortran >= 0 && *header->descr
               ? NULL
               : "its header lacks descr, fortran_order or shape";
}

// Converts one field of every element to this machine's byte order, or for a bool to 0 or 1.
static void convert_numbers(char *data, int64_t bytes, int64_t step, const ndt_npy_field *field) {
    if (ndt_is_complex(field->dtype)) {
        ndt_npy_field part = *field;
        part.dtype = ndt_part_dtype(field->dtype);
        convert_numbers(data, bytes, step, &part);
        part.offset += ndt_dtypes[part.dtype].size;
        convert_numbers(data, bytes, step, &part);
        return;
    }
    int size = ndt_dtypes[field->dtype].size;
    for (int64_t at = field->offset; at < bytes && (field->is_swapped || field->dtype == NDT_BOOL); at += step) {
        char *item = data + at;
        if (field->dtype == NDT_BOOL) *item = (char)(*item != 0);
        for (int i = 0; i < size / 2; i++) {
            char byte = item[i];
            item[i] = item[size - 1 - i];
            item[size - 1 - i] = byte;
        }
    }
}

// Copies elements that are in column-major (Fortran) order into the row-major view.
static void reorder_columns(const char *columns, const ndt_view *view, int64_t size) {
    int64_t index[NDT_MAX_RANK] = {0}, offset = 0;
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

// Maps the file, if its elements can be used as they are: aligned, in this machine's byte order, and not bools.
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
    ndt_npy_field number = {.dtype = view->dtype, .is_swapped = *header->descr == '>'};
    ndt_npy_struct element =
        view->dtype == NDT_STRUCT ? *header->element : (ndt_npy_struct){&number, 1, ndt_dtypes[view->dtype].size};
    int64_t bytes = 0;
    if (ndt_view_pack(view) < 0 || __builtin_mul_overflow(ndt_view_count(view), element.size, &bytes))
        return NDT_FAIL(NDT_ERROR_FILE, "%s is a damaged .npy file: its shape is too large", path);
    struct stat status;
    bool is_regular = !fstat(fileno(file), &status) && S_ISREG(status.st_mode);
    bool cut = is_regular && status.st_size - ftell(file) < bytes, reorder = header->fortran && view->rank > 1;
    if (mapping && is_regular && !cut && !reorder && map_elements(file, header, bytes, view, mapping)) return NDT_OK;
    char *stored = cut ? NULL : ndt_host_allocate((size_t)bytes);
    view->data = reorder && stored ? ndt_host_allocate((size_t)bytes) : stored;
    if (view->data) cut = fread(stored, 1, (size_t)bytes, file) != (size_t)bytes;
    if (view->data && !cut) {
        for (int i = 0; i < element.count; i++) convert_numbers(stored, bytes, element.size, &element.fields[i]);
        if (reorder) reorder_columns(stored, view, element.size);
    }
    if (stored != view->data) ndt_host_free(stored);
    if (cut)
        return NDT_FAIL(NDT_ERROR_FILE, "%s is a truncated .npy file: its shape needs %lld bytes of data", path,
                        (long long)bytes);
    return view->data ? NDT_OK
                      : NDT_FAIL(NDT_ERROR_MEMORY, "out of memory for the %lld bytes of %s", (long long)bytes, path);
}

static ndt_status read_header(FILE *file, const char *path, char *text, Header *header, ndt_view *view) {
    unsigned char lead[8] = {0};
    size_t got = fread(lead, 1, sizeof lead, file);
    if (ferror(file)) return NDT_FAIL(NDT_ERROR_FILE, "cannot read %s: %s", path, strerror(errno));
    if (!got) return NDT_FAIL(NDT_ERROR_FILE, "%s is not a .npy file: it is empty", path);
    if (got < sizeof lead || memcmp(lead, MAGIC, 6) != 0)
        return NDT_FAIL(NDT_ERROR_FILE, "%s is not a .npy file: %s", path,
                        !memcmp(lead, "PK", 2) ? "it is a .npz archive" : "it lacks the magic string");
    if (lead[6] < 1 || lead[6] > 3)
        return NDT_FAIL(NDT_ERROR_FILE, "%s has .npy format version %d; versions 1 to 3 are known", path, lead[6]);
    uint32_t length = 0;
    if (!fread(&length, lead[6] == 1 ? 2 : 4, 1, file) || length > LONGEST_HEADER ||
        fread(text, 1, length, file) != length)
        return NDT_FAIL(NDT_ERROR_FILE, "%s is a damaged .npy file: its header is truncated or too long", path);
    text[length] = 0;
    const char *fault = parse_header(header, view);
    if (fault) return NDT_FAIL(NDT_ERROR_FILE, "%s is a .npy file that cannot be read: %s", path, fault);
    if (header->element && header->element->count)
        view->dtype = NDT_STRUCT;
    else if (!find_dtype(header->descr, &view->dtype))
        return NDT_FAIL(NDT_ERROR_FILE, "%s has the dtype '%s', which is not a bool, integer or float type", path,
                        header->descr);
    return NDT_OK;
}

static ndt_status read_file(const char *path, ndt_view *view, ndt_npy_struct *element, ndt_mapping *mapping) {
    *view = (ndt_view){0};
    FILE *file = fopen(path, "rbe");
    if (!file) return NDT_FAIL(NDT_ERROR_FILE, "cannot read %s: %s", path, strerror(errno));
    char *text = ndt_allocate_unset(LONGEST_HEADER + 1);
    Header header = {text, .fortran = -1, .element = element};
    ndt_status status = text ? read_header(file, path, text, &header, view) : NDT_ERROR_MEMORY;
    if (!status) status = read_elements(file, path, &header, view, mapping);
    ndt_free(text);
    fclose(file);
    if (status) {
        ndt_host_free(view->data);
        view->data = NULL;
    }
    return status;
}

ndt_status ndt_npy_map(const char *path, ndt_view *view, ndt_mapping *mapping) {
    return read_file(path, view, NULL, mapping);
}

ndt_status ndt_npy_read(const char *path, ndt_view *view, ndt_npy_struct *element) {
    return read_file(path, view, element, NULL);
}
