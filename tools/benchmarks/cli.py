"""Times ndtc beside its peers, interleaved in one run, on random data, after checking each side against NumPy.

A ratio is the peer's median time over ours. A job that fails gives status 1; a missed target does not.
"""

import argparse
import os
import sys
from pathlib import Path

from benchmarks.jobs import jobs_for
from benchmarks.machine import describe_machine
from benchmarks.paths import ROOT
from benchmarks.reports import Report
from benchmarks.rows import HEADING, ROOFLINE
from benchmarks.worker import run_isolated


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="run only the jobs whose names hold one of these")
    parser.add_argument("--target", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--json", type=Path, metavar="FILE", help="save the results")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the ratios, as .png, .svg or .pdf")
    parser.add_argument("--roofline", type=Path, metavar="FILE", help="likewise, the GPU's sweep of products")
    parser.add_argument("--ndtc", type=Path, metavar="PATH", default=ROOT / "build/ndtc")
    parser.add_argument(
        "--loops",
        action="store_true",
        help="list users' loops one by one instead, checked and unchecked; a NAME is a program, a prefix or a family",
    )
    parser.add_argument(
        "--numpy",
        action="store_true",
        help="time the NumPy programs of tests/numpy instead; a NAME is a program, a prefix, a field or `all`",
    )
    parser.add_argument(
        "--skip", action="append", default=[], choices=["numba", "cupy", "torch"], help="with --numpy, leave out a peer"
    )
    parser.add_argument(
        "--patience",
        type=int,
        metavar="SECONDS",
        help="with --numpy, drop a peer that takes longer to compile a program (default: 300, or 60 on the GPU)",
    )
    arguments = parser.parse_args()
    if not os.access(arguments.ndtc, os.X_OK):
        parser.error(f"{arguments.ndtc} is missing; tools/demo builds it")
    if arguments.numpy:
        if arguments.loops or arguments.plot or arguments.roofline:
            parser.error("--numpy takes neither --loops nor a plot")
        return arguments
    if arguments.skip or arguments.patience is not None:
        parser.error("--skip and --patience are for --numpy")
    if arguments.loops:
        if arguments.json or arguments.plot or arguments.roofline:
            parser.error("--loops only prints")
        return arguments
    jobs = jobs_for(arguments.target)
    arguments.jobs = [job for job in jobs if any(name in job.name for name in arguments.names or [""])]
    if not arguments.jobs:
        parser.error(f"no job matches; there are: {'; '.join(job.name for job in jobs)}")
    return arguments


def run(arguments: argparse.Namespace) -> int:
    ndtc = arguments.ndtc.resolve()
    if arguments.loops:
        from benchmarks.loop_survey import survey

        return survey(arguments.names, arguments.target, ndtc)
    if arguments.numpy:
        from benchmarks.numpy_survey import survey

        return survey(arguments, ndtc)
    report = Report(arguments.target, describe_machine(arguments.target))
    print(*(f"{name}: {value}" for name, value in report.machine.items()), "", HEADING, sep="\n", flush=True)
    for job, outcome in run_isolated(arguments.jobs, ndtc):
        if isinstance(outcome, str):
            report.failures[job.name] = outcome
            print(f"{job.name:<32}FAILED: {outcome.splitlines()[0]}", flush=True)
        else:
            report.rows[job.name] = outcome
            print(*outcome, sep="\n", flush=True)
        # Saved after each job, so that a run that is cut short keeps what it measured.
        if arguments.json:
            report.write(arguments.json)
    if arguments.plot and report.rows:
        from benchmarks.plot import draw

        draw(report.of(), report.hardware, arguments.plot)
    if arguments.roofline and any(row.peer == ROOFLINE for row in report.of()):
        from benchmarks import roofline

        roofline.draw(report.of(), report.hardware, arguments.roofline)
    if report.failures:
        print(f"failed: {'; '.join(report.failures)}", file=sys.stderr)
    return 1 if report.failures else 0
