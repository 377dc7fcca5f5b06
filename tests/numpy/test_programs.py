"""Each program of `fields` gives under `ndt.kernel` what it gives undecorated, in its result and in its arguments.

This folder must have no `__init__.py`, with which it would hide NumPy itself.
"""

import ndt
import numpy as np
import pytest
from driver import TARGETS, has_gpu, need_cuda_compiler, need_device

from fields import PROGRAMS
from fields.registry import assert_same


def cases(target):
    """Without a GPU, a quick run compiles only a third of the quick programs for one."""
    quick = [name for name, program in PROGRAMS.items() if program.is_quick]
    kept = quick if target == "cpu" or has_gpu() else quick[::3]
    return [pytest.param(name, target, marks=[pytest.mark.slow] * (name not in kept)) for name in PROGRAMS]


def fetched(array):
    return np.asarray(ndt.asarray(array).to("cpu"))


@pytest.mark.parametrize(("name", "device"), [case for target in TARGETS for case in cases(target)])
def test_a_program(name, device):
    program = PROGRAMS[name]
    compiled = ndt.kernel(program.function)
    ours, theirs = program.arguments("test"), program.arguments("test")
    if device == "cuda":
        need_cuda_compiler()
        compiled = compiled.with_options(target="cuda")
        if not has_gpu():
            # The module is built before it is loaded, so a fault in it would be a CompileError.
            with pytest.raises(RuntimeError, match="no CUDA GPU"):
                compiled(*ours)
        need_device("cuda")
        ours = tuple(ndt.asarray(each).to("cuda") if isinstance(each, np.ndarray) else each for each in ours)
    got, want = compiled(*ours), program.function(*theirs)
    assert_same(got, want, fetched)
    assert_same(ours, theirs, fetched, "the arguments")


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_shows_its_work(name):
    """A program whose outcome is what it was given, or is not finite, would let a wrong kernel pass."""
    program = PROGRAMS[name]
    arguments = program.arguments("test")
    result = program.function(*arguments)
    changed = [new for new, old in zip(arguments, program.arguments("test")) if not np.array_equal(new, old)]
    outputs = changed + list(result if isinstance(result, tuple) else [] if result is None else [result])
    assert outputs and all(np.isfinite(each).all() and np.any(each) for each in outputs)


@pytest.mark.parametrize(
    ("got", "want"),
    [
        (np.ones(3, "f"), np.ones(3)),
        (np.ones((1, 3)), np.ones(3)),
        (np.array([1, 1 + 1e-7]), np.ones(2)),
        (np.array([2**60 + 1]), np.array([2**60])),
        (1.0, np.int64(1)),
        ((1,), (1, 2)),
        (0, None),
    ],
)
def test_the_comparison_sees_a_difference(got, want):
    assert_same(want, want)
    with pytest.raises(AssertionError):
        assert_same(got, want)
