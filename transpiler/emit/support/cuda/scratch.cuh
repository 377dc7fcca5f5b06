// Support code for CUDA: the device memory that one call of a function with pranges keeps its state in.

//: ndt_beside_captures
// While any stream is captured as PyTorch does it, CUDA refuses a wait or an allocation even on another, and drops the
// graph. While an object of this type lives, CUDA allows them.
struct ndt_beside_captures {
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    ndt_beside_captures() {
        cudaThreadExchangeStreamCaptureMode(&mode);
    }
    ~ndt_beside_captures() {
        cudaThreadExchangeStreamCaptureMode(&mode);
    }
};

//: ndt_find_pool
// A module that stands alone keeps a memory pool for each GPU until it is unloaded, since the default pool hands its
// memory back to the driver at every synchronisation, which costs more than a kernel. ndt_find_pool gives no pool on a
// GPU that has none.
struct ndt_pools {
    cudaMemPool_t of_gpu[64];
    ~ndt_pools() {
        for (cudaMemPool_t pool : of_gpu)
            if (pool) cudaMemPoolDestroy(pool);
    }
};
static cudaError_t ndt_find_pool(cudaMemPool_t *pool) {
    cudaMemPoolProps properties = {cudaMemAllocationTypePinned, cudaMemHandleTypeNone, {cudaMemLocationTypeDevice}};
    int &gpu = properties.location.id, has_pools = 0;
    cudaError_t status = cudaGetDevice(&gpu);
    if (!status) status = cudaDeviceGetAttribute(&has_pools, cudaDevAttrMemoryPoolsSupported, gpu);
    if (status || !has_pools || gpu >= 64) return status;
    static ndt_pools pools;
    uint64_t everything = UINT64_MAX;
    pthread_mutex_lock(&ndt_lock);
    if (!pools.of_gpu[gpu] && !(status = cudaMemPoolCreate(&pools.of_gpu[gpu], &properties)))
        status = cudaMemPoolSetAttribute(pools.of_gpu[gpu], cudaMemPoolAttrReleaseThreshold, &everything);
    *pool = pools.of_gpu[gpu];
    pthread_mutex_unlock(&ndt_lock);
    return status;
}

//: ndt_scratch
// This holds the device memory that one call owns, and gives it back in stream order however the call returns.
struct ndt_scratch {
    void *memory;
    size_t bytes;
    cudaStream_t stream;
    const ndt_services *lender;
    cudaMemPool_t pool;
    ~ndt_scratch() {
        if (memory && lender) lender->release(memory, bytes, stream);
        if (!memory || lender) return;
        ndt_beside_captures allowed;
        pool ? cudaFreeAsync(memory, stream) : cudaFree(memory);
    }
};

//: ndt_allocate
static cudaError_t ndt_allocate_alone(ndt_scratch *owner) {
    ndt_beside_captures allowed;
    cudaError_t status = ndt_find_pool(&owner->pool);
    if (status) return status;
    if (owner->pool) return cudaMallocFromPoolAsync(&owner->memory, owner->bytes, owner->pool, owner->stream);
    return ndt_is_captured(owner->stream) ? cudaErrorNotSupported : cudaMalloc(&owner->memory, owner->bytes);
}
template <class T> static cudaError_t ndt_allocate(ndt_scratch *owner, T **state, cudaStream_t stream) {
    owner->bytes = sizeof(T);
    owner->stream = stream;
    owner->lender = ndt_host;
    int status = owner->lender ? owner->lender->allocate(sizeof(T), stream, &owner->memory) : ndt_allocate_alone(owner);
    *state = (T *)owner->memory;
    return (cudaError_t)status;
}
