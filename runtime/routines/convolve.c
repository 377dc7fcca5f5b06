// ndt_conv2d, as an implicit GEMM: a matmul whose rows are the output's pixels, whose columns are the filters, and
// whose depth is the elements of one filter. The loop gathers the pixels as it goes, so no im2col matrix is ever
// stored. This file checks the shapes, and tells the planner which axis is which.
#include "runtime/apply/product.h"
#include "runtime/plan/axes.h"

#include <string.h>

enum { LONGEST = 1 << 30 }; // the limit on a window's fields, so that a GPU can find a pixel in 32 bits

// Which axis of the input, the filters and the result is which, counted from the end. `along` is x and then y. For the
// filters, `image` is the axis of output channels.
typedef struct {
    int channel, along[2], image;
} Order;

static const Order CHANNELS_FIRST = {.channel = 2, .along = {0, 1}, .image = 3}; // NCHW
static const Order CHANNELS_LAST = {.channel = 0, .along = {1, 2}, .image = 3};  // NHWC

// A stride, a dilation or a number of groups that the caller left at 0 has its default, which is 1.
static int64_t or_one(int64_t option) {
    return option ? option : 1;
}

static ndt_status check_channels(const ndt_view *x, const ndt_view *weight, Order order, int64_t groups) {
    if ((x->rank != 3 && x->rank != 4) || weight->rank != 4)
        return NDT_REFUSE("the input needs 3 or 4 axes and the filters 4, and the shapes are %s and %s",
                          NDT_SHOW_SHAPE(x), NDT_SHOW_SHAPE(weight));
    int64_t channels = length_at(x, order.channel);
    if (groups < 1 || channels % groups || weight->shape[0] % groups)
        return NDT_REFUSE("%lld groups do not divide the channels of the input, %s, and the number of filters, %s",
                          (long long)groups, NDT_SHOW_SHAPE(x), NDT_SHOW_SHAPE(weight));
    if (channels / groups != length_at(weight, order.channel))
        return NDT_REFUSE("the input, %s, has %lld channels in a group, and the filters, %s, have %lld",
                          NDT_SHOW_SHAPE(x), (long long)(channels / groups), NDT_SHOW_SHAPE(weight),
                          (long long)length_at(weight, order.channel));
    return NDT_OK;
}

static ndt_status find_result(ndt_product *p, const ndt_conv_options *options, Order order) {
    const ndt_view *x = p->call.job.views[NDT_LEFT], *weight = p->call.job.views[NDT_RIGHT];
    ndt_view *result = &p->call.result;
    *result = *x;
    result->shape[x->rank - 1 - order.channel] = weight->shape[0];
    for (int i = 0; i < 2; i++) {
        int64_t taps = length_at(weight, order.along[i]);
        ndt_window w = p->plan.windows[i] = (ndt_window){
            .size = length_at(x, order.along[i]),
            .stride = or_one(options->stride[1 - i]),
            .dilation = or_one(options->dilation[1 - i]),
            .padding = options->padding[1 - i],
        };
        if (w.stride < 1 || w.dilation < 1 || w.padding < 0)
            return NDT_REFUSE("a stride and a dilation must be positive, and padding not negative");
        if (w.stride > LONGEST || w.dilation > LONGEST || w.padding > LONGEST || w.size + 2 * w.padding > LONGEST)
            return NDT_REFUSE("a stride, a dilation and a padded side can each be at most %d", LONGEST);
        if (!taps) return NDT_REFUSE("the filters, %s, have no elements", NDT_SHOW_SHAPE(weight));
        if (taps > LONGEST || (taps - 1) * w.dilation >= w.size + 2 * w.padding)
            return NDT_REFUSE(
                "the filters, %s, are larger than the input, %s, with a padding of %s and a dilation of %s",
                NDT_SHOW_SHAPE(weight), NDT_SHOW_SHAPE(x), ndt_show_dims((ndt_dims){2, options->padding}).text,
                ndt_show_dims(NDT_DIMS(or_one(options->dilation[0]), or_one(options->dilation[1]))).text);
        result->shape[x->rank - 1 - order.along[i]] =
            (w.size + 2 * w.padding - (taps - 1) * w.dilation - 1) / w.stride + 1;
    }
    if (weight->shape[0] && ndt_view_count(weight) / weight->shape[0] > LONGEST)
        return NDT_REFUSE("a filter can have at most %d elements, and the shape is %s", LONGEST,
                          NDT_SHOW_SHAPE(weight));
    return NDT_OK;
}

