// Says where a module's device code records a failure, and collects it for the host. driver.h says how this file is
// used.
//
// Each stream has a fault record of its own, so that a failure on one neither stops another nor is reported to it. A
// graph may be launched on any stream, so each graph has a record too, which every wait reads. The graphs' records go
// down from NDT_GRAPH_FAULTS and are reused in rotation. The streams' go up from there, and once there are more streams
// than records, the rest share the last.
//
// Copying a record to the host takes longer than a short kernel. So a stream's record that is read again and again gets
// the address of an alarm, which a failure rings. Until that has rung, a wait has nothing to copy.
#ifndef NDT_FAULTS_H
#define NDT_FAULTS_H

#include "runtime/device/kernels.h"

//: ndt_stream_slot
// A stream takes a slot when a kernel that can fail is first launched on it. Until then its slot is -1.
static int ndt_stream_slot(ndt_code_state *state, void *stream, bool launches) {
    int slot = 0;
    while (slot < state->stream_count && state->streams[slot] != stream) slot++;
    if (slot < state->stream_count || slot == NDT_STREAM_FAULTS - 1) return slot;
    if (!launches) return -1;
    state->streams[state->stream_count++] = stream;
    return slot;
}

//: ndt_find_fault
// Gives the fault record for the kernels that one stream adds to a graph. Each launch of the graph starts afresh, so a
// failure that has not yet been reported stops none of it.
NDT_SELDOM ndt_fault *ndt_graph_fault(ndt_code_state *state, ndt_fault *records, void *stream, uint64_t capture) {
    for (int slot = 0; slot < NDT_GRAPH_FAULTS; slot++)
        if (state->graphs[slot].stream == stream && state->graphs[slot].capture == capture) return records + slot;
    int slot = NDT_GRAPH_FAULTS - 1 - (int)(state->graph_count++ % NDT_GRAPH_FAULTS);
    state->graphs[slot].stream = stream;
    state->graphs[slot].capture = capture;
    ndt_driver.fill(&records[slot].stops, 0, sizeof records->stops, stream);
    return records + slot;
}
static ndt_fault *ndt_find_fault(ndt_gpu_code *code, void *stream, int *is_in_graph) {
    ndt_loaded_code *loaded = NULL;
    ndt_fault *record = NULL;
    uint64_t capture = 0;
    pthread_mutex_lock(&ndt_code_lock);
    if (!ndt_find_code(code, &loaded)) {
        ndt_code_state *state = (ndt_code_state *)code->state;
        if (!stream || ndt_driver.stream_capture(stream, is_in_graph, &capture, NULL, NULL, NULL)) *is_in_graph = false;
        record = *is_in_graph ? ndt_graph_fault(state, loaded->faults, stream, capture)
                              : loaded->faults + NDT_GRAPH_FAULTS + ndt_stream_slot(state, stream, true);
    }
    pthread_mutex_unlock(&ndt_code_lock);
    return record;
}

//: ndt_fetch_bytes
// A captured stream is refused before CUDA sees it, so that its graph stays whole.
static int ndt_fetch_bytes(void *to_host, const void *from_device, uint64_t bytes, void *stream) {
    int status = ndt_enter_context();
    if (status || ndt_stream_is_captured(stream)) return status ? status : NDT_CUDA_CAPTURED;
    NDT_BESIDE_CAPTURES;
    if (bytes) status = ndt_driver.copy(to_host, from_device, bytes, stream);
    return status ? status : ndt_driver.stream_wait(stream);
}

//: ndt_make_alarm
NDT_SELDOM ndt_alarm *ndt_make_alarm(void) {
    enum { NDT_PAGE = 4096, NDT_MAPPED = 2 };
    NDT_BESIDE_CAPTURES;
    ndt_alarm *alarm = (ndt_alarm *)aligned_alloc(NDT_PAGE, NDT_PAGE);
    if (alarm && !ndt_driver.host_register(__builtin_memset(alarm, 0, NDT_PAGE), NDT_PAGE, NDT_MAPPED)) {
        if (!ndt_driver.host_address((void **)&alarm->on_device, alarm, 0)) return alarm;
        ndt_driver.host_unregister(alarm);
    }
    free(alarm);
    return NULL;
}

//: ndt_set_alarm
// Points the record to the alarm. A failure that comes before this is found by the copy that follows it.
NDT_SELDOM bool ndt_set_alarm(ndt_fault *record, const ndt_alarm *alarm, void *stream) {
    NDT_BESIDE_CAPTURES;
    return !ndt_stream_is_captured(stream) &&
           !ndt_driver.copy((void *)&record->alarm, (const void *)&alarm->on_device, sizeof record->alarm, stream);
}

//: ndt_collect_fault
// One copy brings the graphs' records, the stream's own, and those between them.
static int ndt_collect_fault(ndt_gpu_code *code, void *stream, ndt_fault *fault) {
    ndt_loaded_code *loaded = NULL;
    pthread_mutex_lock(&ndt_code_lock);
    ndt_code_state *state = (ndt_code_state *)code->state;
    int graphs = !state ? 0 : state->graph_count < NDT_GRAPH_FAULTS ? (int)state->graph_count : NDT_GRAPH_FAULTS;
    int slot = state ? ndt_stream_slot(state, stream, false) : -1, skipped = graphs || slot < 0 ? 0 : slot;
    int count = graphs + slot + 1 - skipped, status = count ? ndt_find_code(code, &loaded) : 0;
    if (loaded && !graphs && ++loaded->reads == 2) loaded->alarm = ndt_make_alarm();
    ndt_alarm *alarm = loaded && !graphs ? loaded->alarm : NULL;
    pthread_mutex_unlock(&ndt_code_lock);
    bool is_set = alarm && __atomic_load_n(&alarm->is_set[slot], __ATOMIC_ACQUIRE);
    if (!status && (!count || is_set)) status = ndt_fetch_bytes(NULL, NULL, 0, stream);
    if (status || !count || (is_set && !__atomic_load_n(&alarm->has_rung, __ATOMIC_ACQUIRE))) return status;
    ndt_fault *records = loaded->faults + NDT_GRAPH_FAULTS - graphs + skipped;
    ndt_fault *found = (ndt_fault *)calloc((size_t)count, sizeof *found);
    if (!found) return NDT_CUDA_NO_MEMORY;
    bool sets = alarm && !is_set && ndt_set_alarm(records, alarm, stream);
    status = ndt_fetch_bytes(found, records, (size_t)count * sizeof *found, stream);
    for (int i = 0; i < count; i++) {
        if (!found[i].site || (i >= graphs && i + 1 < count)) continue;
        NDT_BESIDE_CAPTURES;
        *fault = found[i];
        ndt_driver.fill(records + i, 0, i < graphs ? sizeof found->site : __builtin_offsetof(ndt_fault, alarm), stream);
        ndt_driver.stream_wait(stream);
    }
    if (sets && !status) __atomic_store_n(&alarm->is_set[slot], true, __ATOMIC_RELEASE);
    free(found);
    return status;
}

#endif
