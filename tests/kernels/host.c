// A host that knows only the generated header of exported.py. It is valid as C and as C++.
#include "exported.h"

#include <stdio.h>

int main(void) {
    float data[] = {1, 2, 3, 4, 5, 6}, total = 0;
    int64_t count = 0;
    ndt_array2_f32 left_columns = {data, {2, 2}, {3, 1}};
    if (exported_scale(left_columns, 10) || exported_total_f32(left_columns, &total, &count)) return 1;
    printf("%g %d %g\n", total, (int)count, data[2]);
    if (!exported_scale(left_columns, 0)) return 1;
    puts(ndt_exported_error());
    return 0;
}
