"""Compile-time code gives what CPython gives, or is refused. NDT_TEST_SCALE multiplies the number of samples."""

import random
import re
import sys
import warnings

import pytest
from driver import TESTS, Write, refuse, succeed
from probe import SCALE, ask, is_refusal


def programs(name: str) -> list[str]:
    return (TESTS / "front/programs" / name).read_text(encoding="utf-8").split("\n\n")


def cpython(program: str) -> str | None:
    """repr(result), or None after an exception."""
    names = {"__name__": __name__}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            exec(program, names)
            return repr(names["result"])
        except Exception:
            return None


def test_programs_that_must_give_the_same() -> None:
    texts = programs("same.txt")
    assert dict(zip(texts, ask("value", texts), strict=True)) == {text: cpython(text) for text in texts}


def test_programs_that_must_be_refused() -> None:
    texts = programs("refused.txt")
    for text, answer in zip(texts, ask("value", texts), strict=True):
        assert is_refusal(answer) and re.search("# refused: (.*)", text)[1] in answer["error"], (text, answer)


# A capital letter stands for a form of that sort: Integer, Real, Text, Collection, Pairs or Anything.
FORMS = {
    "I": "0; 1; 2; 3; -1; -7; 10; 255; True; False; 10**20; len(C); I + I; I * I; I // I; I % I; I >> I; I & I; "
    "I ^ I; ~I; int(R); int(T); int(T, I); round(R); round(I, I); abs(I); ord(T); T.find(T); T.count(T); "
    "(I).bit_length(); A == A; A < A; A in C; A is None; any(C); all(C); isinstance(A, (int, list)); "
    "T.startswith(T); T.endswith((T, T)); T.isdigit(); xs.index(A); xs.count(A); bool(A); not A",
    "R": "0.0; -0.0; 0.5; 2.5; -1.5; 0.1; 1e16; 1e-7; 1234.5678; 1e999; I / I; R + I; R * R; R / R; R // R; R % R; "
    "R ** R; R ** I; round(R, I); float(T); float(I); abs(R); -R",
    "T": "''; 'a'; 'ab c'; ' a,b '; 'é'; '12'; '-1_0'; '1e3'; '0x1f'; \"it's\"; '\\t\\xa0'; 'aXa'; T + T; T * 2; T[I]; "
    "T[I:I]; T[::-1]; str(A); repr(A); hex(I); bin(I); chr(I); T.strip(); T.rstrip(T); T.lstrip(T); T.title(); "
    "T.capitalize(); T.upper(); T.replace(T, T); T.replace(T, T, 1); T.join(C); T.zfill(5); T.ljust(4, T); "
    "T.removeprefix(T); T.removesuffix(T); '{}-{!r}'.format(A, A); '%s %r' % (A, A); '%s' % A",
    "C": "xs; d; it; []; (); [A, A]; (A, A, A); [I, I, I]; [R, I]; range(3); range(I % 5, I % 7, 2); T; P; {I, I}; "
    "sorted(set(C) - set(C)); list(C); tuple(C); sorted(C); sorted(C, key=str, reverse=True); reversed(C); "
    "map(str, C); filter(None, C); [A for v in C]; (v for v in C if A); [(v, w) for v in C for w in C]; C + C; "
    "C * 2; xs[I:I]; xs[::-2]; [*C, A]; T.split(); T.split(T); T.split(None, 1); d.values(); d.keys(); "
    "dict(P); divmod(I, I); divmod(R, I)",
    "P": "d.items(); zip(C, C); enumerate(C); {A: A, **d}; {v: A for v in C}; d | dict(P); [(A, A)]",
    "A": "I; I; R; T; T; C; None; min(C); max(C, default=A); max(A, A); min(C, key=str); sum(C); next(it, A); "
    "A or A; A and A; A if A else A; xs[I]; xs.pop(); d.get(A); d.pop(A, A); d.setdefault(A, A); d[A]",
}
STATEMENTS = (
    "x = A; xs.append(A); xs += C; xs *= 2; xs.insert(I, A); xs.remove(A); xs.sort(); xs.reverse(); xs[I] = A; "
    "d[A] = A; d.update(P); d |= dict(P); x, *xs = C; x, y = C; it = iter(C); for x in C: y = A"
)


