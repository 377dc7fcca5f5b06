// DLPack in and out. The layouts are declared here because Debian's dlpack.h predates version 1.
#include "array.h"
#include "memory.h"

enum { MAJOR = 1, READ_ONLY = 1 };
enum { ON_CPU = 1, ON_CUDA = 2, PINNED = 3, MANAGED = 13 };

typedef struct {
    void *data;
    int32_t device, device_number, rank;
    uint8_t code, bits;
    uint16_t lanes;
    int64_t *shape, *strides; // with no strides it is row-major
    uint64_t byte_offset;
} Tensor;

typedef struct DLManagedTensorVersioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    Tensor tensor;
} Versioned;

typedef struct DLManagedTensor {
    Tensor tensor;
    void *context;
    void (*deleter)(struct DLManagedTensor *self);
} Legacy;

static uint8_t code_of(ndt_dtype dtype) {
    char kind = ndt_dtypes[dtype].kind;
    return dtype == NDT_BF16 ? 4 : kind == 'i' ? 0 : kind == 'u' ? 1 : kind == 'f' ? 2 : 6;
}

static ndt_status import(const Tensor *tensor, bool read_only, ndt_release_fn *release, void *owner,
                         ndt_array **array) {
    bool on_gpu = tensor->device == ON_CUDA || tensor->device == MANAGED;
    if (!on_gpu && tensor->device != ON_CPU && tensor->device != PINNED)
        return NDT_REFUSE("DLPack's device type %d is neither a CPU nor CUDA", tensor->device);
    ndt_view view = {(void *)((uintptr_t)tensor->data + tensor->byte_offset), NDT_BOOL, on_gpu, read_only};
    while (view.dtype <= NDT_F64 &&
           (code_of(view.dtype) != tensor->code || 8 * ndt_dtypes[view.dtype].size != tensor->bits))
        view.dtype++;
    if (view.dtype > NDT_F64 || tensor->lanes != 1)
        return NDT_REFUSE("DLPack's type code %d with %d bits and %d lanes is no dtype", tensor->code, tensor->bits,
                          tensor->lanes);
    NDT_TRY(ndt_view_shape(&view, (ndt_dims){tensor->rank, tensor->shape}));
    for (int axis = 0; tensor->strides && axis < view.rank; axis++) view.strides[axis] = tensor->strides[axis];
    NDT_TRY(ndt_array_wrap(&view, release, owner, array));
    if (tensor->device == ON_CUDA) (*array)->buffer->gpu = tensor->device_number;
    return NDT_OK;
}

static void release_versioned(void *owner) {
    if (((Versioned *)owner)->deleter) ((Versioned *)owner)->deleter(owner);
}

static void release_legacy(void *owner) {
    if (((Legacy *)owner)->deleter) ((Legacy *)owner)->deleter(owner);
}

ndt_status ndt_array_from_dlpack(Versioned *tensor, ndt_array **array) {
    *array = NULL;
    NDT_NEED(tensor, "a tensor");
    if (tensor->major != MAJOR) return NDT_REFUSE("the tensor has DLPack version %u, not %d", tensor->major, MAJOR);
    return import(&tensor->tensor, tensor->flags & READ_ONLY, release_versioned, tensor, array);
}

ndt_status ndt_array_from_legacy_dlpack(Legacy *tensor, ndt_array **array) {
    *array = NULL;
    return tensor ? import(&tensor->tensor, false, release_legacy, tensor, array) : NDT_REFUSE("a tensor is NULL");
}

// The consumer sees whichever header it asked for, and both point into `array`.
typedef struct {
    Versioned versioned;
    Legacy legacy;
    ndt_array array;
} Loan;

static void end_loan(Loan *loan) {
    ndt_buffer_release(loan->array.buffer);
    ndt_free(loan);
}

static void delete_versioned(Versioned *self) {
    end_loan(self->context);
}

static void delete_legacy(Legacy *self) {
    end_loan(self->context);
}

static ndt_status lend(const ndt_array *array, void *stream, Loan **made) {
    NDT_TRY(ndt_array_begin(array, NULL));
    NDT_TRY(ndt_hand_over(array, stream));
    Loan *loan = *made = ndt_allocate(sizeof *loan);
    if (!loan) return NDT_ERROR_MEMORY;
    loan->array = *array;
    array->buffer->holders++;
    ndt_view *view = &loan->array.view;
    Tensor tensor = {view->data,
                     view->device == NDT_CPU ? ON_CPU : ON_CUDA,
                     array->buffer->gpu,
                     view->rank,
                     code_of(view->dtype),
                     (uint8_t)(8 * ndt_dtypes[view->dtype].size),
                     1,
                     view->shape,
                     view->strides};
    loan->versioned = (Versioned){MAJOR, 0, loan, delete_versioned, view->read_only ? READ_ONLY : 0, tensor};
    loan->legacy = (Legacy){tensor, loan, delete_legacy};
    return NDT_OK;
}

ndt_status ndt_array_to_dlpack(const ndt_array *array, void *stream, Versioned **tensor) {
    Loan *loan = NULL;
    ndt_status status = lend(array, stream, &loan);
    *tensor = status ? NULL : &loan->versioned;
    return status;
}

ndt_status ndt_array_to_legacy_dlpack(const ndt_array *array, void *stream, Legacy **tensor) {
    Loan *loan = NULL;
    ndt_status status = array && array->view.read_only
                            ? NDT_REFUSE("a read-only array needs DLPack 1, which can mark it so")
                            : lend(array, stream, &loan);
    *tensor = status ? NULL : &loan->legacy;
    return status;
}
