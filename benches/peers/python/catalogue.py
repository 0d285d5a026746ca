"""Which framework runs which rows, at which sizes. Imports no framework."""

from typing import NamedTuple

READY = "# ready"

SIZES = {
    "max": ("1000", "100000", "1000000", "10000000", "268435456"),
    "permute": ("45", "100"),
    "first-call": ("1",),
    "sea-ice": ("364x526", "524x704", "999x1899"),
    "bicgstab": ("16", "64", "256"),
    "dda": ("16", "32", "64", "128"),
    "descriptor": ("147", "147x1000", "10000"),
    "jacobi": ("512", "4096"),
    "cg": ("A", "C"),
}


class Framework(NamedTuple):
    rows: tuple[str, ...]
    processes: int = 1
    """How many processes should share the cells, so that they compile side by side."""

    def cells(self) -> list[str]:
        return [f"{row}:{size}" for row in self.rows for size in SIZES[row]]


FRAMEWORKS = {
    "jax": Framework(tuple(SIZES), processes=3),
    "torch-compiled": Framework(tuple(SIZES), processes=8),
    "torch": Framework(tuple(row for row in SIZES if row != "first-call")),
    "cupy": Framework(tuple(SIZES)),
    # Numba has no selection, FFT or sparse product of its own.
    "numba": Framework(("max", "permute", "first-call", "bicgstab", "descriptor", "jacobi")),
    # Not a peer: it checks the programs on a machine with no GPU.
    "numpy": Framework(tuple(SIZES)),
}
