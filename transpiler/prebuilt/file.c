// Finds and opens the prebuilt library's file, and looks steps up in it.
#include "prebuilt/places.h"
#include "prebuilt/walk.h"
#include "runtime/module/supplier.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

extern const char LIBRARY_IDENTITY[];

// Where the library's folder may be, from that of the file which holds this code: beside it in a wheel, under the
// folder of libraries in an install, and above it in a build folder.
static const char *const PLACES[] = {"prebuilt", "ndt/prebuilt", INSTALLED_PREBUILT, "../prebuilt", "../../prebuilt"};
// The files in that folder, best first.
static const char *const LEVELS[] = {PREBUILT_LEVELS};

Copies copies;
static const PrebuiltLibrary *library;
static char path[PATH_MAX + 64];

const char *prebuilt_path(void) {
    return library ? path : NULL;
}

const ndt_module_info *described_library(void) {
    return library->batches[0];
}

static const ndt_module_info *batch_with(const char *name, int *op) {
    for (int i = 1; i < library->batch_count; i++)
        for (*op = 0; *op < library->batches[i]->op_count; ++*op)
            if (!strcmp(library->batches[i]->ops[*op].name, name)) return library->batches[i];
    return NULL;
}

Step *find_step(const char *op, int instance, ndt_loop_kind kind) {
    int number = 0;
    const ndt_module_info *batch = batch_with(op, &number);
    for (int i = 0; batch && i < batch->loop_count; i++) {
        const ndt_loop_info *step = &batch->loops[i];
        if (step->op == number && step->instance == instance && step->kind == (int)kind) return (Step *)step->entry;
    }
    return NULL;
}

static void list_copies(void) {
    int copy = 0;
    const ndt_module_info *batch = batch_with("copy", &copy);
    for (const ndt_loop_info *step = batch->loops; step < batch->loops + batch->loop_count; step++) {
        if (step->op != copy) continue;
        if (step->kind == NDT_LOOP_ROWS) copies.convert[step->dtypes[0]][step->dtypes[1]] = (Step *)step->entry;
        if (step->kind == NDT_LOOP_TILES) copies.move[ndt_dtypes[step->dtypes[0]].size] = (Step *)step->entry;
    }
}

// libndt refuses a module that needs more than this CPU has, and otherwise lends it the services.
static ndt_status open_level(const char *folder, const char *level, ndt_module **module) {
    snprintf(path, sizeof path, "%s/%s.so", folder, level);
    void *file = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    const PrebuiltLibrary *found = file ? dlsym(file, "ndt_prebuilt_library") : NULL;
    ndt_status status = NDT_OK;
    if (found && !strcmp(found->identity, LIBRARY_IDENTITY)) {
        ndt_module_info descriptions = *found->batches[0];
        descriptions.function_count = 0;
        status = ndt_module_adopt(&descriptions, NULL, module);
    }
    if (!found || !*module) {
        if (file) dlclose(file);
        return status == NDT_ERROR_MEMORY ? status : NDT_OK;
    }

    library = found;
    copies.services = *found->batches[0]->services;
    for (int i = 1; i < found->batch_count; i++) *found->batches[i]->services = copies.services;
    list_copies();
    return NDT_OK;
}

static ndt_status open_folder(const char *folder, ndt_module **module) {
    for (size_t i = 0; !*module && i < sizeof LEVELS / sizeof *LEVELS; i++)
        NDT_TRY(open_level(folder, LEVELS[i], module));
    return NDT_OK;
}

// The program itself has no name in the dynamic loader's list.
static bool find_own_file(char *own) {
    Dl_info symbol;
    struct link_map *object = NULL;
    return dladdr1(LEVELS, &symbol, (void **)&object, RTLD_DL_LINKMAP) &&
           realpath(*object->l_name ? object->l_name : "/proc/self/exe", own);
}

ndt_status open_prebuilt(ndt_module **module) {
    *module = NULL;
    const char *named = secure_getenv("NDT_PREBUILT");
    if (named && *named) return open_folder(named, module);

    char own[PATH_MAX], folder[PATH_MAX + 64];
    struct stat code, status;
    if (!find_own_file(own) || stat(own, &code)) return NDT_OK;
    *strrchr(own, '/') = 0;
    for (size_t i = 0; !*module && i < sizeof PLACES / sizeof *PLACES; i++) {
        snprintf(folder, sizeof folder, "%s/%s", own, PLACES[i]);
        // Anyone could have made such a folder beside a program that has been copied to /tmp.
        if (!lstat(folder, &status) && status.st_uid == code.st_uid) NDT_TRY(open_folder(folder, module));
    }
    return NDT_OK;
}
