// Defines the built-in modules, each on its first import: ndt, ndt.cuda, ndt._abi, ndt._arrays, math, cmath, typing,
// collections.abc, dataclasses and __future__.
#include "eval/complex.h"
#include "eval/internal.h"

#include <math.h>

// These names have no function to call: the checker or an annotation gives them their meaning.
static const Builtin NDT_NAMES[] = {{"prange"},   {"Array1"},  {"Array2"}, {"Array3"},  {"Array4"}, {"Array5"},
                                    {"Array6"},   {"ref"},     {"Vector"}, {"load"},    {"store"},  {"stream"},
                                    {"prefetch"}, {"shuffle"}, {"where"},  {"bitcast"}, {"unroll"}, {0}};
static const Builtin C_NAMES[] = {{"NULL"}, {"static_assert"}, {"printf"}, {"fprintf"}, {"stdout"}, {"stderr"}, {0}};
static const Builtin CUDA_NAMES[] = {{"threadIdx"}, {"blockIdx"}, {"blockDim"}, {"gridDim"}, {"ptx"}, {0}};
static const Builtin TYPING_NAMES[] = {{"Annotated"}, {"Any"},     {"Callable"},   {"Final"},
                                       {"List"},      {"Literal"}, {"NamedTuple"}, {"Optional"},
                                       {"Sequence"},  {"Tuple"},   {"TypeAlias"},  {0}};

typedef struct {
    Evaluator *ev;
    Module *module;
} Library;

static void define(const Library *l, const char *name, Value value) {
    scope_set(l->ev, l->module->globals, name, value);
}

static void define_builtins(const Library *l, const Builtin *table) {
    for (; table->name; table++) define(l, table->name, (Value){VALUE_BUILTIN, .builtin = table});
}

static void define_intrinsics(const Library *l) {
    for (const Intrinsic *intrinsic = INTRINSICS; intrinsic->name; intrinsic++) {
        if (!is_one_of(l->module->name, intrinsic->modules)) continue;
        define(l, intrinsic->name, (Value){VALUE_INTRINSIC, .intrinsic = intrinsic});
        if (same_text(l->module->name, "ndt") && *intrinsic->signature == 'F')
            define(l, arena_format(l->ev->arena, "%sf", intrinsic->name),
                   (Value){VALUE_INTRINSIC, T_F32, .intrinsic = intrinsic});
    }
}

static Value dtype_group(const Library *l, ValueKind kind, const char *names) {
    Values group = {0};
    EACH(name, split_words(l->ev->arena, names, " ")) {
        for (int i = 0; i < NDT_DTYPE_COUNT; i++)
            if (same_text(name, ndt_dtypes[i].name)) PUSH(l->ev->arena, group, value_type(&NUMBER_TYPES[i]));
    }
    return value_items(l->ev, kind, group);
}

static void define_c_names(const Library *l) {
    static const char *const copies[] = {"cudaMemcpyHostToHost", "cudaMemcpyHostToDevice", "cudaMemcpyDeviceToHost",
                                         "cudaMemcpyDeviceToDevice", "cudaMemcpyDefault"};
    for (int i = 0; i < COUNT_OF(copies); i++) define(l, copies[i], value_int(i));
    define(l, "cudaSuccess", value_int(0));
    define(l, "cudaError_t", value_type(T_I32));
    define(l, "cudaStream_t", value_type(type_pointer(l->ev->cx, T_VOID)));
    define(l, "exit", scope_find(NULL, "exit"));
    define(l, "dim3", value_type(T_DIM3));
    define_builtins(l, C_NAMES);
}

