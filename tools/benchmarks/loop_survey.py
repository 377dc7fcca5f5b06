"""`tools/bench --loops`: a line for each of users' loops, for work on the compiler."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from benchmarks.jobs import Job
from benchmarks.loop_programs import FAMILIES, PROGRAMS
from benchmarks.rows import Row, duration
from benchmarks.worker import run_isolated

HEADING = f"{'program':<22}{'ndtc':>10}{'unchecked':>11}  {'peer':<14}{'its time':>10}{'ratio':>8}{'unchecked':>11}"
TIME_LIMIT = 90


def matching(name: str) -> list[str]:
    if name in PROGRAMS:
        return [name]
    if found := list(FAMILIES.get(name, [])) or [each for each in PROGRAMS if each.startswith(name)]:
        return found
    raise SystemExit(f"no program or family matches {name}; there are: {' '.join([*FAMILIES, *PROGRAMS])}")


def line(unchecked: Row, raced: Row | None = None) -> str:
    text = f"{unchecked.job:<22}{duration(unchecked.seconds):>10}{duration(unchecked.peer_seconds):>11}"
    if not raced:
        return text
    ratios = f"{raced.ratio:>8.2f}{raced.peer_seconds / unchecked.peer_seconds:>11.2f}"
    return f"{text}  {raced.peer:<14}{duration(raced.peer_seconds):>10}{ratios}"


def prepare_together(jobs: list[Job], ndtc: Path) -> dict[str, str]:
    """Gives why each job that failed did."""

    def prepare(job: Job) -> list[Row] | str:
        ((_, outcome),) = run_isolated([replace(job, runner="users_loops.prepare_for_gpu")], ndtc)
        return outcome

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return {job.name: outcome for job, outcome in zip(jobs, pool.map(prepare, jobs), strict=True) if outcome}


def survey(names: list[str], target: str, ndtc: Path) -> int:
    runner = "users_loops.list_on_gpu" if target == "cuda" else "users_loops.list_on_cpu"
    chosen = dict.fromkeys(each for name in names or [""] for each in matching(name))
    jobs = [Job(name, runner, name, time_limit=TIME_LIMIT) for name in chosen]
    failures = prepare_together(jobs, ndtc) if target == "cuda" else {}
    ratios = {}
    print(HEADING, flush=True)
    for job, outcome in run_isolated([job for job in jobs if job.name not in failures], ndtc):
        if isinstance(outcome, str):
            failures[job.name] = outcome
        else:
            print(line(*outcome), flush=True)
            ratios.update({row.job: row.ratio for row in outcome[1:]})
    for name, family in FAMILIES.items():
        if len(own := {each: ratios[each] for each in family if each in ratios}) > 1:
            worst, mean = min(own, key=own.__getitem__), geometric_mean(own.values())
            print(f"{name}, {len(own)} of {len(family)}: mean {mean:.2f}, worst {own[worst]:.2f} ({worst})")
    for name, why in failures.items():
        print(f"{name:<22}FAILED: {why.splitlines()[0]}")
    return 1 if failures else 0
