"""Builds programs many to a file, has a child call them, and compares each outcome with NumPy's."""

import functools
import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from driver import TESTS, environment, has_gpu, output

from ..builds import CUDA_CRASH, CUDA_SIGNAL, SANITIZE, Build, clang_runtime, gist
from .child import NO_GPU, Outcome, Request
from .inputs import Input
from .oracle import ROUGH, Unfit
from .statements import Program, header, write_program

DIED = "died"
EMPTY_MASK = r"a mask of shape \([\d,]*\b0\b"  # NumPy lets an empty mask stand for an axis of any length.
RACED = ("IndexError", "ValueError")  # Of a prange's errors, any may come first.


@dataclass
class Failure:
    kind: str  # alike for failures that probably have one cause
    build: Build
    program: Program
    detail: str
    given: Input | None = None

    @property
    def seed(self) -> int:
        return self.program.seed

    @property
    def text(self) -> str:
        return self.program.text

    def __str__(self) -> str:
        given = f"\n{self.given}\n" if self.given else ""
        return f"=== array program, seed {self.seed}, {self.build}: {self.kind}\n{self.text}{given}\n{self.detail}"


def expect(program: Program, given: Input) -> Outcome:
    error, scope, blocks = program.run(given)
    if error:
        return Outcome(error)
    if not all(name in scope for name in program.results):
        raise Unfit
    return Outcome(None, "", tuple(scope[name] for name in program.results), blocks)


def compare(name: str, want: object, got: object) -> tuple[str, str] | None:
    """A kernel returns a number as one of Python's, which keeps its kind but not its width."""
    is_array, want, got = isinstance(want, np.ndarray), np.asarray(want), np.asarray(got)
    if want.shape != got.shape:
        return "wrong shape", f"{name} has the shape {got.shape}, not {want.shape}"
    if want.dtype != got.dtype and (is_array or want.dtype.kind.replace("u", "i") != got.dtype.kind):
        return "wrong dtype", f"{name} has the dtype {got.dtype}, not {want.dtype}"
    tolerance = 1e-4 if want.dtype == np.float32 else 1e-10
    agrees = np.isclose(got, want, tolerance, tolerance) if name == ROUGH else got == want
    if not agrees.all():
        at = np.argwhere(~agrees)[0].tolist()
        return "wrong answer", f"{name} differs first at {at}\nexpected {want!r}\ngot      {got!r}"
    return None


def death(outcome: Outcome) -> str:
    return f"died: {gist(outcome.message, '(runtime error: .*|Sanitizer: [-a-zA-Z]+|ended by .*)')}"


def difference(program: Program, want: Outcome, got: Outcome) -> tuple[str, str] | None:
    """After an exception, the contents of the arguments are not compared."""
    if got.error == DIED:
        return death(got), got.message
    if re.search(EMPTY_MASK, got.message) or (want.error and got.error in RACED and "prange" in program.text):
        return None
    if want.error != got.error:
        return f"{got.error or 'no error'} where NumPy has {want.error or 'none'}", got.message
    if want.error:
        return None
    if len(want.results) != len(got.results):
        return "wrong count of results", repr(got.results)
    pairs = [*zip(program.results, want.results, got.results, strict=True)]
    pairs += [(name, block, got.blocks[name]) for name, block in want.blocks.items()]
    return next(filter(None, (compare(*pair) for pair in pairs)), None)


@functools.cache
def settings(build: Build) -> dict[str, object]:
    """The child's environment. Python must start with AddressSanitizer if the kernels or the package have it."""
    is_sanitized = b"libasan.so" in build.ndtc.read_bytes()
    name = "gcc" if build.name == "clang" and is_sanitized else build.name
    found = {"PYTHONPATH": f"{build.ndtc.parent / 'python'}:{TESTS}", "PYTHONDONTWRITEBYTECODE": 1}
    if name == "gcc":
        found["CC"] = f"gcc -O0 -fsanitize=address {SANITIZE}"
    elif name == "clang":
        found["CC"] = f"clang -O0 {SANITIZE} {' '.join(clang_runtime())} -Wno-unused-command-line-argument"
    if name == "gcc" or is_sanitized:
        found["LD_PRELOAD"] = output("gcc", "-print-file-name=libasan.so").strip()
        found["ASAN_OPTIONS"] = "detect_leaks=0:allocator_may_return_null=1:quarantine_size_mb=16:protect_shadow_gap=0"
        # The stack that gcc 13 keeps for this check is not aligned for AVX-512's vectors.
        found["ASAN_OPTIONS"] += ":detect_stack_use_after_return=0"
    return found


def ask(build: Build, request: Request) -> list[Outcome]:
    """The build's outcome and then those of the calls, as far as one child gets."""
    folder = request.source.parent
    (folder / "request").write_bytes(pickle.dumps(request))
    (folder / "answers").write_bytes(b"")
    command = [sys.executable, "-c", f"from {__package__}.child import main; main()", folder / "request"]
    env = environment({**settings(build), "NDT_CACHE_DIR": os.environ.get("NDT_TEST_CACHE", folder / "cache")})
    done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    outcomes = []
    with (folder / "answers").open("rb") as file:
        while file.peek(1):
            outcomes.append(pickle.load(file))
    if done.returncode:
        cause = signal.Signals(-done.returncode).name if done.returncode < 0 else f"status {done.returncode}"
        outcomes.append(Outcome(DIED, f"{done.stderr[:6000]}ended by {cause}"))
    return outcomes


