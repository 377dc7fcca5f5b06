"""Dynamic programming."""

import numpy as np

from .registry import program


@program(lambda r, n: (r.integers(1, 1000, (n, n), np.int32),), (14,), (600,), (1200,), quick=True)
def floyd_warshall(distance):
    for k in range(distance.shape[0]):
        distance[:] = np.minimum(distance, distance[:, k, None] + distance[k, :])


@program(lambda r, n: (r.integers(1, 1000, (n, n)),), (11,), (400,))
def widest_paths(capacity):
    for k in range(len(capacity)):
        capacity = np.maximum(capacity, np.minimum.outer(capacity[:, k], capacity[k]))
    return capacity


@program(lambda r, n: (r.integers(0, 4, n, np.uint8), r.integers(0, 4, n + 5, np.uint8), 2), (17,), (300,))
def align_sequences(a, b, gap):
    score = np.zeros((len(a) + 1, len(b) + 1), dtype=np.int32)
    score[:, 0] = -gap * np.arange(len(a) + 1)
    score[0, :] = -gap * np.arange(len(b) + 1)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            diagonal = score[i - 1, j - 1] + (3 if a[i - 1] == b[j - 1] else -1)
            score[i, j] = max(diagonal, score[i - 1, j] - gap, score[i, j - 1] - gap)
    return score[-1, -1], score


def can_pair(a, b):
    if a + b == 3:
        return 1
    return 0


@program(lambda r, n: (r.integers(0, 4, n, np.int32),), (16,), (200,))
def fold_rna(bases):
    n = len(bases)
    pairs = np.zeros((n, n), np.int32)
    for span in range(2, n):
        for i in range(n - span):
            j = i + span
            split = np.max(pairs[i, i:j] + pairs[i + 1 : j + 1, j])
            pairs[i, j] = max(split, pairs[i + 1, j - 1] + can_pair(bases[i], bases[j]))
    return pairs


def make_items(r, n, room):
    return r.integers(1, room // 4, n), r.integers(1, 100, n), room


@program(make_items, (12, 40), (600, 200_000))
def knapsack(weights, values, room):
    best = np.zeros(room + 1, dtype=np.int64)
    for weight, value in zip(weights, values):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + value)
    return best[room]


def make_chain(r, states, n):
    return np.log(r.random((states, states))), np.log(r.random((states, 6))), r.integers(0, 6, n)


@program(make_chain, (5, 14), (150, 2000))
def viterbi(transition, emission, seen):
    came_from = np.zeros((len(seen), transition.shape[0]), dtype=np.int64)
    best = emission[:, seen[0]].copy()
    for t in range(1, len(seen)):
        candidates = best.reshape(-1, 1) + transition
        came_from[t] = candidates.argmax(axis=0)
        best = candidates.max(axis=0) + emission[:, seen[t]]
    path = np.empty(len(seen), dtype=np.int64)
    path[-1] = np.argmax(best)
    for t in range(len(seen) - 1, 0, -1):
        path[t - 1] = came_from[t, path[t]]
    return path, best.max()


@program(lambda r, n: (100.0, 105.0, 0.03, 0.2, n), (20,), (5000,))
def american_put(spot, strike, rate, volatility, steps):
    up = np.exp(volatility / np.sqrt(steps))
    growth = np.exp(rate / steps)
    p = (growth - 1 / up) / (up - 1 / up)
    prices = spot * up ** np.arange(-steps, steps + 1, 2)
    value = np.maximum(strike - prices, 0)
    while value.size > 1:
        prices = prices[:-1] * up
        value = np.maximum((p * value[1:] + (1 - p) * value[:-1]) / growth, strike - prices)
    return value[0]
