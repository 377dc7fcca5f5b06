"""The GPU's products where there is no GPU, `ndtc warm` of them, and the example of ndt.tiles."""

import re
from pathlib import Path

import numpy as np
import pytest
from driver import KERNELS, ROOT, build, execute, ndtc, need_cuda_compiler, need_device, refuse, succeed
from loaded import KernelError, Module

LOOPS = KERNELS / "cuda_products.py"
INSTRUCTIONS = "wgmma.mma_async", "cp.async.bulk.tensor", "mma.sync", "cp.async.cg"


@pytest.mark.parametrize(("arch", "unused"), [("sm_75", 4), ("sm_80", 2), ("sm_90", 0), ("sm_120", 2)])
def test_each_architecture_gets_the_instructions_that_it_has(arch: str, unused: int) -> None:
    code = succeed("emit", "--target", "cuda", "--arch", arch, LOOPS)
    assert [name for name in INSTRUCTIONS if name not in code] == list(INSTRUCTIONS[:unused])


def test_no_kernel_of_a_plain_product_can_fail() -> None:
    """One that can starts by reading its stream's record of faults, which costs a small product a microsecond."""
    code = succeed("emit", "--target", "cuda", "--arch", "sm_90", LOOPS)
    kernels = re.findall(r"(?m)^NDT_NAMED __global__ .*", code)
    assert any("run_teams" in each for each in kernels) and any("run_hopper" in each for each in kernels)
    assert [each for each in kernels if "ndt_fault" in each] == []


@pytest.mark.slow
def test_the_loops_compile_and_no_wgmma_is_serialised_cuda(cache: Path) -> None:
    need_cuda_compiler()
    done = ndtc("build", "-v", "--target", "cuda", "--arch", "sm_90", LOOPS, env={"NDT_NVRTC_FLAGS": None})
    assert done.returncode == 0 and "Performance Loss" not in done.stderr, done.stderr


def test_attention_has_no_integers_to_warm() -> None:
    assert "has an instance for those" in refuse("warm", "attention", "--dtype", "i32")


@pytest.mark.slow
def test_the_example_cuda() -> None:
    path = build(ROOT / "examples/cuda_wgmma.py", "cuda", "--arch", "sm_90")
    need_device("cuda")
    if execute("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader").stdout.split()[0] != "9.0":
        pytest.skip("the GPU has no wgmma")
    module, generator = Module(path), np.random.default_rng(0)
    for m, n, k in [(128, 256, 64), (301, 518, 456)]:
        a, b = (generator.integers(-2, 3, shape).astype(np.float16) for shape in [(m, k), (n, k)])
        c = np.zeros((m, n), np.float16)
        module.matmul(a, b, c)
        np.testing.assert_array_equal(c, a.astype(float) @ b.T.astype(float))
    with pytest.raises(KernelError, match="multiples of 16 bytes"):
        module.matmul(a[:, 1:], b[:, 1:], c)
