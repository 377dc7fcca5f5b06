"""What an error says, and where it points."""

import re

import pytest
from driver import Write, refuse

HEAD = "from ndt import Array1, f32, i32, kernel\n\n"
DIALECT = "from ndt import *\nmod = PythonModule(includes=['#include <stdlib.h>'])\n"


def test_place_excerpt_caret_and_suggestion(write: Write) -> None:
    write("a.py", HEAD + "@kernel\ndef f(größe: int, total: int) -> int:\n    return größe + totl\n")
    first, excerpt, caret, advice = refuse("check", "a.py").splitlines()
    assert first == "a.py:5:20: error: name 'totl' is not defined"
    assert excerpt.strip() == "return größe + totl"
    assert caret.index("^") == excerpt.index("totl")
    assert "'total'" in advice


@pytest.mark.parametrize("command", [["check"], ["emit"], ["build"], ["run", "f"], ["bench", "f"]], ids=lambda c: c[0])
def test_each_command_reports_errors_without_colour_in_a_pipe(write: Write, command: list[str]) -> None:
    write("a.py", HEAD + "@kernel\ndef f() -> int:\n    return absent\n")
    report = refuse(command[0], "a.py", *command[1:])
    assert report.startswith("a.py:5:12: error: ")
    assert "\033" not in report


def test_several_errors_in_one_run(write: Write) -> None:
    write("a.py", HEAD + "".join(f"@kernel\ndef f{n}() -> int:\n    return absent{n}\n" for n in range(3)))
    assert re.findall(r"a\.py:(\d+):12: error", refuse("check", "a.py")) == ["5", "8", "11"]


def test_an_error_in_generic_code_names_the_instance_and_the_caller(write: Write) -> None:
    write("bits.py", "def low[T](x: T) -> T:\n    return x & 1\n")
    write("a.py", HEAD + "from bits import low\n@kernel\ndef f[T: (i32, f32)](x: T) -> T:\n    return low(x)\n")
    report = refuse("check", "a.py")
    assert report.count(": error: ") == 1
    assert "bits.py:2:" in report and "a.py:6:" in report
    assert re.search("note: .*f32", report)


def test_the_c_compiler_is_heard_at_the_python_line(write: Write) -> None:
    write("a.py", DIALECT + "@mod.compile_fn(pybind=True)\ndef f() -> int:\n    n: int = NOT_IN_STDLIB\n    return n\n")
    assert re.search(r"a\.py:5:.*error.*NOT_IN_STDLIB", refuse("build", "a.py"))


def test_an_undeclared_c_function_is_a_build_error(write: Write) -> None:
    write("a.py", DIALECT + "@mod.compile_fn(pybind=True)\ndef f() -> int:\n    return not_in_stdlib(1)\n")
    assert re.search(r"a\.py:5:.*error.*not_in_stdlib", refuse("build", "a.py"))


def test_a_missing_header_is_named(write: Write) -> None:
    write("a.py", DIALECT.replace("stdlib", "absent") + "@mod.compile_fn(pybind=True)\ndef f():\n    pass\n")
    assert re.search(r"a\.py:\d+:\d+: error: .*absent\.h", refuse("build", "a.py"))


def test_circular_imports(write: Write) -> None:
    write("a.py", "from b import B\nA = 1\n")
    write("b.py", "from a import A\nB = 2\n")
    assert "circular" in refuse("check", "a.py")


