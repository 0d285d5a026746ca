"""Reads measurement lines, and says who is compared with whom.

A line has seven tab-separated fields: row, size, contender, the median, least and most
microseconds, and the job's least memory traffic in bytes (or 0). Comments start with `#`.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

FIELDS = 7
OURS = "offload"
HAND_WRITTEN = ("cuda",)
FRAMEWORKS = ("cupy", "torch", "torch-compiled", "torch-graph", "jax", "numba")
WHOLE_PROGRAMS = ("sea-ice", "bicgstab", "dda", "descriptor", "jacobi", "cg")
SUITES = ("permute57", "permute-random")
"""Rows of many cases, which are summed up against a copy of the same size."""
COUNTED_ROWS = ("max", "pack", "pack-masked")
"""Rows that bring a number to the host. Their usual baseline is `cub` followed by a copy."""
LIMIT_ROW = "device-copy"
FAMILIES = ("stream", "transfer", "untuned", "cpu")


def selects(arguments: Collection[str], row: str) -> bool:
    family = row.split("-")[0]
    return not arguments or row in arguments or (family in FAMILIES and family in arguments)


class Measurement(NamedTuple):
    contender: str
    median: float
    least: float
    most: float
    bytes: int

    @property
    def is_ours(self) -> bool:
        return self.contender.split("-")[0] == OURS

    @property
    def bytes_per_microsecond(self) -> float:
        return self.bytes / self.median


@dataclass
class Cell:
    """One size of one row."""

    row: str
    size: str
    measurements: dict[str, Measurement] = field(default_factory=dict)

    @property
    def ours(self) -> Measurement | None:
        """The plain loop with default settings, or `ops` in the rows that have no loop."""
        return self.measurements.get(OURS) or self.measurements.get(f"{OURS}-ops")

    def best_of(self, contenders: Collection[str]) -> Measurement | None:
        present = [entry for name, entry in self.measurements.items() if name in contenders]
        return min(present, key=lambda entry: entry.median, default=None)

    @property
    def best_peer(self) -> Measurement | None:
        return self.best_of([name for name, m in self.measurements.items() if not m.is_ours])

    def speedup(self, peer: Measurement | None) -> float | None:
        return peer.median / self.ours.median if peer and self.ours else None


@dataclass
class Results:
    cells: list[Cell]
    failures: list[str]
    devices: list[str]
    copy: Measurement | None
    """A large copy within the GPU, which stands for the memory's limit."""

    @classmethod
    def parse(cls, lines: Iterable[str], rows: Collection[str] = ()) -> "Results":
        results = cls([], [], [], None)
        by_row: dict[str, dict[str, Cell]] = {}
        for line in lines:
            if line.startswith("# device: "):
                results.devices.append(line.removeprefix("# device: "))
            elif re.match(r"# (FAILED |\S+ \S+ \S+ failed: )", line):
                results.failures.append(line)
            elif line.strip() and not line.startswith("#"):
                row, size, measurement = parse_measurement(line)
                if row == LIMIT_ROW:
                    results.copy = measurement
                elif selects(rows, row):
                    cell = by_row.setdefault(row, {}).setdefault(size, Cell(row, size))
                    cell.measurements[measurement.contender] = measurement
        results.cells = [cell for sizes in by_row.values() for cell in sizes.values()]
        return results

    @property
    def device(self) -> str:
        """Names every card, since ratios across two would mean nothing."""
        names = dict.fromkeys(self.devices)
        shortest = [a for a in names if not any(b != a and b in a for b in names)]
        return " / ".join(shortest) or "an unnamed device"

    def share_of_limit(self, cell: Cell) -> float | None:
        """Our traffic per second over the copy's. Data that fit in the cache can exceed 1."""
        in_gpu_memory = not cell.row.startswith(("transfer", "cpu"))
        if self.copy and cell.ours and cell.ours.bytes and in_gpu_memory:
            return cell.ours.bytes_per_microsecond / self.copy.bytes_per_microsecond
        return None

    def share_of_memcpy(self, cell: Cell) -> float | None:
        return cell.speedup(cell.measurements.get("memcpy")) or self.share_of_limit(cell)


def parse_measurement(line: str) -> tuple[str, str, Measurement]:
    try:
        row, size, contender, median, least, most, traffic = line.split("\t")
        entry = Measurement(contender, float(median), float(least), float(most), int(traffic))
    except ValueError:
        raise ValueError(f"expected {FIELDS} tab-separated fields, not {line!r}") from None
    if not entry.median > 0:
        raise ValueError(f"expected a positive median in {line!r}")
    return row, size, entry
