"""Built-in ops run at once with no compiler, and work that repays it gets a tuned loop in the background."""

import math
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from driver import PACKAGE_PATH, PATIENCE, PRELOAD, ROOT, environment, need_prebuilt, python, refuse, succeed

NETWORK = ROOT / "tools/benchmarks/peers/network.py"
# A script's helpers. `work_until` makes large calls, which soon earn a build.
START = """\
import os, signal, sys, time, ndt
from pathlib import Path
signal.signal(signal.SIGINT, signal.default_int_handler)  # a run in the background starts with it ignored
x = ndt.uniform((1 << 21,), seed=1)
def is_tuned(): return os.environ["NDT_CACHE_DIR"] in Path("/proc/self/maps").read_text()
def compilers(): return Path("compilers").read_text().split()
def work_until(is_done, ops=(ndt.tanh,)):
    while not is_done():
        for op in ops: op(x)
"""


@pytest.fixture(autouse=True)
def compiler(write, cache, monkeypatch):
    """A compiler that lists the process of each build in the file `compilers`, and stalls while `stall` exists."""
    need_prebuilt()
    folder = write("compilers", "").parent
    script = f"""#!/bin/sh
case "$*" in *-MD*-c*) echo $$ >> {folder}/compilers; while [ -e {folder}/stall ]; do sleep 0.02; done;; esac
: > {folder}/has_run
exec gcc -O0 "$@"
"""
    write("cc", script).chmod(0o755)
    monkeypatch.setenv("CC", str(folder / "cc"))
    monkeypatch.delenv("NDT_TUNE", raising=False)


def compilers():
    return Path("compilers").read_text().split()


def is_running(process):
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(is_done):
    deadline = time.monotonic() + PATIENCE
    while not is_done():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextmanager
def running(script):
    env = environment({"PYTHONPATH": PACKAGE_PATH, "LD_PRELOAD": PRELOAD})
    with subprocess.Popen([sys.executable, "-c", START + script], env=env, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_a_small_network_starts_no_compiler(cache):
    ours, theirs = ([float(word) for word in python(NETWORK, name).split()[:2]] for name in ("ndt", "numpy"))
    assert ours == pytest.approx(theirs, abs=0.05)
    assert not Path("has_run").exists() and not list(cache.rglob("*.so"))


def test_large_work_is_tuned_and_its_bits_stay():
    script = """
first = bytes(memoryview(ndt.tanh(x)))
print(is_tuned())
work_until(is_tuned)
print(bytes(memoryview(ndt.tanh(x))) == first)"""
    assert python("-c", START + script) == "False\nTrue\n"
    assert len(compilers()) == 1
    assert "tanh rows f64->f64 of ndt_ops, for cpu" in succeed("cache", "list")

    assert python("-c", START + "work_until(is_tuned)") == ""
    assert len(compilers()) == 1


def test_calls_go_on_while_a_loop_is_tuned_with_no_cache(tmp_path):
    Path("stall").touch()
    script = """
work_until(compilers)
for _ in range(20): ndt.tanh(x)
os.remove("stall")
work_until(lambda: os.environ["TMPDIR"] in Path("/proc/self/maps").read_text())"""
    (temporary := tmp_path / "temporary").mkdir()
    python("-c", START + script, env={"NDT_CACHE_DIR": "/proc/absent", "TMPDIR": temporary})
    assert len(compilers()) == 1 and not list(temporary.iterdir())


@pytest.mark.parametrize("cc", ["/nonexistent/cc", "false"])
def test_large_work_goes_on_with_no_compiler(cc):
    script = "for _ in range(300): y = ndt.tanh(x)\nprint(is_tuned(), y[5].item(), x[5].item())"
    is_tuned, y, x = python("-c", START + script, env={"CC": cc}).split()
    assert is_tuned == "False" and float(y) == pytest.approx(math.tanh(float(x)))


def test_never_and_always():
    script = START + "for _ in range(300): ndt.tanh(x)\nprint(is_tuned())"
    assert python("-c", script, env={"NDT_TUNE": "never"}) == "False\n" and not Path("has_run").exists()
    assert python("-c", START + "print(is_tuned())", env={"NDT_TUNE": "always"}) == "True\n"


def test_an_unknown_op_is_named_with_no_compiler():
    assert "exports no function 'ad'" in refuse("run", "ndt.ops", "ad", 1, 2, env={"CC": "/nonexistent/cc"})


def test_an_unknown_mode():
    script = "import ndt\ntry: ndt.sin(ndt.asarray([1.0]))\nexcept ValueError as error: print(error)"
    assert "NDT_TUNE=soon is none of auto, always and never" in python("-c", script, env={"NDT_TUNE": "soon"})


@pytest.mark.parametrize("threads", [1, 3])
def test_compilers_run_side_by_side_within_the_threads(threads):
    Path("stall").touch()
    script = f"""
ops = ndt.tanh, ndt.exp, ndt.sin, ndt.cos
work_until(lambda: len(compilers()) >= {threads}, ops)
rounds = iter(range(150))
work_until(lambda: next(rounds, None) is None, ops)
print(len(compilers()))
os.remove("stall")
work_until(lambda: len(compilers()) == len(ops), ops)"""
    assert python("-c", START + script, env={"OMP_NUM_THREADS": threads}) == f"{threads}\n"


@pytest.mark.parametrize("ending", ["exit", "_exit", "SIGKILL", "SIGINT"])
def test_a_compiler_ends_with_the_process(ending, cache):
    Path("stall").touch()
    last = {"exit": "sys.exit()", "_exit": "os._exit(0)"}.get(ending, "work_until(lambda: False)")
    with running(f"work_until(compilers)\n{last}") as process:
        wait_until(compilers)
        if ending.startswith("SIG"):
            os.killpg(process.pid, getattr(signal, ending))
        process.wait(PATIENCE)
    wait_until(lambda: not is_running(compilers()[0]) and not list(cache.rglob("tmp-*")))
    assert not list(cache.rglob("*.so"))


def test_both_sides_of_a_fork_get_tuned():
    Path("stall").touch()
    script = """
work_until(compilers)
first = bytes(memoryview(ndt.tanh(x)))
child = os.fork()
if child: os.remove("stall")
work_until(is_tuned)
is_same = bytes(memoryview(ndt.tanh(x))) == first
if not child: os._exit(0 if is_same else 1)
print(is_same, os.waitpid(child, 0)[1])"""
    assert python("-c", START + script) == "True 0\n"
