"""The memory of the arrays that a kernel makes, and arrays as results."""

import gc
import json
import re
import weakref
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import ndt
import numpy as np
import pytest
from driver import PACKAGE_PATH, PRELOAD, ROOT, build, need_nvrtc, python, refuse, succeed, want_build
from probe import built_program

SOURCE = Path(__file__).with_name("heap_kernels.py")
RANDOM = np.random.default_rng(0)
X, GRID = RANDOM.normal(size=37), RANDOM.integers(0, 99, (300, 9)).astype("f8")


@pytest.fixture(scope="module")
def plain():
    """The same functions, as CPython runs them on NumPy's arrays."""
    names = {"allocate": np.empty, "prange": range, "kernel": lambda f: f, "ref": lambda value: [value]}
    names |= {"f64": "f8", "i64": "i8", "u8": "u1", "Array1": list, "Array2": list, "dataclass": dataclass}
    exec(re.sub(r"(?m)^from .*", "", SOURCE.read_text()), names)
    return SimpleNamespace(**names)


@pytest.fixture
def k(target):
    return ndt.load(SOURCE, target=target)


def as_lists(value):
    if isinstance(value, tuple):
        return tuple(map(as_lists, value))
    return value.tolist() if hasattr(value, "tolist") else value


def moved(args, target):
    return [ndt.asarray(arg.copy(), device=target) if isinstance(arg, np.ndarray) else arg for arg in args]


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("table", (3, 4)),
        ("table", (0, 4)),
        ("parts", (X,)),
        ("parts", (X[:1],)),
        ("tail", (X, 37)),
        ("fibonacci", (50, 30)),
        ("growing", (3, 40)),
        ("held_in_other_ways", (20,)),
        ("in_a_dataclass", (20, 9)),
        ("merge_sort", (X,)),
        ("medians", (GRID[:20], np.zeros(20))),
        ("chosen_by_data", (X, 37)),
        ("positive", (X,)),
        ("small_vectors", (GRID, np.zeros(300), 7)),
        ("row_copies", (GRID, np.zeros(300), 5)),
        ("prefixes", (GRID, np.zeros((300, 9)))),
        ("private_scratch", (GRID, np.zeros(9))),
        ("ragged", (RANDOM.integers(0, 400, 200),)),
    ],
)
def test_agrees_with_python(k, plain, target, name, args):
    given, copies = moved(args, target), [arg.copy() if isinstance(arg, np.ndarray) else arg for arg in args]
    assert as_lists(getattr(k, name)(*given)) == as_lists(getattr(plain, name)(*copies))
    assert as_lists(tuple(given)) == as_lists(tuple(copies))


def test_more_iterations_than_a_slab_holds(k, target):
    rows, columns = 3000, 12_000  # each row makes two arrays, which is 576 MB in all
    row, out = ndt.asarray(np.arange(columns, dtype="f8"), device=target), ndt.empty(rows, dtype="f64", device=target)
    k.row_copies(ndt.broadcast_to(row, (rows, columns)), out, 2)
    assert out.tolist() == [columns * (columns - 1) * 1.5 + columns - 1] * rows


def test_results_share_their_memory(k, target):
    (x,) = moved([np.arange(6.0)], target)
    backwards, (_, rest), odd = k.parts(x)
    assert {type(rest), type(odd)} == {ndt.Array}
    assert (rest.device, backwards.strides) == (target, (-2,))
    rest[4] = odd[0] = -1
    del rest
    assert (backwards.tolist(), x.tolist()) == ([-1, 3.5, 1.5], [0, -1, 2, 3, 4, 5])


def test_a_view_of_an_argument_keeps_it_alive():
    x = np.arange(5.0)
    x.flags.writeable = False
    alive, view = weakref.ref(x), ndt.load(SOURCE, target="cpu").tail(x, 2)
    del x
    assert (alive() is not None, view.is_read_only, view.tolist()) == (True, True, [2, 3, 4])
    del view
    assert alive() is None


