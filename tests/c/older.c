// A module with a descriptor of VERSION 1 to 5, in that version's own types. It must always load.
#include <stddef.h>
#include <stdint.h>

typedef struct {
    const char *name;
    uint8_t kind, dtype, rank, flags;
#if VERSION >= 2
    uint32_t layout;
#endif
    const char *fallback;
} Param;

typedef struct {
    const char *name, *family;
    void (*entry)(void);
    int32_t param_count, result_count;
    const Param *params;
    const char *result_layout;
} Function;

typedef struct {
    uint32_t abi_version, device;
    const char *name, *cpu_features;
    uint32_t gpu_arch;
    int32_t function_count;
    const Function *functions;
    const char *(*error)(void);
    int (*synchronize)(void *stream);
#if VERSION >= 2
    const void *layouts;
#endif
#if VERSION >= 3
    int32_t op_count, loop_count;
    const void *ops, *loops;
    uint32_t device_can_fail;
#endif
#if VERSION >= 4
    int (*may_yet_fail)(void);
#endif
#if VERSION >= 5
    const void *reductions;
#endif
} Module;

typedef struct {
    float *data;
    int64_t shape[1], strides[1];
} Floats;

static int32_t pick(Floats x, int64_t i, float *result) {
    if (i >= x.shape[0]) return 1;
    *result = x.data[i * x.strides[0]];
    return 0;
}

static const char *error(void) {
    return "past the end";
}

static const Param params[] = {{"x", 1, 11, 1, 0}, {"i", 0, 4, 0, 0, .fallback = "0"}, {"result", 0, 11, 0, 0}};
static const Function functions[] = {{"pick", "pick", (void (*)(void))pick, 2, 1, params, "_"}};
__attribute__((visibility("default")))
const Module ndt_module_descriptor = {VERSION, 0, "old", "", 0, 1, functions, error, NULL};
