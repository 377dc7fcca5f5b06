"""Exchange with PyTorch and CuPy, where they are installed. On the GPU each stream is first given slow work, so that a
missing wait gives a wrong result."""

import contextlib
import gc
import importlib
import os
import runpy
import time
import weakref

import ndt
import numpy as np
import pytest
from driver import KERNELS, PRELOAD, ROOT, need_device
from test_calls import bind, stencil
from test_exchange import Modern, Older

FILE = KERNELS / "bound.py"
SIZE = 1 << 20


def need(name):
    if PRELOAD:
        pytest.skip(f"{name} does not run under a sanitizer")
    return importlib.import_module(name) if os.environ.get("NDT_REQUIRE_GPU") else pytest.importorskip(name)


class Torch:
    def __init__(self):
        self.xp = need("torch")
        self.on, self.from_dlpack = self.xp.cuda.stream, self.xp.from_dlpack

    def stream(self):
        return self.xp.cuda.Stream()

    def array(self, values):
        return self.xp.tensor(np.asarray(values), device="cuda")

    def address(self, x):
        return x.data_ptr()

    def delay(self):
        self.xp.cuda._sleep(200_000_000)


class Cupy:
    def __init__(self):
        self.xp = need("cupy")
        self.array, self.from_dlpack = self.xp.asarray, self.xp.from_dlpack
        text = 'extern "C" __global__ void spin() { for (long long t = clock64(); clock64() - t < 200000000;) {} }'
        self.spin = self.xp.RawKernel(text, "spin")

    def on(self, stream):
        return stream

    def stream(self):
        return self.xp.cuda.Stream(non_blocking=True)

    def address(self, x):
        return x.data.ptr

    def delay(self):
        self.spin((1,), (1,), ())


@pytest.fixture(params=[Torch, Cupy])
def peer(request):
    need_device("cuda")
    yield request.param()
    ndt.synchronize()


@pytest.fixture(params=["default", "other"])
def on_stream(request, peer):
    with peer.on(peer.stream()) if request.param == "other" else contextlib.nullcontext():
        yield


def twice(scenario):
    """The first time loads the code, which may wait for the GPU and so hide a missing order."""
    scenario()
    scenario()


def numbers(peer, value):
    return peer.array(np.full(SIZE, value, "f4"))


def is_all(x, value):
    return bool((x == value).all())


def test_torch_tensors_go_straight_in(target):
    torch, m = need("torch"), ndt.load(FILE)
    u = (torch.arange(60.0, device=target).reshape(6, 10) ** 2)[:, ::2].T
    out = torch.zeros(5, 6, device=target)
    m.step(u, out, torch.tensor(0.5))
    assert out.tolist() == stencil(u.cpu().numpy(), 0.5).tolist()
    with pytest.raises(TypeError, match="'u' must be f32, not bf16"):
        m.step(u.bfloat16(), out)
    for refused in (out.to_sparse(), torch.zeros(5, 6, device="meta"), out.cfloat()):
        with pytest.raises((BufferError, RuntimeError, TypeError), match="'u'"):
            m.step(refused, out)
    pairs = torch.arange(4.0, device=target).reshape(2, 2)
    m.swap_fields(pairs)
    assert pairs.tolist() == [[1, 0], [3, 2]]


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float16", "bfloat16", "float64"])
def test_torch_round_trips(target, dtype):
    torch = need("torch")
    x = torch.arange(24, device=target).to(getattr(torch, dtype)).reshape(2, 3, 4).permute(2, 0, 1)[1:, :, ::2]
    for a in (ndt.asarray(x), ndt.from_dlpack(Modern(x)), ndt.from_dlpack(Older(x))):
        assert (a.dtype, a.device, a.to_python()) == (ndt.result_type(x.dtype), target, x.tolist())
        back = torch.from_dlpack(a)
        assert (back.data_ptr(), back.stride(), back.dtype) == (x.data_ptr(), x.stride(), x.dtype)


def test_a_negated_view_is_not_read_as_its_memory():
    torch = need("torch")
    with pytest.raises(BufferError, match="resolve_neg"):
        ndt.asarray(torch.ones(2, dtype=torch.cfloat).conj().imag)


def test_the_pytorch_example(target, capsys):
    torch = need("torch")
    example = runpy.run_path(str(ROOT / "examples/pytorch/train.py"))
    gate, up = (torch.randn(5, 7, dtype=torch.float64, device=target, requires_grad=True) for _ in range(2))
    assert torch.allclose(example["swiglu"](gate, up), torch.nn.functional.silu(gate) * up)
    assert torch.autograd.gradcheck(example["swiglu"], (gate, up))
    traced = torch.compile(lambda a, b: example["swiglu"](a, b).sum(), backend="aot_eager", fullgraph=True)
    expected = torch.autograd.grad((torch.nn.functional.silu(gate) * up).sum(), gate)[0]
    assert torch.allclose(torch.autograd.grad(traced(gate, up), gate)[0], expected)
    example["main"](target)
    first, _, last = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines())
    assert last < first / 20


@pytest.mark.parametrize("way", ["load", "bind"])
def test_a_kernel_runs_in_the_producers_order_and_does_not_wait(peer, on_stream, way, tmp_path):
    file = ROOT / "tools/benchmarks/kernels/saxpy.py"
    saxpy = (ndt.load(file) if way == "load" else bind(file, tmp_path, "--target", "cuda")).saxpy
    times = []

    def scenario():
        x, y = numbers(peer, 0), numbers(peer, 1)
        peer.delay()
        x += 2
        began = time.perf_counter()
        saxpy(10, x, y)
        times.append(time.perf_counter() - began)
        assert is_all(y + 1, 22)

    twice(scenario)
    assert times[1] < 0.05  # the delay is 0.1 s or more


