"""ndt_matmul against NumPy in f64."""

import itertools
import random

import numpy as np
import pytest
from driver import KERNELS, SUPPORT, python, succeed
from elements import FLOATS, INTEGERS, assert_same, fetch, send
from products import IS_THOROUGH, MIXED, assert_near, draw, draw_promoted, exact, padded
from views import laid_out, random_view

from runtime import KERNEL, NdtError, Op, call, load_file, matmul

DTYPES = [*FLOATS, *INTEGERS[::3], "u8", "bool"] if IS_THOROUGH else ["f32", "f64", "bf16", "i8", "bool"]
MAIN = FLOATS if IS_THOROUGH else ["f32"]
LENGTHS = [0, 1, 1, 2, 3, 7, 8, 16, 31, 64, 67, 131, 257]
# Rows, depth and columns at which a GPU of about 130 multiprocessors takes each of its tiles, with ragged edges.
TILED = {"large": (2000, 200, 2040), "tall": (33000, 72, 120), "medium": (1400, 520, 1400), "small": (300, 1000, 200)}
TILED |= {"uneven": (1500, 136, 2040), "split": (70, 9000, 72), "skinny": (13, 1500, 4000), "narrow": (4000, 200, 24)}


@pytest.fixture
def generator():
    return np.random.default_rng(0)


def check(result, a, b, epsilon=None):
    a, b = exact(a), exact(b)
    assert_near(result, np.asarray(a @ b), abs(a) @ abs(b), epsilon)


def turned(order, is_turned):
    return [*order[:-2], *order[:-3:-1]] if is_turned else order


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.sampled
def test_random_views(target, dtype, seed):
    chance, generator = random.Random(seed), np.random.default_rng(seed)
    for _ in range(25 if target == "cpu" else 6):
        m, k, n = chance.choices(LENGTHS, k=3)
        batches = chance.choices([1, 2, 3], k=chance.choice([0, 0, 1, 2, 5]))[: 5 if m * n < 5000 else 1]
        shapes = [
            [chance.choice([1, each, each]) for each in batches[chance.randint(0, 1) :]] + own
            for own in ([m, k], [k, n])
        ]
        shapes = [[k] if chance.random() < 0.15 else shape for shape in shapes]
        (a, left), (b, right) = (
            random_view(shape, lambda own: draw(own, dtype, generator), dtype, target, chance) for shape in shapes
        )
        out = (
            laid_out(np.zeros(np.shape(a @ b)), dtype, target, chance)
            if chance.random() < 0.5 and np.ndim(a @ b)
            else None
        )
        check(matmul(left, right, out=out), a, b)


