"""What a tuned GPU kernel is made of. These names have a meaning only in compiled code."""

from . import _language, _ops

__all__ = _ops.TILES
globals().update({name: _language.Name("ndt.tiles", name) for name in __all__})
SIDE = 64  # a script computes with these two
PANEL = SIDE * SIDE
