"""Times ndtc beside its peers, interleaved in one run, on random data, after checking each side against NumPy.

A ratio is the peer's median time over ours. A job that fails gives status 1; a missed target does not.
"""

import argparse
import json
import os
import sys
from pathlib import Path

from benchmarks.jobs import jobs_for
from benchmarks.machine import describe_machine
from benchmarks.paths import ROOT
from benchmarks.rows import HEADING, ROOFLINE, Row
from benchmarks.worker import run_isolated


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="run only the jobs whose names hold one of these")
    parser.add_argument("--target", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the results")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the ratios, as .png, .svg or .pdf")
    parser.add_argument("--roofline", type=Path, metavar="FILE", help="likewise, the GPU's sweep of products")
    parser.add_argument("--ndtc", type=Path, metavar="PATH", default=ROOT / "build/ndtc")
    arguments = parser.parse_args()
    jobs = jobs_for(arguments.target)
    arguments.jobs = [job for job in jobs if any(name in job.name for name in arguments.names or [""])]
    if not arguments.jobs:
        parser.error(f"no job matches; there are: {'; '.join(job.name for job in jobs)}")
    if not os.access(arguments.ndtc, os.X_OK):
        parser.error(f"{arguments.ndtc} is missing; tools/demo builds it")
    return arguments


def run(arguments: argparse.Namespace) -> int:
    ndtc = arguments.ndtc.resolve()
    machine = describe_machine(arguments.target)
    print(*(f"{name}: {value}" for name, value in machine.items()), "", HEADING, sep="\n", flush=True)
    rows: list[Row] = []
    failures: dict[str, str] = {}
    for job, outcome in run_isolated(arguments.jobs, ndtc):
        if isinstance(outcome, str):
            failures[job.name] = outcome
            print(f"{job.name:<32}FAILED: {outcome.splitlines()[0]}", flush=True)
        else:
            rows += outcome
            print(*outcome, sep="\n", flush=True)
        # Saved after each job, so that a run that is cut short keeps what it measured.
        if arguments.json:
            report = {"machine": machine, "rows": [row.to_json() for row in rows], "failures": failures}
            arguments.json.write_text(json.dumps(report, indent=2) + "\n")
    if arguments.plot and rows:
        from benchmarks.plot import draw

        draw(rows, machine.get("gpu", machine["cpu"]), arguments.plot)
    if arguments.roofline and any(row.peer == ROOFLINE for row in rows):
        from benchmarks import roofline

        roofline.draw(rows, machine["gpu"].partition(",")[0], arguments.roofline)
    if failures:
        print(f"failed: {'; '.join(failures)}", file=sys.stderr)
    return 1 if failures else 0
