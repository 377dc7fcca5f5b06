// What the program of run_nvrtc.c and its caller agree on.
#ifndef NDTC_RUN_NVRTC_H
#define NDTC_RUN_NVRTC_H

// These are its statuses, other than 0.
enum {
    NVRTC_FAILED = 1,
    NVRTC_UNUSABLE,    // the library cannot be loaded, and the output says why
    NVRTC_UNKNOWN_GPU, // the output is the version and the GPUs that it does know
};

#define NVRTC_CUBIN_FILE "module.cubin"
#define NVRTC_PTX_FILE "module.ptx"
#define NVRTC_VERSION_FILE "module.version" // an int32_t: 13020 for 13.2

#endif
