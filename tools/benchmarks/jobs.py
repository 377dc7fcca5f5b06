"""Every job and its target. Names stand for functions so that listing the jobs imports no peer."""

import shutil
from dataclasses import dataclass

LARGE, SMALL, GPU_SIZE = 4096 * 4096, 32 * 1024, 8192 * 8192
WITHIN_A_FIFTH = 1 / 1.2


@dataclass(frozen=True)
class Job:
    name: str
    runner: str  # module.function, which takes the job and the path of ndtc, and returns rows
    problem: str = ""  # a function of `problems`
    size: int = 0
    target: float | None = None
    at_memory_limit: bool = False
    share_of_copy: float | None = None  # a GPU job's target against the device's copy bandwidth


CPU_JOBS = [
    *(Job(f"{name} 16M", "cpu.compare", name, LARGE, 1.0, True) for name in ("stencil", "saxpy", "dot")),
    *(Job(f"{name} 32K", "cpu.compare", name, SMALL, 0.9) for name in ("stencil", "saxpy", "dot")),
    Job("mandelbrot", "cpu.compare", "mandelbrot", 1024 * 1024, 1.0),
    Job("nbody", "cpu.compare", "nbody", 4096, 1.0),
    *(Job(f"{name} 16M", "cpu.compare", name, LARGE) for name in ("exp", "log", "tanh")),
    Job("cached run", "latency.cached_run", target=100),
    Job("first build", "latency.first_build", target=3),
    Job("emit 1,000", "scaling.against_gcc", size=1_000, target=10),
    Job("emit 10,000", "scaling.linearity", size=10_000, target=WITHIN_A_FIFTH),
    Job("refusals", "scaling.refusals", target=1),
    Job("growth", "scaling.growth", target=0.5),
    Job("--check stencil 16M", "cpu.cost_of_check", "stencil", LARGE, 0.5),
    Job("--check stencil 32K", "cpu.cost_of_check", "stencil", SMALL, 0.5),
]

CUDA_JOBS = [
    Job("copy", "gpu.compare", "copy", GPU_SIZE),
    Job("stencil", "gpu.compare", "stencil", GPU_SIZE, share_of_copy=0.85),
    Job("saxpy", "gpu.compare", "saxpy", GPU_SIZE, 1.0, True),
    Job("dot", "gpu.compare", "dot", GPU_SIZE, 1.0, True),
    Job("matvec", "gpu.compare", "matvec", GPU_SIZE),
    Job("mandelbrot", "gpu.compare", "mandelbrot", GPU_SIZE, 1.0),
    Job("nbody", "gpu.compare", "nbody", 128 * 1024, 1.0),
    Job("--check stencil", "gpu.cost_of_check", "stencil", GPU_SIZE, 0.5),
    Job("cached GPU run", "latency.cached_gpu_run", target=WITHIN_A_FIFTH),
]

FIRST_CUDA_BUILD = Job("first CUDA build", "latency.first_cuda_build", target=WITHIN_A_FIFTH)


def jobs_for(target: str) -> list[Job]:
    if target == "cuda":
        return [*CUDA_JOBS, FIRST_CUDA_BUILD]
    # Building for a GPU needs only the toolkit.
    return [*CPU_JOBS, FIRST_CUDA_BUILD] if shutil.which("nvcc") else CPU_JOBS