def expand(rng: random.Random, form: str, depth: int) -> str:
    def part(letter: re.Match) -> str:
        choices = FORMS[letter[0]].split("; ")
        leaves = [choice for choice in choices if not re.search(r"\b[IRTCPA]\b", choice)] or choices[:4]
        chosen = rng.choice(choices if depth > 0 and rng.random() < 0.7 else leaves)
        return f"({expand(rng, chosen, depth - (len(chosen) > 1))})"

    return re.sub(r"\b[IRTCPA]\b", part, form)


def random_program(rng: random.Random) -> str:
    steps = [expand(rng, form, 1) for form in rng.choices(STATEMENTS.split("; "), k=rng.randrange(3))]
    start = "xs, d, it, x, y = [3, 1, 2], {1: 'a', 'b': 2.5}, iter([4, 0, 5]), 0, 0"
    return "\n".join(
        [start, *steps, f"result = {expand(rng, rng.choice('IRTCA'), rng.randint(1, 3))}, xs, d, x, y, list(it)"]
    )


def differences(texts: list[str]) -> list[tuple[str, str, str | None]]:
    """CPython sees only the programs that ran here, whose steps and memory are therefore bounded."""
    ran = [(text, answer) for text, answer in zip(texts, ask("value", texts), strict=True) if not is_refusal(answer)]
    assert len(ran) > len(texts) / 5
    found = [(text, answer, cpython(text)) for text, answer in ran]
    return sorted((row for row in found if row[1] != row[2]), key=lambda row: len(row[0]))


def test_random_programs() -> None:
    rng = random.Random(1)
    texts = [random_program(rng) for _ in range(2000 * SCALE)]
    # sum() adds floats more exactly from 3.12 on.
    comparable = [text for text in texts if sys.version_info >= (3, 12) or not re.search(r"sum\(.*[./]", text)]
    assert differences(comparable)[:5] == []


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="its real operands get no imaginary part, unlike NumPy's")
def test_complex_numbers() -> None:
    numbers = "0 2 True -1.5 0j 2j -0.5j 1+2j 3-4j -2+0j 1e300+1e300j".split()
    pairs = [f"({a}) {op} ({b})" for a in numbers for b in numbers[4:] for op in "+ - * / == != < //".split()]
    forms = """
        -Z; +Z; Z.real; Z.imag; Z.conjugate(); abs(Z); bool(Z); complex(Z); complex(Z, Z); Z ** 2; Z ** -1; Z ** 0;
        f"{Z:+.2f}|{Z:>12}|{Z:14.1e}"; Z in (2, 2j); {2: 0, 0: 1}.get(Z); isinstance(Z, complex); isinstance(Z, tuple);
        sum([Z, 1j]); list(Z); float(Z); cmath.sqrt(Z * Z.conjugate()); cmath.phase(Z); cmath.isclose(Z, 2j);
        cmath.isinf(Z); str(Z)
    """
    singles = [form.strip().replace("Z", f"({z})") for form in forms.split(";") for z in numbers[:-1]]
    texts = "1 -j (1+2e3J) +1.5-j inf+nanj 1+ 1+2 j1 (1j 0x1j 2j+1".split()
    sources = [*pairs, *singles, *(f"complex({text!r})" for text in texts)]
    sources = [f"import cmath\nresult = {source}" for source in sources]
    found = [None if is_refusal(answer) else answer for answer in ask("value", sources)]
    assert [row for row in zip(sources, found, map(cpython, sources), strict=True) if row[1] != row[2]] == []


