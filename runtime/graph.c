// CUDA graphs, so that a host needs no toolkit to use them. An ndt_graph is the driver's own handle.
#include "array.h"

ndt_status ndt_graph_begin(void *stream) {
    const ndt_device_api *cuda = NULL;
    if (!stream) return NDT_REFUSE("the default stream cannot be captured; ndt_stream_create makes one that can");
    NDT_TRY(ndt_cuda_open(&cuda));
    return cuda->begin_graph(stream);
}

ndt_status ndt_graph_end(void *stream, ndt_graph **graph) {
    const ndt_device_api *cuda = ndt_cuda_if_open();
    *graph = NULL;
    if (!cuda || !stream || !cuda->is_captured(stream)) return NDT_REFUSE("no graph has been begun on this stream");
    return cuda->end_graph(stream, graph);
}

ndt_status ndt_graph_launch(const ndt_graph *graph, void *stream) {
    NDT_NEED(graph, "a graph");
    return ndt_cuda_if_open()->launch_graph(graph, stream);
}

void ndt_graph_release(ndt_graph *graph) {
    if (graph) ndt_cuda_if_open()->release_graph(graph);
}
