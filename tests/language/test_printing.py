"""What kernels print, beside what Python prints."""

from collections.abc import Callable

import numpy as np
import pytest
from driver import KERNELS, Write, build, has_gpu, need_device, succeed, want_build

FILE = KERNELS / "printing.py"
Printed = Callable[[str, np.ndarray], list[str]]
EDGES = [0.0, -0.0, 1.0, 0.1, 1e15, 1e16, 1e22, 1e23, 1e-4, 1e-5, 9.5367431640625e-7, np.inf, -np.inf, -np.nan]


@pytest.fixture(params=["cpu", "cuda"])
def printed(request: pytest.FixtureRequest, write: Write, monkeypatch: pytest.MonkeyPatch) -> Printed:
    want_build(request.param)
    if not has_gpu():
        monkeypatch.setenv("NDT_NVRTC_FLAGS", "-G")  # optimising this file takes NVRTC a minute
    build(FILE, request.param)
    need_device(request.param)

    def lines(function: str, values: np.ndarray) -> list[str]:
        np.save("values.npy", values)
        return succeed("run", "--target", request.param, FILE, function, "values.npy").splitlines()

    return lines


def floats(dtype: str, count: int) -> np.ndarray:
    """Any bit patterns, powers of two and of ten with their neighbours, and short decimals."""
    random, info = np.random.default_rng(1), np.finfo(dtype)
    with np.errstate(all="ignore"):
        twos = np.ldexp(1.0, random.integers(info.minexp - info.nmant, info.maxexp, count // 8))
        tens = 10.0 ** random.integers(-323, 308, count // 8)
        exact = np.concatenate([EDGES, [info.max, info.tiny, info.smallest_subnormal], twos, tens]).astype(dtype)
        decimals = np.round(random.normal(0, 100, count // 8), 2).astype(dtype)
        patterns = np.frombuffer(random.bytes(count // 4 * info.bits // 8), dtype)
        return np.concatenate([exact, np.nextafter(exact, exact * 0), decimals, patterns])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_have_their_shortest_form(printed: Printed, dtype: str) -> None:
    values = floats(dtype, 1200)
    assert printed("shortest", values) == [repr(float(np.format_float_scientific(value))) for value in values]


def test_float_specifiers(printed: Printed) -> None:
    values = floats("float64", 200)
    want = [f"{v:.3f}|{v:+.0f}|{v:14.4e}|{v:<12g}|{v: .10G}|{v:9.1%}|{v:>26}|{v:E}" for v in values.tolist()]
    assert printed("real_formats", values) == want


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64", "uint64"])
def test_integer_specifiers(printed: Printed, dtype: str) -> None:
    info = np.iinfo(dtype)
    values = [0, 1, 9, 127, info.min, info.min // 3, info.max]
    want = [f"{n}|{n:6}|{n:<6d}|{n:07}|{n:x}|{n:#010X}|{n:>8o}|{n:#b}|{n:.2f}" for n in values]
    assert printed("integer_formats", np.array(values, dtype)) == want
