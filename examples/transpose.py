"""A matrix transpose by vector shuffles: each square of LANES x LANES elements is turned over in registers."""

# run: transpose [[1,2,3],[4,5,6]] 'zeros(3,2)' => out = [[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]]
from ndt import VECTOR_BYTES, Array2, Vector, f32, kernel, load, prange, shuffle, sizeof, store

LANES = VECTOR_BYTES // sizeof(f32)
HALF = LANES // 2
TILE = 64
Row = Vector[f32, LANES]
# The lanes of two vectors in turn: of their first halves, and of their second.
ZIPS = [[half + lane // 2 + lane % 2 * LANES for lane in range(LANES)] for half in (0, HALF)]


def zip_rows[ROUNDS, Rows](rows: Rows) -> Rows:
    """Each round moves one bit from the row's number to the lane's, and one back."""
    if ROUNDS == 0:
        return rows
    return zip_rows[ROUNDS - 1](tuple(shuffle(rows[k], rows[k + HALF], picks) for k in range(HALF) for picks in ZIPS))


def turn_square(a: Array2[f32], out: Array2[f32], i: int, j: int) -> None:
    rows = tuple(load[Row](a, i + k, j) for k in range(LANES))
    for k, column in enumerate(zip_rows[LANES.bit_length() - 1](rows)):
        store(out, j + k, i, column)


@kernel
def transpose(a: Array2[f32], out: Array2[f32]) -> None:
    rows, columns = a.shape
    assert out.shape == (columns, rows), f"out must be {columns} x {rows}"
    whole_rows, whole_columns = rows - rows % LANES, columns - columns % LANES
    for top in prange(0, whole_rows, TILE):
        for left in prange(0, whole_columns, TILE):
            for j in range(left, min(left + TILE, whole_columns), LANES):
                for i in range(top, min(top + TILE, whole_rows), LANES):
                    turn_square(a, out, i, j)
    for i in prange(rows):
        for j in range(whole_columns if i < whole_rows else 0, columns):
            out[j, i] = a[i, j]
