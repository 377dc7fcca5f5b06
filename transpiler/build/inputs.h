// The files that a compiler and a linker read, so that the cache and a depfile can follow them.
#ifndef NDTC_INPUTS_H
#define NDTC_INPUTS_H

#include "build/build.h"

#include <time.h>

// Whether the name is that of a header or library of the system or of a compiler.
bool is_system_file(const char *name);
// What stands for a file in a key: its bytes, or for a system file or a very large one its size and time stamp.
Bytes input_content(Arena *arena, const char *root, const char *name);

typedef struct {
    Arena *arena;
    Strings roots;
    struct timespec started; // when the compiler was; zero until then
    Probes files;
    Map seen;
} Inputs;

// `name` is absolute, or from that root. The file need not exist.
void add_input(Inputs *inputs, int root, const char *name);
// Each takes the Make rule that the tool wrote, in which a root's files are under root0, root1 and so on.
void add_compiler_inputs(Inputs *inputs, const char *rule);
void add_linker_inputs(Inputs *inputs, const char *rule);
// The places where a library that -l names may yet appear ahead of the one that was found.
void add_library_places(Inputs *inputs, Strings flags);
// A file that an option names by its whole path, as -specs=/a/b and -Wl,@/a/b do.
void add_files_in_option(Inputs *inputs, const char *flag);
// What neither tool lists: a header that the user's `includes` or an input only asks after, and a thin archive's
// members.
void add_unlisted_inputs(Inputs *inputs, Strings includes, Strings cflags);

#endif
