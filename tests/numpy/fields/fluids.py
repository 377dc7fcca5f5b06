"""Incompressible, compressible and shallow flows."""

import numpy as np

from .registry import program


def d_dx(f, h):
    return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h)


def d_dy(f, h):
    return (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)


def around(f):
    return f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1]


def relax_pressure(p, source, h, sweeps):
    for _ in range(sweeps):
        old = p.copy()
        p[1:-1, 1:-1] = (around(old) - h**2 * source) / 4
        p[:, -1] = p[:, -2]
        p[:, 0] = p[:, 1]
        p[0, :] = p[1, :]
        p[-1, :] = 0


def make_cavity(r, n, steps):
    return np.zeros((n, n)), np.zeros((n, n)), np.zeros((n, n)), 0.1, steps


@program(make_cavity, (13, 4), (250, 25), (1500, 5), quick=True)
def driven_cavity(u, v, p, viscosity, steps):
    h = 1 / (u.shape[0] - 1)
    dt = 0.2 * h * h / viscosity
    for _ in range(steps):
        un, vn = u.copy(), v.copy()
        uc, vc = un[1:-1, 1:-1], vn[1:-1, 1:-1]
        relax_pressure(p, (d_dx(un, h) + d_dy(vn, h)) / dt, h, 10)
        u[1:-1, 1:-1] = uc + dt * (
            viscosity * (around(un) - 4 * uc) / h**2 - uc * d_dx(un, h) - vc * d_dy(un, h) - d_dx(p, h)
        )
        v[1:-1, 1:-1] = vc + dt * (
            viscosity * (around(vn) - 4 * vc) / h**2 - uc * d_dx(vn, h) - vc * d_dy(vn, h) - d_dy(p, h)
        )
        u[0, :] = u[:, 0] = u[:, -1] = 0
        u[-1, :] = 1


@program(lambda r, n, most: (r.random((n, 2 * n)) / 100, 1 / most), (9, 30), (250, 150), (1200, 40))
def channel_until_steady(u, tolerance):
    change = 1
    steps = 0
    while change > tolerance:
        old = u.copy()
        u[1:-1, 1:-1] = old[1:-1, 1:-1] + 0.2 * (around(old) - 4 * old[1:-1, 1:-1]) + 0.01
        u[1:-1, 0] = u[1:-1, -2]
        u[1:-1, -1] = u[1:-1, 1]
        u[0, :] = 0
        u[-1, :] = 0
        change = (np.sum(u) - np.sum(old)) / np.sum(u)
        steps += 1
    return steps


VELOCITIES = np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]])
WEIGHTS = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4)
OPPOSITE = np.array([0, 3, 4, 1, 2, 7, 8, 5, 6])


def make_lattice(r, n, steps):
    return WEIGHTS[:, None, None] * (1 + r.random((9, n, 2 * n)) / 10), r.random((n, 2 * n)) < 0.05, 1.2, steps


@program(make_lattice, (8, 3), (200, 15), (800, 5))
def lattice_boltzmann(f, solid, omega, steps):
    for _ in range(steps):
        density = f.sum(axis=0)
        ux = (f * VELOCITIES[:, 0, None, None]).sum(axis=0) / density
        uy = (f * VELOCITIES[:, 1, None, None]).sum(axis=0) / density
        collided = np.empty_like(f)
        for q in range(9):
            cu = 3 * (VELOCITIES[q, 0] * ux + VELOCITIES[q, 1] * uy)
            equilibrium = WEIGHTS[q] * density * (1 + cu + 0.5 * cu**2 - 1.5 * (ux**2 + uy**2))
            collided[q] = np.where(solid, f[OPPOSITE[q]], f[q] + omega * (equilibrium - f[q]))
        for q in range(9):
            cx, cy = VELOCITIES[q]
            f[q] = np.roll(np.roll(collided[q], cx, axis=1), cy, axis=0)
    return np.hypot(ux, uy)


@program(lambda r, n, steps: (1 + r.random((n, n + 2)) / 10, 0.02, steps), (11, 5), (450, 30), (2500, 10))
def shallow_water(height, dt, steps):
    ny, nx = height.shape
    u = np.zeros((ny, nx + 1))
    v = np.zeros((ny + 1, nx))
    flow_x, flow_y = np.zeros_like(u), np.zeros_like(v)
    for _ in range(steps):
        u[:, 1:-1] -= 9.81 * dt * np.diff(height, axis=1)
        v[1:-1, :] -= 9.81 * dt * np.diff(height, axis=0)
        flow_x[:, 1:-1] = u[:, 1:-1] * np.where(u[:, 1:-1] > 0, height[:, :-1], height[:, 1:])
        flow_y[1:-1, :] = v[1:-1, :] * np.where(v[1:-1, :] > 0, height[:-1, :], height[1:, :])
        height -= dt * (flow_x[:, 1:] - flow_x[:, :-1] + flow_y[1:] - flow_y[:-1])
    return u, v


@program(lambda r, n, steps: (n, steps), (50, 8), (60_000, 60), (3_000_000, 10))
def shock_tube(cells, steps):
    gamma = 1.4
    x = np.linspace(0.0, 1.0, cells)
    state = np.zeros((3, cells))
    state[0] = np.where(x < 0.5, 1.0, 0.125)
    state[2] = np.where(x < 0.5, 1.0, 0.1) / (gamma - 1)
    time = 0.0
    for _ in range(steps):
        density, momentum, energy = state
        speed = momentum / density
        pressure = (gamma - 1) * (energy - 0.5 * momentum * speed)
        fastest = np.max(np.abs(speed) + np.sqrt(gamma * pressure / density))
        flux = np.stack((momentum, momentum * speed + pressure, (energy + pressure) * speed))
        faces = 0.5 * (flux[:, 1:] + flux[:, :-1]) - 0.5 * fastest * (state[:, 1:] - state[:, :-1])
        state[:, 1:-1] -= 0.8 / fastest * (faces[:, 1:] - faces[:, :-1])
        time += 0.8 / fastest / cells
    return state, time
