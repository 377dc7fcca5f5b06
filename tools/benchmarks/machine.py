"""The hardware and the versions that a measurement depends on."""

import os
import platform
import re
import subprocess
from importlib import metadata
from pathlib import Path

PEER_PACKAGES = re.compile(r"numpy|numba|numba.cuda|torch|transformers|cupy.*")


def c_compiler() -> str:
    return os.environ.get("CC", "gcc")


def line_of(*command: str, holding: str = "") -> str:
    try:
        lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    except OSError:
        lines = []
    return next((line for line in lines if holding in line), "not found")


def describe_machine(target: str) -> dict[str, str]:
    # A virtual machine's name for its CPU may leave out the generation.
    found = re.search(r"cpu family\s*: (\d+)\n.*\nmodel name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    model = f"{found[2]} (family {found[1]})" if found else platform.machine()
    installed = {(package.name or "").lower(): package.version for package in metadata.distributions()}
    machine = {
        "cpu": f"{model}, {len(os.sched_getaffinity(0))} cores",
        "cc": line_of(c_compiler(), "--version"),
        "nvcc": line_of("nvcc", "--version", holding="release"),
        "peers": ", ".join(f"{name} {installed[name]}" for name in sorted(installed) if PEER_PACKAGES.fullmatch(name)),
    }
    if kernels := os.environ.get("OPENBLAS_CORETYPE"):  # older ones can halve its speed
        machine["OPENBLAS_CORETYPE"] = kernels
    if target == "cuda":
        machine["gpu"] = line_of("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
    return machine
