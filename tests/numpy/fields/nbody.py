"""Particles that attract and repel each other."""

import numpy as np
from ndt import prange

from .registry import program


def make_bodies(r, n, steps):
    return r.standard_normal((n, 3)), r.standard_normal((n, 3)), r.random((n, 1)) / n, 0.01, steps


def accelerations(position, mass, softening):
    x, y, z = position[:, 0:1], position[:, 1:2], position[:, 2:3]
    dx, dy, dz = x.T - x, y.T - y, z.T - z
    cube = dx**2 + dy**2 + dz**2 + softening**2
    cube[cube > 0] = cube[cube > 0] ** -1.5
    return np.hstack(((dx * cube) @ mass, (dy * cube) @ mass, (dz * cube) @ mass))


def total_energy(position, velocity, mass):
    distance = np.sqrt(np.sum((position[:, None, :] - position[None, :, :]) ** 2, axis=2))
    apart = distance > 0
    distance[apart] = 1.0 / distance[apart]
    return 0.5 * np.sum(mass * velocity**2) - np.sum(np.triu(mass * mass.T * distance, 1))


@program(make_bodies, (13, 3), (400, 10), (2500, 3), quick=True)
def leapfrog(position, velocity, mass, dt, steps):
    velocity -= np.mean(mass * velocity, axis=0) / np.mean(mass)
    energy = np.empty(steps, dtype=np.float64)
    pull = accelerations(position, mass, 0.1)
    for step in range(steps):
        velocity += pull * dt / 2
        position += velocity * dt
        pull = accelerations(position, mass, 0.1)
        velocity += pull * dt / 2
        energy[step] = total_energy(position, velocity, mass)
    return energy


@program(make_bodies, (11, 2), (100, 3), quick=True)
def gravity_by_pairs(position, velocity, mass, dt, steps):
    n = len(position)
    for _ in range(steps):
        for i in prange(n):
            pull = np.zeros(3)
            for j in range(n):
                if j != i:
                    d = position[j] - position[i]
                    pull += mass[j, 0] * d / (np.dot(d, d) + 0.01) ** 1.5
            velocity[i] += dt * pull
        position += dt * velocity


def make_gas(r, side):
    lattice = np.indices((side,) * 3).reshape(3, -1).T
    return np.ascontiguousarray(1.2 * lattice + r.random(lattice.shape) / 5), 1.2 * side, 2.5


@program(make_gas, (3,), (11,), (14,))
def lennard_jones(position, box, cutoff):
    d = position[:, np.newaxis, :] - position[np.newaxis, :, :]
    d -= box * np.round(d / box)
    r2 = (d * d).sum(axis=-1)
    np.fill_diagonal(r2, np.inf)
    inverse6 = np.where(r2 < cutoff**2, 1.0 / r2**3, 0.0)
    strength = 24 * (2 * inverse6**2 - inverse6) / r2
    return (strength[:, :, None] * d).sum(axis=1), 2 * np.sum(inverse6**2 - inverse6)


@program(lambda r, n, steps: (r.random((n, 3)), r.random((n, 3)), 0.05, steps), (17, 3), (500, 5))
def boris_push(position, velocity, dt, steps):
    electric = np.array([0.1, 0.0, 0.0])
    for i in prange(position.shape[0]):
        p, v = position[i], velocity[i]
        for _ in range(steps):
            x, y, z = p
            t = 0.5 * dt * np.array([-x * z, -y * z, 1 + z * z])
            before = v + 0.5 * dt * electric
            turned = before + np.cross(before + np.cross(before, t), 2 * t / (1 + t @ t))
            v[:] = turned + 0.5 * dt * electric
            p += dt * v


@program(lambda r, n: (r.random((n, 2)), r.standard_normal((n, 2)), 0.2), (19,), (1300,), (4000,))
def flock(position, velocity, radius):
    offset = np.expand_dims(position, 0) - np.expand_dims(position, 1)
    distance = np.linalg.norm(offset, axis=2)
    near = np.logical_and(distance < radius, distance > 0)
    count = np.maximum(near.sum(axis=1, keepdims=True), 1)
    velocity += 0.1 * (near.astype(np.float64) @ velocity) / count
    position += 0.05 * velocity
    outside = (position < 0) | (position > 1)
    velocity[outside] *= -1
    position[:] = np.clip(position, 0, 1)
    return count.ravel()
