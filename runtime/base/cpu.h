// The instruction sets that a module can require and this machine can offer.
#ifndef NDT_CPU_H
#define NDT_CPU_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __aarch64__
#define NDT_IS_ARM 1
#else
#define NDT_IS_ARM 0
#endif

typedef struct {
    const char *name;
    const char *macro; // which the C compiler defines when it may use the feature
    int word, bit;     // in ndt_cpu_identity
} ndt_cpu_feature;

// Ends with a row that has no name.
extern const ndt_cpu_feature ndt_cpu_features[];

// The model and every feature bit: all that `-march=native` depends on.
typedef struct {
    unsigned words[12];
} ndt_cpu_identity;

const ndt_cpu_identity *ndt_cpu_identify(void);
bool ndt_cpu_has(const ndt_cpu_feature *feature);
// The same by name. One that this release does not know is lacking.
bool ndt_cpu_offers(const char *name, size_t length);
// The size of its widest vector register.
int ndt_cpu_vector_bytes(void);
// How many times the usual work a core does while another wakes. AMD's with AVX-512 measure 2, and Intel's 1.
int ndt_cpu_pace(void);
// Whether writing past the caches is no faster than through them, as on Intel's Skylake and Cascade Lake servers.
bool ndt_cpu_streams_slowly(void);

#endif
