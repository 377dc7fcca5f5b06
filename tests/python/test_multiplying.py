"""The package's matmul, `@`, conv2d and attention. tests/arrays has their numerics."""

import ctypes
import sys

import ndt
import numpy as np
import pytest
from driver import ROOT, need_device, python
from ndt import elementwise, f32, gelu
from test_peers import need

A, B = np.arange(6, dtype=np.float32).reshape(2, 3), np.arange(12, dtype=np.float32).reshape(3, 4) - 5


@elementwise
def bias_gelu(x: f32, bias: f32) -> f32:
    return gelu(x + bias)


def same(array, want):
    np.testing.assert_array_equal(np.asarray(array.to("cpu")), want, strict=True)


def test_the_operator(target):
    a, b = (ndt.asarray(x, device=target) for x in (A, B))
    same(a @ b, A @ B)
    same(a[0] @ a[1], np.asarray(A[0] @ A[1]))
    same([[True, True]] @ a, A.sum(0, keepdims=True))
    square = before = b[:, :3].copy()
    square @= square
    assert square is before
    same(square, B[:, :3] @ B[:, :3])


def test_other_libraries_arrays():
    out = np.ones((2, 4), np.float32)
    assert ndt.matmul(A, B, alpha=2, beta=-1, out=out) is out
    np.testing.assert_array_equal(out, 2 * A @ B - 1)
    same(ndt.matmul(A, B, alpha=2**70, epilogue=ndt.clip, args=(0, 6)), np.float32(6) * (A @ B > 0))
    same(ndt.asarray(B).T @ A.T, (A @ B).T)


def test_an_epilogue_of_a_script(target):
    a, b, bias = (ndt.asarray(x, device=target) for x in (A / 9, B / 9, B[1]))
    x = np.float64(A / 9) @ (B / 9) + B[1]
    want = x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    np.testing.assert_allclose(ndt.matmul(a, b, epilogue=bias_gelu, args=(bias,)).to("cpu"), want, 1e-5, 1e-6)


def test_a_product_and_its_epilogue_are_one_launch_cuda():
    need_device("cuda")
    driver, stream, graph, count = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_size_t()
    a, bias = ndt.ones((1024, 1024), dtype="bf16", device="cuda"), ndt.ones(1024, dtype="bf16", device="cuda")
    out = ndt.empty_like(a)
    assert driver.cuStreamCreate(ctypes.byref(stream), 1) == 0
    with ndt.use_stream(stream.value):
        ndt.matmul(a, a, epilogue=bias_gelu, args=(bias,), out=out)
        assert driver.cuStreamBeginCapture_v2(stream, 0) == 0
        ndt.matmul(a, a, epilogue=bias_gelu, args=(bias,), out=out)
        assert driver.cuStreamEndCapture(stream, ctypes.byref(graph)) == 0
    assert driver.cuGraphGetNodes(graph, None, ctypes.byref(count)) == 0
    assert count.value == 1
    assert (np.asarray(out.astype("f32").to("cpu")) == 1024).all()


