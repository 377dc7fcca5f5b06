"""The cache never gives a stale or damaged module, and a hit does no work."""

import os
import resource
import shlex
import shutil
import signal
import stat
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from driver import NDTC, PATIENCE, Write, environment, ndtc, output, refuse, succeed

MAIN = """\
from middle import scale
from ndt import kernel

@kernel
def f(n: int) -> int:
    return scale(n)
"""
MIDDLE = "from leaf import FACTOR\n\ndef scale(n):\n    return n * FACTOR\n"
WITH_HEADER = """\
from ndt import PythonModule

mod = PythonModule(includes=['#include "outer.h"'])

@mod.compile_fn(pybind=True)
def f(n: int) -> int:
    factor: int = FACTOR
    return n * factor
"""


@pytest.fixture(autouse=True)
def project(write: Write, cache: Path) -> None:
    write("src/main.py", MAIN)
    write("src/middle.py", MIDDLE)
    write("src/leaf.py", "FACTOR = 3\n")


class Compiler:
    """A script in place of CC, which counts its runs. Under STALL=1, it waits to link while `hold` exists."""

    def __init__(self, folder: Path) -> None:
        self.path, self.log, self.hold, self.held = (folder / name for name in ("cc", "cc.log", "hold", "held"))
        self.log.touch()
        log, hold, held = (shlex.quote(str(path)) for path in (self.log, self.hold, self.held))
        self.path.write_text(
            f'#!/bin/sh\necho "$*" >> {log}\n'
            f'case "$STALL $*" in 1*-shared*) while [ -e {hold} ]; do touch {held}; sleep 0.05; done;; esac\n'
            'exec gcc "$@"\n'
        )
        self.path.chmod(0o755)

    def runs(self, word: str = "") -> int:
        return sum(word in line for line in self.log.read_text().splitlines())


