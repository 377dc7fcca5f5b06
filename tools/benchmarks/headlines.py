"""The README's figures."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from benchmarks.plot import CAPTION, draw_bars
from benchmarks.reports import Report
from benchmarks.rows import Row
from benchmarks.tables import paired, show_ratio, table

# A title, and its job on the CPU and on the GPU.
TABLED = [
    ("GPT-2, a token", "gpt2, a token", "gpt2, a token"),
    ("GPT-2, start to first token", "gpt2, start to first token", "gpt2, start to first token"),
    ("A stencil as a `@kernel`", "stencil 16M", "stencil"),
    ("`softmax`", "softmax f32", "softmax f32"),
    ("`matmul`: f32 2048; bf16 4096", "matmul f32 2048", "matmul bf16 4096"),
    ("Start to result, `ndtc run`", "cached run", "cached GPU run"),
]
DRAWN = [
    TABLED[0],
    ("stencil", "stencil 16M", "stencil"),
    ("n-body", "nbody", "nbody"),
    *(
        (name, f"{name} f32", f"{name} f32")
        for name in ("add", "transpose", "tanh", "gelu", "sum", "argmax", "softmax")
    ),
    ("cumulative sum", "cumsum f32", "cumsum f32"),
    ("matmul f32", "matmul f32 2048", "matmul f32 4096"),
    ("matmul bf16", "", "matmul bf16 4096"),
    ("attention", "attention f32 1x8x1024x64", "attention bf16 4x16x4096x128"),
    ("convolution", "conv f32 4x128x56x56", "conv bf16 64x128x56x56"),
]


def rows_of(report: Report, jobs: list[tuple[str, str, str]]) -> dict[str, Row]:
    pairs, column = paired(report.of()), 1 + (report.target == "cuda")
    return {job[0]: pairs[job[column]][0] for job in jobs if job[column] in pairs}


def tabulate_headlines(reports: dict[str, Report]) -> str:
    columns = [rows_of(report, TABLED) for report in reports.values()]

    def cell(row: Row) -> str:
        return f"{row.show(row.seconds)}: {show_ratio(row)}x {row.peer}"

    heading = "", *(report.hardware for report in reports.values())
    return table(heading, ([title, *(cell(rows[title]) for rows in columns)] for title, *_ in TABLED))


def draw_headlines(reports: dict[str, Report], path: Path) -> None:
    figure = Figure(figsize=(10.5, 4.8), layout="constrained")
    for axes, report in zip(figure.subplots(1, len(reports)), reports.values(), strict=True):
        draw_bars(
            axes, {f"{title} / {row.peer}": row for title, row in rows_of(report, DRAWN).items()}, report.hardware
        )
    figure.supxlabel(CAPTION, fontsize="medium")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path)
