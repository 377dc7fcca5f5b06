// Turns the arguments of run and bench from text into typed memory.
//
// This takes two steps, because an argument helps to choose the instance that it is passed to. For "[[1,2],[3,4]]",
// argument_parse finds the shape (2, 2) and the type hint i64. If the chosen parameter is an Array2[f32],
// argument_fill then stores four floats.
#include "cli/cli.h"
#include "eval/complex.h"
#include "runtime/base/memory.h"
#include "syntax/syntax.h"

#include <math.h>
#include <stdlib.h>

#define LARGEST_ARGUMENT ((int64_t)1 << 40)

static _Noreturn PRINTF_LIKE(3, 4) void refuse(Evaluator *ev, const Argument *arg, const char *format, ...) {
    Text why = {ev->arena};
    va_list args;
    va_start(args, format);
    text_vformat(&why, format, args);
    va_end(args);
    fail_at(ev->cx, NO_SPAN, "argument '%.60s%s': %s", arg->text, strlen(arg->text) > 60 ? "..." : "",
            text_string(&why));
}

static bool has_items(Value value) {
    return value_is_sequence(value) && !value_is_complex(value);
}

// Finds a literal's shape and type hint. The first item at each depth sets the length, and every other must agree.
// Items at the depth `deepest` are structs, and are not looked into.
static void measure(Evaluator *ev, Argument *arg, Value value, int depth, int deepest, bool first) {
    ndt_view *view = &arg->view;
    if (arg->flaw || depth == deepest) return;
    if (has_items(value) && first) {
        if (depth == NDT_MAX_RANK) refuse(ev, arg, "it has more than %d axes", NDT_MAX_RANK);
        view->shape[view->rank++] = value.items->count;
    }
    if (has_items(value) != (depth < view->rank) || (depth < view->rank && value.items->count != view->shape[depth]))
        arg->flaw = "it is jagged: its rows differ in length";
    else if (has_items(value))
        EACH(item, *value.items) measure(ev, arg, item, depth + 1, deepest, first && !item_index);
    else if (depth && !value_is_real_or_complex(value))
        arg->flaw = arena_format(ev->arena, "it holds %s, which is not a number", value_repr(ev, value));
    else if (!arg->hint.exact && value_is_complex(value))
        arg->hint.dtype = NDT_C128;
    else if (!arg->hint.exact && arg->hint.dtype != NDT_C128 &&
             (value.kind == VALUE_FLOAT || (value.kind == VALUE_INT && arg->hint.dtype == NDT_BOOL)))
        arg->hint.dtype = value.kind == VALUE_FLOAT ? NDT_F64 : NDT_I64;
}

typedef struct {
    Evaluator *ev;
    Argument *arg;
} Parse;

// Returns the name in an expression such as `zeros(3)`, or "" if the expression is no call of a name.
static const char *called_name(const AstExpr *expr) {
    return expr->kind == AST_CALL && expr->args.items[0]->kind == AST_NAME ? expr->args.items[0]->text : "";
}

static void interpret(void *data) {
    Evaluator *ev = ((Parse *)data)->ev;
    Argument *arg = ((Parse *)data)->arg;
    const AstExpr *expr = syntax_parse_string(ev->cx, "argument", arg->text, NO_SPAN);
    Scope *scope = scope_with_library(ev, NULL);
    const char *called = called_name(expr);
    const Type *type = expr->args.count == 2 && *called && !is_one_of(called, "int float complex")
                           ? value_number_type(scope_find(scope, called), false)
                           : NULL;
    if (type) {
        arg->hint = (ndt_type_hint){type->dtype, true};
        expr = expr->args.items[1];
        called = called_name(expr);
    }
    if (!is_one_of(called, "zeros rand")) {
        arg->literal = eval_expr(ev, scope, expr);
        if (arg->literal.kind == VALUE_RANGE)
            arg->literal = value_items(ev, VALUE_LIST, value_iterate(ev, expr->span, arg->literal));
        return;
    }
    arg->kind = same_text(called, "zeros") ? ARG_ZEROS : ARG_RANDOM;
    arg->literal = eval_expr(
        ev, scope, &(AstExpr){AST_TUPLE, .span = expr->span, .args = {expr->args.items + 1, expr->args.count - 1, 0}});
    if (arg->literal.items->count == 1 && value_is_sequence(ITEM(arg->literal, 0)))
        arg->literal = ITEM(arg->literal, 0);
}

