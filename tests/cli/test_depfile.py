"""Make and Ninja read a depfile's paths as text, and it names all that a build read."""

import os
from pathlib import Path

import pytest
from driver import NDTC, Write, execute, need_program, output, refuse, succeed

pytestmark = pytest.mark.unoptimised

MAIN = "from ndt import kernel\nfrom leaf import N\n@kernel\ndef f() -> int:\n    return N\n"
NATIVE = """\
from ndt import PythonModule, i64
mod = PythonModule(includes=["#include <far.h>"])
def from_library() -> i64: ...
@mod.compile_fn(pybind=True)
def f() -> i64:
    return from_library()
mod.compile("gcc", [], ["-lfar"])
"""
COMMAND = f"'{NDTC}' build a.py -I \"$$FOLDER\" -o out --depfile a.d"


def make_later(path: Path) -> None:
    later = os.stat("out/liba.so").st_mtime + 10
    os.utime(path, (later, later))


@pytest.mark.parametrize("folder", ["my $ library", "arch=x86", "a#b:c", "100% [x]", "~", "é+(1)"])
def test_make(write: Write, folder: str) -> None:
    make, env = need_program("make"), {"FOLDER": folder}
    write("a.py", MAIN)
    leaf = write(f"{folder}/leaf.py", "N = 1\n")
    write("Makefile", f"out/liba.so:\n\t{COMMAND}\n-include a.d\n")
    for _ in ("a miss", "a hit"):
        output(make, "--always-make", env=env)
        assert execute(make, "--question").returncode == 0
    make_later(leaf)
    assert execute(make, "--question").returncode == 1


@pytest.mark.parametrize("folder", ["my $ library", "arch=x86", "a#b:c", "100% [x]"])
def test_ninja(write: Write, folder: str) -> None:
    ninja = need_program("ninja")
    write("a.py", MAIN)
    leaf = write(f"{folder}/leaf.py", "N = 1\n")
    write("build.ninja", f"rule ndtc\n command = {COMMAND}\n depfile = a.d\nbuild out/liba.so: ndtc a.py\n")
    output(ninja, env={"FOLDER": folder})
    assert "no work to do" in output(ninja, "-n")
    make_later(leaf)
    assert "no work to do" not in output(ninja, "-n")


@pytest.mark.parametrize("folder", ["a;touch b", "a|b", "a\\b", "a\nb", "a\tb"])
def test_a_path_that_has_no_spelling(write: Write, folder: str) -> None:
    write("a.py", MAIN)
    write(f"{folder}/leaf.py", "N = 1\n")
    assert "a depfile cannot name" in refuse("build", "a.py", "-I", folder, "-o", "out", "--depfile", "a.d")
    assert not Path("a.d").exists()


def test_headers_and_libraries_wherever_they_lie(write: Write) -> None:
    header = write("system/far.h", "long from_library(void);\n")
    output("gcc", "-fPIC", "-c", write("far.c", "long from_library(void) { return 1; }"))
    output("ar", "rc", "system/libfar.a", "far.o")
    places = {"C_INCLUDE_PATH": header.parent, "LIBRARY_PATH": header.parent}
    succeed("build", write("a.py", NATIVE), "-o", "out", "--depfile", "a.d", env=places)
    listed = {os.path.realpath(word) for word in Path("a.d").read_text().splitlines()[0].split()[1:]}
    assert {str(header), str(header.with_name("libfar.a")), "/usr/include/stdint.h"} <= listed
    assert all(map(os.path.isfile, listed))
