#include "kernels.h"

#include <stdio.h>

int main(void) {
    float x[6] = {0, 8, 0, 16, 32, 8}, out[4];
    if (kernels_smooth((ndt_array1_f32){x, {6}, {1}}, (ndt_array1_f32){out, {4}, {1}})) {
        fprintf(stderr, "host: %s\n", ndt_kernels_error());
        return 1;
    }
    for (int i = 0; i < 4; i++) printf("%g\n", out[i]);
    return 0;
}
