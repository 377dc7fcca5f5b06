"""Mistakes around a prange that is repeated."""

from ndt import Array1, kernel, prange


@kernel
def assigned_for_swapped(a: Array1[float], b: Array1[float], steps: int) -> None:
    for _ in range(steps):
        for i in prange(1, len(a) - 1):
            b[i] = a[i - 1] + a[i + 1]  # refused: would race
        a = b


@kernel
def promised_at_run_time(a: Array1[float], is_sound: bool) -> None:
    for i in prange(len(a), independent=is_sound):  # refused: known at compile time
        a[i] = 0
