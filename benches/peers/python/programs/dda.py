"""Scattering by a sphere in the discrete dipole approximation, as in ADDA (adda-team/adda):
complex-symmetric QMR, with products by FFT. Only the residual norm crosses the bus."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from backends.numpy import Array, Backend
from harness import Job, expect_close

SPACING = 2 * np.pi / 15
TOLERANCE = 1e-5
MOST_ITERATIONS = 1000
# The refractive index and the converged Qext of each box. The value for 64 is this program's,
# under NumPy; the others are ADDA's.
CASES = {
    16: (1.5, 3.791148367),
    32: (1.5, 2.324346627),
    64: (1.05, 0.8405696177),
    128: (1.05, 2.500269275),
}


class Operator(NamedTuple):
    s: Array
    """The square root of the polarizability."""
    to_grid: Array
    """For each padded point, its unknown; or one past the last unknown, which stands for zero."""
    from_grid: Array
    """Each unknown's mirrored point. That makes a second forward transform act as the inverse,
    and saves the pass in which frameworks scale an inverse."""
    interaction: tuple[Array, ...]
    """The transforms of xx, xy, xz, yy, yz and zz, with the inverse transform's scale."""


class State(NamedTuple):
    x: Array
    r: Array
    v: Array
    v0: Array
    p1: Array
    p2: Array
    beta: Array
    tau: Array
    s1: Array
    s2: Array
    w: Array
    w0: Array
    c1: Array
    c2: Array
    error: Array
    """The squared norm of the residual."""


def polarizability(m: float) -> complex:
    """The lattice dispersion relation of Draine and Goodman (1993), for wavenumber 1."""
    plain = 3 * SPACING**3 / (4 * np.pi) * (m * m - 1) / (m * m + 2)
    correction = (1.8915316529870797 - 0.16484691508771947 * m * m) * SPACING**2
    return plain / (1 - plain / SPACING**3 * (correction + 2j / 3 * SPACING**3))


def occupied_cells(box: int) -> Array:
    squared = (2 * np.arange(box) - (box - 1)) ** 2
    return np.array(np.nonzero(squared[:, None, None] + squared[:, None] + squared <= box**2))


def interaction(backend: Backend, box: int) -> tuple[Array, ...]:
    """Works on the GPU, in the framework's own complex type: the largest grid has 256^3 points."""
    xp = backend.xp
    steps = np.r_[0:box, -box:0]
    shapes = (-1, 1, 1), (1, -1, 1), (1, 1, -1)
    offset = [backend.array(SPACING * steps.reshape(shape)) for shape in shapes]
    used = [backend.array(steps.reshape(shape) != -box) for shape in shapes]
    squared = offset[0] ** 2 + offset[1] ** 2 + offset[2] ** 2
    present = used[0] & used[1] & used[2] & (squared > 0)
    squared = xp.where(present, squared, 1.0)
    distance = xp.sqrt(squared)
    wave = present * xp.exp(1j * distance) / (squared * distance * (2 * box) ** 3)
    diagonal = wave * (squared - 1 + 1j * distance)
    radial = wave * (squared - 3 + 3j * distance) / squared
    return tuple(
        backend.adopt(xp.fft.fftn(diagonal * float(i == j) - radial * offset[i] * offset[j]))
        for i in range(3)
        for j in range(i, 3)
    )


@cache
def grid_maps(box: int) -> tuple[Array, Array]:
    cells, side = occupied_cells(box), 2 * box

    def points(of_cells: Array) -> Array:
        within = np.ravel_multi_index(of_cells, (side,) * 3, mode="wrap")
        return (side**3 * np.arange(3)[:, None] + within).astype(np.int32).ravel()

    to_grid = np.full(3 * side**3, cells.size, np.int32)
    to_grid[points(cells)] = np.arange(cells.size)
    return to_grid.reshape(3, side, side, side), points(-cells)


