// Interrupting a call on the CPU, for a host such as Python that has signals to attend to.
#ifndef NDT_INTERRUPT_H
#define NDT_INTERRUPT_H

#include "runtime/base/status.h"

// Until ndt_end_watch, `should_stop` is called on this thread a few times a second, even from the midst of a module's
// code. If it gives true, that code is abandoned and its call fails. Only a process's main thread may use this.
void ndt_begin_watch(bool (*should_stop)(void));
// Says whether a call was abandoned.
bool ndt_end_watch(void);

// Runs code of the module, of which `entry` is any function. `run` says whether it succeeded.
ndt_status ndt_run_code(const ndt_module_info *module, void (*entry)(void), bool (*run)(void *data), void *data);

// As ndt_services describes them.
int ndt_begin_team(void);
void ndt_end_team(void);
int ndt_enter_tile(int thread, void *landing);
void ndt_leave_tile(int thread);
extern _Atomic int ndt_wants_attention;
void ndt_attend(void);

#endif
