# run: round_both [0.1,0.7] => a = [0.10000000149011612, 0.699999988079071]
# run: round_both [-0.0,-1e-300] => a = [-0.0, -0.0]
"""Two neighbouring doubles that go to f32 and straight back, whose rounding gcc 12 would skip."""

from ndt import Array1, f32, kernel


@kernel
def round_both(a: Array1[float]) -> None:
    if a.strides[0] == 1:
        first, second = f32(a[0]), f32(a[1])
        a[0], a[1] = first, second
