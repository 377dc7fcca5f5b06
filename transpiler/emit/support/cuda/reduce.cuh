// Support code for the device: combines a value over a warp, a block, or the group of threads that shares an iteration.

//: ndt_by_words
// Applies a shuffle to each 32 bits of a number or a struct.
template <class T, class Shuffle> NDT_DEVICE T ndt_by_words(T value, Shuffle shuffle) {
    unsigned words[(sizeof(T) + 3) / 4] = {};
    memcpy(words, &value, sizeof value);
    for (unsigned &word : words) word = shuffle(word);
    memcpy(&value, words, sizeof value);
    return value;
}

//: ndt_warp_reduce
// Combines the values of `width` neighbouring lanes, and gives each of them the same bits.
template <class T, class Combine> NDT_DEVICE T ndt_warp_reduce(T value, Combine combine, unsigned lanes, int width) {
    for (int distance = width / 2; distance; distance /= 2)
        value = combine(
            value, ndt_by_words(value, [=](unsigned word) { return __shfl_down_sync(lanes, word, distance, width); }));
    return ndt_by_words(value, [=](unsigned word) { return __shfl_sync(lanes, word, 0, width); });
}

//: ndt_block_reduce
template <class T, class Combine> NDT_DEVICE T ndt_block_reduce(T value, Combine combine) {
    __shared__ T of_warps[8];
    unsigned thread = threadIdx.y * blockDim.x + threadIdx.x, warps = blockDim.x * blockDim.y / 32;
    value = ndt_warp_reduce(value, combine, ~0U, 32);
    if (thread % 32 == 0) of_warps[thread / 32] = value;
    __syncthreads();
    value = ndt_warp_reduce(of_warps[thread & (warps - 1)], combine, ~0U, warps);
    __syncthreads();
    return value;
}

//: ndt_group_lanes
NDT_DEVICE unsigned ndt_group_lanes() {
    return ~0U >> (32 - blockDim.x) << (threadIdx.y * blockDim.x % 32);
}

//: ndt_group_reduce
template <class T, class Combine> NDT_DEVICE T ndt_group_reduce(T value, Combine combine) {
    return blockDim.x > 32 ? ndt_block_reduce(value, combine)
                           : ndt_warp_reduce(value, combine, ndt_group_lanes(), blockDim.x);
}

//: ndt_relay
// Gives the value that one thread has, in a group of ndt_plan_relays.
template <class T> NDT_DEVICE T ndt_relay(T value, int source) {
    return ndt_by_words(value, [=](unsigned word) { return __shfl_sync(ndt_group_lanes(), word, source, 8); });
}

//: ndt_group_sync
NDT_DEVICE void ndt_group_sync() {
    if (blockDim.x > 32)
        __syncthreads();
    else
        __syncwarp(ndt_group_lanes());
}

//: ndt_group_is_whole
// Synchronises the group, and says whether none of its threads has left the kernel.
NDT_DEVICE bool ndt_group_is_whole() {
    if (blockDim.x > 32) return __syncthreads_count(1) == (int)blockDim.x;
    __syncwarp(ndt_group_lanes());
    return __ballot_sync(ndt_group_lanes(), 1) == ndt_group_lanes();
}
