// Support code for CUDA: cuts a prange's index space into a tile for each block, and finds a thread's iterations in
// one.

//: ndt_grid
// A grid is a prange's index space, cut into tiles that each suit one block.
struct ndt_grid {
    ndt_box space;
    int64_t origin; // where the last axis's first tile starts
    int64_t count, cuts[6];
    uint64_t reciprocals[6]; // 2^64 / cuts, rounded up, where multiplying by that divides exactly; else 0
    int32_t blocks, width, height;
    dim3 threads;
};

//: ndt_cut_grid
// A tile is `width` long on the last axis, `height` on the one before, and 1 on the rest.
static __host__ __device__ ndt_grid ndt_cut_grid(ndt_box space, int rank, int64_t origin, int width, int height,
                                                 dim3 threads, int64_t most_blocks) {
    ndt_grid grid = {space, origin, 1, {}, {}, 0, width, height, threads};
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

//: ndt_recut_grid
// Lays the plan's tiles over the space that the device has found, or no tiles unless `runs`.
NDT_DEVICE ndt_grid ndt_recut_grid(const ndt_grid &plan, ndt_box space, int rank, bool runs) {
    if (!runs) space = {};
    return ndt_cut_grid(space, rank, space.start[rank - 1], plan.width, plan.height, plan.threads, plan.blocks);
}

//: ndt_plan_threads
// Each thread takes `each` iterations: rows below one another, or with one axis, items a block's width apart.
static ndt_grid ndt_plan_threads(ndt_box space, int rank, int each, int threads, int64_t most_blocks) {
    int64_t start = space.start[rank - 1], columns = ndt_range_count_i64(start, space.stop[rank - 1], 1);
    // Warps that start at a multiple of 32 touch the fewest cache lines.
    int64_t origin = columns >= 256 ? start & ~(int64_t)31 : start;
    if (rank == 1) {
        while (each == 1 && threads > 32 && columns / threads < 512) threads /= 2; // to reach every multiprocessor
        return ndt_cut_grid(space, rank, origin, threads * each, 1, dim3(threads), most_blocks);
    }
    int64_t rows = ndt_range_count_i64(space.start[rank - 2], space.stop[rank - 2], 1);
    int width = 1;
    while (width < threads && width < columns && (width < (each > 1 ? 128 : 16) || threads / width * each / 2 >= rows))
        width *= 2;
    return ndt_cut_grid(space, rank, origin, width, threads / width * each, dim3(width, threads / width), most_blocks);
}

//: ndt_plan_groups
// Each iteration gets a group of threads to walk its row of `length`: a fraction of a warp, or a whole block.
static ndt_grid ndt_plan_groups(ndt_box space, int rank, int64_t length, int64_t most_blocks) {
    double rows = 1;
    for (int axis = 0; axis < rank; axis++) rows *= ndt_range_count_i64(space.start[axis], space.stop[axis], 1);
    int width = 1;
    while (width < 32 && width * 4 < length) width *= 2;
    if (length >= (rows < 4096 ? 512 : 4096)) width = 256;
    return ndt_cut_grid(space, rank, space.start[rank - 1], 256 / width, 1, dim3(width, 256 / width), most_blocks);
}

//: ndt_tile_position
// Returns the tile's position on each axis, in the box's `start`.
NDT_DEVICE ndt_box ndt_tile_position(const ndt_grid &grid, uint64_t tile, int rank) {
    ndt_box box = {};
#pragma unroll
    for (int axis = 5; axis > 0; axis--) {
        if (axis >= rank) continue;
        uint64_t rest =
            grid.reciprocals[axis] ? __umul64hi((uint32_t)tile, grid.reciprocals[axis]) : tile / grid.cuts[axis];
        box.start[axis] = tile - rest * grid.cuts[axis];
        box.start[axis] += axis < rank - 2 ? grid.space.start[axis] : 0;
        tile = rest;
    }
    box.start[0] = tile + (rank > 2 ? grid.space.start[0] : 0);
    return box;
}

//: ndt_thread_box
// Finds this thread's iterations in a tile. Only the axis that it walks has a stop.
NDT_DEVICE ndt_box ndt_thread_box(const ndt_grid &grid, int64_t tile, int rank, int each) {
    ndt_box box = ndt_tile_position(grid, tile, rank);
    int last = rank - 1, reach = rank == 1 ? blockDim.x * each : blockDim.x;
    int64_t column = box.start[last] = grid.origin + box.start[last] * reach + threadIdx.x;
    if (rank == 1) {
        box.start[0] += column < grid.space.start[0] ? blockDim.x : 0;
        box.stop[0] = ndt_min_i64(column + reach - blockDim.x + 1, grid.space.stop[0]);
        return box;
    }
    int64_t row = grid.space.start[last - 1] + (box.start[last - 1] * blockDim.y + threadIdx.y) * each;
    bool inside = column >= grid.space.start[last] && column < grid.space.stop[last];
    box.start[last - 1] = row;
    box.stop[last - 1] = inside ? ndt_min_i64(row + each, grid.space.stop[last - 1]) : row;
    return box;
}

//: ndt_group_box
// Finds this group's one iteration in a tile, if it has one.
NDT_DEVICE ndt_box ndt_group_box(const ndt_grid &grid, int64_t tile, int rank) {
    ndt_box box = ndt_tile_position(grid, tile, rank);
    if (rank > 1) box.start[rank - 2] += grid.space.start[rank - 2];
    box.start[rank - 1] = grid.origin + box.start[rank - 1] * blockDim.y + threadIdx.y;
    box.stop[rank - 1] = ndt_min_i64(box.start[rank - 1] + 1, grid.space.stop[rank - 1]);
    return box;
}
