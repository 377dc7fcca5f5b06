"""Times the builds that a first use may wait for: an op's tuned loop, and a filter with its taps written out."""

import os
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.jobs import Job
from benchmarks.latency import race, time_cold
from benchmarks.paths import KERNELS
from benchmarks.release import RELEASE, build_release
from benchmarks.rows import Row
from benchmarks.timing import interleave

INPUTS = {"add": 2, "exp": 1, "gelu": 1, "sum": 1, "softmax": 1}
TAPS = 32, 128, 301


def tuned_loops(job: Job, ndtc: Path) -> list[Row]:
    os.environ["NDT_TUNE"] = "always"
    release, rows = build_release() / "ndtc", []
    for op, inputs in INPUTS.items():
        call = "run", "ndt.ops", op, *["f32(rand(1000))"] * inputs
        named = Job(f"{job.name}, {op}", job.runner, target=job.target)
        rows += race(named, partial(time_cold, ndtc, *call), RELEASE, partial(time_cold, release, *call), 5)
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
