// What the files of bundle/ share.
#ifndef NDTC_BUNDLE_INTERNAL_H
#define NDTC_BUNDLE_INTERNAL_H

#include "bundle/bundle.h"

// parts.c
// The parts of one file to build, for one target.
typedef struct {
    const Precompile *task;
    Request file;
    const Program *program; // its kernels, and the descriptions of its ops
    Parts parts;
    Map chosen;
} Choice;

Choice begin_choice(const Precompile *task, Request file);
// Adds it, once.
void choose_part(Choice *c, ndt_part part);
// With no names, these take all. The second also takes kernels, and products by name.
void choose_ops(Choice *c, Strings names);
void choose_from_library(Choice *c, Strings names);
bool wants_kind(const Choice *c, const Op *op, int kind);
ndt_line show_part(const Program *program, const char *module, const ndt_part *part);
// NULL if there is none.
const Op *op_named(const Program *program, const char *name);

// products.c
#define PRODUCT_NAMES "matmul conv2d attention"
// None if the name is not one of those. `transposes` adds the loops for transposed factors.
void choose_products(Choice *c, const char *name, ndt_dtype dtype, bool transposes);
// Those that the same call may need with more or fewer rows, or on another GPU.
void choose_other_sizes(Choice *c, ndt_part used);
bool is_product_variant(const ndt_tuning_info *tuning, long variant);

// records.c
// A line of a record.
typedef struct {
    const char *path;
    int row;
    Strings words;
    ndt_device device;
    const char *module;
} Use;

typedef VEC(Use) Uses;

Uses read_records(Context *cx, Strings paths);
// Says whether any is of this module and device.
bool choose_used(Choice *c, const char *module, Uses uses);

// batches.c
typedef VEC(Request) Requests;

int count_jobs(const Precompile *task);
// Cuts the parts into even batches of at most `most`.
void add_batches(Arena *arena, Requests *requests, Request file, Parts parts, int most);
// Returns how many parts and whole files they are.
int build_batches(const Precompile *task, Requests requests);

// files.c
// One shared object of a bundle.
typedef struct {
    Request request;
    const char *module;
    const Program *program; // NULL for the library's descriptions, which suit every target
} Member;

typedef VEC(Member) Members;

// `targets` is their lines of the manifest.
Bundled write_bundle(const Precompile *task, const char *folder, const char *depfile, const char *targets,
                     Members members);

#endif
