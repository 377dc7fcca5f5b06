// Calls a module's @kernel functions. Their C signatures are known only from the descriptor, so the loader prepares a
// libffi interface for each, and a call checks its arguments against the descriptor and goes through that.
#include "runtime/array/array.h"
#include "runtime/base/memory.h"
#include "runtime/module/interrupt.h"
#include "runtime/module/module.h"

#include <pthread.h>
#include <string.h>

static ffi_type *view_fields[NDT_ARRAY_RANKS + 1][2 * NDT_ARRAY_RANKS + 2];
static ffi_type view_types[NDT_ARRAY_RANKS + 1];

static void describe_views(void) {
    for (int rank = 1; rank <= NDT_ARRAY_RANKS; rank++) {
        view_fields[rank][0] = &ffi_type_pointer;
        for (int i = 1; i <= 2 * rank; i++) view_fields[rank][i] = &ffi_type_sint64;
        view_types[rank] = (ffi_type){
            .size = (1 + 2 * (size_t)rank) * 8, .alignment = 8, .type = FFI_TYPE_STRUCT, .elements = view_fields[rank]};
    }
}

// A complex number is passed as a struct of its two parts.
static ffi_type *complex_fields[][3] = {{&ffi_type_float, &ffi_type_float}, {&ffi_type_double, &ffi_type_double}};
static ffi_type complex_types[] = {{8, 4, FFI_TYPE_STRUCT, complex_fields[0]},
                                   {16, 8, FFI_TYPE_STRUCT, complex_fields[1]}};

static ffi_type *number_type(unsigned dtype) {
    if (ndt_is_complex(dtype)) return &complex_types[dtype == NDT_C128];
    if (dtype == NDT_F32) return &ffi_type_float;
    if (dtype == NDT_F64) return &ffi_type_double;
    static ffi_type *const integers[][4] = {{&ffi_type_uint8, &ffi_type_uint16, &ffi_type_uint32, &ffi_type_uint64},
                                            {&ffi_type_sint8, &ffi_type_sint16, &ffi_type_sint32, &ffi_type_sint64}};
    return integers[ndt_dtypes[dtype].kind == 'i'][__builtin_ctz((unsigned)ndt_dtypes[dtype].size)];
}

// The bytes of `room` that struct_type uses for this layout.
static size_t struct_room(const ndt_layout *layout) {
    size_t room = layout->field_count ? sizeof(ffi_type) + ((size_t)layout->field_count + 1) * sizeof(ffi_type *) : 0;
    for (int i = 0; i < layout->field_count; i++) room += struct_room(&layout->fields[i]);
    return room;
}

// Builds libffi's description of a struct in `*room`, which must be zeroed, and moves `*room` past it.
static ffi_type *struct_type(const ndt_layout *layout, void **room) {
    if (!layout->field_count) return number_type(layout->dtype);
    ffi_type *type = *room;
    *type = (ffi_type){.type = FFI_TYPE_STRUCT, .elements = (ffi_type **)(type + 1)};
    *room = (void *)(type->elements + layout->field_count + 1);
    for (int i = 0; i < layout->field_count; i++) type->elements[i] = struct_type(&layout->fields[i], room);
    return type;
}

static ffi_type *passed_as(const ndt_module_info *module, const ndt_param_info *param, void **room) {
    if (param->kind == NDT_PARAM_ARRAY) return &view_types[param->rank];
    if (param->kind != NDT_PARAM_SCALAR) return &ffi_type_pointer;
    return param->dtype == NDT_STRUCT ? struct_type(&module->layouts[param->layout], room) : number_type(param->dtype);
}

// A mask with a bit for each 8-byte word of a struct that holds an integer. x86-64 passes those in integer registers.
static unsigned integer_words(const ndt_layout *layout, uint32_t offset) {
    ndt_dtype part = ndt_part_dtype(layout->dtype);
    unsigned words = !layout->field_count && part != NDT_F32 && part != NDT_F64 ? 1U << offset / 8 : 0;
    for (int i = 0; i < layout->field_count; i++)
        words |= integer_words(&layout->fields[i], offset + layout->fields[i].offset);
    return words;
}

