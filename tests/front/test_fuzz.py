"""The fuzz targets survive a sample of their seeds, and every input that once made one fail."""

import sys
from pathlib import Path

import pytest
from driver import IS_QUICK, TESTS, execute
from probe import built_program


@pytest.mark.parametrize("name", ["front", "npy"])
def test_replay(name: str, tmp_path: Path) -> None:
    program = built_program(f"fuzz/fuzz_{name}")
    assert execute(sys.executable, TESTS / "fuzz" / "seeds.py", name, tmp_path).stderr == ""
    seeds = [
        *sorted(path.name for path in tmp_path.iterdir())[:: 16 if IS_QUICK else 4],
        *map(str, TESTS.glob(f"fuzz/findings/{name}-*")),
    ]
    done = execute(program, *seeds, cwd=tmp_path)
    assert seeds and (done.returncode, done.stdout.split()) == (0, seeds), done.stderr
