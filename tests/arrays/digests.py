"""Makes seeded calls of the standard library on the CPU, and prints a digest of each result's bits.

    digests.py FORM OP DTYPE [FORM OP DTYPE]...

test_prebuilt.py runs it once on prebuilt loops and once on tuned ones. A DTYPE such as `i8,f32` gives the operands
different dtypes. The shapes lie on both sides of each length at which a loop changes how it combines elements.
"""

import hashlib
import random
import sys
from collections.abc import Iterator

import numpy as np
from elements import FLOATS, edge_values, fetch, rounded, send
from views import laid_out, random_view

from runtime import Array, Op, attention, conv2d, dims, library, matmul, operand, target

MAPPED = [(1,), (37,), (3000,), (70001,), (5, 3), (300, 7), (40, 130), (3, 2500), (4, 5, 6, 7), (130, 3, 70)]
# Each is a shape, and the axes that are reduced.
FOLDED = [
    *(((length,), (0,)) for length in (1, 3, 7, 45, 131, 256, 300, 1027, 4096, 8195, 33001, 70003, 300007)),
    *(((rows, length), (1,)) for rows in (2, 15, 16, 70) for length in (5, 47, 48, 100, 1100)),
    *(((length, columns), (0,)) for length in (1, 6, 35, 130, 1061) for columns in (3, 8, 70, 300)),
    ((17, 8200), (1,)),
    ((3, 40000), (1,)),
    ((9000, 9), (0,)),
    ((4200, 130), (0,)),
    ((6, 50, 70), (1,)),
    ((70, 6, 50), (0, 2)),
    ((40, 50, 20), (0, 1)),
    ((9, 130, 33), (1, 2)),
]
# Each is the number of rows, the depth and the number of columns.
MULTIPLIED = [(1, 1, 1), (5, 0, 3), (7, 9, 5), (33, 300, 70), (130, 64, 150), (1, 45, 21), (1, 4200, 70), (70, 131, 1)]


class Source:
    def __init__(self, dtypes: str) -> None:
        self.dtypes, self.chance, self.generator = dtypes.split(","), random.Random(dtypes), np.random.default_rng(5)

    def dtype(self, k: int) -> str:
        return self.dtypes[k % len(self.dtypes)]

    def values(self, shape: tuple[int, ...], k: int = 0, edges: float = 0) -> np.ndarray:
        """Numbers of many sizes, whose sums round differently in any other order, and a share of edge values."""
        scale = 3 if self.dtype(k) in FLOATS else 40
        values = self.generator.standard_normal(shape) * scale * 2.0 ** self.generator.integers(-3, 2, shape)
        values = rounded(values if self.dtype(k) in FLOATS else np.asarray(values).astype(np.int64), self.dtype(k))
        picks = self.generator.choice(edge_values(self.dtype(k)), shape)
        return np.where(self.generator.random(shape) < edges, picks, values)

    def arrays(self, shape: tuple[int, ...], k: int = 0) -> Iterator[Array]:
        """Plain data in a packed array, and then rougher data in another layout."""
        yield send(self.values(shape, k), self.dtype(k), "cpu")
        yield laid_out(self.values(shape, k, 2 / (np.prod(shape) + 9)), self.dtype(k), "cpu", self.chance)

    def any_layout(self, shape: tuple[int, ...], k: int = 0) -> Array:
        return laid_out(self.values(shape, k), self.dtype(k), "cpu", self.chance)


def count_inputs(op: Op) -> int:
    return library().ndt_op_describe(op.handle).contents.inputs


def maps(name: str, source: Source) -> Iterator[object]:
    op = Op(name)
    for shape in MAPPED:
        draws = [lambda own, k=k: source.values(tuple(own), k, 0.1) for k in range(count_inputs(op))]
        yield op(*(send(draw(shape), source.dtype(k), "cpu") for k, draw in enumerate(draws)))
        inputs = [random_view(shape, draw, source.dtype(k), "cpu", source.chance)[1] for k, draw in enumerate(draws)]
        yield (result := op(*inputs))
        if op.outputs == 1:
            yield op(*inputs, out=laid_out(np.zeros(shape), result.dtype, "cpu", source.chance))


