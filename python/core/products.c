// This file wraps matmul, conv2d and attention. ndt/_products.py has their public signatures.
#include "core.h"

enum { MOST_ARGUMENTS = NDT_MOST_OPERANDS + 4 };

typedef struct {
    const char *name;
    Argument arguments[MOST_ARGUMENTS];
    int count;
    ndt_device device;
    PyObject *out; // This is None, or the caller's object that `output` came from.
    ndt_array *output;
    Work work;
    bool has_begun;
} Product;

static void open_product(Product *p, const char *name, PyObject *out) {
    p->name = name;
    p->count = 0;
    p->device = NDT_CPU;
    p->out = out;
    p->output = NULL;
    p->has_begun = false;
}

// Converts one operand. None stands for an operand that was left out.
static bool take(Product *p, const char *param, PyObject *object, ndt_operand *operand) {
    *operand = (ndt_operand){0};
    if (object == Py_None) return true;
    Argument *argument = &p->arguments[p->count++];
    if (!argument_take(argument, object)) return false;
    if (argument->kind == ARGUMENT_OTHER && is_sequence(object)) {
        if (!(argument->owned = array_of_sequence(object, p->device))) return false;
        argument->kind = ARGUMENT_ARRAY;
        argument->operand = ndt_of(argument->owned);
    } else if (argument->kind == ARGUMENT_OTHER ||
               (argument->kind == ARGUMENT_ARRAY && argument->dtype == NDT_STRUCT)) {
        return FAIL(PyExc_TypeError, "%s: '%s' takes numbers, not %s", p->name, param, type_name_of(object));
    }
    *operand = argument->operand;
    if (argument->kind == ARGUMENT_ARRAY) p->device |= operand->array->view.device;
    return true;
}

static bool take_array(Product *p, const char *param, PyObject *object, const ndt_array **array) {
    ndt_operand operand;
    if (!take(p, param, object, &operand)) return false;
    *array = operand.kind ? NULL : operand.array;
    return *array || FAIL(operand.kind ? PyExc_ValueError : PyExc_TypeError, "%s: '%s' takes an array, not %s", p->name,
                          param, type_name_of(object));
}

// A list goes to the device of the arrays, so those are taken first.
static bool take_factors(Product *p, PyObject *const *objects, const char *const *params, int count,
                         const ndt_array **factors) {
    if (is_sequence(p->out))
        return FAIL(PyExc_TypeError, "%s: 'out' takes an array, not %s", p->name, type_name_of(p->out));
    if (p->out != Py_None && !take_array(p, "out", p->out, (const ndt_array **)&p->output)) return false;
    for (int lists = 0; lists < 2; lists++)
        for (int k = 0; k < count; k++)
            if (is_sequence(objects[k]) == lists && !take_array(p, params[k], objects[k], &factors[k])) return false;
    return true;
}

static ndt_status begin_product(Product *p) {
    bool is_long_work = false;
    work_open(&p->work, NDT_CPU);
    for (const Argument *argument = p->arguments; argument < p->arguments + p->count; argument++) {
        if (argument->kind != ARGUMENT_ARRAY) continue;
        work_add(&p->work, argument->operand.array, argument->is_foreign);
        // A product reads each element many times, so fewer elements make long work.
        is_long_work |= ndt_view_count(&argument->operand.array->view) > LONG_WORK / 16;
    }
    p->has_begun = true;
    return work_begin(&p->work, is_long_work);
}

static PyObject *end_product(Product *p, ndt_status status) {
    PyObject *result = NULL;
    if (p->has_begun && p->out == Py_None)
        result = finish(&p->work, status, p->output);
    else if (p->has_begun && work_end(&p->work, status))
        result = Py_NewRef(p->out);
    if (p->has_begun && p->out != Py_None && status != NDT_ERROR_ARGUMENT) note_write(p->output);
    while (p->count--) argument_drop(&p->arguments[p->count]);
    return result;
}

static bool take_epilogue(Product *p, PyObject *op, PyObject *args, ndt_operand *operands, ndt_epilogue *epilogue) {
    *epilogue = (ndt_epilogue){.args = operands, .arg_count = (int)Py_SIZE(args)};
    if (op != Py_None && Py_TYPE(op) != OpType)
        return FAIL(PyExc_TypeError, "matmul: 'epilogue' takes an @elementwise function, not %s", type_name_of(op));
    if (op != Py_None && !find_op((OpObject *)op)) return false;
    if (Py_SIZE(args) >= NDT_MOST_OPERANDS) return FAIL(PyExc_TypeError, "matmul: 'args' has too many items");
    for (int k = 0; k < epilogue->arg_count; k++) {
        PyObject *arg = PyTuple_GetItem(args, k);
        if (arg == Py_None) return FAIL(PyExc_TypeError, "matmul: 'args' takes arrays and numbers, not None");
        if (!take(p, "args", arg, &operands[k])) return false;
        // A huge integer is held as a float, which would change the result's dtype.
        if (p->arguments[p->count - 1].is_huge)
            return FAIL(PyExc_OverflowError, "matmul: 'args': %R is out of range for any integer dtype", arg);
    }
    if (op == Py_None) return true;
    epilogue->op = ((OpObject *)op)->op;
    if (p->device && ((OpObject *)op)->code) ((OpObject *)op)->code->has_run_on_gpu = true;
    return true;
}

