"""Users' loops: each kernel of kernels/loops, with its seeded arguments on each device and its formula."""

import binascii
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import permutations

import numpy as np
from numpy import float32 as f32
from numpy import int32 as i32
from numpy import int64 as i64
from numpy import uint8 as u8
from numpy import zeros

from benchmarks import loop_formulas as formulas

TORCH, COMPILED, CUBLAS = "PyTorch", "torch.compile", "cuBLAS"
Arguments = tuple[np.ndarray | int | float, ...]


class Draw:
    def __init__(self) -> None:
        self.rng = np.random.default_rng(1)

    def __call__(self, *shape: int) -> np.ndarray:
        return self.rng.random(shape)

    def single(self, *shape: int) -> np.ndarray:
        return self.rng.random(shape, f32)

    def below(self, limit: int, *shape: int, dtype: type = i32) -> np.ndarray:
        return self.rng.integers(limit, size=shape, dtype=dtype)


@dataclass(frozen=True)
class Program:
    """A kernel leaves its result in its first argument."""

    kernel: str  # file.function
    make: Callable[..., Arguments]  # takes a Draw, and one device's sizes
    cpu: tuple[int, ...]
    cuda: tuple[int, ...]
    formula: Callable[..., np.ndarray]  # as in `loop_formulas`
    gpu_peer: str | None = TORCH  # the name for the formula on PyTorch's tensors, if it takes them
    in_numba: str | None = None  # a kernel to run there instead
    needs_fresh_input: bool = False  # then each call's time includes a copy of the first argument
    share_wrong: float = 0  # where rounding is chaotic

    def arguments(self, device: str) -> Arguments:
        return self.make(Draw(), *getattr(self, device))


def by_function(*programs: Program) -> dict[str, Program]:
    return {program.kernel.partition(".")[2]: program for program in programs}


def two_grids(draw: Draw, sweeps: int, *shape: int) -> Arguments:
    return draw(*shape), draw(*shape), sweeps


def mapping(draw: Draw, *shape: int) -> Arguments:
    return zeros(shape), draw(*shape)


def fortran_mapping(draw: Draw, *shape: int) -> Arguments:
    return tuple(map(np.asfortranarray, mapping(draw, *shape)))


def single_product(draw: Draw, n: int) -> Arguments:
    return zeros((n, n), f32), draw.single(n, n), draw.single(n, n)


def matrix_and_vector(draw: Draw, n: int) -> Arguments:
    return zeros(n), draw(n, n), draw(n)


def positive_definite(draw: Draw, n: int) -> Arguments:
    half = draw(n, n) + n * np.eye(n)
    return (half + half.T,)


def banded(draw: Draw, n: int) -> Arguments:
    """Rows of 1 to 30 elements, within 480 columns of the diagonal."""
    lengths = 1 + draw.below(30, n)
    indptr = np.cumsum(np.append(0, lengths), dtype=i32)
    count = int(indptr[-1])
    places = np.arange(count) - indptr[:-1].repeat(lengths)
    indices = np.arange(n).clip(max=n - 480).repeat(lengths) + 16 * places + draw.below(16, count)
    return zeros(n), indptr, indices.astype(i32), draw(count), draw(n)


def web(draw: Draw, n: int) -> Arguments:
    indptr = np.cumsum(np.append(0, 1 + draw.below(16, n)), dtype=i32)
    sources = draw.below(n, int(indptr[-1]))
    return zeros(n), draw(n), np.bincount(sources, minlength=n).astype(i32), indptr, sources


def detector(draw: Draw, pixels: int, chunks: int) -> Arguments:
    return zeros(1000), zeros((chunks, 1000)), zeros((chunks, 1000)), draw(pixels), draw(pixels)


def lattice(draw: Draw, n: int) -> Arguments:
    return *mapping(draw, n, n, 9), np.arange(9) // 3 - 1, np.arange(9) % 3 - 1


def layer(draw: Draw, batch: int, channels: int, side: int, pad: int) -> Arguments:
    out = zeros((batch, channels, side + 2 * pad - 2, side + 2 * pad - 2), f32)
    arrays = out, draw.single(batch, channels, side, side), draw.single(channels, channels, 3, 3)
    return (*arrays, pad) if pad else arrays


