"""Operations on whole arrays: their errors, global tables, lists, and rows."""

# run: added [[1,2,3]] [10,20,30] => [[11, 22, 33]]
# run: added [[1],[2]] [10,20] => [[11, 21], [12, 22]]
# raises: added [[1,2,3]] [1,2] => ValueError: operands could not be broadcast together with shapes (1,3) (2,)
# raises: stored [1,2,3] [1,2] => ValueError: could not broadcast input array from shape (2,) into shape (3,)
# raises: masked [1,2,3] [1,2] => IndexError: a mask of shape (3,) does not match axes of lengths (2,)
# raises: made 1000000000000000 => MemoryError
# raises: made -1 => ValueError: negative dimensions
# run: made 2 => [0.0, 0.0]
# raises: reshaped 0 => ValueError: cannot reshape
# raises: picks_nothing [[1,2]] 2 => IndexError
# run: looked_up 2 => 11
# raises: looked_up 3 => IndexError
# run: tallied [0,3,3,1] => (1, 2)
# run: rotated [[1,2,3]] => p = [[2, 3, 1]]
# raises: rotated [[1,2]] => ValueError: cannot unpack 2 values into 3 targets

import numpy as np
from ndt import Array1, Array2, kernel

SQUARES = np.arange(1, 4) ** 2


@kernel
def added(a: Array2[int], b: Array1[int]):
    return a + b


@kernel
def stored(a: Array1[int], b: Array1[int]) -> None:
    a[:] = b


@kernel
def masked(a: Array1[int], b: Array1[int]) -> None:
    a[a > 0] = b[a > 0]


@kernel
def made(n: int):
    return np.zeros(n)


@kernel
def reshaped(n: int):
    return np.zeros(n).reshape(n, -1)


@kernel
def picks_nothing(a: Array2[int], column: int):
    return a[np.arange(0), column]


@kernel
def looked_up(k: int) -> int:
    return SQUARES[k] + k


@kernel
def tallied(keys: Array1[int]) -> tuple[int, int]:
    counts = [0] * 4
    for key in keys:
        counts[key] += 1
    return counts[0], counts[3]


@kernel
def rotated(p: Array2[int]) -> None:
    for i in range(len(p)):
        x, y, z = p[i]
        p[i] = y, z, x
