"""The ways to turn a file of programs into a shared object."""

import functools
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from driver import execute

CPU_BUILDS = ("gcc", "clang", "O3")  # the first two with UBSan; the last is `ndtc build`
FLAGS = "-Wall -Wextra -O0 -std=gnu11 -shared -fPIC -pipe -fopenmp -ffp-contract=off"
SANITIZE = "-fsanitize=undefined,float-cast-overflow -fno-sanitize-recover=all"
# A GPU tiles only a product that fills it. This makes it tile those of about 700 results and more.
SMALL_TILES = "-DNDT_TILE_GAIN=3000"
CUDA_CRASH = "the CUDA compiler crashed"
CUDA_SIGNAL = r"(nvcc|NVRTC) (could not build .*\(status 1[3-5]\d\)|was killed)|died due to signal"


class BuildError(Exception):
    """Its arguments are the kind of fault and the output."""


@dataclass(frozen=True)
class Build:
    ndtc: Path
    name: str  # one of CPU_BUILDS, or "cuda"
    checked: bool

    def __str__(self) -> str:
        return self.name + " --no-check" * (not self.checked)

    def options(self) -> list[str]:
        return ["--strict-fp", "--target", "cuda" if self.name == "cuda" else "cpu"] + ["--no-check"] * (
            not self.checked
        )


def gist(output: str, pattern: str) -> str:
    """A message without the names and numbers that differ between programs with one fault."""
    found = re.search(pattern, output)
    return re.sub(r"'[^']*'|‘[^’]*’|\"[^\"]*\"|-?\b\w*\d[\w.+]*", "_", found[1]) if found else "no message"


def attempt(*command: object, folder: Path) -> subprocess.CompletedProcess:
    env = {"NDT_CACHE_DIR": folder / "cache", "LC_ALL": "C"}
    if "cuda" in command:
        env["CC"] = f"{os.environ.get('CC', 'cc')} {SMALL_TILES}"
    try:
        return execute(*command, cwd=folder, env=env)
    except subprocess.TimeoutExpired as error:
        raise BuildError("the build does not end", str(error)) from None


def run_ndtc(build: Build, source: Path, *args: str) -> str:
    done = attempt(build.ndtc, *args, source.name, *build.options(), folder=source.parent)
    if not done.returncode:
        return done.stdout
    if re.search(CUDA_SIGNAL, done.stderr):
        raise BuildError(CUDA_CRASH, done.stderr)
    stage = "ndtc crashed" if done.returncode != 1 else "refused" if args[0] == "emit" else "build failed"
    raise BuildError(f"{stage}: {gist(done.stderr, 'error: (.*)')}", done.stderr)


@functools.cache
def clang_runtime() -> list[str]:
    """Python has no sanitizer in it, so the module must bring the library."""
    folder = Path(execute("clang", "-print-runtime-dir").stdout.strip())
    return ["-shared-libsan", f"-Wl,-rpath,{folder}"]


def refusals(build: Build, source: Path) -> list[tuple[int, str]]:
    """The line and the message of each error that `ndtc check` reports."""
    done = attempt(build.ndtc, "check", source.name, *build.options(), folder=source.parent)
    return [(int(line), text) for line, text in re.findall(r"(?m)^\S+?:(\d+):\d+: error: (.*)", done.stderr)]


def compile_file(build: Build, source: Path) -> tuple[Path, list[tuple[str, str, str]]]:
    """The shared object, and for each warning the kernel that drew it, its kind and its text.

    A warning is a failure, as under -Werror, but the module is still built so that the other programs can run.
    """
    run_ndtc(build, source, "emit", "-o", ".")
    if build.name in ("O3", "cuda"):
        return Path(run_ndtc(build, source, "build").strip()), []
    emitted, library = source.with_suffix(".c"), source.with_suffix(".so")
    flags = [*FLAGS.split(), *SANITIZE.split(), *(clang_runtime() if build.name == "clang" else [])]
    done = attempt(build.name, *flags, emitted.name, "-lm", "-o", library, folder=source.parent)
    if done.returncode:
        raise BuildError(f"{build.name} failed: {gist(done.stderr, 'error: (.*)')}", done.stderr)
    lines, warnings = emitted.read_text().splitlines(), []
    for found in re.finditer(r"^\S+?:(\d+):\d+: warning: .*?(\[-W.*\])?$", done.stderr, re.MULTILINE):
        if (
            "ignoring loop annotation" in found[0]
        ):  # gcc has found that an unrolled loop always breaks in its first iteration
            continue
        line, kind = int(found[1]), f"warning: {found[2]}"
        owners = (re.match(r"\w.*?(?<![a-zA-Z0-9])(p\d+)", text) for text in reversed(lines[:line]))
        if not (owner := next(filter(None, owners), None)):
            raise BuildError(kind, done.stderr)
        warnings.append((owner[1], kind, f"{found[0]}\n{lines[line - 1]}"))
    return library, warnings
