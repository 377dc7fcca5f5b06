# run: depth 20000 => 20000
# raises: depth -1 => RecursionError
# raises: in_threads 100000 => RecursionError
from ndt import kernel, prange


def down(n: int) -> int:
    return other(n - 1) + 1 if n else 0


def other(n: int) -> int:
    return down(n)


@kernel
def depth(n: int) -> int:
    return down(n)


@kernel
def in_threads(n: int) -> int:
    total = 0
    for i in prange(n):
        total += down(-1 if i == n - 1 else 1)
    return total
