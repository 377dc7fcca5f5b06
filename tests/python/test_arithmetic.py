"""Operators, promotion and ops, against NumPy."""

import operator
import pickle
import re

import ndt
import numpy as np
import pytest
from driver import ROOT
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from strategies import DTYPES, arrays, assert_same, ours, outcome, seeded

ARITHMETIC = "add sub mul truediv floordiv mod pow and or xor lshift rshift".split()
COMPARISONS = "lt le eq ne gt ge".split()
# Each pair of an op and a dtype is a compiler run, and tests/arrays has them all.
VALUE_CASES = [(name, "int32") for name in ARITHMETIC + COMPARISONS] + [
    (name, "float32") for name in ("sub", "truediv", "mod")
]


def function(name):
    return getattr(operator, f"__{name}__")


@pytest.mark.parametrize(("name", "dtype"), VALUE_CASES)
@settings(seeded, max_examples=40)
@given(hnp.mutually_broadcastable_shapes(num_shapes=2, min_side=0, max_side=3, max_dims=3), st.data())
@pytest.mark.sampled
def test_plain_reflected_and_in_place(target, name, dtype, shapes, data):
    numbers = st.floats(width=32) if dtype == "float32" else st.integers(-(2**31), 2**31 - 1)
    rights = st.integers(0, 31) if name in ("pow", "lshift", "rshift") else numbers
    x, y = (
        data.draw(arrays(dtype, shapes.input_shapes[0], numbers)),
        data.draw(arrays(dtype, shapes.input_shapes[1], rights)),
    )
    left, right = data.draw(numbers), data.draw(rights)
    a, b, apply = ours(x, target), ours(y, target), function(name)
    assert_same(apply(a, b), outcome(lambda: apply(x, y)))
    assert_same(apply(a, right), outcome(lambda: apply(x, right)))
    assert_same(apply(left, b), outcome(lambda: apply(left, y)))
    if name in ARITHMETIC:
        update = function(f"i{name}")
        found, expected = outcome(lambda: update(a, b)), outcome(lambda: update(x, y))
        assert found is (expected if isinstance(expected, type) else a) or (found, expected) == (TypeError, ValueError)
        assert_same(a, x)


@seeded
@given(arrays("int32"))
def test_unary_operators_and_divmod(target, x):
    a = ours(x, target)
    for apply in (operator.neg, operator.pos, operator.abs, operator.invert):
        assert_same(apply(a), outcome(lambda apply=apply: apply(x)))
    for found, expected in zip(
        (*divmod(a, 7), *divmod(7, a)), outcome(lambda: (*divmod(x, 7), *divmod(7, x))), strict=True
    ):
        assert_same(found, expected)


def as_promoted(one, other):
    """NumPy's arrays, with the two rules that differ applied first. With no elements, nothing is compiled."""
    kinds = {np.dtype(one).kind, np.dtype(other).kind}
    if "f" in kinds and kinds & {"i", "u"}:
        one = other = one if np.dtype(one).kind == "f" else other
    return (
        None
        if "uint64" in (one, other) and "i" in kinds - {"f"} and "f" not in kinds
        else (np.empty(0, one), np.empty(0, other))
    )


def dtype_of(compute):
    result = outcome(compute)
    return result if isinstance(result, type) else np.dtype(result.dtype)


@settings(seeded, max_examples=1500)
@given(st.sampled_from(DTYPES), st.sampled_from(DTYPES), st.sampled_from(ARITHMETIC + COMPARISONS))
def test_promotion_of_arrays(one, other, name):
    pair, apply = as_promoted(one, other), function(name)
    found = dtype_of(lambda: apply(ndt.empty(0, dtype=one), ndt.empty(0, dtype=other)))
    assert found == (dtype_of(lambda: apply(*pair)) if pair else TypeError)
    assert outcome(lambda: ndt.result_type(one, other)) == (np.result_type(*pair) if pair else TypeError)
    if pair and name in ARITHMETIC and pair[0].dtype == one:
        update = function(f"i{name}")
        found = dtype_of(lambda: update(ndt.empty(0, dtype=one), ndt.empty(0, dtype=other)))
        assert found == dtype_of(lambda: update(*pair))


@settings(seeded, max_examples=1500)
@given(
    st.sampled_from(DTYPES),
    st.booleans() | st.integers(-300, 300) | st.integers(-(2**65), 2**65) | st.floats(-9, 9),
    st.sampled_from("add sub mul floordiv mod and xor".split()),
    st.booleans(),
)
def test_promotion_with_numbers(dtype, number, name, is_reflected):
    def apply(array):
        return function(name)(number, array) if is_reflected else function(name)(array, number)

    expected = dtype_of(lambda: apply(np.empty(0, dtype)))
    found = dtype_of(lambda: apply(ndt.empty(0, dtype=dtype)))
    # A bool array beside an integer from 2**63 up gives u64, where NumPy refuses.
    assert found == expected or (dtype == "bool" and 2**63 <= number < 2**64)
    if not isinstance(expected, type) and name == "add":
        assert ndt.result_type(dtype, number) == expected


def test_numpy_on_either_side():
    a, x = ndt.asarray([1, 2], dtype="i32"), np.array([10, 20], "int32")
    for result in (a + x, np.int32(10) * a + a):
        assert isinstance(result, ndt.Array)
        assert result.to_python() == [11, 22]
    same = x
    x += a
    assert x is same
    assert x.tolist() == [11, 22]
    assert (a == [1, 3]).to_python() == [True, False]


