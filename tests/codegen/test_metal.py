"""Vectors, shared memory, clusters and tensor cores: their results beside NumPy's, and the instructions they become."""

import platform
import re
from pathlib import Path

import numpy as np
import pytest
from driver import (
    KERNELS,
    ROOT,
    TESTS,
    Write,
    build,
    execute,
    find_nvcc,
    need_cuda_compiler,
    need_device,
    need_nvcc,
    need_program,
    refuse,
    succeed,
    want_build,
)
from loaded import KernelError, Module, load

EXAMPLES = ROOT / "examples"
RANDOM = np.random.default_rng(3)
on_both = pytest.mark.parametrize("device", ["cpu", "cuda"])


def example(name: str, device: str, *options: str) -> Module:
    want_build(device)
    path = build(EXAMPLES / f"{name}.py", device, *options)
    need_device(device)
    return Module(path)


def shared_rows(a: np.ndarray, b: np.ndarray) -> list[np.ndarray]:
    masks = [(-mask.astype(int)).astype(a.dtype) for mask in (a < b, a == b, a >= 3)]
    extremes = [np.where(b < a, b, a), np.where(b > a, b, a)]
    return [a + b, a - b, a * b, -a, 3 - a, abs(a), *extremes, np.where(a != b, a, 1), *masks]


