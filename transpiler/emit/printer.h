// What the files of the printer share.
#ifndef NDTC_PRINTER_H
#define NDTC_PRINTER_H

#include "emit/emit.h"

typedef struct {
    Context *cx;
    Arena *arena;
    const Program *program;
    bool cuda;
    Emitted result;
    Text *out;
    Side side; // where the function that is being printed runs
    // Each of these grows as the functions first need something of it.
    Text abi_types, own_types, prototypes[SIDE_BOTH + 1];
    Map type_names, input_types, function_names, launcher_names, source_names, declared;
    Map globals;     // every file-scope name
    Map local_names; // from each variable to its name
    Map visible;     // the local names in scope
    Map ever_local;  // every local name that has ever been in scope
    Strings scope;   // the same as `visible`, innermost last
    Map shadowing;   // names that could be macros
    Strings layouts; // the rows of ndt_layouts
    Map layout_rows;
    Map support; // the names of the support code that the module uses, in the order of their first uses
    bool prints; // it calls one of the printf family
    int depth;
} Printer;

// The lines that keep one side's code from the compiler that builds only the other side. nvcc reads both.
#define DEVICE_OPENING "#ifdef __CUDACC__ // The device's code."
#define DEVICE_CLOSING "#endif // __CUDACC__"
#define HOST_OPENING "#ifndef __CUDACC_RTC__ // The host's code."
#define HOST_CLOSING "#endif // __CUDACC_RTC__"
// The lines round what has C's linkage in a CUDA module, whose host code nvcc reads as C++.
#define LINKAGE_OPENING "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
#define LINKAGE_CLOSING "\n#ifdef __cplusplus\n}\n#endif\n"

// Whether the type crosses to a host as a struct. A complex number crosses as a dtype.
static inline bool is_struct(const Type *type) {
    return type->kind == TYPE_TUPLE && !is_complex(type);
}

// emit.c
// Adds text that is for one side of a CUDA module, or for both, within the lines that say so.
void add_for_side(const Printer *p, Text *out, Side side, const char *text);

// names.c
const char *global_name(Printer *p, const char *name);
const char *export_name(Printer *p, const Export *export);
// Gives the C name of a function that the user declares with a stub. Compilers know libc's prototypes unasked, and a
// stub's may differ, so where no header is included the name is an alias.
const char *c_function_name(Printer *p, const char *name);
const char *member_name(Printer *p, const char *name);
const char *declare_name(Printer *p, const Var *var);
void leave_scope(Printer *p, int mark);
const char *type_name(Printer *p, const Type *type);
// Names the type of a parameter that takes such an array, const or not.
const char *input_type_name(Printer *p, const Type *array);
// Gives `type` followed by `name`, as C declares it.
const char *declarator(Printer *p, const Type *type, const char *name);
const char *string_literal(Printer *p, const char *text);

// expression.c
enum { BIND_NONE = 0, BIND_CHOICE = 3, BIND_UNARY = 14, BIND_POSTFIX = 15 };
// Prints the expression, in parentheses if it binds less tightly than `binding`.
void print_expr(Printer *p, const Expr *expr, int binding);
void print_initializer(Printer *p, const Expr *expr);
void print_list(Printer *p, Expr *const *exprs, int count);

// statement.c
void print_line(Printer *p, Span span, const char *text);
// Prints a statement of a function's outermost block, and its semicolon.
PRINTF_LIKE(3, 4) void print_statement(Printer *p, Span span, const char *format, ...);
// Prints a function's head and its opening brace.
void print_head(Printer *p, const Function *function, Span span, const char *prefix, const char *name);
const char *function_head(Printer *p, const Function *function, const char *prefix, const char *name);
void print_function(Printer *p, const Function *function, const char *prefix, const char *name);
// Gives a function's name, after making sure that its definition or a prototype comes first.
const char *callee_name(Printer *p, const Function *function);
bool is_in_inner_unit(const Printer *p, const Function *function);
const char *function_prefix(Printer *p, const Function *function);

// launches.c
const char *launcher_name(Printer *p, const Function *kernel);
void print_launcher(Printer *p, const Function *kernel);

// support.c
// Notes that the module uses this name of the support code, and gives it back.
const char *use_support(Printer *p, const char *name);

typedef struct {
    const char *text; // each piece stands after those that it uses
    bool needs_sites; // a piece reads ndt_sites, the table of the module's error messages
    bool needs_stdio;
    const char *dialects; // for CUDA: the piece that stands first, in place of the includes
} Support;

// Collects the pieces that define the names which have been used so far.
Support link_support(Printer *p);

// interface.c
const char *descriptor_text(Printer *p);

// exports.c
const char *header_text(Printer *p);
// Gives the name of the export's entry, which is the function that the descriptor lists.
const char *entry_name(Printer *p, const Export *export);
const char *exports_text(Printer *p);

#endif
