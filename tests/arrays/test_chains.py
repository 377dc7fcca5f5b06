"""Seeded chains of views and ops, step for step beside NumPy."""

import math
import os
import random
from dataclasses import dataclass

import numpy as np
import pytest
from elements import assert_same, numpy_type, warm

from runtime import ARGUMENT, Array, NdtError, Op, dims, library, upload
from runtime import target as target_of

DTYPES = ["u8", "i16", "f32", "f64"] if "NDT_EVERY_DTYPE" in os.environ else ["i16", "f32"]
OPS = {"add": 2, "divmod": 2, "clip": 3}
LENGTHS = [0, *[1, 2, 3, 4, 5] * 4, 7, 16, 17, 32, 33, 48, 64, 65, 130, 144, 257, 300]
MOST_ELEMENTS = 100_000
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@dataclass
class Pair:
    ours: Array
    theirs: np.ndarray

    def check(self) -> None:
        assert_same(self.ours.numpy(), self.theirs, signed_zeros=False)
        assert self.ours.view.read_only == (not self.theirs.flags.writeable)
        assert library().ndt_array_is_contiguous(self.ours) == self.theirs.flags.c_contiguous

    def index(self, items: tuple) -> "Pair":
        return Pair(self.ours[items], self.theirs[items if ... in items else (*items, ...)])

    def permute(self, axes: list[int]) -> "Pair":
        return Pair(Array("permute", self.ours, dims(axes)), self.theirs.transpose(axes))


