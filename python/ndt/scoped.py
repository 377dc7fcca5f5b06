"""The level-1 operations that a kernel's threads call together. They have a meaning only in compiled code."""

from . import _language, _ops

__all__ = _ops.SCOPED
globals().update({name: _language.Name("ndt.scoped", name) for name in __all__})
