"""What the programs ask of a framework, with NumPy's answers as the defaults."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

Array = Any


class Backend:
    """Runs each operation as it comes. Frameworks override what they can do better."""

    name = "numpy"
    xp: Any = np
    compiles = False
    """Whether a chain of array operations becomes one kernel."""

    # Memory

    def array(self, values: Array) -> Array:
        return self.xp.array(values)

    def adopt(self, array: Array) -> Array:
        """Brings a complex array that `xp` made to the form that `array` gives."""
        return array

    def sparse(self, matrix: Any) -> Any:
        """Takes SciPy's CSR format. The result supports `@`."""
        return matrix

    def arange(self, count: int, dtype: str) -> Array:
        return self.xp.arange(count, dtype=dtype)

    def to_numpy(self, array: Array) -> Array:
        return np.asarray(array)

    def wait(self, result: Any) -> None:
        """Returns once `result` is complete."""

    def release_memory(self) -> None:
        """Hands cached blocks back, for the processes that share the GPU."""

    # Control. Functions take the backend first, except those for `fused`, which take `xp`.

    def program(self, function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
        """Prepares a job that never consults the host. `int` arguments may decide shapes."""
        return partial(function, self, *arguments)

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Runs a stretch of dense array operations within a program."""
        return function(self, *arguments)

    def fused(self, function: Callable[..., Any], *arrays: Array) -> Any:
        """Runs a purely element-wise function."""
        return function(self.xp, *arrays)

    def repeat(self, count: int, step: Callable[[Any], Any], state: Any) -> Any:
        for _ in range(count):
            state = step(state)
        return state

    def solver(
        self, step: Callable[..., Any], start: Any, constants: Any, tolerance: float, limit: int
    ) -> Callable[[], Any]:
        """Prepares to step from `start` until `state.error <= tolerance`, or `limit` times."""

        def solve() -> Any:
            state = start
            for _ in range(limit):
                state = self.call(step, state, constants)
                if state.error.item() <= tolerance:
                    break
            return state

        return solve

    def compile_afresh(self, function: Callable[..., Array]) -> Callable[..., Array]:
        """Compiles an element-wise function of arrays alone."""
        return function

    # Operations

    def linear(self, function: Callable[..., Array], *arrays: Array) -> Array:
        """Applies to complex arrays a function that treats real and imaginary parts alike."""
        return function(*arrays)

    def axpy(self, a: Array, x: Array, y: Array) -> Array:
        return self.fused(_axpy, a, x, y)

    def dot(self, x: Array, y: Array) -> Array:
        return self.xp.dot(x, y)

    def vdot(self, x: Array, y: Array) -> Array:
        return self.xp.vdot(x, y)

    def grid_max(self, grid: Array) -> Array:
        return grid.max()

    def scaled(self, z: Array, real_factor: Array) -> Array:
        return z * real_factor

    def modulus(self, z: Array) -> Array:
        return self.xp.abs(z)

    def complex_sqrt(self, z: Array) -> Array:
        return self.xp.sqrt(z)

    def fft(self, grids: Array) -> Array:
        """Transforms the last three of four axes."""
        return self.xp.fft.fftn(grids, None, (1, 2, 3))

    def select(self, mask: Array, count: int) -> Array:
        """The indices of the `count` true elements. Static shapes need to be told the count."""
        return self.xp.flatnonzero(mask)

    def take(self, vector: Array, indices: Array) -> Array:
        return vector.take(indices)

    def assign(self, array: Array, where: Any, values: Array) -> Array:
        """`array[where] = values`, in place if the framework allows. Indices are ascending."""
        array[where] = values
        return array

    def copy(self, array: Array) -> Array:
        return array.copy()

    def permuted(self, array: Array, axes: tuple[int, ...]) -> Array:
        return self.xp.ascontiguousarray(array.transpose(axes))


def _axpy(_: Any, a: Array, x: Array, y: Array) -> Array:
    return a * x + y


def backends() -> list[Backend]:
    return [Backend()]
