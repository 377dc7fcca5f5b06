// Finding and running the C and CUDA compilers.
#ifndef NDTC_TOOLCHAIN_H
#define NDTC_TOOLCHAIN_H

#include "build/build.h"
#include "runtime/base/cpu.h"

#define PORTABLE_CPU (NDT_IS_ARM ? "armv8-a" : "x86-64")

typedef struct {
    ndt_device target;
    Strings command;      // the program's full path, then any words that followed it; empty if it is missing
    const char *wanted;   // what was looked for
    const char *arch;     // "native", or what was asked for; on CUDA always sm_NN
    const char *identity; // changes when its output might
} Toolchain;

// Starts no process.
Toolchain toolchain_find(Context *cx, ndt_device target, const Request *request);
// Fails, saying how to mend it, if the compiler is missing.
void toolchain_require(Context *cx, const Toolchain *toolchain);

typedef struct {
    bool is_arm;        // or else x86-64
    bool is_foreign;    // this machine is of the other kind
    const char *option; // that selects the architecture
} CpuTarget;

// What a C compiler builds for. One that CC names is asked.
CpuTarget toolchain_cpu(Context *cx, const Toolchain *toolchain);
// The compute capability that a CUDA build would be for: 90 for sm_90.
int gpu_architecture(Context *cx, const Request *request);
// That of this machine's GPU, or with none a portable one.
int installed_gpu_arch(bool will_run);
// Those of runtime/base/cpu.c that code for the request's CPU may use.
Strings cpu_features(Context *cx, const Request *request);
// The size of the target's widest vector register, or on CUDA of its widest load.
int native_vector_bytes(Context *cx, ndt_device target, const Request *request);

// Runs `arguments` with no shell, in `folder`, and collects what it prints. Returns a wait status.
int run_process(Context *cx, Strings arguments, const char *folder, const char **output);

typedef struct {
    Bytes library;
    Probes inputs; // the headers and libraries that it read, and the places where another could take their place
} Compiled;

// Builds in `folder`, which must be the caller's own. A complaint about a user's C name becomes an error at its line.
Compiled compile_module(Context *cx, const Request *request, const Toolchain *toolchain, const Program *program,
                        const Emitted *emitted, const char *folder);

#endif
