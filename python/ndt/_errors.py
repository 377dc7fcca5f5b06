class CompileError(RuntimeError):
    """The compiler's diagnostics, each with its file, line and column."""

    __module__ = "ndt"


class AxisError(ValueError, IndexError):
    """An axis that the array does not have. As NumPy's, it is both."""

    __module__ = "ndt"
