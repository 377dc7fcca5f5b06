"""`tools/bench --numpy`: a line for each NumPy program, and then the mean and the worst against each peer.

Each program has a process. As many as there are cores compile at once, and then they are timed one at a time.
"""

import argparse
import json
import multiprocessing
import os
import traceback
from collections.abc import Iterator
from dataclasses import asdict
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import geometric_mean, median
from tempfile import TemporaryDirectory

from benchmarks.machine import describe_machine
from benchmarks.numpy_trial import CUPY, LOOPS, NUMBA, NUMPY, PEERS, TORCH, Result, Trial, import_fields
from benchmarks.rows import HEADING, Row, duration
from benchmarks.timing import OURS
from benchmarks.worker import receive

# What is timed when no names are given: some programs of each field.
ON_BOTH = """
    jacobi_plate wave_in_a_box yee_grid gray_scott scaled_product rank_two_update power_iteration page_rank
    horizontal_diffusion condense driven_cavity shallow_water lennard_jones flock stockham schroedinger correlation
    k_means great_circles nearest_codes sobel_edges attention_weights perceptron residual_block
""".split()
SUITES = {
    "cpu": [
        *ON_BOTH,
        *"gauss_seidel cholesky_by_rows csr_product vertical_transport gravity_by_pairs mandelbrot_with_masks".split(),
        *"floyd_warshall fold_rna".split(),
    ],
    "cuda": [*ON_BOTH, "diffuse_rod", "lorenz_96", "mandelbrot_with_masks", "floyd_warshall"],
}
PATIENCE = {"cpu": 300, "cuda": 60}  # seconds
TIME_LIMIT = 120  # seconds for a program's race, or for its preparation apart from the peers'
FASTER = "the faster of NumPy and Numba"


def choose(names: list[str], target: str, ndtc: Path) -> list[str]:
    programs = {name: each for name, each in import_fields(ndtc).PROGRAMS.items() if target in each.sizes}
    chosen = []
    for word in names:
        found = [name for name, each in programs.items() if word in ("all", each.function.__module__.split(".")[1])]
        found = found or [name for name in programs if name.startswith(word)]
        if not found:
            raise SystemExit(f"no program or field matches {word}; there are: {' '.join(programs)}")
        chosen += found
    return list(dict.fromkeys(chosen)) or SUITES[target]


def work(name: str, arguments: argparse.Namespace, ndtc: Path, cache: str, parent: Connection) -> None:
    """Says when it is ready, and races when it is told to."""
    os.environ.update(NDTC=str(ndtc), NDT_CACHE_DIR=f"{cache}/{name}")
    try:
        trial = Trial(name, arguments.target, ndtc)
        trial.prepare(arguments.skip, arguments.patience)
        parent.send(None)
        parent.recv()
        parent.send(trial.race())
    except Exception as error:
        traceback.print_exc(limit=-3)
        parent.send(f"{type(error).__name__}: {error}")


def run_together(names: list[str], arguments: argparse.Namespace, ndtc: Path) -> Iterator[tuple[str, Result | str]]:
    """Gives each program's result, or why there is none. The cache starts empty, so that a first build is one."""
    context, workers = multiprocessing.get_context("spawn"), {}
    with TemporaryDirectory() as cache:
        try:
            for name in names:
                ours, theirs = context.Pipe()
                process = context.Process(target=work, args=(name, arguments, ndtc, cache, theirs))
                process.start()
                theirs.close()
                workers[name] = process, ours
            faults = {name: receive(*workers[name], TIME_LIMIT + 2 * arguments.patience) for name in names}
            for name in filter(faults.get, names):
                workers[name][0].kill()
            for name, (process, pipe) in workers.items():
                if not faults[name]:
                    pipe.send(None)
                yield name, faults[name] or receive(process, pipe, TIME_LIMIT)
                process.kill()  # Its exit would keep a core busy during the next race.
                process.join()
        finally:
            for process, _ in workers.values():
                process.kill()
                process.join()


