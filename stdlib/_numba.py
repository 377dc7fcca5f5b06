"""What `import numba` gives in a kernel file: a function that Numba's decorators mark is a helper."""

from ndt import prange

__all__ = ["jit", "njit", "prange"]


def jit(function=None, **options):
    return (lambda decorated: decorated) if function is None or isinstance(function, str) else function


njit = jit
