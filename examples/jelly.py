"""A cube of jelly falls and bounces in a box, by the material point method.

Each particle has two 3 x 3 matrices: its deformation, and the gradient of the velocity around it. Their shapes are
constant, so they stay in registers, on a GPU too. A step spreads the particles' momentum over a grid, applies gravity
and the walls there, and gathers it back.

ndtc run examples/jelly.py render 'zeros(300,1500,3)' 32 --save image=image.npy
"""

# In free fall, step k moves the jelly by k * GRAVITY * dt * dt.
# run: fall 24 10 0.001 => ~0.000539
import numpy as np
from ndt import Array3, kernel, prange, u8

GRAVITY = 9.8
SHEAR, BULK = 5.0, 15.0  # Lame's parameters, for a density of 1
WALL = 3  # cells
FRAMES, FRAME_TIME = 5, 0.13


def stress(deformation: np.ndarray) -> np.ndarray:
    """Kirchhoff's stress in a neo-Hookean solid."""
    volume = max(np.linalg.det(deformation), 0.05)
    return SHEAR * (deformation @ deformation.T - np.eye(3)) + BULK * np.log(volume) * np.eye(3)


def spline(distance: float) -> float:
    """The share of a particle that a node gets along one axis, at a distance of at most 1.5 cells."""
    return 0.75 - distance**2 if abs(distance) < 0.5 else 0.5 * (1.5 - abs(distance)) ** 2


def neighbour(at: np.ndarray, n: int) -> tuple[int, int, int, np.ndarray, float]:
    """One of the 27 nodes around a point: its indices, the way to it in cells, and its weight."""
    i, j, k = int(at[0] - 0.5) + n // 9, int(at[1] - 0.5) + n // 3 % 3, int(at[2] - 0.5) + n % 3
    way = np.array([i, j, k]) - at
    return i, j, k, way, spline(way[0]) * spline(way[1]) * spline(way[2])


def step(x: np.ndarray, v: np.ndarray, deformation: np.ndarray, gradient: np.ndarray, cells: int, dt: float) -> None:
    mass = np.zeros((cells, cells, cells))
    flow = np.zeros((cells, cells, cells, 3))
    for p in prange(len(x)):
        deformation[p] = (np.eye(3) + dt * gradient[p]) @ deformation[p]
        affine = gradient[p] / cells - 4 * dt * cells * stress(deformation[p])
        for n in range(27):
            i, j, k, way, weight = neighbour(x[p] * cells, n)
            momentum = weight * (v[p] + affine @ way)
            mass[i, j, k] += weight
            for axis in range(3):
                flow[i, j, k, axis] += momentum[axis]

    flow /= np.maximum(mass, 1e-12)[:, :, :, None]
    flow[:, :, :, 2] -= GRAVITY * dt
    flow[:WALL] = flow[-WALL:] = 0
    flow[:, :WALL] = flow[:, -WALL:] = 0
    flow[:, :, :WALL, 2] = np.maximum(flow[:, :, :WALL, 2], 0)

    for p in prange(len(x)):
        velocity, moment = np.zeros(3), np.zeros((3, 3))
        for n in range(27):
            i, j, k, way, weight = neighbour(x[p] * cells, n)
            node = np.array([flow[i, j, k, 0], flow[i, j, k, 1], flow[i, j, k, 2]])
            velocity += weight * node
            moment += weight * np.outer(node, way)
        v[p] = velocity
        gradient[p] = 4 * cells * moment
        x[p] += dt * velocity


def tilted_cube(side: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The positions, velocities, deformations and velocity gradients of side ** 3 particles at rest."""
    count = side**3
    turn = np.array([[0.8, 0.36, -0.48], [0.0, 0.8, 0.6], [0.6, -0.48, 0.64]])
    x, deformation = np.empty((count, 3)), np.empty((count, 3, 3))
    for p in prange(count):
        within = (np.array([p // side**2, p // side % side, p % side]) + 0.5) / side - 0.5
        x[p] = np.array([0.5, 0.5, 0.6]) + 0.3 * turn @ within
        deformation[p] = np.eye(3)
    return x, np.zeros((count, 3)), deformation, np.zeros((count, 3, 3))


def draw(panel: np.ndarray, x: np.ndarray, deformation: np.ndarray) -> None:
    """Shows the box from the front. A particle is blue at rest, and orange where it is strained."""
    height, width = panel.shape[0], panel.shape[1]
    sums = np.zeros((height, width, 2))
    reach = max(1, int(0.25 * width / len(x) ** (1 / 3)))
    for p in prange(len(x)):
        strain = min(np.linalg.norm(deformation[p].T @ deformation[p] - np.eye(3)), 1.0)
        row, column = int((1 - x[p, 2]) * height), int(x[p, 0] * width)
        for i in range(max(row - reach, 0), min(row + reach + 1, height)):
            for j in range(max(column - reach, 0), min(column + reach + 1, width)):
                sums[i, j, 0] += 1 - strain
                sums[i, j, 1] += strain
    colours = np.array([[40.0, 130.0, 255.0], [255.0, 140.0, 30.0]])
    panel[:] = (sums @ colours / (sums.sum(axis=2, keepdims=True) + 8)).astype(np.uint8)


@kernel
def render(image: Array3[u8], cells: int) -> None:
    """Fills an image of height x width x RGB with frames side by side. The box is a grid of cells ** 3."""
    x, v, deformation, gradient = tilted_cube(2 * cells // 3)
    steps, width = 4 * cells, image.shape[1] // FRAMES
    for frame in range(FRAMES):
        for _ in range(steps):
            step(x, v, deformation, gradient, cells, FRAME_TIME / steps)
        draw(image[:, frame * width : (frame + 1) * width], x, deformation)


@kernel
def fall(cells: int, steps: int, dt: float) -> float:
    """How far the centre of mass drops in so many steps."""
    x, v, deformation, gradient = tilted_cube(2 * cells // 3)
    start = x[:, 2].mean()
    for _ in range(steps):
        step(x, v, deformation, gradient, cells, dt)
    return start - x[:, 2].mean()
