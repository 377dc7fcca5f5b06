// Support code: OpenMP's threads, and how a call on them is interrupted.

//: ndt_keep_threads
// libgomp's idle threads run its code, so it must stay loaded when this module has gone. A forked child has none of
// those threads and would wait for them for ever, so they are stopped before a fork. A module's fork handler is
// unloaded with it, so the module leaves libgomp's own function as the handler, unless libndt is there to see to later
// forks.
#if defined(_OPENMP) && !defined(__clang__)
#include <dlfcn.h>
#include <omp.h>
int pthread_atfork(void (*before)(void), void (*parent)(void), void (*child)(void));
static void ndt_stop_threads(void) {
    omp_pause_resource_all(omp_pause_soft);
}
__attribute__((constructor)) static void ndt_keep_threads(void) {
    dlopen("libgomp.so.1", RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
    pthread_atfork(ndt_stop_threads, NULL, NULL);
}
__attribute__((weak)) int __register_atfork(void (*before)(void), void (*parent)(void), void (*child)(void),
                                            void *owner);
__attribute__((destructor)) static void ndt_leave_threads(void) {
    if (!ndt_host && __register_atfork) __register_atfork((void (*)(void))omp_pause_resource_all, NULL, NULL, NULL);
}
#endif

//: ndt_thread_count
//+ ndt_keep_threads
#ifdef _OPENMP
#include <omp.h>
#define ndt_thread_count() (ndt_host ? ndt_host->count_threads(omp_get_max_threads()) : omp_get_max_threads())
#define ndt_thread_number() omp_get_thread_num()
#else
#define ndt_thread_count() 1
#define ndt_thread_number() 0
#endif

//: ndt_merge_tiles
// Where the tiles are alike and have no results to combine, gives each thread just one, if the first axis allows that.
static inline ndt_tiles ndt_merge_tiles(ndt_tiles tiles, int32_t rank) {
    if (tiles.count <= 2 || tiles.count != tiles.cuts[0]) return tiles;
    int64_t threads = ndt_thread_count(),
            pieces = (tiles.space.stop[0] - tiles.space.start[0]) / (rank > 1 ? 1 : tiles.unit);
    if (threads < tiles.count && pieces >= 8 * threads) tiles.count = tiles.cuts[0] = (uint32_t)threads;
    return tiles;
}

//: ndt_parallel_level
#ifdef _OPENMP
#include <omp.h>
#define ndt_parallel_level omp_get_level
#else
#define ndt_parallel_level NULL
#endif

//: ndt_next_turn
// Takes the first turn that no thread has. Threads that find none left only read `next`, which is cheaper.
static inline int64_t ndt_next_turn(int64_t *next, int64_t count) {
    return __atomic_load_n(next, __ATOMIC_RELAXED) < count ? __atomic_fetch_add(next, 1, __ATOMIC_RELAXED) : count;
}

//: ndt_tile_of_turn
// Orders the tiles so that those which run at once lie far apart. Neighbours would contend for the cache lines where
// their outputs meet.
static inline int64_t ndt_tile_of_turn(int64_t turn, int64_t count, int64_t threads) {
    uint32_t team = (uint32_t)threads, each = (uint32_t)count / team;
    return turn < each * threads ? (uint32_t)turn % team * each + (uint32_t)turn / team : turn;
}

//: ndt_is_sound
// Whether no thread has failed yet.
static inline bool ndt_is_sound(const ndt_fault *fault) {
    return !__atomic_load_n(&fault->site, __ATOMIC_RELAXED);
}

//: ndt_begin_team
#define ndt_begin_team() (ndt_host && ndt_host->begin_team())

//: ndt_end_team
#define ndt_end_team(is_watched) ((is_watched) ? ndt_host->end_team() : (void)0)

//: ndt_landing
// A landing is where a thread resumes if its tile is interrupted. The code there reads no variable that has changed
// since the setjmp.
#include <setjmp.h>
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wclobbered"
#endif
typedef struct {
    jmp_buf point;
    int thread; // or -1, if nothing can interrupt the call
} ndt_landing;

//: ndt_enter_tile
//+ ndt_thread_count
// Sets the landing, and says whether to run the tile.
#define ndt_enter_tile(landing, is_watched)                                                                            \
    (((landing)->thread = (is_watched) ? ndt_thread_number() : -1) < 0 ||                                              \
     (!setjmp((landing)->point) && ndt_host->enter_tile((landing)->thread, (landing)->point)))

//: ndt_leave_tile
static inline void ndt_leave_tile(const ndt_landing *landing) {
    if (landing->thread >= 0) ndt_host->leave_tile(landing->thread);
}

//: ndt_allow_interrupt
#define ndt_allow_interrupt() (ndt_host && *ndt_host->wants_attention ? ndt_host->attend() : (void)0)
