"""Level-1 vector operations for use inside a kernel, which the threads of a scope call together on pointers.

A scope is one thread, a tile of a warp's lanes, a warp, or a block:

    total = scoped.dot(scoped.BLOCK, n, x, y)    # the block's threads share the work, and each gets the result

Every thread of the scope makes the call, with the same arguments. A function ends with the scope's barrier unless
`barrier` is False, and has no barrier at its start.
"""

from ndt.ops.blas import rotg
from ndt.scoped.matrices import (
    add_identity,
    axpy_strided,
    copy_strided,
    dot_strided,
    set_identity,
    symmetrize,
    transpose,
)
from ndt.scoped.scopes import BLOCK, THREAD, WARP, Scratch, Tile, rank, reduce, size, sync
from ndt.scoped.sums import (
    asum,
    dot,
    iamax,
    infnorm,
    nrm1_diff,
    nrm2,
    prefix_sum_exclusive,
    prefix_sum_inclusive,
    reduce_max,
    reduce_min,
    reduce_sum,
    reduce_vector,
)
from ndt.scoped.vectors import (
    absolute,
    add,
    apply,
    axpby,
    axpy,
    clip,
    copy,
    equal,
    greater,
    greater_equal,
    less,
    less_equal,
    logical_and,
    logical_not,
    maximum,
    minimum,
    multiply,
    not_equal,
    rot,
    scal,
    set_const,
    subtract,
    swap,
)
