// Imports and exports arrays as DLPack tensors, in both the versioned form and the legacy one. No elements are copied.
#include "runtime/array/dlpack.h"
#include "runtime/array/array.h"
#include "runtime/base/memory.h"

static uint8_t code_of(ndt_dtype dtype) {
    enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BFLOAT = 4, DL_COMPLEX = 5, DL_BOOL = 6 }; // DLDataTypeCode
    switch (ndt_dtypes[dtype].kind) {
    case 'i': return DL_INT;
    case 'u': return DL_UINT;
    case 'f': return dtype == NDT_BF16 ? DL_BFLOAT : DL_FLOAT;
    case 'c': return DL_COMPLEX;
    default: return DL_BOOL;
    }
}

// Repairs a negative stride from CuPy 14, which divides the stride in bytes by the element's size as if it were
// unsigned.
static int64_t signed_stride(int64_t stride, int size) {
    uint64_t bytes = 0;
    return stride > 0 && !__builtin_mul_overflow(stride, size, &bytes) && (int64_t)bytes < 0 ? (int64_t)bytes / size
                                                                                             : stride;
}

static ndt_status import(const ndt_dl_tensor *tensor, bool read_only, ndt_release_fn *release, void *owner,
                         ndt_array **array) {
    bool on_gpu = tensor->device == NDT_DL_ON_CUDA || tensor->device == NDT_DL_MANAGED;
    if (!on_gpu && tensor->device != NDT_DL_ON_CPU && tensor->device != NDT_DL_PINNED)
        return NDT_REFUSE("DLPack's device type %d is neither a CPU nor CUDA", tensor->device);
    ndt_view view = {(void *)((uintptr_t)tensor->data + tensor->byte_offset), NDT_BOOL, on_gpu, read_only};
    while (view.dtype <= NDT_C128 &&
           (code_of(view.dtype) != tensor->code || 8 * ndt_dtypes[view.dtype].size != tensor->bits))
        view.dtype++;
    if (view.dtype > NDT_C128 || tensor->lanes != 1)
        return NDT_REFUSE("DLPack's type code %d with %d bits and %d lanes is no dtype", tensor->code, tensor->bits,
                          tensor->lanes);
    NDT_TRY(ndt_view_shape(&view, (ndt_dims){tensor->rank, tensor->shape}));
    for (int axis = 0; tensor->strides && axis < view.rank; axis++)
        view.strides[axis] = signed_stride(tensor->strides[axis], ndt_dtypes[view.dtype].size);
    NDT_TRY(ndt_array_wrap(&view, release, owner, array));
    if (tensor->device == NDT_DL_ON_CUDA) (*array)->buffer->memory.gpu = (int16_t)tensor->device_number;
    return NDT_OK;
}

static void release_versioned(void *owner) {
    if (((ndt_dl_versioned *)owner)->deleter) ((ndt_dl_versioned *)owner)->deleter(owner);
}

static void release_legacy(void *owner) {
    if (((ndt_dl_legacy *)owner)->deleter) ((ndt_dl_legacy *)owner)->deleter(owner);
}

ndt_status ndt_array_from_dlpack(ndt_dl_versioned *tensor, ndt_array **array) {
    *array = NULL;
    NDT_NEED(tensor, "a tensor");
    if (tensor->major != NDT_DL_MAJOR)
        return NDT_REFUSE("the tensor has DLPack version %u, not %d", tensor->major, NDT_DL_MAJOR);
    return import(&tensor->tensor, tensor->flags & NDT_DL_READ_ONLY, release_versioned, tensor, array);
}

ndt_status ndt_array_from_legacy_dlpack(ndt_dl_legacy *tensor, ndt_array **array) {
    *array = NULL;
    return tensor ? import(&tensor->tensor, false, release_legacy, tensor, array) : NDT_REFUSE("a tensor is NULL");
}

// An exported array. The consumer sees whichever of the two headers it asked for, and both point into `array`.
typedef struct {
    ndt_dl_versioned versioned;
    ndt_dl_legacy legacy;
    ndt_array array;
} Loan;

static void end_loan(Loan *loan) {
    ndt_buffer_release(loan->array.buffer);
    ndt_free(loan);
}

static void delete_versioned(ndt_dl_versioned *self) {
    end_loan(self->context);
}

static void delete_legacy(ndt_dl_legacy *self) {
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
    ndt_dl_tensor tensor = {
        .data = view->data,
        .device = view->device == NDT_CPU ? NDT_DL_ON_CPU : NDT_DL_ON_CUDA,
        .device_number = array->buffer->memory.gpu,
        .rank = view->rank,
        .code = code_of(view->dtype),
        .bits = (uint8_t)(8 * ndt_dtypes[view->dtype].size),
        .lanes = 1,
        .shape = view->shape,
        .strides = view->strides,
    };
    loan->versioned = (ndt_dl_versioned){
        .major = NDT_DL_MAJOR,
        .context = loan,
        .deleter = delete_versioned,
        .flags = view->read_only ? NDT_DL_READ_ONLY : 0,
        .tensor = tensor,
    };
    loan->legacy = (ndt_dl_legacy){.tensor = tensor, .context = loan, .deleter = delete_legacy};
    return NDT_OK;
}

ndt_status ndt_array_to_dlpack(const ndt_array *array, void *stream, ndt_dl_versioned **tensor) {
    Loan *loan = NULL;
    ndt_status status = lend(array, stream, &loan);
    *tensor = status ? NULL : &loan->versioned;
    return status;
}

ndt_status ndt_array_to_legacy_dlpack(const ndt_array *array, void *stream, ndt_dl_legacy **tensor) {
    Loan *loan = NULL;
    ndt_status status = array && array->view.read_only
                            ? NDT_REFUSE("a read-only array needs DLPack 1, which can mark it so")
                            : lend(array, stream, &loan);
    *tensor = status ? NULL : &loan->legacy;
    return status;
}
