"""Calls beside and inside PyTorch's and CuPy's CUDA graphs."""

import gc

import ndt
import pytest
from driver import need_device
from test_peers import need

SOURCE = """\
from ndt import Array1, f32, kernel, prange

@kernel
def guarded(x: Array1[f32], out: Array1[f32]) -> None:
    for i in prange(len(x)):
        assert x[i] >= 0, "negative"
        out[i] = x[i] + 1

@kernel
def total(x: Array1[f32]) -> f32:
    s = f32(0)
    for i in prange(len(x)):
        s += x[i]
    return s

@kernel
def normalise(x: Array1[f32]) -> None:
    s = f32(0)
    for i in prange(len(x)):
        s += x[i]
    for i in prange(len(x)):
        x[i] /= s
"""


@pytest.fixture
def torch():
    need_device("cuda")
    yield need("torch")
    ndt.synchronize()


@pytest.fixture
def k(write, torch):
    return ndt.load(write("graphed.py", SOURCE), target="cuda")


def capture(torch, work):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        work()
    return graph


def test_an_error_in_a_replay_is_raised_once_and_stops_no_other(torch, k):
    x, out = torch.ones(64, device="cuda"), torch.zeros(64, device="cuda")
    graph = capture(torch, lambda: k.guarded(x, out))
    for stream in (torch.cuda.default_stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            for value in (-1, 5):
                x.fill_(value)
                graph.replay()
            with pytest.raises(AssertionError, match="negative"):
                ndt.synchronize()
            assert out.tolist() == [6] * 64
            out.zero_()
            graph.replay()
            ndt.synchronize()
            assert out.tolist() == [6] * 64


def test_arrays_that_are_dropped_during_a_capture(torch):
    gc.collect()
    before, x = ndt.pool_bytes()[0], torch.zeros(4, device="cuda")
    arrays = [ndt.zeros(size, dtype="f32", device="cuda") for size in (*range(1, 40), 1 << 24)]
    arrays[0].__dlpack__(stream=-1)  # so that its streams are unknown

    def work():
        x.add_(1)
        arrays.clear()
        x.add_(1)

    capture(torch, work).replay()
    ndt.trim_pool()
    assert (x.tolist(), ndt.pool_bytes()[0]) == ([2] * 4, before)


def test_first_uses_during_a_capture(torch, k):
    x, y = torch.ones(1 << 16, device="cuda"), torch.zeros((), device="cuda")
    ours = ndt.ones(1 << 16, dtype="f32", device="cuda")

    def work():
        k.normalise(x)
        y.copy_(torch.from_dlpack(ndt.sum(ours * x)) + torch.from_dlpack(ours)[0])

    capture(torch, work).replay()
    assert (x[0].item(), y.item()) == (2**-16, 2)


def test_a_refused_wait_leaves_the_graph_and_the_next_call_whole(torch, k):
    x = torch.ones(64, device="cuda")

    def work():
        with pytest.raises(RuntimeError, match="cannot be captured"):
            k.total(x)
        k.guarded(x, x)

    capture(torch, work).replay()
    assert k.total(x) == 128


def test_cupy(k):
    cupy = need("cupy")
    x, stream = cupy.ones(64, "f"), cupy.cuda.Stream(non_blocking=True)
    cupy.cuda.Device().synchronize()
    with stream:
        stream.begin_capture()
        k.normalise(x)
        k.guarded(x, x)
        stream.end_capture().launch()
        assert x.tolist() == [1 + 1 / 64] * 64


def test_modules_take_scratch_from_the_one_pool(torch, write):
    x = torch.ones(1 << 16, device="cuda")
    modules = [ndt.load(write(f"copy{number}.py", SOURCE), target="cuda") for number in range(2)]
    for module in modules:
        module.guarded(x, x)
    ndt.trim_pool()
    before = torch.cuda.mem_get_info()[0]
    for module in modules:
        module.normalise(x)
    ndt.trim_pool()
    assert before - torch.cuda.mem_get_info()[0] < 16 << 20
