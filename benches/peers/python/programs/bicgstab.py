"""Twenty BiCGStab iterations on a complex, periodic 7-point operator. Scalars stay on the GPU."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from backends.numpy import Array, Backend
from harness import Job, expect

ITERATIONS = 20
DIAGONAL = 8 + 1j


class State(NamedTuple):
    x: Array
    r: Array
    p: Array
    rho: Array


@cache
def right_side(side: int) -> Array:
    i = np.arange(side**3, dtype=float)
    return np.sin(1e-3 * i * i) + 1j * np.cos(3 * i)


def less_neighbours(_: Any, centre: Array, *neighbours: Array) -> Array:
    for neighbour in neighbours:
        centre = centre - neighbour
    return centre


def apply(backend: Backend, u: Array, diagonal: Array, side: int) -> Array:
    def stencil(scaled: Array, u: Array) -> Array:
        cube = u.reshape(side, side, side)
        rolled = [backend.xp.roll(cube, step, axis) for axis in range(3) for step in (-1, 1)]
        return backend.fused(less_neighbours, scaled.reshape(cube.shape), *rolled).reshape(-1)

    return backend.linear(stencil, u * diagonal, u)


def iterate(backend: Backend, state: State, b: Array, diagonal: Array, side: int) -> State:
    x, r, p, rho = state
    axpy, vdot = backend.axpy, backend.vdot
    v = apply(backend, p, diagonal, side)
    alpha = rho / vdot(b, v)
    s = axpy(-alpha, v, r)
    t = apply(backend, s, diagonal, side)
    omega = backend.scaled(vdot(t, s), 1 / vdot(t, t).real)
    x = axpy(omega, s, axpy(alpha, p, x))
    back = -omega
    r = axpy(back, t, s)
    next_rho = vdot(b, r)
    p = axpy(next_rho / rho * (alpha / omega), axpy(back, v, p), r)
    return State(x, r, p, next_rho)


def solve(backend: Backend, start: State, b: Array, diagonal: Array, side: int) -> Array:
    return backend.repeat(
        ITERATIONS, lambda state: backend.call(iterate, state, b, diagonal, side), start
    ).x


def check(x: Array, side: int) -> None:
    """Recomputes a few thousand rows of A x = b."""
    shape = (side,) * 3
    points = np.random.default_rng(0).integers(side, size=(3, 4096))
    rows = np.ravel_multi_index(points, shape)
    residual = DIAGONAL * x[rows] - right_side(side)[rows]
    for offset in np.vstack([np.eye(3, dtype=int), -np.eye(3, dtype=int)]):
        residual -= x[np.ravel_multi_index(points + offset[:, None], shape, mode="wrap")]
    expect(abs(residual).max() < 1e-7, "A x = b")


def prepare(backend: Backend, size: str) -> Job:
    side = int(size)
    b = right_side(side)
    start = State(*map(backend.array, (np.zeros_like(b), b, b, np.array(np.vdot(b, b)))))
    run = backend.program(solve, start, backend.array(b), backend.array(np.array(DIAGONAL)), side)
    return Job(run, lambda x: check(backend.to_numpy(x), side), units=ITERATIONS)