class Chain:
    def __init__(self, seed: int, device: str) -> None:
        self.random, self.values, self.device = random.Random(seed), np.random.default_rng(seed), device
        self.dtype = self.random.choice(DTYPES)
        self.roots: list[Pair] = []

    def shape(self) -> list[int]:
        shape = [self.random.choice(LENGTHS) for _ in range(self.random.choice([0, 1, 2, 2, 2, 3, 3, 4, 5, 7]))]
        while math.prod(max(length, 1) for length in shape) > MOST_ELEMENTS:
            shape[self.random.randrange(len(shape))] = self.random.choice([2, 3])
        return shape

    def root(self, shape: list[int]) -> Pair:
        values = np.array(self.values.integers(-100, 100, shape)).astype(numpy_type(self.dtype))
        self.roots.append(Pair(upload(values, self.device), values))
        return self.roots[-1]

    def laid_out(self, shape: tuple[int, ...]) -> Pair:
        """New elements in any order of axes, with gaps, offsets and reversals."""
        order = list(range(len(shape)))
        if self.random.random() < 0.5:
            self.random.shuffle(order)
        odd = self.random.sample(order, min(len(order), self.random.choice([0, 0, 1, 2])))
        steps = [self.random.choice([1, 1, -1, 2, -3]) if axis in odd else 1 for axis in order]
        skips = [self.random.choice([0, 1, 3, 16]) if axis in odd else 0 for axis in order]
        pair = self.root([shape[axis] * abs(step) + skip for axis, step, skip in zip(order, steps, skips, strict=True)])
        pair = pair.index(tuple(slice(skip, None) for skip in skips)).index(tuple(slice(None, None, s) for s in steps))
        return pair.permute([order.index(axis) for axis in range(len(shape))])

    def subscript(self, length: int) -> object:
        if length and self.random.random() < 0.15:
            return self.random.randrange(-length, length)
        start, stop = (
            self.random.choice([None, None, None, self.random.randint(-length - 2, length + 2)]) for _ in "ab"
        )
        return slice(start, stop, self.random.choice([None, None, 1, -1, 2, -2, 3]))

    def index(self, pair: Pair) -> Pair:
        items = [self.subscript(length) for length in pair.theirs.shape]
        first, last = sorted(self.random.randint(0, len(items)) for _ in "ab")
        items[first:last] = [...]
        if self.random.random() < 0.3:
            items.insert(self.random.randint(0, len(items)), None)
        return pair.index(tuple(items))

    def some_axes(self, choices: list[int], rank: int) -> tuple[int, ...]:
        axes = self.random.sample(choices, self.random.randint(0, len(choices)))
        return tuple(axis - rank * self.random.randint(0, 1) for axis in axes)

    def permute(self, pair: Pair) -> Pair:
        return pair.permute(self.random.sample(range(pair.theirs.ndim), pair.theirs.ndim))

    def flip(self, pair: Pair) -> Pair:
        axes = self.some_axes(list(range(pair.theirs.ndim)), pair.theirs.ndim)
        return Pair(Array("flip", pair.ours, dims(axes)), np.flip(pair.theirs, axes) if axes else pair.theirs)

    def squeeze(self, pair: Pair) -> Pair:
        axes = self.some_axes([axis for axis, length in enumerate(pair.theirs.shape) if length == 1], pair.theirs.ndim)
        return Pair(Array("squeeze", pair.ours, dims(axes)), pair.theirs.squeeze(axes))

    def unsqueeze(self, pair: Pair) -> Pair:
        axis = self.random.randint(-pair.theirs.ndim - 1, pair.theirs.ndim)
        return Pair(Array("unsqueeze", pair.ours, dims([axis])), np.expand_dims(pair.theirs, axis))

    def broadcast(self, pair: Pair) -> Pair:
        shape = [self.random.randint(1, 3) if length == 1 else length for length in (1, *pair.theirs.shape)]
        if math.prod(shape) > MOST_ELEMENTS:
            return pair
        return Pair(Array("broadcast_to", pair.ours, dims(shape)), np.broadcast_to(pair.theirs, shape))

    def reshape(self, pair: Pair) -> Pair:
        shape = list(pair.theirs.shape) or [1]
        for _ in range(self.random.randint(1, 3)):
            at = self.random.randrange(len(shape))
            if self.random.random() < 0.5:
                shape[at : at + 2] = [math.prod(shape[at : at + 2])]
            else:
                factor = self.random.choice([each for each in range(1, 17) if shape[at] % each == 0])
                shape[at : at + 1] = self.random.sample([factor, shape[at] // factor], 2)
        if pair.theirs.size and self.random.random() < 0.5:
            shape[self.random.randrange(len(shape))] = -1
        result = Pair(Array("reshape", pair.ours, dims(shape), None), pair.theirs.reshape(shape))
        is_view = result.ours.buffer.value == pair.ours.buffer.value
        assert is_view == (not pair.theirs.size or np.may_share_memory(result.theirs, pair.theirs))
        return result

    def copy(self, pair: Pair) -> Pair:
        return Pair(Array("convert", pair.ours, target_of(self.dtype, self.device)), pair.theirs.copy("C"))

    def partner(self, pair: Pair) -> Pair | int:
        shape = pair.theirs.shape
        kind = self.random.choice(["same", "same", "broadcast", "broadcast", "number", "itself"])
        if kind == "broadcast":
            shape = tuple(self.random.choice([1, length]) for length in shape)[
                self.random.randint(0, len(shape)) // 2 :
            ]
        return (
            self.random.randint(0, 9)
            if kind == "number"
            else self.flip(pair)
            if kind == "itself"
            else self.laid_out(shape)
        )

    def op(self, pair: Pair) -> Pair:
        name = self.random.choice(list(OPS))
        inputs = [pair, *(self.partner(pair) for _ in range(OPS[name] - 1))]
        want = getattr(np, name)(*(each.theirs if isinstance(each, Pair) else each for each in inputs))
        want = [np.array(each, order="C") for each in (want if name == "divmod" else [want])]
        outs = [self.random.choice([None, self.laid_out(pair.theirs.shape)]) for _ in want]
        if pair.theirs.flags.writeable and self.random.random() < 0.3:
            outs[0] = self.flip(pair)
        given = (each.ours if isinstance(each, Pair) else each for each in inputs)
        got = Op(name)(*given, out=tuple(out and out.ours for out in outs))
        results = []
        for ours, theirs, out in zip(got if name == "divmod" else [got], want, outs, strict=True):
            if out:
                out.theirs[...] = theirs
            results.append(out or Pair(ours, theirs))
            results[-1].check()
        return self.random.choice(results)

    def assign(self, pair: Pair) -> Pair:
        source = self.partner(pair)
        if not pair.theirs.flags.writeable:
            with pytest.raises(NdtError, match="read-only") as caught:
                pair.ours[...] = 1
            assert caught.value.status == ARGUMENT
            return pair
        pair.ours[...] = source.ours if isinstance(source, Pair) else source
        pair.theirs[...] = source.theirs.copy() if isinstance(source, Pair) else source
        return pair

    def run(self) -> None:
        pair = self.laid_out(tuple(self.shape()))
        views = [self.index, self.permute, self.flip, self.squeeze, self.unsqueeze, self.broadcast, self.reshape]
        for _ in range(8):
            if pair.theirs.ndim > 12:
                break
            pair = self.random.choice([*views, self.reshape, self.copy, self.assign, *[self.op] * 4])(pair)
            pair.check()
        for root in self.roots:  # nothing was written outside a view
            root.check()


@pytest.mark.slow
def test_chains(target: str) -> None:
    warm(target, *OPS, "--dtype", ",".join(DTYPES))
    for dtype in DTYPES:
        warm(target, "copy", "--dtype", dtype)
    for seed in range(1500):
        try:
            Chain(seed, target).run()
        except BaseException:
            print(f"the seed is {seed}")
            raise