// Works round a bug in Debian 12's libffi, which copies all of a struct to the register of its first half. If that is
// the last integer register, the second half overwrites the first float argument. This returns the parameter that would
// do so, or -1. It is then passed as two numbers, which take the same registers as the struct should.
static int find_overrun(const ndt_module_info *module, const ndt_function_info *info) {
#ifdef __x86_64__
    enum { INTEGER_REGISTERS = 6, FLOAT_REGISTERS = 8 };
    for (int i = 0, integers = 0, floats = 0; i < info->param_count; i++) {
        const ndt_param_info *param = &info->params[i];
        ndt_layout layout = param->kind == NDT_PARAM_SCALAR ? ndt_element_layout(module, param)
                                                            : (ndt_layout){.dtype = NDT_U64, .size = 8};
        if (param->kind == NDT_PARAM_ARRAY || layout.size > 16) continue; // it goes on the stack
        unsigned words = integer_words(&layout, 0);
        int more_integers = __builtin_popcount(words), more_floats = (int)(layout.size + 7) / 8 - more_integers;
        if (integers + more_integers > INTEGER_REGISTERS || floats + more_floats > FLOAT_REGISTERS) continue;
        integers += more_integers;
        floats += more_floats;
        if (words == 1 && more_floats && integers == INTEGER_REGISTERS) return i;
    }
#endif
    (void)module, (void)info, (void)integer_words;
    return -1;
}

static bool is_dtype(unsigned dtype) {
    return dtype < NDT_DTYPE_COUNT || dtype == NDT_STRUCT;
}

ndt_status ndt_function_prepare(ndt_function *function, const ndt_module_info *module, const ndt_function_info *info) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, describe_views);
    int listed = info->param_count + info->result_count, count = listed + (module->device == NDT_CUDA);
    bool sound = info->param_count >= 0 && info->result_count >= 0 && listed <= NDT_MOST_PARAMS;
    size_t bytes = ((size_t)count + 1) * sizeof(ffi_type *);
    for (int i = 0; sound && i < listed; i++) {
        const ndt_param_info *param = &info->params[i];
        sound =
            is_dtype(param->dtype) && param->rank <= NDT_ARRAY_RANKS && (param->dtype != NDT_STRUCT || module->layouts);
        if (sound && param->dtype == NDT_STRUCT) bytes += struct_room(&module->layouts[param->layout]);
    }
    if (!sound) return NDT_FAIL(NDT_ERROR_MODULE, "the descriptor of '%s' is damaged", info->name);
    *function = (ndt_function){
        .module = module, .info = info, .types = (ffi_type **)ndt_allocate(bytes), .split = find_overrun(module, info)};
    if (!function->types) return NDT_ERROR_MEMORY;
    void *room = (void *)(function->types + count + 1);
    unsigned used = 0;
    for (int i = 0; i < count; i++) {
        if (i == function->split) {
            function->types[used++] = &ffi_type_uint64;
            function->types[used++] =
                module->layouts[info->params[i].layout].size < 16 ? &ffi_type_float : &ffi_type_double;
        } else {
            function->types[used++] =
                i < info->param_count ? passed_as(module, &info->params[i], &room) : &ffi_type_pointer;
        }
    }
    if (ffi_prep_cif(&function->interface, FFI_DEFAULT_ABI, used, &ffi_type_sint, function->types) != FFI_OK)
        return NDT_FAIL(NDT_ERROR_MODULE, "libffi cannot call '%s'", info->name);
    return NDT_OK;
}

static uint32_t alignment_of(const ndt_layout *layout) {
    uint32_t alignment = layout->field_count ? 1 : layout->size >> ndt_is_complex(layout->dtype);
    for (int i = 0; i < layout->field_count; i++) {
        uint32_t of_field = alignment_of(&layout->fields[i]);
        if (of_field > alignment) alignment = of_field;
    }
    return alignment;
}

