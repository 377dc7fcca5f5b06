// Tells a user what a module holds: while they wait for its build, and in the cache's list.
#ifndef NDTC_NOTICE_H
#define NDTC_NOTICE_H

#include "build/build.h"

#include <pthread.h>

// Returns one line such as "add rows f32,f32->f32 of ndt_ops, for cuda sm_90".
const char *summarize_program(Context *cx, const Program *program, const char *arch);

// A build that is under way.
typedef struct {
    const char *summary;
    bool is_timed; // whether a thread is waiting to show the summary
    pthread_t timer;
    int wake; // a descriptor that ends the wait
} Notice;

// From here to end_notice, the summary is shown once the user has waited for a second.
void begin_notice(const Context *cx, Notice *notice, const char *summary);
void end_notice(Notice *notice);

#endif