def line(name: str, result: Result, peers: list[str]) -> str:
    ours = result.seconds[OURS]
    text = f"{name:<26}{duration(result.first_build):>12}{duration(ours):>11}"
    for seconds in map(result.seconds.get, peers):
        text += f"{duration(seconds):>15}{seconds / ours:>8.2f}" if seconds else f"{'-':>15}{'':>8}"
    return text.rstrip()


def against(results: dict[str, Result], title: str, peers: list[str], targets: tuple[float | None, ...]) -> list[Row]:
    """The geometric mean and the worst, over the programs that one of these peers could run."""
    rows = [
        Row(name, result.seconds[OURS], title, min(theirs), targets[1])
        for name, result in results.items()
        if (theirs := [result.seconds[peer] for peer in peers if peer in result.seconds])
    ]
    if not rows:
        return []
    ours, theirs = geometric_mean(row.seconds for row in rows), geometric_mean(row.peer_seconds for row in rows)
    worst = min(rows, key=lambda row: row.ratio)
    return [
        Row(f"mean of {len(rows)}", ours, title, theirs, targets[0]),
        Row(f"worst: {worst.job}", worst.seconds, title, worst.peer_seconds, worst.target),
    ]


def summarize(results: dict[str, Result], arguments: argparse.Namespace) -> list[Row]:
    if arguments.target == "cuda":
        rows = against(results, TORCH, [TORCH], (1, None)) + against(results, CUPY, [CUPY], (None, 1))
    elif "numba" in arguments.skip:
        rows = against(results, NUMPY, [NUMPY], (None, None))
    else:
        rows = against(results, FASTER, [NUMPY, NUMBA], (2, 0.8))
    sliced = {name: result.seconds for name, result in results.items() if LOOPS in result.seconds}
    return rows + [Row(name, seconds[OURS], LOOPS, seconds[LOOPS], 0.95) for name, seconds in sliced.items()]


def survey(arguments: argparse.Namespace, ndtc: Path) -> int:
    target, cores = arguments.target, len(os.sched_getaffinity(0))
    arguments.patience = arguments.patience or PATIENCE[target]
    names, peers = choose(arguments.names, target, ndtc), list(PEERS[target].values())
    machine, results, failures = describe_machine(target), {}, {}
    print(*(f"{name}: {value}" for name, value in machine.items()), "", sep="\n")
    print(f"{'program':<26}{'first build':>12}{OURS:>11}", *(f"{peer:>15}{'ratio':>8}" for peer in peers), sep="")
    for start in range(0, len(names), cores):
        for name, outcome in run_together(names[start : start + cores], arguments, ndtc):
            if isinstance(outcome, str):
                failures[name] = outcome
                print(f"{name:<26}FAILED: {outcome.splitlines()[0]}", flush=True)
            else:
                results[name] = outcome
                print(line(name, outcome, peers), flush=True)
            # Saved after each program, so that a run that is cut short keeps what it measured.
            if arguments.json:
                saved = {"target": target, "machine": machine, "failures": failures}
                saved["programs"] = {name: asdict(result) for name, result in results.items()}
                saved["rows"] = [row.to_json() for row in summarize(results, arguments)]
                arguments.json.write_text(json.dumps(saved, indent=2) + "\n")
    for name, result in results.items():
        for peer, why in result.dropped.items():
            print(f"{name} has no time for {peer}: {why}")
    if results:
        print("", HEADING, *summarize(results, arguments), sep="\n")
        builds = {name: result.first_build for name, result in results.items()}
        slowest = max(builds, key=builds.__getitem__)
        print(
            f"first build: median {duration(median(builds.values()))}, slowest {duration(builds[slowest])} ({slowest})"
        )
    if failures:
        print(f"failed: {' '.join(failures)}")
    return 1 if failures else 0
