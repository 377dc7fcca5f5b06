"""Tuples, lists and structs that hold arrays, as the arguments and results of a kernel that Python calls."""

import collections
import copy
import dataclasses
import weakref
from typing import NamedTuple

import ndt
import numpy as np
import pytest
from driver import refuse, succeed
from ndt import Array1, Array2, f32, f64, kernel, prange


@dataclasses.dataclass
class Clock:
    time: float = 0.0


@dataclasses.dataclass
class Particles:
    position: np.ndarray
    velocity: Array2[f64]
    clock: Clock
    steps: int = 0

    def drift(self, dt):
        self.position += dt * self.velocity


class Layer(NamedTuple):
    weights: np.ndarray
    bias: np.ndarray


@dataclasses.dataclass
class Network:
    layers: list[Layer]
    gain: float


@dataclasses.dataclass
class Field:
    now: np.ndarray
    before: np.ndarray


Sparse = collections.namedtuple("Sparse", "starts columns values shape")
RANDOM = np.random.default_rng(0)


def particles():
    return Particles(RANDOM.random((20, 3)), RANDOM.random((20, 3)), Clock())


def layers():
    return [Layer(RANDOM.random((m, n)), RANDOM.random(n)) for m, n in ((5, 7), (7, 6))]


def mapped(value, convert):
    """The value with each array in it converted."""
    if dataclasses.is_dataclass(value):
        return type(value)(*(mapped(getattr(value, each.name), convert) for each in dataclasses.fields(value)))
    if isinstance(value, (tuple, list)):
        return getattr(type(value), "_make", type(value))([mapped(item, convert) for item in value])
    return convert(value) if getattr(value, "ndim", 0) else value


def assert_close(got, want):
    if dataclasses.is_dataclass(want) or isinstance(want, (tuple, list)):
        assert type(got) is type(want)
        pairs = (vars(each).values() if dataclasses.is_dataclass(each) else each for each in (got, want))
        for ours, theirs in zip(*pairs, strict=True):
            assert_close(ours, theirs)
    elif want is None:
        assert got is None
    else:
        np.testing.assert_allclose(mapped(got, lambda array: np.asarray(ndt.asarray(array).to("cpu"))), want)


def drift(p, dt):
    p.drift(dt)


def advance(p: Particles, dt, other):
    for i in prange(len(p.position)):
        p.position[i] += dt * p.velocity[i]
    p.clock.time += dt
    p.steps += 1
    other.time = -1
    return p.steps


def forward(layers, x):
    for layer in layers:
        x = np.tanh(x @ layer.weights + layer.bias)
    return x


def forward_pairs(weights: list[np.ndarray], biases: tuple[np.ndarray, ...], x):
    for w, b in zip(weights, biases):  # noqa: B905
        x = np.maximum(x @ w + b, 0)
    return x


def forward_network(net, x):
    return net.gain * forward(net.layers, x)


def descend(weights, rate):
    for i in range(len(weights)):
        weights[i][:] -= rate * weights[i]


def multiply(a, x):
    y = np.zeros(a.shape[0])
    for i in prange(a.shape[0]):
        for k in range(a.starts[i], a.starts[i + 1]):
            y[i] += a.values[k] * x[a.columns[k]]
    return y


def shift(pair: tuple[Array1[f64], Array1[f64], int]):
    source, to, by = pair
    to[by:] = source[:-by]


def swap(field, steps):
    for _ in range(steps):
        field.before[1:-1] = 0.5 * (field.now[2:] + field.now[:-2])
        field.now, field.before = field.before, field.now


def renew(field):
    field.before = field.now
    field.now = 2 * field.now[1:]


def make(n, x):
    return Field(np.arange(n) * 0.5, x[::-1]), Layer(np.ones((n, 2)), x + 1)


CALLS = [
    (drift, lambda: (particles(), 0.1)),
    (advance, lambda: (particles(), 0.1, Clock(5.0))),
    (forward, lambda: (layers(), RANDOM.random((9, 5)))),
    (forward_pairs, lambda: (*map(list, zip(*layers(), strict=True)), RANDOM.random((9, 5)))),
    (forward_network, lambda: (Network(layers(), 2.0), RANDOM.random((9, 5)))),
    (descend, lambda: ([RANDOM.random((5, 6)), RANDOM.random((7, 8))], 0.25)),
    (multiply, lambda: (Sparse(np.array([0, 2, 3]), np.int32([0, 4, 1]), RANDOM.random(3), (2, 5)), RANDOM.random(5))),
    (shift, lambda: ((RANDOM.random(9), RANDOM.random(9), 2),)),
    (swap, lambda: (Field(RANDOM.random(9), RANDOM.random(9)), 3)),
    (renew, lambda: (Field(RANDOM.random(9), RANDOM.random(9)),)),
    (make, lambda: (6, RANDOM.random(5))),
]


