// Finds the calling thread's stack. libndt includes this file, and the compiler also copies the piece that starts with
// `//:` into generated code, for a module that runs without libndt.
#ifndef NDT_STACK_H
#define NDT_STACK_H

#include <stdint.h>

//: ndt_measure_stack
// Gives the size, or 1 if it is not known.
#include <pthread.h>
#ifndef __USE_GNU
int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes);
#endif
static inline uintptr_t ndt_measure_stack(uintptr_t *bottom) {
    pthread_attr_t attributes;
    void *lowest = NULL;
    size_t size = 1;
    if (!pthread_getattr_np(pthread_self(), &attributes)) {
        pthread_attr_getstack(&attributes, &lowest, &size);
        pthread_attr_destroy(&attributes);
    }
    *bottom = (uintptr_t)lowest;
    return size;
}

#endif
