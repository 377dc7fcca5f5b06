// The least that nvcc can be asked to build.
__global__ void empty() {}
