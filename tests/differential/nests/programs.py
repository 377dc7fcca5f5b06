"""Writes a kernel of one or two nests from a seed."""

import itertools
import random
import re

from ..dtypes import I64
from ..programs import kernel_name
from ..statements import Lines, indent
from . import edges, gathers, products, sweeps, updates  # noqa: F401 (importing them adds their forms)
from .nest import FORMS, Nest

PAIR_SHARE = 0.1  # of kernels have two nests


def bind_sides(nest: Nest, lines: Lines) -> Lines:
    """Each side becomes the length of an array, in place or through a variable, or else a parameter."""
    text, starts = "\n".join(lines), []
    for side in nest.sides:
        lengths = [
            f"{array}.shape[{axis}]" if axis or nest.chance(0.5) else f"len({array})"
            for array in nest.arrays
            for axis, length in enumerate(array.shape)
            if length == side
        ]
        if not re.search(rf"\b{side}\b", text):
            continue
        if not lengths or nest.chance(0.15):
            nest.scalars[side] = I64, lambda draw, side=side: draw.sizes[side] or draw.rng.choice([0, 0, -1, -3])
        elif nest.chance(0.5):
            starts.append(f"{side} = {nest.pick(*lengths)}")
        else:
            text = re.sub(rf"\b{side}\b", nest.pick(*lengths), text)
    return starts + text.splitlines()


def write_nest(seed: int) -> tuple[list[Nest], str]:
    rng, numbers, name, body = random.Random(seed), itertools.count(1), kernel_name(seed), []
    nests = [Nest(name, rng, numbers) for _ in range(1 + (rng.random() < PAIR_SHARE))]
    for nest in nests:
        lines = rng.choices(list(FORMS), list(FORMS.values()))[0](nest)
        nest.has_prange = "prange" in "".join(lines + nest.helpers)
        if (not nest.results and nest.chance(0.1)) or any(line.strip() == "return" for line in lines):
            lines = [nest.helper(lines)]
        body += bind_sides(nest, lines)
    parameters = [f"{each}: Array{len(each.shape)}[{each.dtype}]" for nest in nests for each in nest.arrays]
    parameters += [f"{scalar}: {dtype}" for nest in nests for scalar, (dtype, _) in nest.scalars.items()]
    results = {variable: kind for nest in nests for variable, kind in nest.results.items()}
    kinds = ", ".join(results.values())
    head = f"def {name}({', '.join(parameters)}) -> {f'tuple[{kinds}]' if len(results) > 1 else kinds or None}:"
    body += [f"return {', '.join(results)}"] * bool(results)
    return nests, "\n".join([*(line for nest in nests for line in nest.helpers), "@kernel", head, *indent(body), ""])
