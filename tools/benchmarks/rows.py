"""A line of the results, and how it prints."""

from dataclasses import asdict, dataclass

MEMORY_LIMIT_SLACK = 0.97
COPY, ROOFLINE = "device copy of as many bytes", "roofline"
HEADING = f"{'job':<32}{'ndtc':>10}{'GB/s':>8}{'TFLOP/s':>9}  {'peer':<30}{'its time':>10}{'ratio':>9}{'target':>8}"


@dataclass(frozen=True)
class Row:
    job: str
    seconds: float
    peer: str
    peer_seconds: float
    target: float | None = None
    least_bytes: int | None = None
    at_memory_limit: bool = False  # then both sides tie at best, and a near miss is noise
    operations: int | None = None
    unit: str = "s"  # of both sides' figures, where they are not times: "B" for bytes, or ""

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds

    @property
    def met(self) -> bool | None:
        if self.target is None:
            return None
        return self.ratio >= self.target * (MEMORY_LIMIT_SLACK if self.at_memory_limit else 1)

    def show(self, figure: float) -> str:
        return duration(figure) if self.unit == "s" else f"{figure / 1e6:.1f} MB" if self.unit else f"{figure:.2g}"

    def to_json(self) -> dict[str, object]:
        return {**asdict(self), "ratio": self.ratio, "met": self.met}

    def __str__(self) -> str:
        rate = f"{self.least_bytes / self.seconds / 1e9:.1f}" if self.least_bytes else ""
        verdict = "" if self.target is None else f"{self.target:>8.2f}  {'met' if self.met else 'MISSED'}"
        pace = f"{self.operations / self.seconds / 1e12:.3g}" if self.operations else ""
        ours = f"{self.job:<32}{self.show(self.seconds):>10}{rate:>8}{pace:>9}"
        return f"{ours}  {self.peer:<30}{self.show(self.peer_seconds):>10}{self.ratio:>9.2f}{verdict}"


def duration(seconds: float) -> str:
    if seconds < 1e-6:
        return f"{seconds * 1e9:.0f} ns"
    if seconds < 1e-3:
        return f"{seconds * 1e6:.1f} us"
    return f"{seconds * 1e3:.2f} ms" if seconds < 1 else f"{seconds:.2f} s"
