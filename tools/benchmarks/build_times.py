"""Times the builds that the CPU's first use may wait for: an op's tuned loop, and a filter with its taps written out."""

import os
import shutil
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.jobs import Job
from benchmarks.latency import race, time_cold
from benchmarks.paths import KERNELS, ROOT
from benchmarks.rows import Row
from benchmarks.timing import interleave, output_of

RELEASE = "26637d2"
INPUTS = {"add": 2, "exp": 1, "gelu": 1, "sum": 1, "softmax": 1}
TAPS = 32, 128, 301


def release_command() -> Path:
    """Builds the last release's ndtc from git's history, unless that has been done."""
    tree = ROOT / f"build-timed-{RELEASE}"
    if not (tree / "build/build.ninja").is_file():
        tree.mkdir(exist_ok=True)
        output_of("git", "-C", ROOT, "archive", "-o", tree / "source.tar", RELEASE)
        output_of("tar", "-C", tree, "-xf", tree / "source.tar")
        shutil.copytree(ROOT / "subprojects/packagefiles", tree / "subprojects/packagefiles", dirs_exist_ok=True)
        output_of("meson", "setup", tree / "build", tree, "-Dwerror=false", "-Dpython=disabled", "-Dtests=disabled")
    output_of("ninja", "-C", tree / "build", "ndtc")
    return tree / "build/ndtc"


def tuned_loops(job: Job, ndtc: Path) -> list[Row]:
    os.environ["NDT_TUNE"] = "always"
    release, rows = release_command(), []
    for op, inputs in INPUTS.items():
        call = "run", "ndt.ops", op, *["f32(rand(1000))"] * inputs
        named = Job(f"{job.name}, {op}", job.runner, target=job.target)
        rows += race(named, partial(time_cold, ndtc, *call), "the last release", partial(time_cold, release, *call), 5)
    return rows


def filters(job: Job, ndtc: Path) -> list[Row]:
    """Each filter is compared with the shortest, whose time is scaled by the taps."""
    text, fewest = (KERNELS / "filter.py").read_text(), TAPS[0]
    with TemporaryDirectory() as folder:
        sides = {}
        for taps in TAPS:
            (source := Path(folder, f"filter{taps}.py")).write_text(text.replace(f"TAPS = {fewest}", f"TAPS = {taps}"))
            sides[str(taps)] = partial(time_cold, ndtc, "build", source)
        seconds = interleave(sides, 3)
    peer, each = f"{fewest} taps, in proportion", seconds[str(fewest)] / fewest
    return [Row(f"{job.name}, {taps} taps", seconds[str(taps)], peer, each * taps, job.target) for taps in TAPS[1:]]
