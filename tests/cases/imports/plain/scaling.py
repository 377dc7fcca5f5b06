FACTOR = 2


def scale(n: int) -> int:
    return n * FACTOR
