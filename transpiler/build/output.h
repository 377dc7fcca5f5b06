// The files that a build leaves for the user, as opposed to those in the cache.
#ifndef NDTC_OUTPUT_H
#define NDTC_OUTPUT_H

#include "build/build.h"

// output.c
typedef enum { OUTPUT_SOURCE, OUTPUT_LIBRARY, OUTPUT_MANIFEST, OUTPUT_DEPFILE, OUTPUT_NPY } OutputKind;

// Fails if a file is there that ndtc did not write. A command claims all of its outputs before it writes any.
void claim_output(Context *cx, const char *path, OutputKind kind);
// Writes the file, and makes its folder if need be. If this fails, any earlier file is left whole.
void write_file(Context *cx, const char *path, Bytes content, mode_t mode);

// depfile.c. These functions do nothing if `depfile` is NULL.
// Claims the depfile, and returns the text to write to it.
const char *prepare_depfile(Context *cx, const char *depfile, const char *target, Strings sources);
void write_depfile(Context *cx, const char *depfile, const char *rule);

#endif
