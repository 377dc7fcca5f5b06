// Captures and launches CUDA graphs, so that a host needs no toolkit to use them. An ndt_graph is the driver's own
// handle.
#include "runtime/device/device.h"

static _Atomic int open_graphs;
static bool (*_Atomic is_host_capturing)(void);

void ndt_set_capture_test(bool (*is_capturing)(void)) {
    is_host_capturing = is_capturing;
}

bool ndt_is_capturing(void) {
    return open_graphs > 0 || (is_host_capturing && is_host_capturing());
}

// The default stream is never captured, though it cannot be used while a stream that it waits for is.
ndt_status ndt_order_streams(void *stream, void *earlier) {
    const ndt_device_api *cuda = ndt_cuda_if_open();
    if (stream == earlier) return NDT_OK;
    bool is_captured = cuda->is_captured(stream);
    if (is_captured != cuda->is_captured(earlier) || (is_captured && (!stream || !earlier))) return NDT_OK;
    return cuda->follow(stream, earlier);
}

ndt_status ndt_graph_begin(void *stream) {
    const ndt_device_api *cuda = NULL;
    if (!stream) return NDT_REFUSE("the default stream cannot be captured; ndt_stream_create makes one that can");
    NDT_TRY(ndt_cuda_open(&cuda));
    NDT_TRY(cuda->begin_graph(stream));
    open_graphs++;
    return NDT_OK;
}

ndt_status ndt_graph_end(void *stream, ndt_graph **graph) {
    const ndt_device_api *cuda = ndt_cuda_if_open();
    *graph = NULL;
    if (!cuda || !stream || !cuda->is_captured(stream)) return NDT_REFUSE("no graph has been begun on this stream");
    if (open_graphs > 0) open_graphs--;
    return cuda->end_graph(stream, graph);
}

ndt_status ndt_graph_launch(const ndt_graph *graph, void *stream) {
    NDT_NEED(graph, "a graph");
    return ndt_cuda_if_open()->launch_graph(graph, stream);
}

void ndt_graph_release(ndt_graph *graph) {
    if (graph) ndt_cuda_if_open()->release_graph(graph);
}
