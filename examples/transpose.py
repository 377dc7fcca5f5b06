"""A matrix transpose by vector shuffles: each square of LANES x LANES elements is turned over in registers."""

# run: transpose [[1,2,3],[4,5,6]] 'zeros(3,2)' => out = [[1.0, 4.0], [2.0, 5.0], [3.0, 6.0]]
from ndt import VECTOR_BYTES, Array2, Vector, f32, kernel, load, prange, shuffle, sizeof, store

LANES = VECTOR_BYTES // sizeof(f32)
TILE = 64
Row = Vector[f32, LANES]
# The lanes that a row takes from its pair of rows, to trade one bit of the row's number for that bit of the lane's.
PICKS = {
    (row, bit): [(LANES if lane & bit else 0) + (lane & ~bit | row & bit) for lane in range(LANES)]
    for row in range(LANES)
    for bit in (1, 2, 4, 8)
}


def turn[BIT, Rows](rows: Rows) -> Rows:
    if BIT == LANES:
        return rows
    return turn[2 * BIT](tuple(shuffle(rows[k & ~BIT], rows[k | BIT], PICKS[k, BIT]) for k in range(LANES)))


@kernel
def transpose(a: Array2[f32], out: Array2[f32]) -> None:
    rows, columns = a.shape
    assert out.shape == (columns, rows), f"out must be {columns} x {rows}"
    whole_rows, whole_columns = rows - rows % LANES, columns - columns % LANES
    for top in prange(0, whole_rows, TILE):
        for left in prange(0, whole_columns, TILE):
            for j in range(left, min(left + TILE, whole_columns), LANES):
                for i in range(top, min(top + TILE, whole_rows), LANES):
                    square = tuple(load[Row](a, i + k, j) for k in range(LANES))
                    for k, column in enumerate(turn[1](square)):
                        store(out, j + k, i, column)
    for i in prange(rows):
        for j in range(whole_columns if i < whole_rows else 0, columns):
            out[j, i] = a[i, j]
