"""What a CUDA module asks of the driver, through libndt and standing alone. The driver is a mock that keeps a log."""

import sys
from pathlib import Path

import pytest
from driver import PACKAGE_PATH, Write, ndtc, need_nvrtc, output, python, refuse, succeed
from probe import built_program

SOURCE = """\
from typing import Annotated
from ndt import PythonModule, f32, kernel, prange
from ndt.cuda import threadIdx
mod = PythonModule()

@mod.compile_fn(c_attrs=["__global__", "early_launch"])
def fill():
    shared: Annotated[list[f32], "extern", "__shared__"] = []
    shared[threadIdx.x] = 1

@mod.compile_fn(pybind=True)
def start(threads: int, shared: int):
    fill[[[[3, 2], threads, shared]]]()

@kernel
def total(n: int) -> int:
    result = 0
    for i in prange(n):
        assert i != 100
        result += i
    return result
"""
# The script's arguments are the module and the statements to run.
HOST = """\
import _ctypes, ctypes, os, sys, threading
module = ctypes.CDLL(sys.argv[1])
module.ndt_k_error.restype = ctypes.c_char_p
def start(threads=32, shared=0, stream=0):
    if module.k_start(threads, shared, ctypes.c_void_p(stream)):
        print(module.ndt_k_error().decode())
def total():
    assert not module.k_total(ctypes.c_int64(50), ctypes.byref(ctypes.c_int64()), None)
exec(sys.argv[2])
"""
LAUNCH = "launch k_fill 3,2,1 32,1,1 shared {} stream {}"


@pytest.fixture
def mocked(write: Write) -> dict[str, object]:
    need_nvrtc()
    write("k.py", SOURCE)
    Path("libcuda.so.1").symlink_to(built_program("libmock_gpus.so"))
    return {"LD_LIBRARY_PATH": ".", "MOCK_LOG": "log", "MOCK_ARCH": 90}


def logged() -> list[str]:
    return Path("log").read_text().splitlines()


def alone(statements: str, env: dict[str, object], arch: str = "sm_80") -> str:
    path = succeed("build", "k.py", "--arch", arch).strip()
    return output(sys.executable, "-c", HOST, path, statements, env=env)


def test_a_thread_with_no_context_launches_on_its_stream(mocked: dict[str, object]) -> None:
    assert alone("start(); threading.Thread(target=start, args=(32, 0, 77)).start()", mocked) == ""
    assert logged() == ["load cubin", LAUNCH.format(0, 0), LAUNCH.format(0, 77)]


def test_only_code_for_hopper_or_later_starts_early(mocked: dict[str, object]) -> None:
    alone("start()", mocked, "sm_90")
    assert logged()[-1] == LAUNCH.format(0, 0) + " early"


def test_shared_memory_is_asked_for_only_as_it_grows(mocked: dict[str, object]) -> None:
    alone("for shared in 100, 60000, 60000, 50000, 70000: start(32, shared)", mocked)
    assert [line for line in logged() if line.startswith("set")] == ["set k_fill 8 60000", "set k_fill 8 70000"]


def test_each_context_gets_the_code_once(mocked: dict[str, object]) -> None:
    alone("for gpu in '0101': os.environ['MOCK_CURRENT'] = gpu; start()", mocked)
    launch = LAUNCH.format(0, 0)
    assert logged() == ["load cubin", launch, "load cubin", launch, launch, launch]


def test_a_later_gpu_gets_ptx_unless_the_code_is_for_one_alone(mocked: dict[str, object]) -> None:
    env = {**mocked, "MOCK_OTHER_GPU": 1}
    assert "k.py:13: the launch failed: the mock refuses" in alone("start()", env, "sm_90a")
    assert alone("start()", env) == "" and logged() == ["load ptx", LAUNCH.format(0, 0)]


def test_a_launch_that_the_driver_refuses(mocked: dict[str, object]) -> None:
    assert "k.py:13: the launch failed: invalid argument" in alone("start(4096); start()", mocked)
    assert logged() == ["load cubin", LAUNCH.format(0, 0)]


