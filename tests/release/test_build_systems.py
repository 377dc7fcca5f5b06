"""The example projects, and the Makefile of the docs, build with ndtc and follow its depfile."""

import os
import platform
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from driver import NDTC, ROOT, need_program, output

ARCH = "x86-64" if platform.machine() == "x86_64" else "armv8-a"


@pytest.fixture
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """The current folder, whose path has a space. The ndtc on the PATH logs its arguments in `calls`."""
    folder = tmp_path / "my project"
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/ndtc").write_text(f'#!/bin/sh\necho "$*" >>"{folder}/calls"\nexec "{NDTC}" "$@"\n')
    (folder / "bin/ndtc").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}/bin:{ROOT}/.venv/bin:{os.environ['PATH']}")
    monkeypatch.chdir(folder)
    return folder


def check_result(host: Path, side: float) -> None:
    expected = np.convolve([0, 8, 0, 16, 32, 8], [side, 1 - 2 * side, side], "valid")
    assert [float(line) for line in output(host, cwd="/").split()] == expected.tolist()


def check_rebuilding(source: Path, host: Path, *build: object) -> None:
    output(*build)
    check_result(host, 0.25)
    linked = host.stat().st_mtime_ns
    output(*build)
    assert host.stat().st_mtime_ns == linked
    (call,) = (line for line in Path("calls").read_text().splitlines() if line.startswith("build "))
    assert call.endswith(f"--arch {ARCH}")

    weights = source / "weights.py"
    weights.write_text(weights.read_text().replace("0.25", "0.125"))
    output(*build)
    check_result(host, 0.125)


def test_meson(project: Path) -> None:
    """As a subproject, since there the library's path is more than its name."""
    source = shutil.copytree(ROOT / "examples/meson", project / "subprojects/smooth")
    Path("meson.build").write_text("project('outer')\nsubproject('smooth')\n")
    output(need_program("meson"), "setup", "build", f"-Dsmooth:arch={ARCH}")
    check_rebuilding(source, project / "build/subprojects/smooth/host", need_program("ninja"), "-C", "build")


@pytest.mark.parametrize(("generator", "tool"), [("Ninja", "ninja"), ("Unix Makefiles", "make")])
def test_cmake(project: Path, prefix: Path, generator: str, tool: str) -> None:
    cmake, _ = need_program("cmake"), need_program(tool)
    source = shutil.copytree(ROOT / "examples/cmake", project / "source")
    found = f"-DCMAKE_PREFIX_PATH={prefix}", f"-DNDTC_EXECUTABLE={project}/bin/ndtc"
    output(cmake, "-S", source, "-B", "build", "-G", generator, f"-DKERNEL_ARCH={ARCH}", *found)
    check_rebuilding(source, project / "build/host", cmake, "--build", "build")


def test_make(project: Path) -> None:
    make = need_program("make"), f"ARCH={ARCH}"
    shutil.copytree(ROOT / "examples/meson", project, dirs_exist_ok=True)
    (rules,) = re.findall(r"(?ms)^```make\n(.*?)^```$", (ROOT / "docs/build-systems.md").read_text())
    Path("Makefile").write_text(rules)
    check_rebuilding(project, project / "host", *make)

    # The depfile still names the import that is gone.
    Path("weights.py").unlink()
    kernels = Path("kernels.py")
    kernels.write_text(kernels.read_text().replace("from weights import CENTRE, SIDE", "CENTRE, SIDE = 0.0, 0.5"))
    output(*make)
    check_result(project / "host", 0.5)
