"""Reductions for kernels with a grid-stride loop: a tree in each block, then one atomic."""

from typing import Any

import numpy as np
from numba import cuda, float64

from backends.numpy import Array

THREADS = 256
MOST_BLOCKS = 1056


def blocks_for(count: int) -> int:
    return min(-(-count // THREADS), MOST_BLOCKS)


def block_fold(combine: Any) -> Any:
    @cuda.jit(device=True)
    def fold(value: float) -> Any:
        values = cuda.shared.array(THREADS, float64)
        thread = cuda.threadIdx.x
        cuda.syncthreads()
        values[thread] = value
        half = THREADS // 2
        while half > 0:
            cuda.syncthreads()
            if thread < half:
                values[thread] = combine(values[thread], values[thread + half])
            half //= 2
        return values[thread]

    return fold


block_sum = block_fold(cuda.jit(device=True)(lambda a, b: a + b))
block_max = block_fold(cuda.jit(device=True)(lambda a, b: max(a, b)))


@cuda.jit(device=True)
def add_to(totals: Array, index: int, value: float) -> None:
    total = block_sum(value)
    if cuda.threadIdx.x == 0:
        cuda.atomic.add(totals, index, total)


@cuda.jit(device=True)
def offer(slots: Array, turn: int, value: float) -> None:
    greatest = block_max(value)
    if cuda.threadIdx.x == 0:
        cuda.atomic.max(slots, turn, greatest)
        slots[1 - turn] = 0.0


class Greatest:
    """Collects what a kernel gave to `offer`. Each launch clears the slot that the next uses."""

    def __init__(self) -> None:
        self.slots = cuda.to_device(np.zeros(2))
        self.turn = 0
        self._on_host = cuda.pinned_array(2)

    def take(self) -> float:
        self.slots.copy_to_host(self._on_host)
        self.turn = 1 - self.turn
        return float(self._on_host[1 - self.turn])
