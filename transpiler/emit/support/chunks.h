// Support code for the CPU: the sizes of a product's blocks, and of the chunks that update private copies.

//: ndt_block_height
// Cuts the rows evenly into blocks of at most `most`, which is a multiple of 6. Taller blocks copy the right factors
// less often, so they are halved only until there are enough for many threads.
static inline int64_t ndt_block_height(int64_t rows, int64_t columns, int64_t width, double batches, int64_t most) {
    double others = batches * (double)ndt_range_count_i64(0, columns, width);
    int64_t cuts = ndt_max_i64(ndt_range_count_i64(0, rows, most), 1);
    while ((double)cuts * others < 16 && rows / cuts >= 96) cuts *= 2;
    return ndt_max_i64((ndt_range_count_i64(0, rows, cuts) + 5) / 6 * 6, 6);
}

//: ndt_strip_width
// Cuts the columns evenly into strips of at most `most`, which is a multiple of 16.
static inline int64_t ndt_strip_width(int64_t columns, int64_t most) {
    if (columns <= most) return ndt_max_i64(columns, 1);
    return (ndt_range_count_i64(0, columns, ndt_range_count_i64(0, columns, most)) + 15) / 16 * 16;
}

//: ndt_chunks
typedef struct {
    int64_t count;
    bool is_private; // each chunk has copies of its own
} ndt_chunks;

//: ndt_plan_chunks
// Each chunk must have enough work to repay a thread, and to repay clearing and merging its copies, which all lie on
// the caller's stack. With no copies, plain updates leave one chunk. Even one copy saves atomics.
static inline ndt_chunks ndt_plan_chunks(int64_t iterations, double cost, int64_t elements, int64_t bytes,
                                         bool has_plain, bool has_atomic) {
    enum { WORK_OF_A_THREAD = 32768, WORK_PER_ELEMENT = 16, MOST_BYTES = 4 << 20, CACHED_BYTES = 256 << 10 };
    double work = cost * (double)iterations, each = WORK_PER_ELEMENT * (double)elements;
    ndt_chunks plan = {1, bytes > 0 && bytes <= MOST_BYTES && work >= each};
    int64_t most = has_plain ? 1 : 1024;
    if (plan.is_private) most = ndt_min_i64(MOST_BYTES / bytes, 64 * bytes <= CACHED_BYTES ? 64 : 16);
    if (!plan.is_private || each < WORK_OF_A_THREAD) each = WORK_OF_A_THREAD;
    // Past the first few, a copy must cost little, since there may be no thread for it.
    while (2 * plan.count <= ndt_min_i64(most, iterations) && 2.0 * (double)plan.count * each <= work) {
        plan.count *= 2;
        if (plan.is_private) each += 2.0 * WORK_PER_ELEMENT * (double)elements;
    }
    plan.is_private &= plan.count > 1 || has_atomic;
    return plan;
}

//: ndt_copy_pitch
// Copies start at least a cache line apart.
static inline int64_t ndt_copy_pitch(int64_t elements, bool is_private) {
    return is_private ? (elements + 63) / 64 * 64 : 0;
}

//: ndt_chunk_start
static inline int64_t ndt_chunk_start(int64_t start, int64_t stop, int64_t chunk, int64_t chunks) {
    uint64_t length = stop > start ? (uint64_t)stop - (uint64_t)start : 0;
    return (int64_t)((uint64_t)start + length / chunks * chunk + length % chunks * chunk / chunks);
}
