"""Barriers that count threads and bytes (mbarrier), and the other tools of warp specialisation. They need sm_90.

arrive_expecting(full, size)    # a producer announces a TMA load, and then starts it
await_phase(full, 0)            # a consumer waits until those bytes have landed
"""

from typing import NamedTuple

from ndt import i32, u32, u64
from ndt.cuda import __shfl_sync, ptx, shared_address, threadIdx


class Barrier(NamedTuple):
    """An mbarrier, in shared memory. A phase ends when all its arrivals have come, and all the bytes they expect."""

    state: u64


def init_barrier(barrier: list[Barrier], arrivals: u32) -> None:
    """Sets up a barrier. One thread calls this, and the block or cluster must then synchronise."""
    ptx("mbarrier.init.shared::cta.b64 [%0], %1;", shared_address(barrier), arrivals)
    ptx("fence.mbarrier_init.release.cluster;")


def arrive(barrier: list[Barrier]) -> None:
    ptx("mbarrier.arrive.shared::cta.b64 _, [%0];", shared_address(barrier))


def arrive_expecting(barrier: list[Barrier], size: u32) -> None:
    """Arrives, and makes the phase also wait for copies of `size` bytes."""
    ptx("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;", shared_address(barrier), size)


def arrive_in(barrier: list[Barrier], rank: u32) -> None:
    """Arrives at the same barrier in the cluster's block of this rank."""
    place = ptx[u32]("mapa.shared::cluster.u32 %0, %1, %2;", shared_address(barrier), rank, pure=True)
    ptx("mbarrier.arrive.shared::cluster.b64 _, [%0];", place)


def await_phase(barrier: list[Barrier], parity: u32) -> None:
    """Waits until the latest phase with this parity has ended. A new barrier counts as having ended an odd one."""
    test = "{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
    while not ptx[u32](test, shared_address(barrier), parity):
        pass


def sync_threads(number: u32, threads: u32) -> None:
    """Waits until that many threads, in whole warps, have reached the barrier with this number, from 1 to 15."""
    ptx("bar.sync %0, %1;", number, threads)


def signal_threads(number: u32, threads: u32) -> None:
    """Counts towards `sync_threads` without waiting."""
    ptx("bar.arrive %0, %1;", number, threads)


def elect() -> bool:
    """True for one lane of the warp, all of which must ask."""
    return ptx[u32]("{ .reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p; }") != 0


def warpgroup_index() -> i32:
    """Which 128 threads of the block these are, in a form that nvcc knows to be the same across a warp."""
    return __shfl_sync(0xFFFFFFFF, i32(threadIdx.x // 128), 0)


def set_registers[COUNT]() -> None:
    """A warpgroup gives registers up if COUNT is under 128, and otherwise takes those that others gave."""
    ptx(f"setmaxnreg.{'dec' if COUNT < 128 else 'inc'}.sync.aligned.u32 {COUNT};")
