"""GPUs that the tests do not run on, through a mock driver that has an sm_89."""

import re
from pathlib import Path

import numpy as np
import pytest
from driver import Write, execute, need_nvcc, output, refuse, succeed
from probe import built_program

ONE = "from ndt import kernel\n@kernel\ndef one() -> int:\n    return 1\n"
LEAST_SHARED = 99 << 10  # a block's most on sm_86, sm_89 and sm_120, which all run code for sm_80
SHAPES = """\
from ndt import bf16, f32, f64
from ndt._products.cuda_shapes import SHARED_BYTES
assert False, f"bytes {SHARED_BYTES}"
"""


@pytest.fixture
def mocked(write: Write) -> dict[str, object]:
    Path("libcuda.so.1").symlink_to(built_program("libmock_gpus.so"))
    return {"LD_LIBRARY_PATH": "."}


def test_code_for_one_gpu_is_refused_on_a_later_one(write: Write, mocked: dict[str, object]) -> None:
    need_nvcc()
    path = succeed("build", write("one.py", ONE), "--target", "cuda", "--arch", "sm_90a").strip()
    command = built_program("bundle_host"), "cuda", "open", path
    output(*command, env={**mocked, "MOCK_ARCH": 90})
    message = execute(*command, env={**mocked, "MOCK_ARCH": 100, "ASAN_OPTIONS": "detect_leaks=0"}).stderr
    assert "has code for sm_90 that no later GPU runs" in message


@pytest.mark.parametrize("lack", ["attribute", "refusal"])
def test_a_gpu_with_no_pools(mocked: dict[str, object], lack: str) -> None:
    """The mock's memory is the host's, so a sanitizer sees any that is lost or used late."""
    values = np.arange(3_000_000, dtype=np.float32)
    np.save("in.npy", values)
    words = "cuda", "array", "in.npy", "flatten", 0
    output(built_program("bundle_host"), *words, env={**mocked, "MOCK_NO_POOLS": lack})
    assert np.array_equal(np.load("out.npy"), values)


@pytest.mark.parametrize("arch", ["sm_80", "sm_86", "sm_89", "sm_100", "sm_120"])
def test_products_fit_every_gpu_that_runs_their_code(write: Write, arch: str) -> None:
    message = refuse("check", write("shapes.py", SHAPES), "--target", "cuda", "--arch", arch)
    assert int(re.search(r"bytes (\d+)", message)[1]) <= LEAST_SHARED
