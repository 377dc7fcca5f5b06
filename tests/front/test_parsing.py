"""The parser accepts, refuses and groups as CPython's does. NDT_TEST_SCALE multiplies the number of samples."""

import ast
import random
import re
import sys
import warnings

import pytest
from driver import KERNELS
from probe import SCALE, ask, each, is_refusal

MODERN = sys.version_info >= (3, 12)
REFUSED = "refused"


def joined(tree: object) -> object:
    """A tree with no empty or adjacent plain parts in its f-strings: CPython's versions differ there."""
    if not isinstance(tree, list):
        return tree
    parts = []
    for part in map(joined, tree):
        is_text = tree[0] == "f" and part[0] == "str"
        if is_text and parts[-1][0] == "str":
            parts[-1] = ["str", parts[-1][1] + part[1]]
        elif not is_text or part[1]:
            parts.append(part)
    return parts


def as_read(source: str) -> str:
    """As from a file, where every line ending is alike."""
    return re.sub(r"\r\n?", "\n", source)


def verdict(source: str) -> object:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            module = ast.parse(as_read(source))
        except SyntaxError:
            return REFUSED
    return joined(each(module.body))


def compiles(source: str) -> bool:
    """False for what CPython parses and then refuses, such as `*a = 1`. The parser may refuse that too."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(as_read(source), "a.py", "exec")
        except SyntaxError:
            return False
    return True


def disagreements(sources: list[str]) -> list[tuple[str, object]]:
    found = []
    for source, answer in zip(sources, ask("tree", sources), strict=True):
        if compiles(source) if is_refusal(answer) else joined(answer) != verdict(source):
            found.append((source, answer if is_refusal(answer) else verdict(source) == REFUSED))
    return sorted(found, key=lambda pair: len(pair[0]))


def assert_agreement(sources: list[str]) -> None:
    valid = sum(verdict(source) != REFUSED for source in sources[:300])
    assert 15 < valid < 285, "the samples should hold both good and bad code"
    assert disagreements(sources)[:10] == []


BINARY = "+ - * / // % ** @ << >> & ^ | & ^ | < <= > >= == != in is and or".split() + ["not in", "is not"]
ATOMS = "a b c é print type match 1 0 2.5 0x1F 1e3 's' None True ... () [] {}".split() + ["f'{a}'"]
# E is an expression and T a target. None has parentheses to keep its parts together.
SHAPES = [
    *["-E", "+E", "~E", "not E", "(E)", "(E)", "E if E else E", "E if E else E", "lambda: E", "lambda p, q=E: E"],
    *["(n := E)", "n := E", "*E", "E, E", "(E,)", "[E, E]", "[*E, E]", "{E, E}", "{E: E, **E}", "E.x"],
    *["E(E)", "E(*E, k=E)", "E(E, **E)", "E[E]", "E[E:E]", "E[::E, E]", "[E for T in E]", "(E for T in E if E)"],
    *["{E: E for T in E for T in E}", "E(E for T in E)", "{E for T in E if E if E}"],
]
TARGETS = ["a", "a", "a, b", "(a, [b, *c])", "(a).x", "b[E]", "type(a).b", "(a)", "*a, b"]
PLACES = ["x = E", "x = E", "E", "T = T = E", "T += E", "if E: pass", "for T in E: pass", "x: E = E", "assert E, E"]
PLACES += ["def f(p: E = E) -> E: return E", "@E\ndef f(): pass", "while E: raise E", "class C(E): pass"]
PLACES += ["type X[U: E] = E", "def f[U: E](): pass", "x = f'{ E }'"] if MODERN else []


def expand(rng: random.Random, shape: str, depth: int) -> str:
    def part(letter: re.Match) -> str:
        if letter[0] == "T":
            return expand(rng, rng.choice(TARGETS), 0)
        if depth == 0 or rng.random() < 0.25:
            return rng.choice(ATOMS)
        return expand(rng, f"E {rng.choice(BINARY)} E" if rng.random() < 0.55 else rng.choice(SHAPES), depth - 1)

    return re.sub(r"\b[ET]\b", part, shape)


def test_expressions_of_every_form() -> None:
    rng = random.Random(1)
    sources = [expand(rng, rng.choice(PLACES), rng.randint(1, 4)) + "\n" for _ in range(3000 * SCALE)]
    # Before 3.11 a subscript could not hold a starred expression.
    assert_agreement([text for text in sources if sys.version_info >= (3, 11) or not re.search(r"\[.*\*", text)])


def test_every_pair_of_operators() -> None:
    forms = [f"{{}} {op} b" for op in BINARY] + ["{} if b else c", "c if b else {}", "lambda: {}", "{}.b", "{}(b)"]
    forms += [f"b {op} {{}}" for op in BINARY] + [f"{op} {{}}" for op in ("-", "+", "~", "not", "n :=", "*")]
    forms = sorted(set(forms))
    assert disagreements([f"[{outer.format(inner.format('a'))}]\n" for outer in forms for inner in forms])[:10] == []


SAMPLE = '''\
import a.b as c, d
from . import (e as f,
    g)
@decorator(1)
def h(i: list[int] = [1, 2], /, j=lambda k={1: 2}: k, *l, m: "n", **o) -> tuple[int, int]:
    """text
  more"""
    if i: j = 1; j += 2
    elif (j +
          2):  # comment
        for p, q in r:
            continue
        else:
            s = {1: 2,
                 3: 4}
    else:
        while t: break
    return i + \\
        j
class U(V):
    w: int = 0
try:
    x = 'y' "z"
except A as b:
    raise c from d
else:
    del e, f[0]
finally:
    with g as h, i:
        assert j, k
match l:
    case [1, m] if m: pass
    case _:
        global n
'''
LAYOUT = [" ", "  ", "    ", "\t", "\f", "\n", "\n\n", "\r", "\r\n", "\\\n", "\\", " # c\n", "#", "\n  # c\n", ";", ":"]


def excerpts() -> list[str]:
    """Short valid files: runs of top-level statements from the sample and, in a long run, from the kernel files."""
    kernels = sorted(KERNELS.glob("*.py")) if SCALE > 1 else []
    texts = [SAMPLE] * 20 + [path.read_text(encoding="utf-8") for path in kernels]
    pieces = [piece for text in texts for piece in re.split(r"\n\n\n|(?=^class |^try|^match|^@dec)", text, flags=re.M)]
    # CPython's versions disagree on where a line may break in an f-string.
    return [piece + "\n" for piece in pieces if verdict(piece) != REFUSED and 'f"' not in piece]


def change_layout(rng: random.Random, text: str) -> str:
    lines = text.splitlines(keepends=True)
    at = rng.randrange(len(lines))
    match rng.randrange(6):
        case 0:
            lines[at] = rng.choice(LAYOUT) + lines[at]
        case 1:
            lines[at] = lines[at].replace(" " * rng.choice([1, 4, 8]), rng.choice(["", "\t", " \t"]), 1)
        case 2:
            lines[at] = rng.choice(["\n", lines[at].rstrip("\n"), lines[at] * 2, rng.choice(lines)])
        case 3:
            return rng.choice(
                [text.replace("\n", rng.choice(["\r", "\r\n"])), "".join(lines[: at + 1]).rstrip() or "#"]
            )
        case _:
            place = rng.randrange(len(lines[at]) + 1)
            lines[at] = lines[at][:place] + rng.choice(LAYOUT) + lines[at][place:]
    return "".join(lines) or "#"


def test_layouts() -> None:
    rng, valid = random.Random(2), excerpts()
    sources = [rng.choice(valid) for _ in range(1500 * SCALE)]
    for _ in range(3):
        sources = [change_layout(rng, text) if rng.random() < 0.6 else text for text in sources]
    assert_agreement(sources)


def test_changed_tokens() -> None:
    """The insides of a statement that kernel files cannot use are checked only loosely, so none is here."""
    rng = random.Random(3)
    valid = [text for text in excerpts() if not re.search(r"(?m)^(try|match)", text)]
    spare = "* ** / , = := : . ( ) [ ] as if else for in not lambda from import yield None -> @ 1 _".split()
    sources = []
    for _ in range(1500 * SCALE):
        tokens = re.findall(r"\w+|\s+|.", rng.choice(valid))
        at = rng.randrange(len(tokens))
        tokens[at : at + rng.randrange(3)] = rng.choice([[], [rng.choice(spare)], [rng.choice(tokens)]])
        sources.append("".join(tokens))
    assert_agreement([text for text in sources if MODERN or not re.search(r"(def|class) \w+\s*\[|\bf[\"']", text)])


def test_numbers() -> None:
    rng = random.Random(4)
    pieces = [*"000112789__..eEjxXobfL+-", "if 1 else 2", "9" * 19]
    assert_agreement(["x = " + "".join(rng.choices(pieces, k=rng.randint(1, 6))) for _ in range(3000 * SCALE)])


def test_strings() -> None:
    rng = random.Random(5)
    pieces = [*"\\\\\\'\"\n anxuU0178é", "\\x41", "\\u00e9", "\\U0001F600", "\\ud800", "'''", "{{", "}}"]
    prefixes = ["", "", "r", "b", "u", "R", "Rb", "ur", "bu"]

    def literal(prefix: str, parts: list[str]) -> str:
        quote = rng.choice(["'", '"', "'''", '"""'])
        return prefix + quote + "".join(rng.choices(parts, k=rng.randrange(5))) + quote

    fields = ["{a}", "{a!r}", "{a = }", "{a:>{b}}", "{a:=5}", "{a!=b}", "{(a:=1)}", "{a,}", "{a=!s:3}", "{}", "{a!z}"]
    fields += ["{{", "}}", " ", "\\n", "{a b}", "{a=b}", "{a;}", "{lambda: 1}"]
    fields += ["{a['k']}", '{f"{a}"}', "{a # c\n}", "{a!r }", "{", "}", "\\{a}"] if MODERN else []
    sources = [" ".join(literal(rng.choice(prefixes), pieces) for _ in range(n % 2 + 1)) for n in range(2000 * SCALE)]
    assert_agreement(sources + [literal(rng.choice(["f", "rf", "F"]), fields) for _ in range(1000 * SCALE)])


