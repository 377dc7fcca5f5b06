// The two ways to build a CUDA module: NVRTC for its device code beside a C compiler for its host code, or else nvcc.
#ifndef NDTC_GPU_TOOLCHAIN_H
#define NDTC_GPU_TOOLCHAIN_H

#include "build/toolchain.h"

#define INSTALL_NVRTC                                                                                                  \
    "pip install nvidia-cuda-nvrtc, as the extra [cuda] does; or install the CUDA toolkit; or set NDT_NVRTC"
#define INSTALL_NVCC "install the CUDA toolkit, or set NVCC or CUDA_HOME"
// Gives the two numbers of a CUDA version such as 13020, for "%d.%d".
#define CUDA_RELEASE(version) (version) / 1000, (version) % 1000 / 10

// gpu_flags.c

// Chooses between the two ways. For nvcc, it makes that the toolchain's command and clears its `nvrtc`. It fails,
// saying what to install, if neither way can build the module.
void choose_gpu_compiler(Context *cx, Toolchain *toolchain, const Program *program, const Emitted *emitted);
// These return flags with a space between each two: nvcc's, and a C compiler's for the host code beside NVRTC's.
const char *nvcc_flags(Context *cx, const Toolchain *toolchain, const Program *program, const Emitted *emitted);
const char *gpu_host_flags(Context *cx, const Toolchain *toolchain, const Program *program, const Emitted *emitted);
// Returns those of the file's own flags that the C compiler gets.
Strings own_host_flags(Context *cx, const Program *program);
Strings nvrtc_options(Context *cx, const Toolchain *toolchain, const Program *program, const Emitted *emitted);
// Whether the module is to hold PTX, so that it runs on GPUs after the one that it is built for.
bool serves_later_gpus(const Toolchain *toolchain, const Emitted *emitted);

// nvrtc.c

// Returns the path of NVRTC's library, without loading it, or NULL. `nvcc` is that program's path, or NULL.
const char *nvrtc_find(Arena *arena, const char *nvcc);

typedef struct {
    const char *trouble; // why the library cannot be used, or NULL
    int version, first_arch, last_arch;
} NvrtcInfo;

// These two work in `folder`, which must be the caller's own. The second returns a wait status.
NvrtcInfo nvrtc_describe(Context *cx, const char *library, const char *folder);
int nvrtc_compile(Context *cx, const char *library, const char *source, Strings options, const char *folder,
                  const char **output);
// Says what to install if the GPU is before or after all that this NVRTC knows. Otherwise it returns NULL.
const char *nvrtc_advice(Arena *arena, const char *library, const NvrtcInfo *info, int arch);

// device_section.c

typedef struct {
    bool has_ptx;
    size_t source_length;
} DeviceSection;

// Returns the assembly code that links what nvrtc_compile has made into a module, or that `reserves` room for it.
const char *device_section_text(Arena *arena, DeviceSection section, bool reserves);
// Copies the results in `folder` into the library's reserved room. Returns false if they do not fit.
bool fill_device_section(Arena *arena, DeviceSection section, const char *folder, Bytes library);

#endif
