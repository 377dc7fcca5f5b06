"""Which compilers build a CUDA module, where they are found, and what is said when they do not suit."""

import os
import re
import shutil
from pathlib import Path

import pytest
from driver import Write, ndtc, need_nvcc, need_nvrtc, need_program, output, refuse, succeed
from probe import built_program

ONE = "from ndt import kernel\n@kernel\ndef one() -> int:\n    return 1\n"
MODULE = """\
from ndt import PythonModule
from ndt.cuda import cudaDeviceSynchronize
mod = PythonModule({includes})
def labs(x: int) -> int: ...
def rand[T]() -> T: ...
@mod.compile_fn(pybind=True)
def f() -> int:
    return {value}
mod.compile("nvcc", {flags})
"""
CUDA = "--target", "cuda", "--arch", "sm_80"
# With this, no toolkit is found, and no wheel but those that a test lays out.
BARE = {"CUDA_HOME": "/nonexistent", "NVCC": None, "VIRTUAL_ENV": None, "NDT_NVRTC": None, "LD_LIBRARY_PATH": None}


@pytest.fixture
def one(write: Write, cache: Path) -> Path:
    return write("one.py", ONE)


@pytest.fixture
def mock(write: Write) -> Path:
    return built_program("libmock_nvrtc.so")


@pytest.fixture
def bare() -> dict[str, object]:
    if "NVRTC was not found" not in succeed("doctor", env=BARE):
        pytest.skip("NVRTC is one of the system's libraries")
    return BARE


def place(library: Path, name: str) -> Path:
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.copy(library, name)).absolute()


def with_gpu(arch: int, **more: object) -> dict[str, object]:
    for name in "libcuda.so.1", "libnvidia-ml.so.1":
        Path(name).symlink_to(built_program("libmock_gpus.so"))
    return {"LD_LIBRARY_PATH": Path.cwd(), "MOCK_ARCH": arch, **more}


def in_use(env: dict[str, object]) -> str:
    return re.search(r"CUDA compiler +(.*)", succeed("doctor", env=env))[1]


def module(write: Write, includes: str = "", value: str = "1", flags: str = "") -> Path:
    return write("own.py", MODULE.format(includes=includes, value=value, flags=flags))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_build_needs_only_nvrtc_and_a_c_compiler(one: Path, compiler: str) -> None:
    env = {"NDT_NVRTC": need_nvrtc(), "NVCC": "absent", "CC": need_program(compiler)}
    done = ndtc("build", "-v", *CUDA, one, env=env)
    assert done.returncode == 0 and "nvcc" not in done.stderr and "warning" not in done.stderr, done.stderr
    library = Path(done.stdout.strip())
    needed = re.findall(r"Shared library: \[(\w+)", output("readelf", "-d", library))
    assert "libc" in needed and set(needed) <= {"libc", "libm", "libdl", "libpthread", "ld"}
    assert library.stat().st_size < 100_000


@pytest.mark.parametrize(
    ("parts", "reason"),
    [
        ({"includes": '["math.h"]'}, r"own.py:3:7: error: a file with includes"),
        ({"value": "cudaDeviceSynchronize()"}, r"own.py:8:12: error: cudaDeviceSynchronize"),
        ({"value": "rand[int]()"}, r"own.py:8:12: error: rand"),
        ({"flags": '["-Xptxas", "-v"]'}, r"error: the flag -Xptxas"),
        ({"flags": '[], ["-lcublas"]'}, r"error: the flag -lcublas"),
    ],
)
def test_what_needs_nvcc_says_so(write: Write, parts: dict[str, str], reason: str) -> None:
    message = refuse("build", *CUDA, module(write, **parts), env={"NVCC": "/nonexistent/nvcc"})
    assert re.search(reason + r" needs the CUDA compiler \(nvcc\), and '/nonexistent/nvcc' was not found", message)
    assert "install the CUDA toolkit" in message


def test_a_stub_and_the_usual_flags_need_no_nvcc(write: Write, cache: Path) -> None:
    need_nvrtc()
    path = module(write, value="labs(-2)", flags='["-O2", "--use_fast_math", "-DX=1", "-fmad=false"], ["-lcudart"]')
    done = ndtc("build", "-v", *CUDA, path, env={"NVCC": "absent"})
    assert done.returncode == 0, done.stderr
    host, device = done.stderr.splitlines()[:2]
    assert "-O2 -DX=1" in host and device.endswith("--use_fast_math -DX=1 -fmad=false")


def test_nvcc_builds_all_where_there_is_no_nvrtc(one: Path) -> None:
    need_nvcc()
    assert "nvcc -arch=sm_80" in ndtc("build", "-v", *CUDA, one, env={"NDT_NVRTC": "none"}).stderr
    assert in_use({"NDT_NVRTC": "none"}).startswith("nvcc, which is several times slower")


def test_no_compiler_for_the_device(one: Path, bare: dict[str, object]) -> None:
    message = refuse("build", *CUDA, one, env=bare)
    assert "there is no CUDA compiler" in message and "pip install nvidia-cuda-nvrtc" in message
    assert "pip install nvidia-cuda-nvrtc" in in_use(bare)