@pytest.mark.parametrize("keys", [300, 5000])
def test_a_graph_reads_the_key_length_each_time_cuda(keys):
    need_device("cuda")
    torch = need("torch")
    q, k, v = (torch.randn(1, 4, count, 64, device="cuda") for count in (1, keys, keys))
    length, out, graph = torch.ones(1, dtype=torch.int32, device="cuda"), torch.empty_like(q), torch.cuda.CUDAGraph()
    ndt.attention(q, k, v, causal=True, key_length=length, out=out)
    with torch.cuda.graph(graph):
        ndt.attention(q, k, v, causal=True, key_length=length, out=out)
    for count in (7, keys):
        length.fill_(count)
        graph.replay()
        want = torch.nn.functional.scaled_dot_product_attention(q, k[:, :, :count], v[:, :, :count])
        torch.testing.assert_close(out, want, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(("depth", "columns"), [(8, 48_000), (3, 48_001)])
def test_more_elements_than_32_bits_count_cuda(depth, columns):
    need_device("cuda")
    torch = need("torch")
    a, b = (torch.randint(-2, 3, shape, device="cuda").half() for shape in ((48_000, depth), (depth, columns)))
    product = torch.from_dlpack(ndt.matmul(a, b))
    assert torch.equal(product[-300:], a[-300:] @ b)
    picks = torch.eye(8, 48_000, dtype=torch.half, device="cuda").flip(1)
    assert torch.equal(torch.from_dlpack(ndt.matmul(picks, product)), product[-8:].flip(0))
    assert torch.equal(torch.from_dlpack(ndt.matmul(picks[0], product)), product[-1])


@pytest.mark.skipif(sys.version_info < (3, 12), reason="the example has a type parameter")
def test_a_script_can_use_the_tiles():
    script = "import ndt, cuda_wgmma; print(ndt.compile_str(cuda_wgmma.matmul))"
    assert "wgmma.mma_async" in python("-B", "-c", script, cwd=ROOT / "examples", env={"NDT_GPU_ARCH": "sm_90"})


def test_beside_pytorch(target):
    torch = need("torch")
    functional = torch.nn.functional
    x, weight, bias, q, k = (
        torch.randn(shape, dtype=torch.float64, device=target)
        for shape in ((2, 6, 11, 9), (4, 3, 3, 2), (4,), (2, 6, 9, 16), (2, 2, 9, 16))
    )
    for options in ((2, 1, 1, 2), ((1, 3), (2, 0), (2, 1), 2)):
        got = torch.from_dlpack(ndt.conv2d(x, weight, bias, *options))
        torch.testing.assert_close(got, functional.conv2d(x, weight, bias, *options))
    want = functional.scaled_dot_product_attention(q, k, k, is_causal=True, scale=0.3, enable_gqa=True)
    torch.testing.assert_close(torch.from_dlpack(ndt.attention(q, k, k, causal=True, scale=0.3)), want)


IMAGE = np.ones((1, 1, 2, 2), np.float32)


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda: ndt.asarray(A) @ A, ValueError, r"\(2, 3\) and \(2, 3\)"),
        (lambda: ndt.asarray(A) @ 2, ValueError, "'x2' takes an array, not int"),
        (lambda: ndt.asarray(A) @ "text", TypeError, "unsupported operand"),
        (lambda: ndt.matmul(A, None), TypeError, "'x2' takes an array"),
        (lambda: ndt.matmul(A, B, out=[0]), TypeError, "'out' takes an array"),
        (lambda: ndt.matmul(A, B, out=np.zeros((2, 4), int)), TypeError, "cannot be stored"),
        (lambda: ndt.matmul(A, B, out=np.broadcast_to(np.float32(0), (2, 4))), ValueError, "read-only"),
        (lambda: ndt.matmul(A, B, alpha="2"), TypeError, "'alpha' takes numbers"),
        (lambda: ndt.matmul(np.uint64([1]), np.int8([1])), TypeError, "no integer type holds"),
        (lambda: ndt.matmul([1], [1], alpha=0.5), TypeError, "'alpha' must be an integer"),
        (lambda: ndt.matmul([1], [1], beta=1, out=np.ones(())), TypeError, "narrow an output of f64"),
        (lambda: ndt.matmul(A, B, beta=1, out=np.ones((2, 4))), TypeError, "to the sums of f32"),
        (lambda: ndt.matmul([True], [True], alpha=-1), ValueError, "must be 0 or 1"),
        (lambda: ndt.matmul(*[np.broadcast_to(True, 2**32)] * 2), ValueError, "the inner size below"),
        (lambda: ndt.conv2d(IMAGE, IMAGE, padding=2**70), ValueError, "can each be at most"),
        (lambda: ndt.matmul([1], [1], epilogue=ndt.add, args=[2**70]), OverflowError, "out of range"),
        (lambda: ndt.matmul(A, B, epilogue=abs), TypeError, "an @elementwise function"),
        (lambda: ndt.matmul(A, B, epilogue=ndt.add), TypeError, "is missing"),
        (lambda: ndt.matmul(A, B, epilogue=ndt.add, args=B[0]), TypeError, "'args' takes a tuple"),
        (lambda: ndt.matmul(A, B, epilogue=ndt.add, args=[1] * 40), TypeError, "too many"),
        (lambda: ndt.matmul(A, B, epilogue=ndt.divmod, args=[1]), TypeError, "one result"),
        (lambda: ndt.conv2d(IMAGE, IMAGE, stride=0), ValueError, "must be positive"),
        (lambda: ndt.conv2d(IMAGE, IMAGE, padding="same"), TypeError, "'padding' takes an integer or two"),
        (lambda: ndt.conv2d(IMAGE, IMAGE, dilation=2), ValueError, "larger than the input"),
        (lambda: ndt.attention([[1]], [[1]], [[1]]), TypeError, "it takes floats"),
        (lambda: ndt.attention(A, A, A, key_length=[1, 2]), ValueError, "does not broadcast"),
    ],
)
def test_refusals(call, error, text):
    with pytest.raises(error, match=text):
        call()
