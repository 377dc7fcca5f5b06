// Support code: refusing array arguments that overlap so that the iterations of a prange would race.

//: NDT_SELDOM
// Few calls run the functions that have this mark, so the compiler spends no time on optimising them.
#if defined(__clang__)
#define NDT_SELDOM static __attribute__((optnone, noinline))
#else
#define NDT_SELDOM static __attribute__((optimize("O0"), noinline))
#endif

//: ndt_argument
typedef struct {
    const char *name;
    const void *data;
    const int64_t *shape, *strides;
    int64_t rank, size; // `size` is that of an element, in bytes
} ndt_argument;

//: ndt_repeats_elements
// Whether an array's elements may share memory. They cannot if each axis steps over all that the axes with smaller
// steps reach.
NDT_SELDOM bool ndt_repeats_elements(const ndt_argument *array) {
    for (int axis = 0; axis < array->rank; axis++) {
        int64_t step = __builtin_llabs(array->strides[axis]), inner = 0;
        for (int other = 0; other < array->rank; other++)
            if (other != axis && __builtin_llabs(array->strides[other]) <= step)
                inner += __builtin_llabs(array->strides[other]) * (array->shape[other] - 1);
        if (array->shape[axis] > 1 && step <= inner) return true;
    }
    return false;
}

//: ndt_are_apart
// Whether the first `written` arrays plainly share no byte with the others, nor one element with another.
static inline bool ndt_are_apart(const ndt_argument *arrays, int count, int written) {
    intptr_t lows[120], highs[120];
    for (int i = 0; i < count; i++) {
        int64_t below = 0, above = 1;
        bool is_nested = true; // each axis steps over all of those after it
        for (int64_t axis = arrays[i].rank - 1; axis >= 0; axis--) {
            int64_t step = arrays[i].strides[axis], reach = step * (arrays[i].shape[axis] - 1);
            is_nested &= step >= above - below;
            *(reach < 0 ? &below : &above) += reach;
        }
        lows[i] = (intptr_t)arrays[i].data + below * arrays[i].size;
        highs[i] = (intptr_t)arrays[i].data + above * arrays[i].size;
        if (i < written && !is_nested && ndt_repeats_elements(&arrays[i])) return false;
        for (int other = 0; other < i && other < written; other++)
            if (lows[i] < highs[other] && lows[other] < highs[i]) return false;
    }
    return true;
}

//: ndt_footprint
// A footprint is what some accesses in a prange touch of one argument.
typedef struct {
    const char *where;
    int64_t loop, argument;
    int64_t role;         // 0 for a plain write, 1 for a read. Accesses of any one role but 0 do not race
    uint64_t unsafe;      // a bit for each argument with which a write races even if that is the same view
    int64_t offset, size; // within an element, in bytes
    int64_t first, last;  // the range of iterations that make the accesses
    int64_t axes[6 * 3];  // for each a slope, a low and a high: iteration i touches from slope * i + low to high
} ndt_footprint;

//: ndt_add_range
// Adds `step` times anything from `low` to `high` to a sum that must come to `*target`.
NDT_SELDOM void ndt_add_range(ndt_sum *sum, int64_t *target, int64_t step, int64_t low, int64_t high) {
    *target -= step * (step < 0 ? high : low);
    if (step && high > low) ndt_add_term(sum, __builtin_llabs(step), high - low);
}

//: ndt_add_footprint
// Adds the footprint's address to the sum, except for the term that depends on the iteration, and returns the bytes
// from one iteration to the next. Leaves in `iterations` the first and last that stay in bounds.
NDT_SELDOM int64_t ndt_add_footprint(ndt_sum *sum, int64_t *target, const ndt_argument *array,
                                     const ndt_footprint *print, int sign, int64_t *iterations) {
    const int64_t far = (int64_t)1 << 50;
    int64_t advance = 0;
    iterations[0] = print->first > -far ? print->first : -far;
    iterations[1] = print->last < far ? print->last : far;
    *target -= sign * ((intptr_t)array->data + print->offset);
    for (int axis = 0; axis < array->rank; axis++) {
        int64_t slope = print->axes[3 * axis], low = print->axes[3 * axis + 1], high = print->axes[3 * axis + 2];
        int64_t end = array->shape[axis] - 1, step = array->strides[axis] * array->size;
        if (slope < -end || slope > end || low < -far || high > far || (slope && high - low > 2 * end))
            slope = low = 0, high = end;
        if (!slope) low = low > 0 ? low : 0, high = high < end ? high : end;
        if (low > high || end < 0) iterations[1] = INT64_MIN;
        int64_t from = slope > 0 ? -high / slope : slope ? (end - low) / slope : iterations[0];
        int64_t to = slope > 0 ? (end - low) / slope : slope ? -high / slope : iterations[1];
        iterations[0] = from > iterations[0] ? from : iterations[0];
        iterations[1] = to < iterations[1] ? to : iterations[1];
        if (iterations[0] > iterations[1]) return 0;
        advance += step * slope;
        ndt_add_range(sum, target, sign * step, low, high);
    }
    return advance;
}

//: ndt_meeting
// The sum of `rest`, steps[0] times an iteration of one footprint, and steps[1] times one of another, is to be near
// `target`.
typedef struct {
    ndt_sum rest;
    int64_t target, below, above, steps[2];
    int halvings;
} ndt_meeting;