def test_our_arrays_and_theirs_in_one_call(peer, on_stream):
    slow = peer.stream()

    def scenario():
        x, out = numbers(peer, 0), numbers(peer, 0)
        with peer.on(slow), ndt.use_stream(slow):
            a = ndt.zeros(SIZE, dtype="f32", device="cuda")
            peer.delay()
            a += 3
        x += 2
        assert ndt.add(x, a, out=out) is out
        a += 1  # which must not overtake the read of it
        assert is_all(out, 5)
        peer.delay()
        ndt.add(x, x, out=a)
        assert a[-1].item() == 4

    twice(scenario)


def test_an_imported_array_stays_in_its_owners_order(peer, on_stream):
    def scenario():
        x = numbers(peer, 0)
        a = ndt.from_dlpack(x)
        peer.delay()
        x += 2
        a *= 3
        b = a + 1
        assert a.data.address == peer.address(x)
        assert is_all(x, 6)
        assert b[0].item() == 7

    twice(scenario)


def test_an_exported_array_joins_its_consumers_order(peer, on_stream):
    slow = peer.stream()

    def scenario():
        with peer.on(slow), ndt.use_stream(slow):
            a = ndt.zeros(SIZE, dtype="f32", device="cuda")
            peer.delay()
            a += 3
        x = peer.from_dlpack(a)
        assert is_all(x, 3)
        peer.delay()
        x += 1
        assert (a * 2)[0].item() == 8
        peer.delay()
        x += 1
        doubled = x * 2
        del a, x
        reused = ndt.zeros(SIZE, dtype="f32", device="cuda")
        assert is_all(doubled, 10)
        assert reused[0].item() == 0

    twice(scenario)


def test_a_producer_whose_stream_is_unknown(peer, on_stream):
    asked = []

    class Stranger(Modern):
        def __dlpack__(self, **options):
            asked.append(options["stream"])
            return super().__dlpack__(**options)

    def scenario():
        x = numbers(peer, 0)
        peer.delay()
        x += 2
        ndt.add(Stranger(x), 1, out=Stranger(x))
        assert is_all(x, 3)

    twice(scenario)
    assert set(asked) == {1}


def test_a_failure_on_their_array_is_raised_by_the_call(peer, on_stream):
    m = ndt.load(FILE)
    with pytest.raises(AssertionError, match="element 1 is -1.0"):
        m.invert(peer.array([1.0, -1.0]))
    with pytest.raises(IndexError):
        m.step(peer.array(np.ones((9, 9), "f4")), peer.array(np.ones((4, 9), "f4")))
    a = ndt.asarray([1.0, -1.0], device="cuda")
    m.invert(a)
    with pytest.raises(AssertionError):
        peer.from_dlpack(a)
    x = peer.array([2.0])
    m.invert(x)
    assert x.tolist() == [0.5]


def test_lifetimes_on_the_gpu(peer):
    gc.collect()
    before = ndt.pool_bytes()[0]
    with peer.on(peer.stream()):
        x = peer.from_dlpack(ndt.ones(SIZE, dtype="f32", device="cuda")[1:])
        a = ndt.asarray(numbers(peer, 5))[::2]
        others = [numbers(peer, 0) for _ in range(3)]
        assert is_all(x, 1)
    gc.collect()  # the stream's object has gone too
    assert (a + 1)[0].item() == 6
    assert ndt.pool_bytes()[0] == before + 4 * SIZE
    del x, a, others
    ndt.trim_pool()
    assert ndt.pool_bytes()[0] == before


def test_negative_strides_and_the_stream_argument():
    need_device("cuda")
    cupy, a = need("cupy"), ndt.asarray([1, 2, 3], device="cuda")
    assert cupy.from_dlpack(a[::-1]).tolist() == ndt.asarray(cupy.arange(1, 4)[::-1]).to_python() == [3, 2, 1]
    assert a.__dlpack_device__() == (2, 0)
    for stream in (None, 1, 2, -1):
        assert ndt.from_dlpack(a.__dlpack__(stream=stream)).to_python() == [1, 2, 3]
    with pytest.raises(ValueError, match="0 is no stream"):
        a.__dlpack__(stream=0)
    for array, device in ((a, (2, 1)), (a, (1, 1)), (a.to("cpu"), (2, 63))):
        with pytest.raises(BufferError, match="cannot be exported to the device"):
            array.__dlpack__(dl_device=device, copy=True)
    assert np.from_dlpack(a, device="cpu").tolist() == [1, 2, 3]
    with pytest.raises(TypeError, match="on the GPU"):
        np.asarray(a)


def test_a_cuda_graph_captures_kernels_and_ops():
    need_device("cuda")
    torch, m = need("torch"), ndt.load(FILE)
    x, at, out = torch.zeros(4, device="cuda"), torch.tensor([3, 0], device="cuda"), torch.zeros(2, device="cuda")
    ten = ndt.full(2, 10, dtype="f32", device="cuda")

    def work():
        m.gather(x, at, out)
        ndt.add(out, ten, out=out)

    work()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    x += torch.arange(4, device="cuda")
    graph.replay()
    assert out.tolist() == [13, 10]


def test_a_tensor_lives_while_we_hold_it():
    torch = need("torch")
    owner = np.arange(4.0)
    alive, a = weakref.ref(owner), ndt.asarray(torch.from_numpy(owner))[1:]
    del owner
    assert alive() is not None
    del a
    assert alive() is None
