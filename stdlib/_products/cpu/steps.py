"""The CPU's prebuilt products. Each step runs one task of the tuned loop, or first asks for its scratch memory.

They are compiled only for the dtypes that products are summed in, and only with `copy` as the epilogue.
transpiler/prebuilt/product.c converts other factors first, and applies any other epilogue afterwards.
"""

from ndt import bitcast, i64
from ndt._loops.cpu.steps import step_of
from ndt._loops.plan import Plan
from ndt._products.cpu.attention import has_room_to_attend, take_queries
from ndt._products.cpu.blocks import has_room_for_blocks, plan_block, take_blocks
from ndt._products.cpu.vectors import take_strips


def multiply[F, INS, OUTS, CONVOLVES](words: Plan) -> None:
    step = step_of(words)
    plan = bitcast[Plan](step.plan)
    block = plan_block[INS[0], CONVOLVES](plan)
    if step.task < 0:
        has_room_for_blocks[INS[0]](plan, block)
    else:
        take_blocks[F, INS, INS, OUTS, CONVOLVES](plan, block, step.task, bitcast[list[i64]](step.taken))


def matmul[F, INS, OUTS](words: Plan) -> None:
    multiply[F, INS, OUTS, False](words)


def convolve[F, INS, OUTS](words: Plan) -> None:
    multiply[F, INS, OUTS, True](words)


def matvec[F, INS, OUTS](words: Plan) -> None:
    step = step_of(words)
    if step.task >= 0:
        take_strips[F, INS, INS, OUTS](bitcast[Plan](step.plan), step.task)


def attend[F, INS, OUTS](words: Plan) -> None:
    step = step_of(words)
    if step.task < 0:
        has_room_to_attend[INS[0]](bitcast[Plan](step.plan))
    else:
        take_queries[INS[0], INS, OUTS](bitcast[Plan](step.plan), step.task, bitcast[list[i64]](step.taken))
