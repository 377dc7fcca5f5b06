"""The functions of ndt.cuda that are one or two PTX instructions."""

from ndt import i64, static_assert, u32
from ndt.cuda import ARCH, ptx

NO_CLUSTERS = f"clusters need sm_90 or later, and the target is sm_{ARCH}"


def lane_index() -> i64:
    return ptx[u32]("mov.u32 %0, %laneid;", pure=True)


def cluster_rank() -> i64:
    static_assert(ARCH >= 90, NO_CLUSTERS)
    return ptx[u32]("mov.u32 %0, %cluster_ctarank;", pure=True)


def cluster_size() -> i64:
    static_assert(ARCH >= 90, NO_CLUSTERS)
    return ptx[u32]("mov.u32 %0, %cluster_nctarank;", pure=True)


def cluster_sync() -> None:
    static_assert(ARCH >= 90, NO_CLUSTERS)
    ptx("barrier.cluster.arrive; barrier.cluster.wait;")


def cluster_map[T](pointer: list[T], rank: u32) -> list[T]:
    """The same place in the shared memory of another block of the cluster."""
    static_assert(ARCH >= 90, NO_CLUSTERS)
    return ptx[list[T]]("mapa.u64 %0, %1, %2;", pointer, rank, pure=True)