def test_a_named_library_that_is_missing_or_is_not_nvrtc(one: Path, write: Write, mock: Path) -> None:
    assert "not found at NDT_NVRTC=/nonexistent" in refuse("build", *CUDA, one, env={"NDT_NVRTC": "/nonexistent"})
    for env, trouble in [
        ({"NDT_NVRTC": write("rubbish.so", "rubbish")}, "rubbish.so: "),
        ({"NDT_NVRTC": built_program("libmock_gpus.so")}, "nvrtcVersion"),
        ({"NDT_NVRTC": mock, "MOCK_NVRTC_MAJOR": 11}, "older than CUDA 12.0"),
    ]:
        for message in refuse("build", *CUDA, one, env=env), in_use(env):
            assert trouble in message and "pip install nvidia-cuda-nvrtc" in message


def test_the_order_of_the_search(mock: Path, bare: dict[str, object]) -> None:
    env = dict(bare)
    for variable, value, name in [
        ("LD_LIBRARY_PATH", "libraries", "libraries/libnvrtc.so.12"),
        ("VIRTUAL_ENV", "v [e]nv", "v [e]nv/lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.12"),
        ("VIRTUAL_ENV", "v [e]nv", "v [e]nv/lib/python3.12/site-packages/nvidia/cu13/lib/libnvrtc.so.13"),
        ("CUDA_HOME", "toolkit", "toolkit/lib64/libnvrtc.so.12"),
        ("NDT_NVRTC", "named.so", "named.so"),
    ]:
        env[variable], path = value, place(mock, name)
        assert in_use(env) == f"NVRTC 12.2, {path}"


def test_an_nvrtc_that_is_older_than_the_gpu(one: Path, mock: Path) -> None:
    env = with_gpu(120, NDT_NVRTC=mock, VIRTUAL_ENV=None)
    message = refuse("build", "--target", "cuda", one, env=env)
    assert "NVRTC 12.2 at" in message and "from sm_50 to sm_90, and not for sm_120" in message
    assert "install a later CUDA toolkit" in message
    assert "and not for this GPU: install a later CUDA toolkit" in succeed("doctor", env=env)

    wheel = place(mock, "venv/lib/python3.11/site-packages/nvidia/cu13/lib/libnvrtc.so.13")
    assert f"set NDT_NVRTC={wheel}" in refuse("build", "--target", "cuda", one, env={**env, "VIRTUAL_ENV": "venv"})


def test_an_nvrtc_that_is_too_new_for_the_gpu(one: Path, mock: Path) -> None:
    assert "install an earlier NVRTC" in refuse("build", "--target", "cuda", one, env=with_gpu(37, NDT_NVRTC=mock))


def test_doctor_compares_nvrtc_with_the_driver(mock: Path) -> None:
    env, warning = with_gpu(89, NDT_NVRTC=mock, MOCK_DRIVER=12000), "needs a later driver than this one for CUDA 12.0"
    assert warning not in succeed("doctor", env=env)
    assert warning in succeed("doctor", env={**env, "MOCK_NVRTC_MAJOR": 13})


@pytest.mark.parametrize(("major", "is_offered"), [(12, False), (13, True)])
def test_an_older_nvrtc_gets_only_options_that_it_has(one: Path, mock: Path, major: int, is_offered: bool) -> None:
    env = {"NDT_NVRTC": mock, "MOCK_NVRTC_MAJOR": major, "NDT_NVRTC_FLAGS": "-first -second"}
    options = refuse("build", "--strict-fp", "-g", *CUDA, one, env=env).split()
    assert {"-arch=sm_80", "--fmad=false", "-lineinfo", "-first", "-second"} <= set(options)
    assert ("--minimal" in options) == ("--no-cache" in options) == is_offered


def test_a_crash_of_nvrtc_is_an_error(one: Path, mock: Path, cache: Path) -> None:
    assert "the compiler NVRTC was killed" in refuse("build", *CUDA, one, env={"NDT_NVRTC": mock, "MOCK_CRASH": 1})
    assert not list(cache.glob("*/tmp-*"))


def test_a_complaint_of_nvrtc_has_the_kernel_files_line(write: Write) -> None:
    need_nvrtc()
    source = "from ndt import kernel\ndef __unheard_of(x: int) -> int: ...\n@kernel\ndef f() -> int:\n    return "
    message = refuse("build", *CUDA, write("own.py", source + "__unheard_of(1)\n"))
    assert re.search(r'own.py:5:12: error: NVRTC: identifier "__unheard_of" is undefined', message), message


def test_the_cache_follows_nvrtc_without_loading_it(one: Path) -> None:
    real = need_nvrtc().resolve()
    Path("link.so").symlink_to(real)
    first = succeed("build", *CUDA, one, env={"NDT_NVRTC": "link.so"})
    done = ndtc("build", "-v", *CUDA, one, env={"NDT_NVRTC": real, "LD_DEBUG": "files"})
    assert done.stdout == first and "cache hit" in done.stderr and "libnvrtc" not in done.stderr
    assert succeed("build", *CUDA, one, env={"NDT_NVRTC": real, "NDT_NVRTC_FLAGS": "-DOTHER"}) != first

    os.remove("link.so")
    Path("link.so").symlink_to(built_program("libmock_nvrtc.so"))
    assert "the compiler NVRTC could not build" in refuse("build", *CUDA, one, env={"NDT_NVRTC": "link.so"})
