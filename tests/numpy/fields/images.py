"""Filters on pictures."""

import numpy as np
from ndt import prange

from .registry import program

LUMA = np.array([0.299, 0.587, 0.114], dtype=np.float32)


@program(lambda r, n: (r.integers(0, 256, (n, n + 3, 3), np.uint8),), (12,), (1800,), (4000,), quick=True)
def sobel_edges(picture):
    grey = picture.astype(np.float32) @ LUMA
    gx = grey[:-2, 2:] + 2 * grey[1:-1, 2:] + grey[2:, 2:] - grey[:-2, :-2] - 2 * grey[1:-1, :-2] - grey[2:, :-2]
    gy = grey[2:, :-2] + 2 * grey[2:, 1:-1] + grey[2:, 2:] - grey[:-2, :-2] - 2 * grey[:-2, 1:-1] - grey[:-2, 2:]
    strength = np.sqrt(gx * gx + gy * gy)
    return strength / strength.max()


@program(lambda r, n: (r.random((n, n + 2)), 1.5, 3), (14,), (1400,), (4000,))
def gaussian_blur(image, sigma, reach):
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    taps /= taps.sum()
    rows, columns = image.shape
    padded = np.pad(image, reach)
    across = np.zeros((rows + 2 * reach, columns))
    for k, tap in enumerate(taps):
        across += tap * padded[:, k : k + columns]
    result = np.zeros_like(image)
    for k, tap in enumerate(taps):
        result += tap * across[k : k + rows]
    return result


@program(lambda r, n: (r.random((n, n)), r.random((3, 3))), (11,), (200,))
def filter_by_windows(image, weights):
    kh, kw = weights.shape
    out = np.empty((image.shape[0] - kh + 1, image.shape[1] - kw + 1))
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = (image[i : i + kh, j : j + kw] * weights).sum()
    return out


@program(lambda r, n: (r.integers(40, 200, (n, n), np.uint8),), (15,), (3500,), (6000,))
def equalise(image):
    below = np.bincount(image.ravel(), minlength=256).cumsum()
    table = (255 * below // below[-1]).astype(np.uint8)
    return table[image]


@program(lambda r, n: (r.integers(0, 256, (n, n + 1), np.uint8), 4), (13,), (2200,), (5000,))
def adaptive_threshold(image, size):
    table = np.zeros((image.shape[0] + 1, image.shape[1] + 1), np.int64)
    table[1:, 1:] = image.astype(np.int64).cumsum(axis=0).cumsum(axis=1)
    box = table[size:, size:] - table[:-size, size:] - table[size:, :-size] + table[:-size, :-size]
    return image[size - 1 :, size - 1 :] > box // size**2


@program(lambda r, n: (r.random((2 * n, 2 * n), "f"),), (6,), (1200,))
def pixelate(image):
    h, w = image.shape
    small = image.reshape(h // 2, 2, w // 2, 2).mean(axis=(1, 3))
    checks = np.tile(np.array([[1.0, 0.9], [0.9, 1.0]], dtype=np.float32), (h // 2, w // 2))
    return np.repeat(np.repeat(small, 2, axis=0), 2, axis=1) * checks
