"""mypy and pyright accept the examples, and the stubs name all that the package has."""

import ast
import json
import re
import shutil
import sys

import ndt
import pytest
from driver import KERNELS, PACKAGE_PATH, ROOT, execute, succeed

CALLER = """
from typing import assert_type
import numpy as np
import ndt, bound
from heat import largest_change, step
from ops_0 import swish

u = np.zeros((3, 3), np.float32)
step(u, ndt.zeros((3, 3), dtype=ndt.f32), 0.1)
largest_change(u, u)
swish(u, beta=2, out=u)
ndt.load("heat.py", check=True).step(u, u, 0.1)
a = ndt.Array.arange(4, "d")
assert_type((2 * a.reshape(2, 2).T[::-1, None] + u).relu().clip(max=1), ndt.Array)
assert_type(ndt.divmod(a, 2), tuple[ndt.Array, ndt.Array])
assert_type(ndt.gelu(a, approximate=False, out=a), ndt.Array)
assert_type(ndt.sum(a, axis=0, keepdims=True).softmax().var(correction=1), ndt.Array)
assert_type(ndt.max.scan(a).cumulative_sum(include_initial=True), ndt.Array)
assert_type(ndt.blas.iamax(a), tuple[ndt.Array, ndt.Array])
ndt.halo.pack_scalar(u, [0], a)
np.from_dlpack(a)
assert_type(bound.echo(1, 2, 3, True)[1], tuple[int, float])
assert_type(bound.moved((1, 2)).y, float)
bound.step(u, bytearray(1))
bound.blend(u, 1, out=u)
"""
MISTAKES = """
import ndt, bound
ndt.zeros(3).relux()
ndt.Array.from_iterable()
bound.step(1.5, 2.5)
def f(x: ndt.Array2[ndt.f32]) -> None:
    print(x.shape[2])
ndt.fmaf(1.0, 2.0)
ndt.cuda.__shfl_sync(0.5, 1.0, 0)
"""


def errors_of(checker, files):
    if not (program := shutil.which(checker, path=f"{ROOT}/.venv/bin")):
        pytest.skip(f"there is no {checker}")
    env = {"PYTHONPATH": PACKAGE_PATH}
    if checker == "mypy":
        shown = execute(program, "--python-version", "3.12", "--check-untyped-defs", *files, env=env).stdout
        return re.findall(r"(?m)^(\S+):(\d+): error: (.*)", shown)
    shown = execute(
        program, "--pythonversion", "3.12", "--pythonpath", sys.executable, "--outputjson", *files, env=env
    ).stdout
    found = json.loads(shown)["generalDiagnostics"]
    return [
        (each["file"].rpartition("/")[2], str(each["range"]["start"]["line"] + 1), each["message"])
        for each in found
        if each["severity"] == "error"
    ]


@pytest.mark.skipif(not sys.executable.startswith(f"{ROOT}/.venv/"), reason="the checkers are in .venv")
@pytest.mark.parametrize("checker", ["mypy", "pyright"])
def test_the_checkers(checker, write):
    # transpose.py gives a helper its type arguments, which Python's typing cannot express.
    names = "heat mandelbrot nbody cuda_histogram cuda_mma embed/kernels pytorch/swiglu".split()
    texts = {f"{name.rpartition('/')[2]}.py": (ROOT / f"examples/{name}.py").read_text() for name in names}
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        blocks = re.findall(r"(?ms)^```python\n(.*?)^```$", page.read_text())
        wanted = [
            block
            for block in blocks
            if re.search("@kernel|@elementwise|@reduction", block) and "import" in block and "totl" not in block
        ]
        texts |= {f"{page.stem.replace('-', '_')}_{index}.py": block for index, block in enumerate(wanted)}
    succeed("build", KERNELS / "bound.py", "--bind", "python")
    files = [write(name, text).name for name, text in (texts | {"caller.py": CALLER, "mistakes.py": MISTAKES}).items()]
    errors = errors_of(checker, [*files, "bound.pyi"])
    assert {(file, line) for file, line, _ in errors} == {("mistakes.py", line) for line in "345789"}, errors


def declared(*stubs):
    nodes = [node for stub in stubs for node in ast.parse((PACKAGE_PATH / "ndt" / stub).read_text()).body]
    imported = {each.asname for node in nodes if isinstance(node, ast.ImportFrom) for each in node.names}
    variables = {node.target.id for node in nodes if isinstance(node, ast.AnnAssign)}
    return imported | variables | {node.name for node in nodes if isinstance(node, (ast.FunctionDef, ast.ClassDef))}


def test_every_name_of_the_language_runs_and_has_a_stub():
    own = {"kernel", "elementwise", "reduction", "PythonModule", "SpecItem"}
    for module, stubs in ((ndt, ("_language.pyi", "_ops.pyi")), (ndt.cuda, ("cuda.pyi",))):
        names = set(ndt._core.language_names(module.__name__))
        assert names - declared("_shared.pyi", *stubs) <= own
        assert names <= set(dir(module))
        assert all(hasattr(module, name) for name in names)
    with pytest.raises(NotImplementedError, match="ndt.cuda.lane_index has a meaning only in compiled code"):
        ndt.cuda.lane_index()


def test_each_stub_that_is_written_by_hand_is_of_a_name_of_the_language():
    names = {*ndt._core.language_names("ndt"), *ndt._core.language_names("ndt.cuda")}
    assert {name for name in declared("_builtins.pyi") if name and name[0] != "_"} <= names


def test_the_stub_of_each_class_is_whole():
    text = (PACKAGE_PATH / "ndt/_core.pyi").read_text() + (PACKAGE_PATH / "ndt/_ops.pyi").read_text()
    for kind in (ndt.Array, ndt.Buffer):
        assert [name for name in dir(kind) if name[0] != "_" and f"def {name}(" not in text] == []