static ndt_status check_argument(const ndt_function *function, const ndt_param_info *param, const ndt_view *arg) {
#define REFUSE(format, ...) NDT_REFUSE("%s: '%s' " format, function->info->name, param->name, ##__VA_ARGS__)
    if (param->kind == NDT_PARAM_ADDRESS || param->kind == NDT_PARAM_STRING) return NDT_OK;
    if (!is_dtype(arg->dtype) || (unsigned)arg->rank > NDT_MAX_RANK || (unsigned)arg->device > NDT_CUDA)
        return REFUSE("is not a valid view");
    ndt_layout element = ndt_element_layout(function->module, param);
    if (arg->dtype != param->dtype)
        return NDT_REFUSE_AS(NDT_BAD_TYPE, "%s: '%s' must be %s, not %s", function->info->name, param->name,
                             element.name, arg->dtype == NDT_STRUCT ? "a struct" : ndt_dtypes[arg->dtype].name);
    if (param->kind != NDT_PARAM_POINTER && arg->rank != param->rank)
        return REFUSE("must have rank %d, not %d", param->rank, arg->rank);
    ndt_device device =
        param->kind == NDT_PARAM_SCALAR || param->flags & NDT_PARAM_ON_HOST ? NDT_CPU : function->module->device;
    if (arg->device != device)
        return REFUSE("must be on the %s, not the %s", ndt_device_name(device), ndt_device_name(arg->device));
    if (arg->read_only && param->flags & NDT_PARAM_WRITTEN) return REFUSE("is written to, but is read-only");
    bool empty = false;
    for (int axis = 0; axis < arg->rank; axis++) {
        if (arg->shape[axis] < 0 || arg->shape[axis] > NDT_LONGEST_AXIS)
            return REFUSE("has an impossible length, %lld", (long long)arg->shape[axis]);
        empty |= arg->shape[axis] == 0;
    }
    if (param->kind == NDT_PARAM_POINTER && !ndt_view_is_packed(arg))
        return REFUSE("is a pointer, so it must be contiguous");
    if (param->kind != NDT_PARAM_POINTER && !arg->data && !empty) return REFUSE("has no data");
    if ((uintptr_t)arg->data & (alignment_of(&element) - 1)) return REFUSE("is not aligned for %s", element.name);
    return NDT_OK;
#undef REFUSE
}

static ndt_status check_count(const ndt_function *function, const void *args, int count) {
    NDT_NEED(function, "a function");
    NDT_NEED_LIST(args, count, "arguments");
    const ndt_function_info *info = function->info;
    if (count == info->param_count) return NDT_OK;
    return NDT_REFUSE("%s takes %d arguments, not %d", info->name, info->param_count, count);
}

typedef struct {
    const ndt_function *function;
    const void **values;
    ffi_arg status; // the entry's
} Invocation;

static bool invoke(void *data) {
    Invocation *in = data;
    ffi_call((ffi_cif *)&in->function->interface, in->function->info->entry, &in->status, (void **)in->values);
    return !(int)in->status;
}

// The entry has written an array with room for its own rank alone. If the call has failed after that, as an interrupted
// one may, the array is released.
static void finish_result(ndt_result *result, int rank, ndt_status status) {
    const char *written = (const char *)result + offsetof(ndt_result, shape);
    size_t bytes = (size_t)rank * sizeof(int64_t);
    ndt_result whole = {result->data};
    memcpy(whole.shape, written, bytes);
    memcpy(whole.strides, written + bytes, bytes);
    memcpy((void *)&whole.owner, written + 2 * bytes, sizeof(void *));
    if (status) ndt_owner_release(whole.owner);
    *result = status ? (ndt_result){0} : whole;
}

