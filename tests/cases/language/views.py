# run: differences [1,4,9,16] 'zeros(3)' => out = [3, 5, 7]
# run: column_sum [[1,2,3],[4,5,6]] -1 => 9
# run: clear_inside [[1,1,1],[1,1,1],[1,1,1]] => a = [[1, 1, 1], [1, 0, 1], [1, 1, 1]]
# run: transpose [[1,2,3],[4,5,6]] 'zeros(3,2)' => out = [[1, 4], [2, 5], [3, 6]]
# run: last_channel [[[1,2],[3,4]]] => (1, 2, 4)
# run: layout 'zeros(4,6)' => (2, 3, 12, -2)
# run: search [1,3,5,7,9] 7 => 3
# run: search [1,3,5,7,9] 4 => -1
# run: window_sums [1,2,3,4] 2 'zeros(4)' => out = [3, 5, 7, 4]
# run: every [1,2,3,4,5] -2 => 531
# run: huge_bounds [1,2,3] 18446744073709551615 => (3, 0, 1)
# raises: every [1,2] 0 => step of a slice
# raises: column_sum [[1,2,3]] 3 => index 3 is out of bounds for a length of 3
# raises: differences [1,4] 'zeros(3)' => index 1 is out of bounds for a length of 1
# raises: huge_index [1,2,3] 18446744073709551615 => out of bounds
from ndt import Array1, Array2, Array3, kernel, prange, u64


@kernel
def differences(x: Array1[int], out: Array1[int]) -> None:
    later, earlier = x[1:], x[:-1]
    for i in prange(len(out)):
        out[i] = later[i] - earlier[i]


def total(x: Array1[int]) -> int:
    result = 0
    for value in x:
        result += value
    return result


@kernel
def column_sum(a: Array2[int], j: int) -> int:
    return total(a[:, j])


@kernel
def clear_inside(a: Array2[int]) -> None:
    for row in a[1:-1, 1:-1]:
        for j in range(len(row)):
            row[j] = 0


@kernel
def transpose(a: Array2[int], out: Array2[int]) -> None:
    for i in prange(out.shape[0]):
        for j in prange(out.shape[1]):
            out[i, j] = a.T[i, j]


@kernel
def last_channel(a: Array3[int]) -> tuple[int, int, int]:
    plane = a[..., -1]
    return *plane.shape, plane[0][::-1][0]


@kernel
def layout(a: Array2[int]) -> tuple[int, int, int, int]:
    view = a[::2, ::-2]
    return view.shape + view.strides


@kernel
def search(x: Array1[int], wanted: int) -> int:
    skipped = 0
    while len(x):
        middle = len(x) // 2
        if x[middle] == wanted:
            return skipped + middle
        if x[middle] < wanted:
            x, skipped = x[middle + 1 :], skipped + middle + 1
        else:
            x = x[:middle]
    return -1


@kernel
def window_sums(x: Array1[int], width: int, out: Array1[int]) -> None:
    for i in prange(len(out)):
        out[i] = total(x[i : i + width])


@kernel
def every(x: Array1[int], step: int) -> int:
    digits = 0
    for digit in x[::step]:
        digits = digits * 10 + digit
    return digits


@kernel
def huge_bounds(x: Array1[int], n: u64) -> tuple[int, int, int]:
    return len(x[-(10**30) : n]), len(x[n:]), len(x[:: 10**30])


@kernel
def huge_index(x: Array1[int], n: u64) -> int:
    return x[n]
