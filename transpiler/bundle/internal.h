// What the files of bundle/ share. The work has three steps:
//
//   choose   ops.c, products.c and records.c add parts to a Choice, which parts.c keeps free of repeats;
//   build    batches.c compiles the parts into the cache, many to a module and many modules at once;
//   write    write.c copies the modules from the cache into a bundle's folder.
//
// warm.c runs the first two steps. bundle.c runs all three, for each target that targets.c lists.
#ifndef NDTC_BUNDLE_INTERNAL_H
#define NDTC_BUNDLE_INTERNAL_H

#include "bundle/bundle.h"

typedef VEC(Request) Requests;

// parts.c
// The parts to build of one file, for one target.
typedef struct {
    const Precompile *task;
    Request file;
    const Program *program; // holds the file's kernels, and the descriptions of its ops
    Parts parts;
    Map chosen; // has a key for each of `parts`
} Choice;

// Checks the file, and returns a choice with no parts.
Choice begin_choice(const Precompile *task, Request file);
// Adds the part, unless it has been chosen already.
void choose_part(Choice *c, ndt_part part);
// Spells the part as a record or a manifest does.
ndt_line show_part(const Program *program, const char *module, const ndt_part *part);
// Returns NULL if the program has no such op.
const Op *op_named(const Program *program, const char *name);

// ops.c
// Chooses the loops of the named ops, or of all ops if `names` is empty.
void choose_ops(Choice *c, Strings names);
// Does the same for the standard library, where a name may also be that of a kernel or a product.
void choose_from_library(Choice *c, Strings names);
// Says whether the op has this kind of loop, and one of the task's layouts needs it.
bool wants_kind(const Choice *c, const Op *op, int kind);

// products.c
// Chooses nothing unless `name` is a product's. `transposes` adds the loops for transposed factors.
void choose_products(Choice *c, const char *name, ndt_dtype dtype, bool transposes);
// Chooses the loops that the call which used this one may need with more or fewer rows, or on another GPU.
void choose_other_sizes(Choice *c, ndt_part used);
bool is_product_variant(const ndt_tuning_info *tuning, long variant);

// records.c
// A line of a record, which says that a run used one part.
typedef struct {
    const char *path; // of the record
    int row;
    Strings words;
    ndt_device device;
    const char *module;
} Use;

typedef VEC(Use) Uses;

Uses read_records(Context *cx, Strings paths);
// Chooses the parts for those uses that are of this module and the choice's device. Says whether there were any.
bool choose_used(Choice *c, const char *module, Uses uses);

// targets.c
// Returns a request for each distinct architecture that a bundle is for.
Requests list_targets(const Precompile *task, Uses uses);
// Appends the target's line of the manifest.
void describe_target(Context *cx, const Request *target, Text *out);

// batches.c
// Returns how many compilers may run at once.
int count_jobs(const Precompile *task);
// Cuts the parts into batches of nearly equal size, none above `most`, and appends a request for each.
void add_batches(Arena *arena, Requests *requests, Request file, Parts parts, int most);
// Builds the requests into the cache, and returns how many parts and whole files they hold.
int build_batches(const Precompile *task, Requests requests);

// write.c
// One shared object of a bundle.
typedef struct {
    Request request;
    const char *module;
    const Program *program; // NULL for the descriptions of the library's ops, which suit every target
} Member;

typedef VEC(Member) Members;

// `targets` holds the manifest's lines that describe the targets.
Bundled write_bundle(const Precompile *task, const char *folder, const char *depfile, const char *targets,
                     Members members);

#endif
