// Identifies the CPU once, and answers the questions in cpu.h from that.
#include "runtime/base/cpu.h"
#include "runtime/base/cpu_features.h"

#include <pthread.h>
#include <string.h>

enum { MODEL = 0, VENDOR = 1, ALWAYS_ZERO = 11 }; // words of the identity
enum { AMD = 0x68747541, INTEL = 0x756e6547 };    // "Auth" and "Genu"

// The table also lists the features of the other architecture, for cross-compiling. Those read a word that is always 0.
#define X86(name, macro, word, bit) {name, #macro, NDT_IS_ARM ? ALWAYS_ZERO : (word), bit},
#define ARM(name, macro, word, bit) {name, #macro, NDT_IS_ARM ? (word) : ALWAYS_ZERO, bit},
const ndt_cpu_feature ndt_cpu_features[] = {NDT_X86_FEATURES(X86) NDT_ARM_FEATURES(ARM){0}};

static ndt_cpu_identity identity;
static int vector_bytes;

static bool has_bit(const ndt_cpu_feature *feature) {
    return identity.words[feature->word] >> feature->bit & 1;
}

static bool has_named(const char *name, size_t length) {
    for (const ndt_cpu_feature *feature = ndt_cpu_features; feature->name; feature++)
        if (strlen(feature->name) == length && !strncmp(feature->name, name, length)) return has_bit(feature);
    return false;
}

static void identify(void) {
    ndt_identify_cpu(identity.words);
    vector_bytes = 16;
    if (has_named("avx", strlen("avx"))) vector_bytes = 32;
    if (has_named("avx512f", strlen("avx512f"))) vector_bytes = 64;
}

const ndt_cpu_identity *ndt_cpu_identify(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, identify);
    return &identity;
}

bool ndt_cpu_has(const ndt_cpu_feature *feature) {
    ndt_cpu_identify();
    return has_bit(feature);
}

bool ndt_cpu_offers(const char *name, size_t length) {
    ndt_cpu_identify();
    return has_named(name, length);
}

int ndt_cpu_vector_bytes(void) {
    ndt_cpu_identify();
    return vector_bytes;
}

int ndt_cpu_pace(void) {
    return ndt_cpu_identify()->words[VENDOR] == AMD && vector_bytes == 64 ? 2 : 1;
}

bool ndt_cpu_streams_slowly(void) {
    enum { FAMILY_AND_MODEL = 0xfff0ff0, SKYLAKE_SERVER = 0x50650 };
    const unsigned *words = ndt_cpu_identify()->words;
    return !NDT_IS_ARM && words[VENDOR] == INTEL && (words[MODEL] & FAMILY_AND_MODEL) == SKYLAKE_SERVER;
}
