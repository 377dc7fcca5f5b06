// The files that a compiler and a linker read, so that the cache and a depfile can follow them.
#ifndef NDTC_INPUTS_H
#define NDTC_INPUTS_H

#include "build/build.h"

#include <time.h>

// Says whether the name is that of a header or library of the system or of a compiler.
bool is_system_file(const char *name);
// Returns what stands for a file in a key: its bytes, or the size and time stamp of a system file or a very large one.
Bytes input_content(Arena *arena, const char *root, const char *name);

typedef struct {
    Arena *arena;
    Strings roots;
    struct timespec started; // when the compiler was started; zero until then
    Probes files;
    Map seen;
} Inputs;

// Adds a file, which need not exist. `name` is absolute, or relative to that root.
void add_input(Inputs *inputs, int root, const char *name);
// These add the files in the Make rule that the tool wrote, where the roots appear as root0, root1 and so on.
void add_compiler_inputs(Inputs *inputs, const char *rule);
void add_linker_inputs(Inputs *inputs, const char *rule);
// Adds the places where a library that -l names may later appear ahead of the one that was found.
void add_library_places(Inputs *inputs, Strings flags);
// Adds any file that an option names by its whole path, as -specs=/a/b and -Wl,@/a/b do.
void add_files_in_option(Inputs *inputs, const char *flag);
// Adds what neither tool lists: the headers that __has_include tests for, and the members of a thin archive.
void add_unlisted_inputs(Inputs *inputs, Strings includes, Strings cflags);

#endif
