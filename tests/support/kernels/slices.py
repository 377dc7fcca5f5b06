from ndt import Array1, Array2, Array3, kernel, prange


def flatten(view: Array2[int], out: Array1[int]) -> None:
    for i, row in enumerate(view):
        for j, value in enumerate(row):
            out[i * len(row) + j] = value


@kernel
def take(a: Array2[int], slices: Array2[int], out: Array3[int]) -> None:
    for i in prange(len(slices)):
        start, stop, step = slices[i, 0], slices[i, 1], slices[i, 2]
        flatten(a[start:stop:step], out[i, 0])
        flatten(a[start:, ::step], out[i, 1])
        flatten(a[:stop:step, 1:], out[i, 2])
        flatten(a[::step, start:stop], out[i, 3])
        flatten(a.T[-1:, start::step], out[i, 4])
