"""The commands shown in the documentation print what it says they print.

A `python` block whose first line is `# NAME.py` is saved under that name. In a `console` block, each `$ ndtc ...`
line is run beside those files, and the lines up to the next `$` are its output.
"""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from driver import ROOT, Write, has_gpu, ndtc

PAGES = [path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if path.exists()]


@pytest.mark.parametrize("page", [page for page in PAGES if "\n$ ndtc " in page.read_text()], ids=lambda p: p.name)
def test_page(page: Path, write: Write, tmp_path: Path) -> None:
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    for language, block in re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", page.read_text()):
        if language == "python" and (named := re.match(r"# (\S+\.py)\n", block)):
            write(named[1], block)
        for command, shown in re.findall(
            r"(?m)^\$ ndtc (.*)\n((?:(?!\$ ).*\n)*)", block if language == "console" else ""
        ):
            words = shlex.split(command, comments=True)
            if "cuda" in words and {"run", "bench", "build"} & set(words) and not has_gpu():
                continue
            assert ndtc(*words, stderr=subprocess.STDOUT).stdout.rstrip("\n") == shown.rstrip("\n"), command
