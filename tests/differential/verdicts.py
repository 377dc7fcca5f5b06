"""Compares the outcome of a call with the oracle's."""

import marshal
import re

from .arrays import flatten
from .builds import gist
from .calls import Death, Raised
from .inputs import Input
from .oracle import Error
from .translation import Stop

MOST_SHOWN = 80  # items of an array that is printed whole

Expected = dict[str, object] | set[Error] | Stop
Outcome = dict[str, object] | Raised | str | Death


def is_same(a: object, b: object) -> bool:
    """Bit for bit, except that all NaNs are alike, as they are to `repr`. The first test only saves time."""
    return marshal.dumps(a, 2) == marshal.dumps(b, 2) or repr(a) == repr(b)


def mismatch(name: str, expected: list, got: list) -> str:
    if len(flatten(expected)) > MOST_SHOWN:
        pairs = enumerate(zip(flatten(expected), flatten(got), strict=True))
        wrong = [(n, a, b) for n, (a, b) in pairs if repr(a) != repr(b)]
        places, expected, got = map(list, zip(*wrong[:8], strict=True))
        name = f"{name}.flat[{places}] ({len(wrong)} differ)"
    return f"expected {name} = {expected}\ngot      {name} = {got}"


def mismatches(kind: str, expected: dict, got: dict) -> tuple[str, str] | None:
    details = [mismatch(name, expected[name], got[name]) for name in expected if not is_same(expected[name], got[name])]
    return (kind, "\n".join(details)) if details else None


def difference(expected: Expected, got: Outcome, first_line: int) -> tuple[str, str] | None:
    """The kind of failure and its details."""
    if isinstance(got, Death):
        return f"died: {gist(got.output, '(runtime error: .*|ended by .*)')}", got.output
    message = None if type(got) is dict else got if type(got) is str else got.message
    if message:
        message = re.sub(r"^\S+\.py:(\d+): ", lambda found: f"line {int(found[1]) - first_line + 1}: ", message)
    if type(expected) is dict:
        if message is None:
            return mismatches("wrong answer", expected, got)
        return "unexpected error", f"expected no error\ngot      {message}"
    allowed = sorted(f"line {error.line}: {error.text}" for error in getattr(expected, "errors", expected))
    if not (message and any(message == text or message.startswith(text + ":") for text in allowed)):
        kind = "wrong error" if message else "missing error"
        return kind, f"expected {' or '.join(allowed)}\ngot      {message or 'no error'}"
    if type(expected) is set:
        return None
    if expected.index is not None and str(expected.index) not in re.findall(r"-?\d+", message)[1:2]:
        return "wrong error", f"expected the index {expected.index}\ngot      {message}"
    return mismatches("wrong stores before an error", expected.arrays, got.arrays)


def is_overlap_error(text: str, given: Input, got: Outcome) -> bool:
    """A kernel with a prange may refuse arguments that share an element. If it runs, its result must be right."""
    named = type(got) is Raised and re.search(r"ValueError: (.*) overlap", got.message)
    may_race = named and "prange" in text and not given.is_safe
    return bool(may_race) and set(re.findall(r"'(\w+)'", named[1])) == set(given.overlapping())


def is_later_error(text: str, expected: Expected, got: Outcome) -> bool:
    """An element that all iterations update is stored after the loop, so another error may come before its index's."""
    lines = text.splitlines()
    is_put_off = type(expected) is set and any(
        error.text == "IndexError" and re.search(r"shared\d*[\[.]", lines[error.line - 1]) for error in expected
    )
    return is_put_off and type(got) is Raised
