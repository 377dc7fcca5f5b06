#include "cpu.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

static ndt_cpu_identity identity;

#if defined(__x86_64__)
#include <cpuid.h>

enum { MODEL, VENDOR, BASIC_C, BASIC_D, MORE_B, MORE_C, MORE_D, LATER_A, AMD_C, SAVED_STATE };

const ndt_cpu_feature ndt_cpu_features[] = {
    {"sse3", "__SSE3__", BASIC_C, 0},
    {"ssse3", "__SSSE3__", BASIC_C, 9},
    {"sse4.1", "__SSE4_1__", BASIC_C, 19},
    {"sse4.2", "__SSE4_2__", BASIC_C, 20},
    {"sse4a", "__SSE4A__", AMD_C, 6},
    {"popcnt", "__POPCNT__", BASIC_C, 23},
    {"lzcnt", "__LZCNT__", AMD_C, 5},
    {"movbe", "__MOVBE__", BASIC_C, 22},
    {"bmi", "__BMI__", MORE_B, 3},
    {"bmi2", "__BMI2__", MORE_B, 8},
    {"avx", "__AVX__", BASIC_C, 28},
    {"avx2", "__AVX2__", MORE_B, 5},
    {"fma", "__FMA__", BASIC_C, 12},
    {"f16c", "__F16C__", BASIC_C, 29},
    {"gfni", "__GFNI__", MORE_C, 8},
    {"avxvnni", "__AVXVNNI__", LATER_A, 4},
    {"avx512f", "__AVX512F__", MORE_B, 16},
    {"avx512dq", "__AVX512DQ__", MORE_B, 17},
    {"avx512cd", "__AVX512CD__", MORE_B, 28},
    {"avx512bw", "__AVX512BW__", MORE_B, 30},
    {"avx512vl", "__AVX512VL__", MORE_B, 31},
    {"avx512vbmi", "__AVX512VBMI__", MORE_C, 1},
    {"avx512vbmi2", "__AVX512VBMI2__", MORE_C, 6},
    {"avx512vnni", "__AVX512VNNI__", MORE_C, 11},
    {"avx512bitalg", "__AVX512BITALG__", MORE_C, 12},
    {"avx512vpopcntdq", "__AVX512VPOPCNTDQ__", MORE_C, 14},
    {"avx512bf16", "__AVX512BF16__", LATER_A, 5},
    {"avx512fp16", "__AVX512FP16__", MORE_D, 23},
    {0},
};

static void identify(void) {
    unsigned *w = identity.words, highest = 0, ignored = 0;
    __cpuid(0, highest, w[VENDOR], ignored, ignored);
    __cpuid(1, w[MODEL], ignored, w[BASIC_C], w[BASIC_D]);
    __cpuid(0x80000001, ignored, ignored, w[AMD_C], ignored);
    if (highest >= 7) {
        __cpuid_count(7, 0, ignored, w[MORE_B], w[MORE_C], w[MORE_D]);
        __cpuid_count(7, 1, w[LATER_A], ignored, ignored, ignored);
    }
    // Wide registers are of use only if the system saves them.
    if (w[BASIC_C] & bit_OSXSAVE) __asm__("xgetbv" : "=a"(w[SAVED_STATE]), "=d"(ignored) : "c"(0));
    if ((w[SAVED_STATE] & 0x06) != 0x06) w[BASIC_C] &= ~(unsigned)bit_AVX;
    if ((w[SAVED_STATE] & 0xe0) != 0xe0) w[MORE_B] &= ~(unsigned)bit_AVX512F;
}

int ndt_cpu_vector_bytes(void) {
    const unsigned *w = ndt_cpu_identify()->words;
    return w[MORE_B] & bit_AVX512F ? 64 : w[BASIC_C] & bit_AVX ? 32 : 16;
}

int ndt_cpu_pace(void) {
    return ndt_cpu_identify()->words[VENDOR] == signature_AMD_ebx && ndt_cpu_vector_bytes() == 64 ? 2 : 1;
}

bool ndt_cpu_streams_slowly(void) {
    enum { FAMILY_AND_MODEL = 0xfff0ff0, SKYLAKE_SERVER = 0x50650 };
    const unsigned *w = ndt_cpu_identify()->words;
    return w[VENDOR] == signature_INTEL_ebx && (w[MODEL] & FAMILY_AND_MODEL) == SKYLAKE_SERVER;
}

#else
#include <sys/auxv.h>

enum { CAPS, CAPS2 };

const ndt_cpu_feature ndt_cpu_features[] = {
    {"atomics", "__ARM_FEATURE_ATOMICS", CAPS, 8},  {"asimdhp", "__ARM_FEATURE_FP16_VECTOR_ARITHMETIC", CAPS, 10},
    {"asimddp", "__ARM_FEATURE_DOTPROD", CAPS, 20}, {"sve", "__ARM_FEATURE_SVE", CAPS, 22},
    {"sve2", "__ARM_FEATURE_SVE2", CAPS2, 1},       {0},
};

static void identify(void) {
    identity.words[CAPS] = (unsigned)getauxval(AT_HWCAP);
    identity.words[CAPS2] = (unsigned)getauxval(AT_HWCAP2);
}

int ndt_cpu_vector_bytes(void) {
    return 16;
}

int ndt_cpu_pace(void) {
    return 1;
}

bool ndt_cpu_streams_slowly(void) {
    return false;
}
#endif

const ndt_cpu_identity *ndt_cpu_identify(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, identify);
    return &identity;
}

bool ndt_cpu_has(const ndt_cpu_feature *feature) {
    return ndt_cpu_identify()->words[feature->word] >> feature->bit & 1;
}

bool ndt_cpu_offers(const char *name, size_t length) {
    for (const ndt_cpu_feature *feature = ndt_cpu_features; feature->name; feature++)
        if (strlen(feature->name) == length && !strncmp(feature->name, name, length)) return ndt_cpu_has(feature);
    return false;
}

int ndt_cpu_count(void) {
    static _Atomic int count;
    cpu_set_t cores;
    if (!count)
        count = sched_getaffinity(0, sizeof cores, &cores) ? (int)sysconf(_SC_NPROCESSORS_ONLN) : CPU_COUNT(&cores);
    return count;
}
