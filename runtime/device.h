// An accelerator, reached through a table of functions so that libndt links to no vendor's library.
#ifndef NDT_DEVICE_H
#define NDT_DEVICE_H

#include "ndt.h"

#include <stddef.h>

typedef struct {
    char name[128];
    int arch; // compute capability: 90 for sm_90
    size_t memory;
} ndt_gpu_info;

typedef struct {
    // These work on the device that is current in this thread, or else the first.
    ndt_status (*describe)(ndt_gpu_info *info);
    // `host_visible` memory can be read and written from both sides, and is slow from the device.
    ndt_status (*allocate)(size_t bytes, bool host_visible, void **memory);
    void (*release)(void *memory, bool host_visible);
    // Either way between host and device; waits for the default stream.
    ndt_status (*copy)(void *to, const void *from, size_t bytes);
} ndt_device_api;

// Loads the CUDA driver on first use. Fails, saying why, when there is no driver or no GPU.
ndt_status ndt_cuda_open(const ndt_device_api **api);

#endif