void argument_parse(Evaluator *ev, Argument *arg, const char *text) {
    *arg = (Argument){text};
    const char *suffix = strrchr(text, '.');
    if (suffix && (is_one_of(suffix, ".npy .NPY .npz") || starts_with(text, "/dev/"))) {
        if (ndt_npy_read(text, &arg->view, &arg->stored)) fail_at(ev->cx, NO_SPAN, "%s", ndt_error_message());
        arg->kind = ARG_FILE;
        arg->hint = (ndt_type_hint){arg->view.dtype, true};
        return;
    }
    if (!attempt(ev->cx, interpret, &(Parse){ev, arg}))
        refuse(ev, arg, "%s; expected a Python literal, zeros(...), rand(...) or a .npy file",
               ev->cx->diagnostics.items[--ev->cx->diagnostics.count].message);
    if (arg->kind == ARG_LITERAL)
        measure(ev, arg, arg->literal, 0, -1, true);
    else
        EACH(length, *arg->literal.items) {
            if (length_index == NDT_MAX_RANK || !value_is_int(length) || length.integer < 0 ||
                length.integer > INT64_MAX)
                refuse(ev, arg, "a shape is up to %d lengths, and none is negative", NDT_MAX_RANK);
            arg->view.shape[arg->view.rank++] = (int64_t)length.integer;
        }
    if (!arg->hint.exact && (arg->kind != ARG_LITERAL || (arg->view.rank && !arg->view.shape[arg->view.rank - 1])))
        arg->hint.dtype = NDT_F64;
}

static void describe_literal(Evaluator *ev, Text *text, Value value) {
    guard_stack(ev->cx, NO_SPAN);
    const Type *dtype = value_number_type(value, false);
    if (value_is_complex(value)) {
        text_add(text, value.type == T_WEAK_COMPLEX ? "complex" : value.type->name);
    } else if (value.kind == VALUE_TUPLE) {
        text_add(text, "(");
        EACH(item, *value.items) {
            describe_literal(ev, text, item);
            text_add(text, ",");
        }
        text_add(text, ")");
    } else if (value_is_number(value)) {
        text_add(text, value.type ? value.type->name : value_kind_name(value));
    } else if (dtype) {
        text_format(text, "dtype(%s)", dtype->name);
    } else {
        text_add(text, value.kind == VALUE_STRING || value.kind == VALUE_NONE ? value_repr(ev, value) : "unknown");
    }
}

// Returns the text that tells the compiler of the argument's type, which matters if its parameter is open.
static const char *describe(Evaluator *ev, const Argument *arg) {
    Text text = {ev->arena};
    if (arg->kind == ARG_LITERAL && !arg->hint.exact && arg->literal.kind != VALUE_LIST) {
        describe_literal(ev, &text, arg->literal);
        return text.data;
    }
    if (arg->hint.dtype == NDT_STRUCT) return "unknown";
    text_add(&text, ndt_dtypes[arg->hint.dtype].name);
    for (int axis = 0; axis < arg->view.rank; axis++)
        text_format(&text, "%c%d", axis ? ',' : '[', ndt_hint_length(&arg->view, axis));
    if (arg->view.rank) text_add(&text, arg->hint.exact ? "]" : "].literal");
    return text.data;
}

void read_call(Invocation *in, Evaluator *ev, Argument *args) {
    Request *request = &in->request;
    request->function = syntax_normal_name(in->cx, in->words.items[1]);
    request->wanted.skips_open = true;
    for (int i = 0; i < in->words.count - 2; i++) {
        argument_parse(ev, &args[i], in->words.items[i + 2]);
        PUSH(ev->arena, request->hints, args[i].hint);
        PUSH(ev->arena, request->arguments, describe(ev, &args[i]));
    }
}

