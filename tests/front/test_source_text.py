"""Files as people save them, syntax judged by CPython, and text that must stay text."""

import ast
import random
import re

import pytest
from driver import TESTS, Write, execute, ndtc, refuse, succeed

SOURCE = """\
# café
from ndt import kernel
@kernel
def f(é: int) -> int:
    if é:
        é = (é +  # a comment
 1)
    return é * \\
        2
"""
SAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "form feed": lambda text: text.replace("@", "\f@").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "BOM and a stale declaration": lambda text: text.replace("# café", "# coding: latin-1").encode("utf-8-sig"),
    "Latin-1": lambda text: text.replace("# café", "# coding: latin-1").encode("latin-1"),
    "decomposed accent": lambda text: text.replace("(é:", "(e\u0301:").encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_the_way_a_file_is_saved_changes_nothing(write: Write, form: str) -> None:
    assert succeed("run", write("a.py", SAVED[form](SOURCE)), "f", 4) == "10\n"
    write("a.py", SAVED[form](SOURCE.replace("2\n", "absent\n")))
    assert refuse("check", "a.py").startswith("a.py:9:")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (SOURCE.encode("utf-16"), "UTF-16"),
        (SOURCE.encode("utf-16-le"), "UTF-16"),
        (SOURCE.encode("latin-1"), "UTF-8"),
        (SOURCE.encode() + b"#\0\n", "NUL"),
        (b"# coding: klingon\n", "the encoding 'klingon' is not supported"),
        (b"# coding: utf-16\n", "the encoding 'utf-16' is not supported"),
        (b"# coding: shift_jis\n", "the encoding 'shift-jis' is not supported"),
        ("x\u200b = 1\n".encode(), "U+200B"),
    ],
    ids=[
        "UTF-16",
        "UTF-16 without BOM",
        "undeclared Latin-1",
        "NUL",
        "unknown",
        "wide",
        "no backslash",
        "zero-width space",
    ],
)
def test_unreadable_text(write: Write, content: bytes, cause: str) -> None:
    assert cause in refuse("check", write("a.py", content)).splitlines()[0].partition("error:")[2]


LATIN_1 = "latin-1 Latin_1 latin1 latin L1 iso-8859-1 ISO8859_1 iso-latin-1 latin-1-unix iso-8859-1-unix"


@pytest.mark.parametrize(
    ("names", "text"),
    [
        (LATIN_1, "café\x80ÿ"),
        ("cp1252 windows-1252 Windows_1252 cp1252-*-", "café €"),
        ("ascii us-ascii", "plain"),
        ("utf-8 UTF8 utf_8 utf-8-unix", "é核"),
        ("iso8859_15", "€"),
        ("koi8-r cp1251", "ядро"),
        ("euc_jp gbk big5hkscs", "核"),
    ],
)
def test_a_declared_encoding_is_read_as_cpython_reads_it(write: Write, names: str, text: str) -> None:
    for name in names.split():
        header = f"#!/usr/bin/env python3\r\n# -*- coding: {name} -*-\r\n".encode()
        content = header + f"text = '{text}'\r\n".encode(name.removesuffix("-unix").replace("iso-latin", "latin"))
        assert ast.parse(content).body[0].value.value == text
        succeed("check", write("a.py", content + f"assert text == {text!a}\n".encode()))


@pytest.mark.parametrize("name", ["macintosh", "mac_cyrillic", "big5", "windows-1258", "gb18030"])
def test_an_encoding_that_iconv_reads_otherwise_than_cpython(write: Write, name: str) -> None:
    assert "is not supported" in refuse("check", write("a.py", f"# coding: {name}\n"))


@pytest.mark.parametrize(("name", "byte"), [("cp1252", 0x81), ("ascii", 0xC3), ("euc-jp", 0xA4)])
def test_a_byte_outside_the_declared_encoding(write: Write, name: str, byte: int) -> None:
    write("a.py", f"# coding: {name}\r\nx = 1\r\n# ab".encode() + bytes([byte]))
    wanted = f"a.py:3:5: error: the byte {byte:#x} is not valid in the encoding '{name}'"
    assert refuse("check", "a.py").splitlines()[0] == wanted


def test_each_bad_line_is_reported(write: Write) -> None:
    bad = {2: "    a = 010", 3: "    if a", 5: "    f(a=1, b)", 7: "x = 1 +", 8: "for 1 in a: pass"}
    good = {1: "def unused():", 4: "        pass", 6: "y = 2"}
    report = refuse("check", write("a.py", "".join(f"{text}\n" for _, text in sorted((bad | good).items()))))
    assert [int(line) for line in re.findall(r"a\.py:(\d+):\d+: error", report)] == list(bad)


