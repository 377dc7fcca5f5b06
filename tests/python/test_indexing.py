"""Indexing, assignment and views, against NumPy."""

import ndt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from strategies import SHAPES, arrays, assert_same, ours, outcome, seeded

BOUND = st.none() | st.integers(-6, 6) | st.sampled_from([-(2**70), -(2**63), 2**63 - 1, 2**70])
ANY_SUBSCRIPT = st.integers(-5, 5) | st.builds(slice, BOUND, BOUND, BOUND) | st.sampled_from([None, ...])


@seeded
@given(arrays("int32"), st.lists(ANY_SUBSCRIPT, max_size=5).map(tuple))
def test_any_index_gives_numpys_result_or_error(target, values, index):
    a = ours(values, target)
    expected, found = outcome(lambda: values[index]), outcome(lambda: a[index])
    if isinstance(expected, type):  # an index with two faults may be refused for either
        assert found is expected or (
            found in (IndexError, ValueError) and any(getattr(i, "step", 1) == 0 for i in index)
        )
        return
    assert_same(found, expected)
    assert (found.data is a.data) == isinstance(expected, np.ndarray)


@seeded
@given(arrays("int32"), st.data())
def test_assignment(target, values, data):
    a, index = ours(values, target), data.draw(hnp.basic_indices(values.shape, allow_newaxis=True))
    shape = np.shape(values[index])
    shapes = st.sampled_from([shape, shape[1:], (1,) * len(shape), (*shape[:-1], 5) if shape else ()])
    value = data.draw(
        st.integers(-(2**32), 2**32) | st.floats(-1e6, 1e6) | arrays("int32", shapes) | arrays("int8", shapes)
    )
    given = ours(value, target) if isinstance(value, np.ndarray) and data.draw(st.booleans()) else value
    assert outcome(lambda: a.__setitem__(index, given)) is outcome(lambda: values.__setitem__(index, value))
    assert_same(a, values)


@seeded
@given(arrays("int32", st.tuples(st.integers(0, 12))), st.data())
def test_assignment_from_an_overlapping_view(target, values, data):
    a, to, source = ours(values, target), data.draw(st.slices(len(values))), data.draw(st.slices(len(values)))
    count = min(len(values[to]), len(values[source]))
    a[to][:count] = a[source][:count]
    values[to][:count] = values[source][:count].copy()
    assert_same(a, values)


AXES = st.integers(-5, 5) | st.lists(st.integers(-4, 4), max_size=4).map(tuple)
VIEWS = {
    "permute_dims": st.lists(st.integers(-4, 3), max_size=4).map(tuple),
    "squeeze": AXES,
    "expand_dims": AXES,
    "reshape": st.lists(st.sampled_from([-1, 0, 1, 2, 3, 4, 6]), max_size=3).map(tuple),
    "broadcast_to": SHAPES,
}


@pytest.mark.parametrize("name", VIEWS)
@seeded
@given(arrays("int32", hnp.array_shapes(min_side=0, max_side=3)), st.data())
def test_views(name, values, data):
    argument = data.draw(VIEWS[name])
    expected = outcome(lambda: getattr(np, name)(values, argument))
    found = outcome(lambda: getattr(ndt, name)(values, argument))
    if isinstance(expected, type):
        assert found in (IndexError, ValueError)
        return
    assert_same(found, expected)
    assert np.shares_memory(found, values) == np.shares_memory(expected, values)


def test_an_element_is_a_copy_so_that_a_swap_works(target):
    a = ndt.asarray([1, 2, 3], device=target)
    a[0], a[2] = a[2], a[0]
    assert a.to_python() == [3, 2, 1]


def test_lists_are_assigned_in_the_arrays_dtype():
    a = ndt.zeros((2, 2), dtype="uint8")
    a[:] = [[1.9, 2], (3, True)]
    assert a.to_python() == [[1, 2], [3, 1]]
    with pytest.raises(OverflowError, match="256 is out of range for u8"):
        a[0] = [1, 256]
    with pytest.raises(OverflowError):
        ndt.zeros(2, dtype="i64")[:] = -(2**63) - 1


@pytest.mark.parametrize("index", ["x", 1.0, True, [0], np.array([0]), 2**70, (0,) * 40])
def test_refused_indices(index):
    with pytest.raises(IndexError):
        ndt.zeros(3)[index]


def test_numpys_integers_and_our_own_are_indices():
    a = ndt.asarray([5, 1, 7])
    assert (a[np.int8(2)].item(), a[a[1]].item(), a[np.uint64(1) : a[0]].to_python()) == (7, 1, [1, 7])


def test_a_read_only_array_is_left_alone():
    a = ndt.asarray(b"abc")
    for index in (0, ..., slice(0)):
        with pytest.raises(ValueError, match="read-only"):
            a[index] = 0
    with pytest.raises(ValueError, match="deleted"):
        del a[0]