def test_random_formats() -> None:
    rng = random.Random(2)
    values = "0 -5 1234567 True 2**70 0.0 -0.0 2.5 -1234.5678 1e16 1e-7 1e999 float('nan') 'é' 'text' None".split()
    specifier = [
        ["<", ">", "^", "=", "*<", "é^", "0="],
        "+- ",
        "#",
        "0",
        ["1", "9", "12"],
        ",_",
        [".0", ".3"],
        "sdxXobeEfFgG%",
    ]
    percent = ["-+ #0", "-+ #0", ["1", "9"], [".", ".0", ".3"]]

    def some(parts: list) -> str:
        return "".join(rng.choice(part) for part in parts if rng.random() < 0.4)

    texts = [f"result = format({rng.choice(values)}, '{some(specifier)}')" for _ in range(2000 * SCALE)]
    texts += [f"result = '%{some(percent)}{rng.choice('sradixXoeEfFgG')}' % {rng.choice(values)}" for _ in texts[::2]]
    assert differences(texts)[:5] == []


@pytest.mark.parametrize("use", ["PAIRS", "tuple(PAIRS)"])
def test_a_kernel_cannot_empty_a_global_iterator(write: Write, use: str) -> None:
    source = f"@kernel\ndef f() -> int:\n    n = 0\n    for a, b in {use}:\n        n += a * b\n    return n\n"
    assert "iterator" in refuse("check", write("a.py", f"from ndt import *\nPAIRS = zip((1, 2), (3, 4))\n{source}"))
    write("a.py", f"from ndt import *\nPAIRS = {{1: 3, 2: 4}}.items()\n{source}")
    assert succeed("run", "a.py", "f") == "11\n"


def error_places(*args: object) -> list[str]:
    return re.findall(r"(?m)^(\w+\.py:\d+):\d+: error", refuse("check", *args))


def test_independent_errors_are_all_reported_and_their_consequences_are_not(write: Write) -> None:
    lines = [
        "import scipy as sp  # error",
        "a = sp.zeros(3)",
        "b = a + 1",
        "sizes = []",
        "def first(): return sizes[0]",
        "sizes.append(1 // 0)  # error",
        "c = sizes[0]",
        "d = first()",
        "e = 2",
        "assert e == 3  # error",
        "f = absent  # error",
        "try:  # error",
        "    g = 1",
        "finally: pass",
        "h = g",
    ]
    write("a.py", "\n".join(lines))
    assert error_places("a.py") == [f"a.py:{n}" for n, line in enumerate(lines, 1) if line.endswith("# error")]


@pytest.mark.parametrize("fault", ["A = 1 // 0", "A = = 1"])
def test_a_module_that_fails_is_reported_once(write: Write, fault: str) -> None:
    write("b.py", fault)
    write("a.py", "import b\nfrom b import A\nB = b.A\nC = absent\n")
    assert error_places("a.py") == ["b.py:1", "a.py:4"]


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("try: pass\nfinally: pass", "'if'"),
        ("with a: pass", "without it"),
        ("match 1:\n    case 1: pass", "'elif'"),
        ("global a", "no declaration"),
        ("def f():\n    nonlocal a\nf()", "argument"),
        ("del a", "pop()"),
        ("def f():\n    yield 1\nf()", "generator expression"),
        ("await a", "directly"),
        ("async def f(): pass", "plain 'def'"),
        ("[a async for a in b]", "plain 'for'"),
        ("b''", "tuple of integers"),
        ("'\\N{DASH}'", "\\u"),
        ("'\\0'", "tuple of integers"),
        ("'\\ud800'", "whole character"),
        (str(2**126), "float"),
        ("import torch", "Array1"),
        ("import triton", "@kernel"),
        ("@vectorize\ndef f(): pass", "@kernel"),
        ("import os.path", "argument"),
        ("open('a')", "argument"),
        ("import absent", "-I"),
        ("a\xa0= 1", "plain space"),
        ("a = “b”", "straight quote"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_what_is_unsupported_comes_with_advice(write: Write, source: str, advice: str) -> None:
    assert advice in refuse("check", write("a.py", source)).partition("    help: ")[2]
