"""JAX: each job is one `jit`, with its loops inside."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental import sparse

from backends.numpy import Array, Backend


class Jax(Backend):
    name = "jax"
    xp = jnp
    compiles = True

    def sparse(self, matrix: Any) -> Any:
        parts = matrix.data, matrix.indices, matrix.indptr
        return sparse.CSR(tuple(map(jnp.array, parts)), shape=matrix.shape)

    def wait(self, result: Any) -> None:
        jax.block_until_ready(result)

    def program(self, function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
        static = tuple(i for i, value in enumerate(arguments) if isinstance(value, int))
        return partial(_jit(self, function, static), *arguments)

    def repeat(self, count: int, step: Callable[[Any], Any], state: Any) -> Any:
        return jax.lax.fori_loop(0, count, lambda _, carried: step(carried), state)

    def solver(
        self, step: Callable[..., Any], start: Any, constants: Any, tolerance: float, limit: int
    ) -> Callable[[], Any]:
        return partial(_solve, self, step, start, constants, tolerance, limit)

    def compile_afresh(self, function: Callable[..., Array]) -> Callable[..., Array]:
        kernel: Callable[..., Array] = jax.jit(function)
        return kernel

    def select(self, mask: Array, count: int) -> Array:
        # `jnp.nonzero` would add every element atomically into a few bins.
        slots = jnp.where(mask, jnp.cumsum(mask, dtype="int32") - 1, count)
        indices = jnp.arange(mask.size, dtype="int32")
        return jnp.zeros(count, "int32").at[slots].set(indices, mode="drop")

    def take(self, vector: Array, indices: Array) -> Array:
        return vector.at[indices].get(mode="promise_in_bounds")

    def assign(self, array: Array, where: Any, values: Array) -> Array:
        return array.at[where].set(values, indices_are_sorted=True, unique_indices=True)

    def copy(self, array: Array) -> Array:
        return array

    def permuted(self, array: Array, axes: tuple[int, ...]) -> Array:
        return array.transpose(axes)


@cache
def _jit(backend: Jax, function: Callable[..., Any], static: tuple[int, ...]) -> Any:
    return jax.jit(partial(function, backend), static_argnums=static)


@partial(jax.jit, static_argnames=("backend", "step", "tolerance", "limit"))
def _solve(
    backend: Jax, step: Callable[..., Any], start: Any, constants: Any, tolerance: float, limit: int
) -> Any:
    return jax.lax.while_loop(
        lambda at: (at[0] < limit) & (at[1].error > tolerance),
        lambda at: (at[0] + 1, step(backend, at[1], constants)),
        (0, start),
    )[1]


def backends() -> list[Backend]:
    jax.config.update("jax_enable_x64", True)
    backend = Jax()
    if jax.default_backend() == "cpu":
        backend.name += "-cpu"
    return [backend]
