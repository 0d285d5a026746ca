"""Checks and times one cell of the scoreboard."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

BUDGET_SECONDS = 0.15
LEAST_RUNS = 3
MOST_RUNS = 1000


@dataclass(frozen=True)
class Job:
    """A program, ready to run on inputs that are already on the GPU."""

    run: Callable[[], Any]
    check: Callable[[Any], None]
    """Raises unless its argument, a result of `run`, is right."""
    units: int = 1
    """The iterations in one run; times are given per iteration."""
    queued: int = 1
    """The runs behind one wait."""
    bytes: int = 0
    """The least memory traffic of one iteration, where memory is the limit."""


class WrongResultError(Exception):
    """A program finished with the wrong answer."""


def expect(holds: object, claim: str) -> None:
    if not holds:
        raise WrongResultError(f"expected that {claim}")


def expect_close(found: float, wanted: float, relative_tolerance: float, what: str) -> None:
    close = abs(found - wanted) <= relative_tolerance * abs(wanted)
    expect(close, f"{what} is {wanted!r}, not {found!r}")


def measure(job: Job, wait: Callable[[Any], object]) -> tuple[float, float, float]:
    """Returns the median, least and most microseconds. The checked run is the warm-up."""
    job.check(job.run())
    times: list[float] = []
    end = time.perf_counter() + BUDGET_SECONDS
    while len(times) < LEAST_RUNS or (len(times) < MOST_RUNS and time.perf_counter() < end):
        start = time.perf_counter()
        for _ in range(job.queued):
            result = job.run()
        wait(result)
        times.append((time.perf_counter() - start) * 1e6 / (job.units * job.queued))
    return statistics.median(times), min(times), max(times)
