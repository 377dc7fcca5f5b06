"""The GPU's entry points. Each picks a kernel, at compile time, from the planner's variant and the GPU's architecture.

matmul, convolve    hopper.py if TMA can load the factors, and otherwise staged.py
matvec              vectors.py
attend              queries.py for one or two queries, flash.py if TMA can load them, and otherwise attention.py
"""

from ndt._abi import FEW_QUERIES, FIRST_DTYPE, FIRST_TILE, TMA
from ndt._loops.plan import Plan
from ndt._products.cuda.attention import AttentionLayout, launch_attention
from ndt._products.cuda.flash import launch_flash
from ndt._products.cuda.hopper import launch_hopper
from ndt._products.cuda.queries import launch_queries
from ndt._products.cuda.staged import StagedLayout, launch_staged
from ndt._products.cuda.vectors import launch_teams
from ndt._products.plan import Common, Promoted
from ndt._tuning import TILES
from ndt.cuda import ARCH

HAS_WGMMA = ARCH == 90


def multiply[F, INS, HELD, OUTS, VARIANT, CAN_FAIL, CONVOLVES](plan: Plan) -> None:
    if HAS_WGMMA and VARIANT & TMA and not CAN_FAIL:  # a warp that failed would leave the others waiting for it
        launch_hopper[F, INS, OUTS, VARIANT, TILES[VARIANT // FIRST_TILE], CONVOLVES](plan)
    else:
        launch_staged[F, INS, OUTS, VARIANT, CONVOLVES, *StagedLayout[INS[0], HELD, VARIANT, CONVOLVES]](plan)


def matmul[F, HELD, OUTS, VARIANT, CAN_FAIL](plan: Plan) -> None:
    multiply[F, Promoted[HELD, VARIANT, 2], HELD, OUTS, VARIANT % FIRST_DTYPE, CAN_FAIL, False](plan)


def convolve[F, HELD, OUTS, VARIANT, CAN_FAIL](plan: Plan) -> None:
    multiply[F, Promoted[HELD, VARIANT, 2], HELD, OUTS, VARIANT % FIRST_DTYPE, CAN_FAIL, True](plan)


def matvec[F, HELD, OUTS, VARIANT](plan: Plan) -> None:
    launch_teams[F, Promoted[HELD, VARIANT, 2], (*HELD[:2], Common[HELD, VARIANT]), OUTS, VARIANT](plan)


def attend[F, HELD, OUTS, VARIANT](plan: Plan) -> None:
    if VARIANT & FEW_QUERIES:
        launch_queries[Common[HELD, VARIANT], Promoted[HELD, VARIANT, 3], HELD, OUTS, VARIANT](plan)
    elif HAS_WGMMA and VARIANT & TMA:
        launch_flash[HELD, OUTS, VARIANT](plan)
    else:
        launch_attention[
            Promoted[HELD, VARIANT, 3], OUTS, VARIANT, *AttentionLayout[Common[HELD, VARIANT], HELD, VARIANT]
        ](plan)
