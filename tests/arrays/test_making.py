"""Making arrays, and moving them between devices, files and other libraries."""

import ctypes
import math
from ctypes import c_uint64, c_void_p
from pathlib import Path

import numpy as np
import pytest
from driver import need_device
from elements import FLOATS, assert_same, fetch, numpy_type, rounded, send

from runtime import ARGUMENT, KERNEL, Array, NdtError, Op, call, dims, make, operand, upload, wrap
from runtime import target as target_of

SOME = ["bool", "u8", "i64", "bf16", "f32"]
PRECISION = {"f16": 11, "bf16": 8, "f32": 24, "f64": 53}


def test_constants(target: str) -> None:
    for dtype in SOME:
        kind = target_of(dtype, target)
        for shape in ([], [0, 3], [5, 7]):
            assert_same(fetch(Array("zeros", dims(shape), kind)), rounded(np.zeros(shape), dtype))
            assert_same(fetch(Array("ones", dims(shape), kind)), rounded(np.ones(shape), dtype))
            assert_same(fetch(Array("full", dims(shape), operand(2.7), kind)), rounded(np.full(shape, 2.7), dtype))
        for size in [(4, 4, 0), (3, 5, 1), (5, 3, -3), (2, 2, 2), (0, 3, 1), (3, 0, -1), (1, 1, 0)]:
            assert_same(fetch(Array("eye", *size, kind)), rounded(np.eye(*size), dtype))
    assert_same(Array("full", dims([2]), operand(-0.0), target_of("f32", target)).numpy(), np.float32([-0.0, -0.0]))


@pytest.mark.parametrize(
    ("dtype", "ranges"),
    [
        ("u8", [(0, 256, 1), (255, -1, -5), (3, 3, 1), (5, 1, 1), (0, 2.5, 1)]),
        ("i64", [(2**62, 2**62 + 10, 3), (-5, 100_000, 7), (0.0, 5.0, 2.0)]),
        ("f16", [(0, 10, 0.3)]),
        ("f32", [(1, 2, 0.1), (0, 100_000, 1), (20_000_001, 20_000_009, 1)]),
        ("f64", [(1, 2, 0.1), (0.7, -30, -0.03), (-0.0, 1, 1), (0, 1, np.inf), (0, 1, -np.inf)]),
    ],
)
def test_arange(dtype: str, ranges: list[tuple], target: str) -> None:
    for bounds in ranges:
        made = Array("arange", *map(operand, bounds), target_of(dtype, target))
        want = np.arange(*bounds, dtype=numpy_type(dtype))
        if dtype in FLOATS:  # for which NumPy rounds the step
            want = rounded([bounds[0] + i * bounds[2] if i else bounds[0] for i in range(len(want))], dtype)
        assert_same(made.numpy(), want)


def test_arange_in_bf16(target: str) -> None:
    made = Array("arange", *map(operand, (256, 300, 1)), target_of("bf16", target))
    assert_same(fetch(made), rounded(np.arange(256, 300), "bf16"))


def philox(seed: int, block: int) -> list[int]:
    state, key = [block % 2**32, block >> 32, 0, 0], [seed % 2**32, seed >> 32]
    for _ in range(10):
        (high0, low0), (high1, low1) = divmod(state[0] * 0xD2511F53, 2**32), divmod(state[2] * 0xCD9E8D57, 2**32)
        state = [high1 ^ state[1] ^ key[0], low1, high0 ^ state[3] ^ key[1], low0]
        key = [(key[0] + 0x9E3779B9) % 2**32, (key[1] + 0xBB67AE85) % 2**32]
    return state


