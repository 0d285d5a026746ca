"""The compaction cycle of sc_icedyn (a-v-medvedev/low_latency_cuda).

The ten fields are rows of one array, so that one operation fills them all. Each step's twenty
repeats stand for different routines of an ocean model, so they stay a loop.
"""

from functools import cache
from typing import Any

import numpy as np

from backends.numpy import Array, Backend
from harness import Job, expect

FIELDS = 10
REPEATS = 20
THRESHOLD = 100000
ICE_CELLS = {"364x526": 12497, "524x704": 39191, "999x1899": 381629}


@cache
def fields(size: str) -> tuple[Array, Array]:
    """The original's input: x holds runs of Fibonacci numbers, restarted at Fibonacci intervals."""
    width, height = map(int, size.split("x"))
    x = []
    period, last_period, value, last_value = 8, 5, 1, 1
    for q in range(1, width * height + 1):
        if q % period == 0:
            period, last_period, value, last_value = period + last_period, period, 1, 1
        value, last_value = (1, 1) if value > period else (value + last_value, value)
        x.append(value)
    return np.array(x, float), np.repeat(np.arange(1.0, height + 1), width)


def gather(backend: Backend, z: Array, y: Array, index: Array) -> Array:
    return backend.assign(z, slice(None), backend.take(y, index))


def grown(xp: Any, z10: Array, first: Array, *operands: Array) -> Array:
    z1, z2, z3, z4, z6, z8, z5_before, z7_before, z9_before = operands
    t1 = xp.where(first, 1.0, z4 / z5_before)
    t2 = xp.where(first, 2.0, z6 / z7_before)
    t3 = xp.where(first, 3.0, 3 * z8 / z9_before)
    return xp.trunc(z10 + z10 / z2 + z3 * xp.exp(t1 / -10) + z1 * xp.exp(t2 / -10) * xp.sqrt(t3))


def compute(backend: Backend, z10: Array, z: Array, first: Array) -> Array:
    before = backend.xp.roll(z[4:9:2], 1, 1)
    here = z[0], z[1], z[2], z[3], z[5], z[7]
    return backend.fused(grown, z10, first, *here, before[0], before[1], before[2])


def scatter(backend: Backend, y: Array, index: Array, z10: Array) -> Array:
    """Of the ten stores to a cell only the last survives, and an optimiser keeps only that one."""
    return backend.assign(y, index, z10)


def cycle(backend: Backend, x: Array, y: Array, z: Array, first: Array) -> Array:
    index = backend.select(x > THRESHOLD, len(first))
    z = backend.repeat(REPEATS, lambda z: backend.call(gather, z, y, index), z)
    z10 = backend.copy(z[-1])
    z10 = backend.repeat(REPEATS, lambda z10: backend.call(compute, z10, z, first), z10)
    return backend.repeat(REPEATS, lambda y: backend.call(scatter, y, index, z10), backend.copy(y))


def check(found: Array, size: str) -> None:
    x, y = fields(size)
    ice = x > THRESHOLD
    expect(ice.sum() == ICE_CELLS[size], "the number of ice cells is the reference's")
    z = wanted = y[ice]
    ratio = z[1:] / z[:-1]
    t1, t2, t3 = np.r_[1, ratio], np.r_[2, ratio], np.r_[3, 3 * ratio]
    growth = z * (np.exp(-t1 / 10) + np.exp(-t2 / 10) * np.sqrt(t3))
    for _ in range(REPEATS):
        wanted = np.trunc(wanted + wanted / z + growth)
    # A last-place difference in `exp` can move a truncation by one.
    expect(np.allclose(found[ice], wanted, rtol=1e-3), "y matches the host's under ice")
    expect(np.array_equal(found[~ice], y[~ice]), "y is unchanged elsewhere")


def prepare(backend: Backend, size: str) -> Job:
    count = ICE_CELLS[size]
    inputs = *fields(size), np.zeros((FIELDS, count)), np.arange(count) == 0
    run = backend.program(cycle, *map(backend.array, inputs))
    return Job(run, lambda y: check(backend.to_numpy(y), size), queued=10)
