"""Past each limit comes a refusal with a place, inside a gigabyte. Times are for tools/bench."""

import functools
import re
import resource
from pathlib import Path

import pytest
from driver import NDTC, Result, ndtc
from large_files import GROWING, KERNEL, QUICK, SLOW, Files, elif_chain, import_chain, lines, nested_blocks, save


@functools.cache
def is_sanitized() -> bool:
    return b"__asan_init" in NDTC.read_bytes()


def cap_address_space() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def check(folder: Path, content: str | Files) -> Result:
    # AddressSanitizer reserves terabytes of addresses.
    return ndtc(
        "check", save(folder, content).name, cwd=folder, preexec_fn=None if is_sanitized() else cap_address_space
    )


# One of each kind. The others differ only in how fast they spend the same steps and memory.
TRIED = QUICK | {name: SLOW[name] for name in ("string doubling", "many modules", "long line after much memory")}


@pytest.mark.parametrize("name", TRIED)
def test_past_a_limit(name: str, tmp_path: Path) -> None:
    make, cause = TRIED[name]
    done = check(tmp_path, make())
    assert done.returncode == 1 and re.match(r"\w+\.py:\d+:\d+: error: ", done.stderr), done.stderr[:500]
    assert re.search(cause, re.sub(r"(?m)^    (?!help).*", "", done.stderr)), done.stderr[:500]


def test_the_file_itself_is_too_large(tmp_path: Path) -> None:
    assert "a.py is too large" in check(tmp_path, "#" * (8 << 20) + "\n").stderr


AT_A_LIMIT = {
    "size": lambda: "#" * ((8 << 20) - 1) + "\n",
    "brackets": lambda: "x = " + "[" * 200 + "]" * 200,
    "blocks": lambda: nested_blocks(99),
    "expression": lambda: "x = 1" + "+1" * 999,
    "f-strings": lambda: "x = " + "f'{" * 10 + "1" + "}'" * 10,
    "branches": lambda: KERNEL + elif_chain(1000) + "    return x\n",
    "parameters": lambda: f"def f({lines('a@@, ', 1000)}): pass",
    "name": lambda: "a" * 1000 + " = 1",
    "integer": lambda: f"x = {2**126 - 1}",
    "import depth": lambda: import_chain(100),
    "import cycle": lambda: {"a.py": "A = 1\nfrom b import B\n", "b.py": "from a import A\nB = A\n"},
    "recursion": lambda: "def f(n): return n and f(n - 1)\nf(499)",
}


@pytest.mark.parametrize("name", AT_A_LIMIT)
def test_at_a_limit(name: str, tmp_path: Path) -> None:
    done = check(tmp_path, AT_A_LIMIT[name]())
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("name", GROWING)
def test_a_large_file(name: str, tmp_path: Path) -> None:
    size, make = GROWING[name]
    done = check(tmp_path, make(size // 4))
    if name.startswith("errors"):
        assert done.stderr.count(" is not defined") == 20 and done.stderr.endswith("stopped after 20 errors\n")
    else:
        assert (done.returncode, done.stderr) == (0, "")
