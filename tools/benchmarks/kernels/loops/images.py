# ruff: noqa: ANN001, ANN201
"""Filters, automata and convolutions."""

import math

from ndt import Array2, Array4, f32, f64, i32, kernel, prange, u8


def clamp(value, low, high):
    return min(max(value, low), high)


@kernel
def blur(out: Array2[f32], image: Array2[f32], taps: Array2[f32]) -> None:
    height, width = image.shape
    radius = len(taps) // 2
    for y in prange(height):
        for x in range(width):
            total = f32(0)
            for dy in range(-radius, radius + 1):
                for dx in range(-radius, radius + 1):
                    pixel = image[clamp(y + dy, 0, height - 1), clamp(x + dx, 0, width - 1)]
                    total += taps[dy + radius, dx + radius] * pixel
            out[y, x] = total


@kernel
def sobel(out: Array2[f64], p: Array2[f64]) -> None:
    height, width = p.shape
    for y in prange(height):
        for x in range(width):
            if y == 0 or x == 0 or y == height - 1 or x == width - 1:
                out[y, x] = 0.0
                continue
            falling, rising = p[y + 1, x + 1] - p[y - 1, x - 1], p[y - 1, x + 1] - p[y + 1, x - 1]
            gx = falling + rising + 2.0 * (p[y, x + 1] - p[y, x - 1])
            gy = falling - rising + 2.0 * (p[y + 1, x] - p[y - 1, x])
            out[y, x] = math.sqrt(gx * gx + gy * gy)


@kernel
def life(out: Array2[u8], board: Array2[u8]) -> None:
    height, width = board.shape
    for y in prange(height):
        for x in range(width):
            alive = 0
            for dy in range(-1, 2):
                for dx in range(-1, 2):
                    if dy != 0 or dx != 0:
                        alive += board[(y + dy) % height, (x + dx) % width]
            out[y, x] = 1 if alive == 3 or (alive == 2 and board[y, x] == 1) else 0


@kernel
def conv_valid(out: Array4[f32], x: Array4[f32], w: Array4[f32]) -> None:
    batch, filters, height, width = out.shape
    for n in prange(batch):
        for f in range(filters):
            for i in range(height):
                for j in range(width):
                    total = f32(0)
                    for c in range(w.shape[1]):
                        for p in range(w.shape[2]):
                            for q in range(w.shape[3]):
                                total += x[n, c, i + p, j + q] * w[f, c, p, q]
                    out[n, f, i, j] = total


@kernel
def conv_padded(out: Array4[f32], x: Array4[f32], w: Array4[f32], pad: int) -> None:
    batch, channels, height, width = x.shape
    for n in prange(batch):
        for f in prange(len(w)):
            for i in range(height):
                for j in range(width):
                    total = f32(0)
                    for c in range(channels):
                        for p in range(w.shape[2]):
                            for q in range(w.shape[3]):
                                row, column = i + p - pad, j + q - pad
                                if 0 <= row < height and 0 <= column < width:
                                    total += x[n, c, row, column] * w[f, c, p, q]
                    out[n, f, i, j] = total


def escape_time(cx, cy, limit):
    x, y = 0.0, 0.0
    for step in range(limit):
        if x * x + y * y > 4.0:
            return step
        x, y = x * x - y * y + cx, 2.0 * x * y + cy
    return limit


@kernel
def mandelbrot(out: Array2[i32], limit: int) -> None:
    height, width = out.shape
    for i in prange(height):
        for j in range(width):
            out[i, j] = escape_time(3.0 * j / width - 2.0, 2.5 * i / height - 1.25, limit)
