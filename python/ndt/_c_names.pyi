# What `ndt` and `ndt.cuda` both have.
from collections.abc import Callable
from typing import Any, NoReturn, TypeAlias

NULL: Any
stdout: Any
stderr: Any
cudaError_t: TypeAlias = int
cudaStream_t: TypeAlias = Any
dim3: TypeAlias = Any

def static_assert(condition: object, message: str = ..., /) -> None: ...
def printf(format: str, /, *values: object) -> int: ...
def fprintf(file: Any, format: str, /, *values: object) -> int: ...
def exit(status: int = 0, /) -> NoReturn: ...

# Each takes ref(element) and a value, and gives the value that it found.
atomic_add: Callable[[Any, Any], Any]
atomic_sub: Callable[[Any, Any], Any]
atomic_min: Callable[[Any, Any], Any]
atomic_max: Callable[[Any, Any], Any]
atomic_and: Callable[[Any, Any], Any]
atomic_or: Callable[[Any, Any], Any]
atomic_xor: Callable[[Any, Any], Any]
atomic_exchange: Callable[[Any, Any], Any]
atomic_cas: Callable[[Any, Any, Any], Any]

cudaSuccess: int
cudaMemcpyHostToHost: int
cudaMemcpyHostToDevice: int
cudaMemcpyDeviceToHost: int
cudaMemcpyDeviceToDevice: int
cudaMemcpyDefault: int
cudaMalloc: Callable[..., int]
cudaMallocHost: Callable[..., int]
cudaMallocAsync: Callable[..., int]
cudaFree: Callable[..., int]
cudaFreeHost: Callable[..., int]
cudaFreeAsync: Callable[..., int]
cudaMemcpy: Callable[..., int]
cudaMemcpyAsync: Callable[..., int]
cudaMemset: Callable[..., int]
cudaMemsetAsync: Callable[..., int]
cudaDeviceSynchronize: Callable[..., int]
cudaStreamSynchronize: Callable[..., int]
cudaSetDevice: Callable[..., int]
cudaGetDevice: Callable[..., int]
cudaGetDeviceCount: Callable[..., int]
cudaGetLastError: Callable[..., int]
cudaPeekAtLastError: Callable[..., int]
cudaGetErrorName: Callable[[int], str]
cudaGetErrorString: Callable[[int], str]
