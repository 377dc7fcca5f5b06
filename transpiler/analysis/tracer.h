// What accesses.c and turns.c, which follow statements, share with the files that follow expressions.
#ifndef NDTC_TRACER_H
#define NDTC_TRACER_H

#include "analysis/overflow.h"

// An array, or with no axes an element or a pointer to one.
typedef struct View {
    Location first;
    int rank;
    struct {
        int source; // the root's axis
        Form step, count;
    } axes[HIGHEST_RANK];
    const Condition *when;    // it is this view if that holds,
    const struct View *other; // and otherwise that one
} View;

// What is known of a value.
typedef struct Symbol {
    enum { SYMBOL_OTHER, SYMBOL_INTEGER, SYMBOL_TRUTH, SYMBOL_VIEW, SYMBOL_TUPLE } kind;
    Variance variance;
    union {
        Form form;
        const Condition *condition;
        const View *view;
        const struct Symbol **members;
    };
} Symbol;

typedef struct Frame {
    struct Frame *caller;
    Function *function;
    const CallPath *path;
    Map values; // of its variables
    Map unsure; // the variables that some path may have left unset
    Map roots;  // of those that live in memory
    const Fact *entry;
    int depth; // of the loops around the call
    const Symbol *result;
} Frame;

typedef struct {
    Algebra *algebra;
    Context *cx;
    Frame *frame;
    const Fact *facts;
    int depth; // of the loops around the code
    Stmt *innermost;
    Prange *prange; // the innermost one
    Pranges pranges;
    bool relaxes;
    Relaxation relaxation; // of the `if` whose body is about to be followed
    const Expr *probed;    // the place that a test reads only to decide on its update, or NULL
    const Expr *updated;   // the place whose reads belong to the update being followed, or NULL
    Map loads, blind, mentions, members;
    int steps_left;
} Tracer;

// symbols.c
const Symbol *symbol_of(Tracer *t, Expr *expr);
const Symbol *integer_symbol(Tracer *t, Form form);
const Symbol *unknown_symbol(Tracer *t, const Type *type, Variance variance);
const Symbol *choose_symbol(Tracer *t, const Type *type, const Condition *test, const Symbol *if_true,
                            const Symbol *if_false);
// A form that agrees with the value in the bits that its type has, and one that is the value.
Form bits_of(Tracer *t, Expr *expr);
Form form_of(Tracer *t, Expr *expr, Use use);
const Condition *condition_of(Tracer *t, Expr *expr);
// Where an index that may count from the end points.
Form position_in(Tracer *t, Expr *index, Form length);
Form turns_between(Tracer *t, Form start, Form stop, Form step);
// That of a value which may change with every loop around the code.
Variance any_variance(const Tracer *t);
// The same, for a value that comes from memory.
Variance data_variance(const Tracer *t);
void assume(Tracer *t, const Condition *condition);

// places.c
Root *new_root(Tracer *t, const char *name, const Type *type);
// The whole of a root, with unknown lengths.
View *whole_view(Tracer *t, Root *root, const Type *type);
const Symbol *view_symbol(Tracer *t, const View *view);
// For an expression whose type is an array, a local array or a pointer, and that is neither a call nor a choice.
const View *view_of(Tracer *t, Expr *expr);
// NULL for a place that is not in memory.
const View *locate(Tracer *t, Expr *place);
Form length_in(Tracer *t, const View *view, int axis);
const View *choose_view(Tracer *t, const Type *type, const Condition *test, const View *if_true, const View *if_false);
// A view that may be any of these, or any part of them.
const View *blurred_view(Tracer *t, const Type *type, const View *const *views, int count);
// The same view, but starting anywhere along its axes, or a pointer to any element of its row.
const View *anywhere_in(Tracer *t, const View *view);
// Notes an access in each prange that is open. `details` has all but what the tracer knows.
void record_access(Tracer *t, const View *view, Access details);
const Symbol *load_from(Tracer *t, const View *view, const Expr *place);

// members.c
// As symbol_of, for a value that goes to `holder`, which is a variable or a parameter of the function.
const Symbol *symbol_held_by(Tracer *t, Expr *value, const Function *function, const Var *holder);

// cursors.c
// The loop's variables whose values, or the choice of whose assignments, come from memory, and likewise each
// `while` whose number of turns does.
Map changed_by_data(Tracer *t, Stmt *loop);
// How far an integer variable moves in each turn. False if that may vary. `changing` has all that the loop assigns.
bool step_per_turn(Tracer *t, Stmt *loop, const Var *var, const Map *changing, Form *step);

// spellings.c
// Works out the bounds of an outermost prange. A value of which no test there could tell whether it has overflowed
// becomes an atom first. `changing` has the variables that the loop assigns.
void start_afresh(Tracer *t, Stmt *loop, const Map *changing, Form *bounds);
void open_prange(Tracer *t, Stmt *loop, const Map *changing, const Form *bounds);

// turns.c
const Condition *trace_loop(Tracer *t, Stmt *loop);

// accesses.c
void set_value(Tracer *t, const Var *var, const Symbol *symbol);
const Symbol *value_of(const Tracer *t, const Var *var);
// Following a block gives the condition under which its end is reached.
const Condition *trace_block(Tracer *t, Block block);
const Symbol *trace_call(Tracer *t, Expr *call, Stmt *stmt);

#endif
