"""The build backend: meson-python's, whose wheel is then tagged for every Python and Linux that can load it."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import mesonpy
from mesonpy import build_sdist, get_requires_for_build_sdist, get_requires_for_build_wheel

__all__ = ["build_sdist", "build_wheel", "get_requires_for_build_sdist", "get_requires_for_build_wheel"]

OLDEST_PYTHON = "cp311"  # This is the version that Py_LIMITED_API names.


def run(*words: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *words], check=True)


def build_wheel(
    wheel_directory: str, config_settings: dict[str, Any] | None = None, metadata_directory: str | None = None
) -> str:
    """Builds the wheel and corrects its tags.

    meson-python tags it for the Python that builds it and for no C library, and auditwheel finds the oldest glibc that
    has every symbol.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        built = folder / mesonpy.build_wheel(name, config_settings, metadata_directory)
        run("wheel", "tags", "--remove", "--python-tag", OLDEST_PYTHON, built)
        run("auditwheel", "repair", "--wheel-dir", folder / "tagged", *folder.glob("*.whl"))
        (wheel,) = (folder / "tagged").iterdir()
        shutil.copy(wheel, wheel_directory)
        return wheel.name
