"""A producer-consumer pipeline: a ring of buffers in shared memory, which one thread fills while warps read them.

    producer    done = begin_fill(stages, turn, size), and then loads that `done` counts
    consumer    begin_use(stages, turn), reads the buffer, and then end_use[BLOCKS](stages, turn)
    both        turn = next_turn[STAGES](turn)

With BLOCKS above 1, the blocks of a cluster fill one another's buffers. It needs sm_90.
"""

from typing import NamedTuple

from ndt import i32, ref, u32
from ndt.cuda import lane_index
from ndt.tiles.barriers import Barrier, arrive, arrive_expecting, arrive_in, await_phase, init_barrier


class Stage(NamedTuple):
    """The two barriers of one buffer, in shared memory."""

    full: Barrier
    empty: Barrier


class Turn(NamedTuple):
    """A position in the ring: which buffer is next, and the parity of the lap. Each side starts at Turn(0, 0)."""

    stage: i32
    phase: u32


def open_pipeline[STAGES, BLOCKS](stages: list[Stage], warps: u32) -> None:
    """Sets up the barriers.

    One thread calls this, and the block or cluster must then synchronise. `warps` is how many warps of each block use
    every buffer.
    """
    for stage in range(STAGES):
        init_barrier(ref(stages[stage].full), 1)
        init_barrier(ref(stages[stage].empty), warps * BLOCKS)


def next_turn[STAGES](turn: Turn) -> Turn:
    return Turn(0, turn.phase ^ 1) if turn.stage == STAGES - 1 else Turn(turn.stage + 1, turn.phase)


def begin_fill(stages: list[Stage], turn: Turn, size: u32) -> list[Barrier]:
    """Waits until the buffer is free, and gives the barrier for the loads of that many bytes to it."""
    await_phase(ref(stages[turn.stage].empty), turn.phase ^ 1)
    arrive_expecting(ref(stages[turn.stage].full), size)
    return ref(stages[turn.stage].full)


def begin_use(stages: list[Stage], turn: Turn) -> None:
    """Waits until the buffer is full."""
    await_phase(ref(stages[turn.stage].full), turn.phase)


def end_use[BLOCKS](stages: list[Stage], turn: Turn) -> None:
    """Frees the buffer. A whole warp calls this when it has finished reading."""
    if lane_index() < BLOCKS:
        if BLOCKS == 1:
            arrive(ref(stages[turn.stage].empty))
        else:
            arrive_in(ref(stages[turn.stage].empty), lane_index())


def drain[STAGES](stages: list[Stage], turn: Turn) -> None:
    """Waits until every buffer is free.

    In a cluster the producer calls this last, so that its block lasts as long as other blocks may still reach its
    barriers.
    """
    for _ in range(STAGES):
        await_phase(ref(stages[turn.stage].empty), turn.phase ^ 1)
        turn = next_turn[STAGES](turn)
