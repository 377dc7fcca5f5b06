// This file decides which Pythons may import the binding, whose types and tables are global to the process and rely on
// the GIL.
#include "binding.h"

static bool has_ended;

static void note_end(void) {
    has_ended = true;
}

bool is_supported_python(const char *name) {
    // Python's symbols are weak, so the loader does not refuse an interpreter that lacks some or all of them.
    if (!PyErr_Format) return false;
    if (!&Py_Version) return FAIL(PyExc_ImportError, "%s needs Python 3.11 or later", name);
    // A free-threaded Python lays its objects out differently, so it is refused before any object is touched.
    return !strstr(Py_GetVersion(), "free-threading") ||
           FAIL(PyExc_ImportError, "%s does not support free-threaded Python; use a build that has the GIL", name);
}

bool is_main_interpreter(const char *name) {
    static bool is_told_of_end;
    if (PyInterpreterState_GetID(PyInterpreterState_Get()))
        return FAIL(PyExc_ImportError, "%s can be imported only in the main interpreter, not in a sub-interpreter",
                    name);
    if (has_ended) return FAIL(PyExc_ImportError, "%s cannot be imported again after Python has been finalized", name);
    is_told_of_end = is_told_of_end || !Py_AtExit(note_end);
    return true;
}
