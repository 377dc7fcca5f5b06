// The mutex behind lock.h. It is held across a fork, so that the child never inherits it from a thread that is gone.
#include "runtime/base/lock.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void ndt_lock(void) {
    pthread_mutex_lock(&lock);
}

void ndt_unlock(void) {
    pthread_mutex_unlock(&lock);
}

// The handler that is registered first runs last before a fork, so code may take this lock while it holds another.
__attribute__((constructor(101))) static void survive_fork(void) {
    pthread_atfork(ndt_lock, ndt_unlock, ndt_unlock);
}
