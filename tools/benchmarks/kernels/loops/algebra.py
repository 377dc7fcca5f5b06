"""Dense and sparse linear algebra."""

import math

from ndt import Array1, Array2, f32, f64, i32, kernel, prange


@kernel
def gemm_ijk(c: Array2[f64], a: Array2[f64], b: Array2[f64], alpha: f64, beta: f64) -> None:
    rows, depth = a.shape
    for i in prange(rows):
        for j in prange(b.shape[1]):
            dot = 0.0
            for k in range(depth):
                dot += a[i, k] * b[k, j]
            c[i, j] = beta * c[i, j] + alpha * dot


@kernel
def gemm_ikj(c: Array2[f64], a: Array2[f64], b: Array2[f64], alpha: f64, beta: f64) -> None:
    rows, columns = c.shape
    for i in prange(rows):
        for j in range(columns):
            c[i, j] *= beta
        for k in range(b.shape[0]):
            weight = a[i, k] * alpha
            for j in range(columns):
                c[i, j] += weight * b[k, j]


@kernel
def cholesky(a: Array2[f64]) -> None:
    for row in range(len(a)):
        for column in range(row + 1):
            rest = a[row, column]
            for k in range(column):
                rest -= a[row, k] * a[column, k]
            if column < row:
                a[row, column] = rest / a[column, column]
            else:
                a[row, column] = math.sqrt(rest)


@kernel
def lu(a: Array2[f64]) -> None:
    size = len(a)
    for pivot in range(size):
        for row in prange(pivot + 1, size):
            multiple = a[row, pivot] / a[pivot, pivot]
            a[row, pivot] = multiple
            for column in range(pivot + 1, size):
                a[row, column] -= multiple * a[pivot, column]


@kernel
def spmv(out: Array1[f64], indptr: Array1[i32], indices: Array1[i32], data: Array1[f64], x: Array1[f64]) -> None:
    for row in prange(len(out)):
        dot = 0.0
        for k in range(indptr[row], indptr[row + 1]):
            dot += data[k] * x[indices[k]]
        out[row] = dot


@kernel
def min_plus(out: Array2[f32], a: Array2[f32], b: Array2[f32]) -> None:
    for i in prange(a.shape[0]):
        for j in range(b.shape[1]):
            least = f32(math.inf)
            for k in range(a.shape[1]):
                least = min(least, a[i, k] + b[k, j])
            out[i, j] = least


@kernel
def gram(out: Array2[f64], x: Array2[f64]) -> None:
    count, features = x.shape
    for i in prange(count):
        for j in range(i + 1):
            dot = 0.0
            for k in range(features):
                dot += x[i, k] * x[j, k]
            out[i, j] = dot
            out[j, i] = dot


@kernel
def matvec(out: Array1[f64], a: Array2[f64], x: Array1[f64]) -> None:
    for i in prange(a.shape[0]):
        out[i] = 0.0
        for j in range(a.shape[1]):
            out[i] += a[i, j] * x[j]


@kernel
def vecmat(out: Array1[f64], a: Array2[f64], x: Array1[f64]) -> None:
    for j in prange(a.shape[1]):
        dot = 0.0
        for i in range(a.shape[0]):
            dot += x[i] * a[i, j]
        out[j] = dot


@kernel
def transpose(out: Array2[f64], a: Array2[f64]) -> None:
    for i in prange(a.shape[0]):
        for j in range(a.shape[1]):
            out[j, i] = a[i, j]


@kernel
def cube(out: Array1[f64], x: Array1[f64]) -> None:
    for i in prange(len(x)):
        out[i] = x[i] ** 3
