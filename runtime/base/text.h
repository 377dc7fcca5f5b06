// Helpers for text that must mean the same on every machine, whatever its locale and whichever editor saved the file.
#ifndef NDT_TEXT_H
#define NDT_TEXT_H

#include <locale.h>
#include <string.h>

// The "C" locale, for uselocale. The C library has this one built in, so it cannot fail and need not be freed.
static inline locale_t ndt_c_locale(void) {
    return newlocale(LC_ALL_MASK, "C", NULL);
}

// Drops byte order marks, and makes each CR or CR LF an LF.
static inline char *ndt_clean_text(char *text) {
    char *end = text;
    for (const char *at = text; *at; at++) {
        if (!strncmp(at, "\xef\xbb\xbf", 3))
            at += 2;
        else if (*at != '\r')
            *end++ = *at;
        else if (at[1] != '\n')
            *end++ = '\n';
    }
    *end = 0;
    return text;
}

#endif
