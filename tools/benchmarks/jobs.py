"""Every job and its target. Names stand for functions so that listing the jobs imports no peer."""

import shutil
from dataclasses import dataclass

LARGE, SMALL, GPU_SIZE = 4096 * 4096, 32 * 1024, 8192 * 8192
DECODINGS = (8, 32, 4096, 128), (1, 32, 16384, 128), (1, 12, 1024, 64)
SWEEP = 128, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096, 6144, 8192
WITHIN_A_FIFTH = 1 / 1.2
USERS = "users' loops, "
WORST_OF_A_FAMILY = 0.9


@dataclass(frozen=True)
class OpCase:
    problem: str  # a key of the runner's PROBLEMS
    dtype: str
    shape: tuple[int, ...]
    label: str
    target: float | None
    share_of_copy: float | None = None

    @property
    def outputs(self) -> int:
        return 2 if self.problem == "divmod" else 1


@dataclass(frozen=True)
class Job:
    name: str
    runner: str  # module.function, which takes the job and the path of ndtc, and returns rows
    problem: str = ""  # a function of `problems` or a name in `loop_programs`; with `cases`, the device
    size: int = 0
    target: float | None = None
    at_memory_limit: bool = False
    share_of_copy: float | None = None  # a GPU job's target against the device's copy bandwidth
    cases: tuple[OpCase, ...] = ()
    baseline: str = ""  # the program that one of users' loops is timed against
    time_limit: int = 300  # in seconds


def op_job(device: str, problem: str, target: float = 1, share_of_copy: float | None = None) -> Job:
    """The targets are for the first case. Every other dtype and size must keep up with the best peer."""
    floats_only = problem in ("exp", "tanh", "gelu", "chain")
    dtypes = ("i32", "u8") if problem == "divmod" else ("f32", "bf16") if floats_only else ("f32", "bf16", "u8")
    side = 8192 if device == "cuda" else 4096
    cases = [OpCase(problem, dtypes[0], (side, side), dtypes[0], target, share_of_copy)]
    cases += [OpCase(problem, dtype, (side, side), dtype, 1) for dtype in dtypes[1:]]
    cases += [OpCase(problem, dtype, (8191, 8193), f"{dtype} odd", 1) for dtype in dtypes]
    if device == "cpu" and problem != "NHWC":
        cases.append(OpCase(problem, dtypes[0], (128, 256), f"{dtypes[0]} 32K", 0.85 if problem == "add" else 0.9))
    return Job(f"op {problem}", "ops.compare", device, cases=tuple(cases))


def reduction_job(device: str, problem: str, target: float | None = 1, share_of_copy: float | None = None) -> Job:
    """The targets are for the large f32 case, and the CPU's small one. The others show how far they carry."""
    side = 8192 if device == "cuda" else 4096
    cases = [OpCase(problem, "f32", (side, side), "f32", target, share_of_copy)]
    if device == "cpu":
        cases.append(OpCase(problem, "f32", (128, 256), "f32 32K", target and 0.9))
    elif problem.startswith("halo"):
        cases.append(OpCase(problem, "f32", (4 * side, 2 * side), "f32 large", target))
    elif not problem.startswith("blas"):
        cases += [
            OpCase(problem, "bf16", (side, side), "bf16", None),
            OpCase(problem, "f32", (8191, 8193), "f32 odd", None),
        ]
    return Job(f"reduce {problem}", "reductions.compare", device, cases=tuple(cases))


def product_job(device: str, problem: str, dtype: str, *cases: tuple[tuple[int, ...], float | None]) -> Job:
    """Each case is a shape, as `products.PROBLEMS` takes it, and its target."""
    named = (OpCase(problem, dtype, shape, f"{dtype} {'x'.join(map(str, shape))}", target) for shape, target in cases)
    return Job(f"product {problem} {dtype}", "products.compare", device, cases=tuple(named))


def users_job(title: str, runner: str, problem: str, target: float, baseline: str = "") -> Job:
    """With empty caches, Numba takes minutes to compile a family."""
    return Job(USERS + title, f"users_loops.{runner}", problem, target=target, baseline=baseline, time_limit=900)


