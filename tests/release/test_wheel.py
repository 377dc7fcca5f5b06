"""What pip gives, in a clean virtual environment outside the checkout."""

import platform
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from driver import NDTC, PACKAGE_PATH, ROOT, Write, execute, need_nvrtc, succeed

LAUNCHER = NDTC.parent / "ndtc-launcher"  # This is the program that a wheel installs as `ndtc`.
LARGEST_INSTALL = 15_000_000  # bytes
BUILD_PATIENCE = 1200  # seconds

needs_launcher = pytest.mark.skipif(
    not LAUNCHER.is_file() or not (PACKAGE_PATH / "ndt/_core.abi3.so").is_file(),
    reason="the build has no launcher, or no Python package",
)


def output(*command: object, **options: object) -> str:
    done = execute(*command, env={"PYTHONPATH": None, "NDT_PREBUILT": None, **options.pop("env", {})}, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install_launcher(prefix: Path) -> Path:
    (prefix / "bin").mkdir(parents=True)
    return Path(shutil.copy(LAUNCHER, prefix / "bin/ndtc"))


def install_package(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ndt").symlink_to(PACKAGE_PATH / "ndt")


@needs_launcher
@pytest.mark.parametrize(
    "folder",
    ["lib/python3.11/site-packages", "lib64/python3.14/site-packages", "lib/python3/dist-packages", "lib/python", "."],
)
def test_the_command_finds_the_package(folder: str, tmp_path: Path) -> None:
    """The prefix's name has glob's special characters, and the command is reached through a link, as pipx makes one."""
    prefix = tmp_path / r"my [pre*fix] {a,b} \é"
    install_package(prefix / folder)
    (tmp_path / "link").symlink_to(install_launcher(prefix))
    assert output(tmp_path / "link", "--version") == succeed("--version")


@needs_launcher
def test_the_command_runs_without_python(tmp_path: Path) -> None:
    command = install_launcher(tmp_path)
    install_package(tmp_path)
    dot = ROOT / "tools/benchmarks/kernels/dot.py"
    assert output(command, "run", dot, "dot", "[1,2,3]", "[4,5,6]") == "32.0\n"
    assert execute(command, "check", "missing.py").returncode == 1
    assert execute(command, "--version", env={"LD_BIND_NOW": 1}).returncode == 0


@needs_launcher
def test_nvrtc_is_found_in_its_wheel_with_its_builtins(write: Write, tmp_path: Path) -> None:
    real = need_nvrtc().resolve()
    command, wheel = install_launcher(tmp_path), tmp_path / "nvidia/cu13/lib"
    install_package(tmp_path)
    wheel.mkdir(parents=True)
    (wheel / "libnvrtc.so.13").symlink_to(real)
    env = {"CUDA_HOME": "/nonexistent", "NVCC": None, "NDT_NVRTC": None, "VIRTUAL_ENV": None, "NDT_CACHE_DIR": "cache"}
    dot = ROOT / "tools/benchmarks/kernels/dot.py"
    done = execute(command, "build", "-v", "--target", "cuda", dot, env={**env, "LD_DEBUG": "files"})
    assert done.returncode == 0 and "/nvidia/cu13/lib/libnvrtc.so.13 -arch=" in done.stderr
    assert f"file={real.parent}/libnvrtc-builtins.so" in done.stderr


@needs_launcher
def test_the_command_without_a_usable_package(write: Write, tmp_path: Path) -> None:
    command = install_launcher(tmp_path)
    done = execute(command, "--version")
    assert done.returncode == 1 and f"which is not installed under {tmp_path}\n" in done.stderr

    write("lib/python3.11/site-packages/ndt/_core.abi3.so", "damaged")
    done = execute(command, "--version")
    assert done.returncode == 1 and re.search(r"cannot load the Python package ndt .*/_core.abi3.so", done.stderr)

    install_package(tmp_path / "lib/python3.12/site-packages")
    assert output(command, "--version") == succeed("--version")


@pytest.mark.slow
@pytest.mark.skipif(
    sys.version_info < (3, 11) or not (ROOT / "build/build.ninja").is_file() or not (ROOT / ".git").exists(),
    reason="it needs Python 3.11, and a checkout on a machine that can build",
)
def test_a_wheel_built_from_a_git_url(write: Write, tmp_path: Path) -> None:
    """Installing from the URL builds this same wheel. It has the default options, so its size is what a user gets."""
    for name in output("git", "-C", ROOT, "ls-files", "-z").strip("\0").split("\0"):
        if (ROOT / name).is_file():
            write(f"repository/{name}", (ROOT / name).read_bytes())
    for words in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "All"],
    ):
        output("git", "-C", "repository", *words)
    url = f"git+file://{tmp_path}/repository"
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-w", "wheels", url], check=True, timeout=BUILD_PATIENCE)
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

    with zipfile.ZipFile(wheel) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert {"ndt/py.typed", "ndt/_ops.pyi", "ndt/_language.pyi", "ndt/licenses/libffi.txt"} <= files.keys()
    assert sum(map(len, files.values())) < LARGEST_INSTALL
    # Each copy of the compiler holds the text of the standard library.
    marker = (ROOT / "stdlib/ops/activations.py").read_bytes()
    assert {name: data.count(marker) for name, data in files.items() if marker in data} == {"ndt/_core.abi3.so": 1}

    output(sys.executable, "-m", "venv", "--without-pip", "clean")
    output(sys.executable, "-m", "pip", "--python", "clean/bin/python", "install", "--no-index", wheel)
    bare = {"CC": "absent", "NDT_CACHE_DIR": "empty"}
    script = "import ndt; x = ndt.ones((2, 3), dtype='int8'); print(ndt.sum(ndt.sqrt(x * 4.0) @ x.T).item())"
    assert output("clean/bin/python", "-c", script, env=bare) == "24.0\n"
    assert output("clean/bin/ndtc", "run", "ndt.ops", "relu", "[-1,2]", env=bare) == "[0, 2]\n"

    write("dot.py", (ROOT / "tools/benchmarks/kernels/dot.py").read_text())
    script = "import ndt; x = ndt.asarray([1, 2, 3], dtype='f'); print(ndt.load('dot.py').dot(x, x + 3))"
    assert output("clean/bin/python", "-c", script) == "32.0\n"
    assert output("clean/bin/ndtc", "run", "dot.py", "dot", "[1,2,3]", "[4,5,6]") == "32.0\n"
    output("clean/bin/ndtc", "build", "dot.py", "--bind", "python", "-o", "bound")
    script = "import array, dot; x = array.array('f', [3, 4]); print(dot.dot(x, x))"
    assert output("../clean/bin/python", "-S", "-c", script, cwd="bound") == "25.0\n"
    assert b"includes libffi" in Path("bound/dot.abi3.so").read_bytes()
    assert Path("clean/share/cmake/ndtc/ndtcConfig.cmake").is_file()

    Path("clean").rename("moved")
    assert output("moved/bin/ndtc", "run", "dot.py", "dot", "[1,2,3]", "[4,5,6]") == "32.0\n"
    output(sys.executable, "-m", "pip", "install", "--no-index", "--target", "target", wheel)
    assert output("target/bin/ndtc", "--version") == succeed("--version")
