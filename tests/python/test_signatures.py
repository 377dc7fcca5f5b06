"""Every argument of a call arrives, however numbers and structs fall among the registers."""

import random

import ndt
import numpy as np

NUMBERS = ["i8", "i32", "i64", "f32", "f64", "f64", "i64"]


def random_type(chance):
    """A number's name, or a tuple of them."""
    return chance.choice(NUMBERS) if chance.random() < 0.6 else tuple(chance.choices(NUMBERS, k=chance.randint(1, 3)))


def signatures():
    chance = random.Random(0)
    for integers in range(7):
        for mixed in (("i64", "f64"), ("i32", "i32", "f32"), ("f64", "i8")):
            yield ["f64", *["i64"] * integers, mixed, "f32", "i32"]
    for _ in range(100):
        yield [random_type(chance) for _ in range(chance.randint(4, 14))]


def kernel_for(number, types):
    """It stores each number of its arguments in turn."""
    params, places = [], []
    for k, each in enumerate(types):
        params.append(f"p{k}: " + (each if isinstance(each, str) else f"tuple[{', '.join(each)}]"))
        places += [f"p{k}"] if isinstance(each, str) else [f"p{k}[{i}]" for i in range(len(each))]
    stores = "".join(f"    out[{i}] = {place}\n" for i, place in enumerate(places))
    return f"@kernel\ndef call{number}({', '.join(params)}, out: Array1[f64]) -> None:\n{stores}"


def test_random_signatures(write):
    listed = list(signatures())
    text = "from ndt import *\n" + "".join(kernel_for(*each) for each in enumerate(listed))
    module = ndt.load(write("signatures.py", text), check=False)
    for number, types in enumerate(listed):
        counter, out = iter(range(1, 99)), np.zeros(99)
        args = [next(counter) if isinstance(each, str) else tuple(next(counter) for _ in each) for each in types]
        getattr(module, f"call{number}")(*args, out)
        count = next(counter) - 1
        assert out[:count].tolist() == list(range(1, count + 1)), types
