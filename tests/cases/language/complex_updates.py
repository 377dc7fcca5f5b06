"""The iterations of a prange can add to one complex element."""

# run: binned 1000 zeros(2) => bins = [(249500+500j), (250000+500j)]
# run: scattered [1,0,1] [1j,2,3] zeros(2) => bins = [(-4+0j), (-8+0j)]

from ndt import Array1, complex64, kernel, prange


@kernel
def binned(n: int, bins: Array1[complex64]) -> None:
    for i in prange(n):
        bins[i % 2] += i + 1j


@kernel
def scattered(places: Array1[int], z: Array1[complex], bins: Array1[complex]) -> None:
    for i in prange(len(z)):
        bins[places[i]] -= z[i] * z[i]
