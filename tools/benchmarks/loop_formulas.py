"""What the longer of users' loops compute, on whole arrays.

Each takes NumPy or PyTorch as `xp` and then its kernel's arguments, which it may overwrite.
"""

import math
from itertools import product
from types import ModuleType

import numpy as np
from numpy import ndarray as Array

INNER = slice(1, -1)


def neighbours(u: Array) -> Array:
    """The sum of the cells that touch each inner cell."""
    total = 0
    for axis, side in product(range(u.ndim), (slice(None, -2), slice(2, None))):
        total = total + u[tuple(side if k == axis else INNER for k in range(u.ndim))]
    return total


def diffusion(own: float, other: float, xp: ModuleType, u: Array, v: Array, sweeps: int) -> Array:
    inner = (INNER,) * u.ndim
    for source, target in ((u, v), (v, u)) * sweeps:
        target[inner] = own * source[inner] + other * neighbours(source)
    return u


def flat_jacobi(xp: ModuleType, u: Array, v: Array, rows: int, columns: int, steps: int) -> Array:
    return diffusion(0.2, 0.2, xp, u.reshape(rows, columns), v.reshape(rows, columns), steps // 2).ravel()


def laplacian(xp: ModuleType, out: Array, u: Array) -> Array:
    out[INNER, INNER] = neighbours(u) - 4 * u[INNER, INNER]
    return out


def hdiff(xp: ModuleType, out: Array, u: Array, rate: Array) -> Array:
    core = u[INNER, INNER]
    curvature = 4 * core - u[2:, INNER] - u[:-2, INNER] - u[INNER, 2:] - u[INNER, :-2]

    def outflow(axis: int) -> Array:
        change = xp.diff(curvature, 1, axis)
        return xp.diff(xp.where(change * xp.diff(core, 1, axis) > 0, 0.0, change), 1, axis)

    out[2:-2, 2:-2] = u[2:-2, 2:-2] - rate[2:-2, 2:-2] * (outflow(0)[:, INNER] + outflow(1)[INNER])
    return out


def vadv(xp: ModuleType, out: Array, ratio: Array, u: Array, speed: Array) -> Array:
    last_ratio = last = 0
    for z in range(u.shape[2]):
        courant = 0.3 * speed[:, :, z]
        diagonal = 1 + courant * last_ratio
        ratio[:, :, z] = last_ratio = courant / diagonal
        out[:, :, z] = last = (u[:, :, z] + courant * last) / diagonal
    for z in range(u.shape[2] - 1, 0, -1):
        out[:, :, z - 1] -= ratio[:, :, z - 1] * out[:, :, z]
    return out


def streaming(xp: ModuleType, out: Array, f: Array, cx: Array, cy: Array) -> Array:
    shifts = zip(cx.tolist(), cy.tolist(), strict=True)
    return xp.stack([xp.roll(f[:, :, q], shift, (0, 1)) for q, shift in enumerate(shifts)], 2)


def fdtd(xp: ModuleType, ez: Array, hx: Array, hy: Array, steps: int) -> Array:
    for _ in range(steps):
        hx[:, :-1] -= 0.5 * xp.diff(ez, 1, 1)
        hy[:-1] += 0.5 * xp.diff(ez, 1, 0)
        ez[1:, 1:] += 0.5 * (xp.diff(hy[:, 1:], 1, 0) - xp.diff(hx[1:], 1, 1))
    return ez


def red_black(xp: ModuleType, u: Array, omega: float, sweeps: int) -> Array:
    inner = u[INNER, INNER]
    parity = np.indices(inner.shape).sum(0) % 2
    for colour in (1, 0) * sweeps:
        inner += omega * (parity == colour) * (0.25 * neighbours(u) - inner)
    return u


def tiny_steps(xp: ModuleType, u: Array, velocity: Array, steps: int) -> Array:
    for _ in range(steps):
        velocity[INNER] += 0.1 * np.diff(u, 2)
        u[INNER] += velocity[INNER]
    return u


def lu(xp: ModuleType, a: Array) -> Array:
    factors = 1 * a
    for k in range(1, len(a)):
        factors[k:, k - 1] /= 1 * factors[k - 1, k - 1]
        factors[k:, k:] -= xp.outer(factors[k:, k - 1], factors[k - 1, k:])
    return factors


def row_sums(indptr: Array, terms: Array) -> Array:
    return np.bincount(np.arange(len(indptr) - 1).repeat(np.diff(indptr)), terms)


def spmv(xp: ModuleType, out: Array, indptr: Array, indices: Array, data: Array, x: Array) -> Array:
    if xp is np:
        return row_sums(indptr, data * x[indices])
    return xp.sparse_csr_tensor(indptr, indices, data, (len(out), len(x)), check_invariants=False).mv(x)


def floyd_warshall(xp: ModuleType, cost: Array) -> Array:
    for via in range(len(cost)):
        cost = xp.minimum(cost, cost[:, via : via + 1] + cost[via : via + 1])
    return cost


def nussinov(xp: ModuleType, score: Array, strand: Array) -> Array:
    for last in range(2, len(strand)):
        column = score[:, last]
        column[: last - 1] = score[1:last, last - 1] + (strand[: last - 1] + strand[last] == 3)
        for cut in reversed(range(last)):
            np.maximum(column[: cut + 1], score[: cut + 1, cut] + column[cut + 1], out=column[: cut + 1])
    return score


def edit_distance(xp: ModuleType, out: Array, rows: Array, a: Array, b: Array) -> Array:
    ramp = np.arange(b.shape[1] + 1, dtype=np.int16)
    row = np.tile(ramp, (len(a), 1))
    for i, letters in enumerate(a.T):
        row[:, 1:] = np.minimum(row[:, 1:] + 1, row[:, :-1] + (letters[:, None] != b))
        row[:, 0] = i + 1
        row = np.minimum.accumulate(row - ramp, 1) + ramp
    return row[:, -1]


def collatz(xp: ModuleType, out: Array, starts: Array) -> Array:
    n, places = starts, np.arange(len(starts))
    while len(n):
        n, places = n[n != 1], places[n != 1]
        out[places] += 1
        n = np.where(n & 1, 3 * n + 1, n >> 1)
    return out


def azimint(xp: ModuleType, mean: Array, light: Array, pixels: Array, r: Array, value: Array) -> Array:
    bins = xp.asarray(len(mean) / r.max() * r, dtype=xp.int32).clip(max=len(mean) - 1)
    return xp.bincount(bins, weights=value) / xp.bincount(bins)


def radix_counts(xp: ModuleType, counts: Array, keys: Array, shift: int) -> Array:
    return np.array([np.bincount(block >> shift & 255, minlength=256) for block in np.split(keys, len(counts))])


def blur(xp: ModuleType, out: Array, image: Array, taps: Array) -> Array:
    padded, (height, width) = np.pad(image, len(taps) // 2, "edge"), image.shape
    return sum(tap * padded[y : y + height, x : x + width] for (y, x), tap in np.ndenumerate(taps))


def sobel(xp: ModuleType, out: Array, p: Array) -> Array:
    down, across = p[:-2] + 2 * p[INNER] + p[2:], p[:, :-2] + 2 * p[:, INNER] + p[:, 2:]
    out[INNER, INNER] = xp.hypot(down[:, 2:] - down[:, :-2], across[2:] - across[:-2])
    return out


def life(xp: ModuleType, out: Array, board: Array) -> Array:
    block = sum(xp.roll(board, shift, (0, 1)) for shift in product((-1, 0, 1), repeat=2))
    return (block == 3) | (block - board == 3)


def convolution(xp: ModuleType, out: Array, x: Array, w: Array, pad: int = 0) -> Array:
    if xp is not np:
        return xp.nn.functional.conv2d(x, w, padding=pad)
    padded = np.pad(x, ((0, 0), (0, 0), (pad, pad), (pad, pad)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, w.shape[2:], (2, 3))
    return np.einsum("ncijpq,fcpq->nfij", windows, w, optimize=True)


def mandelbrot(xp: ModuleType, out: Array, limit: int) -> Array:
    i, j = np.indices(out.shape).reshape(2, -1)
    c = 3.0 * j / out.shape[1] - 2 + 1j * (2.5 * i / out.shape[0] - 1.25)
    z, places = np.zeros_like(c), np.arange(out.size)
    for _ in range(limit):
        inside = z.real**2 + z.imag**2 <= 4
        z, c, places = z[inside], c[inside], places[inside]
        out.ravel()[places] += 1
        z = z * z + c
    return out


def scatter_add(xp: ModuleType, table: Array, rows: Array, places: Array) -> Array:
    if xp is not np:
        return table.index_add_(0, places, rows)
    np.add.at(table, places, rows)
    return table


def kmeans_update(xp: ModuleType, centres: Array, members: Array, points: Array, labels: Array) -> Array:
    return scatter_add(xp, xp.zeros_like(centres), points, labels) / xp.bincount(labels)[:, None]


def l1_distances(xp: ModuleType, out: Array, x: Array, y: Array) -> Array:
    if xp is np:
        return np.array([abs(y - point).sum(1) for point in x])
    return abs(x[:, None, :] - y).sum(2)


def l2_distances(xp: ModuleType, out: Array, x: Array) -> Array:
    if xp is np:
        return np.array([np.linalg.norm(x - point, axis=1) for point in x])
    return xp.cdist(x, x, compute_mode="donot_use_mm_for_euclid_dist")


def softmax(xp: ModuleType, out: Array, x: Array) -> Array:
    return np.exp(x) / np.exp(x).sum(1, keepdims=True) if xp is np else x.softmax(1)


def layer_norm(xp: ModuleType, out: Array, x: Array, gain: Array, bias: Array) -> Array:
    if xp is np:
        return (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * gain + bias
    return xp.nn.functional.layer_norm(x, gain.shape, gain, bias)


def nbody(xp: ModuleType, force: Array, position: Array, mass: Array) -> Array:
    def pull_on(bodies: Array) -> Array:
        offset = position - bodies[:, None]
        return xp.einsum("ijk,ij->ik", offset, mass / (0.02 + (offset**2).sum(2)) ** 1.5)

    return xp.concatenate([pull_on(position[k : k + 1024]) for k in range(0, len(mass), 1024)])


def lennard_jones(xp: ModuleType, energy: Array, x: Array, y: Array, z: Array, cutoff: float) -> Array:
    for i in range(len(x)):
        r = np.sqrt((x - x[i]) ** 2 + (y - y[i]) ** 2 + (z - z[i]) ** 2)
        near = r[(r > 0) & (r < cutoff)]
        energy[i] = 4 * (near**-12 - near**-6).sum()
    return energy


def deposit(xp: ModuleType, density: Array, copies: Array, x: Array, y: Array) -> Array:
    for i, j in product((x.astype(int), x.astype(int) + 1), (y.astype(int), y.astype(int) + 1)):
        np.add.at(density, (i, j), (1 - abs(x - i)) * (1 - abs(y - j)))
    return density


def black_scholes(
    xp: ModuleType, call: Array, spot: Array, strike: Array, years: Array, rate: float, sigma: float
) -> Array:
    erfc = np.vectorize(math.erfc, [float]) if xp is np else xp.erfc
    discounted, spread = strike * xp.exp(-rate * years), sigma * years**0.5
    middle = xp.log(spot / discounted) / spread
    return (spot * erfc(-(middle + spread / 2) / 2**0.5) - discounted * erfc(-(middle - spread / 2) / 2**0.5)) / 2


def monte_carlo(xp: ModuleType, hits: Array, seeds: Array, throws: int) -> Array:
    y = seeds.astype(np.uint32)
    for _ in range(throws):
        x = 1664525 * y + 1013904223
        y = 1664525 * x + 1013904223
        hits += (x / 2**32) ** 2 + (y / 2**32) ** 2 < 1
    return hits


def smoothing(xp: ModuleType, out: Array, prices: Array, alpha: float) -> Array:
    level = prices[0]
    for day, price in enumerate(prices):
        out[day] = level = (1 - alpha) * level + alpha * price
    return out
