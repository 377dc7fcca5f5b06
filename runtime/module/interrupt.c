// Interrupts a call on the CPU, as for Ctrl-C, without a test in any of its loops. Such a test would keep many loops
// from vectorising.
//
// A watcher thread notices a call that has run for a while, and sends the calling thread SIGURG. A module's own code
// holds no lock, and libndt owns its heap. So if the signal finds the thread there, the handler may do anything: it
// asks the host whether to stop, and if so makes the thread longjmp to a "landing" outside the module. If the signal
// finds the thread in a library, the watcher tries again. libm counts as the module's own code, unless the module calls
// other C, which could be what called libm.
//
// A signal would also cut short a sleep in such C. So for a module that calls C, the signal comes from a timer of the
// thread's CPU time, which fires only while the thread computes.
//
// In a parallel loop, each thread of the OpenMP team jumps only out of its current tile of iterations, and skips its
// other tiles. The calling thread jumps out of the module once the team has ended.
#include "runtime/module/interrupt.h"
#include "runtime/base/threads.h"
#include "runtime/module/heap.h"
#include "runtime/module/module.h"

#include <errno.h>
#include <link.h>
#include <locale.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { LOOK_US = 150000, RETRY_US = 250, IDLE_LOOKS = 8 };

#define PUBLISH(place, value) atomic_store_explicit(&(place), value, memory_order_release)

// The state of one thread of an OpenMP team.
typedef struct {
    _Alignas(64) void *_Atomic landing; // set while it is in a tile
    _Atomic pthread_t thread;
} Seat;

// A range of addresses that holds machine code.
typedef struct {
    _Atomic uintptr_t low, size;
} Code;

// The call that is being watched. There is at most one, since only the main thread may ask for a watch.
static struct {
    _Atomic unsigned long watch, team; // each counts up, and is odd while one lasts
    _Atomic pthread_t thread;
    bool (*should_stop)(void);
    void *_Atomic landing;   // set while a module's code runs
    _Atomic uintptr_t entry; // an address in that code
    Code own, libm;          // `own` is the segment that holds `entry`
    _Atomic bool calls_c;
    int (*_Atomic parallel_level)(void);
    _Atomic bool is_stopping;
    _Atomic int seat_count;
    Seat seats[NDT_MOST_THREADS];
} call;

