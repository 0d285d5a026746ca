"""A power-spectrum descriptor of atomic neighbourhoods.

Neighbour lists are padded to the longest. A harmonic is a polynomial in z times (x + iy)^m, so
one batched product gives every moment, and a second, constant, matrix turns them into coefficients.
"""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import legendre
from scipy.spatial import KDTree

from backends.numpy import Array, Backend
from harness import Job, expect

DEGREES = 10
WIDTHS = np.array([0.02, 0.05, 0.1, 0.2, 0.5])
CUTOFF = 8.0
ORDERS = [0, *(m for m in range(1, DEGREES) for _part in ("real", "imaginary"))]


class Tables(NamedTuple):
    widths: Array
    harmonics: Array
    slots: Array
    """The positions in a neighbour list."""


@cache
def shaken_lattices(size: str) -> Array:
    """Positions by structure, atom and axis."""
    atoms, structures = map(int, f"{size}x1".split("x")[:2])
    side, a = math.ceil(math.cbrt(atoms)), np.arange(atoms)
    t = 1 + a + 0.37 * np.arange(structures)[:, None]
    sites = np.stack([a % side, a // side % side, a // side // side], -1)
    return 2.9 * sites + 0.5 * np.sin(t[..., None] * [1, 2, 3])


@cache
def neighbour_counts(size: str) -> Array:
    return np.concatenate(
        [
            KDTree(structure).query_ball_point(structure, CUTOFF, return_length=True) - 1
            for structure in shaken_lattices(size)
        ]
    )


def harmonics() -> Array:
    """Maps moments by (power of z, order) to coefficients by (degree, order), scaled for P."""
    table = np.zeros((DEGREES, len(ORDERS), DEGREES, len(ORDERS)))
    for column, m in enumerate(ORDERS):
        for degree in range(m, DEGREES):
            powers = legendre.leg2poly(legendre.legder(np.eye(degree + 1)[degree], m))
            weight = (2 if m else 1) * math.factorial(degree - m) / math.factorial(degree + m)
            table[: len(powers), column, degree, column] = math.sqrt(weight) * powers
    return table.reshape(DEGREES * len(ORDERS), -1)


def near(_: Any, x: Array, y: Array, z: Array, *other: Array) -> Array:
    dx, dy, dz = x - other[0], y - other[1], z - other[2]
    squared = dx * dx + dy * dy + dz * dz
    return (squared <= CUTOFF**2) & (squared > 0)


def find_pairs(backend: Backend, axes: tuple[Array, ...]) -> tuple[Array, Array]:
    mask = backend.fused(near, *[x[:, :, None] for x in axes], *[x[:, None, :] for x in axes])
    return mask.reshape(-1), mask.sum(2).reshape(-1)


def spectra(
    backend: Backend, axes: tuple[Array, ...], pairs: Array, counts: Array, tables: Tables
) -> Array:
    xp, atoms, total = backend.xp, axes[0].shape[1], len(counts)
    present = tables.slots < counts[:, None]
    places = xp.where(present, (counts.cumsum(0) - counts)[:, None] + tables.slots, 0)
    pair = backend.take(pairs, places.reshape(-1))
    neighbour = pair // (atoms * atoms) * atoms + pair % atoms
    dx, dy, dz = (
        x.reshape(-1, 1) - backend.take(x.reshape(-1), neighbour).reshape(places.shape)
        for x in axes
    )
    squared = xp.where(present, dx * dx + dy * dy + dz * dz, 1.0)
    distance = xp.sqrt(squared)
    x, y, z = dx / distance, dy / distance, dz / distance
    envelope = present * (1 + xp.cos(distance * (math.pi / CUTOFF))) / 2

    powers, turns = [envelope], [xp.ones_like(x), x, y]
    for _ in range(1, DEGREES):
        powers.append(powers[-1] * z)
    for _ in range(2, DEGREES):
        real, imaginary = turns[-2], turns[-1]
        turns += [real * x - imaginary * y, real * y + imaginary * x]
    gaussians = xp.exp(-tables.widths[:, None] * squared[:, None, :])
    radial = gaussians[:, :, None, :] * xp.stack(powers, 1)[:, None, :, :]
    moments = radial.reshape(total, -1, len(tables.slots)) @ xp.stack(turns, 1).swapaxes(1, 2)
    coefficients = moments.reshape(-1, len(tables.harmonics)) @ tables.harmonics
    return (coefficients * coefficients).reshape(total, -1, DEGREES, len(ORDERS)).sum(3)


def describe(backend: Backend, axes: tuple[Array, ...], tables: Tables, pair_count: int) -> Array:
    mask, counts = backend.call(find_pairs, axes)
    return backend.call(spectra, axes, backend.select(mask, pair_count), counts, tables)


def check(power: Array, size: str) -> None:
    """Checks three atoms by the addition theorem, which needs no harmonics."""
    positions = shaken_lattices(size)
    atoms = positions.shape[1]
    for atom in 0, len(power) // 2 + atoms // 3, len(power) - 1:
        offsets = positions[atom // atoms, atom % atoms] - positions[atom // atoms]
        distance = np.linalg.norm(offsets, axis=1)
        within = (distance > 0) & (distance <= CUTOFF)
        distance, directions = distance[within], offsets[within] / distance[within, None]
        g = np.exp(-WIDTHS[:, None] * distance**2) * (1 + np.cos(np.pi * distance / CUTOFF)) / 2
        angular = legendre.legvander(directions @ directions.T, DEGREES - 1)
        wanted = np.einsum("nj,nk,jkl->nl", g, g, angular)
        close = abs(power[atom] - wanted) < 1e-10 * wanted[:, :1]
        expect(close.all(), "P obeys the addition theorem")


def prepare(backend: Backend, size: str) -> Job:
    counts = neighbour_counts(size)
    axes = tuple(backend.array(shaken_lattices(size)[..., axis].copy()) for axis in range(3))
    tables = Tables(*map(backend.array, (WIDTHS, harmonics(), np.arange(counts.max()))))
    run = backend.program(describe, axes, tables, int(counts.sum()))
    return Job(run, lambda power: check(backend.to_numpy(power), size))
