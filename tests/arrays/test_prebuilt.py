"""A prebuilt loop gives the bits of the tuned loop that may replace it, so no result depends on timing or the cache.

The other tests in this folder compare the results with NumPy's. digests.py makes the calls that are compared here.
"""

import platform
import shutil
from pathlib import Path

import pytest
from driver import PREBUILT, SUPPORT, need_prebuilt, python, succeed

DIGESTS = Path(__file__).with_name("digests.py")
NO_COMPILER = "/nonexistent/cc"
# Each is a form of digests.py, an op and its dtypes. Between them they reach every walk, and every way of rounding.
QUICK = ["maps gelu f32", "reductions var f32", "reductions softmax f32", "scans sum f32", "matmuls add f32"]
MORE = [
    *(f"maps {op}" for op in ("add f32,i8", "divmod i32", "exp f64", "tanh bf16", "pow f32", "hypot f16", "sin f32")),
    *(f"reductions {op}" for op in ("sum f32", "sum bf16", "prod f64", "mean f32", "std f64", "argmax f32", "max f16")),
    *(f"reductions {op}" for op in ("nrm2 f32", "dot f32", "logsumexp f32", "layer_norm f32", "rms_norm f64")),
    *(f"reductions {op}" for op in ("iamax f16", "argmin u8", "sum i16", "dot f32,f64", "layer_norm f16,f32")),
    *(f"scans {op}" for op in ("sum bf16", "prod f64", "max i16", "logsumexp f32")),
    *(f"matmuls {op}" for op in ("copy f64", "gelu bf16", "copy f32,bf16", "copy i32")),
    *(
        "convolutions add f32",
        "attentions copy f32",
        "attentions copy bf16",
        "kernels normal f32",
        "kernels arange f64",
    ),
]
CASES = [*QUICK, *(pytest.param(case, marks=pytest.mark.slow) for case in MORE)]


def digests(case: str, **env: object) -> list[str]:
    return python(DIGESTS, *case.split(), env={"PYTHONPATH": SUPPORT, **env}).splitlines()


@pytest.fixture(autouse=True)
def _needs_prebuilt() -> None:
    need_prebuilt()


@pytest.mark.parametrize("case", CASES)
def test_a_tuned_loop_gives_the_same_bits(case: str) -> None:
    """The number of threads differs too, since it must change nothing."""
    prebuilt = digests(case, NDT_TUNE="never", CC=NO_COMPILER, OMP_NUM_THREADS=2)
    assert prebuilt and prebuilt == digests(case, NDT_TUNE="always", OMP_NUM_THREADS=3)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has several levels")
@pytest.mark.parametrize("level", ["x86-64", "x86-64-v3"])
@pytest.mark.parametrize("case", [pytest.param(case, marks=pytest.mark.slow) for case in QUICK])
def test_an_older_cpu_gets_the_same_bits_from_both(case: str, level: str, tmp_path: Path) -> None:
    if level != "x86-64" and " avx2 " not in succeed("doctor"):
        pytest.skip("this CPU lacks AVX2")
    shutil.copy(PREBUILT / f"{level}.so", tmp_path)
    older = {"NDT_PREBUILT": tmp_path, "CC": str(tmp_path / "cc")}
    (tmp_path / "cc").write_text(f'#!/bin/sh\nexec gcc "$@" -march={level}\n')
    (tmp_path / "cc").chmod(0o755)
    prebuilt = digests(case, NDT_TUNE="never", **older)
    assert prebuilt and prebuilt == digests(case, NDT_TUNE="always", **older)
