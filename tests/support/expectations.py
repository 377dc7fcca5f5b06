"""Reads the expectations in a kernel file's comments.

    # run: FUNC ARG... => LINE[; LINE]   `ndtc run` prints these values; a leading ~ allows 1e-5 relative error
    # unchecked: FUNC ARG... => LINE     the same, with --no-check
    # prints: FUNC ARG... => TEXT        TEXT is one whole line of its output
    # raises: FUNC ARG... => TEXT        `ndtc run` exits 1, naming the file and TEXT
    code  # refused: TEXT                `ndtc check` reports an error on this line, naming TEXT

Files named cuda_* are for the GPU alone, and files named cpu_* for the CPU alone.
"""

import ast
import math
import re
import shlex
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Expectation:
    path: Path
    line: int
    form: str
    call: tuple[str, ...]
    text: str

    @property
    def options(self) -> tuple[str, ...]:
        return ("--no-check",) if self.form == "unchecked" else ()


def read_expectations(path: Path) -> list[Expectation]:
    found = []
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        if match := re.match(r"# (run|unchecked|prints|raises): (.*)", line):
            call, text = match[2].split(" => ")
            found.append(Expectation(path, number, match[1], tuple(shlex.split(call)), text))
        elif match := re.search(r"# refused: (.*)", line):
            found.append(Expectation(path, number, "refused", (), match[1]))
    return found


def targets_of(path: Path) -> list[str]:
    prefix = path.name.partition("_")[0]
    return [prefix] if prefix in ("cpu", "cuda") else ["cpu", "cuda"]


def named_values(lines: list[str]) -> dict[str, str]:
    matches = [re.fullmatch(r"(?:(\w+) = )?(.*)", line.strip()) for line in lines if line.strip()]
    return {match[1] or "result": match[2] for match in matches}


def parse_value(text: str) -> object:
    return ast.literal_eval(re.sub(r"-?\bnan\b", "'nan'", re.sub(r"\binf\b", "1e999", text)))


def agree(got: object, want: object, tolerance: float) -> bool:
    """Equality that tells 1 from 1.0 and True, and 0.0 from -0.0."""
    if type(got) is not type(want):
        return False
    if isinstance(want, list | tuple):
        return len(got) == len(want) and all(agree(g, w, tolerance) for g, w in zip(got, want, strict=True))
    return math.isclose(got, want, rel_tol=tolerance) if tolerance else repr(got) == repr(want)


def assert_values(output: str, expected: str) -> None:
    printed = named_values(output.splitlines())
    for name, want in named_values(expected.split(";")).items():
        assert name in printed, output
        right = agree(parse_value(printed[name]), parse_value(want.lstrip("~")), 1e-5 if want[0] == "~" else 0)
        assert right, f"{name} is {printed[name]}, not {want}"
