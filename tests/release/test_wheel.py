"""What pip gives, in a clean virtual environment outside the checkout."""

import platform
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
from driver import ROOT, Write, execute

pytestmark = pytest.mark.skipif(
    sys.version_info < (3, 11) or not (ROOT / "build/build.ninja").is_file() or not (ROOT / ".git").exists(),
    reason="it needs Python 3.11, and a checkout on a machine that can build",
)


def output(*command: object, **options: object) -> str:
    done = execute(*command, env={"PYTHONPATH": None}, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
def test_a_wheel_built_from_a_git_url(write: Write, tmp_path: Path) -> None:
    """Installing from the URL builds this same wheel. It is not optimised, which takes a third of the time."""
    for name in output("git", "-C", ROOT, "ls-files", "-z").strip("\0").split("\0"):
        if (ROOT / name).is_file():
            write(f"repository/{name}", (ROOT / name).read_bytes())
    for words in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "All"],
    ):
        output("git", "-C", "repository", *words)
    quick = "--config-settings=setup-args=-Doptimization=0"
    output(sys.executable, "-m", "pip", "wheel", quick, "-w", "wheels", f"git+file://{tmp_path}/repository")
    shutil.rmtree("repository")
    (wheel,) = Path("wheels").iterdir()
    assert "-cp311-abi3-manylinux_2_" in wheel.name
    glibc = int(
        re.search(
            r'tag: "manylinux_2_(\d+)_', " ".join(output(sys.executable, "-m", "auditwheel", "show", wheel).split())
        )[1]
    )
    assert f"manylinux_2_{glibc}_" in wheel.name
    assert glibc <= 34 or platform.libc_ver()[1] > "2.36"
    files = {"ndt/py.typed", "ndt/_ops.pyi", "ndt/_core.abi3.so", "ndt/licenses/libffi.txt"}
    assert files <= set(zipfile.ZipFile(wheel).namelist())

    output(sys.executable, "-m", "venv", "--without-pip", "clean")
    output(sys.executable, "-m", "pip", "--python", "clean/bin/python", "install", "--no-index", wheel)
    write("dot.py", (ROOT / "tools/benchmarks/kernels/dot.py").read_text())
    script = "import ndt; x = ndt.asarray([1, 2, 3], dtype='f'); print(ndt.load('dot.py').dot(x, x + 3))"
    assert output("clean/bin/python", "-c", script) == "32.0\n"
    assert output("clean/bin/ndtc", "run", "dot.py", "dot", "[1,2,3]", "[4,5,6]") == "32.0\n"
    output("clean/bin/ndtc", "build", "dot.py", "--bind", "python", "-o", "bound")
    script = "import array, dot; x = array.array('f', [3, 4]); print(dot.dot(x, x))"
    assert output("../clean/bin/python", "-S", "-c", script, cwd="bound") == "25.0\n"
    assert b"includes libffi" in Path("bound/dot.abi3.so").read_bytes()
    assert Path("clean/share/cmake/ndtc/ndtcConfig.cmake").is_file()
