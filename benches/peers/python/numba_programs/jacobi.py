"""Jacobi sweeps: one kernel writes the new grid and finds the greatest change."""

from numba import cuda

from backends.numpy import Array
from harness import Job
from numba_programs.reductions import THREADS, Greatest, offer
from programs.jacobi import SWEEPS, TOLERANCE, check, first_grid

ROWS_PER_BLOCK = 8


@cuda.jit
def sweep(v: Array, u: Array, slots: Array, turn: int) -> None:
    column, last = cuda.grid(1), u.shape[0] - 1
    change = 0.0
    for step in range(ROWS_PER_BLOCK):
        row = cuda.blockIdx.y * ROWS_PER_BLOCK + step
        if 0 < row < last and 0 < column < last:
            around = u[row, column - 1] + u[row, column + 1] + u[row - 1, column]
            mean = 0.25 * (around + u[row + 1, column])
            change = max(change, abs(mean - u[row, column]))
            v[row, column] = mean
    offer(slots, turn, change)


def prepare(_: object, size: str) -> Job:
    side = int(size)
    first, *grids = (cuda.to_device(first_grid(side)) for _ in range(3))
    launch = sweep[(-(-side // THREADS), -(-side // ROWS_PER_BLOCK)), THREADS]
    greatest = Greatest()

    def run() -> float:
        u, v = grids
        u.copy_to_device(first)
        for _ in range(SWEEPS):
            launch(v, u, greatest.slots, greatest.turn)
            u, v = v, u
            if (change := greatest.take()) <= TOLERANCE:
                break
        return change

    return Job(run, check, units=SWEEPS, bytes=16 * side**2)
