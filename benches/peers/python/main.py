"""Runs one framework's peers and prints a scoreboard line for each cell."""

import argparse
import contextlib
import gc
import importlib
import os
import sys
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from catalogue import FRAMEWORKS, READY, SIZES
from harness import measure

# Set before any framework is imported. Other processes share the GPU, and small grids are meant.
ENVIRONMENT = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "NUMBA_CUDA_LOW_OCCUPANCY_WARNINGS": "0"}


def cells(arguments: argparse.Namespace) -> Iterator[tuple[str, str]]:
    for row in arguments.rows or FRAMEWORKS[arguments.framework].rows:
        name, _, only = row.partition(":")
        for size in [only] if only else SIZES[name][: 1 if arguments.smallest else None]:
            yield name, size


def program(framework: str, row: str) -> ModuleType:
    package = "numba_programs" if framework == "numba" else "programs"
    return importlib.import_module(f"{package}.{row.replace('-', '_')}")


def rehearse(framework: str, backend: Any, row: str, size: str) -> None:
    """Fills the compilers' caches. Whatever fails here is tried again, and reported, when timed."""
    with contextlib.suppress(Exception):
        backend.wait(program(framework, row).prepare(backend, size).run())


def time_cell(framework: str, backend: Any, row: str, size: str) -> str:
    try:
        job = program(framework, row).prepare(backend, size)
        times = [f"{time:.3f}" for time in measure(job, backend.wait)]
    except Exception as error:  # One cell's failure must not cost the others their results.
        reason = " ".join(f"{type(error).__name__}: {error}".split())[:400]
        return f"# FAILED {row} {size} {backend.name}: {reason}"
    return "\t".join([row, size, backend.name, *times, str(job.bytes)])


def release(backend: Any) -> None:
    gc.collect()
    with contextlib.suppress(Exception):  # The next cell reports a broken context.
        backend.release_memory()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=FRAMEWORKS)
    parser.add_argument("rows", nargs="*", help="ROW or ROW:SIZE (default: all)")
    parser.add_argument("--smallest", action="store_true", help="only the first size of each row")
    parser.add_argument(
        "--rehearse",
        action="store_true",
        help=f"compile everything, print '{READY}', and wait for a line of input before timing",
    )
    arguments = parser.parse_intermixed_args()
    known = FRAMEWORKS[arguments.framework].rows
    known_cells = FRAMEWORKS[arguments.framework].cells()
    if unknown := [row for row in arguments.rows if row not in (*known, *known_cells)]:
        parser.error(f"{arguments.framework} has no {unknown[0]}; it has {', '.join(known_cells)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    framework = arguments.framework
    os.environ.update(ENVIRONMENT)
    backends = importlib.import_module(f"backends.{framework.replace('-', '_')}").backends()
    if arguments.rehearse:
        for row, size in cells(arguments):
            rehearse(framework, backends[0], row, size)
            release(backends[0])
        print(READY, flush=True)
        if not sys.stdin.readline():
            return
    for backend in backends:
        for row, size in cells(arguments):
            if row == "first-call" and backend is not backends[0]:
                continue  # A framework's contenders share one compiler.
            print(time_cell(framework, backend, row, size), flush=True)
            release(backend)


if __name__ == "__main__":
    main()
