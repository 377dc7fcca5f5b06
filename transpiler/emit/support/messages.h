// Support code for the host: reporting a failure to the caller.

//: ndt_in_c_locale
// Runs a call in the C locale, since the host's may have a decimal comma.
#include <locale.h>
#define ndt_in_c_locale(call)                                                                                          \
    ({                                                                                                                 \
        locale_t ndt_plain = newlocale(LC_ALL_MASK, "C", NULL), ndt_hosts = uselocale(ndt_plain);                      \
        int ndt_written = call;                                                                                        \
        uselocale(ndt_hosts);                                                                                          \
        freelocale(ndt_plain);                                                                                         \
        ndt_written;                                                                                                   \
    })

//: ndt_message
static __thread char ndt_message[1024];

//: ndt_describe_shape
static size_t ndt_describe_shape(char *text, size_t room, uint64_t low, uint64_t high) {
    size_t length = 0;
    int rank = 0;
    for (int bits; (low & 63) && length < room; low = low >> bits | high << (64 - bits), high >>= bits) {
        bits = (int)(low & 63) + 5;
        length += snprintf(text + length, room - length, rank++ ? ",%llu" : "(%llu",
                           (unsigned long long)(low << (64 - bits) >> (64 - bits) >> 6));
    }
    return length < room ? length + snprintf(text + length, room - length,
                                             rank > 1 ? ")"
                                             : rank   ? ",)"
                                                      : "()")
                         : length;
}

//: ndt_describe rich
// Formats a failure's message. Beside printf's conversions, %? is a bool, %r0 to %r3 are floats from f16 to f64 in
// their shortest form, and %S is a shape in two values, from ndt_pack_shape.
static size_t ndt_describe(const char *format, const int64_t *values) {
    size_t length = 0;
    while (*format && length + 1 < sizeof ndt_message) {
        if (*format != '%' || *++format == '%') {
            ndt_message[length++] = *format++;
            continue;
        }
        char conversion[16] = "%", *last = conversion + 1, *end = ndt_message + length;
        while (*format < '?' || *format == 'l') *last++ = *format++;
        char letter = *format++;
        *last = letter == '?' || letter == 'r' ? 's' : letter;
        int64_t word = *values++;
        double real = ndt_from_bits_f64(word);
        size_t room = sizeof ndt_message - length;
        if (letter == 'S')
            length += ndt_describe_shape(end, room, (uint64_t)word, (uint64_t)*values++);
        else if (letter == 'r')
            length += snprintf(end, room, conversion, ndt_repr(real, NDT_F16 + *format++ - '0').text);
        else if (letter == '?')
            length += snprintf(end, room, conversion, word ? "True" : "False");
        else if (letter == 'd' || letter == 'u')
            length += snprintf(end, room, conversion, (long long)word);
        else
            length += ndt_in_c_locale(snprintf(end, room, conversion, real));
    }
    if (length < sizeof ndt_message) ndt_message[length] = 0;
    return length;
}

//: ndt_describe
static size_t ndt_describe(const char *format, const int64_t *values) {
    return snprintf(ndt_message, sizeof ndt_message, format, (long long)values[0], (long long)values[1],
                    (long long)values[2], (long long)values[3]);
}

//: ndt_report cpu
static int ndt_report(const ndt_fault *fault) {
    ndt_describe(ndt_sites[fault->site].message, fault->values);
    return 1;
}
