"""Random array programs give what NumPy gives. See `differential/array_code/__init__.py`."""

import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from differential.array_code import statements
from differential.array_code.child import Outcome
from differential.array_code.oracle import Unfit, new_scope, run
from differential.array_code.runner import difference, expect, measure
from driver import ROOT, execute, need_cuda_compiler, need_device

pytestmark = pytest.mark.optimised


def assert_no_failure(*options):
    command = ROOT / "tools/differential", "--arrays", "--jobs", 1, "--examples", 1, "--reduce", 2, *options
    done = execute(sys.executable, *command, env={"LD_PRELOAD": None})
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_few_under_the_sanitizers():
    assert_no_failure("--count", 12)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [25, 50, 75])
def test_on_the_cpu(seed):
    assert_no_failure("--seed", seed, "--count", 25)


@pytest.mark.slow
def test_on_cuda():
    need_cuda_compiler()
    assert_no_failure("--target", "cuda", "--count", 25)
    need_device("cuda")


@pytest.mark.slow
def test_the_programs_have_every_form_and_show_their_work():
    counts = sum((measure(statements.write_program(seed)) for seed in range(150)), Counter())
    forms = [*statements.simple.weights, *statements.compound.weights, statements.rounded]
    traits = "empty single stretched mismatched large overlapping".split()
    wanted = [*(f"form {form.__name__}" for form in forms), *(f"input {trait}" for trait in traits), "error ValueError"]
    assert [key for key in wanted if not counts[key]] == []
    assert counts["error None"] > 0.8 * counts["runs"] and counts["idle"] < 0.1 * counts["runs"]


@pytest.mark.parametrize("text", ["t = x / 3", "x[1:] *= x[:-1] * 4096 + 1", "s = np.full(300, 8000.0).cumsum()[0]"])
def test_the_oracle_refuses_what_may_round(text):
    with pytest.raises(Unfit):
        run([text], new_scope({"x": np.arange(5, dtype=np.float32)}))


def test_a_wrong_outcome_is_seen():
    program = replace(statements.write_program(0), statements=[statements.Statement("", "t = a + 1")], results=["t"])
    want = expect(program, program.inputs[0])
    (t,) = want.results
    changed = {name: ~block if block.dtype == bool else block + 1 for name, block in want.blocks.items()}
    assert difference(program, want, want) is None
    for got, kind in [
        (replace(want, results=(t + 1,)), "wrong answer"),
        (replace(want, results=(t[None],)), "wrong shape"),
        (replace(want, results=(t.astype(np.clongdouble),)), "wrong dtype"),
        (replace(want, blocks=changed), "wrong answer"),
        (Outcome("ValueError"), "ValueError where NumPy has none"),
    ]:
        assert difference(program, want, got)[0] == kind