def blame(build: Build, programs: list[Program], fault: Outcome) -> list[Failure]:
    """Finds the programs that keep a file from building, by the lines of its errors or else by halving it."""
    if len(programs) == 1:
        kind = death(fault) if fault.error == DIED else f"refused: {gist(fault.message, 'error: (.*)')}"
        return [
            Failure(CUDA_CRASH if re.search(CUDA_SIGNAL, fault.message) else kind, build, programs[0], fault.message)
        ]
    owners = [None] * 3 + [each.seed for each in programs for _ in each.text.splitlines()]
    named = {owners[int(line)] for line in re.findall(r"programs\.py:(\d+):\d+: ", fault.message)}
    parts = [[each] for each in programs if each.seed in named] + [
        [each for each in programs if each.seed not in named]
    ]
    if len(parts) == 1:
        parts = [programs[: len(programs) // 2], programs[len(programs) // 2 :]]
    together = f"with seeds up to {programs[-1].seed} in the file:\n{fault.message}"
    failures = [failure for part in parts for failure in check_file(build, part)]
    return failures or [Failure("only a whole file fails", build, programs[0], together)]


def check_file(build: Build, programs: list[Program]) -> list[Failure]:
    """A build without checks gets only the inputs on which NumPy raises nothing."""
    runs = [(each, given, expect(each, given)) for each in programs for given in each.inputs]
    runs = [run for run in runs if build.checked or not run[2].error]
    options = {"target": "cuda" if build.name == "cuda" else "cpu", "check": None if build.checked else False}
    outcomes: list[Outcome] = []
    with tempfile.TemporaryDirectory(prefix="differential-") as folder:
        source, texts = Path(folder) / "programs.py", "".join(each.text for each in programs)
        source.write_text(header(texts) + texts)
        while len(outcomes) < len(runs):
            calls = [(each.name, given) for each, given, _ in runs[len(outcomes) :]]
            built, *answers = ask(build, Request(source, programs[0].is_annotated, options, calls))
            if NO_GPU in built.message and not has_gpu():
                return []
            if built.error:
                return blame(build, programs, built)
            outcomes += answers
    failures = {}
    for (program, given, want), got in zip(runs, outcomes, strict=False):
        if differs := difference(program, want, got):
            failures.setdefault(program.seed, Failure(differs[0], build, program, differs[1], given))
    return list(failures.values())


def check(build: Build, programs: list[Program]) -> list[Failure]:
    files = [[each for each in programs if each.is_annotated], *([each] for each in programs if not each.is_annotated)]
    return [failure for file in files for failure in check_file(build, file)]


def measure(program: Program) -> Counter:
    """How much the runs can show: programs that mostly raise, or give nothing but zeros, would test little."""
    counts = Counter(programs=1, unannotated=not program.is_annotated, runs=len(program.inputs))
    counts.update(f"form {each.form}" for each in program.statements)
    for given in program.inputs:
        want, arguments = (
            expect(program, given),
            list(given.arguments(given.blocks).values())[: len(program.parameters)],
        )
        is_shared = any(np.shares_memory(x, y) for n, x in enumerate(arguments) for y in arguments[:n])
        counts.update([f"input {given.trait}", *["input overlapping"] * is_shared, f"error {want.error}"])
        if not want.error:
            is_changed = any((block != given.blocks[name]).any() for name, block in want.blocks.items())
            counts["idle"] += not is_changed and not any(np.any(each) for each in want.results)
    return counts


def run_batch(seeds: range, builds: list[Build]) -> tuple[Counter, list[Failure]]:
    programs = [write_program(seed) for seed in seeds]
    return sum(map(measure, programs), Counter()), [failure for build in builds for failure in check(build, programs)]


def smaller(program: Program) -> Iterator[Program]:
    """The program less one statement and what only that binds, or less one result."""
    for index in reversed(range(len(program.statements)) if len(program.statements) > 1 else ()):
        kept = program.statements[:index] + program.statements[index + 1 :]
        names = re.findall(r"\w+", " ".join(each.text for each in kept))
        yield replace(program, statements=kept, results=[name for name in program.results if name in names])
    for name in program.results:
        yield replace(program, results=[other for other in program.results if other != name])


def reduce(failure: Failure, seconds: float) -> Failure:
    deadline = time.monotonic() + seconds
    for candidate in smaller(failure.program):
        if time.monotonic() >= deadline:
            break
        try:
            # An input that raises at once cannot show that a name has lost its binding, but the first one does.
            if expect(candidate, candidate.inputs[0]).error:
                continue
            found = check(failure.build, [candidate])
        except Unfit:
            continue
        if found and found[0].kind == failure.kind:
            return reduce(found[0], deadline - time.monotonic())
    return failure


def summarize(counts: Counter) -> str:
    def listed(prefix: str) -> str:
        return ", ".join(f"{key[len(prefix) :]} {counts[key]}" for key in sorted(counts) if key.startswith(prefix))

    shares = {key: f"{counts[key] / counts['runs']:.0%}" for key in ("error ValueError", "error IndexError", "idle")}
    return (
        f"{counts['programs']} array programs, of which {counts['unannotated']} have no annotations\n"
        f"statements: {listed('form ')}\n"
        f"{counts['runs']} inputs: {listed('input ')}\n"
        f"{shares['error ValueError']} of inputs end in ValueError and {shares['error IndexError']} in IndexError; "
        f"{shares['idle']} change nothing and return only zeros"
    )
