"""Barriers that count threads and bytes, and what it takes to give a block's warps different jobs. From sm_90."""

from typing import NamedTuple

from ndt import i32, u32, u64
from ndt.cuda import __shfl_sync, ptx, shared_address, threadIdx


class Barrier(NamedTuple):
    """In shared memory. A phase ends when all its arrivals have come, and all the bytes that they expect."""

    state: u64


def init_barrier(barrier: list[Barrier], arrivals: u32) -> None:
    """One thread calls this, and the block or cluster must then synchronise."""
    ptx("mbarrier.init.shared::cta.b64 [%0], %1;", shared_address(barrier), arrivals)
    ptx("fence.mbarrier_init.release.cluster;")


def arrive(barrier: list[Barrier]) -> None:
    ptx("mbarrier.arrive.shared::cta.b64 _, [%0];", shared_address(barrier))


def arrive_expecting(barrier: list[Barrier], size: u32) -> None:
    """The phase then also waits for copies of that many bytes."""
    ptx("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;", shared_address(barrier), size)


def arrive_in(barrier: list[Barrier], rank: u32) -> None:
    """At the same barrier of that block of the cluster."""
    place = ptx[u32]("mapa.shared::cluster.u32 %0, %1, %2;", shared_address(barrier), rank, pure=True)
    ptx("mbarrier.arrive.shared::cluster.b64 _, [%0];", place)


def await_phase(barrier: list[Barrier], parity: u32) -> None:
    """Until the latest phase with this parity has ended. A new barrier counts as having ended an odd one."""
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
    """Of this thread's 128, in a form that the compiler knows to be the same for a warp."""
    return __shfl_sync(0xFFFFFFFF, i32(threadIdx.x // 128), 0)


def set_registers[COUNT]() -> None:
    """A warpgroup gives registers up if COUNT is under 128, and otherwise takes those that others gave."""
    ptx(f"setmaxnreg.{'dec' if COUNT < 128 else 'inc'}.sync.aligned.u32 {COUNT};")