@pytest.mark.parametrize(
    ("source", "line", "cause"),
    [
        ("import scipy", 1, "scipy"),
        ("from ndt import prnage", 1, "did you mean 'prange'"),
        ("from ndt import vectorize\n@vectorize\ndef f(x): return x", "[12]", "vectorize"),
        ("from dataclasses import make_dataclass", 1, "make_dataclass"),
        ("text = open('a.py')", 1, "open"),
        ("x = [1, 2]\ny = x[2]", 2, "out of range"),
        ("x = {'a': 1}['b']", 1, "'b'"),
        ("x = 1 % 0", 1, "zero"),
        ("x = 10**100", 1, "too large"),
        ("assert 1 > 2, 'on purpose'", 1, "on purpose"),
        ("while True:\n    pass", "[12]", "steps"),
        ("def f(): return f()\nf()", 1, "recursion"),
        ("x = [0] * 10**12", 1, "memory|steps|large"),
        ("x = " + "(" * 5000 + "1" + ")" * 5000, 1, "nested"),
        ("x = 1" + "+1" * 50000, 1, "nested"),
        ("x = (1,\ny = 2", 1, "never closed"),
        ("x = 'open", 1, "unterminated"),
        (DIALECT + "@mod.compile_fn([SpecItem({}, 'g')] * 2, pybind=True)\ndef f(): pass", "[34]", "duplicate"),
        (DIALECT + "@mod.compile_fn([SpecItem({}, 'g(){}')])\ndef f(): pass", 3, "identifier"),
        (DIALECT + "@mod.compile_fn([SpecItem({}, 'g')], pybind=True)\ndef f[T](x: T): pass", "[34]", "parameter T"),
    ],
    ids=lambda value: str(value).removeprefix(DIALECT)[:24],
)
def test_module_level_error(write: Write, source: str, line: int | str, cause: str) -> None:
    write("a.py", source + "\n")
    report = refuse("check", "a.py")
    assert re.match(rf"a\.py:{line}:\d+: error: ", report), report
    assert re.search(cause, re.sub(r"(?m)^    (?!help).*", "", report)), report


def test_a_c_float_is_not_truncated_inside_integer_arithmetic(write: Write) -> None:
    source = (
        DIALECT.replace("stdlib", "math") + "@mod.compile_fn(pybind=True)\ndef f() -> int:\n    return 100 * M_PI\n"
    )
    line = source.count("\n")
    assert re.search(rf"a\.py:{line}:18: error: .*M_PI is not an integer", refuse("build", write("a.py", source)))


def test_running_out_of_memory_names_the_line(write: Write) -> None:
    path = write("a.py", "text = 'x' * 10**6\nmany = [text + str(n) for n in range(10**4)]\n")
    assert re.search(r"a\.py:2:\d+: error: out of memory", refuse("check", path))


def test_the_caret_allows_for_wide_characters(write: Write) -> None:
    write("a.py", HEAD + "@kernel\ndef f() -> int:\n    名前 = 未知\n")
    first, _, caret = refuse("check", "a.py").splitlines()
    assert first.startswith("a.py:5:10: ")
    assert caret == " " * (4 + len("    wide = ")) + "^~~~"


def test_an_error_in_a_library_function_stands_at_its_call(write: Write) -> None:
    write("b.py", HEAD + "import math\n@kernel\ndef f(x: f32) -> int:\n    a = math.sqr(x)\n    return math.fsum(x)\n")
    report = refuse("check", "b.py")
    assert re.findall(r"(\S+): error", report) == ["b.py:6:9", "b.py:7:12"]
    assert "<ndt>" not in report


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("y = [0] * n", "Annotated[list[T], N]"),
        ("y = {n: 1}", "a tuple, a struct or an array"),
        ("y = x.shap", "did you mean 'shape'"),
        ("y = sum(x[i] for i in range(n))", "write a for loop"),
        ("y = (n for _ in range(2))", "tuple(...)"),
        ("y = sorted((n, 1))", "write a loop"),
        ("y = f'{n}'", "print"),
        ("y = str(n)", "print"),
        ("y = n if n else None", "a bool beside it"),
        ("y = isinstance(n, int)", "type parameter"),
        ("y, *z = n, n, n", "t[1:]"),
        ("print(x)", "in a loop"),
        ("try: pass\n    finally: pass", "'assert' and 'raise'"),
        ("match n:\n        case 1: pass", "if"),
    ],
)
def test_unsupported_python_is_told_what_to_write(write: Write, line: str, advice: str) -> None:
    write("a.py", HEAD + f"@kernel\ndef f(x: Array1[f32], n: int) -> None:\n    {line}\n")
    report = refuse("check", "a.py")
    assert report.startswith("a.py:5:") and advice in report.partition("help: ")[2], report
