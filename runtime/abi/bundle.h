// The format of a bundle, which `ndtc bundle` writes and module/bundle.c reads. A bundle is a folder of compiled
// modules with a manifest, whose lines have these forms:
//
//     ndt bundle 1
//     target cpu ARCH FEATURE...
//     target cuda ARCH LOWEST HIGHEST   the compute capabilities that it runs on
//     module ARCH NAME in FILE          a file's kernels, and the descriptions of its ops
//     part ARCH PART in FILE            as ndt_show_part spells it
//     end
//
// The standard library's own line has the ARCH "any". Each FILE ends with the checksum of its content and ".so".
#ifndef NDT_BUNDLE_H
#define NDT_BUNDLE_H

#include <stdint.h>
#include <string.h>

#define NDT_MANIFEST "ndt-bundle.txt"
#define NDT_MANIFEST_HEADING "ndt bundle "
#define NDT_CHECKSUM_FORMAT ".%016llx.so"

enum { NDT_BUNDLE_VERSION = 1 };

// The checksum in a module's file name. It detects a file that a copy has cut short or damaged, on which dlopen would
// crash. It is no defence against tampering.
static inline unsigned long long ndt_checksum(const char *bytes, size_t length) {
    uint64_t sum = length;
    for (size_t at = 0; at < length; at += sizeof sum) {
        uint64_t word = 0;
        if (length - at >= sizeof word)
            memcpy(&word, bytes + at, sizeof word);
        else
            memcpy(&word, bytes + at, length - at);
        sum = (sum ^ word) * 0x9e3779b97f4a7c15;
        sum ^= sum >> 32;
    }
    return sum;
}

#endif
