"""The greatest of n non-negative integers, brought to the host."""

import numpy as np
from numba import cuda

from backends.numpy import Array
from harness import Job, expect
from numba_programs.reductions import THREADS, Greatest, blocks_for, offer


@cuda.jit
def fill(values: Array, peak: int) -> None:
    for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        values[i] = peak - abs(i - peak)


@cuda.jit
def find(values: Array, slots: Array, turn: int) -> None:
    greatest = 0
    for i in range(cuda.grid(1), values.size, cuda.gridsize(1)):
        greatest = max(greatest, values[i])
    offer(slots, turn, float(greatest))


def prepare(_: object, size: str) -> Job:
    count = int(size)
    peak = count // 3
    values, greatest = cuda.device_array(count, np.int32), Greatest()
    fill[blocks_for(count), THREADS](values, peak)
    launch = find[blocks_for(count), THREADS]

    def run() -> float:
        launch(values, greatest.slots, greatest.turn)
        return greatest.take()

    return Job(run, lambda found: expect(found == peak, "the maximum is found"), bytes=4 * count)
