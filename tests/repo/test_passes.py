"""The IR says what it means, so the passes have no need to look at names or at the text that they emit."""

import re
from pathlib import Path

import pytest
from driver import ROOT

PASSES = sorted(
    path
    for folder in ("ir", "analysis", "transform", "lower")
    for path in (ROOT / "transpiler" / folder).rglob("*.[ch]")
)
TEXT_TESTS = "same_text|starts_with|is_one_of|strings_contain|intrinsic_find|strn?cmp|strstr|strr?chr|strpbrk|memmem"


def code_of(path: Path) -> str:
    return re.sub(r"//.*", "", path.read_text())


def test_no_pass_compares_a_name_with_a_string() -> None:
    call_with_literal = re.compile(rf"""\b(?:{TEXT_TESTS})\([^;()]*["']""")
    assert call_with_literal.search('same_text(expr->field.name, "strides")')
    assert len(PASSES) > 50
    assert [(path.name, found) for path in PASSES for found in call_with_literal.findall(code_of(path))] == []


def test_nothing_searches_the_emitted_source() -> None:
    search = re.compile(rf"\b(?:{TEXT_TESTS})\([\w>.-]*(?:emitted(?:->|\.)source|code\.data|support\b)")
    assert search.search('strstr(job->emitted->source, "#pragma omp")')
    assert [path.name for path in (ROOT / "transpiler").rglob("*.c") if search.search(code_of(path))] == []


@pytest.mark.parametrize("folder", ["transform", "lower"])
def test_each_pass_opens_with_an_example(folder: str) -> None:
    """An example is indented inside the opening comment. The file that only runs the others has none."""
    paths = [path for path in (ROOT / "transpiler" / folder).rglob("*.c") if path.stem != folder]
    openings = {path.name: re.match(r"(?://.*\n)*", path.read_text())[0] for path in paths}
    assert [name for name, opening in openings.items() if "\n//     " not in opening] == []
