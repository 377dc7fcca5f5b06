#ifndef NDT_STATUS_H
#define NDT_STATUS_H

#include "ndt.h"

// Sets this thread's message.
__attribute__((format(printf, 1, 2))) void ndt_set_error(const char *format, ...);
#define NDT_FAIL(status, ...) (ndt_set_error(__VA_ARGS__), status)

#endif
