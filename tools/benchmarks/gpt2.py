"""Checks and times examples/gpt2, from a bundle and with nothing on its path, beside transformers.

The CPU has the published weights. The GPU has random ones of the same shapes, so that it needs no network.
"""

import os
import re
import statistics
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

import numpy as np

from benchmarks.jobs import WITHIN_A_FIFTH, Job
from benchmarks.machine import c_compiler
from benchmarks.paths import EXAMPLES, PEERS, ROOT
from benchmarks.rows import Row
from benchmarks.timing import output_of

EXAMPLE = EXAMPLES / "gpt2"
PEER = (sys.executable, PEERS / "gpt2_script.py")
PROMPT = "36235 39141 18765 1143 326 9061 561 530 1110 1716".split()  # noqa: SIM905 - as tokens.py prints them
CHECKED, TIMED, ROUNDS = 50, 128, 3


class Run(NamedTuple):
    tokens: list[str]
    first: float  # seconds from the start of the process
    gap: float  # and for each later token
    resident: int
    messages: str


def watch(*command: object, env: dict[str, str] | None = None) -> Run:
    with TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=errors, text=True, env=env)
        lines = [(line.strip(), time.perf_counter() - start) for line in process.stdout]
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        errors.seek(0)
        if status:
            raise RuntimeError(f"{command[0]} failed: {errors.read()}")
        tokens, times = zip(*lines, strict=True)
        return Run(
            list(tokens), times[0], (times[-1] - times[0]) / len(times[1:]), usage.ru_maxrss << 10, errors.read()
        )


def prepare(device: str, ndtc: Path, folder: Path) -> Path:
    """Leaves the program, the bundle and the model in `folder`, and returns the peer's form of the model."""
    if device == "cpu":
        from huggingface_hub import snapshot_download

        source = Path(snapshot_download("openai-community/gpt2", allow_patterns=["config.json", "model.safetensors"]))
    else:
        output_of(*PEER, "draw", device, source := folder / "source")
    output_of(sys.executable, EXAMPLE / "convert.py", folder / "model", "--source", source)
    inputs = EXAMPLE / "kernels.py", "--used", EXAMPLE / "used.txt"
    output_of(ndtc, "bundle", "-o", folder / "bundle", *inputs, "--target", device)
    libndt = ndtc.parent / "runtime/libndt.so.0"
    options = "-O2", f"-I{ROOT}/runtime/include", f"-Wl,-rpath,{libndt.parent}"
    output_of(c_compiler(), *options, EXAMPLE / "gpt2.c", libndt, "-o", folder / "gpt2")
    return source


def check_logits(device: str, source: Path, folder: Path, tokens: list[str]) -> Row:
    """Both sides read our tokens, since in bf16 their choices may part. The limit there is twice the peer's error."""
    output_of(*PEER, "logits", device, source, folder / "expected.npy", *PROMPT, *tokens[:-1])
    exact, theirs = np.load(folder / "expected.npy")[:, len(PROMPT) - 1 :]
    error, their_error = (float(abs(logits - exact).max()) for logits in (np.load(folder / "logits.npy"), theirs))
    if not error <= (1e-3 if device == "cpu" else 2 * their_error):
        raise RuntimeError(f"the logits are off by {error}")
    peer = ("the limit", 1e-3) if device == "cpu" else ("transformers in bf16", their_error)
    return Row("gpt2, worst error of a logit", error, *peer, unit="")


def measure_size(ndtc: Path, folder: Path) -> Row:
    def size(*paths: Path) -> int:
        return sum(file.stat().st_size for path in paths for file in (path, *path.rglob("*")) if file.is_file())

    output_of("strip", ndtc.parent / "runtime/libndt.so.0", "-o", folder / "libndt")
    theirs = size(*(Path(find_spec(name).origin).parent for name in ("torch", "transformers")))
    ours = size(*(folder / name for name in ("gpt2", "libndt", "bundle")))
    return Row("gpt2, code shipped", ours, "torch and transformers", theirs, unit="B")


def compare(job: Job, ndtc: Path) -> list[Row]:
    device = job.problem
    with TemporaryDirectory() as name:
        folder = Path(name)
        source = prepare(device, ndtc, folder)

        def ours(count: int, prompt: list[str], *options: object) -> Run:
            options += ("-g",) * (device == "cuda")
            command = folder / "gpt2", "-v", "-n", count, *options, folder / "bundle", folder / "model", *prompt
            return watch(*command, env={**os.environ, "PATH": ""})

        def theirs(count: int, prompt: list[str]) -> Run:
            return watch(*PEER, "generate", device, source, count, *prompt)

        error = check_logits(device, source, folder, ours(CHECKED, PROMPT, "-l", folder / "logits.npy").tokens)
        size = measure_size(ndtc, folder)
        runs = [(ours(TIMED, PROMPT), theirs(TIMED, PROMPT)) for _ in range(ROUNDS)]
        if device == "cpu" and any(a.tokens[:CHECKED] != b.tokens[:CHECKED] for a, b in runs):
            raise RuntimeError("the tokens differ")
        layers, _, width, context, *_ = np.load(folder / "model/config.npy").tolist()
        full = [side(TIMED, (PROMPT * context)[: context + 1 - TIMED]) for side in (ours, theirs)]
        weights = np.load(folder / "model" / ("f32.npy" if device == "cpu" else "bf16.npy"), mmap_mode="r")
        needed = weights.nbytes + layers * 2 * context * width * weights.itemsize
    held = full[0].resident if device == "cpu" else int(re.search(r"holds (\d+)", full[0].messages)[1])
    first = [statistics.median(run.first for run in side) for side in zip(*runs, strict=True)]
    gap = [statistics.median(run.gap for run in side) for side in zip(*runs, strict=True)]
    return [
        Row("gpt2, a token", gap[0], "transformers", gap[1], job.target),
        Row("gpt2, a token near 1,024", full[0].gap, "transformers", full[1].gap),
        Row("gpt2, start to first token", first[0], "transformers", first[1], 5),
        Row("gpt2, memory", held, "the weights and cache", needed, WITHIN_A_FIFTH, unit="B"),
        size,
        error,
    ]
