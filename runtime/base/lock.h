// libndt's one general lock. A forked child finds it unlocked.
#ifndef NDT_LOCK_H
#define NDT_LOCK_H

// Hold it for only a few instructions. It guards the lists of streams, of spare blocks and of modules.
void ndt_lock(void);
void ndt_unlock(void);

#endif