@pytest.mark.parametrize(
    "source",
    ["from a import b, c d", "x = [1, 2,\n    3,, 4]", "x = a +", "if a +* b: pass", "def f(a b): pass", "x = = 1"],
)
def test_a_syntax_error_is_placed_where_cpython_places_it(write: Write, source: str) -> None:
    with pytest.raises(SyntaxError) as caught:
        ast.parse(source)
    assert refuse("check", write("a.py", source).name).startswith(f"a.py:{caught.value.lineno}:{caught.value.offset}: ")


def random_expression(rng: random.Random, depth: int) -> str:
    if not depth:
        return rng.choice(["a", "b", "c", "-a", "~b", "3", "5"])
    left, right = (random_expression(rng, depth - 1) for _ in range(2))
    joints = ["+", "-", "*", "&", "|", "^", "&", "^", "<", "==", "and", "or", "% 7 +", "// 3 -", "if a > c else"]
    text = f"{left} {rng.choice(joints)} {right}"
    return f"({text})" if rng.random() < 0.3 else text


def test_random_expressions_mean_what_they_mean_to_cpython(write: Write) -> None:
    rng = random.Random(0)
    expressions = [random_expression(rng, 3) for _ in range(200)]
    body = "".join(f"    out[{i}] = {text}\n" for i, text in enumerate(expressions))
    write("a.py", f"from ndt import *\n@kernel\ndef f(a: int, b: int, c: int, out: Array1[int]):\n{body}")
    for a, b, c in [(6, -11, 0), (-3, 12, 9), (1, 1, 1)]:
        got = ast.literal_eval(succeed("run", "a.py", "f", a, b, c, "zeros(200)").removeprefix("out = "))
        want = {text: eval(text, {"a": a, "b": b, "c": c}) for text in expressions}
        assert dict(zip(expressions, got, strict=True)) == want


def test_a_mutated_file_is_compiled_or_refused(write: Write) -> None:
    rng = random.Random(0)
    for name in ["core/heat.py", "core/cpu_spec_tables.py", "language/control.py"] * 30:
        words = re.split(r"\b", re.sub("#.*\n", "", (TESTS / "cases" / name).read_text()))
        place = rng.randrange(len(words))
        words[place] = rng.choice(words[place % 2 :: 2])
        done = ndtc("emit", write("a.py", "".join(words)), "--target", rng.choice(["cpu", "cuda"]))
        assert done.returncode == 0 or re.search(r"a\.py:\d+:\d+: error", done.stderr), "".join(words)
        assert "internal" not in done.stderr


HOSTILE = [
    "*/ #error escaped /*",
    "ends in a backslash \\",
    '"); abort(); ("',
    "%s%n%d",
    "??/",
    "two\n#error lines",
    "é核",
]


@pytest.mark.parametrize("options", [[], ["-g"]], ids=["plain", "-g"])
def test_docstrings_and_messages_stay_text(write: Write, options: list[str]) -> None:
    functions = [
        f"@kernel\ndef f{i}(n: int):\n    {text!r}\n    assert n, {text!r}\n" for i, text in enumerate(HOSTILE)
    ]
    write("a.py", f"{HOSTILE[0]!r}\nfrom ndt import kernel\n" + "".join(functions))
    succeed("build", "a.py", "-o", "out", *options)
    for i, text in enumerate(HOSTILE):
        assert refuse("run", "a.py", f"f{i}", 0, *options).endswith(f"AssertionError: {text}\n")
    assert execute("gcc", "-std=c11", "-Werror", "-Wall", "-fsyntax-only", "-xc", "out/a.h").stderr == ""


@pytest.mark.parametrize("name", ["my-kernel", "2d", "a b", 'q"%s%n\\', "x\n#error y", "ядро", "int", "-o", "@list"])
def test_file_names_stay_text(write: Write, name: str) -> None:
    write(f"{name}.py", "from ndt import kernel\n@kernel\ndef f(n: int) -> int:\n    assert n\n    return n\n")
    assert succeed("run", "-g", f"./{name}.py", "f", 4) == "4\n"
    assert f"{name}.py:4: AssertionError" in refuse("run", "-g", f"./{name}.py", "f", 0)
