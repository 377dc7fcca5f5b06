"""Runs the commands shown in a page of the documentation.

A `python` or `c` block whose first line is a comment that names a file is saved under that name. In a `console` block,
each `$` line is run by the shell beside those files, and the lines up to the next `$` are its output.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from driver import NDTC, ROOT, Write, execute, has_gpu

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run_commands(page: Path, write: Write) -> None:
    tmp_path = Path.cwd()
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "ndtc").symlink_to(NDTC)
    (tmp_path / "bin" / "python").symlink_to(Path(sys.executable).resolve())
    for language, block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", page.read_text()):
        if named := re.match(r"(?:#|//) (\S+\.(?:py|c))\n", block):
            write(named[1], block)
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block if language == "console" else ""):
            if "--target cuda" in command and not command.startswith("ndtc emit") and not has_gpu():
                continue
            done = execute(
                "sh", "-c", command, env={"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}, stderr=subprocess.STDOUT
            )
            assert done.stdout.rstrip("\n") == shown.rstrip("\n"), command
