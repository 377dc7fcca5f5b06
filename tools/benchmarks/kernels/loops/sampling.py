# ruff: noqa: ANN001, ANN201
"""Particles, random paths and prices."""

import math

from ndt import Array1, Array2, Array3, f64, kernel, prange


@kernel
def nbody(force: Array2[f64], position: Array2[f64], mass: Array1[f64]) -> None:
    for i in prange(len(mass)):
        fx = fy = fz = 0.0
        for j in range(len(mass)):
            x = position[j, 0] - position[i, 0]
            y = position[j, 1] - position[i, 1]
            z = position[j, 2] - position[i, 2]
            square = 0.02 + x * x + y * y + z * z
            strength = mass[j] / (math.sqrt(square) * square)
            fx += strength * x
            fy += strength * y
            fz += strength * z
        force[i, 0] = fx
        force[i, 1] = fy
        force[i, 2] = fz


@kernel
def lennard_jones(energy: Array1[f64], x: Array1[f64], y: Array1[f64], z: Array1[f64], cutoff: f64) -> None:
    for i in prange(len(x)):
        total = 0.0
        for j in range(len(x)):
            if i != j:
                r = math.sqrt((x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 + (z[i] - z[j]) ** 2)
                if r < cutoff:
                    total += 4.0 * ((1.0 / r) ** 12 - (1.0 / r) ** 6)
        energy[i] = total


@kernel
def deposit(density: Array2[f64], copies: Array3[f64], x: Array1[f64], y: Array1[f64]) -> None:
    """Cloud in cell, with a copy of the grid for each chunk of particles."""
    chunks, nx, ny = copies.shape
    each = (len(x) + chunks - 1) // chunks
    for c in prange(chunks):
        grid = copies[c]
        for p in range(c * each, min((c + 1) * each, len(x))):
            i, j = int(x[p]), int(y[p])
            s, t = x[p] - i, y[p] - j
            grid[i, j] += (1.0 - s) * (1.0 - t)
            grid[i, j + 1] += (1.0 - s) * t
            grid[i + 1, j] += s * (1.0 - t)
            grid[i + 1, j + 1] += s * t
    for row in prange(nx):
        for column in range(ny):
            total = 0.0
            for c in range(chunks):
                total += copies[c, row, column]
            density[row, column] = total


def normal_cdf(x):
    return 0.5 + 0.5 * math.erf(x / math.sqrt(2.0))


@kernel
def black_scholes(
    call: Array1[f64], spot: Array1[f64], strike: Array1[f64], years: Array1[f64], rate: f64, sigma: f64
) -> None:
    for i in prange(len(call)):
        spread = sigma * math.sqrt(years[i])
        d = (math.log(spot[i] / strike[i]) + (rate + 0.5 * sigma**2) * years[i]) / spread
        call[i] = spot[i] * normal_cdf(d) - strike[i] * math.exp(-rate * years[i]) * normal_cdf(d - spread)


@kernel
def monte_carlo(hits: Array1[int], seeds: Array1[int], throws: int) -> None:
    """Darts in a quarter circle, from a linear congruential generator for each chunk."""
    for c in prange(len(seeds)):
        state, inside = seeds[c], 0
        for _ in range(throws):
            state = (1664525 * state + 1013904223) % 4294967296
            x = state / 4294967296.0
            state = (1664525 * state + 1013904223) % 4294967296
            y = state / 4294967296.0
            if x * x + y * y < 1.0:
                inside += 1
        hits[c] = inside


@kernel
def interpolate(out: Array1[f64], x: Array1[f64], knots: Array1[f64], logs: Array1[f64]) -> None:
    for i in prange(len(x)):
        low, high = 0, len(knots) - 1
        while high - low > 1:
            middle = (low + high) // 2
            if knots[middle] <= x[i]:
                low = middle
            else:
                high = middle
        share = (x[i] - knots[low]) / (knots[high] - knots[low])
        out[i] = math.exp(logs[low] + share * (logs[high] - logs[low]))


@kernel
def smoothing(out: Array2[f64], prices: Array2[f64], alpha: f64) -> None:
    """An exponential moving average of each column."""
    days, series = prices.shape
    for s in prange(series):
        level = prices[0, s]
        for day in range(days):
            level += alpha * (prices[day, s] - level)
            out[day, s] = level
