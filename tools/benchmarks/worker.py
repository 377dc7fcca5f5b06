"""Runs jobs in other processes, so that a crash, a hang or a poisoned CUDA context costs only one job."""

import importlib
import multiprocessing
import os
import traceback
from collections.abc import Iterator
from itertools import takewhile
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path

from benchmarks.jobs import Job
from benchmarks.rows import Row

# These time a program that has settled, so their loops are tuned at once. first_use.py times the loops before that.
SETTLED = "ops.", "reductions.", "products.", "users_loops."


def work(jobs: list[Job], ndtc: Path, parent: Connection) -> None:
    if jobs[0].runner.startswith(SETTLED):
        os.environ.setdefault("NDT_TUNE", "always")
    try:
        for job in jobs:
            module, function = job.runner.split(".")
            parent.send(getattr(importlib.import_module(f"benchmarks.{module}"), function)(job, ndtc))
    except Exception as error:
        traceback.print_exc(limit=-3)
        parent.send(f"{type(error).__name__}: {error}")


def receive(process: BaseProcess, receiver: Connection, time_limit: int) -> list[Row] | str:
    try:
        return receiver.recv() if receiver.poll(time_limit) else f"no result in {time_limit} s"
    except EOFError:
        process.join(10)
        return f"its process ended with status {process.exitcode}"


def run_isolated(jobs: list[Job], ndtc: Path) -> Iterator[tuple[Job, list[Row] | str]]:
    """Gives each job's rows, or why there are none. Jobs of one kind share a process until one of them fails."""
    context = multiprocessing.get_context("spawn")
    while jobs:
        group = list(takewhile(lambda job: job.runner == jobs[0].runner, jobs))  # noqa: B023 - used at once
        receiver, sender = context.Pipe(duplex=False)
        process = context.Process(target=work, args=(group, ndtc, sender))
        process.start()
        sender.close()
        try:
            for job in group:
                jobs, outcome = jobs[1:], receive(process, receiver, job.time_limit)
                yield job, outcome
                if isinstance(outcome, str):
                    break
            process.join(10)
        finally:
            process.kill()
            process.join()
