"""CuPy, with `cupy.fuse` for element-wise chains and cuBLAS for dot products."""

from collections.abc import Callable
from typing import Any

import cupy
import cupy.cublas
import cupyx.scipy.sparse

from backends.numpy import Array, Backend


class Cupy(Backend):
    name = "cupy"
    xp = cupy

    def __init__(self) -> None:
        self._kernels: dict[Callable[..., Any], Callable[..., Any]] = {}

    def sparse(self, matrix: Any) -> Any:
        return cupyx.scipy.sparse.csr_matrix(matrix)

    def to_numpy(self, array: Array) -> Array:
        return array.get()

    def wait(self, result: Any) -> None:
        cupy.cuda.get_current_stream().synchronize()

    def release_memory(self) -> None:
        cupy.fft.config.get_plan_cache().clear()
        cupy.get_default_memory_pool().free_all_blocks()

    def fused(self, function: Callable[..., Any], *arrays: Array) -> Any:
        if kernel := self._kernels.get(function):
            return kernel(*arrays)

        def plain(*operands: Array) -> Any:
            return function(cupy, *operands)

        kernel = cupy.fuse(kernel_name=f"fused_{function.__name__.strip('_')}")(plain)
        try:
            result = kernel(*arrays)
        except Exception as error:  # Fusion is experimental, and covers only part of CuPy.
            print(f"# cupy runs {function.__name__} unfused: {error!r:.200}", flush=True)
            kernel, result = plain, plain(*arrays)
        self._kernels[function] = kernel
        return result

    def compile_afresh(self, function: Callable[..., Array]) -> Callable[..., Array]:
        kernel: Callable[..., Array] = cupy.fuse(kernel_name="fresh")(function)
        return kernel

    def dot(self, x: Array, y: Array) -> Array:
        return cupy.cublas.dotu(x, y)

    def vdot(self, x: Array, y: Array) -> Array:
        return cupy.cublas.dotc(x, y)


def backends() -> list[Backend]:
    return [Cupy()]
