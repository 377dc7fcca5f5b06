// What offload.c, which divides a function between the host and the device, shares with launches.c.
#ifndef NDTC_OFFLOADER_H
#define NDTC_OFFLOADER_H

#include "lower/passes.h"

typedef struct {
    Lowerer *l;
    Context *cx;
    Function *function;
    Map mentions;  // how often the whole function mentions each variable
    Map on_device; // the variables that only device code sets from now on
    Map on_host;   // the variables whose present value is the host's
    Map fields;    // from a variable to its field in the state
    Type *state_type;
    Var *state;
    Block pending;  // the statements for the next kernel of one thread
    Map in_pending; // the variables that it mentions
    Functions kernels;
    bool calls_failing;
} Offloader;

// offload.c
void add_to_set(Offloader *o, Map *set, const Var *var);
Expr *new_state_field(Offloader *o, const char *name, const Type *type);
Expr *state_field_of(Offloader *o, const Var *var);
bool in_state(const Offloader *o, const Var *var);
void launch_kernel(Offloader *o, Block *out, Span span, const char *suffix, Vars first, Block body, Expr *blocks,
                   Expr *threads);
// Launches the pending statements as a kernel of one thread.
void flush_pending(Offloader *o, Block *out);
void queue_for_device(Offloader *o, Block block);
void queue_assignment(Offloader *o, Span span, Var *var, Expr *value);

// launches.c
// Launches a prange. With a `flag`, it runs only if the device finds that true.
void launch_nest(Offloader *o, Block *out, Stmt *loop, Expr *flag);

#endif
