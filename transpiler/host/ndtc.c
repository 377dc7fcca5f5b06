// The public functions of libndtc, which include/ndtc.h describes.
#include "ndtc.h"
#include "host/host.h"
#include "syntax/syntax.h"

#include <limits.h>
#include <stdio.h>

void ndtc_init(void) {
    ndt_set_library(open_library);
}

static ndt_status load(const char *path, Bytes content, ndt_device device, unsigned flags,
                       const char *const *include_dirs, ndt_module **module) {
    if ((unsigned)device > NDT_CUDA) return NDT_REFUSE("there is no device %d", device);
    if (flags & ~(unsigned)(NDTC_CHECK | NDTC_STRICT_FP | NDTC_DEBUG | NDTC_NO_CHECK))
        return NDT_REFUSE("the flags %#x are unknown", flags);
    if (flags & NDTC_CHECK && flags & NDTC_NO_CHECK)
        return NDT_REFUSE("NDTC_CHECK and NDTC_NO_CHECK exclude each other");
    Options options = {
        .no_check = flags & NDTC_NO_CHECK,
        .strict_fp = flags & NDTC_STRICT_FP,
        .debug = flags & NDTC_DEBUG,
        .target = device,
    };
    Request request = {
        .path = path,
        .content = content,
        .include_dirs.items = (const char **)include_dirs,
        .options = options,
        .target_given = true,
        .wanted.kind = WANT_NO_LOOPS,
    };
    while (include_dirs && include_dirs[request.include_dirs.count]) request.include_dirs.count++;
    ndtc_init();
    return load_module(request, module);
}

ndt_status ndtc_load_file(const char *path, ndt_device device, unsigned flags, const char *const *include_dirs,
                          ndt_module **module) {
    *module = NULL;
    return path ? load(path, (Bytes){0}, device, flags, include_dirs, module) : NDT_REFUSE("the path is NULL");
}

ndt_status ndtc_load_string(const char *name, const char *source, ndt_device device, unsigned flags,
                            const char *const *include_dirs, ndt_module **module) {
    char path[PATH_MAX];
    *module = NULL;
    if (!name || !source || !*name || snprintf(path, sizeof path, "%s.py", name) >= (int)sizeof path)
        return NDT_REFUSE("a kernel file needs a name and a text");
    if (strlen(source) > SOURCE_LIMIT)
        return NDT_REFUSE("%s is too large: a kernel file can have at most %zu MiB", path, SOURCE_LIMIT >> 20);
    return load(path, (Bytes){source, strlen(source)}, device, flags, include_dirs, module);
}
