"""Random programs give what CPython gives under the fixed-width rules. See `differential/__init__.py`."""

import re
import shlex
import sys

import pytest
from driver import NDTC, ROOT, Result, Write, execute, need_cuda_compiler, need_device

BATCHES = 12  # of 25 programs; enough for each of the three builds to meet --no-check
QUICK_BATCHES = 3  # one for each build
pytestmark = pytest.mark.optimised


def differential(*args: object) -> Result:
    """In a process of its own, because it forks and this one may have started threads."""
    return execute(sys.executable, ROOT / "tools/differential", "--jobs", 1, "--examples", 1, "--reduce", 2, *args)


@pytest.mark.parametrize(
    "seed", [pytest.param(25 * n, marks=[pytest.mark.slow] * (n >= QUICK_BATCHES)) for n in range(BATCHES)]
)
def test_on_the_cpu(seed: int) -> None:
    done = differential("--seed", seed, "--count", 25)
    assert done.returncode == 0, done.stdout + done.stderr
    errors, zeros, nans = map(int, re.findall(r"(\d+)%", done.stdout))
    assert errors < 30 and zeros + nans < 25, "the programs show too little:\n" + done.stdout


@pytest.mark.slow
def test_on_cuda() -> None:
    need_cuda_compiler()
    done = differential("--target", "cuda", "--count", 25)
    assert done.returncode == 0, done.stdout + done.stderr
    need_device("cuda")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "report", "count"),
    [
        ("s/return rest != 0 && .*;/return rest;/", "wrong answer", 50),
        ("s/(uint64_t)count < [0-9]* ? \\(.*\\) : 0;/\\1;/", "died: runtime error: shift exponent", 50),
        ("s/^    if (b == 0 || b == -1) return 0;/    int spare; &/", "warning: [-Wunused-variable]", 8),
    ],
    ids=["C's remainder", "unguarded shift", "unused variable"],
)
def test_a_planted_fault_is_found(write: Write, fault: str, report: str, count: int) -> None:
    faulty = write("faulty", f'#!/bin/sh\n{shlex.quote(str(NDTC))} "$@" && sed -i {shlex.quote(fault)} programs.c\n')
    faulty.chmod(0o755)
    done = differential("--ndtc", faulty, "--build", "gcc", "--count", count, "--examples", 0)
    assert done.returncode == 1, done.stdout + done.stderr
    assert f" x {report}" in done.stdout
