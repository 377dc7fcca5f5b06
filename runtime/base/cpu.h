// What this machine's CPU offers: the instruction sets that a module may require, and the traits that the planners tune
// for.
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

// Every feature that this release knows. The table ends with a row that has no name.
extern const ndt_cpu_feature ndt_cpu_features[];

// The model and every feature bit: all that `-march=native` depends on.
typedef struct {
    unsigned words[12];
} ndt_cpu_identity;

const ndt_cpu_identity *ndt_cpu_identify(void);
bool ndt_cpu_has(const ndt_cpu_feature *feature);
// As ndt_cpu_has, by name. A name that this release does not know counts as lacking.
bool ndt_cpu_offers(const char *name, size_t length);
// The size of the CPU's widest vector register.
int ndt_cpu_vector_bytes(void);
// How much work a core does in the time that another takes to wake, relative to the usual. It is 2 for AMD's CPUs with
// AVX-512, and 1 for the rest.
int ndt_cpu_pace(void);
// Whether non-temporal stores, which bypass the caches, are no faster than plain ones. That is so on Intel's Skylake
// and Cascade Lake servers.
bool ndt_cpu_streams_slowly(void);

#endif
