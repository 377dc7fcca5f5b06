// The structs and constants of DLPack. They are declared here because Debian's dlpack.h predates version 1.
#ifndef NDT_DLPACK_H
#define NDT_DLPACK_H

#include <stdint.h>

enum { NDT_DL_MAJOR = 1, NDT_DL_READ_ONLY = 1, NDT_DL_COPIED = 2 };
enum { NDT_DL_ON_CPU = 1, NDT_DL_ON_CUDA = 2, NDT_DL_PINNED = 3, NDT_DL_MANAGED = 13 };

typedef struct {
    void *data;
    int32_t device, device_number, rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; // with no strides it is row-major
    uint64_t byte_offset;
} ndt_dl_tensor;

typedef struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    ndt_dl_tensor tensor;
} ndt_dl_versioned;

typedef struct DLManagedTensor {
    ndt_dl_tensor tensor;
    void *context;
    void (*deleter)(struct DLManagedTensor *self);
} ndt_dl_legacy;

#endif
