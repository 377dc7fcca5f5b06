"""The building blocks of a tuned GPU kernel: copies to and from shared memory, barriers, pipelines and tensor cores.

Most are a few lines round one PTX instruction. docs/tiles.md lists them, and examples/cuda_wgmma.py is a whole matmul.
"""

from ndt.tiles.barriers import (
    Barrier,
    arrive,
    arrive_expecting,
    arrive_in,
    await_phase,
    elect,
    init_barrier,
    set_registers,
    signal_threads,
    sync_threads,
    warpgroup_index,
)
from ndt.tiles.copies import await_copies, commit_copies, copy_async
from ndt.tiles.fragments import FragmentDepth, load_fragment, mma, pack_pairs
from ndt.tiles.panels import (
    PANEL,
    SIDE,
    await_stores,
    load_panel,
    load_pixels,
    panel_map,
    pixel_map,
    publish_writes,
    put_slab,
    store_panel,
    swizzled,
)
from ndt.tiles.pipelines import Stage, Turn, begin_fill, begin_use, drain, end_use, next_turn, open_pipeline
from ndt.tiles.warpgroups import Sums, await_sums, await_wgmma, commit_wgmma, fence_sums, wgmma, wgmma_registers
