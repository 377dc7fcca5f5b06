"""NumPy's annotations. Each leaves a parameter's dtype and rank to its argument."""

from typing import Any as ArrayLike

from ndt._arrays import ndarray as NDArray

__all__ = ["ArrayLike", "NDArray"]
