"""The permutation ABCD -> CDAB of a tensor of doubles."""

import numpy as np

from backends.numpy import Array, Backend
from harness import Job, expect

STRIDE = 997
"""The check reads the result at this stride."""


def permute(backend: Backend, tensor: Array) -> Array:
    return backend.permuted(tensor, (2, 3, 0, 1))


def program(backend: Backend, tensor: Array) -> Array:
    return backend.call(permute, tensor)


def check(sample: Array, side: int) -> None:
    cd, ab = np.divmod(np.arange(0, side**4, STRIDE), side**2)
    expect(np.array_equal(sample, ab * side**2 + cd), "every element is in its place")


def prepare(backend: Backend, size: str) -> Job:
    side = int(size)
    tensor = backend.arange(side**4, "float64").reshape((side,) * 4)
    return Job(
        backend.program(program, tensor),
        lambda result: check(backend.to_numpy(result.reshape(-1)[::STRIDE]), side),
        bytes=16 * side**4,
    )
