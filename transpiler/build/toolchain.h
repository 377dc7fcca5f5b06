// Finds and runs the C and CUDA compilers.
#ifndef NDTC_TOOLCHAIN_H
#define NDTC_TOOLCHAIN_H

#include "build/build.h"
#include "runtime/base/cpu.h"

#define PORTABLE_CPU (NDT_IS_ARM ? "armv8-a" : "x86-64")

typedef struct {
    ndt_device target;
    Strings command;      // the C compiler's full path, then any words that followed it; empty if it is missing
    const char *wanted;   // the name that was looked for
    const char *arch;     // "native", or what was asked for; on CUDA always sm_NN
    const char *identity; // text that changes whenever the compiler's output might
    // The rest are for CUDA, where gpu_toolchain.h chooses among the compilers.
    const char *nvrtc; // the library's path, or NULL if it is missing
    Strings nvcc;
    const char *nvcc_wanted;
} Toolchain;

// Returns the value of an environment variable, or NULL if it is not set or is empty.
const char *setting(const char *name);
// Names more folders of Python packages in which to look for NVRTC, with a colon between each two. The text is kept.
void set_package_folders(const char *folders);
// Finds the compilers for a device, without starting any process.
Toolchain toolchain_find(Context *cx, ndt_device target, const Request *request);
// Fails, saying how to mend it, if the toolchain's command is missing.
void toolchain_require(Context *cx, const Toolchain *toolchain);

typedef struct {
    bool is_arm;        // whether the target is AArch64, and not x86-64
    bool is_foreign;    // whether this machine is of the other kind
    const char *option; // the compiler's option that selects the architecture
} CpuTarget;

// Says what a C compiler builds for. If CC names the compiler, it is run to find out.
CpuTarget toolchain_cpu(Context *cx, const Toolchain *toolchain);
// Returns the compute capability that a CUDA build would be for, such as 90 for sm_90.
int gpu_architecture(Context *cx, const Request *request);
// Returns the compute capability of this machine's GPU, or a portable one if there is no GPU.
int installed_gpu_arch(bool will_run);
// Returns the features, of those in runtime/base/cpu.c, that code for the request's CPU may use.
Strings cpu_features(Context *cx, const Request *request);
// Returns the size of the target's widest vector register, or on CUDA of its widest load.
int native_vector_bytes(Context *cx, ndt_device target, const Request *request);

// Whether a CPU module gains from being built in two units. See Program.has_two_units.
bool suits_two_units(const Program *program);
// Returns the C compiler's flags for a CPU module, with a space between each two. With `is_inner`, they are for the
// inner unit of two.
const char *cc_flags(Context *cx, const Request *request, const Toolchain *toolchain, const Program *program,
                     const Emitted *emitted, bool is_inner);

// Runs `arguments` with no shell, in `folder`, and collects what it prints. Returns a wait status.
int run_process(Context *cx, Strings arguments, const char *folder, const char **output);

typedef struct {
    int status; // a wait status
    const char *output;
} Outcome;

// Runs `command` as run_process does, and calls `other` meanwhile if a core is free for that, or else first.
Outcome run_beside(Context *cx, Strings command, const char *folder, void (*other)(void *), void *data);
// Kills the compilers of all side jobs, and lets none start until allow_side_jobs is called.
void end_side_jobs(void);
void allow_side_jobs(void);
bool is_cancelled(const Context *cx);

typedef struct {
    Bytes library;
    Probes inputs; // the headers and libraries that it read, and the paths where a new file would hide one
} Compiled;

// Builds in `folder`, which must be the caller's own. A complaint about a user's C name becomes an error at its line.
Compiled compile_module(Context *cx, const Request *request, const Toolchain *toolchain, const Program *program,
                        const Emitted *emitted, const char *folder);

#endif
