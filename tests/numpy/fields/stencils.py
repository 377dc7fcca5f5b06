"""Finite differences on regular grids."""

import numpy as np
from ndt import prange

from .registry import program


@program(lambda r, n, steps: (r.random(n), 0.2, steps), (101, 7), (200_000, 200), (8_000_000, 50), quick=True)
def diffuse_rod(u, alpha, steps):
    for _ in range(steps):
        u[1:-1] += alpha * (u[2:] - 2 * u[1:-1] + u[:-2])
        u[0] = u[1]
        u[-1] = 0


@program(lambda r, n, steps: (r.random((n, n + 3)), r.random((n, n + 3)), steps), (19, 4), (700, 25), (3000, 20))
def jacobi_plate(a, b, steps):
    for _ in range(steps):
        b[1:-1, 1:-1] = 0.25 * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])
        a[1:-1, 1:-1] = 0.25 * (b[:-2, 1:-1] + b[2:, 1:-1] + b[1:-1, :-2] + b[1:-1, 2:])


def laplacian_3d(u):
    centre = u[1:-1, 1:-1, 1:-1]
    along_x = u[2:, 1:-1, 1:-1] + u[:-2, 1:-1, 1:-1]
    along_y = u[1:-1, 2:, 1:-1] + u[1:-1, :-2, 1:-1]
    along_z = u[1:-1, 1:-1, 2:] + u[1:-1, 1:-1, :-2]
    return along_x + along_y + along_z - 6 * centre


@program(lambda r, n, steps: (r.random((n, n + 1, n + 2), "f"), 0.3, steps), (9, 4), (100, 25), (256, 10), quick=True)
def wave_in_a_box(start, courant, steps):
    previous, current = start.copy(), start.copy()
    for _ in range(steps):
        following = 2 * current - previous
        following[1:-1, 1:-1, 1:-1] += courant**2 * laplacian_3d(current)
        previous, current = current, following
    return current


@program(lambda r, n, sweeps: (r.random((n, n)), r.random((n, n)), sweeps), (13, 3), (200, 4))
def gauss_seidel(u, f, sweeps):
    rows, columns = u.shape
    h2 = 1.0 / (rows - 1) ** 2
    for _ in range(sweeps):
        for i in range(1, rows - 1):
            u[i, 1:-1] = u[i - 1, 1:-1] + u[i + 1, 1:-1] + u[i, 2:] - h2 * f[i, 1:-1]
            for j in range(1, columns - 1):
                u[i, j] += u[i, j - 1]
                u[i, j] /= 4.0


@program(lambda r, n, sweeps: (r.random((n, n)), 1.5, sweeps), (14, 3), (800, 30), (3000, 15))
def red_black_relaxation(u, omega, sweeps):
    n = u.shape[0]
    for _ in range(sweeps):
        for i, j in ((1, 1), (2, 2), (1, 2), (2, 1)):
            around = (
                u[i - 1 : n - 2 : 2, j : n - 1 : 2]
                + u[i + 1 : n : 2, j : n - 1 : 2]
                + u[i : n - 1 : 2, j - 1 : n - 2 : 2]
                + u[i : n - 1 : 2, j + 1 : n : 2]
            )
            u[i : n - 1 : 2, j : n - 1 : 2] += omega * (around / 4 - u[i : n - 1 : 2, j : n - 1 : 2])
    return np.abs(np.diff(u, axis=0)).max()


def implicit_half_step(source, target, r):
    n = source.shape[0]
    upper = np.zeros(n)
    right = np.empty_like(source)
    right[0, :] = source[0, :]
    for i in range(1, n - 1):
        pivot = 1 + 2 * r + r * upper[i - 1]
        upper[i] = -r / pivot
        explicit = r * source[i, :-2] + (1 - 2 * r) * source[i, 1:-1] + r * source[i, 2:]
        right[i, 1:-1] = (explicit + r * right[i - 1, 1:-1]) / pivot
    for i in range(n - 2, 0, -1):
        target[i, 1:-1] = right[i, 1:-1] - upper[i] * target[i + 1, 1:-1]


@program(lambda r, n, steps: (r.random((n, n)), 0.4, steps), (12, 3), (400, 15), (1000, 1))
def alternating_directions(u, r, steps):
    half = u.copy()
    for _ in range(steps):
        implicit_half_step(u, half, r)
        implicit_half_step(half.T, u.T, r)
    return u


def make_fields(r, n, steps):
    return r.random((n, n + 5)), r.random((n, n + 4)), r.random((n - 1, n + 5)), np.sin(0.3 * np.arange(steps))


@program(make_fields, (15, 6), (500, 50), (2500, 20))
def yee_grid(ez, hx, hy, pulse):
    nx, ny = ez.shape
    for t in range(pulse.shape[0]):
        hx -= 0.5 * (ez[:, 1:] - ez[:, :-1])
        hy += 0.5 * (ez[1:, :] - ez[:-1, :])
        ez[1:-1, 1:-1] += 0.5 * (hy[1:, 1:-1] - hy[:-1, 1:-1] - hx[1:-1, 1:] + hx[1:-1, :-1])
        ez[nx // 2, ny // 2] += pulse[t]


def periodic_laplacian(a):
    return np.roll(a, 1, 0) + np.roll(a, -1, 0) + np.roll(a, 1, 1) + np.roll(a, -1, 1) - 4 * a


@program(lambda r, n, steps: (r.random((n, n)), r.random((n, n)) / 4, steps), (16, 5), (400, 40), (2048, 15))
def gray_scott(u, v, steps, feed=0.035, kill=0.065):
    for _ in range(steps):
        reaction = u * v**2
        u += 0.16 * periodic_laplacian(u) - reaction + feed * (1 - u)
        v += 0.08 * periodic_laplacian(v) + reaction - (feed + kill) * v
    return u, v


@program(lambda r, n, steps: (r.integers(0, 2, (n, n), np.uint8), steps), (17, 5), (1000, 60), (4000, 10))
def game_of_life(board, steps):
    rows, columns = board.shape
    for _ in range(steps):
        padded = np.zeros((rows + 2, columns + 2), dtype=np.uint8)
        padded[1:-1, 1:-1] = board
        neighbours = np.zeros_like(board)
        for di in range(3):
            for dj in range(3):
                if di != 1 or dj != 1:
                    neighbours += padded[di : di + rows, dj : dj + columns]
        board = ((neighbours == 3) | ((board == 1) & (neighbours == 2))).astype(np.uint8)
    return board, np.count_nonzero(board)


@program(lambda r, n, steps: (r.random((n, n)), steps), (18, 3), (600, 20))
def smooth_by_rows(u, steps):
    new = u.copy()
    for _ in range(steps):
        for i in prange(1, len(u) - 1):
            new[i, 1:-1] = (u[i - 1, 1:-1] + u[i + 1, 1:-1] + u[i, :-2] + u[i, 2:] + 4 * u[i, 1:-1]) / 8
        u, new = new, u
    return u
