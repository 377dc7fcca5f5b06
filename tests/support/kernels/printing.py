from ndt import Array1, Float, Int, kernel


@kernel
def shortest[T: Float](x: Array1[T]) -> None:
    for value in x:
        print(value)


@kernel
def real_formats(x: Array1[float]) -> None:
    for v in x:
        print(f"{v:.3f}|{v:+.0f}|{v:14.4e}|{v:<12g}|{v: .10G}|{v:9.1%}|{v:>26}|{v:E}")


@kernel
def integer_formats[T: Int](x: Array1[T]) -> None:
    for n in x:
        print(f"{n}|{n:6}|{n:<6d}|{n:07}|{n:x}|{n:#010X}|{n:>8o}|{n:#b}|{n:.2f}")