def symmetric_product(_: Any, x: Array, y: Array, z: Array, *g: Array) -> tuple[Array, ...]:
    xx, xy, xz, yy, yz, zz = g
    return xx * x + xy * y + xz * z, xy * x + yy * y + yz * z, xz * x + yz * y + zz * z


def multiply(backend: Backend, operator: Operator, v: Array) -> Array:
    xp, to_grid = backend.xp, operator.to_grid

    def spread(unknowns: Array) -> Array:
        extended = xp.concatenate([unknowns, xp.zeros_like(unknowns[:1])])
        return backend.take(extended, to_grid.reshape(-1)).reshape(to_grid.shape)

    field = backend.fft(backend.linear(spread, v * operator.s))
    rows = backend.fused(symmetric_product, field[0], field[1], field[2], *operator.interaction)
    field = backend.fft(backend.linear(lambda x, y, z: xp.stack([x, y, z]), *rows))
    scattered = backend.linear(lambda f: backend.take(f.reshape(-1), operator.from_grid), field)
    return backend.axpy(-operator.s, scattered, v)


def iterate(backend: Backend, at: State, operator: Operator) -> State:
    axpy, scaled, modulus, sqrt = backend.axpy, backend.scaled, backend.modulus, backend.xp.sqrt
    u = multiply(backend, operator, at.v)
    a = backend.dot(at.v, u)
    u = axpy(-at.beta, at.v0, axpy(-a, at.v, u))
    u_squared = backend.vdot(u, u).real

    behind, ahead = scaled(at.beta, at.w0), scaled(a, at.w)
    theta = at.s2.conj() * behind
    behind = scaled(behind, at.c2)
    eta = scaled(behind, at.c1) + at.s1.conj() * ahead
    z = scaled(ahead, at.c1) - at.s1 * behind
    beta = backend.complex_sqrt(backend.dot(u, u))
    w = sqrt(u_squared) / modulus(beta)
    z_modulus = modulus(z)
    c1 = z_modulus / sqrt(z_modulus * z_modulus + u_squared)
    zeta = scaled(z, 1 / c1)
    s1 = scaled(beta, w) / zeta
    tau = -s1 * at.tau

    p = axpy(-theta, at.p2, axpy(-eta, at.p1, at.v)) / zeta
    v = u / beta
    x = axpy(scaled(at.tau, c1), p, at.x)
    r = axpy(scaled(tau, c1 / w), v, scaled(at.r, modulus(s1) ** 2))
    error = backend.vdot(r, r).real
    return State(x, r, v, at.v, p, at.p1, beta, tau, s1, at.s1, w, at.w, c1, at.c1, error)


def first_state(b: Array) -> State:
    beta, norm = np.sqrt(b @ b), np.linalg.norm(b)
    w, zero = norm / abs(beta), np.zeros_like(b)
    scalars = beta, w * beta, 0j, 0j, w, 0.0, 1.0, 1.0, norm**2
    return State(zero, b, b / beta, zero, zero, zero, *map(np.array, scalars))


def prepare(backend: Backend, size: str) -> Job:
    box = int(size)
    m, converged_qext = CASES[box]
    s = np.sqrt(polarizability(m))
    heights = SPACING * (occupied_cells(box)[2] - (box - 1) / 2)
    incident = np.outer([0, 1, 0], np.exp(1j * heights)).ravel()
    start = first_state(s * incident)
    to_grid, from_grid = map(backend.array, grid_maps(box))
    operator = Operator(backend.array(np.array(s)), to_grid, from_grid, interaction(backend, box))
    goal = TOLERANCE**2 * float(start.error)

    def check(end: State) -> None:
        radius = SPACING * np.cbrt(3 * len(heights) / (4 * np.pi))
        extinction = np.vdot(incident, s * backend.to_numpy(end.x)).imag
        expect_close(4 * extinction / radius**2, converged_qext, 1e-4, "Qext")

    resident = State(*map(backend.array, start))
    return Job(backend.solver(iterate, resident, operator, goal, MOST_ITERATIONS), check)
