"""Every public name of the package. Later releases must keep each, so one is added here only on purpose."""

import ndt
import pytest

# Each is also a method of Array.
OPS = """
    abs acos add all angle any argmax argmin asin atan atan2 bitwise_and bitwise_invert bitwise_left_shift bitwise_or
    bitwise_right_shift bitwise_xor ceil clip conj copy cos cosh cumulative_prod cumulative_sum divide divmod equal erf
    exp exp2 expm1 floor floor_divide fused_add_relu fused_scale_add fuzzy_nand fuzzy_nor fuzzy_or fuzzy_or_max
    fuzzy_xor gelu greater greater_equal hard_sigmoid hard_swish hypot imag isfinite isinf isnan layer_norm leaky_relu
    less less_equal log log10 log1p log2 log_softmax logical_and logical_not logical_or logical_xor logsumexp max
    maximum mean min minimum multiply negative not_equal one_minus pow prod real reciprocal relu remainder rms_norm
    round rsqrt scale sigmoid sign silu sin sincos sinh softmax softplus sqrt square std subtract sum tan tanh trunc var
    where
"""
BLAS_OPS = """
    asum axpby axpy dot iamax infnorm midpoint nrm1_diff nrm2 rot rotg scal swap
"""
# In both ndt and ndt.cuda.
COMMON = """
    NULL atomic_add atomic_and atomic_cas atomic_exchange atomic_max atomic_min atomic_or atomic_sub atomic_xor
    cudaDeviceSynchronize cudaError_t cudaFree cudaFreeAsync cudaFreeHost cudaGetDevice cudaGetDeviceCount
    cudaGetErrorName cudaGetErrorString cudaGetLastError cudaMalloc cudaMallocAsync cudaMallocHost cudaMemcpy
    cudaMemcpyAsync cudaMemcpyDefault cudaMemcpyDeviceToDevice cudaMemcpyDeviceToHost cudaMemcpyHostToDevice
    cudaMemcpyHostToHost cudaMemset cudaMemsetAsync cudaPeekAtLastError cudaSetDevice cudaStreamSynchronize cudaStream_t
    cudaSuccess dim3 exit fprintf printf static_assert stderr stdout
"""
# The rest of a kernel file's ndt, apart from the names of ops.
LANGUAGE = """
    Array1 Array2 Array3 Array4 Array5 Array6 Complex DType Float INFINITY Int NAN Number PythonModule SpecItem TARGET
    VECTOR_BYTES Vector acosf acosh acoshf all_dtypes all_float_dtypes all_int_dtypes asinf asinh asinhf atan2f atanf
    atanh atanhf bf16 bfloat16 bitcast bool cbrt cbrtf ceilf char cname complex128 complex64 const_char_ptr copysign
    copysignf cosf coshf ctype double elementwise erfc erfcf erff exp2f expf expm1f f16 f32 f64 fabs fabsf float16
    float32 float64 floorf fma fmaf fmax fmaxf fmin fminf fmod fmodf hypotf i16 i32 i64 i8 int16 int32 int64 int8 kernel
    ldexp ldexpf lgamma lgammaf load log10f log1pf log2f logb logbf logf nextafter nextafterf powf prange prefetch
    reduction ref rint rintf rsqrtf shuffle sinf sinhf sizeof sqrtf store str stream tanf tanhf tgamma tgammaf truncf
    typecode u16 u32 u64 u8 uint16 uint32 uint64 uint8 unroll void void_ptr
"""
PACKAGE = """
    Array AxisError Buffer BufferCuda CompileError Kernel Module Op Reduction arange as_strided asarray astype attention
    blas broadcast_axes broadcast_to compile_str concat conv2d cuda empty empty_like expand_dims explain eye flip
    from_dlpack linalg random
    full full_like get_threads halo has_gpu matmul matrix_transpose normal ones ones_like ops permute_dims pool_bytes
    reshape result_type scoped set_threads squeeze synchronize take tiles trim_pool uniform use_stream zeros zeros_like
"""
CUDA = """
    ARCH TensorMap __activemask __all_sync __any_sync __ballot_sync __match_any_sync __shfl_down_sync __shfl_sync
    __shfl_up_sync __shfl_xor_sync __syncthreads __syncthreads_and __syncthreads_count __syncthreads_or __syncwarp
    __threadfence __threadfence_block __threadfence_system atomicAdd atomicAnd atomicCAS atomicExch atomicMax atomicMin
    atomicOr atomicSub atomicXor blockDim blockIdx cluster_map cluster_rank cluster_size cluster_sync
    cuTensorMapEncodeIm2col cuTensorMapEncodeTiled gridDim lane_index multiprocessor_count ptx shared_address threadIdx
    warpSize
"""
BLAS = """
    abs add add_identity asum axpby axpy axpy_strided clip copy copy_strided dot dot_strided equal greater greater_equal
    iamax infnorm less less_equal logical_and logical_not maximum minimum multiply not_equal nrm1_diff nrm2
    prefix_sum_exclusive prefix_sum_inclusive reduce rot rotg scal set_const set_identity subtract swap symmetrize
    transpose
"""
SCOPED = """
    BLOCK Scratch THREAD Tile WARP absolute add add_identity apply asum axpby axpy axpy_strided clip copy copy_strided
    dot dot_strided equal greater greater_equal iamax infnorm less less_equal logical_and logical_not maximum minimum
    multiply not_equal nrm1_diff nrm2 prefix_sum_exclusive prefix_sum_inclusive rank reduce reduce_max reduce_min
    reduce_sum reduce_vector rot rotg scal set_const set_identity size subtract swap symmetrize sync transpose
"""
TILES = """
    Barrier FragmentDepth PANEL SIDE Stage Sums Turn arrive arrive_expecting arrive_in await_copies await_phase
    await_stores await_sums await_wgmma begin_fill begin_use commit_copies commit_wgmma copy_async drain elect end_use
    fence_sums init_barrier load_fragment load_panel load_pixels mma next_turn open_pipeline pack_pairs panel_map
    pixel_map publish_writes put_slab set_registers signal_threads store_panel swizzled sync_threads warpgroup_index
    wgmma wgmma_registers
"""
ARRAY = """
    T arange as_strided astype broadcast_axes broadcast_to data device dtype empty fill flip from_iterable is_contiguous
    is_read_only item mT ndim offset reshape shape size squeeze strides take to to_device to_python tolist transpose
    unsqueeze
"""
BUFFER = "address copy_from_host copy_to_host data device dtype empty from_iterable num_bytes size typecode"
MODULES = {
    ndt: OPS + COMMON + LANGUAGE + PACKAGE,
    ndt.ops: OPS + BLAS_OPS,
    ndt.cuda: COMMON + CUDA,
    ndt.blas: BLAS,
    ndt.halo: "pack_scalar pack_vector unpack_scalar unpack_vector",
    ndt.scoped: SCOPED,
    ndt.tiles: TILES,
}


