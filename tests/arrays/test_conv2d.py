"""ndt_conv2d against sums of shifted images in f64."""

import random

import numpy as np
import pytest
from elements import FLOATS, send
from products import IS_THOROUGH, MIXED, assert_near, draw, draw_promoted, exact, padded
from views import laid_out, random_view

from runtime import conv2d

LAST = (0, 2, 3, 1)


def convolve(x, weight, stride=(1, 1), padding=(0, 0), dilation=(1, 1), groups=1):
    """With the channels first."""
    x = np.pad(x, [(0, 0), (0, 0), *((each, each) for each in padding)])
    spans = [(taps - 1) * apart + 1 for taps, apart in zip(weight.shape[2:], dilation, strict=True)]
    windows = np.lib.stride_tricks.sliding_window_view(x, spans, (2, 3))
    windows = windows[:, :, :: stride[0], :: stride[1], :: dilation[0], :: dilation[1]]
    pairs = zip(np.split(windows, groups, 1), np.split(weight, groups), strict=True)
    return np.concatenate([np.tensordot(a, b, ((1, 4, 5), (1, 2, 3))) for a, b in pairs], 3).transpose(0, 3, 1, 2)


def check(result, x, weight, bias, order, **options):
    want, bound = convolve(exact(x), exact(weight), **options), convolve(abs(exact(x)), abs(exact(weight)), **options)
    if bias is not None:
        want, bound = want + bias[:, None, None], bound + abs(bias[:, None, None])
    assert_near(result, want.transpose(order), bound.transpose(order))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dtype", [*FLOATS, "i32"] if IS_THOROUGH else ["f32"])
def test_random_convolutions(target, dtype, seed):
    chance, generator = random.Random(seed), np.random.default_rng(seed)
    for _ in range(40 if target == "cpu" else 6):
        options = {
            name: tuple(chance.choices(among, k=2))
            for name, among in (("stride", [1, 1, 2, 3]), ("padding", [0, 1, 4]), ("dilation", [1, 1, 2]))
        }
        groups, order = chance.choice([1, 1, 2, 5]), chance.choice([LAST, (0, 1, 2, 3)])
        channels, filters = chance.choice([0, 1, 3, 8, 17]), chance.choice([0, 1, 1, 7, 16, 70])
        taps, images = chance.choices([1, 2, 3, 5], k=2), chance.choice([0, 1, 2, 3])
        sides = [
            max((t - 1) * d + 1 - 2 * p, 0) + chance.choice([0, 1, 12])
            for t, d, p in zip(taps, options["dilation"], options["padding"], strict=True)
        ]
        shapes = [
            np.take(shape, order).tolist()
            for shape in ((images, channels * groups, *sides), (filters * groups, channels, *taps))
        ]
        (x, image), (weight, kernel) = (
            random_view(shape, lambda own: draw(own, dtype, generator), dtype, target, chance) for shape in shapes
        )
        bias = draw(filters * groups, dtype, generator) if chance.random() < 0.5 else None
        given = None if bias is None else laid_out(bias, dtype, target, chance)
        result = conv2d(image, kernel, given, groups=groups, channels_last=order == LAST, **options)
        check(
            result, *(each.transpose(np.argsort(order)) for each in (x, weight)), bias, order, groups=groups, **options
        )


# The input and the filters, with their channels first, and the options. Hopper's TMA gathers most of these.
DENSE = [
    ((11, 64, 56, 55), (128, 64, 3, 3), {"padding": (1, 1)}),
    ((40, 32, 21, 20), (256, 32, 1, 1), {}),
    ((3, 72, 29, 31), (200, 72, 3, 2), {"stride": (2, 3), "padding": (3, 1), "dilation": (2, 1)}),
    ((5, 128, 9, 7), (144, 64, 2, 5), {"groups": 2, "padding": (0, 2), "dilation": (1, 2)}),
    ((2, 48, 9, 7), (32, 24, 3, 3), {"groups": 2, "padding": (1, 1)}),
    ((70, 40, 3, 1), (72, 40, 3, 1), {}),
    ((1, 64, 1, 300), (64, 64, 1, 7), {"padding": (2, 9), "stride": (1, 8)}),
    ((2, 1024, 5, 5), (72, 1024, 3, 3), {"padding": (1, 1)}),
    ((2, 3, 64, 64), (64, 3, 7, 7), {"padding": (3, 3), "stride": (2, 2)}),
]


@pytest.mark.parametrize("order", [LAST, (0, 1, 2, 3)], ids=["last", "first"])
@pytest.mark.parametrize("case", range(len(DENSE)))
@pytest.mark.parametrize("dtype", ["bf16", "f32"] if IS_THOROUGH else ["f32"])
def test_dense_convolutions(target, dtype, case, order):
    generator, (*shapes, options) = np.random.default_rng(case), DENSE[case]
    x, weight = (draw(shape, dtype, generator) for shape in shapes)
    bias = draw(len(weight), dtype, generator) if case % 2 else None
    arrays = [send(each.transpose(order), dtype, target) for each in (x, weight)]
    result = conv2d(
        *arrays, None if bias is None else send(bias, dtype, target), channels_last=order == LAST, **options
    )
    check(result, x, weight, bias, order, **options)


@pytest.mark.parametrize("dtypes", MIXED, ids="-".join)
def test_mixed_convolutions(target, dtypes):
    """Of 12 channels, a pixel is whole runs of 16 bytes in some dtypes and not in others."""
    generator = np.random.default_rng(0)
    for channels in (12, 48):
        (x, of_x), (weight, of_weight) = (
            draw_promoted((count, channels, side, side), dtype, dtypes[2], generator)
            for count, side, dtype in ((2, 9, dtypes[0]), (40, 3, dtypes[1]))
        )
        result = conv2d(padded(x, dtypes[0], target, LAST), padded(weight, dtypes[1], target, LAST), padding=(1, 1))
        assert result.dtype == dtypes[2]
        check(result, of_x, of_weight, None, (0, 1, 2, 3), padding=(1, 1))


def test_one_image_into_a_given_output(target):
    generator = np.random.default_rng(0)
    x, weight = draw((1, 4, 9, 8), "f32", generator), draw((6, 4, 3, 3), "f32", generator)
    out = laid_out(np.zeros((1, 6, 7, 6)), "f32", target, random.Random(3))
    conv2d(send(x[0], "f32", target), send(weight, "f32", target), out=out[0])
    check(out, x, weight, None, (0, 1, 2, 3))
