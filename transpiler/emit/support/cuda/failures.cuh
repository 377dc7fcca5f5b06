// Support code for CUDA: where device code records a failure, and how the host waits for it.

//: ndt_has_queued
// Whether this thread has queued device code that can fail, since it last asked or waited.
static __thread bool ndt_has_queued;

//: ndt_may_yet_fail
static int ndt_may_yet_fail(void) {
    bool answer = ndt_has_queued;
    ndt_has_queued = false;
    return answer;
}

//: ndt_device_faults
// Each stream has a fault record of its own, so that a failure on one neither stops another nor is reported to it. A
// graph may be launched on any stream, so each graph has a record too, which every wait reads. The graphs' records go
// down from NDT_GRAPHS and are reused in rotation. The streams' go up from there, and streams past the 1023rd share the
// last.
enum { NDT_GRAPHS = 256, NDT_STREAMS = 1024 };
static __device__ ndt_fault ndt_device_faults[NDT_GRAPHS + NDT_STREAMS];
static unsigned ndt_graph_count;

//: ndt_stream_slot
// A stream takes a slot when a kernel that can fail is first launched on it. Until then its slot is -1.
static int ndt_stream_slot(cudaStream_t stream, bool launches) {
    static cudaStream_t streams[1023];
    static int count;
    int slot = 0;
    pthread_mutex_lock(&ndt_lock);
    while (slot < count && streams[slot] != stream) slot++;
    if (slot == count && count < 1023) {
        if (launches)
            streams[count++] = stream;
        else
            slot = -1;
    }
    pthread_mutex_unlock(&ndt_lock);
    return slot;
}

//: ndt_graph_fault
//+ ndt_device_faults
// Gives the fault record for the kernels that one stream adds to a graph. Each launch of the graph starts afresh, so a
// failure that has not yet been reported stops none of it.
static ndt_fault *ndt_graph_fault(ndt_fault *records, cudaStream_t stream, unsigned long long capture) {
    static cudaStream_t streams[NDT_GRAPHS];
    static unsigned long long captures[NDT_GRAPHS];
    int slot = 0;
    pthread_mutex_lock(&ndt_lock);
    while (slot < NDT_GRAPHS && (streams[slot] != stream || captures[slot] != capture)) slot++;
    bool is_new = slot == NDT_GRAPHS;
    if (is_new) slot = NDT_GRAPHS - 1 - __atomic_fetch_add(&ndt_graph_count, 1, __ATOMIC_RELAXED) % NDT_GRAPHS;
    streams[slot] = stream;
    captures[slot] = capture;
    pthread_mutex_unlock(&ndt_lock);
    if (is_new) cudaMemsetAsync(&records[slot].stops, 0, sizeof records->stops, stream);
    return records + slot;
}

//: ndt_device_fault
static ndt_fault *ndt_device_fault(cudaStream_t stream) {
    ndt_fault *records = NULL;
    cudaStreamCaptureStatus state = cudaStreamCaptureStatusNone;
    unsigned long long capture = 0;
    if (cudaGetSymbolAddress((void **)&records, ndt_device_faults)) return NULL;
    if (stream && !cudaStreamGetCaptureInfo(stream, &state, &capture) && state)
        return ndt_graph_fault(records, stream, capture);
    ndt_has_queued = true;
    return records + NDT_GRAPHS + ndt_stream_slot(stream, true);
}

//: ndt_has_failed
// Whether an earlier failure stops this kernel. The whole block takes one answer, so that no thread is left waiting for
// another.
NDT_DEVICE bool ndt_has_failed(const ndt_fault *fault) {
    return __syncthreads_or(*(const volatile int32_t *)&fault->stops);
}

//: ndt_is_captured
// The default stream counts as captured while a stream that it waits for is.
static bool ndt_is_captured(cudaStream_t stream) {
    cudaStreamCaptureStatus state = cudaStreamCaptureStatusNone;
    return (cudaStreamIsCapturing(stream, &state) && cudaGetLastError() == cudaErrorStreamCaptureImplicit) || state;
}

//: ndt_fetch
// Copies to the host, and waits for the stream. A captured stream is refused before CUDA sees it, so that its graph
// stays whole.
template <class T> static cudaError_t ndt_fetch(T *to_host, const T *from_device, cudaStream_t stream, int count = 1) {
    if (ndt_is_captured(stream)) return cudaErrorStreamCaptureUnsupported;
    ndt_beside_captures allowed;
    cudaError_t status =
        count ? cudaMemcpyAsync(to_host, from_device, count * sizeof(T), cudaMemcpyDeviceToHost, stream) : cudaSuccess;
    return status ? status : cudaStreamSynchronize(stream);
}

//: ndt_wait sound
static bool ndt_wait(ndt_fault *fault, cudaStream_t stream) {
    cudaError_t status = ndt_fetch(fault, fault, stream, 0);
    return status && ndt_fail(fault, -1, status, 0);
}

//: ndt_wait
// Waits for the stream and collects any failure of its device code, or of a graph's, which comes before any that the
// host has seen. Reading records takes several microseconds, which a stream that has none is spared.
#include <stdlib.h>
static bool ndt_wait(ndt_fault *fault, cudaStream_t stream) {
    int graphs = (int)ndt_min_i64(__atomic_load_n(&ndt_graph_count, __ATOMIC_RELAXED), NDT_GRAPHS);
    int slot = ndt_stream_slot(stream, false), skipped = graphs || slot < 0 ? 0 : slot;
    int count = graphs + slot + 1 - skipped;
    ndt_fault *records = NULL, *found = (ndt_fault *)calloc(count + 1, sizeof *found);
    cudaError_t status = !found  ? cudaErrorMemoryAllocation
                         : count ? cudaGetSymbolAddress((void **)&records, ndt_device_faults)
                                 : cudaSuccess;
    if (records) records += NDT_GRAPHS - graphs + skipped;
    if (!status) status = ndt_fetch(found, records, stream, count);
    bool has_failed = false;
    for (int i = 0; found && i < count; i++) {
        if (!found[i].site || (i >= graphs && i + 1 < count)) continue;
        ndt_beside_captures allowed;
        *fault = found[i];
        has_failed = true;
        cudaMemsetAsync(records + i, 0, i < graphs ? sizeof found->site : sizeof *found, stream);
        cudaStreamSynchronize(stream);
    }
    free(found);
    ndt_has_queued = false;
    return has_failed || (status && ndt_fail(fault, -1, status, 0));
}

//: ndt_report cuda
static int ndt_report(ndt_fault *fault, cudaStream_t stream) {
    ndt_wait(fault, stream);
    cudaGetLastError(); // clears the error, which the next launch would take for its own
    int site = fault->site < 0 ? 0 : fault->site;
    size_t length = ndt_describe(ndt_sites[site].message, fault->values);
    if (ndt_sites[site].from_cuda && length < sizeof ndt_message)
        snprintf(ndt_message + length, sizeof ndt_message - length, ": %s",
                 fault->values[0] == cudaErrorStreamCaptureUnsupported
                     ? "the call must wait for the GPU, so it cannot be captured in a graph"
                     : cudaGetErrorString((cudaError_t)fault->values[0]));
    return 1;
}

//: ndt_wait_unless_captured
static bool ndt_wait_unless_captured(ndt_fault *fault, cudaStream_t stream) {
    return !ndt_is_captured(stream) && ndt_wait(fault, stream);
}

//: ndt_synchronize
static int ndt_synchronize(void *stream) {
    ndt_fault fault = {};
    return ndt_wait(&fault, (cudaStream_t)stream) && ndt_report(&fault, (cudaStream_t)stream);
}
