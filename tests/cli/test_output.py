"""What `emit` and `build -o` leave behind serves a build that knows nothing of ndtc."""

import os
import platform
import re
import shutil
from pathlib import Path

import pytest
from driver import (
    KERNELS,
    NDTC,
    ROOT,
    TARGETS,
    TESTS,
    Write,
    build,
    execute,
    find_nvcc,
    need_cuda_compiler,
    need_device,
    need_nvcc,
    need_program,
    output,
    succeed,
)
from loaded import WRITTEN, Module

EXPORTED = KERNELS / "exported.py"
# It knows only the generated header, and is valid as C and as C++.
HOST = r"""
#include "exported.h"

#include <stdio.h>

int main(void) {
    float data[] = {1, 2, 3, 4, 5, 6}, total = 0;
    int64_t count = 0;
    ndt_array2_f32 left_columns = {data, {2, 2}, {3, 1}};
    if (exported_scale(left_columns, 10) || exported_total_f32(left_columns, &total, &count)) return 1;
    printf("%g %d %g\n", total, (int)count, data[2]);
    if (!exported_scale(left_columns, 0)) return 1;
    puts(ndt_exported_error());
    return 0;
}
"""
HOST_OUTPUT = "120 4 3\nexported.py:10: AssertionError: a factor of zero\n"
TWICE = "from ndt import *\n@kernel\ndef f(x: Array1[int]) -> None:\n    for i in prange(len(x)):\n        x[i] *= 2\n"
STRICT = ["-Wall", "-Wextra", "-Werror"]
FOLDERS = [
    TESTS / "cases/core",
    TESTS / "cases/language",
    TESTS / "cases/dialect",
    TESTS / "cases/metal",
    KERNELS,
    ROOT / "examples",
]
SOURCES = [path for folder in FOLDERS for path in sorted(folder.glob("*.py")) if not path.name.startswith("cuda_")]


@pytest.fixture(scope="module", params=["gcc", "clang"])
def cc(request: pytest.FixtureRequest) -> str:
    return need_program(request.param)


@pytest.mark.parametrize("source", SOURCES, ids=lambda path: f"{path.parent.name}/{path.stem}")
@pytest.mark.sampled
def test_emitted_c_has_no_warnings(write: Write, cc: str, source: str) -> None:
    succeed("emit", source, "-o", ".")
    assert output(cc, *STRICT, "-fopenmp", "-I", source.parent, "-c", f"{source.stem}.c") == ""
    assert output(cc, *STRICT, "-fsyntax-only", "-xc++", f"{source.stem}.h") == ""


def test_emitted_cuda_builds_with_plain_nvcc(write: Write) -> None:
    need_nvcc()
    succeed("emit", "--target", "cuda", EXPORTED, "-o", ".")
    assert output(find_nvcc(), "-Werror", "all-warnings", "-c", "exported.cu") == ""
    assert output("gcc", *STRICT, "-fsyntax-only", "-xc", "exported.h") == ""


@pytest.mark.parametrize("device", TARGETS)
def test_emit_needs_no_compiler_and_holds_no_source_path(write: Write, device: str) -> None:
    shutil.copy(EXPORTED, ".")
    text = succeed("emit", "--target", device, EXPORTED, env={"CC": "/nonexistent", "NVCC": "/nonexistent"})
    assert "exported_scale" in text
    assert text == succeed("emit", "--target", device, "exported.py")


@pytest.mark.parametrize("flags", [["-O2", "-fopenmp"], ["-O0"]], ids=["OpenMP", "one thread"])
def test_a_c_host_compiles_the_emitted_source(write: Write, flags: list[str]) -> None:
    succeed("emit", EXPORTED, "-o", "new/folder")
    output("gcc", *flags, "-Inew/folder", write("host.c", HOST), "new/folder/exported.c", "-lm", "-o", "host")
    assert output("./host") == HOST_OUTPUT


def test_a_cxx_host_links_the_built_library(write: Write) -> None:
    succeed("build", EXPORTED, "-o", "out")
    assert sorted(os.listdir("out")) == ["exported.h", "libexported.so"]
    output(need_program("g++"), *STRICT, "-Iout", "-xc++", write("host.c", HOST), "-Lout", "-lexported", "-o", "host")
    assert output("./host", env={"LD_LIBRARY_PATH": "out"}) == HOST_OUTPUT


