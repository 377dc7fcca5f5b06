// The table of services that libndt lends to each module that it opens: the GPU's memory, launches and faults, the
// stack's size, the number of threads, interruption, and the heap. So a module need not link to libndt. ndt_abi.h
// describes each service.
#include "runtime/base/stack.h"
#include "runtime/base/threads.h"
#include "runtime/device/device.h"
#include "runtime/module/heap.h"
#include "runtime/module/interrupt.h"
#include "runtime/module/module.h"

// The answer is cached, because for the main thread the C library reads /proc, which is too slow to do for each module.
static uintptr_t measure_stack(uintptr_t *bottom) {
    static _Thread_local uintptr_t lowest, size;
    if (!size) size = ndt_measure_stack(&lowest);
    *bottom = lowest;
    return size;
}

const ndt_services ndt_module_services = {
    .gpu = &ndt_cuda_services,
    .measure_stack = measure_stack,
    .count_threads = ndt_limit_threads,
    .begin_team = ndt_begin_team,
    .end_team = ndt_end_team,
    .enter_tile = ndt_enter_tile,
    .leave_tile = ndt_leave_tile,
    .wants_attention = (const volatile int *)&ndt_wants_attention,
    .attend = ndt_attend,
    .heap = &ndt_lent_heap,
};
