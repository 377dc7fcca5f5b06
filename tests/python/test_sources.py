"""Finding the text of a live function, wherever Python has it and whatever has happened to it since."""

import linecache

import ndt
import pytest
from driver import python


def test_notebook_cells(monkeypatch):
    """As IPython runs them: each is in linecache, and has no file."""
    names = {"__name__": "__main__"}

    def run(text):
        path = f"<cell-{len(linecache.cache)}>"
        monkeypatch.setitem(linecache.cache, path, (len(text), None, text.splitlines(True), path))
        exec(compile(text, path, "exec"), names)

    run("def helper(x):\n    return x + 1\n")
    run("import ndt\n@ndt.kernel\ndef f(x: int) -> int:\n    return helper(x)\n")
    assert names["f"](1) == 2
    run("def helper(x):\n    return x + 2\n")
    assert names["f"](1) == 3
    exec("@ndt.kernel\ndef g() -> int:\n    return 1\n", names)
    with pytest.raises(ndt.CompileError, match="cannot read the source of g"):
        names["g"]()


SCRIPT = """
from __future__ import annotations
import pathlib, ndt, helpers

def make(dtype):
    @ndt.kernel
    def f(x: dtype) -> dtype:
        return x * 100
    return f

@ndt.kernel
def g() -> int:
    return helpers.answer()

f = make(ndt.u8)
for path in (pathlib.Path(__file__), pathlib.Path(helpers.__file__)):
    path.write_text(path.read_text().replace("100", "101"))
print(f(3))
try:
    g()
except ndt.CompileError as error:
    print(error)
"""


def test_a_file_that_is_edited_while_it_runs(write):
    write("helpers.py", "def answer():\n    return 100\n")
    first, second = python(write("script.py", SCRIPT)).splitlines()
    assert first == "44"
    assert second.endswith("helpers.py:1: error: cannot read the source of answer: the file has changed since it ran")


def test_a_command_line_and_what_it_imports():
    script = (
        "import sys\nbefore = set(sys.modules)\nfrom ndt import kernel\n@kernel\ndef f(x: int) -> int:\n    return -x\n"
    )
    script += "print(f(2), {'typing', 'inspect', 'ast', 're', 'numpy', 'collections'} & (set(sys.modules) - before))"
    assert python("-c", script) == "-2 set()\n"


RELOADS = """
import importlib, pathlib, ndt, helpers

def make(helper):
    @ndt.kernel
    def f() -> int:
        return helper()
    return f

first = helpers.answer
print(make(first)())
pathlib.Path("helpers.py").write_text("# moved down\\ndef answer():\\n    return 2000\\n")
second = importlib.reload(helpers).answer
print(make(second)(), make(first)())
"""


def test_each_version_of_a_reloaded_module_keeps_its_text(write):
    write("helpers.py", "def answer():\n    return 1\n")
    assert python(write("script.py", RELOADS)) == "1\n2000 1\n"


def test_a_file_edited_before_ndt_is_imported(write):
    write("helpers.py", "def answer():\n    return 1\n")
    script = "import helpers\nopen('helpers.py', 'w').write('def answer():\\n    return 2\\n')\nimport ndt\n"
    script += "@ndt.kernel\ndef f() -> int:\n    return helpers.answer()\n"
    assert python(write("script.py", script + "try:\n    f()\nexcept ndt.CompileError as e:\n    print(e)\n")).endswith(
        "the file has changed since it ran\n"
    )


def test_lambdas_on_one_line():
    one, two, add = lambda: 1, lambda: 2, (lambda n: lambda x: x + n)(30)

    @ndt.kernel
    def f() -> tuple[int, int, int]:
        return one(), two(), add(4)

    assert f() == (1, 2, 34)


ANNOTATED = """
from __future__ import annotations
import ndt
T = ndt.f64

def make(T):
    def helper(x: T):
        return x
    return helper

helper = make(ndt.u8)

@ndt.kernel
def f(x: int) -> int:
    return helper(x)

try:
    f(300)
except ndt.CompileError as error:
    print(error)
"""


def test_a_name_that_only_an_annotation_has_is_never_taken_for_a_global(write):
    assert "script.py:7:19: error: 'T' belongs to a function around this one" in python(write("script.py", ANNOTATED))