def crystal(draw: Draw, side: int) -> Arguments:
    return zeros(side**3), *(1.1 * np.indices((side,) * 3).reshape(3, -1) + 0.2 * draw(3, side**3)), 2.5


def strings(draw: Draw, pairs: int, n: int) -> Arguments:
    return zeros(pairs, i32), zeros((pairs, 2, n + 1), i32), *draw.below(4, 2, pairs, n, dtype=u8)


GEMM = Program(
    "algebra.gemm_ijk",
    lambda draw, n: (draw(n, n), draw(n, n), draw(n, n), 1.25, 0.75),
    (300,),
    (1500,),
    lambda xp, c, a, b, alpha, beta: beta * c + alpha * (a @ b),
)
JACOBI = Program("grids.jacobi_2d", two_grids, (10, 400, 400), (3, 4096, 4096), partial(formulas.diffusion, 0.2, 0.2))
AZIMINT = Program("counting.azimint", detector, (1_000_000, 8), (10_000_000, 4096), formulas.azimint)
LAPLACIAN = Program("grids.laplacian", mapping, (1024, 1024), (4096, 4096), formulas.laplacian)
WEATHER = (100, 100, 60), (256, 256, 80)

CLASSIC = by_function(
    GEMM,
    replace(GEMM, kernel="algebra.gemm_ikj"),
    JACOBI,
    replace(JACOBI, kernel="grids.jacobi_2d_outer"),
    Program(
        "grids.periodic",
        mapping,
        (400, 400),
        (4096, 4096),
        lambda xp, out, u: sum(xp.roll(u, step, axis) for axis in (0, 1) for step in (-1, 1)),
    ),
    Program("grids.heat_3d", two_grids, (10, 56, 56, 56), (3, 256, 256, 256), partial(formulas.diffusion, 0.4, 0.1)),
    Program("grids.hdiff", lambda draw, *shape: (*mapping(draw, *shape), draw(*shape)), *WEATHER, formulas.hdiff),
    Program("grids.vadv", lambda draw, *shape: tuple(draw(*shape) for _ in range(4)), *WEATHER, formulas.vadv),
    Program(
        "discrete.floyd_warshall",
        lambda draw, n: (1 + draw.below(999, n, n),),
        (256,),
        (1024,),
        formulas.floyd_warshall,
        needs_fresh_input=True,
    ),
    Program(
        "algebra.cholesky",
        positive_definite,
        (300,),
        (200,),
        lambda xp, a: xp.triu(a, 1) + xp.linalg.cholesky(a),
        needs_fresh_input=True,
    ),
    Program("algebra.lu", positive_definite, (400,), (1000,), formulas.lu, needs_fresh_input=True),
    Program("algebra.spmv", banded, (50_000,), (1_000_000,), formulas.spmv),
    Program(
        "counting.gather",
        lambda draw, n: (zeros(n), draw(4096), draw.below(4096, n)),
        (500_000,),
        (20_000_000,),
        lambda xp, out, table, index: table[index] * 0.5,
    ),
    Program(
        "discrete.nussinov",
        lambda draw, n: (zeros((n, n), i32), draw.below(4, n)),
        (300,),
        (800,),
        formulas.nussinov,
        None,
    ),
    AZIMINT,
    replace(AZIMINT, kernel="counting.azimint_atomic", in_numba=AZIMINT.kernel),
    Program(
        "discrete.crc16",
        lambda draw, n: (zeros(1, i64), draw.below(256, n, dtype=u8)),
        (200_000,),
        (200_000,),
        lambda xp, out, message: out + binascii.crc_hqx(message, 0),
        None,
    ),
    Program("sampling.nbody", lambda draw, n: (*mapping(draw, n, 3), draw(n)), (1500,), (8192,), formulas.nbody),
)

