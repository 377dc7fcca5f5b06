// Reads a bundle's manifest, and opens its modules as they are needed, from the target that best fits this machine. A
// bundle is a supplier (see supplier.h), so it stands in for the compiler. abi/bundle.h describes the format.
#include "runtime/abi/bundle.h"
#include "runtime/base/cpu.h"
#include "runtime/base/memory.h"
#include "runtime/base/text.h"
#include "runtime/device/device.h"
#include "runtime/module/module.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// The supplier of one module that came from a bundle.
typedef struct {
    ndt_supplier hook; // first, so that a pointer to it is also a pointer to the Bundle
    const ndt_module *module;
    char folder[PATH_MAX]; // an absolute path, since the host may change directory
    char manifest[];
} Bundle;

typedef struct {
    char name[NAME_MAX + 1];
} Word;

typedef struct {
    char path[PATH_MAX + sizeof(Word)];
    const char *bytes;
    size_t length;
} Mapped;

static Word first_word(const char *text) {
    Word word;
    snprintf(word.name, sizeof word.name, "%.*s", (int)strcspn(text, " \n"), text);
    return word;
}

// Maps a whole file of the bundle for reading, or sets errno and returns false.
static bool map_file(const char *folder, Word name, Mapped *file) {
    struct stat status;
    snprintf(file->path, sizeof file->path, "%s/%s", folder, name.name);
    int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) return false;
    file->length = fstat(descriptor, &status) ? 0 : (size_t)status.st_size;
    file->bytes = file->length ? mmap(NULL, file->length, PROT_READ, MAP_PRIVATE | MAP_POPULATE, descriptor, 0) : "";
    int cause = errno;
    close(descriptor);
    errno = cause;
    return file->bytes != MAP_FAILED;
}

static void unmap_file(const Mapped *file) {
    if (file->length) munmap((void *)file->bytes, file->length);
}

static ndt_status check_manifest(const char *path, const char *text) {
    size_t heading = strlen(NDT_MANIFEST_HEADING);
    long version = strncmp(text, NDT_MANIFEST_HEADING, heading) != 0 ? 0 : strtol(text + heading, NULL, 10);
    if (version > NDT_BUNDLE_VERSION)
        return NDT_FAIL(NDT_ERROR_MODULE, "%s has format version %ld, and this runtime reads version %d", path, version,
                        NDT_BUNDLE_VERSION);
    return version > 0 && strstr(text, "\nend\n") ? NDT_OK
                                                  : NDT_FAIL(NDT_ERROR_FILE, "%s is damaged or cut short", path);
}

static ndt_status read_bundle(const char *folder, Bundle **bundle) {
    char resolved[PATH_MAX];
    Mapped file;
    NDT_NEED(folder, "a folder");
    if (!realpath(folder, resolved) || !map_file(resolved, (Word){NDT_MANIFEST}, &file))
        return NDT_FAIL(NDT_ERROR_FILE, "'%s' is not a bundle: cannot read its " NDT_MANIFEST ": %s", folder,
                        strerror(errno));
    *bundle = ndt_allocate(sizeof **bundle + file.length + 1);
    if (*bundle) memcpy((*bundle)->manifest, file.bytes, file.length);
    unmap_file(&file);
    if (!*bundle) return NDT_ERROR_MEMORY;
    stpcpy((*bundle)->folder, resolved);
    return check_manifest(file.path, ndt_clean_text((*bundle)->manifest));
}

// Rates a target by the rest of its line in the manifest, or gives 0 if this machine cannot run it. A newer GPU
// architecture, or more CPU features, rates higher.
static long rate_target(const char *needs, const ndt_gpu_info *gpu) {
    char *rest = NULL;
    long count = 1;
    if (gpu) {
        long lowest = strtol(needs, &rest, 10), highest = strtol(rest, NULL, 10);
        return gpu->arch >= lowest && gpu->arch <= highest ? lowest : 0;
    }
    for (; *needs == ' '; needs += 1 + strcspn(needs + 1, " \n"), count++)
        if (!ndt_cpu_offers(needs + 1, strcspn(needs + 1, " \n"))) return 0;
    return count;
}

// Lists the word after `opening` in each line that has it, for a message.
static ndt_line list_words(const Bundle *bundle, const char *opening) {
    ndt_line list = {""};
    for (const char *at = bundle->manifest; (at = strstr(at, opening));) {
        size_t used = strlen(list.text);
        snprintf(list.text + used, sizeof list.text - used, "%s%s", used ? ", " : "",
                 first_word(at += strlen(opening)).name);
    }
    return *list.text ? list : (ndt_line){"none"};
}

