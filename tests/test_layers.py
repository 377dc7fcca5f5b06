"""Which part of the tree may use which: includes and imports run one way."""

import ast
import graphlib
import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from driver import ROOT

# Each stage of the compiler, and the stages that it may use. All may use libndt and base/.
STAGES = {
    "base": "",
    "syntax": "",
    "ir": "",
    "eval": "syntax ir",
    "check": "syntax ir eval",
    "analysis": "ir",
    "transform": "ir analysis",
    "lower": "ir",
    "emit": "syntax ir",
    "build": "syntax ir eval check transform lower emit",
    "host": "syntax ir eval check lower emit build include",
    "cli": "syntax ir eval check lower emit build include host",
    "include": "",
}
# A header that is not listed belongs to its folder alone.
OFFERED = {
    "base": "arena context diagnostics files numerals operators unicode",
    "syntax": "ast syntax",
    "ir": "intrinsics ir types",
    "eval": "eval",
    "check": "check",
    "analysis": "accesses affine dependence ends liveness ranges sharing updates",
    "transform": "transform",
    "lower": "lower",
    "emit": "emit",
    "build": "build cache toolchain",
    "host": "host",
    "include": "ndtc",
}
COMPILER = {f"transpiler/{stage}" for stage in STAGES}
LIBNDT = {"runtime", "runtime/include"}
FOLDERS = {
    "runtime/include": set(),
    "runtime": LIBNDT,
    **{
        f"transpiler/{stage}": LIBNDT | {f"transpiler/{each}" for each in ("base", *earlier.split())}
        for stage, earlier in STAGES.items()
    },
    "runtime/python/binding": LIBNDT,
    "runtime/python/core": LIBNDT | COMPILER - {"transpiler/cli"} | {"runtime/python/binding"},
}
SEARCHED = ("runtime", "runtime/include", "transpiler", "transpiler/include", "runtime/python/binding")

# Each package of the standard library, and the others that it may import.
PACKAGES = {"ops": "", "tiles": "", "scoped": "ops", "_loops": "", "_products": "_loops tiles"}


def includes_of(path: Path) -> list[str]:
    return re.findall(r'(?m)^#\s*include ["<](.*)[">]', path.read_text())


def test_every_folder_has_a_place() -> None:
    sources = [path for top in ("runtime", "transpiler") for path in ROOT.glob(f"{top}/**/*.[ch]")]
    assert {str(path.parent.relative_to(ROOT)) for path in sources} == {*FOLDERS, "transpiler/emit/support"}
    assert {path.parent.name for path in ROOT.glob("stdlib/**/*.py")} == set(PACKAGES)


@pytest.mark.parametrize("folder", FOLDERS)
def test_includes(folder: str) -> None:
    for path in (ROOT / folder).glob("*.[ch]"):
        for name in includes_of(path):
            blame = f"{folder}/{path.name} includes {name}"
            assert folder == "transpiler/syntax" or not name.startswith("tree_sitter"), blame
            places = ((ROOT / each / name).resolve() for each in (folder, *SEARCHED))
            header = next(filter(Path.is_file, places), path)  # the system's count as the file's own
            home = str(header.parent.relative_to(ROOT))
            if home != folder:
                assert home in FOLDERS[folder], blame
                assert home not in COMPILER or header.stem in OFFERED[header.parent.name].split(), blame


def test_tree_sitter_is_in_no_offered_header() -> None:
    for stem in OFFERED["syntax"].split():
        for name in includes_of(ROOT / f"transpiler/syntax/{stem}.h"):
            assert not name.startswith(("tree_sitter", "syntax/parser")), f"{stem}.h includes {name}"


def library_imports() -> dict[str, set[str]]:
    """By their names under ndt. The files are searched as text, since this Python may be too old to parse them."""
    return {
        f"{path.parent.name}.{path.stem}".removesuffix(".__init__"): set(
            re.findall(r"(?m)^(?:from|import) ndt\.([\w.]+)", path.read_text())
        )
        for path in ROOT.glob("stdlib/*/*.py")
    }


def device_of(module: str) -> str | None:
    found = re.search(r"\b(cpu|cuda)", module)
    return "cuda" if module.startswith("tiles") else found and found[1]


def test_the_standard_library() -> None:
    imports = library_imports()
    graphlib.TopologicalSorter(imports).prepare()  # which refuses a cycle
    for module, others in imports.items():
        package = module.partition(".")[0]
        for other in others:
            blame = f"{module} imports {other}"
            assert other.partition(".")[0] in (package, "cuda", *PACKAGES[package].split()), blame
            if package.startswith("_"):  # an op or a scoped function is for both devices
                assert device_of(other) in (None, device_of(module)), blame


def package_imports(node: ast.AST) -> Iterator[str]:
    """Those inside functions too, and not those that only a type checker follows."""
    if isinstance(node, ast.ImportFrom) and node.level:
        yield from [node.module] if node.module else (each.name for each in node.names)
    is_for_checker = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in node.orelse if is_for_checker else ast.iter_child_nodes(node):
        yield from package_imports(child)


def test_the_python_package() -> None:
    paths = ROOT.glob("runtime/python/ndt/*.py")
    imports = {path.stem: set(package_imports(ast.parse(path.read_text()))) for path in paths}
    graphlib.TopologicalSorter(imports).prepare()
    for module, others in imports.items():
        if module.startswith("_"):
            assert all(other.startswith("_") for other in others), f"{module} imports a public module"
