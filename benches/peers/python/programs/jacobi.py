"""Jacobi sweeps for Laplace's equation, with the greatest change tested after each."""

from typing import Any, NamedTuple

import numpy as np

from backends.numpy import Array, Backend
from harness import Job, expect_close

SWEEPS = 1000
TOLERANCE = 1e-6


class State(NamedTuple):
    grid: Array
    error: Array


class BufferedState(NamedTuple):
    grid: Array
    spare: Array
    error: Array


def first_grid(side: int) -> Array:
    grid = np.zeros((side, side))
    grid[0] = 1
    return grid


def sweep_whole(backend: Backend, state: State, inside: Array) -> State:
    """For compilers: one expression for the whole grid, which they make one kernel."""
    roll, u = backend.xp.roll, state.grid
    mean = 0.25 * (roll(u, 1, 1) + roll(u, -1, 1) + roll(u, 1, 0) + roll(u, -1, 0))
    grid = backend.xp.where(inside[:, None] & inside, mean, u)
    return State(grid, backend.grid_max(abs(grid - u)))


def relax(xp: Any, new: Array, old: Array, *around: Array) -> Array:
    mean = 0.25 * (around[0] + around[1] + around[2] + around[3])
    new[...] = mean
    return xp.abs(mean - old)


def sweep_interior(backend: Backend, state: BufferedState, _: None) -> BufferedState:
    """For eager frameworks: views, which cost nothing, and a grid that is reused."""
    u, v = state.grid, state.spare
    around = u[1:-1, :-2], u[1:-1, 2:], u[:-2, 1:-1], u[2:, 1:-1]
    return BufferedState(v, u, backend.fused(relax, v[1:-1, 1:-1], u[1:-1, 1:-1], *around).max())


def check(last_change: float) -> None:
    expect_close(last_change, 2.419262862734e-4, 1e-10, "the last change")


def prepare(backend: Backend, size: str) -> Job:
    side = int(size)
    grid, error = backend.array(first_grid(side)), backend.array(np.array(np.inf))

    def run_eagerly() -> Any:
        start = BufferedState(backend.copy(grid), backend.copy(grid), error)
        return backend.solver(sweep_interior, start, None, TOLERANCE, SWEEPS)()

    inside = backend.array(np.arange(side) % (side - 1) != 0)
    run = (
        backend.solver(sweep_whole, State(grid, error), inside, TOLERANCE, SWEEPS)
        if backend.compiles
        else run_eagerly
    )
    return Job(run, lambda end: check(end.error.item()), units=SWEEPS, bytes=16 * side**2)
