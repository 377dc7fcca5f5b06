"""c = a @ b.T in f16 on Hopper, from ndt.tiles. A block has 128 x 256 of c.

One thread fills a pipeline with panels through TMA, while two warpgroups multiply those that have arrived.
"""

from typing import Annotated

from ndt import Array2, PythonModule, Vector, f16, f32, i32, ref, store, tiles
from ndt.cuda import ARCH, TensorMap, __syncthreads, blockIdx, threadIdx
from ndt.tiles import PANEL, SIDE, Stage, Turn

ROWS, COLUMNS, STAGES = 128, 256, 4
BUFFER = (ROWS + COLUMNS) * SIDE  # two panels of a, and then four of b

mod = PythonModule()


def fill(a: list[TensorMap], b: list[TensorMap], buffers: list[f16], stages: list[Stage], depth: i32) -> None:
    turn = Turn(0, 0)
    for k in range(0, depth, SIDE):
        full, buffer = tiles.begin_fill(stages, turn, 2 * BUFFER), ref(buffers[turn.stage * BUFFER])
        for row in range(0, ROWS, SIDE):
            tiles.load_panel(ref(buffer[row * SIDE]), a, (k, blockIdx.x * ROWS + row), full)
        for row in range(0, COLUMNS, SIDE):
            tiles.load_panel(ref(buffer[(ROWS + row) * SIDE]), b, (k, blockIdx.y * COLUMNS + row), full)
        turn = tiles.next_turn[STAGES](turn)


def multiply(buffers: list[f16], stages: list[Stage], depth: i32, group: i32) -> tiles.Sums[COLUMNS]:
    sums, earlier, turn = (Vector[f32, COLUMNS // 4](),) * 2, Turn(0, 0), Turn(0, 0)
    for k in range(0, depth, SIDE):
        buffer = ref(buffers[turn.stage * BUFFER])
        tiles.begin_use(stages, turn)
        sums = tiles.wgmma[True, True](tiles.fence_sums(sums), ref(buffer[group * PANEL]), ref(buffer[ROWS * SIDE]))
        tiles.commit_wgmma()
        tiles.await_wgmma[1]()  # this product goes on, and the one before has done with its buffer
        if k > 0:
            tiles.end_use[1](stages, earlier)
        earlier, turn = turn, tiles.next_turn[STAGES](turn)
    return tiles.await_sums[0](sums)


@mod.compile_fn(c_attrs=["__global__", "__launch_bounds__(384, 1)"])
def block[T](a: TensorMap, b: TensorMap, c: Array2[T], depth: i32) -> None:
    buffers: Annotated[list[f16], "extern", "__shared__", "__align__(1024)"] = []
    stages: Annotated[list[Stage], "__shared__", STAGES] = []
    if threadIdx.x == 0:
        tiles.open_pipeline[STAGES, 1](stages, 8)
    __syncthreads()
    group = tiles.warpgroup_index()
    if group == 2:
        if threadIdx.x < 256 + 32 and tiles.elect():
            fill(ref(a), ref(b), buffers, stages, depth)
        return
    top = blockIdx.x * ROWS + threadIdx.x // 32 * 16 + threadIdx.x % 32 // 4
    left = blockIdx.y * COLUMNS + threadIdx.x % 4 * 2
    for below, row in zip((0, 8), multiply(buffers, stages, depth, group)):  # noqa: B905
        for k in tuple(range(0, len(row), 2)):
            if top + below < c.shape[0] and left + 4 * k < c.shape[1]:
                store(c, top + below, left + 4 * k, Vector[T, 2](row[k : k + 2]))


@mod.compile_fn(pybind=True)
def matmul(a: Array2[f16], b: Array2[f16], c: Array2[f16]) -> None:
    assert a.shape[1] == b.shape[1] and c.shape == (a.shape[0], b.shape[0]), "the shapes do not match"
    assert a.strides[1] == b.strides[1] == 1 and c.shape[1] % 2 == 0, "rows must be contiguous, and c's of even length"
    if ARCH != 90:
        raise RuntimeError("this needs a Hopper GPU")
    else:
        maps = tuple(tiles.panel_map(ref(x[0, 0]), x.shape[::-1], x.strides[:1]) for x in (a, b))
        grid = (c.shape[0] + ROWS - 1) // ROWS, (c.shape[1] + COLUMNS - 1) // COLUMNS
        block[[[grid, 384, 2 * BUFFER * STAGES]]](*maps, c, a.shape[1])


mod.compile("nvcc")
