// The cache of freed GPU blocks that spares.h describes.
#include "runtime/device/spares.h"
#include "runtime/base/lock.h"

#include <string.h>

// A larger block is not worth keeping, because an op on it takes longer than the driver takes to allocate it.
enum { MOST_SPARES = 16, LARGEST_SPARE = 8 << 20 };

static ndt_spare spares[MOST_SPARES]; // oldest first; under the lock
static int count;

static ndt_spare remove_spare(int index) {
    ndt_spare spare = spares[index];
    memmove(spares + index, spares + index + 1, (size_t)(--count - index) * sizeof spare);
    return spare;
}

ndt_spare ndt_spare_keep(ndt_spare spare) {
    if (spare.bytes > LARGEST_SPARE) return spare;
    ndt_lock();
    ndt_spare oldest = count == MOST_SPARES ? remove_spare(0) : (ndt_spare){0};
    spares[count++] = spare;
    ndt_unlock();
    return oldest;
}

ndt_spare ndt_spare_take(int gpu, size_t bytes) {
    ndt_spare spare = {0};
    ndt_lock();
    for (int i = count - 1; i >= 0 && !spare.memory; i--)
        if (spares[i].gpu == gpu && (!bytes || spares[i].bytes == bytes)) spare = remove_spare(i);
    ndt_unlock();
    return spare;
}

size_t ndt_spare_bytes(int gpu) {
    size_t bytes = 0;
    ndt_lock();
    for (int i = 0; i < count; i++) bytes += spares[i].gpu == gpu ? spares[i].bytes : 0;
    ndt_unlock();
    return bytes;
}
