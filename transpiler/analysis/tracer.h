// Declares the tracer, the symbolic executor behind find_accesses. It is private to the files that are named below, of
// which accesses.c and iterations.c follow statements, and the others follow expressions.
//
//     k = 2 * i + 1      The frame maps k to an integer Symbol with the form 2*i + 1, and
//     row = a[k]         row to a View of the root `a` that starts at the subscripts (2*i + 1, 0).
#ifndef NDTC_TRACER_H
#define NDTC_TRACER_H

#include "analysis/overflow.h"

// A view is the symbolic value of an array. With no axes it stands for an element, or for a pointer to one.
typedef struct View {
    Location first;
    int rank;
    struct {
        int source; // the root's axis
        Form step, count;
    } axes[HIGHEST_RANK];
    const Condition *when;    // the condition under which it is this view
    const struct View *other; // the view that it is where `when` does not hold, or NULL
} View;

// A Symbol is the symbolic value of an expression.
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

// A frame is the state of one call that is being followed.
typedef struct Frame {
    struct Frame *caller;
    Function *function;
    const CallPath *path;
    Map values; // from each variable to its Symbol
    Map unsure; // the variables that some path may have left unset
    Map roots;  // from each variable that lives in memory to its View
    const Fact *entry;
    int depth; // how many loops surround the call
    const Symbol *result;
} Frame;

typedef struct {
    Algebra *algebra;
    Context *cx;
    Frame *frame;
    const Fact *facts;
    int depth; // how many loops surround the code
    Stmt *innermost;
    Prange *prange; // the innermost prange around the code
    Pranges pranges;
    const Prange *entry;
    bool relaxes;
    Relaxation relaxation; // set if the block about to be followed is the body of a relaxation
    const Expr *probed;    // the place that a test reads only to decide on its update, or NULL
    const Expr *updated;   // the place whose reads belong to the update being followed, or NULL
    Map loads;             // from a place in memory to the symbol that was loaded from it
    Map blind;             // the callees that have been followed once for all their calls, with unknown arguments
    Map mentions;          // from a function to how often it mentions each variable
    Map members;           // from a variable to the set of its members that are used
    int steps_left;
} Tracer;

// symbols.c
const Symbol *symbol_of(Tracer *t, Expr *expr);
const Symbol *integer_symbol(Tracer *t, Form form);
const Symbol *unknown_symbol(Tracer *t, const Type *type, Variance variance);
const Symbol *choose_symbol(Tracer *t, const Type *type, const Condition *test, const Symbol *if_true,
                            const Symbol *if_false);
// bits_of returns a form that agrees with the value in the bits that its type has. form_of returns one that equals it.
Form bits_of(Tracer *t, Expr *expr);
Form form_of(Tracer *t, Expr *expr, Use use);
const Condition *condition_of(Tracer *t, Expr *expr);
// Returns the position that an index refers to, which may count from the end.
Form position_in(Tracer *t, Expr *index, Form length);
Form trip_count_of(Tracer *t, Form start, Form stop, Form step);
// Returns the variance of a value that may change with every loop around the code.
Variance any_variance(const Tracer *t);
// Returns the variance of such a value that comes from memory.
Variance data_variance(const Tracer *t);
void assume(Tracer *t, const Condition *condition);

// places.c
Root *new_root(Tracer *t, const char *name, const Type *type);
// Returns a view of the whole of a root, with unknown lengths.
View *whole_view(Tracer *t, Root *root, const Type *type);
const Symbol *view_symbol(Tracer *t, const View *view);
// Returns the view for an array, a local array or a pointer. The expression must be neither a call nor a choice.
const View *view_of(Tracer *t, Expr *expr);
// Returns the view of a place, or NULL if the place is not in memory.
const View *locate(Tracer *t, Expr *place);
Form length_in(Tracer *t, const View *view, int axis);
const View *choose_view(Tracer *t, const Type *type, const Condition *test, const View *if_true, const View *if_false);
// Returns a view that may be any of these, or any slice of them.
const View *blurred_view(Tracer *t, const Type *type, const View *const *views, int count);
// Returns the same view starting anywhere along its axes. A pointer may then lead to any element of its row.
const View *anywhere_in(Tracer *t, const View *view);
// Notes an access in each prange that is open. `details` has all but what the tracer knows.
void record_access(Tracer *t, const View *view, Access details);
const Symbol *load_from(Tracer *t, const View *view, const Expr *place);

// members.c
// As symbol_of, for a value that goes to `holder`, which is a variable or a parameter of the function.
const Symbol *symbol_held_by(Tracer *t, Expr *value, const Function *function, const Var *holder);

// cursors.c
// Returns the set of the loop's variables that depend on memory, by data or by control. The set also has each
// `while` whose trip count does.
Map changed_by_data(Tracer *t, Stmt *loop);
// Finds how far an integer variable moves in each iteration, and returns false if that may vary. `changing` has all the
// variables that the loop assigns.
bool step_per_iteration(Tracer *t, Stmt *loop, const Var *var, const Map *changing, Form *step);

// spellings.c
// Works out the bounds of an outermost prange. A value of which no test there could tell whether it has overflowed
// becomes an atom first. `changing` has the variables that the loop assigns.
void start_afresh(Tracer *t, Stmt *loop, const Map *changing, Form *bounds);
const Prange *entry_prange(Tracer *t);
void open_prange(Tracer *t, Stmt *loop, const Map *changing, const Form *bounds);

// iterations.c
const Condition *trace_loop(Tracer *t, Stmt *loop);

// accesses.c
void set_value(Tracer *t, const Var *var, const Symbol *symbol);
const Symbol *value_of(const Tracer *t, const Var *var);
// Following a block gives the condition under which its end is reached.
const Condition *trace_block(Tracer *t, Block block);
const Symbol *trace_call(Tracer *t, Expr *call, Stmt *stmt);

#endif