def test_two_modules_share_a_program(write: Write) -> None:
    for name in ("one", "two"):
        succeed("emit", shutil.copy(EXPORTED, f"{name}.py"), "-o", ".")
    write(
        "main.c", '#include "one.h"\n#include "two.h"\nint main(void) { return *ndt_one_error() + *ndt_two_error(); }\n'
    )
    output("gcc", "main.c", "one.c", "two.c", "-lm", "-o", "host")
    assert output("./host") == ""


def test_clang_builds_a_module(cache: Path) -> None:
    clang = need_program("clang")
    assert succeed("run", EXPORTED, "total_f32", [[1, 2], [3, 4]], env={"CC": clang}) == "(10.0, 4)\n"


@pytest.mark.parametrize("device", TARGETS)
def test_only_the_documented_symbols_are_exported(device: str) -> None:
    listing = output("nm", "-D", "--defined-only", build(EXPORTED, device))
    want = {"exported_scale", "exported_total_f32", "exported_total_f64", "ndt_exported_error", "ndt_module_descriptor"}
    want |= {"ndt_exported_synchronize"} if device == "cuda" else set()
    assert {line.split()[-1] for line in listing.splitlines()} == want


def test_the_descriptor_says_what_is_written() -> None:
    functions = Module(build(EXPORTED, "cpu")).functions
    written = {name: bool(function.params[0].flags & WRITTEN) for name, function in functions.items()}
    assert written == {"scale": True, "total_f32": False, "total_f64": False}


@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86-64 features")
def test_arch_decides_the_required_features() -> None:
    assert b"avx" not in Module(build(EXPORTED, "cpu", "--arch", "x86-64")).info.cpu_features
    assert b"avx2 " in Module(build(EXPORTED, "cpu", "--arch", "x86-64-v3")).info.cpu_features


def test_debug_information_names_the_python_lines(write: Write) -> None:
    source = write("my dir/twice.py", TWICE)
    library = succeed("build", "-g", "my dir/twice.py").strip()
    assert set(re.findall(r"twice\.py +(\d+) ", output("readelf", "-W", "--debug-dump=decodedline", library))) == {
        "3",
        "4",
        "5",
    }
    assert str(source) in output("objdump", "-dl", library)


def test_debug_information_cuda(write: Write) -> None:
    need_cuda_compiler()
    write("twice.py", TWICE)
    library = succeed("build", "-g", "--target", "cuda", "twice.py").strip()
    assert "twice.py" in output("readelf", "-W", "--debug-dump=decodedline", library)
    need_device("cuda")
    assert succeed("run", "-g", "--target", "cuda", "twice.py", "f", "[7,8,9]") == "x = [14, 16, 18]\n"


def test_a_debugger_stops_at_a_python_line(write: Write) -> None:
    write("twice.py", TWICE)
    commands = ["set breakpoint pending on", "break twice.py:5", "run", "continue", "print i", "print x.data[i]"]
    gdb = [need_program("gdb"), "-batch", "-nx", *(word for command in commands for word in ("-ex", command))]
    shown = execute(*gdb, "--args", NDTC, "run", "-g", "twice.py", "f", "[7,8,9]", env={"CC": "gcc -O0"})
    if "ptrace" in shown.stderr:
        pytest.skip("this system does not let gdb trace a process")
    assert re.search(r"5\s+x\[i\] \*= 2\n\$1 = 1\n\$2 = 8\n", shown.stdout), shown.stdout + shown.stderr


MANY = """\
from ndt import DType, PythonModule, SpecItem, all_dtypes, cname, ctype

mod = PythonModule()

@mod.compile_fn([SpecItem({"T": ctype(t), "N": n}, f"add_{n}_{cname(t)}") for t in all_dtypes for n in range(40)], pybind=True)
def add[T: DType, N: int](x: T) -> T:
    return x + N
"""  # noqa: E501


def test_four_hundred_instances(write: Write) -> None:
    module = Module(build(write("many.py", MANY), "cpu"))
    assert len(module.functions) == 400
    assert [name for name in module.functions if module.call(name, 2) != 2 + int(name.split("_")[1])] == []
