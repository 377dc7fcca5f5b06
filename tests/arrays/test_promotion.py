"""Which instance an op's operands pick. Empty arrays show that with nothing compiled."""

import itertools

import numpy as np
import pytest
from elements import FLOATS, INTEGERS, assert_same, fetch, numpy_type, rounded, send

from runtime import ARGUMENT, NAMES, Array, NdtError, Op, dims, load_string, name_of, target, upload

OF_NUMPY = [name for name in NAMES if name != "bf16"]


def empty(dtype: str) -> Array:
    return Array("empty", dims([0]), target(dtype, "cpu"))


def result(op: str, *operands: object) -> str:
    return Op(op)(*(empty(each) if isinstance(each, str) else each for each in operands)).dtype


def by_numpy(op: str, *operands: object) -> str:
    return name_of(getattr(np, op)(*(np.empty(0, numpy_type(x)) if isinstance(x, str) else x for x in operands)).dtype)


def refusal(op: Op, *inputs: object, **options: object) -> str:
    with pytest.raises(NdtError) as caught:
        op(*inputs, **options)
    assert caught.value.status == ARGUMENT
    return str(caught.value)


@pytest.mark.parametrize("op", ["add", "divide", "less", "atan2", "floor_divide"])
def test_pairs(op: str) -> None:
    for a, b in itertools.product(OF_NUMPY, repeat=2):
        if "u64" in (a, b) and "i" in (a[0], b[0]):
            assert "no integer type holds both" in refusal(Op(op), empty(a), empty(b))
        elif (a in FLOATS) != (b in FLOATS):  # where NumPy would widen
            assert result(op, a, b) == by_numpy(op, *[a if a in FLOATS else b] * 2)
        else:
            assert result(op, a, b) == by_numpy(op, a, b), (a, b)


def test_numbers_and_single_arrays() -> None:
    for dtype in OF_NUMPY:
        assert result("sin", dtype) == by_numpy("sin", dtype)
        for op, number in itertools.product(["add", "divide", "atan2"], [True, 3, 2.5]):
            if op != "atan2" or dtype in FLOATS:
                assert result(op, dtype, number) == result(op, number, dtype) == by_numpy(op, dtype, number)


def test_bf16() -> None:
    assert [result("add", "bf16", other) for other in FLOATS] == ["f32", "bf16", "f32", "f64"]
    assert {result("add", "bf16", other) for other in (*INTEGERS, "bool", 1, 0.5)} == {"bf16"}
    assert result("clip", "u64", "i8", "bf16") == "bf16"


@pytest.mark.parametrize("half", ["f16", "bf16"])
def test_an_integer_is_not_rounded_to_a_half_first(half: str) -> None:
    integers, halves = np.int32([100_000, 2049, 257, -70_000]), rounded(np.array([0.25, 3, 3, 2**-10]), half)
    want = rounded(integers * halves.astype(np.float64), half)
    assert_same(fetch(Op("multiply")(upload(integers, "cpu"), send(halves, half, "cpu"))), want)
    assert_same(fetch(Op("multiply")(100_000, send(halves[:1], half, "cpu"))), want[:1])
    assert not Op("equal")(send([2048], half, "cpu"), 2049).numpy()


def test_numbers_alone() -> None:
    total = Op("add")(2, 3.5)
    assert (total.dtype, total.shape, total.numpy()) == ("f64", (), 5.5)
    assert Op("add")(2**63, 1).numpy() == 2**63 + 1


def test_outputs() -> None:
    for computed, stored in itertools.product(OF_NUMPY, repeat=2):
        if np.can_cast(numpy_type(computed), numpy_type(stored), "same_kind"):
            assert Op("abs")(empty(computed), out=empty(stored)).dtype == stored
        else:
            assert f"{computed}, which cannot be stored in an output of {stored}" in refusal(
                Op("abs"), empty(computed), out=empty(stored)
            )


def test_refusals() -> None:
    assert "300 is out of range for u8" in refusal(Op("add"), empty("u8"), 300)
    assert "-1 is out of range for u64" in refusal(Op("add"), empty("u64"), -1)
    assert "bitwise_left_shift: 'x' must be i8, i16" in refusal(Op("bitwise_left_shift"), empty("f32"), 1)
    assert "'condition' must be bool, not i32" in refusal(Op("where"), empty("i32"), 1, 2)
    assert "the argument 'b' is missing" in refusal(Op("add"), 1)
    assert "it takes 2 arguments, not 3" in refusal(Op("add"), 1, 2, 3)
    assert "'approximate' must be a bool" in refusal(Op("gelu"), 1.0, 1.0)
    a, b = upload(np.zeros((2, 3)), "cpu"), upload(np.zeros(4), "cpu")
    assert "add: the shapes (2, 3) and (4,) do not broadcast" in refusal(Op("add"), a, b)
    assert "the output has the shape (3,), and the result (2, 3)" in refusal(Op("add"), a, 1, out=a[0])
    assert "the output has the shape (4,), and the result (2, 3)" in refusal(Op("add"), a, 1, out=b)
    assert "two outputs overlap" in refusal(Op("sincos"), 1.0, out=(b[:2], b[1:3]))


@pytest.mark.parametrize("body", ["T(~x) > k", "T(x + 100) > k", "sizeof(T) > k", "T == u8 or x > k", "above(x, k)"])
def test_a_number_never_changes_the_width_that_an_op_sees(body: str) -> None:
    source = "from ndt import *\ndef above[T](x: T, k: T) -> bool:\n    return T(-x) > k\n"
    op = Op("f", load_string(f"{source}@elementwise\ndef f[T: Int](x: T, k: T) -> bool:\n    return {body}\n"))
    assert "-1 is out of range for u8" in refusal(op, empty("u8"), -1)


def test_an_op_that_only_compares_takes_any_integer() -> None:
    source = (
        '@elementwise\ndef f[T: Int](x: T, a: T, b: T) -> bool:\n    """Between."""\n    return a < x < b and x != 7\n'
    )
    op, x = Op("f", load_string(f"from ndt import *\n{source}")), np.uint8([0, 7, 255])
    for low, high in ((-1, 255), (0, 256), (0, 2**63)):
        assert op(upload(x, "cpu"), low, high).numpy().tolist() == [low < n < high and n != 7 for n in x.tolist()]
    assert "-1 is out of range for u8" in refusal(op, empty("u8"), -1, 2**63)
    assert "-1 is out of range for u64" in refusal(Op("less"), empty("u64"), -1)


def test_fixed_parameter_types() -> None:
    module = load_string("from ndt import *\n@elementwise\ndef f(x: f32, n: i32 = 2) -> f32:\n    return x * n\n")
    op = Op("f", module)
    assert {op(empty(dtype), empty("u8")).dtype for dtype in ("bool", "i64", "f16", "bf16", "f32")} == {"f32"}
    assert "'x' must be f32, not f64" in refusal(op, empty("f64"))
    assert "'n' must be i32, not i64" in refusal(op, 1.0, empty("i64"))
    assert "'n' must be i32, not f64" in refusal(op, 1.0, 2.5)
    assert op(1.5).numpy() == 3
