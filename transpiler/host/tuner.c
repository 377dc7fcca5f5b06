// Decides when a prebuilt loop of the standard library is replaced by a tuned one. The two give the same bits, so the
// choice changes only the speed.
//
// Each prebuilt loop adds up an estimate of the time that its calls take. A tuned loop is taken from the cache once
// that is a few times what a look there costs, and is compiled once it is a few times what compiling costs. The
// compiler runs in the background, so no call waits for it unless the call itself would take longer. A call on large
// arrays counts many times over, since such arrays are seldom used once, and gain the most from tuning.
#include "host/tuner.h"
#include "build/toolchain.h"

#include <math.h>
#include <stdlib.h>

// These are in nanoseconds.
static const double CALL_TIME = 30, LARGE_CALL = 1e6, WORTH_A_LOOK = 5e6, WORTH_A_BUILD = 5e8, WORTH_A_WAIT = 1e9;
enum { LARGE_WEIGHT = 16 };

typedef struct {
    ndt_stand_in hook;
    _Atomic double spent, next_step; // nothing is done until the first reaches the second
    atomic_flag is_deciding;         // guards the member below
    bool has_looked;
    Background build;
    ndt_part part;
    PrebuiltPart prebuilt;
    char name[];
} StandIn;

Request library_part_request(const ndt_part *part, ndt_device device) {
    Request request = library_request(&(Request){.options.target = device});
    request.will_run = true;
    request.wanted.kind = WANT_PARTS;
    request.wanted.parts = (Parts){(ndt_part *)part, 1, 0};
    return request;
}

static bool fuses(const ndt_module_info *module) {
    return strstr(module->cpu_features, " fma ");
}

// Loads the tuned part, which is compiled if the cache lacks it. Whatever comes of that, there is nothing more to try.
// A tuned loop that fuses where the prebuilt one does not, as on the few CPUs with FMA but no AVX2, would round
// differently, and is not used.
static ndt_module *load_tuned(StandIn *s) {
    ndt_module *tuned = s->build.state == BUILT ? s->build.module : NULL;
    s->next_step = INFINITY;
    if ((!tuned && load_part(s->build.request, &tuned)) ||
        fuses(ndt_module_describe(tuned)) == fuses(&s->prebuilt.module))
        return tuned;
    ndt_module_close(tuned);
    return NULL;
}

static ndt_module *take_step(StandIn *s, double time) {
    BuildState state = s->build.state;
    if (s->next_step == INFINITY) return NULL;
    if (state == BUILT || time >= WORTH_A_WAIT || (!s->has_looked && is_in_cache(&s->build.request)))
        return load_tuned(s);
    s->has_looked = true;
    if (state == UNBUILDABLE) {
        s->next_step = INFINITY;
    } else if (state == NOT_BUILT) {
        s->next_step = WORTH_A_BUILD;
        if (s->spent < WORTH_A_BUILD) return NULL;
        build_in_background(&s->build);
        // Each call now looks at the build. If a fork cancels it, the loop must earn another.
        s->spent = s->next_step = 0;
    }
    return NULL;
}

// Threads that call at once may each miss the other's time, which only delays the tuned loop a little.
static ndt_module *count_call(ndt_stand_in *hook, double size) {
    StandIn *s = (StandIn *)hook;
    double time = CALL_TIME + size * s->prebuilt.loop.pace;
    double spent =
        atomic_load_explicit(&s->spent, memory_order_relaxed) + (time < LARGE_CALL ? time : LARGE_WEIGHT * time);
    atomic_store_explicit(&s->spent, spent, memory_order_relaxed);
    if (spent < s->next_step || atomic_flag_test_and_set(&s->is_deciding)) return NULL;
    ndt_module *tuned = take_step(s, time);
    atomic_flag_clear(&s->is_deciding);
    return tuned;
}

static bool run(const ndt_stand_in *hook, void *plan) {
    const PrebuiltLoop *loop = &((const StandIn *)hook)->prebuilt.loop;
    return loop->run(loop, plan);
}

// A stand-in is never freed, since a standard library is never closed.
ndt_status open_stand_in(const ndt_part *part, TuningMode mode, ndt_module **module) {
    size_t name_size = strlen(part->name) + 1;
    StandIn *s = calloc(1, sizeof *s + name_size);
    if (!s) return NDT_FAIL(NDT_ERROR_MEMORY, "out of memory");
    s->hook = (ndt_stand_in){run, count_call};
    s->next_step = mode == TUNE_NEVER ? INFINITY : WORTH_A_LOOK;
    s->part = *part;
    s->part.name = memcpy(s->name, part->name, name_size);
    s->build.request = library_part_request(&s->part, NDT_CPU);
    ndt_status status =
        find_prebuilt(part, &s->prebuilt) ? ndt_module_adopt(&s->prebuilt.module, &s->hook, module) : NDT_OK;
    if (!*module) free(s);
    return status;
}
