"""The time to the result of a kernel that no cache has seen."""

import numpy as np
from numba import cuda

from backends.numpy import Array
from harness import Job
from numba_programs.reductions import THREADS, blocks_for
from programs.first_call import COUNT, check, fresh_constant


def prepare(_: object, _size: str) -> Job:
    a, b, c = (cuda.to_device(np.arange(COUNT, dtype=float)) for _ in range(3))

    def run() -> int:
        constant = fresh_constant()

        @cuda.jit
        def triad(a: Array, b: Array, c: Array) -> None:
            i = cuda.grid(1)
            if i < a.size:
                a[i] = b[i] + constant * c[i]

        triad[blocks_for(COUNT), THREADS](a, b, c)
        return constant

    return Job(run, lambda constant: check(a.copy_to_host(), constant))