def uniforms(seed: int, count: int, dtype: str) -> np.ndarray:
    words = [word for block in range(count) for word in philox(seed, block)]
    if dtype == "f64":
        return np.array([(words[2 * k] >> 1 << 22 | words[2 * k + 1] >> 10) / 2**53 for k in range(count)])
    return np.array([(word >> 32 - PRECISION[dtype]) / 2 ** PRECISION[dtype] for word in words[:count]])


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.sampled
def test_random(dtype: str, target: str) -> None:
    assert philox(0, 0) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]  # Random123's known answer
    seed, kind = 2**63 + 12345, target_of(dtype, target)
    drawn = fetch(Array("uniform", dims([7, 143]), c_uint64(seed), kind))
    assert_same(drawn.ravel(), rounded(uniforms(seed, 1001, dtype), dtype))

    u, v = uniforms(seed, 1002, "f64" if dtype == "f64" else "f32").reshape(-1, 2).T
    want = (np.sqrt(-2 * np.log1p(-u)) * np.exp(2j * np.pi * (v - 1 / 8))).view(float)[:1001]
    normal = fetch(Array("normal", dims([200_001]), c_uint64(seed), kind))
    np.testing.assert_allclose(normal[:1001], want, rtol=0, atol=32 * 2.0 ** -PRECISION[dtype])
    assert abs(normal.astype(float).mean()) < 4 / math.sqrt(normal.size)
    assert abs(normal.astype(float).std() - 1) < 0.01
    assert_same(normal, fetch(Array("normal", dims([200_001]), c_uint64(seed), target_of(dtype, "cpu"))))


def concat(arrays: list[Array], axis: int) -> Array:
    return Array("concat", (c_void_p * len(arrays))(*(array.handle for array in arrays)), len(arrays), axis, None)


def test_concat(target: str) -> None:
    a, b = np.arange(12, dtype=np.uint8).reshape(3, 4), -np.arange(16, dtype=np.int8).reshape(4, 4)
    x, y = upload(a, target), upload(b, target)
    assert_same(concat([x, x[:0], x[::-1]], 0).numpy(), np.concatenate([a, a[:0], a[::-1]]))
    assert_same(concat([x.T, y], -1).numpy(), np.concatenate([a.T, b], -1))
    with pytest.raises(NdtError, match=r"the shapes \(3, 4\) and \(4, 4\) may differ only on axis 1"):
        concat([x, y], 1)


def test_take(target: str) -> None:
    a = np.arange(3 * 5 * 70, dtype=np.float32).reshape(3, 5, 70)
    for picks in (np.int64([[2, -1], [0, -3]]), np.uint64([1, 1, 2]), np.int8(-2), np.int32([])):
        for axis in (0, 1, -1):
            got = Array("take", upload(a, target)[:, ::-1], upload(picks, target), axis, None)
            assert_same(got.numpy(), np.take(a[:, ::-1], picks.astype(np.int64), axis))
    for bad in (np.int64([0, 3]), np.int64([-4]), np.uint64([2**64 - 1])):
        with pytest.raises(NdtError, match=f"index {bad[-1]} is out of bounds for a length of 3") as caught:
            Array("take", upload(a, target), upload(bad, target), 0, None).numpy()
        assert caught.value.status == KERNEL
    assert_same(Array("take", upload(a, target), upload(np.int64([2]), target), 0, None).numpy(), a[2:])


def test_take_checks_indices_for_an_empty_result(target: str) -> None:
    a = upload(np.zeros((3, 0), np.float32), target)
    assert Array("take", a, upload(np.int64([2, -3]), target), 0, None).numpy().shape == (2, 0)
    with pytest.raises(NdtError, match="index 7 is out of bounds for a length of 3"):
        Array("take", a, upload(np.int64([7]), target), 0, None)
        call("ndt_stream_synchronize", None)


def test_broadcast_axes(target: str) -> None:
    a = np.arange(6, dtype=np.float32).reshape(2, 3)
    made = Array("broadcast_axes", upload(a, target), dims([4, 2, 5, 3]), dims([-2, 0]), None)
    assert_same(made.numpy(), np.broadcast_to(a[:, None], (4, 2, 5, 3)))
    with pytest.raises(NdtError, match=r"\(2, 3\) is not the shape \(4, 2, 5\) without the axes \(0,\)"):
        Array("broadcast_axes", upload(a, target), dims([4, 2, 5]), dims([0]), None)


def test_between_devices() -> None:
    need_device("cuda")
    a = np.arange(40 * 50, dtype=np.int16).reshape(40, 50)
    for source, other in (("cpu", "cuda"), ("cuda", "cpu")):
        want = np.zeros((3, 50, 80), np.float32)
        out = upload(want, other)
        out[:, ::-1, ::2] = upload(a, source).T
        want[:, ::-1, ::2] = a.T
        assert_same(out.numpy(), want)
        with pytest.raises(NdtError, match="one array is on the .PU, and another on the .PU") as caught:
            Op("add")(out, upload(want, source))
        assert caught.value.status == ARGUMENT


