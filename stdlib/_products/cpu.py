"""Which of the CPU's loops serves a product."""

from ndt._loops.plan import Plan
from ndt._products.cpu_attention import attend_all
from ndt._products.cpu_blocks import multiply
from ndt._products.cpu_vectors import multiply_vector
from ndt._products.plan import Sum


def matmul[F, INS, OUTS](plan: Plan) -> None:
    multiply[F, INS, OUTS, False, Sum[INS[0]]](plan)


def convolve[F, INS, OUTS](plan: Plan) -> None:
    multiply[F, INS, OUTS, True, Sum[INS[0]]](plan)


def matvec[F, INS, OUTS](plan: Plan) -> None:
    multiply_vector[F, INS, OUTS](plan)


def attend[F, INS, OUTS](plan: Plan) -> None:
    attend_all[INS, OUTS, Sum[INS[0]]](plan)
