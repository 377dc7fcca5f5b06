"""Calls that reach each class of loop through the C interface, held against NumPy. They run on any release's libndt.

    workloads.py NAME DEVICE [--bundle FOLDER] [--module FILE]

Run as a program, so that one test can give the same work to two builds. $NDTC names the build.
"""

import argparse
import ctypes
from ctypes import POINTER, Structure, byref, c_double, c_float, c_int16, c_int32, c_uint32, c_void_p

import numpy as np

import runtime as rt

RANDOM = np.random.default_rng(0)


def whole_numbers(*shape: int, dtype: type = np.float32) -> np.ndarray:
    """Small enough that sums and products of them are exact."""
    return RANDOM.integers(-3, 4, shape).astype(dtype)


def assert_gives(result: rt.Array, expected: np.ndarray, tolerance: float = 0) -> None:
    assert result.shape == expected.shape
    np.testing.assert_allclose(result.numpy(), expected, rtol=tolerance, atol=tolerance)


def softmax(x: np.ndarray, axis: int = -1) -> np.ndarray:
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def maps(device: str) -> None:
    a, b = whole_numbers(2, 300, 300)
    x, y = rt.upload(a, device), rt.upload(b, device)
    assert_gives(rt.Op("add")(x, 2.5), a + 2.5)
    assert_gives(rt.Op("add")(x, y.T), a + b.T)
    assert_gives(rt.Op("add")(x[::2, ::-3], y[0, :100]), a[::2, ::-3] + b[0, :100])
    assert_gives(rt.Op("clip")(x, -1.0, 2.0), a.clip(-1, 2))


def reductions(device: str) -> None:
    a = whole_numbers(600, 1000)
    x = rt.upload(a, device)
    assert_gives(rt.Op("sum").reduce(x), a.sum())
    assert_gives(rt.Op("sum").reduce(x, axes=[0]), a.sum(0))
    assert_gives(rt.Op("sum").reduce(x[:, :8], axes=[1]), a[:, :8].sum(1))
    assert_gives(rt.Op("argmax").reduce(x, axes=[1]), a.argmax(1))


def scans(device: str) -> None:
    a = whole_numbers(300, 1000)
    x = rt.upload(a, device)
    assert_gives(rt.Op("sum").scan(x, axis=0), a.cumsum(0))
    assert_gives(rt.Op("sum").scan(x, axis=1, initial=True), np.pad(a.cumsum(1), ((0, 0), (1, 0))))
    assert_gives(rt.Op("sum").scan(rt.upload(a.ravel(), device)), a.cumsum())


def spreads(device: str) -> None:
    for shape, axis in (((40, 1024), 1), ((40, 1001), 1), ((3, 50_000), 1), ((50, 64), 0)):
        a = whole_numbers(*shape)
        assert_gives(rt.Op("softmax").reduce(rt.upload(a, device), axes=[axis]), softmax(a, axis), 1e-5)


def matmuls(device: str) -> None:
    a, b, c = whole_numbers(3, 256, 256)
    x, y = rt.upload(a, device), rt.upload(b, device)
    assert_gives(rt.matmul(x, y, alpha=0.5, beta=-2.0, out=rt.upload(c, device)), 0.5 * a @ b - 2 * c)
    assert_gives(rt.matmul(x[0], y.T, epilogue=rt.Op("add"), args=[1.5]), a[0] @ b.T + 1.5)


def half_matmuls(device: str) -> None:
    for rows, depth in ((512, 128), (64, 4096)):  # the second is split along its depth
        a, b = whole_numbers(rows, depth), np.sign(whole_numbers(depth, rows))
        assert_gives(rt.matmul(rt.upload(np.float16(a), device), rt.upload(np.float16(b), device)), a @ b)


def convolutions(device: str) -> None:
    image, filters, bias = whole_numbers(2, 3, 9, 11), whole_numbers(4, 3, 3, 3), whole_numbers(4)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image, ((0, 0), (0, 0), (1, 1), (0, 0))), (3, 3), (2, 3))
    expected = np.einsum("nchwij,fcij->nfhw", windows[:, :, :, ::2], filters) + bias[:, None, None]
    arrays = (rt.upload(each, device) for each in (image, filters, bias))
    assert_gives(rt.conv2d(*arrays, stride=(1, 2), padding=(1, 0)), expected)


