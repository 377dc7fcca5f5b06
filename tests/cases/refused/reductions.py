import ndt
from ndt import Array1, Float, Int, f32, i32, kernel, reduction
from ndt.scoped import THREAD, dot


@reduction(identity=0)
def three(a: f32, b: f32, c: f32) -> f32:  # refused: takes two parameters
    return a + b + c


@reduction(identity=(0, 0))  # refused: the identity cannot be (0, 0)
def misfit(a: f32, b: f32) -> f32:
    return a + b


@reduction(identity=0)
def grows(a: f32, b: f32) -> tuple[f32, f32]:  # refused: it cannot return tuple
    return a, b


def weighted(total: f32, count: int, weights: Array1[f32]) -> f32:  # refused: with a number type
    return total * weights[0]


@reduction(identity=0, finish=weighted)
def finished_with_an_array(a: f32, b: f32) -> f32:
    return a + b


@reduction(identity=2**63 - 1)  # refused: the state is i32, so the identity cannot be
def wraps(a: i32, b: i32) -> i32:
    return min(a, b)


@reduction(identity=0.5)  # refused: the identity cannot be 0.5
def truncates(a: i32, b: i32) -> i32:
    return a + b


def keyed[T: Float, K: Int](value: T, key: K) -> T:  # refused: can share one type parameter
    return value * key


@reduction(identity=0, inputs=2, map=keyed)
def two_bounds[T](a: T, b: T) -> T:
    return a + b


@kernel
def total(x: list[f32]) -> f32:
    return ndt.sum(x)  # refused: the reduction 'sum' only combines two states


@kernel
def largest(x: list[f32]) -> f32:
    return ndt.max(x, 0)  # refused: the reduction 'max' only combines two states


@kernel
def mixed(x: list[f32], y: list[i32]) -> f32:
    return dot(THREAD, 3, x, y)  # refused: expected list[f32], not list[i32]