GOOD = [
    "a ^ b & c",
    "[*a ^ b & c, (d := e ^ f & g), *None]",
    "(a := b if c else d)",
    "x = *f(a), c",
    "x = *[a], *(b), *'c'",
    "type(a).b = 1",
    'f"{x:=5}"',
    "# comment\rx = 1",
    "if a:\n    b = (1 +\n2)",
    "if a:\n    b = [1,\n# comment\n    2]",
    "x: A[T, s[0] * 2]",
    "x: A[T][U]",
    "x: a.B[T] | C",
    "def f(x: A[:, ::1]) -> A[T][U]: pass",
    "print(a, file=b); exec(c); match[0] = case; type = 1",
    "ﬁ = ℌ",
    "# comment\n" * 10000 + "x = 1",
    "if a:\n" + " " * 300 + "b",
    "async def f():\n    async for a in b: await c\n    else: pass\n    async with d: yield\n    [e async for e in g]",
]
BAD = [
    " a",
    "if a:\n        b\n    c",
    "if a:\nb",
    "a = 1 +\n2",
    'print "x"',
    "exec 'x'",
    "a <> b",
    "010",
    "10L",
    "1_",
    "f(a=1, b)",
    "def f(a=1, b): pass",
    "a = b += 1",
    "a\u200b = 1",
    "x = class",
    "def f(:\n    pass",
    "def f(*): pass",
    "def f(**a, b): pass",
    "f(,)",
    "f(**a, *b)",
    "from a import b.c",
    "import a,",
    "raise a, b",
    "try:\n    a",
    "else:\n    a",
    "@a\nb",
    "if a: if b: c",
    "a;;",
    "match a:;\n    case _: b",
    "9" * 40 + "L",
    "'\\N'",
    "with a:\n    010",
]


@pytest.mark.parametrize("source", GOOD + BAD, ids=lambda source: ascii(source[:30]))
def test_known_faults_of_the_grammar(source: str) -> None:
    assert compiles(source) == (source in GOOD)
    assert disagreements([source]) == []