def element_inputs(name: str, source: Source, shape: tuple[int, ...]) -> Iterator[tuple[Array, ...]]:
    count = 2 if name in ("dot", "nrm1_diff") else 1
    yield from zip(*(source.arrays(shape, k) for k in range(count)), strict=True)
    if source.dtype(0) in ("f32", "f64") and count == 1 and np.prod(shape) < 50000:  # a few sums overflow
        huge = source.generator.random(shape) < 0.002
        yield (
            send(
                np.where(huge, np.finfo(f"f{int(source.dtype(0)[1:]) // 8}").max, source.values(shape)),
                source.dtype(0),
                "cpu",
            ),
        )


def reductions(name: str, source: Source) -> Iterator[object]:
    for shape, axes in FOLDED:
        for inputs in element_inputs(name, source, shape):
            weights = [
                source.any_layout(shape[-1:], k) for k in range(1, {"layer_norm": 3, "rms_norm": 2}.get(name, 1))
            ]
            yield Op(name).reduce(*inputs, *weights, axes=axes)


def scans(name: str, source: Source) -> Iterator[object]:
    for shape, (axis, *_) in FOLDED:
        for inputs in element_inputs(name, source, shape):
            yield Op(name).scan(*inputs, axis=axis, initial=name == "sum" and source.chance.random() < 0.5)


def matmuls(name: str, source: Source) -> Iterator[object]:
    op = Op(name)
    for rows, depth, columns in MULTIPLIED:
        for batch in (), (), (2,):
            a, b = source.any_layout((*batch, rows, depth), 0), source.any_layout((*batch, depth, columns), 1)
            args = [source.any_layout((columns,), 1) for _ in range(1, count_inputs(op))]
            yield (out := matmul(a, b, epilogue=op, args=args))
            out = laid_out(fetch(out), out.dtype, "cpu", source.chance)
            yield matmul(a, b, alpha=3, beta=1 if out.dtype == "bool" else 5, epilogue=op, args=args, out=out)
            if args:
                yield matmul(a, b, epilogue=op, args=[out] * len(args), out=out)


def convolutions(name: str, source: Source) -> Iterator[object]:
    for groups, channels, stride, padding, dilation in (1, 3, 1, 0, 1), (2, 40, 2, 2, 1), (1, 5, 1, 1, 2):
        x, weight = source.any_layout((2, groups * channels, 11, 9), 0), source.any_layout((6, channels, 3, 3), 1)
        options = {"stride": (stride, 1), "padding": (padding, padding), "dilation": (1, dilation), "groups": groups}
        yield conv2d(x, weight, source.any_layout((6,), 1) if name == "add" else None, **options)


def attentions(_: str, source: Source) -> Iterator[object]:
    for queries, keys, size in (1, 5, 8), (2, 200, 70), (20, 20, 16), (100, 230, 24), (3, 0, 4):
        for causal in False, True:
            q, k = source.any_layout((2, 4, queries, size), 0), source.any_layout((2, 2, keys, size), 1)
            v = laid_out(source.values((2, 2, keys, 10), 1, 0.001), source.dtype(1), "cpu", source.chance)
            yield attention(q, k, v, causal, scale=0.05)
            yield attention(q, k, v, causal, key_length=send(np.array([keys // 2, keys]), "i32", "cpu"))


def kernels(name: str, source: Source) -> Iterator[object]:
    made = target(source.dtype(0), "cpu")
    for length in 1, 1001:
        if name == "arange":
            yield Array("arange", operand(0.1), operand(0.3 * length), operand(0.3), made)
        else:
            yield Array(name, dims([length]), 7, made)


def digest(array: Array) -> str:
    """Which NaN an operation gives is the hardware's choice, by the order in which a C compiler names the operands."""
    values = np.ascontiguousarray(fetch(array))
    values = np.where(np.isnan(values), values.dtype.type(np.nan), values) if values.dtype.kind == "f" else values
    return f"{array.dtype} {array.shape} {hashlib.sha1(values.tobytes()).hexdigest()}"


FORMS = {each.__name__: each for each in (maps, reductions, scans, matmuls, convolutions, attentions, kernels)}

if __name__ == "__main__":
    for form, name, dtypes in zip(*[iter(sys.argv[1:])] * 3, strict=True):
        for number, result in enumerate(FORMS[form](name, Source(dtypes))):
            print(form, name, dtypes, number, *map(digest, result if isinstance(result, tuple) else (result,)))
