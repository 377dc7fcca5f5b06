// A CUDA program that is linked to the module of tests/release/test_cuda_hosts.py, and has no libndt. Its argument
// names what it tries. It prints "ok" if all is right, and otherwise the line of the first test that fails.
#include "k.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

#define REQUIRE(test) ((test) || (printf("line %d: %s\n", __LINE__, ndt_k_error()), exit(1), false))

enum { COUNT = 1000 };

static ndt_array1_f32 filled(float value) {
    std::vector<float> values(COUNT, value);
    ndt_array1_f32 x = {nullptr, {COUNT}, {1}};
    REQUIRE(!cudaMalloc(&x.data, COUNT * sizeof(float)));
    REQUIRE(!cudaMemcpy(x.data, values.data(), COUNT * sizeof(float), cudaMemcpyHostToDevice));
    REQUIRE(!cudaDeviceSynchronize());
    return x;
}

static float total(ndt_array1_f32 x, cudaStream_t stream) {
    float result = 0;
    REQUIRE(!k_total(x, &result, stream));
    return result;
}

static void use(ndt_array1_f32 x, cudaStream_t stream) {
    float before = total(x, stream);
    REQUIRE(!k_double(x, stream));
    REQUIRE(total(x, stream) == 2 * before && before > 0);
}

static cudaStream_t new_stream() {
    cudaStream_t stream;
    REQUIRE(!cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

static void streams() {
    for (cudaStream_t stream : {new_stream(), (cudaStream_t) nullptr, cudaStreamLegacy, cudaStreamPerThread})
        use(filled(1), stream);
}

// No thread but the first has called CUDA, so none has a context.
static void threads() {
    std::vector<ndt_array1_f32> arrays;
    std::vector<std::thread> started;
    for (int i = 0; i < 8; i++) arrays.push_back(filled(1 + i));
    for (ndt_array1_f32 x : arrays) started.emplace_back(use, x, cudaStreamPerThread);
    for (std::thread &thread : started) thread.join();
}

// The module's first launch, first fault record and first scratch memory all come during the capture.
static void capture() {
    ndt_array1_f32 x = filled(1);
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t prepared;
    float refused = 0;
    REQUIRE(!cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    REQUIRE(!k_double(x, stream) && !k_add_total(x, stream));
    REQUIRE(k_total(x, &refused, stream) && strstr(ndt_k_error(), "cannot be captured"));
    REQUIRE(!cudaStreamEndCapture(stream, &graph) && !cudaGraphInstantiate(&prepared, graph, 0));
    REQUIRE(total(x, stream) == COUNT);
    REQUIRE(!cudaGraphLaunch(prepared, stream));
    REQUIRE(total(x, stream) == COUNT * (2 + 2 * COUNT));
}

static void failure() {
    ndt_array1_f32 x = filled(-1);
    cudaStream_t stream = new_stream(), other = new_stream();
    REQUIRE(!k_double(x, stream) && !ndt_k_synchronize(other));
    REQUIRE(ndt_k_synchronize(stream) && strstr(ndt_k_error(), "k.py:6: AssertionError: negative"));
    use(filled(1), stream);
}

// A reset destroys the context and all that was loaded in it.
static void reset() {
    for (int round = 0; round < 3; round++) {
        ndt_array1_f32 x = filled(1);
        float first = 0;
        REQUIRE(!k_double(x, nullptr) && !ndt_k_synchronize(nullptr));
        REQUIRE(!cudaMemcpy(&first, x.data, sizeof first, cudaMemcpyDeviceToHost) && first == 2);
        REQUIRE(!cudaDeviceReset());
    }
}

static void gpus() {
    int count = 0;
    REQUIRE(!cudaGetDeviceCount(&count));
    for (int turn = 0; turn < 2 * count; turn++) {
        REQUIRE(!cudaSetDevice(turn % count));
        use(filled(1), new_stream());
    }
}

int main(int argc, char **argv) {
    const struct {
        const char *name;
        void (*run)();
    } trials[] = {{"streams", streams}, {"threads", threads}, {"capture", capture},
                  {"failure", failure}, {"reset", reset},     {"gpus", gpus}};
    for (const auto &trial : trials) {
        if (argc < 2 || strcmp(argv[1], trial.name) != 0) continue;
        trial.run();
        puts("ok");
    }
}
