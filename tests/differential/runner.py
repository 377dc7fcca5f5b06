"""Builds programs many to a file, calls them, and compares each outcome with the oracle's."""

import re
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from driver import has_gpu

from .arrays import flatten
from .builds import Build, BuildError, compile_file, gist, refusals
from .calls import Call, Death, perform_all
from .inputs import Input, inputs
from .numbers import Unspecified
from .oracle import Error, Oracle
from .programs import HEADER, kernel_name, write_program

# The generator now and then writes what the language refuses: a dataclass with two holders, or a chain that races.
FAIR_REFUSALS = r"may also be seen|recursive|an element of 'chain\d+'"


@dataclass
class Case:
    seed: int
    text: str
    runs: list[tuple[Call, dict[str, object] | set[Error]]]  # each call, and what it must give


@dataclass
class Failure:
    kind: str  # alike for failures that probably have one cause
    build: Build
    seed: int
    text: str
    detail: str
    given: Input | None = None


@dataclass
class Report:
    counts: Counter = field(default_factory=Counter)
    failures: list[Failure] = field(default_factory=list)


def prepare(seed: int, text: str, checked: bool, given: Input | None = None) -> Case:
    oracle, case = Oracle(text), Case(seed, text, [])
    for each in [given.only(oracle.parameters)] if given else inputs(seed, oracle.parameters, "prange" in text):
        if "prange" in text and not checked and each.overlapping():
            continue
        try:
            case.runs.append((Call(kernel_name(seed), oracle.parameters, each), oracle.run(each, checked)))
        except Unspecified:
            continue
    return case


def difference(expected: dict | set[Error], got: dict | str | Death, first_line: int) -> tuple[str, str] | None:
    """The kind of failure and its details. Floats are compared by `repr`, to which all NaNs are alike."""
    if isinstance(got, Death):
        return f"died: {gist(got.output, '(runtime error: .*|ended by .*)')}", got.output
    if type(got) is str:
        got = re.sub(r"^\S+\.py:(\d+): ", lambda found: f"line {int(found[1]) - first_line + 1}: ", got)
    if type(expected) is set:
        allowed = sorted(f"line {error.line}: {error.text}" for error in expected)
        if type(got) is str and any(got == text or got.startswith(text + ":") for text in allowed):
            return None
        kind, got = ("wrong error", got) if type(got) is str else ("missing error", "no error")
        return kind, f"expected {' or '.join(allowed)}\ngot      {got}"
    if type(got) is str:
        return "unexpected error", f"expected no error\ngot      {got}"
    wrong = [name for name in expected if repr(expected[name]) != repr(got[name])]
    details = [f"expected {name} = {expected[name]}\ngot      {name} = {got[name]}" for name in wrong]
    return ("wrong answer", "\n".join(details)) if wrong else None


def is_overlap_error(case: Case, call: Call, got: object) -> bool:
    """A kernel with a prange may refuse arguments that share an element. If it runs, its result must be right."""
    named = re.search(r"ValueError: '(\w+)' and '(\w+)' overlap", got) if type(got) is str else None
    return bool(named) and "prange" in case.text and set(named.groups()) == set(call.given.overlapping())


def is_later_error(case: Case, expected: dict | set[Error], got: object) -> bool:
    """An element that all iterations update is stored after the loop, so another error may come before its index's."""
    lines = case.text.splitlines()
    is_put_off = type(expected) is set and any(
        error.text == "IndexError" and re.search(r"shared\d*[\[.]", lines[error.line - 1]) for error in expected
    )
    return is_put_off and type(got) is str and "Error" in got


def accepted(build: Build, texts: dict[int, str]) -> dict[int, str]:
    """The programs, by seed, less those that are fairly refused. Each stage of the compiler may refuse more."""
    with tempfile.TemporaryDirectory(prefix="differential-") as folder:
        source = Path(folder) / "programs.py"
        source.write_text(HEADER + "".join(texts.values()))
        found = refusals(build, source)
    owners = [None] * (HEADER.count("\n") + 1) + [seed for seed, text in texts.items() for _ in text.splitlines()]
    refused = {owners[line] for line, message in found if re.search(FAIR_REFUSALS, message)}
    return accepted(build, {seed: text for seed, text in texts.items() if seed not in refused}) if refused else texts


def check(build: Build, cases: list[Case]) -> list[Failure]:
    """A file that does not build is halved until the programs at fault stand alone."""
    with tempfile.TemporaryDirectory(prefix="differential-") as folder:
        source = Path(folder) / "programs.py"
        source.write_text(HEADER + "".join(case.text for case in cases))
        try:
            library, warnings = compile_file(build, source)
        except BuildError as error:
            kind, output = error.args
            half = len(cases) // 2
            parts = check(build, cases[:half]) + check(build, cases[half:]) if half else []
            together = f"with seeds up to {cases[-1].seed} in the file:\n" if half else ""
            return parts or [Failure(kind, build, cases[0].seed, cases[0].text, together + output)]
        runnable = build.name != "cuda" or has_gpu()
        calls = [call for case in cases for call, _ in case.runs] if runnable else []
        outcomes = iter(perform_all(library, calls, Path(folder)))
    failures, first_line = {}, HEADER.count("\n") + 1
    for case in cases:
        found = [(kind, text, None) for owner, kind, text in warnings if owner == kernel_name(case.seed)]
        for call, expected in case.runs if runnable else []:
            got = next(outcomes)
            if is_overlap_error(case, call, got) or is_later_error(case, expected, got):
                continue
            if differs := difference(expected, got, first_line):
                found.append((*differs, call.given))
        for kind, detail, given in found:
            failures.setdefault((case.seed, kind), Failure(kind, build, case.seed, case.text, detail, given))
        first_line += case.text.count("\n")
    return list(failures.values())


def measure(case: Case) -> Counter:
    """How much the runs can show: programs that mostly stop early, or give 0 or NaN, would test little."""
    counts = Counter(programs=1, lines=case.text.count("\n"), runs=len(case.runs))
    for call, expected in case.runs:
        counts["aliased"] += bool(call.given.windows)
        if type(expected) is set:
            counts["errors"] += 1
            continue
        changed = [key for key in expected if repr(expected[key]) != repr(call.given.values.get(key))]
        for items in filter(None, (flatten(expected[key]) for key in changed)):
            counts["outputs"] += 1
            counts["zeros"] += items.count(0) / len(items)
            counts["nans"] += sum(item != item for item in items) / len(items)
    return counts


def run_batch(seeds: range, builds: list[Build]) -> Report:
    report, checked = Report(), builds[0].checked
    texts = accepted(builds[0], {seed: write_program(seed, checked) for seed in seeds})
    cases = [prepare(seed, text, checked) for seed, text in texts.items()]
    report.counts.update(refused=len(seeds) - len(cases))
    for case in cases:
        report.counts.update(measure(case))
    for build in builds if cases else []:
        report.failures += check(build, cases)
    return report
