"""Fixtures that keep the tests away from the user's cache and from each other's files, and the quick run's choices.

Nearly all of the tests' time goes to gcc and NVRTC. So with NDT_TEST_QUICK=1, which tools/test sets without --all:

- the tests marked `slow` are left out, and two of each three cases of one marked `sampled`;
- kernels are built with -O0, which is several times sooner, except in the tests marked `optimised`.
"""

import itertools
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("driver", "expectations", "loaded", "pages", "strategies")

from driver import (  # noqa: E402
    IS_QUICK,
    NDTC,
    PACKAGE_PATH,
    ROOT,
    TARGETS,
    Write,
    execute,
    find_nvcc,
    find_nvrtc,
    has_gpu,
    need_device,
    need_program,
    output,
)

COMPILER = os.environ.get("CC", "gcc")

collect_ignore = ["cases", "support"]
if sys.version_info < (3, 11) or not (PACKAGE_PATH / "ndt").is_dir():
    collect_ignore += ["python", "numpy"]
elif sys.version_info < (3, 12):
    collect_ignore.append("python/test_generics.py")
sys.path.insert(0, str(PACKAGE_PATH))


def pytest_sessionstart() -> None:
    if not NDTC.is_file():
        raise pytest.UsageError(f"{NDTC} does not exist: build it, or set NDTC")
    # Spinning threads, OpenMP's or those of NumPy's BLAS, starve the other workers of a parallel run.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Where there is no toolkit, ndtc finds the NVRTC that tools/setup has installed beside pytest.
    os.environ.setdefault("VIRTUAL_ENV", sys.prefix)
    # Code that will not run need only compile and link, which takes little over half the time unoptimised.
    if not has_gpu() and find_nvcc() and "--Ofast-compile" in execute(find_nvcc(), "--help").stdout:
        os.environ.setdefault("NVCC_APPEND_FLAGS", "-Ofc max -Xcompiler -O0")
    if not has_gpu() and find_nvrtc() and find_nvrtc()[1] >= (13, 0):
        os.environ.setdefault("NDT_NVRTC_FLAGS", "-Ofc=max")


@pytest.hookimpl(tryfirst=True)  # before the cases are put in the order of their fixtures
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not IS_QUICK:
        return
    left_out = {item for item in items if item.get_closest_marker("slow")}
    sampled = (item for item in items if item.get_closest_marker("sampled"))
    for _, cases in itertools.groupby(sampled, lambda item: item.function):
        left_out.update(item for index, item in enumerate(cases) if index % 3)
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session", autouse=True)
def shared_cache(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    """One cache for all workers, so that each file is compiled once. $NDT_TEST_CACHE names one to keep."""
    base = tmp_path_factory.getbasetemp()
    with pytest.MonkeyPatch.context() as patch:
        fresh = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
        patch.setenv("NDT_CACHE_DIR", os.environ.get("NDT_TEST_CACHE", str(fresh)))
        patch.delenv("LD_PRELOAD", raising=False)  # a sanitizer that this process needs, and compilers do not
        yield


@pytest.fixture
def cache(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """A cache folder that does not exist yet."""
    monkeypatch.setenv("NDT_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def choose_optimisation(node: pytest.Item | pytest.Module) -> Iterator[None]:
    """The nearest mark decides. `unoptimised` is for tests of which loops are built, and not of the loops."""
    nearest = next((mark.name for mark in node.iter_markers() if mark.name in ("optimised", "unoptimised")), None)
    with pytest.MonkeyPatch.context() as patch:
        is_unoptimised = nearest == "unoptimised" or (IS_QUICK and not nearest)
        patch.setenv("CC", f"{COMPILER} -O0" if is_unoptimised else COMPILER)
        yield


@pytest.fixture(scope="module", autouse=True)
def optimisation_of_fixtures(request: pytest.FixtureRequest) -> Iterator[None]:
    yield from choose_optimisation(request.node)


@pytest.fixture(autouse=True)
def optimisation_of_test(request: pytest.FixtureRequest) -> Iterator[None]:
    if any(mark.name in ("optimised", "unoptimised") for mark in request.node.own_markers):
        yield from choose_optimisation(request.node)
    else:
        yield


@pytest.fixture
def write(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Write:
    """Makes an empty folder the current one, and gives a function that writes files there."""
    monkeypatch.chdir(tmp_path)

    def write_file(name: str | Path, content: str | bytes) -> Path:
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture(params=TARGETS)
def target(request: pytest.FixtureRequest) -> str:
    """Each device that can run code."""
    need_device(request.param)
    return request.param


@pytest.fixture(scope="session")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """$NDT_PREFIX, or else from the plain build, since a host could not link to the other without sanitizers."""
    if "NDT_PREFIX" in os.environ:
        return Path(os.environ["NDT_PREFIX"]).absolute()
    if not (ROOT / "build/build.ninja").is_file():
        pytest.skip("there is no build to install")
    folder = tmp_path_factory.mktemp("installed")
    meson = shutil.which("meson", path=f"{ROOT}/.venv/bin") or need_program("meson")
    output(meson, "install", "-C", ROOT / "build", "--no-rebuild", "--strip", "--destdir", folder / "staged")
    return next(folder.rglob("bin/ndtc")).parent.parent.rename(folder / "moved")
