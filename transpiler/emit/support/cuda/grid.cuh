// Support code for the device: finds a thread's iterations in a tile of the grid that plans.h has cut.

//: ndt_recut_grid
// Lays the plan's tiles over the space that the device has found, or no tiles unless `runs`.
NDT_DEVICE ndt_grid ndt_recut_grid(const ndt_grid &plan, ndt_box space, int rank, bool runs) {
    if (!runs) space = {};
    return ndt_cut_grid(space, rank, space.start[rank - 1], plan.width, plan.height, plan.threads, plan.blocks);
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
// Finds this thread's iterations in a tile. Only the axis that it walks, and the last, have a stop.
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
    box.stop[last] = column + 1;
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

//: ndt_block_box
// Finds a whole tile's iterations. Only the last two axes have a stop.
NDT_DEVICE ndt_box ndt_block_box(const ndt_grid &grid, int64_t tile, int rank) {
    ndt_box box = ndt_tile_position(grid, tile, rank);
    box.start[rank - 2] = grid.space.start[rank - 2] + box.start[rank - 2] * grid.height;
    box.start[rank - 1] = grid.origin + box.start[rank - 1] * grid.width;
    box.stop[rank - 2] = grid.space.stop[rank - 2];
    box.stop[rank - 1] = grid.space.stop[rank - 1];
    return box;
}

//: ndt_block_memory
NDT_DEVICE void *ndt_block_memory(int64_t offset) {
    extern __shared__ __attribute__((aligned(8))) char ndt_block_bytes[];
    return ndt_block_bytes + (uint32_t)offset;
}

//: ndt_add_in_halves
// Adds to a 64-bit integer in shared memory, by one 32-bit atomic or two.
NDT_DEVICE void ndt_add_in_halves(void *place, uint64_t value) {
    unsigned low = (unsigned)value, before = atomicAdd((unsigned *)place, low);
    unsigned high = (unsigned)(value >> 32) + (before + low < low);
    if (high) atomicAdd((unsigned *)place + 1, high);
}
