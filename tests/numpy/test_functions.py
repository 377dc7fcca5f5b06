"""Each function of NumPy's that a kernel has gives what NumPy gives. A group of expressions is one kernel."""

import re

import ndt
import numpy as np
import pytest
from driver import ROOT

from fields.registry import assert_same

RNG = np.random.default_rng(0)
ARGUMENTS = {
    "a": RNG.standard_normal((5, 7)),
    "b": RNG.standard_normal((7, 6)).astype("f"),
    "t": RNG.standard_normal((3, 5, 7)),
    "v": RNG.uniform(0.1, 0.9, 7),
    "s": np.array([np.nan, -np.inf, -2.5, -0.0, 0.5, 1.5, np.inf]),
    "k": RNG.integers(-9, 9, (5, 7), dtype="i4"),
    "i": np.array([4, 0, 2, 2, 1, 3, 4]),
    "z": RNG.standard_normal((7, 7)) + 1j * RNG.standard_normal((7, 7)),
    "m": np.cov(RNG.standard_normal((40, 99))),
    "long": RNG.standard_normal((20_000, 3)),
    "n": 4,
}


def each(form, names):
    return "; ".join(form.format(name) for name in names.split())


GROUPS = {
    "making": """zeros((n, 2), np.int8); ones(n); full((2, n), 1.5); empty(n)[:0]; empty_like(a)[:0]; zeros_like(k)
        ones_like(b, shape=n); full_like(k, 2.7); array([[n, 2], [3, 4.5]]); asarray(k, float); ascontiguousarray(a.T)
        copy(a); astype(a * 9, np.int16); arange(n); arange(1, -n, -0.75); linspace(0, 1, n, endpoint=False)""",
    "matrices": """eye(n, 5, 1); identity(n); diag(v, -1); diag(a, 1); tril(a, 1); triu(t); meshgrid(v, i[:n])[0]
        meshgrid(v, i, indexing="ij")[1]; indices((2, n)); diagonal(t, 1, 1, 2); trace(a, -1)""",
    "shapes": """reshape(t, (-1, 3)); reshape(a.T, (5, 7)); ravel(t[:, ::2]); transpose(t, (1, 2, 0))
        swapaxes(t, 0, -1); moveaxis(t, 0, 2)
        expand_dims(a, (0, 2)); squeeze(t[:1], 0); flip(t, (0, 2)); fliplr(a); flipud(a)
        atleast_1d(n); atleast_2d(v); broadcast_to(v, (n, 7)); shape(a)[1]; ndim(t); size(t, 1); isscalar(n)""",
    "joining": """concatenate((a, k, a[:1])); concatenate([a, a], axis=-1); stack((v, i), 1); hstack((v, i))
        vstack((a, v)); column_stack((b, v)); append(a, n); repeat(a, 2, 0); repeat(v, i); tile(v, (2, 2))""",
    "edges": """roll(a, -9); roll(t, (1, n), (0, 2)); pad(a, ((1, 0), (2, n)), constant_values=3); """
    + each("pad(v, 9, '{}')", "edge wrap reflect symmetric"),
    "arithmetic": each("{}(k, i + 1)", "add subtract multiply divide true_divide floor_divide remainder mod fmod gcd")
    + "; divmod(k, -4)[1]; power(k, 3); pow(v, a); fmod(a, v); floor_divide(a, v); remainder(a, -v)",
    "signs": each("{}(s)", "negative positive reciprocal square sqrt cbrt abs absolute fabs sign signbit nan_to_num"),
    "rounding": each("{}(s)", "floor ceil trunc rint round") + "; around(a, 2); round(a * 99, -1); nextafter(b, 0)",
    "choosing": each("{}(s, a)", "maximum minimum fmax fmin copysign heaviside")
    + "; clip(a, -v, 0.5); clip(k, None, 2); where(k > 0, k, v); where(k)[1]",
    "logarithms": each("{}(v)", "exp exp2 expm1 log log2 log10 log1p sinh cosh tanh arcsinh arctanh asinh atanh")
    + "; arccosh(1 + v); acosh(1 + v); logaddexp(a, v)",
    "angles": each("{}(v)", "sin cos tan sinc arcsin arccos arctan asin acos atan degrees radians deg2rad rad2deg")
    + "; arctan2(a, v); atan2(k, i); hypot(a, v)",
    "logic": each(
        "{}(k, s)", "equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor"
    )
    + "; logical_not(s); isnan(s); isinf(s); isfinite(s); isclose(s, s + 1e-9); allclose(a, a + 1); array_equal(k, k)",
    "bits": each("{}(k, i)", "bitwise_and bitwise_or bitwise_xor left_shift right_shift")
    + "; bitwise_not(k); bitwise_invert(k > 0); invert(i)",
    "complex": "real(z); imag(z); conj(z); conjugate(a); angle(z); abs(z); sum(z, 0); prod(z, 0); var(z); matmul(z, z)",
    "sums": """sum(t, (0, 2)); sum(t, (0, 1), keepdims=True); sum(k > 0); prod(k, 1); mean(k, 0); var(b, 0, ddof=1)
        std(t, -1, keepdims=True); sum(long, 0); sum(a[:0], 0); nansum(s[2:6]); nanmean(s[::4]); count_nonzero(k, 0)""",
    "extremes": """min(k, 0); max(t, 1); amin(s); amax(a[:0], 0, initial=2); ptp(b, 0); argmin(k); argmax(k, 0)
        argmax(s); argmin(long, 0); any(k > 7, 0); all(k, 1); argmax(v) * b""",
    "scans": """cumsum(k); cumsum(t, 1); cumprod(a, -1); cumsum(long, 0); cumsum(long.T, 1); diff(k, 2, 0)
        maximum.accumulate(long); trapezoid(a, v); polyval(v, a)""",
    "statistics": """average(a, 1, v); cov(a); corrcoef(a, rowvar=False); bincount(i, v, 9); histogram(a, n)[0]
        histogram(v, 3, (0, 1), density=True)[0]; searchsorted(np.arange(n), a, "right")
        interp(a, np.arange(7), v)""",
    "indexing": """nonzero(k)[0]; flatnonzero(long > 2); argwhere(k > 4); take(a, i, 0); take(k, i)
        take_along_axis(a, i[None], 0); unravel_index(i, (2, 3))[1]; add.reduce(k); subtract.outer(v, i)""",
    "products": """matmul(a, b); matmul(t, b); matmul(a.T, v[:5]); dot(long[:, 0], long); dot(k, i); vdot(z, z)
        inner(a, a); outer(v, i); tensordot(t, a); kron(a, k[:2]); cross(long, v[:3])
        convolve(v, a[0, :3], "same"); correlate(v, v[:3])""",
    "large_products": """matmul(long[:400].repeat(8, 1), long[:500].repeat(8, 1).T)
        matmul(np.tile(b, (3, 67))[:, 1:].T, np.tile(b, (3, 65)))""",
    "norms": """linalg.norm(a); linalg.norm(t, axis=1, keepdims=True); linalg.norm(v, 3); linalg.norm(a, 1)
        linalg.norm(v, np.inf); linalg.norm(z, "fro")
        linalg.det(np.tile(t[:, :2, :3], (1, 2, 1))[:, :3] + np.eye(3))""",
    "elimination": "linalg.det(m); linalg.inv(m); linalg.solve(z, v); linalg.cholesky(m)",
}
QUICK = "making shapes arithmetic choosing sums".split()
BY_STATEMENT = {"copyto", "fill_diagonal", "result_type"}  # test_statements.py has these


