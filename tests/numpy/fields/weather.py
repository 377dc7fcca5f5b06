"""Pieces of an atmospheric model, on grids whose last axis is the vertical."""

import numpy as np

from .registry import program

GRAVITY = 9.80665
GAS_CONSTANT = 287.05


def make_halo(r, n, levels):
    return r.random((n + 4, n + 5, levels)), np.zeros((n, n + 1, levels)), r.random((n, n + 1, levels)) / 10


@program(make_halo, (7, 5), (220, 64), (400, 80), quick=True)
def horizontal_diffusion(field, out, strength):
    lap = field[2:, 1:-1] + field[:-2, 1:-1] + field[1:-1, 2:] + field[1:-1, :-2] - 4.0 * field[1:-1, 1:-1]

    flux = lap[1:, 1:-1, :] - lap[:-1, 1:-1, :]
    east = np.where(flux * (field[2:-1, 2:-2, :] - field[1:-2, 2:-2, :]) < 0, 0, flux)
    flux = lap[1:-1, 1:, :] - lap[1:-1, :-1, :]
    north = np.where(flux * (field[2:-2, 2:-1, :] - field[2:-2, 1:-2, :]) < 0, 0, flux)

    out[:, :, :] = field[2:-2, 2:-2, :] - strength * (east[1:] - east[:-1] + north[:, 1:] - north[:, :-1])


def make_columns(r, n, levels):
    return r.random((n, n + 1, levels)), r.random((n, n + 1, levels + 1)) - 0.5, 0.4


@program(make_columns, (5, 7), (180, 60), (400, 60))
def vertical_transport(tracer, wind, dt):
    nx, ny, nz = tracer.shape[0], tracer.shape[1], tracer.shape[2]
    upper = np.ndarray((nx, ny, nz), dtype=tracer.dtype)
    right = np.ndarray((nx, ny, nz), dtype=tracer.dtype)

    above = 0.5 * dt * wind[:, :, 1]
    inverse = 1.0 / (1.0 - above)
    upper[:, :, 0] = above * inverse
    right[:, :, 0] = tracer[:, :, 0] * inverse

    for k in range(1, nz):
        below = -0.5 * dt * wind[:, :, k]
        above[:] = 0.5 * dt * wind[:, :, k + 1]
        inverse = 1.0 / (1.0 - below - above - below * upper[:, :, k - 1])
        upper[:, :, k] = above * inverse
        right[:, :, k] = (tracer[:, :, k] - below * right[:, :, k - 1]) * inverse

    solved = right[:, :, nz - 1]
    tracer[:, :, -1] = solved
    for k in range(nz - 2, -1, -1):
        solved = right[:, :, k] - upper[:, :, k] * solved
        tracer[:, :, k] = solved


def saturation_ratio(temperature, pressure):
    vapour = 611.2 * np.exp(17.67 * (temperature - 273.15) / (temperature - 29.65))
    return 0.622 * vapour / (pressure - 0.378 * vapour)


def make_air(r, n, levels):
    shape = (n, n, levels)
    return r.uniform(260, 300, shape), r.uniform(0, 0.02, shape), np.linspace(1e5, 5e4, levels)


@program(make_air, (5, 6), (280, 60), (400, 60))
def condense(temperature, humidity, pressure):
    excess = np.maximum(humidity - saturation_ratio(temperature, pressure), 0.0)
    humidity -= excess
    temperature += 2490.0 * excess
    rain = np.sum(excess[..., 1:] * -np.diff(pressure), axis=-1) / GRAVITY
    rain[rain < 1e-3] = 0
    return rain


@program(make_air, (4, 7), (220, 60), (400, 60))
def geopotential_height(temperature, humidity, pressure):
    virtual = temperature * (1 + 0.61 * humidity)
    layers = 0.5 * (virtual[:, :, 1:] + virtual[:, :, :-1]) * np.log(pressure[:-1] / pressure[1:])[None, None, :]
    height = np.zeros_like(temperature)
    height[:, :, 1:] = GAS_CONSTANT / GRAVITY * np.cumsum(layers, axis=2)
    potential = temperature * np.power(1e5 / pressure, 0.286)
    return height, potential.mean(axis=(0, 1))


def lorenz_tendency(x, forcing):
    return (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + forcing


@program(lambda r, n, steps: (8 + r.random(n), 8.0, 0.01, steps), (40, 6), (100_000, 40), (4_000_000, 8))
def lorenz_96(x, forcing, dt, steps):
    energy = np.empty(steps)
    for step in range(steps):
        k1 = lorenz_tendency(x, forcing)
        k2 = lorenz_tendency(x + dt / 2 * k1, forcing)
        k3 = lorenz_tendency(x + dt / 2 * k2, forcing)
        k4 = lorenz_tendency(x + dt * k3, forcing)
        x = x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
        energy[step] = 0.5 * np.mean(x**2)
    return x, energy
