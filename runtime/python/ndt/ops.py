"""The standard library's ops, as a kernel file's `ndt.ops` has them: none is hidden by a function of numbers."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._ops import *
else:
    from . import _library

    globals().update(_library.make_ops("ndt.ops"), clip=_library.clip)
    __all__ = list(_library.OPS)
