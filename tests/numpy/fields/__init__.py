"""Ordinary NumPy programs, a module for each field, which the tests and tools/bench compile with `ndt.kernel`.

They are written as for NumPy or Numba. When ndtc refuses one, the fault is ndtc's, so do not adapt the program.
"""

from . import bits, dense, dynamic, fluids, fourier, images, nbody, networks, sparse, statistics, stencils, weather
from .registry import PROGRAMS, Program

FIELDS = (bits, dense, dynamic, fluids, fourier, images, nbody, networks, sparse, statistics, stencils, weather)

__all__ = ["FIELDS", "PROGRAMS", "Program"]
