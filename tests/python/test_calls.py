"""Calls into a kernel file, through ndt.load and through the extension that `ndtc build --bind python` makes."""

import array
import dataclasses
import importlib.util
import threading
import time
import types
from fractions import Fraction

import ndt
import numpy as np
import pytest
from driver import KERNELS, TESTS, need_cuda_compiler, need_device, python, refuse, succeed

FILE = KERNELS / "bound.py"
MIXED = np.dtype([("tag", "u1"), ("weight", "f8"), ("place", "f4", 2)], align=True)


def line_of(text):
    return next(number for number, line in enumerate(FILE.read_text().splitlines(), 1) if text in line)


def bind(file, folder, *options):
    path = succeed("build", file, "--bind", "python", "-o", folder, *options).rstrip("\n")
    spec = importlib.util.spec_from_file_location(file.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.fixture(scope="module", params=["load", "bind"])
def m(request, tmp_path_factory):
    return ndt.load(FILE) if request.param == "load" else bind(FILE, tmp_path_factory.mktemp("bound"))


def stencil(u, alpha):
    out = np.zeros_like(u)
    out[1:-1, 1:-1] = u[1:-1, 1:-1] + alpha * (
        u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - 4 * u[1:-1, 1:-1]
    )
    return out


def test_arrays_of_any_strides_and_library(m):
    u = np.arange(60, dtype="f4").reshape(6, 10)[::-1, ::2].T ** 2
    for out in (np.zeros((6, 5), "f4").T, ndt.zeros((5, 6), dtype="f32"), memoryview(bytearray(120)).cast("f", (5, 6))):
        assert m.step(u, out) is None
        assert np.array_equal(out, stencil(u, 0.25))
    m.step(alpha=0.5, out=out, u=u)
    assert np.array_equal(out, stencil(u, 0.5))


def test_the_arrays_pick_the_device(target):
    m, u = ndt.load(FILE), np.arange(30, dtype="f4").reshape(5, 6) ** 2
    out = ndt.zeros((5, 6), dtype="f32", device=target)
    m.step(ndt.asarray(u, device=target), out)
    assert out.to_python() == stencil(u, 0.25).tolist()
    assert m.dot(out[2], out[2]) == float(stencil(u, 0.25)[2] @ stencil(u, 0.25)[2])
    assert m.blend(out, 0).to_python() == (stencil(u, 0.25) / 2).tolist()
    x = ndt.asarray([2.0, -0.5], device=target)
    with pytest.raises(AssertionError, match=rf"^bound.py:{line_of('assert x[i]')}: element 1 is -0.5$"):
        m.invert(x)
        ndt.synchronize()
    with pytest.raises(IndexError, match="index 4 is out of bounds for a length of 4"):
        m.step(ndt.asarray(u, device=target), out[:, :4])
        out.to_python()


def test_a_wrong_device_is_named():
    need_device("cuda")
    x = ndt.ones(2, dtype="f32", device="cuda")
    with pytest.raises(ValueError, match="'y' must be on the GPU, not the CPU"):
        ndt.load(FILE).dot(x, np.ones(2, "f4"))
    with pytest.raises(ValueError, match="'x' must be on the CPU, not the GPU"):
        ndt.load(FILE, target="cpu").dot(x, x)
    with pytest.raises(ValueError, match="'b' is on the CPU"):
        ndt.add(x, np.ones(2, "f4"))


def test_instances(m):
    third = np.full(1, 1 / 3)
    assert m.dot(third, np.ones(1)) == m.dot[ndt.f64](third, np.ones(1)) == 1 / 3
    assert {m.dot[each].__name__ for each in (np.float64, "d", float)} == {"dot_f64"}
    assert m.dot(third.astype("f4"), array.array("f", [1])) == float(np.float32(1 / 3))
    assert m.DISPATCH_DICT_dot == {"dot_f32": m.dot_f32, "dot_f64": m.dot_f64}
    assert (m.field_count((1, 2)), m.field_count((1, 2, (3, 4)))) == (2, 3)
    with pytest.raises(ValueError, match="dot_i8"):
        m.dot[ndt.i8]


def test_numbers(m):
    assert m.echo(-128, 2**64 - 1, 0.1, True) == (-128, (2**64 - 1, float(np.float32(0.1))), True, 1.5)
    given = np.int64(5), ndt.asarray(7), Fraction(1, 4), np.bool_(False), 257
    assert m.echo(*given) == (5, (7, 0.25), False, 256.0)
    assert m.echo(True, 0, np.inf, 1)[:3] == (1, (0, np.inf), True)
    with pytest.raises(ZeroDivisionError, match="bound.py"):
        m.quotient(7, 0)


def test_a_kernel_changes_the_callers_dataclass(m):
    leader = types.SimpleNamespace(state=1, rate=0.1, place=(0, 5))
    party = types.SimpleNamespace(leader=leader, size=3)
    assert m.walk(2, party, (100, 0, (0, 0))) == 113
    assert party.leader is leader
    assert (leader.state, leader.rate, leader.place, party.size) == (13, 0.1, (float(np.float32(0.2)), 5), 3)
    assert m.walk(1, ((1, 0, (0, 0)), 3), leader) == 17
    assert not [name for name in dir(m) if "arguments" in name]


def new_party():
    return types.SimpleNamespace(leader=types.SimpleNamespace(state=1, rate=0.5, place=(0, 5)), size=3)


def test_a_dataclass_that_is_replaced_keeps_its_value(m):
    party, leaders = new_party(), []
    for _ in range(3):
        leaders.append(party.leader)
        m.promote(party)
    assert [leader.state for leader in [*leaders, party.leader]] == [1, 2, 3, 4]


def test_a_change_that_copies_cannot_show_is_refused(m):
    party = new_party()
    m.promote_or_advance(party, False)
    leader = party.leader
    with pytest.raises(ValueError, match="in 'party' that is also held elsewhere"):
        m.promote_or_advance(party, True)
    with pytest.raises(ValueError, match="in 'other' that is also passed in another place"):
        m.walk(1, party, leader)
    assert leader.state == 4


@pytest.mark.parametrize("kind", [np.ndarray, np.recarray])
def test_a_kernel_changes_a_numpy_record(m, kind):
    walkers = np.array([(1, 0.5, (2, 5))] * 2, [("state", "i8"), ("rate", "f4"), ("place", "f4,f4")])
    m.stroll(walkers.view(kind)[1])
    assert walkers.tolist() == [(1, 0.5, (2, 5)), (4, 0.5, (2.5, 5))]


def test_structs(m):
    @dataclasses.dataclass
    class Place:
        y: float
        x: float

    point = m.moved((1, 2))
    assert (point, point.y, m.moved(point, [0.5, 0]), m.moved(Place(y=5, x=0))) == ((2, 3), 3, (2.5, 3), (1, 6))
    items = np.array([(1, 0.5, (1, 2)), (2, 7.5, (3, 4)), (3, 2.0, (5, 6))], MIXED)
    assert m.heaviest(items).place.y == 4
    assert m.heaviest(items[::-2]) == (3, 2.0, (5, 6))
    pairs = np.arange(8, dtype="f4").reshape(4, 2)
    m.swap_fields(pairs[1::2])
    m.swap_fields(pairs.view("f4,f4")[:1, 0])
    assert pairs.tolist() == [[1, 0], [3, 2], [4, 5], [7, 6]]


def test_pointers_and_strings(m):
    x = array.array("i", [1, 2, 3])
    m.twice_int(x.buffer_info()[0], 3)
    m.twice(x, 2)
    m.DISPATCH_DICT_twice["twice_int"](ndt.Buffer(x), 1)
    assert x.tolist() == [8, 8, 6]
    assert m.same_text("größe") == "größe"
    assert (m.same_address(x), m.same_address(0)) == (x.buffer_info()[0], 0)


def test_ops(m):
    x = np.array([[0, 8]], "f4")
    assert np.from_dlpack(m.blend(x.T, x)).tolist() == [[0, 4], [4, 8]]
    assert m.blend(x, 4, t=0.25, out=x) is x
    assert (x.tolist(), m.blend(0, 8)) == ([[1, 7]], 4)


def ones(*shape, dtype="f4"):
    return np.ones(shape, dtype)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda m: m.step(ones(3, 3, dtype="f8"), ones(3, 3)), TypeError, "'u' must be f32, not f64"),
        (lambda m: m.step(ones(3, 3), ones(9)), ValueError, "'out' must have rank 2, not 1"),
        (
            lambda m: m.step(ones(3, 3), np.broadcast_to(ones(3), (3, 3))),
            ValueError,
            "'out' is written to, but is read-only",
        ),
        (lambda m: m.step([[1.0]], ones(1, 1)), TypeError, "'u'.* not list"),
        (lambda m: m.step(12345, ones(1, 1)), TypeError, "'u'.* not int"),
        (lambda m: m.step(None, ones(1, 1)), TypeError, "'u'.* not NoneType"),
        (lambda m: m.step(ones(3, 3, dtype=">f4"), ones(3, 3)), TypeError, "'u'.*byte order"),
        (lambda m: m.step(ones(3, 3, dtype="O"), ones(3, 3)), TypeError, "'u'"),
        (lambda m: m.step(ones(3, 3, dtype="u1,f4")["f1"], ones(3, 3)), ValueError, "'u'.*not aligned"),
        (lambda m: m.step(ones(3, 3, dtype="f4,f4"), ones(3, 3)), TypeError, "'u' must be f32, not a struct"),
        (lambda m: m.step(ones(3, 3)), TypeError, "'out' is missing"),
        (lambda m: m.step(ones(3, 3), ones(3, 3), 1, 2), TypeError, "takes 3 positional arguments, not 4"),
        (lambda m: m.step(ones(3, 3), ones(3, 3), beta=1), TypeError, "no parameter 'beta'"),
        (lambda m: m.step(ones(3, 3), u=ones(3, 3)), TypeError, "'u' is given twice"),
        (lambda m: m.step(ones(3, 3), ones(3, 3), ones(1)), TypeError, "'alpha'.* not an array"),
        (
            lambda m: m.step(ones(900, 900), ones(2, 900)),
            IndexError,
            rf"bound.py:{line_of('out[i, j] =')}: index \d+ is out",
        ),
        (lambda m: m.gather(ones(2), np.array([2**40]), ones(1)), IndexError, f"index {2**40} is out of bounds"),
        (lambda m: m.heaviest(np.zeros(0, MIXED)), IndexError, "for a length of 0"),
        (lambda m: m.dot(ones(2), ones(2, dtype="f8")), TypeError, "'[xy]' must be f(32|64)"),
        (lambda m: m.dot(ones(2, dtype="i4"), ones(2, dtype="i4")), TypeError, "'x' must be f64, not i32"),
        (lambda m: m.echo(128, 0, 0, True), OverflowError, "'a': 128 is out of range for i8"),
        (lambda m: m.echo(0, -1, 0, True), OverflowError, "'b': -1 is out of range for u64"),
        (lambda m: m.echo(0, 2**64, 0, True), OverflowError, f"'b': {2**64} is out of range"),
        (lambda m: m.echo(0, 10**400, 0, True), OverflowError, "'b'"),
        (lambda m: m.echo(0, 0, 1e39, True), OverflowError, "'c'.* out of range for f32"),
        (lambda m: m.echo(0, 0, 0, 2), OverflowError, "'d'"),
        (lambda m: m.echo(1.0, 0, 0, True), TypeError, "'a'.* not a float"),
        (lambda m: m.echo(0, 0, "1", True), TypeError, "'c'.* not str"),
        (
            lambda m: m.invert(np.array([-2.0])),
            AssertionError,
            rf"^bound.py:{line_of('assert x[i]')}: element 0 is -2.0$",
        ),
        (lambda m: m.invert(np.array([1e3])), OverflowError, f"bound.py:{line_of('too large')}: too large"),
        (lambda m: m.moved((1, 2, 3)), TypeError, "'p'.* 2 fields, not 3"),
        (lambda m: m.moved(3), TypeError, "'p'.* not int"),
        (lambda m: m.heaviest(np.zeros(2, "u1,f8,f4,f4")), TypeError, "'items'.*align=True"),
        (lambda m: m.swap_fields(np.zeros(2, "f4,i4")), TypeError, "'points'.* not laid out as Point"),
        (lambda m: m.swap_fields(np.zeros(2, [("y", "f4"), ("x", "f4")])), TypeError, "'points'"),
        (lambda m: m.swap_fields(ones(2, 3)), TypeError, "'points'"),
        (lambda m: m.swap_fields(ones(2, 2).T), TypeError, "'points'"),
        (lambda m: m.twice(4096, 0), TypeError, "several instances.*twice_float or twice_int"),
        (lambda m: m.twice_int(ones(2), 2), TypeError, "'x' must be i32, not f32"),
        (lambda m: m.twice_float(ones(4)[::2], 2), ValueError, "'x'.* contiguous"),
        (lambda m: m.twice_float(None, 2), TypeError, "'x'"),
        (lambda m: m.twice_float(-4, 2), OverflowError, "'x'"),
        (lambda m: m.twice_float(ones(2), 2**31), OverflowError, "'n'"),
        (lambda m: m.same_text("a\0b"), ValueError, "'text'.*NUL"),
        (lambda m: m.same_text(b"a"), TypeError, "'text'"),
    ],
)
def test_refusals_name_the_parameter_or_the_line(m, call, kind, message):
    with pytest.raises(kind, match=message):
        call(m)


