"""The package in a process that is not as usual: its locale, threads, stacks and interpreters."""

import os
import shutil

import ndt
import pytest
from driver import KERNELS, PACKAGE_PATH, PRELOAD, execute, need_locale, python, succeed

FILE = KERNELS / "bound.py"


def test_a_decimal_comma(write, cache):
    write(
        "k.py", "from ndt import *\n@kernel\ndef f(x: f64) -> f64:\n    print(x)\n    return x * (1 / 300000) + 0.25\n"
    )
    script = """import locale, ndt
locale.setlocale(locale.LC_ALL, "")
print(ndt.load("k.py").f(1.5) == 1.5 * (1 / 300000) + 0.25, locale.str(0.5))
try: ndt.full(1, 300.5, dtype="uint8")
except OverflowError as error: print("300.5" in str(error))"""
    assert sorted(python("-c", script, env=need_locale()).splitlines()) == ["1.5", "True", "True 0,5"]


def test_setting_the_threads():
    """Each calling thread gets a team of its own, which can be counted."""
    script = f"""import os, threading, ndt
x, m = ndt.ones(1 << 22), ndt.load({str(FILE)!r})
def count(work):
    before = set(os.listdir("/proc/self/task"))
    work()
    print(ndt.get_threads(), 1 + len(set(os.listdir("/proc/self/task")) - before))
for number in (1, 5, None):
    ndt.set_threads(number)
    for work in (x.sum, lambda: m.dot(x, x)):
        thread = threading.Thread(target=count, args=[work])
        thread.start()
        thread.join()"""
    assert python("-c", script, env={"OMP_NUM_THREADS": 3}).splitlines() == ["1 1", "1 1", "5 5", "5 5", "3 3", "3 3"]
    with pytest.raises(ValueError, match="1 to 1024 threads"):
        ndt.set_threads(-1)


def test_bound_threads_are_all_used():
    script = f"import ndt; x = ndt.zeros(9); ndt.load({str(FILE)!r}).dot(x, x); print(ndt.get_threads())"
    assert python("-c", script, env={"OMP_PROC_BIND": "true"}) == python("-c", script)


@pytest.mark.skipif(bool(PRELOAD), reason="a sanitizer's frames are larger")
def test_a_small_stack():
    script = """import threading, ndt
a = ndt.ones((600, 600), dtype="f32")
def work():
    print(ndt.add(a, a.T)[0, 0].item(), (a @ a)[0, 0].item(), ndt.softmax(a, axis=0).sum(axis=0).shape)
threading.stack_size(128 << 10)
threading.Thread(target=work).start()"""
    assert python("-c", script, env={"OMP_STACKSIZE": "128K"}) == "2.0 600.0 (600,)\n"


@pytest.mark.skipif(bool(PRELOAD), reason="a sanitizer's frames are larger")
def test_large_arrays_count_each_other_on_a_small_stack(write):
    names = "a", "b", "c", "d"
    head = (
        f"from ndt import *\n@kernel\ndef tally(keys: Array1[int], {', '.join(f'{h}: Array1[int]' for h in names)}):\n"
    )
    loop = "    for i in prange(len(keys)):\n" + "".join(f"        {h}[keys[i]] += 1\n" for h in names)
    script = f"""import threading, ndt
tally, keys = ndt.load({str(write("tally.py", head + loop))!r}).tally, ndt.arange(400_000) % 200
counts, sizes = [ndt.zeros(200, dtype="i64") for _ in range(4)], range(128, 200, 8)
for size in sizes:
    threading.stack_size(size << 10)
    (thread := threading.Thread(target=tally, args=(keys, *counts))).start()
    thread.join()
print(counts[3].tolist() == [2000 * len(sizes)] * 200)"""
    assert python("-c", script) == "True\n"


@pytest.mark.parametrize("name", ["ndt", "bound"])
def test_a_sub_interpreter_is_refused(tmp_path, name):
    pytest.importorskip("_testcapi")
    succeed("build", FILE, "--bind", "python", "-o", tmp_path)
    inner = f"try: import {name}\nexcept ImportError as error: print('main interpreter' in str(error), flush=True)"
    script = f"""import _testcapi
_testcapi.run_in_subinterp({inner!r})
import bound, ndt
_testcapi.run_in_subinterp({inner!r})
print(bound.quotient(7, 2), ndt.zeros(2).tolist())"""
    path = os.pathsep.join(map(str, (tmp_path, PACKAGE_PATH)))
    assert python("-c", script, env={"PYTHONPATH": path}) == "True\nTrue\n3 [0.0, 0.0]\n"


def test_free_threaded_python_is_refused():
    found = next(filter(None, (shutil.which(f"python3.{minor}t") for minor in range(13, 20))), None)
    if not found or PRELOAD:
        pytest.skip("there is no free-threaded Python, or this run has a sanitizer")
    done = execute(found, "-c", "import ndt", env={"PYTHONPATH": PACKAGE_PATH})
    assert "ImportError: ndt does not support free-threaded Python" in done.stderr