def expressions_of(group):
    return [f"np.{each.strip()}" for each in re.split(r"[;\n]", GROUPS[group])]


@pytest.mark.parametrize("group", [pytest.param(g, marks=[pytest.mark.slow] * (g not in QUICK)) for g in GROUPS])
def test_a_group(group, target, tmp_path):
    expressions = expressions_of(group)
    body = "".join(f"        {each},\n" for each in expressions)
    path = tmp_path / f"{group}.py"
    heading = f"import numpy as np\nfrom ndt import kernel\n@kernel\ndef f({', '.join(ARGUMENTS)}):\n"
    path.write_text(f"{heading}    return (\n{body}    )\n")
    placed = [ndt.asarray(x, device=target) if isinstance(x, np.ndarray) else x for x in ARGUMENTS.values()]
    for expression, got in zip(expressions, ndt.load(path, target=target).f(*placed), strict=True):
        with np.errstate(all="ignore"):
            want = eval(expression, {"np": np, **ARGUMENTS})
        assert_same(got, want, lambda array: np.asarray(array.to("cpu")), expression)


def test_every_function_has_a_case_and_is_in_the_manual():
    offered = set()
    for path in ROOT.glob("stdlib/numpy/_*.py"):
        listed = re.search(r'(?s)\n__all__ = (["[].*)', path.read_text())
        if listed and path.stem not in ("_dtypes", "_syntax"):
            offered |= set(re.findall(r"\w+", listed[1])) - {"split"}
    assert len(offered) > 150
    tested = {name for group in GROUPS for each in expressions_of(group) for name in re.findall(r"np\.(\w+)", each)}
    assert offered - tested == BY_STATEMENT
    assert offered <= set(re.findall(r"`(\w+)`", (ROOT / "docs/numpy.md").read_text()))
