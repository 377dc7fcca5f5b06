from ndt import Float, elementwise, f32, gelu


@elementwise
def bias_gelu[T: Float](x: T, bias: T) -> T:
    return gelu(x + bias)


@elementwise
def blend[T: Float](x: T, rows: T, whole: T, weight: f32 = 0.5, *, negates: bool = False) -> T:
    return (-x if negates else x) * rows + whole * weight


@elementwise
def bounded[T: Float](x: T, limit: T) -> T:
    assert 0 < x < limit, f"{x} is out of range"
    return x
