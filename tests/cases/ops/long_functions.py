# On the GPU, an op that has one of CUDA's long functions is called, and not copied into its loop.
# run: wave [0.5,200000,-3] 2 => ~[0.9588511, -0.1429038, -0.28224]
# run: polar [0.5,200000,-3] => ~([0.8775826, 0.997444, -0.9899925], [0.4794255, -0.0714519, -0.14112])
# run: slope [0.5,-3] => ~[0.5463025, 0.1425465]
# raises: slope [0.5,200000] => AssertionError
import math

from ndt import elementwise, f32, f64


def sine[T](x: T) -> T:
    return math.sin(x)


@elementwise
def wave[T: (f32, f64)](x: T, height: T, *, is_rectified: bool = False) -> T:
    return height * (abs(sine(x)) if is_rectified else sine(x))


@elementwise
def polar(angle: f32) -> tuple[f32, f32]:
    return math.cos(angle), math.sin(angle)


@elementwise
def slope(angle: f32) -> f32:
    assert angle < 100
    return math.tan(angle)
