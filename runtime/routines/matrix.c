// Updates matrices in place, by applying ops to views of them. A matrix is the last two axes of an array, so each
// function also takes a stack of matrices.
#include "runtime/apply/apply.h"

static ndt_status check_matrix(const char *name, const ndt_array *matrix, bool is_square) {
    NDT_TRY(ndt_array_begin(matrix, NULL));
    const ndt_view *view = &matrix->view;
    if (view->rank < 2 || (is_square && view->shape[view->rank - 1] != view->shape[view->rank - 2]))
        return NDT_REFUSE("%s: it needs a %smatrix, not the shape %s", name, is_square ? "square " : "",
                          NDT_SHOW_SHAPE(view));
    return view->read_only ? NDT_REFUSE("%s: the matrix is read-only", name) : NDT_OK;
}

static ndt_array diagonal_of(ndt_array matrix) {
    ndt_view *view = &matrix.view;
    int last = --view->rank - 1;
    if (view->shape[last + 1] < view->shape[last]) view->shape[last] = view->shape[last + 1];
    view->strides[last] += view->strides[last + 1];
    return matrix;
}

// The matrix must be square, since this exchanges only the strides.
static ndt_array transpose_of(ndt_array matrix) {
    int64_t *strides = matrix.view.strides + matrix.view.rank - 2, held = strides[0];
    strides[0] = strides[1], strides[1] = held;
    return matrix;
}

static ndt_status update(const char *name, const char *op_name, const ndt_array *array, ndt_operand other,
                         void *stream) {
    const ndt_op *op = NULL;
    NDT_TRY(ndt_op_find(op_name, &op));
    ndt_status status = ndt_op_call(op, (ndt_operand[]){ndt_of(array), other}, 2, (ndt_array **)&array, 1, stream);
    return status == NDT_ERROR_ARGUMENT ? NDT_FAIL(status, "%s: %s", name, ndt_error_message()) : status;
}

ndt_status ndt_matrix_set_identity(const ndt_array *matrix, void *stream) {
    NDT_TRY(check_matrix("set_identity", matrix, false));
    ndt_array diagonal = diagonal_of(*matrix);
    NDT_TRY(ndt_array_assign(matrix, ndt_int(0), stream));
    return ndt_array_assign(&diagonal, ndt_int(1), stream);
}

ndt_status ndt_matrix_add_identity(const ndt_array *matrix, ndt_operand alpha, int64_t count, void *stream) {
    NDT_TRY(check_matrix("add_identity", matrix, false));
    ndt_array diagonal = diagonal_of(*matrix);
    int64_t *length = &diagonal.view.shape[diagonal.view.rank - 1];
    if (count != NDT_NONE && (count < 0 || count > *length))
        return NDT_REFUSE("add_identity: the diagonal has %lld entries, not %lld", (long long)*length,
                          (long long)count);
    if (count != NDT_NONE) *length = count;
    return update("add_identity", "add", &diagonal, alpha, stream);
}

ndt_status ndt_matrix_symmetrize(const ndt_array *matrix, void *stream) {
    NDT_TRY(check_matrix("symmetrize", matrix, true));
    ndt_array transposed = transpose_of(*matrix);
    return update("symmetrize", "midpoint", matrix, ndt_of(&transposed), stream);
}

ndt_status ndt_matrix_transpose(const ndt_array *matrix, void *stream) {
    NDT_TRY(check_matrix("transpose", matrix, true));
    ndt_array transposed = transpose_of(*matrix);
    return ndt_array_assign(matrix, ndt_of(&transposed), stream);
}
