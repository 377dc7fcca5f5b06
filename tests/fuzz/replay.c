// Runs a fuzz target on the files named, with no libFuzzer, and prints the name of each that it survives.
#include "target.h"

#include <stdio.h>

int main(int argc, char **argv) {
    static uint8_t data[1 << 20];
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rbe");
        if (!file) {
            perror(argv[i]);
            return 1;
        }
        size_t size = fread(data, 1, sizeof data, file);
        fclose(file);
        LLVMFuzzerTestOneInput(data, size);
        puts(argv[i]);
        fflush(stdout);
    }
    return 0;
}
