#include "cli/cli.h"

int main(int argc, char **argv) {
    return ndtc_main(argc, argv);
}
