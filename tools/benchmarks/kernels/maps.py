from ndt import Array1, exp, f32, kernel, log, prange, tanh


@kernel
def map_copy(x: Array1[f32], out: Array1[f32]) -> None:
    for i in prange(len(x)):
        out[i] = x[i]


@kernel
def map_exp(x: Array1[f32], out: Array1[f32]) -> None:
    for i in prange(len(x)):
        out[i] = exp(x[i])


@kernel
def map_log(x: Array1[f32], out: Array1[f32]) -> None:
    for i in prange(len(x)):
        out[i] = log(x[i])


@kernel
def map_tanh(x: Array1[f32], out: Array1[f32]) -> None:
    for i in prange(len(x)):
        out[i] = tanh(x[i])
