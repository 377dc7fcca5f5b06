"""Graphs, strings and integers."""

from ndt import Array1, Array2, Array3, f64, i32, kernel, prange, u8


@kernel
def floyd_warshall(cost: Array2[i32]) -> None:
    nodes = len(cost)
    for via in range(nodes):
        for start in prange(nodes):
            for end in prange(nodes):
                cost[start, end] = min(cost[start, end], cost[start, via] + cost[via, end])


@kernel
def nussinov(score: Array2[i32], strand: Array1[i32]) -> None:
    """The most pairs that each stretch of RNA can form, a diagonal at a time."""
    for gap in range(2, len(strand)):
        for first in prange(len(strand) - gap):
            last = first + gap
            most = score[first + 1, last - 1] + (1 if strand[first] + strand[last] == 3 else 0)
            for cut in range(first, last):
                most = max(most, score[first, cut] + score[cut + 1, last])
            score[first, last] = most


@kernel
def crc16(out: Array1[int], message: Array1[u8]) -> None:
    register = 0
    for octet in message:
        register ^= octet << 8
        for _ in range(8):
            if register & 0x8000:
                register = ((register << 1) ^ 0x1021) & 0xFFFF
            else:
                register = (register << 1) & 0xFFFF
    out[0] = register


@kernel
def pagerank(
    out: Array1[f64], rank: Array1[f64], degree: Array1[i32], indptr: Array1[i32], sources: Array1[i32]
) -> None:
    nodes = len(rank)
    for node in prange(nodes):
        inflow = 0.0
        for source in sources[indptr[node] : indptr[node + 1]]:
            inflow += rank[source] / degree[source]
        out[node] = 0.15 / nodes + 0.85 * inflow


@kernel
def edit_distance(out: Array1[i32], rows: Array3[i32], a: Array2[u8], b: Array2[u8]) -> None:
    length = b.shape[1]
    for pair in prange(len(out)):
        above, here = rows[pair, 0], rows[pair, 1]
        for j in range(length + 1):
            above[j] = j
        for i in range(a.shape[1]):
            here[0] = i + 1
            for j in range(length):
                change = 0 if a[pair, i] == b[pair, j] else 1
                here[j + 1] = min(above[j] + change, above[j + 1] + 1, here[j] + 1)
            above, here = here, above
        out[pair] = above[length]


@kernel
def collatz(out: Array1[i32], starts: Array1[int]) -> None:
    for i in prange(len(starts)):
        n, steps = starts[i], 0
        while n != 1:
            n = n // 2 if n % 2 == 0 else 3 * n + 1
            steps += 1
        out[i] = steps
