from ndt import Float, elementwise, gelu


@elementwise
def bias_gelu[T: Float](x: T, bias: T) -> T:
    return gelu(x + bias)
