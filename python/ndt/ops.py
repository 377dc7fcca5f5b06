"""The standard library's ops, as a kernel file's `ndt.ops` has them: none is hidden by a function of numbers."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._blas import *
    from ._ops import *
else:
    from . import _library, _ops

    globals().update(_library.make_ops("ndt.ops", _ops.DOCS | _ops.BLAS_DOCS), **_library.WRAPPERS)
    __all__ = [*_library.OPS, *_ops.BLAS_DOCS]

    def __dir__() -> list[str]:
        return __all__
