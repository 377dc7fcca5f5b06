// Keeps each thread's last error message, which is formatted in the C locale whatever the host's is.
#include "runtime/base/status.h"
#include "runtime/base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[4096];
static _Thread_local ndt_refusal last_refusal;

void ndt_set_refusal(ndt_refusal refusal) {
    last_refusal = refusal;
}

ndt_refusal ndt_last_refusal(void) {
    return last_refusal;
}

const char *ndt_version(void) {
    return NDT_VERSION;
}

const char *ndt_error_message(void) {
    return message;
}

void ndt_set_error(const char *format, ...) {
    char text[sizeof message]; // the old message may be an argument
    va_list args;
    va_start(args, format);
    locale_t hosts = uselocale(ndt_c_locale());
    vsnprintf(text, sizeof text, format, args);
    uselocale(hosts);
    va_end(args);
    memcpy(message, text, strlen(text) + 1);
}

ndt_tuple_text ndt_show_dims(ndt_dims dims) {
    ndt_tuple_text shown = {"("};
    char *end = shown.text + 1;
    for (int i = 0; i < dims.count && i < NDT_MAX_RANK; i++)
        end += sprintf(end, "%s%lld", i ? ", " : "", (long long)dims.items[i]);
    sprintf(end, dims.count == 1 ? ",)" : ")");
    return shown;
}
