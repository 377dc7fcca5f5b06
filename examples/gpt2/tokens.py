"""Turns text into GPT-2's tokens, or the tokens on standard input back into text as they come."""

import argparse
import sys
from pathlib import Path

from tokenizers import Tokenizer


def decode(tokenizer: Tokenizer) -> None:
    pending: list[int] = []
    for line in sys.stdin:
        pending += map(int, line.split())
        text = tokenizer.decode(pending)
        if not text.endswith("\N{REPLACEMENT CHARACTER}"):  # or a character's other bytes may be in the next token
            print(text, end="", flush=True)
            pending = []
    print(tokenizer.decode(pending))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as convert.py wrote it")
    parser.add_argument("text", nargs="?", help="to encode; with none, it decodes")
    arguments = parser.parse_args()
    if not (path := arguments.folder / "tokenizer.json").is_file():
        parser.error(f"there is no {path}")
    if arguments.text is None:
        decode(Tokenizer.from_file(str(path)))
    else:
        print(*Tokenizer.from_file(str(path)).encode(arguments.text).ids)