def attentions(device: str) -> None:
    q, k, v = whole_numbers(3, 2, 40, 64)
    scores = np.where(np.tri(40, dtype=bool), 0.05 * q @ k.swapaxes(1, 2), -np.inf)
    arrays = (rt.upload(each, device) for each in (q, k, v))
    assert_gives(rt.attention(*arrays, causal=True, scale=0.05), softmax(scores) @ v, 1e-4)


class Point(Structure):
    _fields_ = (("x", c_float), ("y", c_double))


class Mark(Structure):
    _fields_ = (("number", c_int16), ("place", Point))


class Layout(Structure):
    pass


Layout._fields_ = (
    ("names", c_void_p),
    *((name, c_uint32) for name in ("dtype", "offset", "size", "field_count")),
    ("fields", POINTER(Layout)),
)


class ModuleInfo(Structure):
    _fields_ = (("abi_version", c_int32), ("before_layouts", c_void_p * 6), ("layouts", POINTER(Layout)))


def names_of(layout: Layout) -> tuple[str, str]:
    name = ctypes.string_at(layout.names)
    return name.decode(), ctypes.string_at(layout.names + len(name) + 1).decode()


def fields_of(layout: Layout) -> list:
    fields = layout.fields[: layout.field_count] if layout.field_count else []
    return [(*names_of(field), field.offset, *fields_of(field)) for field in fields]


def kernels(device: str, module: c_void_p) -> None:
    """For the module of kernels/stored.py."""
    describe = rt.library().ndt_module_describe
    describe.restype = POINTER(ModuleInfo)
    mark = describe(module).contents.layouts[0]
    assert fields_of(mark) == [("number", "i16", 0), ("place", "Point", 8, ("x", "f32", 0), ("y", "f64", 8))]

    given, by, results = Mark(7, Point(1, 2)), c_float(0.5), (c_int16(), c_float(), c_double())
    views = (rt.View * 2)(
        rt.View(ctypes.addressof(given), rt.STRUCT), rt.View(ctypes.addressof(by), rt.NAMES.index("f32"))
    )
    places = (c_void_p * 3)(*map(ctypes.addressof, results))
    rt.call("ndt_function_call", rt.make("ndt_module_find", module, b"moved"), views, 2, places, 3, None)
    assert [result.value for result in results] == [8, 1.5, 1.5]

    def total(values: np.ndarray) -> float:
        result, x = c_double(), rt.upload(values, device)
        place = c_void_p(ctypes.addressof(result))
        rt.call(
            "ndt_function_apply",
            rt.make("ndt_module_find", module, b"total"),
            rt.operands([x]),
            1,
            byref(place),
            1,
            None,
        )
        return result.value

    a = whole_numbers(50, 1000)
    with np.testing.assert_raises_regex(rt.NdtError, r"stored.py:\d+: .*it is negative"):
        total(a.ravel())
    assert total(abs(a).ravel()) == abs(a).sum()
    assert_gives(rt.Op("line", module)(rt.upload(a, device)), 3 * a - 2)
    assert_gives(rt.Op("line", module)(rt.upload(np.int32(a), device).T, -5), -5 * a.T - 2)
    assert_gives(rt.Op("rms", module).reduce(rt.upload(a, device), axes=[1]), np.sqrt(np.float64(a * a).mean(1)), 1e-12)


OF_LIBRARY = {
    each.__name__: each for each in (maps, reductions, scans, spreads, matmuls, half_matmuls, convolutions, attentions)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("name")
    parser.add_argument("device")
    parser.add_argument("--bundle", type=str.encode)
    parser.add_argument("--module", type=str.encode)
    args = parser.parse_args()
    if args.name == "kernels" and args.module:
        kernels(args.device, rt.make("ndt_module_open", args.module))
    elif args.name == "kernels":
        kernels(args.device, rt.make("ndt_bundle_load", args.bundle, b"stored", rt.DEVICES.index(args.device)))
    else:
        if args.bundle:
            rt.call("ndt_bundle_use", args.bundle)
        OF_LIBRARY[args.name](args.device)