def public(names):
    """With CUDA's, such as __syncthreads."""
    return {name for name in names if name[0] != "_" or (name.startswith("__") and not name.endswith("__"))}


def twice(x: ndt.f32) -> ndt.f32:
    return 2 * x


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_modules(module):
    names = set(MODULES[module].split())
    assert public(dir(module)) == names
    assert all(hasattr(module, name) for name in names)
    assert set(module.__all__) <= names if module is ndt else set(module.__all__) == names


def test_objects():
    for each, names in (
        (ndt.Array, OPS + ARRAY),
        (ndt.Buffer, BUFFER),
        (ndt.BufferCuda, BUFFER),
        (ndt.Module("empty"), ""),
        (ndt.use_stream(0), ""),
        (ndt.prange, ""),
        (ndt.sum, "scan"),
        (ndt.kernel(twice), "with_options"),
        (ndt.elementwise(twice), "with_options"),
        (ndt.reduction(identity=0)(twice), "scan with_options"),
        (ndt.PythonModule(), "compile compile_fn"),
        (ndt.PythonModule().compile_fn(twice), ""),
        (ndt.SpecItem({}, "none"), "mapping name"),
    ):
        assert public(dir(each)) == set(names.split()), each


def test_dtypes():
    """What they have beyond int and float. NumPy asks for `dtype`."""
    for dtype in ndt.DType:
        assert public([*vars(dtype), *vars(type(dtype))]) == {"dtype"}
