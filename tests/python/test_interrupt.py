"""A signal's handler runs during a call on the CPU, and ends it by raising. Each case would run for hours."""

import pytest
from driver import python

SOURCE = """\
from ndt import *

@kernel
def serial(x: f64) -> f64:
    while x != 1.0:
        x += 0.1
    return x

@kernel
def shared(x: Array1[f64], first: int) -> f64:
    total = 0.0
    for i in prange(len(x)):
        y = x[i]
        while i >= first and y != 1.0:
            y += 0.1
        total += y
    return total

@kernel
def many_loops(x: Array1[f64], iterations: int) -> None:
    for _ in range(iterations):
        for i in prange(len(x)):
            x[i] = sin(x[i])

@kernel
def in_libm(x: f64, iterations: int) -> f64:
    total = 0.0
    for _ in range(iterations):
        total += fmod(x + total, 1e-300)
    return total

@kernel
def until_set(flag: Array1[i64]) -> None:
    while atomic_add(ref(flag[0]), 0) == 0:
        pass
"""
WITH_C = """\
from ndt import *

mod = PythonModule(includes=["#include <unistd.h>"])

def usleep(microseconds: u32) -> i32: ...

@kernel
def failed_naps(naps: int, work: int) -> tuple[int, f64]:
    failed, x = 0, 1.0
    for _ in range(naps):
        failed += usleep(5000) != 0
        for _ in range(work):
            x = x * 0.5 + 1
    return failed, x
"""
START = """
import os, signal, time, ndt, numpy as np
k, c, x = ndt.load("endless.py"), ndt.load("with_c.py"), np.zeros(100_000)
square = lambda n: np.broadcast_to(np.float32(1), (n, n))
signal.signal(signal.SIGALRM, signal.default_int_handler)
"""
# A call that ends, with its result, and one that does not.
CALLS = {
    "serial": ("k.serial(1.0) == 1", "k.serial(0.0)"),
    "every thread": ("k.shared(x + 1, 0) == len(x)", "k.shared(x, 0)"),
    "the last thread": ("k.shared(x + 1, 0) == len(x)", "k.shared(x, len(x) - 1)"),
    "many loops": ("k.many_loops(x, 2) is None", "k.many_loops(x, 10**15)"),
    "in libm": ("k.in_libm(0.0, 1) == 0", "k.in_libm(1e300, 10**15)"),
    "asleep in C": ("c.failed_naps(1, 0) == (0, 1)", "c.failed_naps(10**9, 0)"),
    "after C": ("c.failed_naps(1, 0) == (0, 1)", "c.failed_naps(1, 10**18)"),
    "a reduction": ("ndt.sum(square(2000)) == 4e6", "ndt.sum(square(10**8))"),
}


@pytest.fixture(autouse=True)
def files(write):
    write("endless.py", SOURCE)
    write("with_c.py", WITH_C)


@pytest.mark.parametrize("name", CALLS)
@pytest.mark.sampled
def test_a_call_ends_and_the_next_works(name):
    """The second time, the process has one core."""
    short, endless = CALLS[name]
    script = f"""{START}
assert {short}
for _ in range(2):
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        {endless}
    except KeyboardInterrupt:
        print(bool({short}))
    for thread in os.listdir("/proc/self/task"):
        os.sched_setaffinity(int(thread), [min(os.sched_getaffinity(0))])
"""
    assert python("-c", script, env={"OMP_NUM_THREADS": 3}) == "True\nTrue\n"


def test_a_handler_that_returns_lets_the_call_go_on():
    script = f"""{START}
flag, urgent = np.zeros(1, "i8"), []
def handle(*_):
    print(k.shared(x + 1, 0))
    os.kill(os.getpid(), signal.SIGURG)
    flag[0] = 1
signal.signal(signal.SIGURG, lambda *_: urgent.append(1))
signal.signal(signal.SIGALRM, handle)
signal.setitimer(signal.ITIMER_REAL, 0.05)
k.until_set(flag)
while not urgent: # another thread may take the signal, a little later
    time.sleep(0.01)
print(len(urgent))
"""
    assert python("-c", script) == "100000.0\n1\n"


def test_no_sleep_is_cut_short():
    assert python("-c", f"{START}\nprint(c.failed_naps(200, 0), c.failed_naps(100, 10**6))") == "(0, 1.0) (0, 2.0)\n"


def test_in_a_forked_child():
    script = f"""{START}
k.shared(x + 1, 0)
if os.fork():
    print(os.wait()[1])
else:
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        k.shared(x, 0)
    except KeyboardInterrupt:
        os._exit(0)
"""
    assert python("-c", script) == "0\n"
