"""Sparse matrices, graphs and meshes."""

import numpy as np
from ndt import prange

from .registry import program


def random_rows(r, n, index=np.int32):
    starts = np.concatenate(([0], np.cumsum(r.integers(0, 16, n)))).astype(index)
    return starts, r.integers(0, n, starts[-1]).astype(index), r.random(starts[-1])


@program(lambda r, n: (*random_rows(r, n, np.uint32), r.random(n)), (37,), (40_000,), quick=True)
def csr_product(starts, columns, values, x):
    y = np.empty(starts.size - 1, values.dtype)
    for i in range(starts.size - 1):
        row = values[starts[i] : starts[i + 1]]
        at = columns[starts[i] : starts[i + 1]]
        y[i] = row @ x[at]
    return y


def multiply(starts, columns, values, x):
    y = np.zeros_like(x)
    for i in prange(len(x)):
        first, last = starts[i], starts[i + 1]
        y[i] = np.sum(values[first:last] * x[columns[first:last]])
    return y


def make_ring(r, n):
    columns = (np.arange(n)[:, None] + np.array([-3, -1, 0, 1, 3])) % n
    return np.arange(0, 5 * n + 1, 5), columns.ravel(), np.tile([-1.0, -1.0, 6.0, -1.0, -1.0], n), r.random(n)


@program(make_ring, (41,), (1500,))
def conjugate_gradients(starts, columns, values, b, tolerance=1e-12):
    x = np.zeros(b.shape)
    residual = b.copy()
    direction = residual.copy()
    old = residual.dot(residual)
    for iteration in range(100):
        image = multiply(starts, columns, values, direction)
        alpha = old / np.dot(direction, image)
        x += alpha * direction
        residual -= alpha * image
        new = residual.dot(residual)
        if new < tolerance:
            break
        direction = residual + (new / old) * direction
        old = new
    return x, iteration


def make_padded_rows(r, n, steps):
    return r.integers(0, n, (n, 8)), r.random((n, 8)) / 4, steps


@program(make_padded_rows, (33, 4), (100_000, 15), (2_000_000, 5))
def page_rank(sources, weights, steps):
    n = len(sources)
    rank = np.full(n, 1.0 / n)
    for _ in range(steps):
        rank = 0.15 / n + 0.85 * (weights * rank[sources]).sum(axis=1)
        rank /= rank.sum()
    return rank


@program(lambda r, n: random_rows(r, n), (29,), (15_000,))
def csr_transpose(starts, columns, values):
    n = len(starts) - 1
    new_starts = np.zeros(n + 1, np.int64)
    new_starts[1:] = np.cumsum(np.bincount(columns, minlength=n))
    free = new_starts[:-1].copy()
    rows, moved = np.empty_like(columns), np.empty_like(values)
    for i in range(n):
        for k in range(starts[i], starts[i + 1]):
            j = columns[k]
            rows[free[j]] = i
            moved[free[j]] = values[k]
            free[j] += 1
    return new_starts, rows, moved


@program(lambda r, n: random_rows(r, n)[:2], (40,), (30_000,))
def breadth_first(starts, neighbours):
    depth = -np.ones(len(starts) - 1, dtype=np.int32)
    depth[:2] = 0
    level = 0
    while np.any(depth == level):
        for node in np.nonzero(depth == level)[0]:
            around = neighbours[starts[node] : starts[node + 1]]
            depth[around[depth[around] < 0]] = level + 1
        level += 1
    return depth
