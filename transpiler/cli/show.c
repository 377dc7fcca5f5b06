// Formats results and arrays as Python literals.
#include "cli/show.h"
#include "base/numerals.h"
#include "runtime/array/array.h"
#include "runtime/module/module.h"

enum { MOST_SHOWN = 1000, EDGE = 3 };

// Python leaves out the ".0" of a complex number's parts.
static const char *part_text(Arena *arena, ndt_dtype dtype, const void *place) {
    const char *text = real_text(arena, ndt_load_real(dtype, place), dtype);
    size_t length = strlen(text);
    return length > 2 && same_text(text + length - 2, ".0") ? arena_string(arena, text, length - 2) : text;
}

static void add_complex(Text *out, ndt_dtype part, const char *place) {
    const char *real = part_text(out->arena, part, place);
    const char *imag = part_text(out->arena, part, place + ndt_dtypes[part].size);
    if (same_text(real, "0"))
        text_format(out, "%sj", imag);
    else
        text_format(out, "(%s%s%sj)", real, *imag == '-' ? "" : "+", imag);
}

static void add_scalar(Text *out, ndt_dtype dtype, const void *place) {
    if (ndt_is_complex(dtype))
        add_complex(out, ndt_part_dtype(dtype), place);
    else if (dtype == NDT_BOOL)
        text_add(out, ndt_load_integer(dtype, place) ? "True" : "False");
    else if (ndt_dtypes[dtype].kind == 'f')
        text_add(out, real_text(out->arena, ndt_load_real(dtype, place), dtype));
    else
        text_add(out, integer_text(out->arena, ndt_load_integer(dtype, place), 10));
}

static void add_element(Text *out, const ndt_layout *layout, const char *place) {
    if (!layout->field_count) add_scalar(out, layout->dtype, place);
    for (int i = 0; i < layout->field_count; i++) {
        text_add(out, i ? ", " : "(");
        add_element(out, &layout->fields[i], place + layout->fields[i].offset);
        if (i + 1 == layout->field_count) text_add(out, i ? ")" : ",)");
    }
}

static void add_axis(Text *out, const ndt_view *view, const ndt_layout *element, int axis, const char *place,
                     bool abridged) {
    if (axis == view->rank) {
        add_element(out, element, place);
        return;
    }
    int64_t length = view->shape[axis];
    text_add_char(out, '[');
    for (int64_t i = 0; i < length; i++) {
        if (i) text_add(out, ", ");
        if (abridged && i == EDGE && length > (int64_t)2 * EDGE) {
            text_add(out, "..., ");
            i = length - EDGE;
        }
        add_axis(out, view, element, axis + 1, place + i * view->strides[axis] * element->size, abridged);
    }
    text_add_char(out, ']');
}

const char *show_view(Arena *arena, const ndt_view *view, const ndt_layout *element) {
    Text out = {arena};
    int64_t shown = 1; // An empty array still has rows to print, so the count stops at an axis of length 0.
    for (int axis = 0; axis < view->rank && view->shape[axis]; axis++) shown *= view->shape[axis];
    add_axis(&out, view, element, 0, view->data, shown > MOST_SHOWN);
    return text_string(&out);
}

ndt_view result_on_host(Context *cx, const ndt_module_info *module, const ndt_param_info *info, Result *result) {
    if (info->kind != NDT_PARAM_ARRAY)
        return (ndt_view){result, info->kind == NDT_PARAM_SCALAR ? info->dtype : NDT_U64};
    ndt_view view = ndt_view_of_result(module, info, &result->array);
    view.device = NDT_CPU;
    if (module->device == NDT_CPU || !ndt_view_count(&view)) return view;

    ndt_span span = ndt_view_span(&view);
    size_t bytes = (size_t)(span.high - span.low);
    char *copy = (char *)NEW_ARRAY(&cx->arena, ndt_scalar, bytes / sizeof(ndt_scalar) + 1);
    const ndt_device_api *cuda = NULL;
    if (ndt_cuda_open(&cuda) || cuda->copy(copy, (char *)view.data + span.low, bytes, NULL) || cuda->wait(NULL))
        fail_at(cx, NO_SPAN, "%s", ndt_error_message());
    view.data = copy - span.low;
    return view;
}

const char *results_text(Context *cx, const ndt_module_info *module, const ndt_function_info *function,
                         Result *results) {
    Arena *arena = &cx->arena;
    Text out = {arena};
    const ndt_param_info *info = function->params + function->param_count;
    for (const char *at = function->result_layout; *at; at++) {
        if (*at != '_') {
            text_add_char(&out, *at);
            continue;
        }
        ndt_view view = result_on_host(cx, module, info, results);
        ndt_layout element = {.dtype = view.dtype, .size = (uint32_t)ndt_dtypes[view.dtype].size};
        if (info->kind == NDT_PARAM_STRING && results->text)
            text_add(&out, value_repr(&(Evaluator){.arena = arena}, value_string(results->text)));
        else
            text_add(&out, show_view(arena, &view, &element));
        info++;
        results++;
    }
    return text_string(&out);
}

void release_results(const ndt_function_info *function, Result *results) {
    for (int i = 0; i < function->result_count; i++) {
        if (function->params[function->param_count + i].kind != NDT_PARAM_ARRAY) continue;
        ndt_owner_release(results[i].array.owner);
        results[i].array.owner = NULL;
    }
}