VARIED = by_function(
    Program(
        "algebra.min_plus",
        single_product,
        (200,),
        (1024,),
        lambda xp, out, a, b: np.array([(row[:, None] + b).min(0) for row in a]),
        None,
    ),
    Program(
        "algebra.gram",
        lambda draw, n, features: (zeros((n, n)), draw(n, features)),
        (300, 200),
        (2048, 512),
        lambda xp, out, x: x @ x.T,
    ),
    Program("algebra.matvec", matrix_and_vector, (1200,), (6000,), lambda xp, out, a, x: a @ x),
    Program("algebra.vecmat", matrix_and_vector, (1200,), (6000,), lambda xp, out, a, x: x @ a),
    Program(
        "algebra.transpose", mapping, (1000, 1000), (4096, 4096), lambda xp, out, a: a.T.ravel().reshape(out.shape)
    ),
    Program(
        "grids.flat_jacobi",
        lambda draw, n, steps: (draw(n * n), draw(n * n), n, n, steps),
        (400, 20),
        (4096, 6),
        formulas.flat_jacobi,
    ),
    Program("grids.streaming", lattice, (200,), (1500,), formulas.streaming),
    Program("grids.fdtd", lambda draw, n, steps: (*draw(3, n, n), steps), (300, 10), (3000, 4), formulas.fdtd),
    Program(
        "grids.red_black",
        lambda draw, n, sweeps: (draw(n, n), 1.5, sweeps),
        (400, 10),
        (4096, 2),
        formulas.red_black,
        None,
    ),
    Program("grids.tiny_steps", lambda draw, n: (draw(n), zeros(n), 10_000), (200,), (200,), formulas.tiny_steps, None),
    Program(
        "grids.unflatten",
        lambda draw, *shape: (*mapping(draw, *shape), draw(shape[1])),
        (60, 70, 80),
        (250, 260, 270),
        lambda xp, out, u, weight: u * weight[:, None] + xp.arange(u.shape[2], device=u.device),
    ),
    Program(
        "images.blur",
        lambda draw, n: (zeros((n, n), f32), draw.single(n, n), draw.single(5, 5)),
        (400,),
        (4096,),
        formulas.blur,
        None,
    ),
    Program("images.sobel", mapping, (800, 800), (4096, 4096), formulas.sobel),
    Program(
        "images.life",
        lambda draw, n: (zeros((n, n), u8), draw.below(2, n, n, dtype=u8)),
        (400,),
        (4096,),
        formulas.life,
    ),
    Program("images.conv_valid", layer, (4, 8, 34, 0), (16, 64, 58, 0), formulas.convolution),
    Program("images.conv_padded", layer, (4, 8, 32, 1), (16, 64, 56, 1), formulas.convolution),
    Program(
        "images.mandelbrot",
        lambda draw, n: (zeros((n, n), i32), 100),
        (250,),
        (2000,),
        formulas.mandelbrot,
        None,
        share_wrong=0.001,
    ),
    Program(
        "learning.kmeans_assign",
        lambda draw, n: (zeros(n, i32), draw(n, 8), draw(16, 8)),
        (30_000,),
        (1_000_000,),
        lambda xp, labels, points, centres: ((centres**2).sum(1) - 2 * points @ centres.T).argmin(1),
    ),
    Program(
        "learning.kmeans_update",
        lambda draw, n: (zeros((16, 8)), zeros(16, i64), draw(n, 8), draw.below(16, n)),
        (100_000,),
        (100_000,),
        formulas.kmeans_update,
    ),
    Program(
        "learning.l1_distances",
        lambda draw, n: (zeros((n, n), f32), draw.single(n, 128), draw.single(n, 128)),
        (200,),
        (4096,),
        formulas.l1_distances,
        COMPILED,
    ),
    Program(
        "learning.l2_distances", lambda draw, n: (zeros((n, n)), draw(n, 3)), (800,), (4096,), formulas.l2_distances
    ),
    Program(
        "learning.softmax",
        lambda draw, *shape: (zeros(shape, f32), 8 * draw.single(*shape)),
        (500, 1000),
        (16384, 4096),
        formulas.softmax,
    ),
    Program(
        "learning.layer_norm",
        lambda draw, n: (*mapping(draw, n, 768), draw(768), draw(768)),
        (600,),
        (16384,),
        formulas.layer_norm,
    ),
    Program(
        "learning.embedding",
        lambda draw, n, words: (zeros((n, 768), f32), draw.single(words, 768), draw.below(words, n, dtype=i64)),
        (2048, 5000),
        (16384, 50257),
        lambda xp, out, table, tokens: table[tokens] if xp is np else xp.nn.functional.embedding(tokens, table),
    ),
    Program(
        "learning.embedding_gradient",
        lambda draw, n, words, width: (
            zeros((words, width), f32),
            draw.single(n, width),
            draw.below(words, n, dtype=i64),
        ),
        (2048, 1000, 200),
        (16384, 50257, 768),
        formulas.scatter_add,
    ),
    Program("sampling.lennard_jones", crystal, (10,), (24,), formulas.lennard_jones, None),
    Program(
        "sampling.deposit",
        lambda draw, n, chunks: (zeros((64, 64)), zeros((chunks, 64, 64)), 63 * draw(n), 63 * draw(n)),
        (400_000, 8),
        (4_000_000, 2048),
        formulas.deposit,
        None,
    ),
    Program(
        "sampling.black_scholes",
        lambda draw, n: (zeros(n), 50 + 50 * draw(n), 50 + 50 * draw(n), 0.25 + 2 * draw(n), 0.03, 0.3),
        (100_000,),
        (4_000_000,),
        formulas.black_scholes,
    ),
    Program(
        "sampling.monte_carlo",
        lambda draw, chunks, throws: (zeros(chunks, i64), draw.below(2**32, chunks, dtype=i64), throws),
        (64, 10_000),
        (262_144, 500),
        formulas.monte_carlo,
        None,
    ),
    Program(
        "sampling.interpolate",
        lambda draw, n: (zeros(n), draw(n), np.linspace(0, 1, 1000) ** 2, draw(1000)),
        (100_000,),
        (10_000_000,),
        lambda xp, out, x, knots, logs: np.exp(np.interp(x, knots, logs)),
        None,
    ),
    Program(
        "sampling.smoothing",
        lambda draw, *shape: (*mapping(draw, *shape), 0.1),
        (1000, 500),
        (1000, 20_000),
        formulas.smoothing,
    ),
    Program(
        "counting.histogram_2d",
        lambda draw, n: (zeros((50, 50), i64), draw(n), draw(n), 0.01, 0.99),
        (500_000,),
        (500_000,),
        lambda xp, counts, x, y, low, high: np.histogram2d(x, y, counts.shape, [(low, high)] * 2)[0],
        None,
    ),
    Program(
        "counting.radix_counts",
        lambda draw, n, blocks: (zeros((blocks, 256), i32), draw.below(2**32, n, dtype=np.uint32), 8),
        (2**21, 16),
        (2**25, 8192),
        formulas.radix_counts,
        None,
    ),
    Program(
        "discrete.pagerank",
        web,
        (100_000,),
        (2_000_000,),
        lambda xp, out, rank, degree, indptr, sources: (
            0.15 / len(rank) + 0.85 * formulas.row_sums(indptr, rank[sources] / degree[sources])
        ),
        None,
    ),
    Program("discrete.edit_distance", strings, (500, 50), (50_000, 50), formulas.edit_distance, None),
    Program(
        "discrete.collatz",
        lambda draw, n: (zeros(n, i32), 1 + draw.below(10**6, n, dtype=i64)),
        (15_000,),
        (1_000_000,),
        formulas.collatz,
        None,
    ),
)

TRIPLE = by_function(
    *(
        Program(f"triple.triple_{''.join(order)}", single_product, (1024,), (2048,), lambda xp, c, a, b: a @ b, CUBLAS)
        for order in permutations("ijk")
    )
)

PROGRAMS = {
    **CLASSIC,
    **VARIED,
    **TRIPLE,
    "laplacian": LAPLACIAN,
    "laplacian_fortran": replace(LAPLACIAN, make=fortran_mapping),
    "laplacian_by_columns": replace(LAPLACIAN, kernel="grids.laplacian_by_columns", make=fortran_mapping),
    # It fits the CPU's cache, or memory would hide the arithmetic.
    "cube": Program("algebra.cube", mapping, (50_000,), (20_000_000,), lambda xp, out, x: x**3),
    "histogram_256": Program(
        "counting.histogram_256",
        lambda draw, n: (zeros(256, i32), draw.below(256, n)),
        (2**21,),
        (2**26,),
        lambda xp, counts, keys: np.bincount(keys) if xp is np else xp.histc(keys, 256, 0, 256),
        in_numba="counting.histogram_256_in_order",
    ),
}
FAMILIES = {"classic": CLASSIC, "varied": VARIED, "triple": TRIPLE}
