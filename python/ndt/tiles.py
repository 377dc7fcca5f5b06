"""The building blocks of tuned GPU kernels. These names have a meaning only in compiled code."""

from . import _language, _ops

__all__ = _ops.TILES
globals().update({name: _language.Name("ndt.tiles", name) for name in __all__})
SIDE = 64  # A script may compute with these two constants, so they have values in Python too.
PANEL = SIDE * SIDE
