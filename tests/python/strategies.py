"""Arrays for Hypothesis to draw, each beside the NumPy array that it must agree with."""

import ndt
import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64".split()
SHAPES = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=4)
# A first use compiles, so no example has a deadline.
seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=120, suppress_health_check=list(HealthCheck)
)


@st.composite
def arrays(draw, dtype, shape=SHAPES, elements=None):
    """A view with any order of axes, steps and directions."""
    shape = draw(shape) if isinstance(shape, st.SearchStrategy) else shape
    order = draw(st.permutations(range(len(shape))))
    steps = [draw(st.sampled_from([1, 1, 2, -1])) for _ in shape]
    whole = draw(hnp.arrays(dtype, tuple(shape[axis] * abs(steps[axis]) for axis in order), elements=elements))
    return whole.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]


def ours(values, device):
    """A copy on the device, with the same strides."""
    whole = values if values.base is None else values.base
    buffer = (ndt.Buffer if device == "cpu" else ndt.BufferCuda)(bytearray(whole.tobytes()), values.dtype)
    offset = (values.ctypes.data - whole.ctypes.data) // values.itemsize if values.size else 0
    return ndt.Array(buffer, values.shape, [step // values.itemsize for step in values.strides], offset)


def assert_same(found, expected):
    """Reads it element by element, so that no op of ours has a hand in that on the CPU."""
    expected = np.asarray(expected)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(np.array(found.to_python(), expected.dtype).reshape(expected.shape), expected)


def outcome(compute):
    """The result, or the kind of exception."""
    try:
        with np.errstate(all="ignore"):
            return compute()
    except (IndexError, OverflowError, TypeError, ValueError) as error:
        return next(kind for kind in (IndexError, OverflowError, TypeError, ValueError) if isinstance(error, kind))