// Sets one axis of the plan. `factors` has the strides of the input and the filters. The bias and the output take their
// strides on the result's axis `from_end`, times `each`.
static void name_axis(ndt_product *p, ndt_product_axis axis, int64_t length, ndt_dims factors, int from_end,
                      int64_t each) {
    const ndt_job *job = &p->call.job;
    int64_t strides[4] = {factors.items[0], factors.items[1]};
    for (int k = 2; k < job->count; k++) strides[k] = stride_at(job->views[k], from_end) * each;
    ndt_product_set_axis(p, axis, length, strides);
}

static void name_axes(ndt_product *p, Order order, int64_t groups) {
    const ndt_view *x = p->call.job.views[NDT_LEFT], *weight = p->call.job.views[NDT_RIGHT], *result = &p->call.result;
    int64_t depth = length_at(weight, order.channel), columns = weight->shape[0] / groups;
    int64_t channel = stride_at(x, order.channel), filter = stride_at(weight, order.image);
    name_axis(p, NDT_COLUMN, columns, NDT_DIMS(0, filter), order.channel, 1);
    name_axis(p, NDT_DEPTH, depth, NDT_DIMS(channel, stride_at(weight, order.channel)), 0, 0);
    name_axis(p, NDT_BATCH, groups, NDT_DIMS(channel * depth, filter * columns), order.channel, columns);
    name_axis(p, NDT_IMAGE, length_at(x, order.image), NDT_DIMS(stride_at(x, order.image), 0), order.image, 1);
    for (int i = 0; i < 2; i++) {
        ndt_window *w = &p->plan.windows[i];
        int along = order.along[i];
        w->step = stride_at(x, along);
        name_axis(p, i ? NDT_IMAGE_ROW : NDT_ROW, length_at(result, along), NDT_DIMS(w->step * w->stride, 0), along, 1);
        name_axis(p, NDT_FILTER_COLUMN + i, length_at(weight, along),
                  NDT_DIMS(w->step * w->dilation, stride_at(weight, along)), 0, 0);
    }
}

// Makes the bias an operand of `add` that broadcasts along the channels, by adding axes of length 1 after its own.
static ndt_status shape_bias(const ndt_array *bias, const ndt_view *weight, Order order, ndt_array *shaped) {
    if (bias->view.rank != 1 || bias->view.shape[0] != weight->shape[0])
        return NDT_REFUSE("the bias has the shape %s, and the filters %s", NDT_SHOW_SHAPE(&bias->view),
                          NDT_SHOW_SHAPE(weight));
    *shaped = *bias;
    for (ndt_view *view = &shaped->view; view->rank <= order.channel; view->rank++)
        view->shape[view->rank] = 1, view->strides[view->rank] = 0;
    return NDT_OK;
}

static ndt_status run(ndt_product *p, const ndt_array *const *factors, const ndt_array *bias,
                      const ndt_conv_options *options, ndt_array **output) {
    Order order = options->channels_last ? CHANNELS_LAST : CHANNELS_FIRST;
    int64_t groups = or_one(options->groups);
    ndt_array shaped;
    ndt_epilogue epilogue = {NULL, &(ndt_operand){NDT_OPERAND_ARRAY, &shaped}, bias != NULL};
    for (int k = 0; k < 2; k++) NDT_TRY(ndt_array_begin(factors[k], NULL));
    NDT_TRY(check_channels(&factors[0]->view, &factors[1]->view, order, groups));
    if (bias) NDT_TRY(shape_bias(bias, &factors[1]->view, order, &shaped));
    if (bias) NDT_TRY(ndt_op_find("add", &epilogue.op));
    NDT_TRY(ndt_product_take(p, factors, 2, epilogue, output));
    NDT_TRY(find_result(p, options, order));
    NDT_TRY(ndt_product_make_arrays(p, 2));
    p->allows_tf32 = options->allows_tf32;
    p->plan.alpha.low = 1;
    if (ndt_dtypes[p->dtype].kind == 'f') memcpy(&p->plan.alpha, &(double){1}, sizeof(double));
    name_axes(p, order, groups);
    return ndt_product_run(p);
}

ndt_status ndt_conv2d(const ndt_array *x, const ndt_array *weight, const ndt_array *bias,
                      const ndt_conv_options *options, ndt_array **output, void *stream) {
    static const ndt_conv_options usual;
    ndt_product p;
    ndt_product_begin(&p, "conv2d", NDT_LOOP_CONVOLVE, stream);
    return ndt_product_end(&p, run(&p, (const ndt_array *[]){x, weight}, bias, options ? options : &usual, output),
                           output);
}
