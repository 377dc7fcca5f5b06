// Support code for CUDA: the extents of a launch, and the cutting of a prange's index space into a tile for each block.

//: ndt_dim3
// An extent that does not fit becomes one that the launch refuses, and never a smaller one.
NDT_INLINE uint32_t ndt_extent(int64_t count) {
    return (uint64_t)count < UINT32_MAX ? (uint32_t)count : UINT32_MAX;
}
NDT_INLINE dim3 ndt_dim3(int64_t x, int64_t y, int64_t z) {
    dim3 extents = {ndt_extent(x), ndt_extent(y), ndt_extent(z)};
    return extents;
}

//: ndt_has_blocks
NDT_INLINE bool ndt_has_blocks(dim3 grid) {
    return grid.x && grid.y && grid.z;
}

//: ndt_grid
// A grid is a prange's index space, cut into tiles that each suit one block.
typedef struct {
    ndt_box space;
    int64_t origin; // where the last axis's first tile starts
    int64_t count, cuts[6];
    uint64_t reciprocals[6]; // 2^64 / cuts, rounded up, where multiplying by that divides exactly; else 0
    int32_t blocks, width, height;
    dim3 threads;
} ndt_grid;

//: ndt_cut_grid
// A tile is `width` long on the last axis, `height` on the one before, and 1 on the rest.
static __host__ __device__ ndt_grid ndt_cut_grid(ndt_box space, int rank, int64_t origin, int width, int height,
                                                 dim3 threads, int64_t most_blocks) {
    ndt_grid grid = {space, origin, 1, {0}, {0}, 0, width, height, threads};
    for (int axis = 0; axis < rank; axis++) {
        int64_t start = axis == rank - 1 ? origin : space.start[axis];
        grid.cuts[axis] = ndt_range_count_i64(start, space.stop[axis],
                                              axis == rank - 1   ? width
                                              : axis == rank - 2 ? height
                                                                 : 1);
        grid.count =
            grid.cuts[axis] && grid.count > INT64_MAX / grid.cuts[axis] ? INT64_MAX : grid.count * grid.cuts[axis];
    }
    for (int axis = 0; axis < rank && grid.count <= UINT32_MAX; axis++)
        if (grid.cuts[axis]) grid.reciprocals[axis] = UINT64_MAX / grid.cuts[axis] + 1;
    grid.blocks = (int32_t)ndt_min_i64(grid.count, most_blocks);
    return grid;
}

//: ndt_plan_threads
// Each thread takes `each` iterations: rows below one another, or with one axis, items a block's width apart.
static inline ndt_grid ndt_plan_threads(ndt_box space, int rank, int each, int threads, int64_t most_blocks) {
    int64_t start = space.start[rank - 1], columns = ndt_range_count_i64(start, space.stop[rank - 1], 1);
    // Warps that start at a multiple of 32 touch the fewest cache lines.
    int64_t origin = columns >= 256 ? start & ~(int64_t)31 : start;
    if (rank == 1) {
        while (each == 1 && threads > 32 && columns / threads < 512) threads /= 2; // to reach every multiprocessor
        return ndt_cut_grid(space, rank, origin, threads * each, 1, ndt_dim3(threads, 1, 1), most_blocks);
    }
    int64_t rows = ndt_range_count_i64(space.start[rank - 2], space.stop[rank - 2], 1);
    int width = 1;
    while (width < threads && width < columns && (width < (each > 1 ? 128 : 16) || threads / width * each / 2 >= rows))
        width *= 2;
    return ndt_cut_grid(space, rank, origin, width, threads / width * each, ndt_dim3(width, threads / width, 1),
                        most_blocks);
}

//: ndt_plan_groups
// Each iteration gets a group of threads to walk its row of `length`: a fraction of a warp, or a whole block. A
// `length` of -1 stands for ragged rows, which are taken to be short if they are many.
static inline ndt_grid ndt_plan_groups(ndt_box space, int rank, int64_t length, int64_t most_blocks) {
    double rows = 1;
    for (int axis = 0; axis < rank; axis++) rows *= ndt_range_count_i64(space.start[axis], space.stop[axis], 1);
    if (length == -1) length = rows < 32768 ? 128 : 32;
    int width = 1;
    while (width < 32 && width * 4 < length) width *= 2;
    if (length >= (rows < 4096 ? 512 : 4096)) width = 256;
    return ndt_cut_grid(space, rank, space.start[rank - 1], 256 / width, 1, ndt_dim3(width, 256 / width, 1),
                        most_blocks);
}

//: ndt_plan_relays
// Each iteration gets 8 threads, which take its row in order.
static inline ndt_grid ndt_plan_relays(ndt_box space, int rank, int64_t most_blocks) {
    int64_t rows = ndt_range_count_i64(space.start[rank - 1], space.stop[rank - 1], 1);
    int width = 8, height = 256 / width;
    while (width * height > 32 && rows / height < 512) height /= 2; // to reach every multiprocessor
    return ndt_cut_grid(space, rank, space.start[rank - 1], height, 1, ndt_dim3(width, height, 1), most_blocks);
}

//: ndt_swap_axes
NDT_INLINE ndt_box ndt_swap_axes(ndt_box box, bool swaps, int axis, int other) {
    ndt_box swapped = box;
    if (!swaps) return box;
    swapped.start[axis] = box.start[other];
    swapped.start[other] = box.start[axis];
    swapped.stop[axis] = box.stop[other];
    swapped.stop[other] = box.stop[axis];
    return swapped;
}
