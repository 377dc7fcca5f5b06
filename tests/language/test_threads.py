"""How the CPU's threads share a prange."""

import numpy as np
import pytest
from driver import Write, refuse, succeed

UNEVEN = """\
from ndt import kernel, prange

@kernel
def triangles(first: int, rows: int, columns: int) -> int:
    total = 0
    for i in prange(first, first + rows):
        for j in prange(columns):
            for k in range(j + 20000):
                total += (i ^ k) & 1023
    return total
"""


@pytest.mark.parametrize(("rows", "columns"), [(1, 3), (7, 13), (1100, 2)])
def test_uneven_tiles_each_run_once(write: Write, rows: int, columns: int) -> None:
    """OMP_THREAD_LIMIT gives the loop fewer threads than it asks for."""
    source, first = write("uneven.py", UNEVEN), 2**62
    steps = [np.arange(j + 20000) for j in range(columns)]
    total = sum(int(((i ^ k) & 1023).sum()) for i in range(first, first + rows) for k in steps)
    for threads, limit in ((1, 8), (2, 8), (5, 8), (5, 2)):
        env = {"OMP_NUM_THREADS": threads, "OMP_THREAD_LIMIT": limit}
        assert int(succeed("run", source, "triangles", first, rows, columns, env=env)) == total


@pytest.mark.parametrize("inner", ["pass", "for k in range(i % 3): total += k"], ids=["even", "uneven"])
def test_an_error_skips_the_later_tiles(write: Write, inner: str) -> None:
    """The whole loop would take years. One thread starts at the first tile, which fails."""
    body = f"total = 0\n    for i in prange(n):\n        assert i != 5, i\n        total += i * i >> 7\n        {inner}"
    source = write("early.py", f"from ndt import *\n@kernel\ndef early(n: int) -> int:\n    {body}\n    return total\n")
    assert "AssertionError: 5" in refuse("run", source, "early", 10**18, env={"OMP_NUM_THREADS": 1})
