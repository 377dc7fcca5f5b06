"""What a run measured, as `--json` saves it."""

import json
from dataclasses import dataclass, field, fields
from pathlib import Path

from benchmarks.jobs import Job, jobs_for
from benchmarks.rows import Row


@dataclass
class Report:
    target: str
    machine: dict[str, str]
    rows: dict[str, list[Row]] = field(default_factory=dict)  # by the job's name
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def hardware(self) -> str:
        return self.machine["gpu"].partition(",")[0] if self.target == "cuda" else self.machine["cpu"]

    def jobs(self, *runners: str) -> list[Job]:
        """Those whose runners start with one of these, or with none all of them."""
        return [job for job in jobs_for(self.target) if job.runner.startswith(runners or "")]

    def of(self, *runners: str) -> list[Row]:
        return [row for job in self.jobs(*runners) for row in self.rows.get(job.name, [])]

    def write(self, path: Path) -> None:
        rows = {name: [row.to_json() for row in own] for name, own in self.rows.items()}
        path.write_text(json.dumps({**vars(self), "rows": rows}, indent=2) + "\n")

    @classmethod
    def read(cls, path: Path, *runners: str) -> "Report":
        """The run must have had all the jobs of these runners."""
        report = cls(**json.loads(path.read_text()))
        if missing := [job.name for job in report.jobs(*runners) if job.name not in report.rows]:
            raise SystemExit(f"{path} has no results for: {'; '.join(missing)}")
        for rows in report.rows.values():
            rows[:] = [Row(*(row[each.name] for each in fields(Row))) for row in rows]
        return report
