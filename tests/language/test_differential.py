"""Random programs give what CPython gives under the fixed-width rules. See `differential/__init__.py`."""

import math
import re
import shlex
import sys

import pytest
from differential.builds import Build
from differential.families import NESTS
from differential.inputs import TRAITS
from differential.oracle import Oracle
from differential.runner import explain, prepare
from differential.tags import TAGS
from differential.verdicts import is_same
from driver import NDTC, ROOT, TARGETS, Result, Write, execute, need_cuda_compiler, need_device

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


@pytest.mark.parametrize("seed", [25, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (0, 50, 75, 100))])
def test_nests_on_the_cpu(seed: int) -> None:
    done = differential("--nests", "--seed", seed, "--count", 25)
    assert done.returncode == 0, done.stdout + done.stderr
    assert all(re.search(rf"{trait} [1-9]", done.stdout) for trait in TRAITS), done.stdout


@pytest.mark.parametrize("target", TARGETS)
def test_the_nests_meet_every_transformation(target: str) -> None:
    build = Build(NDTC, "cuda" if target == "cuda" else "O3", checked=True)
    tags = explain(build, {seed: NESTS.write(seed, build.checked) for seed in range(200)})
    assert tags is not None, "ndtc explain failed"
    assert [tag for tag in TAGS[target] if not tags[tag]] == []


def test_the_quick_oracle_agrees_with_the_plain_one() -> None:
    build, compared = Build(NDTC, "O3", checked=True), 0
    for seed in range(60):
        case = prepare(NESTS, seed, NESTS.write(seed, build.checked), build)
        plain = Oracle(case.text)
        for call, quick in case.runs:
            if all(math.prod(shape) < 50 for shape in call.given.shapes.values()):
                expected, compared = plain.run(call.given, build.checked), compared + 1
                if type(expected) is set:
                    assert expected == getattr(quick, "errors", quick), case.text
                else:
                    assert is_same(expected, quick), case.text
    assert compared > 150


@pytest.mark.slow
@pytest.mark.parametrize("options", [[], ["--nests"]], ids=["general", "nests"])
def test_on_cuda(options: list[str]) -> None:
    need_cuda_compiler()
    done = differential("--target", "cuda", "--count", 25, *options)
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