def test_options(write):
    body = "def f(x: Array1[int], n: int) -> int:\n    return x[1] * K // n\n"
    path = write("few.py", f"from ndt import *\nfrom lib import K\n@kernel\n{body}")
    write("elsewhere/lib.py", "K = 3\n")
    x, load = np.array([5, 6]), lambda **options: ndt.load(path, include_dirs=["elsewhere"], **options).f
    assert (load(check=False)(x, 0), load(check=False)(x[:1], 2)) == (0, 9)
    for checked in (load(), load(check=True)):
        with pytest.raises(ZeroDivisionError, match="few.py:5"):
            checked(x, 0)
    assert bind(path, "out", "-I", "elsewhere", "--no-check").f(x[:1], 2) == 9
    with pytest.raises(ndt.CompileError, match=r"few.py:2:6: error: no module named 'lib'"):
        ndt.load(path)
    with pytest.raises(FileNotFoundError):
        ndt.load("missing.py")
    with pytest.raises(AttributeError, match="no export 'g'; it has f"):
        ndt.load(path, include_dirs=["elsewhere"]).g()


def test_a_file_that_changes_is_loaded_anew_and_the_old_stays(write):
    modules = [
        ndt.load(write("k.py", f"from ndt import kernel\n@kernel\ndef f() -> int:\n    return {n}\n")) for n in (1, 2)
    ]
    functions = [module.f for module in modules]
    del modules
    assert [f() for f in functions] == [1, 2]


