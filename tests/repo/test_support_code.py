"""A module gets only the support code that it names, in any order, so each piece must name all that it needs."""

import re

from driver import ROOT

SHARED = [ROOT / f"runtime/base/{name}.h" for name in ("cpu_features", "reach", "stack")]
FILES = [*(ROOT / "transpiler/emit/support").rglob("*.*h"), *SHARED]
NAME = r"\b(?:ndt|NDT)_\w+"


def read_pieces() -> list[tuple[str, set[str]]]:
    """Each piece's name, and the names in its code and its `//+` line."""
    pieces = []
    for path in FILES:
        for name, text in re.findall(r"(?m)^//: (\w+).*\n((?:.+\n)*)", path.read_text()):
            pieces.append((name, set(re.findall(NAME, re.sub(r'"(?:\\.|[^"\\\n])*"|//(?!\+).*', "", text)))))
    return pieces


def test_a_name_that_two_pieces_share_comes_from_one_that_both_need() -> None:
    pieces = read_pieces()
    names = {name for name, _ in pieces}
    assert len(names) > 150

    def piece_of(name: str) -> str | None:
        forms = name, re.sub(r"_[a-z]+\d+$|_bool$", "_T", name), re.sub(r"_T$", "_f32", name)
        return next((each for each in forms if each in names), None)

    def needed_by(start: str, words: set[str]) -> set[str]:
        found, pending = {start}, list(words)
        while pending:
            if (piece := piece_of(pending.pop())) and piece not in found:
                found.add(piece)
                pending += [word for name, used in pieces if name == piece for word in used]
        return found

    from_outside = {
        *re.findall(NAME, (ROOT / "runtime/include/ndt_abi.h").read_text()),
        "ndt_sites",
        "ndt_f16",
        "ndt_bf16",
    }
    others = {word for _, words in pieces for word in words if not piece_of(word)} - from_outside
    needs = [(words, needed_by(name, words)) for name, words in pieces]
    for word in sorted(others):
        holders = {name for name, words in pieces if word in words}
        common = holders.intersection(*(needed for words, needed in needs if word in words))
        assert common, f"{word} is used by {sorted(holders)}, and needs a piece of its own"
