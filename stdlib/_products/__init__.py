"""The loops of matmul, conv2d and attention. Each device has `matmul`, `matvec`, `convolve` and `attend`.

Each loop takes an element-wise op F as a fused epilogue, which it applies to every sum before storing it. Plain matmul
uses `copy`. A loop also takes the dtypes in memory of its inputs and of its output as HELD and OUTS, the planner's
VARIANT (runtime/abi/loop.h), whether F can raise an error, and libndt's plan. HELD starts with the factors. INS is the
same with the factors promoted to one dtype, T, to which the loops convert each element as they load it.

    matmul(f32 matrix, bf16 matrix)    HELD = (f32, bf16), INS = (f32, f32), OUTS = (f32,), F = copy

These words are used throughout:

    factor    either of the two matrices that are multiplied: the left (A) or the right (B)
    depth     the axis that is summed over, which BLAS calls K
    line      a row of the left factor, or a column of the right
    deep      K-major: the elements of a line are neighbours in memory
    slice     the range of the depth that is multiplied in one step
    split     in split-K, the range of the depth that one block takes
    tap       one (x, y) position of a convolution's filter
"""
