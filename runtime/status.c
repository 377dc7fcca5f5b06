#include "status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[1024];

const char *ndt_error_message(void) {
    return message;
}

void ndt_set_error(const char *format, ...) {
    char text[sizeof message]; // the old message may be an argument
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    memcpy(message, text, strlen(text) + 1);
}
