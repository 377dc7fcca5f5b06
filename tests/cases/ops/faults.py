# run: steps [1,6,27] => [0,8,111]
# raises: both [1] [0] => division by zero
# raises: steps [3,0,5] => 0 is not positive
from ndt import elementwise


@elementwise
def both(a: int, b: int) -> tuple[int, int]:
    return a // b, a % b


@elementwise
def steps(n: int) -> int:
    assert n > 0, f"{n} is not positive"
    count = 0
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        count += 1
    return count
