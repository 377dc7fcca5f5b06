// Runs mixed ops from several threads, in rounds, and fails if memory grows from one round to a later one.
//
//     soak cpu|cuda SECONDS
#include "ndtc.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 4, KINDS = 8, SIZES = 3, TURNS = 2 * KINDS * SIZES, WARM_ROUNDS = 3 };
// What malloc keeps varies from round to round, so only the least over many seconds says whether the process grows.
enum { SLACK = 8 << 20, LONG_RUN = 10 };

static const char SOURCE[] = "from ndt import elementwise, f32\n"
                             "@elementwise\n"
                             "def twice(x: f32) -> f32:\n"
                             "    assert x >= 0\n"
                             "    return 2 * x\n";

static ndt_device device;
static _Atomic long blocks, calls;

static void *allocate(size_t bytes) {
    blocks++;
    return malloc(bytes);
}

static void release(void *memory) {
    blocks--;
    free(memory);
}

static void require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "soak: %s\n", what);
    _exit(1);
}

static void check(ndt_status status) {
    require(!status, ndt_error_message());
}

static ndt_status call(const char *name, const ndt_array *a, const ndt_array *b, ndt_array **result, void *stream) {
    const ndt_op *op;
    check(ndt_op_find(name, &op));
    return ndt_op_call(op, (ndt_operand[]){ndt_of(a), ndt_of(b)}, b ? 2 : 1, result, 1, stream);
}

// Also a module's whole life, and an error from its code.
static void call_own_op(const ndt_array *ones, ndt_array **result, void *stream) {
    ndt_module *module;
    const ndt_op *twice;
    ndt_array *negative;
    check(ndtc_load_string("soak", SOURCE, device, 0, NULL, &module));
    check(ndt_module_find_op(module, "twice", &twice));
    check(ndt_op_call(twice, (ndt_operand[]){ndt_of(ones)}, 1, result, 1, stream));
    check(ndt_array_full(NDT_DIMS(4), ndt_int(-1), (ndt_target){NDT_F32, device, stream}, &negative));
    ndt_status status = ndt_op_call(twice, (ndt_operand[]){ndt_of(negative)}, 1, &negative, 1, stream);
    require((status ? status : ndt_stream_synchronize(stream)) == NDT_ERROR_KERNEL, "the assert did not fail");
    ndt_array_release(negative);
    ndt_module_close(module);
}

// `ones` is square. Returns what the result's last element should be.
static double compute(int kind, const ndt_array *ones, double side, ndt_array **result, void *stream) {
    const ndt_op *sum;
    ndt_array *view = NULL;
    ndt_graph *graph = NULL;
    struct DLManagedTensorVersioned *tensor;
    check(ndt_op_find("sum", &sum));
    switch (kind) {
    case 0: // the output overlaps an input
        check(call("add", ones, ones, result, stream));
        check(ndt_array_permute(*result, NDT_ALL_AXES, &view));
        check(call("add", view, ones, result, stream));
        ndt_array_release(view);
        return 3;
    case 1: check(call("sum", ones, NULL, result, stream)); return side * side;
    case 2: check(ndt_op_scan(sum, (ndt_operand[]){ndt_of(ones)}, 1, 1, false, result, 1, stream)); return side;
    case 3: check(call("softmax", ones, NULL, result, stream)); return 1 / side;
    case 4: check(ndt_matmul(ones, ones, NULL, result, stream)); return side;
    case 5: call_own_op(ones, result, stream); return 2;
    case 6:
        check(ndt_array_to_dlpack(ones, stream, &tensor));
        check(ndt_array_from_dlpack(tensor, &view));
        require(ndt_array_reshape(view, NDT_DIMS(7), stream, result) == NDT_ERROR_ARGUMENT, "a bad shape was taken");
        check(ndt_array_concat((const ndt_array *[]){view, ones}, 2, 0, stream, result));
        ndt_array_release(view);
        return 1;
    default:
        check(call("add", ones, ones, result, stream));
        if (stream) check(ndt_graph_begin(stream));
        check(call("add", *result, ones, &view, stream));
        check(call("add", view, ones, result, stream));
        ndt_array_release(view);
        if (stream) check(ndt_graph_end(stream, &graph));
        if (stream) check(ndt_graph_launch(graph, stream));
        ndt_graph_release(graph);
        return 4;
    }
}

