"""Matmul and convolution on the CPU, blocked for the caches in the manner of GotoBLAS and BLIS.

    for each block of the output             shared among the threads
      for each slice of the depth            pack the right factor's slice, to stay in the L2 cache
        for each strip of HEIGHT rows        pack the left factor's strip, to stay in the L1 cache
          for each panel of Width columns    the micro-kernel of kernel.py, whose sums stay in registers

A convolution differs only in its packing, which gathers the pixels that each row meets (an implicit im2col). The slices
are the same for any number of threads, and so are the results.
"""

from typing import Any, NamedTuple

from ndt import i64, sizeof, u64
from ndt._abi import COLUMN, DEPTH, FILTER_COLUMN, FILTER_ROW, IMAGE, LEFT, RIGHT, ROW, TASKS
from ndt._loops.cpu.moves import prefetch_run
from ndt._loops.plan import Plan, ceiling, data, has_scratch, length, moved, scratch, stride
from ndt._products.cpu.kernel import HEIGHT, Lanes, Width, clear_tile, multiply_panel, pack_run, pack_tile
from ndt._products.cpu.results import is_even, store_run, take_pieces
from ndt._products.plan import (
    BATCHES,
    RowAxes,
    Sum,
    axes_of,
    batch_offsets,
    count_batches,
    count_depth,
    count_rows,
    position_on,
    row_offsets,
    window_of,
)

SLICE = 256
WIDEST = 2048  # the most bytes in a row of a block
TALLEST = 172 * HEIGHT
SHORTEST = 4 * HEIGHT


class Block(NamedTuple):
    rows: i64
    columns: i64
    depth: i64  # of a slice


