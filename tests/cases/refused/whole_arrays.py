import numpy as np
from ndt import Array1, Array2, kernel


@kernel
def lacking(a: Array1[float]):
    return np.fft.fft(a)  # refused: fft


@kernel
def keyword(a: Array1[float]):
    return np.sum(a, where=a > 0)  # refused: 'where'


@kernel
def keyword_of_a_ufunc(a: Array1[float]):
    return np.exp(a, casting="unsafe")  # refused: 'casting'


@kernel
def method(a: Array1[float]):
    return a.argsort()  # refused: argsort


@kernel
def random_numbers(a: Array1[float]):
    return np.random.rand(3)  # refused: random


@kernel
def run_time_axis(a: Array2[float], axis: int):
    return a.sum(axis)  # refused: compile time


@kernel
def narrowed(a: Array1[int]) -> None:
    a *= 0.5  # refused: in place


@kernel
def ambiguous(a: Array1[int]) -> int:
    return 1 if a > 0 else 0  # refused: no truth value
