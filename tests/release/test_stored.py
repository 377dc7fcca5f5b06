"""What users made with the last release, really built by it, works with this build."""

import fcntl
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from driver import KERNELS, NDTC, PRELOAD, ROOT, SUPPORT, Write, execute, need_program, output, python, succeed
from workloads import OF_LIBRARY

pytestmark = [pytest.mark.slow, pytest.mark.unoptimised]

RELEASE = "26637d2"
NO_COMPILER = {"CC": "absent", "NVCC": "absent", "NDT_CACHE_DIR": "/dev/null"}


@pytest.fixture(scope="session")
def release() -> Path:
    """The release's tree, with its build in build/. $NDT_RELEASE names one for a machine that cannot make it."""
    if "NDT_RELEASE" in os.environ:
        return Path(os.environ["NDT_RELEASE"]).absolute()
    if execute(need_program("git"), "-C", ROOT, "cat-file", "-e", RELEASE).returncode:
        pytest.skip(f"this checkout lacks the history back to {RELEASE}")
    tree = ROOT / f"build-release-{RELEASE}"
    tree.mkdir(exist_ok=True)
    with open(tree / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (tree / "build/build.ninja").is_file():
            output("git", "-C", ROOT, "archive", "-o", tree / "source.tar", RELEASE)
            output("tar", "-xf", "source.tar", cwd=tree)
            shutil.copytree(ROOT / "subprojects/packagefiles", tree / "subprojects/packagefiles", dirs_exist_ok=True)
            options = "-Doptimization=0", "-Ddebug=false", "-Dwerror=false", "-Dpython=disabled", "-Dtests=disabled"
            output(need_program("meson"), "setup", "build", *options, cwd=tree)
        output("ninja", "-C", "build", cwd=tree)
    return tree


def work(*args: object, **env: object) -> None:
    python(SUPPORT / "workloads.py", *args, env={"NDTC": NDTC, **env})


@pytest.mark.parametrize("name", OF_LIBRARY)
def test_a_bundle_and_its_record(name: str, target: str, release: Path, write: Write) -> None:
    old = release / "build/ndtc"
    work(name, target, NDTC=old, NDT_RECORD="used", LD_PRELOAD=None)
    output(old, "bundle", "-o", "old", "--used", "used", "--target", target)
    work(name, target, "--bundle", "old", **NO_COMPILER)
    succeed("bundle", "-o", "new", "--used", "used", "--target", target)
    work(name, target, "--bundle", "new", **NO_COMPILER)


def test_a_kernel_file(target: str, release: Path, write: Write) -> None:
    old, source = release / "build/ndtc", KERNELS / "stored.py"
    output(old, "build", source, "-o", ".", "--target", target)
    work("kernels", target, "--module", "./libstored.so", **NO_COMPILER)
    output(old, "bundle", "-o", "old", source, "--target", target)
    work("kernels", target, "--bundle", "old", **NO_COMPILER)


def test_a_program_that_was_linked_to_the_release(target: str, release: Path, write: Write) -> None:
    example, libraries = release / "examples/embed", ("transpiler/libndtc.so.0", "runtime/libndt.so.0")
    headers = (f"-I{header.parent}" for header in release.glob("*/include/ndt*.h"))
    output("gcc", example / "embed.c", *headers, *(release / "build" / name for name in libraries), "-o", "embed")
    env = {"LD_LIBRARY_PATH": ":".join(str((NDTC.parent / name).parent) for name in libraries), "LD_PRELOAD": PRELOAD}
    a = np.arange(12.0).reshape(3, 4)
    x = a[:, ::-2].T - a[0, :3]
    total = (x / (1 + np.exp(-8 * (x - 4)))).sum()
    assert f"total {total:.2f}" in output("./embed", example / "kernels.py", target, env=env).splitlines()
