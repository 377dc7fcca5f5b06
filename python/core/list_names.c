// Lists the names of the kernel language's built-in modules, for describe_language.py. This program runs during
// the build, and is no part of the extension. Each line has a module, a name, its kind, and what else that kind needs:
//
//     ndt f32 type float
//     ndt Float bound
//     ndt fma intrinsic FFFF
//     ndt.cuda warpSize constant int
//     ndt.cuda threadIdx builtin
#include "eval/eval.h"

#include <stdio.h>
#include <stdlib.h>

// Returns the Python type that stands for a kernel's type in a stub.
static const char *python_type(const Type *type) {
    if (type->kind == TYPE_STRING) return "str";
    if (is_complex(type)) return "complex";
    if (type->kind != TYPE_NUMBER) return "object";
    switch (ndt_dtypes[type->dtype].kind) {
    case 'b': return "bool";
    case 'f': return "float";
    default: return "int";
    }
}

static void print_value(const Value *value) {
    switch (value->kind) {
    case VALUE_INT: printf("constant int"); break;
    case VALUE_FLOAT: printf("constant float"); break;
    case VALUE_STRING: printf("constant str"); break;
    case VALUE_NONE: printf("type None"); break;
    case VALUE_TYPE: printf("type %s", python_type(value->type)); break;
    case VALUE_TUPLE: printf("bound"); break;
    case VALUE_LIST: printf("list"); break;
    case VALUE_INTRINSIC: printf("intrinsic %s", value->intrinsic->signature); break;
    default: printf("builtin"); break;
    }
}

static void print_modules(void *cx) {
    static const char *const MODULES[] = {"ndt", "ndt.cuda"};
    Evaluator *ev = evaluator_new(cx, (Strings){0});
    for (int i = 0; i < COUNT_OF(MODULES); i++) {
        EACH(entry, library_module(ev, MODULES[i])->globals->names.entries) {
            printf("%s %s ", MODULES[i], (const char *)entry.key);
            print_value(entry.value);
            printf("\n");
        }
    }
}

int main(void) {
    Context cx;
    context_init(&cx);
    bool finished = attempt(&cx, print_modules, &cx);
    context_free(&cx);
    return finished && !fflush(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}
