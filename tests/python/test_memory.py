"""Memory is given back: a million calls leave it and reference counts flat."""

import json

import pytest
from driver import KERNELS, PACKAGE_PATH, PRELOAD, ROOT, python

SCRIPT = """
import gc, json, os, pickle, sys
import ndt, numpy as np

m, device = ndt.load(sys.argv[1]), sys.argv[2]
x, square, text = np.ones(8, "f4"), np.ones((3, 3), "f4"), "some text"
a, grid = ndt.asarray(x, device=device), ndt.asarray(square, device=device)

@ndt.kernel
def first(x: ndt.Array1[ndt.f32]) -> ndt.f32:
    return x[0]

def refused(call):
    try:
        call()
    except (TypeError, ValueError, OverflowError, IndexError, AssertionError):
        return
    raise SystemExit("it was not refused")

CALLS = [
    lambda: a + a, lambda: ndt.add(a, 1, out=a), lambda: a[::-1].T, lambda: a.add(a), lambda: m.step(grid, grid),
    lambda: ndt.from_dlpack(a), lambda: a.__dlpack__(max_version=(1, 0)), lambda: a.data,
    lambda: ndt.empty((2, 3), device=device),
]
if device == "cpu":
    CALLS += [
        lambda: ndt.add(x, x), lambda: m.dot(x, y=x), lambda: first(x), lambda: m.echo(1, 2**63, 0.5, True),
        lambda: m.moved((1, 2)), lambda: m.same_text(text), lambda: m.field_count((1, 2)), lambda: m.blend(x, 1),
        lambda: np.from_dlpack(ndt.from_dlpack(x)), lambda: np.asarray(ndt.asarray(x)), lambda: ndt.asarray([[1, 2.5]]),
        lambda: a.__setitem__(slice(2), [1, 2]), lambda: repr(a), lambda: pickle.loads(pickle.dumps(a)),
        lambda: ndt.concat([a, x]).reshape(4, 4).shape, lambda: ndt.Buffer.from_iterable(x, "f").data,
        lambda: refused(lambda: m.step(square, x)), lambda: refused(lambda: m.echo(999, 0, 0, True)),
        lambda: refused(lambda: m.invert(np.zeros(1))), lambda: refused(lambda: ndt.add(x, text)),
        lambda: refused(lambda: ndt.asarray([[1], x])), lambda: refused(lambda: a[9]),
    ]
WATCHED = [x, square, text, a, grid, m.dot, ndt.add, ndt.f32, ndt.Array, ndt.Buffer, None, True, NotImplemented]

def run(rounds):
    for _ in range(rounds):
        for call in CALLS:
            call()
    ndt.synchronize()
    gc.collect()
    sys._clear_type_cache()  # it keeps up to 4,096 names that have been looked up
    with open("/proc/self/statm") as file:
        resident = int(file.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    return resident, sys.getallocatedblocks(), ndt.pool_bytes()[0], [sys.getrefcount(each) for each in WATCHED]

run(1000)
print(json.dumps([run(1000), run(1_000_000 // len(CALLS) + 1)]))
"""


def test_a_million_calls(target, write):
    plain = ROOT / "build/python" if PRELOAD else PACKAGE_PATH  # a sanitizer keeps what is freed
    if not plain.is_dir():
        pytest.skip("there is no build without sanitizers")
    shown = python(
        write("calls.py", SCRIPT), KERNELS / "bound.py", target, env={"PYTHONPATH": plain, "LD_PRELOAD": None}
    )
    (resident, blocks, pooled, counts), (later_resident, later_blocks, later_pooled, later_counts) = json.loads(shown)
    assert later_resident - resident < 500_000  # 16 bytes left by any one kind of call would be more
    assert later_blocks - blocks < 100
    assert later_pooled == pooled
    assert later_counts == pytest.approx(counts, abs=20)
    assert later_counts[:5] == counts[:5]


def test_a_long_chain_of_exchanges_is_released():
    script = "import ndt, numpy as np, weakref\nx = np.ones(2)\nfirst = weakref.ref(x)\n"
    script += "for _ in range(100_000):\n    x = np.from_dlpack(ndt.from_dlpack(x))\n"
    assert python("-c", script + "del x\nprint(first())") == "None\n"
