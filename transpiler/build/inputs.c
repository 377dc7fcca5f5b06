#include "build/inputs.h"

#include <stdlib.h>
#include <sys/stat.h>

enum { LARGEST_HASHED = 16 << 20 };

// A compiler that is installed outside /usr names its own files relative to its bin folder.
bool is_system_file(const char *name) {
    return starts_with(name, "/usr/include/") || starts_with(name, "/usr/lib") || starts_with(name, "/lib") ||
           (*name == '/' && strstr(name, "/bin/../"));
}

static Bytes time_text(Arena *arena, off_t size, struct timespec time) {
    const char *text =
        arena_format(arena, "%lld bytes at %lld.%ld", (long long)size, (long long)time.tv_sec, time.tv_nsec);
    return (Bytes){text, strlen(text)};
}

Bytes input_content(Arena *arena, const char *root, const char *name) {
    const char *path = path_join(arena, root, name);
    struct stat status;
    if (stat(path, &status)) return (Bytes){0};
    if (is_system_file(name) || status.st_size > LARGEST_HASHED)
        return time_text(arena, status.st_size, status.st_mtim);
    return file_read(arena, path, LARGEST_FILE);
}

static bool is_later(struct timespec a, struct timespec b) {
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

void add_input(Inputs *inputs, int root, const char *name) {
    Arena *arena = inputs->arena;
    const char *key = arena_format(arena, "%d %s", root, name);
    if (map_get(&inputs->seen, key)) return;
    map_set(arena, &inputs->seen, key, inputs);
    Bytes content = input_content(arena, inputs->roots.items[root], name);
    struct stat status;
    // A file that changed while the compiler ran may not be what it read. It gets content that no later look-up can
    // produce, so the entry is never a hit.
    if (inputs->started.tv_sec && !stat(path_join(arena, inputs->roots.items[root], name), &status) &&
        is_later(status.st_ctim, inputs->started))
        content = time_text(arena, -1, status.st_ctim);
    PUSH(arena, inputs->files, {root, name, content});
}

// Adds a path that is absolute or under a root. Any other path is one of the build's own files.
static void add_listed(Inputs *inputs, const char *path) {
    if (*path == '/') add_input(inputs, 0, path);
    if (!starts_with(path, "root")) return;
    char *name = NULL;
    long root = strtol(path + strlen("root"), &name, 10);
    // The including header's own folder is searched first, so a new file in any root could later hide this one.
    for (int i = 0; *name == '/' && root < inputs->roots.count && i < inputs->roots.count; i++)
        add_input(inputs, i, name + 1);
}

// Reads up to one of `ends`, and undoes Make's escapes.
static const char *take_path(Arena *arena, const char **at, const char *ends) {
    Text path = {arena};
    for (; **at && !strchr(ends, **at) && !starts_with(*at, " \\\n"); ++*at) {
        *at += (**at == '\\' && (*at)[1] && strchr(" #", (*at)[1])) || starts_with(*at, "$$");
        text_add_char(&path, **at);
    }
    return text_string(&path);
}

void add_compiler_inputs(Inputs *inputs, const char *rule) {
    while (*(rule += strspn(rule, " \t\n"))) add_listed(inputs, take_path(inputs->arena, &rule, " \t\n"));
}

// A linker gives each file a line that starts with a space, and GNU's does not escape the spaces in it.
void add_linker_inputs(Inputs *inputs, const char *rule) {
    while ((rule = strstr(rule, "\n "))) {
        rule += 1 + strspn(rule + 1, " ");
        add_listed(inputs, take_path(inputs->arena, &rule, "\n"));
    }
}

static Strings values_of(Arena *arena, Strings flags, const char *option) {
    Strings values = {0};
    EACH(flag, flags) {
        if (flag_index && same_text(flags.items[flag_index - 1], option)) PUSH(arena, values, flag);
        if (starts_with(flag, option) && !same_text(flag, option)) PUSH(arena, values, flag + strlen(option));
    }
    return values;
}

void add_library_places(Inputs *inputs, Strings flags) {
    Arena *arena = inputs->arena;
    EACH(folder, values_of(arena, flags, "-L")) {
        EACH(name, values_of(arena, flags, "-l")) {
            add_input(inputs, 0, path_join(arena, folder, arena_format(arena, "lib%s.so", name)));
            add_input(inputs, 0, path_join(arena, folder, arena_format(arena, "lib%s.a", name)));
        }
    }
}

void add_files_in_option(Inputs *inputs, const char *flag) {
    for (const char *at = flag; *flag == '-' && (at = strpbrk(at + 1, "=,@"));) {
        const char *path = arena_string(inputs->arena, at + 1, strcspn(at + 1, ","));
        struct stat status;
        if (*path == '/' && !starts_with(flag, "-D") && !stat(path, &status) && S_ISREG(status.st_mode))
            add_input(inputs, 0, path);
    }
}

static void add_optional_headers(Inputs *inputs, const char *text, Strings folders) {
    Arena *arena = inputs->arena;
    while ((text = strstr(text, "__has_include"))) {
        text += strcspn(text, "<\"\n");
        if (!*text || *text == '\n') continue;
        const char *name = arena_string(arena, text + 1, strcspn(text + 1, ">\"\n"));
        for (int root = 0; root < inputs->roots.count; root++)
            EACH(folder, folders) add_input(inputs, *folder == '/' ? 0 : root, path_join(arena, folder, name));
    }
}

// A thin archive's table of names is the member `//`, in which each name is a line that ends with a slash.
static void add_thin_members(Inputs *inputs, Probe archive) {
    enum { HEADER = 60, SIZE_AT = 48 };
    const char *at = archive.content.data + strlen("!<thin>\n"), *end = archive.content.data + archive.content.length;
    while (end - at > HEADER && !starts_with(at, "//"))
        at += HEADER + (labs(strtol(at + SIZE_AT, NULL, 10)) + 1) / 2 * 2;
    for (at += HEADER; at < end && *at != '\n' && (at[0] != '/' || !strchr("0123456789", at[1]));) {
        size_t length = strcspn(at, "\n");
        const char *name = arena_string(inputs->arena, at, length - (length > 0));
        add_input(inputs, archive.root, path_join(inputs->arena, path_directory(inputs->arena, archive.name), name));
        at += length + 1;
    }
}

void add_unlisted_inputs(Inputs *inputs, Strings includes, Strings cflags) {
    Arena *arena = inputs->arena;
    Strings folders = values_of(arena, cflags, "-I");
    EACH(folder, values_of(arena, cflags, "-isystem")) PUSH(arena, folders, folder);
    PUSH(arena, folders, "/usr/include");
    PUSH(arena, folders, "/usr/local/include");
    PUSH(arena, folders, ".");
    EACH(line, includes) add_optional_headers(inputs, line, folders);
    PUSH(arena, folders, "."); // This last entry is replaced by each header's own folder.
    for (int i = 0, count = inputs->files.count; i < count; i++) {
        Probe file = inputs->files.items[i];
        if (!file.content.data) continue;
        LAST(folders) = path_directory(arena, file.name);
        add_optional_headers(inputs, file.content.data, folders);
        if (starts_with(file.content.data, "!<thin>\n")) add_thin_members(inputs, file);
    }
}
