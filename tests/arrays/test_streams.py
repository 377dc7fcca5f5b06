"""The GPU's streams and pool, and CUDA graphs."""

import ctypes
import gc
from collections.abc import Iterator
from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pytest
from driver import need_device
from elements import assert_same

from runtime import KERNEL, MEMORY, Array, NdtError, Op, call, dims, library, load_string, make, target, upload


@pytest.fixture
def stream() -> Iterator[c_void_p]:
    need_device("cuda")
    made = make("ndt_stream_create")
    yield made
    library().ndt_stream_release(made)


def pool() -> tuple[int, int]:
    used, reserved = c_size_t(), c_size_t()
    gc.collect()  # an earlier test's traceback may still hold its arrays
    call("ndt_stream_synchronize", None)
    call("ndt_pool_measure", byref(used), byref(reserved))
    return used.value, reserved.value


def test_the_pool_reuses_memory(stream: c_void_p) -> None:
    x = Array("zeros", dims([1 << 22]), target("f32", "cuda", stream))
    for iteration in range(1, 501):
        x = Op("add")(x, 1, stream=stream)
        if iteration == 10:
            call("ndt_stream_synchronize", stream)
            before = pool()
    call("ndt_stream_synchronize", stream)
    assert pool() == before
    assert (x.numpy() == 500).all()
    del x
    call("ndt_pool_trim")
    assert pool()[0] == before[0] - (4 << 22)
    assert pool()[1] < before[1]


def test_no_memory(stream: c_void_p) -> None:
    x = upload(np.float32([1, 2]), "cuda")
    before = pool()[0]
    with pytest.raises(NdtError, match="add: out of memory on the GPU, for 8796093022208 bytes") as caught:
        Op("add")(Array("broadcast_to", x, dims([1 << 40, 2])), 1, stream=stream)
    assert caught.value.status == MEMORY
    assert pool()[0] == before
    assert_same(Op("add")(x, 1).numpy(), np.float32([2, 3]))


def test_memory_outlives_the_work_on_another_stream(stream: c_void_p) -> None:
    busy, total = (Array("zeros", dims([1 << 26]), target("f32", "cuda", stream)) for _ in "ab")
    Op("add")(busy, 1, out=busy, stream=stream)
    for _ in range(5):
        ones = Array("ones", dims([1 << 26]), target("f32", "cuda"))
        call("ndt_stream_follow", stream, None)
        for _ in range(50):
            Op("add")(busy, 1, out=busy, stream=stream)
        Op("add")(total, ones, out=total, stream=stream)
        del ones
        Array("zeros", dims([1 << 26]), target("f32", "cuda"))  # would take the same memory at once
    call("ndt_stream_synchronize", stream)
    assert (total.numpy() == 5).all()


def test_an_error_surfaces_on_its_own_stream(stream: c_void_p) -> None:
    source = "from ndt import *\n@elementwise\ndef root(x: f32):\n"
    source += "    assert x >= 0, f'{x} is negative'\n    return sqrt(x)\n"
    root = Op("root", load_string(source, "cuda"))
    x = upload(np.float32([4, -1, 9]), "cuda")
    root(x, stream=stream)
    call("ndt_stream_synchronize", None)
    with pytest.raises(NdtError, match="text.py:4: AssertionError: -1.0 is negative") as caught:
        call("ndt_stream_synchronize", stream)
    assert caught.value.status == KERNEL
    result = root(x[2:], stream=stream)
    call("ndt_stream_synchronize", stream)
    assert_same(result.numpy(), np.float32([3]))


def test_graph_capture(stream: c_void_p) -> None:
    """During the capture: a temporary, an overlap, the first use of a loop, and the release of an older array."""
    driver = ctypes.CDLL("libcuda.so.1")
    a = np.arange(64 * 64, dtype=np.int32).reshape(64, 64)
    x, graph, runnable = upload(a, "cuda"), c_void_p(), c_void_p()
    before = pool()[0]
    older = Op("add")(upload(a, "cuda"), 0)
    call("ndt_stream_follow", stream, None)
    Op("add")(older, 1, out=older, stream=stream)
    assert driver.cuStreamBeginCapture_v2(stream, 0) == 0
    del older
    Op("bitwise_xor")(x.T, Op("add")(x, 3, stream=stream), out=x, stream=stream)
    assert driver.cuStreamEndCapture(stream, byref(graph)) == 0
    assert driver.cuGraphInstantiateWithFlags(byref(runnable), graph, ctypes.c_uint64(0)) == 0
    assert_same(x.numpy(), a)
    for _ in range(3):
        assert driver.cuGraphLaunch(runnable, stream) == 0
        a = a.T ^ (a + 3)
    call("ndt_stream_synchronize", stream)
    assert_same(x.numpy(), a)
    assert pool()[0] == before


def test_a_graph_of_reductions_with_scratch(stream: c_void_p) -> None:
    a = np.arange(700_001, dtype=np.int64) % 7
    x, total = upload(a, "cuda"), upload(np.int64(0), "cuda")
    call("ndt_stream_follow", stream, None)
    with pytest.raises(NdtError, match="no graph has been begun"):
        make("ndt_graph_end", stream)
    call("ndt_graph_begin", stream)
    Op("sum").run("ndt_op_scan", (x,), (0, False), x, stream)
    Op("sum")(x, out=total, stream=stream)
    kept = Op("add")(total, 1, stream=stream)
    graph = make("ndt_graph_end", stream)
    for _ in range(3):
        call("ndt_graph_launch", graph, stream)
        a = a.cumsum()
    library().ndt_graph_release(graph)
    call("ndt_stream_synchronize", stream)
    assert_same(x.numpy(), a)
    assert total.numpy() == a.sum() == kept.numpy() - 1


def test_a_spoilt_graph_leaves_its_stream_sound(stream: c_void_p) -> None:
    call("ndt_graph_begin", stream)
    with pytest.raises(NdtError, match="capturing"):
        call("ndt_stream_synchronize", stream)
    with pytest.raises(NdtError, match="cannot end the graph"):
        make("ndt_graph_end", stream)
    ones = Array("ones", dims([2]), target("f32", "cuda", stream))
    call("ndt_stream_synchronize", stream)
    assert ones.numpy().tolist() == [1, 1]


def test_the_default_stream_has_no_graph() -> None:
    with pytest.raises(NdtError, match="cannot be captured"):
        call("ndt_graph_begin", None)
    with pytest.raises(NdtError, match="a graph is NULL"):
        call("ndt_graph_launch", None, None)


def test_small_blocks_are_reused_only_in_order(stream: c_void_p) -> None:
    """More sizes than there are spares, beside a block that another stream is still to read."""
    before = pool()[0]
    busy = Array("zeros", dims([1 << 26]), target("f32", "cuda", stream))
    for iteration in range(3):
        ones = Array("ones", dims([8]), target("f32", "cuda"))
        call("ndt_stream_follow", stream, None)
        for _ in range(50):
            Op("add")(busy, 1, out=busy, stream=stream)
        copy = Op("add")(ones, iteration, stream=stream)
        del ones
        kept = [Array("zeros", dims([size % 20]), target("f32", "cuda")) for size in range(8, 48)]
        assert len({each.view.data for each in kept}) == len(kept)
        call("ndt_stream_synchronize", stream)
        assert (copy.numpy() == 1 + iteration).all()
    del busy, copy, kept
    assert pool()[0] == before
