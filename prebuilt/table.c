// The one symbol that the prebuilt library exports, which lists the batches that generate.c writes.
#include "prebuilt/prebuilt.h"

extern const char LIBRARY_IDENTITY[];

// meson.build defines BATCHES(X) as X(0) X(1) and so on.
#define X(number) extern const ndt_module_info ndt_batch_##number;
BATCHES(X)
#undef X

#define X(number) &ndt_batch_##number,
static const ndt_module_info *const LISTED[] = {BATCHES(X)};

__attribute__((visibility("default")))
const PrebuiltLibrary ndt_prebuilt_library = {LIBRARY_IDENTITY, sizeof LISTED / sizeof *LISTED, LISTED};