CPU_JOBS = [
    *(Job(f"{name} 16M", "cpu.compare", name, LARGE, 1.0, True) for name in ("stencil", "saxpy", "dot")),
    *(Job(f"{name} 32K", "cpu.compare", name, SMALL, 0.9) for name in ("stencil", "saxpy", "dot")),
    Job("mandelbrot", "cpu.compare", "mandelbrot", 1024 * 1024, 1.0),
    Job("nbody", "cpu.compare", "nbody", 4096, 1.0),
    *(Job(f"{name} 16M", "cpu.compare", name, LARGE) for name in ("exp", "log", "tanh")),
    *(users_job(name, "family", name, 1.6) for name in ("classic", "varied")),
    users_job("periodic stencil", "against_numba", "periodic", 2),
    users_job("histogram by chunks", "against_numba", "azimint", 1),
    users_job("histogram by atomics", "against_numba", "azimint_atomic", 1),
    users_job("checked gather", "against_numba", "gather", 0.9),
    users_job("Fortran arrays by rows", "against_numba", "laplacian_fortran", 1),
    users_job("Fortran arrays by columns", "against_numba", "laplacian_by_columns", 1),
    users_job("f64 cube", "against_numba", "cube", 1),
    users_job("triple loop", "against_matmul", "triple", 0.6),
    *(op_job("cpu", name) for name in ("add", "row add", "column add", "short rows", "a + b.T", "NHWC", "divmod")),
    op_job("cpu", "transpose", 2.0),
    *(op_job("cpu", *job) for job in (("exp", 1.5), ("tanh", 1.5), ("gelu", 2.3), ("chain", 2.0))),
    *(reduction_job("cpu", *job) for job in (("sum", 0.95), ("sum axis 1", 0.95), ("sum axis 0", 1.3))),
    *(reduction_job("cpu", *job) for job in (("argmax", 1.8), ("cumsum", 1.8), ("softmax", 1.3))),
    *(reduction_job("cpu", name, None) for name in ("sum of 16s", "var", "layer norm", "cumsum axis 0")),
    *(
        product_job("cpu", "matmul", dtype, ((1024,), 0.9), ((2048,), 0.9), ((64,), None), ((1023,), None))
        for dtype in ("f32", "f64")
    ),
    product_job("cpu", "skinny", "f32", ((1, 4096, 4096), None), ((16, 4096, 4096), None), ((4096, 4096, 1), None)),
    product_job("cpu", "mixed", "f32", ((1, 4096, 4096), None)),
    product_job("cpu", "attention", "f32", ((1, 8, 1024, 64), None)),
    product_job("cpu", "conv", "f32", ((4, 128, 56, 56), None)),
    Job("gpt2", "gpt2.compare", "cpu", target=1.2),
    Job("op on 8, from C", "small_calls.on_cpu", target=2),
    Job("Python on 8", "package.small_calls", "cpu", target=1),
    Job("Python start", "package.start", target=3),
    Job("Python bounds", "package.cost_of_bounds", size=SMALL, target=0.9),
    Job("first use, network", "first_use.network", target=1),
    Job("first use, prebuilt", "first_use.prebuilt"),
    Job("build, tuned loop", "build_times.tuned_loops", target=3),
    Job("build, filter", "build_times.filters", target=WITHIN_A_FIFTH),
    Job("cached run", "latency.cached_run", target=100),
    Job("first build", "latency.first_build", target=3),
    Job("emit 1,000", "scaling.against_gcc", size=1_000, target=10),
    Job("emit 10,000", "scaling.linearity", size=10_000, target=WITHIN_A_FIFTH),
    Job("refusals", "scaling.refusals", target=1),
    Job("growth", "scaling.growth", target=0.5),
    Job("checks, stencil 16M", "cpu.cost_of_check", "stencil", LARGE, 0.9),
    Job("checks, stencil 32K", "cpu.cost_of_check", "stencil", SMALL, 0.9),
]

