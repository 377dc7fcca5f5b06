"""Summaries and fits of data."""

import numpy as np
from ndt import prange

from .registry import program


@program(lambda r, n, m: (r.random((n, m)),), (25, 7), (1500, 600), quick=True)
def covariance(data):
    n, m = data.shape
    data -= np.mean(data, axis=0)
    result = np.zeros((m, m), dtype=data.dtype)
    for i in range(m):
        result[i:m, i] = result[i, i:m] = data[:, i] @ data[:, i:m] / (n - 1.0)
    return result


@program(lambda r, n, m: (r.random((n, m)) * r.random(m),), (25, 9), (5000, 800), (12_000, 1500))
def correlation(data):
    deviation = np.std(data, axis=0)
    deviation[deviation <= 0.05] = 1.0
    scores = (data - data.mean(axis=0)) / deviation
    return scores.T @ scores / data.shape[0]


@program(lambda r, n, bins: (r.random(n), r.random(n), bins), (300, 6), (2_000_000, 500), (10_000_000, 500))
def profile_by_histogram(radius, intensity, bins):
    counts, edges = np.histogram(radius, bins)
    sums = np.histogram(radius, bins, weights=intensity)[0]
    return sums / counts, 0.5 * (edges[1:] + edges[:-1])


@program(lambda r, n, rings: (r.random((n, n)), rings), (21, 5), (600, 150), (2000, 30))
def radial_average(image, rings):
    y = np.arange(image.shape[0]) - image.shape[0] / 2
    x = np.arange(image.shape[1]) - image.shape[1] / 2
    radius = np.sqrt(x[None, :] ** 2 + y[:, None] ** 2)
    width = radius.max() / rings
    result = np.zeros(rings)
    for i in prange(rings):
        ring = np.logical_and(i * width <= radius, radius < (i + 0.999) * width)
        result[i] = image[ring].mean()
    return result


@program(lambda r, n, k, steps: (r.random((n, 4)), k, steps), (60, 3, 4), (30_000, 10, 8), (600_000, 10, 3))
def k_means(points, k, steps):
    centres = points[:k].copy()
    for _ in range(steps):
        distances = ((points[:, None, :] - centres[None, :, :]) ** 2).sum(axis=2)
        labels = np.argmin(distances, axis=1)
        for c in range(k):
            members = points[labels == c]
            if len(members) > 0:
                centres[c] = members.sum(axis=0) / len(members)
    return centres, labels


@program(lambda r, n, m: (r.random((n, m)), r.random(n), 0.1), (40, 4), (200_000, 50))
def ridge_regression(features, y, penalty):
    x = np.concatenate((np.ones((len(y), 1)), features), axis=1)
    weights = np.linalg.solve(x.T @ x + penalty * np.identity(x.shape[1]), x.T @ y)
    return weights, 1 - np.var(y - x @ weights) / np.var(y)


def make_labelled(r, n, steps):
    return r.standard_normal((n, 20)), r.integers(0, 2, n), steps


@program(make_labelled, (30, 5), (100_000, 30), (2_000_000, 10))
def logistic_regression(x, labels, steps):
    w = np.zeros(x.shape[1])
    for _ in range(steps):
        p = 1.0 / (1.0 + np.exp(-np.dot(x, w)))
        w -= 0.5 * np.dot(p - labels, x) / len(labels)
    return w, np.mean((p > 0.5) == labels)


@program(lambda r, n: (100 + np.cumsum(r.standard_normal(n)) / 100, 8), (50,), (3_000_000,))
def rolling_risk(prices, window):
    returns = np.diff(np.log(prices))
    sums = np.cumsum(returns**2)
    volatility = np.sqrt((sums[window:] - sums[:-window]) / window)
    drawdown = 1 - prices / np.maximum.accumulate(prices)
    return volatility, drawdown.max(), drawdown.argmax()


@program(lambda r, n: tuple(r.uniform(-1.5, 1.5, (4, n))), (33,), (1_500_000,), (10_000_000,), quick=True)
def great_circles(latitude_1, longitude_1, latitude_2, longitude_2):
    across = np.cos(latitude_1) * np.cos(latitude_2) * np.sin((longitude_2 - longitude_1) / 2) ** 2
    h = np.sin((latitude_2 - latitude_1) / 2) ** 2 + across
    return 2 * 6371.0 * np.arctan2(np.sqrt(h), np.sqrt(1 - h))