def plan_block[S, CONVOLVES](plan: Plan) -> Block:
    """Chooses the size of a block.

    Each block packs its own factors, so it is as large as the caches allow, but small enough that the threads get equal
    numbers of blocks.
    """
    axes = axes_of(plan)
    rows, columns, depth = count_rows[CONVOLVES](axes), length(axes, COLUMN), count_depth(axes)
    down, across = ceiling(rows, TALLEST), ceiling(columns, WIDEST // sizeof(S))
    while not is_even(plan, down * across * count_batches(axes)):
        can_narrow, can_lower = columns > across * Width[S], rows > down * SHORTEST
        if not can_narrow and not can_lower:
            break
        narrows = can_narrow and (not can_lower or columns // across > rows // down)
        down, across = down + (not narrows), across + narrows
    slices = max(ceiling(depth, SLICE), 1)
    return Block(
        ceiling(rows, down * HEIGHT) * HEIGHT,
        ceiling(columns, across * Width[S]) * Width[S],
        max(ceiling(depth, slices * 16), 1) * 16,
    )


def find_run[CONVOLVES](axes: Plan, at: i64, stop: i64) -> tuple[i64, i64, i64, i64]:
    """Finds the evenly spaced depths from `at` on. Gives how many, their first channel, and the filter's x and y."""
    if not CONVOLVES:
        return stop - at, at, 0, 0
    tap, channel = divmod(u64(at), u64(length(axes, DEPTH)))
    y, x = divmod(tap, u64(length(axes, FILTER_COLUMN)))
    return min(length(axes, DEPTH) - i64(channel), stop - at), channel, x, y


def pack_right[T, CONVOLVES, S, From](
    axes: Plan, to: list[S], origin: list[From], width: i64, start: i64, stop: i64
) -> None:
    """Packs the right factor's depths from `start` to `stop`, as panels of Width[S] columns."""
    across, down, at = stride(axes, RIGHT, COLUMN), stride(axes, RIGHT, DEPTH), start
    while at < stop:
        count, channel, x, y = find_run[CONVOLVES](axes, at, stop)
        count = min(count, 8) if across == 1 else count  # so that the source is read a few rows at a time
        first = moved(
            origin, channel * down + x * stride(axes, RIGHT, FILTER_COLUMN) + y * stride(axes, RIGHT, FILTER_ROW)
        )
        for left in range(0, width, Width[S]):
            panel, own = moved(to, left * (stop - start) + (at - start) * Width[S]), min(width - left, Width[S])
            pack_tile[T](panel, Width[S], moved(first, left * across), across, down, own, count)
            if own % Lanes[S]:
                clear_tile(moved(panel, own), Width[S], -own % Lanes[S], count)
        at += count


def pack_pixels[T, From](
    plan: Plan, to: list[Sum[T]], origin: list[From], top: i64, height: i64, start: i64, stop: i64
) -> None:
    """Packs a strip of a convolution's left factor, with zeros where the filter lies over the padding."""
    axes, across, down = axes_of(plan), window_of(plan, 0), window_of(plan, 1)
    corners = tuple(position_on[RowAxes[True]](axes, top + k) for k in range(HEIGHT))
    at, step = start, stride(axes, LEFT, DEPTH)
    while at < stop:
        count, channel, tap_x, tap_y = find_run[True](axes, at, stop)
        for k, (out_x, out_y, image) in enumerate(corners):
            x = out_x * across.stride + tap_x * across.dilation - across.padding
            y = out_y * down.stride + tap_y * down.dilation - down.padding
            if k < height and 0 <= x < across.size and 0 <= y < down.size:
                offset = image * stride(axes, LEFT, IMAGE) + y * down.step + x * across.step + channel * step
                pack_run[T](moved(to, k * SLICE + at - start), moved(origin, offset), step, count)
            else:
                clear_tile(moved(to, k * SLICE + at - start), 0, count, 1)
        at += count


def pack_rows[T, From](
    axes: Plan, to: list[Sum[T]], origin: list[From], top: i64, height: i64, start: i64, stop: i64
) -> None:
    along, down = stride(axes, LEFT, DEPTH), stride(axes, LEFT, ROW)
    pack_tile[T](to, SLICE, moved(origin, top * down + start * along), along, down, stop - start, height)
    if height < HEIGHT:
        clear_tile(moved(to, height * SLICE), SLICE, stop - start, HEIGHT - height)


def multiply_block[F, INS, HELD, OUTS, CONVOLVES, S](
    plan: Plan, block: Block, memory: list[S], offsets: Any, top: i64, left: i64
) -> None:
    axes = axes_of(plan)
    strip, panels, sums = (
        memory,
        moved(memory, HEIGHT * SLICE),
        moved(memory, HEIGHT * SLICE + block.depth * block.columns),
    )
    height, width = min(count_rows[CONVOLVES](axes) - top, block.rows), min(length(axes, COLUMN) - left, block.columns)
    of_left = moved(data[HELD[LEFT]](axes, LEFT), offsets[LEFT])
    of_right = moved(data[HELD[RIGHT]](axes, RIGHT), offsets[RIGHT] + left * stride(axes, RIGHT, COLUMN))
    depth = count_depth(axes)
    for start in range(0, max(depth, 1), block.depth):
        stop = min(start + block.depth, depth)
        pack_right[INS[0], CONVOLVES](axes, panels, of_right, width, start, stop)
        for y in range(0, height, HEIGHT):
            rows, own = min(height - y, HEIGHT), moved(sums, y * block.columns if depth > block.depth else 0)
            if CONVOLVES:
                pack_pixels[INS[0]](plan, strip, of_left, top + y, rows, start, stop)
            else:
                pack_rows[INS[0]](axes, strip, of_left, top + y, rows, start, stop)
            for x in range(0, width, Width[S]):
                if not CONVOLVES and stride(axes, LEFT, DEPTH) == 1 and x < HEIGHT * Width[S]:
                    prefetch_run(
                        moved(of_left, (top + y + HEIGHT + x // Width[S]) * stride(axes, LEFT, ROW) + start),
                        stop - start,
                    )
                panel = moved(panels, x * (stop - start))
                multiply_panel(moved(own, x), block.columns, strip, SLICE, 1, panel, stop - start, width - x, start > 0)
            for k in range(rows if stop == depth else 0):
                at = row_offsets[CONVOLVES](axes, offsets, top + y + k)
                store_run[F, INS, OUTS](plan, at, left, moved(own, k * block.columns), width)


def count_held(axes: Plan, block: Block) -> i64:
    """How many sums' worth of scratch memory each task needs."""
    return HEIGHT * SLICE + (block.depth + (block.rows if count_depth(axes) > block.depth else HEIGHT)) * block.columns


def has_room_for_blocks[S](plan: Plan, block: Block) -> bool:
    return has_scratch(plan, axes_of(plan)[TASKS] * count_held(axes_of(plan), block) * sizeof(S))


def take_blocks[F, INS, HELD, OUTS, CONVOLVES](plan: Plan, block: Block, task: i64, taken: list[i64]) -> None:
    axes = axes_of(plan)
    memory = moved(scratch[Sum[INS[0]]](plan), task * count_held(axes, block))
    down, across = ceiling(count_rows[CONVOLVES](axes), block.rows), ceiling(length(axes, COLUMN), block.columns)
    while (pieces := take_pieces(plan, taken, down * across * count_batches(axes)))[0] < pieces[1]:
        for piece in range(pieces[0], pieces[1]):
            rest, x = divmod(piece, across)
            batch, y = divmod(rest, down)
            offsets = batch_offsets[INS](axes, position_on[BATCHES](axes, batch))
            multiply_block[F, INS, HELD, OUTS, CONVOLVES](
                plan, block, memory, offsets, y * block.rows, x * block.columns
            )