ndt_status ndt_function_call(const ndt_function *function, const ndt_view *args, int arg_count, void *const *results,
                             int result_count, void *stream) {
    NDT_TRY(check_count(function, args, arg_count));
    const ndt_function_info *info = function->info;
    if (result_count != info->result_count)
        return NDT_REFUSE("%s gives %d results, not %d", info->name, info->result_count, result_count);
    NDT_NEED_LIST(results, result_count, "results");
    const ndt_param_info *given = info->params + info->param_count;
    for (int i = 0; i < result_count; i++) {
        if (!results[i]) return NDT_REFUSE("%s: result %d has nowhere to go", info->name, i);
        if (given[i].kind == NDT_PARAM_ARRAY) *(ndt_result *)results[i] = (ndt_result){0};
    }
    int64_t views[NDT_MOST_PARAMS][1 + 2 * NDT_ARRAY_RANKS];
    const void *values[NDT_MOST_PARAMS + 2], **next = values;
    for (int i = 0; i < arg_count; i++) {
        const ndt_view *arg = &args[i];
        NDT_TRY(check_argument(function, &info->params[i], arg));
        *next++ = info->params[i].kind == NDT_PARAM_SCALAR ? arg->data : views[i];
        if (i == function->split) *next++ = (const char *)arg->data + 8;
        views[i][0] = (intptr_t)arg->data;
        for (int axis = 0; info->params[i].kind == NDT_PARAM_ARRAY && axis < arg->rank; axis++) {
            views[i][1 + axis] = arg->shape[axis];
            views[i][1 + arg->rank + axis] = arg->strides[axis];
        }
    }
    for (int i = 0; i < result_count; i++) *next++ = (const void *)&results[i];
    *next = (const void *)&stream;
    Invocation invocation = {function, values};
    ndt_status status = ndt_run_code(function->module, info->entry, invoke, &invocation);
    for (int i = 0; i < result_count; i++)
        if (given[i].kind == NDT_PARAM_ARRAY) finish_result(results[i], given[i].rank, status);
    return status && (int)invocation.status == NDT_OUT_OF_MEMORY ? NDT_ERROR_MEMORY : status;
}

ndt_view ndt_view_of_result(const ndt_module_info *module, const ndt_param_info *info, const ndt_result *result) {
    ndt_view view = {result->data, info->dtype, module->device, .rank = info->rank};
    memcpy(view.shape, result->shape, sizeof result->shape);
    memcpy(view.strides, result->strides, sizeof result->strides);
    return view;
}

static ndt_status pass_operand(const ndt_param_info *param, ndt_operand arg, void *stream, ndt_scalar *number,
                               ndt_view *view) {
    NDT_TRY(ndt_operand_check(arg));
    if (param->kind == NDT_PARAM_STRING || param->dtype == NDT_STRUCT)
        return NDT_REFUSE("it takes a string or structs, which only ndt_function_call can pass");
    if (arg.kind == NDT_OPERAND_ARRAY) {
        *view = arg.array->view;
        return ndt_use_arrays(&arg.array, 1, stream);
    }
    if (param->kind != NDT_PARAM_SCALAR) return NDT_REFUSE("it takes an array, not a number");
    if (arg.kind == NDT_OPERAND_REAL && ndt_dtypes[ndt_part_dtype(param->dtype)].kind != 'f')
        return NDT_REFUSE("it takes %s, not a float", ndt_dtypes[param->dtype].name);
    *view = (ndt_view){number, param->dtype};
    return ndt_operand_store(arg, param->dtype, number);
}

ndt_status ndt_function_apply(const ndt_function *function, const ndt_operand *args, int arg_count,
                              void *const *results, int result_count, void *stream) {
    NDT_TRY(check_count(function, args, arg_count));
    ndt_view views[arg_count + 1];
    ndt_scalar numbers[NDT_MOST_PARAMS];
    for (int i = 0; i < arg_count; i++) {
        const ndt_param_info *param = &function->info->params[i];
        ndt_status status = pass_operand(param, args[i], stream, &numbers[i], &views[i]);
        if (status) return NDT_FAIL(status, "%s: '%s': %s", function->info->name, param->name, ndt_error_message());
    }
    return ndt_function_call(function, views, arg_count, results, result_count, stream);
}
