# raises: plain -1 => AssertionError: n must not be negative
# raises: plain 7 => ValueError: 100% "unlucky" \ %s %n
# raises: plain 8 => AssertionError
# run: plain 1 => 1
# raises: through_helpers -4 => ValueError: no real root
# run: through_helpers 16 => 3.0
# raises: serial_array [1,-1] => no real root
# raises: parallel [4,9,-1,16] => no real root
# run: parallel [4,9] => x = [2.0,3.0]
# raises: every_iteration 100000 => AssertionError: always
# run: every_iteration 0 => 0
# raises: nested [[1,2],[3,-4]] => no real root
# raises: first_wins [-1] => no real root
# raises: ends_the_loop [1] => spent
# raises: parallel_step [0,0] 0 => zero
# run: parallel_step [0,0,0] 2 => x = [1,0,1]
# raises: gather [1,2,3] [0,3] [0,0] => index 3 is out of bounds
# raises: gather [1,2,3] [0,-4] [0,0] => bounds
# raises: gather [1,2,3] [0,1] [0] => bounds
# run: gather [1,2,3] [-3,-1] [0,0] => out = [1,3]
# raises: corner [[1,2],[3,4]] 0 2 => bounds
# raises: remainders [1,0] => ZeroDivisionError
# raises: shift 1 -1 => negative shift
# raises: power 2 -1 => negative
# raises: through_helpers -4 => no real root
from ndt import Array1, Array2, kernel, prange, sqrt


@kernel
def plain(n: int) -> int:
    assert n >= 0, "n must not be negative"
    if n == 7:
        raise ValueError('100% "unlucky" \\ %s %n')
    assert n != 8
    return n


def root(x: float) -> float:
    if x < 0:
        raise ValueError("no real root")
    return sqrt(x)


def fourth_root(x: float) -> float:
    return root(root(x))


@kernel
def through_helpers(x: float) -> float:
    return 1 + fourth_root(x)


@kernel
def serial_array(x: Array1[float]) -> None:
    for i in range(len(x)):
        x[i] = root(x[i])


@kernel
def parallel(x: Array1[float]) -> None:
    for i in prange(len(x)):
        x[i] = root(x[i])


@kernel
def every_iteration(n: int) -> int:
    total = 0
    for i in prange(n):
        assert i < 0, "always"
        total += i
    return total


@kernel
def nested(a: Array2[float]) -> float:
    total = 0.0
    for i in prange(a.shape[0]):
        row = 0.0
        for j in prange(a.shape[1]):
            row += fourth_root(a[i, j])
        total += row
    return total


@kernel
def first_wins(x: Array1[float]) -> None:
    for i in prange(len(x)):
        x[i] = root(x[i])
    for i in prange(len(x)):
        assert x[i] > 100, "a later failure"


@kernel
def ends_the_loop(x: Array1[int]) -> None:
    while True:
        assert x[0] > 0, "spent"
        x[0] -= 1


@kernel
def parallel_step(x: Array1[int], step: int) -> None:
    for i in prange(0, len(x), step):
        x[i] = 1


@kernel
def gather(x: Array1[int], at: Array1[int], out: Array1[int]) -> None:
    for i in prange(len(at)):
        out[i] = x[at[i]]


@kernel
def corner(a: Array2[int], i: int, j: int) -> int:
    return a[i, j]


@kernel
def remainders(x: Array1[int]) -> None:
    for i in prange(len(x)):
        x[i] = 10 % x[i]


@kernel
def shift(a: int, n: int) -> int:
    return a << n


@kernel
def power(a: int, n: int) -> int:
    return a**n
