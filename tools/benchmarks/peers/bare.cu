// The least CUDA program that gives a result: a context, a copy in, a launch and a copy out.
#include <stdio.h>

__global__ void dot(float *data) {
    data[6] = data[0] * data[3] + data[1] * data[4] + data[2] * data[5];
}

int main() {
    float host[7] = {1, 2, 3, 4, 5, 6}, *device;
    if (cudaMalloc(&device, sizeof host) || cudaMemcpy(device, host, sizeof host, cudaMemcpyHostToDevice)) return 1;
    dot<<<1, 1>>>(device);
    if (cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost)) return 1;
    printf("%.1f\n", host[6]);
}
