// The interface to a GPU: its memory, streams and graphs. It is a table of functions, so that libndt links to no
// vendor's library. cuda.c fills it in.
#ifndef NDT_DEVICE_H
#define NDT_DEVICE_H

#include "runtime/base/status.h"

typedef struct {
    char name[128];
    int arch; // compute capability: 90 for sm_90
    size_t memory;
    int cuda_version; // the latest that the driver supports: 13020 for 13.2
} ndt_gpu_info;

// These functions work on the GPU that is current in this thread, or else on the first.
typedef struct {
    ndt_status (*describe)(ndt_gpu_info *info);
    ndt_status (*current)(int *gpu);
    ndt_status (*count_multiprocessors)(int *count);
    ndt_status (*allocate)(size_t bytes, void *stream, void **memory);
    // Frees memory after the work on each of `streams`, or with no streams after all work. `gpu` need not be current.
    void (*release)(int gpu, void *memory, size_t bytes, void *const *streams, int count);
    // Allocates pinned host memory, which both sides can reach. It is slow from the device, and is never released.
    ndt_status (*allocate_shared)(size_t bytes, void **memory);
    // Page-locks host memory, so that copies to and from it are asynchronous. If that fails, each such copy waits.
    void (*pin)(void *memory, size_t bytes);
    ndt_status (*measure)(size_t *used, size_t *reserved);
    ndt_status (*trim)(void);
    // Either `to` or `from` may be host memory.
    ndt_status (*copy)(void *to, const void *from, size_t bytes, void *stream);
    ndt_status (*zero)(void *memory, size_t bytes, void *stream);
    ndt_status (*create_stream)(void **stream);
    ndt_status (*follow)(void *stream, void *earlier);
    bool (*is_captured)(void *stream); // whether its work is now being captured in a graph
    ndt_status (*begin_graph)(void *stream);
    ndt_status (*end_graph)(void *stream, ndt_graph **graph);
    ndt_status (*launch_graph)(const ndt_graph *graph, void *stream);
    void (*release_graph)(ndt_graph *graph);
    ndt_status (*wait)(void *stream);
    ndt_status (*wait_for_all)(void);
} ndt_device_api;

// Loads the CUDA driver on first use. Fails, saying why, when there is no driver or no GPU.
NDT_PRIVATE ndt_status ndt_cuda_open(const ndt_device_api **api);
// The same table, or NULL if ndt_cuda_open has not yet succeeded.
const ndt_device_api *ndt_cuda_if_open(void);
// What modules are lent for the GPU. None of it may be called before ndt_cuda_open has succeeded.
extern const ndt_gpu_services ndt_cuda_services;

// stream.c
// Lets ndt_stream_create hand out an idle stream again.
void ndt_stream_recycle(void *stream);

// graph.c
// Whether a graph is known to be being captured, by libndt or by the host, on any stream.
bool ndt_is_capturing(void);
// Registers a function that tells whether the host is capturing a graph. Any thread may call that function.
void ndt_set_capture_test(bool (*is_capturing)(void));
// As ndt_stream_follow, except that work in a graph is ordered with other work only when the graph is launched.
ndt_status ndt_order_streams(void *stream, void *earlier);

#endif
