"""Draws the ratios as bars that start from parity with the peer."""

from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter

from benchmarks.rows import Row

CAPTION = "peer's time over ndtc's; a tick is the target (blue: met, orange: missed)"
COLOURS = {True: "#2a7ab0", False: "#d9682b", None: "#9aa3ab"}


def draw_bars(axes: Axes, labelled: dict[str, Row], title: str) -> None:
    rows = list(labelled.values())
    for place, row in enumerate(rows):
        axes.barh(place, row.ratio - 1, left=1, color=COLOURS[row.met])
        label_at = (max(row.ratio, 1), place)
        axes.annotate(f"{row.ratio:.2f}", label_at, xytext=(6, 0), textcoords="offset points", va="center")
        if row.target:
            axes.plot(row.target, place, "k|", markersize=14)
    extent = [1, *(row.ratio for row in rows), *(row.target for row in rows if row.target)]
    axes.set_xscale("log", base=2)
    axes.set_xlim(min(extent) / 1.5, max(extent) * 2)
    axes.xaxis.set_major_formatter(FormatStrFormatter("%g"))
    axes.axvline(1, color="black", linewidth=0.5)
    axes.set_yticks(range(len(rows)), list(labelled))
    axes.invert_yaxis()
    axes.set_title(title)
    axes.spines[["top", "right"]].set_visible(False)


def draw(rows: list[Row], title: str, path: Path) -> None:
    figure = Figure(figsize=(9, 1.3 + 0.32 * len(rows)), layout="constrained")
    draw_bars(figure.subplots(), {f"{row.job} / {row.peer}": row for row in rows}, title)
    figure.supxlabel(CAPTION, fontsize="medium")
    figure.savefig(path, dpi=130)
