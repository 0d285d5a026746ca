"""PyTorch, eagerly."""

import warnings
from typing import Any

import torch

from backends.numpy import Array, Backend

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"


class Torch(Backend):
    xp = torch

    def __init__(self, name: str) -> None:
        self.name = name if ON_GPU else f"{name}-cpu"

    def array(self, values: Array) -> Array:
        return torch.tensor(values, device=DEVICE)

    def sparse(self, matrix: Any) -> Any:
        parts = matrix.indptr, matrix.indices, matrix.data
        with warnings.catch_warnings(action="ignore"):  # The format is "in beta".
            return torch.sparse_csr_tensor(*map(self.array, parts), matrix.shape)

    def arange(self, count: int, dtype: str) -> Array:
        return torch.arange(count, dtype=getattr(torch, dtype), device=DEVICE)

    def to_numpy(self, array: Array) -> Array:
        return array.numpy(force=True)

    def wait(self, result: Any) -> None:
        if ON_GPU:
            torch.cuda.synchronize()

    def release_memory(self) -> None:
        torch.cuda.empty_cache()

    def axpy(self, a: Array, x: Array, y: Array) -> Array:
        return torch.addcmul(y, a, x)

    def select(self, mask: Array, count: int) -> Array:
        return torch.nonzero_static(mask, size=count).reshape(-1)

    def take(self, vector: Array, indices: Array) -> Array:
        return vector.index_select(0, indices)

    def copy(self, array: Array) -> Array:
        return array.clone()

    def permuted(self, array: Array, axes: tuple[int, ...]) -> Array:
        return array.permute(axes).contiguous()


def backends() -> list[Backend]:
    torch.set_grad_enabled(False)
    return [Torch("torch")]
