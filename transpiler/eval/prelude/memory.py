"""Vectors to and from elements that are `stride` apart, behind ndt.load, store and stream."""

from typing import Any

from ndt import TARGET, bitcast, ref, sizeof, u64, unroll


def _is_whole[V](first: Any, stride: int) -> bool:
    """Whether one access can reach them all. A GPU's must be aligned."""
    return stride == 1 and (TARGET == "cpu" or bitcast[u64](first) % min(sizeof(V), 16) == 0)


def _load[V](first: Any, stride: int) -> V:
    if _is_whole[V](first, stride):
        return bitcast[list[V]](first)[0]
    vector = V()
    for lane in unroll(range(len(vector))):
        vector[lane] = first[lane * stride]
    return vector


def _store[V](first: Any, stride: int, vector: V) -> None:
    if _is_whole[V](first, stride):
        bitcast[list[V]](first)[0] = vector
        return
    for lane in unroll(range(len(vector))):
        first[lane * stride] = vector[lane]


def _stream[V](first: Any, stride: int, vector: V) -> None:
    if _is_whole[V](first, stride):
        stream_bytes(first, ref(vector), sizeof(V))  # noqa: F821 - an intrinsic that only the prelude sees
    else:
        _store(first, stride, vector)