//: ndt_meets_later
// Whether an iteration from `first` to `last` meets a later one from `start` to `end`. Where those ranges cross, they
// are halved until they do not.
NDT_SELDOM bool ndt_meets_later(ndt_meeting *m, int64_t first, int64_t last, int64_t start, int64_t end) {
    if (last >= end) last = end - 1;
    if (start <= first) start = first + 1;
    if (first > last || start > end) return false;
    ndt_sum sum = m->rest;
    int64_t target = m->target, middle = start + (last - start) / 2;
    bool in_step = m->steps[0] == -m->steps[1]; // so only the distance between the two matters
    if (!in_step) ndt_add_range(&sum, &target, m->steps[0], first, last);
    ndt_add_range(&sum, &target, m->steps[1],
                  !in_step       ? start
                  : start > last ? start - last
                                 : 1,
                  in_step ? end - first : end);
    if (!ndt_has_solution(&sum, target - m->below, target + m->above)) return false;
    return in_step || last < start || ++m->halvings > 1000 || ndt_meets_later(m, first, middle - 1, middle, end) ||
           ndt_meets_later(m, first, last, start, middle - 1) || ndt_meets_later(m, middle, last, start, end);
}

//: ndt_footprints_meet
// Whether an iteration of footprint `a` touches a byte that a later iteration of `b` does.
NDT_SELDOM bool ndt_footprints_meet(const ndt_argument *arrays, const ndt_footprint *a, const ndt_footprint *b) {
    ndt_meeting m;
    int64_t iterations[4];
    m.rest.count = m.halvings = m.target = 0;
    m.below = a->size - 1;
    m.above = b->size - 1;
    m.steps[0] = ndt_add_footprint(&m.rest, &m.target, &arrays[a->argument], a, 1, iterations);
    m.steps[1] = -ndt_add_footprint(&m.rest, &m.target, &arrays[b->argument], b, -1, iterations + 2);
    return iterations[2] <= iterations[3] &&
           ndt_meets_later(&m, iterations[0], iterations[1], iterations[2], iterations[3]);
}

//: ndt_arrays_clash
// Whether two arrays share a byte. One array clashes with itself only if its own elements do, and the same goes for two
// that are the very same view, if `may_be_same`.
NDT_SELDOM bool ndt_arrays_clash(const ndt_argument *x, const ndt_argument *y, bool may_be_same) {
    bool is_same_view = may_be_same && x->data == y->data && x->rank == y->rank && x->size == y->size;
    for (int axis = 0; is_same_view && axis < x->rank; axis++) is_same_view = x->strides[axis] == y->strides[axis];
    if (is_same_view) return ndt_repeats_elements(x) || ndt_repeats_elements(y);
    ndt_sum sum;
    int64_t target = (intptr_t)y->data - (intptr_t)x->data;
    sum.count = 0;
    for (int axis = 0; axis < x->rank + y->rank; axis++) {
        const ndt_argument *array = axis < x->rank ? x : y;
        int64_t own = axis < x->rank ? axis : axis - x->rank, size = axis < x->rank ? x->size : -y->size;
        if (!array->shape[own]) return false;
        ndt_add_range(&sum, &target, array->strides[own] * size, 0, array->shape[own] - 1);
    }
    return ndt_has_solution(&sum, target - (x->size - 1), target + y->size - 1);
}

//: ndt_refuse_overlap
// Looks for a race between the footprints. If there is one, it leaves a message and returns true.
NDT_SELDOM bool ndt_refuse_overlap(const ndt_argument *arrays, const ndt_footprint *prints, int count) {
    for (const ndt_footprint *a = prints; a < prints + count; a++)
        for (const ndt_footprint *b = prints; b < prints + count && a->role != 1; b++) {
            if (a->loop != b->loop || (a->role && a->role == b->role)) continue;
            const ndt_argument *x = &arrays[a->argument], *y = &arrays[b->argument];
            bool is_same_view = x->data == y->data && x->rank == y->rank && x->size == y->size;
            for (int axis = 0; is_same_view && axis < x->rank; axis++)
                is_same_view = x->strides[axis] == y->strides[axis] || (x->shape[axis] < 2 && y->shape[axis] < 2);
            bool is_unsafe = x != y && b->argument < 64 && a->unsafe >> b->argument & 1;
            if (is_same_view && !is_unsafe && !ndt_repeats_elements(x)) continue;
            if (!ndt_arrays_clash(x, y, x == y)) continue; // a footprint may reach past its array's edge
            if (!ndt_footprints_meet(arrays, a, b) && !ndt_footprints_meet(arrays, b, a)) continue;
            const char *race = "so the iterations of this prange would race";
            if (x == y)
                __builtin_snprintf(ndt_message, sizeof ndt_message, "%s: ValueError: the elements of '%s' overlap, %s",
                                   a->where, x->name, race);
            else
                __builtin_snprintf(ndt_message, sizeof ndt_message,
                                   "%s: ValueError: '%s' and '%s' overlap, %s; pass a copy", a->where, x->name, y->name,
                                   race);
            return true;
        }
    return false;
}

//: ndt_clash
// Two arguments, of which the first is written, that a loop's schedule needs to be apart.
typedef struct {
    int32_t written, other;
    bool may_be_same;
} ndt_clash;

//: ndt_any_clash
NDT_SELDOM bool ndt_any_clash(const ndt_argument *arrays, const ndt_clash *pairs, int count) {
    for (const ndt_clash *pair = pairs; pair < pairs + count; pair++)
        if (ndt_arrays_clash(&arrays[pair->written], &arrays[pair->other], pair->may_be_same)) return true;
    return false;
}