static ndt_status choose_target(const Bundle *bundle, ndt_device device, Word *arch) {
    const char *opening = device == NDT_CPU ? "\ntarget cpu " : "\ntarget cuda ";
    const ndt_device_api *cuda = NULL;
    ndt_gpu_info gpu;
    long best = 0;
    if (device == NDT_CUDA) NDT_TRY(ndt_cuda_open(&cuda));
    if (cuda) NDT_TRY(cuda->describe(&gpu));
    for (const char *at = bundle->manifest; (at = strstr(at, opening));) {
        Word name = first_word(at += strlen(opening));
        long rating = rate_target(at + strlen(name.name), cuda ? &gpu : NULL);
        if (rating > best) best = rating, *arch = name;
    }
    if (best) return NDT_OK;
    char wanted[32] = "native";
    if (cuda) sprintf(wanted, "sm_%d", gpu.arch);
    return NDT_FAIL(NDT_ERROR_MODULE,
                    "the bundle %s has no code for this %s (it has: %s); bundle again, and add --arch %s%s",
                    bundle->folder, ndt_device_name(device), list_words(bundle, opening).text, wanted,
                    cuda ? "" : " or a level that it has");
}

// Opens the file that the manifest's line "KIND ARCH WHAT in FILE" names, after verifying its checksum. If there is no
// such line, it succeeds and leaves `*module` alone.
static ndt_status open_listed(const Bundle *bundle, const char *kind, Word arch, const char *what,
                              ndt_module **module) {
    char opening[sizeof(ndt_line) + sizeof arch + 16], ending[32];
    Mapped file;
    snprintf(opening, sizeof opening, "\n%s %s %s in ", kind, arch.name, what);
    const char *line = strstr(bundle->manifest, opening);
    if (!line) return NDT_OK;
    if (!map_file(bundle->folder, first_word(line + strlen(opening)), &file))
        return NDT_FAIL(NDT_ERROR_FILE,
                        "cannot read the bundle's %s: %s. If the bundle has been replaced, load it again", file.path,
                        strerror(errno));
    sprintf(ending, NDT_CHECKSUM_FORMAT, ndt_checksum(file.bytes, file.length));
    unmap_file(&file);
    if (!strstr(strrchr(file.path, '/'), ending))
        return NDT_FAIL(NDT_ERROR_FILE, "the bundle's %s has been damaged, cut short or changed", file.path);
    return ndt_module_open(file.path, module);
}

static ndt_status supply_part(const ndt_supplier *hook, const ndt_part *part, ndt_device device, ndt_module **module) {
    const Bundle *bundle = (const Bundle *)hook;
    const char *name = bundle->module->info.name;
    ndt_line line =
        ndt_show_part(name, part->operand_count ? ndt_op_named(bundle->module, part->name)->info : NULL, part);
    Word arch;
    NDT_TRY(choose_target(bundle, device, &arch));
    NDT_TRY(open_listed(bundle, "part", arch, line.text, module));
    if (*module) return NDT_OK;
    return NDT_FAIL(NDT_ERROR_MODULE,
                    "the bundle %s lacks the kernel '%s %s'. To add it, run again with NDT_RECORD=FILE, which puts "
                    "that line in FILE, and give --used FILE to ndtc bundle",
                    bundle->folder, ndt_device_word(device), line.text);
}

static void release_bundle(ndt_supplier *hook) {
    ndt_free(hook);
}

// Opens a module of the bundle. The module then owns `bundle`, and a failure frees it.
static ndt_status open_module(Bundle *bundle, Word arch, const char *name, ndt_module **module) {
    ndt_status status = open_listed(bundle, "module", arch, name, module);
    char opening[sizeof arch + 16];
    sprintf(opening, "\nmodule %s ", arch.name);
    if (!status && !*module)
        status = NDT_FAIL(NDT_ERROR_MODULE,
                          "the bundle %s has no module '%s' (it has: %s); to add it, give its file to ndtc bundle",
                          bundle->folder, name, list_words(bundle, opening).text);
    if (status) {
        ndt_free(bundle);
        return status;
    }
    bundle->hook = (ndt_supplier){.supply = supply_part, .release = release_bundle};
    bundle->module = *module;
    ndt_module_set_supplier(*module, &bundle->hook);
    return NDT_OK;
}

static bool is_in_use(const Bundle *bundle) {
    for (const ndt_module *library = ndt_next_library(NULL); library; library = ndt_next_library(library)) {
        const Bundle *other = (const Bundle *)library->supplier;
        if (library->supplier->supply == supply_part && !strcmp(other->folder, bundle->folder) &&
            !strcmp(other->manifest, bundle->manifest))
            return true;
    }
    return false;
}

ndt_status ndt_bundle_use(const char *folder) {
    Bundle *bundle = NULL;
    ndt_module *library = NULL;
    ndt_status status = read_bundle(folder, &bundle);
    if (status || is_in_use(bundle)) {
        ndt_free(bundle);
        return status;
    }
    NDT_TRY(open_module(bundle, (Word){"any"}, NDT_LIBRARY_NAME, &library));
    ndt_add_library(library);
    return NDT_OK;
}

ndt_status ndt_bundle_load(const char *folder, const char *name, ndt_device device, ndt_module **module) {
    Bundle *bundle = NULL;
    Word arch;
    *module = NULL;
    NDT_NEED(name, "a name");
    if ((unsigned)device > NDT_CUDA) return NDT_REFUSE("there is no device %d", device);
    NDT_TRY(ndt_bundle_use(folder));
    ndt_status status = read_bundle(folder, &bundle);
    if (!status) status = choose_target(bundle, device, &arch);
    if (!status) return open_module(bundle, arch, name, module);
    ndt_free(bundle);
    return status;
}
