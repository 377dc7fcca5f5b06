"""Writes a fuzz target's first inputs: python3 seeds.py front|npy FOLDER."""

import itertools
import re
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
TESTS = HERE.parent


def front() -> Iterator[bytes]:
    """Each kernel file, and each of its definitions alone, since a small input mutates to more effect."""
    for path in sorted(
        [*TESTS.glob("cases/**/*.py"), *TESTS.glob("support/kernels/*.py"), *TESTS.parent.glob("examples/*.py")]
    ):
        text = re.sub(rb"(?m)^#.*\n", b"", path.read_bytes())
        yield text
        head, *definitions = text.split(b"\n\n\n")
        yield from (head + b"\n" + definition + b"\n" for definition in definitions)
    yield b"from p.a import *\nimport p.b as b\nX = A + b.B\n#file p/a.py\nfrom .b import B as A\n#file p/b.py\nB = 1\n"
    for path in TESTS.glob("front/programs/*.txt"):
        yield from path.read_bytes().split(b"\n\n")


def npy() -> Iterator[bytes]:
    shapes = {"()": 1, "(0,)": 0, "(3,)": 3, "(2, 3, 2)": 12}
    for version, descr, fortran, shape in itertools.product((1, 2), ("|b1", "<i4", ">f8"), (False, True), shapes):
        header = f"{{'descr': '{descr}', 'fortran_order': {fortran}, 'shape': {shape}, }}\n".encode()
        length = struct.pack("<H" if version == 1 else "<I", len(header))
        yield b"\x93NUMPY" + bytes([version, 0]) + length + header + bytes(range(shapes[shape] * int(descr[2])))


if __name__ == "__main__":
    target, folder = sys.argv[1:]
    findings = [path.read_bytes() for path in sorted(HERE.glob(f"findings/{target}-*"))]
    for number, seed in enumerate([*{"front": front, "npy": npy}[target](), *findings]):
        Path(folder, f"seed-{number}").write_bytes(seed)
