"""CG of the NAS Parallel Benchmarks, with products by cuSPARSE. Scalars stay on the GPU."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from backends.numpy import Array, Backend
from harness import Job, expect_close

STEPS = 25


class Problem(NamedTuple):
    order: int
    entries_per_vector: int
    iterations: int
    shift: float
    zeta: float


CLASSES = {
    "A": Problem(14000, 11, 15, 20, 17.130235054029),
    "C": Problem(150000, 15, 75, 110, 28.973605592845),
}


class State(NamedTuple):
    y: Array
    r: Array
    p: Array
    rho: Array


def random_entries(order: int) -> Iterator[tuple[int, float]]:
    """Positions below `order` and their values, from x <- 5^13 x mod 2^46, in large batches."""
    multiplier, mask = 5**13, np.uint64(2**46 - 1)
    powers = np.full(2**18, multiplier, np.uint64).cumprod()
    state = np.uint64(314159265 * multiplier % 2**46)
    while True:
        states = powers * state & mask
        state = states[-1]
        values, fractions = (states / 2**46).reshape(-1, 2).T
        positions = (fractions * 2 ** (order - 1).bit_length()).astype(int)
        kept = positions < order
        yield from zip(positions[kept].tolist(), values[kept].tolist(), strict=True)


@cache
def make_matrix(problem: Problem) -> Any:
    """The weighted sum of random sparse vectors' outer products, plus a multiple of I."""
    order, entries = problem.order, random_entries(problem.order)
    positions: list[int] = []
    values: list[float] = []
    starts = [0]
    for i in range(order):
        vector: dict[int, float] = {}
        while len(vector) < problem.entries_per_vector:
            vector.setdefault(*next(entries))
        vector[i] = 0.5
        positions += vector
        values += vector.values()
        starts.append(len(positions))
    vectors = sparse.csr_matrix((values, positions, starts), shape=(order, order))
    weighted = sparse.diags(0.1 ** (np.arange(order) / order)) @ vectors
    # The product is in column format, so converting it also sorts the indices.
    matrix = (vectors.T @ weighted).tocsr()
    matrix.setdiag(matrix.diagonal() + 0.1 - problem.shift)
    matrix.sum_duplicates()
    return matrix


def begin(backend: Backend, x: Array) -> State:
    return State(backend.xp.zeros_like(x), backend.copy(x), backend.copy(x), backend.dot(x, x))


def update(backend: Backend, state: State, q: Array) -> State:
    y, r, p, rho = state
    alpha = rho / backend.dot(p, q)
    r = backend.axpy(-alpha, q, r)
    next_rho = backend.dot(r, r)
    return State(backend.axpy(alpha, p, y), r, backend.axpy(next_rho / rho, p, r), next_rho)


def conclude(backend: Backend, x: Array, y: Array) -> tuple[Array, Array]:
    return y / backend.xp.sqrt(backend.dot(y, y)), backend.dot(x, y)


def outer_iteration(backend: Backend, matrix: Any, x: Array) -> tuple[Array, Array]:
    """Solves A y = x roughly, and returns y, normalised, and x . y."""
    end = backend.repeat(
        STEPS, lambda at: backend.call(update, at, matrix @ at.p), backend.call(begin, x)
    )
    result: tuple[Array, Array] = backend.call(conclude, x, end.y)
    return result


def prepare(backend: Backend, size: str) -> Job:
    problem = CLASSES[size]
    host_matrix = make_matrix(problem)
    x = backend.array(np.ones(problem.order))
    matrix = backend.sparse(host_matrix)
    run = backend.program(outer_iteration, matrix, x)

    def check(first: tuple[Array, Array]) -> None:
        """Carries on to the last iteration. Where x changes in place, `run` itself does that."""
        next_x, x_dot_y = first
        for _ in range(1, problem.iterations):
            fed = backend.assign(x, slice(None), next_x)
            next_x, x_dot_y = (run if fed is x else backend.program(outer_iteration, matrix, fed))()
        expect_close(problem.shift + 1 / x_dot_y.item(), problem.zeta, 1e-10, "zeta")

    return Job(run, check, bytes=STEPS * 12 * host_matrix.nnz)
