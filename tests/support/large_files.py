"""Kernel files that are past a limit, and families of files that grow. tools/bench times them too."""

from collections.abc import Callable
from pathlib import Path

Files = dict[str, str]  # the first is the one compiled

FULL = (8 << 20) - 200
HEAD = "from ndt import *\n"
KERNEL = HEAD + "@kernel\ndef f(x: int) -> int:\n"


def save(folder: Path, content: str | Files) -> Path:
    files = {"a.py": content} if isinstance(content, str) else content
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder / next(iter(files))


def fill(unit: str, before: str = "", after: str = "", size: int = FULL) -> str:
    return before + unit * (size // len(unit)) + after + "\n"


def lines(form: str, count: int) -> str:
    """`form` for each number, with @@ as the number and @+ as the next."""
    return "".join(form.replace("@@", str(i)).replace("@+", str(i + 1)) for i in range(count))


def forever(statement: str, setup: str = "") -> str:
    return f"{setup}\nwhile True:\n    {statement}\n"


def nested_blocks(depth: int) -> str:
    return "".join(" " * i + "if 1:\n" for i in range(depth)) + " " * depth + "pass\n"


def import_chain(depth: int) -> Files:
    return {f"m{i}.py": f"import m{i + 1}\n" if i < depth else "" for i in range(depth + 1)}


def elif_chain(count: int) -> str:
    return "    if x < 0:\n        x = 1\n" + lines("    elif x == @@:\n        x = @+\n", count)


SPENT = "steps|out of memory"
TEXT = "s = 'a' * 10**6; t = s + 'b'"
ALMOST = 495_000  # tokens, which is just inside the limit

# For each: what makes the file or files, and a pattern for the refusal. These are refused at once.
QUICK: dict[str, tuple[Callable[[], str | Files], str]] = {
    "size of an import": (lambda: {"a.py": "import b\n", "b.py": "#" * (8 << 20) + "\n"}, "at most 8 MiB"),
    "brackets": (lambda: fill("(", "x = "), "more than 200 deep"),
    "blocks": (lambda: nested_blocks(100), "more than 100 deep"),
    "expression": (lambda: "x = 1" + "+1" * 1000, "more than 1000 deep"),
    "f-strings": (lambda: fill("f'{", "x = "), "more than 10 deep"),
    "specifiers": (lambda: fill("{1:", "x = f'"), "nested too deeply"),
    "branches": (lambda: KERNEL + elif_chain(1001), "at most 1000 'elif'"),
    "parameters": (lambda: f"def f({lines('a@@, ', 1001)}): pass", "at most 1000 parameters"),
    "name": (lambda: fill("a"), "at most 1000 bytes"),
    "integer": (lambda: fill("9"), r"2\*\*126"),
    "power": (lambda: "x = 9**9**9", r"2\*\*126"),
    "tokens": (lambda: fill("1,", "x = [", "]"), "500000 tokens"),
    "bad lines": (lambda: fill("= =\n", size=100_000), "stopped after 20 errors"),
    "errors in one line": (lambda: fill("a b ", size=400_000), "invalid syntax"),
    "import depth": (lambda: import_chain(101), "more than 100 deep"),
    "import cycle": (lambda: {"a.py": "from b import B\nA = 1\n", "b.py": "from a import A\nB = 1\n"}, "circular"),
    "recursion": (lambda: "def f(): return f()\nf()", "more than 500 calls"),
    "chain of iterators": (lambda: "g = [1]\nfor _ in range(10**5): g = zip(g)\nnext(g)", "nested too deeply"),
    "nested lists": (lambda: "a = b = []\nfor _ in range(10**5): a, b = [a], [b]\na == b", "nested too deeply"),
    "repetition": (lambda: "x = [0] * 10**12", "steps"),
    "long range": (lambda: "x = list(range(10**18))", "steps"),
    "format width": (lambda: "x = f'{1:999999999999}'", "steps"),
    "format precision": (lambda: "x = '%.999999999f' % 1", "not supported"),
    "padding": (lambda: "x = ''.ljust(10**12)", "steps"),
    "instances of a kernel": (lambda: HEAD + "@kernel\ndef f[A: Int, B: Int, C: Int, D: Int, E: Int](): pass", "4096"),
    "instance depth": (lambda: KERNEL + "    return g[0](x)\ndef g[N](x): return g[N + 1](x)\n", "200 deep"),
}

# These run until their steps or memory are spent, or nearly fill the parser.
SLOW: dict[str, tuple[Callable[[], str | Files], str]] = {
    "endless loop": (lambda: forever("pass"), "steps"),
    "string doubling": (lambda: forever("s += s", "s = 'a'"), SPENT),
    "list doubling": (lambda: forever("s += s", "s = [1]"), SPENT),
    "shared tuples": (lambda: "t = ()\nfor _ in range(45): t = (t, t)\nx = {t}", SPENT),
    "text of shared lists": (lambda: "t = [0.1 + 0.2]\nfor _ in range(45): t = [t, t]\nx = str(t)", SPENT),
    "growing dict": (lambda: forever("d[i := i + 1] = i", "d, i = {}, 0"), SPENT),
    "calls": (lambda: "def f(n): return n and f(n - 1) + f(n - 1)\nf(99)", SPENT),
    "builtin calls": (lambda: forever("max(1, 2)"), SPENT),
    "sorting": (lambda: forever("sorted(s)", "s = [i * 7919 % 10007 for i in range(10**5)]"), SPENT),
    "length of text": (lambda: forever("len(s)", TEXT), SPENT),
    "search of text": (lambda: forever("u in s", TEXT + "; u = 'a' * 100 + 'b'"), SPENT),
    "comparing text": (lambda: forever("s < t", TEXT), SPENT),
    "stripping": (lambda: forever("s.strip(u)", TEXT + "; u = 'b' * 100 + 'a'"), SPENT),
    "splitting": (lambda: forever("s.split('a')", TEXT), SPENT),
    "replacing": (lambda: "s = 'a' * 10**6\ns.replace('a', s)", SPENT),
    "quoting": (lambda: forever("repr(s)", "s = '\\x01' * 10**6"), SPENT),
    "wide formats": (lambda: forever("f'{1:1000000}'"), SPENT),
    "long formats": (lambda: forever("f'{5e-324:.1000e}'"), SPENT),
    "large floats": (lambda: forever("f'{1.7e308:e}{1.7976931348623157e308}'"), SPENT),
    "remainders": (lambda: forever("1e308 % 3e-308"), SPENT),
    "quotients": (lambda: forever("1 / n", "n = 3**79"), SPENT),
    "powers": (lambda: forever("1**n", "n = 3**79"), SPENT),
    "long names": (lambda: forever(f"{'a' * 1000} = 1"), SPENT),
    "repeated imports": (lambda: {"a.py": forever("import p.b"), "p/b.py": ""}, SPENT),
    "repeated star imports": (lambda: forever("from ndt import *"), SPENT),
    "many modules": (
        lambda: {"a.py": lines("import m@@\n", 10_001)} | {f"m{i}.py": "" for i in range(10_001)},
        "10000",
    ),
    "large imports": (lambda: {"a.py": lines("import m@@\n", 12)} | {f"m{i}.py": fill("\n") for i in range(12)}, SPENT),
    "type doubling": (lambda: KERNEL + "    return g(x)\ndef g(x): return g((x, x))\n", "at most 65536 values"),
    "many instances": (
        lambda: KERNEL + "    return g[1]()\ndef g[N](): return 1 if N > 2**40 else g[2 * N]() + g[2 * N + 1]()\n",
        "100000 instances|" + SPENT,
    ),
    "short lines": (lambda: fill("x\n"), "tokens"),
    "f-string fields": (lambda: fill("{x}", "x = f'", "'"), "tokens"),
    "nested long strings": (lambda: fill("a", "x = " + "f'{" * 9 + "'", "'" + "}'" * 9 + " +"), "invalid syntax"),
    "long sum": (lambda: fill("+1", "x = 1", size=ALMOST), "nested|memory"),
    "long negation": (lambda: fill("-", "x = ", "1", size=ALMOST), "nested|memory"),
    "long power": (lambda: fill("a**", "x = ", "1", size=ALMOST * 3 // 2), "nested|memory"),
    "long lambda": (lambda: fill("lambda:", "x = ", "1", size=ALMOST * 3), "nested|memory"),
    "long calls": (lambda: fill("()", "f", size=ALMOST), "nested|memory"),
    "long targets": (lambda: fill("a,", "", "= = 1", size=ALMOST), "invalid syntax|memory"),
    "long brackets": (lambda: fill("(" * 150 + "a" + ")" * 150 + ",", "", "= = 1", size=ALMOST), "invalid|memory"),
    "table with a last error": (lambda: fill("1,", "x = [", "1 1]", size=ALMOST), "invalid syntax|memory"),
    "table with many errors": (lambda: fill("1," * 40 + ",", "x = [", "]", size=ALMOST), "invalid syntax|memory"),
    "lines with a last error": (lambda: fill("x\n", "", "= =", size=ALMOST), "invalid syntax|memory"),
    "long line after much memory": (
        lambda: {"a.py": "x = [0] * 19_000_000\nimport b\n", "b.py": fill("1,", "x = [", "]", size=ALMOST)},
        SPENT,
    ),
}

# For each: a size that takes a measurable time, and what makes a file of any size. Only the errors' are refused.
GROWING: dict[str, tuple[int, Callable[[int], str | Files]]] = {
    "kernels": (500, lambda n: HEAD + lines("@kernel\ndef f@@(x: int) -> int:\n    return x + @@\n", n)),
    "helpers": (
        1000,
        lambda n: KERNEL + lines("    x += g@@(x)\n", n) + "    return x\n" + lines("def g@@(x): return x\n", n),
    ),
    "statements": (2000, lambda n: KERNEL + lines("    x = x * 3 + @@\n", n) + "    return x\n"),
    "locals": (2000, lambda n: KERNEL + "    v0 = x\n" + lines("    v@+ = v@@ + 1\n", n) + f"    return v{n}\n"),
    "branches": (
        1000,
        lambda n: KERNEL + lines("    if x > @@:\n        v@@ = x\n        x -= v@@\n", n) + "    return x\n",
    ),
    "loops": (500, lambda n: KERNEL + lines("    for i@@ in range(x):\n        x += i@@\n", n) + "    return x\n"),
    "parallel loops": (
        100,
        lambda n: (
            HEAD + "@kernel\ndef f(a: Array1[f32]):\n" + lines("    for i in prange(len(a)):\n        a[i] += @@\n", n)
        ),
    ),
    "unrolling": (400, lambda n: KERNEL + f"    for k in tuple(range({n})):\n        x = x * 3 + k\n    return x\n"),
    "elif chain": (100, lambda n: KERNEL + elif_chain(n) + "    return x\n"),
    "table": (20_000, lambda n: KERNEL + f"    return T[x]\nT = ({lines('@@, ', n)})\n"),
    "membership": (90, lambda n: KERNEL + f"    return x in ({lines('@@, ', n)})\n"),
    "dict": (10_000, lambda n: f"D = {{{lines('@@: @+, ', n)}}}\n"),
    "keywords": (10_000, lambda n: f"D = dict({lines('a@@=1, ', n)})\n"),
    "globals": (8000, lambda n: "v0 = 0\n" + lines("v@+ = v@@ + 1\n", n)),
    "one line": (10_000, lambda n: lines("v@@ = 1; ", n)),
    "comments": (50_000, lambda n: "x = [\n" + "    # a comment\n" * n + "]\n"),
    "f-string": (10_000, lambda n: "x = f'" + "{1} " * n + "'\n"),
    "imports": (900, lambda n: {"a.py": lines("import m@@\n", n)} | {f"m{i}.py": "X = 1\n" for i in range(n)}),
    "errors in a kernel": (1000, lambda n: KERNEL + lines("    v@@ = absent@@\n", n) + "    return x\n"),
    "errors in kernels": (1000, lambda n: HEAD + lines("@kernel\ndef f@@() -> int:\n    return absent@@\n", n)),
}
