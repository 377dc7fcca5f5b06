// The ndtc command of a wheel. The compiler and the command's code are in the package's extension, ndt/_core.abi3.so,
// so that the wheel holds them once. This program loads that library, without Python, and calls its ndtc_main.
//
// A run path cannot lead from bin/ to the package, because one wheel serves every Python from 3.11, and the package's
// folder is named after the Python that installs it. The launcher therefore searches the prefix that it stands in.
#include "ndt.h"

#include <dlfcn.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

// These are the folders of a prefix where installers put packages. The first is that of a virtual environment, of
// `pip install --user` and of most systems. The last two are those of --home and --target.
#define PACKAGE_FOLDERS "{lib,lib64}/python3*/{site,dist}-packages,lib/python,."
#define EXTENSION "ndt/_core.abi3.so"

typedef int Command(int argc, char **argv);

// Lists the prefix's copies of the extension. Several Pythons may share one prefix, each with its own copy.
static bool find_extensions(const char *prefix, glob_t *found) {
    static const char WITHIN_PREFIX[] = "/{" PACKAGE_FOLDERS "}/" EXTENSION;
    char pattern[2 * PATH_MAX + sizeof WITHIN_PREFIX], *end = pattern;
    for (const char *at = prefix; *at; at++) {
        if (*at != '/') *end++ = '\\'; // The prefix may hold characters that are special to glob.
        *end++ = *at;
    }
    snprintf(end, sizeof WITHIN_PREFIX, "%s", WITHIN_PREFIX);
    return !glob(pattern, GLOB_BRACE, NULL, found);
}

// Returns NULL, with the reason in dlerror, if the extension does not load or is of another release.
static Command *load_command(const char *path) {
    void *library = dlopen(path, RTLD_LAZY);
    return library ? (Command *)dlvsym(library, "ndtc_main", "NDTC_COMMAND_" NDT_VERSION) : NULL;
}

int main(int argc, char **argv) {
    char program[PATH_MAX] = "";
    // Where /proc is not mounted, the kernel still tells which path it was asked to run.
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0 &&
        !realpath((const char *)getauxval(AT_EXECFN), program)) {
        perror("ndtc: error: cannot find where the command is installed");
        return EXIT_FAILURE;
    }
    const char *prefix = dirname(dirname(program));

    glob_t found;
    if (!find_extensions(prefix, &found)) {
        fprintf(stderr, "ndtc: error: the command needs the Python package ndt, which is not installed under %s\n",
                prefix);
        return EXIT_FAILURE;
    }
    Command *command = NULL;
    for (size_t i = 0; i < found.gl_pathc && !command; i++) command = load_command(found.gl_pathv[i]);
    globfree(&found);

    if (command) return command(argc, argv);
    fprintf(stderr, "ndtc: error: cannot load the Python package ndt " NDT_VERSION ": %s\n", dlerror());
    return EXIT_FAILURE;
}