def test_npy(target: str, tmp_path: Path) -> None:
    a = np.arange(12, dtype=np.float32).reshape(3, 4)
    call("ndt_array_save", send(a, "f32", target).T, bytes(tmp_path / "ours.npy"), None)
    assert_same(np.load(tmp_path / "ours.npy"), a.T)
    np.save(tmp_path / "theirs.npy", a.T)
    assert_same(Array("load", bytes(tmp_path / "theirs.npy")).numpy(), a.T)


@pytest.mark.parametrize(("dtype", "order"), [("<f4", "C"), ("<f4", "F"), (">i2", "C"), ("?", "C")])
@pytest.mark.parametrize("rows", [0, 3])
def test_a_mapped_file(dtype: str, order: str, rows: int, tmp_path: Path) -> None:
    path, a = tmp_path / "mapped.npy", np.arange(rows * 4).reshape(rows, 4).astype(dtype, order=order)
    np.save(path, a)
    mapped = Array("map", bytes(path))
    assert (str(path) in Path("/proc/self/maps").read_text()) == (dtype == "<f4" and a.flags.c_contiguous)
    call("ndt_array_save", send(np.zeros(1, np.float32), "f32", "cpu"), bytes(path), None)
    assert mapped.view.read_only
    assert mapped.numpy().tolist() == a.tolist()
    del mapped
    assert str(path) not in Path("/proc/self/maps").read_text()
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(NdtError, match="truncated"):
        Array("map", bytes(path))


class Exporter:
    """Offers one of our arrays by Python's DLPack protocol."""

    def __init__(self, array: Array, legacy: bool = False) -> None:
        self.array, self.legacy = array, legacy

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1 + self.array.view.device, 0

    def __dlpack__(self, stream: int | None = None, **_: object) -> object:
        tensor = make(f"ndt_array_to_{'legacy_' * self.legacy}dlpack", self.array, c_void_p(stream))
        new = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, ctypes.c_char_p, c_void_p)
        return new(("PyCapsule_New", ctypes.pythonapi))(
            tensor, b"dltensor" if self.legacy else b"dltensor_versioned", None
        )


def imported(producer: object, legacy: bool = False) -> Array:
    capsule = ctypes.py_object(producer.__dlpack__(max_version=None if legacy else (1, 0)))
    pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(("PyCapsule_GetPointer", ctypes.pythonapi))
    tensor = c_void_p(pointer(capsule, b"dltensor" if legacy else b"dltensor_versioned"))
    array = Array(f"from_{'legacy_' * legacy}dlpack", tensor)
    ctypes.pythonapi.PyCapsule_SetName(capsule, b"used_dltensor" if legacy else b"used_dltensor_versioned")
    return array


@pytest.mark.parametrize("legacy", [False, True])
def test_dlpack_with_numpy(legacy: bool) -> None:
    for dtype in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8".split():
        whole = np.arange(24).astype(dtype).reshape(2, 3, 4)
        for view in (whole, whole[::-1, 1:, ::-2].T, whole[0, 0, 0, ...], whole[:, :0]):
            assert_same(imported(view, legacy).numpy(), view)
            back = np.from_dlpack(Exporter(wrap(view), legacy))
            assert_same(back, view)
            assert not view.size or back.ctypes.data == view.ctypes.data


def test_dlpack_read_only() -> None:
    array = imported(np.broadcast_to(np.float32([1, 2]), (3, 2)))
    assert array.view.read_only
    assert not np.from_dlpack(Exporter(array)).flags.writeable
    with pytest.raises(NdtError, match="read-only"):
        np.from_dlpack(Exporter(array, legacy=True))


def test_dlpack_of_an_unknown_type() -> None:
    tensor = make("ndt_array_to_legacy_dlpack", imported(np.zeros(2, complex)), None)
    ctypes.c_uint8.from_address(
        tensor.value + 21
    ).value = 32  # the type's bits, after the address, device, rank and code
    with pytest.raises(NdtError, match="type code 5 with 32 bits"):
        Array("from_legacy_dlpack", tensor)


def test_dlpack_with_pytorch() -> None:
    need_device("cuda")
    torch = pytest.importorskip("torch")
    tensor = torch.arange(12, device="cuda").to(torch.bfloat16).reshape(3, 4).T
    with torch.cuda.stream(torch.cuda.Stream()):
        assert torch.equal(torch.from_dlpack(Exporter(Op("add")(imported(tensor), 1))).cpu(), tensor.cpu() + 1)
