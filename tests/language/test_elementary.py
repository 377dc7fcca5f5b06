"""The elementary functions against wider arithmetic, at their special values, and in vector lanes."""

import itertools
import math
import platform
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from accuracy import DTYPES, FUNCTIONS, Sampler, apply, erf, erfc, errors, problems, true_values, worst_error
from driver import KERNELS, TARGETS, Write, execute, need_program, succeed
from loaded import Module, load
from numpy.testing import assert_allclose, assert_array_equal

ON_X86 = platform.machine() == "x86_64"


@pytest.fixture(scope="module", params=[*TARGETS, "cpu_without_fma"] if ON_X86 else TARGETS)
def module(request: pytest.FixtureRequest) -> Module:
    if request.param in TARGETS:
        return load("elementary", request.param)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CC", need_program("gcc") + " -O1")  # sooner built, and with nothing to fuse no different
        return load("elementary", "cpu", "--arch", "x86-64-v2")


@pytest.fixture(params=DTYPES)
def dtype(request: pytest.FixtureRequest) -> type:
    return DTYPES[request.param]


def bound(module: Module, name: str, dtype: type) -> float:
    return FUNCTIONS[name].bound("cuda" if module.info.device else "cpu", dtype)


def assert_exact(module: Module, name: str, dtype: type, cases: list[tuple[float, ...]]) -> None:
    """Each case is the arguments and then the result."""
    *args, want = np.array(cases, dtype).T.copy()
    assert_array_equal(apply(module, name, *args), want, name)


def is_exact(value: Fraction, dtype: type) -> bool:
    return abs(value) <= float(np.finfo(dtype).max) and float(dtype(float(value))) == value


def test_the_error_functions_of_the_reference_are_cpythons() -> None:
    x = np.linspace(-6, 26, 1001)
    assert_allclose(erf(x.astype(np.longdouble)), [math.erf(each) for each in x], rtol=1e-15)
    assert_allclose(erfc(x.astype(np.longdouble)), [math.erfc(each) for each in x], rtol=1e-15)


@pytest.mark.sampled
def test_worst_errors(module: Module, dtype: type) -> None:
    worst = {name: worst_error(module, name, *problems(name, dtype, 5000, [1])) for name in FUNCTIONS}
    assert not {name: found for name, found in worst.items() if found[0] > bound(module, name, dtype)}


@np.errstate(all="ignore")
def test_special_values(module: Module, dtype: type) -> None:
    limits = np.finfo(dtype)
    ends = np.array([limits.smallest_subnormal, limits.smallest_normal, limits.eps, 1 / limits.eps, limits.max], dtype)
    values = np.array([0, 0.5, 1, 2, 3, np.inf, np.nan, *ends, *np.log(ends), *np.log2(ends), 2 / limits.eps], dtype)
    values = np.concatenate([values, np.nextafter(values, -np.inf), np.nextafter(values, np.inf)])
    values = np.concatenate([values, -values])
    pairs = np.array(list(itertools.product(values, repeat=2))).T.copy()
    for name in FUNCTIONS:
        args = pairs if name in ("atan2", "hypot", "pow") else values[None]
        got, true = apply(module, name, *args), true_values(name, *args)
        wrong = errors(got, true) > bound(module, name, dtype)
        # At a zero or an infinity, a result that is whole or infinite is one that C prescribes.
        prescribed = ((args == 0) | np.isinf(args)).any(axis=0) & (true == np.rint(true)) & (abs(true) <= 2)
        wrong |= (prescribed | (true == 0) | np.isinf(true)) & (got != true)
        assert not wrong.any(), (name, args.T[wrong][:5], got[wrong][:5], true[wrong][:5])


def test_exact_powers(module: Module, dtype: type) -> None:
    bases = [Fraction(n, scale) for n in [*range(-12, 41), 127, 128] if n for scale in (1, 16)]
    cases = [(base, k, base**k) for base in bases for k in range(-24, 54)]
    assert_exact(module, "pow", dtype, [case for case in cases if is_exact(case[2], dtype)])
    x = problems("log", dtype, 1000, [2])[0][0].tolist()
    assert_exact(module, "pow", dtype, [(each, 0, 1) for each in x] + [(1, each, 1) for each in x])
    assert_exact(module, "pow", dtype, [(each, 1, each) for each in x if 1e-250 < abs(each) < 1e250])


@np.errstate(all="ignore")
@pytest.mark.parametrize("is_strict", [False, True], ids=["plain", "strict"])
@pytest.mark.parametrize("target", TARGETS)
def test_constant_exponents(target: str, is_strict: bool, dtype: type) -> None:
    module = load("powers", target, *["--strict-fp"] * is_strict)
    sampler, exponents = Sampler(dtype, 3000, [3]), [-1, 0, 1, 3, 8, 15, 16, -3, -16]
    extremes = [np.exp2(sampler.exponents() / n) * sampler.signs() for n in exponents if n]
    x = np.concatenate([[0.0, -0.0, np.inf, -np.inf, np.nan], sampler.anywhere(), *extremes]).astype(dtype)
    out = np.zeros((len(exponents), len(x)), dtype)
    module.constant_powers(x, out)
    for n, got in zip(exponents, out, strict=True):
        allowed = bound(module, "pow", dtype) if is_strict else max(n - 1, -2 * n - 1, 0)
        assert errors(got, true_values("pow", x, np.full_like(x, n))).max() <= allowed, n
    module.constant_powers(np.resize(np.array([-8, 0.5], dtype), len(x)), out)
    assert_array_equal(out[:, :2], [[(-8.0) ** n, 0.5**n] for n in exponents])


