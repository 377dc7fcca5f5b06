"""Times source to emitted text on large spec tables."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.jobs import Job
from benchmarks.machine import c_compiler
from benchmarks.rows import Row
from benchmarks.timing import OURS, interleave, time_process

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
