"""Holds the kernel files of cases/ and examples/ to the expectations in their comments."""

import functools
import re
from pathlib import Path

import pytest
from driver import IS_QUICK, ROOT, TESTS, build, need_device, refuse, succeed
from expectations import Expectation, assert_values, read_expectations, targets_of

EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
EXPECTED = [item for path in sorted((TESTS / "cases").rglob("*.py")) + EXAMPLES for item in read_expectations(path)]
CALLS = [item for item in EXPECTED if item.form != "refused"]
REFUSALS = [item for item in EXPECTED if item.form == "refused"]
BUILDS = sorted({(item.path, item.options) for item in CALLS} | {(path, ()) for path in EXAMPLES})
pytestmark = pytest.mark.optimised


def label(path: Path, *details: object) -> str:
    return "-".join([f"{path.parent.name}/{path.stem}", *(str(detail).lstrip("-") for detail in details)])


def marks_of(path: Path, device: str, options: tuple[str, ...]) -> list[pytest.MarkDecorator]:
    """nvcc takes a second for any file. A file of ops has many loops for each, which take either compiler long."""
    has_ops = path.parent.name == "ops"
    if device == "cuda":
        return [pytest.mark.slow] if options or has_ops else []
    return [pytest.mark.unoptimised] if has_ops and IS_QUICK else []


@pytest.mark.parametrize(
    ("path", "device", "options"),
    [
        pytest.param(path, device, options, id=label(path, *options, device), marks=marks_of(path, device, options))
        for path, options in BUILDS
        for device in targets_of(path)
    ],
)
def test_builds(path: Path, device: str, options: tuple[str, ...]) -> None:
    assert build(path, device, *options).read_bytes().startswith(b"\x7fELF")


@pytest.mark.parametrize(
    ("item", "device"),
    [
        pytest.param(
            item,
            device,
            id=label(item.path, item.line, item.call[0], device),
            marks=marks_of(item.path, device, item.options),
        )
        for item in CALLS
        for device in targets_of(item.path)
    ],
)
def test_call(item: Expectation, device: str) -> None:
    need_device(device)
    build(item.path, device, *item.options)
    command = ["run", "--target", device, *item.options, item.path, *item.call]
    if item.form in ("run", "unchecked"):
        assert_values(succeed(*command), item.text)
    elif item.form == "prints":
        assert item.text in succeed(*command).splitlines()
    else:
        message = refuse(*command)
        assert re.search(rf"{re.escape(item.path.name)}:\d+:.*(?i:{re.escape(item.text)})", message), message


@functools.cache
def errors_in(path: Path) -> list[tuple[int, str]]:
    report = refuse("check", path)
    return [(int(line), text) for line, text in re.findall(rf"{re.escape(path.name)}:(\d+):\d+: error: (.*)", report)]


@pytest.mark.parametrize("item", REFUSALS, ids=lambda item: label(item.path, item.line))
def test_refusal(item: Expectation) -> None:
    errors = errors_in(item.path)
    assert any(line == item.line and item.text.lower() in text.lower() for line, text in errors), errors


@pytest.mark.parametrize("path", sorted((TESTS / "cases" / "refused").glob("*.py")), ids=label)
def test_nothing_else_is_refused(path: Path) -> None:
    marked = {item.line for item in REFUSALS if item.path == path}
    assert [error for error in errors_in(path) if error[0] not in marked] == []
