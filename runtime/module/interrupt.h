// Lets a host such as Python, which has signals to attend to, interrupt a call on the CPU. interrupt.c explains how.
#ifndef NDT_INTERRUPT_H
#define NDT_INTERRUPT_H

#include "runtime/base/status.h"

// Until ndt_end_watch, `should_stop` is called on this thread a few times a second, even from the midst of a module's
// code. If it gives true, that code is abandoned and its call fails. Only a process's main thread may use this.
void ndt_begin_watch(bool (*should_stop)(void));
// Ends the watch, and says whether a call was abandoned.
bool ndt_end_watch(void);

// Calls `run`, which runs a kernel or a loop of the module and says whether it succeeded. Going through here lets the
// code be interrupted, and turns its error into a status. `entry` is any function of that module.
ndt_status ndt_run_code(const ndt_module_info *module, void (*entry)(void), bool (*run)(void *data), void *data);

// These are the services of the same names, which ndt_abi.h describes.
int ndt_begin_team(void);
void ndt_end_team(void);
int ndt_enter_tile(int thread, void *landing);
void ndt_leave_tile(int thread);
extern _Atomic int ndt_wants_attention;
void ndt_attend(void);

#endif
