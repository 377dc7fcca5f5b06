// A program with only libndt, for the tests of bundles and of mock GPUs. It obeys its arguments in turn, and saves each
// result as out.npy.
//
//     cuda                  use the GPU from here on
//     compiler LIBRARY      start libndtc too
//     compile FILE          through libndtc
//     use FOLDER
//     load FOLDER NAME
//     open MODULE
//     call KERNEL           print its result, an i64
//     array FILE            add an input
//     gpu INPUT             print the number of the GPU that holds that input, from the array and from its memory
//     op NAME               of the module, or else the library; the inputs are used up
//     matmul EPILOGUE       likewise
//     uniform COUNT
//     full NUMBER, concat _, flatten _   each gives one axis; the last is of the input's transpose
#include "ndt.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ndt_target target = {NDT_F32, NDT_CPU, NULL};
static void *compiler;
static ndt_module *module;
static ndt_operand inputs[8];
static int count;

static void check(ndt_status status) {
    if (!status) return;
    fprintf(stderr, "%d: %s\n", status, ndt_error_message());
    exit(1);
}

static const ndt_op *find_op(const char *name) {
    const ndt_op *op;
    if (!module || ndt_module_find_op(module, name, &op)) check(ndt_op_find(name, &op));
    return op;
}

static void add_input(const char *path) {
    ndt_array *loaded, *moved = NULL;
    check(ndt_array_load(path, &loaded));
    if (target.device)
        check(ndt_array_convert(loaded, (ndt_target){ndt_array_describe(loaded)->dtype, NDT_CUDA}, &moved));
    if (moved) ndt_array_release(loaded);
    inputs[count++] = ndt_of(moved ? moved : loaded);
}

// Only the move itself may be recorded, so its result is flattened by a view.
static void move(const char *verb, const ndt_array *input, long number, ndt_array **result) {
    ndt_array *made = NULL;
    if (!strcmp(verb, "full")) check(ndt_array_full(NDT_DIMS(2), ndt_int(number), target, result));
    if (!strcmp(verb, "flatten")) {
        check(ndt_array_permute(input, NDT_ALL_AXES, &made));
        check(ndt_array_reshape(made, NDT_DIMS(-1), NULL, result));
    }
    if (!strcmp(verb, "concat")) {
        check(ndt_array_concat((const ndt_array *[]){input, input}, 2, 1, NULL, &made));
        const int64_t *shape = ndt_array_describe(made)->shape;
        check(ndt_array_as_strided(made, NDT_DIMS(shape[0] * shape[1]), NULL, 0, result));
    }
    ndt_array_release(made);
}

static void compute(const char *verb, const char *name) {
    ndt_array *result = NULL;
    if (!strcmp(verb, "uniform")) check(ndt_array_uniform(NDT_DIMS(strtol(name, NULL, 10)), 1, target, &result));
    if (!strcmp(verb, "op")) check(ndt_op_call(find_op(name), inputs, count, &result, 1, NULL));
    if (!strcmp(verb, "matmul")) {
        ndt_matmul_options options = {.epilogue = {find_op(name), inputs + 2, count - 2}};
        check(ndt_matmul(inputs[0].array, inputs[1].array, &options, &result, NULL));
    }
    if (!result) move(verb, inputs[0].array, strtol(name, NULL, 10), &result);
    check(ndt_array_save(result, "out.npy", NULL));
    ndt_array_release(result);
    while (count) ndt_array_release((ndt_array *)inputs[--count].array);
}

static void call(const char *name) {
    const ndt_function *kernel;
    int64_t result = 0;
    check(ndt_module_find(module, name, &kernel));
    check(ndt_function_apply(kernel, NULL, 0, (void *[]){&result}, 1, NULL));
    printf("%lld\n", (long long)result);
}

static void show_gpu(const char *input) {
    const ndt_array *array = inputs[strtol(input, NULL, 10)].array;
    printf("%d %d\n", ndt_array_gpu(array), ndt_buffer_describe(ndt_array_buffer(array))->gpu);
}

static void start_compiler(const char *library) {
    compiler = dlopen(library, RTLD_NOW);
    ((void (*)(void))dlsym(compiler, "ndtc_init"))();
}

static void compile(const char *path) {
    ndt_status (*load)(const char *, ndt_device, unsigned, const char *const *, ndt_module **);
    *(void **)&load = dlsym(compiler, "ndtc_load_file");
    check(load(path, target.device, 0, NULL, &module));
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        const char *verb = argv[i];
        if (!strcmp(verb, "cuda")) {
            target.device = NDT_CUDA;
            continue;
        }
        const char *word = argv[++i];
        if (!strcmp(verb, "compiler"))
            start_compiler(word);
        else if (!strcmp(verb, "compile"))
            compile(word);
        else if (!strcmp(verb, "use"))
            check(ndt_bundle_use(word));
        else if (!strcmp(verb, "load"))
            check(ndt_bundle_load(word, argv[++i], target.device, &module));
        else if (!strcmp(verb, "open"))
            check(ndt_module_open(word, &module));
        else if (!strcmp(verb, "call"))
            call(word);
        else if (!strcmp(verb, "array"))
            add_input(word);
        else if (!strcmp(verb, "gpu"))
            show_gpu(word);
        else
            compute(verb, word);
    }
    ndt_module_close(module);
    return 0;
}
