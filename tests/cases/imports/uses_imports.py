# run: areas 3 => (9, 27, 54)
# run: same_names 10 => (20, 30, 11)
# run: starred 2 => 42
# run: circle 1 => 3.141592653589793
from __future__ import annotations

import math as m

import geometry.solid.cube
import plain.scaling as scaling
from geometry import area as square_area
from geometry.solid import cube

import ndt
from ndt import kernel as compiled

from .plain.answers import *

FACTOR = 3


def scale(n: int) -> int:
    return n * FACTOR


@compiled
def areas(side: int) -> tuple[int, int, int]:
    return square_area(side), cube.volume(side), geometry.solid.cube.surface(side)


@ndt.kernel
def same_names(n: ndt.i32) -> tuple[int, int, int]:
    return scaling.scale(n), scale(n), n + scaling.FACTOR - 1


@compiled
def starred(n: int) -> int:
    return n * HALF_ANSWER


@compiled
def circle(radius: float) -> float:
    return m.pi * square_area(radius)
