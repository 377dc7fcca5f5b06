from .. import flat
from ..flat import area
from . import FACES


def volume(side: int) -> int:
    return flat.area(side) * side


def surface(side: int) -> int:
    return FACES * area(side)
