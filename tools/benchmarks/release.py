"""The last release, as the peer of the jobs whose targets are to build sooner than it does."""

import os
import shutil
from pathlib import Path

from benchmarks.paths import ROOT
from benchmarks.timing import output_of

COMMIT = "26637d2"
RELEASE = "the last release"


def build_release() -> Path:
    """Gives its build folder. $NDT_RELEASE names a built tree, for a machine without git's history."""
    if "NDT_RELEASE" in os.environ:
        return Path(os.environ["NDT_RELEASE"], "build").absolute()
    tree = ROOT / f"build-timed-{COMMIT}"
    if not (tree / "build/build.ninja").is_file():
        tree.mkdir(exist_ok=True)
        output_of("git", "-C", ROOT, "archive", "-o", tree / "source.tar", COMMIT)
        output_of("tar", "-C", tree, "-xf", tree / "source.tar")
        shutil.copytree(ROOT / "subprojects/packagefiles", tree / "subprojects/packagefiles", dirs_exist_ok=True)
        output_of("meson", "setup", tree / "build", tree, "-Dwerror=false", "-Dtests=disabled")
    output_of("ninja", "-C", tree / "build")
    return tree / "build"