@pytest.fixture
def compiler(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Compiler:
    monkeypatch.setenv("CC", str(tmp_path / "cc"))
    return Compiler(tmp_path)


def factor(*options: object, source: str | Path = "src/main.py", **more: object) -> int:
    return int(succeed("run", source, "f", 1, *options, **more))


def entry(*options: object, source: str | Path = "src/main.py", **more: object) -> Path:
    return Path(succeed("build", source, *options, **more).rstrip("\n"))


def entries(cache: Path) -> list[Path]:
    return sorted(cache.glob("v1/*.so"))


def edit_in_secret(path: str | Path, old: str, new: str) -> None:
    """Changes a file's text, but not its size, inode or time stamp."""
    before = os.stat(path)
    Path(path).write_text(Path(path).read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert os.stat(path).st_size == before.st_size


@pytest.mark.parametrize("first", [entry, factor], ids=["build", "run"])
def test_a_hit_starts_no_compiler(compiler: Compiler, first: Callable[[], object]) -> None:
    first()
    runs = compiler.runs()
    assert runs > 0
    os.utime("src/leaf.py", (1, 1))
    assert factor() == 3
    assert compiler.runs() == runs


def test_a_moved_tree_still_hits(compiler: Compiler) -> None:
    first, runs = entry(), compiler.runs()
    os.rename("src", "elsewhere")
    assert entry(source="elsewhere/main.py") == first
    assert factor(source="main.py", cwd="elsewhere") == 3
    assert compiler.runs() == runs


def test_eight_processes_on_an_empty_cache(cache: Path, compiler: Compiler) -> None:
    with ThreadPoolExecutor(8) as pool:
        outputs = list(pool.map(lambda n: succeed("run", "src/main.py", "f", n), range(8)))
    assert outputs == [f"{3 * n}\n" for n in range(8)]
    assert len(entries(cache)) == 1
    assert compiler.runs("-shared") == 1
    assert not list(cache.rglob("tmp-*"))


@pytest.mark.parametrize("kill", [os.killpg, os.kill], ids=["with its compiler", "alone"])
def test_a_killed_build_blocks_nobody(cache: Path, compiler: Compiler, kill: Callable[[int, int], None]) -> None:
    compiler.hold.touch()
    with subprocess.Popen(
        [NDTC, "build", "src/main.py"], env=environment({"STALL": 1}), start_new_session=True
    ) as build:
        try:
            deadline = time.monotonic() + PATIENCE
            while not compiler.held.exists():
                assert build.poll() is None and time.monotonic() < deadline
                time.sleep(0.01)
            kill(build.pid, signal.SIGKILL)
            build.wait()
            assert entries(cache) == []
            assert factor() == 3
        finally:
            compiler.hold.unlink()


DAMAGE = {
    "empty": lambda data: b"",
    "halved": lambda data: data[: len(data) // 2],
    "one byte short": lambda data: data[:-1],
    "longer": lambda data: data + b"\0",
    "one bit": lambda data: data[:4200] + bytes([data[4200] ^ 1]) + data[4201:],
    "zeros": lambda data: bytes(len(data)),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_rebuilt(damage: str) -> None:
    path = entry()
    damaged = DAMAGE[damage](path.read_bytes())
    path.write_bytes(damaged)
    assert factor() == 3
    assert entry().read_bytes() != damaged


@pytest.mark.parametrize("damage", ["empty", "halved", "zeros"])
def test_a_damaged_list_of_dependencies_hides_no_edit(cache: Path, damage: str) -> None:
    entry()
    lists = list(cache.glob("v1/*.deps"))
    assert lists
    for path in lists:
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    edit_in_secret("src/leaf.py", "3", "4")
    assert factor() == 4


def test_a_swapped_entry_is_a_miss() -> None:
    three = entry()
    edit_in_secret("src/leaf.py", "3", "4")
    shutil.copyfile(three, entry())
    assert factor() == 4


def test_an_edit_two_imports_away() -> None:
    assert factor() == 3
    edit_in_secret("src/leaf.py", "3", "4")
    assert factor() == 4
    edit_in_secret("src/leaf.py", "4", "3")
    assert factor() == 3


def test_a_deleted_import_is_noticed() -> None:
    assert factor() == 3
    os.remove("src/leaf.py")
    assert "no module named 'leaf'" in refuse("run", "src/main.py", "f", 1)


def test_two_trees_that_differ_only_in_an_import(write: Write) -> None:
    shutil.copytree("src", "other")
    write("other/leaf.py", "FACTOR = 5\n")
    assert [factor(source=f"{tree}/main.py") for tree in ("src", "other", "src")] == [3, 5, 3]


@pytest.mark.parametrize("folder", ["src", "odd 'dir' #1 $x"])
def test_an_edit_two_headers_away(write: Write, folder: str) -> None:
    source = write(f"{folder}/native.py", WITH_HEADER)
    write(f"{folder}/outer.h", '#include "inner.h"\n')
    inner = write(f"{folder}/inner.h", "#define FACTOR 3\n")
    assert factor(source=source) == 3
    edit_in_secret(inner, "3", "4")
    assert factor(source=source) == 4


def test_a_header_on_the_compilers_own_path(write: Write) -> None:
    write("src/native.py", WITH_HEADER)
    header = write("system/outer.h", "#define FACTOR 3\n")
    assert factor(source="src/native.py", env={"C_INCLUDE_PATH": header.parent}) == 3
    edit_in_secret(header, "3", "4")
    assert factor(source="src/native.py", env={"C_INCLUDE_PATH": header.parent}) == 4


@pytest.mark.parametrize("flags", [["-Llib", "-lmine"], ["-lmine"], ["lib/libmine.a"], ["lib/mine.c"]], ids=" ".join)
def test_a_rebuilt_library(write: Write, tmp_path: Path, flags: list[str]) -> None:
    write("src/native.py", WITH_HEADER + f"mod.compile('gcc', [], {flags})\n")
    write("src/outer.h", "int mine(void);\n#define FACTOR mine()\n")
    write("src/lib/mine.c", '#include "value.h"\nint mine(void) { return VALUE; }\n')
    for value in (3, 4):
        write("src/lib/value.h", f"#define VALUE {value}\n")
        output("sh", "-c", "gcc -fPIC -c mine.c && ar rc libmine.a mine.o", cwd="src/lib")
        assert factor(source="src/native.py", env={"LIBRARY_PATH": tmp_path / "src/lib"}) == value


def test_what_no_tool_lists(write: Write) -> None:
    write("src/native.py", WITH_HEADER + "mod.compile('gcc', ['@flags', '-isystem', 'more'], ['lib/thin.a'])\n")
    write("src/outer.h", "#if __has_include(<ten.h>)\n#define TEN 10\n#else\n#define TEN 0\n#endif\nint mine(void);\n")
    write("src/flags", "-DFACTOR=mine()+TEN")
    for value in (1, 2):
        write("src/lib/mine.c", f"int mine(void) {{ return {value}; }}\n")
        output("sh", "-c", "gcc -fPIC -c mine.c && ar rcT thin.a mine.o", cwd="src/lib")
        assert factor(source="src/native.py") == value
    write("src/more/ten.h", "")
    assert factor(source="src/native.py") == 12
    write("src/flags", "-DFACTOR=mine()*TEN")
    assert factor(source="src/native.py") == 20


def test_a_sound_entry_is_never_replaced(cache: Path, compiler: Compiler) -> None:
    path = entry()
    before, runs = path.stat().st_ino, compiler.runs("-shared")
    with path.open():  # so that its inode is not used again
        for each in cache.glob("v1/*.deps"):
            each.unlink()
        assert (entry(), path.stat().st_ino, compiler.runs("-shared")) == (path, before, runs + 1)


def test_the_least_recently_used_go_past_the_limit(cache: Path, write: Write) -> None:
    used = entry()
    others = [write(cache / f"v1/other-{age}.so", bytes(300_000)) for age in range(5)]
    for age, path in enumerate([*others, used]):
        os.utime(path, (time.time() - 1000 * (age + 1),) * 2)
    assert factor() == 3
    newest = entry("--no-check", env={"NDT_CACHE_SIZE": "1M"})
    assert entries(cache) == sorted([used, newest, *others[:2]])
    assert "is not a size" in refuse("build", "src/main.py", "-g", env={"NDT_CACHE_SIZE": "1 TB"})


def test_a_copied_tree_reads_its_own_header(write: Write) -> None:
    write("src/native.py", WITH_HEADER)
    write("src/outer.h", "#define FACTOR 3\n")
    assert factor(source="src/native.py") == 3
    shutil.copytree("src", "other")
    write("other/outer.h", "#define FACTOR 4\n")
    assert factor(source="other/native.py") == 4


def test_a_new_file_shadows_an_import(write: Write) -> None:
    os.remove("src/leaf.py")
    write("library/leaf.py", "FACTOR = 5\n")
    assert factor("-I", "library") == 5
    write("src/leaf.py", "FACTOR = 6\n")
    assert factor("-I", "library") == 6
    write("src/leaf/__init__.py", "FACTOR = 7\n")
    assert factor("-I", "library") == 7


def test_options_and_the_module_name_are_in_the_key() -> None:
    shutil.copy("src/main.py", "src/twin.py")
    paths = [entry(), entry("--no-check"), entry("--strict-fp"), entry("-g"), entry(source="src/twin.py")]
    assert len(set(paths)) == len(paths)


def test_a_replaced_compiler_is_a_miss(compiler: Compiler) -> None:
    first = entry()
    compiler.path.write_text(compiler.path.read_text() + "# a later release\n")
    assert entry() != first


@pytest.mark.parametrize("name", ["a b  c", 'it\'s "quoted"', "$(touch x) `touch x`;*", "ядро 核 🧮", "a\\b,c=d%s\ne"])
def test_awkward_paths(tmp_path: Path, name: str) -> None:
    os.rename("src", name)
    places = {"NDT_CACHE_DIR": tmp_path / name / "cache"}
    assert entry("-o", f"{name}/out", source=f"{name}/main.py", env=places).is_file()
    assert factor(source=f"{name}/main.py", env=places) == 3
    assert (tmp_path / name / "out/libmain.so").is_file()
    assert os.listdir() == [name]


def test_a_read_only_cache_gives_hits(cache: Path, compiler: Compiler) -> None:
    entry()
    runs, paths = compiler.runs(), [cache, *cache.rglob("*")]
    for path in paths:
        path.chmod(0o500)
    assert factor() == 3
    assert compiler.runs() == runs
    # Permission bits do not stop the superuser, so look at what was written too.
    assert sorted(cache.rglob("*")) == sorted(paths[1:])


def test_with_nowhere_to_write_a_temporary_folder_serves(write: Write, tmp_path: Path) -> None:
    (tmp_path / "temporary").mkdir()
    assert factor(env={"NDT_CACHE_DIR": write("file", "") / "cache", "TMPDIR": tmp_path / "temporary"}) == 3
    assert os.listdir("temporary") == []


@pytest.mark.parametrize("limit", [100, 12000])
def test_a_failed_write_leaves_no_entry(cache: Path, limit: int) -> None:
    done = ndtc("build", "src/main.py", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert done.returncode == 1
    assert "too large" in done.stderr or "size limit" in done.stderr
    assert entries(cache) == []
    assert not list(cache.rglob("tmp-*"))
    assert factor() == 3


def test_the_cache_is_private_whatever_the_umask(cache: Path) -> None:
    path = entry(umask=0)
    assert stat.S_IMODE(cache.stat().st_mode) == 0o700
    assert not (path.stat().st_mode | path.parent.stat().st_mode) & 0o022


def test_where_the_cache_lives(tmp_path: Path) -> None:
    places = {"NDT_CACHE_DIR": tmp_path / "own", "XDG_CACHE_HOME": tmp_path / "xdg", "HOME": tmp_path / "home"}
    for variable, folder in zip(list(places), ["own", "xdg/ndt", "home/.cache/ndt"], strict=True):
        assert succeed("cache", "dir", env=places) == f"{tmp_path / folder}\n"
        places[variable] = None


def test_list_and_clear(cache: Path, write: Write) -> None:
    assert "main" not in succeed("cache", "list")
    entry()
    assert "main" in succeed("cache", "list")
    bystander = write(cache / "notes.txt", "not the cache's own")
    succeed("cache", "clear")
    assert entries(cache) == []
    assert bystander.exists()
    assert factor() == 3


def test_prune_removes_what_is_old_and_keeps_what_is_fresh(cache: Path, write: Write) -> None:
    entry("--no-check")
    abandoned = write(cache / "v1/tmp-abandoned/main.c", "").parent
    for path in cache.rglob("*"):
        os.utime(path, (1, 1))
    fresh = entry()
    succeed("cache", "prune")
    assert entries(cache) == [fresh]
    assert not abandoned.exists()
