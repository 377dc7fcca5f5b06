# ruff: noqa: ANN001, ANN201
"""Clustering and the layers of networks."""

import math

from ndt import Array1, Array2, f32, f64, i32, kernel, prange


def squared_distance(p, q):
    total = 0.0
    for k in range(len(p)):
        total += (p[k] - q[k]) ** 2
    return total


@kernel
def kmeans_assign(labels: Array1[i32], points: Array2[f64], centres: Array2[f64]) -> None:
    for i in prange(len(points)):
        nearest, least = 0, math.inf
        for c in range(len(centres)):
            distance = squared_distance(points[i], centres[c])
            if distance < least:
                nearest, least = c, distance
        labels[i] = nearest


@kernel
def kmeans_update(centres: Array2[f64], members: Array1[int], points: Array2[f64], labels: Array1[i32]) -> None:
    clusters, features = centres.shape
    for c in range(clusters):
        members[c] = 0
        for k in range(features):
            centres[c, k] = 0.0
    for i in range(len(points)):
        members[labels[i]] += 1
        for k in range(features):
            centres[labels[i], k] += points[i, k]
    for c in range(clusters):
        for k in range(features):
            centres[c, k] /= members[c]


@kernel
def l1_distances(out: Array2[f32], x: Array2[f32], y: Array2[f32]) -> None:
    for i in prange(len(x)):
        for j in prange(len(y)):
            distance = 0.0
            for k in range(x.shape[1]):
                distance += abs(x[i, k] - y[j, k])
            out[i, j] = distance


@kernel
def l2_distances(out: Array2[f64], x: Array2[f64]) -> None:
    count, features = x.shape
    for i in prange(count):
        for j in range(count):
            total = 0.0
            for k in range(features):
                gap = x[i, k] - x[j, k]
                total += gap * gap
            out[i, j] = math.sqrt(total)


@kernel
def softmax(out: Array2[f32], x: Array2[f32]) -> None:
    rows, columns = x.shape
    for i in prange(rows):
        peak = x[i, 0]
        for j in range(1, columns):
            if x[i, j] > peak:
                peak = x[i, j]
        total = f32(0)
        for j in range(columns):
            out[i, j] = math.exp(x[i, j] - peak)
            total += out[i, j]
        for j in range(columns):
            out[i, j] /= total


@kernel
def layer_norm(out: Array2[f64], x: Array2[f64], gain: Array1[f64], bias: Array1[f64]) -> None:
    for i in prange(len(x)):
        row, result = x[i], out[i]
        total = 0.0
        for value in row:
            total += value
        mean = total / len(row)
        spread = 0.0
        for value in row:
            spread += (value - mean) ** 2
        scale = 1.0 / math.sqrt(spread / len(row) + 1e-5)
        for j in range(len(row)):
            result[j] = (row[j] - mean) * scale * gain[j] + bias[j]


@kernel
def embedding(out: Array2[f32], table: Array2[f32], tokens: Array1[int]) -> None:
    for t in prange(out.shape[0]):
        for k in prange(out.shape[1]):
            out[t, k] = table[tokens[t], k]


@kernel
def embedding_gradient(table: Array2[f32], upstream: Array2[f32], tokens: Array1[int]) -> None:
    """Tokens repeat, so the columns are what is parallel."""
    for k in prange(table.shape[1]):
        for t in range(len(tokens)):
            table[tokens[t], k] += upstream[t, k]
