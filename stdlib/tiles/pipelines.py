"""A ring of buffers in shared memory, which one thread fills with panels while warps use them. From sm_90.

Each side keeps its own Turn, from Turn(0, 0). With BLOCKS above 1, the blocks of a cluster fill one another's buffers.
"""

from typing import NamedTuple

from ndt import i32, ref, u32
from ndt.cuda import lane_index
from ndt.tiles.barriers import Barrier, arrive, arrive_expecting, arrive_in, await_phase, init_barrier


class Stage(NamedTuple):
    """One for each buffer, in shared memory."""

    full: Barrier
    empty: Barrier


class Turn(NamedTuple):
    stage: i32
    phase: u32


def open_pipeline[STAGES, BLOCKS](stages: list[Stage], warps: u32) -> None:
    """One thread calls this, and the block or cluster must then synchronise. `warps` of each block use every buffer."""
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
    await_phase(ref(stages[turn.stage].full), turn.phase)


def end_use[BLOCKS](stages: list[Stage], turn: Turn) -> None:
    """A whole warp calls this, when it has done reading."""
    if lane_index() < BLOCKS:
        if BLOCKS == 1:
            arrive(ref(stages[turn.stage].empty))
        else:
            arrive_in(ref(stages[turn.stage].empty), lane_index())


def drain[STAGES](stages: list[Stage], turn: Turn) -> None:
    """In a cluster the filler calls this last, so that its block lasts while others may still reach its barriers."""
    for _ in range(STAGES):
        await_phase(ref(stages[turn.stage].empty), turn.phase ^ 1)
        turn = next_turn[STAGES](turn)