static const char *const MATMUL_FACTORS[] = {"x1", "x2"};

static PyObject *matmul(PyObject *Py_UNUSED(self), PyObject *args) {
    PyObject *objects[2], *alpha = NULL, *beta = NULL, *op = NULL, *others = NULL, *out = NULL;
    ndt_matmul_options options = {0};
    int tf32 = 0;
    if (!PyArg_ParseTuple(args, "OOOOOO!pO", &objects[0], &objects[1], &alpha, &beta, &op, &PyTuple_Type, &others,
                          &tf32, &out))
        return NULL;
    const ndt_array *factors[2];
    ndt_operand operands[NDT_MOST_OPERANDS];
    ndt_status status = NDT_OK;
    Product p;
    open_product(&p, "matmul", out);
    options.allows_tf32 = tf32;
    if (take_factors(&p, objects, MATMUL_FACTORS, 2, factors) && take(&p, "alpha", alpha, &options.alpha) &&
        take(&p, "beta", beta, &options.beta) && take_epilogue(&p, op, others, operands, &options.epilogue) &&
        !(status = begin_product(&p)))
        status = ndt_matmul(factors[0], factors[1], &options, &p.output, p.work.stream);
    return end_product(&p, status);
}

PyObject *multiply_matrices(PyObject *a, PyObject *b, PyObject *out) {
    const ndt_array *factors[2];
    ndt_status status = NDT_OK;
    Product p;
    open_product(&p, "matmul", out);
    bool is_taken = take_factors(&p, (PyObject *[]){a, b}, MATMUL_FACTORS, 2, factors);
    if (is_taken && !(status = begin_product(&p)))
        status = ndt_matmul(factors[0], factors[1], NULL, &p.output, p.work.stream);
    PyObject *result = end_product(&p, status);
    if (is_taken || !PyErr_ExceptionMatches(PyExc_TypeError)) return result;
    PyErr_Clear();
    return Py_NewRef(Py_NotImplemented);
}

static PyObject *conv2d(PyObject *Py_UNUSED(self), PyObject *args) {
    static const char *const params[] = {"x", "weight", "bias"};
    PyObject *objects[3], *out = NULL;
    ndt_conv_options o = {0};
    int channels_last = 0, tf32 = 0;
    if (!PyArg_ParseTuple(args, "OOO(LL)(LL)(LL)LppO", &objects[0], &objects[1], &objects[2], &o.stride[0],
                          &o.stride[1], &o.padding[0], &o.padding[1], &o.dilation[0], &o.dilation[1], &o.groups,
                          &channels_last, &tf32, &out))
        return NULL;
    // libndt would take a zero for the default, which is 1.
    if (!o.stride[0] || !o.stride[1] || !o.dilation[0] || !o.dilation[1] || !o.groups)
        return PyErr_Format(PyExc_ValueError, "conv2d: a stride, a dilation and the groups must be positive");
    o.channels_last = channels_last, o.allows_tf32 = tf32;
    const ndt_array *arrays[3] = {NULL};
    ndt_status status = NDT_OK;
    Product p;
    open_product(&p, "conv2d", out);
    if (take_factors(&p, objects, params, objects[2] == Py_None ? 2 : 3, arrays) && !(status = begin_product(&p)))
        status = ndt_conv2d(arrays[0], arrays[1], arrays[2], &o, &p.output, p.work.stream);
    return end_product(&p, status);
}

static PyObject *attention(PyObject *Py_UNUSED(self), PyObject *args) {
    static const char *const params[] = {"q", "k", "v"};
    PyObject *objects[3], *scale = NULL, *key_length = NULL, *out = NULL;
    int is_causal = 0;
    if (!PyArg_ParseTuple(args, "OOOpOOO", &objects[0], &objects[1], &objects[2], &is_causal, &scale, &key_length,
                          &out))
        return NULL;
    ndt_attention_options options = {.is_causal = is_causal};
    const ndt_array *factors[3];
    ndt_status status = NDT_OK;
    Product p;
    open_product(&p, "attention", out);
    if (take_factors(&p, objects, params, 3, factors) && take(&p, "scale", scale, &options.scale) &&
        take(&p, "key_length", key_length, &options.key_length) && !(status = begin_product(&p)))
        status = ndt_attention(factors[0], factors[1], factors[2], &options, &p.output, p.work.stream);
    return end_product(&p, status);
}

PyMethodDef PRODUCTS[] = {
    {"matmul", matmul, METH_VARARGS},
    {"conv2d", conv2d, METH_VARARGS},
    {"attention", attention, METH_VARARGS},
    {0},
};