@pytest.mark.parametrize(
    "lack", [{"MOCK_DRIVER": 11080}, {"MOCK_DRIVER": 12000, "MOCK_OTHER_GPU": 1, "MOCK_OLD_PTX": 1}]
)
def test_a_driver_that_is_older_than_nvrtc(mocked: dict[str, object], lack: dict[str, int]) -> None:
    release = {11080: "11.8", 12000: "12.0"}[lack["MOCK_DRIVER"]]
    wanted = f"and the driver is for CUDA {release}: install a later NVIDIA driver"
    assert wanted in alone("start()", {**mocked, **lack})
    assert wanted in refuse("run", "k.py", "start", 32, 0, env={**mocked, **lack})


def test_a_module_loads_with_no_driver(mocked: dict[str, object], write: Write) -> None:
    write("broken/libcuda.so.1", "")  # it hides any real one
    message = alone("start()", {"LD_LIBRARY_PATH": "broken"})
    assert "the launch failed: the NVIDIA driver (libcuda.so.1) is not installed" in message


def test_closing_a_module_gives_everything_back(mocked: dict[str, object]) -> None:
    alone("total(); _ctypes.dlclose(module._handle)", mocked)
    words = [line.partition(" ")[0] for line in logged()]
    assert words == ["allocate", "load", "launch", "launch", "free", "unload", "destroy"]


def test_libndt_lends_its_memory(mocked: dict[str, object]) -> None:
    succeed("run", "k.py", "total", 50, env=mocked)
    words = [line.partition(" ")[0] for line in logged()]
    assert words[:5] == ["allocate", "load", "launch", "launch", "free"] and "destroy" not in words


@pytest.mark.skipif(not (PACKAGE_PATH / "ndt").is_dir() or sys.version_info < (3, 11), reason="it needs the package")
def test_builds_in_threads_across_a_fork_and_an_exit(mocked: dict[str, object], cache: Path) -> None:
    """The child builds while its parent's threads do, and the parent ends in the middle of one more build."""
    script = """if True:
        import os, threading, time, ndt
        def build(name):
            open(f"{name}.py", "w").write(open("k.py").read())
            ndt.load(f"{name}.py").start(32, 0)
        threads = [threading.Thread(target=build, args=(f"k{i}",)) for i in range(3)]
        for thread in threads: thread.start()
        time.sleep(0.1)
        if not (child := os.fork()):
            build("child")
            os._exit(0)
        for thread in threads: thread.join()
        assert os.waitpid(child, 0)[1] == 0
        threading.Thread(target=build, args=("last",), daemon=True).start()
        time.sleep(0.03)
    """
    python("-W", "ignore", "-c", script, env=mocked)
    assert {"k0_fill", "k1_fill", "k2_fill", "child_fill"} <= {line.split()[1] for line in logged()}


@pytest.mark.parametrize(("rounds", "links"), [(1, 1), (300, 2)], ids=["fits", "outgrows its room"])
def test_a_call_links_while_nvrtc_runs(
    mocked: dict[str, object], write: Write, cache: Path, rounds: int, links: int
) -> None:
    stir = f"""
from ndt import Array1, f64, unroll
@kernel
def stir(x: Array1[f64]) -> None:
    for i in prange(len(x)):
        for k in unroll(range({rounds})):
            x[i] = x[i] * x[i] / 3 + k
"""
    env = {**mocked, "NDT_NVRTC_FLAGS": None}
    done = ndtc("run", "-v", "--target", "cuda", write("k.py", SOURCE + stir), "stir", "zeros(0)", env=env)
    assert done.returncode == 0 and done.stderr.count(" -o module.so") == links, done.stderr
    (module,) = cache.rglob("*.so")
    content = module.read_bytes()
    assert content.count(b"\x7fELF") == 2 and b".entry k_stir" in content


def test_the_package_finds_nvrtc_wherever_python_imports_from(
    mocked: dict[str, object], write: Write, cache: Path
) -> None:
    library = write("more/nvidia/cu13/lib/libnvrtc.so.13", "rubbish").absolute()
    script = "import ndt\ntry: ndt.load('k.py').total\nexcept ndt.CompileError as error: print(error)"
    env = {**mocked, "CUDA_HOME": "/nonexistent", "NVCC": None, "NDT_NVRTC": None, "VIRTUAL_ENV": None}
    env["PYTHONPATH"] = f"{PACKAGE_PATH}:{library.parents[3]}"
    assert f"cannot use NVRTC at {library}" in python("-P", "-c", script, env=env)
