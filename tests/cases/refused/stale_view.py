from ndt import Array2, kernel


@kernel
def eliminates(a: Array2[float]) -> None:
    a /= a.diagonal()[:, None]
    pivots = a.diagonal()
    for k in range(len(a)):
        a[k + 1 :] -= a[k] / pivots[k]  # refused: not views