static void store_number(Evaluator *ev, const Argument *arg, const char *name, const Type *type, Value value,
                         char *place) {
    if (is_complex(type) && value_is_real_or_complex(value)) {
        store_number(ev, arg, name, part_type(type), value_part(value, 0), place);
        store_number(ev, arg, name, part_type(type), value_part(value, 1), place + type_size(part_type(type)));
        return;
    }
    if (value_is_complex(value))
        refuse(ev, arg, "'%s' takes a real number (%s), not %s", name, type->name, value_repr(ev, value));
    if (!value_is_number(value))
        refuse(ev, arg, "'%s' takes a number (%s), not %s", name, type->name, value_kind_name(value));
    double real = value_real(value);
    if (is_integer(type) && !value_is_int(value) && real != trunc(real))
        refuse(ev, arg, "'%s' takes integers (%s), not %s", name, type->name, value_repr(ev, value));
    bool fits = false;
    if (is_float(type))
        fits = !isfinite(real) || isfinite(ndt_round_real(type->dtype, real));
    else if (fabs(real) < 0x1p100)
        fits = type_holds(type, value_is_int(value) ? value.integer : (BigInt)real);
    if (!fits)
        refuse(ev, arg, "%s is out of range for '%s': it does not fit in %s", value_repr(ev, value), name, type->name);
    value = value_convert(ev, NO_SPAN, type, value);
    if (is_float(type))
        ndt_store_real(type->dtype, place, value.real);
    else
        ndt_store_integer(type->dtype, place, value.integer);
}

static void store_element(Evaluator *ev, const Argument *arg, const char *name, const ndt_layout *layout, Value value,
                          char *place) {
    if (!layout->field_count) {
        store_number(ev, arg, name, &NUMBER_TYPES[layout->dtype], value, place);
        return;
    }
    if (!has_items(value) || value.items->count != layout->field_count)
        refuse(ev, arg, "'%s' takes a tuple of %d fields, not %s", name, layout->field_count, value_repr(ev, value));
    EACH(item, *value.items) {
        const ndt_layout *field = &layout->fields[item_index];
        store_element(ev, arg, arena_format(ev->arena, "%s.%s", name, field->name), field, item, place + field->offset);
    }
}

static char *store_literal(Evaluator *ev, const Argument *arg, const char *name, Value value, int depth, char *place) {
    if (depth == arg->view.rank) {
        store_element(ev, arg, name, &arg->element, value, place);
        return place + arg->element.size;
    }
    EACH(item, *value.items) place = store_literal(ev, arg, name, item, depth + 1, place);
    return place;
}

// Floats are uniform in [0, 1), and integers in [0, 100). The elements are `step` bytes apart.
static void store_random(const ndt_layout *layout, char *place, int64_t count, int64_t step, uint64_t *state) {
    for (int i = 0; i < layout->field_count; i++)
        store_random(&layout->fields[i], place + layout->fields[i].offset, count, step, state);
    if (layout->field_count) return;
    if (ndt_is_complex(layout->dtype)) {
        ndt_layout part = {.dtype = ndt_part_dtype(layout->dtype)};
        store_random(&part, place, count, step, state);
        store_random(&part, place + layout->size / 2, count, step, state);
        return;
    }
    const ndt_dtype_info *info = &ndt_dtypes[layout->dtype];
    double unit = ldexp(1, -info->precision);
    for (; count--; place += step) {
        uint64_t bits = *state += 0x9e3779b97f4a7c15U; // SplitMix64
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
        bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
        bits ^= bits >> 31;
        if (layout->dtype == NDT_F32)
            *(float *)place = (float)((double)(bits >> 40) * unit);
        else if (info->kind == 'f')
            ndt_store_real(layout->dtype, place, (double)(bits >> (64 - info->precision)) * unit);
        else
            ndt_store_integer(layout->dtype, place, bits % (layout->dtype == NDT_BOOL ? 2 : 100));
    }
}

