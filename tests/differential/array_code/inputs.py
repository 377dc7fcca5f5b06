"""A program's parameters, and arguments for them in several sizes and layouts."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import numpy as np

# Each of NumPy's dtypes, with its name in an annotation and how often it is chosen.
DTYPES = {
    "bool": ("bool", 2),
    **{f"int{bits}": (f"i{bits}", 4 if bits > 16 else 1) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (f"u{bits}", 1) for bits in (8, 16, 32, 64)},
    "float16": ("f16", 1),
    "float32": ("f32", 7),
    "float64": ("f64", 9),
    "complex64": ("complex64", 1),
    "complex128": ("complex128", 1),
}
NUMBERS = {"p": "int", "q": "int", "w": "float"}  # p has either sign, and q is positive
LARGE = 17, 33, 40, 67, 130


def choose_dtype(rng: Random) -> str:
    return rng.choices(list(DTYPES), [weight for _, weight in DTYPES.values()])[0]


@dataclass(frozen=True)
class Parameter:
    name: str
    dtype: str
    axes: str  # Axes with the same letter have the same length in most inputs, and a 3 is always 3.
    twin: str | None = None  # an earlier parameter like this one, whose memory it often shares

    @property
    def annotation(self) -> str:
        return f"Array{len(self.axes)}[{DTYPES[self.dtype][0]}]"


@dataclass(frozen=True)
class Input:
    trait: str
    blocks: dict[str, np.ndarray]  # the contiguous arrays that own the memory
    texts: dict[str, str]  # each argument, as an expression of the blocks

    def arguments(self, blocks: dict[str, object], permute_dims: Callable = np.permute_dims) -> dict[str, object]:
        return {name: eval(text, {"permute_dims": permute_dims}, blocks) for name, text in self.texts.items()}

    def copies(self) -> dict[str, np.ndarray]:
        return {name: block.copy() for name, block in self.blocks.items()}

    def __str__(self) -> str:
        with np.printoptions(threshold=400, linewidth=120):
            lines = [f"{name} = np.{block!r}  # {block.dtype}{block.shape}" for name, block in self.blocks.items()]
        return "\n".join(lines + [f"{name} = {text}" for name, text in self.texts.items()])


def choose_parameters(rng: Random) -> list[Parameter]:
    found: list[Parameter] = []
    for name in "abcd"[: rng.randint(2, 4)]:
        if found and rng.random() < 0.3:
            twin = rng.choice([each for each in found if not each.twin])
            found.append(Parameter(name, twin.dtype, twin.axes, twin.name))
        else:
            axes = rng.choice("n n n m m nm nm nm nm mn nn nn mk n3 nmk knm".split())
            found.append(Parameter(name, found[0].dtype if found and rng.random() < 0.4 else choose_dtype(rng), axes))
    return found


def fill(rng: Random, dtype: str, shape: list[int]) -> np.ndarray:
    """Small integers and halves, on which float arithmetic is exact. Bytes are sometimes large enough to wrap."""
    draw, kind = np.random.default_rng(rng.getrandbits(32)).integers, np.dtype(dtype).kind
    if kind in "fc":
        return ((draw(-6, 7, shape) + (1j * draw(-4, 5, shape) if kind == "c" else 0)) / 2).astype(dtype)
    most = 1 if kind == "b" else 120 if dtype.endswith("int8") and rng.random() < 0.3 else 5
    return draw(-most if kind == "i" else 0, most + 1, shape).astype(dtype)


def window(rng: Random, block: str, shape: list[int], steps: list[int], order: list[int]) -> str:
    """A view of a block that has two items to spare along each axis. `order` lists the axes as memory has them."""
    parts = []
    for axis in order:
        start, step = rng.randint(0, 2), steps[axis]
        parts.append(f"{start}:{start + shape[axis] * step}" + f":{step}" * (step > 1))
    text = f"{block}[{', '.join(parts)}]"
    if rng.random() < 0.3:
        text += f"[{', '.join(rng.choice((':', '::-1')) for _ in order)}]"
    return text if order == sorted(order) else f"permute_dims({text}, {tuple(np.argsort(order).tolist())})"


def make_input(rng: Random, trait: str, parameters: list[Parameter], lengths: dict[str, int]) -> Input:
    shapes = {each.name: [lengths.get(axis, 3) for axis in each.axes] for each in parameters}
    if trait in ("stretched", "mismatched"):
        shape = rng.choice(list(shapes.values()))
        axis = rng.randrange(len(shape))
        shape[axis] = 1 if trait == "stretched" else shape[axis] + 1
    blocks, texts, layouts = {}, {}, {}
    for each in parameters:
        shape, block, rank = shapes[each.name], each.name.upper(), len(each.axes)
        if each.twin and shapes[each.twin] == shape and rng.random() < 0.7:
            if each.twin in layouts and rng.random() < 0.7:
                texts[each.name] = window(rng, each.twin.upper(), shape, *layouts[each.twin])
            else:
                texts[each.name] = texts[each.twin] + rng.choice(["", "[::-1]", *[".T"] * (each.axes == "nn")])
        elif rng.random() < 0.5:
            blocks[block], texts[each.name] = fill(rng, each.dtype, shape), block
        else:
            steps = [rng.choice((1, 1, 1, 2)) for _ in shape]
            order = rng.sample(range(rank), rank) if rng.random() < 0.4 else list(range(rank))
            blocks[block] = fill(rng, each.dtype, [shape[axis] * steps[axis] + 2 for axis in order])
            texts[each.name], layouts[each.name] = window(rng, block, shape, steps, order), (steps, order)
    numbers = {"p": rng.randint(-2, 3), "q": rng.randint(1, 3), "w": rng.choice((-1.5, 0.5, 2.0, 3.0))}
    return Input(trait, blocks, texts | {name: repr(value) for name, value in numbers.items()})


def choose_inputs(rng: Random, parameters: list[Parameter]) -> list[Input]:
    """The first input guides the generator, so its letters have different lengths. A program never fails on it."""

    def small() -> list[int]:
        return rng.sample(range(4, 9), 3)

    def one_of_length(length: int) -> list[int]:
        return rng.sample([length, *small()[:2]], 3)

    large = rng.sample(LARGE, 3)
    if all(len(each.axes) == 1 for each in parameters) and rng.random() < 0.5:
        large[0] = rng.choice((1031, 5000, 70_001))
    elif any(len(each.axes) == 3 for each in parameters):
        large[2] = 5
    choices = [
        ("plain", 1, small()),
        ("plain", 1, small()),
        ("single", 0.4, one_of_length(1)),
        ("empty", 0.35, one_of_length(0)),
        ("stretched", 0.6, small()),
        ("mismatched", 0.4, small()),
        ("large", 0.5, large),
    ]
    return [
        make_input(rng, trait, parameters, dict(zip("nmk", lengths, strict=True)))
        for trait, chance, lengths in choices
        if rng.random() < chance
    ]
