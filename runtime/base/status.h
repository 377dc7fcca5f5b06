// How libndt reports errors. A function that fails sets this thread's message and returns an ndt_status, and its
// callers pass that up with NDT_TRY. A "refusal" is a failure because of a bad argument.
#ifndef NDT_STATUS_H
#define NDT_STATUS_H

#include "ndt.h"

// Marks a function that is exported only for libndtc, which is released with this library. ndt.map.in lists each.
#define NDT_PRIVATE NDT_API

// Sets this thread's message.
NDT_PRIVATE __attribute__((format(printf, 1, 2))) void ndt_set_error(const char *format, ...);
#define NDT_FAIL(status, ...) (ndt_set_error(__VA_ARGS__), status)

// What was wrong with an argument, for a host whose language has an exception for each.
typedef enum { NDT_BAD_VALUE, NDT_BAD_TYPE, NDT_BAD_INDEX, NDT_BAD_AXIS, NDT_BAD_RANGE } ndt_refusal;

NDT_PRIVATE void ndt_set_refusal(ndt_refusal refusal);
// What was wrong in this thread's last NDT_ERROR_ARGUMENT.
ndt_refusal ndt_last_refusal(void);
#define NDT_REFUSE_AS(refusal, ...) (ndt_set_refusal(refusal), NDT_FAIL(NDT_ERROR_ARGUMENT, __VA_ARGS__))
#define NDT_REFUSE(...) NDT_REFUSE_AS(NDT_BAD_VALUE, __VA_ARGS__)

// Returns the status from the enclosing function if `call` fails.
#define NDT_TRY(call)                                                                                                  \
    do {                                                                                                               \
        ndt_status tried_ = (call);                                                                                    \
        if (tried_) return tried_;                                                                                     \
    } while (0)

// Refuses a NULL pointer. `what` names it in the message, as in "a path".
#define NDT_NEED(pointer, what) NDT_TRY((pointer) ? NDT_OK : NDT_REFUSE(what " is NULL"))
#define NDT_NEED_LIST(items, count, what) NDT_NEED((items) || (count) <= 0, "the list of " what)

// Numbers as a Python tuple, for a message.
typedef struct {
    char text[22 * NDT_MAX_RANK + 4];
} ndt_tuple_text;

ndt_tuple_text ndt_show_dims(ndt_dims dims);
#define NDT_SHAPE_OF(view) ((ndt_dims){(view)->rank, (view)->shape})
#define NDT_SHOW_SHAPE(view) ndt_show_dims(NDT_SHAPE_OF(view)).text

static inline const char *ndt_device_name(ndt_device device) {
    return device == NDT_CPU ? "CPU" : "GPU";
}

#endif
