def area[T](side: T) -> T:
    return side * side