@pytest.mark.parametrize(("function", "make_args"), CALLS, ids=[function.__name__ for function, _ in CALLS])
def test_agrees_with_python(function, make_args, target):
    compiled = kernel(function)
    for _ in range(2):
        theirs = make_args()
        ours = mapped(copy.deepcopy(theirs), lambda array: ndt.asarray(array).to(target))
        assert_close((compiled(*ours), ours), (function(*theirs), theirs))
    assert "NDT_CUDA, // device" in ndt.compile_str(compiled, target="cuda")


def test_a_rebound_field_holds_the_callers_array_or_one_of_its_library():
    a, b = np.arange(5.0), np.zeros(5)
    field = Field(a, b)
    kernel(swap)(field, 1)
    assert (field.now is b, field.before is a) == (True, True)
    kernel(renew)(field)
    assert (type(field.now), field.now.tolist(), field.before is b) == (np.ndarray, [2, 4, 6, 0], True)


def test_members_that_overlap():
    x = np.arange(8.0)
    kernel(shift)((x, x, 1))
    assert x.tolist() == [0, 0, 1, 2, 3, 4, 5, 6]


def test_each_form_gets_an_instance_and_no_array_is_kept():
    last = kernel(lambda group: (len(group), group[-1].shape[-1], group[-1].sum()))
    x = np.ones((2, 3))
    held = weakref.ref(x)
    assert last([x]) == (1, 3, 6)
    assert last((1.5, x, np.ones((2, 4), int))) == (3, 4, 8)
    assert last([np.ones((2, 2))]) == (1, 2, 4)
    del x
    assert held() is None


def test_what_is_refused():
    p = particles()
    with pytest.raises(TypeError, match="'p_velocity' must be f64, not f32"):
        kernel(drift)(dataclasses.replace(p, velocity=p.velocity.astype("f")), 0.1)
    with pytest.raises(ndt.CompileError, match="'p' takes an array for p_position"):
        kernel(drift)(dataclasses.replace(p, position=1.0), 0.1)
    with pytest.raises(TypeError, match="'pair': it takes a tuple, a list or a struct that holds arrays, not tuple"):
        kernel(shift)((1, 2, 3))
    with pytest.raises(ndt.CompileError, match=r"'pair' takes tuple\[Array1\[f64\], Array1\[f64\], i64\]"):
        kernel(shift)((np.ones(2), 1))
    with pytest.raises(ValueError, match="a Clock that is also passed in another place"):
        kernel(advance)(p, 0.1, p.clock)
    with pytest.raises(TypeError, match="at most 127 arrays and numbers"):
        kernel(descend)([np.ones(1)] * 200, 0.5)
    (loop := [np.ones(1)]).append(loop)
    with pytest.raises(TypeError, match="nested too deeply"):
        kernel(descend)(loop, 0.5)

    @kernel
    def reset(p):
        p.clock = Clock()

    with pytest.raises(ndt.CompileError, match="may replace a dataclass inside 'p'"):
        reset(p)


FILE = """
from dataclasses import dataclass
import numpy as np
from ndt import Array1, f32, kernel

@dataclass
class Field:
    now: np.ndarray
    before: Array1[f32]

    def change(self):
        return (self.now - self.before).sum()

@kernel
def measure(field: Field):
    field.before = field.before[::-1]
    return field.change()
"""


def test_a_loaded_file_uses_its_own_class(tmp_path):
    (path := tmp_path / "fields.py").write_text(FILE)
    field = Field(np.array([5, 7]), np.float32([1, 2]))
    assert ndt.load(path).measure(field) == 9
    assert (field.before.tolist(), field.before.dtype) == ([2, 1], f32)
    assert succeed("check", path) == ""
    assert "'field' holds arrays, so only a call from Python can pass it" in refuse("build", path)
