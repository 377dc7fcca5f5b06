"""Times source to emitted text on large files, and the refusal of files that are past a limit."""

import resource
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.jobs import Job
from benchmarks.machine import c_compiler
from benchmarks.paths import ROOT
from benchmarks.rows import Row
from benchmarks.timing import OURS, interleave, time_process

sys.path.append(str(ROOT / "tests/support"))
from large_files import GROWING, QUICK, SLOW, save  # noqa: E402

ADDRESS_SPACE, REFUSAL_SECONDS = 1 << 30, 2

# Each instance has its own constant, so that the C compiler cannot merge them.
TABLE = """\
from ndt import DType, PythonModule, SpecItem, all_dtypes, cname, ctype, i64

mod = PythonModule()
specs = []
for k in range(INSTANCES):
    t = all_dtypes[k % len(all_dtypes)]
    specs.append(SpecItem({"T": ctype(t), "SCALE": k + 2}, f"scaled_{cname(t)}_{k}"))


@mod.compile_fn(specs, pybind=True)
def scaled[T: DType, SCALE](x: list[T], y: list[T], out: list[T], n: i64) -> None:
    for i in range(n):
        out[i] = x[i] * SCALE + y[i] if x[i] > y[i] else y[i]
"""


def write_table(folder: str, instances: int) -> Path:
    path = Path(folder, f"table_{instances}.py")
    path.write_text(TABLE.replace("INSTANCES", str(instances)))
    return path


def time_emit(ndtc: Path, table: Path) -> float:
    return time_process(ndtc, "emit", table, "-o", table.parent)


def against_gcc(job: Job, ndtc: Path) -> list[Row]:
    with TemporaryDirectory() as folder:
        table, cc = write_table(folder, job.size), c_compiler()
        build = partial(time_process, cc, "-O2", "-fPIC", "-c", table.with_suffix(".c"), "-o", table.with_suffix(".o"))
        seconds = interleave({OURS: partial(time_emit, ndtc, table), cc: build}, 3)
    return [Row(job.name, seconds[OURS], f"{cc} -O2 on what is emitted", seconds[cc], job.target)]


def linearity(job: Job, ndtc: Path) -> list[Row]:
    with TemporaryDirectory() as folder:
        tables = {"whole": write_table(folder, job.size), "tenth": write_table(folder, job.size // 10)}
        seconds = interleave({name: partial(time_emit, ndtc, table) for name, table in tables.items()}, 5)
    return [Row(job.name, seconds["whole"], f"ten times emit {job.size // 10:,}", 10 * seconds["tenth"], job.target)]


def processor_seconds(*command: str | Path, status: int) -> float:
    """User and system time under the cap on address space, which a busy machine changes less than it does wall time."""
    cap = partial(resource.setrlimit, resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", preexec_fn=cap)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != status:
        raise RuntimeError(f"{command[-1]} gave status {done.returncode}\n{done.stderr[:500]}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def refusals(job: Job, ndtc: Path) -> list[Row]:
    rows = []
    for name, (make, _) in (QUICK | SLOW).items():
        with TemporaryDirectory() as folder:
            seconds = processor_seconds(ndtc, "check", save(Path(folder), make()), status=1)
        rows.append(Row(name, seconds, "the time allowed for a refusal", REFUSAL_SECONDS, job.target))
    return rows


def growth(job: Job, ndtc: Path) -> list[Row]:
    rows = []
    for name, (size, make) in GROWING.items():
        with TemporaryDirectory() as folder:
            emit = partial(processor_seconds, ndtc, "emit", "-o", folder, status=int(name.startswith("errors")))
            paths = {str(n): save(Path(folder, str(n)), make(n)) for n in (size, 10 * size)}
            small, large = interleave({n: partial(emit, path) for n, path in paths.items()}, 3).values()
        rows.append(Row(name, large, f"ten times emit {size:,}", 10 * small, job.target))
    return rows
