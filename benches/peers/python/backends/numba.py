"""Numba's CUDA target. Its programs are kernels, so they share no array operations."""

from typing import Any

import numpy as np

# numba-cuda still uses this alias, which NumPy 2.5 removed.
vars(np).setdefault("row_stack", np.vstack)

from numba import cuda  # noqa: E402


class Numba:
    name = "numba"

    def wait(self, result: Any) -> None:
        cuda.synchronize()

    def release_memory(self) -> None:
        cuda.current_context().deallocations.clear()


def backends() -> list[Numba]:
    return [Numba()]
