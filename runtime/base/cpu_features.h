// The instruction sets that a C compiler may use unasked, and how to ask a CPU which of them it has.
//
// libndt includes this file. The compiler also copies the pieces that start with `//:` into generated code, so that a
// module which is linked directly can test the CPU itself.
#ifndef NDT_CPU_FEATURES_H
#define NDT_CPU_FEATURES_H

//: NDT_ANY_CPU
// Marks code that runs before the CPU has been tested.
#if defined(__x86_64__)
#define NDT_ANY_CPU __attribute__((target("no-sse3,no-popcnt,no-lzcnt,no-movbe,no-bmi,no-bmi2,no-tbm")))
#elif defined(__aarch64__) && !defined(__clang__)
#define NDT_ANY_CPU __attribute__((target("arch=armv8-a")))
#else
#define NDT_ANY_CPU
#endif

//: NDT_X86_FEATURES
// Each has its name, the compiler's macro, and its word and bit in the CPU's identity.
// clang-format off
#define NDT_X86_FEATURES(X) \
    X("sse3", __SSE3__, 2, 0) X("ssse3", __SSSE3__, 2, 9) X("sse4.1", __SSE4_1__, 2, 19) X("sse4.2", __SSE4_2__, 2, 20) \
    X("sse4a", __SSE4A__, 8, 6) X("popcnt", __POPCNT__, 2, 23) X("lzcnt", __LZCNT__, 8, 5) X("movbe", __MOVBE__, 2, 22) \
    X("bmi", __BMI__, 4, 3) X("bmi2", __BMI2__, 4, 8) X("avx", __AVX__, 2, 28) X("avx2", __AVX2__, 4, 5) \
    X("fma", __FMA__, 2, 12) X("f16c", __F16C__, 2, 29) X("gfni", __GFNI__, 5, 8) X("avxvnni", __AVXVNNI__, 7, 4) \
    X("xop", __XOP__, 8, 11) X("fma4", __FMA4__, 8, 16) X("tbm", __TBM__, 8, 21) X("apx_f", __APX_F__, 10, 21) \
    X("avxifma", __AVXIFMA__, 7, 23) X("avxvnniint8", __AVXVNNIINT8__, 10, 4) X("avxvnniint16", __AVXVNNIINT16__, 10, 10) \
    X("avxneconvert", __AVXNECONVERT__, 10, 5) X("avx512f", __AVX512F__, 4, 16) X("avx512dq", __AVX512DQ__, 4, 17) \
    X("avx512cd", __AVX512CD__, 4, 28) X("avx512bw", __AVX512BW__, 4, 30) X("avx512vl", __AVX512VL__, 4, 31) \
    X("avx512er", __AVX512ER__, 4, 27) X("avx512ifma", __AVX512IFMA__, 4, 21) X("avx512vbmi", __AVX512VBMI__, 5, 1) \
    X("avx512vbmi2", __AVX512VBMI2__, 5, 6) X("avx512vnni", __AVX512VNNI__, 5, 11) X("avx512bf16", __AVX512BF16__, 7, 5) \
    X("avx512bitalg", __AVX512BITALG__, 5, 12) X("avx512vpopcntdq", __AVX512VPOPCNTDQ__, 5, 14) \
    X("avx512fp16", __AVX512FP16__, 6, 23)
// clang-format on

//: NDT_ARM_FEATURES
// clang-format off
#define NDT_ARM_FEATURES(X) \
    X("atomics", __ARM_FEATURE_ATOMICS, 0, 8) X("asimdhp", __ARM_FEATURE_FP16_VECTOR_ARITHMETIC, 0, 10) \
    X("asimdrdm", __ARM_FEATURE_QRDMX, 0, 12) X("fcma", __ARM_FEATURE_COMPLEX, 0, 14) X("lrcpc", __ARM_FEATURE_RCPC, 0, 15) \
    X("sha3", __ARM_FEATURE_SHA3, 0, 17) X("asimddp", __ARM_FEATURE_DOTPROD, 0, 20) X("sve", __ARM_FEATURE_SVE, 0, 22) \
    X("asimdfhm", __ARM_FEATURE_FP16_FML, 0, 23) X("sve2", __ARM_FEATURE_SVE2, 1, 1) X("bf16", __ARM_FEATURE_BF16, 1, 14) \
    X("i8mm", __ARM_FEATURE_MATMUL_INT8, 1, 13) X("cssc", __ARM_FEATURE_CSSC, 2, 2) X("mops", __ARM_FEATURE_MOPS, 2, 11)
// clang-format on

//: ndt_identify_cpu
// Fills in 11 words that start as zeros. On x86-64 the first two are the model and the vendor.
#ifdef __x86_64__
#define NDT_CPUID(leaf, part, a, b, c, d) __asm__("cpuid" : "=a"(a), "=b"(b), "=c"(c), "=d"(d) : "a"(leaf), "c"(part))
static inline NDT_ANY_CPU void ndt_identify_cpu(unsigned *words) {
    unsigned highest = 0, spare[3];
    NDT_CPUID(0, 0, highest, words[1], spare[0], spare[1]);
    NDT_CPUID(1, 0, words[0], spare[0], words[2], words[3]);
    NDT_CPUID(0x80000001, 0, spare[0], spare[1], words[8], spare[2]);
    if (highest >= 7) NDT_CPUID(7, 0, spare[0], words[4], words[5], words[6]);
    if (highest >= 7) NDT_CPUID(7, 1, words[7], spare[0], spare[1], words[10]);
    // The registers of AVX, AVX-512 and APX are of use only if the system saves them.
    if (words[2] >> 27 & 1) __asm__ volatile("xgetbv" : "=a"(words[9]), "=d"(spare[0]) : "c"(0));
    if ((words[9] & 0x06) != 0x06) words[2] &= ~(1U << 28);
    if ((words[9] & 0xe0) != 0xe0) words[4] &= ~(1U << 16);
    if (!(words[9] >> 19 & 1)) words[10] &= ~(1U << 21);
}
#else
#include <sys/auxv.h>
static inline NDT_ANY_CPU void ndt_identify_cpu(unsigned *words) {
    words[0] = (unsigned)getauxval(AT_HWCAP);
    words[1] = (unsigned)getauxval(AT_HWCAP2);
    words[2] = (unsigned)(getauxval(AT_HWCAP2) >> 32);
}
#endif

#endif
