// This file decides which stream a call runs on, what must wait for what, and when other Python threads may run.
//
// A call runs on the stream that the user has set; or else on the one that the owner of its first foreign array is
// using; or else at its first array's home. It follows every array's home, and each home then follows it.
#include "binding.h"

#include "runtime/module/interrupt.h"

#include <unistd.h>

enum { MOST_UNSETTLED = 16 };

// These are CUDA's handles for its two default streams. libndt spells the legacy one as NULL.
#define LEGACY_STREAM ((void *)1)
#define PER_THREAD_STREAM ((void *)2)

static _Thread_local struct {
    PyThreadState *paused;
    bool has_stream, paused_for_work;
    enum { UNASKED, MAIN, OTHER } role; // Only the main thread handles signals.
    void *stream;
} thread;

// The GIL protects these two variables.
static PyObject *lasting; // This dict maps a stream's handle to its owner, which it keeps alive.
static struct {
    void *streams[MOST_UNSETTLED]; // Device code on these streams may have failed without being reported.
    int count;
} unsettled;

void *pause_python(void) {
    return thread.paused ? NULL : (thread.paused = PyEval_SaveThread());
}

void resume_python(void *state) {
    if (!state) return;
    thread.paused = NULL;
    PyEval_RestoreThread(state);
}

bool is_long(const ndt_view *view) {
    return ndt_view_count(view) > LONG_WORK;
}

void work_open(Work *work, ndt_device device) {
    work->stream = NULL;
    work->on_gpu = device == NDT_CUDA;
    work->is_chosen = work->is_shared = work->must_wait = work->is_from_graph = false;
    work->home_count = 0;
}

void work_add(Work *work, const ndt_array *array, bool is_foreign) {
    if (array->view.device == NDT_CPU) return;
    const ndt_buffer *buffer = array->buffer;
    if (!work->home_count || (is_foreign && !work->is_chosen)) work->stream = buffer->home;
    work->on_gpu = true;
    work->is_chosen |= is_foreign;
    work->is_shared |= buffer->sharing != NDT_UNSHARED;
    work->is_from_graph |= buffer->is_in_graph;
    work->must_wait |= buffer->sharing == NDT_SHARED_BLINDLY;
    for (unsigned i = 0; i < work->home_count && i < MOST_HOMES; i++)
        if (work->homes[i] == buffer->home) return;
    if (work->home_count < MOST_HOMES) work->homes[work->home_count] = buffer->home;
    work->home_count++;
}

// A graph that is being captured cannot be joined to a stream outside it, and is ordered when it is launched.
static ndt_status join_homes(const Work *work, bool is_before) {
    const ndt_device_api *cuda = ndt_cuda_if_open();
    if (work->home_count > MOST_HOMES) return cuda->is_captured(work->stream) ? NDT_OK : cuda->wait_for_all();
    for (unsigned i = 0; i < work->home_count; i++) {
        void *home = work->homes[i];
        if (home == work->stream || (cuda->is_captured(work->stream) && (!home || !cuda->is_captured(home)))) continue;
        NDT_TRY(is_before ? cuda->follow(work->stream, home) : cuda->follow(home, work->stream));
    }
    return NDT_OK;
}

// Runs Python's signal handlers, and says whether one raised an exception, which stays set. A handler may call ndt
// again.
static bool handle_signals(void) {
    resume_python(thread.paused);
    thread.paused_for_work = false;
    bool has_raised = PyErr_CheckSignals();
    thread.paused_for_work = pause_python();
    return has_raised;
}

static bool is_watched(const Work *work) {
    if (!thread.paused_for_work || work->on_gpu) return false;
    if (!thread.role) thread.role = gettid() == getpid() ? MAIN : OTHER;
    return thread.role == MAIN;
}

ndt_status work_begin(Work *work, bool is_long_work) {
    if (!is_long_work && !work->on_gpu) return NDT_OK;
    void *captured = work->on_gpu ? find_torch_capture() : NULL;
    thread.paused_for_work = pause_python();
    if (is_watched(work)) ndt_begin_watch(handle_signals);
    if (!work->on_gpu) return NDT_OK;
    if (thread.has_stream || (captured && !work->is_chosen))
        work->stream = thread.has_stream ? thread.stream : captured;
    // A graph may have been launched on any stream.
    if (work->is_from_graph && !ndt_is_capturing() && !ndt_cuda_if_open()->is_captured(work->stream))
        NDT_TRY(ndt_cuda_if_open()->wait_for_all());
    return join_homes(work, true);
}

static bool note_unsettled(void *stream) {
    for (int i = 0; i < unsettled.count; i++)
        if (unsettled.streams[i] == stream) return true;
    if (unsettled.count == MOST_UNSETTLED && !settle_errors()) return false;
    if (unsettled.count < MOST_UNSETTLED) unsettled.streams[unsettled.count++] = stream;
    return true;
}

