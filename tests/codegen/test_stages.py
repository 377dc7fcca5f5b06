"""The IR can be printed after each stage, and shows what that stage has done."""

from driver import Write, refuse, succeed

SOURCE = """\
from ndt import Array1, f32, kernel, prange

@kernel
def total(x: Array1[f32], y: Array1[f32]) -> f32:
    result = 0.0
    for i in prange(len(x)):
        result += y[i]
    return result
"""


def test_each_stage(write: Write) -> None:
    path = write("k.py", SOURCE)
    checked, transformed, lowered = (
        succeed("emit", path, "--stage", name) for name in ("checked", "transformed", "lowered")
    )
    assert "for parallel i:i64 " in checked and "(element?:f32 y" in checked and "reducing" not in checked
    assert "reducing result" in transformed and "(element:f32 y" in transformed
    assert "function total_stays_in_bounds" in transformed
    assert "[threads]" in lowered and "[simd]" in lowered
    assert "parallel" not in lowered and "(element" not in lowered
    assert succeed("emit", path, "--ir") == transformed
    assert "launch total_grid" in succeed("emit", path, "--stage", "lowered", "--target", "cuda")


def test_refusals(write: Write) -> None:
    assert "unknown stage 'parsed'" in refuse("emit", write("k.py", SOURCE), "--stage", "parsed", status=2)
    assert "k.py:7" in refuse("emit", write("k.py", SOURCE.replace("y[i]", "z")), "--stage", "checked")
