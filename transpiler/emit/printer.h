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
    Text abi_types, own_types, prototypes; // each grows as the functions first need something of it
    Map type_names, input_types, function_names, source_names, declared;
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
const char *function_head(Printer *p, const Function *function, const char *prefix, const char *name);
void print_function(Printer *p, const Function *function, const char *prefix, const char *name);
// Gives a function's name, after making sure that its definition or a prototype comes first.
const char *callee_name(Printer *p, const Function *function);
const char *function_prefix(Printer *p, const Function *function);

// support.c
// Notes that the module uses this name of the support code, and gives it back.
const char *use_support(Printer *p, const char *name);

typedef struct {
    const char *text; // each piece stands after those that it uses
    bool needs_sites; // a piece reads ndt_sites, the table of the module's error messages
    bool needs_stdio;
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
