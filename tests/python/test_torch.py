"""PyTorch's autograd is never bypassed."""

import ndt
import pytest
from test_calls import bind
from test_peers import FILE, need

WRITES = {
    "a kernel": lambda x: ndt.load(FILE).invert(x[0]),
    "an op": lambda x: ndt.negative(x, out=x),
    "a scan": lambda x: ndt.cumulative_sum(x, axis=0, out=x),
    "a product": lambda x: ndt.matmul(x.clone(), x.clone(), out=x),
    "a routine": lambda x: ndt.blas.set_identity(x),
    "an operator": lambda x: ndt.asarray(x).__iadd__(1),
    "an assignment": lambda x: ndt.from_dlpack(x)[1:].__setitem__(0, 5),
    "fill": lambda x: ndt.asarray(x.T).fill(0),
}


@pytest.fixture
def torch():
    return need("torch")


@pytest.mark.parametrize("way", WRITES)
def test_a_write_to_a_saved_tensor(torch, target, way):
    saved = torch.full((2, 2), 3.0, dtype=torch.float64, device=target)
    loss = (torch.ones_like(saved, requires_grad=True) * saved).sum()
    WRITES[way](saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_an_extensions_write_through_an_array(torch, tmp_path):
    x, extension = torch.ones(3, dtype=torch.float64), bind(FILE, tmp_path)
    extension.invert(ndt.asarray(x))
    extension.blend(1.0, 2.0, out=ndt.asarray(y := torch.ones(3)))
    assert (x._version, y._version) == (1, 1)


def test_a_read_leaves_the_version(torch):
    x = torch.ones(3, dtype=torch.float64)
    ndt.load(FILE).dot(x, x), ndt.negative(x), ndt.asarray(x).copy()
    with pytest.raises(ValueError):
        ndt.negative(torch.ones(2), out=x)
    assert x._version == 0


def test_a_tensor_that_requires_a_gradient(torch, target):
    w = torch.nn.Parameter(torch.tensor([3.0], device=target))
    for use in (ndt.square, ndt.asarray, ndt.from_dlpack, lambda x: ndt.load(FILE).dot(x, x)):
        with pytest.raises(BufferError, match=r"detach\(\)"):
            use(w)
    assert ndt.square(w.detach()).tolist() == [9]
    with torch.no_grad():
        ndt.square(w, out=w)
    assert (w.tolist(), w._version) == ([9], 1)


def test_inference_mode(torch):
    with torch.inference_mode():
        x = torch.ones(2)
        assert ndt.negative(x, out=x).tolist() == [-1, -1]
