from ndt import Array1, kernel, prange


@kernel
def breaks(x: Array1[int]) -> None:
    for i in prange(len(x)):
        if x[i]:
            break  # refused: prange


@kernel
def returns(x: Array1[int]) -> int:
    for i in prange(len(x)):
        for _ in range(3):
            return i  # refused: prange
    return -1


@kernel
def reads_partial_sum(x: Array1[int]) -> None:
    total = 0
    for i in prange(len(x)):
        total += x[i]
        x[i] = total  # refused: total


@kernel
def two_operators(x: Array1[int]) -> int:
    total = 0
    for i in prange(len(x)):
        total += x[i]
        total *= 2  # refused: total
    return total


@kernel
def private_escapes(x: Array1[int]) -> int:
    for i in prange(len(x)):
        item = x[i]
    return item  # refused: item


@kernel
def carried(x: Array1[int]) -> None:
    for i in prange(len(x)):
        if i:
            x[i] = previous  # refused: previous
        previous = x[i]


@kernel
def writes_parameter(x: Array1[int], n: int) -> None:
    for i in prange(len(x)):
        n = x[i]  # refused: 'n'


@kernel
def zero_step(x: Array1[int]) -> None:
    for i in prange(0, 4, 0):  # refused: zero
        x[i] = 0


@kernel
def position_of_the_largest(x: Array1[int]) -> int:
    top, at = 0, 0
    for i in prange(len(x)):
        if x[i] > top:
            top = x[i]  # refused: 'top' is set outside
            at = i  # refused: 'at' is set outside
    return at


@kernel
def recurrences(x: Array1[float]) -> float:
    smooth, quotient, flipped = 0.0, 1.0, 0.0
    for i in prange(len(x)):
        smooth = 0.9 * smooth + x[i]  # refused: 'smooth'
        quotient /= x[i]  # refused: 'quotient'
        flipped = x[i] - flipped  # refused: 'flipped'
    return smooth + quotient + flipped


@kernel
def two_constants(x: Array1[int]) -> int:
    status = 0
    for i in prange(len(x)):
        if x[i] < 0:
            status = 1
        if x[i] > 9:
            status = 2  # refused: two different ways
    return status


@kernel
def a_flag_that_steers_a_store(x: Array1[int]) -> None:
    found = False
    for i in prange(len(x)):
        if not found:  # refused: 'found'
            x[i] = 0
        if x[i] == 3:
            found = True


@kernel
def one_extreme_or_the_other(x: Array1[int]) -> int:
    low, high = 99, -99
    for i in prange(len(x)):
        if x[i] > high:
            high = x[i]  # refused: 'high'
        elif x[i] < low:
            low = x[i]
    return high - low


@kernel
def a_member_of_a_packed_tuple(x: Array1[int]) -> int:
    top, at = 0, 0
    for i in prange(len(x)):
        top, at = max((top, at), (x[i], i))
        x[i] = at  # refused: 'at' is being reduced
    return top