@pytest.mark.parametrize("transposes", list(itertools.product([False, True], repeat=2)), ids=str)
@pytest.mark.parametrize("tile", TILED)
@pytest.mark.parametrize("dtype", MAIN)
def test_every_transposition(target, dtype, tile, transposes, generator):
    m, k, n = TILED[tile]
    a, b = draw((m if target == "cuda" or m < 99 else m // 5, k), dtype, generator), draw((k, n), dtype, generator)
    check(
        matmul(*(padded(x, dtype, target, turned([0, 1], swap)) for x, swap in zip((a, b), transposes, strict=True))),
        a,
        b,
    )


@pytest.mark.parametrize("tile", TILED)
@pytest.mark.parametrize("dtype", MAIN[1:] or MAIN)
def test_unaligned(target, dtype, tile, generator):
    m, k, n = (length + 1 for length in TILED[tile])
    a, b = draw((m if target == "cuda" or m < 99 else m // 5, k), dtype, generator), draw((k, n), dtype, generator)
    check(matmul(send(a, dtype, target), send(b, dtype, target)), a, b)


@pytest.mark.parametrize("dtype", MAIN)
def test_aligned_batches(target, dtype, generator):
    for of_a, of_b in (
        ((70,), (70,)),
        ((3, 1, 2), (5, 1)),
        ((2, 1, 2, 1, 2), (2, 1, 2, 2)),
        ((3, 2), ()),
        ((), (2, 3)),
    ):
        a, b = draw((*of_a, 259, 77), dtype, generator), draw((*of_b, 77, 264), dtype, generator)
        check(matmul(padded(a, dtype, target), padded(b, dtype, target)), a, b)


@pytest.mark.parametrize("dtype", [*MAIN, "i8"])
def test_vectors_and_tiny_batches(target, dtype, generator):
    shapes = [
        (1, 4096, 4096),
        (1, 1000, 48),
        (1, 3, 70_000),
        (1, 2**21, 1),
        (1, 300_001, 3),
        (2, 100_000, 16),
        (5, 999, 1001),
    ]
    for m, k, n in shapes:
        a, b = draw((m, k), dtype, generator), draw((k, n), dtype, generator)
        check(matmul(send(a, dtype, target), send(b, dtype, target)), a, b)
        check(matmul(send(b.T, dtype, target), send(a, dtype, target).T), b.T, a.T)
    a, b = draw((20_011, 4, 3), dtype, generator), draw((20_011, 3, 4), dtype, generator)
    check(matmul(send(a, dtype, target), send(b, dtype, target)), a, b)


@pytest.mark.parametrize("rows", [1, 200])
@pytest.mark.parametrize("dtype", MAIN)
def test_alpha_and_beta(target, dtype, rows, generator):
    a, b, c = (draw(shape, dtype, generator) for shape in ((rows, 1100), (1100, 136), (rows, 136)))
    left, right, bound = send(a, dtype, target), send(b, dtype, target), abs(exact(a)) @ abs(b)
    assert_near(matmul(left, right, 0.5, -2, out=send(c, dtype, target)), exact(a) @ b / 2 - 2 * exact(c), bound)
    assert_near(matmul(left, right, -3, out=send(c * np.nan, dtype, target)), exact(a) @ b * -3, 3 * bound)
    assert_same(fetch(matmul(left[:, :0], right[:0], beta=2, out=send(c, dtype, target))), 2 * c)


def test_integer_factors_wrap(target, generator):
    a, b, c = (draw(shape, "i8", generator) for shape in ((20, 30), (30, 40), (20, 40)))
    assert_same(
        fetch(matmul(*(send(x, "i8", target) for x in (a, b)), 3, -2, out=send(c, "i8", target))), 3 * (a @ b) - 2 * c
    )


def test_a_wider_output_gets_the_sums_unrounded(target, generator):
    a, b = draw((70, 304), "bf16", generator), draw((304, 72), "bf16", generator)
    check(matmul(send(a, "bf16", target), send(b, "bf16", target), out=send(np.zeros((70, 72)), "f32", target)), a, b)


@pytest.mark.parametrize("shape", [(70, 301, 75), (1, 304, 80), (1400, 45, 1403)], ids=["small", "vector", "wide"])
@pytest.mark.parametrize("dtypes", MIXED, ids="-".join)
@pytest.mark.sampled
def test_mixed_factors(target, dtypes, shape, generator):
    (m, k, n), (*held, common) = shape, dtypes
    for own in (held, held[::-1]):
        (a, of_a), (b, of_b) = (
            draw_promoted(*each, common, generator) for each in zip([(m, k), (k, n)], own, strict=True)
        )
        for order in ([0, 1], [1, 0]):
            check(result := matmul(padded(a, own[0], target, order), padded(b, own[1], target, order)), of_a, of_b)
            assert result.dtype == common
    # Unaligned, and into an output for which the planner exchanges the factors.
    out = send(np.zeros((n, m)), common, target).T
    check(matmul(send(a, own[0], target)[:, 1:], send(b, own[1], target)[1:], out=out), of_a[:, 1:], of_b[1:])


@pytest.mark.parametrize("transposes", list(itertools.product([False, True], repeat=2)), ids=str)
def test_tf32_is_chosen_and_never_assumed(target, transposes, generator):
    a, b = draw((1500, 100), "f32", generator), draw((100, 1500), "f32", generator)
    arrays = [padded(x, "f32", target, turned([0, 1], swap)) for x, swap in zip((a, b), transposes, strict=True)]
    check(matmul(*arrays, tf32=True), a, b, 2.0**-10)
    check(matmul(*arrays), a, b)


def test_an_output_may_overlap_its_inputs(target, generator):
    a, b = draw((600, 600), "f32", generator), draw((600, 600), "f32", generator)
    left, right = send(a, "f32", target), send(b, "f32", target)
    check(matmul(left, right, out=left), a, b)
    left = send(a, "f32", target)
    assert_near(matmul(left, left, epilogue=Op("add"), args=[right], out=right), exact(a) @ a + b, abs(a) @ abs(a))


@pytest.fixture
def epilogues(target):
    module = load_file(KERNELS / "epilogues.py", target)
    return lambda name: Op(name, module)


@pytest.mark.parametrize("shape", [(1, 72, 520), (301, 72, 200), (2000, 72, 2040)], ids=str)
@pytest.mark.parametrize("dtype", ["bf16", "f32"])
@pytest.mark.sampled
def test_bias_and_gelu(target, dtype, shape, epilogues, generator):
    m, k, n = shape
    a, b, bias = (draw(each, dtype, generator) for each in ((m, k), (k, n), (n,)))
    x = exact(a) @ b + bias
    result = matmul(
        send(a, dtype, target),
        send(b, dtype, target),
        epilogue=epilogues("bias_gelu"),
        args=[send(bias, dtype, target)],
    )
    assert result.dtype == dtype
    assert_near(result, x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))), abs(a) @ abs(b))


def test_epilogues_broadcast_their_arguments(target, epilogues, generator):
    a, b, rows, whole = (draw(shape, "f32", generator) for shape in ((3, 50, 9), (9, 60), (50, 1), (3, 50, 60)))
    left, right, of_rows, of_whole = (send(x, "f32", target) for x in (a, b, rows, whole))
    x, blend = exact(a) @ b, epilogues("blend")
    assert_near(matmul(left, right, epilogue=blend, args=[of_rows, of_whole]), x * rows + whole / 2, 30)
    assert_near(matmul(left, right, epilogue=blend, args=[2, of_whole, 3.0, True]), -2 * x + 3 * whole, 30)
    assert_same(fetch(matmul(left, right, epilogue=Op("greater"), args=[0.5])), x > 0.5)


@pytest.mark.parametrize("dtype", MAIN[1:3] or MAIN)
def test_an_epilogue_meets_only_real_sums_and_can_fail(target, dtype, epilogues):
    left, right = send(np.ones((130, 72)), dtype, target), send(np.ones((72, 136)), dtype, target)
    assert (fetch(matmul(left, right, epilogue=epilogues("bounded"), args=[73])) == 72).all()
    with pytest.raises(NdtError, match=r"epilogues.py:\d+: AssertionError: 72.0 is out of range") as caught:
        matmul(left, right, epilogue=epilogues("bounded"), args=[72])
        call("ndt_stream_synchronize", None)
    assert caught.value.status == KERNEL


def test_infinities_and_nans_stay_in_their_lines(target):
    a, b = np.ones((70, 37), np.float32), np.ones((37, 90), np.float32)
    a[3, 36], b[0, 89] = np.inf, np.nan
    with np.errstate(invalid="ignore"):
        assert_same(fetch(matmul(send(a, "f32", target), send(b, "f32", target))), a @ b)


def test_bits_do_not_depend_on_the_threads():
    script = """if 1:
        import hashlib, os, sys
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(sys.argv[1])])
        import numpy as np
        from runtime import matmul, wrap
        a, b = np.random.default_rng(0).random((2, 900, 900), np.float32)
        results = [matmul(wrap(x), wrap(y)) for x, y in ((a, b), (a[0], b), (a, b[0]), (a[:9], b))]
        print(hashlib.sha256(b"".join(each.numpy().tobytes() for each in results)).hexdigest())"""
    assert python("-c", script, 1, cwd=SUPPORT) == python("-c", script, 64, cwd=SUPPORT)


def test_a_warmed_product_needs_no_compiler_run(target, cache):
    succeed("warm", "--target", target, "matmul", "attention", "--dtype", "bf16", "--layout", "contiguous")
    before = succeed("cache", "list")
    script = f"""if 1:
        import numpy as np
        from runtime import attention, matmul, upload
        for side in (1, 7, 64):
            ones = upload(np.full((side, side), 0x3F80, np.uint16), {target!r}, "bf16")
            print(*(int(x.numpy()[0, 0]) for x in (matmul(ones, ones), attention(ones, ones, ones))))"""
    assert python("-c", script, cwd=SUPPORT).split() == [
        str(n) for n in (0x3F80, 0x3F80, 0x40E0, 0x3F80, 0x4280, 0x3F80)
    ]
    assert len(succeed("cache", "list").splitlines()) == len(before.splitlines())
