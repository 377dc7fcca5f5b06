"""ndt_attention against the stored scores in f64."""

import random

import numpy as np
import pytest
from elements import FLOATS, fetch, send
from products import EPSILONS, IS_THOROUGH, assert_near, draw, draw_promoted, exact, padded
from views import random_view

from runtime import attention

DTYPES = FLOATS if IS_THOROUGH else ["f32"]


def check(result, q, k, v, causal=False, scale=None, key_length=None):
    q, k, v = exact(q), exact(k), exact(v)
    if q.ndim > 2 and k.ndim > 2 and q.shape[-3] > 1:
        k, v = (np.repeat(each, q.shape[-3] // k.shape[-3], -3) for each in (k, v))
    keys, queries = np.arange(k.shape[-2]), np.arange(q.shape[-2])[:, None]
    count = np.clip(len(keys) if key_length is None else key_length, 0, len(keys))
    count = count[..., None, None, None] if np.ndim(count) else count
    is_seen = (keys < count) & (keys <= queries + count - len(queries) if causal else True)
    scores = q @ np.nan_to_num(k).swapaxes(-1, -2) * (max(q.shape[-1], 1) ** -0.5 if scale is None else scale)
    weights = np.exp(np.where(is_seen, scores - scores.max(-1, keepdims=True, where=is_seen, initial=-1e300), -np.inf))
    weights /= np.maximum(weights.sum(-1, keepdims=True), 1)
    # The weights are rounded to the dtype, and an error in a score is a relative one in its weight.
    epsilon = EPSILONS[result.dtype] + 40 * EPSILONS["f64" if result.dtype == "f64" else "f32"] * (
        1 + abs(scores).max(initial=0)
    )
    epsilon += len(keys) * EPSILONS["f64"]  # the sums here round too
    assert_near(result, weights @ np.nan_to_num(v), weights @ abs(np.nan_to_num(v)), epsilon)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dtype", DTYPES)
def test_random_attention(target, dtype, seed):
    chance, generator = random.Random(seed), np.random.default_rng(seed)
    for _ in range(30 if target == "cpu" else 8):
        queries, keys = chance.choices([0, 1, 1, 2, 3, 17, 64, 67, 131, 300], k=2)
        size, value_size = chance.choices([0, 1, 5, 32, 64, 67, 128, 150], k=2)
        heads, group, batches = chance.choice([1, 2, 3]), chance.choice([1, 1, 2]), chance.choice([[], [2], [2, 1, 3]])
        own = [chance.choice([1, each]) for each in batches]
        shapes = [*batches, heads * group, queries, size], [*own, heads, keys, size], [*own, heads, keys, value_size]
        shapes = [shape[-2:] for shape in shapes] if chance.random() < 0.1 else shapes
        values, arrays = zip(
            *(random_view(shape, lambda own: draw(own, dtype, generator), dtype, target, chance) for shape in shapes),
            strict=True,
        )
        options = {
            "causal": chance.random() < 0.5,
            **chance.choice([{}, {}, {"scale": -0.3}, {"scale": 0}, {"key_length": keys // 2}]),
        }
        check(attention(*arrays, **options), *values, **options)


# Batches, heads of queries and of keys, queries, keys, and the size of a head.
ALIGNED = [
    (2, 4, 4, 512, 512, 128),
    (3, 6, 2, 300, 777, 64),
    (1, 2, 1, 650, 200, 128),
    (9, 16, 16, 384, 384, 64),
    (1, 3, 3, 131, 131, 80),
    (2, 8, 2, 1, 1500, 128),
    (2, 3, 3, 2, 77, 64),
    (1, 2, 1, 2, 9001, 200),
    (1, 2, 2, 70, 90, 256),
]


@pytest.mark.parametrize("case", ALIGNED, ids=str)
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.slow
def test_aligned_attention(target, dtype, case):
    generator, (batches, heads, key_heads, queries, keys, size) = np.random.default_rng(0), case
    q = draw((batches, heads, queries, size), dtype, generator)
    k, v = (draw((batches, key_heads, keys, size), dtype, generator) for _ in range(2))
    for causal, order in ((False, None), (True, (0, 2, 1, 3))):
        check(attention(*(padded(x, dtype, target, order) for x in (q, k, v)), causal), q, k, v, causal)


@pytest.mark.parametrize(("queries", "size", "value_size"), [(131, 64, 40), (7, 128, 24), (200, 80, 72)])
def test_nothing_is_stored_past_the_output(target, queries, size, value_size):
    generator = np.random.default_rng(0)
    shapes = (queries, size), (90, size), (90, value_size)
    q, k, v = (draw((2, 3, *shape), "bf16", generator) for shape in shapes)
    memory = send(np.full((2, 3, 300, 144), 77.0), "bf16", target)
    out = memory[:, :, :queries, :value_size]
    attention(*(send(x, "bf16", target) for x in (q, k, v)), out=out)
    check(out, q, k, v)
    around = fetch(memory)
    around[:, :, :queries, :value_size] = 77
    assert (around == 77).all()


@pytest.mark.parametrize(("queries", "keys"), [(1, 300), (150, 300), (1, 3000)])  # a GPU's blocks share the last
@pytest.mark.parametrize("dtype", DTYPES[1:3] or DTYPES)
def test_key_lengths_in_memory_hide_what_follows(target, dtype, queries, keys):
    generator, lengths = np.random.default_rng(0), np.array([-3, 0, 1, 128, 131, keys - 1, 10_000])
    q, k, v = (draw((len(lengths), 2, count, 64), dtype, generator) for count in (queries, keys, keys))
    for batch, length in enumerate(lengths):
        k[batch, :, max(length, 0) :] = v[batch, :, max(length, 0) :] = np.nan
    arrays = [send(x, dtype, target) for x in (q, k, v)]
    for causal, index in ((False, "i32"), (True, "i64")):
        check(attention(*arrays, causal, key_length=send(lengths, index, target)), q, k, v, causal, key_length=lengths)


@pytest.mark.parametrize("queries", [1, 150])
@pytest.mark.parametrize("dtype", DTYPES[1:3] or DTYPES)
def test_huge_scores_pick_one_key(target, dtype, queries):
    generator = np.random.default_rng(0)
    k, v = (
        2.0**30 * np.eye(64)[np.arange(200) % 64] * (1 + np.arange(200)[:, None] // 64),
        draw((200, 64), dtype, generator),
    )
    picks = np.arange(queries) % 8
    result = attention(*(send(x, dtype, target) for x in (3 * 2.0**20 * np.eye(64)[picks], k, v)), scale=0.37)
    assert_near(result, exact(v[192 + picks]), 0)


# The dtypes of the queries, the keys, the values and the result.
MIXED = [("f32", "bf16", "f16", "f32"), ("i8", "bf16", "i32", "bf16"), ("f16", "bool", "f64", "f64")]


@pytest.mark.parametrize("queries", [1, 70])
@pytest.mark.parametrize("dtypes", MIXED if IS_THOROUGH else MIXED[:2], ids="-".join)
@pytest.mark.sampled
def test_mixed_attention(target, dtypes, queries):
    generator = np.random.default_rng(0)
    for size in (64, 67):
        drawn = [
            (dtype, *draw_promoted((2, count, size), dtype, dtypes[3], generator))
            for count, dtype in zip((queries, 131, 131), dtypes[:3], strict=True)
        ]
        result = attention(*(send(x, dtype, target) for dtype, x, _ in drawn), True, scale=0.01)
        assert result.dtype == dtypes[3]
        check(result, *(promoted for _, _, promoted in drawn), True, scale=0.01)


@pytest.mark.parametrize("queries", [1, 3])
def test_an_infinite_value_stays_infinite(target, queries):
    arrays = (send(x, "f32", target) for x in (np.ones((queries, 1)), np.ones((2, 1)), np.array([[1], [np.inf]])))
    assert (attention(*arrays).numpy() == np.inf).all()
