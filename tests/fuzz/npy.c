// The .npy reader. A refusal must say why, and an array that is read must come back the same once it is written.
#include "runtime/array/npy.h"
#include "runtime/array/view.h"
#include "runtime/base/memory.h"
#include "target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void require(bool sound, const char *fault) {
    if (sound) return;
    fprintf(stderr, "%s (%s)\n", fault, ndt_error_message());
    abort();
}

static char folder[] = "/tmp/ndt-fuzz-XXXXXX", copy[sizeof folder + 16];

static void remove_folder(void) {
    unlink(copy);
    rmdir(folder);
}

static void check_round_trip(const ndt_view *view) {
    if (!*copy) {
        require(mkdtemp(folder), "cannot make a scratch folder");
        snprintf(copy, sizeof copy, "%s/copy.npy", folder);
        atexit(remove_folder);
    }
    unlink(copy); // renaming onto a file makes ext4 flush
    ndt_view again = {0};
    require(!ndt_npy_write(copy, view, NULL), "the array cannot be written");
    require(!ndt_npy_read(copy, &again, NULL) && again.data, "the copy cannot be read");
    size_t bytes = (size_t)ndt_view_count(view) * (size_t)ndt_dtypes[view->dtype].size;
    require(again.dtype == view->dtype && again.rank == view->rank &&
                !memcmp(again.shape, view->shape, sizeof *view->shape * (size_t)view->rank) &&
                !memcmp(again.data, view->data, bytes),
            "the array came back changed");
    ndt_host_free(again.data);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    int file = memfd_create("input", MFD_CLOEXEC);
    require(file >= 0 && write(file, data, size) == (ssize_t)size, "cannot store the input");
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    ndt_view view;
    ndt_npy_struct element = {0};
    if (ndt_npy_read(path, &view, &element))
        require(!view.data && strstr(ndt_error_message(), path), "a refusal must name the file and keep no memory");
    else if (view.dtype != NDT_STRUCT)
        check_round_trip(&view);
    ndt_host_free(view.data);
    ndt_free(element.fields);
    close(file);
    return 0;
}
