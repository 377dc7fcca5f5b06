# run: through_the_heap 7 => 7
from ndt import PythonModule, sizeof

mod = PythonModule(includes=["#include <stdlib.h>"])


@mod.compile_fn(pybind=True)
def through_the_heap(n: int) -> int:
    p: list[int] = malloc(n * sizeof(int))
    p[n - 1] = n
    last = p[n - 1]
    free(p)
    return last
