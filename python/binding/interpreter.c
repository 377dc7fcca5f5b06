// Which Pythons may import the binding. Its types and tables are the process's, and rely on the GIL.
#include "binding.h"

static bool has_ended;

static void note_end(void) {
    has_ended = true;
}

// Objects have another layout there, so this comes before any is touched.
bool has_gil(const char *name) {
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
