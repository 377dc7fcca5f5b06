# ruff: noqa: ANN001, ANN201
"""Stencils and solvers on regular grids."""

from ndt import Array1, Array2, Array3, f64, kernel, prange


def average_into(target, u):
    rows, columns = u.shape
    for i in prange(1, rows - 1):
        for j in prange(1, columns - 1):
            target[i, j] = (u[i - 1, j] + u[i, j - 1] + u[i, j] + u[i, j + 1] + u[i + 1, j]) * 0.2


@kernel
def jacobi_2d(u: Array2[f64], v: Array2[f64], sweeps: int) -> None:
    for _ in range(sweeps):
        average_into(v, u)
        average_into(u, v)


@kernel
def jacobi_2d_outer(u: Array2[f64], v: Array2[f64], sweeps: int) -> None:
    rows, columns = u.shape
    for _ in range(sweeps):
        for i in prange(1, rows - 1):
            for j in range(1, columns - 1):
                v[i, j] = (u[i - 1, j] + u[i, j - 1] + u[i, j] + u[i, j + 1] + u[i + 1, j]) * 0.2
        for i in prange(1, rows - 1):
            for j in range(1, columns - 1):
                u[i, j] = (v[i - 1, j] + v[i, j - 1] + v[i, j] + v[i, j + 1] + v[i + 1, j]) * 0.2


@kernel
def periodic(out: Array2[f64], u: Array2[f64]) -> None:
    rows, columns = u.shape
    for i in prange(rows):
        for j in prange(columns):
            vertical = u[(i + 1) % rows, j] + u[(i - 1) % rows, j]
            out[i, j] = vertical + u[i, (j + 1) % columns] + u[i, (j - 1) % columns]


def conduct_into(target, u):
    nx, ny, nz = u.shape
    for x in prange(1, nx - 1):
        for y in prange(1, ny - 1):
            for z in prange(1, nz - 1):
                before = u[x - 1, y, z] + u[x, y - 1, z] + u[x, y, z - 1]
                after = u[x + 1, y, z] + u[x, y + 1, z] + u[x, y, z + 1]
                target[x, y, z] = 0.4 * u[x, y, z] + 0.1 * (before + after)


@kernel
def heat_3d(u: Array3[f64], v: Array3[f64], sweeps: int) -> None:
    for _ in range(sweeps):
        conduct_into(v, u)
        conduct_into(u, v)


def curvature(u, x, y, z):
    return 4.0 * u[x, y, z] - u[x + 1, y, z] - u[x - 1, y, z] - u[x, y + 1, z] - u[x, y - 1, z]


def flux(u, x, y, z, dx, dy):
    """From a cell to its neighbour, or none if it would run up the slope."""
    change = curvature(u, x + dx, y + dy, z) - curvature(u, x, y, z)
    return 0.0 if change * (u[x + dx, y + dy, z] - u[x, y, z]) > 0 else change


@kernel
def hdiff(out: Array3[f64], u: Array3[f64], rate: Array3[f64]) -> None:
    nx, ny, nz = u.shape
    for x in prange(2, nx - 2):
        for y in prange(2, ny - 2):
            for z in prange(nz):
                along_x = flux(u, x, y, z, 1, 0) - flux(u, x - 1, y, z, 1, 0)
                along_y = flux(u, x, y, z, 0, 1) - flux(u, x, y - 1, z, 0, 1)
                out[x, y, z] = u[x, y, z] - rate[x, y, z] * (along_x + along_y)


@kernel
def vadv(out: Array3[f64], ratio: Array3[f64], u: Array3[f64], speed: Array3[f64]) -> None:
    """Thomas's algorithm in each column."""
    nx, ny, nz = u.shape
    for x in prange(nx):
        for y in prange(ny):
            ratio[x, y, 0] = 0.3 * speed[x, y, 0]
            out[x, y, 0] = u[x, y, 0]
            for z in range(1, nz):
                courant = 0.3 * speed[x, y, z]
                scale = 1.0 / (1.0 + courant * ratio[x, y, z - 1])
                ratio[x, y, z] = scale * courant
                out[x, y, z] = scale * (u[x, y, z] + courant * out[x, y, z - 1])
            for z in range(nz - 2, -1, -1):
                out[x, y, z] -= ratio[x, y, z] * out[x, y, z + 1]


@kernel
def laplacian(out: Array2[f64], u: Array2[f64]) -> None:
    for i in prange(1, u.shape[0] - 1):
        for j in prange(1, u.shape[1] - 1):
            out[i, j] = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4.0 * u[i, j]


@kernel
def laplacian_by_columns(out: Array2[f64], u: Array2[f64]) -> None:
    """For arrays in Fortran's order."""
    for j in prange(1, u.shape[1] - 1):
        for i in prange(1, u.shape[0] - 1):
            out[i, j] = u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - 4.0 * u[i, j]


@kernel
def flat_jacobi(u: Array1[f64], v: Array1[f64], rows: int, columns: int, steps: int) -> None:
    for _ in range(steps):
        for i in prange(1, rows - 1):
            for j in range(1, columns - 1):
                at = i * columns + j
                v[at] = 0.2 * (u[at] + u[at - 1] + u[at + 1] + u[at - columns] + u[at + columns])
        u, v = v, u


@kernel
def streaming(out: Array3[f64], f: Array3[f64], cx: Array1[int], cy: Array1[int]) -> None:
    """The streaming step of a lattice Boltzmann method."""
    nx, ny, directions = f.shape
    for x in prange(nx):
        for y in range(ny):
            for q in range(directions):
                out[x, y, q] = f[(x - cx[q]) % nx, (y - cy[q]) % ny, q]


@kernel
def fdtd(ez: Array2[f64], hx: Array2[f64], hy: Array2[f64], steps: int) -> None:
    nx, ny = ez.shape
    for _ in range(steps):
        for i in prange(nx):
            for j in range(ny):
                if j < ny - 1:
                    hx[i, j] -= 0.5 * (ez[i, j + 1] - ez[i, j])
                if i < nx - 1:
                    hy[i, j] += 0.5 * (ez[i + 1, j] - ez[i, j])
        for i in prange(1, nx):
            for j in range(1, ny):
                ez[i, j] += 0.5 * (hy[i, j] - hy[i - 1, j] - hx[i, j] + hx[i, j - 1])


@kernel
def red_black(u: Array2[f64], omega: f64, sweeps: int) -> None:
    rows, columns = u.shape
    for _ in range(sweeps):
        for colour in range(2):
            for i in prange(1, rows - 1):
                for j in range(1 + (i + colour) % 2, columns - 1, 2):
                    mean = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
                    u[i, j] += omega * (mean - u[i, j])


@kernel
def tiny_steps(u: Array1[f64], velocity: Array1[f64], steps: int) -> None:
    """A vibrating string."""
    for _ in range(steps):
        for i in prange(1, len(u) - 1):
            velocity[i] += 0.1 * (u[i - 1] - 2.0 * u[i] + u[i + 1])
        for i in prange(1, len(u) - 1):
            u[i] += velocity[i]


@kernel
def unflatten(out: Array3[f64], u: Array3[f64], weight: Array1[f64]) -> None:
    nx, ny, nz = u.shape
    for cell in prange(nx * ny * nz):
        x = cell // (ny * nz)
        y = cell // nz % ny
        z = cell % nz
        out[x, y, z] = u[x, y, z] * weight[y] + z
