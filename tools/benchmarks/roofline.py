"""Draws a sweep of square products over their sizes, under the least time that the GPU could take."""

from itertools import groupby
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from benchmarks.rows import ROOFLINE, Row


def draw(rows: list[Row], title: str, path: Path) -> None:
    swept = [row for row in rows if row.job.startswith("sweep")]
    by_dtype = {dtype: list(own) for dtype, own in groupby(swept, lambda row: row.job.split()[1])}
    figure = Figure(figsize=(3.6 * len(by_dtype), 3.6), layout="constrained")
    for axes, (dtype, own) in zip(figure.subplots(1, len(by_dtype), squeeze=False)[0], by_dtype.items(), strict=True):
        roofs, peers = [row for row in own if row.peer == ROOFLINE], [row for row in own if row.peer != ROOFLINE]
        sides = [int(row.job.split()[2]) for row in peers]
        axes.plot(sides, [row.operations / row.peer_seconds / 1e12 for row in roofs], "k--", label=ROOFLINE)
        axes.plot(
            sides, [row.operations / row.peer_seconds / 1e12 for row in peers], ".-", c="#9aa3ab", label=peers[0].peer
        )
        axes.plot(sides, [row.operations / row.seconds / 1e12 for row in peers], ".-", c="#2a7ab0", label="ndtc")
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
        axes.set(title=dtype, xlabel="side", ylim=0)
        axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("TFLOP/s")
    figure.axes[0].legend(frameon=False, loc="lower right")
    figure.suptitle(title)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, dpi=130)
