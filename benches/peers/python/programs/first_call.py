"""The time to the result of a kernel that no cache has seen, with the compiler already loaded."""

import secrets

import numpy as np

from backends.numpy import Array, Backend
from harness import Job, expect

COUNT = 1000


def fresh_constant() -> int:
    return secrets.randbelow(2**30)


def check(result: Array, constant: int) -> None:
    expect(np.array_equal(result, np.arange(COUNT) * (constant + 1.0)), "a = b + constant * c")


def prepare(backend: Backend, _: str) -> Job:
    b, c = backend.arange(COUNT, "float64"), backend.arange(COUNT, "float64")

    def run() -> tuple[Array, int]:
        constant = fresh_constant()
        return backend.compile_afresh(lambda b, c: b + constant * c)(b, c), constant

    return Job(run, lambda result: check(backend.to_numpy(result[0]), result[1]))
