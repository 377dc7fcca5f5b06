"""Which transformations `ndtc explain` reports for each program of a file."""

import re
from collections import Counter
from pathlib import Path

from .builds import Build, attempt

COMMON = "independent interchanged split register tiled reordered private peeled divisor batched inlined".split()
TAGS = {"cpu": [*COMMON, "jammed"], "cuda": [*COMMON, "grouped", "rehearsed"]}


def count_tags(build: Build, source: Path, owners: list[int | None]) -> Counter | None:
    """For each tag, the programs that have it, given the seed that owns each line. None if there is no explanation."""
    done = attempt(build.ndtc, "explain", source.name, *build.options(), folder=source.parent)
    found, owner = set(), None
    for line in done.stdout.splitlines():
        if header := re.match(r"(\S+?):(\d+):", line):
            owner = owners[int(header[2])] if Path(header[1]).name == source.name else None
        elif (tag := re.match(r"    ([a-z]+):", line)) and owner is not None:
            found.add((tag[1], owner))
    return None if done.returncode else Counter(tag for tag, _ in found)
