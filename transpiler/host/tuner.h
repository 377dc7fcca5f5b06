// What the files that replace prebuilt code with tuned loops share.
#ifndef NDTC_TUNER_H
#define NDTC_TUNER_H

#include "host/host.h"
#include "prebuilt/prebuilt.h"

#include <stdatomic.h>

// What NDT_TUNE asks for.
typedef enum { TUNE_AUTO, TUNE_ALWAYS, TUNE_NEVER } TuningMode;

// background.c
typedef enum { NOT_BUILT, BEING_BUILT, BUILT, UNBUILDABLE } BuildState;

// A build that runs while the program goes on.
typedef struct Background {
    Request request;
    _Atomic BuildState state;
    ndt_module *module;      // once it is BUILT, if there is no cache to keep it in
    struct Background *next; // in the queue
} Background;

// Queues a build into the cache. Its state ends as BUILT or UNBUILDABLE, or as NOT_BUILT if a fork has cancelled it.
void build_in_background(Background *build);

// tuner.c
Request library_part_request(const ndt_part *part, ndt_device device);
// Gives a module that holds the part as prebuilt code, or NULL if the prebuilt library lacks it.
ndt_status open_stand_in(const ndt_part *part, TuningMode mode, ndt_module **module);

#endif
