"""Builds programs many to a file, calls them, and compares each outcome with the oracle's."""

import math
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from driver import has_gpu

from .arrays import flatten
from .builds import Build, BuildError, compile_file, refusals
from .calls import Call, perform_all
from .families import Family
from .inputs import Input
from .numbers import Unspecified
from .programs import HEADER, kernel_name
from .tags import count_tags
from .verdicts import Expected, difference, is_later_error, is_overlap_error

# The generator now and then writes what the language refuses: a dataclass with two holders, or a chain that races.
FAIR_REFUSALS = r"may also be seen|recursive|an element of 'chain\d+'"


@dataclass
class Case:
    family: Family
    seed: int
    text: str
    runs: list[tuple[Call, Expected]]  # each call, and what it must give


@dataclass
class Failure:
    kind: str  # alike for failures that probably have one cause
    build: Build
    family: Family
    seed: int
    text: str
    detail: str
    given: Input | None = None


@dataclass
class Report:
    counts: Counter = field(default_factory=Counter)
    tags: Counter = field(default_factory=Counter)  # of the programs in which each transformation applies
    failures: list[Failure] = field(default_factory=list)


def prepare(family: Family, seed: int, text: str, build: Build, given: Input | None = None) -> Case:
    oracle, case = family.oracle(text), Case(family, seed, text, [])
    for each in [given.only(oracle.parameters)] if given else family.inputs(seed, text, oracle, build):
        if "prange" in text and not build.checked and not each.is_safe and each.overlapping():
            continue
        try:
            case.runs.append((Call(kernel_name(seed), oracle.parameters, each), oracle.run(each, build.checked)))
        except Unspecified:
            continue
    return case


@contextmanager
def written(texts: Iterable[str]) -> Iterator[Path]:
    """A file of these programs, in a folder of its own."""
    with tempfile.TemporaryDirectory(prefix="differential-") as folder:
        source = Path(folder) / "programs.py"
        source.write_text(HEADER + "".join(texts))
        yield source


def line_owners(texts: dict[int, str]) -> list[int | None]:
    """The seed of each line of the file, by its number."""
    return [None] * (HEADER.count("\n") + 1) + [seed for seed, text in texts.items() for _ in text.splitlines()]


def explain(build: Build, texts: dict[int, str]) -> Counter | None:
    with written(texts.values()) as source:
        return count_tags(build, source, line_owners(texts))


def accepted(build: Build, texts: dict[int, str]) -> dict[int, str]:
    """The programs, by seed, less those that are fairly refused. Each stage of the compiler may refuse more."""
    with written(texts.values()) as source:
        found, owners = refusals(build, source), line_owners(texts)
    refused = {owners[line] for line, message in found if re.search(FAIR_REFUSALS, message)}
    return accepted(build, {seed: text for seed, text in texts.items() if seed not in refused}) if refused else texts


def check(build: Build, cases: list[Case]) -> list[Failure]:
    """A file that does not build is halved until the programs at fault stand alone."""
    with written(case.text for case in cases) as source:
        try:
            library, warnings = compile_file(build, source)
        except BuildError as error:
            kind, output = error.args
            half = len(cases) // 2
            parts = check(build, cases[:half]) + check(build, cases[half:]) if half else []
            together = f"with seeds up to {cases[-1].seed} in the file:\n" if half else ""
            return parts or [Failure(kind, build, cases[0].family, cases[0].seed, cases[0].text, together + output)]
        runnable = build.name != "cuda" or has_gpu()
        calls = [call for case in cases for call, _ in case.runs] if runnable else []
        outcomes = iter(perform_all(library, calls, source.parent))
    failures, first_line = {}, HEADER.count("\n") + 1
    for case in cases:
        found = [(kind, text, None) for owner, kind, text in warnings if owner == kernel_name(case.seed)]
        for call, expected in case.runs if runnable else []:
            got = next(outcomes)
            if is_overlap_error(case.text, call.given, got) or is_later_error(case.text, expected, got):
                continue
            if differs := difference(expected, got, first_line):
                found.append((*differs, call.given))
        for kind, detail, given in found:
            failure = Failure(kind, build, case.family, case.seed, case.text, detail, given)
            failures.setdefault((case.seed, kind), failure)
        first_line += case.text.count("\n")
    return list(failures.values())


def measure(case: Case) -> Counter:
    """How much the runs can show: programs that mostly stop early, or give 0 or NaN, would test little."""
    counts = Counter(programs=1, lines=case.text.count("\n"), runs=len(case.runs))
    for call, expected in case.runs:
        counts.update(call.given.traits())
        if type(expected) is not dict:
            counts["errors"] += 1
            continue
        changed = [key for key in expected if expected[key] != call.given.values.get(key)]
        for items in filter(None, (flatten(expected[key]) for key in changed)):
            counts["outputs"] += 1
            counts["zeros"] += items.count(0) / len(items)
            counts["nans"] += sum(map(math.isnan, items)) / len(items)
    return counts


def run_batch(family: Family, seeds: range, builds: list[Build]) -> Report:
    report, checked = Report(), builds[0].checked
    texts = accepted(builds[0], {seed: family.write(seed, checked) for seed in seeds})
    cases = [prepare(family, seed, text, builds[0]) for seed, text in texts.items()]
    report.counts.update(refused=len(seeds) - len(cases), **{family.name: len(cases)})
    if (tags := explain(builds[0], texts)) is not None:
        report.tags, report.counts["explained"] = tags, len(cases)
    for case in cases:
        report.counts.update(measure(case))
    for build in builds if cases else []:
        report.failures += check(build, cases)
    return report
