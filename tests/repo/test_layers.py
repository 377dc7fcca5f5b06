"""Which part of the tree may use which: includes, calls and imports run one way."""

import ast
import graphlib
import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from driver import NDTC, ROOT, output

# libndt's folders, lowest first. Each uses only itself and those before it.
RUNTIME = [f"runtime/{name}" for name in "include abi base device array plan module apply routines".split()]
# Where a folder's files have an order too. Those in one group may call each other: an op may copy, and a copy is an op.
FILES = {
    "runtime/module": "faults record loops heap interrupt services call openmp migrate loader library dispatch bundle",
    "runtime/apply": "call,map,assign reduce product op",
}
FOR_STAGES = RUNTIME[:3]

# Each folder of the compiler, and the others that it may use. All may use base/.
STAGES = {
    "base": "",
    "syntax": "",
    "ir": "",
    "eval": "syntax ir",
    "check": "syntax ir eval",
    "analysis/ranges": "ir",
    "analysis": "ir analysis/ranges",
    "transform": "ir analysis/ranges analysis",
    "transform/arrays": "ir analysis/ranges analysis transform",
    "transform/schedule": "ir analysis/ranges analysis transform",
    "lower": "ir analysis/ranges analysis transform",
    "lower/cpu": "ir transform lower",
    "lower/cuda": "ir transform lower",
    "emit": "syntax ir",
    "emit/support": "",
    "emit/support/cuda": "",
    "build": "syntax ir eval check transform lower emit",
    "include": "",
    "prebuilt": "",
    "host": "syntax ir eval check lower emit build include prebuilt",
    "bundle": "ir check emit build host",
    "cli": "syntax ir eval check lower emit build include prebuilt host bundle",
}
# What the folders around the stages need of libndt besides. A build asks which GPU there is.
MORE_RUNTIME = {"build": ["runtime/device"], "prebuilt": RUNTIME, "host": RUNTIME, "bundle": RUNTIME, "cli": RUNTIME}
# A header that is not listed belongs to its stage alone.
OFFERED = {
    "base": "arena context diagnostics files numerals operators unicode",
    "syntax": "ast syntax",
    "ir": "intrinsics ir types",
    "eval": "complex eval",
    "check": "check",
    "analysis": "accesses affine dependence ends independence liveness sharing updates",
    "ranges": "ranges",
    "transform": "cleanup inline nest ordered products transform",
    "lower": "lower",
    "emit": "emit",
    "build": "build cache gpu_toolchain output toolchain",
    "include": "ndtc",
    "prebuilt": "prebuilt",
    "host": "host",
    "bundle": "bundle",
}
COMPILER = [f"transpiler/{stage}" for stage in STAGES]
FOLDERS = {
    **{folder: RUNTIME[:index] for index, folder in enumerate(RUNTIME)},
    **{
        f"transpiler/{stage}": [
            *FOR_STAGES,
            *MORE_RUNTIME.get(stage, []),
            *(f"transpiler/{each}" for each in ("base", *earlier.split())),
        ]
        for stage, earlier in STAGES.items()
    },
    "python/binding": RUNTIME,
    "python/core": [*RUNTIME, *COMPILER[: COMPILER.index("transpiler/bundle")], "python/binding"],
}
SEARCHED = (".", "runtime/include", "transpiler", "transpiler/include", "python/binding")

# Each package of the standard library, and the others that it may import. `_abi`, `_arrays` and `cuda` are
# the compiler's own.
PACKAGES = {
    "ops": "",
    "tiles": "",
    "scoped": "ops",
    "_tuning": "_abi",
    "_loops": "_abi _tuning",
    "_products": "_abi _arrays _tuning _loops tiles ops",
    "numpy": "_arrays _products ops",
    "_numba": "",
    "random": "ops",
}
TESTS = "arrays c cases cli codegen differential front fuzz language numpy python release repo support"


def includes_of(path: Path) -> list[str]:
    return re.findall(r'(?m)^#\s*include ["<](.*)[">]', path.read_text())


def folders_with(*patterns: str) -> set[str]:
    return {str(path.parent.relative_to(ROOT)) for pattern in patterns for path in ROOT.glob(pattern)}


