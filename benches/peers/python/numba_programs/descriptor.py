"""The power-spectrum descriptor, with a thread per atom and width. Each lists its neighbours
first, so that a warp does not diverge over the harmonics."""

import math

import numpy as np
from numba import cuda, float64, int32

from backends.numpy import Array
from harness import Job, expect
from programs.descriptor import CUTOFF, DEGREES, WIDTHS, check, neighbour_counts, shaken_lattices

THREADS = 32
MOST_NEIGHBOURS = 128
WIDTH_COUNT = len(WIDTHS)


def recurrence() -> tuple[Array, Array, Array]:
    """Q(l,m) = ahead z Q(l-1,m) - behind Q(l-2,m), from Q(m,m) = first."""
    first = np.cumprod([(4 * np.pi) ** -0.5, *(-((1 + 0.5 / m) ** 0.5) for m in range(1, DEGREES))])
    ahead, behind = np.zeros((2, DEGREES, DEGREES))
    for m in range(DEGREES):
        for degree in range(m + 1, DEGREES):
            ahead[degree, m] = math.sqrt((4 * degree**2 - 1) / (degree**2 - m**2))
            if degree > m + 1:
                behind[degree, m] = ahead[degree, m] / ahead[degree - 1, m]
    return first, ahead.copy(), behind.copy()


FIRST, AHEAD, BEHIND = recurrence()


@cuda.jit(device=True)
def offset(positions: Array, atom: int, other: int) -> tuple[float, float, float, float]:
    dx = positions[atom, 0] - positions[other, 0]
    dy = positions[atom, 1] - positions[other, 1]
    dz = positions[atom, 2] - positions[other, 2]
    return dx, dy, dz, dx * dx + dy * dy + dz * dz


@cuda.jit(device=True, inline="always")
def add_harmonics(sums: Array, weight: float, x: float, y: float, z: float) -> None:
    """Real parts go on and below the diagonal of `sums`, and imaginary parts above it."""
    real, imaginary = weight, 0.0
    for m in range(DEGREES):
        q, before = FIRST[m], 0.0
        for degree in range(DEGREES):  # A constant range, so that the compiler may unroll it.
            if degree > m:
                q, before = AHEAD[degree, m] * z * q - BEHIND[degree, m] * before, q
            if degree >= m:
                sums[degree, m] += q * real
                if m > 0:
                    sums[m - 1, degree] += q * imaginary
        real, imaginary = real * x - imaginary * y, real * y + imaginary * x


@cuda.jit
def describe(power: Array, positions: Array, widths: Array, atoms: int) -> None:
    atom, n = divmod(cuda.grid(1), WIDTH_COUNT)
    if atom >= len(positions):
        return
    neighbours, count = cuda.local.array(MOST_NEIGHBOURS, int32), 0
    first_atom = atom // atoms * atoms
    for other in range(first_atom, first_atom + atoms):
        if offset(positions, atom, other)[3] <= CUTOFF * CUTOFF and other != atom:
            neighbours[count] = other
            count += 1

    sums = cuda.local.array((DEGREES, DEGREES), float64)
    for row in range(DEGREES):
        for column in range(DEGREES):
            sums[row, column] = 0.0
    for slot in range(count):
        dx, dy, dz, squared = offset(positions, atom, neighbours[slot])
        distance = math.sqrt(squared)
        weight = math.exp(-widths[n] * squared) * (1 + math.cos(math.pi / CUTOFF * distance)) / 2
        scale = 1 / distance
        add_harmonics(sums, weight, dx * scale, dy * scale, dz * scale)

    for degree in range(DEGREES):
        total = sums[degree, 0] ** 2
        for m in range(1, DEGREES):
            if m <= degree:
                total += 2 * (sums[degree, m] ** 2 + sums[m - 1, degree] ** 2)
        power[atom, n, degree] = 4 * math.pi / (2 * degree + 1) * total


def prepare(_: object, size: str) -> Job:
    expect(neighbour_counts(size).max() <= MOST_NEIGHBOURS, "every neighbour list fits")
    structures, atoms, _axes = shaken_lattices(size).shape
    positions, widths = cuda.to_device(shaken_lattices(size).reshape(-1, 3)), cuda.to_device(WIDTHS)
    power = cuda.device_array((structures * atoms, WIDTH_COUNT, DEGREES))
    launch = describe[-(-structures * atoms * WIDTH_COUNT // THREADS), THREADS]
    return Job(
        lambda: launch(power, positions, widths, atoms), lambda _: check(power.copy_to_host(), size)
    )