// Returns the dtype of all the numbers in the layout, or NDT_STRUCT if they differ.
static ndt_dtype common_dtype(const ndt_layout *layout) {
    ndt_dtype dtype = layout->field_count ? common_dtype(layout->fields) : layout->dtype;
    for (int i = 1; i < layout->field_count; i++)
        if (common_dtype(&layout->fields[i]) != dtype) return NDT_STRUCT;
    return dtype;
}

ndt_view argument_as_saved(const Argument *arg) {
    ndt_view view = arg->view;
    if (view.dtype != NDT_STRUCT || arg->stored.count || view.rank == NDT_MAX_RANK) return view;
    view.dtype = common_dtype(&arg->element);
    if (view.dtype == NDT_STRUCT) return view;
    view.shape[view.rank++] = arg->element.size / (uint32_t)ndt_dtypes[view.dtype].size;
    ndt_view_pack(&view);
    return view;
}

typedef struct {
    Evaluator *ev;
    const Argument *arg;
    char *structs;
    int next; // the position of the next field to take from the file
} Unpacking;

// Copies the file's next fields to those of `layout`, in every element. Fields match by position, and their names may
// differ, unless the file's name is that of another field of the struct. With no `structs`, this only checks them.
static void unpack_fields(Unpacking *u, const ndt_layout *layout, uint32_t offset) {
    const Argument *arg = u->arg;
    for (const ndt_layout *field = layout->fields; field < layout->fields + layout->field_count; field++) {
        unpack_fields(u, field, offset + field->offset);
        if (field->field_count) continue;
        if (u->next == arg->stored.count)
            refuse(u->ev, arg, "it has no field for '%s' of %s", field->name, arg->element.name);
        const ndt_npy_field *stored = &arg->stored.fields[u->next++];
        for (const ndt_layout *other = layout->fields; other < layout->fields + layout->field_count; other++)
            if (other != field && same_text(other->name, stored->name))
                refuse(u->ev, arg, "its field '%s' stands where %s has '%s'", stored->name, arg->element.name,
                       field->name);
        if (stored->dtype != field->dtype)
            refuse(u->ev, arg, "its field '%s' is %s, but '%s' of %s is %s", stored->name,
                   ndt_dtypes[stored->dtype].name, field->name, arg->element.name, ndt_dtypes[field->dtype].name);
        for (int64_t i = 0, count = u->structs ? ndt_view_count(&arg->view) : 0; i < count; i++)
            memcpy(u->structs + i * arg->element.size + offset + field->offset,
                   (char *)arg->view.data + i * arg->stored.size + stored->offset, field->size);
    }
}

// Lays a structured file's elements out as C does, whatever their padding.
static void unpack_structs(Evaluator *ev, Argument *arg) {
    Unpacking trial = {ev, arg};
    unpack_fields(&trial, &arg->element, 0);
    if (trial.next < arg->stored.count)
        refuse(ev, arg, "%s has no field for its '%s'", arg->element.name, arg->stored.fields[trial.next].name);
    size_t bytes = (size_t)ndt_view_count(&arg->view) * arg->element.size;
    char *structs = ndt_host_allocate(bytes);
    if (!structs) refuse(ev, arg, "it is too large: out of memory");
    unpack_fields(&(Unpacking){ev, arg, memset(structs, 0, bytes)}, &arg->element, 0);
    ndt_host_free(arg->view.data);
    arg->view.data = structs;
}

// Reinterprets an argument that was read as an array of numbers as an array of structs.
static void group_into_structs(Evaluator *ev, Argument *arg, const ndt_param_info *param) {
    ndt_view *view = &arg->view, read = *view;
    view->dtype = NDT_STRUCT;
    if (arg->stored.count) {
        unpack_structs(ev, arg);
    } else if (arg->kind == ARG_FILE) {
        view->rank -= view->rank > 0;
        ndt_view numbers = argument_as_saved(arg);
        if (numbers.dtype == NDT_STRUCT)
            refuse(ev, arg, "'%s' takes %s, whose fields differ in dtype, so it needs a structured array", param->name,
                   arg->element.name);
        if (numbers.dtype != read.dtype || numbers.rank != read.rank ||
            numbers.shape[view->rank] != read.shape[view->rank])
            refuse(ev, arg, "'%s' takes %s, so it needs %s with a last axis of %lld, or a structured array",
                   param->name, arg->element.name, ndt_dtypes[numbers.dtype].numpy_name,
                   (long long)numbers.shape[view->rank]);
        ndt_view_pack(view);
    } else if (arg->kind == ARG_LITERAL) {
        view->rank = 0;
        arg->flaw = NULL;
        measure(ev, arg, arg->literal, 0, param->kind == NDT_PARAM_POINTER ? 1 : param->rank, true);
    }
    arg->hint.exact = false;
}