def test_every_folder_has_a_place() -> None:
    assert folders_with(*(f"{top}/**/*.[ch]" for top in ("runtime", "transpiler", "python"))) == set(FOLDERS)
    by_device = {f"stdlib/{package}/{device}" for package in ("_loops", "_products") for device in ("cpu", "cuda")}
    packages = {f"stdlib/{package}" for package in PACKAGES if not (ROOT / f"stdlib/{package}.py").exists()}
    assert folders_with("stdlib/**/*.py") == {"stdlib", *packages, *by_device}
    assert folders_with("tests/*/*.py", "tests/*/*.c") | {"tests/cases"} == {f"tests/{name}" for name in TESTS.split()}
    assert [path.name for path in ROOT.glob("tests/*.py")] == ["conftest.py"]


@pytest.mark.parametrize("folder", FOLDERS)
def test_includes(folder: str) -> None:
    for path in (ROOT / folder).glob("*.[ch]"):
        for name in includes_of(path):
            blame = f"{folder}/{path.name} includes {name}"
            assert folder == "transpiler/syntax" or not name.startswith("tree_sitter"), blame
            places = ((ROOT / each / name).resolve() for each in (folder, *SEARCHED))
            header = next(filter(Path.is_file, places), path)  # the system's count as the file's own
            home = str(header.parent.relative_to(ROOT))
            assert home == folder or home in FOLDERS[folder], blame
            if home in COMPILER and not f"{folder}/".startswith(f"{home}/"):
                assert header.stem in OFFERED[header.parent.name].split(), blame


def place_of(source: str) -> tuple[int, int]:
    """How high a file of libndt stands: its folder's place, and its own where the folder has an order."""
    folder, _, name = source.removesuffix(".c").rpartition("/")
    groups = [group.split(",") for group in FILES.get(folder, name).split()]
    return RUNTIME.index(folder), next(index for index, group in enumerate(groups) if name in group)


def test_no_call_in_libndt_goes_upward() -> None:
    """ndt.h declares functions of every layer, so the includes cannot show this."""
    objects = NDTC.parent / "runtime/libndt-internal.a.p"
    if not objects.is_dir():
        pytest.skip("the build's object files are not here")
    defined, used = {}, []
    for path in ROOT.glob("runtime/*/*.c"):
        source = str(path.relative_to(ROOT))
        for line in output("nm", "-gP", objects / f"{path.parent.name}_{path.name}.o").splitlines():
            symbol, kind = line.split()[:2]
            if kind == "U":
                used.append((source, symbol))
            elif symbol.startswith("ndt_"):
                defined[symbol] = source
    calls = [(source, symbol) for source, symbol in used if symbol in defined]
    assert len(calls) > 100
    assert [(source, symbol) for source, symbol in calls if place_of(defined[symbol]) > place_of(source)] == []


def test_tree_sitter_is_in_no_offered_header() -> None:
    for stem in OFFERED["syntax"].split():
        for name in includes_of(ROOT / f"transpiler/syntax/{stem}.h"):
            assert not name.startswith(("tree_sitter", "syntax/parser")), f"{stem}.h includes {name}"


def library_imports() -> dict[str, set[str]]:
    """By their names under ndt. The files are searched as text, since this Python may be too old to parse them."""
    return {
        ".".join(path.relative_to(ROOT / "stdlib").with_suffix("").parts).removesuffix(".__init__"): set(
            re.findall(r"(?m)^(?:from|import) ndt\.([\w.]+)", path.read_text())
        )
        for path in ROOT.glob("stdlib/**/*.py")
    }


def device_of(module: str) -> str | None:
    found = re.search(r"\b(cpu|cuda)\b", module)
    return "cuda" if module.startswith("tiles") else found and found[1]


def test_the_standard_library() -> None:
    imports = library_imports()
    # NumPy's functions call each other as users do, through their package. Any other cycle is refused.
    graphlib.TopologicalSorter({module: others - {"numpy"} for module, others in imports.items()}).prepare()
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
    paths = ROOT.glob("python/ndt/*.py")
    imports = {path.stem: set(package_imports(ast.parse(path.read_text()))) for path in paths}
    graphlib.TopologicalSorter(imports).prepare()
    for module, others in imports.items():
        if module.startswith("_"):
            assert all(other.startswith("_") for other in others), f"{module} imports a public module"