bool work_end(Work *work, ndt_status status) {
    bool may_fail = false;
    if (work->on_gpu && ndt_cuda_if_open()) {
        ndt_status joined = join_homes(work, false);
        if (!status) status = joined;
        may_fail = ndt_may_yet_fail();
        // Another library's synchronisation would not report ndt's error, and its user would read a wrong result.
        if ((work->must_wait || (may_fail && work->is_shared)) && !ndt_cuda_if_open()->is_captured(work->stream)) {
            status = status ? (ndt_cuda_if_open()->wait(work->stream), status) : ndt_stream_synchronize(work->stream);
            may_fail = false;
        }
    }
    bool is_interrupted = is_watched(work) && ndt_end_watch();
    if (thread.paused_for_work) {
        thread.paused_for_work = false;
        resume_python(thread.paused);
    }
    if (is_interrupted) return false;
    return status ? succeeded(status) : !may_fail || note_unsettled(work->stream);
}

bool settle_errors(void) {
    if (unsettled.count && ndt_is_capturing()) return true;
    for (int i = 0; i < unsettled.count; i++)
        // No stream may be waited for during a capture.
        if (ndt_cuda_if_open()->is_captured(unsettled.streams[i])) return true;
    while (unsettled.count > 0) {
        void *stream = unsettled.streams[--unsettled.count], *state = pause_python();
        ndt_status status = ndt_stream_synchronize(stream);
        resume_python(state);
        if (!succeeded(status)) return false;
    }
    return true;
}

PyObject *synchronize(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(unused)) {
    void *state = pause_python();
    ndt_status status = ndt_cuda_if_open() ? ndt_cuda_if_open()->wait_for_all() : NDT_OK;
    if (!status) status = ndt_stream_synchronize(NULL); // This call reports the failures of graphs.
    resume_python(state);
    return succeeded(status) && settle_errors() ? Py_NewRef(Py_None) : NULL;
}

PyObject *set_threads(PyObject *Py_UNUSED(self), PyObject *count) {
    int number = 0;
    if (count != Py_None && !PyArg_Parse(count, "i", &number)) return NULL;
    return succeeded(ndt_set_threads(number)) ? Py_NewRef(Py_None) : NULL;
}

PyObject *get_threads(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(unused)) {
    return PyLong_FromLong(ndt_get_threads());
}

static bool keep_stream(PyObject *handle, PyObject *owner) {
    return (lasting || (lasting = PyDict_New())) &&
           (PyDict_Contains(lasting, handle) > 0 || !PyDict_SetItem(lasting, handle, owner));
}

// Returns PyTorch's current stream object, or NULL if PyTorch has not started CUDA. Asking for it would start CUDA.
static PyObject *current_torch_stream(void) {
    PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), "torch.cuda");
    PyObject *is_started = module ? PyObject_CallMethod(module, "is_initialized", NULL) : NULL;
    PyObject *stream = is_started == Py_True ? PyObject_CallMethod(module, "current_stream", NULL) : NULL;
    Py_XDECREF(is_started);
    return stream;
}

static PyObject *current_cupy_stream(void) {
    PyObject *module = PyDict_GetItemString(PyImport_GetModuleDict(), "cupy.cuda");
    return module ? PyObject_CallMethod(module, "get_current_stream", NULL) : NULL;
}

bool find_library_stream(const char *library, void **stream) {
    bool is_torch = !strcmp(library, "torch");
    PyObject *owner = is_torch ? current_torch_stream() : current_cupy_stream();
    const char *handle_name = is_torch ? "cuda_stream" : "ptr";
    PyObject *handle = owner ? find_attribute(owner, handle_name) : NULL;
    void *found = handle ? PyLong_AsVoidPtr(handle) : NULL;
    bool is_known = handle && !PyErr_Occurred() && found != PER_THREAD_STREAM && keep_stream(handle, owner);
    Py_XDECREF(owner), Py_XDECREF(handle);
    PyErr_Clear();
    if (is_known) *stream = found == LEGACY_STREAM ? NULL : found;
    return is_known;
}

bool is_lasting_stream(void *stream) {
    if (!stream) return true;
    PyObject *handle = PyLong_FromVoidPtr(stream);
    bool is_kept = handle && lasting && PyDict_Contains(lasting, handle) > 0;
    Py_XDECREF(handle);
    PyErr_Clear();
    void *current = NULL;
    return is_kept || (find_library_stream("torch", &current) && current == stream) ||
           (find_library_stream("cupy", &current) && current == stream);
}

PyObject *set_stream(PyObject *Py_UNUSED(self), PyObject *args) {
    PyObject *handle = NULL, *owner = NULL;
    if (!PyArg_ParseTuple(args, "OO", &handle, &owner)) return NULL;
    void *stream = handle == Py_None ? NULL : PyLong_AsVoidPtr(handle);
    if (PyErr_Occurred() || !keep_stream(handle, owner)) return NULL;
    PyObject *earlier = thread.has_stream ? PyLong_FromVoidPtr(thread.stream) : Py_NewRef(Py_None);
    thread.has_stream = handle != Py_None;
    // The per-thread default stream cannot order arrays that threads share. The legacy stream is used in its place,
    // since CUDA orders the two with each other.
    thread.stream = stream == LEGACY_STREAM || stream == PER_THREAD_STREAM ? NULL : stream;
    return earlier;
}
