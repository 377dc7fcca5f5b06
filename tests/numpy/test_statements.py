"""Assignments to arrays, and the forms that fusion gives them, against the same functions undecorated."""

import ndt
import numpy as np
import pytest
from driver import NDTC, output

from fields.registry import assert_same


def shifted_onto_itself(a, b):
    a[1:] = a[:-1] + 1
    a -= a[0]
    b[0] *= b[-2, ::-1] + b[0, ::-1]
    a[:, ::-1] = a * b
    a[[0, 1]] = a[[1, 0]]
    none = np.exp(b[:, 1:2][:, 1:])
    none[:] = none[:, ::-1]
    return none


def through_one_mask(a, b):
    m = a > 0
    a[m] = np.sqrt(a[m]) * 2 + b[m] ** 2
    b[b < a] -= abs(a[b < a]) + np.pi
    m[m] = b[m] > 0
    counts = np.zeros(a.shape, np.int32)
    counts[~m] = b[~m] * 9
    return counts


def through_a_mask_in_order(a, b):
    m = a > 0
    a[m] = np.cumsum(b[m])
    b[m] = b[m] - b[m].mean()
    b[m] = a[m][::-1]


def powers_of_the_picked_alone(a, b):
    k, e = (a * 2).astype(np.int64), (b * 2).astype(np.int64)
    k[e >= 0] = k[e >= 0] ** e[e >= 0]
    return k


def copies_and_diagonals(a, b):
    np.copyto(a, b[0])
    np.fill_diagonal(b, 7)
    return np.zeros(2, np.result_type(np.int8, np.float32))


def numbers_of_numpys(a, b):
    u, k = (a * 20 + 128).astype(np.uint8), (b * 9).astype(np.int64)
    count = 0
    for i in range(len(a)):
        count += ~np.isnan(a[i, 0]) & ~(a[i, 0] > 0) & ~(-1 < b[i, 0] < 1)
    spread = u.max() - u.min()
    return u - spread // 2, np.array([k.sum() * a.astype(np.float32).max()]), ~(a > 9).any(), int(count)


def hashed(a, b):
    h, crc = np.uint32(2166136261), np.uint8(1)
    for byte in (a[0] * 20 + 128).astype(np.uint8):
        h = (h ^ byte) * np.uint32(16777619)
        crc = ~(crc << 1) ^ byte
    return h, crc, sum(np.roll(b, k, 0) for k in (-1, 1))


def halved(n):
    counts = np.arange(n)
    n = n / 2
    return counts + (n > 1)


def one_name_for_several_numbers(a, b):
    n = len(a)
    w = np.arange(n)
    n /= 2
    for _ in range(2):
        m = w.max()
        below = w - m
        m = b.max()
        a -= m
    return w, n, below, halved(len(b))


def softmax_in_place(a, b):
    e = np.exp(a - a.max(axis=1, keepdims=True))
    b[:] = e / e.sum(axis=1, keepdims=True)


def rows_that_read_other_rows(a, b):
    s = a.sum(axis=1)
    c = a * s[::-1, None]
    t = (c * b).max(axis=1)
    a[:] = b / t[:, None]
    return s, c, a.sum(axis=1) + a[::-1].sum(axis=1)


def above_the_least(a, b):
    t = a * 0.1
    return np.sqrt(t - t.min()), np.sqrt(t.max(axis=1)[:, None] - t) == 0


def normalized_stack(a, b):
    t = a[:, :, None] * b[:, None, :]
    centered = t - t.mean(axis=-1, keepdims=True)
    return centered / np.sqrt((centered**2).mean(axis=-1, keepdims=True) + 1)


def a_row_at_a_time(a, b):
    out = np.empty(len(a))
    for i in range(len(a)):
        out[i] = a[i] @ b[i]
        a[i] *= out[i]
    for i in range(1, len(a)):
        b[i] += b[i - 1] / 2
    return out


FUNCTIONS = [
    shifted_onto_itself,
    through_one_mask,
    through_a_mask_in_order,
    powers_of_the_picked_alone,
    copies_and_diagonals,
    numbers_of_numpys,
    hashed,
    one_name_for_several_numbers,
    softmax_in_place,
    rows_that_read_other_rows,
    above_the_least,
    normalized_stack,
    a_row_at_a_time,
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_function(function, target):
    compiled, rng = ndt.kernel(function), np.random.default_rng(0)
    for shape, is_one_array in ((3, 5), False), ((300, 70), False), ((40, 1), False), ((6, 6), True):
        theirs = [rng.standard_normal(shape) for _ in range(2)]
        ours = [ndt.asarray(each, device=target, copy=True) for each in theirs]
        if is_one_array:
            ours[1], theirs[1] = ours[0], theirs[0]
        with np.errstate(over="ignore"):
            got, want = compiled(*ours), function(*theirs)
        assert_same((got, *ours), (want, *theirs), lambda array: np.asarray(array.to("cpu")), f"at {shape}")


def fused(write, body, *options):
    """The IR of the form that a call with ordinary arguments runs."""
    heading = "import numpy as np\nfrom ndt import *\n@kernel\ndef f(a: Array2[f32], b: Array2[f32]):\n"
    write("fused.py", heading + "".join(f"    {line.strip()}\n" for line in body.replace(";", "\n").splitlines()))
    return output(NDTC, "emit", "fused.py", "--stage", "transformed", *options).split("\nfunction ")[0]


@pytest.mark.parametrize("device", ["cpu", "cuda"])
@pytest.mark.parametrize(
    "body",
    [
        "b[1:-1, 1:-1] = (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:]) / 4",
        "t = np.sin(a) - b; return (t * 2).sum()",
        "m = a > 0; b[m] = np.exp(a[m]) + b[m]",
        "for i in prange(len(a)): b[i, :3] = np.cross(a[i, :3], np.linalg.inv(np.eye(3) + a[i, 3]) @ a[i, :3])",
    ],
    ids=["stencil", "reduction", "mask", "small matrices"],
)
def test_nothing_is_allocated(body, device, write):
    assert "allocate" not in fused(write, body, "--target", device)


def test_a_softmax_is_one_pass_over_the_rows(write):
    text = fused(write, "e = np.exp(a - a.max(axis=1)[:, None]); b[:] = e / e.sum(axis=1, keepdims=True)")
    assert text.count("\n  for ") == 1 and "allocate:Array2" not in text
