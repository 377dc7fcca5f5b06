# run: depth 50 => 50
# raises: depth -1 => RecursionError
# raises: in_threads 100000 => RecursionError
# run: large_frames 1 => 2002
# raises: large_frames -1 => RecursionError
# run: halves [1,2,3,4,5] => 15
# raises: on_the_host [1] -1 => RecursionError
# run: with_dataclasses 3 => 8
from dataclasses import dataclass
from typing import Annotated

from ndt import Array1, kernel, prange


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


def spread(n: int, outer: list[int]) -> int:
    own: Annotated[list[int], 500] = []
    for k in range(500):
        own[(k + n) % 500] = outer[k] + 1
    return spread(n - 1, own) + outer[n % 500] if n else own[499]


@kernel
def large_frames(n: int) -> int:
    first: Annotated[list[int], 1000] = []
    for k in range(1000):
        first[k] = 1000 - (k == 499)
    return spread(n, first)


@kernel
def halves(x: Array1[int]) -> int:
    return x[0] if len(x) == 1 else halves(x[: len(x) // 2]) + halves(x[len(x) // 2 :])


@kernel
def on_the_host(x: Array1[int], n: int) -> None:
    if n:
        on_the_host(x, n - 1)
    for i in prange(len(x)):
        x[i] += 1


@dataclass
class Counter:
    count: int


def doubled(counter: Counter, n: int) -> int:
    spare: Annotated[list[Counter], 2] = []
    chosen = spare[0] if n < 0 else counter
    chosen.count *= 2
    return doubled(counter, n - 1) if n > 1 else counter.count


@kernel
def with_dataclasses(n: int) -> int:
    return doubled(Counter(1), n)
