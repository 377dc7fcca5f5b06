# run: extent i16([4,-7,9,9]) => (-7, 9, 2)
# run: extent i16([[4,1],[4,9]]) --axis 0 => ([4, 1], [4, 9], [0, 1])
# run: extent i16([4,-7,9]) --scan => ([4, -7, -7], [4, 4, 9], [0, 0, 2])
# run: rescaled [[1,2,5],[0,8,2]] 2 => [[0.0, 0.5, 2.0], [0.0, 2.0, 0.5]]
from typing import NamedTuple

from ndt import f64, i16, i64, reduction


class Extent(NamedTuple):
    low: i16
    high: i16
    first_high: i64


def alone(x: i16, index: i64) -> Extent:
    return Extent(x, x, index)


@reduction(identity=(32767, -32768, 2**62), map=alone, finish=lambda e: (e.low, e.high, e.first_high))
def extent(a: Extent, b: Extent) -> Extent:
    best = a if (a.high, -a.first_high) >= (b.high, -b.first_high) else b
    return Extent(min(a.low, b.low), best.high, best.first_high)


def lower(a: f64, b: f64) -> f64:
    return min(a, b)


def share(x: f64, highest: f64, top: f64 = 1) -> f64:
    return x / highest * top


@reduction(identity=0, after=reduction(identity=1e308, spread=lambda x, low: x - low)(lower), spread=share)
def rescaled(a: f64, b: f64) -> f64:
    return max(a, b)
