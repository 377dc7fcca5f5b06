"""Dense linear algebra."""

import numpy as np
from ndt import prange

from .registry import program


def dominant(r, n):
    return r.random((n, n)) + n * np.eye(n)


def positive_definite(r, n):
    a = dominant(r, n)
    return a + a.T


def make_factors(r, n):
    return 1.5, 0.5, r.random((n, n + 2)), r.random((n + 2, n + 1)), r.random((n, n + 1))


@program(make_factors, (13,), (1200,), (3000,), quick=True)
def scaled_product(alpha, beta, a, b, c):
    c[:] = alpha * a @ b + beta * c


@program(lambda r, n: (r.random((n, n)), r.random(n), r.random(n), r.random(n)), (21,), (3000,), (6000,))
def rank_two_update(a, u, v, x):
    a += np.outer(u, v) + np.outer(v, u)
    y = x @ a
    return 0.5 * (a @ y) + x


@program(lambda r, n: (0.7, r.random((n, n - 2)), r.random((n, n))), (11,), (220,))
def symmetric_rank_k(alpha, a, c):
    for i in range(a.shape[0]):
        c[i, : i + 1] *= 0.5
        for k in range(a.shape[1]):
            c[i, : i + 1] += alpha * a[i, k] * a[: i + 1, k]


@program(lambda r, n: (r.random((n, n)), r.random((n, n + 3))), (10,), (250,))
def triangular_product(a, b):
    for i in range(b.shape[0]):
        for j in range(b.shape[1]):
            b[i, j] += np.dot(a[i + 1 :, i], b[i + 1 :, j])
    b *= 2


@program(lambda r, n: (np.triu(dominant(r, n)), r.random((n, n // 2))), (12,), (1100,))
def back_substitution(upper, b):
    x = np.empty_like(b)
    for i in range(len(b) - 1, -1, -1):
        x[i] = (b[i] - upper[i, i + 1 :] @ x[i + 1 :]) / upper[i, i]
    return x


@program(lambda r, n: (r.standard_normal((n, n)),), (12,), (500,), quick=True)
def lu_with_pivots(a):
    n = a.shape[0]
    order = np.arange(n)
    for k in range(n - 1):
        p = k + np.argmax(np.abs(a[k:, k]))
        if p != k:
            row = a[k].copy()
            a[k] = a[p]
            a[p] = row
            order[k], order[p] = order[p], order[k]
        a[k + 1 :, k] /= a[k, k]
        a[k + 1 :, k + 1 :] -= np.outer(a[k + 1 :, k], a[k, k + 1 :])
    return np.tril(a, -1) + np.eye(n), np.triu(a), order


@program(lambda r, n: (positive_definite(r, n),), (11,), (350,))
def cholesky_by_rows(a):
    for i in range(a.shape[0]):
        for j in range(i):
            a[i, j] -= np.dot(a[i, :j], a[j, :j])
            a[i, j] /= a[j, j]
        a[i, i] = np.sqrt(a[i, i] - np.dot(a[i, :i], a[i, :i]))
        a[i, i + 1 :] = 0.0


@program(lambda r, n: (r.standard_normal((2 * n, n)),), (9,), (220,))
def gram_schmidt(a):
    n = a.shape[1]
    q = np.zeros_like(a)
    r = np.zeros((n, n), dtype=a.dtype)
    for k in range(n):
        r[k, k] = np.linalg.norm(a[:, k])
        q[:, k] = a[:, k] / r[k, k]
        for j in range(k + 1, n):
            r[k, j] = q[:, k] @ a[:, j]
            a[:, j] -= r[k, j] * q[:, k]
    return q, r


@program(lambda r, n: (0.8 ** np.arange(n) + 0.3 ** np.arange(n),), (15,), (7000,))
def levinson(correlations):
    order = len(correlations) - 1
    a = np.zeros(order)
    error = correlations[0]
    for k in range(order):
        reflection = -(correlations[k + 1] + np.dot(np.flip(correlations[1 : k + 1]), a[:k])) / error
        a[:k] += reflection * a[:k][::-1]
        a[k] = reflection
        error *= 1 - reflection * reflection
    return a, error


@program(lambda r, n: (positive_definite(r, n) / (2 * n), r.random(n)), (9,), (800,))
def gaussian_density(covariance, x):
    factor = np.linalg.cholesky(covariance)
    whitened = np.linalg.solve(factor, x)
    precision = np.linalg.inv(covariance)
    log_density = -0.5 * (whitened @ whitened + np.log(np.linalg.det(covariance)) + x.size * np.log(2 * np.pi))
    return log_density, precision @ x, np.trace(precision), np.diag(factor)


@program(lambda r, n, steps: (r.random((n, n)), steps), (14, 12), (2000, 60), (6000, 30))
def power_iteration(a, steps):
    v = np.ones(a.shape[0])
    for _ in range(steps):
        w = a @ v
        value = np.linalg.norm(w)
        v = w / value
    return value, v


@program(lambda r, n: (r.random((n, n + 1, n + 2)), r.random((n + 2, n + 2))), (5,), (170,), (300,))
def transform_last_axis(tensor, basis):
    p, q, n = tensor.shape
    tensor[:] = np.reshape(np.reshape(tensor, (p * q, n)) @ basis, (p, q, n))


@program(lambda r, n: (r.random((n, 3, 3)) + 3 * np.eye(3), r.random((n, 3))), (23,), (10_000,))
def many_small_systems(matrices, sides):
    solutions = np.empty_like(sides)
    volume = 0.0
    for i in prange(len(matrices)):
        solutions[i] = np.linalg.inv(matrices[i]) @ sides[i]
        volume += np.linalg.det(matrices[i])
    return solutions, volume