static void check_form(Evaluator *ev, Argument *arg, const ndt_param_info *param) {
    ndt_view *view = &arg->view;
    const char *dtype = arg->element.name;
    if (arg->flaw) refuse(ev, arg, "%s", arg->flaw);
    bool is_empty_list = arg->kind == ARG_LITERAL && view->rank && !view->shape[view->rank - 1];
    if (is_empty_list && view->rank < param->rank) view->rank = param->rank;
    if (param->kind == NDT_PARAM_SCALAR && view->rank)
        refuse(ev, arg, "'%s' takes a number (%s), not an array", param->name, dtype);
    if (param->kind == NDT_PARAM_ARRAY && view->rank != param->rank)
        refuse(ev, arg, "'%s' is Array%d[%s], so it needs rank %d (dimensions), not %d", param->name, param->rank,
               dtype, param->rank, view->rank);
    if (param->kind >= NDT_PARAM_POINTER && !view->rank)
        refuse(ev, arg, "'%s' is a pointer, so it takes an array", param->name);
    if (param->kind != NDT_PARAM_ADDRESS && arg->hint.exact && arg->hint.dtype != param->dtype)
        refuse(ev, arg, "its dtype is %s (%s), but '%s' takes %s (%s)", ndt_dtypes[arg->hint.dtype].name,
               ndt_dtypes[arg->hint.dtype].numpy_name, param->name, dtype, ndt_dtypes[param->dtype].numpy_name);
}

void argument_fill(Evaluator *ev, Argument *arg, const ndt_param_info *param, ndt_layout element, uint64_t seed) {
    ndt_view *view = &arg->view;
    if (arg->stored.count && param->dtype != NDT_STRUCT)
        refuse(ev, arg, "its dtype is structured, but '%s' takes no structs", param->name);
    arg->element = param->kind == NDT_PARAM_ADDRESS
                       ? ndt_element_layout(NULL, &(ndt_param_info){.dtype = arg->hint.dtype})
                       : element;
    if (param->kind == NDT_PARAM_STRING) {
        if (arg->literal.kind != VALUE_STRING) refuse(ev, arg, "'%s' takes a string, in quotes", param->name);
        size_t bytes = strlen(arg->literal.text) + 1;
        if (!(view->data = ndt_host_allocate(bytes))) refuse(ev, arg, "out of memory");
        memcpy(view->data, arg->literal.text, bytes);
        return;
    }
    if (param->kind >= NDT_PARAM_POINTER && arg->literal.kind == VALUE_NONE) {
        view->dtype = param->dtype;
        return;
    }
    if (param->dtype == NDT_STRUCT) group_into_structs(ev, arg, param);
    check_form(ev, arg, param);
    if (arg->kind == ARG_FILE) return;
    view->dtype = arg->element.dtype;
    int64_t bytes = ndt_view_pack(view);
    if (bytes > 0 && bytes <= LARGEST_ARGUMENT) bytes = ndt_view_count(view) * arg->element.size;
    if (bytes < 0 || bytes > LARGEST_ARGUMENT || !(view->data = ndt_host_allocate((size_t)bytes)))
        refuse(ev, arg, "it is too large: out of memory");
    if (arg->kind == ARG_ZEROS)
        memset(view->data, 0, (size_t)bytes);
    else if (arg->kind == ARG_RANDOM)
        store_random(&arg->element, view->data, ndt_view_count(view), arg->element.size, &(uint64_t){seed << 48});
    else
        store_literal(ev, arg, param->name, arg->literal, 0, view->data);
}
