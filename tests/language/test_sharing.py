"""Dataclasses are shared as CPython shares them: kernels/sharing.py runs there and compiled, on the same inputs."""

import ast
import copy

import pytest
from driver import KERNELS, succeed
from expectations import named_values
from interpreted import interpret, kernels_in

FILE = KERNELS / "sharing.py"
ELEMENTS = [(4, 1), (2, 7), (9, 3), (5, 5)]


class CopyingList(list):
    """A store puts a copy there, unless the object is already there."""

    def __setitem__(self, index: int, value: object) -> None:
        if self[index] is not value:
            super().__setitem__(index, copy.deepcopy(value))


NAMES = interpret(FILE)


@pytest.mark.parametrize("name", kernels_in(NAMES))
def test_as_in_python(name: str, target: str) -> None:
    for n in range(len(ELEMENTS)):
        vs = CopyingList(NAMES["Vec"](*element) for element in ELEMENTS)
        result = NAMES[name](vs, n)
        printed = named_values(succeed("run", "--target", target, FILE, name, ELEMENTS, n).splitlines())
        assert int(printed["result"]) == result, n
        assert ast.literal_eval(printed.get("vs", str(ELEMENTS))) == [(v.x, v.y) for v in vs], n