static void take_turn(int kind, int64_t side, void *stream) {
    ndt_array *ones, *result = NULL, *fetched;
    check(ndt_array_ones(NDT_DIMS(side, side), (ndt_target){NDT_F32, device, stream}, &ones));
    double expected = compute(kind, ones, (double)side, &result, stream);
    check(ndt_array_convert(result, (ndt_target){NDT_F32, NDT_CPU, stream}, &fetched));
    const ndt_view *view = ndt_array_describe(fetched);
    double ratio = ((float *)view->data)[view->rank ? view->shape[0] * view->strides[0] - 1 : 0] / expected;
    require(ratio > 0.999 && ratio < 1.001, "a result is wrong");
    ndt_array_release(ones), ndt_array_release(result), ndt_array_release(fetched);
    calls++;
}

// Each round meets every kind at every size, so the first loads all the code. Only the order changes.
static void *work(void *seed) {
    static const int64_t sides[SIZES] = {8, 96, 512};
    void *stream = NULL;
    if (device == NDT_CUDA) check(ndt_stream_create(&stream));
    for (uintptr_t turn = (uintptr_t)seed * 7, end = turn + TURNS; turn < end; turn++)
        take_turn((int)(turn % KINDS), sides[turn % SIZES], stream);
    ndt_stream_release(stream);
    return NULL;
}

typedef struct {
    long blocks, resident;
    size_t pool_used, pool_reserved;
} Held;

static Held run_round(uintptr_t round) {
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        require(!pthread_create(&threads[i], NULL, work, (void *)(round * THREADS + i)), "cannot start a thread");
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    Held held = {blocks};
    char numbers[256] = "";
    check(ndt_stream_synchronize(NULL));
    check(ndt_pool_measure(&held.pool_used, &held.pool_reserved));
    FILE *file = fopen("/proc/self/statm", "r");
    require(file && fgets(numbers, sizeof numbers, file), "cannot read /proc/self/statm");
    fclose(file);
    held.resident = strtol(strchrnul(numbers, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
    return held;
}

int main(int argc, char **argv) {
    require(argc == 3, "usage: soak cpu|cuda SECONDS");
    device = strcmp(argv[1], "cuda") != 0 ? NDT_CPU : NDT_CUDA;
    ndt_set_allocator(allocate, release);
    setenv("NDT_TUNE", "always", 0); // a tuned loop that arrived later would add to the blocks
    ndtc_init();
    uintptr_t round = 0;
    Held first = {0}, last;
    long lowest[2] = {INT64_MAX, INT64_MAX}; // resident bytes, in each half of the time
    while (round < WARM_ROUNDS) first = run_round(round++);
    time_t start = time(NULL), seconds = strtol(argv[2], NULL, 10);
    do {
        last = run_round(round++);
        require(last.blocks == first.blocks, "libndt holds more blocks than it did");
        require(last.pool_used == first.pool_used, "more of the GPU's pool is in use");
        long *half = &lowest[2 * (time(NULL) - start) >= seconds && round > WARM_ROUNDS + 1];
        if (last.resident < *half) *half = last.resident;
    } while (time(NULL) - start < seconds || lowest[1] == INT64_MAX);
    printf("%ld turns; %ld blocks throughout; least resident %ld KiB, then %ld; the pool reserved %zu KiB, then %zu\n",
           calls, last.blocks, lowest[0] >> 10, lowest[1] >> 10, first.pool_reserved >> 10, last.pool_reserved >> 10);
    require(seconds < LONG_RUN || lowest[1] - lowest[0] < SLACK, "the process has grown");
    require(last.pool_reserved <= first.pool_reserved + (size_t)THREADS * (32 << 20), "the GPU's pool has grown");
    return 0;
}
