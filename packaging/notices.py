"""Gathers the licence notices of what is linked into ndtc: notices.py SUBPROJECTS OUTPUT...

Each OUTPUT is NAME.txt, for a NAME of NOTICES. The texts are those that came with the code that this build uses.
"""

import sys
from pathlib import Path

subprojects, *outputs = map(Path, sys.argv[1:])


def installed(debian: str, elsewhere: str) -> list[Path]:
    return [*Path("/usr/share/doc").glob(f"{debian}/copyright")] or [
        *Path("/usr/share/licenses").glob(f"{elsewhere}*/*")
    ]


NOTICES = {
    # Some of tree-sitter's headers are under Unicode's licence, which this pattern finds too.
    "tree-sitter": sorted(subprojects.glob("tree-sitter-[0-9]*/**/LICENSE")),
    "tree-sitter-python": sorted(subprojects.glob("tree_sitter_python-*/LICENSE")),
    "libffi": installed("libffi-dev", "libffi"),
    "utf8proc": installed("libutf8proc-dev", "*utf8proc"),
    "xxhash": installed("libxxhash-dev", "xxhash"),
}

for output in outputs:
    heading = f"This software includes {output.stem}, under this notice.\n\n"
    if not NOTICES[output.stem]:
        heading = f"This software includes {output.stem}. Its notice was not found: add it before you pass this on.\n"
        print(f"warning: the licence notice of {output.stem} was not found", file=sys.stderr)
    output.write_bytes(heading.encode() + b"\n".join(path.read_bytes() for path in NOTICES[output.stem]))