def test_a_result_outlives_its_module(target):
    table = ndt.load(SOURCE, target=target).table(2, 2)
    gc.collect()
    assert table.tolist() == [[0, 1], [10, 11]]


def test_new_arrays_are_aligned():
    k = ndt.load(SOURCE, target="cpu")
    assert {np.asarray(k.table(n, 3)).ctypes.data % 64 for n in range(1, 50)} == {0}


@pytest.mark.parametrize("shape", [(2**24, 2**24), (2**40, 2**40), (2**62, 1)])
def test_no_memory(k, shape):
    line = SOURCE.read_text().splitlines().index("    return allocate((n, m), u8)") + 1
    with pytest.raises(MemoryError, match=re.escape(f"heap_kernels.py:{line}: ") + ".*" + re.escape(f"shape {shape}")):
        k.untouched(*shape)
    assert k.untouched(2, 3).shape == (2, 3)


def test_no_memory_in_a_prange(k, target):
    with pytest.raises(MemoryError, match=r"shape \(140737488355328,\)"):
        k.ragged(*moved([np.array([5] * 99 + [2**47])], target))


def test_an_extension_returns_arrays_and_can_be_interrupted(tmp_path):
    succeed("build", SOURCE, "--bind", "python", "-o", tmp_path)
    script = "import heap_kernels as k, numpy as np\nx = np.arange(4.0)\nodd = np.asarray(k.parts(x)[2])\n"
    script += "print(k.table(2, 2).tolist(), np.shares_memory(odd, x))"
    assert python("-c", script, cwd=tmp_path) == "[[0.0, 1.0], [10.0, 11.0]] True\n"
    script = "import heap_kernels as k, signal\nsignal.signal(signal.SIGALRM, signal.default_int_handler)\n"
    script += "for _ in range(3):\n    signal.setitimer(signal.ITIMER_REAL, 0.01)\n    try:\n"
    script += "        k.growing(1, 10**15)\n    except KeyboardInterrupt:\n        print(k.growing(1, 9))"
    assert python("-c", script, cwd=tmp_path) == "9.0\n" * 3
    assert "-> _py.tuple[_Result, _py.tuple[_py.int, _Result], _Result]" in (tmp_path / "heap_kernels.pyi").read_text()


def test_how_the_gpu_runs_a_prange_that_allocates():
    want_build("cuda")
    build(SOURCE, "cuda")
    notes = " ".join(succeed("explain", SOURCE, "--target", "cuda").split())
    assert notes.count("The host runs it in order") == 2  # medians and ragged
    assert notes.count("slices of memory that the host allocates") == 3  # row_copies, prefixes and fails_late


def test_device_code_makes_only_small_arrays(write):
    source = """from ndt import *
from ndt._arrays import allocate
mod = PythonModule()

@mod.compile_fn(c_attrs=["__global__"])
def fill(out: list[f64], n: int) -> None:
    a = allocate((n,), f64)
    a[0] = 1
    out[0] = a[0]
"""
    shown = refuse("emit", write("k.py", source), "--target", "cuda")
    assert "k.py:7" in shown
    assert "device code can only make arrays of a constant shape" in shown


ALONE = """
import ctypes, sys
module, results = ctypes.CDLL(sys.argv[1]), [(ctypes.c_void_p * 4)() for _ in range(2)]
assert not module.heap_kernels_fibonacci(ctypes.c_int64(1000), ctypes.c_int64(50), *results, None)
for *_, owner in results:
    ctypes.CFUNCTYPE(None, ctypes.c_void_p)(ctypes.c_void_p.from_address(owner).value)(owner)
"""
LOADED = "import ndt, sys\nndt.load(sys.argv[1], target='cuda').fibonacci(2_000_000, 50)"


