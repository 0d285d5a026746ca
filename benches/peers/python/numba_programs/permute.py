"""ABCD -> CDAB, as a matrix transpose through shared-memory tiles."""

import numpy as np
from numba import cuda, float64

from backends.numpy import Array
from harness import Job
from programs.permute import STRIDE, check

TILE = 32
PADDED_TILE = TILE + 1
ROWS_AT_ONCE = 8


@cuda.jit
def transpose(result: Array, matrix: Array) -> None:
    tile = cuda.shared.array((TILE, PADDED_TILE), float64)
    order, x = matrix.shape[0], cuda.threadIdx.x
    row, column = cuda.blockIdx.x * TILE, cuda.blockIdx.y * TILE
    for first in range(0, TILE, ROWS_AT_ONCE):
        y = first + cuda.threadIdx.y
        if row + y < order and column + x < order:
            tile[y, x] = matrix[row + y, column + x]
    cuda.syncthreads()
    for first in range(0, TILE, ROWS_AT_ONCE):
        y = first + cuda.threadIdx.y
        if column + y < order and row + x < order:
            result[column + y, row + x] = tile[x, y]


def prepare(_: object, size: str) -> Job:
    side = int(size)
    order, tiles = side**2, -(-(side**2) // TILE)
    matrix = cuda.to_device(np.arange(order**2, dtype=float).reshape(order, order))
    result = cuda.device_array((order, order))
    launch = transpose[(tiles, tiles), (TILE, ROWS_AT_ONCE)]
    return Job(
        lambda: launch(result, matrix),
        lambda _: check(result.copy_to_host().ravel()[::STRIDE], side),
        bytes=16 * order**2,
    )
