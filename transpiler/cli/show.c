// Formats results and arrays as Python literals.
#include "base/numerals.h"
#include "cli/cli.h"

enum { MOST_SHOWN = 1000, EDGE = 3 };

static void add_scalar(Text *out, ndt_dtype dtype, const void *place) {
    if (dtype == NDT_BOOL)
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

const char *show_results(Arena *arena, const ndt_function_info *function, const uint64_t *values) {
    Text out = {arena};
    const ndt_param_info *result = function->params + function->param_count;
    for (const char *at = function->result_layout; *at; at++) {
        if (*at != '_') {
            text_add_char(&out, *at);
            continue;
        }
        const char *text = *(const char *const *)values;
        if (result->kind == NDT_PARAM_STRING && text)
            text_add(&out, value_repr(&(Evaluator){.arena = arena}, value_string(text)));
        else
            add_scalar(&out, result->kind == NDT_PARAM_SCALAR ? result->dtype : NDT_U64, values);
        result++;
        values++;
    }
    return text_string(&out);
}
