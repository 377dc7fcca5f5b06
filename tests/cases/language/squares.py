# run: squared 16 3 => -386662399
# run: through_a_helper [3,5,7,9,11,13,15,17,19,21,23,25,27,29,31,33] 3 => 462239779225545505
# run: in_an_element [3] 20 => a = [-3186735241532276735]
"""Loops that square an integer in each iteration, which gcc 12 would take for products of independent terms."""

from ndt import Array1, i32, kernel


@kernel
def squared(n: int, v: i32) -> i32:
    for _ in range(n):
        v *= v
    return v


def times(a, b):
    return a * b


@kernel
def through_a_helper(x: Array1[int], v: int) -> int:
    for term in x:
        scaled = v * term
        v = times(scaled, scaled)
    return v


@kernel
def in_an_element(a: Array1[int], n: int) -> None:
    for _ in range(n):
        a[0] *= a[0]