def test_other_operands_get_their_turn():
    class Other:
        def __radd__(self, left):
            return "mine"

    a = ndt.zeros(1)
    assert a + Other() == "mine"
    assert (a == "text") is False
    for refused in (
        lambda: a + "1",
        lambda: a + None,
        lambda: -ndt.asarray([True]),
        lambda: hash(a),
        lambda: pow(a, 2, 3),
    ):
        with pytest.raises(TypeError):
            refused()


def test_ops_as_functions_and_methods(target):
    x = np.array([-2, 0.5, 3], "float32")
    a = ndt.asarray(x, device=target)
    assert_same(a.relu(), np.maximum(x, 0))
    assert_same(ndt.leaky_relu(a, slope=0.5), [np.float32(-1), *x[1:]])
    assert_same(a.clip(max=1), x.clip(max=1))
    assert_same(ndt.clip(a, -1, 1), x.clip(-1, 1))
    assert ndt.gelu(a, approximate=False).to_python()[2] == pytest.approx(2.99595030590511)
    out = ndt.empty_like(a)
    assert ndt.subtract(a, 1, out=out) is out
    assert_same(out, x - 1)


def test_out_may_be_any_librarys():
    x, quotients = np.array([7, -7], "int32"), np.zeros(2, "int32")
    first, second = ndt.divmod(x, 2, out=(quotients, None))
    assert first is quotients
    assert (quotients.tolist(), second.to_python()) == ([3, -4], [1, 1])


def test_numbers_give_numbers():
    assert (ndt.sqrt(4), ndt.floor(-0.5), ndt.log(0), ndt.cbrt(8), ndt.maximum(1, 2)) == (2.0, -1.0, -np.inf, 2.0, 2)
    assert np.isnan(ndt.sqrt(-1))
    assert ndt.divmod(7, 2) == (3, 1)


@pytest.mark.parametrize(
    ("call", "kind", "message"),
    [
        (lambda a: ndt.add(a), TypeError, "the argument 'b' is missing"),
        (lambda a: ndt.add(a, a, a), TypeError, "takes 2 positional"),
        (lambda a: ndt.add(a, a, where=a), TypeError, "no parameter 'where'"),
        (lambda a: ndt.add(a, "1"), TypeError, "'b' takes an array or a number, not str"),
        (lambda a: ndt.add(a, 2**31), OverflowError, "out of range for i32"),
        (lambda a: ndt.add(a, 2**80), OverflowError, "'b'"),
        (lambda a: ndt.add(a, a[:2]), ValueError, "do not broadcast"),
        (lambda a: ndt.add(a, a, out=a.broadcast_to(3)), ValueError, "'out' is read-only"),
        (lambda a: ndt.add(a, a, out=[0, 0, 0]), TypeError, "'out' takes an array"),
        (lambda a: ndt.add(a, 0.5, out=a), TypeError, "cannot be stored"),
        (lambda a: ndt.divmod(a, a, out=a), TypeError, "2 arrays, in a tuple"),
        (lambda a: ndt.bitwise_and(a, 0.5), TypeError, "'a' must be"),
        (lambda a: ndt.exp(np.zeros(2, np.clongdouble)), TypeError, "'x'.*Zg"),
        (lambda a: ndt.exp(np.zeros(2, "f4,f4")), TypeError, "'x' holds structs"),
    ],
)
def test_refusals(call, kind, message):
    with pytest.raises(kind, match=message):
        call(ndt.zeros(3, dtype="i32"))


def test_every_op_of_the_library_is_there():
    written = {
        name: ndt.ops if path.stem == "blas" else ndt
        for path in ROOT.glob("stdlib/ops/*.py")
        for name in re.findall(r"(?m)^@(?:elementwise|reduction).*\n(?:[ )].*\n)*def ([a-z]\w*)", path.read_text())
    } | {"cumulative_sum": ndt, "cumulative_prod": ndt}
    assert set(ndt.ops.__all__) == set(written)
    for name, home in written.items():
        assert hasattr(ndt.Array, name) == (home is ndt)
        assert pickle.loads(pickle.dumps(getattr(home, name))) is getattr(home, name)
        with pytest.raises(TypeError, match="missing"):  # which the compiler's description of it says
            getattr(home, name)()


@pytest.mark.parametrize("dtype", ["int32", "uint64"])
def test_any_integer_compares_and_clips(target, dtype):
    x = np.array([np.iinfo(dtype).min, 5, np.iinfo(dtype).max], dtype)
    a = ndt.asarray(x, device=target)
    for number in (-1, 2**63, 2**64, -(2**70)):
        assert_same(a < number, x < number)
        assert (number in a) == (number in x.tolist())
    assert 5 in a
    assert_same(a.clip(-(2**70), 2**70), x)


def test_any_byte_but_zero_is_true(target):
    mask = ndt.Array((ndt.Buffer if target == "cpu" else ndt.BufferCuda)(bytes([0, 1, 2, 255]), "bool"), (4,))

    @ndt.kernel
    def count(mask: ndt.Array1[bool]) -> int:
        total = 0
        for i in ndt.prange(len(mask)):
            total += mask[i]
        return total

    assert count(mask) == 3
    assert (~mask).to_python() == [True, False, False, False]
    assert mask.astype("i32").to_python() == [0, 1, 1, 1]
