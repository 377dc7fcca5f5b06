"""Iterations that are sure to race. Each error is at the write, and names the other line."""

from dataclasses import dataclass
from typing import Annotated

from ndt import Array1, Array2, kernel, prange


@kernel
def carried(a: Array1[float]) -> None:
    for i in prange(1, len(a)):
        before = a[i - 1]
        a[i] = before + 1  # refused: on line 13, and another reads it on line 12


@kernel
def further_apart(a: Array1[float], b: Array1[float], n: int) -> None:
    for i in prange(n - 100):
        a[i] += a[i + 100]  # refused: 'a'
        b[i] = b[n - 101 - i]  # refused: 'b'


@kernel
def stencil_in_place(u: Array2[float], flat: Array1[float], n: int) -> None:
    for i in prange(1, n - 1):
        for j in range(1, n - 1):
            assert u[i, j] >= 0
            u[i, j] = u[i - 1, j] + u[i, j + 1]  # refused: 'u'
            flat[i * n + j] = flat[(i - 1) * n + j]  # refused: 'flat'


@kernel
def inner_loop(u: Array2[float]) -> None:
    for i in prange(u.shape[0]):
        for j in prange(1, u.shape[1]):
            u[i, j] += u[i, j - 1]  # refused: 'u'


@kernel
def one_place(x: Array1[float], y: Array1[float], z: Array1[float], w: Array1[float]) -> None:
    for i in prange(len(x)):
        y[0] = x[i]  # refused: another writes it
        z[i // 2] = x[i]  # refused: another writes it
        w[0] = 0.9 * w[0] + x[i]  # refused: another reads it


@kernel
def reads_a_sum(x: Array1[float], y: Array1[float]) -> None:
    for i in prange(len(x)):
        y[0] += x[i]  # refused: another reads it
        x[i] = y[0]


@kernel
def normalises(a: Array1[float]) -> None:
    for i in prange(len(a)):
        a[i] /= a[0]  # refused: 'a'


@kernel
def transposes(a: Array2[float]) -> None:
    for i in prange(len(a)):
        for j in range(len(a)):
            a[i, j] = a[j, i]  # refused: 'a'


def copy(source, target):
    for i in prange(len(target)):
        target[i] = source[i]  # refused: 'a'


@kernel
def through_views(a: Array1[float]) -> None:
    copy(a[:-1], a[1:])


def put(a, i, v):
    a[i] = v  # refused: on line 78, and another reads it on line 84


@kernel
def through_a_helper(a: Array1[float]) -> None:
    for i in prange(len(a)):
        put(a, i, a[(i + 1) % len(a)])


@kernel
def scratch(y: Array1[int], given: Array1[int], w: int) -> None:
    own: Annotated[list[int], 16] = []
    for i in prange(len(y)):
        for j in range(w):
            own[j] = i + j  # refused: 'own'
            given[j] = i  # refused: 'given'
        y[i] = own[0] + given[0]


@kernel
def stack(y: Array1[int]) -> None:
    pending: Annotated[list[int], 64] = []
    for i in prange(len(y)):
        top, n = 0, i
        while n:
            pending[top] = n % 2  # refused: 'pending'
            top += 1
            n //= 2
        y[i] = pending[top // 2]


@dataclass
class Rng:
    state: int


def draw(rng):
    rng.state = rng.state * 5 + 1  # refused: 'rng.state' is set outside
    return rng.state


@kernel
def one_generator(y: Array1[int]) -> None:
    rng = Rng(1)
    for i in prange(len(y)):
        y[i] = draw(rng)


@kernel
def fields(rngs: Array1[Rng]) -> None:
    first = rngs[0]
    for i in prange(len(rngs)):
        rngs[i].state -= first.state  # refused: 'rngs'
