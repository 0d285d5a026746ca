"""PyTorch under `torch.compile`: as it is (`torch-compiled`), and replayed as CUDA graphs
(`torch-graph`). Capturing by hand covers more than `mode="reduce-overhead"` and copies less."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map

from backends.numpy import Array, Backend
from backends.planar import Planar
from backends.torch import ON_GPU, Torch

LONG_SUM = 8192
TERMS_PER_BLOCK = 256


class TorchCompiled(Torch):
    compiles = True

    def __init__(self, *, graphs: bool) -> None:
        super().__init__("torch-graph" if graphs else "torch-compiled")
        self.graphs = graphs

    def array(self, values: Array) -> Array:
        tensor = super().array(values)
        return self.adopt(tensor) if tensor.is_complex() else tensor

    def adopt(self, array: Array) -> Array:
        return Planar(array.real.clone(), array.imag.clone())

    def to_numpy(self, array: Array) -> Array:
        if isinstance(array, Planar):
            array = torch.complex(array.real, array.imag)
        return super().to_numpy(array)

    def program(self, function: Callable[..., Any], *arguments: Any) -> Callable[[], Any]:
        run = super().program(function, *arguments)
        return captured(run) if self.graphs else run

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return _compiled(function)(self, *arguments)

    def solver(
        self, step: Callable[..., Any], start: Any, constants: Any, tolerance: float, limit: int
    ) -> Callable[[], Any]:
        if not self.graphs:
            return super().solver(step, start, constants, tolerance, limit)
        state = tree_map(torch.clone, start)
        advance = captured(lambda: _overwrite(state, self.call(step, state, constants)))

        def solve() -> Any:
            _overwrite(state, start)
            for _ in range(limit):
                advance()
                if state.error.item() <= tolerance:
                    break
            return state

        return solve

    def compile_afresh(self, function: Callable[..., Array]) -> Callable[..., Array]:
        kernel: Callable[..., Array] = torch.compile(function, dynamic=False)
        return kernel

    def linear(self, function: Callable[..., Array], *arrays: Array) -> Array:
        return Planar(function(*[z.real for z in arrays]), function(*[z.imag for z in arrays]))

    def axpy(self, a: Array, x: Array, y: Array) -> Array:
        return x * a + y

    def dot(self, x: Array, y: Array) -> Array:
        products = x * y
        return self.linear(_total, products) if isinstance(products, Planar) else _total(products)

    def vdot(self, x: Array, y: Array) -> Array:
        return self.dot(x.conj(), y)

    def grid_max(self, grid: Array) -> Array:
        # Row by row, it has the shape of the loop that makes the grid, so the two can fuse.
        return grid.amax(1).max()

    def scaled(self, z: Array, real_factor: Array) -> Array:
        return z.scaled(real_factor)

    def modulus(self, z: Array) -> Array:
        return z.squared_modulus().sqrt()

    def complex_sqrt(self, z: Array) -> Array:
        return z.sqrt()

    def fft(self, grids: Array) -> Array:
        interleaved = torch.view_as_complex(torch.stack([grids.real, grids.imag], -1))
        parts = torch.view_as_real(torch.fft.fftn(interleaved, dim=(1, 2, 3)))
        return Planar(parts[..., 0], parts[..., 1])


def _total(terms: Array) -> Array:
    """Inductor splits a long sum among too few blocks for the stencil that it fuses into it."""
    if len(terms) > LONG_SUM and len(terms) % TERMS_PER_BLOCK == 0:
        terms = terms.reshape(-1, TERMS_PER_BLOCK).sum(1)
    return terms.sum()


@cache
def _compiled(function: Callable[..., Any]) -> Any:
    # A graph break would handicap this peer silently, so make it an error.
    return torch.compile(function, dynamic=False, fullgraph=True)


def captured(run: Callable[[], Any]) -> Callable[[], Any]:
    run()  # Compiling and planning cannot be captured.
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = run()

    # The graph holds bare addresses, so this must keep the inputs alive.
    def replay(_owner_of_inputs: object = run) -> Any:
        graph.replay()
        return result

    return replay


def _overwrite(state: Any, new_state: Any) -> None:
    targets = tree_leaves(state)
    addresses = {target.data_ptr() for target in targets}
    # A value that only moves to another field must be read before its own is overwritten.
    sources = [
        new.clone() if new.data_ptr() in addresses else new for new in tree_leaves(new_state)
    ]
    torch._foreach_copy_(targets, sources)


def backends() -> list[Backend]:
    torch.set_grad_enabled(False)
    torch._dynamo.config.recompile_limit = 256  # Every size, and every first call, compiles.
    # Graphs come last, since a failed capture can spoil the context.
    return [TorchCompiled(graphs=graphs) for graphs in (False, True) if ON_GPU or not graphs]
