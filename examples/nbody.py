"""Gravity between every pair of bodies, with G = 1. Positions, velocities and accelerations are n x 3."""

# run: accelerate [[0,0,0],[0,0,4]] [125,250] zeros(2,3) 3 => acceleration = ~[[0.0,0.0,8.0],[0.0,0.0,-4.0]]
# run: advance [[1,0,0]] [[0,2,0]] [[0,0,4]] 0.5 => position = [[1.0,1.0,1.0]]; velocity = [[0.0,2.0,2.0]]
# run: kinetic_energy [[1,2,2],[0,3,4]] [2,4] => 59.0
from ndt import Array1, Array2, f32, f64, kernel, prange, sqrt


@kernel
def accelerate(position: Array2[f32], mass: Array1[f32], acceleration: Array2[f32], softening: f32) -> None:
    """A softening length above 0 keeps close encounters finite, and makes a body's pull on itself 0."""
    for i in prange(len(mass)):
        ax, ay, az = f32(0), f32(0), f32(0)
        for j in range(len(mass)):
            dx = position[j, 0] - position[i, 0]
            dy = position[j, 1] - position[i, 1]
            dz = position[j, 2] - position[i, 2]
            squared = dx * dx + dy * dy + dz * dz + softening * softening
            pull = mass[j] / (squared * sqrt(squared))
            ax += pull * dx
            ay += pull * dy
            az += pull * dz
        acceleration[i, 0] = ax
        acceleration[i, 1] = ay
        acceleration[i, 2] = az


@kernel
def advance(position: Array2[f32], velocity: Array2[f32], acceleration: Array2[f32], dt: f32) -> None:
    """Semi-implicit Euler: moving by the new velocity keeps orbits from spiralling out."""
    for i in prange(len(position)):
        for axis in range(3):
            velocity[i, axis] += dt * acceleration[i, axis]
            position[i, axis] += dt * velocity[i, axis]


@kernel
def kinetic_energy(velocity: Array2[f32], mass: Array1[f32]) -> f64:
    energy: f64 = 0
    for i in prange(len(mass)):
        energy += 0.5 * mass[i] * (velocity[i, 0] ** 2 + velocity[i, 1] ** 2 + velocity[i, 2] ** 2)
    return energy
