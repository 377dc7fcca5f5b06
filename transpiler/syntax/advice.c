// Advice on what to write in place of the Python that kernel files lack.
#include "syntax/ast.h"

#define IN_MAIN "move it under `if __name__ == \"__main__\":`, which is not compiled"

static const struct {
    const char *what, *advice;
} CONSTRUCTS[] = {
    {"try", "test for the failure with 'if'; 'assert' and 'raise' report an error to the caller"},
    {"with", "write the body without it, or " IN_MAIN},
    {"match", "write 'if' and 'elif'"},
    {"global", "reading a global needs no declaration; to change a value, return it or store it in an array"},
    {"nonlocal", "pass the value as an argument and return the new one"},
    {"del", "leave a name unused; in compile-time code, pop() removes an item of a list or dict"},
    {"async", "write a plain 'def' or 'for'; prange runs a loop in parallel"},
    {"'await'", "call the function directly; prange runs a loop in parallel"},
    {"'yield'", "store the values in an array; compile-time code can return a list or a generator expression"},
    {"an 'async for'", "write a plain 'for'"},
    {"a bytes literal", "write a str, or a tuple of integers for the bytes' values"},
    {"a \\N{...} escape", "write the character itself, or its code as in \\u00e9"},
    {"a string with a NUL character", "write a tuple of integers; a string ends at a NUL in C"},
    {"a string with a surrogate", "write the whole character, as in \\U0001f600"},
    {"an integer of 2**126 or more", "write a float, or split it into 64-bit parts"},
};

// The modules and builtins that kernel files cannot use.
static const struct {
    const char *names, *advice;
} NAMES[] = {
    {"torch jax cupy scipy", "take arrays as Array1[T] to Array6[T] parameters, and use the functions of math "
                             "and ndt; if only a script needs this import, " IN_MAIN},
    {"triton taichi warp cython",
     "write 'from ndt import kernel, prange'; @kernel exports a function, and a helper needs no decorator"},
    {"vectorize guvectorize", "@kernel exports a function, and a helper needs no decorator"},
    {"functools", "a helper needs no decorator such as @cache; write a lambda for partial, and a loop for reduce"},
    {"itertools", "write a comprehension; several 'for' clauses give a product"},
    {"operator", "write a lambda, as in 'lambda a, b: a + b'"},
    {"enum", "write integer constants"},
    {"bytes bytearray memoryview", "pass an Array1[u8], or write a tuple of integers"},
    {"random secrets", "make a generator, as in rng = ndt.random.Generator(seed, stream), and draw with rng.uniform()"},
    {"os sys pathlib io json time argparse subprocess logging open input",
     "compile-time code cannot see the machine; pass the data as an argument, or " IN_MAIN},
    {"eval exec compile globals locals vars getattr setattr hasattr",
     "write the name itself, or keep the choices in a dict"},
    {"type", "test a type parameter or an array's .dtype, as in 'T == f32'; compile-time code has isinstance"},
    {"TypeVar Generic", "write the type parameter after the function's name, as in 'def f[T: Float](x: T)'"},
    {"field asdict astuple", "give a field its default directly, and read the fields by name"},
    {"slice", "write the slice in the brackets, as in a[1:]"},
    {"Exception", "raise one of Python's own exceptions, such as ValueError"},
    {"classmethod super object", "write a plain function"},
};

const char *unsupported_advice(const char *what) {
    for (int i = 0; i < COUNT_OF(CONSTRUCTS); i++)
        if (same_text(what, CONSTRUCTS[i].what)) return CONSTRUCTS[i].advice;
    for (int i = 0; i < COUNT_OF(NAMES); i++)
        if (is_one_of(what, NAMES[i].names)) return NAMES[i].advice;
    return NULL;
}
