"""The greatest of n integers, brought to the host."""

from backends.numpy import Array, Backend
from harness import Job, expect


def greatest(_: Backend, values: Array) -> Array:
    return values.max()


def program(backend: Backend, values: Array) -> Array:
    return backend.call(greatest, values)


def prepare(backend: Backend, size: str) -> Job:
    count = int(size)
    peak = count // 3
    run = backend.program(program, peak - abs(backend.arange(count, "int32") - peak))
    return Job(
        lambda: run().item(),
        lambda found: expect(found == peak, f"the maximum is {peak}, not {found}"),
        bytes=4 * count,
    )
