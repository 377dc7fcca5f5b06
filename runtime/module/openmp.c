// Keeps OpenMP working after a module that used it has been closed.
#include "runtime/module/module.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>

static void *_Atomic pause_openmp;

static void stop_threads(void) {
    enum { SOFT = 1 };
    ((int (*)(int))pause_openmp)(SOFT);
}

// OpenMP's idle threads outlive the module that started them, so their library must stay loaded. GNU's threads must
// also be stopped before a fork, by a handler that outlives the module. LLVM's OpenMP has a fork handler of its own.
void ndt_adopt_threads(void *library) {
    Dl_info owner;
    void *symbol = dlsym(library, "omp_pause_resource_all");
    if (!symbol || !dladdr(symbol, &owner)) return;
    dlopen(owner.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
    if (!dlsym(library, "__kmpc_fork_call") && !atomic_exchange(&pause_openmp, symbol))
        pthread_atfork(stop_threads, NULL, NULL);
}
