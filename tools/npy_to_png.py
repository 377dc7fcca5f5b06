"""Converts a .npy file of height x width x 3 bytes to a PNG, with the standard library alone."""

import argparse
import ast
import struct
import zlib
from pathlib import Path


def read_image(path: Path) -> tuple[int, int, bytes]:
    """Returns the height, the width and the pixels."""
    content = path.read_bytes()
    if not content.startswith(b"\x93NUMPY"):
        raise SystemExit(f"{path} is not a .npy file")
    header_start = 10 if content[6] == 1 else 12
    data_start = header_start + int.from_bytes(content[8:header_start], "little")
    header = ast.literal_eval(content[header_start:data_start].decode().strip())
    shape, pixels = header["shape"], content[data_start:]
    if header["descr"][1:] != "u1" or header["fortran_order"] or shape[2:] != (3,):
        raise SystemExit(f"{path} does not hold a row-major uint8 array of height x width x 3")
    if len(pixels) != shape[0] * shape[1] * 3:
        raise SystemExit(f"{path} does not hold as many bytes as its header says")
    return shape[0], shape[1], pixels


def chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def encode_png(height: int, width: int, pixels: bytes) -> bytes:
    bit_depth, truecolour, unfiltered = 8, 2, b"\0"
    header = struct.pack(">IIBBBBB", width, height, bit_depth, truecolour, 0, 0, 0)
    rows = b"".join(unfiltered + pixels[3 * width * i : 3 * width * (i + 1)] for i in range(height))
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("npy", type=Path)
    parser.add_argument("png", type=Path)
    args = parser.parse_args()
    args.png.write_bytes(encode_png(*read_image(args.npy)))


if __name__ == "__main__":
    main()