CUDA_JOBS = [
    Job("copy", "gpu.compare", "copy", GPU_SIZE),
    Job("stencil", "gpu.compare", "stencil", GPU_SIZE, share_of_copy=0.85),
    Job("saxpy", "gpu.compare", "saxpy", GPU_SIZE, 1.0, True),
    Job("dot", "gpu.compare", "dot", GPU_SIZE, 1.0, True),
    Job("matvec", "gpu.compare", "matvec", GPU_SIZE),
    Job("mandelbrot", "gpu.compare", "mandelbrot", GPU_SIZE, 1.0),
    Job("nbody", "gpu.compare", "nbody", 128 * 1024, 1.0),
    Job("checks, stencil", "gpu.cost_of_check", "stencil", GPU_SIZE, 0.9),
    users_job("stencil, outer prange alone", "against_baseline", "jacobi_2d_outer", 0.95, "jacobi_2d"),
    users_job("triple loop in i-k-j order", "against_baseline", "gemm_ikj", 0.9, "gemm_ijk"),
    users_job("Fortran arrays by rows", "against_baseline", "laplacian_fortran", 0.9, "laplacian"),
    users_job("Fortran arrays by columns", "against_baseline", "laplacian_by_columns", 0.9, "laplacian"),
    users_job("triple loop f32 2048", "against_torch", "triple_ijk", 0.6),
    users_job("pairwise L1 distances", "against_torch", "l1_distances", 1.5),
    users_job("histogram of 256 bins", "against_torch", "histogram_256", 1),
    users_job("embedding lookup", "against_torch", "embedding", 0.95),
    users_job("checked gather", "against_unchecked", "gather", 0.9),
    users_job("checked sparse product", "against_unchecked", "spmv", 0.9),
    *(op_job("cuda", name, 1, 0.95) for name in ("add", "gelu", "chain")),
    op_job("cuda", "row add", 1, 0.9),
    *(op_job("cuda", name, 1, 0.85) for name in ("transpose", "a + b.T", "NHWC", "divmod")),
    *(op_job("cuda", name) for name in ("column add", "short rows")),
    *(
        reduction_job("cuda", name, 1, 0.85)
        for name in ("sum", "sum axis 0", "sum axis 1", "argmax", "softmax", "layer norm")
    ),
    *(
        reduction_job("cuda", name, 1, share)
        for name, share in (("sum of 16s", 0.8), ("cumsum", 0.7), ("cumsum axis 0", 0.5))
    ),
    *(reduction_job("cuda", name, None) for name in ("var", "softmax 128K")),
    *(reduction_job("cuda", f"blas {name}") for name in ("axpy", "dot", "nrm2", "iamax")),
    *(reduction_job("cuda", f"halo {name}") for name in ("pack", "unpack")),
    *(product_job("cuda", "matmul", dtype, ((4096,), 0.95), ((8192,), 0.95)) for dtype in ("bf16", "f16")),
    product_job("cuda", "matmul", "f32", ((4096,), 0.9)),
    product_job("cuda", "matmul", "f64", ((4096,), 0.8)),
    product_job("cuda", "tf32", "f32", ((4096,), None)),
    product_job(
        "cuda",
        "skinny",
        "bf16",
        *((shape, 0.75) for shape in ((4097,), (1, 4096, 4096), (16, 4096, 4096), (64, 512, 512, 512))),
    ),
    product_job("cuda", "skinny", "f32", ((1, 4096, 4096), None), ((4096, 4096, 1), None), ((16, 4096, 4096), None)),
    product_job("cuda", "gelu", "bf16", ((4096,), None)),
    product_job("cuda", "attention", "bf16", ((4, 16, 4096, 128), 0.85), ((4, 32, 4096, 64), None)),
    product_job("cuda", "attention", "f32", ((4, 16, 1024, 64), None)),
    product_job("cuda", "decoding", "bf16", *((shape, None) for shape in DECODINGS)),
    product_job("cuda", "mixed", "f32", ((1, 4096, 4096), None), ((4096,), None)),
    product_job("cuda", "mixed", "bf16", ((1, 4096, 4096), None), ((4096,), None)),
    product_job("cuda", "conv", "bf16", ((64, 128, 56, 56), 0.7)),
    product_job("cuda", "conv", "f32", ((16, 128, 56, 56), None)),
    *(product_job("cuda", "sweep", dtype, *(((side,), None) for side in SWEEP)) for dtype in ("bf16", "f32", "f64")),
    Job("gpt2", "gpt2.compare", "cuda", target=5),
    Job("op on 8, from C", "small_calls.on_gpu", target=WITHIN_A_FIFTH),
    Job("Python on 8", "package.small_calls", "cuda", target=2),
    Job("Python bounds, GPU", "package.cost_of_bounds", size=GPU_SIZE, target=0.9),
    Job("cached GPU run", "latency.cached_gpu_run", target=WITHIN_A_FIFTH),
    Job("first GPU ops", "first_use_gpu.ops", target=0.7),
    Job("first GPU products", "first_use_gpu.products", target=2.5),
]

FIRST_CUDA_BUILD = Job("first CUDA build", "first_use_gpu.kernel", target=5)


def jobs_for(target: str) -> list[Job]:
    if target == "cuda":
        return [*CUDA_JOBS, FIRST_CUDA_BUILD]
    # Building for a GPU needs only the toolkit.
    return [*CPU_JOBS, FIRST_CUDA_BUILD] if shutil.which("nvcc") else CPU_JOBS