static struct {
    pthread_mutex_t lock; // the watcher holds this unless it is asleep
    pthread_cond_t wake;
    pthread_t thread;
    _Atomic bool is_awake;
    bool exists, must_end;
    struct sigaction hosts_action;
} watcher = {.lock = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

_Atomic int ndt_wants_attention;
static _Thread_local bool is_watched;

// ---- On the threads of the call

static bool holds(const Code *code, uintptr_t address) {
    return address - code->low < code->size;
}

static bool is_caller(void) {
    return pthread_equal(pthread_self(), call.thread);
}

// Asks the host whether to stop. The host may call libndt again meanwhile, and such a call is not watched.
static void ask_host(void) {
    void *landing = atomic_exchange(&call.landing, NULL);
    ndt_wants_attention = is_watched = false;
    call.is_stopping = call.should_stop();
    ndt_wants_attention = call.is_stopping;
    is_watched = true;
    call.landing = landing;
}

static Seat *own_seat(void) {
    for (Seat *seat = call.seats; seat < call.seats + call.seat_count; seat++)
        if (seat->landing && pthread_equal(seat->thread, pthread_self())) return seat;
    return NULL;
}

// Returns where a thread that is in the module's own code should jump to, or NULL if it should go on.
static void *attend(void) {
    if (!call.landing && !call.is_stopping && is_caller()) return NULL;
    bool in_team = call.team & 1;
    const Seat *seat = in_team ? own_seat() : NULL;
    int (*level)(void) = call.parallel_level;
    if (in_team ? !seat : !is_caller()) return NULL;
    if (level && level() > in_team) return NULL; // a jump cannot leave an OpenMP region that the user's code opened
    if (is_caller() && ndt_wants_attention && !call.is_stopping) ask_host();
    if (!call.is_stopping) return NULL;
    return seat ? seat->landing : call.landing;
}

// Whether the calling thread is only waiting for the rest of its team. The first time that a team is seen the answer is
// no, since the thread may still be starting the others.
static bool is_waiting_for_team(void) {
    static unsigned long last_team;
    bool is_same = last_team == call.team;
    last_team = call.team;
    for (int i = 1; is_same && call.team & 1 && !call.seats[0].landing && i < call.seat_count; i++)
        if (call.seats[i].landing) return true;
    return false;
}

static _Noreturn void land(void *landing) {
    uselocale(LC_GLOBAL_LOCALE); // a print may have been using another
    longjmp(landing, 1);
}

// The handler does not jump. It edits the thread's saved registers so that the thread calls `land` once the handler has
// returned, because that return restores the signal mask and the floating-point modes.
static void on_signal(int number, siginfo_t *info, void *context) {
    enum { RED_ZONE = 256 };
    if ((info->si_code != SI_QUEUE && info->si_code != SI_TIMER) || info->si_value.sival_ptr != &call) {
        const struct sigaction *hosts = &watcher.hosts_action;
        if (hosts->sa_flags & SA_SIGINFO)
            hosts->sa_sigaction(number, info, context);
        else if (hosts->sa_handler != SIG_DFL && hosts->sa_handler != SIG_IGN)
            hosts->sa_handler(number);
        return;
    }
    mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;
#ifdef __x86_64__
    greg_t *place = &machine->gregs[REG_RIP], *stack = &machine->gregs[REG_RSP], *argument = &machine->gregs[REG_RDI];
    const unsigned return_address = 8;
#else
    unsigned long long *place = &machine->pc, *stack = &machine->sp, *argument = &machine->regs[0];
    const unsigned return_address = 0;
#endif
    int cause = errno;
    void *landing = NULL;
    if (holds(&call.own, call.entry) && (holds(&call.own, *place) || (!call.calls_c && holds(&call.libm, *place))))
        landing = ndt_is_changing_heap() ? NULL : attend();
    else if (is_caller() && call.landing && ndt_wants_attention && !call.is_stopping && is_waiting_for_team())
        ask_host();
    errno = cause;
    if (!landing) return;
    *place = (intptr_t)land;
    *stack = (*stack - RED_ZONE) / 16 * 16 - return_address;
    *argument = (intptr_t)landing;
}

void ndt_attend(void) {
    void *landing = attend();
    if (landing) land(landing);
}

int ndt_begin_team(void) {
    if (!is_watched || !call.landing || call.team & 1) return false;
    PUBLISH(call.team, call.team + 1);
    return true;
}

void ndt_end_team(void) {
    PUBLISH(call.team, call.team + 1);
    if (call.is_stopping) land(call.landing);
    if (ndt_wants_attention) ndt_attend();
}

int ndt_enter_tile(int thread, void *landing) {
    for (int count = call.seat_count; count <= thread;)
        atomic_compare_exchange_weak(&call.seat_count, &count, thread + 1);
    PUBLISH(call.seats[thread].thread, pthread_self());
    PUBLISH(call.seats[thread].landing, landing);
    return !call.is_stopping;
}

void ndt_leave_tile(int thread) {
    PUBLISH(call.seats[thread].landing, NULL);
}

// ---- The watcher

static int find_code(struct dl_phdr_info *library, size_t size, void *unused) {
    (void)size, (void)unused;
    for (int i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t low = library->dlpi_addr + segment->p_vaddr;
        Code *code = NULL;
        if (call.entry - low < segment->p_memsz)
            code = &call.own;
        else if (strstr(library->dlpi_name, "/libm.so.6"))
            code = &call.libm;
        if (!code || segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) continue;
        code->size = 0;
        code->low = low;
        code->size = segment->p_memsz;
    }
    return false;
}

static bool sleep_for(long microseconds) {
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += microseconds * 1000;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    while (!watcher.must_end && !pthread_cond_clockwait(&watcher.wake, &watcher.lock, CLOCK_MONOTONIC, &until))
        continue;
    return !watcher.must_end;
}

static bool start_timer(timer_t *timer) {
    struct sigevent event = {.sigev_value.sival_ptr = &call, .sigev_signo = SIGURG, .sigev_notify = SIGEV_THREAD_ID};
    struct timespec period = {0, RETRY_US * 1000L};
    clockid_t clock = 0;
    event._sigev_un._tid = getpid();
    if (pthread_getcpuclockid(call.thread, &clock) || timer_create(clock, &event, timer)) return false;
    timer_settime(*timer, 0, &(struct itimerspec){period, period}, NULL);
    return true;
}

static void signal_threads(void) {
    union sigval ours = {.sival_ptr = &call};
    if (!call.landing) return;
    if (!holds(&call.own, call.entry)) dl_iterate_phdr(find_code, NULL);
    bool is_stopping = call.is_stopping;
    if (is_stopping || !call.calls_c || (call.team & 1 && !call.seats[0].landing))
        pthread_sigqueue(call.thread, SIGURG, ours);
    for (int i = 1; is_stopping && i < call.seat_count; i++)
        if (call.seats[i].landing) pthread_sigqueue(call.seats[i].thread, SIGURG, ours);
}

// Keeps signalling until the host has been asked whether to stop, and if it says so, until the call has stopped. Our
// handler is installed only for that time.
static void get_attention(unsigned long watch) {
    sigaction(SIGURG, &(struct sigaction){.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART},
              &watcher.hosts_action);
    call.own.size = 0; // another module may have been loaded there
    timer_t timer;
    bool has_timer = start_timer(&timer);
    ndt_wants_attention = true;
    for (int tries = 0; call.watch == watch && ndt_wants_attention && tries < LOOK_US / RETRY_US; tries++) {
        signal_threads();
        if (!sleep_for(call.landing ? RETRY_US : 40 * RETRY_US)) break;
    }
    if (has_timer) timer_delete(timer);
    sigaction(SIGURG, &watcher.hosts_action, NULL);
}

// The watcher thread. It ends when no call has come for a while, so that an idle process has no extra thread.
static void *keep_watch(void *unused) {
    pthread_mutex_lock(&watcher.lock);
    for (unsigned long seen = call.watch, idle = 0; watcher.is_awake && sleep_for(LOOK_US); seen = call.watch) {
        idle = call.watch == seen && !(seen & 1) ? idle + 1 : 0;
        if (call.watch == seen && seen & 1) get_attention(seen);
        if (idle < IDLE_LOOKS) continue;
        watcher.is_awake = false;
        usleep(RETRY_US); // by then a call that still saw the watcher awake has changed `watch`
        watcher.is_awake = call.watch != seen;
    }
    pthread_mutex_unlock(&watcher.lock);
    return unused;
}

// The caller must hold `watcher.lock`.
static void start_watcher(void) {
    if (watcher.is_awake) return;
    if (watcher.exists) pthread_join(watcher.thread, NULL);
    sigset_t all, usual;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &usual);
    watcher.is_awake = watcher.exists = !pthread_create(&watcher.thread, NULL, keep_watch, NULL);
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
}

