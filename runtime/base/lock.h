// The library's one lock, which a fork leaves open in the child.
#ifndef NDT_LOCK_H
#define NDT_LOCK_H

// Held only for a few instructions, around the lists of streams and of modules.
void ndt_lock(void);
void ndt_unlock(void);

#endif
