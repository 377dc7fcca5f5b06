"""Reductions that show what the library's cannot: the order of a scan, and errors."""

from ndt import f32, i64, reduction, u32


def as_map(x: u32) -> tuple[u32, u32]:
    return x | 1, x


def constant(composed: tuple[u32, u32]) -> u32:
    return composed[1]


@reduction(identity=(1, 0), map=as_map, finish=constant)
def recurrence(f: tuple[u32, u32], g: tuple[u32, u32]) -> tuple[u32, u32]:
    """y = (x | 1) * y + x, in which the order matters."""
    return f[0] * g[0], f[1] * g[0] + g[1]


def positive(x: f32, index: i64) -> f32:
    assert x > 0, f"element {index} is {x}"
    return x


@reduction(identity=0, map=positive)
def guarded(a: f32, b: f32) -> f32:
    return a + b