static void define_ndt(const Library *l) {
#define INTEGERS "u8 i8 u16 i16 u32 i32 u64 i64"
    for (int i = 0; i < NDT_DTYPE_COUNT; i++) {
        Value type = i == NDT_BOOL ? scope_find(NULL, "bool") : value_type(&NUMBER_TYPES[i]);
        define(l, ndt_dtypes[i].name, type);
        define(l, ndt_dtypes[i].numpy_name, type);
    }

    define(l, "Float", dtype_group(l, VALUE_TUPLE, "f16 bf16 f32 f64"));
    define(l, "Int", dtype_group(l, VALUE_TUPLE, INTEGERS));
    define(l, "Number", dtype_group(l, VALUE_TUPLE, "f16 bf16 f32 f64 " INTEGERS));
    define(l, "DType", dtype_group(l, VALUE_TUPLE, "f16 bf16 f32 f64 " INTEGERS " bool"));
    define(l, "Complex", dtype_group(l, VALUE_TUPLE, "complex64 complex128"));
    define(l, "all_dtypes", dtype_group(l, VALUE_LIST, "f32 f64 " INTEGERS));
    define(l, "all_float_dtypes", dtype_group(l, VALUE_LIST, "f32 f64"));
    define(l, "all_int_dtypes", dtype_group(l, VALUE_LIST, INTEGERS));
#undef INTEGERS

    define(l, "char", value_type(&NUMBER_TYPES[NDT_I8]));
    define(l, "double", value_type(T_F64));
    define(l, "void", value_none());
    define(l, "void_ptr", value_type(type_pointer(l->ev->cx, T_VOID)));
    define(l, "const_char_ptr", value_type(T_STRING));
    define(l, "str", scope_find(NULL, "str"));

    define(l, "TARGET", value_string(l->ev->machine.target == NDT_CUDA ? "cuda" : "cpu"));
    define(l, "VECTOR_BYTES", value_int(l->ev->machine.vector_bytes));
    define(l, "INFINITY", value_float(INFINITY));
    define(l, "NAN", value_float(NAN));
    define_builtins(l, NDT_NAMES);
    define_builtins(l, DIALECT_FUNCTIONS);
    define_c_names(l);
}

static void define_constants(const Library *l) {
    define(l, "pi", value_float(M_PI));
    define(l, "tau", value_float(2 * M_PI));
    define(l, "e", value_float(M_E));
    define(l, "inf", value_float(INFINITY));
    define(l, "nan", value_float(NAN));
}

Module *library_module(Evaluator *ev, const char *name) {
    if (!is_one_of(
            name,
            "ndt ndt.cuda ndt._abi ndt._arrays math cmath typing collections collections.abc dataclasses __future__"))
        return NULL;
    Module *module = map_get(&ev->modules, name);
    if (module) return module;

    module = NEW(ev->arena, Module);
    *module = (Module){name, scope_new(ev, NULL), .built_in = true};
    map_set(ev->arena, &ev->modules, name, module);

    Library l = {ev, module};
    offer_prelude(ev, module);
    if (same_text(name, "ndt")) define_ndt(&l);
    if (same_text(name, "ndt._abi")) define_abi(ev, module->globals);
    if (same_text(name, "ndt._arrays")) define_builtins(&l, ARRAY_PRIMITIVES);
    if (is_one_of(name, "math cmath")) define_constants(&l);
    if (same_text(name, "math")) define_builtins(&l, MATH_FUNCTIONS);
    if (same_text(name, "cmath")) define_cmath(ev, module->globals);
    if (same_text(name, "dataclasses")) define_builtins(&l, DATACLASS_NAMES);
    if (same_text(name, "__future__")) define(&l, "annotations", value_none());
    if (is_one_of(name, "typing collections.abc")) {
        define_builtins(&l, TYPING_NAMES);
        define(&l, "TYPE_CHECKING", value_bool(false));
    }
    if (same_text(name, "ndt.cuda")) {
        define_builtins(&l, CUDA_NAMES);
        define_c_names(&l);
        define(&l, "ARCH",
               value_int(ev->machine.gpu_arch ? ev->machine.gpu_arch(ev->cx, ev->machine.gpu_arch_data) : 0));
        define(&l, "TensorMap", value_type(T_TENSOR_MAP));
        define(&l, "warpSize", value_int(32));
    }
    define_intrinsics(&l);
    return module;
}
