"""A run's rows as the manual's tables. A figure that misses its target is bold."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby

from benchmarks.reports import Report
from benchmarks.rows import COPY, ROOFLINE, Row, duration

CASE = re.compile(r"(.*?) ((?:f32|bf16|i32|u8)\b.*)")
LISTS = {
    "loops": ("cpu.", "gpu.", "package.cost_of_bounds"),
    "users": ("users_loops.",),
    "gpt2": ("gpt2.",),
    "calls": ("small_calls.", "package.small_calls"),
    "first": ("first_use.network", "first_use_gpu.", "build_times."),
    "prebuilt": ("first_use.prebuilt",),
    "start": ("latency.", "package.start", "scaling.against_gcc", "scaling.linearity"),
}


def table(heading: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    """Leaves out the columns that are empty."""
    lines = list(lines)
    kept = [k for k in range(len(heading)) if any(line[k] for line in lines)]
    first, *rest = ("|" + "".join(f" {line[k]} |".replace("  ", " ") for k in kept) for line in (heading, *lines))
    return "\n".join([first, "|" + "---|" * len(kept), *rest])


def show_ratio(row: Row | None) -> str:
    if not row:
        return ""
    text = f"{row.ratio:.0%}" if row.peer == COPY else f"{row.ratio:.2f}" if row.ratio < 10 else f"{row.ratio:.0f}"
    return f"**{text}**" if row.met is False else text


def show_target(*rows: Row | None) -> str:
    return ", ".join(format(row.target, ".0%" if row.peer == COPY else ".3g") for row in rows if row and row.target)


def paired(rows: list[Row]) -> dict[str, tuple[Row | None, Row | None]]:
    """Each job's row against its peer, and that against a copy."""
    by_peer = {(row.job, row.peer == COPY): row for row in rows}
    return {row.job: (by_peer.get((row.job, False)), by_peer.get((row.job, True))) for row in rows}


def listing(rows: list[Row]) -> str:
    def line(job: str, raced: Row | None, copy: Row | None) -> list[str]:
        own = raced or copy
        pace = f"{own.operations / own.seconds / 1e12:.3g}" if own.operations else ""
        peer = [raced.peer, raced.show(raced.peer_seconds)] if raced else ["", ""]
        return [job, own.show(own.seconds), pace, show_ratio(copy), *peer, show_ratio(raced), show_target(raced, copy)]

    heading = "Job", "ndtc", "TFLOP/s", "Of copy", "Peer", "Its figure", "Ratio", "Target"
    return table(heading, (line(job, *pair) for job, pair in paired(rows).items()))


def grid(rows: list[Row]) -> str:
    """A line for each problem, with its first case in full, and then a column for each other."""
    problems: dict[str, dict[str, tuple[Row, Row | None]]] = {}
    for job, pair in paired(rows).items():
        problem, label = CASE.fullmatch(job).groups()
        problems.setdefault(problem, {})[label.replace("i32", "f32")] = pair
    labels = list(dict.fromkeys(label for cases in problems.values() for label in cases))[1:]

    def cell(raced: Row | None, copy: Row | None) -> str:
        return f"{show_ratio(raced)} ({show_ratio(copy)})" if copy else show_ratio(raced)

    def line(problem: str, cases: dict[str, tuple[Row, Row | None]]) -> list[str]:
        raced, copy = cases["f32"]
        first = duration(raced.seconds), raced.peer, cell(raced, copy), show_target(raced, copy)
        return [problem, *first, *(cell(*cases.get(label, (None, None))) for label in labels)]

    heading = "Job", "ndtc", "Peer", "Ratio", "Target", *(label.removeprefix("f32 ") for label in labels)
    return table(heading, (line(*item) for item in problems.items()))


def products(rows: list[Row]) -> str:
    """Of a sweep, only the size where we do worst."""
    swept = [row for row in rows if row.job.startswith("sweep") and row.peer != ROOFLINE]
    worst = [min(own, key=lambda row: row.ratio) for _, own in groupby(swept, lambda row: row.job.split()[1])]
    return listing([row for row in rows if not row.job.startswith("sweep")] + worst)


def limits(report: Report) -> str:
    """Of each kind, the worst and any other that misses."""
    kept = []
    for rows in (report.of("scaling.refusals"), report.of("scaling.growth")):
        kept += [row for row in rows if not row.met or row is min(rows, key=lambda row: row.ratio)]
    return listing(kept)


def misses(report: Report) -> str:
    aimed = [row for row in report.of() if row.target]
    missed = (f"{row.job} ({show_ratio(row).strip('*')} for {show_target(row)})" for row in aimed if not row.met)
    listed = "; ".join(missed)
    return f"{sum(row.met for row in aimed)} of {len(aimed)} targets are met." + (
        f" Missed: {listed}." if listed else ""
    )


def tabulate(report: Report, name: str) -> str:
    if name in LISTS:
        return listing(report.of(*LISTS[name]))
    if name == "machine":
        return "\n".join(f"- {key}: {value}" for key, value in report.machine.items())
    if name in ("reductions", "vectors"):
        rows = [row for row in report.of("reductions.") if row.job.startswith(("blas", "halo")) == (name == "vectors")]
        return grid(rows) if name == "reductions" else listing(rows)
    if name == "ops":
        return grid(report.of("ops."))
    return (
        products(report.of("products.")) if name == "products" else {"limits": limits, "misses": misses}[name](report)
    )
