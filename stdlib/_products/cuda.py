"""Which of the GPU's kernels serves a product."""

from ndt._loops.plan import Plan
from ndt._products.cuda_attention import AttentionLayout, launch_attention
from ndt._products.cuda_bulk import launch_bulk
from ndt._products.cuda_flash import launch_flash
from ndt._products.cuda_queries import launch_queries
from ndt._products.cuda_shapes import BULK_TILES
from ndt._products.cuda_staged import StagedLayout, launch_staged
from ndt._products.cuda_vectors import launch_teams
from ndt._products.plan import BULK, FEW_QUERIES, FIRST_SHAPE
from ndt.cuda import ARCH

HAS_WGMMA = ARCH == 90


def multiply[F, INS, OUTS, VARIANT, CAN_FAIL, CONVOLVES](plan: Plan) -> None:
    if HAS_WGMMA and VARIANT & BULK and not CAN_FAIL:  # a warp that failed would leave the others waiting for it
        launch_bulk[F, INS, OUTS, VARIANT, BULK_TILES[VARIANT // FIRST_SHAPE], CONVOLVES](plan)
    else:
        launch_staged[F, INS, OUTS, VARIANT, CONVOLVES, *StagedLayout[INS[0], VARIANT, CONVOLVES]](plan)


def matmul[F, INS, OUTS, VARIANT, CAN_FAIL](plan: Plan) -> None:
    multiply[F, INS, OUTS, VARIANT, CAN_FAIL, False](plan)


def convolve[F, INS, OUTS, VARIANT, CAN_FAIL](plan: Plan) -> None:
    multiply[F, INS, OUTS, VARIANT, CAN_FAIL, True](plan)


def matvec[F, INS, OUTS, VARIANT](plan: Plan) -> None:
    launch_teams[F, INS, OUTS, VARIANT](plan)


def attend[F, INS, OUTS, VARIANT](plan: Plan) -> None:
    if VARIANT & FEW_QUERIES:
        launch_queries[INS, OUTS, VARIANT](plan)
    elif HAS_WGMMA and VARIANT & BULK:
        launch_flash[INS, OUTS, VARIANT](plan)
    else:
        launch_attention[INS, OUTS, VARIANT, *AttentionLayout[INS[0], VARIANT]](plan)
