"""Chooses the stream for the GPU's work, and manages the GPU's pool of memory."""

from __future__ import annotations

from . import _core


class use_stream:
    """Within `with`, queues this thread's work on a stream: PyTorch's, CuPy's, or a cudaStream_t as an integer."""

    __module__ = "ndt"

    def __init__(self, stream: object) -> None:
        protocol = getattr(stream, "__cuda_stream__", None)
        handle = protocol()[1] if callable(protocol) else getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
        if not isinstance(handle, int) or isinstance(handle, bool) or handle < 0:
            raise TypeError(f"{stream!r} is not a stream or the handle of one")
        self._handle, self._owner = handle, stream
        self._earlier: list[int | None] = []

    def __enter__(self) -> None:
        self._earlier.append(_core.set_stream(self._handle, self._owner))

    def __exit__(self, *exception: object) -> None:
        _core.set_stream(self._earlier.pop(), None)


def pool_bytes() -> tuple[int, int]:
    """Returns the bytes of GPU memory that arrays hold, and the bytes that the pool has taken from the driver."""
    return _core.pool_bytes(False)


def trim_pool() -> None:
    """Waits for the GPU, and gives the driver the memory that no array holds, so that other libraries can have it."""
    _core.pool_bytes(True)
