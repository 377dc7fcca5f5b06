"""The CPU's entry points. Each promotes the factors' dtypes, and shares its kind of product among the threads."""

from ndt import prange, ref
from ndt._abi import TASKS
from ndt._loops.plan import Plan
from ndt._products.cpu.attention import has_room_to_attend, take_queries
from ndt._products.cpu.blocks import has_room_for_blocks, plan_block, take_blocks
from ndt._products.cpu.vectors import take_strips
from ndt._products.plan import Common, Promoted, Sum, axes_of


def multiply[F, INS, HELD, OUTS, CONVOLVES](plan: Plan) -> None:
    block, taken = plan_block[Sum[INS[0]], CONVOLVES](plan), 0
    counter = ref(taken)
    if has_room_for_blocks[Sum[INS[0]]](plan, block):
        for task in prange(axes_of(plan)[TASKS]):
            take_blocks[F, INS, HELD, OUTS, CONVOLVES](plan, block, task, counter)


def matmul[F, HELD, OUTS, VARIANT](plan: Plan) -> None:
    multiply[F, Promoted[HELD, VARIANT, 2], HELD, OUTS, False](plan)


def convolve[F, HELD, OUTS, VARIANT](plan: Plan) -> None:
    multiply[F, Promoted[HELD, VARIANT, 2], HELD, OUTS, True](plan)


def matvec[F, HELD, OUTS, VARIANT](plan: Plan) -> None:
    for task in prange(axes_of(plan)[TASKS]):
        take_strips[F, Promoted[HELD, VARIANT, 2], HELD, OUTS](plan, task)


def attend[F, HELD, OUTS, VARIANT](plan: Plan) -> None:
    taken = 0
    counter = ref(taken)
    if has_room_to_attend[Common[HELD, VARIANT]](plan):
        for task in prange(axes_of(plan)[TASKS]):
            take_queries[Common[HELD, VARIANT], HELD, OUTS](plan, task, counter)