@on_both
@pytest.mark.parametrize("name", ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"])
def test_integer_lanes(device: str, name: str) -> None:
    dtype = np.dtype(f"{name[0]}{int(name[1:]) // 8}")
    edges = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 1, 3, 100], dtype)
    edges = np.concatenate([edges, ~edges[2:4], np.frombuffer(RANDOM.bytes(8 * dtype.itemsize), dtype)])
    a, b = (grid.ravel() for grid in np.meshgrid(edges, edges))
    with np.errstate(all="ignore"):
        want = [*shared_rows(a, b), a & b, a | b, a ^ b, ~a, a << 3, a >> 3, a << (b & 7), a // b, a % b]
    out = np.zeros((len(want), len(a)), dtype)
    load("lanes", device, "--no-check").call(f"integers_{name}", a, b, out)
    np.testing.assert_array_equal(out, want)


@on_both
@pytest.mark.parametrize("bits", [16, 32, 64])
def test_float_lanes(device: str, bits: int) -> None:
    edges = np.array([0.0, -0.0, 3, np.inf, -np.inf, np.nan, *RANDOM.normal(0, 50, 10)], f"float{bits}")
    a, b = (grid.ravel() for grid in np.meshgrid(edges, edges))
    with np.errstate(all="ignore"):
        want = [*shared_rows(a, b), a / b, np.sqrt(a), np.where(np.isnan(a), b, a)]
    out = np.zeros((len(a), len(want)), a.dtype).T
    load("lanes", device, "--no-check").call(f"reals_f{bits}", a, b, out)
    assert repr(out.tolist()) == repr(np.array(want).tolist())


@on_both
@pytest.mark.parametrize("name", ["i8", "u8", "i16", "u16", "i32", "u32", "f16", "bf16", "f32"])
def test_widened_lanes(device: str, name: str) -> None:
    size = int(name.lstrip("biuf")) // 8
    x = np.frombuffer(RANDOM.bytes(4096 * size), f"{name[0].replace('b', 'u')}{size}").copy()
    values = (x.astype(np.uint32) << 16).view(np.float32) if name == "bf16" else x
    out = np.zeros((12, len(x)))
    load("lanes", device, "--no-check").call(f"widened_{name}", x, out)
    for rows, wide in zip(np.split(out, 4), map(np.dtype, ["f4", "f8", "u4", "i8"]), strict=True):
        if wide.itemsize > size and (values.dtype.kind != "f" or wide.kind == "f"):
            with np.errstate(invalid="ignore"):
                np.testing.assert_array_equal(rows, [values.astype(wide)] * 3)


@on_both
@pytest.mark.parametrize("options", [(), ("--no-check",)], ids=["checked", "unchecked"])
def test_transpose_by_shuffles(device: str, options: tuple[str, ...]) -> None:
    module = example("transpose", device, *options)
    for rows, columns, step in [(16, 16, 1), (131, 67, 1), (70, 200, -2), (0, 5, 1)]:
        a = RANDOM.random((rows, columns), np.float32)[:, ::step]
        out = np.zeros(a.shape[::-1], np.float32)
        module.transpose(a, out)
        np.testing.assert_array_equal(out, a.T)


@pytest.mark.parametrize("skipped", [0, 3], ids=["aligned", "unaligned"])
def test_histogram_in_shared_memory_cuda(skipped: int) -> None:
    module = example("cuda_histogram", "cuda")
    x, counts = RANDOM.integers(0, 256, 5_000_011, np.uint8)[skipped:], np.zeros(256, np.int64)
    module.histogram(x, counts)
    np.testing.assert_array_equal(counts, np.bincount(x))
    with pytest.raises(KernelError, match="no count for the value 255"):
        module.histogram(x, counts[:255])


@pytest.mark.parametrize("arch", ["native", "sm_75"])
def test_mma_cuda(arch: str) -> None:
    module = example("cuda_mma", "cuda", "--arch", arch)
    for m, n, k in [(16, 8, 16), (67, 45, 101)]:
        a, b = (RANDOM.integers(-8, 9, shape).astype(np.float16) for shape in [(m, k), (k, n)])
        c = np.zeros((m, n), np.float32)
        module.matmul(a, b, c)
        np.testing.assert_array_equal(c, a.astype(float) @ b.astype(float))


def test_clusters_cuda() -> None:
    module = load("cuda_clusters", "cuda", "--arch", "sm_90")
    if float(execute("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader").stdout.split()[0]) < 9:
        pytest.skip("the GPU has no clusters")
    a = RANDOM.integers(0, 1000, (12, 32))
    want = np.roll(a.reshape(3, 4, 32), -1, axis=1).reshape(12, 32)
    module.rotate(a)
    np.testing.assert_array_equal(a, want)


def test_clusters_need_hopper() -> None:
    message = refuse("check", "--arch", "sm_80", KERNELS / "cuda_clusters.py")
    assert re.search(r"clusters\.py:14:5: error: .*need sm_90 or later, and the target is sm_80", message), message


def test_loads_are_16_bytes_wide_cuda(write: Write) -> None:
    need_nvcc()
    succeed("emit", EXAMPLES / "cuda_histogram.py", "-o", ".")
    command = find_nvcc(), "-O3", "-ptx", "cuda_histogram.cu", "-o", "/dev/stdout"
    code = execute(*command, env={"NVCC_APPEND_FLAGS": None}).stdout
    assert re.search(r"ld\.global\.(nc\.)?(v4\.[ub]32|v2\.[ub]64)", code)


def test_a_grid_stride_loop_cannot_fail_and_does_not_divide() -> None:
    code = succeed("emit", TESTS / "cases/metal/cuda_ptx.py")
    kernel = re.search(r"(?s)__global__ void cuda_ptx_grid_stride_kernel.*?\n}\n", code)[0]
    assert "fault" not in kernel and "count" not in kernel


def ptx_kernel(write: Write, *instructions: str) -> Path:
    need_cuda_compiler()
    body = "".join(f"    ptx('{instruction}')\n" for instruction in instructions)
    return write("own.py", f"from ndt import kernel\nfrom ndt.cuda import ptx\n@kernel\ndef f() -> None:\n{body}")


def test_hopper_instructions_choose_their_target_cuda(write: Write) -> None:
    assert b"sm_90a" in build(ptx_kernel(write, "wgmma.fence.sync.aligned;"), "cuda", "--arch", "sm_90").read_bytes()


def test_bad_ptx_is_reported_at_its_line_cuda(write: Write) -> None:
    message = refuse("build", "--target", "cuda", ptx_kernel(write, "membar.gl;", "frobnicate;"))
    assert re.search(r"own\.py:6:5: error: ptxas: .*frobnicate", message), message


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it reads x86 code")
@pytest.mark.parametrize(("arch", "register"), [("x86-64", "xmm"), ("x86-64-v3", "ymm"), ("x86-64-v4", "zmm")])
@pytest.mark.optimised
def test_vectors_have_the_native_width(write: Write, arch: str, register: str) -> None:
    write(
        "copy.py",
        "from ndt import *\n@kernel\ndef f(x: list[f32], y: list[f32]) -> None:\n"
        "    prefetch(x, 64)\n    stream(y, sqrt(load[Vector[f32]](x)) * 3)\n",
    )
    code = execute(need_program("objdump"), "-d", succeed("build", "--arch", arch, "copy.py").strip()).stdout
    for instruction in [
        f"mulps .*%{register}",
        f"sqrtps .*%{register}",
        f"movntps %{register}",
        "prefetcht0",
        "sfence",
    ]:
        assert re.search(instruction, code), instruction