static void after_fork(void) {
    if (call.watch & 1) start_watcher();
    pthread_mutex_unlock(&watcher.lock);
}

// Ends the watcher, because Python warns of a fork in a process that has other threads.
static void before_fork(void) {
    pthread_mutex_lock(&watcher.lock);
    if (!watcher.exists || watcher.must_end) return;
    watcher.must_end = true;
    pthread_cond_signal(&watcher.wake);
    pthread_mutex_unlock(&watcher.lock);
    pthread_join(watcher.thread, NULL);
    pthread_mutex_lock(&watcher.lock);
    watcher.is_awake = watcher.exists = watcher.must_end = false;
}

static void in_child(void) {
    watcher.is_awake = watcher.exists = watcher.must_end = false;
    if (!is_caller()) memset(&call, 0, offsetof(__typeof__(call), seats) + (size_t)call.seat_count * sizeof(Seat));
    after_fork();
}

// ---- For the host

static void survive_fork(void) {
    pthread_atfork(before_fork, after_fork, in_child);
}

static _Thread_local int inner_watches; // how many watches the host has begun from inside `should_stop`

void ndt_begin_watch(bool (*should_stop)(void)) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (call.watch & 1) {
        inner_watches++;
        return;
    }
    is_watched = true;
    call.should_stop = should_stop;
    PUBLISH(call.thread, pthread_self());
    PUBLISH(call.watch, call.watch + 1);
    if (watcher.is_awake) return;
    pthread_once(&once, survive_fork);
    pthread_mutex_lock(&watcher.lock);
    start_watcher();
    pthread_mutex_unlock(&watcher.lock);
}

bool ndt_end_watch(void) {
    if (inner_watches) {
        inner_watches--;
        return false;
    }
    is_watched = false;
    PUBLISH(call.watch, call.watch + 1);
    if (ndt_wants_attention) ndt_wants_attention = false;
    if (!call.is_stopping) return false;
    pthread_mutex_lock(&watcher.lock); // so that no thread is signalled after it may have ended
    call.is_stopping = false;
    pthread_mutex_unlock(&watcher.lock);
    return true;
}

// Returns true if `run` succeeded or was abandoned.
static bool run_watched(bool (*run)(void *), void *data) {
    jmp_buf landing;
    void *volatile outer_heap = ndt_swap_open_heap(NULL);
    if (setjmp(landing)) {
        call.landing = NULL;
        ndt_abandon_heap(ndt_swap_open_heap(outer_heap));
        return true;
    }
    PUBLISH(call.landing, landing);
    if (ndt_wants_attention) ndt_attend();
    bool has_run = run(data);
    PUBLISH(call.landing, NULL);
    if (outer_heap) ndt_swap_open_heap(outer_heap);
    return has_run;
}

// A module of ABI version 5 takes no services, so it cannot say when it is in a shared loop, and is not interrupted.
ndt_status ndt_run_code(const ndt_module_info *module, void (*entry)(void), bool (*run)(void *data), void *data) {
    bool can_stop = is_watched && module->services && module->device == NDT_CPU;
    if (can_stop) {
        PUBLISH(call.entry, (uintptr_t)entry);
        PUBLISH(call.calls_c, module->calls_c);
        PUBLISH(call.parallel_level, module->parallel_level);
    }
    bool has_run = can_stop ? run_watched(run, data) : run(data);
    ndt_note_call(module);
    if (can_stop && call.is_stopping) return NDT_FAIL(NDT_ERROR_KERNEL, "the call was interrupted");
    return has_run ? NDT_OK : NDT_FAIL(NDT_ERROR_KERNEL, "%s", module->error());
}
