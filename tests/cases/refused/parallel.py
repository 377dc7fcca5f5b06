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
def subtracts(x: Array1[int]) -> int:
    total = 0
    for i in prange(len(x)):
        total -= x[i]  # refused: total
    return total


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
