"""Layouts that random chains seldom reach: large, long, deep, misaligned, mixed and overlapping."""

import itertools
import random

import numpy as np
import pytest
from driver import need_device
from elements import assert_same, fetch, numpy_type, rounded, send

from runtime import Array, NdtError, Op, call, dims, load_string, upload
from runtime import target as target_of


def draw(shape: tuple[int, ...], dtype: str, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).integers(0, 100, shape, np.uint8).astype(numpy_type(dtype))


@pytest.mark.parametrize("dtype", ["u8", "f16", "bf16", "f32", "f64"])
@pytest.mark.sampled
def test_every_misalignment(dtype: str, target: str) -> None:
    a, b = draw((3, 200), dtype, 1), draw((3, 200), dtype, 2)
    x, y = send(a, dtype, target), send(b, dtype, target)
    for first, second, third in itertools.product([0, 1, 2, 3, 5, 8, 15], repeat=3):
        for rows, length in ((0, 150), (0, 3), (0, 1), (slice(None), 151), (slice(None), 16)):
            want = np.zeros((3, 201), a.dtype)
            out = send(want, dtype, target)
            left, right, place = ((rows, slice(at, at + length)) for at in (first, second, third))
            Op("add")(x[left], y[right], out=out[place])
            want[place] = a[left] + b[right]
            assert_same(fetch(out), want)


@pytest.mark.parametrize("dtype", ["u8", "i16"])
def test_three_misaligned_inputs(dtype: str, target: str) -> None:
    values = [draw((3, 201), dtype, seed) for seed in range(3)]
    arrays = [upload(each, target) for each in values]
    for starts, rows in itertools.product(itertools.product([0, 1, 2, 7], repeat=3), [0, slice(None)]):
        cuts = [(rows, slice(at, at + 150)) for at in starts]
        got = Op("clip")(*(array[cut] for array, cut in zip(arrays, cuts, strict=True)))
        assert_same(got.numpy(), np.clip(*(each[cut] for each, cut in zip(values, cuts, strict=True))))


@pytest.mark.parametrize("dtype", ["u8", "f16", "bf16", "f64"])
def test_long_row_at_every_place_in_a_cache_line(dtype: str, target: str) -> None:
    a, b = draw((9000,), dtype, 1), draw((18000,), dtype, 2)
    x, y = send(a, dtype, target), send(b, dtype, target)
    for skip, pick in itertools.product(range(64), [np.s_[:9000], np.s_[::2], np.s_[:1]]):
        want = np.ones(9070, a.dtype)
        out, place = send(want, dtype, target), slice(skip, skip + 9000)
        Op("add")(x, y[pick], out=out[place])
        want[place] = a + b[pick]
        assert_same(fetch(out), want)


# On the CPU, rows of up to 512 bytes are packed together.
@pytest.mark.parametrize("dtypes", ["u8 u8", "f16 f16", "f32 f32", "f64 f64", "u8 f32"])
def test_repeated_row(dtypes: str, target: str) -> None:
    first, second = dtypes.split()
    longest = 512 // numpy_type(second).itemsize
    for rows, width in itertools.product([63, 64, 301], [1, 3, 31, 32, 33, longest - 1, longest, longest + 1]):
        a, b = draw((3, rows, width), first, 1), draw((3, 1, 2 * width), second, 2)
        x, y = upload(a, target), upload(b, target)
        for pick in (np.s_[0, 0, :width], np.s_[1, 0, ::-2], np.s_[..., width:]):
            assert_same(Op("add")(x, y[pick]).numpy(), a + b[pick])
        if first == second:
            Op("add")(x, x[1, 5], out=x)
            assert_same(x.numpy(), a + a[1, 5])