@pytest.mark.parametrize("is_alone", [True, False])
def test_what_the_host_asks_of_the_gpu(write, is_alone):
    """The driver is a stand-in. Four arrays are live at once: the two in the loop, the new one, and `first`."""
    need_nvrtc()
    write("log", "")
    Path("libcuda.so.1").symlink_to(built_program("libmock_gpus.so"))
    mocked = {"LD_LIBRARY_PATH": ".", "MOCK_LOG": "log", "MOCK_ARCH": 90}
    if is_alone:
        python("-c", ALONE, succeed("build", SOURCE, "--target", "cuda", "--arch", "sm_90").strip(), env=mocked)
    else:
        python("-c", LOADED, SOURCE, env=mocked)
    asked = [line.split()[0] for line in Path("log").read_text().splitlines()]
    assert [asked.count(word) for word in ("launch", "allocate", "free")] == [52, 4, 4]


MEASURING = """
import json, resource, signal, sys
import ndt, numpy as np
k, device = ndt.load(sys.argv[1], target=sys.argv[2]), sys.argv[2]
usage = lambda: resource.getrusage(resource.RUSAGE_SELF)

def status(name):
    return int(open("/proc/self/status").read().split(name + ":")[1].split()[0]) * 1024
"""


def measure(script, target="cpu"):
    package = ROOT / "build/python" if PRELOAD else PACKAGE_PATH  # a sanitizer keeps what is freed
    if not package.is_dir():
        pytest.skip("there is no build without sanitizers")
    changes = {"PYTHONPATH": package, "LD_PRELOAD": None, "OMP_NUM_THREADS": 2}
    return json.loads(python("-c", MEASURING + script, SOURCE, target, env=changes))


def test_memory_is_flat_over_many_calls(target):
    script = """
x = ndt.asarray(np.arange(9.0), device=device)
def run(rounds):
    for _ in range(rounds):
        k.parts(x), k.fibonacci(9, 3), k.tail(x, 2)
        try:
            k.fails_late(9, 99), ndt.synchronize()
        except IndexError:
            pass
    return status("VmRSS"), ndt.pool_bytes()[0], sys.getrefcount(x)
run(1000)
print(json.dumps([run(1000), run(20_000)]))
"""
    before, after = measure(script, target)
    assert after[0] - before[0] < 300_000  # 16 bytes left by each round would be more
    assert after[1:] == before[1:]


@pytest.mark.parametrize(("call", "live"), [("fibonacci(2_000_000, 20)", 64e6), ("growing(100_000, 40)", 64e6)])
def test_the_peak_is_near_what_is_live(call, live):
    """With no reuse, the two would take 352 MB and 656 MB."""
    script = f"k.fibonacci(9, 1), k.growing(1, 1)\nbefore = status('VmRSS')\nk.{call}\nprint(status('VmHWM') - before)"
    assert measure(script) < live + 30e6


def test_later_calls_fault_in_no_pages():
    script = "k.held_in_other_ways(5_000_000)\nbefore = usage().ru_minflt\n"
    assert measure(script + "k.held_in_other_ways(5_000_000)\nprint(usage().ru_minflt - before)") < 20


@pytest.mark.parametrize("call", ["fibonacci(2_000_000, 10**15)", "row_copies(rows, np.zeros(64), 10**15)"])
def test_an_interrupted_call_releases_its_arrays(call):
    script = f"""
signal.signal(signal.SIGALRM, signal.default_int_handler)
rows, sizes = np.broadcast_to(1.0, (64, 5_000_000)), []
k.fibonacci(9, 1), k.row_copies(rows, np.zeros(0), 1)
for _ in range(4):
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        k.{call}
    except KeyboardInterrupt:
        sizes.append(status("VmRSS"))
print(json.dumps([sizes, k.fibonacci(2, 1)[0].tolist()]))
"""
    sizes, result = measure(script)
    assert (len(sizes), result) == (4, [1, 3])
    assert sizes[-1] - sizes[0] < 70e6  # each call held at least 64 MB
