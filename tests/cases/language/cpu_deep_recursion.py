# run: depth 20000 => 20000
from ndt import kernel


@kernel
def depth(n: int) -> int:
    return depth(n - 1) + 1 if n else 0