# On the CPU these outgrow the caches, and are written past them.
@pytest.mark.parametrize("dtype", ["u8", "i16", "f32", "f64"])
@pytest.mark.parametrize("extra", [0, 1])
@pytest.mark.slow
def test_large(dtype: str, extra: int, target: str) -> None:
    rows, columns = 4112 // numpy_type(dtype).itemsize // 16 * 16 + 16 - extra, 4112 + extra
    a, b = draw((rows, columns), dtype, 1), draw((columns, rows), dtype, 2)
    x, y = upload(a, target), upload(b, target)
    assert_same(Op("add")(x, y.T).numpy(), a + b.T)
    assert_same(Op("add")(x[0], y.T).numpy(), a[0] + b.T)
    assert_same(Op("add")(x, x[:, :1]).numpy(), a + a[:, :1])
    assert_same(Op("add")(x[:, ::-1], 7).numpy(), a[:, ::-1] + 7)
    short = Array("as_strided", x, dims([a.size // 3, 3]), dims([3, 1]).items, 0)
    assert_same(Op("add")(short, x[0, :3]).numpy(), a.ravel()[: a.size // 3 * 3].reshape(-1, 3) + a[0, :3])
    outs = [upload(np.zeros((rows, columns + skip), a.dtype), target)[:, skip:] for skip in (3, 0)]
    with np.errstate(all="ignore"):
        for got, want in zip(Op("divmod")(x, y.T, out=tuple(outs)), np.divmod(a, b.T), strict=True):
            assert_same(got.numpy(), want)


# Of a plain input, a transposed one and the output.
PAIRS = [
    lambda plain, turned, _: (plain, turned),
    lambda plain, turned, _: (turned[..., ::-1], plain[0, 0]),
    lambda _, turned, out: (out, turned),
    lambda _, turned, __: (turned, turned[::-1]),
    lambda _, turned, __: (3, turned),
]


# Large enough for the GPU's overlapping tiles. No row is aligned, and the views reach both ends of their buffers.
@pytest.mark.parametrize("dtypes", ["u8 u8 u8", "f16 f16 f16", "i32 i32 i32", "u8 i16 i16", "f32 u8 f64"])
@pytest.mark.sampled
def test_unaligned_tiles(dtypes: str, target: str) -> None:
    first, second, result = dtypes.split()
    generator, side = random.Random(3), 660 // numpy_type(result).itemsize
    for turn in range(6):
        rows, columns, skip = generator.randrange(side, 2 * side), generator.randrange(side, 2 * side), turn * 7 % 16
        a, b = draw((2, rows, columns + turn), first, 1), draw((2, columns, rows + skip), second, 2)
        x, y = upload(a, target)[..., turn:], Array("permute", upload(b, target)[..., skip:], dims([0, 2, 1]))
        a, b = a[..., turn:], b[..., skip:].transpose(0, 2, 1)
        want = np.zeros((2, rows, columns + 3), numpy_type(result))
        whole = upload(want, target)
        place = np.s_[..., turn % 4 : turn % 4 + columns]
        for pick in PAIRS:
            Op("add")(*pick(x, y, whole[place]), out=whole[place])
            want[place] = np.add(*pick(a, b, want[place]))
            assert_same(whole.numpy(), want)


@pytest.mark.parametrize("shape", [(70_000, 3, 2), (2, 70_000, 17), (70_000, 16, 16), (2, 3, 2, 3, 16, 32), (2,) * 16])
def test_long_and_deep(shape: tuple[int, ...], target: str) -> None:
    a = draw(shape, "u8")
    x, generator = upload(a, target), random.Random(1)
    for axes in (generator.sample(range(a.ndim), a.ndim) for _ in range(5)):
        assert_same(Op("add")(Array("permute", x, dims(axes)), 1).numpy(), a.transpose(axes) + 1)


@pytest.mark.parametrize(
    ("name", "dtypes"),
    [("less", ("f64", "u8", "bool")), ("less", ("i16", "bf16", "f32")), ("add", ("u8", "f32", "f16"))],
)
@pytest.mark.sampled
def test_mixed_dtypes(name: str, dtypes: tuple[str, str, str], target: str) -> None:
    a, b = draw((160, 160), dtypes[0], 1), draw((160, 160), dtypes[1], 2)
    x, y = send(a, dtypes[0], target), send(b, dtypes[1], target)
    for index, transposes in itertools.product([..., np.s_[1:, 3:], np.s_[::2, ::-1]], [False, True]):
        out = send(np.zeros(a.shape), dtypes[2], target)[index]
        Op(name)(x[index], (y.T if transposes else y)[index], out=out)
        assert_same(fetch(out), rounded(getattr(np, name)(a, b.T if transposes else b)[index], dtypes[2]))


def test_outputs_of_two_widths_with_unaligned_rows(target: str) -> None:
    source = (
        "from ndt import elementwise, f32\n@elementwise\ndef both(x: f32) -> tuple[f32, bool]:\n    return -x, x > 0\n"
    )
    values = draw((301, 515), "f32", 0)
    outs = send(np.zeros((515, 301)), "f32", target), send(np.zeros((515, 301)), "bool", target)
    Op("both", load_string(source))(upload(values, target).T, out=outs)
    assert_same(outs[0].numpy(), -values.T)
    assert_same(outs[1].numpy(), values.T > 0)


def test_many_operands(target: str) -> None:
    names = [f"x{k}" for k in range(9)]
    module = load_string(
        f"from ndt import elementwise, i32\n@elementwise\ndef weigh({', '.join(f'{x}: i32' for x in names)}):\n"
        f"    return {' + '.join(f'{k + 1} * {x}' for k, x in enumerate(names))}, x0 > x1, x2 / 2\n"
    )
    for side in (5, 100, 101):
        values = [draw((side, side), "i32", k) for k in range(9)]
        arrays = [upload(each, target).T if k % 2 else upload(each, target) for k, each in enumerate(values)]
        values = [each.T if k % 2 else each for k, each in enumerate(values)]
        want = sum((k + 1) * each for k, each in enumerate(values)), values[0] > values[1], values[2] / 2
        for got, each in zip(Op("weigh", module)(*arrays), want, strict=True):
            assert_same(got.numpy(), each)
    call("ndt_stream_synchronize", None)


def test_overlap(target: str) -> None:
    """An output that shares memory with an input gives NumPy's result; one that overlaps itself is refused."""
    generator, refused = random.Random(2), 0
    for _ in range(1500):
        memory = draw((400,), "i16")
        base = upload(memory, target)
        shape = [generator.randint(1, 5) for _ in range(generator.randint(1, 3))]
        layouts = [([generator.randint(-12, 12) for _ in shape], generator.randint(190, 210)) for _ in "ab"]
        source, out = (Array("as_strided", base, dims(shape), dims(steps).items, at) for steps, at in layouts)
        reads, writes = (at + np.tensordot(steps, np.indices(shape), 1) for steps, at in layouts)
        if np.unique(writes).size < writes.size:
            refused += 1
            with pytest.raises(NdtError, match="overlaps itself"):
                Op("add")(source, 100, out=out)
        else:
            Op("add")(source, 100, out=out)
            memory[writes] = memory[reads] + 100
        assert_same(base.numpy(), memory)
    assert 100 < refused < 1400


def test_outputs_overlap_exactly_when_numpy_says() -> None:
    generator, rows, refused = random.Random(3), 250_000, 0
    memory = np.zeros((3 * rows, 6), np.uint8)
    base = upload(memory, "cpu")
    for _ in range(150):
        keys = []
        for _ in "ab":
            top, down = generator.randrange(3), generator.randint(1, 3)
            left, right = sorted(generator.sample(range(6), 2))
            keys.append(np.s_[top : top + down * rows : down, left : right + 1 : right - left])
        outputs = tuple(base[key] for key in keys)
        if np.shares_memory(*(memory[key] for key in keys)):
            refused += 1
            with pytest.raises(NdtError, match="two outputs overlap"):
                Op("divmod")(base[0, 0], 1, out=outputs)
        else:
            Op("divmod")(base[0, 0], 1, out=outputs)
    assert 20 < refused < 130


def test_more_than_2_to_the_31_elements() -> None:
    need_device("cuda")
    rows, columns = 32_771, 65_552
    row, column = draw((columns,), "u8", 1), draw((rows, 1), "u8", 2)
    table = Op("add")(upload(row, "cuda"), upload(column, "cuda"))
    want = row + column
    assert want.size > 2**31
    assert np.array_equal(Op("add")(table, table).numpy(), want + want)
    assert np.array_equal(Op("add")(table[::-1, ::-1], 1).numpy(), want[::-1, ::-1] + 1)
    for lines in (rows, rows - 3):  # turned over twice, by single elements and by whole vectors
        turned = Array("convert", table[:lines].T, target_of("u8", "cuda"))
        assert np.array_equal(Array("convert", turned[-5:], target_of("u8", "cpu")).numpy(), want[:lines].T[-5:])
        assert np.array_equal(Op("add")(turned.T, 0).numpy(), want[:lines])


def test_f16_keeps_its_meaning_inside_an_op(target: str) -> None:
    """On the CPU it is carried as f32, which must not show."""
    source = """from ndt import bitcast, elementwise, f16, u16
@elementwise
def steps(x: f16, y: f16) -> f16:
    if bitcast[u16](y) & 1:
        return y
    x += y
    x *= 3
    return x if x < 9 else x / 7
"""
    x, y = np.random.default_rng(3).uniform(-9, 9, (2, 1001)).astype(np.float16)
    want = np.where(y.view(np.uint16) & 1, y, np.where((x + y) * 3 < 9, (x + y) * 3, (x + y) * 3 / 7))
    for dtype in ("f16", "f32"):
        out = Op("steps", load_string(source))(upload(x, target), upload(y, target), out=send(x, dtype, target))
        assert_same(out.numpy(), want.astype(numpy_type(dtype)))
    every = np.arange(2**16, dtype=np.uint16)
    assert_same(Op("copy")(upload(every, target, "f16")[::-1]).numpy().view(np.uint16), every[::-1])
    just_above_a_tie = np.full(20, 1 + 2.0**-11 + 2.0**-40)
    out = Op("abs")(upload(just_above_a_tie, target), out=send(just_above_a_tie * 0, "f16", target))
    assert_same(out.numpy(), just_above_a_tie.astype(np.float16))
