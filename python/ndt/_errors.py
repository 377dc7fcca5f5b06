class CompileError(RuntimeError):
    """The compiler's diagnostics, each with its file, line and column."""

    __module__ = "ndt"


class AxisError(ValueError, IndexError):
    """The array has no such axis. Like NumPy's AxisError, this is both a ValueError and an IndexError."""

    __module__ = "ndt"
