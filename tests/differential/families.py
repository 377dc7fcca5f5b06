"""The two families of programs, each with its own generator, inputs and oracle."""

from collections.abc import Callable
from dataclasses import dataclass

from .builds import Build
from .inputs import Input, inputs
from .nests.arguments import nest_inputs
from .nests.programs import write_nest
from .oracle import Oracle
from .programs import write_program
from .translation import QuickOracle


@dataclass(frozen=True)
class Family:
    name: str
    write: Callable[[int, bool], str]  # from a seed, and whether the build has checks
    inputs: Callable[[int, str, Oracle, Build], list[Input]]
    oracle: type[Oracle]


def general_inputs(seed: int, text: str, oracle: Oracle, _: Build) -> list[Input]:
    return inputs(seed, oracle.parameters, "prange" in text)


def nest_text(seed: int, _: bool) -> str:
    return write_nest(seed)[1]


def nest_arguments(seed: int, _: str, __: Oracle, build: Build) -> list[Input]:
    return nest_inputs(seed, write_nest(seed)[0], build.checked, build.name == "cuda")


GENERAL = Family("general", write_program, general_inputs, Oracle)
NESTS = Family("nest", nest_text, nest_arguments, QuickOracle)
