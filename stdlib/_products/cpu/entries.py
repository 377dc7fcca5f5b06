"""The CPU's entry points. Each promotes the factors' dtypes, and calls the loop for its kind of product."""

from ndt._loops.plan import Plan
from ndt._products.cpu.attention import attend_all
from ndt._products.cpu.blocks import multiply
from ndt._products.cpu.vectors import multiply_vector
from ndt._products.plan import Common, Promoted


def matmul[F, HELD, OUTS, VARIANT](plan: Plan) -> None:
    multiply[F, Promoted[HELD, VARIANT, 2], HELD, OUTS, False](plan)


def convolve[F, HELD, OUTS, VARIANT](plan: Plan) -> None:
    multiply[F, Promoted[HELD, VARIANT, 2], HELD, OUTS, True](plan)


def matvec[F, HELD, OUTS, VARIANT](plan: Plan) -> None:
    multiply_vector[F, Promoted[HELD, VARIANT, 2], HELD, OUTS](plan)


def attend[F, HELD, OUTS, VARIANT](plan: Plan) -> None:
    attend_all[Common[HELD, VARIANT], HELD, OUTS](plan)
