import numpy as np
from ndt import kernel

TABLE = np.arange(3)


@kernel
def stores(k: int) -> None:
    part = TABLE[1:]
    part[0] = k  # refused: read-only
