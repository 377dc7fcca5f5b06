// Support code, copied piece by piece into the modules that use it. See support.c for the form of a piece.
// This file: linkage, indexing and ranges, for both targets.

//: NDT_INLINE cpu
#define NDT_INLINE static inline __attribute__((always_inline, unused))

//: NDT_INLINE cuda
#define NDT_INLINE static __forceinline__ __attribute__((unused)) __host__ __device__

//: NDT_EXPORT
#define NDT_EXPORT __attribute__((visibility("default")))

//: NDT_INTEGER cpu
#define NDT_INTEGER(x, name)                                                                                           \
    ({                                                                                                                 \
        _Static_assert(_Generic(x, float: 0, double: 0, long double: 0, default: 1),                                   \
                       name " is not an integer: assign it to a float first");                                         \
        x;                                                                                                             \
    })

//: NDT_INTEGER cuda
#define NDT_INTEGER(x, name)                                                                                           \
    ({                                                                                                                 \
        static_assert(decltype(+(x))(0.5) == 0, name " is not an integer: assign it to a float first");                \
        x;                                                                                                             \
    })

//: ndt_index
NDT_INLINE int64_t ndt_index(int64_t index, int64_t length) {
    return index < 0 ? index + length : index;
}

//: ndt_is_outside
NDT_INLINE bool ndt_is_outside(int64_t position, int64_t length) {
    return __builtin_expect((uint64_t)position >= (uint64_t)length, 0);
}

//: ndt_range_count_i64
NDT_INLINE int64_t ndt_range_count_i64(int64_t start, int64_t stop, int64_t step) {
    if (step > 0 ? start >= stop : start <= stop) return 0;
    uint64_t distance = step > 0 ? (uint64_t)stop - start : (uint64_t)start - stop;
    uint64_t count = (distance - 1) / (step > 0 ? (uint64_t)step : -(uint64_t)step) + 1;
    return count > INT64_MAX ? INT64_MAX : (int64_t)count;
}

//: ndt_advance
// Returns counter + step, for a positive step. If that would overflow it returns the highest value, which ends any
// loop.
NDT_INLINE int64_t ndt_advance(int64_t counter, int64_t step) {
    return ndt_min_i64(counter, INT64_MAX - step) + step;
}

//: ndt_slice_end
// Finds where a slice starts or stops, given the bound that was written.
NDT_INLINE int64_t ndt_slice_end(int64_t bound, int64_t step, int64_t length) {
    int64_t lowest = step < 0 ? -1 : 0;
    return ndt_min_i64(ndt_max_i64(ndt_index(bound, length), lowest), length + lowest);
}

//: ndt_slice_count_i64
NDT_INLINE int64_t ndt_slice_count_i64(int64_t start, int64_t stop, int64_t step, int64_t length) {
    return ndt_range_count_i64(ndt_slice_end(start, step, length), ndt_slice_end(stop, step, length), step);
}

//: ndt_slice_first_i64
// An empty slice starts at 0, so that its view points at the array.
NDT_INLINE int64_t ndt_slice_first_i64(int64_t start, int64_t stop, int64_t step, int64_t length) {
    return ndt_slice_count_i64(start, stop, step, length) ? ndt_slice_end(start, step, length) : 0;
}

//: ndt_box
// A box is a block of a prange's index space: from start up to stop on each axis.
typedef struct {
    int64_t start[6], stop[6];
} ndt_box;

//: ndt_stride_cost
// Ranks a stride by the memory that a step along it takes. All that pass a few cache lines cost the same.
NDT_INLINE int64_t ndt_stride_cost(int64_t stride) {
    return stride < -64 || stride > 64 ? 64 : stride < 0 ? -stride : stride;
}

//: ndt_whole_groups
// Finds where the last whole group of iterations ends.
NDT_INLINE int64_t ndt_whole_groups(int64_t start, int64_t stop, int64_t group) {
    return stop > start ? stop - (int64_t)(((uint64_t)stop - start) % group) : start;
}

//: ndt_line_start
// Finds the first index whose element starts a cache line, or returns `start` if the range is too short for that to
// pay.
NDT_INLINE int64_t ndt_line_start(int64_t start, int64_t stop, const volatile void *data, uint64_t size) {
    uint64_t lead = -((uintptr_t)data + start * size) % 64 / size;
    return ndt_range_count_i64(start, stop, 1) < 2048 ? start : start + (int64_t)lead;
}

//: ndt_stream_half
// Returns half the range, in whole groups, or 0 if the halves would be too short for the hardware to see two streams.
NDT_INLINE int64_t ndt_stream_half(int64_t start, int64_t stop, int64_t group) {
    int64_t length = ndt_range_count_i64(start, stop, 1);
#ifdef __AVX512F__
    length = 0; // a Zen 3 core gains 7% from the second stream, and a Zen 5 core loses 15%
#endif
    return length < 2048 ? 0 : length / (2 * group) * group;
}

//: ndt_tiles
typedef struct {
    ndt_box space;
    int64_t count, unit; // the last axis is cut at multiples of `unit`
    uint32_t cuts[6];
} ndt_tiles;

//: ndt_cut
// Cuts an index space, outer axes first, into at most 1024 tiles that each have enough work to pay for waking a thread.
// Where the iterations' cost `is_hidden`, it may be any amount, so there are enough tiles to balance the threads.
static inline ndt_tiles ndt_cut(ndt_box space, int32_t rank, double cost, int64_t unit, bool is_hidden) {
    ndt_tiles tiles = {space, 1, 1, {0}};
    for (int axis = 0; axis < rank; axis++) cost *= ndt_range_count_i64(space.start[axis], space.stop[axis], 1);
    double worth = cost / 32768;
    if (is_hidden && worth > 0 && worth < 64) worth = 64;
    if (!(worth >= 2)) return tiles;
    uint32_t wanted = worth >= 1024 ? 1024 : 1U << (31 - __builtin_clz((uint32_t)worth));
    for (int axis = 0; axis < rank; axis++) {
        uint64_t pieces = (uint64_t)space.stop[axis] - space.start[axis];
        if (axis == rank - 1 && pieces >= 2 * (uint64_t)unit) pieces /= tiles.unit = unit;
        tiles.cuts[axis] = pieces > wanted ? wanted : (uint32_t)pieces;
        tiles.count *= tiles.cuts[axis];
        wanted /= tiles.cuts[axis];
    }
    return tiles;
}

//: ndt_tile
// Gives one of several tiles. The rank is an argument so that it is a constant, and the loop is compiled for it alone.
static inline ndt_box ndt_tile(const ndt_tiles *tiles, uint32_t tile, int32_t rank) {
    ndt_box box = tiles->space;
    for (int axis = rank - 1; axis >= 0; axis--) {
        uint32_t cuts = tiles->cuts[axis], piece = axis ? tile % cuts : tile;
        uint64_t start = box.start[axis], unit = axis == rank - 1 ? tiles->unit : 1;
        uint64_t units = (box.stop[axis] - start - 1) / unit + 1, each = units / cuts;
        uint32_t spare = units % cuts;
        if (piece + 1 < cuts)
            box.stop[axis] = (int64_t)(start + unit * (each * (piece + 1) + spare * (piece + 1) / cuts));
        box.start[axis] = (int64_t)(start + unit * (each * piece + spare * piece / cuts));
        tile /= cuts;
    }
    return box;
}
