"""Checksums, hashes and other work on the bits of integers."""

import numpy as np

from .registry import program


@program(lambda r, n: (r.integers(0, 256, n, np.uint8),), (40,), (80_000,), quick=True)
def crc_16(data, polynomial=0xA001):
    crc = 0xFFFF
    for byte in data:
        crc ^= int(byte)
        for _ in range(8):
            crc = (crc >> 1) ^ polynomial if crc & 1 else crc >> 1
    return ((crc << 8) | (crc >> 8)) & 0xFFFF


def count_bits(v):
    v = v - ((v >> 1) & 0x55555555)
    v = (v & 0x33333333) + ((v >> 2) & 0x33333333)
    return (((v + (v >> 4)) & 0x0F0F0F0F) * 0x01010101) >> 24


@program(lambda r, n: tuple(r.integers(0, 2**32, (2, n, 8), np.uint32)), (13,), (800,), (2000,))
def nearest_codes(queries, codes):
    distance = count_bits(queries[:, None, :] ^ codes[None, :, :]).sum(axis=2)
    return distance.argmin(axis=1), distance.min(axis=1)


@program(lambda r, n: (r.integers(0, 2**64, n, np.uint64),), (35,), (5_000_000,), (20_000_000,))
def mix_keys(keys):
    z = keys + np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z ^= z >> np.uint64(27)
    return (z >> np.uint64(11)).astype(np.float64) / 2.0**53


@program(lambda r, n: (n,), (200,), (20_000_000,))
def sieve(limit):
    is_prime = np.ones(limit + 1, dtype=np.bool_)
    is_prime[:2] = False
    for p in range(2, int(limit**0.5) + 1):
        if is_prime[p]:
            is_prime[p * p :: p] = False
    return np.flatnonzero(is_prime)