def test_other_threads_run_during_a_call_and_a_build(write, cache):
    text = "from ndt import *\n@kernel\ndef wait(flag: Array1[int]) -> None:\n    atomic_add(ref(flag[0]), 1)\n"
    path = write("waits.py", text + "    while atomic_add(ref(flag[0]), 0) < 2:\n        pass\n")
    flag, loaded, iterations = np.zeros(1, "i8"), [], 0
    thread = threading.Thread(target=lambda: loaded.append(ndt.load(path)) or loaded[0].wait(flag), daemon=True)
    thread.start()
    while not flag[0]:
        iterations += not loaded
        time.sleep(0.001)
    flag[0] = 2
    thread.join()
    assert iterations > 3


@pytest.mark.parametrize("name", ["work", "größe", "核"])
def test_an_extension_stands_alone(write, name):
    path = write(f"{name}.py", "from ndt import kernel\n@kernel\ndef add(a: int, b: int) -> int:\n    return a + b\n")
    succeed("build", path, "--bind", "python", "-o", "out")
    script = f"import sys, {name} as m; print(m.add(2, 3), 'ndt' in sys.modules)"
    assert (
        python("-S", "-c", script, env={"PYTHONPATH": None, "LD_PRELOAD": None, "PATH": ""}, cwd="out") == "5 False\n"
    )
    assert (
        "def add(a: _typing.SupportsIndex, b: _typing.SupportsIndex) -> _py.int"
        in (path.parent / f"out/{name}.pyi").read_text()
    )


def test_an_extension_for_cuda(write):
    need_cuda_compiler()
    path = write("heat.py", (TESTS.parent / "examples/heat.py").read_text())
    if not ndt.has_gpu():
        with pytest.raises(ImportError, match="no CUDA GPU"):
            bind(path, "out", "--target", "cuda")
        pytest.skip("there is no GPU")
    m, u = bind(path, "out", "--target", "cuda"), np.arange(30, dtype="f4").reshape(5, 6) ** 2
    out = ndt.zeros((5, 6), dtype="f32", device="cuda")
    m.step(ndt.asarray(u, device="cuda"), out, 0.25)
    m.synchronize()
    assert out.to_python() == stencil(u, 0.25).tolist()
    with pytest.raises(ValueError, match="'u' must be on the GPU"):
        m.step(u, out, 0.25)


def test_usage_of_bind():
    assert "--bind is python" in refuse("build", FILE, "--bind", "lua", status=2)
    assert "--bind is for build" in refuse("emit", FILE, "--bind", "python", status=2)
    assert "exclude each other" in refuse("build", FILE, "--no-check", "--check", status=2)
