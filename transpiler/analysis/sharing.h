// Alias analysis for dataclasses: finds which variables name one object in Python, and where a change could show that.
//
//     q = p            p and q are linked from here on.
//     q.x = 1          If p is read later, both must be references. If not, q can stay a copy.
//
// A link through a struct's field, a tuple or a call's result is a copy whatever is done to the variables. A change
// that would be seen through such a link is an obstacle.
#ifndef NDTC_SHARING_H
#define NDTC_SHARING_H

#include "analysis/liveness.h"

// A set of mutable dataclasses. Past the 64th, several share a bit.
typedef uint64_t Classes;

// The cache keeps the classes' bits and the summaries of functions. Start from `{cx}`.
typedef struct {
    Context *cx;
    Map bits, summaries;
} SharingCache;

// Returns the type's own bit, or 0 if it is not a mutable dataclass.
Classes class_of(SharingCache *cache, const Type *type);
// Returns the bits of the type and of all that it holds by value.
Classes classes_in(SharingCache *cache, const Type *type);

// CallEffects says what a call does to objects that its caller can reach.
typedef struct {
    Classes changed;         // it assigns to fields of these
    ParamSet changed_params; // those that hold such an object
    Classes replaced;        // it overwrites elements or fields that hold these
    bool embeds;             // it stores such an object in a field of an argument
    bool returns_shared;
} CallEffects;

// The function and its callees must be as the checker left them when this is first asked.
CallEffects effects_of_call(SharingCache *cache, const Function *function);
// Returns the parameters that have to be references, since the function may change what they name.
ParamSet shared_params(SharingCache *cache, const Function *function);

typedef enum { OBSTACLE_NONE, OBSTACLE_CONSTANT, OBSTACLE_COPY, OBSTACLE_CALL } Obstacle;

typedef struct {
    Vars names; // every variable that holds a mutable dataclass
    Liveness liveness;
    Map references;    // the names that cannot be copies
    Obstacle obstacle; // the first obstacle that was found
    Span change;       // the statement that meets it
    Span link;         // where the copy or the constant was taken
} Sharing;

// The parameters in `by_reference` may be any object of the caller's. The others are the function's own.
Sharing find_sharing(SharingCache *cache, const Function *function, ParamSet by_reference);

#endif
