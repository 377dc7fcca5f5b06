"""Fourier transforms, and other work on complex numbers."""

import numpy as np
from ndt import prange

from .registry import program


def noise(r, *shape):
    return r.standard_normal(shape) + 1j * r.standard_normal(shape)


@program(lambda r, radix, passes: (noise(r, radix**passes), radix, passes), (3, 3), (4, 10), (4, 11), quick=True)
def stockham(x, radix, passes):
    k = np.arange(radix)
    butterfly = np.exp(-2j * np.pi * np.outer(k, k) / radix)
    y = x.copy()
    for stage in range(passes):
        done, left = radix**stage, radix ** (passes - stage - 1)
        twiddle = np.exp(-2j * np.pi * k[:, None] * np.arange(done)[None, :] / (radix * done))
        blocks = np.transpose(np.reshape(y, (done, radix, left)), axes=(1, 0, 2))
        turned = blocks * np.repeat(twiddle.reshape(radix, done, 1), left, axis=2)
        y[:] = (butterfly @ turned.reshape(radix, -1)).ravel()
    return y


def halves(x):
    n = len(x)
    if n == 1:
        return x.copy()
    even, odd = halves(x[::2]), halves(x[1::2])
    odd *= np.exp(-2j * np.pi * np.arange(n // 2) / n)
    return np.concatenate((even + odd, even - odd))


@program(lambda r, n: (r.random(n),), (32,), (16384,))
def recursive_spectrum(signal):
    spectrum = halves(signal.astype(np.complex128))
    return np.abs(spectrum[: len(signal) // 2]) ** 2


@program(lambda r, n: (noise(r, n),), (64,), (32768,))
def radix_two_in_place(a):
    n = a.size
    j = 0
    for i in range(1, n):
        bit = n >> 1
        while j & bit:
            j ^= bit
            bit >>= 1
        j |= bit
        if i < j:
            a[i], a[j] = a[j], a[i]
    half = 1
    while half < n:
        w = np.exp(-1j * np.pi / half * np.arange(half))
        for start in range(0, n, 2 * half):
            t = w * a[start + half : start + 2 * half]
            a[start + half : start + 2 * half] = a[start : start + half] - t
            a[start : start + half] += t
        half *= 2


@program(lambda r, n, turns: (n + 3, n, turns), (14, 12), (600, 40), (1500, 20))
def mandelbrot_with_masks(width, height, turns):
    x = np.linspace(-2.1, 0.7, width)
    y = np.linspace(-1.2, 1.2, height)
    c = x + y[:, None] * 1j
    z = np.zeros(c.shape, dtype=np.complex128)
    count = np.zeros(c.shape, dtype=np.int64)
    for n in range(turns):
        alive = np.less(abs(z), 2.0)
        count[alive] = n
        z[alive] = z[alive] ** 2 + c[alive]
    count[count == turns - 1] = 0
    return z, count


@program(lambda r, n: (noise(r, n, 4, 4), noise(r, 4, 4), noise(r, n)), (9,), (10_000,))
def green_functions(hamiltonians, coupling, energies):
    total = np.zeros((4, 4), dtype=np.complex128)
    transmission = np.empty(len(energies))
    for e in range(len(energies)):
        g = np.linalg.inv((energies[e] + 9j) * np.eye(4) - hamiltonians[e])
        total += g @ coupling
        transmission[e] = np.trace(coupling @ g @ coupling.conj().T @ np.conj(g.T)).real
    return total, transmission


@program(lambda r, n, m: (r.random((n, 3)), r.random(n), 9 * r.random((m, 3))), (21, 10), (2000, 1500))
def structure_factor(atoms, charges, waves):
    factor = np.empty(len(waves), np.complex128)
    for k in prange(len(waves)):
        factor[k] = np.sum(charges * np.exp(1j * (atoms @ waves[k])))
    return factor.real**2 + factor.imag**2, np.angle(factor)


@program(lambda r, n, steps: (noise(r, n).astype("F"), r.random(n, "f"), steps), (45, 5), (200_000, 25), (8_000_000, 8))
def schroedinger(psi, potential, steps):
    for _ in range(steps):
        psi *= np.exp(-0.01j * (potential + np.abs(psi) ** 2))
        psi[1:-1] += 0.05j * (psi[2:] - 2 * psi[1:-1] + psi[:-2])
