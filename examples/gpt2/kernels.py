"""What GPT-2 needs beyond the standard library. `length[0]` counts the tokens so far, the newest rows included.

That count stays on the device, so the same calls, and one CUDA graph of them, serve every position.
"""

from ndt import Array1, Array2, Array4, bf16, elementwise, f32, gelu, i32, i64, kernel, prange


@kernel
def embed[T: (f32, bf16)](
    tokens: Array1[i32], length: Array1[i32], words: Array2[T], places: Array2[T], x: Array2[f32]
) -> None:
    for row in prange(x.shape[0]):
        for k in prange(x.shape[1]):
            place = length[0] - len(x) + row
            x[row, k] = f32(words[tokens[place], k]) + places[place, k]


@kernel
def remember[T: (f32, bf16)](fresh: Array4[T], length: Array1[i32], cache: Array4[T]) -> None:
    """Both are (keys and values, heads, places, size)."""
    rows = fresh.shape[2]
    for side in prange(2):
        for head in prange(fresh.shape[1]):
            for row in prange(rows):
                for k in prange(fresh.shape[3]):
                    cache[side, head, length[0] - rows + row, k] = fresh[side, head, row, k]


@kernel
def append(best: Array1[i64], tokens: Array1[i32], length: Array1[i32]) -> None:
    tokens[length[0]] = best[0]
    length[0] += 1


# These finish a matmul in the same pass, on its unrounded sums.


@elementwise
def add_gelu(product: f32, bias: f32) -> f32:
    return gelu(product + bias)


@elementwise
def add_residual(product: f32, bias: f32, x: f32) -> f32:
    return x + (product + bias)
