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
DESCRIBER = r"""
#include <ndt.h>
#include <stdio.h>
#include <string.h>
int main(int argc, char **argv) {
    ndt_module *module;
    const ndt_op *line;
    if (ndt_module_open(argv[argc - 1], &module) || ndt_module_find_op(module, "line", &line)) return 1;
    for (const ndt_op_param *p = ndt_op_describe(line)->params, *end = p + 3; p < end; p++)
        printf("%s %#x %d, ", p->name, p->dtypes, (int)p->fallback);
    const ndt_module_info *info = ndt_module_describe(module);
    const ndt_layout *place = &info->layouts[0].fields[1];
    printf("%s %s %d, ", place->name, strchr(place->name, 0) + 1, place->fields[1].offset);
    printf("%d", info->reductions[1].element_count);
    ndt_module_close(module);
}
"""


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


def run_linked(release: Path, source: Path, *args: object) -> str:
    """Builds a program against the release, and runs it with this build's libraries."""
    libraries = "transpiler/libndtc.so.0", "runtime/libndt.so.0"
    headers = (f"-I{header.parent}" for header in release.glob("*/include/ndt*.h"))
    output("gcc", source, *headers, *(release / "build" / name for name in libraries), "-o", "program")
    env = {"LD_LIBRARY_PATH": ":".join(str((NDTC.parent / name).parent) for name in libraries), "LD_PRELOAD": PRELOAD}
    return output("./program", *args, env=env)


def test_a_program_that_was_linked_to_the_release(target: str, release: Path, write: Write) -> None:
    example, a = release / "examples/embed", np.arange(12.0).reshape(3, 4)
    x = a[:, ::-2].T - a[0, :3]
    total = (x / (1 + np.exp(-8 * (x - 4)))).sum()
    assert f"total {total:.2f}" in run_linked(release, example / "embed.c", example / "kernels.py", target).splitlines()


@pytest.mark.parametrize("is_old", [True, False], ids=["old module", "new module"])
def test_such_a_program_reads_descriptors(is_old: bool, release: Path, write: Write) -> None:
    """0x808 has the bits of i32 and f32."""
    output(
        release / "build/ndtc" if is_old else NDTC, "build", KERNELS / "stored.py", "-o", ".", env={"LD_PRELOAD": None}
    )
    described = run_linked(release, write("describer.c", DESCRIBER), "./libstored.so")
    assert described == "x 0x808 0, slope 0x808 3, offset 0x808 -2, place Point 8, 1"
