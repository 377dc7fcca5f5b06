"""The loops of matmul, conv2d and attention. Each device has `matmul`, `matvec`, `convolve` and `attend`.

Each takes the epilogue F, the dtypes in memory of its inputs and of its output as HELD and OUTS, the planner's VARIANT,
whether F can raise an error, and libndt's plan. HELD starts with the factors. INS has them promoted to one dtype, T,
to which the loops convert each element as they load it.
"""