def test_exact_zeros(module: Module, dtype: type) -> None:
    for name in ("log", "log2", "log10", "acos"):
        assert_exact(module, name, dtype, [(1, 0)])


def test_exact_results_on_the_cpu(module: Module, dtype: type) -> None:
    if module.info.device:
        pytest.skip("CUDA does not promise these")
    limits = np.finfo(dtype)
    twos = [(k, 2.0**k) for k in range(limits.minexp - limits.nmant, limits.maxexp)]
    assert_exact(module, "exp2", dtype, twos)
    assert_exact(module, "pow", dtype, [(2, *case) for case in twos])
    assert_exact(module, "log2", dtype, [case[::-1] for case in twos])
    largest = int(math.log10(limits.max))
    assert_exact(module, "log10", dtype, [(float(f"1e{k}"), k) for k in range(1 - largest, largest + 1)])
    assert_exact(module, "pow", dtype, [(10, k, 10.0**k) for k in range(-22, 23)])
    assert_exact(module, "pow", dtype, [(n**4, k / 4, n**k) for n in range(1, 27) for k in range(1, 6)])
    assert_exact(module, "pow", dtype, [(x, 1, x) for x in problems("log", dtype, 5000, [2])[0][0].tolist()])
    sides = np.random.default_rng(0).integers(1, 2 ** (limits.nmant // 2), (2000, 2)).tolist()
    assert_exact(module, "hypot", dtype, [(m * m - n * n, 2 * m * n, m * m + n * n) for m, n in [(2, 1), *sides]])
    for name in ("asin", "acos", "atan"):
        assert_exact(module, name, dtype, [(x, getattr(math, name)(x)) for x in (-1, 0, 1)])
    points = itertools.product([-math.inf, -1, -0.0, 0.0, 1, math.inf], repeat=2)
    assert_exact(module, "atan2", dtype, [(y, x, math.atan2(y, x)) for y, x in points])


def vectorised_by_gcc(path: Path, write: Write, *options: str) -> tuple[list[str], str]:
    """Gives the lines of a kernel file's C, and gcc's report of the loops that it has vectorised for AVX2."""
    # Leaving out the strided loops and the vector epilogues saves most of gcc's time.
    source = re.sub(r"\w+\.strides\[0\]", "1", succeed("emit", path, *options))
    lines = source.splitlines()
    flags = lines[1].replace("native", "x86-64-v3").split()[2:]  # the second line gives the command
    flags += ["--param=vect-epilogues-nomask=0", "-fopt-info-vec-optimized", "-S"]
    done = execute(need_program("gcc"), *flags, write(f"{path.stem}.c", source))
    assert done.returncode == 0, done.stderr
    return lines, done.stderr


@pytest.mark.skipif(not ON_X86, reason="the flags are for x86")
@pytest.mark.slow
def test_gcc_vectorises_each_function(write: Write) -> None:
    lines, report = vectorised_by_gcc(KERNELS / "elementary.py", write)
    rows = [int(row) for row in re.findall(r":(\d+):\d+: optimized: loop vectorized using 32 byte", report)]
    text = "\n".join(line for row in rows for line in lines[row - 1 : row + 1])
    found = set(re.findall(r"out\.data\[i\] = ndt_(\w+)_(f\d\d)\(", text))
    assert found == set(itertools.product(FUNCTIONS, DTYPES))


@pytest.mark.skipif(not ON_X86, reason="the flags are for x86")
@pytest.mark.parametrize("options", [(), ("--strict-fp",)], ids=["plain", "strict"])
def test_gcc_vectorises_constant_powers(write: Write, options: tuple[str, ...]) -> None:
    lines, report = vectorised_by_gcc(KERNELS / "powers.py", write, *options)
    rows = [int(row) for row in re.findall(r":(\d+):\d+: optimized: loop vectorized using 32 byte", report)]
    text = "\n".join(line for row in rows for line in lines[row - 1 : row + 1])
    assert set(re.findall(r"(\w+) a = x\.data", text)) == {"float", "double"}


HELPED = """\
from math import cos, erfc, exp, sin
from ndt import Array1, kernel, prange

def helper(x: float, y: float) -> float:
    return {}

@kernel
def both_ways(a: Array1[float]) -> None:
    for i in prange(len(a)):
        a[i] = helper(a[i], 2 * a[i]) + helper(3 * a[i], a[i])
"""


@pytest.mark.skipif(not ON_X86, reason="the flags are for x86")
@pytest.mark.parametrize("formula", ["y * sin(x)", "sin(x) + cos(y)", "erfc(x) * exp(y)", "x**y"])
@pytest.mark.sampled
def test_gcc_vectorises_a_helper_with_long_functions(write: Write, formula: str) -> None:
    _, report = vectorised_by_gcc(write("helped.py", HELPED.format(formula)), write)
    assert "loop vectorized using 32 byte" in report
